/* The ideal network for runs in which other threads than the main one call MPI, or compute while it
 * is in MPI.
 *
 * A trace does not say which thread of a rank waits for which. So they share one clock, and all
 * that they did keeps its order. The clock runs whenever the rank is outside MPI (rank_sweep.h),
 * and where any of its calls ends, the whole rank waits for what that call needs. */
#ifndef SIMULATOR_MODELS_IDEAL_RANKS_H
#define SIMULATOR_MODELS_IDEAL_RANKS_H

#include "simulator/replay/replay.h"

/* Its input is a struct focus, and its result a struct ideal_runtimes. */
extern const struct replay_analysis ideal_ranks;

#endif
