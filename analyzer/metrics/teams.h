/* How the threads of each rank spent the focus: the terms of the OpenMP factors, and a line for
 * each parallel region. doc/threads.md defines them. */
#ifndef ANALYZER_METRICS_TEAMS_H
#define ANALYZER_METRICS_TEAMS_H

#include "analyzer/metrics/useful_time.h"
#include "analyzer/results/time_by_key.h"

/* All in thread time, summed over ranks, while the main thread is outside MPI. */
struct team_time {
    double available_ns, useful_ns;
    double uneven_ns; /* idle beyond the least idle thread of each visit */
};

struct parallel_region {
    place_id place;
    char *name;
    double visits, length_ns, tasks;
    struct team_time time;
};

/* It does not refer to the trace. */
struct teams {
    struct team_time serial, parallel;
    ARRAY(struct parallel_region) regions; /* by falling time */
    struct useful_time workers;            /* all but the main threads, together */
    double most_useful_ns;                 /* of one of them */
    struct time_by_key serial_work; /* of main threads outside regions, by the places around it */
};

/* The threads of each rank that compute. The caller frees the list. */
uint32_t *teams_count_threads(const struct trace *trace);

/* Whether the ranks have such threads beside the main one, or parallel regions. */
bool teams_exist(const struct trace *trace);

/* teams_free is due in any case. */
bool teams_measure(const struct trace *trace, const struct focus *focus, struct teams *teams,
                   struct error *error);
void teams_free(struct teams *teams);

/* Follows a thread into and out of parallel regions. Gives the place of the outermost, or 0. */
struct region_walk {
    place_id place;
    uint32_t depth;
};

static inline place_id region_walk_take(struct region_walk *walk, const struct trace *trace,
                                        const struct step *step)
{
    bool is_region = trace->routines.items[step->routine].construct == CONSTRUCT_PARALLEL;
    if (is_region && step->kind == STEP_ENTER && walk->depth++ == 0)
        walk->place = place_of_step(step);
    if (is_region && step->kind == STEP_LEAVE && walk->depth && --walk->depth == 0)
        walk->place = 0;
    return walk->place;
}

#endif
