/* Measures the recorder's own part of a burst: what it does after it has read the clock at the end
 * of one step, and before it reads it at the start of the next. For that it records empty bursts
 * into a stream that belongs to no journal. All is in the caches then, so the result errs on the
 * low side. */
#include "tracer/core/thread.h"

enum { BATCHES = 9, BURSTS = 32, MOST_COST_NS = 2000 };

__attribute__((noinline)) static void empty_call(struct recording_thread *thread)
{
    thread_enter(thread, clock_ticks(), 0, 0, 0);
    thread_leave(thread);
}

__attribute__((noinline)) static void call_and_mark(struct recording_thread *thread)
{
    empty_call(thread);
    thread_mark(thread, thread->leave_ticks, STEP_ENTER, 0, 0);
}

static int by_value(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* The ticks of a burst between two such events. The median of the batches leaves out interrupts. */
static double empty_burst_ticks(struct recording_thread *thread,
                                void (*event)(struct recording_thread *thread))
{
    struct journal_tail *tail = thread->stream.tail;
    uint64_t sums[BATCHES];
    for (size_t batch = 0; batch < BATCHES; batch++) {
        tail->used = 0;
        event(thread);
        tail->totals.useful = 0;
        for (size_t i = 0; i < BURSTS; i++)
            event(thread);
        sums[batch] = tail->totals.useful;
    }
    qsort(sums, BATCHES, sizeof *sums, by_value);
    uint64_t median = sums[BATCHES / 2];
    return MINIMUM((double)median / BURSTS, MOST_COST_NS * recorder.ticks_per_ns);
}

void costs_measure(void)
{
    static struct {
        struct journal_tail tail;
        uint8_t records[4 * BURSTS * STEP_RECORD_BYTES];
    } memory;
    static struct recording_thread thread = {.switch_ticks = UINT64_MAX};
    thread.leave_ticks = clock_ticks();
    if (!journal_stream_init(&thread.stream, recorder.journal.purpose, &memory, sizeof memory,
                             thread.leave_ticks))
        return;
    double burst_ticks = empty_burst_ticks(&thread, empty_call),
           mark_ticks = empty_burst_ticks(&thread, call_and_mark) - burst_ticks;
    mark_ticks = MAXIMUM(mark_ticks, 0);
    journal_stream_free(&thread.stream);
    recorder.burst_cost_ticks = (uint64_t)(burst_ticks + 0.5);
    recorder.mark_cost_ticks = (uint64_t)(mark_ticks + 0.5);
    struct journal_costs costs = {(uint32_t)(burst_ticks / recorder.ticks_per_ns + 0.5),
                                  (uint32_t)(mark_ticks / recorder.ticks_per_ns + 0.5)};
    journal_append(&recorder.journal, CHUNK_COSTS, 0, &costs, sizeof costs, NULL);
}
