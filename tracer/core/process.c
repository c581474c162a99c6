#include "tracer/core/process.h"

#include "common/files.h"
#include "common/text.h"
#include "tracer/core/clock.h"
#include "tracer/core/modules.h"
#include "tracer/core/recorder.h"
#include "tracer/core/thread.h"
#include "tracer/launch.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

static pthread_t main_thread;
static int64_t start_ns, others_start_ns, ended_workers_ns;
static bool has_openmp, replaces_gomp;

static int64_t cpu_time_of_others_ns(void)
{
    return clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

static void note_command(void)
{
    char words[1000] = "";
    int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    ssize_t length = read(fd, words, sizeof words - 1);
    close(fd);
    for (ssize_t i = 0; i < length - 1; i++)
        if (!words[i])
            words[i] = ' ';
    recorder_note(JOURNAL_COMMAND, "%s", words);
}

static void note_binding(void)
{
    cpu_set_t allowed;
    char list[1000] = "";
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    for (size_t first = 0, last; first < CPU_SETSIZE; first = last + 1) {
        for (last = first;
             CPU_ISSET(first, &allowed) && last + 1 < CPU_SETSIZE && CPU_ISSET(last + 1, &allowed);)
            last++;
        size_t length = strlen(list);
        if (CPU_ISSET(first, &allowed) && first == last)
            text_print(list + length, sizeof list - length, "%s%zu", length ? "," : "", first);
        else if (CPU_ISSET(first, &allowed))
            text_print(list + length, sizeof list - length, "%s%zu-%zu", length ? "," : "", first,
                       last);
    }
    recorder_note(JOURNAL_BINDING, "%s", list);
}

void process_describe(void)
{
    main_thread = pthread_self();
    start_ns = clock_read_ns(CLOCK_MONOTONIC);
    others_start_ns = cpu_time_of_others_ns();
    note_command();
    note_binding();
}

void process_follow_cpu_time(struct recording_thread *thread)
{
    pthread_getcpuclockid(pthread_self(), &thread->cpu_clock);
    STORE(thread->has_cpu_clock, true);
}

void process_keep_cpu_time(struct recording_thread *thread)
{
    __atomic_add_fetch(&ended_workers_ns, clock_read_ns(CLOCK_THREAD_CPUTIME_ID), __ATOMIC_RELAXED);
    STORE(thread->has_cpu_clock, false);
}

/* One that has hardly run since its last event is a watchdog or waits for signals. Its time then
 * ends with that event. */
static void drop_if_asleep(const struct recording_thread *thread, int64_t cpu_time_ns)
{
    double open_ns =
        (double)(int64_t)(clock_ticks() - LOAD(thread->leave_ticks)) / recorder.ticks_per_ns;
    if ((double)cpu_time_ns < open_ns / 50)
        STORE(thread->stream.tail->followed, 0);
}

/* Gives their CPU time. A stream is the first member of its thread. */
static int64_t settle_followed(void)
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
        drop_if_asleep(thread, own_ns);
    }
    pthread_mutex_unlock(&recorder.journal.lock);
    return sum_ns;
}

void process_note_other_threads(void)
{
    enum { LEAST_NS = 20000000 };
    int64_t followed_ns = settle_followed(),
            others_ns = cpu_time_of_others_ns() - others_start_ns - followed_ns;
    if (LOAD(recorder.has_unfollowed_callers) && LOAD(recorder.on_thread_end))
        recorder_note(JOURNAL_WARNING, "threads of a library call MPI, and their waits cannot be "
                                       "seen; all the time between their calls counts as useful");
    if (pthread_equal(main_thread, pthread_self()) &&
        others_ns > MAXIMUM((clock_read_ns(CLOCK_MONOTONIC) - start_ns) / 5, LEAST_NS))
        recorder_note(
            JOURNAL_WARNING,
            "other threads than the main one did notable work unobserved; the figures %s%s",
            followed_ns ? "leave them out" : "describe MPI alone",
            !has_openmp && dlsym(RTLD_DEFAULT, "GOMP_parallel")
                ? " (record --openmp shows those of GCC's OpenMP)"
                : "");
}

static bool is_stand_in_for_gomp(void *unused, const struct module *module)
{
    (void)unused;
    return text_ends(module->name, "/" GOMP_FOLDER "/" GOMP_LIBRARY);
}

void process_note_runtime(void)
{
    has_openmp = true;
    replaces_gomp = modules_visit(is_stand_in_for_gomp, NULL);
}

const char *process_runtime_note(void)
{
    return replaces_gomp ? "it ran on LLVM's OpenMP runtime in place of GCC's (record --openmp)"
                         : "";
}
