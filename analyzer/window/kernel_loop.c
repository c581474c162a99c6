#include "analyzer/window/kernel_loop.h"

#include "analyzer/window/period.h"
#include "formats/model/device_work.h"

#include <fnmatch.h>

enum { MOST_STAGES = 4 }; /* more launches of a kernel in each round are an inner loop */

struct launch {
    struct interval time; /* on the device */
    uint32_t kernel;      /* an index in search.kernels */
    uint32_t stream;
};

/* A round lasts from one launch of the marker to the next, so the last launch begins none. */
struct kernel {
    uint32_t name;
    size_t launches;
    size_t inside, rounds;          /* its launches within rounds, and the rounds that have any */
    size_t first_round, last_round; /* of those, from 1 */
    size_t stride;                  /* between them; SIZE_MAX if that varies */
    double inside_ns;
    bool leads, trails; /* it is launched before the first round, or after the last */
};

struct search {
    const struct trace *trace;
    ARRAY(struct launch) launches;
    ARRAY(struct kernel) kernels; /* in the order of their first launches */
    ARRAY(size_t) marks;          /* the marker's launches */
    bool too_many;
};

static bool collect(struct search *search, int32_t rank, struct interval within,
                    struct error *error)
{
    struct map index = {0}; /* name to kernel + 1 */
    size_t most = trace_memory_share(search->trace) / (sizeof(struct launch) + sizeof(size_t));
    struct work_cursor cursor = work_cursor_open(search->trace, rank, error);
    while (!search->too_many && work_next_launched(&cursor)) {
        const struct device_work *work = &cursor.work;
        if (work->kind != WORK_KERNEL || work->time.from_ns < within.from_ns ||
            work->time.from_ns >= within.to_ns)
            continue;
        uint64_t known = map_get(&index, work->name, 0);
        if (!known) {
            ARRAY_PUSH(&search->kernels, (struct kernel){.name = work->name});
            map_put(&index, work->name, 0, known = search->kernels.count);
        }
        search->kernels.items[known - 1].launches++;
        ARRAY_PUSH(&search->launches,
                   (struct launch){work->time, (uint32_t)known - 1, work->stream});
        search->too_many = search->launches.count > most;
    }
    map_free(&index);
    return work_cursor_close(&cursor);
}

static const char *name_of(const struct search *search, const struct kernel *kernel)
{
    return names_text(&search->trace->routine_names, kernel->name);
}

static place_id place_of(const struct kernel *kernel)
{
    return place_of_step(&(struct step){.routine = kernel->name, .kind = STEP_CALL});
}

/* The whole name is tried first, then wildcards, then a part of it, since compilers and templates
 * add much to a kernel's name. Several kernels may match if they are launched equally often. */
static bool match(const struct search *search, const char *pattern, const struct kernel **marker,
                  struct error *error)
{
    enum { WHOLE, WILDCARDS, PART, WAYS };
    for (int way = WHOLE; way < WAYS && !*marker; way++) {
        FOR_EACH (const struct kernel, kernel, &search->kernels) {
            const char *name = name_of(search, kernel);
            if (way == WHOLE       ? strcmp(pattern, name) != 0
                : way == WILDCARDS ? fnmatch(pattern, name, FNM_CASEFOLD) != 0
                                   : !*pattern || !strcasestr(name, pattern))
                continue;
            *marker = *marker ? *marker : kernel;
            if (kernel->launches != (*marker)->launches)
                return FAIL(error, "'%s' matches both %s and %s; name one", pattern,
                            name_of(search, *marker), name);
        }
    }
    return true;
}

/* The first of the largest group of kernels that are launched equally often, or NULL. Of two such
 * groups, the rarer is taken. */
static const struct kernel *nominate(const struct search *search)
{
    struct map peers = {0};
    FOR_EACH (const struct kernel, kernel, &search->kernels)
        map_add(&peers, kernel->launches, 0, 1);
    const struct kernel *best = NULL;
    uint64_t most = 0;
    FOR_EACH (const struct kernel, kernel, &search->kernels) {
        uint64_t own = map_get(&peers, kernel->launches, 0);
        if (kernel->launches >= LEAST_ITERATIONS &&
            (!best || own > most || (own == most && kernel->launches < best->launches))) {
            best = kernel;
            most = own;
        }
    }
    map_free(&peers);
    return best;
}

static void count_rounds(struct search *search, const struct kernel *marker)
{
    for (size_t i = 0; i < search->launches.count; i++) {
        const struct launch *launch = &search->launches.items[i];
        struct kernel *kernel = &search->kernels.items[launch->kernel];
        if (kernel == marker)
            ARRAY_PUSH(&search->marks, i);
        size_t round = search->marks.count, stride = round - kernel->last_round;
        kernel->leads |= !round;
        kernel->trails |= round == marker->launches;
        if (!round || round == marker->launches)
            continue;
        kernel->inside++;
        kernel->inside_ns += (double)(launch->time.to_ns - launch->time.from_ns);
        if (!stride)
            continue;
        if (!kernel->rounds++)
            kernel->first_round = round;
        else
            kernel->stride = !kernel->stride || kernel->stride == stride ? stride : SIZE_MAX;
        kernel->last_round = round;
    }
}

/* On several streams, the launches may be the parts of one step. */
static bool marks_share_a_stream(const struct search *search)
{
    const struct launch *launches = search->launches.items;
    FOR_EACH (const size_t, mark, &search->marks)
        if (launches[*mark].stream != launches[search->marks.items[0]].stream)
            return false;
    return true;
}

/* Whether the rounds, and one more like them, have half of all kernels' time. */
static bool rounds_have_most_time(const struct search *search)
{
    double all_ns = 0, inside_ns = 0, marks = (double)search->marks.count;
    FOR_EACH (const struct launch, launch, &search->launches)
        all_ns += (double)(launch->time.to_ns - launch->time.from_ns);
    FOR_EACH (const struct kernel, kernel, &search->kernels)
        inside_ns += kernel->inside_ns;
    return 2 * inside_ns * marks >= all_ns * (marks - 1);
}

/* Whether a rare kernel comes before each of several equal groups of rounds, as before a solver
 * with a fixed count. Output before the first step also comes after the last, and once each time.
 */
static bool opens_equal_groups(const struct search *search, const struct kernel *kernel)
{
    return kernel->leads && search->marks.count % kernel->stride == 0 &&
           (!kernel->trails || kernel->inside > kernel->rounds);
}

/* Whether the kernels that only some rounds launch are no sign of a loop around the rounds. That
 * holds for two sets that take turns, as sweeps in changing directions do, and for what follows
 * every so many rounds, as output does. */
static bool lacks_outer_loop(const struct search *search, struct iterations *found)
{
    size_t rounds = search->marks.count - 1, rare = 0;
    unsigned turns = 0; /* a bit each for odd and even rounds */
    FOR_EACH (const struct kernel, kernel, &search->kernels) {
        if (3 * kernel->rounds > 2 * rounds)
            continue;
        rare += kernel->inside;
        if (kernel->rounds < 2 || kernel->launches < LEAST_ITERATIONS || kernel->stride == 1)
            continue;
        if (kernel->stride == 2)
            turns |= 1U << kernel->first_round % 2;
        else if (kernel->stride <= MOST_STAGES || kernel->stride == SIZE_MAX ||
                 opens_equal_groups(search, kernel))
            return false;
        if (kernel->stride > found->outer_stride) {
            found->outer_place = place_of(kernel);
            found->outer_stride = kernel->stride;
        }
    }
    return (turns == 0 || turns == 3) &&
           3 * rare <= *ARRAY_LAST(&search->marks) - search->marks.items[0];
}

/* Around an inner loop, the marker may be that of output. The rounds then count only if the kernels
 * that each launches once are twice as many as the inner loop's, and have a tenth of the time. */
static bool outweighs_inner_loop(const struct search *search, struct iterations *found)
{
    size_t rounds = search->marks.count - 1, once = 0, inner = 0;
    double once_ns = 0, all_ns = 0;
    FOR_EACH (const struct kernel, kernel, &search->kernels) {
        all_ns += kernel->inside_ns;
        if (kernel->rounds == rounds && kernel->inside == rounds) {
            once++;
            once_ns += kernel->inside_ns;
        } else if (kernel->inside > MOST_STAGES * rounds ||
                   (3 * kernel->rounds > 2 * rounds && kernel->inside % kernel->rounds)) {
            inner++;
            if (kernel->launches > found->inner_rounds) {
                found->inner_place = place_of(kernel);
                found->inner_rounds = kernel->launches;
            }
        }
    }
    return !inner || (once >= 2 * inner && 10 * once_ns >= all_ns);
}

static bool is_of_loop(const struct search *search, size_t launch)
{
    const struct kernel *kernel = &search->kernels.items[search->launches.items[launch].kernel];
    return 3 * kernel->rounds >= search->marks.count - 1;
}

static int64_t latest_end_ns(const struct search *search, size_t from, size_t to)
{
    int64_t end_ns = INT64_MIN;
    for (size_t i = from; i < to; i++)
        end_ns = MAXIMUM(end_ns, search->launches.items[i].time.to_ns);
    return end_ns;
}

/* The host may launch far ahead, so an iteration begins when its first kernel starts. The marker
 * may lie in the middle of it. Then fewer of the loop's launches follow the last mark than a round
 * has, and the rest come before the first. False if iterations overtake each other. */
static bool set_bounds(const struct search *search, struct interval within,
                       struct iterations *found)
{
    const struct launch *launches = search->launches.items;
    const size_t *marks = search->marks.items, count = search->marks.count;
    size_t shortest = SIZE_MAX, longest = 0, last = marks[count - 1], end = last + 1, shift = 0;
    for (size_t i = 1; i < count; i++) {
        shortest = MINIMUM(shortest, marks[i] - marks[i - 1]);
        longest = MAXIMUM(longest, marks[i] - marks[i - 1]);
    }
    while (end < search->launches.count && is_of_loop(search, end) &&
           (shortest < longest || end - last < longest))
        end++;
    while (shift < marks[0] && shift + end - last < longest && shift + 1 < shortest &&
           launches[marks[0] - shift - 1].kernel == launches[marks[1] - shift - 1].kernel)
        shift++;
    for (size_t i = 0; i < count; i++)
        ARRAY_PUSH(&found->bounds_ns, launches[marks[i] - shift].time.from_ns);
    /* The last iteration gets the same pause after its kernels as the one before it. */
    int64_t pause_ns = launches[last - shift].time.from_ns -
                       latest_end_ns(search, marks[count - 2] - shift, last - shift),
            end_ns = latest_end_ns(search, last - shift, end);
    if (end < search->launches.count)
        pause_ns = MINIMUM(pause_ns, launches[end].time.from_ns - end_ns);
    ARRAY_PUSH(&found->bounds_ns, MINIMUM(end_ns + MAXIMUM(pause_ns, 0), within.to_ns));
    for (size_t i = 0; i < count; i++)
        if (found->bounds_ns.items[i] >= found->bounds_ns.items[i + 1])
            return false;
    return true;
}

bool kernel_loop_find(const struct trace *trace, int32_t rank, struct interval within,
                      const char *pattern, bool *matched, struct iterations *found,
                      struct error *error)
{
    struct search search = {trace};
    const struct kernel *marker = NULL;
    bool done = collect(&search, rank, within, error);
    if (done && pattern)
        done = match(&search, pattern, &marker, error);
    else if (done)
        marker = nominate(&search);
    *matched |= pattern && marker;
    found->too_many = search.too_many && pattern && marker;
    if (done && !search.too_many && marker && marker->launches >= LEAST_ITERATIONS) {
        struct iterations loop = {.place = place_of(marker)};
        loop.marker = place_hash(trace, loop.place);
        count_rounds(&search, marker);
        if ((pattern ||
             (marks_share_a_stream(&search) && rounds_have_most_time(&search) &&
              lacks_outer_loop(&search, &loop) && outweighs_inner_loop(&search, &loop))) &&
            set_bounds(&search, within, &loop))
            *found = loop;
        else
            ARRAY_FREE(&loop.bounds_ns);
    }
    ARRAY_FREE(&search.launches);
    ARRAY_FREE(&search.kernels);
    ARRAY_FREE(&search.marks);
    return done;
}
