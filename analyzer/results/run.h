/* The results of the analyses, for one run and for a series of runs. */
#ifndef ANALYZER_RESULTS_RUN_H
#define ANALYZER_RESULTS_RUN_H

#include "analyzer/results/metrics.h"
#include "common/error.h"
#include "common/names.h"
#include "simulator/replay/focus.h"

#include <math.h>

/* `count` iterations of the main loop, from number `first` on. */
struct iteration {
    size_t first, count;
    double start_s, runtime_s;
    double work_avg_s, work_max_s; /* a rank's time outside MPI; the average is over threads */
    double useful_avg_s;           /* of all threads */
};

/* How a run was made and recorded. What the trace does not tell is empty. */
struct background {
    char format[64], producer[128], command[1024], date[64], cpu_name[256], mpi_library[256];
    char nodes[256]; /* the names of the first few */
    struct core_sharing {
        size_t threads, cores; /* of the fullest node that had too few cores; or zeros */
        bool are_bound;        /* each rank is known to have had cores of its own */
    } sharing;
};

/* One column of the POP table. It owns all that it points to, and does not refer to the trace. */
struct run {
    char *trace; /* the path */
    struct background background;
    char label[128]; /* from `record --label`, or empty */
    double workload; /* the size of its problem, over that of the reference */
    struct focus focus;
    uint64_t eager_limit_bytes; /* for its replays */
    bool complete;
    bool leaves_out_pauses; /* its window has none of the time in which measurement was off */
    bool runs_by_devices;   /* it calls no MPI, so its whole run is the span of their work */
    bool is_unmatched; /* it is incomplete only because --memory was too small to match its messages
                        */
    bool partial;      /* the trace lacks ranks or the run's end, so totals cannot be compared */
    bool only_totals;  /* it was recorded with --summary, and so has no phases and no timeline */
    bool projected;    /* not measured */
    const char *device_replay_gap; /* why a replay misses what faster devices would do; or NULL */
    size_t ranks_without_devices;  /* where others have some */
    struct names warnings;
    struct names notes; /* what a reader should know, although nothing is wrong */

    double values[METRIC_COUNT]; /* NAN where there is none; factors are multiplicative */
    char *reasons[METRIC_COUNT]; /* why a value is NAN; NULL if the metric does not apply */
    ARRAY(float)
    work_s; /* by rank, the time that load balance compares; NAN for one that is missing */
    ARRAY(struct iteration) iterations;
    struct {
        size_t iterations; /* in the window; 0 if none was found, or sought */
        size_t all;        /* in the whole loop */
        size_t first;      /* the number of the first, if the window was chosen by them */
        bool counts_few;   /* most calls at its place do not count as an iteration */
        struct interval span;
        char place[1024];
    } loop;                        /* the main loop */
    double trace_s, trace_speedup; /* of the whole trace, with what the window leaves out */
    char iteration_marker[1024];   /* the call by which they are counted */
    double whole_s;                /* from MPI_Init to MPI_Finalize, whatever the window */
    char processor[256];           /* NOTE_PROCESSOR, or empty */
    char why_no_counters[512];     /* NOTE_NO_COUNTERS, or empty */
    struct names counter_names;
    ARRAY(double) counter_totals; /* over all useful time; NAN if too little was counted */

    /* Each is NULL unless its analysis has run. */
    struct teams *teams;     /* only for a run with threads */
    struct sensors *sensors; /* not for a region */
    struct phases *phases;
    struct timeline *timeline;
    struct histogram *histogram;
    struct profile *profile;
    struct waits *waits;
    struct findings *findings;
};

void run_init(struct run *run, const char *trace);
void run_free(struct run *run);

/* Says that the metric cannot be given, and why. The reason may be NULL. */
void run_withhold(struct run *run, enum metric metric, const char *reason);

/* How much time the events cover. Past --max-size that is less than the runtime. */
static inline double events_span_s(const double *values)
{
    return fmin(values[METRIC_REPLAYED], values[METRIC_RUNTIME]);
}

static inline bool events_stop_early(const double *values)
{
    return events_span_s(values) < values[METRIC_RUNTIME];
}

struct projected_factor {
    enum metric metric;
    const char *model;       /* how 1 / factor grows with the number of threads */
    double value, fit_error; /* the second is the root mean square of the residuals */
    double low, high;        /* over the models that fit about as well */
};

/* The factors at a size that was not run. */
struct projection {
    struct run run;                         /* its metrics alone */
    ARRAY(struct projected_factor) factors; /* the lowest first */
};

enum scaling { SCALING_AUTO, SCALING_STRONG, SCALING_WEAK };

/* The last two have the same formulas: see doc/threads.md. */
enum model { MODEL_MULTIPLICATIVE, MODEL_ADDITIVE, MODEL_TALP, MODEL_BASICANALYSIS };

/* As --model takes it. */
const char *model_name(enum model model);

static inline bool model_is_talps(enum model model)
{
    return model == MODEL_TALP || model == MODEL_BASICANALYSIS;
}

/* The peak rates of one core, for the roofline; or zeros. */
struct roof {
    double flop_per_s, bytes_per_s;
};

/* The runs of one command, by rising threads. */
struct series {
    struct run *items;
    size_t count, capacity;
    size_t reference; /* the run that scalability is relative to */
    enum scaling scaling;
    bool scaling_was_guessed;
    bool has_workloads; /* the user gave them */
    enum model model;
    char options[512]; /* those that decide what the metrics mean, as they are typed */
    struct roof roof;
    struct names titles;           /* one per run, all different */
    struct projection *projection; /* or NULL */

    char scope[1100]; /* the one phase or region that it covers, as "phase 2 (solve)"; or empty */
    uint32_t phase;   /* the id of that phase, or 0 */
    char name[1024];  /* of that phase or region */
    struct series *scopes; /* with --per: the tables of the main phases or regions */
    size_t scope_count;
};

void series_free(struct series *series);

static inline const struct run *series_reference(const struct series *series)
{
    return &series->items[series->reference];
}

static inline const char *title_of(const struct series *series, size_t run)
{
    return names_text(&series->titles, run);
}

/* The value that users are given: for a factor, that of the model which they chose. */
double reported(const struct series *series, const struct run *run, enum metric metric);

bool run_has_openmp(const struct run *run);

/* What users are shown as its name. */
const char *label_of(const struct series *series, enum metric metric);

/* Ends the warning that a report leaves out where a finding says the same. */
#define BY_PREEMPTIONS "with preemptions (more busy processes than cores?)"

/* Adds a warning or a note, unless the same one is there already. */
void lines_add(struct names *lines, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
