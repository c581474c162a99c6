/* The state of this process's recording, and its start and end. It calls no MPI function. Whatever
 * goes wrong in it, the application goes on. */
#ifndef TRACER_CORE_RECORDER_H
#define TRACER_CORE_RECORDER_H

#include "common/files.h"
#include "tracer/core/sources.h"
#include "tracer/shared/message.h"
#include "tracer/shared/settings.h"

#include <errno.h>

#define EXPORT __attribute__((visibility("default")))
/* For a function that few calls reach, to keep it out of the hot path. */
#define RARELY __attribute__((noinline, cold))
#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_RELAXED)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELAXED)

struct recorder {
    bool active;
    bool without_mpi; /* it records a program without MPI, until that exits */
    bool paused;      /* MPI has ended, and may be started again */
    bool has_met_mpi; /* the program has called MPI_Init or the like */
    bool lacked_memory;
    bool has_unfollowed_callers; /* threads that were seen only in their calls */
    bool has_cpu_device;         /* threads of a runtime do the work of a device */
    struct recording_thread *main_thread;
    uint64_t begin_ticks, active_ticks; /* the second is about the end of MPI_Init */
    bool switched_off;                  /* by MPI_Pcontrol */
    uint64_t switched_ticks;            /* when that last changed */
    uint32_t generation;                /* goes up with each change of switched_off */
    uint64_t start_ticks, stop_ticks;   /* from --start and --duration */
    struct poll_limits poll_limits;
    uint64_t least_nap_ticks; /* the kernel lets no sleep be much shorter */
    uint32_t blocked_routine; /* BLOCKED_THREAD, once threads are followed */
    uint64_t counter_ticks;   /* --counter-threshold */
    double ticks_per_ns;
    uint32_t rank;
    uint64_t burst_cost_ticks, mark_cost_ticks; /* as in struct journal_costs */
    size_t share_bytes;                         /* of --max-size, for the main thread's tail */
    uint64_t sites_hash; /* the same in ranks that have the same addresses in their sites */
    struct journal_writer journal;
    pthread_mutex_t definitions; /* held while a definition is numbered and appended */
    uint32_t routine_count;
    struct settings settings;
    char folder[PATH_MAX];
};

extern struct recorder recorder;

/* `begin` is from before MPI started. The caller becomes the main thread. False, after a warning,
 * if nothing can be recorded. */
bool recorder_start(uint32_t rank, uint32_t ranks, bool spawned, struct clock_reference begin);

/* For a program without MPI, which has run since that time of the monotonic clock. */
void recorder_start_without_mpi(int64_t since_ns);

/* That program has now started MPI after all, as a run of one rank. */
void recorder_go_on_with_mpi(void);

/* False in the child of a vfork, which shares all our memory. It takes a system call. */
bool recorder_is_own_process(void);

/* Pauses when MPI has ended but may start again. A paused journal counts as finalized, and is
 * finished when the process exits. */
void recorder_pause(bool paused);

static inline bool recorder_ends_at_exit(void)
{
    return recorder.without_mpi || LOAD(recorder.paused);
}

/* Ends the recording, and has the journal written as OTF2 if the settings ask for that. */
void recorder_finish(void);

/* Saves the latest events and the time at once, as before MPI_Abort. */
void recorder_heartbeat(void);

void recorder_switch(bool on);

/* Takes recorder.definitions. False if it has waited that long in vain. */
enum { WAIT_FOR_EVER = -1 };
bool recorder_lock_definitions(int wait_s);

/* Defines a routine and gives its number, or 0 if the journal is full or has failed. The caller
 * holds recorder.definitions. */
uint32_t recorder_add_routine(const char *name);

/* The same for the name of work on a device. */
uint32_t recorder_add_work_routine(const char *symbol);

static inline void cancelling_restore(const int *state)
{
    pthread_setcancelstate(*state, &(int){0});
}

/* Turns thread cancellation off until the end of the block. Our system calls must not become
 * cancellation points in a wrapped function that has none. */
#define WITHOUT_CANCELLING                                                                         \
    int cancelling __attribute__((cleanup(cancelling_restore)));                                   \
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelling)

static inline void errno_restore(const int *saved)
{
    errno = *saved;
}

/* Gives the application its errno back at the end of the block. */
#define KEEPING_ERRNO int saved_errno __attribute__((cleanup(errno_restore), unused)) = errno

static inline uint64_t recorder_ticks(int64_t time_ns)
{
    return (uint64_t)MINIMUM((double)time_ns * recorder.ticks_per_ns, 1e18);
}

#define recorder_warn(...) message_write("poptrace: warning: ", __VA_ARGS__)

/* Stores a line in the trace, for the analyses to show. */
void recorder_note(enum journal_note kind, const char *format, ...) PRINTF_LIKE(2, 3);

/* True in one rank, once: trouble with the folder hits all ranks, and costs one warning. */
bool recorder_is_chosen_to_warn(void);

/* Warns, once in the whole run, that the journal has failed or memory has run out. */
void recorder_report_failure(void);

/* finishing.c. If they fail, the journal stays and a later command does the work. */
void finishing_write_archive(void);
void finishing_store_own_lines(void);
void finishing_store_all_lines(void);

/* without_mpi.c. Starts recording this process as a run of one rank, if that is what the user wants
 * now that it does this. */
enum sign_of_work { CREATES_THREAD, STARTS_OPENMP, FORKS_TEAM, USES_DEVICE };
void without_mpi_consider(enum sign_of_work sign);

/* heartbeat.c */
void heartbeat_start(void);
void heartbeat_stop(void);

/* Brings the next beat forward, unless one is under way. */
void heartbeat_hurry(void);

/* process.c */
void process_note_command(void);
void process_note_cpu_name(void);
void process_note_binding(void);

#endif
