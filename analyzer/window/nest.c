#include "analyzer/window/nest.h"

#include "formats/model/own_code.h"

#include <math.h>

enum {
    MOST_SAMPLES = 20000,
    MANY_PLACES = 8,
    MOST_POSITIONS = 1 << 16, /* of a place that nearly every round has */
    MOST_STAGES = 4,          /* more rounds at a fixed stride look like output every so often */
};

/* One loop of the nest. Its members are the places that are called once in each of its iterations.
 */
struct level {
    id_array positions; /* at which one of its members is called in each; none for the rounds */
    size_t count;
    id_array members;
    bool is_plain; /* it and all within it have a few rounds, and always as many */
};

/* How a place recurs, counted in iterations of a level. */
struct recurrence {
    id_array positions; /* its first in each iteration that has it */
    uint32_t usual_stride;
    double same_share; /* of the strides that are the usual one */
    double variation;  /* their mean deviation from it, as a share of it */
    bool is_regular;
    bool leads, trails; /* hardly any round comes before its first call, or after its last */
};

void nest_add(struct nest *nest, size_t index, const struct calls *calls)
{
    if (index == nest->places.count)
        ARRAY_PUSH(&nest->places, (struct nest_place){calls->place});
    struct nest_place *place = &nest->places.items[index];
    struct burst_samples samples = cursor_samples(&calls->cursor, calls->within);
    for (size_t i = 0; i < samples.count && nest->samples.count < MOST_SAMPLES; i++)
        ARRAY_PUSH(&nest->samples, (struct nest_sample){nest->previous, (uint32_t)index,
                                                        samples.items[i].site, nest->rounds});
    nest->previous = (uint32_t)index;
    place->bursts_ns += calls->burst_ns;
    nest->rounds += calls_at(calls, &nest->inner);
    if (place->last == nest->rounds + 1)
        return;
    place->last = nest->rounds + 1;
    bool is_sparse = 3 * (size_t)place->count <= 2 * (size_t)nest->rounds;
    if (place->count++ > place->positions.count || (place->count > MOST_POSITIONS && !is_sparse))
        return;
    nest->is_cut |= !nest->room && is_sparse;
    if (nest->room) {
        ARRAY_PUSH(&place->positions, nest->rounds);
        nest->room--;
    }
}

/* How many of the sorted positions are at most that one. */
static uint32_t count_up_to(const id_array *positions, uint32_t position)
{
    uint32_t low = 0;
    for (uint32_t high = (uint32_t)positions->count; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (positions->items[middle] <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint32_t iteration_at(const struct level *level, uint32_t position)
{
    return level->positions.count ? count_up_to(&level->positions, position) : position;
}

static int by_value(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* Sorts them. */
static uint32_t median(id_array *values)
{
    ARRAY_SORT(values, by_value);
    return values->items[values->count / 2];
}

static void judge_strides(const struct nest *nest, const struct level *level,
                          struct recurrence *found)
{
    const id_array *positions = &found->positions;
    id_array strides = {0}, rounds = {0};
    for (size_t i = 1; i < positions->count; i++) {
        ARRAY_PUSH(&strides, iteration_at(level, positions->items[i]) -
                                 iteration_at(level, positions->items[i - 1]));
        ARRAY_PUSH(&rounds, positions->items[i] - positions->items[i - 1]);
    }
    double count = (double)strides.count, usual_rounds = median(&rounds), alike = 0, same = 0;
    uint32_t first_stride = strides.items[0];
    found->usual_stride = median(&strides);
    /* A call in the set-up, shortly before the loop's first, does not make the loop vary. */
    if (2 * first_stride < found->usual_stride)
        found->variation = ((double)first_stride / found->usual_stride - 1) / count;
    for (size_t i = 0; i < strides.count; i++) {
        same += strides.items[i] == found->usual_stride;
        found->variation += fabs((double)strides.items[i] / found->usual_stride - 1) / count;
        alike += fabs(log(rounds.items[i] / usual_rounds)) < log(4);
    }
    found->same_share = same / count;
    double span = (*ARRAY_LAST(positions) - positions->items[0]) * (count + 1) / count;
    found->is_regular = alike >= 0.75 * count && span >= nest->rounds / 2.0;
    found->leads = positions->items[0] <= usual_rounds / 10;
    found->trails = nest->rounds - *ARRAY_LAST(positions) <= usual_rounds / 10;
    ARRAY_FREE(&strides);
    ARRAY_FREE(&rounds);
}

static struct recurrence recurrence_of(const struct nest *nest, const struct level *level,
                                       const struct nest_place *place)
{
    struct recurrence found = {0};
    if (place->count > place->positions.count ||
        3 * (size_t)place->count > 2 * (size_t)nest->rounds ||
        (nest->allowed && !nest->allowed[place_site(place->place)]))
        return found;
    FOR_EACH (const uint32_t, position, &place->positions)
        if (!found.positions.count ||
            iteration_at(level, *position) != iteration_at(level, *ARRAY_LAST(&found.positions)))
            ARRAY_PUSH(&found.positions, *position);
    if (found.positions.count >= LEAST_ITERATIONS)
        judge_strides(nest, level, &found);
    return found;
}

/* Whether some frequent call is left out wherever these positions are. They are then a branch
 * within the loop, as when neighbour lists are rebuilt. */
static bool replaces_a_call(const struct nest *nest, const id_array *positions)
{
    FOR_EACH (const struct nest_place, place, &nest->places) {
        const id_array *own = &place->positions;
        size_t seen = 0, holes = 0;
        if (own->count < 3 * positions->count)
            continue;
        double usual = (double)(*ARRAY_LAST(own) - own->items[0]) / (double)(own->count - 1);
        FOR_EACH (const uint32_t, position, positions) {
            uint32_t next = count_up_to(own, *position);
            seen += next > 0 && next < own->count;
            holes += next > 0 && next < own->count &&
                     own->items[next] - own->items[next - 1] > 1.4 * usual &&
                     own->items[next] - own->items[next - 1] < 2.5 * usual;
        }
        if (seen && holes == seen)
            return true;
    }
    return false;
}

static bool path_has(const struct call_tree *tree, uint32_t site, uint32_t function)
{
    while (site && site_function(tree, site) != function)
        site = tree->sites.items[site].parent;
    return site != 0;
}

/* Whether a function on the path, but not on the other, has one of the words in its name. */
static bool path_mentions(const struct call_tree *tree, uint32_t site, uint32_t other,
                          const char *const *words)
{
    for (; site; site = tree->sites.items[site].parent)
        for (const char *const *word = words; *word; word++)
            if (strcasestr(function_name_of(tree, site_function(tree, site)), *word) &&
                !path_has(tree, other, site_function(tree, site)))
                return true;
    return false;
}

static uint32_t site_of(const struct nest *nest, uint32_t member)
{
    return place_site(nest->places.items[member].place);
}

/* The function that has the level's loop: the outermost in which the paths of its members part, or
 * else the one that makes their call. */
static uint32_t owner_of(const struct nest *nest, const struct level *level)
{
    const struct call_tree *tree = &nest->trace->tree;
    struct map frames = {0}; /* of each function: its one frame on those paths, or NO_ID */
    FOR_EACH (const uint32_t, member, &level->members) {
        for (uint32_t at = site_of(nest, *member); at; at = tree->sites.items[at].parent) {
            uint64_t known = map_get(&frames, site_function(tree, at), 0),
                     frame = tree->sites.items[at].frame;
            map_put(&frames, site_function(tree, at), 0, known && known != frame ? NO_ID : frame);
        }
    }
    struct map votes = {0};
    uint32_t owner = 0;
    FOR_EACH (const uint32_t, member, &level->members) {
        uint32_t site = site_beyond_wrappers(tree, site_of(nest, *member)),
                 function = site_function(tree, site);
        for (; site; site = tree->sites.items[site].parent)
            if (map_get(&frames, site_function(tree, site), 0) == NO_ID)
                function = site_function(tree, site);
        map_add(&votes, function, 0, 1);
        owner = map_get(&votes, function, 0) > map_get(&votes, owner, 0) ? function : owner;
    }
    map_free(&frames);
    map_free(&votes);
    return owner;
}

static bool is_of_rounds(const struct nest *nest, uint32_t index)
{
    return (MOST_STAGES + 1) * (size_t)nest->places.items[index].count > nest->rounds;
}

/* Stands for the line at which the path leaves that function, and for what it calls there. 0 if the
 * function is not on it. */
static uint64_t way_through(const struct call_tree *tree, uint32_t site, uint32_t function)
{
    uint32_t callee = 0;
    for (; site && site_function(tree, site) != function; site = tree->sites.items[site].parent)
        callee = site_function(tree, site);
    return site ? (uint64_t)callee << 32 | tree->sites.items[site].frame : 0;
}

enum answer { UNKNOWN, YES, NO };

/* Whether the rounds' loop lies in a function that the path `outer` is not in. At the function
 * where the paths part, the samples of all rounds then go the way of their call. If the loop is in
 * that function itself, they go through its other lines too. */
static enum answer rounds_lie_below(const struct nest *nest, uint32_t outer)
{
    enum { LEAST_SEEN = 10 };
    const struct call_tree *tree = &nest->trace->tree;
    uint32_t inner = place_site(nest->inner.place), function = 0;
    for (uint32_t at = inner; at; at = tree->sites.items[at].parent) {
        uint64_t other = way_through(tree, outer, site_function(tree, at));
        if (other && other != way_through(tree, inner, site_function(tree, at)))
            function = site_function(tree, at);
    }
    uint64_t way = way_through(tree, inner, function);
    /* The bursts that lead into the loop have other code, and are left out. */
    size_t seen = 0, below = 0;
    FOR_EACH (const struct nest_sample, sample, &nest->samples) {
        if (3 * (size_t)nest->places.items[sample->before].count <= 2 * (size_t)nest->rounds ||
            3 * (size_t)nest->places.items[sample->after].count <= 2 * (size_t)nest->rounds)
            continue;
        seen++;
        below += way_through(tree, sample->site, function) == way;
    }
    return !function || seen < LEAST_SEEN ? UNKNOWN : 100 * below >= 97 * seen ? YES : NO;
}

/* The share of the computation that leads to calls which most rounds lack. */
static double share_outside_rounds(const struct nest *nest)
{
    double outside_ns = 0, all_ns = 0;
    for (uint32_t i = 0; i < nest->places.count; i++) {
        const struct nest_place *place = &nest->places.items[i];
        all_ns += place->count >= LEAST_ITERATIONS ? (double)place->bursts_ns : 0;
        outside_ns += place->count >= LEAST_ITERATIONS && !is_of_rounds(nest, i)
                          ? (double)place->bursts_ns
                          : 0;
    }
    return outside_ns / fmax(all_ns, 1);
}

/* What is known of a group of places that recur equally often. */
struct group_traits {
    bool encloses;      /* hardly any round comes before its first call, or after its last */
    bool leads, trails; /* none at all does */
    bool is_inside;     /* its calls are made within the function that has the level's loop */
    bool is_chore;      /* by its names */
};

static struct group_traits traits_of(const struct nest *nest, uint32_t owner,
                                     const struct recurrence *all, const id_array *members)
{
    static const char *const chore[] = {
        "output",     "write",     "dump",   "print",     "diag",         "plot", "save",
        "checkpoint", "partition", "regrid", "rebalance", "redistribute", NULL};
    static const char *const lookalike[] = {"diagon", NULL};
    const struct call_tree *tree = &nest->trace->tree;
    uint32_t inner = place_site(nest->inner.place);
    struct group_traits traits = {0};
    size_t inside = 0, chores = 0;
    FOR_EACH (const uint32_t, member, members) {
        const id_array *positions = &nest->places.items[*member].positions;
        uint32_t site = site_of(nest, *member);
        traits.encloses |= all[*member].leads || all[*member].trails;
        traits.leads |= positions->items[0] == 0;
        traits.trails |= *ARRAY_LAST(positions) == nest->rounds;
        inside += !nest->has_paths || !site || path_has(tree, site, owner);
        chores +=
            path_mentions(tree, site, inner, chore) && !path_mentions(tree, site, inner, lookalike);
    }
    traits.is_inside = 2 * inside > members->count;
    traits.is_chore = 2 * chores > members->count;
    return traits;
}

/* Many rounds at a fixed stride are a solver with a fixed count, or time steps between two outputs.
 */
static bool is_around_fixed_rounds(const struct nest *nest, struct group_traits traits,
                                   const id_array *members, const id_array *positions)
{
    static const char *const solver[] = {"solve", "jacobi",  "gmres", "smooth",
                                         "relax", "poisson", NULL};
    static const char *const time_step[] = {"step", "advance", "evolve", "integrate", NULL};
    const struct call_tree *tree = &nest->trace->tree;
    uint32_t inner = place_site(nest->inner.place), outer = site_of(nest, members->items[0]);
    enum answer below = rounds_lie_below(nest, outer);
    if (!nest->has_paths || below == NO || path_mentions(tree, inner, outer, time_step))
        return false;
    if (path_mentions(tree, inner, outer, solver))
        return true;
    if (below == YES)
        return traits.leads || members->count >= MANY_PLACES || share_outside_rounds(nest) >= 0.1;
    return !traits.is_inside && members->count >= MANY_PLACES && !replaces_a_call(nest, positions);
}

/* Whether the places are a loop around the level, and not something that it does now and then. */
static bool is_outer_loop(const struct nest *nest, const struct level *level, uint32_t owner,
                          const struct recurrence *all, const id_array *members)
{
    const struct recurrence *first = &all[members->items[0]];
    struct group_traits traits = traits_of(nest, owner, all, members);
    size_t count = first->positions.count;
    bool are_rounds = !level->positions.count;
    /* The same loop, where the level's call is made in the set-up as well. */
    if (3 * count > 2 * level->count)
        return !are_rounds && members->count > level->members.count;
    if (!traits.encloses || members->count * (count - 1) < 4 || traits.is_chore)
        return false;
    if (first->same_share < 0.75)
        return !traits.is_inside ||
               (are_rounds && first->usual_stride > MOST_STAGES && first->variation > 0.1 &&
                !replaces_a_call(nest, &first->positions));
    if (first->usual_stride <= MOST_STAGES)
        return count * first->usual_stride == level->count;
    if (are_rounds)
        return (traits.leads || traits.trails) &&
               is_around_fixed_rounds(nest, traits, members, &first->positions);
    return nest->has_paths && !traits.is_inside && members->count >= MANY_PLACES &&
           !replaces_a_call(nest, &first->positions);
}

/* The places that recur most often, but fewer than `below` times. The first is called earliest. */
static id_array densest_group(const struct nest *nest, const struct recurrence *all, size_t below)
{
    id_array members = {0};
    for (uint32_t i = 0; i < nest->places.count; i++) {
        size_t count = all[i].positions.count,
               best = members.count ? all[members.items[0]].positions.count : 0;
        if (!all[i].is_regular || count >= below || count < best)
            continue;
        members.count = count > best ? 0 : members.count;
        ARRAY_PUSH(&members, i);
    }
    return members;
}

/* Makes `level` the next loop around itself. False if there is none; `found` then gets the call
 * that comes nearest to being one. */
static bool climb(const struct nest *nest, struct level *level, struct iterations *found)
{
    struct recurrence *all = allocate(nest->places.count, sizeof *all);
    for (size_t i = 0; i < nest->places.count; i++)
        all[i] = recurrence_of(nest, level, &nest->places.items[i]);
    uint32_t owner = owner_of(nest, level);
    id_array members = densest_group(nest, all, level->count);
    while (members.count && !is_outer_loop(nest, level, owner, all, &members)) {
        const struct recurrence *first = &all[members.items[0]];
        size_t below = first->positions.count;
        if (!found->outer_stride && first->same_share == 1 && first->usual_stride > 1) {
            found->outer_place = nest->places.items[members.items[0]].place;
            found->outer_stride = first->usual_stride;
        }
        ARRAY_FREE(&members);
        members = densest_group(nest, all, below);
    }
    bool climbs = members.count > 0;
    if (climbs) {
        found->outer_stride = 0;
        struct recurrence *first = &all[members.items[0]];
        bool is_plain =
            level->is_plain && first->same_share >= 0.75 && first->usual_stride <= MOST_STAGES;
        ARRAY_FREE(&level->positions);
        ARRAY_FREE(&level->members);
        *level = (struct level){first->positions, first->positions.count, members, is_plain};
        first->positions = (id_array){0};
    }
    for (size_t i = 0; i < nest->places.count; i++)
        ARRAY_FREE(&all[i].positions);
    free(all);
    return climbs;
}

/* Whether most iterations of the level make the call. */
static bool is_of_loop(const struct nest *nest, const struct map *index, const struct level *level,
                       place_id place)
{
    return 2 * (size_t)nest->places.items[map_get(index, place, 0) - 1].count > level->count;
}

/* An iteration begins with the burst before the earliest member. If many rounds come before that,
 * the members end the iterations, and each begins with the burst before its first round. */
static bool set_bounds(const struct nest *nest, const struct level *level, struct calls *calls,
                       struct iterations *found)
{
    const uint32_t *positions = level->positions.items;
    size_t count = level->count;
    bool trails = nest->rounds - positions[count - 1] < positions[0] &&
                  2 * positions[0] > positions[1] - positions[0];
    struct map index = {0};
    for (size_t i = 0; i < nest->places.count; i++)
        map_put(&index, nest->places.items[i].place, 0, i + 1);
    found->place = nest->places.items[level->members.items[0]].place;
    int64_t end_ns = 0;
    for (uint32_t rounds = 0; calls_next(calls);) {
        size_t next = found->bounds_ns.count;
        bool is_round = calls_at(calls, &nest->inner);
        if (next < count && (trails ? is_round && rounds == (next ? positions[next - 1] : 0)
                                    : calls->place == found->place && rounds == positions[next]))
            ARRAY_PUSH(&found->bounds_ns, calls->start_ns);
        else if (next == count && rounds >= (trails ? positions[count - 1] : 0) &&
                 !is_of_loop(nest, &index, level, calls->place) &&
                 (trails || 10 * (size_t)(nest->rounds - rounds) <= nest->rounds / count))
            break;
        rounds += is_round;
        found->marker_calls += calls->place == found->place;
        end_ns = calls->cursor.step.leave_ns;
    }
    ARRAY_PUSH(&found->bounds_ns, MINIMUM(end_ns, calls->within.to_ns));
    map_free(&index);
    return cursor_close(&calls->cursor);
}

bool nest_find(const struct nest *nest, const struct thread *thread, struct interval within,
               struct iterations *found, struct error *error)
{
    struct level level = {.count = nest->rounds, .is_plain = true};
    for (uint32_t i = 0; i < nest->places.count; i++)
        if (is_of_rounds(nest, i))
            ARRAY_PUSH(&level.members, i);
    while (level.members.count && climb(nest, &level, found))
        continue;
    bool done = true;
    /* Without paths, iterations.c counts a few stages in each step, by looser rules. */
    if (level.positions.count && (nest->has_paths || !level.is_plain)) {
        struct calls calls = calls_open(nest->trace, thread, within, error);
        done = set_bounds(nest, &level, &calls, found);
        found->inner_place = nest->inner.place;
        found->inner_rounds = nest->rounds;
    }
    ARRAY_FREE(&level.positions);
    ARRAY_FREE(&level.members);
    return done;
}

/* The share of the samples whose function is seen at one of so many stages alone. A function is
 * known by its path, and counts only with a few samples. 0 unless every stage has such a one. */
static double share_of_one_stage(const struct nest *nest, uint32_t stages)
{
    enum { LEAST = 4 };
    const struct call_tree *tree = &nest->trace->tree;
    struct map counts = {0}; /* by (path, stage), where `stages` stands for all */
    FOR_EACH (const struct nest_sample, sample, &nest->samples) {
        uint64_t path = 0;
        for (uint32_t at = sample->site; at; at = tree->sites.items[at].parent)
            path = hash_pair(path, site_function(tree, at));
        map_add(&counts, path, sample->position % stages, 1);
        map_add(&counts, path, stages, 1);
    }
    uint64_t alone = 0, all = 0, seen_stages = 0;
    for (const struct map_entry *count = counts.entries; count < counts.entries + counts.capacity;
         count++) {
        if (count->value < LEAST)
            continue;
        bool is_alone = count->b < stages && count->value == map_get(&counts, count->a, stages);
        all += count->b == stages ? count->value : 0;
        alone += is_alone ? count->value : 0;
        seen_stages |= (uint64_t)is_alone << count->b;
    }
    map_free(&counts);
    return seen_stages == (1U << stages) - 1 ? (double)alone / (double)all : 0;
}

size_t nest_stages(const struct nest *nest)
{
    enum { MOST = 8, LEAST_SEEN = 20 };
    for (uint32_t stages = 2; nest->samples.count >= LEAST_SEEN && stages <= MOST; stages++)
        if (nest->rounds % stages == 0 && nest->rounds >= LEAST_ITERATIONS * stages &&
            share_of_one_stage(nest, stages) >= 0.9)
            return stages;
    return 1;
}

void nest_free(struct nest *nest)
{
    FOR_EACH (struct nest_place, place, &nest->places)
        ARRAY_FREE(&place->positions);
    ARRAY_FREE(&nest->places);
    ARRAY_FREE(&nest->samples);
}
