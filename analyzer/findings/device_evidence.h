/* Where the devices of a run lose time, as findings cite it. */
#ifndef ANALYZER_FINDINGS_DEVICE_EVIDENCE_H
#define ANALYZER_FINDINGS_DEVICE_EVIDENCE_H

#include "analyzer/metrics/device_balance.h"
#include "analyzer/results/findings.h"
#include "analyzer/results/time_by_key.h"

/* The bursts of all launching threads between two places, as far as their rank's queue was empty.
 */
struct idle_stretch {
    place_id before, after;
    place_id call; /* of the runtime, if they lie in one; else 0 */
    double idle_ns;
    bool recurs; /* on some rank */
};

/* The part of a stretch's idle time that lies in one function. */
struct idle_use {
    uint32_t stretch, node;
    double idle_ns;
};

enum { MOST_IDLE_FIXES = 4 };

/* How much of a stretch's idle time each fix removes. */
struct idle_shares {
    place_id before, after;
    double of_fix[MOST_IDLE_FIXES];
};

/* Compares the first launch of a kernel on each device, the second on each, and so on. */
struct launch_lengths {
    double all_ns;     /* of those that were compared */
    double longest_ns; /* the sum of the longest of each round */
};

/* All zeros for a run without the factors of devices. */
struct device_evidence {
    size_t count;
    struct device_time *devices;
    struct device_balance balance;
    bool has_waiting;               /* in the collectives of some device */
    bool has_other_launchers;       /* some stretches are not of a main thread */
    struct time_by_key kernels;     /* by (device, name) */
    struct time_by_key copies;      /* the time that no kernel overlaps, by (name, site) */
    struct map copied_bytes;        /* likewise */
    struct map launch_sites;        /* from a name to its first known site */
    struct launch_lengths *lengths; /* by name */
    double launches;
    struct coverage *any_busy; /* by rank: when some device works that it alone uses */
    struct time_by_key waits;  /* in calls that may wait, by (the burst's end, the call) */
    ARRAY(struct idle_stretch) stretches;
    ARRAY(struct idle_use) uses;
    double *idle_ns;     /* by rank: of its stretches */
    double *overhead_ns; /* by rank: short calls of the runtime while its queue is empty */

    ARRAY(struct idle_shares) shares; /* the findings set these for the replay */
};

/* Adds nodes to `code`. Call device_evidence_free even if it fails. */
bool device_evidence_gather(const struct trace *trace, const struct run *run,
                            struct device_evidence *evidence, struct code_tree *code,
                            struct error *error);
void device_evidence_free(struct device_evidence *evidence);

#endif
