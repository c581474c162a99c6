#include "common/mpi/processes.h"

#include "common/mpi/transport.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

/* A word announces each parcel: its size, and above that an order or that it is an error's text. */
#define SIZE_BITS 48
#define FAILURE 0xFFU

static struct {
    const struct transport *transport;
    unsigned index, size;
    uint64_t *told, *heard;
    byte_array *inbox;
    bool failed; /* all know that the task under way has */
    struct processes_traffic traffic;
    pthread_mutex_t lock; /* the lead's, over a task or a question */
} crew = {.size = 1, .lock = PTHREAD_MUTEX_INITIALIZER};

bool processes_start(const char *module, struct error *error)
{
    /* MPI libraries load plug-ins that expect their symbols to be global. */
    void *handle = dlopen(module, RTLD_NOW | RTLD_GLOBAL);
    crew.transport = handle ? dlsym(handle, TRANSPORT_SYMBOL) : NULL;
    if (!crew.transport)
        return FAIL(error, "%s", dlerror());
    bool threaded = crew.transport->start(&crew.index, &crew.size);
    crew.told = calloc(crew.size, sizeof *crew.told);
    crew.heard = calloc(crew.size, sizeof *crew.heard);
    crew.inbox = calloc(crew.size, sizeof *crew.inbox);
    if (!crew.told || !crew.heard || !crew.inbox)
        crew.transport->abort("out of memory");
    return threaded || FAIL(error, "the MPI library lacks MPI_THREAD_SERIALIZED");
}

void processes_finish(void)
{
    if (!crew.transport)
        return;
    crew.transport->finish();
    for (unsigned i = 0; i < crew.size; i++)
        ARRAY_FREE(&crew.inbox[i]);
    free(crew.inbox);
    free(crew.told);
    free(crew.heard);
    crew.transport = NULL;
    crew.index = 0;
    crew.size = 1;
}

unsigned process_count(void)
{
    return crew.size;
}

unsigned process_index(void)
{
    return crew.index;
}

struct processes_traffic processes_traffic(void)
{
    return crew.traffic;
}

static uint64_t word_of(unsigned label, size_t size)
{
    return (uint64_t)label << SIZE_BITS | size;
}

static void begin_send(unsigned peer, const void *data, size_t size)
{
    crew.transport->send(peer, data, size);
    crew.traffic.bytes += peer == crew.index ? 0 : size;
}

/* The sender is already on its way, so a lack of memory cannot be reported in good order. */
static void begin_receive(unsigned peer, uint64_t word, byte_array *parcel)
{
    size_t size = word & ((UINT64_C(1) << SIZE_BITS) - 1);
    if (!ARRAY_RESERVE(parcel, size))
        crew.transport->abort("out of memory");
    parcel->count = size;
    crew.transport->receive(peer, parcel->items, size);
}

static void tell(unsigned peer, unsigned label, const void *data, size_t size)
{
    uint64_t word = word_of(label, size);
    begin_send(peer, &word, sizeof word);
    begin_send(peer, data, size);
    crew.transport->wait();
}

/* Gives the label. */
static unsigned hear(unsigned peer, byte_array *parcel)
{
    uint64_t word;
    crew.transport->receive(peer, &word, sizeof word);
    crew.transport->wait();
    begin_receive(peer, word, parcel);
    crew.transport->wait();
    return (unsigned)(word >> SIZE_BITS);
}

static bool adopt_error(unsigned peer, const byte_array *text, struct error *error)
{
    error_set(error, "%.*s", (int)text->count, (const char *)text->items);
    return peer ? FAIL_IN(error, "process %u", peer) : false;
}

void root_request(enum order order, const void *arguments, size_t size)
{
    pthread_mutex_lock(&crew.lock);
    for (unsigned helper = 1; helper < crew.size; helper++)
        tell(helper, order, arguments, size);
    if (order == REQUEST_QUIT)
        pthread_mutex_unlock(&crew.lock);
}

enum order worker_await(byte_array *arguments)
{
    return hear(0, arguments);
}

static const byte_array *exchange(enum addressee to, unsigned label, const byte_array *parcels,
                                  struct error *error)
{
    for (unsigned i = 0; i < crew.size; i++)
        crew.told[i] =
            word_of(label, to == TO_ROOT && i ? 0 : parcels[to == TO_EACH ? i : 0].count);
    crew.transport->swap(crew.told, crew.heard);
    crew.transport->wait();
    crew.traffic.bytes += (crew.size - 1) * sizeof *crew.told;
    crew.traffic.exchanges++;
    for (unsigned i = 0; i < crew.size; i++)
        begin_receive(i, crew.heard[i], &crew.inbox[i]);
    for (unsigned i = 0; i < (to == TO_ROOT ? 1 : crew.size); i++)
        begin_send(i, parcels[to == TO_EACH ? i : 0].items, parcels[to == TO_EACH ? i : 0].count);
    crew.transport->wait();
    for (unsigned i = 0; i < crew.size && !crew.failed; i++)
        crew.failed =
            crew.heard[i] >> SIZE_BITS == FAILURE && !adopt_error(i, &crew.inbox[i], error);
    return crew.failed ? NULL : crew.inbox;
}

const byte_array *processes_exchange(enum addressee to, const byte_array *parcels,
                                     struct error *error)
{
    return exchange(to, 0, parcels, error);
}

const byte_array *processes_allgather(const void *value, size_t size, struct error *error)
{
    return exchange(TO_ALL, 0, &(byte_array){(uint8_t *)value, size, size}, error);
}

bool processes_conclude(bool done, struct error *error)
{
    if (!crew.failed)
        exchange(TO_ALL, done ? 0 : FAILURE,
                 &(byte_array){(uint8_t *)error->text, done ? 0 : strlen(error->text), 0}, error);
    done = !crew.failed;
    crew.failed = false;
    if (crew.index == 0)
        pthread_mutex_unlock(&crew.lock);
    return done;
}

bool root_ask(unsigned helper, const void *question, size_t size, byte_array *answer,
              struct error *error)
{
    pthread_mutex_lock(&crew.lock);
    tell(helper, REQUEST_BLOCK, question, size);
    bool answered = hear(helper, answer) != FAILURE || adopt_error(helper, answer, error);
    pthread_mutex_unlock(&crew.lock);
    return answered;
}

void worker_answer(const void *data, size_t size, const struct error *error)
{
    if (data)
        tell(0, 0, data, size);
    else
        tell(0, FAILURE, error->text, strlen(error->text));
}
