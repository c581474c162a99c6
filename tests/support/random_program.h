/* Generates the trace of a random valid MPI program, with its ideal runtime as a reference for the
 * replay. That is computed naively, from a list in each call of the calls that it depends on, and
 * shares no code with the replay. */
#ifndef TESTS_SUPPORT_RANDOM_PROGRAM_H
#define TESTS_SUPPORT_RANDOM_PROGRAM_H

#include <stdint.h>

struct random_program {
    char *script; /* for script_trace; the caller frees it */
    int64_t ideal_us, messages;
};

/* It has that many ranks, up to 64, or with 0 a few. Its times are rounded down to `tick_us`; above
 * 1 that makes many of them equal, and the ideal runtime is then not known. */
struct random_program random_program(uint64_t seed, int actions, int ranks, int tick_us);

/* A small generator that gives the same numbers everywhere. */
static inline int random_below(uint64_t *state, int limit)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (int)((*state >> 33) % (uint64_t)limit);
}

#endif
