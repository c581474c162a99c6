/* Ends a thread's call or marks a region, and writes that step to its stream. */
#include "tracer/core/thread.h"

#include "formats/journal/sums.h"

/* The journal is full or has failed. From here on the thread keeps only its totals. */
static void overflow(struct recording_thread *thread, uint64_t ticks)
{
    struct journal_tail *tail = thread->stream.tail;
    if (!tail->off_ticks)
        tail->off_ticks = ticks;
    tail->overflowed = 1;
    thread->off = true;
    thread->ends_in_poll = false;
    thread->counting = NULL;
    thread->ops.count = 0;
    recorder_report_failure();
}

static size_t counter_count(const struct recording_thread *thread)
{
    return thread->burst_counters ? thread->counting->count : 0;
}

static bool is_mark(uint32_t head)
{
    return (head & JOURNAL_KIND_MASK) == STEP_ENTER || (head & JOURNAL_KIND_MASK) == STEP_LEAVE;
}

/* In a summary. Its times run from the end of MPI_Init to the entry into MPI_Finalize. */
__attribute__((noinline, flatten)) static void sum_step(struct recording_thread *thread,
                                                        struct journal_step step, bool joins_polls)
{
    struct journal_stream *stream = &thread->stream;
    enum step_kind kind = step.head & JOURNAL_KIND_MASK;
    bool is_call = kind == STEP_CALL;
    if (is_call && thread->waits)
        kind = STEP_IDLE;
    else if (is_call && thread->traits & TRAIT_FILE)
        kind = STEP_IO;
    if (!LOAD(recorder.paused) || (is_call && thread->traits & TRAIT_FINALIZE))
        sums_add(stream,
                 &(struct summed_step){
                     kind, step.head >> 8, step.enter_ticks, step.leave_ticks, joins_polls,
                     recorder.burst_cost_ticks + thread->marks_cost_ticks, &thread->ops,
                     thread->burst_counters, counter_count(thread),
                     thread->counting && thread->counting->samples ? recorder.counter_ticks : 0});
    thread->ops.count = 0;
    thread->burst_counters = NULL;
    thread->marks_cost_ticks = is_mark(step.head) ? recorder.mark_cost_ticks : 0;
    if (is_call && thread->traits & TRAIT_INIT && stream->tail->totals.from == step.leave_ticks)
        sums_restart_own(stream);
}

static bool store(struct recording_thread *thread, struct journal_step step)
{
    bool stored = stream_write(&recorder.journal, &thread->stream, step, &thread->ops,
                               thread->burst_counters, counter_count(thread));
    thread->ops.count = 0;
    thread->burst_counters = NULL;
    return stored;
}

/* False unless the step is now the last record in the tail. */
__attribute__((noinline)) static bool write_any_step(struct recording_thread *thread,
                                                     struct journal_step step)
{
    KEEPING_ERRNO;
    struct journal_tail *tail = thread->stream.tail;
    uint32_t flushes = tail->flushes;
    if (thread->lost_ops || LOAD(recorder.journal.failure) || !store(thread, step)) {
        overflow(thread, step.enter_ticks);
        return false;
    }
    /* The time of a flush becomes a step, except for a STEP_OFF or region that is written late,
     * from within the next call: that call then contains the flush. */
    bool is_late =
        (step.head & JOURNAL_KIND_MASK) != STEP_CALL && step.leave_ticks < thread->enter_ticks;
    if (tail->flushes == flushes || is_late)
        return true;
    STORE(thread->leave_ticks, MAXIMUM(clock_ticks(), step.leave_ticks));
    if (!tail->totals.closed)
        tail->totals.flush += thread->leave_ticks - step.leave_ticks;
    if (!store(thread, (struct journal_step){STEP_FLUSH, 0, step.leave_ticks, thread->leave_ticks}))
        overflow(thread, step.leave_ticks);
    return false;
}

/* The shape of the step with the ops added so far, if stream_put can write it; otherwise NULL. */
__attribute__((always_inline)) static inline struct known_shape *
prepare(struct recording_thread *thread, uint32_t head, uint32_t site)
{
    if (UNLIKELY(!thread->stream.shapes || thread->lost_ops || thread->burst_counters ||
                 LOAD(recorder.journal.failure)))
        return NULL;
    return stream_prepare(&thread->stream, shape_key(head, site), &thread->ops);
}

__attribute__((always_inline)) static inline bool
write_step(struct recording_thread *thread, struct journal_step step, bool joins_polls)
{
    struct known_shape *shape = prepare(thread, step.head, step.site);
    thread->ends_in_poll = false;
    if (UNLIKELY(!shape) && thread->stream.sums) {
        sum_step(thread, step, joins_polls);
        return false;
    }
    if (UNLIKELY(!shape))
        return write_any_step(thread, step);
    stream_put(&thread->stream, shape, step.enter_ticks, step.leave_ticks);
    thread->ops.count = 0;
    return true;
}

void thread_write(struct recording_thread *thread, uint32_t head, uint32_t site,
                  uint64_t enter_ticks, uint64_t leave_ticks)
{
    write_step(thread, (struct journal_step){head, site, enter_ticks, leave_ticks}, false);
}

/* Makes a failed poll part of the one before. False if it needs a step of its own. */
static inline bool join_polls(struct recording_thread *thread, uint64_t gap_ticks, uint64_t now)
{
    struct poll_run first = {.count = 1}, *run = thread->polls ? thread->polls : &first;
    if (!thread->ends_in_poll || !poll_run_extend(run, gap_ticks, thread->burst_counters,
                                                  &recorder.poll_limits, &thread->interrupt_credit))
        return false;
    run->leave_ticks = now;
    if (run == &first)
        return (thread->polls = stream_add_polls(&thread->stream, run));
    thread->stream.last_ticks = now;
    return true;
}

static inline void add_to_totals(struct recording_thread *thread, uint64_t gap_ticks, bool merged,
                                 uint64_t now)
{
    struct journal_totals *totals = &thread->stream.tail->totals;
    if (UNLIKELY(totals->closed))
        return;
    if (merged)
        totals->poll_gaps += gap_ticks;
    else
        totals->useful += gap_ticks - MINIMUM(gap_ticks, recorder.burst_cost_ticks);
    totals->to = now;
    if (UNLIKELY(thread->traits > TRAIT_POLL)) {
        if (thread->traits & TRAIT_THREADS)
            totals->useful += now - thread->enter_ticks;
        if (thread->traits & TRAIT_FILE)
            totals->io += now - thread->enter_ticks;
        if (thread->traits & TRAIT_INIT && !totals->from)
            *totals = (struct journal_totals){.from = now, .to = now};
        if (thread->traits & TRAIT_FINALIZE) {
            totals->to = thread->enter_ticks;
            totals->closed = 1;
        }
    }
}

static inline uint64_t read_leave_ticks(struct recording_thread *thread, uint32_t site)
{
    uint64_t now = clock_ticks();
    if (UNLIKELY(thread->is_helper || (thread->traits & TRAIT_POLL && !thread->ops.count)))
        now = off_core_begin_burst(thread, now);
    if (thread->counting && !thread->off)
        now = counting_leave(thread->counting, site, thread->enter_ticks, now);
    return MAXIMUM(now, thread->enter_ticks);
}

__attribute__((noinline)) static void leave_in_general(struct recording_thread *thread,
                                                       uint64_t now)
{
    struct journal_tail *tail = thread->stream.tail;
    uint64_t gap_ticks = thread->enter_ticks - thread->leave_ticks;
    bool failed_poll = thread->traits & TRAIT_POLL && !thread->ops.count,
         joins_polls = failed_poll && thread->after_failed_poll &&
                       polls_are_one_wait(gap_ticks, recorder.poll_limits.gap_ticks);
    add_to_totals(thread, gap_ticks, joins_polls, now);
    thread->after_failed_poll = failed_poll;
    STORE(thread->leave_ticks, now);
    if (UNLIKELY(thread->off)) {
        thread_drop_call(thread);
    } else if (!failed_poll || !join_polls(thread, gap_ticks, now)) {
        struct journal_step step = {STEP_CALL | tail->call_routine << 8, tail->call_site,
                                    thread->enter_ticks, now};
        thread->ends_in_poll = write_step(thread, step, joins_polls) && failed_poll;
        thread->polls = NULL;
    }
    STORE(tail->call_ticks, 0);
}

/* A shortcut of leave_in_general for the usual call, which is no failed poll and fits in the tail.
 */
void thread_leave(struct recording_thread *thread)
{
    struct journal_tail *tail = thread->stream.tail;
    bool is_usual = !thread->off && (!(thread->traits & TRAIT_POLL) || thread->ops.count);
    struct known_shape *shape =
        UNLIKELY(!is_usual) ? NULL
                            : prepare(thread, STEP_CALL | tail->call_routine << 8, tail->call_site);
    uint64_t now = read_leave_ticks(thread, tail->call_site);
    if (UNLIKELY(!shape)) {
        leave_in_general(thread, now);
        return;
    }
    add_to_totals(thread, thread->enter_ticks - thread->leave_ticks, false, now);
    thread->after_failed_poll = thread->ends_in_poll = false;
    STORE(thread->leave_ticks, now);
    stream_put(&thread->stream, shape, thread->enter_ticks, now);
    thread->ops.count = 0;
    STORE(tail->call_ticks, 0);
}

void thread_leave_at(struct recording_thread *thread, uint64_t now)
{
    leave_in_general(thread, MAXIMUM(now, thread->enter_ticks));
}

RARELY void thread_write_past(struct recording_thread *thread, uint32_t routine, uint32_t site,
                              unsigned traits, const struct op *op, uint64_t from_ticks,
                              uint64_t to_ticks)
{
    thread->enter_ticks = MAXIMUM(from_ticks, thread->leave_ticks);
    thread->traits = traits;
    thread->burst_counters = NULL;
    struct last_call last = thread_swap_last_call(thread, (struct last_call){routine, site});
    if (op)
        thread_op(thread, op);
    thread_leave_at(thread, to_ticks);
    thread_swap_last_call(thread, last);
}

RARELY void thread_write_file_run(struct recording_thread *thread)
{
    const struct file_run *run = &thread->file_run;
    bool waited = thread->waits, polled = thread->after_failed_poll;
    thread->has_file_run = thread->waits = false;
    thread_write_past(thread, run->routine, run->site, TRAIT_FILE, &run->op,
                      run->end_ticks - run->length_ticks, run->end_ticks);
    thread->waits = waited;
    thread->after_failed_poll = polled;
}

RARELY void thread_prolong_poll(struct recording_thread *thread, uint64_t until_ticks)
{
    struct journal_tail *tail = thread->stream.tail;
    uint64_t nap_ticks = until_ticks - thread->leave_ticks;
    if (thread->off)
        return;
    if (thread->stream.sums) {
        sums_add_nap(&thread->stream, tail->call_routine, until_ticks);
    } else if (thread->ends_in_poll && thread->polls) {
        thread->polls->gap_ticks += nap_ticks;
        thread->stream.last_ticks = thread->polls->leave_ticks = until_ticks;
    } else if (!thread->ends_in_poll ||
               !(thread->polls = stream_add_polls(
                     &thread->stream, &(struct poll_run){until_ticks, 0, 1, nap_ticks}))) {
        /* The poll has left the tail, so the nap becomes one more. */
        thread->ends_in_poll = false;
        thread_write_past(thread, tail->call_routine, tail->call_site, TRAIT_POLL, NULL,
                          thread->leave_ticks, until_ticks);
        return;
    }
    add_to_totals(thread, nap_ticks, true, until_ticks);
    STORE(thread->leave_ticks, until_ticks);
}

/* A mark has no length, so the time in which it read the counters needs a step of its own. */
RARELY static void write_reading(struct recording_thread *thread, uint64_t from_ticks)
{
    struct journal_totals *totals = &thread->stream.tail->totals;
    uint64_t to_ticks = thread->counting->read_ticks;
    STORE(thread->leave_ticks, to_ticks);
    totals->flush += totals->closed ? 0 : to_ticks - from_ticks;
    write_step(thread, (struct journal_step){STEP_FLUSH, 0, from_ticks, to_ticks}, false);
}

void thread_mark(struct recording_thread *thread, uint64_t now, enum step_kind kind,
                 uint32_t routine, uint32_t site)
{
    struct journal_tail *tail = thread->stream.tail;
    thread_enter(thread, now, tail->call_routine, tail->call_site, 0);
    STORE(tail->call_ticks, 0);
    now = thread->enter_ticks;
    if (thread->counting && !thread->off)
        counting_leave(thread->counting, ~(routine + 8 * site + 4 * kind), now, now);
    add_to_totals(thread, now - thread->leave_ticks, false, now);
    thread->after_failed_poll = false;
    STORE(thread->leave_ticks, now);
    if (!thread->off)
        write_step(thread, (struct journal_step){kind | routine << 8, site, now, now}, false);
    if (thread->counting && !thread->off &&
        UNLIKELY(thread->counting->read_ticks > thread->leave_ticks))
        write_reading(thread, thread->leave_ticks);
}

/* Writes the time of the recorder's own from the end of the burst to `to_ticks`. */
static void write_own_time(struct recording_thread *thread, uint64_t to_ticks)
{
    STORE(thread->stream.tail->call_ticks, 0);
    add_to_totals(thread, thread->enter_ticks - thread->leave_ticks, false, to_ticks);
    STORE(thread->leave_ticks, to_ticks);
    if (!thread->off)
        write_step(thread, (struct journal_step){STEP_FLUSH, 0, thread->enter_ticks, to_ticks},
                   false);
}

void thread_begin_first_burst(struct recording_thread *thread)
{
    thread_enter(thread, thread->leave_ticks, 0, 0, TRAIT_INIT);
    thread->traits = 0;
    write_own_time(thread, thread->counting ? counting_read(thread->counting) : clock_ticks());
}

void thread_end_burst(struct recording_thread *thread)
{
    const struct journal_tail *tail = thread->stream.tail;
    thread_enter(thread, clock_ticks(), tail->call_routine, tail->call_site, 0);
    write_own_time(thread, thread->enter_ticks);
}
