/* Large synthetic traces, in the patterns of communication that stress a replay in different ways.
 *
 *     halo       a ring exchange and an Allreduce: four calls a step
 *     cube       an exchange of large messages with 26 neighbours, and an Allreduce; RANKS is a
 * cube all-to-all every rank posts a receive and a send for every other, and then waits for all
 *     wavefront  each rank of a square waits for two neighbours, and feeds the other two
 *     master     rank 0 serves all others, beginning with another one in each step
 *     eager      every rank sends round a ring, and only then posts its receive
 *     reduce     nothing but MPI_Reduce, in which only the root waits */
#ifndef TESTS_SUPPORT_SHAPES_H
#define TESTS_SUPPORT_SHAPES_H

#include "formats/model/trace.h"

/* The trace is not matched yet. NULL if there is no such shape. */
struct trace *shape_trace(const char *shape, size_t ranks, long steps, struct resources resources,
                          struct error *error);

#endif
