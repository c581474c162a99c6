/* The analyses that add up where a run's time goes. Each fills a zeroed result. */
#ifndef ANALYZER_PROFILE_PROFILE_H
#define ANALYZER_PROFILE_PROFILE_H

#include "analyzer/results/profile.h"
#include "analyzer/results/summary.h"
#include "analyzer/results/waits.h"

/* Of one routine; see struct completed_collective. */
struct collective_time {
    uint64_t instances;
    exact_sum transfer_ns, waiting_ns;
};

typedef ARRAY(struct collective_time) collective_times; /* by routine; may stop short */

/* collective_times.c. The task for a replay under causal rules. `focus` must outlive it. */
struct replay_task collective_times_task(const struct focus *focus, collective_times *times);

struct profile_request {
    const struct focus *focus;
    collective_times collectives; /* empty if the run could not be replayed */
    const struct waits *waits;    /* or NULL */
    bool maps_ranks; /* the matrix is finer, and the main functions have their time by rank */
};

/* profile.c */
bool profile_make(const struct trace *trace, const struct profile_request *request,
                  struct profile *profile, struct error *error);

/* kernels.c. Fills the profile's kernels and devices. With a region in focus, the work that is
 * launched within it counts. */
bool kernels_add(const struct trace *trace, const struct focus *focus, struct profile *profile,
                 struct error *error);

/* waits.c. The search for waits: waits_begin gives its task for a replay under WAIT_RULES, and
 * waits_end does the rest if `replayed`. In any case it frees the search but for `path`, which the
 * caller closes. Intermediate results stay within the trace's memory budget. */
struct wait_search {
    struct wait_request {
        struct focus focus;
        struct interval_log *log; /* for part 0 of the replay */
    } request;
    struct interval_log log, path; /* the second is from causes_critical_path */
    struct waits *waits;
};

struct replay_task waits_begin(struct wait_search *search, struct trace *trace,
                               const struct focus *focus, struct waits *waits, struct error *error);
bool waits_end(struct wait_search *search, bool replayed, struct error *error);

/* summary.c. Call summary_free even if it fails. */
bool summary_make(const struct trace *trace, const char *path, struct summary *summary,
                  struct error *error);
void summary_free(struct summary *summary);

#endif
