#include "formats/journal/summary.h"

/* The rank's span in ticks and in nanoseconds, which gives the clock's average rate. */
struct scale {
    double ticks, ns;
};

/* Ticks that are the time of that many threads cannot be more than as many spans. */
static int64_t time_ns(struct scale scale, uint64_t ticks, double threads)
{
    double spans = scale.ticks > 0 ? MINIMUM((double)ticks / scale.ticks, threads) : 0;
    return (int64_t)MINIMUM(spans * scale.ns, (double)MAX_SPAN_NS);
}

static struct useful_time time_of(const struct journal_sums *sums, const struct id_maps *maps,
                                  struct scale scale, double threads)
{
    struct useful_time time = {.useful_ns = time_ns(scale, sums->useful, threads),
                               .idle_ns = time_ns(scale, sums->idle, threads),
                               .io_ns = time_ns(scale, sums->io, threads),
                               .poll_gaps_ns = time_ns(scale, sums->poll_gaps, threads),
                               .counted_ns = time_ns(scale, sums->counted, threads)};
    for (size_t i = 0; i < maps->counters.count; i++)
        time.counters[maps->counters.items[i]] = (double)sums->counters[i];
    return time;
}

static void add_functions(const struct journal_definition *chunk, uint32_t rank,
                          const struct id_maps *maps, struct run_totals *totals)
{
    const struct journal_function_sums *sums = (const void *)chunk->data;
    double all = chunk->size >= sizeof *sums ? (double)sums[0].inclusive : 0;
    totals->ranks[rank].samples = all;
    for (size_t i = 1; i < MINIMUM(chunk->size / sizeof *sums, maps->sites.count); i++)
        ARRAY_PUSH(&totals->functions,
                   (struct function_totals){rank, maps->sites.items[i],
                                            MINIMUM((double)sums[i].exclusive, all),
                                            MINIMUM((double)sums[i].inclusive, all)});
}

void summary_add_to_totals(const struct journal *journal, const struct id_maps *maps,
                           struct run_totals *totals)
{
    enum { MOST_WORKERS = 1 << 16 };
    const struct journal_summary *summary = journal->summary;
    struct journal_clock clock = {.journal = journal};
    uint64_t from_ticks = summary->tail.totals.from ? summary->tail.totals.from : summary->to_ticks;
    int64_t from_ns = journal_time_ns(&clock, from_ticks),
            length_ns = journal_time_ns(&clock, summary->to_ticks) - from_ns;
    length_ns = CLAMP(length_ns, 0, MAX_SPAN_NS);
    struct scale scale = {(double)(summary->to_ticks - from_ticks), (double)length_ns};
    uint32_t workers = (uint32_t)MINIMUM(summary->worker_count, (uint64_t)MOST_WORKERS);
    int64_t age_ns = from_ns + length_ns - journal->references.items[0].wall_ns,
            saved_within_ms = summary_period_ms(age_ns) + INT64_C(2) * JOURNAL_HEARTBEAT_MS;
    totals->ranks[journal->header.rank] =
        (struct rank_totals){{from_ns, from_ns + length_ns},
                             time_ns(scale, summary->main.off, 1),
                             time_of(&summary->main, maps, scale, 1),
                             time_of(&summary->workers, maps, scale, workers),
                             workers,
                             time_ns(scale, summary->most_worker_useful, 1),
                             !summary->tail.call_ticks && !summary->tail.off_ticks,
                             1000000 * saved_within_ms,
                             INT64_C(1000000) * JOURNAL_SPARING_MS};
    FOR_EACH (const struct journal_definition, chunk, &journal->definitions)
        if (chunk->type == CHUNK_FUNCTION_SUMS)
            add_functions(chunk, journal->header.rank, maps, totals);
    const struct journal_call_sums *calls = (const void *)(summary + 1);
    for (size_t i = 0; i < maps->routines.count; i++) {
        ARRAY_EXTEND(&totals->calls, (size_t)maps->routines.items[i] + 1);
        struct call_totals *call = &totals->calls.items[maps->routines.items[i]];
        call->count += (double)calls[i].count;
        call->time_ns += (double)journal_length_ns(&clock, calls[i].ticks);
        call->bytes += (double)calls[i].bytes;
        call->sized += (double)calls[i].sized;
    }
}
