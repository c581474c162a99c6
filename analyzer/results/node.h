/* What goes on within the nodes of a run: its threads, its memory and its power. */
#ifndef ANALYZER_RESULTS_NODE_H
#define ANALYZER_RESULTS_NODE_H

#include "analyzer/results/time_by_key.h"
#include "formats/model/totals.h"

/* A team is the threads of one rank. Its times are summed over its threads and over all ranks, and
 * cover only the time in which the rank is outside MPI. */
struct team_time {
    double available_ns, useful_ns;
    double uneven_ns; /* what the threads worked less than the busiest, in each visit */
};

struct parallel_region {
    place_id place;
    char *name;
    double visits, length_ns, tasks;
    struct team_time time;
};

/* The terms of TALP's OpenMP factors. They divide all the time of all threads, and take that in MPI
 * like useful time. */
struct talp_times {
    double active_ns;     /* computing, or in MPI or file I/O */
    double serial_ns;     /* idle outside parallel regions */
    double uneven_ns;     /* idle in one, beyond its least idle thread */
    double scheduling_ns; /* the rest */
};

struct teams {
    bool is_openmp;        /* some rank has a parallel region */
    bool has_overlap;      /* on some rank, other threads change its time outside MPI, */
    int64_t most_shift_ns; /* by up to this much in all */
    bool has_own_visits; /* a worker enters or leaves the focus's region without its main thread */
    struct talp_times talp;
    struct team_time serial, parallel;     /* outside and inside parallel regions */
    ARRAY(struct parallel_region) regions; /* by falling time */
    struct useful_time workers;            /* all but the main threads, together */
    double most_useful_ns;                 /* of any one worker */
    struct time_by_key serial_work;        /* bursts outside regions, by the places around them */
};

#define NOTABLE_OVERLAP 0.05 /* of the runtime */

/* Whether other threads do so much that the main ones do not show where the ranks lose time. */
static inline bool teams_overlap_notably(const struct teams *teams, double runtime_ns)
{
    return (double)teams->most_shift_ns > NOTABLE_OVERLAP * runtime_ns;
}

struct run;
bool run_overlaps_notably(const struct run *run);

/* Why the analyses that follow the main threads do not fit such a run. */
#define MAIN_THREADS_MISLEAD "each rank's main thread, which here does not set the pace"

struct large_mapping {
    int32_t rank;
    char name[128];
    double resident_bytes; /* the peak */
    double touched_bytes;  /* the median over the sampling intervals */
};

enum curve { CURVE_RESIDENT, CURVE_WORKING_SET, CURVE_PACKAGE_POWER, CURVE_DRAM_POWER, CURVES };
enum { CURVE_POINTS = 200 };

/* Sizes are those of the largest rank at each time, and power is that of all nodes. */
struct sensors {
    double curves[CURVES][CURVE_POINTS];  /* over the window, in even steps; NAN where unknown */
    ARRAY(struct large_mapping) mappings; /* by falling size */
};

#endif
