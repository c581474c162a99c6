/* The factors of each iteration that need no replay. */
#include "analyzer/metrics/efficiency.h"

#include "analyzer/metrics/teams.h"
#include "analyzer/metrics/useful_time.h"
#include "common/quantity.h"
#include "common/text.h"
#include "formats/model/walk.h"
#include "simulator/replay/rank_sweep.h"

#include <math.h>

enum { MOST_ENTRIES = 2000 };

struct entries {
    struct focus focus;
    bool has_teams, has_overlap; /* the second is that of struct teams */
    size_t count;
    int64_t bounds_ns[MOST_ENTRIES + 1];
};

/* Of each entry. A rank's work is its time outside MPI. */
struct entry_sums {
    const struct entries *entries;     /* these three are in the state of a job */
    uint32_t *team_sizes;              /* by rank */
    uint32_t *next_threads;            /* see trace_link_threads */
    exact_sum useful_ns[MOST_ENTRIES]; /* of all threads */
    exact_sum work_ns[MOST_ENTRIES];   /* of all ranks, once for each of their threads */
    int64_t most_work_ns[MOST_ENTRIES];
};

static void *start(const struct trace *trace, const void *entries)
{
    struct entry_sums *sums = allocate(1, sizeof *sums);
    sums->entries = entries;
    sums->next_threads = trace_link_threads(trace);
    sums->team_sizes = allocate(trace->ranks.count, sizeof *sums->team_sizes);
    FOR_EACH (const struct thread, thread, &trace->threads)
        sums->team_sizes[thread->rank] += thread_computes(trace, thread);
    return sums;
}

/* Shares the interval among the entries from `*entry` on, and moves that to the last of them. */
static void add_interval(const struct entries *entries, size_t *entry, struct interval time,
                         int64_t *times_ns)
{
    for (const int64_t *bounds_ns = entries->bounds_ns; *entry < entries->count; ++*entry) {
        times_ns[*entry] += overlap_ns(time, bounds_ns[*entry], bounds_ns[*entry + 1]);
        if (time.to_ns <= bounds_ns[*entry + 1])
            return;
    }
}

static bool add_thread(void *state, const struct trace *trace, const struct thread *thread,
                       byte_array *of_thread UNUSED, struct error *error)
{
    struct entry_sums *sums = state;
    const struct entries *entries = sums->entries;
    int64_t useful_ns[MOST_ENTRIES] = {0}, idle_ns[MOST_ENTRIES] = {0};
    size_t entry = 0;
    struct burst_walk walk = burst_walk_of(&entries->focus, thread);
    struct region_walk regions = {0};
    struct burst burst;
    struct cursor cursor = cursor_open(trace, thread, error);
    const struct step *step = &cursor.step;
    while (thread_computes(trace, thread) && cursor_next(&cursor)) {
        bool idles = entries->has_teams && walk.depth && region_walk_idles(&regions, step);
        region_walk_take(&regions, trace, step);
        if (burst_take(&walk, &cursor, &burst))
            add_interval(entries, &entry, (struct interval){cursor.burst_from_ns, step->enter_ns},
                         useful_ns);
        if (idles)
            add_interval(entries, &entry, (struct interval){step->enter_ns, step->leave_ns},
                         idle_ns);
    }
    bool sweeps = entries->has_overlap && !thread->index;
    struct rank_sweep sweep = {0};
    if (sweeps)
        sweep = rank_sweep_open(trace, thread, sums->next_threads, &entries->focus, error);
    for (size_t i = 0; i < entries->count; i++) {
        int64_t work_ns = sweeps          ? rank_sweep_outside_ns(&sweep, entries->bounds_ns[i + 1])
                          : thread->index ? 0
                                          : useful_ns[i] + idle_ns[i];
        sums->useful_ns[i] += useful_ns[i];
        sums->work_ns[i] += (exact_sum)work_ns * sums->team_sizes[thread->rank];
        sums->most_work_ns[i] = MAXIMUM(sums->most_work_ns[i], work_ns);
    }
    bool swept = rank_sweep_close(&sweep);
    return cursor_close(&cursor) && swept;
}

static void finish(void *state, byte_array *sums)
{
    buffer_put(sums, state, sizeof(struct entry_sums));
    free(((struct entry_sums *)state)->team_sizes);
    free(((struct entry_sums *)state)->next_threads);
    free(state);
}

static void merge(void *result, const struct thread *thread UNUSED, const void *sums)
{
    struct entry_sums *all = result;
    const struct entry_sums *some = sums;
    for (size_t i = 0; i < MOST_ENTRIES; i++) {
        all->useful_ns[i] += some->useful_ns[i];
        all->work_ns[i] += some->work_ns[i];
        all->most_work_ns[i] = MAXIMUM(all->most_work_ns[i], some->most_work_ns[i]);
    }
}

static bool measure_entries(const struct trace *trace, const struct entries *entries,
                            struct run *run, struct error *error)
{
    static const struct walk walk = {"measuring iterations", .start = start, .visit = add_thread,
                                     .merge = merge, .finish = finish};
    struct entry_sums *sums = allocate(1, sizeof *sums);
    bool measured = walk_run(trace, &walk, entries, sizeof *entries, sums, error);
    double threads = 0;
    FOR_EACH (const struct thread, thread, &trace->threads)
        threads += thread_computes(trace, thread);
    for (size_t i = 0; i < entries->count; i++) {
        struct iteration *entry = &run->iterations.items[i];
        entry->useful_avg_s = (double)sums->useful_ns[i] / 1e9 / threads;
        entry->work_avg_s = (double)sums->work_ns[i] / 1e9 / threads;
        entry->work_max_s = seconds_of(sums->most_work_ns[i]);
    }
    free(sums);
    return measured;
}

static void keep_loop(const struct trace *trace, const struct iterations *loop, size_t count,
                      struct interval span, struct run *run)
{
    run->loop.iterations = count;
    run->loop.all = iterations_count(loop);
    run->loop.counts_few = loop->unmarked_calls >= 9 * run->loop.all;
    run->loop.span = span;
    TEXT_PRINT(run->loop.place, "%s", place_with_caller(trace, loop->place).text);
}

bool per_iteration_measure(const struct trace *trace, const struct window *window, struct run *run,
                           struct error *error)
{
    size_t count = window->last_iteration - window->first_iteration + 1,
           stride = (count + MOST_ENTRIES - 1) / MOST_ENTRIES;
    const int64_t *all_ns = window->loop.bounds_ns.items + window->first_iteration - 1;
    struct entries entries = {
        window->focus, run->teams != NULL, run->teams && run->teams->has_overlap, 0, {all_ns[0]}};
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
    keep_loop(trace, &window->loop, count, (struct interval){all_ns[0], all_ns[count]}, run);
    run->loop.first = window->first_iteration;
    run->values[METRIC_ITERATIONS] = (double)count;
    run->values[METRIC_PERIOD] = seconds_of(all_ns[count] - all_ns[0]) / (double)count;
    TEXT_PRINT(run->iteration_marker, "%s", place_text(trace, window->loop.place).text);
    lines_add(&run->notes, "iterations are counted at %s", run->loop.place);
    if (window->loop.may_be_inner)
        lines_add(&run->warnings, "the iterations may be those of an inner loop, as --memory is "
                                  "too small to look for the loops around it");
    if (window->loop.inner_rounds)
        lines_add(&run->notes,
                  "they hold an inner loop of %zu rounds in all, at %s; --iteration-marker names "
                  "another loop",
                  window->loop.inner_rounds,
                  place_with_caller(trace, window->loop.inner_place).text);
    if (2 * window->loop.marker_calls >= 3 * iterations_count(&window->loop))
        lines_add(&run->notes,
                  "the call that counts them is made %zu times; if each is a step, and only some "
                  "steps run the inner loop, --iteration-marker can name it",
                  window->loop.marker_calls);
    if (run->loop.counts_few)
        lines_add(&run->notes,
                  "that call is made %zu more times, after less computation; if each is a step, "
                  "--iteration-marker can name it",
                  window->loop.unmarked_calls);
    if (window->loop.other_place)
        lines_add(&run->notes,
                  "another long loop, at %s, is left out; --iteration-marker can name it",
                  place_with_caller(trace, window->loop.other_place).text);
    if (window->loop.outer_stride)
        lines_add(&run->notes,
                  "%s comes once in %zu iterations; if those are one time step, --iteration-marker "
                  "can name it",
                  place_with_caller(trace, window->loop.outer_place).text,
                  window->loop.outer_stride);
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

bool per_iteration_advise(const struct trace *trace, struct run *run, struct names *advice,
                          struct error *error)
{
    struct iterations loop;
    struct focus focus = run->focus;
    bool found = iterations_find(trace, focus.window, NULL, &loop, error);
    size_t count = iterations_count(&loop);
    if (count)
        focus.window = (struct interval){loop.bounds_ns.items[0], loop.bounds_ns.items[count]};
    double outside =
        1 - seconds_of(focus.window.to_ns - focus.window.from_ns) / run->values[METRIC_RUNTIME];
    /* A loop that takes very little of the run is not its main one. */
    if (found && count && outside <= 0.9)
        keep_loop(trace, &loop, count, focus.window, run);
    ARRAY_FREE(&loop.bounds_ns);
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
