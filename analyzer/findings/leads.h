/* How far each thread is ahead of the slowest rank, as far as a lane takes that lead away.
 * step_may_await_progress says why it matters. */
#ifndef ANALYZER_FINDINGS_LEADS_H
#define ANALYZER_FINDINGS_LEADS_H

#include "analyzer/phases/balancing.h"
#include "simulator/replay/lanes.h"

/* A zeroed one keeps none. */
struct leads {
    size_t pairs;
    bool *are_open; /* by thread; the lengths of any other count as 0 */
    lane_pair *lengths_ns;
};

static inline struct leads leads_new(size_t threads, size_t pairs)
{
    return (struct leads){pairs, allocate(threads, sizeof(bool)),
                          allocate(threads * pairs, sizeof(lane_pair))};
}

static inline void leads_free(struct leads *leads)
{
    free(leads->are_open);
    free(leads->lengths_ns);
}

/* Adds that share of the lead in each lane. */
static inline void leads_add(const struct leads *leads, uint32_t thread, const lane_pair *shares,
                             double lead_ns)
{
    if (!(lead_ns > 0))
        return;
    lane_pair *own_ns = leads->lengths_ns + thread * leads->pairs;
    for (size_t i = 0; i < leads->pairs; i++)
        own_ns[i] = (leads->are_open[thread] ? own_ns[i] : pair_of(0)) + shares[i] * lead_ns;
    leads->are_open[thread] = true;
}

/* Takes what it can of the lead out of the step's lengths. A call that awaits no progress ends the
 * lead. */
static inline void leads_use(const struct leads *leads, uint32_t thread, const struct step *step,
                             lane_pair *lengths_ns)
{
    if (!leads->are_open || !leads->are_open[thread] || step->kind != STEP_CALL)
        return;
    lane_pair *own_ns = leads->lengths_ns + thread * leads->pairs;
    leads->are_open[thread] = step_may_await_progress(step);
    for (size_t i = 0; leads->are_open[thread] && i < leads->pairs; i++) {
        lane_pair left_ns = pair_max(lengths_ns[i] - own_ns[i], pair_of(0));
        own_ns[i] -= lengths_ns[i] - left_ns;
        lengths_ns[i] = left_ns;
    }
}

#endif
