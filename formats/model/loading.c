#include "formats/model/loading.h"

#include "common/parallel.h"
#include "formats/model/partition.h"

struct outcome {
    char *damage;
    bool cut;
    bool has_siblings; /* kept for main threads only */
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
    if (loaded && load.damage.text[0]) {
        loading->outcomes[index].damage = strdup(load.damage.text);
        return loading->outcomes[index].damage || FAIL_MEMORY(error);
    }
    return loaded;
}

/* An outcome that is worth telling, before the text of its damage. */
struct told_outcome {
    uint64_t thread;
    bool cut;
};

static bool hear_outcomes(struct outcome *outcomes, const byte_array *parcel)
{
    for (const uint8_t *at = parcel->items; at < ARRAY_END(parcel);) {
        struct told_outcome told;
        memcpy(&told, at, sizeof told);
        const char *damage = (const char *)at + sizeof told;
        outcomes[told.thread].cut = told.cut;
        if (*damage && !(outcomes[told.thread].damage = strdup(damage)))
            return false;
        at += sizeof told + strlen(damage) + 1;
    }
    return true;
}

static bool share_outcomes(struct trace *trace, struct outcome *outcomes, struct error *error)
{
    byte_array mine = {0};
    bool room = true;
    for (size_t i = 0; room && i < trace->threads.count; i++) {
        const char *damage = outcomes[i].damage ? outcomes[i].damage : "";
        room = (!outcomes[i].cut && !*damage) ||
               (bytes_append(&mine, &(struct told_outcome){i, outcomes[i].cut},
                             sizeof(struct told_outcome)) &&
                bytes_append(&mine, damage, strlen(damage) + 1));
    }
    const byte_array *all =
        room || FAIL_MEMORY(error) ? processes_exchange(TO_ALL, &mine, error) : NULL;
    ARRAY_FREE(&mine);
    for (unsigned i = 0; all && i < process_count(); i++)
        if (i != process_index() && !hear_outcomes(outcomes, &all[i]))
            return FAIL_MEMORY(error);
    all =
        all ? processes_allgather(&trace->open_receives, sizeof trace->open_receives, error) : NULL;
    for (unsigned i = 0; all && i < process_count(); i++)
        trace->open_receives += i == process_index() ? 0 : *(const uint64_t *)all[i].items;
    return all && partition_share_outlines(trace, error);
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

bool load_threads(struct trace *trace, unsigned jobs, thread_reader *read, void *context,
                  struct error *error)
{
    size_t count = trace->threads.count;
    struct loading loading = {trace, read, context, calloc(count, sizeof(struct outcome)),
                              LOOSE_ENDS_INIT};
    if (!loading.outcomes)
        return FAIL_MEMORY(error);
    for (size_t i = trace->ranks.count; i < count; i++)
        loading.outcomes[trace->threads.items[i].rank].has_siblings = true;
    bool loaded = parallel_for(count, jobs, load_one, &loading, error) &&
                  loose_ends_join(&loading.loose, trace, error) &&
                  (!trace->storage.partitioned || share_outcomes(trace, loading.outcomes, error));
    if (loaded) {
        report(trace, loading.outcomes);
        trace_measure_span(trace);
    }
    for (size_t i = 0; i < count; i++)
        free(loading.outcomes[i].damage);
    free(loading.outcomes);
    loose_ends_free(&loading.loose);
    return loaded;
}
