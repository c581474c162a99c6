#include "analyzer/metrics/from_totals.h"

#include "common/quantity.h"

/* The time that the rank's totals cover. */
static int64_t measured_ns(const struct rank_totals *rank)
{
    return rank->span.to_ns - rank->span.from_ns - rank->off_ns;
}

/* A main thread's time outside MPI. It is idle only while it waits for other threads. */
static int64_t work_ns(const struct useful_time *time)
{
    return time->useful_ns + time->idle_ns;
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
        busiest_ns = MAXIMUM(busiest_ns, work_ns(&rank->main));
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

/* The ranks of a run that did not end have saved their totals at different times. Gives the factor
 * that takes one's times to the end of the run. A rank that was due to save and did not has either
 * died or stayed as it was, in a call or computing. */
static double catch_up_factor(const struct rank_totals *rank, double runtime_ns)
{
    double measured = (double)measured_ns(rank), work = (double)work_ns(&rank->main),
           gap_ns = runtime_ns - measured;
    if (measured <= 0 || work <= 0)
        return 1;
    if (gap_ns <= (double)rank->saved_within_ns)
        return runtime_ns / measured;
    return rank->was_computing ? 1 + fmin(gap_ns, (double)rank->silence_ns) / work : 1;
}

/* Totals cannot be cut to the span that all ranks share, as events are. */
static void warn_of_unequal_spans(const struct trace *trace, double runtime_ns, bool was_off,
                                  struct run *run)
{
    const double notable_share = 0.03;
    size_t shortest = 0;
    double shortest_ns = runtime_ns;
    for (size_t i = 0; i < trace->ranks.count; i++) {
        double length_ns = (double)measured_ns(&trace->totals->ranks[i]);
        if (rank_is_present(trace, i) && (was_off || trace->ranks.items[i].facts[FACT_CUT]) &&
            length_ns < shortest_ns) {
            shortest = i;
            shortest_ns = length_ns;
        }
    }
    if (shortest_ns >= (1 - notable_share) * runtime_ns)
        return;
    run->complete = false;
    lines_add(&run->warnings, "the totals of rank %zu cover %s and those of another %s, %s",
              shortest, quantity_time(shortest_ns / 1e9).text, quantity_time(runtime_ns / 1e9).text,
              trace->ranks.items[shortest].facts[FACT_CUT]
                  ? "so the rest of its time is a guess"
                  : "as they switched measurement at different times, so do not rely on the "
                    "factors; switch after a barrier, or record with --compact");
}

/* What a reader would look for first, as there are no findings. */
static void note_extremes(const struct trace *trace, const struct useful_time *times,
                          struct run *run)
{
    size_t most = SIZE_MAX, least = SIZE_MAX, longest = 0;
    for (size_t rank = 0; rank < trace->ranks.count; rank++) {
        if (!rank_is_present(trace, rank))
            continue;
        int64_t own_ns = work_ns(&times[rank]);
        most = most == SIZE_MAX || own_ns > work_ns(&times[most]) ? rank : most;
        least = least == SIZE_MAX || own_ns < work_ns(&times[least]) ? rank : least;
    }
    if (most != least)
        lines_add(&run->notes, "rank %zu %s longest, for %s, and rank %zu least, for %s", most,
                  run->teams ? "is outside MPI" : "computes",
                  quantity_time(seconds_of(work_ns(&times[most]))).text, least,
                  quantity_time(seconds_of(work_ns(&times[least]))).text);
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
        double factor =
            trace->ranks.items[i].facts[FACT_CUT] ? catch_up_factor(rank, totals->runtime_ns) : 1;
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
    run->leaves_out_pauses = was_off;
    if (was_off)
        lines_add(&run->notes, "measurement was off at times, and the metrics cover the rest");
    warn_of_unequal_spans(trace, totals->runtime_ns, was_off, run);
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

double from_totals_worker_calls_ns(const struct trace *trace)
{
    double time_ns = 0;
    for (size_t i = 0; i < trace->totals->calls.count; i++)
        time_ns += totals_call_is_in_window(trace, i) ? trace->totals->calls.items[i].time_ns : 0;
    for (size_t i = 0; i < trace->ranks.count; i++) {
        const struct rank_totals *rank = &trace->totals->ranks[i];
        time_ns -= (double)(measured_ns(rank) - work_ns(&rank->main));
    }
    return time_ns;
}
