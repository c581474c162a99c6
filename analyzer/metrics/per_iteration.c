/* The factors of each iteration that need no replay. */
#include "analyzer/metrics/efficiency.h"

#include "analyzer/metrics/teams.h"
#include "analyzer/metrics/useful_time.h"
#include "common/quantity.h"
#include "formats/model/walk.h"

#include <math.h>

enum { MOST_ENTRIES = 2000 };

struct entries {
    struct focus focus;
    bool has_teams;
    size_t count;
    int64_t bounds_ns[MOST_ENTRIES + 1];
};

/* The useful time of each entry: over the ranks, and at most on one. */
struct entry_sums {
    const struct entries *entries; /* in the state of a job */
    exact_sum all_ns[MOST_ENTRIES];
    int64_t most_ns[MOST_ENTRIES];
};

static void *start(const struct trace *trace UNUSED, const void *entries)
{
    struct entry_sums *sums = allocate(1, sizeof *sums);
    sums->entries = entries;
    return sums;
}

static bool add_rank(void *state, const struct trace *trace, const struct thread *thread,
                     byte_array *of_rank UNUSED, struct error *error)
{
    struct entry_sums *sums = state;
    const struct entries *entries = sums->entries;
    const int64_t *bounds_ns = entries->bounds_ns;
    int64_t useful_ns[MOST_ENTRIES] = {0};
    size_t entry = 0, count = entries->count;
    struct burst_walk walk = burst_walk_of(&entries->focus, thread);
    struct region_walk regions = {0};
    struct burst burst;
    struct cursor cursor = cursor_open(trace, thread, error);
    while (cursor_next(&cursor)) {
        /* With threads these are the factors of MPI, for which all time outside it is work. */
        bool for_team =
            entries->has_teams && walk.depth && region_walk_idles(&regions, &cursor.step);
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
        sums->all_ns[i] += useful_ns[i];
        sums->most_ns[i] = MAXIMUM(sums->most_ns[i], useful_ns[i]);
    }
    return cursor_close(&cursor);
}

static void finish(void *state, byte_array *sums)
{
    buffer_put(sums, state, sizeof(struct entry_sums));
    free(state);
}

static void merge(void *result, const struct thread *thread UNUSED, const void *sums)
{
    struct entry_sums *all = result;
    const struct entry_sums *some = sums;
    for (size_t i = 0; i < MOST_ENTRIES; i++) {
        all->all_ns[i] += some->all_ns[i];
        all->most_ns[i] = MAXIMUM(all->most_ns[i], some->most_ns[i]);
    }
}

static bool measure_entries(const struct trace *trace, const struct entries *entries,
                            struct run *run, struct error *error)
{
    static const struct walk walk = {"measuring iterations", .by_rank = true, .start = start,
                                     .visit = add_rank,      .merge = merge,  .finish = finish};
    struct entry_sums *sums = allocate(1, sizeof *sums);
    bool measured = walk_run(trace, &walk, entries, sizeof *entries, sums, error);
    double present = 0;
    for (size_t rank = 0; rank < trace->ranks.count; rank++)
        present += rank_is_present(trace, rank);
    for (size_t i = 0; i < entries->count; i++) {
        run->iterations.items[i].useful_avg_s = (double)sums->all_ns[i] / 1e9 / present;
        run->iterations.items[i].useful_max_s = seconds_of(sums->most_ns[i]);
    }
    free(sums);
    return measured;
}

bool per_iteration_measure(const struct trace *trace, const struct window *window, struct run *run,
                           struct error *error)
{
    size_t count = window->last_iteration - window->first_iteration + 1,
           stride = (count + MOST_ENTRIES - 1) / MOST_ENTRIES;
    const int64_t *all_ns = window->loop.bounds_ns.items + window->first_iteration - 1;
    struct entries entries = {window->focus, run->teams != NULL, 0, {all_ns[0]}};
    for (size_t first = 0; first < count; first += stride) {
        size_t end = MINIMUM(first + stride, count);
        struct iteration entry = {window->first_iteration + first, end - first,
                                  seconds_of(all_ns[first] - trace->span.from_ns),
                                  seconds_of(all_ns[end] - all_ns[first])};
        ARRAY_PUSH(&run->iterations, entry);
        entries.bounds_ns[++entries.count] = all_ns[end];
    }
    if (!measure_entries(trace, &entries, run, error))
        return false;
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
