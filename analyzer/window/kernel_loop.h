/* Finds the main loop of a run in the order in which one rank launches its kernels.
 * doc/structure.md gives the rules. */
#ifndef ANALYZER_WINDOW_KERNEL_LOOP_H
#define ANALYZER_WINDOW_KERNEL_LOOP_H

#include "analyzer/window/iterations.h"

/* Replaces `found`, which must have no bounds, if there is a loop. `pattern` is that of
 * --iteration-marker, or NULL; `matched` is set if it names a kernel of the rank. */
bool kernel_loop_find(const struct trace *trace, int32_t rank, struct interval within,
                      const char *pattern, bool *matched, struct iterations *found,
                      struct error *error);

#endif
