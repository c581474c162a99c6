#include "tracer/threads/following.h"

#include "common/text.h"
#include "formats/model/routine.h"
#include "tracer/core/modules.h"
#include "tracer/shared/launch.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

uint32_t thread_routines[THREAD_ROUTINES];
bool following, has_own_threads;

static pthread_t main_thread;
static int64_t main_start_ns, others_start_ns, ended_workers_ns; /* CPU time */
static bool has_openmp, replaces_gomp;

static bool is_gomp_shim(void *unused UNUSED, const struct module *module)
{
    return text_ends(module->name, "/" GOMP_FOLDER "/" GOMP_LIBRARY);
}

void following_note_openmp(void)
{
    has_openmp = true;
    replaces_gomp = modules_visit(is_gomp_shim, NULL);
}

bool following_start(void)
{
    static const char *const names[THREAD_ROUTINES] = {"!$omp parallel",
                                                       "!$omp for",
                                                       "!$omp sections",
                                                       "!$omp single",
                                                       "!$omp task",
                                                       "!$omp fork",
                                                       "!$omp barrier",
                                                       "!$omp taskwait",
                                                       "!$omp create task",
                                                       "!$omp critical",
                                                       "omp_set_lock",
                                                       "!$omp ordered",
                                                       "!$omp idle",
                                                       "pthread_join",
                                                       "pthread_mutex_lock",
                                                       "pthread_cond_wait",
                                                       "pthread_barrier_wait",
                                                       "pthread_exit",
                                                       "sem_wait",
                                                       BLOCKED_THREAD,
                                                       RESUMED_TASK};
    if (!LOAD(recorder.active) || __atomic_load_n(&following, __ATOMIC_ACQUIRE))
        return LOAD(recorder.active);
    KEEPING_ERRNO;
    bool was_inside = this_thread.inside;
    this_thread.inside = true;
    pthread_mutex_lock(&recorder.definitions);
    for (size_t i = 0; !following && i < THREAD_ROUTINES; i++)
        thread_routines[i] = recorder_add_routine(names[i]);
    STORE(recorder.blocked_routine, thread_routines[THREAD_BLOCKED]);
    if (!following)
        recorder_note(JOURNAL_THREADS, "%s",
                      replaces_gomp
                          ? "it ran on LLVM's OpenMP runtime in place of GCC's (record --openmp)"
                          : "");
    __atomic_store_n(&following, true, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&recorder.definitions);
    this_thread.inside = was_inside;
    return true;
}

struct recording_thread *following_attach(uint64_t since)
{
    KEEPING_ERRNO;
    this_thread.inside = true;
    struct recording_thread *thread =
        this_thread.self ? this_thread.self : thread_attach_since(since);
    if (thread && !thread->has_cpu_clock && thread->stream.thread) {
        WITHOUT_CANCELLING;
        thread->stream.tail->followed = true;
        thread->is_helper = this_thread.is_helper;
        SOURCES_CALL(thread_start, thread);
    }
    this_thread.inside = false;
    return thread;
}

/* The CPU clocks of the threads that device runtimes have created; 0 is a free place. */
static clockid_t runtime_clocks[1024];
static int64_t ended_runtime_ns;

clockid_t *following_add_runtime_thread(void)
{
    clockid_t clock;
    if (pthread_getcpuclockid(pthread_self(), &clock) != 0)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(runtime_clocks); i++)
        if (__atomic_compare_exchange_n(&runtime_clocks[i], &(clockid_t){0}, clock, false,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            return &runtime_clocks[i];
    return NULL;
}

void following_end_runtime_thread(clockid_t *const *place)
{
    if (!*place)
        return;
    __atomic_add_fetch(&ended_runtime_ns, clock_read_ns(CLOCK_THREAD_CPUTIME_ID), __ATOMIC_RELAXED);
    STORE(**place, 0);
}

static int64_t cpu_time_of_runtimes_ns(void)
{
    int64_t sum_ns = LOAD(ended_runtime_ns);
    for (size_t i = 0; i < COUNT_OF(runtime_clocks); i++) {
        clockid_t clock = LOAD(runtime_clocks[i]);
        sum_ns += clock ? clock_read_ns(clock) : 0;
    }
    return sum_ns;
}

static int64_t cpu_time_of_others_ns(void)
{
    return clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - clock_read_ns(CLOCK_THREAD_CPUTIME_ID) -
           cpu_time_of_runtimes_ns();
}

static void start_cpu_time(struct recording_thread *thread)
{
    if (thread == recorder.main_thread) {
        main_thread = pthread_self();
        main_start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        others_start_ns = cpu_time_of_others_ns();
    } else {
        pthread_getcpuclockid(pthread_self(), &thread->cpu_clock);
        thread->id = gettid();
        off_core_begin_thread(thread);
        STORE(thread->has_cpu_clock, true);
    }
}

/* An ended thread is recorded as waiting, until another thread takes over its stream. */
static void end_thread(struct recording_thread *thread)
{
    this_thread.followed = false;
    if (!LOAD(following))
        return;
    if (!thread->waits && !this_thread.inside &&
        (thread->stream.tail->followed || !thread->stream.thread))
        wait_begin(thread, clock_ticks(), THREAD_ENDED, 0);
    if (!thread->has_cpu_clock)
        return;
    __atomic_add_fetch(&ended_workers_ns, clock_read_ns(CLOCK_THREAD_CPUTIME_ID), __ATOMIC_RELAXED);
    STORE(thread->has_cpu_clock, false);
}

static bool is_asleep(pid_t id)
{
    char path[64], status[128] = "";
    TEXT_PRINT(path, "/proc/self/task/%d/stat", id);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    const char *name_end = read(fd, status, sizeof status - 1) > 0 ? strrchr(status, ')') : NULL;
    close(fd);
    return name_end && text_starts(name_end, ") S");
}

/* A worker that sleeps at the end in a way that we do not wrap has no event to end its burst. That
 * burst lasts as long as the CPU time that it has used, and not until the end of the run. */
static void end_if_asleep(const struct recording_thread *thread, int64_t cpu_time_ns)
{
    struct journal_tail *tail = thread->stream.tail;
    if (thread->is_helper && !LOAD(tail->call_ticks) && is_asleep(thread->id))
        STORE(tail->end_ticks,
              MINIMUM(LOAD(thread->leave_ticks) +
                          recorder_ticks(MAXIMUM(cpu_time_ns - LOAD(thread->core_time.cpu_ns), 0)),
                      clock_ticks()));
}

/* Gives the CPU time of all followed workers. A stream is the first member of its
 * recording_thread. */
static int64_t end_followed_workers(void)
{
    int64_t sum_ns = LOAD(ended_workers_ns);
    pthread_mutex_lock(&recorder.journal.lock);
    for (const struct journal_stream *stream = recorder.journal.streams; stream;
         stream = stream->next) {
        const struct recording_thread *thread = (const void *)stream;
        if (!LOAD(thread->has_cpu_clock))
            continue;
        int64_t own_ns = clock_read_ns(thread->cpu_clock);
        sum_ns += own_ns;
        end_if_asleep(thread, own_ns);
    }
    pthread_mutex_unlock(&recorder.journal.lock);
    return sum_ns;
}

/* It compares CPU times, which other load on the machine does not change. */
static void warn_of_unseen_work(void)
{
    enum { LEAST_NS = 20000000 };
    int64_t followed_ns = end_followed_workers(),
            others_ns = cpu_time_of_others_ns() - others_start_ns - followed_ns;
    if (LOAD(recorder.has_unfollowed_callers) && LOAD(following))
        recorder_note(JOURNAL_WARNING, "threads of a library call MPI, and their waits cannot be "
                                       "seen; all the time between their calls counts as useful");
    bool has_unseen_openmp = !has_openmp && dlsym(RTLD_DEFAULT, "GOMP_parallel");
    /* A runtime for the CPU may have more threads than those that its calls have created. */
    bool may_be_device = LOAD(recorder.has_cpu_device) && !has_unseen_openmp;
    if (pthread_equal(main_thread, pthread_self()) && !may_be_device &&
        others_ns > MAXIMUM((clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - main_start_ns) / 5, LEAST_NS))
        recorder_note(
            JOURNAL_WARNING,
            "other threads than the main one did notable work unobserved; the metrics %s%s",
            followed_ns ? "leave them out" : "describe MPI alone",
            has_unseen_openmp ? " (record --openmp shows those of GCC's OpenMP)" : "");
}

/* The program may have created threads before MPI_Init. */
static void follow_earlier_threads(void)
{
    if (LOAD(has_own_threads) && !recorder.without_mpi)
        following_start();
}

const struct source threads_source = {.after_start = follow_earlier_threads,
                                      .before_stop = warn_of_unseen_work,
                                      .thread_start = start_cpu_time,
                                      .thread_end = end_thread};
