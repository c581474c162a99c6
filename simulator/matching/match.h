/* What every freshly read trace goes through: its messages and collectives are matched once, what
 * does not fit becomes a warning, and clocks that disagree are repaired. */
#ifndef SIMULATOR_MATCHING_MATCH_H
#define SIMULATOR_MATCHING_MATCH_H

#include "simulator/replay/replay.h"

/* Does nothing to a trace that is linked already, such as a pack. */
bool match_trace(struct trace *trace, struct error *error);

/* Reads the trace, which may have any fault. */
typedef bool link_venture(void *context);

/* The same, and where a core is free `work` runs meanwhile. Its result `stands` if it succeeded and
 * linking found nothing but the number of messages. */
bool match_beside(struct trace *trace, link_venture *work, void *context, bool *stands,
                  struct error *error);

message_lister match_list_messages;

#endif
