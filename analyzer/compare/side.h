/* One side of a comparison: the figures of its runs, from traces or from what `analyze` saved. */
#ifndef ANALYZER_COMPARE_SIDE_H
#define ANALYZER_COMPARE_SIDE_H

#include "analyzer/study.h"

struct phase_time {
    uint32_t location; /* in side.locations */
    double time_s;     /* per thread */
};

struct outcome {
    double values[FIGURE_COUNT];
    bool partial; /* it lacks a part of the run */
    ARRAY(struct phase_time) phases;
};

/* A zeroed side is empty. */
struct side {
    struct outcome *items;
    size_t count, capacity;
    const struct outcome *reference; /* a run of the size that scalability refers to, or NULL */
    struct names locations, warnings;
    struct names options; /* under which its runs were analyzed: see study_describe */
};

/* `operand` is a trace or a saved file, or several with commas between. */
bool side_load(struct side *side, const char *operand, const struct study_request *request,
               struct error *error);
void side_free(struct side *side);

static inline bool same_size(const struct outcome *a, const struct outcome *b)
{
    return a->values[FIGURE_RANKS] == b->values[FIGURE_RANKS] &&
           a->values[FIGURE_THREADS] == b->values[FIGURE_THREADS];
}

static inline bool iterations_differ(const struct outcome *a, const struct outcome *b)
{
    double first = a->values[FIGURE_ITERATIONS], second = b->values[FIGURE_ITERATIONS];
    return first != second && !(isnan(first) && isnan(second));
}

/* NULL if it has none. */
const struct outcome *side_first_of_size(const struct side *side, const struct outcome *like);
bool side_has_one_size(const struct side *side);

#endif
