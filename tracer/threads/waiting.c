#include "tracer/threads/waiting.h"

#include "tracer/core/counters.h"
#include "tracer/core/process.h"
#include "tracer/core/python.h"
#include "tracer/launch.h"

#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

uint32_t thread_routines[THREAD_ROUTINES];
bool following;

static int64_t loaded_ns;

__attribute__((constructor)) static void note_loading(void)
{
    loaded_ns = clock_read_ns(CLOCK_MONOTONIC);
}

bool following_start(void)
{
    static const char *const names[THREAD_ROUTINES] = {
        "!$omp parallel",       "!$omp for",      "!$omp sections",     "!$omp single",
        "!$omp task",           "!$omp fork",     "!$omp barrier",      "!$omp taskwait",
        "!$omp create task",    "!$omp critical", "omp_set_lock",       "!$omp ordered",
        "!$omp idle",           "pthread_join",   "pthread_mutex_lock", "pthread_cond_wait",
        "pthread_barrier_wait", "pthread_exit"};
    if (!LOAD(recorder.active) || __atomic_load_n(&following, __ATOMIC_ACQUIRE))
        return LOAD(recorder.active);
    int cause = errno;
    bool was_inside = this_thread.inside;
    this_thread.inside = true;
    pthread_mutex_lock(&recorder.definitions);
    for (size_t i = 0; !following && i < THREAD_ROUTINES; i++)
        thread_routines[i] = recorder_add_routine(names[i]);
    if (!following)
        recorder_note(JOURNAL_THREADS, "%s", process_runtime_note());
    STORE(recorder.on_thread_end, following_leave);
    __atomic_store_n(&following, true, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&recorder.definitions);
    this_thread.inside = was_inside;
    errno = cause;
    return true;
}

/* Launchers and the tools of a job script have threads too, so plain threads start a recording only
 * in the very program that `record` was given. */
static bool is_the_recorded_program(void)
{
    static const char *const launchers[] = {"mpirun", "mpirun_rsh", "mpiexec", "orterun", "prterun",
                                            "prun",   "prte",       "oshrun",  "srun",    "aprun",
                                            "jsrun",  "lrun",       "ibrun",   "flux"};
    const char *launch = getenv(LAUNCH_VARIABLE), *name = program_invocation_short_name;
    size_t length = strcspn(name, ".-");
    for (size_t i = 0; i < COUNT_OF(launchers); i++)
        if (length == strlen(launchers[i]) && strncmp(name, launchers[i], length) == 0)
            return false;
    return launch && strtol(launch, NULL, 10) == getppid();
}

void following_start_alone(bool by_openmp)
{
    static bool tried;
    if (gettid() != getpid() || tried || this_thread.inside)
        return;
    int cause = errno;
    this_thread.inside = tried = true;
    if ((launcher_rank() < 0 || launcher_size() == 1) && (by_openmp || is_the_recorded_program()) &&
        !dlsym(RTLD_DEFAULT, "MPI_Get_version") && !python_is_available())
        recorder_start_alone(loaded_ns);
    tried = by_openmp || recorder.alone;
    this_thread.inside = false;
    errno = cause;
}

struct recording_thread *following_adopt(uint64_t since)
{
    int cause = errno;
    this_thread.inside = true;
    struct recording_thread *thread =
        this_thread.self ? this_thread.self : thread_adopt_since(since);
    if (thread && !thread->has_cpu_clock && thread->stream.thread) {
        WITHOUT_CANCELLING;
        thread->stream.tail->followed = true;
        thread->counting = counting_start_worker(thread);
        process_follow_cpu_time(thread);
    }
    this_thread.inside = false;
    errno = cause;
    return thread;
}

void following_leave(void)
{
    struct recording_thread *thread = this_thread.self;
    this_thread.followed = false;
    if (!thread || !LOAD(recorder.active) || !LOAD(following))
        return;
    if (!thread->waits && !this_thread.inside &&
        (thread->stream.tail->followed || !thread->stream.thread))
        wait_begin(thread, clock_ticks(), THREAD_ENDED, 0);
    if (!thread->has_cpu_clock)
        return;
    process_keep_cpu_time(thread);
    counting_stop_worker(thread);
}
