/* Chooses the span of a trace that is analysed. */
#ifndef ANALYZER_WINDOW_WINDOW_H
#define ANALYZER_WINDOW_WINDOW_H

#include "analyzer/window/iterations.h"

enum window_kind { WINDOW_DEFAULT, WINDOW_ALL, WINDOW_AUTO, WINDOW_RANGE };

struct window_request {
    enum window_kind kind;
    struct interval range;                    /* from the trace's start; INT64_MAX is its end */
    const char *region;                       /* or NULL */
    uint64_t first_iteration, last_iteration; /* from 1; 0 leaves that end open */
    const char *iteration_marker;             /* a pattern, or NULL */
    const struct focus
        *chosen; /* or NULL: a window of this trace, which replaces all but `region` */
};

struct window {
    struct focus focus;
    struct interval run;    /* from Init to Finalize, as far as the trace tells */
    bool runs_by_devices;   /* `run` is the span of their work, as nothing calls MPI */
    bool shortened;         /* a rank's events end before it did */
    bool avoids_gaps;       /* it was narrowed to where every rank recorded */
    bool has_gaps;          /* it includes time that some rank did not record */
    bool clipped;           /* the range asked for goes past the trace's end */
    struct iterations loop; /* with WINDOW_AUTO */
    size_t first_iteration, last_iteration; /* 0 if there is no period */
};

/* Call window_free only if it succeeds. */
bool window_choose(const struct trace *trace, const struct window_request *request,
                   struct window *window, struct error *error);

static inline void window_free(struct window *window)
{
    ARRAY_FREE(&window->loop.bounds_ns);
}

/* A name of NULL gives NO_ID. */
bool region_find(const struct trace *trace, const char *name, uint32_t *region,
                 struct error *error);

#endif
