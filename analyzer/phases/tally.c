#include "analyzer/phases/tally.h"

#include "analyzer/metrics/useful_time.h"
#include "formats/model/walk.h"

/* The cells follow it. */
struct request {
    struct focus focus;
    size_t labels;
    bool has_samples;
};

/* The state of a job. Its tally has no shares. */
struct tallying {
    const struct request *request;
    struct cells cells;
    struct tally tally;
    struct label_totals own[MAX_LABELS + 1]; /* of the thread at hand */
};

struct merging {
    const struct trace *trace;
    struct tally *tally;
};

static void add_burst(struct label_totals *totals, const struct burst *burst, size_t counters)
{
    totals->bursts++;
    totals->time_ns += burst->useful_ns;
    totals->counted_bursts += burst->counters != NULL;
    for (size_t i = 0; burst->counters && i < counters; i++)
        totals->counters[i] += burst->useful_ns == burst->whole_ns
                                   ? burst->counters[i]
                                   : (uint64_t)((double)burst->counters[i] *
                                                (double)burst->useful_ns / (double)burst->whole_ns);
}

static void add_totals(struct tally *tally, const struct label_totals *more)
{
    for (size_t label = 0; label < tally->labels; label++, more++) {
        struct label_totals *all = &tally->totals[label];
        if (!more->bursts)
            continue;
        all->first_ns = all->bursts ? MINIMUM(all->first_ns, more->first_ns) : more->first_ns;
        all->bursts += more->bursts;
        all->counted_bursts += more->counted_bursts;
        all->time_ns += more->time_ns;
        for (size_t i = 0; i < MAX_COUNTERS; i++)
            all->counters[i] += more->counters[i];
        for (size_t i = 0; i < tally->labels; i++) {
            all->follows[i] += more->follows[i];
            all->follows_most[i] = MAXIMUM(all->follows_most[i], more->follows_most[i]);
        }
    }
}

static void *start(const struct trace *trace UNUSED, const void *input)
{
    struct tallying *tallying = allocate(1, sizeof *tallying);
    tallying->request = buffer_take(&input, sizeof *tallying->request);
    tallying->cells = cells_view(&input);
    tallying->tally.labels = tallying->request->labels;
    return tallying;
}

static bool tally_thread(void *state, const struct trace *trace, const struct thread *thread,
                         byte_array *sums, struct error *error)
{
    struct tallying *tallying = state;
    struct label_totals *own = tallying->own;
    struct burst_walk walk = burst_walk_of(&tallying->request->focus, thread);
    struct burst burst;
    if (!thread_computes(trace, thread))
        return true;
    memset(own, 0, tallying->tally.labels * sizeof *own);
    struct thread_share *shares = buffer_add(sums, tallying->tally.labels * sizeof *shares);
    memset(shares, 0, tallying->tally.labels * sizeof *shares);
    uint32_t instructions = useful_time_counter(trace, USED_INSTRUCTIONS);
    id_array regions = {0};
    struct cursor cursor = cursor_open(trace, thread, error);
    for (uint32_t last = 0; cursor_next(&cursor);
         open_regions_take(&regions, trace, &cursor.step)) {
        if (!burst_take(&walk, &cursor, &burst))
            continue;
        uint32_t label = cells_label(&tallying->cells, &burst);
        own[label].first_ns = own[label].bursts ? own[label].first_ns : cursor.burst_from_ns;
        add_burst(&own[label], &burst, trace->counters.count);
        shares[label].squares += (double)burst.useful_ns * (double)burst.useful_ns;
        own[label].follows_most[last] = ++own[label].follows[last];
        last = label ? label : last;
        if (regions.count && !tallying->request->has_samples)
            map_add(&tallying->tally.regions, label, *ARRAY_LAST(&regions),
                    (uint64_t)burst.useful_ns);
        struct burst_samples samples = cursor_samples(&cursor, walk.window);
        FOR_EACH (const struct stack_sample, sample, &samples)
            map_add(&tallying->tally.samples, label, sample->site, 1);
    }
    add_totals(&tallying->tally, own);
    for (size_t label = 0; label < tallying->tally.labels; label++) {
        shares[label].bursts = own[label].bursts;
        shares[label].time_ns = own[label].time_ns;
        shares[label].instructions =
            instructions == NO_ID ? 0 : (double)own[label].counters[instructions];
    }
    ARRAY_FREE(&regions);
    return cursor_close(&cursor);
}

static void hand_over(struct map *counts, byte_array *sums)
{
    buffer_put_items(sums, counts->entries, counts->capacity, sizeof(struct map_entry));
    map_free(counts);
}

static void add_counts(struct map *counts, const void **sums)
{
    FOR_EACH_TAKEN (struct map_entry, count, sums)
        if (count->value)
            map_add(counts, count->a, count->b, count->value);
}

static void finish(void *state, byte_array *sums)
{
    struct tally *tally = &((struct tallying *)state)->tally;
    buffer_put(sums, tally->totals, tally->labels * sizeof *tally->totals);
    hand_over(&tally->samples, sums);
    hand_over(&tally->regions, sums);
    free(state);
}

static void merge(void *result, const struct thread *thread, const void *sums)
{
    const struct merging *merging = result;
    struct tally *tally = merging->tally;
    if (thread) {
        size_t index = (size_t)(thread - merging->trace->threads.items);
        memcpy(tally->shares + index * tally->labels, sums, tally->labels * sizeof *tally->shares);
        return;
    }
    add_totals(tally, buffer_take(&sums, tally->labels * sizeof *tally->totals));
    add_counts(&tally->samples, &sums);
    add_counts(&tally->regions, &sums);
}

void tally_clear(struct tally *tally)
{
    free(tally->shares);
    map_free(&tally->samples);
    map_free(&tally->regions);
    memset(tally, 0, sizeof *tally);
}

bool tally_take(const struct trace *trace, const struct focus *focus, const struct cells *cells,
                size_t labels, struct tally *tally, struct error *error)
{
    static const struct walk walk = {"clustering", .start = start, .visit = tally_thread,
                                     .merge = merge, .finish = finish};
    tally_clear(tally);
    tally->labels = labels;
    tally->shares = allocate(trace->threads.count * labels, sizeof *tally->shares);
    struct request request = {*focus, labels, trace_samples(trace) > 0};
    byte_array input = {0};
    BUFFER_PUT(&input, request);
    cells_put(&input, cells);
    bool taken =
        walk_run(trace, &walk, input.items, input.count, &(struct merging){trace, tally}, error);
    ARRAY_FREE(&input);
    return taken;
}
