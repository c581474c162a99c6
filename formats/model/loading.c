#include "formats/model/loading.h"

#include "common/parallel.h"
#include "formats/model/partition.h"

/* What was wrong with one thread. */
struct outcome {
    char *damage;
    bool cut;
    bool has_siblings; /* the rank has more threads; set for main threads only */
};

struct loading {
    struct trace *trace;
    thread_reader *read;
    void *context;
    struct outcome *outcomes;
    struct loose_ends loose;
};

static bool load_one(void *context, size_t index, unsigned worker, struct error *error)
{
    struct loading *loading = context;
    struct thread *thread = &loading->trace->threads.items[index];
    if (!partition_owns(loading->trace, thread->rank))
        return true;
    struct thread_load load = {.trace = loading->trace,
                               .thread = thread,
                               .index = index,
                               .worker = worker,
                               .alone = !loading->outcomes[thread->rank].has_siblings,
                               .error = error};
    bool loaded = loading->read(loading->context, &load);
    if (load.begun) {
        loaded = loaded && builder_finish(&load.builder, load.end_ns, load.end_counters,
                                          &loading->loose, error);
        builder_free(&load.builder);
    }
    loading->outcomes[index].cut = load.cut;
    if (loaded && load.damage.text[0])
        loading->outcomes[index].damage = allocated(strdup(load.damage.text));
    return loaded;
}

/* The outcome of a cut or damaged thread, as bytes. The text of its damage follows. */
struct packed_outcome {
    uint64_t thread;
    bool cut;
};

static void merge_outcomes(void *context, const void *bytes, size_t size)
{
    struct loading *loading = context;
    loading->trace->open_receives += *(const uint64_t *)bytes;
    for (const char *at = (const char *)bytes + sizeof(uint64_t);
         at < (const char *)bytes + size;) {
        struct packed_outcome packed;
        memcpy(&packed, at, sizeof packed);
        const char *damage = at + sizeof packed;
        loading->outcomes[packed.thread].cut = packed.cut;
        loading->outcomes[packed.thread].damage = *damage ? allocated(strdup(damage)) : NULL;
        at = damage + strlen(damage) + 1;
    }
}

/* Adds the open receives and the outcomes of the trace's other parts to those of this one. */
static bool combine_outcomes(struct loading *loading, struct error *error)
{
    byte_array bytes = {0};
    bytes_append(&bytes, &loading->trace->open_receives, sizeof(uint64_t));
    for (size_t i = 0; i < loading->trace->threads.count; i++) {
        const struct outcome *outcome = &loading->outcomes[i];
        const char *damage = outcome->damage ? outcome->damage : "";
        if (outcome->cut || *damage) {
            bytes_append(&bytes, &(struct packed_outcome){i, outcome->cut},
                         sizeof(struct packed_outcome));
            bytes_append(&bytes, damage, strlen(damage) + 1);
        }
    }
    bool combined = partition_combine(bytes.items, bytes.count, merge_outcomes, loading, error);
    ARRAY_FREE(&bytes);
    return combined;
}

static void report(struct trace *trace, const struct outcome *outcomes)
{
    enum { SHOWN = 5 };
    size_t damaged = 0;
    for (size_t i = 0; i < trace->threads.count; i++) {
        if (outcomes[i].cut && i < trace->ranks.count)
            trace->ranks.items[i].facts[FACT_CUT] = 1;
        if (outcomes[i].damage && damaged++ < SHOWN)
            TRACE_DAMAGE(trace, "%s", outcomes[i].damage);
    }
    if (damaged > SHOWN)
        trace_warn(trace, "%zu more threads are damaged", damaged - SHOWN);
}

/* A task runtime such as APEX's may record nothing on a rank's first thread. The first that has
 * steps then becomes the main one, as everything knows a rank by that. */
static void fill_empty_main_threads(struct loading *loading)
{
    struct trace *trace = loading->trace;
    for (size_t i = trace->ranks.count; i < trace->threads.count; i++) {
        struct thread worker = trace->threads.items[i],
                      *main_thread = &trace->threads.items[worker.rank];
        const struct outcome *outcome = &loading->outcomes[worker.rank];
        if (main_thread->steps || !worker.steps || outcome->damage || outcome->cut)
            continue;
        trace->threads.items[i] = thread_emptied(&worker);
        *main_thread = worker;
        main_thread->index = 0;
    }
}

bool load_threads(struct trace *trace, unsigned jobs, thread_reader *read, void *context,
                  struct error *error)
{
    size_t count = trace->threads.count;
    struct loading loading = {trace,
                              read,
                              context,
                              allocate(count, sizeof(struct outcome)),
                              {.lock = PTHREAD_MUTEX_INITIALIZER}};
    for (size_t i = trace->ranks.count; i < count; i++)
        loading.outcomes[trace->threads.items[i].rank].has_siblings = true;
    bool loaded = parallel_for(count, jobs, load_one, &loading, error) &&
                  loose_ends_join(&loading.loose, trace, error);
    if (loaded)
        fill_empty_main_threads(&loading);
    loaded = loaded && combine_outcomes(&loading, error) && partition_share_threads(trace, error);
    if (loaded) {
        report(trace, loading.outcomes);
        trace_measure_span(trace);
    }
    for (size_t i = 0; i < count; i++)
        free(loading.outcomes[i].damage);
    free(loading.outcomes);
    ARRAY_FREE(&loading.loose.ends);
    return loaded;
}
