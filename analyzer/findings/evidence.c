#include "analyzer/findings/evidence.h"

#include "analyzer/phases/balancing.h"
#include "analyzer/phases/code.h"
#include "analyzer/phases/open_regions.h"
#include "formats/model/walk.h"

struct replay_context context_of(const struct trace *trace, const struct run *run)
{
    struct replay_context context = {
        trace,
        run,
        run->eager_limit_bytes,
        {.cpu_time = useful_time_counter(trace, USED_CPU_TIME),
         .preemptions = useful_time_counter(trace, USED_PREEMPTIONS),
         .cycles = useful_time_counter(trace, USED_CYCLES),
         .frequency = run->values[METRIC_FREQUENCY],
         .own_recording = trace->ranks.items[0].facts[FACT_CHARGED_BYTES] > 0,
         .hybrid = run->teams != NULL,
         .has_samples = trace_samples(trace) > 0,
         .labels = run->phases->count + 1}};
    for (size_t label = 1; label < context.traits.labels; label++) {
        if (!phase_is_common(trace, run->phases, label))
            continue;
        context.traits.pools[label] = (uint8_t)label;
        context.traits.by_visits |= (uint32_t)phase_differs_in_visits(trace, run->phases, label)
                                    << label;
    }
    return context;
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

/* The input of the walk. The cells of the phases follow it, and for each rank the index + 1 of its
 * TRACK_CORE_PACE. */
struct request {
    struct focus focus;
    struct run_traits traits;
};

/* What the walk finds in one thread. Its collectives, sightings, noise and region work follow. */
struct thread_evidence {
    struct call_counts counts;
    int64_t noise_ns[MAX_PHASES + 1], idle_ns[MAX_PHASES + 1]; /* by label */
    int64_t device_ns[MAX_PHASES + 1];                         /* in calls that may wait for one */
    double paces[MAX_PHASES + 1], paced_samples[MAX_PHASES + 1];
};

struct gathering {
    const struct request *request;
    struct cells cells;
    const struct track *pace; /* of a main thread, if it was recorded */
    struct thread_evidence own;
    struct time_by_key noise, region_work;
    ARRAY(struct volume) collectives; /* by routine */
    ARRAY(struct sighting) sightings;
    struct map sighting_index;
    id_array regions; /* see open_regions_take */
    struct region_walk team;
    struct device_call_walk device_call;
    uint32_t last_label; /* other than 0 */
};

static void add_sighting(struct gathering *gathering, uint32_t label, uint32_t place, double count,
                         double length_ns)
{
    struct map_entry *entry = map_place(&gathering->sighting_index, label, place);
    if (!entry->value) {
        ARRAY_PUSH(&gathering->sightings, (struct sighting){label, place});
        map_fill(&gathering->sighting_index, entry, gathering->sightings.count);
    }
    struct sighting *seen = &gathering->sightings.items[entry->value - 1];
    seen->count += count;
    seen->lengths_ns += count * length_ns;
    seen->squares += count * length_ns * length_ns;
}

/* Most bursts have nothing to add, and their label is not looked up. */
static inline void add_burst(struct gathering *gathering, const struct cursor *cursor,
                             struct interval window, const struct burst *burst)
{
    const struct run_traits *traits = &gathering->request->traits;
    if (UNLIKELY(device_call_may_wait(gathering->device_call.call))) {
        gathering->own.device_ns[cells_label(&gathering->cells, burst)] += burst->useful_ns;
        return;
    }
    int64_t clean_ns =
        burst->counters ? burst_without_noise(traits, burst).useful_ns : burst->useful_ns;
    struct burst_samples samples = cursor_samples(cursor, window);
    bool sights_region = !traits->has_samples && gathering->regions.capacity;
    if (clean_ns == burst->useful_ns && !samples.count && !sights_region && !traits->hybrid)
        return;
    uint32_t label = cells_label(&gathering->cells, burst);
    gathering->last_label = label ? label : gathering->last_label;
    gathering->own.noise_ns[label] += burst->useful_ns - clean_ns;
    if (clean_ns < burst->useful_ns && replay_follows(cursor->thread))
        time_by_key_add(&gathering->noise, burst->before, burst->after,
                        burst->useful_ns - clean_ns);
    if (traits->hybrid && !cursor->thread->index)
        time_by_key_add(&gathering->region_work, gathering->team.place, label, clean_ns);
    FOR_EACH (const struct stack_sample, sample, &samples) {
        add_sighting(gathering, label, sample->site, 1, (double)clean_ns);
        if (gathering->pace) {
            gathering->own.paces[label] +=
                (double)track_value_until(gathering->pace, sample->time_ns);
            gathering->own.paced_samples[label]++;
        }
    }
    if (sights_region && clean_ns)
        add_sighting(gathering, label,
                     gathering->regions.count ? *ARRAY_LAST(&gathering->regions) : 0,
                     (double)clean_ns, (double)clean_ns);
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
        gathering->own.idle_ns[gathering->last_label] += length_ns;
    }
}

static bool gather_thread(void *input, const struct trace *trace, const struct thread *thread,
                          byte_array *sums, struct error *error)
{
    bool is_followed = replay_follows(thread);
    if (!is_followed && !thread_computes(trace, thread))
        return true;
    const void *at = input;
    struct gathering gathering = {buffer_take(&at, sizeof *gathering.request)};
    gathering.cells = cells_view(&at);
    uint32_t pace = thread->index ? 0 : ((const uint32_t *)at)[thread->rank];
    gathering.pace = pace ? &trace->tracks.items[pace - 1] : NULL;
    bool follows_devices =
        trace_has_devices(trace) && trace->devices.ranks.items[thread->rank].launched;
    struct burst_walk walk = burst_walk_of(&gathering.request->focus, thread);
    struct burst burst;
    struct cursor cursor = cursor_open(trace, thread, error);
    for (int64_t polling_ns = 0; cursor_next(&cursor);) {
        const struct step *step = &cursor.step;
        if (burst_take(&walk, &cursor, &burst))
            add_burst(&gathering, &cursor, walk.window, &burst);
        if (step->kind != STEP_CALL) {
            open_regions_take(&gathering.regions, trace, step);
            region_walk_take(&gathering.team, trace, step);
            if (follows_devices)
                device_call_take(&gathering.device_call, trace, step);
        }
        if (!is_followed || !walk.depth || !step_is_within(step, walk.window))
            continue;
        int64_t length_ns = overlap_ns(walk.window, step->enter_ns, step->leave_ns);
        bool polls = is_poll_before_success(&cursor);
        if (!polls)
            add_step(&gathering, trace, step, polling_ns + length_ns);
        polling_ns = polls ? length_ns : 0;
    }
    BUFFER_PUT(sums, gathering.own);
    BUFFER_PUT_ARRAY(sums, &gathering.collectives);
    BUFFER_PUT_ARRAY(sums, &gathering.sightings);
    time_by_key_hand_over(&gathering.noise, sums);
    time_by_key_hand_over(&gathering.region_work, sums);
    ARRAY_FREE(&gathering.collectives);
    ARRAY_FREE(&gathering.sightings);
    ARRAY_FREE(&gathering.regions);
    map_free(&gathering.sighting_index);
    return cursor_close(&cursor);
}

static void add_volume(struct volume *sum, const struct volume *more)
{
    sum->count += more->count;
    sum->bytes += more->bytes;
}

struct merging {
    const struct replay_context *context;
    struct evidence *evidence;
    struct code_profile *code;
    uint32_t *next_thread;               /* see trace_link_threads */
    double recorded_ns[MAX_PHASES + 1];  /* the average of each pool, with its noise */
    double team_mean_ns[MAX_PHASES + 1]; /* of the rank at hand, by label */
};

static double recorded_pool_ns(const struct replay_context *context, size_t rank, size_t pool)
{
    if (pool)
        return (double)phases_share(context->run->phases, rank, pool)->time_ns;
    double time_ns = 0;
    for (size_t label = 0; label < context->traits.labels; label++)
        if (!context->traits.pools[label])
            time_ns += (double)phases_share(context->run->phases, rank, label)->time_ns;
    return time_ns;
}

static void average_team(struct merging *merging, uint32_t rank)
{
    const struct replay_context *context = merging->context;
    for (size_t label = 0; label < context->traits.labels; label++) {
        double sum_ns = (double)phases_share(context->run->phases, rank, label)->time_ns, count = 1;
        for (uint32_t i = merging->next_thread[rank]; i; i = merging->next_thread[i]) {
            sum_ns += (double)phases_share(context->run->phases, i, label)->time_ns;
            count += thread_computes(context->trace, &context->trace->threads.items[i]);
        }
        merging->team_mean_ns[label] = sum_ns / count;
    }
}

static void add_to_code(struct merging *merging, const struct thread *thread,
                        const struct thread_evidence *own, const void **sums)
{
    const struct replay_context *context = merging->context;
    size_t rank = (size_t)thread->rank, count;
    struct thread_work work[MAX_PHASES + 1];
    if (!thread->index)
        average_team(merging, (uint32_t)rank);
    for (size_t label = 0; label < context->traits.labels; label++) {
        const struct thread_share *share = phases_share(
            context->run->phases, (size_t)(thread - context->trace->threads.items), label);
        size_t pool = context->traits.pools[label];
        work[label] = (struct thread_work){
            (double)(share->time_ns - own->noise_ns[label] - own->device_ns[label]),
            (double)share->bursts,
            thread->index ? 0 : recorded_pool_ns(context, rank, pool) - merging->recorded_ns[pool],
            (double)share->time_ns - merging->team_mean_ns[label]};
    }
    const struct sighting *sightings = buffer_take_items(sums, &count, sizeof *sightings);
    rank_use_list *uses = &merging->evidence->rank_uses;
    size_t first = uses->count;
    bool keeps_uses = !thread->index && context->trace->ranks.count <= MOST_RANKS_WITH_USES;
    if (thread_computes(context->trace, thread))
        code_profile_add(merging->code, keeps_uses ? uses : NULL, context->trace,
                         context->run->phases, context->traits.has_samples, work, sightings, count);
    for (size_t i = first; i < uses->count; i++)
        uses->items[i].rank = (uint32_t)rank;
}

static void add_to_rank(const struct merging *merging, const struct thread *thread,
                        const struct thread_evidence *own)
{
    const struct replay_context *context = merging->context;
    struct evidence *evidence = merging->evidence;
    size_t rank = (size_t)thread->rank;
    evidence->amounts[rank][SMALL_SENDS] += own->counts.sends[SMALL].count;
    evidence->amounts[rank][LARGE_BYTES] += own->counts.sends[LARGE].bytes;
    evidence->amounts[rank][FILE_TIME] += own->counts.most_ns[COST_IO];
    for (size_t label = 0; !thread->index && label < evidence->labels; label++) {
        double bursts_ns = (double)(phases_share(context->run->phases, rank, label)->time_ns -
                                    own->noise_ns[label] - own->device_ns[label]);
        struct rank_work *work = work_in(evidence, rank, context->traits.pools[label]);
        work->paces += own->paces[label];
        work->paced_samples += own->paced_samples[label];
        work_in(evidence, rank, evidence->labels)->paces += own->paces[label];
        work_in(evidence, rank, evidence->labels)->paced_samples += own->paced_samples[label];
        work->bursts_ns += bursts_ns;
        work->work_ns += bursts_ns + (double)own->idle_ns[label];
        work_in(evidence, rank, evidence->labels)->work_ns +=
            bursts_ns + (double)own->idle_ns[label];
        evidence->amounts[rank][PREEMPTED_TIME] += (double)own->noise_ns[label];
    }
}

static void merge(void *result, const struct thread *thread, const void *sums)
{
    struct merging *merging = result;
    struct evidence *evidence = merging->evidence;
    const struct thread_evidence *own = buffer_take(&sums, sizeof *own);
    evidence->counts.calls += own->counts.calls;
    for (size_t i = 0; i < COUNT_OF(own->counts.sends); i++)
        add_volume(&evidence->counts.sends[i], &own->counts.sends[i]);
    for (size_t i = 0; i < COST_CATEGORIES; i++)
        evidence->counts.most_ns[i] += own->counts.most_ns[i];
    struct volume *routine = evidence->collectives.items;
    FOR_EACH_TAKEN (struct volume, volume, &sums)
        add_volume(routine++, volume);
    add_to_rank(merging, thread, own);
    add_to_code(merging, thread, own, &sums);
    time_by_key_merge(&evidence->costs[COST_NOISE], &sums);
    time_by_key_merge(&evidence->region_work, &sums);
}

/* Over the ranks that run the pool: of their work if there is evidence, and else of their recorded
 * time. */
static double average_ns(const struct replay_context *context, const struct evidence *evidence,
                         size_t pool)
{
    double sum_ns = 0, count = 0;
    for (size_t rank = 0; rank < context->trace->ranks.count; rank++) {
        sum_ns += evidence ? work_in(evidence, rank, pool)->work_ns
                           : recorded_pool_ns(context, rank, pool);
        count += runs_in(context, rank, pool);
    }
    return sum_ns / fmax(count, 1);
}

/* The rank's time over the average one's, in the phases that all run equally often. */
static double relative_time(const struct replay_context *context, const struct evidence *evidence,
                            size_t rank)
{
    double own_ns = 0, usual_ns = 0;
    for (size_t label = 1; label < evidence->labels; label++) {
        if (!context->traits.pools[label] || context->traits.by_visits >> label & 1)
            continue;
        own_ns += work_in(evidence, rank, label)->work_ns;
        usual_ns += evidence->average_ns[label];
    }
    return usual_ns > 0 ? own_ns / usual_ns : 1;
}

/* A rank that is quicker than the others in the rest of the program may have a faster core. That
 * hides at most what its extra visits take. */
static double hidden_excess_ns(const struct replay_context *context,
                               const struct evidence *evidence, size_t label)
{
    const double least_difference = 0.03;
    size_t busiest = 0;
    double bursts = 0, ranks = 0;
    for (size_t rank = 0; rank < context->trace->ranks.count; rank++) {
        if (work_in(evidence, rank, label)->work_ns > work_in(evidence, busiest, label)->work_ns)
            busiest = rank;
        bursts += (double)phases_share(context->run->phases, rank, label)->bursts;
        ranks += runs_in(context, rank, label);
    }
    double relative = relative_time(context, evidence, busiest),
           mean_ns = evidence->average_ns[label],
           with_even_visits_ns =
               work_in(evidence, busiest, label)->work_ns * bursts / ranks /
               fmax((double)phases_share(context->run->phases, busiest, label)->bursts, 1);
    return relative < 1 - least_difference
               ? fmax(mean_ns - fmax(relative * mean_ns, with_even_visits_ns), 0)
               : 0;
}

static void put_pace_tracks(byte_array *input, const struct trace *trace)
{
    uint32_t *indexes = allocate(trace->ranks.count, sizeof *indexes);
    for (uint32_t i = 0; i < trace->tracks.count; i++)
        if (trace->tracks.items[i].kind == TRACK_CORE_PACE && trace->tracks.items[i].samples.count)
            indexes[trace->tracks.items[i].rank] = i + 1;
    buffer_put(input, indexes, trace->ranks.count * sizeof *indexes);
    free(indexes);
}

bool evidence_gather(const struct replay_context *context, struct evidence *evidence,
                     struct code_profile *code, struct error *error)
{
    static const struct walk walk = {"diagnosing", .visit = gather_thread, .merge = merge};
    const struct trace *trace = context->trace;
    size_t labels = context->traits.labels;
    *evidence = (struct evidence){
        labels, allocate(trace->ranks.count * (labels + 1), sizeof *evidence->work),
        .amounts = allocate(trace->ranks.count, sizeof *evidence->amounts)};
    *code = (struct code_profile){code_tree_new(), .is_guessed = !context->traits.has_samples};
    ARRAY_EXTEND(&evidence->collectives, trace->routines.count);
    struct merging merging = {context, evidence, code, trace_link_threads(trace)};
    for (size_t pool = 0; pool < labels; pool++)
        merging.recorded_ns[pool] = average_ns(context, NULL, pool);
    struct request request = {context->run->focus, context->traits};
    byte_array input = {0};
    BUFFER_PUT(&input, request);
    cells_put(&input, &context->run->phases->cells);
    put_pace_tracks(&input, trace);
    bool gathered = walk_run(trace, &walk, input.items, input.count, &merging, error);
    ARRAY_FREE(&input);
    free(merging.next_thread);
    /* A function that a region shares with the rest of the program is not the region's fault. */
    code->tree.has_other_code = context->run->focus.region != NO_ID && context->traits.has_samples;
    for (uint32_t site = 1; code->tree.has_other_code && site < trace->tree.sites.count; site++)
        code_node_of_site(&code->tree, trace, site);
    for (size_t pool = 0; pool <= labels; pool++) {
        evidence->average_ns[pool] = average_ns(context, evidence, pool);
        for (size_t rank = 0; rank < trace->ranks.count; rank++)
            evidence->most_ns[pool] =
                fmax(evidence->most_ns[pool], work_in(evidence, rank, pool)->work_ns);
    }
    for (size_t label = 1; label < labels; label++)
        if (context->traits.by_visits >> label & 1)
            evidence->hidden_ns[label] = hidden_excess_ns(context, evidence, label);
    return gathered &&
           instances_weigh(trace, &context->run->focus, context->run->phases, &evidence->instances,
                           error) &&
           device_evidence_gather(trace, context->run, &evidence->devices, &code->tree, error);
}

void evidence_free(struct evidence *evidence)
{
    for (size_t i = 0; i < COST_CATEGORIES; i++)
        time_by_key_free(&evidence->costs[i]);
    time_by_key_free(&evidence->region_work);
    device_evidence_free(&evidence->devices);
    ARRAY_FREE(&evidence->collectives);
    ARRAY_FREE(&evidence->rank_uses);
    ARRAY_FREE(&evidence->instances);
    free(evidence->work);
    free(evidence->amounts);
}
