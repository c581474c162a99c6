/* Checks a trace that has just been read, by replaying it once. This counts its messages, turns
 * sends, receives and collectives without partners into warnings, and repairs the clocks. */
#ifndef SIMULATOR_MATCHING_MATCH_H
#define SIMULATOR_MATCHING_MATCH_H

#include "simulator/replay/replay.h"

/* Does nothing if the trace has TRACE_MATCHED, as most packs do. */
bool match_trace(struct trace *trace, struct error *error);

/* In place of that, after a replay with rules.checks that found no fault. */
void match_accept(struct trace *trace, const struct replay_report *report);

/* These fail with the reason: if the replay overflowed, and if reading or matching found that the
 * trace cannot be replayed. */
bool match_fits(const struct trace *trace, const struct replay_report *report, struct error *error);
bool match_allows_replay(const struct trace *trace, struct error *error);

/* Replays the trace to list its messages. */
message_lister match_list_messages;

#endif
