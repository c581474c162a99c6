/* Finds the time in a burst that a thread spent off its core, where that is no work: a nap after a
 * failed poll (formats/model/polls.h), and whatever a helper thread was blocked for.
 *
 * A reading of the CPU clock is a system call, too slow for every step. One from shortly before the
 * burst will do, as it can only make the thread seem busier than it was. */
#include "tracer/core/thread.h"

#include <sys/resource.h>

enum {
    READING_PERIOD_NS = 1000000, /* and the shortest burst of a helper that is looked at */
    TIME_SLICE_NS = 20000000,    /* the most that a preemption is taken to cost */
};

RARELY static struct core_time read_core_time(const struct recording_thread *thread)
{
    KEEPING_ERRNO;
    struct rusage usage = {0};
    if (thread->is_helper)
        getrusage(RUSAGE_THREAD, &usage);
    int64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    return (struct core_time){clock_ticks(), cpu_ns, usage.ru_nvcsw, usage.ru_nivcsw};
}

/* The main thread reads `cpu_ns` at the end of the run. */
static void keep(struct recording_thread *thread, struct core_time reading)
{
    struct core_time *kept = &thread->core_time;
    kept->ticks = reading.ticks;
    STORE(kept->cpu_ns, reading.cpu_ns);
    kept->blocks = reading.blocks;
    kept->preemptions = reading.preemptions;
    kept->has_napped = false;
}

void off_core_begin_thread(struct recording_thread *thread)
{
    struct core_time reading = read_core_time(thread);
    /* Its first burst may have begun with the recording, and all its CPU time is taken to lie
     * there. */
    if (reading.ticks > thread->leave_ticks + recorder_ticks(READING_PERIOD_NS))
        reading = (struct core_time){thread->leave_ticks};
    keep(thread, reading);
}

uint64_t off_core_begin_burst(struct recording_thread *thread, uint64_t now)
{
    struct core_time *last = &thread->core_time;
    last->slept_ticks = 0;
    if (!last->has_napped && now - last->ticks < recorder_ticks(READING_PERIOD_NS))
        return now;
    keep(thread, read_core_time(thread));
    return last->ticks;
}

static bool was_nap(struct recording_thread *thread, uint64_t length_ticks)
{
    const struct core_time *last = &thread->core_time;
    if (burst_is_nap(length_ticks, length_ticks - MINIMUM(last->slept_ticks, length_ticks)))
        return true;
    /* With an older reading, the polls since then would hide even a perfect nap. */
    return burst_is_nap(length_ticks,
                        thread->leave_ticks - MINIMUM(last->ticks, thread->leave_ticks)) &&
           burst_is_nap(length_ticks, recorder_ticks(read_core_time(thread).cpu_ns - last->cpu_ns));
}

/* Time off the core for which preemptions can account stays useful, as on the main thread. */
static uint64_t blocked_ticks(struct recording_thread *thread, uint64_t length_ticks)
{
    struct core_time last = thread->core_time, now = read_core_time(thread);
    uint64_t off_ticks =
        length_ticks - MINIMUM(recorder_ticks(now.cpu_ns - last.cpu_ns), length_ticks);
    long blocks = now.blocks - last.blocks, preemptions = now.preemptions - last.preemptions;
    keep(thread, now);
    return blocks > preemptions ||
                   (blocks && off_ticks > recorder_ticks(preemptions * TIME_SLICE_NS))
               ? off_ticks
               : 0;
}

RARELY void off_core_end_burst(struct recording_thread *thread, uint64_t now)
{
    uint64_t from_ticks = thread->leave_ticks, length_ticks = now - from_ticks;
    if (thread->after_failed_poll && was_nap(thread, length_ticks)) {
        thread->core_time.has_napped = true;
        thread_prolong_poll(thread, now);
        return;
    }
    if (!thread->is_helper || thread->team.site || length_ticks < recorder_ticks(READING_PERIOD_NS))
        return;
    /* A thread mostly waits for its work and then does it, so the wait is put first. */
    uint64_t off_ticks = blocked_ticks(thread, length_ticks);
    if (off_ticks <= length_ticks / 10)
        return;
    bool waited = thread->waits;
    thread->waits = true;
    thread_write_past(thread, LOAD(recorder.blocked_routine), 0, 0, NULL, from_ticks,
                      from_ticks + off_ticks);
    thread->waits = waited;
    if (thread->counting && thread->counting->read_ticks)
        thread->counting->read_ticks += off_ticks;
}
