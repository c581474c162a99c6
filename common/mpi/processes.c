#include "common/mpi/processes.h"

#include "common/mpi/transport.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

/* Every buffer is preceded by a 64-bit header, so that its receiver can make room. The low bits are
 * its size, and the bits above them its kind. */
#define SIZE_BITS 48
enum message_kind { MESSAGE_DATA, MESSAGE_ERROR, MESSAGE_TASK, MESSAGE_QUESTION, MESSAGE_QUIT };

static struct {
    const struct transport *transport;
    unsigned index, count;
    uint64_t *sent_headers, *received_headers; /* of an exchange, one for each process */
    byte_array *received;
    bool task_failed; /* on some process, and an exchange has told all the others */
    struct processes_traffic traffic;
    pthread_mutex_t lock; /* held by the thread of the root that runs a task or asks a question */
} self = {.count = 1, .lock = PTHREAD_MUTEX_INITIALIZER};

bool processes_start(const char *module, struct error *error)
{
    /* MPI libraries load plug-ins that expect their symbols to be global. */
    void *handle = dlopen(module, RTLD_NOW | RTLD_GLOBAL);
    self.transport = handle ? dlsym(handle, TRANSPORT_SYMBOL) : NULL;
    if (!self.transport)
        return FAIL(error, "%s", dlerror());
    bool threaded = self.transport->start(&self.index, &self.count);
    self.sent_headers = allocate(self.count, sizeof *self.sent_headers);
    self.received_headers = allocate(self.count, sizeof *self.received_headers);
    self.received = allocate(self.count, sizeof *self.received);
    return threaded || FAIL(error, "the MPI library lacks MPI_THREAD_SERIALIZED");
}

void processes_finish(void)
{
    if (!self.transport)
        return;
    self.transport->finish();
    for (unsigned i = 0; i < self.count; i++)
        ARRAY_FREE(&self.received[i]);
    free(self.received);
    free(self.sent_headers);
    free(self.received_headers);
    self.transport = NULL;
    self.index = 0;
    self.count = 1;
}

unsigned process_count(void)
{
    return self.count;
}

unsigned process_index(void)
{
    return self.index;
}

struct processes_traffic processes_traffic(void)
{
    return self.traffic;
}

static uint64_t header_of(enum message_kind kind, size_t size)
{
    return (uint64_t)kind << SIZE_BITS | size;
}

static void begin_send(unsigned peer, const void *data, size_t size)
{
    self.transport->send(peer, data, size);
    self.traffic.bytes += peer == self.index ? 0 : size;
}

static void begin_receive(unsigned peer, uint64_t header, byte_array *buffer)
{
    size_t size = header & ((UINT64_C(1) << SIZE_BITS) - 1);
    ARRAY_RESERVE(buffer, size);
    buffer->count = size;
    self.transport->receive(peer, buffer->items, size);
}

static void send_message(unsigned peer, enum message_kind kind, const void *data, size_t size)
{
    uint64_t header = header_of(kind, size);
    begin_send(peer, &header, sizeof header);
    begin_send(peer, data, size);
    self.transport->wait();
}

static enum message_kind receive_message(unsigned peer, byte_array *buffer)
{
    uint64_t header;
    self.transport->receive(peer, &header, sizeof header);
    self.transport->wait();
    begin_receive(peer, header, buffer);
    self.transport->wait();
    return (enum message_kind)(header >> SIZE_BITS);
}

/* Makes the error text that `peer` sent our own error. Always false, like FAIL. */
static bool fail_as(unsigned peer, const byte_array *text, struct error *error)
{
    error_set(error, "%.*s", (int)text->count, (const char *)text->items);
    return peer ? FAIL_IN(error, "process %u", peer) : false;
}

static const byte_array *exchange(enum recipients to, enum message_kind kind,
                                  const byte_array *buffers, struct error *error)
{
    for (unsigned i = 0; i < self.count; i++)
        self.sent_headers[i] = header_of(kind, buffers[to == TO_EACH ? i : 0].count);
    self.transport->alltoall(self.sent_headers, self.received_headers);
    self.transport->wait();
    self.traffic.bytes += (self.count - 1) * sizeof *self.sent_headers;
    self.traffic.exchanges++;
    for (unsigned i = 0; i < self.count; i++)
        begin_receive(i, self.received_headers[i], &self.received[i]);
    for (unsigned i = 0; i < self.count; i++)
        begin_send(i, buffers[to == TO_EACH ? i : 0].items, buffers[to == TO_EACH ? i : 0].count);
    self.transport->wait();
    for (unsigned i = 0; i < self.count && !self.task_failed; i++)
        self.task_failed = self.received_headers[i] >> SIZE_BITS == MESSAGE_ERROR &&
                           !fail_as(i, &self.received[i], error);
    return self.task_failed ? NULL : self.received;
}

const byte_array *processes_exchange(enum recipients to, const byte_array *buffers,
                                     struct error *error)
{
    return exchange(to, MESSAGE_DATA, buffers, error);
}

const byte_array *processes_allgather(const void *value, size_t size, struct error *error)
{
    return exchange(TO_ALL, MESSAGE_DATA, &(byte_array){(uint8_t *)value, size, size}, error);
}

void processes_begin_task(const byte_array *request)
{
    pthread_mutex_lock(&self.lock);
    for (unsigned worker = 1; worker < self.count; worker++)
        send_message(worker, MESSAGE_TASK, request->items, request->count);
}

/* A process that fails skips the task's remaining exchanges and comes here. Its exchange pairs with
 * whichever the others make next, so they all learn of the error and nobody is left waiting. */
bool processes_end_task(bool succeeded, struct error *error)
{
    if (!self.task_failed)
        exchange(TO_ALL, succeeded ? MESSAGE_DATA : MESSAGE_ERROR,
                 &(byte_array){(uint8_t *)error->text, succeeded ? 0 : strlen(error->text), 0},
                 error);
    succeeded = !self.task_failed;
    self.task_failed = false;
    if (self.index == 0)
        pthread_mutex_unlock(&self.lock);
    return succeeded;
}

bool processes_ask(unsigned worker, const void *question, size_t size, byte_array *answer,
                   struct error *error)
{
    pthread_mutex_lock(&self.lock);
    send_message(worker, MESSAGE_QUESTION, question, size);
    bool answered =
        receive_message(worker, answer) != MESSAGE_ERROR || fail_as(worker, answer, error);
    pthread_mutex_unlock(&self.lock);
    return answered;
}

void processes_serve(bool (*run_task)(byte_array *request, struct error *error),
                     const void *(*answer)(const void *question, byte_array *buffer, size_t *size,
                                           struct error *error))
{
    byte_array request = {0}, buffer = {0};
    for (enum message_kind kind; (kind = receive_message(0, &request)) != MESSAGE_QUIT;) {
        struct error error;
        if (kind == MESSAGE_TASK) {
            processes_end_task(run_task(&request, &error), &error);
            continue;
        }
        size_t size;
        const void *data = answer(request.items, &buffer, &size, &error);
        if (data)
            send_message(0, MESSAGE_DATA, data, size);
        else
            send_message(0, MESSAGE_ERROR, error.text, strlen(error.text));
    }
    ARRAY_FREE(&request);
    ARRAY_FREE(&buffer);
}

void processes_stop_workers(void)
{
    for (unsigned worker = 1; worker < self.count; worker++)
        send_message(worker, MESSAGE_QUIT, NULL, 0);
}
