#include "formats/journal/walk.h"

#include "common/files.h"
#include "common/progress.h"
#include "formats/journal/decoding.h"
#include "formats/journal/stack_samples.h"

struct walk {
    const struct journal *journal;
    const struct journal_visitor *visitor;
    struct journal_clock clock;
    struct journal_decoder decoder;
    byte_array buffer;
    int64_t now_ns;
    int64_t early_ns; /* by how much the last step was moved: see take_out_costs */
    int64_t marks;    /* begins and ends of regions at the start of the current burst */
    bool damaged;
    struct sample_reader samples;
    bool has_sample; /* that reader is at one which has not been passed on */
};

/* Passes on the samples of the burst that ends at that time, and drops those before it. */
static void emit_samples(struct walk *walk, int64_t until_ns)
{
    const struct stack_sample *sample = &walk->samples.sample;
    for (; walk->has_sample && sample->time_ns < until_ns;
         walk->has_sample = sample_reader_next(&walk->samples))
        if (sample->time_ns >= walk->now_ns)
            walk->visitor->sample(walk->visitor->context, sample->time_ns, sample->site);
}

static bool emit(struct walk *walk, struct step *step)
{
    step->enter_ns = MAXIMUM(step->enter_ns, walk->now_ns);
    emit_samples(walk, step->enter_ns);
    walk->now_ns = step->leave_ns = MAXIMUM(step->leave_ns, step->enter_ns);
    return walk->visitor->step(walk->visitor->context, step);
}

static bool emit_polls(struct walk *walk, const struct step *step, const struct poll_run *run)
{
    int64_t gaps_ns = journal_length_ns(&walk->clock, run->gap_ticks);
    struct op polls = {.kind = OP_POLLS, .count = run->count, .gaps_ns = MAXIMUM(gaps_ns, 0)};
    struct step steps[2] = {*step};
    steps[0].ops = &polls;
    size_t count =
        poll_run_to_steps(steps, &polls, journal_length_ns(&walk->clock, run->interrupt_ticks));
    polls.count = MINIMUM(polls.count, (uint64_t)MAX_SPAN_NS);
    return emit(walk, &steps[0]) && (count == 1 || emit(walk, &steps[1]));
}

static bool is_mark(const struct step *step)
{
    return step->kind == STEP_ENTER || step->kind == STEP_LEAVE;
}

/* Takes the recorder's own time out of the burst before the step, by starting the step earlier. A
 * call grows by that time. The mark of a region has no length, so it is moved, and the steps after
 * it with it. */
static void take_out_costs(struct walk *walk, struct step *step)
{
    const struct journal_costs *costs = &walk->journal->costs;
    int64_t burst_ns = step->enter_ns - walk->early_ns - walk->now_ns;
    if (burst_ns > 0) {
        walk->early_ns += MINIMUM(burst_ns, costs->burst_ns + walk->marks * costs->mark_ns);
        walk->marks = 0;
    }
    step->enter_ns -= walk->early_ns;
    if (is_mark(step)) {
        step->leave_ns = step->enter_ns;
        walk->marks = MINIMUM(walk->marks + 1, (int64_t)MAX_NESTING);
    } else {
        walk->early_ns = walk->marks = 0;
    }
}

/* So that marks never stray far from their times, what they have been moved by becomes a step of
 * the recorder's. */
static bool catch_up(struct walk *walk)
{
    enum { MOST_EARLY_NS = 2000 };
    if (walk->early_ns <= MOST_EARLY_NS)
        return true;
    struct step own = {walk->now_ns, walk->now_ns + walk->early_ns, .kind = STEP_FLUSH};
    walk->early_ns = 0;
    return emit(walk, &own);
}

static bool emit_record(struct walk *walk, const struct recorded_step *record)
{
    struct step step = {journal_time_ns(&walk->clock, record->step.enter_ticks),
                        journal_time_ns(&walk->clock, record->step.leave_ticks),
                        .kind = record->step.head & JOURNAL_KIND_MASK,
                        .routine = record->step.head >> 8,
                        .site = record->step.site,
                        .op_count = record->op_count,
                        .ops = record->ops,
                        .counters = record->counters};
    unsigned construct = walk->journal->routines.items[step.routine].construct;
    if (step.kind == STEP_CALL && (construct == CONSTRUCT_WAIT || construct == CONSTRUCT_IO))
        step.kind = construct == CONSTRUCT_WAIT ? STEP_IDLE : STEP_IO;
    /* A call of a device's runtime keeps its exact times, by which work finds its launch. */
    if (construct == CONSTRUCT_DEVICE_CALL && is_mark(&step))
        walk->early_ns = walk->marks = 0;
    else
        take_out_costs(walk, &step);
    return (record->polls.count ? emit_polls(walk, &step, &record->polls) : emit(walk, &step)) &&
           catch_up(walk);
}

static bool take_buffer(struct walk *walk)
{
    struct records records = {walk->buffer.items, walk->buffer.items,
                              walk->buffer.items + walk->buffer.count};
    struct recorded_step record;
    enum decoded decoded = DECODED_DAMAGE;
    while (!walk->damaged &&
           (decoded = journal_decode(&walk->decoder, &records, &record)) == DECODED_STEP)
        if (!emit_record(walk, &record))
            return false;
    walk->damaged = decoded == DECODED_DAMAGE;
    progress_add(walk->buffer.count);
    return true;
}

static void fetch(struct walk *walk, struct journal_extent extent)
{
    ARRAY_RESERVE(&walk->buffer, (size_t)extent.size + RECORDS_PADDING);
    memset(walk->buffer.items + extent.size, 0, RECORDS_PADDING);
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
        file_read_at(walk->journal->fd, &again, JOURNAL_TAIL_V1_BYTES, thread->tail_offset) &&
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
    current = current && !walk->damaged;
    bool open =
        tail->off_ticks || (tail->call_ticks && tail->call_ticks >= walk->decoder.last_ticks);
    if (current && open && journal_step_is_valid(walk->journal, last.head, last.site) &&
        !emit_record(walk, &(struct recorded_step){last}))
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
    struct walk walk = {.journal = journal,
                        .visitor = visitor,
                        .clock.journal = journal,
                        .decoder = {journal, thread->tail.begin_ticks},
                        .samples = {journal, thread}};
    walk.has_sample = visitor->sample && sample_reader_next(&walk.samples);
    bool walked = true, current = true;
    if (thread->tail.begin_ticks) {
        walk.now_ns = journal_time_ns(&walk.clock, thread->tail.begin_ticks);
        visitor->begin(visitor->context, walk.now_ns);
        walked = take_records(&walk, thread, &current) && finish(&walk, index, current);
    }
    *damaged = walk.damaged || walk.samples.damaged ||
               (!current && index == 0 &&
                (journal->header.sealed_bytes || thread->tail.flushes > thread->extents.count));
    journal_decoder_free(&walk.decoder);
    ARRAY_FREE(&walk.buffer);
    ARRAY_FREE(&walk.samples.buffer);
    return walked;
}
