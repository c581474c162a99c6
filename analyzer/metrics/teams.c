#include "analyzer/metrics/teams.h"

#include "formats/model/site_text.h"
#include "formats/model/walk.h"

#include <math.h>

struct worker {
    struct cursor cursor;
    bool more;
    int64_t useful_ns;  /* in the focus */
    int64_t segment_ns; /* in the current segment, while the main thread was outside MPI */
};

/* The sums of one rank or of all, in which the regions have no names yet. */
struct team_sums {
    struct teams *teams;
    id_array bodies;  /* of each region: the routine that names it if it has no site */
    struct map index; /* from (place, body) to region + 1 */
};

struct team {
    const struct trace *trace;
    struct team_sums sums;
    ARRAY(struct worker) workers;
    int64_t reached_ns;                     /* by the workers */
    int64_t outside_mpi_ns, main_useful_ns; /* in the segment */
    double tasks;
    uint32_t body; /* the routine that names a region without a site */
};

bool teams_exist(const struct trace *trace)
{
    bool exist = false;
    for (size_t i = 0; i < trace->threads.count; i++)
        exist |= trace->threads.items[i].has_regions ||
                 (i >= trace->ranks.count && thread_computes(trace, &trace->threads.items[i]));
    return exist;
}

static bool begins_task(const struct trace *trace, const struct step *step)
{
    return step->kind == STEP_ENTER &&
           trace->routines.items[step->routine].construct == CONSTRUCT_TASK;
}

/* Moves the workers' cursors on to `until_ns`, in step with the main thread. Only their work within
 * `window`, which may be empty, is counted. */
static void advance(struct team *team, int64_t until_ns, struct interval window, bool outside_mpi)
{
    window = (struct interval){MAXIMUM(window.from_ns, team->reached_ns),
                               MINIMUM(window.to_ns, until_ns)};
    FOR_EACH (struct worker, worker, &team->workers) {
        for (; worker->more && worker->cursor.burst_from_ns < until_ns;
             worker->more = cursor_next(&worker->cursor)) {
            int64_t useful_ns =
                useful_time_add_burst(&team->sums.teams->workers, window, &worker->cursor);
            worker->useful_ns += useful_ns;
            worker->segment_ns += outside_mpi ? useful_ns : 0;
            if (worker->cursor.step.enter_ns > until_ns)
                break;
            team->tasks +=
                begins_task(team->trace, &worker->cursor.step) && window.from_ns < window.to_ns;
        }
    }
    team->reached_ns = MAXIMUM(team->reached_ns, until_ns);
}

static struct parallel_region *find_region(struct team_sums *sums, place_id place, uint32_t body)
{
    struct map_entry *known = map_place(&sums->index, place, body);
    if (!known->value) {
        ARRAY_PUSH(&sums->teams->regions, (struct parallel_region){place});
        ARRAY_PUSH(&sums->bodies, body);
        map_fill(&sums->index, known, sums->bodies.count);
    }
    return &sums->teams->regions.items[known->value - 1];
}

static char *name_region(const struct trace *trace, place_id place, uint32_t body)
{
    const char *name = names_text(&trace->routine_names, body ? body : place_routine(place)),
               *line = strchr(name, '@');
    struct site_text site = site_text(&trace->tree, place_site(place));
    return allocated(strdup(place_site(place) ? site.text : line ? line + 1 : name));
}

static void add_time(struct team_time *sum, struct team_time part)
{
    sum->available_ns += part.available_ns;
    sum->useful_ns += part.useful_ns;
    sum->uneven_ns += part.uneven_ns;
}

/* A segment is one visit to a parallel region, or the serial time between two visits. `place` is
 * the region that ends, or 0 for serial time. */
static void end_segment(struct team *team, place_id place)
{
    double threads = (double)team->workers.count + 1, most_ns = (double)team->main_useful_ns;
    struct team_time time = {threads * (double)team->outside_mpi_ns, most_ns, 0};
    FOR_EACH (struct worker, worker, &team->workers) {
        time.useful_ns += (double)worker->segment_ns;
        most_ns = fmax(most_ns, (double)worker->segment_ns);
        worker->segment_ns = 0;
    }
    time.uneven_ns = place ? threads * most_ns - time.useful_ns : 0;
    add_time(place ? &team->sums.teams->parallel : &team->sums.teams->serial, time);
    struct parallel_region *region =
        place && team->outside_mpi_ns ? find_region(&team->sums, place, team->body) : NULL;
    if (region) {
        add_time(&region->time, time);
        region->visits++;
        region->length_ns += (double)team->outside_mpi_ns;
        region->tasks += team->tasks;
    }
    team->outside_mpi_ns = team->main_useful_ns = team->body = 0;
    team->tasks = 0;
}

static bool walk_main(struct team *team, const struct thread *thread, const struct focus *focus,
                      struct error *error)
{
    struct burst_walk walk = burst_walk_of(focus, thread);
    struct region_walk regions = {0};
    int64_t serial_ns = 0; /* held back until a step that can name the end of the burst */
    struct burst burst;
    struct cursor cursor = cursor_open(team->trace, thread, error);
    const struct step *step = &cursor.step;
    team->reached_ns = NO_TIME;
    advance(team, thread->begin_ns, walk.depth ? walk.window : (struct interval){0, 0}, false);
    while (cursor_next(&cursor)) {
        struct interval window = walk.depth ? walk.window : (struct interval){0, 0};
        place_id before = regions.place;
        serial_ns += burst_take(&walk, &cursor, &burst) && !before ? burst.useful_ns : 0;
        if (serial_ns && walk.place == burst.after) {
            time_by_key_add(&team->sums.teams->serial_work, burst.before, burst.after, serial_ns);
            serial_ns = 0;
        }
        team->main_useful_ns += burst.useful_ns;
        team->outside_mpi_ns +=
            burst.useful_ns + (region_walk_idles(&regions, step)
                                   ? overlap_ns(window, step->enter_ns, step->leave_ns)
                                   : 0);
        team->tasks += begins_task(team->trace, step) && step->enter_ns >= window.from_ns &&
                       step->enter_ns < window.to_ns;
        if (step->kind == STEP_ENTER && before && !team->body &&
            team->trace->routines.items[step->routine].construct == CONSTRUCT_BODY)
            team->body = step->routine;
        advance(team, step->enter_ns, window, true);
        advance(team, step->leave_ns, window, region_walk_idles(&regions, step));
        if (region_walk_take(&regions, team->trace, step) != before || step->kind == STEP_END)
            end_segment(team, before);
    }
    advance(team, INT64_MAX, focus->region == NO_ID ? walk.window : (struct interval){0, 0}, false);
    return cursor_close(&cursor);
}

struct measuring {
    const struct focus *focus;
    uint32_t *next; /* see trace_link_threads */
};

static void *start(const struct trace *trace, const void *focus)
{
    struct measuring *measuring = allocate(1, sizeof *measuring);
    *measuring = (struct measuring){focus, trace_link_threads(trace)};
    return measuring;
}

static void finish(void *state, byte_array *sums UNUSED)
{
    free(((struct measuring *)state)->next);
    free(state);
}

static bool measure_rank(void *state, const struct trace *trace, const struct thread *thread,
                         byte_array *sums, struct error *error)
{
    const struct measuring *measuring = state;
    struct teams teams = {0};
    struct team team = {trace, {&teams}};
    if (!thread->steps)
        return true;
    for (uint32_t i = measuring->next[thread->rank]; i; i = measuring->next[i])
        if (thread_computes(trace, &trace->threads.items[i]))
            ARRAY_PUSH(&team.workers,
                       (struct worker){cursor_open(trace, &trace->threads.items[i], error)});
    FOR_EACH (struct worker, worker, &team.workers)
        worker->more = cursor_next(&worker->cursor);
    bool walked = walk_main(&team, thread, measuring->focus, error);
    FOR_EACH (struct worker, worker, &team.workers) {
        teams.most_useful_ns = fmax(teams.most_useful_ns, (double)worker->useful_ns);
        walked &= cursor_close(&worker->cursor);
    }
    BUFFER_PUT(sums, teams);
    BUFFER_PUT_ARRAY(sums, &team.sums.bodies);
    BUFFER_PUT_ARRAY(sums, &teams.regions);
    time_by_key_hand_over(&teams.serial_work, sums);
    ARRAY_FREE(&teams.regions);
    ARRAY_FREE(&team.workers);
    ARRAY_FREE(&team.sums.bodies);
    map_free(&team.sums.index);
    return walked;
}

static void merge(void *result, const struct thread *thread UNUSED, const void *at)
{
    struct team_sums *sums = result;
    struct teams *teams = sums->teams;
    const struct teams *of_rank = buffer_take(&at, sizeof *of_rank);
    add_time(&teams->serial, of_rank->serial);
    add_time(&teams->parallel, of_rank->parallel);
    teams->most_useful_ns = fmax(teams->most_useful_ns, of_rank->most_useful_ns);
    teams->workers.useful_ns += of_rank->workers.useful_ns;
    teams->workers.counted_ns += of_rank->workers.counted_ns;
    for (size_t i = 0; i < MAX_COUNTERS; i++)
        teams->workers.counters[i] += of_rank->workers.counters[i];
    size_t count;
    const uint32_t *body = buffer_take_items(&at, &count, sizeof *body);
    FOR_EACH_TAKEN (struct parallel_region, more, &at) {
        struct parallel_region *region = find_region(sums, more->place, *body++);
        add_time(&region->time, more->time);
        region->visits += more->visits;
        region->length_ns += more->length_ns;
        region->tasks += more->tasks;
    }
    time_by_key_merge(&teams->serial_work, &at);
}

static int by_time(const void *left, const void *right)
{
    const struct parallel_region *a = left, *b = right;
    return a->length_ns != b->length_ns ? COMPARE(b->length_ns, a->length_ns)
                                        : strcmp(a->name, b->name);
}

bool teams_measure(const struct trace *trace, const struct focus *focus, struct teams *teams,
                   struct error *error)
{
    static const struct walk walk = {"measuring threads",   .by_rank = true, .start = start,
                                     .visit = measure_rank, .merge = merge,  .finish = finish};
    struct team_sums sums = {teams};
    bool measured = walk_run(trace, &walk, focus, sizeof *focus, &sums, error);
    for (size_t i = 0; i < sums.bodies.count; i++)
        teams->regions.items[i].name =
            name_region(trace, teams->regions.items[i].place, sums.bodies.items[i]);
    ARRAY_SORT(&teams->regions, by_time);
    ARRAY_FREE(&sums.bodies);
    map_free(&sums.index);
    return measured;
}
