#include "formats/model/executor.h"

#include "common/barrier.h"
#include "common/mpi/processes.h"

/* A part that runs on a thread. */
struct member {
    struct thread_parts *all;
    pthread_t thread;
    /* Its outboxes of the last two exchanges. One is filled while the others read the other. */
    byte_array *outboxes[2];
    bool failed;
    struct error error;
};

struct thread_parts {
    const struct trace *trace;
    part_task *task;
    const void *input;
    void *result;
    unsigned count;
    struct member *members;
    pthread_mutex_t gate; /* held until `count` says how many threads could be started */
    struct barrier barrier;
};

static size_t first_rank_of(const struct trace *trace, unsigned index, unsigned count)
{
    return (trace->ranks.count * index + count - 1) / count;
}

static struct part part_of(const struct trace *trace, unsigned index, unsigned count)
{
    return (struct part){trace, index, count, first_rank_of(trace, index, count),
                         first_rank_of(trace, index + 1, count)};
}

static void free_boxes(byte_array *boxes, unsigned count)
{
    for (unsigned i = 0; boxes && i < count; i++)
        ARRAY_FREE(&boxes[i]);
    free(boxes);
}

static void *run_member(void *argument)
{
    struct member *member = argument;
    struct thread_parts *all = member->all;
    pthread_mutex_lock(&all->gate);
    pthread_mutex_unlock(&all->gate);
    struct part part = part_of(all->trace, (unsigned)(member - all->members), all->count);
    part.shared = all;
    part.inboxes = allocate(part.count, sizeof *part.inboxes);
    for (size_t i = 0; i < COUNT_OF(member->outboxes); i++)
        member->outboxes[i] = allocate(part.count, sizeof *part.outboxes);
    part.outboxes = member->outboxes[0];
    member->failed = !all->task(&part, all->input, part.index ? NULL : all->result, &member->error);
    if (member->failed)
        barrier_cancel(&all->barrier);
    free(part.inboxes);
    return NULL;
}

static bool run_on_threads(struct thread_parts *all, unsigned threads, struct error *error)
{
    all->members = allocate(threads, sizeof *all->members);
    for (unsigned i = 0; i < threads; i++)
        all->members[i].all = all;
    pthread_mutex_lock(&all->gate);
    for (all->count = 1; all->count < threads; all->count++)
        if (pthread_create(&all->members[all->count].thread, NULL, run_member,
                           &all->members[all->count]) != 0)
            break;
    pthread_mutex_unlock(&all->gate);
    run_member(all->members);
    for (unsigned i = 1; i < all->count; i++)
        pthread_join(all->members[i].thread, NULL);
    bool succeeded = true;
    for (unsigned i = all->count; i-- > 0;) {
        struct member *member = &all->members[i];
        succeeded &= !member->failed;
        if (member->failed && *member->error.text)
            *error = member->error;
        free_boxes(member->outboxes[0], all->count);
        free_boxes(member->outboxes[1], all->count);
    }
    free(all->members);
    return succeeded;
}

/* What the root sends to the other processes. The task's input follows it. */
struct request {
    uintptr_t task;
    void *result;
};

static bool run_process(const struct trace *trace, void *data, struct error *error)
{
    const struct request *request = data;
    struct part part = part_of(trace, process_index(), process_count());
    part.outboxes = allocate(part.count, sizeof *part.outboxes);
    bool succeeded = PARTITION_AT(part_task, request->task)(
        &part, request + 1, part.index ? NULL : request->result, error);
    free_boxes(part.outboxes, part.count);
    return succeeded;
}

bool executor_run(const struct trace *trace, unsigned threads, part_task *task,
                  const byte_array *input, void *result, struct error *error)
{
    if (threads != ON_ALL_PROCESSES || !partition_is_divided(trace)) {
        struct thread_parts all = {trace, task, input->items, result,
                                   .gate = PTHREAD_MUTEX_INITIALIZER};
        return run_on_threads(&all, MAXIMUM(threads, 1), error);
    }
    byte_array request = {0};
    buffer_put(&request, &(struct request){PARTITION_OFFSET(task), result}, sizeof(struct request));
    buffer_put(&request, input->items, input->count);
    bool succeeded = partition_run(trace, run_process, request.items, request.count, error);
    ARRAY_FREE(&request);
    return succeeded;
}

static const byte_array *exchange_between_threads(struct part *part, struct error *error)
{
    struct thread_parts *all = part->shared;
    unsigned turn = part->exchanges++ % 2;
    if (!barrier_wait(&all->barrier, part->exchanges * part->count)) {
        *error->text = '\0';
        return NULL;
    }
    for (unsigned i = 0; i < part->count; i++)
        part->inboxes[i] = all->members[i].outboxes[turn][part->index];
    part->outboxes = all->members[part->index].outboxes[!turn];
    return part->inboxes;
}

const byte_array *part_exchange(struct part *part, struct error *error)
{
    const byte_array *inboxes = part->shared ? exchange_between_threads(part, error)
                                             : processes_exchange(TO_EACH, part->outboxes, error);
    for (unsigned i = 0; inboxes && i < part->count; i++)
        part->outboxes[i].count = 0;
    return inboxes;
}

id_array part_threads(const struct part *part)
{
    const struct trace *trace = part->trace;
    id_array threads = {0};
    for (size_t rank = part->first_rank; rank < part->end_rank; rank++)
        ARRAY_PUSH(&threads, (uint32_t)rank);
    for (size_t i = trace->ranks.count; i < trace->threads.count; i++)
        if (part_owns(part, trace->threads.items[i].rank))
            ARRAY_PUSH(&threads, (uint32_t)i);
    return threads;
}
