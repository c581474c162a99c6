#include "analyzer/phases/tally.h"

#include "common/parallel.h"
#include "common/progress.h"

#include <string.h>

struct tallying {
    const struct trace *trace;
    const struct focus *focus;
    const struct cells *cells;
    struct tally *tally;
    pthread_mutex_t lock;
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

/* All sums are of integers, so the order in which threads finish does not change them. */
static void add_thread(struct tally *tally, size_t index, const struct label_totals *own)
{
    for (size_t label = 0; label < tally->labels; label++, own++) {
        struct label_totals *all = &tally->totals[label];
        tally->shares[index * tally->labels + label] =
            (struct thread_share){own->bursts, own->time_ns};
        if (own->bursts)
            all->first_ns = all->bursts ? MINIMUM(all->first_ns, own->first_ns) : own->first_ns;
        all->bursts += own->bursts;
        all->counted_bursts += own->counted_bursts;
        all->time_ns += own->time_ns;
        for (size_t i = 0; i < MAX_COUNTERS; i++)
            all->counters[i] += own->counters[i];
        for (size_t i = 0; i < tally->labels; i++) {
            all->follows[i] += own->follows[i];
            all->follows_most[i] = MAXIMUM(all->follows_most[i], own->follows[i]);
        }
    }
}

static void count_samples(struct map *counts, uint64_t label, uint64_t function, uint64_t samples)
{
    struct map_entry *entry = map_place(counts, label, function);
    map_fill(counts, entry, entry->value + samples);
}

static bool tally_thread(void *context, size_t index, unsigned worker UNUSED, struct error *error)
{
    struct tallying *tallying = context;
    const struct thread *thread = &tallying->trace->threads.items[index];
    struct label_totals *own = allocate(tallying->tally->labels, sizeof *own);
    struct burst_walk walk = burst_walk_of(tallying->focus, thread);
    struct burst burst;
    struct map counts = {0};
    struct cursor cursor = cursor_open(tallying->trace, thread, error);
    for (uint32_t last = 0; thread_computes(tallying->trace, thread) && cursor_next(&cursor);) {
        if (!burst_take(&walk, &cursor, &burst))
            continue;
        uint32_t label = cells_label(tallying->cells, &burst);
        own[label].first_ns = own[label].bursts ? own[label].first_ns : cursor.burst_from_ns;
        add_burst(&own[label], &burst, tallying->trace->counters.count);
        own[label].follows[last]++;
        last = label ? label : last;
        if (!label || !cursor.view.header->samples)
            continue;
        struct burst_samples samples = cursor_samples(&cursor, walk.window);
        FOR_EACH (const struct stack_sample, sample, &samples)
            count_samples(&counts, label, site_function(&tallying->trace->tree, sample->site), 1);
    }
    pthread_mutex_lock(&tallying->lock);
    add_thread(tallying->tally, index, own);
    for (size_t i = 0; i < counts.capacity; i++)
        if (counts.entries[i].value)
            count_samples(&tallying->tally->samples, counts.entries[i].a, counts.entries[i].b,
                          counts.entries[i].value);
    pthread_mutex_unlock(&tallying->lock);
    map_free(&counts);
    free(own);
    return cursor_close(&cursor);
}

void tally_clear(struct tally *tally)
{
    free(tally->shares);
    map_free(&tally->samples);
    memset(tally, 0, sizeof *tally);
}

bool tally_take(const struct trace *trace, const struct focus *focus, const struct cells *cells,
                size_t labels, struct tally *tally, struct error *error)
{
    struct tallying tallying = {trace, focus, cells, tally, PTHREAD_MUTEX_INITIALIZER};
    tally_clear(tally);
    tally->labels = labels;
    tally->shares = allocate(trace->threads.count * labels, sizeof *tally->shares);
    progress_stage("clustering", trace_steps(trace));
    return parallel_for(trace->threads.count, trace->storage.resources.jobs, tally_thread,
                        &tallying, error);
}
