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
    ARRAY(struct phase_time) phases;
};

/* A zeroed side is empty. */
struct side {
    struct outcome *items;
    size_t count, capacity;
    struct names locations, warnings;
};

/* `operand` is a trace or a saved file, or several with commas between. */
bool side_load(struct side *side, const char *operand, const struct study_request *request,
               struct error *error);
void side_free(struct side *side);

#endif
