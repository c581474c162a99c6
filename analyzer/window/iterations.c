#include "analyzer/window/iterations.h"

#include "analyzer/window/kernel_loop.h"
#include "analyzer/window/nest.h"
#include "common/files.h"
#include "common/map.h"
#include "common/text.h"
#include "formats/model/device_work.h"

#include <fnmatch.h>

/* From one call of the iteration marker to the next. An iteration is one period, or a few. */
struct period {
    uint64_t first_call;
    int64_t start_ns, burst_ns;
};

/* In which periods a place is called. */
struct occurrence {
    uint32_t first, last, periods; /* numbers of periods, from 1; 0 is before the first */
    uint32_t stride;               /* between its periods; NO_ID if that varies */
};

struct search {
    const struct trace *trace;
    const struct thread *thread;
    struct interval within;
    const bool *allowed; /* by site, with a pattern; else NULL */
    struct iteration_marker marker;
    struct nest nest;
    ARRAY(struct period) periods;
    struct map index; /* place to occurrence + 1 */
    ARRAY(struct occurrence) occurrences;
    size_t unmarked_calls;
    bool too_many;
    struct error *error;
};

static struct calls open_calls(const struct search *search)
{
    struct calls calls = calls_open(search->trace, search->thread, search->within, search->error);
    calls.region = search->marker.at_any_site ? place_routine(search->marker.place) : 0;
    return calls;
}

/* Gives the index of the place's occurrence. */
static size_t note_occurrence(struct search *search, place_id place)
{
    uint32_t period = (uint32_t)search->periods.count;
    uint64_t known = map_get(&search->index, place, 0);
    if (!known) {
        ARRAY_PUSH(&search->occurrences, (struct occurrence){period, period, 1, 0});
        map_put(&search->index, place, 0, search->occurrences.count);
        return search->occurrences.count - 1;
    }
    struct occurrence *occurrence = &search->occurrences.items[known - 1];
    if (occurrence->last != period) {
        uint32_t stride = period - occurrence->last;
        occurrence->stride = !occurrence->last                                     ? 0
                             : !occurrence->stride || occurrence->stride == stride ? stride
                                                                                   : NO_ID;
        occurrence->last = period;
        occurrence->periods++;
    }
    return known - 1;
}

static bool collect_periods(struct search *search)
{
    struct calls calls = open_calls(search);
    while (!search->too_many && calls_next(&calls)) {
        search->too_many =
            search->periods.count >= trace_memory_share(search->trace) / sizeof(struct period);
        if (calls_at(&calls, &search->marker))
            ARRAY_PUSH(&search->periods,
                       (struct period){calls.number, calls.start_ns, calls.burst_ns});
        search->unmarked_calls +=
            calls.place == search->marker.place && calls.burst_ns < search->marker.least_burst_ns;
        nest_add(&search->nest, note_occurrence(search, calls.place), &calls);
    }
    return cursor_close(&calls.cursor);
}

/* Set-up often runs the loop's code once or twice. Those first periods are known by calls that
 * never come again. Where call paths show a loop of a few long iterations, the first is one of them
 * whatever it does. */
static size_t periods_of_setup(const struct search *search)
{
    enum { MOST = 3, FEW = 20 };
    size_t setup = 0;
    if (search->trace->tree.sites.items[place_site(search->marker.place)].depth > 1 &&
        search->periods.count < FEW)
        return 0;
    for (size_t i = 0; i < search->occurrences.count; i++)
        if (search->occurrences.items[i].last <= MINIMUM(MOST, search->periods.count / 4))
            setup = MAXIMUM(setup, search->occurrences.items[i].last);
    return setup;
}

/* If some call comes exactly every N periods, as after the stages of a Runge-Kutta step, an
 * iteration has N. */
static size_t periods_per_iteration(const struct search *search, size_t periods)
{
    enum { MOST = 4 };
    size_t sweeps = 1;
    FOR_EACH (const struct occurrence, seen, &search->occurrences)
        if (seen->stride <= MOST && seen->periods >= LEAST_ITERATIONS &&
            periods % MAXIMUM(seen->stride, 1) == 0 &&
            (size_t)seen->periods * seen->stride >= periods)
            sweeps = MAXIMUM(sweeps, seen->stride);
    return sweeps;
}

/* The number of the first call after the loop: one that it never made before, or one that is far
 * too late. */
static bool find_end(const struct search *search, const struct period *last, int64_t period_ns,
                     uint64_t *end_call)
{
    *end_call = ARRAY_LAST(&search->periods)->first_call + 1;
    struct calls calls = open_calls(search);
    while (calls_next(&calls)) {
        if (calls.number < *end_call)
            continue;
        const struct occurrence *seen =
            &search->occurrences.items[map_get(&search->index, calls.place, 0) - 1];
        if (seen->periods < 2 ||
            calls.cursor.step.enter_ns > last->start_ns + last->burst_ns + 2 * period_ns)
            break;
        ++*end_call;
    }
    return cursor_close(&calls.cursor);
}

/* The marker may lie in the middle of an iteration. Then the last period is some calls short, and
 * as many of the loop's calls come before the first. Gives that number, by which all iterations
 * begin earlier. */
static bool find_shift(const struct search *search, uint64_t first_call, uint64_t most,
                       uint64_t *shift)
{
    *shift = 0;
    struct calls calls = open_calls(search);
    while (calls_next(&calls) && calls.number < first_call)
        *shift = search->occurrences.items[map_get(&search->index, calls.place, 0) - 1].periods >=
                         LEAST_ITERATIONS
                     ? *shift + 1
                     : 0;
    *shift = MINIMUM(*shift, most);
    return cursor_close(&calls.cursor);
}

static bool set_bounds(const struct search *search, size_t setup, size_t sweeps,
                       struct iterations *found)
{
    const struct period *first = search->periods.items + setup;
    size_t count = (search->periods.count - setup) / sweeps;
    const struct period *last = first + (count - 1) * sweeps;
    uint64_t end_call, shift, usual_calls = UINT64_MAX;
    int64_t longest_ns = 0;
    for (const struct period *period = first; period < last; period += sweeps) {
        usual_calls = MINIMUM(usual_calls, period[sweeps].first_call - period->first_call);
        longest_ns =
            period == first ? 0 : MAXIMUM(longest_ns, period[sweeps].start_ns - period->start_ns);
    }
    if (!find_end(search, last, longest_ns, &end_call) ||
        !find_shift(search, first->first_call,
                    usual_calls - MINIMUM(usual_calls, end_call - last->first_call), &shift))
        return false;
    ARRAY_EXTEND(&found->bounds_ns, count + 1);
    int64_t *bounds_ns = found->bounds_ns.items, first_burst_ns = 0, other_bursts_ns = 0;
    struct calls calls = open_calls(search);
    for (size_t next = 0; calls_next(&calls) && calls.number < end_call;
         bounds_ns[count] = calls.cursor.step.leave_ns) {
        if (next < count && calls.number + shift == first[next * sweeps].first_call) {
            *(next ? &other_bursts_ns : &first_burst_ns) += calls.burst_ns;
            bounds_ns[next++] = calls.start_ns;
        }
    }
    /* Set-up that makes no call lies in the first burst of the first iteration. If that burst
     * exceeds the usual one by more than a whole iteration, the excess is left out. */
    int64_t excess_ns = first_burst_ns - other_bursts_ns / (int64_t)MAXIMUM(count - 1, 1);
    bounds_ns[0] += excess_ns > longest_ns ? excess_ns : 0;
    bounds_ns[count] = MINIMUM(bounds_ns[count], search->within.to_ns);
    return cursor_close(&calls.cursor);
}

/* A marker that the user has named counts each time, even if it comes unsteadily. */
static bool choose_marker(struct search *search, struct iterations *found)
{
    struct period_choice choice = {0};
    if (search->marker.at_any_site)
        return true;
    if (!period_find_marker(search->trace, search->thread, search->within, search->allowed, &choice,
                            search->error))
        return false;
    search->marker = choice.marker;
    search->nest.inner =
        choice.marker.place ? choice.marker : (struct iteration_marker){choice.busiest};
    if (search->allowed && !choice.marker.place)
        search->marker.place = choice.busiest;
    found->other_place = choice.other;
    return true;
}

static bool search_thread(struct search *search, struct iterations *found)
{
    search->nest =
        (struct nest){search->trace, search->allowed, .has_paths = trace_has_paths(search->trace),
                      .room = trace_memory_share(search->trace) / 2 / sizeof(uint32_t)};
    if (!choose_marker(search, found))
        return false;
    bool searched = collect_periods(search) &&
                    (search->too_many || nest_find(&search->nest, search->thread, search->within,
                                                   found, search->error));
    bool is_named = search->allowed || search->marker.at_any_site;
    size_t setup = is_named ? 0 : periods_of_setup(search), periods = search->periods.count - setup;
    found->too_many = search->too_many;
    found->may_be_inner = search->nest.is_cut;
    if (searched && !found->too_many && !found->bounds_ns.count && periods >= LEAST_ITERATIONS) {
        found->place = search->marker.place;
        found->unmarked_calls = search->nest.has_paths ? 0 : search->unmarked_calls;
        searched = set_bounds(search, setup,
                              is_named                 ? 1
                              : search->nest.has_paths ? nest_stages(&search->nest)
                                                       : periods_per_iteration(search, periods),
                              found);
    }
    found->marker = place_hash(search->trace, found->place);
    ARRAY_FREE(&search->periods);
    ARRAY_FREE(&search->occurrences);
    map_free(&search->index);
    nest_free(&search->nest);
    return searched;
}

/* A pattern matches a function by its name, with or without its scope, or by "file:line". */
static bool frame_matches(const struct call_tree *tree, uint32_t id, const char *pattern)
{
    const struct tree_frame *frame = &tree->frames.items[id];
    char line[1024];
    TEXT_PRINT(line, "%s:%u", path_name(names_text(&tree->files, frame->file)), frame->line);
    bool matches = frame->line && fnmatch(pattern, line, FNM_CASEFOLD) == 0;
    for (const char *name = function_name_of(tree, frame->function); name && !matches;
         name = strstr(name, "::") ? strstr(name, "::") + 2 : NULL)
        matches = strcmp(pattern, name) == 0 || fnmatch(pattern, name, FNM_CASEFOLD) == 0;
    return matches;
}

/* Gives either a marker at any site of a call or a region, or the sites whose paths match. The
 * caller frees those. */
static bool match_pattern(const struct trace *trace, const char *pattern,
                          struct iteration_marker *marker, bool **allowed, struct error *error)
{
    uint32_t exact = names_find(&trace->routine_names, pattern), found = exact == NO_ID ? 0 : exact;
    for (uint32_t routine = 1; exact == NO_ID && routine < trace->routines.count; routine++) {
        const char *name = names_text(&trace->routine_names, routine);
        if (fnmatch(pattern, name, FNM_CASEFOLD) != 0)
            continue;
        if (found)
            return FAIL(error, "'%s' matches both %s and %s; name one", pattern,
                        names_text(&trace->routine_names, found), name);
        found = routine;
    }
    if (found) {
        struct step step = {.routine = found,
                            .kind = trace->routines.items[found].role == ROLE_REGION ? STEP_ENTER
                                                                                     : STEP_CALL};
        *marker = (struct iteration_marker){place_of_step(&step), .at_any_site = true};
        return true;
    }
    const struct call_tree *tree = &trace->tree;
    bool *matches = *allowed = allocate(tree->sites.count, sizeof **allowed), any = false;
    for (size_t site = 1; site < tree->sites.count; site++) {
        matches[site] = matches[tree->sites.items[site].parent] ||
                        frame_matches(tree, tree->sites.items[site].frame, pattern);
        any |= matches[site] && tree->sites.items[site].makes_call;
    }
    return any ||
           FAIL(error,
                "'%s' is no region, %sno MPI call, and no function or line on the path of one "
                "(`poptrace profile` lists the call sites)",
                pattern, trace_has_devices(trace) ? "no kernel, " : "");
}

/* The default window opens when the last rank leaves MPI_Init, and others may be in the loop by
 * then. */
static struct interval with_head_start(const struct trace *trace, const struct thread *thread,
                                       struct interval within)
{
    for (size_t rank = 0; rank < trace->ranks.count; rank++)
        if (trace->threads.items[rank].init_leave_ns == within.from_ns &&
            thread->init_leave_ns != NO_TIME &&
            (!thread->off.count || thread->off.items[0].from_ns >= within.from_ns))
            return (struct interval){MINIMUM(thread->init_leave_ns, within.from_ns), within.to_ns};
    return within;
}

static bool is_open(const struct iterations *found)
{
    return !found->bounds_ns.count && !found->too_many;
}

bool iterations_find(const struct trace *trace, struct interval within, const char *pattern,
                     struct iterations *found, struct error *error)
{
    /* Rank 0 may be a master that has no period of its own. */
    const size_t ranks[] = {0, trace->ranks.count / 2};
    *found = (struct iterations){0};
    struct iteration_marker marker = {0};
    struct error mismatch = {0};
    bool *allowed = NULL, done = true,
         matched = !pattern || match_pattern(trace, pattern, &marker, &allowed, &mismatch);
    size_t tries = MINIMUM(trace->ranks.count, COUNT_OF(ranks));
    for (size_t i = 0; done && matched && i < tries && is_open(found); i++) {
        const struct thread *thread = &trace->threads.items[ranks[i]];
        struct search search = {trace,   thread, with_head_start(trace, thread, within),
                                allowed, marker, .error = error};
        done = search_thread(&search, found);
    }
    free(allowed);
    for (size_t i = 0; done && i < tries && is_open(found); i++)
        if (ranks[i] < trace->devices.ranks.count && trace->devices.ranks.items[ranks[i]].count)
            done =
                kernel_loop_find(trace, (int32_t)ranks[i], within, pattern, &matched, found, error);
    if (done && !matched)
        *error = mismatch;
    if (!done || !matched)
        return false;
    /* Time before the window's start is set-up, unless a whole iteration lies in it. */
    int64_t *bounds_ns = found->bounds_ns.items;
    if (found->bounds_ns.count && bounds_ns[1] > within.from_ns)
        bounds_ns[0] = MAXIMUM(bounds_ns[0], within.from_ns);
    return true;
}
