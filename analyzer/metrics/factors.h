/* The definitions of the efficiency factors of one run, with a function for each. */
#ifndef ANALYZER_METRICS_FACTORS_H
#define ANALYZER_METRICS_FACTORS_H

#include "analyzer/results/run.h"

/* The sums over a run from which its factors follow. The MPI factors look at the main threads,
 * whose "work" is their useful time, or in a run with threads all the time that their rank is
 * outside MPI. */
struct totals {
    double runtime_ns;
    double work_avg_ns, work_max_ns; /* over ranks; the average weighs each by its threads */
    double work_total_s;
    double busiest_node_ns;               /* the average work on the node where that is highest */
    const char *why_no_nodes;             /* or NULL */
    double useful_avg_s, useful_total_ns; /* of all threads */
    const struct teams *teams;            /* NULL without threads */
    const char *why_no_threads;           /* or NULL */

    /* Of the part that the events cover. It is shorter than the run if they stop early. */
    struct {
        double runtime_ns, work_max_ns, ideal_ns;
        double without_io_ns; /* the ideal runtime if file I/O took no time; NAN if it has none */
        const char *why_not;  /* or NULL */
    } replay;

    struct device_totals {
        double count;
        double kernels_avg_ns, kernels_max_ns; /* time in kernels, over devices */
        double busy_max_ns;                    /* the same with copies */
        double calls_ns; /* useful time of all threads in the runtime; NAN if it was not recorded */
    } devices;
};

/* Sets each metric whose row in metrics.def names a function. */
void factors_compute(const struct totals *totals, struct run *run);

#endif
