/* What the two models of the ideal network share. Both have two lanes, with and without the time of
 * file I/O, which count from the window's start. */
#ifndef SIMULATOR_MODELS_IDEAL_CLOCK_H
#define SIMULATOR_MODELS_IDEAL_CLOCK_H

#include "simulator/models/ideal.h"

enum { LANE_WITH_IO, LANE_WITHOUT_IO, IDEAL_LANES };

/* It is ever earlier than the recorded time, as calls take less. */
struct ideal_clock {
    lane_pair now_ns;
    lane_pair inside_ns; /* how much of it has passed within the focus */
};

/* The latest entry of the calls that a step needs. */
struct awaited_calls {
    int64_t real_ns; /* as recorded, or NO_TIME if it needs none */
    lane_pair ideal_ns;
};

#define NOTHING_AWAITED ((struct awaited_calls){NO_TIME, {NO_LANE_TIME, NO_LANE_TIME}})

static inline void ideal_clock_pass(struct ideal_clock *clock, lane_pair length_ns)
{
    clock->now_ns += length_ns;
    clock->inside_ns += length_ns;
}

static inline void ideal_clock_wait(struct ideal_clock *clock, lane_pair until_ns)
{
    ideal_clock_pass(clock, pair_max(until_ns - clock->now_ns, pair_of(0)));
}

static inline lane_pair kept_in_lanes(struct kept_time kept)
{
    return (lane_pair){(double)kept.all_ns, (double)(kept.all_ns - kept.io_ns)};
}

static inline void awaited_add(struct awaited_calls *awaited, const struct dependency *dependency)
{
    awaited->real_ns = MAXIMUM(awaited->real_ns, dependency->entry->real_ns);
    awaited->ideal_ns = pair_max(awaited->ideal_ns, dependency->entry->lanes[0]);
}

static inline bool step_waits(const struct awaited_calls *awaited, const struct step *step,
                              struct interval window)
{
    return awaited->real_ns != NO_TIME && step->leave_ns >= window.from_ns &&
           step->enter_ns < window.to_ns;
}

/* The earliest end of a step that waits. Of its kept time, only the part after the last recorded
 * entry follows the wait. */
static inline lane_pair end_of_wait(const struct trace *trace, const struct awaited_calls *awaited,
                                    const struct step *step, struct interval window)
{
    window.from_ns = MAXIMUM(window.from_ns, awaited->real_ns);
    return awaited->ideal_ns + kept_in_lanes(kept_time(trace, step, window));
}

/* The `merge` of both, for sums that are a lane_pair: the longest time of a rank. */
static inline void ideal_keep_longer(void *result, const void *sums)
{
    struct ideal_runtimes *runtimes = result;
    const lane_pair *longest_ns = sums;
    runtimes->with_io_ns = MAXIMUM(runtimes->with_io_ns, lane_ns((*longest_ns)[LANE_WITH_IO]));
    runtimes->without_io_ns =
        MAXIMUM(runtimes->without_io_ns, lane_ns((*longest_ns)[LANE_WITHOUT_IO]));
}

#endif
