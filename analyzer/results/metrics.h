/* The metrics of an analysis, with their names. doc/metrics.md defines them. */
#ifndef ANALYZER_RESULTS_METRICS_H
#define ANALYZER_RESULTS_METRICS_H

#include "common/error.h"
#include "common/names.h"
#include "simulator/replay/focus.h"

#include <math.h>

enum metric {
    METRIC_RANKS,
    METRIC_THREADS,
    METRIC_NODES,
    METRIC_WINDOW_START,
    METRIC_RUNTIME,
    METRIC_IDEAL_RUNTIME,
    METRIC_REPLAYED,
    METRIC_USEFUL_AVG,
    METRIC_USEFUL_MAX,
    METRIC_USEFUL_TOTAL,
    METRIC_IO,
    METRIC_FLUSH,
    METRIC_POLL_GAPS,
    METRIC_UNCOUNTED,
    METRIC_INSTRUCTIONS,
    METRIC_CYCLES,
    METRIC_IPC,
    METRIC_FREQUENCY,
    METRIC_SPEEDUP,
    METRIC_GLOBAL,
    METRIC_PARALLEL,
    METRIC_MPI_PARALLEL,
    METRIC_LOAD_BALANCE,
    METRIC_ACROSS_NODES,
    METRIC_WITHIN_NODES,
    METRIC_COMMUNICATION,
    METRIC_SERIALIZATION,
    METRIC_TRANSFER,
    METRIC_OMP_PARALLEL,
    METRIC_OMP_SERIALIZATION,
    METRIC_OMP_LOAD_BALANCE,
    METRIC_OMP_SCHEDULING,
    METRIC_DEVICE_PARALLEL,
    METRIC_DEVICE_LOAD_BALANCE,
    METRIC_DEVICE_COMMUNICATION,
    METRIC_DEVICE_ORCHESTRATION,
    METRIC_COMPUTATION,
    METRIC_INSTRUCTION_SCALABILITY,
    METRIC_IPC_SCALABILITY,
    METRIC_FREQUENCY_SCALABILITY,
    METRIC_MESSAGES,
    METRIC_UNMATCHED,
    METRIC_ITERATIONS,
    METRIC_PERIOD,
    METRIC_DEVICES,
    METRIC_FLOP, /* from here to METRIC_BACK_END, formula files give them */
    METRIC_MEMORY_TRAFFIC,
    METRIC_VECTORIZATION,
    METRIC_RETIRING,
    METRIC_FRONT_END,
    METRIC_BAD_SPECULATION,
    METRIC_BACK_END,
    METRIC_FLOP_RATE,
    METRIC_INTENSITY,
    METRIC_ENERGY,
    METRIC_PACKAGE_ENERGY,
    METRIC_DRAM_ENERGY,
    METRIC_POWER,
    METRIC_FLOP_PER_WATT,
    METRIC_RESIDENT,
    METRIC_WORKING_SET,
    METRIC_COUNT
};

enum unit {
    UNIT_COUNT,
    UNIT_AMOUNT, /* a number of any size, shown with three digits */
    UNIT_SECONDS,
    UNIT_BYTES,
    UNIT_JOULES,
    UNIT_WATTS,
    UNIT_RATIO,
    UNIT_SHARE,
    UNIT_EFFICIENCY, /* a share that has a colour */
    UNIT_FLAG,
    UNIT_TEXT,
};

struct metric_definition {
    const char *key; /* in JSON and CSV */
    const char *label;
    enum unit unit;
};

extern const struct metric_definition metric_table[METRIC_COUNT];

/* `count` iterations from `first` on. */
struct iteration {
    size_t first, count;
    double start_s, runtime_s, useful_avg_s, useful_max_s;
};

/* One column of the table. It owns its strings. */
struct run {
    char *trace;
    char origin[2048];              /* what recorded it, and how */
    double values[METRIC_COUNT];    /* NAN where there is no metric */
    uint32_t reasons[METRIC_COUNT]; /* why not: an id in `reason_texts`, or NO_ID */
    struct names reason_texts;
    struct names warnings;
    struct names notes; /* what a reader should know, although nothing is wrong */
    bool complete;
    bool partial;   /* the window is not the run's, so its size says nothing about scaling */
    bool projected; /* not measured */
    struct focus focus;
    ARRAY(struct iteration) iterations;
    struct names counter_names;
    ARRAY(double) counter_totals; /* over all useful time; NAN if too little was counted */
    struct teams *teams;          /* NULL without threads */
    struct sensors *sensors;      /* NULL for a region */

    /* What a study adds and owns, or NULL. */
    struct phases *phases;
    struct timelines *timelines;
    struct histogram *histogram;
    struct profile *profile;
    struct waits *waits;
    struct findings *findings;
};

enum scaling { SCALING_AUTO, SCALING_STRONG, SCALING_WEAK };

/* The limits of one core, or zeros. */
struct roof {
    double flop_per_s, bytes_per_s;
};

enum model { MODEL_MULTIPLICATIVE, MODEL_ADDITIVE };

struct series {
    struct run *items;
    size_t count, capacity;
    enum scaling scaling;
    bool scaling_was_guessed;
    enum model model;
    char options[512]; /* those that decide what the metrics mean, as they are typed */
    struct roof roof;
    struct names titles;           /* one per run, all different */
    struct projection *projection; /* a study's, or NULL */
};

bool run_init(struct run *run, const char *trace);
void run_free(struct run *run);
void series_free(struct series *series);

/* How long a stretch the events cover: less than the runtime past --max-size. */
static inline double events_span_s(const double *values)
{
    return fmin(values[METRIC_REPLAYED], values[METRIC_RUNTIME]);
}

static inline bool events_stop_early(const double *values)
{
    return events_span_s(values) < values[METRIC_RUNTIME];
}

void run_withhold(struct run *run, enum metric metric, const char *reason);

/* NULL if the metric is there, or does not apply. */
const char *run_reason(const struct run *run, enum metric metric);

void lines_add(struct names *lines, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
