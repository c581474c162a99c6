/* Makes the timeline of a run. */
#ifndef ANALYZER_TIMELINE_TIMELINE_H
#define ANALYZER_TIMELINE_TIMELINE_H

#include "analyzer/results/run.h"
#include "analyzer/results/timeline.h"
#include "analyzer/window/window.h"
#include "formats/model/interval_log.h"

struct rank_range {
    uint64_t first, last; /* the second may be UINT64_MAX, for the last that there is */
};

struct timeline_request {
    const struct window_request *span; /* NULL for the whole trace */
    const struct rank_range *ranges;   /* none for all ranks */
    size_t range_count;
    size_t most_ranks; /* of more, an even choice gets rows */
    bool main_threads_only;
    size_t most_events; /* counts bursts, calls, samples, ends of messages and work on devices */
    size_t most_sums;   /* rows times slices */
    bool holds_most;    /* if not all events fit: as many as do, and not just a few iterations */
    bool matches;       /* messages and collectives, which takes a replay */
};

/* Makes run->timeline, and finds an instance of each of the run's findings. The run must have its
 * phases. `critical_path` is from causes_critical_path, or NULL. */
bool timeline_make(const struct trace *trace, const struct timeline_request *request,
                   struct interval_log *critical_path, struct run *run, struct error *error);

#endif
