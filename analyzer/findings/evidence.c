#include "analyzer/findings/evidence.h"

#include "formats/model/walk.h"

struct replay_context context_of(const struct trace *trace, const struct run *run,
                                 uint64_t eager_limit_bytes)
{
    return (struct replay_context){
        trace,
        run,
        eager_limit_bytes,
        {.cpu_time = useful_time_counter(trace, USED_CPU_TIME),
         .preemptions = useful_time_counter(trace, USED_PREEMPTIONS),
         .cycles = useful_time_counter(trace, USED_CYCLES),
         .frequency = run->values[METRIC_FREQUENCY],
         .own_recording = trace->ranks.items[0].facts[FACT_CHARGED_BYTES] > 0,
         .hybrid = run->teams != NULL,
         .labels = run->phases->count + 1}};
}

struct burst burst_without_noise(const struct run_traits *traits, const struct burst *burst)
{
    enum { LEAST_NS = 100000 };
    struct burst clean = *burst;
    if (!burst->counters || !burst->useful_ns)
        return clean;
    double whole_ns = (double)burst->whole_ns, running_ns = whole_ns;
    if (traits->cpu_time != NO_ID && traits->preemptions != NO_ID) {
        /* Time off the core is noise only if preemptions, at up to 20 ms each, can explain it, and
         * the burst was not mostly asleep. */
        double off_ns = whole_ns - (double)burst->counters[traits->cpu_time];
        running_ns -= (double)burst->counters[traits->preemptions] * 20e6 >= off_ns &&
                              (double)burst->counters[traits->cpu_time] > whole_ns / 50
                          ? off_ns
                          : 0;
    } else if (traits->cycles != NO_ID && burst->counters[traits->cycles] &&
               burst->whole_ns >= LEAST_NS) {
        double by_cycles_ns = (double)burst->counters[traits->cycles] / traits->frequency;
        running_ns = by_cycles_ns < 0.6 * whole_ns ? by_cycles_ns : whole_ns;
    }
    if (running_ns < 0.95 * whole_ns) {
        clean.whole_ns = (int64_t)running_ns;
        clean.useful_ns = (int64_t)((double)burst->useful_ns * running_ns / whole_ns);
    }
    return clean;
}

/* The input of the walk. The cells of the phases follow it. */
struct request {
    struct focus focus;
    struct run_traits traits;
};

/* What the walk finds in one thread. Its collectives and its noise follow. */
struct thread_evidence {
    struct call_counts counts;
    int64_t more_work_ns[MAX_PHASES + 2]; /* than clustering found, by label; and in all */
};

struct gathering {
    const struct request *request;
    struct cells cells;
    struct thread_evidence own;
    struct time_by_key noise;
    ARRAY(struct volume) collectives; /* by routine */
};

/* A burst that loses its noise may belong to another phase at its new length. */
static void add_burst(struct gathering *gathering, const struct burst *recorded)
{
    struct burst burst = burst_without_noise(&gathering->request->traits, recorded);
    int64_t *more_ns = gathering->own.more_work_ns;
    if (burst.useful_ns < recorded->useful_ns)
        time_by_key_add(&gathering->noise, burst.before, burst.after,
                        recorded->useful_ns - burst.useful_ns);
    if (burst.whole_ns != recorded->whole_ns) {
        more_ns[cells_label(&gathering->cells, recorded)] -= recorded->useful_ns;
        more_ns[cells_label(&gathering->cells, &burst)] += burst.useful_ns;
        more_ns[gathering->request->traits.labels] += burst.useful_ns - recorded->useful_ns;
    }
}

/* False if it has one member, and so takes no time. */
static bool add_collective(struct gathering *gathering, const struct trace *trace, uint32_t routine,
                           const struct op *op)
{
    uint32_t members = comm_size(&trace->comms, op->comm);
    bool per_peer = op->collective >= COLLECTIVE_ALLTOALL && op->collective <= COLLECTIVE_ALLTOALLW;
    if (members < 2 && op->collective != COLLECTIVE_NEIGHBOUR)
        return false;
    ARRAY_EXTEND(&gathering->collectives, (size_t)routine + 1);
    gathering->collectives.items[routine].count++;
    gathering->collectives.items[routine].bytes +=
        (double)collective_payload(op, members) / (per_peer ? members : 1);
    return true;
}

static void add_step(struct gathering *gathering, const struct trace *trace,
                     const struct step *step, int64_t length_ns)
{
    struct call_counts *counts = &gathering->own.counts;
    bool has_messages = false, has_collective = false;
    counts->calls += step->kind == STEP_CALL;
    for (const struct op *op = step->ops; op < step->ops + step->op_count; op++) {
        has_messages |= op_is_of_message(op);
        if (op->kind == OP_SEND) {
            counts->sends[op->bytes < SMALL_MESSAGE_BYTES].count++;
            counts->sends[op->bytes < SMALL_MESSAGE_BYTES].bytes += (double)op->bytes;
        } else if (op_ends_collective(op) && op_has_comm(op)) {
            has_collective |= add_collective(gathering, trace, step->routine, op);
        }
    }
    if (has_collective) {
        counts->most_ns[COST_COLLECTIVES] += (double)length_ns;
        counts->most_ns[COST_LATE_EXITS] += length_ns > LEAST_LATE_EXIT_NS ? (double)length_ns : 0;
    } else if (has_messages) {
        counts->most_ns[COST_SMALL] = counts->most_ns[COST_LARGE] += (double)length_ns;
    } else if (step_is_file_io(trace, step)) {
        counts->most_ns[COST_IO] += (double)length_ns;
    } else if (step->kind == STEP_IDLE && gathering->request->traits.hybrid) {
        gathering->own.more_work_ns[gathering->request->traits.labels] += length_ns;
    }
}

static bool gather_thread(void *input, const struct trace *trace, const struct thread *thread,
                          byte_array *sums, struct error *error)
{
    if (!replay_follows(thread))
        return true;
    const void *at = input;
    struct gathering gathering = {buffer_take(&at, sizeof *gathering.request)};
    gathering.cells = cells_view(&at);
    struct burst_walk walk = burst_walk_of(&gathering.request->focus, thread);
    struct burst burst;
    struct cursor cursor = cursor_open(trace, thread, error);
    for (int64_t polling_ns = 0; cursor_next(&cursor);) {
        const struct step *step = &cursor.step;
        if (burst_take(&walk, &cursor, &burst) && burst.counters)
            add_burst(&gathering, &burst);
        if (!step_is_within(step, walk.window))
            continue;
        int64_t length_ns = overlap_ns(walk.window, step->enter_ns, step->leave_ns);
        bool polls = is_poll_before_success(&cursor);
        if (!polls)
            add_step(&gathering, trace, step, polling_ns + length_ns);
        polling_ns = polls ? length_ns : 0;
    }
    BUFFER_PUT(sums, gathering.own);
    BUFFER_PUT_ARRAY(sums, &gathering.collectives);
    time_by_key_hand_over(&gathering.noise, sums);
    ARRAY_FREE(&gathering.collectives);
    return cursor_close(&cursor);
}

static void add_volume(struct volume *sum, const struct volume *more)
{
    sum->count += more->count;
    sum->bytes += more->bytes;
}

static void merge(void *result, const struct thread *thread, const void *sums)
{
    struct evidence *evidence = result;
    const struct thread_evidence *own = buffer_take(&sums, sizeof *own);
    evidence->counts.calls += own->counts.calls;
    for (size_t i = 0; i < COUNT_OF(own->counts.sends); i++)
        add_volume(&evidence->counts.sends[i], &own->counts.sends[i]);
    for (size_t i = 0; i < COST_CATEGORIES; i++)
        evidence->counts.most_ns[i] += own->counts.most_ns[i];
    for (size_t label = 0; !thread->index && label <= evidence->labels; label++)
        *work_in(evidence, (size_t)thread->rank, label) += (double)own->more_work_ns[label];
    struct volume *routine = evidence->collectives.items;
    FOR_EACH_TAKEN (struct volume, volume, &sums)
        add_volume(routine++, volume);
    time_by_key_merge(&evidence->costs[COST_NOISE], &sums);
}

static void compare_ranks(const struct trace *trace, struct evidence *evidence)
{
    double present = 0;
    for (size_t rank = 0; rank < trace->ranks.count; rank++)
        present += rank_is_present(trace, rank);
    for (size_t rank = 0; rank < trace->ranks.count; rank++) {
        for (size_t label = 0; label <= evidence->labels; label++) {
            double work_ns = *work_in(evidence, rank, label);
            evidence->average_ns[label] += work_ns / present;
            if (rank_is_present(trace, rank) &&
                work_ns < *work_in(evidence, evidence->idlest[label], label))
                evidence->idlest[label] = rank;
        }
    }
}

bool evidence_gather(const struct replay_context *context, struct evidence *evidence,
                     struct error *error)
{
    static const struct walk walk = {"diagnosing", .visit = gather_thread, .merge = merge};
    const struct trace *trace = context->trace;
    const struct phases *phases = context->run->phases;
    size_t labels = context->traits.labels;
    *evidence =
        (struct evidence){labels, allocate(trace->ranks.count * (labels + 1), sizeof(double))};
    ARRAY_EXTEND(&evidence->collectives, trace->routines.count);
    for (size_t i = 0; i < trace->ranks.count * labels; i++) {
        *work_in(evidence, i / labels, i % labels) = (double)phases->thread_ns.items[i];
        *work_in(evidence, i / labels, labels) += (double)phases->thread_ns.items[i];
    }
    struct request request = {context->run->focus, context->traits};
    byte_array input = {0};
    BUFFER_PUT(&input, request);
    cells_put(&input, &phases->cells);
    bool gathered = walk_run(trace, &walk, input.items, input.count, evidence, error);
    ARRAY_FREE(&input);
    compare_ranks(trace, evidence);
    return gathered;
}

void evidence_free(struct evidence *evidence)
{
    for (size_t i = 0; i < COST_CATEGORIES; i++)
        time_by_key_free(&evidence->costs[i]);
    ARRAY_FREE(&evidence->collectives);
    free(evidence->work_ns);
}
