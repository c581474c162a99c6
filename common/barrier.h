/* A barrier for threads that meet every few microseconds. pthread_barrier_wait would put each to
 * sleep at once, and waking it takes longer than that. A zeroed barrier is ready for use. */
#ifndef COMMON_BARRIER_H
#define COMMON_BARRIER_H

#include <stdatomic.h>
#include <stdbool.h>

struct barrier {
    atomic_uint arrivals; /* of all time */
    atomic_uint sleepers;
    atomic_bool cancelled;
};

/* Returns once the barrier has had that many arrivals in all, this one included. So each of N
 * threads passes N the first time, then 2 N, and so on. False if it has been cancelled. */
bool barrier_wait(struct barrier *barrier, unsigned arrivals);

/* Ends all waits, now and later. */
void barrier_cancel(struct barrier *barrier);

#endif
