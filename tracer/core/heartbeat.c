/* A thread that notes four times a second that the process is running, so that the trace of a job
 * that is killed in a long burst or a deadlock reaches up to its death. It also writes clock
 * references and polls the sources. */
#include "tracer/core/recorder.h"

#include "tracer/core/clock.h"

#include <signal.h>
#include <string.h>

#define HEARTBEAT_NS 250000000
#define SECOND_NS 1000000000

static pthread_t thread;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t stopping;
static bool running;

static void *run_heartbeat(void *unused UNUSED)
{
    int64_t first_ns = clock_read_ns(CLOCK_MONOTONIC), referenced_ns = first_ns;
    pthread_mutex_lock(&lock);
    while (running) {
        int64_t due_ns = clock_read_ns(CLOCK_MONOTONIC) + HEARTBEAT_NS;
        pthread_cond_timedwait(&stopping, &lock,
                               &(struct timespec){due_ns / SECOND_NS, due_ns % SECOND_NS});
        struct clock_reference now = clock_take_reference();
        /* References get rarer with time, so that a run of days has a few thousand. */
        if (now.monotonic_ns - referenced_ns >=
            MAXIMUM(SECOND_NS, (referenced_ns - first_ns) / 256)) {
            journal_append_later(&recorder.journal, CHUNK_CLOCK_REFERENCE, 0, &now, sizeof now);
            referenced_ns = now.monotonic_ns;
        }
        if (running)
            SOURCES_CALL(on_heartbeat);
        journal_heartbeat(&recorder.journal, now);
    }
    pthread_mutex_unlock(&lock);
    return NULL;
}

void heartbeat_start(void)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&stopping, &attributes);
    pthread_condattr_destroy(&attributes);
    /* The thread inherits this mask, and so never takes a signal of the application's. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_mutex_lock(&lock);
    int cause = pthread_create(&thread, NULL, run_heartbeat, NULL);
    running = cause == 0;
    pthread_mutex_unlock(&lock);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (cause)
        recorder_note(JOURNAL_WARNING,
                      "the recorder could not start its thread (%s); a killed run may lack more "
                      "than its last second",
                      strerror(cause));
    else
        pthread_setname_np(thread, "poptrace");
}

void heartbeat_hurry(void)
{
    pthread_cond_signal(&stopping);
}

void heartbeat_stop(void)
{
    pthread_mutex_lock(&lock);
    bool ran = running;
    running = false;
    pthread_cond_signal(&stopping);
    pthread_mutex_unlock(&lock);
    if (ran)
        pthread_join(thread, NULL);
}
