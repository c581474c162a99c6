/* Follows threads, for openmp.c, posix.c and blocking.c. To follow a thread is to record its waits
 * and its end, so that all its other time can count as useful. A wait is recorded like a call,
 * under a name that routine_classify knows as a wait. */
#ifndef TRACER_THREADS_FOLLOWING_H
#define TRACER_THREADS_FOLLOWING_H

#include "tracer/core/thread.h"

enum thread_routine {
    THREAD_PARALLEL,
    THREAD_LOOP,
    THREAD_SECTIONS,
    THREAD_SINGLE,
    THREAD_TASK,
    THREAD_FORK,
    THREAD_BARRIER,
    THREAD_TASKWAIT,
    THREAD_CREATE_TASK,
    THREAD_CRITICAL,
    THREAD_LOCK,
    THREAD_ORDERED,
    THREAD_NO_WORK,
    THREAD_JOIN,
    THREAD_MUTEX,
    THREAD_CONDITION,
    THREAD_POSIX_BARRIER,
    THREAD_ENDED,
    THREAD_SEMAPHORE,
    THREAD_BLOCKED,
    THREAD_RESUMED_TASK,
    THREAD_ROUTINES
};

/* Their numbers in the journal, once following_start has succeeded. */
extern uint32_t thread_routines[THREAD_ROUTINES];
extern bool following;
extern bool has_own_threads; /* the program has called pthread_create for one that we follow */

/* Defines those routines, once, and notes that threads are followed. False if nothing is being
 * recorded. */
bool following_start(void);

/* At the start and the end of a thread that a device's runtime has created. Its CPU time is not
 * work that the trace lacks. The second takes the address of what the first gave. */
clockid_t *following_add_runtime_thread(void);
void following_end_runtime_thread(clockid_t *const *place);

/* The thread must not be inside a call or a wait. */
static inline void wait_begin(struct recording_thread *thread, uint64_t now,
                              enum thread_routine routine, uint32_t site)
{
    this_thread.inside = thread->waits = true;
    thread_enter(thread, now, thread_routines[routine], site,
                 thread->stream.thread ? 0 : TRAIT_THREADS);
}

/* Its end is then thread->leave_ticks. */
static inline void wait_end(struct recording_thread *thread)
{
    thread_leave(thread);
    this_thread.inside = thread->waits = false;
}

/* Gives the calling thread a stream whose time counts from `since`. NULL when memory runs out. */
struct recording_thread *following_attach(uint64_t since);

/* posix.c. Begins a wait of a POSIX thread, if that is followed, and else gives NULL. With a
 * `caller` of 0 it gets no call path. Pass the result to posix_wait_end in either case. */
struct recording_thread *posix_wait_begin(enum thread_routine routine, uintptr_t caller);
void posix_wait_end(struct recording_thread *const *thread);

/* Records a wait until the block is left, even by the cancellation of the thread. */
#define WAIT_SCOPE(routine, caller)                                                                \
    struct recording_thread *scope __attribute__((cleanup(posix_wait_end), unused)) =              \
        posix_wait_begin(routine, caller)

/* An OpenMP runtime has started, and reports to us. */
void following_note_openmp(void);

#endif
