#include "analyzer/metrics/teams.h"

#include "formats/model/site_text.h"
#include "formats/model/walk.h"
#include "simulator/replay/rank_sweep.h"

#include <math.h>

struct worker {
    struct cursor cursor;
    bool more;
    struct thread_time time; /* in the focus */
    int64_t segment_ns;      /* useful, in the current segment */
    int64_t calls_ns;        /* in MPI and file I/O, in the current segment */
};

/* The sums of one rank or of all, in which the regions have no names yet. */
struct team_sums {
    struct teams *teams;
    id_array bodies;           /* of each region: the routine that names it if it has no site */
    struct map index;          /* from (place, body) to region + 1 */
    struct useful_time *times; /* of the ranks, when all are merged */
};

struct team {
    const struct trace *trace;
    struct team_sums sums;
    ARRAY(struct worker) workers;
    uint32_t region;          /* of the focus */
    struct rank_sweep *sweep; /* NULL to take the main thread's time outside MPI for the rank's */
    int64_t reached_ns;       /* by the workers */
    int64_t all_outside_mpi_ns;
    int64_t length_ns, outside_mpi_ns, main_useful_ns, main_idle_ns; /* in the segment */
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
           trace->routines.items[step->routine].construct == CONSTRUCT_TASK &&
           !trace->routines.items[step->routine].resumes;
}

static void add_call(struct team *team, struct worker *worker, struct interval window)
{
    const struct step *step = &worker->cursor.step;
    int64_t length_ns = overlap_ns(window, step->enter_ns, step->leave_ns);
    worker->calls_ns += length_ns;
    team->sums.teams->workers.io_ns += kept_time(team->trace, step, window).io_ns;
    team->sums.teams->has_overlap |= length_ns > 0;
}

/* Moves the workers' cursors on to `until_ns`, in step with the main thread, which meanwhile is
 * outside MPI or not. Only their work within `window`, which may be empty, is counted. */
static void advance(struct team *team, int64_t until_ns, struct interval window, bool outside_mpi)
{
    window = (struct interval){MAXIMUM(window.from_ns, team->reached_ns),
                               MINIMUM(window.to_ns, until_ns)};
    int64_t length_ns = overlap_ns(window, window.from_ns, window.to_ns);
    team->length_ns += length_ns;
    team->outside_mpi_ns += team->sweep   ? rank_sweep_outside_ns(team->sweep, until_ns)
                            : outside_mpi ? length_ns
                                          : 0;
    FOR_EACH (struct worker, worker, &team->workers) {
        const struct step *step = &worker->cursor.step;
        for (; worker->more && worker->cursor.burst_from_ns < until_ns;
             worker->more = cursor_next(&worker->cursor)) {
            int64_t useful_ns = useful_time_add_burst(&worker->time, window, &worker->cursor);
            worker->segment_ns += useful_ns;
            team->sums.teams->has_overlap |= useful_ns && !outside_mpi;
            if (step->kind == STEP_CALL || step->kind == STEP_IO)
                add_call(team, worker, window);
            if (step->leave_ns > until_ns)
                break;
            team->tasks += begins_task(team->trace, step) && length_ns;
            team->sums.teams->has_own_visits |= step->routine == team->region && !length_ns;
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

static void add_talp_times(struct team *team, bool is_region)
{
    struct talp_times *talp = &team->sums.teams->talp;
    double threads = (double)team->workers.count + 1, length_ns = (double)team->length_ns,
           active_ns = length_ns - (double)team->main_idle_ns, most_ns = active_ns;
    FOR_EACH (const struct worker, worker, &team->workers) {
        active_ns += (double)(worker->segment_ns + worker->calls_ns);
        most_ns = fmax(most_ns, (double)(worker->segment_ns + worker->calls_ns));
    }
    talp->active_ns += active_ns;
    talp->serial_ns += is_region ? 0 : threads * length_ns - active_ns;
    talp->uneven_ns += is_region ? threads * most_ns - active_ns : 0;
    talp->scheduling_ns += is_region ? threads * (length_ns - most_ns) : 0;
}

/* A segment is one visit to a parallel region, or the serial time between two visits. `place` is
 * the region that ends, or 0 for serial time. */
static void end_segment(struct team *team, place_id place)
{
    double threads = (double)team->workers.count + 1, most_ns = (double)team->main_useful_ns;
    struct team_time time = {threads * (double)team->outside_mpi_ns, most_ns, 0};
    add_talp_times(team, place);
    FOR_EACH (struct worker, worker, &team->workers) {
        time.useful_ns += (double)worker->segment_ns;
        most_ns = fmax(most_ns, (double)worker->segment_ns);
        worker->segment_ns = worker->calls_ns = 0;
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
    team->all_outside_mpi_ns += team->outside_mpi_ns;
    team->length_ns = team->outside_mpi_ns = team->main_useful_ns = team->main_idle_ns =
        team->body = 0;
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
        bool idles = region_walk_idles(&regions, step);
        team->main_idle_ns += idles ? overlap_ns(window, step->enter_ns, step->leave_ns) : 0;
        team->tasks += begins_task(team->trace, step) && step->enter_ns >= window.from_ns &&
                       step->enter_ns < window.to_ns;
        if (step->kind == STEP_ENTER && before && !team->body &&
            team->trace->routines.items[step->routine].construct == CONSTRUCT_BODY)
            team->body = step->routine;
        advance(team, step->enter_ns, window, true);
        advance(team, step->leave_ns, window, idles);
        if (region_walk_take(&regions, team->trace, step) != before || step->kind == STEP_END)
            end_segment(team, before);
    }
    int64_t end_ns = thread->end_ns;
    FOR_EACH (const struct worker, worker, &team->workers)
        end_ns = MAXIMUM(end_ns, worker->cursor.thread->end_ns);
    advance(team, end_ns, walk.depth ? walk.window : (struct interval){0, 0}, false);
    end_segment(team, 0);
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

/* Appends the rank's sums, and its time outside MPI. Sets `*overlaps` as teams.has_overlap. */
static bool walk_team(const struct measuring *measuring, const struct trace *trace,
                      const struct thread *thread, struct rank_sweep *sweep, byte_array *sums,
                      bool *overlaps, struct error *error)
{
    struct teams teams = {.is_openmp = thread->has_regions};
    struct team team = {trace, {&teams}, .region = measuring->focus->region, .sweep = sweep};
    for (uint32_t i = measuring->next[thread->rank]; i; i = measuring->next[i])
        if (thread_computes(trace, &trace->threads.items[i]))
            ARRAY_PUSH(&team.workers,
                       (struct worker){cursor_open(trace, &trace->threads.items[i], error)});
    FOR_EACH (struct worker, worker, &team.workers)
        worker->more = cursor_next(&worker->cursor);
    bool walked = walk_main(&team, thread, measuring->focus, error);
    FOR_EACH (struct worker, worker, &team.workers) {
        teams.most_useful_ns = fmax(teams.most_useful_ns, (double)worker->time.sums.useful_ns);
        useful_time_add(&teams.workers, thread_time_finish(&worker->time));
        walked &= cursor_close(&worker->cursor);
    }
    *overlaps = teams.has_overlap;
    BUFFER_PUT(sums, team.all_outside_mpi_ns);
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

/* A sweep is slow, and is made only once the rank has turned out to need one. */
static bool measure_rank(void *state, const struct trace *trace, const struct thread *thread,
                         byte_array *sums, struct error *error)
{
    const struct measuring *measuring = state;
    size_t before = sums->count;
    bool overlaps = false;
    if (thread->steps && !walk_team(measuring, trace, thread, NULL, sums, &overlaps, error))
        return false;
    if (!overlaps)
        return true;
    sums->count = before;
    struct rank_sweep sweep =
        rank_sweep_open(trace, thread, measuring->next, measuring->focus, error);
    bool walked = walk_team(measuring, trace, thread, &sweep, sums, &overlaps, error);
    return rank_sweep_close(&sweep) && walked;
}

static void merge(void *result, const struct thread *thread, const void *at)
{
    struct team_sums *sums = result;
    struct teams *teams = sums->teams;
    struct useful_time *time = &sums->times[thread->rank];
    int64_t shift_ns =
        *(const int64_t *)buffer_take(&at, sizeof shift_ns) - time->useful_ns - time->idle_ns;
    time->idle_ns += shift_ns;
    const struct teams *of_rank = buffer_take(&at, sizeof *of_rank);
    teams->is_openmp |= of_rank->is_openmp;
    teams->has_overlap |= of_rank->has_overlap;
    teams->has_own_visits |= of_rank->has_own_visits;
    teams->most_shift_ns = MAXIMUM(teams->most_shift_ns, MAXIMUM(shift_ns, -shift_ns));
    teams->talp.active_ns += of_rank->talp.active_ns;
    teams->talp.serial_ns += of_rank->talp.serial_ns;
    teams->talp.uneven_ns += of_rank->talp.uneven_ns;
    teams->talp.scheduling_ns += of_rank->talp.scheduling_ns;
    add_time(&teams->serial, of_rank->serial);
    add_time(&teams->parallel, of_rank->parallel);
    teams->most_useful_ns = fmax(teams->most_useful_ns, of_rank->most_useful_ns);
    useful_time_add(&teams->workers, &of_rank->workers);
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
                   struct useful_time *times, struct error *error)
{
    static const struct walk walk = {"measuring threads",   .by_rank = true, .start = start,
                                     .visit = measure_rank, .merge = merge,  .finish = finish};
    struct team_sums sums = {teams, .times = times};
    bool measured = walk_run(trace, &walk, focus, sizeof *focus, &sums, error);
    for (size_t i = 0; i < sums.bodies.count; i++)
        teams->regions.items[i].name =
            name_region(trace, teams->regions.items[i].place, sums.bodies.items[i]);
    ARRAY_SORT(&teams->regions, by_time);
    ARRAY_FREE(&sums.bodies);
    map_free(&sums.index);
    return measured;
}
