#include "formats/journal/walk.h"

#include "common/files.h"
#include "common/progress.h"

#include <string.h>

struct walk {
    const struct journal *journal;
    const struct journal_visitor *visitor;
    struct journal_clock clock;
    ARRAY(struct op) ops;
    byte_array buffer;
    int64_t now_ns;
    uint64_t last_ticks;
    bool damaged;
};

static bool emit(struct walk *walk, struct step *step)
{
    step->enter_ns = MAXIMUM(step->enter_ns, walk->now_ns);
    walk->now_ns = step->leave_ns = MAXIMUM(step->leave_ns, step->enter_ns);
    return walk->visitor->step(walk->visitor->context, step);
}

static bool emit_polls(struct walk *walk, const struct step *step)
{
    struct poll_run run;
    struct step steps[2] = {*step};
    struct op *polls = walk->ops.items;
    memcpy(&run, polls, sizeof run);
    int64_t gaps_ns = journal_length_ns(&walk->clock, run.gap_ticks);
    *polls = (struct op){.kind = OP_POLLS, .count = run.count, .gaps_ns = MAXIMUM(gaps_ns, 0)};
    size_t count =
        poll_run_to_steps(steps, polls, journal_length_ns(&walk->clock, run.interrupt_ticks));
    polls->count = MINIMUM(polls->count, (uint64_t)MAX_SPAN_NS);
    return emit(walk, &steps[0]) && (count == 1 || emit(walk, &steps[1]));
}

static bool emit_record(struct walk *walk, const struct journal_step *record,
                        const uint64_t *counters)
{
    struct step step = {journal_time_ns(&walk->clock, record->enter_ticks),
                        journal_time_ns(&walk->clock, record->leave_ticks),
                        record->head & JOURNAL_KIND_MASK,
                        record->head >> 8,
                        record->site,
                        (uint32_t)walk->ops.count,
                        walk->ops.items,
                        counters};
    if (step.kind == STEP_CALL &&
        walk->journal->routines.items[step.routine].construct == CONSTRUCT_WAIT)
        step.kind = STEP_IDLE;
    walk->ops.count = 0;
    walk->last_ticks = record->leave_ticks;
    return step.op_count == 1 && step.ops[0].kind == OP_POLLS ? emit_polls(walk, &step)
                                                              : emit(walk, &step);
}

static bool step_is_valid(const struct walk *walk, const struct journal_step *record)
{
    return (record->head & JOURNAL_KIND_MASK) <= STEP_OFF &&
           record->head >> 8 < walk->journal->routines.count &&
           record->site < walk->journal->site_count;
}

static bool op_is_valid(const struct walk *walk, const struct op *op)
{
    if (op->kind >= OP_KIND_COUNT || op->kind == OP_FLUSH || op->collective >= COLLECTIVE_COUNT ||
        walk->ops.count >= MAX_STEP_OPS)
        return false;
    if (walk->ops.count && (op->kind == OP_POLLS || walk->ops.items[0].kind == OP_POLLS))
        return false;
    if (op->mode & MODE_OPEN)
        return (op->kind == OP_RECV || op->kind == OP_COLLECTIVE) && op->request;
    return !op_has_comm(op) ||
           (op->comm < walk->journal->comm_count &&
            (!op_has_sources(op) || (uint32_t)op->peer < walk->journal->group_count));
}

/* The size of the record at `at`, or 0 if it is not whole and valid. */
static size_t take_record(struct walk *walk, const uint8_t *at, size_t left, bool *stopped)
{
    if (left < offsetof(struct op, comm))
        return 0;
    if (*at & JOURNAL_STEP) {
        const struct journal_step *record = (const void *)at;
        size_t size = sizeof *record +
                      (*at & JOURNAL_COUNTED ? walk->journal->counter_count * sizeof(uint64_t) : 0);
        if (size > left || !step_is_valid(walk, record))
            return 0;
        *stopped =
            !emit_record(walk, record, size > sizeof *record ? (const void *)(record + 1) : NULL);
        return size;
    }
    size_t size = journal_op_size(at[0], at[1]);
    struct op op = {0};
    if (size > left)
        return 0;
    if (size == sizeof op)
        memcpy(&op, at, sizeof op);
    else
        memcpy(&op, at, offsetof(struct op, comm));
    if (!op_is_valid(walk, &op))
        return 0;
    ARRAY_PUSH(&walk->ops, op);
    return size;
}

static bool take_buffer(struct walk *walk)
{
    bool stopped = false;
    for (size_t at = 0; at < walk->buffer.count && !stopped && !walk->damaged;) {
        size_t size = take_record(walk, walk->buffer.items + at, walk->buffer.count - at, &stopped);
        walk->damaged = size == 0;
        at += size;
    }
    progress_add(walk->buffer.count);
    return !stopped;
}

static void fetch(struct walk *walk, struct journal_extent extent)
{
    ARRAY_RESERVE(&walk->buffer, extent.size);
    walk->damaged =
        !file_read_at(walk->journal->fd, walk->buffer.items, extent.size, extent.offset);
    walk->buffer.count = extent.size;
}

/* *current becomes false if thread->tail, as it was read, does not describe the end of these
 * records: after damage, or because the running thread has flushed since. */
static bool take_records(struct walk *walk, const struct journal_thread *thread, bool *current)
{
    for (size_t i = 0; i < thread->extents.count && !walk->damaged; i++) {
        fetch(walk, thread->extents.items[i]);
        if (!take_buffer(walk))
            return false;
    }
    *current = !walk->damaged && thread->tail.flushes == thread->extents.count &&
               thread->tail.used <= thread->room.size;
    if (!*current)
        return true;
    fetch(walk, (struct journal_extent){thread->room.offset, thread->tail.used});
    /* A running thread may have flushed its tail while it was being read. */
    struct journal_tail again;
    *current =
        file_read_at(walk->journal->fd, &again, sizeof again, thread->room.offset - sizeof again) &&
        again.flushes == thread->tail.flushes && again.used >= thread->tail.used;
    return !*current || take_buffer(walk);
}

static bool finish(struct walk *walk, size_t index, bool current)
{
    const struct journal_tail *tail = &walk->journal->threads.items[index].tail;
    uint64_t end_ticks = tail->end_ticks ? tail->end_ticks : journal_last_ticks(walk->journal);
    struct journal_step last = {STEP_CALL | tail->call_routine << 8, tail->call_site,
                                tail->call_ticks, end_ticks};
    if (tail->off_ticks)
        last = (struct journal_step){STEP_OFF, 0, tail->off_ticks, end_ticks};
    walk->ops.count = 0;
    current = current && !walk->damaged;
    bool open = tail->off_ticks || (tail->call_ticks && tail->call_ticks >= walk->last_ticks);
    if (current && open && step_is_valid(walk, &last) && !emit_record(walk, &last, NULL))
        return false;
    /* Of a worker that is not followed, nothing is known beyond its calls. */
    int64_t end_ns = current && (index == 0 || tail->followed)
                         ? journal_time_ns(&walk->clock, end_ticks)
                         : walk->now_ns;
    return emit(walk, &(struct step){.enter_ns = end_ns, .leave_ns = end_ns, .kind = STEP_END});
}

bool journal_walk(const struct journal *journal, size_t index,
                  const struct journal_visitor *visitor, bool *damaged)
{
    const struct journal_thread *thread = &journal->threads.items[index];
    struct walk walk = {.journal = journal, .visitor = visitor, .clock.journal = journal};
    bool walked = true, current = true;
    if (thread->tail.begin_ticks) {
        walk.now_ns = journal_time_ns(&walk.clock, thread->tail.begin_ticks);
        visitor->begin(visitor->context, walk.now_ns);
        walked = take_records(&walk, thread, &current) && finish(&walk, index, current);
    }
    *damaged = walk.damaged ||
               (!current && index == 0 &&
                (journal->header.sealed_bytes || thread->tail.flushes > thread->extents.count));
    ARRAY_FREE(&walk.ops);
    ARRAY_FREE(&walk.buffer);
    return walked;
}
