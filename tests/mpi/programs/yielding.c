/* Linked or preloaded into programs for MPICH, it does what Open MPI's mpi_yield_when_idle does.
 * MPICH polls UCX without ever giving up its core, so two ranks that share one would need a time
 * slice for each message. It has no effect on an MPICH that does not use UCX. */
#include <dlfcn.h>
#include <unistd.h>

#ifndef POLLS_BEFORE_YIELD
#define POLLS_BEFORE_YIELD 50
#endif

unsigned ucp_worker_progress(void *worker)
{
    static _Thread_local unsigned (*progress)(void *), idle_polls;
    if (!progress)
        *(void **)&progress =
            dlsym(dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD), "ucp_worker_progress");
    unsigned events = progress(worker);
    idle_polls = events ? 0 : idle_polls + 1;
    if (idle_polls == POLLS_BEFORE_YIELD) {
        idle_polls = 0;
        /* MPICH's launcher gives each rank a session of its own, and Linux may schedule sessions
         * as groups, between which sched_yield does little. */
        usleep(1);
    }
    return events;
}
