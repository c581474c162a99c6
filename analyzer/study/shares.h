/* For `simulate --balance`: the share of the work that each rank should get, so that all finish
 * together. Each common phase is evened out by itself, and the rest of the work as one pool. */
#ifndef ANALYZER_STUDY_SHARES_H
#define ANALYZER_STUDY_SHARES_H

#include "analyzer/metrics/device_balance.h"
#include "analyzer/phases/balancing.h"
#include "analyzer/phases/instances.h"
#include "analyzer/results/simulation.h"

/* Of one rank in one pool. */
struct pool_work {
    double time_ns, instructions;
    uint64_t bursts;
    struct balancing change;
    double lacking_ns; /* to finish with the others */
    double lead_ns;    /* over the busiest rank */
};

struct balance {
    const struct trace *trace;
    const struct phases *phases;
    size_t pool_count;
    uint8_t pools[MAX_PHASES + 1]; /* by label: its own, or 0 */
    struct pool_work *work;        /* the caller frees it */
};

/* Without phases there is one pool. */
struct balance balance_new(const struct trace *trace, const struct phases *phases);

static inline struct pool_work *balance_work(const struct balance *balance, size_t rank,
                                             size_t label)
{
    return &balance->work[rank * balance->pool_count + balance->pools[label]];
}

/* Zeroes the work of those ranks. */
void balance_forget(struct balance *balance, size_t first_rank, size_t end_rank);

/* Once all work has been measured: sets the changes, and the shares of the result. */
void balance_choose(struct balance *balance, struct simulation_result *result);

/* After that, for a run with devices: adds their shares. Where they compute about as long as the
 * hosts, those become the ranks' shares too. If only some ranks have a device, the hosts stay as
 * they are.
 */
void balance_add_devices(struct balance *hosts, const struct device_time *devices,
                         const struct device_balance *balance, struct simulation_result *result);

#endif
