#include "analyzer/findings/evidence.h"

static void note(struct evidence *evidence, enum cost_category category, uint64_t a, uint64_t b,
                 double time_ns)
{
    if (time_ns > 0) {
        evidence->total_ns[category] += time_ns;
        time_by_key_add(&evidence->costs[category], a, b, time_ns);
    }
}

static void add_work(const struct replay_context *context, size_t rank, size_t label,
                     int64_t time_ns)
{
    *work_in(context, rank, label) += (double)time_ns;
    *work_in(context, rank, context->labels) += (double)time_ns;
}

/* work_ns begins with the times that clustering found. A burst that loses its noise is taken out of
 * them, and put back at its new length, which may belong to another phase. */
static double burst_ns(void *data, uint32_t thread, const struct step *step UNUSED,
                       const struct burst *recorded)
{
    struct evidence *evidence = data;
    const struct replay_context *context = evidence->context;
    const struct cells *cells = &context->run->phases->cells;
    struct burst burst = burst_without_noise(context, recorded);
    note(evidence, COST_NOISE, burst.before, burst.after,
         (double)(recorded->useful_ns - burst.useful_ns));
    if (burst.whole_ns != recorded->whole_ns && thread < context->trace->ranks.count) {
        add_work(context, thread, cells_label(cells, recorded), -recorded->useful_ns);
        add_work(context, thread, cells_label(cells, &burst), burst.useful_ns);
    }
    return (double)burst.useful_ns;
}

static void note_messages(struct evidence *evidence, const struct replayed_step *replayed,
                          double own_ns)
{
    bool small = replayed->largest_bytes < SMALL_MESSAGE_BYTES;
    note(evidence, small ? COST_SMALL : COST_LARGE, replayed->place, 0, own_ns);
    evidence->sends[small].time_ns += own_ns;
    for (const struct op *op = replayed->step->ops;
         op < replayed->step->ops + replayed->step->op_count; op++) {
        if (op->kind == OP_SEND) {
            evidence->sends[op->bytes < SMALL_MESSAGE_BYTES].count++;
            evidence->sends[op->bytes < SMALL_MESSAGE_BYTES].bytes += (double)op->bytes;
        }
    }
}

static void note_collective(struct evidence *evidence, const struct replayed_step *replayed,
                            double own_ns)
{
    struct routine_tally *tally = &evidence->collectives.items[replayed->step->routine];
    note(evidence, COST_LATE_EXITS, replayed->place, 0, (double)replayed->own_ns - own_ns);
    note(evidence, COST_COLLECTIVES, replayed->place, 0, own_ns);
    tally->own_ns += (double)replayed->own_ns;
    for (const struct op *op = replayed->step->ops;
         op < replayed->step->ops + replayed->step->op_count; op++) {
        if (op_ends_collective(op) && op_has_comm(op)) {
            uint32_t members = comm_size(&evidence->context->trace->comms, op->comm);
            bool per_peer =
                op->collective >= COLLECTIVE_ALLTOALL && op->collective <= COLLECTIVE_ALLTOALLW;
            tally->count++;
            tally->bytes += (double)collective_payload(op, members) / (per_peer ? members : 1);
        }
    }
}

static double own_ns(void *data, const struct replayed_step *replayed)
{
    struct evidence *evidence = data;
    const struct replay_context *context = evidence->context;
    double baseline_ns = scenario_own_ns(context, &evidence->baseline, replayed);
    evidence->calls += replayed->step->kind == STEP_CALL;
    if (replayed->collective.hops > 0)
        note_collective(evidence, replayed, baseline_ns);
    else if (replayed->has_messages)
        note_messages(evidence, replayed, baseline_ns);
    else if (step_is_file_io(context->trace, replayed->step))
        note(evidence, COST_IO, replayed->place, 0, baseline_ns);
    else if (replayed->step->kind == STEP_IDLE && context->hybrid &&
             replayed->thread < context->trace->ranks.count)
        *work_in(context, replayed->thread, context->labels) += baseline_ns;
    return baseline_ns;
}

static bool note_wait(void *data, const struct replayed_step *replayed, struct interval time UNUSED,
                      int64_t waited_ns)
{
    note(data, COST_WAITS, replayed->place, !replayed->has_messages, (double)waited_ns);
    return true;
}

bool evidence_gather(struct replay_context *context, unsigned baseline_changes,
                     struct evidence *evidence, struct error *error)
{
    const struct trace *trace = context->trace;
    struct whatif whatif = {.eager_limit_bytes = context->eager_limit_bytes,
                            .context = evidence,
                            .burst_ns = burst_ns,
                            .own_ns = own_ns,
                            .observe = note_wait};
    *evidence = (struct evidence){.context = context, .baseline.changes = baseline_changes};
    context->work_ns =
        allocate(trace->ranks.count * (context->labels + 1), sizeof *context->work_ns);
    ARRAY_EXTEND(&evidence->collectives, trace->routines.count);
    for (size_t i = 0; i < trace->ranks.count * context->labels; i++)
        add_work(context, i / context->labels, i % context->labels,
                 context->run->phases->thread_ns.items[i]);
    if (!whatif_run(trace, &context->run->focus, &whatif, &evidence->baseline_prediction, error))
        return false;
    double present = 0;
    for (size_t rank = 0; rank < trace->ranks.count; rank++)
        present += rank_is_present(trace, rank);
    for (size_t i = 0; i < trace->ranks.count * (context->labels + 1); i++)
        context->average_ns[i % (context->labels + 1)] += context->work_ns[i] / present;
    struct time_by_key *places = &evidence->costs[COST_COLLECTIVES];
    time_by_key_sort(places);
    for (size_t i = places->count; i-- > 0;)
        evidence->collectives.items[place_routine(places->items[i].a)].place = places->items[i].a;
    return true;
}

void evidence_free(struct evidence *evidence)
{
    for (size_t i = 0; i < COST_CATEGORIES; i++)
        time_by_key_free(&evidence->costs[i]);
    ARRAY_FREE(&evidence->collectives);
    free(evidence->context->work_ns);
}
