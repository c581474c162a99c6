/* Times a short loop of fixed work on the main thread's core. Without hardware counters, that is
 * the only sign of a core that is slow without being taken away, as when its other hardware thread
 * is busy. */
#ifndef TRACER_CORE_CORE_PACE_H
#define TRACER_CORE_CORE_PACE_H

#include <stdint.h>

/* Takes about a microsecond, and is safe in a signal handler. */
void core_pace_test(void);

/* The mean picoseconds of the tests since the last call, or 0 if there was none. */
uint64_t core_pace_take(void);

#endif
