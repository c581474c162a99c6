/* A replay carries a vector of clocks, with one lane for each scenario. The lanes are doubles that
 * hold whole nanoseconds, as every processor has vector instructions for those. They are exact up
 * to 104 days, so a model counts them from an origin near its window. */
#ifndef SIMULATOR_REPLAY_LANES_H
#define SIMULATOR_REPLAY_LANES_H

#include "formats/model/trace.h"

/* Two lanes, on which + - and * work as one instruction. A vector of lanes is an array of pairs. */
typedef double lane_pair __attribute__((vector_size(16), aligned(8)));

enum { MOST_LANES = 24, MOST_PAIRS = MOST_LANES / 2 };

#define LANE(pairs, lane) ((pairs)[(lane) / 2][(lane) % 2])

/* Earlier than any time. */
#define NO_LANE_TIME (-1e30)

static inline size_t pairs_for(size_t lanes)
{
    return (lanes + 1) / 2;
}

static inline lane_pair pair_of(double value)
{
    return (lane_pair){value, value};
}

static inline lane_pair pair_max(lane_pair a, lane_pair b)
{
#ifdef __SSE2__
    return __builtin_ia32_maxpd(a, b);
#else
    return (lane_pair){MAXIMUM(a[0], b[0]), MAXIMUM(a[1], b[1])};
#endif
}

/* A length in whole nanoseconds, and not below 0. Adding 2^52 pushes the fraction out of a double.
 * That alone would round a half to the even number, and the small term makes it round up. */
static inline lane_pair pair_rounded(lane_pair length_ns)
{
    return pair_max(length_ns, pair_of(0)) + 0x1p-20 + 0x1p52 - 0x1p52;
}

static inline int64_t lane_ns(double time_ns)
{
    return (int64_t)CLAMP(time_ns, -(double)MAX_TIME_NS, (double)MAX_TIME_NS);
}

/* The empty statement keeps the compiler from calling memcpy, which is slower for a few pairs. */
static inline void lanes_copy(lane_pair *to, const lane_pair *from, size_t pairs)
{
    for (size_t i = 0; i < pairs; i++) {
        to[i] = from[i];
        __asm__("");
    }
}

static inline void lanes_fill(lane_pair *lanes, double value, size_t pairs)
{
    for (size_t i = 0; i < pairs; i++)
        lanes[i] = pair_of(value);
}

#endif
