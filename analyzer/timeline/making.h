/* What the files that make a timeline share. A walk sums the rows over slices of time. That shows
 * which spans can have all their events held, and a second walk collects those. A replay then ties
 * the rows together. */
#ifndef ANALYZER_TIMELINE_MAKING_H
#define ANALYZER_TIMELINE_MAKING_H

#include "analyzer/results/findings.h"
#include "analyzer/timeline/timeline.h"
#include "common/buffer.h"

/* Over all rows. */
struct slice_total {
    uint64_t events;
    int64_t mpi_ns;
};

/* A rank whose streams have rows, which follow one another. */
struct streamed_rank {
    int32_t rank;
    size_t first_row, rows;
};

/* Times here are those of the trace. */
struct making {
    const struct trace *trace;
    const struct timeline_request *request;
    struct run *run;
    struct timeline *timeline;
    /* By site, the innermost function of its path that is the application's own, or else its own
     * function. Empty if the trace has no samples. */
    id_array own_functions;
    uint32_t *row_of_thread; /* NO_ID for one that has none */
    struct map stream_rows;  /* from a stream and a level to its row + 1 */
    ARRAY(struct streamed_rank) streamed;
    ARRAY(struct slice_total) totals;
    span_list held; /* joined */
    struct map activity_ids, path_index;
    id_array site_paths; /* 0 until it is needed */
};

/* The start of the input of each walk and replay here, and a view of it. */
struct rows_input {
    int64_t origin_ns;
    const uint32_t *row_of_thread;
    const struct interval *held;
    size_t held_count;
};

byte_array rows_input_put(const struct making *making);
struct rows_input rows_input_take(const struct trace *trace, const void **at);

static inline struct interval interval_shifted(struct interval time, int64_t by_ns)
{
    return (struct interval){time.from_ns + by_ns, time.to_ns + by_ns};
}

/* The id of the activity, which is added if it is new. Its name must be in timeline.texts. */
uint32_t activity_add(struct making *making, struct activity activity);

/* activities.c */
id_array own_functions_of(const struct call_tree *tree);

/* As activity_add, for one that a walk has found, which names it as activities.h says. */
uint32_t activity_adopt(struct making *making, struct activity found);

/* sums.c. Fills the rows' parts, `totals`, and the instances of the findings. */
bool sums_make(struct making *making, struct error *error);

/* spans.c. Fills `held`, and the timeline's spans. */
bool spans_choose(struct making *making, struct error *error);

/* events.c */
bool events_collect(struct making *making, struct error *error);

/* links.c. The messages and collectives; and the critical path. */
bool links_match(struct making *making, struct error *error);
void links_add_critical_path(struct making *making, struct interval_log *path);

/* paths.c. Both give an id in timeline.paths. */
uint32_t path_add(struct making *making, uint32_t parent, const char *text);
uint32_t path_of_site(struct making *making, uint32_t site);

/* devices.c. As sums_make, after which the first is called, and events_collect. */
bool devices_sum(struct making *making, struct error *error);
bool devices_collect(struct making *making, struct error *error);

#endif
