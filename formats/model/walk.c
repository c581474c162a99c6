#include "formats/model/walk.h"

#include "common/parallel.h"
#include "common/progress.h"

/* The sums of a thread, from its visit until its turn to be merged. */
struct visit {
    byte_array sums;
    bool is_done;
};

/* Precedes sums on their way to the root. */
struct batch_entry {
    size_t thread; /* or SIZE_MAX */
    size_t size;
};

struct walking {
    struct part *part;
    const struct walk *walk;
    const void *input;
    void *result;
    id_array threads; /* to visit, in order */
    void **states;    /* by job */

    pthread_mutex_t lock;
    struct visit *visits;
    size_t merged;

    /* Another process than the root keeps its sums in the store until it may send them. */
    byte_array batch;
    ARRAY(struct chunk) batches;
};

static struct store *store_of(const struct walking *walking)
{
    return (struct store *)&walking->part->trace->storage.store;
}

static bool seal_batch(struct walking *walking, struct error *error)
{
    byte_array batch = walking->batch;
    walking->batch = (byte_array){0};
    if (!batch.count)
        return true;
    ARRAY_EXTEND(&walking->batches, walking->batches.count + 1);
    return store_adopt(store_of(walking), batch.items, batch.count, ARRAY_LAST(&walking->batches),
                       error);
}

static void merge(const struct walking *walking, size_t thread, const void *sums)
{
    const struct thread *threads = walking->part->trace->threads.items;
    walking->walk->merge(walking->result, thread == SIZE_MAX ? NULL : &threads[thread], sums);
}

/* Frees the sums. */
static bool deliver(struct walking *walking, size_t thread, byte_array *sums, struct error *error)
{
    enum { BATCH_BYTES = 1 << 20 };
    if (sums->count && walking->part->index == 0) {
        merge(walking, thread, sums->items);
    } else if (sums->count) {
        struct batch_entry entry = {thread, sums->count};
        BUFFER_PUT(&walking->batch, entry);
        buffer_put(&walking->batch, sums->items, sums->count);
    }
    ARRAY_FREE(sums);
    return walking->batch.count < BATCH_BYTES || seal_batch(walking, error);
}

static bool visit_thread(void *context, size_t index, unsigned job, struct error *error)
{
    struct walking *walking = context;
    const struct walk *walk = walking->walk;
    const struct trace *trace = walking->part->trace;
    if (!walking->states[job])
        walking->states[job] =
            walk->start ? walk->start(trace, walking->input) : (void *)walking->input;
    byte_array sums = {0};
    bool visited = walk->visit(walking->states[job], trace,
                               &trace->threads.items[walking->threads.items[index]], &sums, error);
    pthread_mutex_lock(&walking->lock);
    walking->visits[index] = (struct visit){sums, visited};
    for (size_t *next = &walking->merged;
         visited && *next < walking->threads.count && walking->visits[*next].is_done; ++*next)
        visited =
            deliver(walking, walking->threads.items[*next], &walking->visits[*next].sums, error);
    pthread_mutex_unlock(&walking->lock);
    return visited;
}

static id_array list_threads(const struct part *part, bool by_rank)
{
    uint32_t *next = trace_link_threads(part->trace);
    id_array threads = {0};
    for (size_t rank = part->first_rank; rank < part->end_rank; rank++) {
        uint32_t thread = (uint32_t)rank;
        do
            ARRAY_PUSH(&threads, thread);
        while (!by_rank && (thread = next[thread]));
    }
    free(next);
    return threads;
}

static bool visit_all(struct walking *walking, struct error *error)
{
    const struct walk *walk = walking->walk;
    unsigned jobs = walking->part->trace->storage.resources.jobs;
    jobs = walk->most_jobs ? MINIMUM(jobs, walk->most_jobs) : jobs;
    walking->threads = list_threads(walking->part, walk->by_rank);
    walking->visits = allocate(walking->threads.count, sizeof *walking->visits);
    walking->states = allocate(jobs, sizeof *walking->states);
    bool visited = parallel_for(walking->threads.count, jobs, visit_thread, walking, error);
    for (unsigned job = 0; walk->finish && job < jobs; job++) {
        byte_array sums = {0};
        if (walking->states[job])
            walk->finish(walking->states[job], &sums);
        visited = visited && deliver(walking, SIZE_MAX, &sums, error);
        ARRAY_FREE(&sums);
    }
    for (size_t i = 0; i < walking->threads.count; i++)
        ARRAY_FREE(&walking->visits[i].sums);
    free(walking->visits);
    free(walking->states);
    ARRAY_FREE(&walking->threads);
    return visited && seal_batch(walking, error);
}

static bool send_batch(const struct walking *walking, const struct chunk *batch,
                       struct error *error)
{
    byte_array buffer = {0};
    const uint8_t *data = store_view(store_of(walking), batch, &buffer, error);
    if (data)
        buffer_put(&walking->part->outboxes[0], data, batch->size);
    ARRAY_FREE(&buffer);
    return data != NULL;
}

static void merge_batch(const struct walking *walking, const byte_array *batch)
{
    for (const void *at = batch->items; at < (const void *)ARRAY_END(batch);) {
        const struct batch_entry *entry = buffer_take(&at, sizeof *entry);
        merge(walking, entry->thread, buffer_take(&at, entry->size));
    }
}

/* The processes take turns, with one batch in each exchange. */
static bool gather(const struct walking *walking, struct error *error)
{
    struct part *part = walking->part;
    for (unsigned i = 0; i < part->count; i++)
        BUFFER_PUT(&part->outboxes[i], walking->batches.count);
    const byte_array *inboxes = part_exchange(part, error);
    size_t *counts = allocate(part->count, sizeof *counts);
    for (unsigned i = 0; inboxes && i < part->count; i++)
        counts[i] = *(const size_t *)(const void *)inboxes[i].items;
    for (unsigned turn = 1; inboxes && turn < part->count; turn++) {
        for (size_t i = 0; inboxes && i < counts[turn]; i++) {
            bool ready =
                turn != part->index || send_batch(walking, &walking->batches.items[i], error);
            inboxes = ready ? part_exchange(part, error) : NULL;
            if (inboxes)
                merge_batch(walking, &inboxes[turn]);
        }
    }
    free(counts);
    return inboxes != NULL;
}

static bool walk_part(struct part *part, const void *request, void *result, struct error *error)
{
    const uintptr_t *offset = buffer_take(&request, sizeof *offset);
    struct walking walking = {part, PARTITION_AT(const struct walk, *offset), request, result,
                              .lock = PTHREAD_MUTEX_INITIALIZER};
    progress_stage(walking.walk->stage, trace_steps(part->trace));
    bool walked = visit_all(&walking, error) && (part->count == 1 || gather(&walking, error));
    FOR_EACH (struct chunk, batch, &walking.batches)
        store_drop(store_of(&walking), batch);
    ARRAY_FREE(&walking.batches);
    ARRAY_FREE(&walking.batch);
    return walked;
}

bool walk_run(const struct trace *trace, const struct walk *walk, const void *input, size_t size,
              void *result, struct error *error)
{
    byte_array request = {0};
    uintptr_t offset = PARTITION_OFFSET(walk);
    BUFFER_PUT(&request, offset);
    buffer_put(&request, input, size);
    bool walked = executor_run(trace, walk->is_local ? 1 : ON_ALL_PROCESSES, walk_part, &request,
                               result, error);
    ARRAY_FREE(&request);
    return walked;
}
