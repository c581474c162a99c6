/* Switches a thread's recording off and on, for --start, --duration and MPI_Pcontrol. The time in
 * which it is off becomes one STEP_OFF. */
#include "tracer/core/thread.h"

void thread_drop_call(struct recording_thread *thread)
{
    bool ever_on_again =
        !thread->stream.tail->overflowed && thread->enter_ticks < recorder.stop_ticks;
    if (ever_on_again && thread->ops.count && !recorder.settings.summary)
        SOURCES_CALL(count_dropped, thread);
    thread->ops.count = 0;
}

static void switch_off(struct recording_thread *thread, uint64_t ticks)
{
    SOURCES_CALL(switch_off, thread, ticks);
    thread->ends_in_poll = false;
    if (!thread->off)
        thread->stream.tail->off_ticks = ticks;
    thread->off = true;
}

static void switch_on(struct recording_thread *thread, uint64_t ticks)
{
    struct journal_tail *tail = thread->stream.tail;
    SOURCES_CALL(report_dropped, thread);
    thread_write(thread, STEP_OFF, 0, tail->off_ticks, ticks);
    if (tail->overflowed)
        return;
    tail->off_ticks = 0;
    thread->off = false;
    SOURCES_CALL(switch_on, thread, ticks);
}

/* A thread notices a switch only at its next call, and dates it back to when it was due. */
RARELY void thread_apply_switches(struct recording_thread *thread)
{
    KEEPING_ERRNO;
    uint64_t now = thread->enter_ticks, since = thread->leave_ticks;
    thread->generation = __atomic_load_n(&recorder.generation, __ATOMIC_ACQUIRE);
    thread->switch_ticks = now < recorder.start_ticks  ? recorder.start_ticks
                           : now < recorder.stop_ticks ? recorder.stop_ticks
                                                       : UINT64_MAX;
    thread->burst_counters = NULL;
    bool wanted = !LOAD(recorder.switched_off),
         was_off = thread->off || since < recorder.start_ticks;
    if (!thread->off && (!wanted || since < recorder.start_ticks))
        switch_off(thread, since);
    if (thread->off && wanted && now >= recorder.start_ticks && since < recorder.stop_ticks &&
        !thread->stream.tail->overflowed)
        switch_on(thread, MAXIMUM(since, recorder.start_ticks));
    if (!thread->off && now >= recorder.stop_ticks)
        switch_off(thread, MAXIMUM(since, recorder.stop_ticks));
    /* The last reading is not from the start of what is left of the burst. */
    if (thread->counting && (was_off || thread->off))
        thread->counting->read_ticks = 0;
    STORE(thread->leave_ticks, MINIMUM(thread->leave_ticks, now));
}
