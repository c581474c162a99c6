/* Checks a trace that has just been read, by replaying it once. This counts its messages, turns
 * sends, receives and collectives without partners into warnings, and repairs the clocks. */
#ifndef SIMULATOR_MATCHING_MATCH_H
#define SIMULATOR_MATCHING_MATCH_H

#include "simulator/replay/replay.h"

/* Does nothing if the trace has TRACE_MATCHED, as most packs do. */
bool match_trace(struct trace *trace, struct error *error);

/* An analysis that is started before the trace has been checked. It must only read the trace, and
 * must survive any inconsistency in it. */
typedef bool speculative_work(void *context);

/* match_trace, which saves time by running `work` on a second thread meanwhile, if --jobs allows.
 * `*is_valid` is true if `work` ran and succeeded, and matching found no fault that could change
 * its result. Otherwise the caller must do that work again. */
bool match_beside(struct trace *trace, speculative_work *work, void *context, bool *is_valid,
                  struct error *error);

/* Replays the trace to list its messages. */
message_lister match_list_messages;

#endif
