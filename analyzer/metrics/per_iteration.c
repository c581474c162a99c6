/* The factors of each iteration that need no replay. */
#include "analyzer/metrics/efficiency.h"

#include "analyzer/metrics/teams.h"
#include "analyzer/metrics/useful_time.h"
#include "common/quantity.h"

#include <math.h>

enum { MOST_ENTRIES = 2000 };

static bool add_rank(const struct trace *trace, const struct thread *thread,
                     const struct focus *focus, const int64_t *bounds_ns, struct run *run,
                     struct error *error)
{
    int64_t useful_ns[MOST_ENTRIES] = {0};
    size_t entry = 0, count = run->iterations.count;
    struct burst_walk walk = burst_walk_of(focus, thread);
    struct region_walk regions = {0};
    struct burst burst;
    struct cursor cursor = cursor_open(trace, thread, error);
    while (cursor_next(&cursor)) {
        /* With threads these are the factors of MPI, for which all time outside it is work. */
        bool for_team = run->teams && walk.depth && region_walk_idles(&regions, &cursor.step);
        region_walk_take(&regions, trace, &cursor.step);
        int64_t end_ns = for_team ? cursor.step.leave_ns : cursor.step.enter_ns;
        for (bool more = burst_take(&walk, &cursor, &burst) || for_team; more && entry < count;
             entry += more) {
            useful_ns[entry] +=
                overlap_ns((struct interval){bounds_ns[entry], bounds_ns[entry + 1]},
                           cursor.burst_from_ns, end_ns);
            more = end_ns > bounds_ns[entry + 1];
        }
    }
    for (size_t i = 0; i < count; i++) {
        run->iterations.items[i].useful_avg_s += seconds_of(useful_ns[i]);
        run->iterations.items[i].useful_max_s =
            fmax(run->iterations.items[i].useful_max_s, seconds_of(useful_ns[i]));
    }
    return cursor_close(&cursor);
}

bool per_iteration_measure(const struct trace *trace, const struct window *window, struct run *run,
                           struct error *error)
{
    size_t count = window->last_iteration - window->first_iteration + 1,
           stride = (count + MOST_ENTRIES - 1) / MOST_ENTRIES, present = 0;
    const int64_t *all_ns = window->loop.bounds_ns.items + window->first_iteration - 1;
    int64_t bounds_ns[MOST_ENTRIES + 1] = {all_ns[0]};
    for (size_t first = 0; first < count; first += stride) {
        size_t end = MINIMUM(first + stride, count);
        struct iteration entry = {window->first_iteration + first, end - first,
                                  seconds_of(all_ns[first] - trace->span.from_ns),
                                  seconds_of(all_ns[end] - all_ns[first])};
        ARRAY_PUSH(&run->iterations, entry);
        bounds_ns[run->iterations.count] = all_ns[end];
    }
    for (size_t rank = 0; rank < trace->ranks.count; rank++) {
        present += rank_is_present(trace, rank);
        if (!add_rank(trace, &trace->threads.items[rank], &window->focus, bounds_ns, run, error))
            return false;
    }
    for (size_t i = 0; i < run->iterations.count; i++)
        run->iterations.items[i].useful_avg_s /= (double)present;
    run->values[METRIC_ITERATIONS] = (double)count;
    run->values[METRIC_PERIOD] = seconds_of(all_ns[count] - all_ns[0]) / (double)count;
    if (count < iterations_count(&window->loop))
        lines_add(&run->notes, "the window is iterations %zu to %zu of %zu",
                  window->first_iteration, window->last_iteration, iterations_count(&window->loop));
    return true;
}

/* The MPI parallel efficiency within the focus; NAN on an error. */
static double useful_share(const struct trace *trace, const struct focus *focus,
                           struct error *error)
{
    struct useful_time *times = allocate(trace->ranks.count, sizeof *times);
    double useful_ns = useful_time_measure(trace, focus, times, error) ? 0 : NAN;
    for (size_t rank = 0; rank < trace->ranks.count; rank++)
        useful_ns += (double)(times[rank].useful_ns + times[rank].idle_ns);
    free(times);
    return useful_ns / (double)trace->ranks.count /
           (double)(focus->window.to_ns - focus->window.from_ns);
}

bool per_iteration_advise(const struct trace *trace, const struct run *run, struct names *advice,
                          struct error *error)
{
    struct iterations loop;
    struct focus focus = run->focus;
    bool found = iterations_find(trace, focus.window, &loop, error);
    size_t count = iterations_count(&loop);
    if (count)
        focus.window = (struct interval){loop.bounds_ns.items[0], loop.bounds_ns.items[count]};
    ARRAY_FREE(&loop.bounds_ns);
    double outside =
        1 - seconds_of(focus.window.to_ns - focus.window.from_ns) / run->values[METRIC_RUNTIME];
    /* A loop that takes very little of the run is not its main one. */
    if (!found || outside < 0.1 || outside > 0.9)
        return found;
    double efficiency = useful_share(trace, &focus, error);
    if (outside >= 0.25 || fabs(efficiency - run->values[METRIC_MPI_PARALLEL]) >= 0.02)
        lines_add(advice,
                  "%.0f%% of the window lies outside a loop of %zu iterations, whose %sparallel "
                  "efficiency is %.1f%%; --window auto takes the loop alone",
                  100 * outside, count, run->teams ? "MPI " : "", 100 * efficiency);
    return !isnan(efficiency);
}
