#include "analyzer/window/window.h"

#include "common/quantity.h"
#include "formats/model/totals.h"

static struct interval init_to_finalize(const struct trace *trace)
{
    struct interval run = {trace->span.from_ns, NO_TIME};
    bool finalizes = false;
    for (size_t rank = 0; rank < trace->ranks.count; rank++) {
        const struct thread *thread = &trace->threads.items[rank];
        if (!thread->steps)
            continue;
        finalizes |= thread->finalize_enter_ns != NO_TIME;
        run.from_ns = MAXIMUM(run.from_ns, thread->init_leave_ns);
        run.to_ns =
            MAXIMUM(run.to_ns, thread->finalize_enter_ns != NO_TIME ? thread->finalize_enter_ns
                                                                    : thread->end_ns);
    }
    if (!finalizes)
        run.to_ns = trace->span.to_ns;
    return run;
}

/* What the default window covers. A program that uses a device and no MPI has only the device's
 * work to tell its start-up by. */
static struct window whole_run(const struct trace *trace)
{
    struct interval work = {INT64_MAX, INT64_MIN};
    bool calls_mpi = false;
    for (size_t rank = 0; rank < trace->devices.ranks.count; rank++) {
        const struct stored_work *stored = &trace->devices.ranks.items[rank];
        calls_mpi |= trace->threads.items[rank].calls > 0;
        if (stored->count)
            work = (struct interval){MINIMUM(work.from_ns, stored->first_start_ns),
                                     MAXIMUM(work.to_ns, stored->end_ns)};
    }
    return calls_mpi || trace->flags & TRACE_CUT_OUT || work.from_ns >= work.to_ns
               ? (struct window){.run = init_to_finalize(trace)}
               : (struct window){.run = work, .runs_by_devices = true};
}

/* Where the first rank that was cut ends; INT64_MAX if none was. */
static int64_t first_cut_ns(const struct trace *trace)
{
    int64_t cut_ns = INT64_MAX;
    for (size_t rank = 0; rank < trace->ranks.count; rank++)
        if (rank_is_present(trace, rank) && trace->ranks.items[rank].facts[FACT_CUT] &&
            trace->threads.items[rank].finalize_enter_ns == NO_TIME)
            cut_ns = MINIMUM(cut_ns, trace->threads.items[rank].end_ns);
    return cut_ns;
}

/* The longest part of `whole` in which no rank had measurement off. */
static struct interval longest_recorded(const struct trace *trace, struct interval whole)
{
    ARRAY(struct interval) gaps = {0};
    ARRAY_PUSH(&gaps, (struct interval){whole.to_ns, INT64_MAX});
    for (size_t rank = 0; rank < trace->ranks.count; rank++) {
        const struct thread *thread = &trace->threads.items[rank];
        FOR_EACH (const struct interval, gap, &thread->off) {
            int64_t to_ns = gap->to_ns == thread->end_ns ? INT64_MAX : gap->to_ns;
            ARRAY_PUSH(&gaps, (struct interval){gap->from_ns, to_ns});
        }
    }
    ARRAY_SORT(&gaps, interval_by_start);
    struct interval longest = {whole.from_ns, whole.from_ns};
    int64_t from_ns = whole.from_ns;
    for (size_t i = 0; i < gaps.count && from_ns < whole.to_ns; i++) {
        if (gaps.items[i].from_ns - from_ns > longest.to_ns - longest.from_ns)
            longest = (struct interval){from_ns, gaps.items[i].from_ns};
        from_ns = MAXIMUM(from_ns, gaps.items[i].to_ns);
    }
    ARRAY_FREE(&gaps);
    return longest;
}

static bool choose_range(const struct trace *trace, struct interval range, struct window *window,
                         struct error *error)
{
    int64_t length_ns = trace->span.to_ns - trace->span.from_ns;
    if (range.from_ns >= length_ns)
        return FAIL(error, "the window starts at %s, but the trace lasts only %s",
                    quantity_time(seconds_of(range.from_ns)).text,
                    quantity_time(seconds_of(length_ns)).text);
    window->clipped = range.to_ns != INT64_MAX && range.to_ns > length_ns;
    window->focus.window = (struct interval){trace->span.from_ns + range.from_ns,
                                             trace->span.from_ns + MINIMUM(range.to_ns, length_ns)};
    return true;
}

bool region_find(const struct trace *trace, const char *name, uint32_t *region, struct error *error)
{
    *region = name ? names_find(&trace->routine_names, name) : NO_ID;
    return !name || (*region != NO_ID && trace->routines.items[*region].role == ROLE_REGION) ||
           FAIL(error, "it has no region named '%s' (`poptrace info` lists its regions)", name);
}

static bool choose_span(const struct trace *trace, const struct window_request *request,
                        struct window *window, struct error *error)
{
    *window = whole_run(trace);
    struct focus *focus = &window->focus;
    focus->ends_at_finalize = request->kind == WINDOW_DEFAULT || request->kind == WINDOW_AUTO;
    focus->window = focus->ends_at_finalize ? window->run : trace->span;
    if (!region_find(trace, request->region, &focus->region, error) ||
        (request->kind == WINDOW_RANGE && !choose_range(trace, request->range, window, error)))
        return false;
    window->shortened = first_cut_ns(trace) <= focus->window.to_ns;
    focus->window.to_ns = MINIMUM(focus->window.to_ns, first_cut_ns(trace));

    struct interval recorded = longest_recorded(trace, focus->window);
    bool gaps = recorded.from_ns != focus->window.from_ns || recorded.to_ns != focus->window.to_ns;
    window->avoids_gaps = gaps && focus->ends_at_finalize;
    window->has_gaps = gaps && !window->avoids_gaps;
    if (window->avoids_gaps)
        focus->window = recorded;
    if (focus->window.from_ns < focus->window.to_ns)
        return true;
    if (window->shortened && trace->diagnostics.warnings.count)
        return FAIL(error, "no time is left that all ranks cover: %s",
                    names_text(&trace->diagnostics.warnings, 0));
    return FAIL(error, "%s",
                window->avoids_gaps
                    ? "there is no time in which all ranks had measurement on"
                    : "no time passes between MPI_Init and MPI_Finalize (try --window all)");
}

static bool choose_iterations(const struct window_request *request, struct window *window,
                              struct error *error)
{
    size_t count = iterations_count(&window->loop),
           furthest = MAXIMUM(request->first_iteration, request->last_iteration);
    if (window->loop.too_many)
        return FAIL(error, "it has too many iterations for --memory");
    if (!count && request->iteration_marker)
        return FAIL(error, "the calls that match '%s' do not recur, so there are no iterations",
                    request->iteration_marker);
    if (!count)
        return !furthest || FAIL(error, "it has no period, so --iterations has nothing to count");
    if (furthest > count)
        return FAIL(error, "it has %zu iterations, and none with the number %zu", count, furthest);
    window->first_iteration = MAXIMUM(request->first_iteration, 1);
    window->last_iteration = request->last_iteration ? request->last_iteration : count;
    window->focus.window =
        (struct interval){window->loop.bounds_ns.items[window->first_iteration - 1],
                          window->loop.bounds_ns.items[window->last_iteration]};
    window->shortened &= !request->last_iteration;
    window->avoids_gaps = false;
    return true;
}

/* The main threads of a summary last from the end of MPI_Init to the entry into MPI_Finalize. */
static bool choose_for_totals(const struct trace *trace, const struct window_request *request,
                              struct window *window, struct error *error)
{
    struct interval run = {trace->span.from_ns, trace->span.to_ns};
    for (size_t rank = 0; rank < trace->ranks.count; rank++)
        if (rank_is_present(trace, rank))
            run.from_ns = MAXIMUM(run.from_ns, trace->threads.items[rank].begin_ns);
    *window = (struct window){.run = run, .focus = {.window = run, .region = NO_ID}};
    if (request->kind != WINDOW_DEFAULT || request->region)
        return FAIL(error, "--window, --iterations and --region need events, and " ONLY_TOTALS);
    return run.from_ns < run.to_ns || FAIL(error, "its totals cover no time");
}

bool window_choose(const struct trace *trace, const struct window_request *request,
                   struct window *window, struct error *error)
{
    if (trace->totals)
        return choose_for_totals(trace, request, window, error);
    if (request->chosen) {
        bool found =
            choose_span(trace, &(struct window_request){.region = request->region}, window, error);
        window->focus.window = request->chosen->window;
        window->focus.ends_at_finalize = request->chosen->ends_at_finalize;
        return found;
    }
    bool chosen = choose_span(trace, request, window, error) &&
                  (request->kind != WINDOW_AUTO ||
                   (iterations_find(trace, window->focus.window, request->iteration_marker,
                                    &window->loop, error) &&
                    choose_iterations(request, window, error)));
    if (!chosen)
        window_free(window);
    return chosen;
}
