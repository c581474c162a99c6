/* One side of a comparison: the metrics of its runs, from traces or from what `analyze` saved. */
#ifndef ANALYZER_COMPARE_RESULT_SET_H
#define ANALYZER_COMPARE_RESULT_SET_H

#include "analyzer/study/study.h"

struct phase_time {
    uint32_t location; /* in the set's locations */
    double time_s;     /* per thread */
};

/* One run, with its metrics as `analyze` reports them. */
struct outcome {
    double values[METRIC_COUNT];
    bool partial; /* it lacks a part of the run */
    ARRAY(struct phase_time) phases;
};

/* A zeroed set is empty. */
struct result_set {
    struct outcome *items;
    size_t count, capacity;
    const struct outcome *reference; /* a run of the size that scalability refers to, or NULL */
    struct names locations, warnings;
    struct names options; /* under which its runs were analyzed: see study_describe */
    bool has_openmp;      /* in any of its runs */
};

/* `operand` is a trace or a saved file, or several with commas between. */
bool result_set_load(struct result_set *set, const char *operand,
                     const struct study_request *request, struct error *error);
void result_set_free(struct result_set *set);

static inline bool same_size(const struct outcome *a, const struct outcome *b)
{
    return a->values[METRIC_RANKS] == b->values[METRIC_RANKS] &&
           a->values[METRIC_THREADS] == b->values[METRIC_THREADS];
}

static inline bool iterations_differ(const struct outcome *a, const struct outcome *b)
{
    double first = a->values[METRIC_ITERATIONS], second = b->values[METRIC_ITERATIONS];
    return first != second && !(isnan(first) && isnan(second));
}

/* NULL if it has none. */
const struct outcome *result_set_first_of_size(const struct result_set *set,
                                               const struct outcome *like);
bool result_set_has_one_size(const struct result_set *set);

#endif
