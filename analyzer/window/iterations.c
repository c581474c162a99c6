#include "analyzer/window/iterations.h"

#include "analyzer/window/period.h"
#include "common/map.h"
#include "common/text.h"

/* A beat of the landmark, and the calls up to the next. */
struct round {
    uint64_t first_call;
    int64_t start_ns, burst_ns;
};

struct sighting {
    uint32_t first, last, rounds; /* numbers of rounds, from 1; 0 is before the first */
    uint32_t stride;              /* between its rounds; NO_ID if that varies */
};

struct search {
    const struct trace *trace;
    const struct thread *thread;
    struct interval within;
    struct iteration_marker marker;
    ARRAY(struct round) rounds;
    struct map index; /* place to sighting + 1 */
    ARRAY(struct sighting) sightings;
    bool too_many;
    struct error *error;
};

static bool note_sighting(struct search *search, place_id place)
{
    uint32_t round = (uint32_t)search->rounds.count;
    uint64_t known = map_get(&search->index, place, 0);
    if (!known)
        return ARRAY_PUSH(&search->sightings, (struct sighting){round, round, 1, 0}) &&
               map_put(&search->index, place, 0, search->sightings.count);
    struct sighting *sighting = &search->sightings.items[known - 1];
    if (sighting->last != round) {
        uint32_t stride = round - sighting->last;
        sighting->stride = !sighting->last                                   ? 0
                           : !sighting->stride || sighting->stride == stride ? stride
                                                                             : NO_ID;
        sighting->last = round;
        sighting->rounds++;
    }
    return true;
}

static bool collect_rounds(struct search *search)
{
    struct calls calls;
    bool collected = true;
    calls_open(&calls, search->trace, search->thread, search->within, search->error);
    while (collected && !search->too_many && calls_next(&calls)) {
        search->too_many =
            search->rounds.count >= trace_memory_share(search->trace) / sizeof(struct round);
        if (calls_at(&calls, &search->marker))
            collected = ARRAY_PUSH(&search->rounds,
                                   (struct round){calls.number, calls.start_ns, calls.burst_ns}) ||
                        FAIL_MEMORY(search->error);
        collected = collected && (note_sighting(search, calls.place) || FAIL_MEMORY(search->error));
    }
    return cursor_close(&calls.cursor) && collected;
}

/* Set-up often runs the loop's code once or twice, among calls that never come again. */
static size_t rounds_of_setup(const struct search *search)
{
    enum { MOST = 3 };
    size_t setup = 0;
    for (size_t i = 0; i < search->sightings.count; i++)
        if (search->sightings.items[i].last <= MINIMUM(MOST, search->rounds.count / 4))
            setup = MAXIMUM(setup, search->sightings.items[i].last);
    return setup;
}

/* A call that comes exactly every few rounds shows that those are sweeps of one iteration. */
static size_t rounds_per_iteration(const struct search *search, size_t rounds)
{
    enum { MOST = 4 };
    size_t sweeps = 1;
    for (const struct sighting *seen = search->sightings.items;
         seen < ARRAY_END(&search->sightings); seen++)
        if (seen->stride <= MOST && seen->rounds >= LEAST_ITERATIONS &&
            rounds % MAXIMUM(seen->stride, 1) == 0 && (size_t)seen->rounds * seen->stride >= rounds)
            sweeps = MAXIMUM(sweeps, seen->stride);
    return sweeps;
}

/* The number of the first call after the loop: one that it never made before, or one that is far
 * too late. */
static bool find_end(const struct search *search, const struct round *last, int64_t period_ns,
                     uint64_t *end_call)
{
    struct calls calls;
    *end_call = ARRAY_LAST(&search->rounds)->first_call + 1;
    calls_open(&calls, search->trace, search->thread, search->within, search->error);
    while (calls_next(&calls)) {
        if (calls.number < *end_call)
            continue;
        const struct sighting *seen =
            &search->sightings.items[map_get(&search->index, calls.place, 0) - 1];
        if (seen->rounds < 2 ||
            calls.cursor.step.enter_ns > last->start_ns + last->burst_ns + 2 * period_ns)
            break;
        ++*end_call;
    }
    return cursor_close(&calls.cursor);
}

/* The landmark may lie in the middle of an iteration. Then the last is short of some calls, and the
 * same number of the loop's calls come before the first. */
static bool find_lead(const struct search *search, uint64_t first_call, uint64_t most,
                      uint64_t *lead)
{
    struct calls calls;
    *lead = 0;
    calls_open(&calls, search->trace, search->thread, search->within, search->error);
    while (calls_next(&calls) && calls.number < first_call)
        *lead = search->sightings.items[map_get(&search->index, calls.place, 0) - 1].rounds >=
                        LEAST_ITERATIONS
                    ? *lead + 1
                    : 0;
    *lead = MINIMUM(*lead, most);
    return cursor_close(&calls.cursor);
}

static bool set_bounds(const struct search *search, size_t setup, size_t sweeps,
                       struct iterations *found)
{
    const struct round *first = search->rounds.items + setup;
    size_t count = (search->rounds.count - setup) / sweeps;
    const struct round *last = first + (count - 1) * sweeps;
    uint64_t end_call, lead, usual_calls = UINT64_MAX;
    int64_t longest_ns = 0;
    for (const struct round *round = first; round < last; round += sweeps) {
        usual_calls = MINIMUM(usual_calls, round[sweeps].first_call - round->first_call);
        longest_ns =
            round == first ? 0 : MAXIMUM(longest_ns, round[sweeps].start_ns - round->start_ns);
    }
    if (!find_end(search, last, longest_ns, &end_call) ||
        !find_lead(search, first->first_call,
                   usual_calls - MINIMUM(usual_calls, end_call - last->first_call), &lead))
        return false;
    if (!ARRAY_EXTEND(&found->bounds_ns, count + 1))
        return FAIL_MEMORY(search->error);
    struct calls calls;
    int64_t *bounds_ns = found->bounds_ns.items, first_burst_ns = 0, other_bursts_ns = 0;
    calls_open(&calls, search->trace, search->thread, search->within, search->error);
    for (size_t next = 0; calls_next(&calls) && calls.number < end_call;
         bounds_ns[count] = calls.cursor.step.leave_ns) {
        if (next < count && calls.number + lead == first[next * sweeps].first_call) {
            *(next ? &other_bursts_ns : &first_burst_ns) += calls.burst_ns;
            bounds_ns[next++] = calls.start_ns;
        }
    }
    /* Set-up that makes no call is one burst with the start of the first iteration. */
    int64_t excess_ns = first_burst_ns - other_bursts_ns / (int64_t)MAXIMUM(count - 1, 1);
    bounds_ns[0] += excess_ns > longest_ns ? excess_ns : 0;
    bounds_ns[count] = MINIMUM(bounds_ns[count], search->within.to_ns);
    return cursor_close(&calls.cursor);
}

static bool search_thread(struct search *search, struct iterations *found)
{
    if (!period_find_marker(search->trace, search->thread, search->within, &search->marker,
                            search->error))
        return false;
    if (!search->marker.place)
        return true;
    bool searched = collect_rounds(search);
    size_t setup = rounds_of_setup(search);
    found->marker = text_hash(place_text(search->trace, search->marker.place).text);
    found->too_many = search->too_many;
    if (searched && !found->too_many && search->rounds.count >= setup + LEAST_ITERATIONS)
        searched = set_bounds(search, setup,
                              rounds_per_iteration(search, search->rounds.count - setup), found);
    ARRAY_FREE(&search->rounds);
    ARRAY_FREE(&search->sightings);
    map_free(&search->index);
    return searched;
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

bool iterations_find(const struct trace *trace, struct interval within, struct iterations *found,
                     struct error *error)
{
    /* Rank 0 may be a master that has no rhythm of its own. */
    const size_t ranks[] = {0, trace->ranks.count / 2};
    *found = (struct iterations){0};
    for (size_t i = 0; i < MINIMUM(trace->ranks.count, COUNT_OF(ranks)) &&
                       !found->bounds_ns.count && !found->too_many;
         i++) {
        const struct thread *thread = &trace->threads.items[ranks[i]];
        if (!search_thread(&(struct search){.trace = trace,
                                            .thread = thread,
                                            .within = with_head_start(trace, thread, within),
                                            .error = error},
                           found))
            return false;
    }
    /* The head start is set-up, unless a whole iteration lies in it. */
    int64_t *bounds_ns = found->bounds_ns.items;
    if (found->bounds_ns.count && bounds_ns[1] > within.from_ns)
        bounds_ns[0] = MAXIMUM(bounds_ns[0], within.from_ns);
    return true;
}
