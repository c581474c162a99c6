/* The recording of this process, from the start of MPI to its end. It knows nothing of MPI.
 * Whatever goes wrong in it, the application goes on. */
#ifndef TRACER_CORE_RECORDER_H
#define TRACER_CORE_RECORDER_H

#include "common/files.h"
#include "tracer/core/sources.h"
#include "tracer/shared/settings.h"

#define EXPORT __attribute__((visibility("default")))
/* Keeps a function out of the paths that every call takes. */
#define RARELY __attribute__((noinline, cold))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_RELAXED)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELAXED)

struct recorder {
    bool active;
    bool alone;  /* it records a program without MPI, until that exits */
    bool paused; /* MPI has ended, and may be started again */
    bool lacked_memory;
    bool has_unfollowed_callers; /* threads that were seen only in their calls */
    struct recording_thread *main_thread;
    uint64_t begin_ticks;
    bool switched_off;   /* by MPI_Pcontrol */
    uint32_t generation; /* goes up when threads should look at the switches again */
    uint64_t start_ticks, stop_ticks;
    struct poll_limits poll_limits;
    uint64_t counter_ticks;
    double ticks_per_ns;
    uint32_t rank;
    size_t tail_bytes;
    struct journal_writer journal;
    pthread_mutex_t definitions; /* held while a definition is numbered and appended */
    uint32_t routine_count;
    struct settings settings;
    char folder[PATH_MAX];
};

extern struct recorder recorder;

/* `begin` is from before MPI started. The caller becomes the main thread. False, after a warning,
 * if nothing can be recorded. */
bool recorder_start(uint32_t rank, uint32_t ranks, bool spawned, struct journal_anchor begin);

/* For a program without MPI, which has run since that time of the monotonic clock. */
void recorder_start_alone(int64_t since_ns);

/* While it is paused, the journal is whole as it stands, and the exit of the process finishes it.
 */
void recorder_pause(bool paused);

static inline bool recorder_ends_at_exit(void)
{
    return recorder.alone || LOAD(recorder.paused);
}

/* Seals the journal and has it encoded. */
void recorder_finish(void);

/* Saves the latest events and the time, as before an end that will not be orderly. */
void recorder_heartbeat(void);

void recorder_switch(bool on);

/* 0 if the journal takes no more. The caller holds recorder.definitions. */
uint32_t recorder_add_routine(const char *name);

/* Around anything that may be a cancellation point, which the call that we wrap may not be. */
static inline void cancelling_restore(const int *state)
{
    pthread_setcancelstate(*state, &(int){0});
}

#define WITHOUT_CANCELLING                                                                         \
    int cancelling __attribute__((cleanup(cancelling_restore)));                                   \
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelling)

/* A line on standard error. It takes no lock of stdio, and leaves errno alone. */
void recorder_say(const char *format, ...) PRINTF_LIKE(1, 2);

/* A line in the trace, which every analysis repeats. */
void recorder_note(enum journal_note kind, const char *format, ...) PRINTF_LIKE(2, 3);

/* Warns, once in the whole run, that the journal has failed or memory has run out. */
void recorder_report_failure(void);

#endif
