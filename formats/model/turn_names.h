/* An event that takes turns with others on the processor's counters is three counters of a trace,
 * each named by one of these prefixes and the event. Its own name stays unused, so that nothing
 * takes the part that was counted for the whole. */
#ifndef FORMATS_MODEL_TURN_NAMES_H
#define FORMATS_MODEL_TURN_NAMES_H

#define TURN_COUNT "poptrace:in_turns:"
#define TURN_WANTED_NS "poptrace:wanted_ns:"   /* how long the thread ran */
#define TURN_COUNTED_NS "poptrace:counted_ns:" /* for how much of that the event had a counter */

#endif
