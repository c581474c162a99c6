#include "formats/journal/sums.h"

#include "formats/model/routine.h"

/* Bytes count for the call that posted them, as in the profile of a trace. */
static void add_bytes(struct stream_sums *sums, uint32_t routine, const struct op_words *words)
{
    struct op op;
    memcpy(&op, words, sizeof op);
    bool is_message =
        op_has_comm(&op) && !(op.mode & MODE_SIGNAL) && (op_posts(&op) || op_completes(&op));
    if (!is_message && op.kind != OP_TRANSFER)
        return;
    struct journal_call_sums *call =
        &sums->calls[(op_completes(&op) ? op.request : routine) % SUMMARY_MAX_ROUTINES];
    call->sized++;
    call->bytes += op_is_collective(&op) ? collective_payload(&op, op.comm) : op.bytes;
}

void sums_add(struct journal_stream *stream, const struct summed_step *step)
{
    struct journal_sums *times = &stream->sums->times;
    uint64_t enter_ticks = MAXIMUM(step->enter_ticks, stream->last_ticks),
             leave_ticks = MAXIMUM(step->leave_ticks, enter_ticks),
             gap_ticks = enter_ticks - stream->last_ticks,
             useful_ticks =
                 step->joins_polls ? 0 : gap_ticks - MINIMUM(gap_ticks, step->cost_ticks),
             length_ticks = leave_ticks - stream->last_ticks - useful_ticks;
    stream->last_ticks = leave_ticks;
    times->useful += useful_ticks;
    times->poll_gaps += step->joins_polls ? gap_ticks : 0;
    times->counted += step->counters ? useful_ticks : 0;
    for (size_t i = 0; step->counters && i < step->counter_count; i++)
        times->counters[i] += step->counters[i];
    if (useful_ticks && gap_ticks < step->short_ticks)
        short_bursts_add(&stream->sums->short_bursts, useful_ticks, step->counters,
                         step->counter_count);
    if (step->kind != STEP_CALL && step->kind != STEP_IO) {
        *(step->kind == STEP_OFF ? &times->off : &times->idle) += length_ticks;
        return;
    }
    times->io += step->kind == STEP_IO ? length_ticks : 0;
    struct journal_call_sums *call = &stream->sums->calls[step->routine % SUMMARY_MAX_ROUTINES];
    call->count++;
    call->ticks += length_ticks;
    FOR_EACH (const struct op_words, op, step->ops)
        add_bytes(stream->sums, step->routine, op);
}

void sums_add_nap(struct journal_stream *stream, uint32_t routine, uint64_t until_ticks)
{
    uint64_t nap_ticks = until_ticks - MINIMUM(stream->last_ticks, until_ticks);
    stream->last_ticks += nap_ticks;
    stream->sums->times.poll_gaps += nap_ticks;
    stream->sums->calls[routine % SUMMARY_MAX_ROUTINES].ticks += nap_ticks;
}

__attribute__((no_sanitize("thread"))) void sums_restart_own(struct journal_stream *stream)
{
    stream->sums->times = (struct journal_sums){0};
    stream->sums->short_bursts = (struct short_bursts){0};
}

void sums_restart(struct journal_stream *streams)
{
    for (struct journal_stream *stream = streams; stream; stream = stream->next)
        sums_restart_own(stream);
}

/* The times of a thread, with what it has been doing since its last step. Like the rest of the
 * gathering it reads while the thread writes, which can put the sums of a run that has not ended
 * one step apart. */
__attribute__((no_sanitize("thread"))) static struct journal_sums
times_until(const struct journal_stream *stream, uint64_t to_ticks, struct journal_call_sums *calls,
            size_t routines)
{
    const struct journal_tail *tail = stream->tail;
    struct journal_sums times = stream->sums->times;
    const struct short_bursts short_bursts = stream->sums->short_bursts;
    times.counted += short_bursts_estimated_time(&short_bursts);
    for (size_t i = 0; i < MAX_COUNTERS; i++)
        times.counters[i] += (uint64_t)short_bursts_estimate(&short_bursts, i);
    if (tail->end_ticks)
        to_ticks = MINIMUM(to_ticks, tail->end_ticks);
    uint64_t from_ticks = MINIMUM(stream->last_ticks, to_ticks),
             busy_ticks = tail->off_ticks ? tail->off_ticks : tail->call_ticks,
             burst_end_ticks = busy_ticks ? CLAMP(busy_ticks, from_ticks, to_ticks) : to_ticks;
    if (busy_ticks || stream->thread == 0 || tail->followed)
        times.useful += burst_end_ticks - from_ticks;
    if (tail->off_ticks) {
        times.off += to_ticks - burst_end_ticks;
    } else if (tail->call_routine < routines && to_ticks > burst_end_ticks) {
        calls[tail->call_routine].count++;
        calls[tail->call_routine].ticks += to_ticks - burst_end_ticks;
    }
    return times;
}

static void add_times(struct journal_sums *sum, const struct journal_sums *part)
{
    sum->useful += part->useful;
    sum->io += part->io;
    sum->counted += part->counted;
    for (size_t i = 0; i < MAX_COUNTERS; i++)
        sum->counters[i] += part->counters[i];
}

__attribute__((no_sanitize("thread"))) void sums_gather(const struct journal_stream *streams,
                                                        uint64_t now_ticks, size_t routines,
                                                        struct journal_summary *summary)
{
    struct journal_call_sums *calls = (void *)(summary + 1);
    memset(summary, 0, summary_size(routines));
    for (const struct journal_stream *stream = streams; stream; stream = stream->next)
        if (stream->thread == 0)
            summary->tail = *stream->tail;
    const struct journal_tail *tail = &summary->tail;
    summary->to_ticks = tail->totals.closed ? tail->totals.to
                        : tail->end_ticks   ? tail->end_ticks
                                            : MAXIMUM(now_ticks, tail->totals.to);
    for (const struct journal_stream *stream = streams; stream; stream = stream->next) {
        struct journal_sums times = times_until(stream, summary->to_ticks, calls, routines);
        if (stream->thread == 0) {
            summary->main = times;
        } else {
            add_times(&summary->workers, &times);
            summary->worker_count++;
            summary->most_worker_useful = MAXIMUM(summary->most_worker_useful, times.useful);
        }
        for (size_t i = 0; i < routines; i++) {
            const struct journal_call_sums *own = &stream->sums->calls[i];
            calls[i].count += own->count;
            calls[i].ticks += own->ticks;
            calls[i].bytes += own->bytes;
            calls[i].sized += own->sized;
        }
    }
    summary->checksum = summary_checksum(summary, summary_size(routines));
}
