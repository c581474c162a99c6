#include "tracer/core/gaps.h"

#include <errno.h>

#define MOST_CHANNELS 100000U

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map skipped; /* (communicator and tag, kind and mode and peer) to count */
static bool counts_lost;

static void count_op(const struct op *op)
{
    uint64_t kind;
    if (op->mode & MODE_OPEN)
        return;
    if (op->kind == OP_SEND)
        kind = OP_SKIPPED_SENDS;
    else if (op->kind == OP_RECV || op->kind == OP_RECV_DONE)
        kind = OP_SKIPPED_RECVS;
    else if (op_is_collective(op))
        kind = OP_SKIPPED_COLLECTIVES;
    else
        return;
    bool message = kind != OP_SKIPPED_COLLECTIVES;
    uint64_t a = (uint64_t)op->comm << 32 | (message ? (uint32_t)op->tag : 0);
    uint64_t b =
        kind << 40 | (uint64_t)(op->mode & MODE_SIGNAL) << 32 | (message ? (uint32_t)op->peer : 0);
    struct map_entry *entry =
        skipped.count < MOST_CHANNELS ? map_place(&skipped, a, b) : map_find(&skipped, a, b);
    if (entry)
        map_fill(&skipped, entry, entry->value + 1);
    else
        counts_lost = true;
}

void gaps_count(struct recording_thread *thread)
{
    bool ever_on_again =
        !thread->stream.tail->overflowed && thread->enter_ticks < recorder.stop_ticks;
    if (ever_on_again && thread->ops.count) {
        pthread_mutex_lock(&lock);
        for (size_t at = 0; at < thread->ops.count;) {
            const struct op *op = (const void *)(thread->ops.items + at);
            count_op(op);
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
        const struct map_entry *entry = &skipped.entries[i];
        if (entry->value)
            thread_op(thread, &(struct op){.kind = (uint8_t)(entry->b >> 40),
                                           .mode = (uint8_t)(entry->b >> 32),
                                           .comm = (uint32_t)(entry->a >> 32),
                                           .peer = (int32_t)entry->b,
                                           .count = entry->value,
                                           .tag = (int32_t)entry->a});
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
void thread_apply_switches(struct recording_thread *thread)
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
    thread->leave_ticks = MINIMUM(thread->leave_ticks, now);
    errno = cause;
}
