/* All processes run the same executable, so they can send each other structs as they are. */
#include "formats/model/partition.h"

#include "common/mpi/processes.h"
#include "common/progress.h"

#include <string.h>

static struct trace *worker_trace;
static _Thread_local bool in_shared_task;

/* What the root sends to start a task or a reader. The task's data or the path follows it. */
struct request {
    uintptr_t function;
    uintptr_t known_function; /* the offset of partition_run, which differs between builds */
    bool is_reader;
    struct resources resources;
};

static void set_shared(bool shared)
{
    in_shared_task = shared;
    progress_divide(shared ? process_count() : 1);
}

static void begin_task(struct request request, const void *data, size_t size)
{
    byte_array bytes = {0};
    request.known_function = PARTITION_OFFSET(partition_run);
    bytes_append(&bytes, &request, sizeof request);
    bytes_append(&bytes, data, size);
    processes_begin_task(&bytes);
    ARRAY_FREE(&bytes);
    set_shared(true);
}

static bool end_task(bool succeeded, struct error *error)
{
    set_shared(false);
    return processes_end_task(succeeded, error);
}

bool partition_read(struct trace *trace, partition_reader *read, const char *path,
                    struct error *error)
{
    if (process_count() == 1)
        return read(path, trace, error);
    trace->storage.partitioned = true;
    begin_task((struct request){.function = PARTITION_OFFSET(read),
                                .is_reader = true,
                                .resources = trace->storage.resources},
               path, strlen(path) + 1);
    return end_task(read(path, trace, error), error);
}

bool partition_run(const struct trace *trace, partition_task *task, void *data, size_t size,
                   struct error *error)
{
    if (!partition_is_divided(trace))
        return task(trace, data, error);
    begin_task((struct request){.function = PARTITION_OFFSET(task)}, data, size);
    return end_task(task(trace, data, error), error);
}

static bool run_request(byte_array *bytes, struct error *error)
{
    const struct request *request = (const void *)bytes->items;
    void *data = bytes->items + sizeof *request;
    if (request->known_function != PARTITION_OFFSET(partition_run))
        return FAIL(error, "it runs another build of poptrace than process 0");
    if (!request->is_reader)
        return PARTITION_AT(partition_task, request->function)(worker_trace, data, error);
    trace_free(worker_trace);
    worker_trace = trace_create(request->resources);
    worker_trace->storage.partitioned = true;
    return PARTITION_AT(partition_reader, request->function)(data, worker_trace, error);
}

bool partition_combine(const void *result, size_t size, partition_merger *merge, void *context,
                       struct error *error)
{
    if (!in_shared_task)
        return true;
    const byte_array *all = processes_allgather(result, size, error);
    for (unsigned i = 0; all && i < process_count(); i++)
        if (i != process_index() && all[i].count)
            merge(context, all[i].items, all[i].count);
    return all != NULL;
}

unsigned partition_owner(const struct trace *trace, int32_t rank)
{
    return (unsigned)((uint64_t)rank * process_count() / trace->ranks.count);
}

bool partition_owns(const struct trace *trace, int32_t rank)
{
    return !partition_is_divided(trace) || partition_owner(trace, rank) == process_index();
}

/* A thread as its owner sends it. The items of its `off` array follow. */
struct sent_thread {
    uint64_t index;
    struct thread thread;
};

static void receive_threads(void *context, const void *bytes, size_t size)
{
    struct trace *trace = context;
    for (const uint8_t *at = bytes, *end = at + size; at < end;) {
        struct sent_thread sent;
        memcpy(&sent, at, sizeof sent);
        at += sizeof sent;
        struct thread *thread = &trace->threads.items[sent.index];
        size_t gaps = sent.thread.off.count;
        thread_clear(trace, thread);
        sent.thread.remote =
            (struct remote_blocks){(uint32_t)sent.index, (uint32_t)sent.thread.blocks.count};
        sent.thread.blocks = thread->blocks;
        sent.thread.off = thread->off;
        *thread = sent.thread;
        ARRAY_EXTEND(&thread->off, gaps);
        for (size_t i = 0; i < gaps; i++, at += sizeof(struct interval))
            memcpy(&thread->off.items[i], at, sizeof(struct interval));
    }
}

bool partition_share_threads(struct trace *trace, struct error *error)
{
    if (!partition_is_divided(trace))
        return true;
    byte_array mine = {0};
    for (size_t i = 0; i < trace->threads.count; i++) {
        const struct thread *thread = &trace->threads.items[i];
        if (partition_owns(trace, thread->rank)) {
            bytes_append(&mine, &(struct sent_thread){i, *thread}, sizeof(struct sent_thread));
            bytes_append(&mine, thread->off.items, thread->off.count * sizeof(struct interval));
        }
    }
    bool shared = partition_combine(mine.items, mine.count, receive_threads, trace, error);
    ARRAY_FREE(&mine);
    return shared;
}

struct sent_work {
    uint64_t rank;
    struct stored_work work;
};

static void receive_work(void *context, const void *bytes, size_t size)
{
    struct trace *trace = context;
    for (const struct sent_work *sent = bytes; size >= sizeof *sent; sent++, size -= sizeof *sent) {
        struct stored_work *work = &trace->devices.ranks.items[sent->rank];
        *work = sent->work;
        work->remote_blocks = (uint32_t)work->blocks.count;
        memset(&work->blocks, 0, sizeof work->blocks);
    }
}

bool partition_share_work(struct trace *trace, struct error *error)
{
    if (!partition_is_divided(trace))
        return true;
    ARRAY(struct sent_work) mine = {0};
    for (size_t rank = 0; rank < trace->devices.ranks.count; rank++)
        if (partition_owns(trace, (int32_t)rank))
            ARRAY_PUSH(&mine, (struct sent_work){rank, trace->devices.ranks.items[rank]});
    bool shared =
        partition_combine(mine.items, mine.count * sizeof *mine.items, receive_work, trace, error);
    ARRAY_FREE(&mine);
    return shared;
}

struct block_question {
    uint32_t thread, block;
    uint32_t is_of_work; /* `thread` is then a rank */
};

const uint8_t *thread_block(const struct trace *trace, const struct thread *thread, size_t index,
                            byte_array *buffer, struct error *error)
{
    if (!thread->remote.count)
        return store_view(&trace->storage.store, &thread->blocks.items[index].chunk, buffer, error);
    struct block_question question = {thread->remote.thread, (uint32_t)index};
    unsigned owner = partition_owner(trace, thread->rank);
    return processes_ask(owner, &question, sizeof question, buffer, error) ? buffer->items : NULL;
}

const uint8_t *work_block(const struct trace *trace, int32_t rank, size_t index, byte_array *buffer,
                          size_t *size, struct error *error)
{
    const struct stored_work *work = &trace->devices.ranks.items[rank];
    if (!work->remote_blocks) {
        *size = work->blocks.items[index].size;
        return store_view(&trace->storage.store, &work->blocks.items[index], buffer, error);
    }
    struct block_question question = {(uint32_t)rank, (uint32_t)index, true};
    if (!processes_ask(partition_owner(trace, rank), &question, sizeof question, buffer, error))
        return NULL;
    *size = buffer->count;
    return buffer->items;
}

static const void *find_block(const void *question, byte_array *buffer, size_t *size,
                              struct error *error)
{
    const struct block_question *wanted = question;
    if (wanted->is_of_work)
        return work_block(worker_trace, (int32_t)wanted->thread, wanted->block, buffer, size,
                          error);
    const struct thread *thread = &worker_trace->threads.items[wanted->thread];
    *size = thread->blocks.items[wanted->block].chunk.size;
    return thread_block(worker_trace, thread, wanted->block, buffer, error);
}

void partition_serve(void)
{
    set_shared(true);
    processes_serve(run_request, find_block);
    trace_free(worker_trace);
}
