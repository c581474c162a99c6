#include "analyzer/metrics/from_totals.h"

#include "common/quantity.h"

/* The time that the rank's totals cover. */
static int64_t measured_ns(const struct rank_totals *rank)
{
    return rank->span.to_ns - rank->span.from_ns - rank->off_ns;
}

/* The window's length if all ranks measured throughout. Otherwise the longest that one did. */
static double runtime_ns(const struct trace *trace, struct interval window)
{
    int64_t longest_ns = 0, busiest_ns = 0;
    bool throughout = true;
    for (size_t i = 0; i < trace->ranks.count; i++) {
        const struct rank_totals *rank = &trace->totals->ranks[i];
        longest_ns = MAXIMUM(longest_ns, measured_ns(rank));
        /* A rank that leaves MPI_Init early may have worked before the window. */
        busiest_ns = MAXIMUM(busiest_ns, rank->main.useful_ns + rank->main.idle_ns);
        throughout &= !rank->off_ns && !trace->ranks.items[i].facts[FACT_CUT];
    }
    return (double)(throughout ? MAXIMUM(window.to_ns - window.from_ns, busiest_ns) : longest_ns);
}

static void add_scaled(struct useful_time *sum, const struct useful_time *part, double factor)
{
    sum->useful_ns += (int64_t)(factor * (double)part->useful_ns);
    sum->idle_ns += (int64_t)(factor * (double)part->idle_ns);
    sum->io_ns += (int64_t)(factor * (double)part->io_ns);
    sum->poll_gaps_ns += (int64_t)(factor * (double)part->poll_gaps_ns);
    sum->counted_ns += (int64_t)(factor * (double)part->counted_ns);
    for (size_t i = 0; i < MAX_COUNTERS; i++)
        sum->counters[i] += factor * part->counters[i];
}

/* What a reader would look for first, as there are no findings. */
static void note_extremes(const struct trace *trace, const struct useful_time *times,
                          struct run *run)
{
    size_t most = SIZE_MAX, least = SIZE_MAX, longest = 0;
    for (size_t rank = 0; rank < trace->ranks.count; rank++) {
        if (!rank_is_present(trace, rank))
            continue;
        most = most == SIZE_MAX || times[rank].useful_ns > times[most].useful_ns ? rank : most;
        least = least == SIZE_MAX || times[rank].useful_ns < times[least].useful_ns ? rank : least;
    }
    if (most != least)
        lines_add(&run->notes, "rank %zu computes longest, for %s, and rank %zu least, for %s",
                  most, quantity_time(seconds_of(times[most].useful_ns)).text, least,
                  quantity_time(seconds_of(times[least].useful_ns)).text);
    double all_ns = 0, longest_ns = 0;
    for (size_t i = 0; i < trace->totals->calls.count; i++) {
        double time_ns =
            totals_call_is_in_window(trace, i) ? trace->totals->calls.items[i].time_ns : 0;
        all_ns += time_ns;
        longest = time_ns > longest_ns ? i : longest;
        longest_ns = fmax(longest_ns, time_ns);
    }
    if (longest)
        lines_add(&run->notes, "%s has %.0f%% of the time in MPI",
                  names_text(&trace->routine_names, longest), 100 * longest_ns / all_ns);
}

void from_totals_take_times(const struct trace *trace, struct useful_time *times,
                            struct totals *totals, struct run *run)
{
    struct teams teams = {0};
    bool has_workers = false, was_off = false;
    totals->runtime_ns = totals->replay.runtime_ns = runtime_ns(trace, run->focus.window);
    totals->replay.why_not = ONLY_TOTALS;
    for (size_t i = 0; i < trace->ranks.count; i++) {
        const struct rank_totals *rank = &trace->totals->ranks[i];
        /* The ranks of a run that did not end have saved their totals at different times. Each is
         * taken to have gone on as it had. */
        double factor = trace->ranks.items[i].facts[FACT_CUT] && measured_ns(rank) > 0
                            ? totals->runtime_ns / (double)measured_ns(rank)
                            : 1;
        add_scaled(&times[i], &rank->main, factor);
        add_scaled(&teams.workers, &rank->workers, factor);
        teams.most_useful_ns =
            fmax(teams.most_useful_ns, factor * (double)rank->most_worker_useful_ns);
        has_workers |= totals_team_size(trace, i) > 1;
        was_off |= rank->off_ns > 0;
    }
    if (has_workers) {
        totals->teams = run->teams = allocate(1, sizeof *run->teams);
        *run->teams = teams;
    }
    if (was_off)
        lines_add(&run->notes, "measurement was off at times, and the metrics cover the rest");
    note_extremes(trace, times, run);
}

void from_totals_withhold(struct run *run)
{
    run_withhold(run, METRIC_IDEAL_RUNTIME, ONLY_TOTALS);
    run_withhold(run, METRIC_MESSAGES, ONLY_TOTALS);
    run_withhold(run, METRIC_UNMATCHED, ONLY_TOTALS);
    FOR_EACH_CHILD (factor, METRIC_OMP_PARALLEL)
        if (run->teams)
            run_withhold(run, factor, ONLY_TOTALS);
    /* Two samples give a total and a peak, but no curve. */
    for (size_t curve = 0; curve < CURVES; curve++)
        for (size_t i = 0; i < CURVE_POINTS; i++)
            run->sensors->curves[curve][i] = NAN;
}
