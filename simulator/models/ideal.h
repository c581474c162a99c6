/* The runtime on an ideal network, with no latency and unlimited bandwidth: a replay in which an
 * MPI call takes no time except to wait for other calls. */
#ifndef SIMULATOR_MODELS_IDEAL_H
#define SIMULATOR_MODELS_IDEAL_H

#include "simulator/replay/focus.h"
#include "simulator/replay/replay.h"

struct ideal_runtimes {
    int64_t with_io_ns, without_io_ns; /* the second has file I/O take no time either */
};

/* If the focus has a region, the result is the longest total time that any rank spends in it. Each
 * visit to the region then starts at its recorded time.
 *
 * Without `by_rank`, a rank's time is its main thread's. With it, all threads of a rank share a
 * clock (ideal_ranks.h), which takes longer to replay. */
bool ideal_runtime(const struct trace *trace, const struct rules *rules, const struct focus *focus,
                   bool by_rank, struct ideal_runtimes *runtimes, struct replay_report *report,
                   struct error *error);

#endif
