/* The rule by which failed polls become one step.
 *
 * A program that spins on MPI_Test or MPI_Iprobe waits, although the time between its calls looks
 * like computation. So failed polls that follow each other within POLL_GAP_NS are one wait: a step
 * with an OP_POLLS that holds their number and the sum of their gaps.
 *
 * merge_poll in builder.c applies the rule to the traces that are read. The recorder applies it
 * as well, with poll_run_extend, because a spinning rank would else fill the disk. */
#ifndef FORMATS_MODEL_POLLS_H
#define FORMATS_MODEL_POLLS_H

#include "common/array.h"
#include "formats/model/step.h"

#define POLL_GAP_NS 1000

/* A longer gap is useful time and ends the wait. But interrupts cause such gaps all through a long
 * wait. So while they are rare and shorter than this, the recorder sums them instead of starting a
 * new record, and poll_run_to_steps gives their sum back as one burst. */
#define POLL_INTERRUPT_NS 100000

/* Both in one unit, which is ticks in the recorder. */
static inline bool polls_are_one_wait(uint64_t gap, uint64_t gap_limit)
{
    return gap < gap_limit;
}

/* The recorder takes no shorter burst for a nap. Linux adds 50 us to every sleep. */
#define LEAST_NAP_NS 20000

/* A burst after a failed poll is a nap, and part of the wait, if it gives up the core for nine
 * tenths of its length. Both times are in one unit. */
static inline bool burst_is_nap(uint64_t length, uint64_t on_core)
{
    return on_core <= length / 10;
}

/* The op of a wait that has had one poll so far. */
#define POLLS_FIRST ((struct op){.kind = OP_POLLS, .count = 1})

static inline void polls_add(struct op *polls, int64_t gap_ns)
{
    polls->count++;
    polls->gaps_ns += gap_ns;
}

/* OP_POLLS as a journal stores it. */
struct poll_run {
    uint64_t leave_ticks; /* of the last poll; version 1 has the op's kind here */
    uint64_t interrupt_ticks, count, gap_ticks;
};

_Static_assert(sizeof(struct poll_run) == sizeof(struct op),
               "in version 1 it takes the place of an op");

/* POLL_GAP_NS and POLL_INTERRUPT_NS. */
struct poll_limits {
    uint64_t gap_ticks, interrupt_ticks;
};

/* Adds a failed poll to the run, or returns false if it must start a new one. `credit` is the
 * thread's, and keeps interrupts rare: 64 short gaps earn one, and 16 can be saved up. A gap that
 * `has_counters` needs a record to hold them, and never passes for an interrupt. */
static inline bool poll_run_extend(struct poll_run *run, uint64_t gap_ticks, bool has_counters,
                                   const struct poll_limits *limits, uint32_t *credit)
{
    enum { INTERRUPT_COST = 64, MOST_CREDIT = 16 * INTERRUPT_COST };
    if (polls_are_one_wait(gap_ticks, limits->gap_ticks)) {
        run->gap_ticks += gap_ticks;
        *credit += *credit < MOST_CREDIT;
    } else if (gap_ticks < limits->interrupt_ticks && *credit >= INTERRUPT_COST && !has_counters) {
        run->interrupt_ticks += gap_ticks;
        *credit -= INTERRUPT_COST;
    } else {
        return false;
    }
    run->count++;
    return true;
}

/* Turns a recorded run into steps, and gives their number. steps[0] comes in as the whole run, with
 * `polls` as its op. With interrupts it becomes the first poll alone, and steps[1] the others,
 * after a burst that is long enough for the builder to keep the two apart. */
static inline size_t poll_run_to_steps(struct step steps[2], struct op *polls, int64_t interrupt_ns)
{
    bool splits = interrupt_ns > 0 && polls->count > 1;
    if (splits) {
        steps[1] = steps[0];
        steps[1].enter_ns =
            MINIMUM(steps->enter_ns + MAXIMUM(interrupt_ns, POLL_GAP_NS), steps->leave_ns);
        steps[1].counters = NULL;
        steps[0].leave_ns = steps[0].enter_ns;
        steps[0].op_count = 0;
        polls->count--;
    }
    steps[splits].op_count = polls->count > 1 || polls->gaps_ns > 0;
    return 1U + splits;
}

#endif
