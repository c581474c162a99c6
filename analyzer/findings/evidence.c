#include "analyzer/findings/evidence.h"

struct gathering_state {
    struct patient *patient;
    struct evidence *evidence;
};

static void note(struct evidence *evidence, enum symptom symptom, uint64_t a, uint64_t b,
                 double time_ns)
{
    if (time_ns > 0) {
        evidence->total_ns[symptom] += time_ns;
        time_by_key_add(&evidence->accounts[symptom], a, b, time_ns);
    }
}

static void add_work(const struct patient *patient, size_t rank, size_t label, int64_t time_ns)
{
    *patient_work(patient, rank, label) += (double)time_ns;
    *patient_work(patient, rank, patient->labels) += (double)time_ns;
}

/* The work starts as the phases found it, so only a burst with noise needs its label looked up. */
static double burst_ns(void *context, uint32_t thread, const struct step *step,
                       const struct burst *recorded)
{
    (void)step;
    const struct gathering_state *state = context;
    const struct patient *patient = state->patient;
    const struct cells *cells = &patient->run->phases->cells;
    struct burst burst = burst_without_noise(patient, recorded);
    note(state->evidence, SYMPTOM_NOISE, burst.before, burst.after,
         (double)(recorded->useful_ns - burst.useful_ns));
    if (burst.whole_ns != recorded->whole_ns && thread < patient->trace->ranks.count) {
        add_work(patient, thread, cells_label(cells, recorded), -recorded->useful_ns);
        add_work(patient, thread, cells_label(cells, &burst), burst.useful_ns);
    }
    return (double)burst.useful_ns;
}

static void note_messages(struct evidence *evidence, const struct replayed_step *replayed,
                          double own_ns)
{
    bool small = replayed->largest_bytes < SMALL_MESSAGE_BYTES;
    note(evidence, small ? SYMPTOM_SMALL : SYMPTOM_LARGE, replayed->place, 0, own_ns);
    evidence->sends[small].time_ns += own_ns;
    for (const struct op *op = replayed->step->ops;
         op < replayed->step->ops + replayed->step->op_count; op++) {
        if (op->kind == OP_SEND) {
            evidence->sends[op->bytes < SMALL_MESSAGE_BYTES].count++;
            evidence->sends[op->bytes < SMALL_MESSAGE_BYTES].bytes += (double)op->bytes;
        }
    }
}

static void note_collective(const struct trace *trace, struct evidence *evidence,
                            const struct replayed_step *replayed, double own_ns)
{
    struct routine_tally *tally = &evidence->collectives.items[replayed->step->routine];
    note(evidence, SYMPTOM_LATE_EXITS, replayed->place, 0, (double)replayed->own_ns - own_ns);
    note(evidence, SYMPTOM_COLLECTIVES, replayed->place, 0, own_ns);
    tally->own_ns += (double)replayed->own_ns;
    for (const struct op *op = replayed->step->ops;
         op < replayed->step->ops + replayed->step->op_count; op++) {
        if (op_ends_collective(op) && op_has_comm(op)) {
            uint32_t members = comm_size(&trace->comms, op->comm);
            bool per_peer =
                op->collective >= COLLECTIVE_ALLTOALL && op->collective <= COLLECTIVE_ALLTOALLW;
            tally->count++;
            tally->bytes += (double)collective_payload(op, members) / (per_peer ? members : 1);
        }
    }
}

static double own_ns(void *context, const struct replayed_step *replayed)
{
    const struct gathering_state *state = context;
    const struct patient *patient = state->patient;
    struct evidence *evidence = state->evidence;
    double calm_ns = remedy_own_ns(patient, &evidence->baseline, replayed);
    evidence->calls += replayed->step->kind == STEP_CALL;
    if (replayed->collective.hops > 0)
        note_collective(patient->trace, evidence, replayed, calm_ns);
    else if (replayed->has_messages)
        note_messages(evidence, replayed, calm_ns);
    else if (step_is_file_io(patient->trace, replayed->step))
        note(evidence, SYMPTOM_IO, replayed->place, 0, calm_ns);
    else if (replayed->step->kind == STEP_IDLE && patient->hybrid &&
             replayed->thread < patient->trace->ranks.count)
        *patient_work(patient, replayed->thread, patient->labels) += calm_ns;
    return calm_ns;
}

static bool note_wait(void *context, const struct replayed_step *replayed, struct interval time,
                      int64_t waited_ns)
{
    (void)time;
    note(((struct gathering_state *)context)->evidence, SYMPTOM_WAITS, replayed->place,
         !replayed->has_messages, (double)waited_ns);
    return true;
}

bool evidence_gather(struct patient *patient, unsigned baseline_cures, struct evidence *evidence,
                     struct error *error)
{
    const struct trace *trace = patient->trace;
    struct gathering_state state = {patient, evidence};
    struct whatif whatif = {.eager_limit_bytes = patient->eager_limit_bytes,
                            .context = &state,
                            .burst_ns = burst_ns,
                            .own_ns = own_ns,
                            .observe = note_wait};
    *evidence = (struct evidence){.baseline.cures = baseline_cures};
    patient->work_ns = calloc(trace->ranks.count * (patient->labels + 1), sizeof *patient->work_ns);
    if (!patient->work_ns || !ARRAY_EXTEND(&evidence->collectives, trace->routines.count))
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < trace->ranks.count * patient->labels; i++)
        add_work(patient, i / patient->labels, i % patient->labels,
                 patient->run->phases->thread_ns.items[i]);
    if (!whatif_run(trace, &patient->run->focus, &whatif, &evidence->calm, error))
        return false;
    double present = 0;
    for (size_t rank = 0; rank < trace->ranks.count; rank++)
        present += rank_is_present(trace, rank);
    for (size_t i = 0; i < trace->ranks.count * (patient->labels + 1); i++)
        patient->average_ns[i % (patient->labels + 1)] += patient->work_ns[i] / present;
    for (size_t i = 0; i < SYMPTOMS; i++)
        if (evidence->accounts[i].failed)
            return FAIL_MEMORY(error);
    struct time_by_key *places = &evidence->accounts[SYMPTOM_COLLECTIVES];
    time_by_key_sort(places);
    for (size_t i = places->count; i-- > 0;)
        evidence->collectives.items[place_routine(places->items[i].a)].place = places->items[i].a;
    return true;
}

void evidence_free(struct evidence *evidence, struct patient *patient)
{
    for (size_t i = 0; i < SYMPTOMS; i++)
        time_by_key_free(&evidence->accounts[i]);
    ARRAY_FREE(&evidence->collectives);
    free(patient->work_ns);
}
