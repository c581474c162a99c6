#include "tracer/core/thread.h"

#include "tracer/core/recorder.h"

#include <unistd.h>

_Thread_local struct thread_local_state this_thread;

/* A thread that exits leaves its stream to the next, so a thread per task needs few streams. */
static pthread_mutex_t free_threads_lock = PTHREAD_MUTEX_INITIALIZER;
static struct recording_thread *free_threads;
static pthread_key_t ending;

static void on_thread_exit(void *value)
{
    struct recording_thread *thread = value;
    if (!LOAD(recorder.active))
        return;
    /* The program's own thread-specific destructors may still call MPI. Setting the key again gets
     * this function called once more, after them. */
    if (!this_thread.ending && pthread_setspecific(ending, thread) == 0) {
        this_thread.ending = true;
        return;
    }
    WITHOUT_CANCELLING;
    SOURCES_CALL(thread_end, thread);
    this_thread.self = NULL;
    this_thread.inside = true;
    /* After pthread_exit in main the process ends with its last thread, which must not be ours. */
    if (thread == recorder.main_thread && recorder_ends_at_exit()) {
        heartbeat_stop();
        return;
    }
    thread->burst_counters = thread->waits ? thread->burst_counters : NULL;
    thread->highest_slot = NULL;
    pthread_mutex_lock(&free_threads_lock);
    struct recording_thread **place = &free_threads;
    while (*place && (*place)->stream.thread < thread->stream.thread)
        place = &(*place)->next_free;
    thread->next_free = *place;
    *place = thread;
    pthread_mutex_unlock(&free_threads_lock);
}

static struct recording_thread *create(size_t tail_bytes, uint64_t begin_ticks)
{
    /* With a dummy tail behind it, for when the journal has no room for a real one. */
    struct recording_thread *thread = calloc(1, sizeof *thread + sizeof(struct journal_tail));
    if (!thread)
        return NULL;
    STORE(thread->leave_ticks, begin_ticks);
    if (!journal_add_stream(&recorder.journal, &thread->stream, tail_bytes, begin_ticks))
        thread->stream =
            (struct journal_stream){.tail = (void *)(thread + 1), .thread = UINT32_MAX};
    return thread;
}

bool thread_start_main(uint64_t begin_ticks)
{
    if (pthread_key_create(&ending, on_thread_exit) != 0 ||
        !(recorder.main_thread = create(recorder.tail_bytes, begin_ticks)))
        return false;
    SOURCES_CALL(thread_start, recorder.main_thread);
    pthread_setspecific(ending, this_thread.self = recorder.main_thread);
    return true;
}

RARELY struct recording_thread *thread_attach_since(uint64_t ticks)
{
    enum { WORKER_TAIL_BYTES = 64 << 10 };
    KEEPING_ERRNO;
    pthread_mutex_lock(&free_threads_lock);
    struct recording_thread *thread = free_threads;
    if (thread)
        free_threads = thread->next_free;
    pthread_mutex_unlock(&free_threads_lock);
    if (!thread)
        thread = create(MINIMUM(recorder.tail_bytes, (size_t)WORKER_TAIL_BYTES),
                        MAXIMUM(ticks, this_thread.woke_ticks));
    /* The previous owner left the stream in a wait, which ends here. */
    if (thread && thread->waits)
        thread_leave_at(thread, ticks);
    if (thread) {
        thread->waits = false;
        thread->counting = NULL;
        thread->stream.tail->followed = this_thread.followed;
    }
    pthread_setspecific(ending, thread);
    return this_thread.self = thread;
}

RARELY struct recording_thread *thread_attach(void)
{
    if (!this_thread.followed && gettid() != getpid())
        STORE(recorder.has_unfollowed_callers, true);
    return thread_attach_since(this_thread.followed ? recorder.begin_ticks : clock_ticks());
}

/* The journal is full or has failed. From here on the thread keeps only its totals. */
static void overflow(struct recording_thread *thread, uint64_t ticks)
{
    struct journal_tail *tail = thread->stream.tail;
    if (!tail->off_ticks)
        tail->off_ticks = ticks;
    tail->overflowed = 1;
    thread->off = true;
    thread->polls = NULL;
    thread->counting = NULL;
    thread->ops.count = 0;
    recorder_report_failure();
}

static size_t step_size(const struct recording_thread *thread)
{
    return sizeof(struct journal_step) +
           (thread->burst_counters ? thread->counting->count * sizeof(uint64_t) : 0);
}

/* Stores the ops from byte `from` on, and then the step. The tail must have room. */
__attribute__((always_inline)) static inline void put_step(struct recording_thread *thread,
                                                           size_t from, struct journal_step step)
{
    struct journal_stream *stream = &thread->stream;
    struct journal_tail *tail = stream->tail;
    const uint64_t *counters = thread->burst_counters;
    size_t size = step_size(thread);
    uint8_t *records = stream->records, *at = records + tail->used;
    const uint8_t *ops = thread->ops.items;
    for (size_t end = thread->ops.count; from < end;
         from += sizeof(uint64_t), at += sizeof(uint64_t))
        memcpy(at, ops + from, sizeof(uint64_t));
    step.head |= JOURNAL_STEP | (counters ? JOURNAL_COUNTED : 0);
    struct journal_step *record = (void *)at;
    record->head = step.head;
    record->site = step.site;
    record->enter_ticks = step.enter_ticks;
    record->leave_ticks = step.leave_ticks;
    if (UNLIKELY(counters))
        memcpy(at + sizeof step, counters, size - sizeof step);
    __atomic_store_n(&tail->used, (uint32_t)((size_t)(at - records) + size), __ATOMIC_RELEASE);
    thread->ops.count = 0;
    thread->burst_counters = NULL;
}

/* Flushes the tail. If the ops of this one call are too many for it, flushes the first of them too,
 * and moves *from past those. */
static bool make_room(struct recording_thread *thread, size_t *from)
{
    struct journal_stream *stream = &thread->stream;
    size_t room = stream->capacity - step_size(thread) - sizeof(struct journal_step);
    if (!journal_flush(&recorder.journal, stream, stream->tail->used))
        return false;
    while (thread->ops.count - *from > room) {
        size_t size = 0;
        while (size + sizeof(struct op) <= room)
            size += journal_op_size(thread->ops.items[*from + size],
                                    thread->ops.items[*from + size + 1]);
        memcpy(stream->records, thread->ops.items + *from, size);
        *from += size;
        if (!journal_flush(&recorder.journal, stream, (uint32_t)size))
            return false;
    }
    return true;
}

RARELY static void flush_and_write(struct recording_thread *thread, struct journal_step step)
{
    KEEPING_ERRNO;
    size_t from = 0;
    bool is_call = (step.head & JOURNAL_KIND_MASK) == STEP_CALL;
    if (thread->lost_ops || LOAD(recorder.journal.failure) || !make_room(thread, &from)) {
        overflow(thread, step.enter_ticks);
    } else {
        put_step(thread, from, step);
        /* The time of the flush becomes a step, except for a STEP_OFF or region that is written
         * late, from within the next call: that call then contains the flush. */
        if (is_call || step.leave_ticks >= thread->enter_ticks) {
            STORE(thread->leave_ticks, MAXIMUM(clock_ticks(), step.leave_ticks));
            put_step(thread, 0,
                     (struct journal_step){STEP_FLUSH, 0, step.leave_ticks, thread->leave_ticks});
            if (!thread->stream.tail->totals.closed)
                thread->stream.tail->totals.flush += thread->leave_ticks - step.leave_ticks;
        }
    }
}

/* False if it had to flush, so that the step is not the last record in the tail. */
__attribute__((always_inline)) static inline bool write_step(struct recording_thread *thread,
                                                             struct journal_step step)
{
    const struct journal_stream *stream = &thread->stream;
    thread->polls = NULL;
    if (UNLIKELY(stream->tail->used + thread->ops.count + step_size(thread) > stream->capacity ||
                 LOAD(recorder.journal.failure) || thread->lost_ops)) {
        flush_and_write(thread, step);
        return false;
    }
    put_step(thread, 0, step);
    return true;
}

void thread_write(struct recording_thread *thread, uint32_t head, uint32_t site,
                  uint64_t enter_ticks, uint64_t leave_ticks)
{
    write_step(thread, (struct journal_step){head, site, enter_ticks, leave_ticks});
}

__attribute__((always_inline)) static inline void
write_failed_poll(struct recording_thread *thread, struct journal_step step, uint64_t gap_ticks)
{
    struct poll_run *run = thread->polls;
    if (run && poll_run_extend(run, gap_ticks, thread->burst_counters, &recorder.poll_limits,
                               &thread->interrupt_credit)) {
        ((struct journal_step *)(run + 1))->leave_ticks = step.leave_ticks;
        return;
    }
    run = (void *)(thread->stream.records + thread->stream.tail->used);
    thread_op(thread, &POLLS_FIRST);
    if (write_step(thread, step))
        thread->polls = run;
}

static inline void add_to_totals(struct recording_thread *thread, uint64_t gap_ticks, bool merged,
                                 uint64_t now)
{
    struct journal_totals *totals = &thread->stream.tail->totals;
    if (UNLIKELY(totals->closed))
        return;
    *(merged ? &totals->poll_gaps : &totals->useful) += gap_ticks;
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
    if (thread->counting && !thread->off)
        now = counting_leave(thread->counting, site, thread->enter_ticks, now);
    return MAXIMUM(now, thread->enter_ticks);
}

__attribute__((noinline)) static void leave_in_general(struct recording_thread *thread,
                                                       uint64_t now)
{
    struct journal_tail *tail = thread->stream.tail;
    uint64_t gap_ticks = thread->enter_ticks - thread->leave_ticks;
    bool failed_poll = thread->traits & TRAIT_POLL && !thread->ops.count;
    add_to_totals(thread, gap_ticks,
                  failed_poll && thread->after_failed_poll &&
                      polls_are_one_wait(gap_ticks, recorder.poll_limits.gap_ticks),
                  now);
    thread->after_failed_poll = failed_poll;
    STORE(thread->leave_ticks, now);
    struct journal_step step = {STEP_CALL | tail->call_routine << 8, tail->call_site,
                                thread->enter_ticks, now};
    if (UNLIKELY(thread->off))
        thread_drop_call(thread);
    else if (failed_poll)
        write_failed_poll(thread, step, gap_ticks);
    else
        write_step(thread, step);
    tail->call_ticks = 0;
}

/* A shortcut of leave_in_general for the usual call, which has no traits and fits in the tail. */
void thread_leave(struct recording_thread *thread)
{
    struct journal_tail *tail = thread->stream.tail;
    uint64_t now = read_leave_ticks(thread, tail->call_site);
    if (UNLIKELY(thread->traits || thread->off || thread->lost_ops || thread->burst_counters ||
                 tail->totals.closed || LOAD(recorder.journal.failure) ||
                 tail->used + thread->ops.count + sizeof(struct journal_step) >
                     thread->stream.capacity)) {
        leave_in_general(thread, now);
        return;
    }
    add_to_totals(thread, thread->enter_ticks - thread->leave_ticks, false, now);
    thread->after_failed_poll = false;
    thread->polls = NULL;
    STORE(thread->leave_ticks, now);
    put_step(thread, 0,
             (struct journal_step){STEP_CALL | tail->call_routine << 8, tail->call_site,
                                   thread->enter_ticks, now});
    tail->call_ticks = 0;
}

void thread_leave_at(struct recording_thread *thread, uint64_t now)
{
    leave_in_general(thread, MAXIMUM(now, thread->enter_ticks));
}

void thread_mark(struct recording_thread *thread, uint64_t now, enum step_kind kind,
                 uint32_t routine, uint32_t site)
{
    struct journal_tail *tail = thread->stream.tail;
    thread_enter(thread, now, tail->call_routine, tail->call_site, 0);
    tail->call_ticks = 0;
    /* This step has no length, so the time to read the counters counts towards the next burst. */
    now = thread->enter_ticks;
    if (thread->counting && !thread->off)
        counting_leave(thread->counting, ~(routine + 8 * site + 4 * kind), now, now);
    add_to_totals(thread, now - thread->leave_ticks, false, now);
    thread->after_failed_poll = false;
    STORE(thread->leave_ticks, now);
    if (!thread->off)
        write_step(thread, (struct journal_step){kind | routine << 8, site, now, now});
}
