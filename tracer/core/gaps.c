#include "tracer/core/gaps.h"

#include "formats/model/skips.h"

#include <errno.h>

#define MOST_CHANNELS 100000U

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map skipped;
static bool counts_lost;

RARELY void gaps_count(struct recording_thread *thread)
{
    bool ever_on_again =
        !thread->stream.tail->overflowed && thread->enter_ticks < recorder.stop_ticks;
    if (ever_on_again && thread->ops.count) {
        pthread_mutex_lock(&lock);
        for (size_t at = 0; at < thread->ops.count;) {
            const struct op *op = (const void *)(thread->ops.items + at);
            counts_lost |= !skips_count(&skipped, op, MOST_CHANNELS);
            at += journal_op_size(op->kind, op->mode);
        }
        pthread_mutex_unlock(&lock);
    }
    thread->ops.count = 0;
}

static void add_counts(struct recording_thread *thread)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < skipped.capacity; i++) {
        struct op op = skips_op(&skipped.entries[i]);
        if (op.count)
            thread_op(thread, &op);
    }
    map_free(&skipped);
    if (counts_lost)
        recorder_note(JOURNAL_NO_REPLAY, "too many different tags were used while measurement was "
                                         "off to match the messages after it");
    counts_lost = false;
    pthread_mutex_unlock(&lock);
}

/* Regions are closed for the gap and opened again after it, so that they stay balanced. */
static void mark_regions(struct recording_thread *thread, enum step_kind kind, uint64_t ticks)
{
    size_t count = thread->open_regions.count;
    for (size_t i = 0; i < count && !thread->stream.tail->overflowed; i++)
        thread_write(thread,
                     kind | thread->open_regions.items[kind == STEP_ENTER ? i : count - 1 - i] << 8,
                     0, ticks, ticks);
}

static void switch_off(struct recording_thread *thread, uint64_t ticks)
{
    mark_regions(thread, STEP_LEAVE, ticks);
    thread->polls = NULL;
    if (!thread->off)
        thread->stream.tail->off_ticks = ticks;
    thread->off = true;
}

static void switch_on(struct recording_thread *thread, uint64_t ticks)
{
    struct journal_tail *tail = thread->stream.tail;
    add_counts(thread);
    thread_write(thread, STEP_OFF, 0, tail->off_ticks, ticks);
    if (tail->overflowed)
        return;
    tail->off_ticks = 0;
    thread->off = false;
    mark_regions(thread, STEP_ENTER, ticks);
}

/* A switch is noticed at the thread's next call, and dated back to when it was due. */
RARELY void thread_apply_switches(struct recording_thread *thread)
{
    int cause = errno;
    uint64_t now = thread->enter_ticks, since = thread->leave_ticks;
    thread->generation = __atomic_load_n(&recorder.generation, __ATOMIC_ACQUIRE);
    thread->switch_ticks = now < recorder.start_ticks  ? recorder.start_ticks
                           : now < recorder.stop_ticks ? recorder.stop_ticks
                                                       : UINT64_MAX;
    thread->burst_counters = NULL;
    bool wanted = !LOAD(recorder.switched_off);
    if (!thread->off && (!wanted || since < recorder.start_ticks))
        switch_off(thread, since);
    if (thread->off && wanted && now >= recorder.start_ticks && since < recorder.stop_ticks &&
        !thread->stream.tail->overflowed)
        switch_on(thread, MAXIMUM(since, recorder.start_ticks));
    if (!thread->off && now >= recorder.stop_ticks)
        switch_off(thread, MAXIMUM(since, recorder.stop_ticks));
    if (thread->counting)
        counting_forget(thread->counting);
    STORE(thread->leave_ticks, MINIMUM(thread->leave_ticks, now));
    errno = cause;
}
