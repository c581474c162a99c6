#include "analyzer/metrics/teams.h"

#include "common/progress.h"
#include "formats/model/site_text.h"

#include <math.h>

struct worker {
    struct cursor cursor;
    bool more;
    int64_t useful_ns;  /* in the focus */
    int64_t segment_ns; /* in the current segment, while the main thread was outside MPI */
};

struct team {
    const struct trace *trace;
    struct teams *teams;
    struct map index; /* place to region + 1 */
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
                useful_time_add_burst(&team->teams->workers, window, &worker->cursor);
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

static struct parallel_region *find_region(struct team *team, place_id place)
{
    const struct trace *trace = team->trace;
    uint64_t known = map_get(&team->index, place, team->body);
    if (known)
        return &team->teams->regions.items[known - 1];
    const char *name = names_text(&trace->routine_names,
                                  team->body ? team->body : place_routine(place)),
               *line = strchr(name, '@');
    struct site_text site = site_text(&trace->tree, place_site(place));
    name = place_site(place) ? site.text : line ? line + 1 : name;
    ARRAY_PUSH(&team->teams->regions, (struct parallel_region){place, allocated(strdup(name))});
    map_put(&team->index, place, team->body, team->teams->regions.count);
    return ARRAY_LAST(&team->teams->regions);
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
    add_time(place ? &team->teams->parallel : &team->teams->serial, time);
    struct parallel_region *region =
        place && team->outside_mpi_ns ? find_region(team, place) : NULL;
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
            time_by_key_add(&team->teams->serial_work, burst.before, burst.after,
                            (double)serial_ns);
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

/* `next` gives for each thread the next one of its rank, or 0 after the last. */
static bool measure_rank(struct team *team, const uint32_t *next, size_t rank,
                         const struct focus *focus, struct error *error)
{
    const struct trace *trace = team->trace;
    team->workers.count = 0;
    for (uint32_t i = next[rank]; i; i = next[i]) {
        ARRAY_EXTEND(&team->workers, team->workers.count + 1);
        ARRAY_LAST(&team->workers)->cursor = cursor_open(trace, &trace->threads.items[i], error);
    }
    FOR_EACH (struct worker, worker, &team->workers)
        worker->more = cursor_next(&worker->cursor);
    bool walked = walk_main(team, &trace->threads.items[rank], focus, error);
    FOR_EACH (struct worker, worker, &team->workers) {
        team->teams->most_useful_ns = fmax(team->teams->most_useful_ns, (double)worker->useful_ns);
        walked &= cursor_close(&worker->cursor);
    }
    return walked;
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
    struct team team = {.trace = trace, .teams = teams};
    uint32_t *next = allocate(trace->threads.count, sizeof *next);
    bool measured = true;
    for (size_t i = trace->ranks.count; i < trace->threads.count; i++) {
        if (thread_computes(trace, &trace->threads.items[i])) {
            next[i] = next[trace->threads.items[i].rank];
            next[trace->threads.items[i].rank] = (uint32_t)i;
        }
    }
    progress_stage("measuring threads", trace_steps(trace));
    for (size_t rank = 0; measured && rank < trace->ranks.count; rank++)
        measured = !rank_is_present(trace, rank) || measure_rank(&team, next, rank, focus, error);
    ARRAY_SORT(&teams->regions, by_time);
    ARRAY_FREE(&team.workers);
    map_free(&team.index);
    free(next);
    return measured;
}
