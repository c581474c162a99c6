/* Follows all threads of one rank through time together, and says what the rank as a whole does.
 *
 * A rank is outside MPI whenever one of its threads computes, or none is in MPI or in file I/O. In
 * most runs that is just when its main thread is, and no sweep is needed. */
#ifndef SIMULATOR_REPLAY_RANK_SWEEP_H
#define SIMULATOR_REPLAY_RANK_SWEEP_H

#include "common/heap.h"
#include "simulator/replay/region_walk.h"

enum thread_activity {
    THREAD_IS_ABSENT,
    THREAD_COMPUTES,
    THREAD_IDLES,
    THREAD_IN_MPI,
    THREAD_IN_IO,
    THREAD_ACTIVITIES
};

struct swept_thread {
    struct cursor cursor;
    enum thread_activity activity;
    bool in_step; /* the cursor's, and not in the burst before that */
};

struct rank_sweep {
    const struct focus *focus;
    struct interval window;
    int64_t now_ns;
    ARRAY(struct swept_thread) threads; /* the main one first */
    heap changes;                       /* the threads, by the time of their next */
    uint32_t counts[THREAD_ACTIVITIES]; /* of the threads */
    uint32_t depth;                     /* of the main thread: see focus_follow */
    struct region_walk regions;         /* likewise */
};

/* A part of the window in which no thread changes what it does. */
struct rank_stretch {
    struct interval time;
    bool in_focus;
    bool is_outside_mpi;
    struct kept_time kept; /* what of it a faster network would not shorten */
};

/* `next` is from trace_link_threads. */
struct rank_sweep rank_sweep_open(const struct trace *trace, const struct thread *main_thread,
                                  const uint32_t *next, const struct focus *focus,
                                  struct error *error);

/* Gives the next stretch, cut at `until_ns`. False if the sweep has got that far, or the rank or
 * the window has ended. */
bool rank_sweep_next(struct rank_sweep *sweep, int64_t until_ns, struct rank_stretch *stretch);

/* Moves on to that time, and gives how long the rank was outside MPI within the focus meanwhile. */
int64_t rank_sweep_outside_ns(struct rank_sweep *sweep, int64_t until_ns);

/* As cursor_close. */
bool rank_sweep_close(struct rank_sweep *sweep);

#endif
