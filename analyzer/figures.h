/* The figures of an analysis, with their names. doc/metrics.md defines them. */
#ifndef ANALYZER_FIGURES_H
#define ANALYZER_FIGURES_H

#include "formats/base/error.h"
#include "formats/base/names.h"
#include "simulator/focus.h"

#include <math.h>

enum figure {
    FIGURE_RANKS,
    FIGURE_THREADS,
    FIGURE_NODES,
    FIGURE_WINDOW_START,
    FIGURE_RUNTIME,
    FIGURE_IDEAL_RUNTIME,
    FIGURE_REPLAYED,
    FIGURE_USEFUL_AVG,
    FIGURE_USEFUL_MAX,
    FIGURE_USEFUL_TOTAL,
    FIGURE_IO,
    FIGURE_FLUSH,
    FIGURE_POLL_GAPS,
    FIGURE_UNCOUNTED,
    FIGURE_INSTRUCTIONS,
    FIGURE_CYCLES,
    FIGURE_IPC,
    FIGURE_FREQUENCY,
    FIGURE_SPEEDUP,
    FIGURE_GLOBAL,
    FIGURE_PARALLEL,
    FIGURE_MPI_PARALLEL,
    FIGURE_LOAD_BALANCE,
    FIGURE_ACROSS_NODES,
    FIGURE_WITHIN_NODES,
    FIGURE_COMMUNICATION,
    FIGURE_SERIALIZATION,
    FIGURE_TRANSFER,
    FIGURE_OMP_PARALLEL,
    FIGURE_OMP_SERIALIZATION,
    FIGURE_OMP_LOAD_BALANCE,
    FIGURE_OMP_SCHEDULING,
    FIGURE_DEVICE_PARALLEL,
    FIGURE_DEVICE_LOAD_BALANCE,
    FIGURE_DEVICE_COMMUNICATION,
    FIGURE_DEVICE_ORCHESTRATION,
    FIGURE_COMPUTATION,
    FIGURE_INSTRUCTION_SCALABILITY,
    FIGURE_IPC_SCALABILITY,
    FIGURE_FREQUENCY_SCALABILITY,
    FIGURE_MESSAGES,
    FIGURE_UNMATCHED,
    FIGURE_ITERATIONS,
    FIGURE_PERIOD,
    FIGURE_DEVICES,
    FIGURE_FLOP, /* from here to FIGURE_BACK_END, formula files give them */
    FIGURE_MEMORY_TRAFFIC,
    FIGURE_VECTORIZATION,
    FIGURE_RETIRING,
    FIGURE_FRONT_END,
    FIGURE_BAD_SPECULATION,
    FIGURE_BACK_END,
    FIGURE_FLOP_RATE,
    FIGURE_INTENSITY,
    FIGURE_ENERGY,
    FIGURE_PACKAGE_ENERGY,
    FIGURE_DRAM_ENERGY,
    FIGURE_POWER,
    FIGURE_FLOP_PER_WATT,
    FIGURE_RESIDENT,
    FIGURE_WORKING_SET,
    FIGURE_COUNT
};

enum figure_unit {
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

struct figure_name {
    const char *key; /* in JSON and CSV */
    const char *label;
    enum figure_unit unit;
};

extern const struct figure_name figure_names[FIGURE_COUNT];

/* `count` iterations from `first` on. */
struct iteration {
    size_t first, count;
    double start_s, runtime_s, useful_avg_s, useful_max_s;
};

/* One column of the table. It owns its strings. */
struct run {
    char *trace;
    char origin[2048];              /* what recorded it, and how */
    double values[FIGURE_COUNT];    /* NAN where there is no figure */
    uint32_t reasons[FIGURE_COUNT]; /* why not: an id in `reason_texts`, or NO_ID */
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
    char options[512]; /* those that decide what the figures mean, as they are typed */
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
    return fmin(values[FIGURE_REPLAYED], values[FIGURE_RUNTIME]);
}

static inline bool events_stop_early(const double *values)
{
    return events_span_s(values) < values[FIGURE_RUNTIME];
}

void run_withhold(struct run *run, enum figure figure, const char *reason);

/* NULL if the figure is there, or does not apply. */
const char *run_reason(const struct run *run, enum figure figure);

void lines_add(struct names *lines, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
