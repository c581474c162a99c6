#include "analyzer/findings/scenario.h"

#include "analyzer/findings/device_scenario.h"
#include "analyzer/findings/leads.h"

/* What evening out or steadying one pool does to one rank. */
struct rank_change {
    struct balancing balancing;
    double mean_ns;          /* of its bursts */
    double lacking_ns;       /* of the average rank's work */
    double lead_ns, work_ns; /* what the busiest rank has more, and its own */
};

/* The input of the replay. The cells of the phases, the instance weights and the changes to devices
 * follow it, and then for each rank its rank_changes. */
struct request {
    struct whatif whatif;
    struct run_traits traits;
    struct scenario_set scenarios;
    size_t changes_per_rank;
    uint8_t change_of_pool[MAX_PHASES + 2]; /* an index among those, if the pool has one */
};

/* A value for each lane. In a mask it is 1 where a change applies, and 0 elsewhere. */
typedef lane_pair lane_values[MOST_PAIRS];

/* The state of one part. */
struct scenario_replay {
    const struct trace *trace;
    const struct request *request;
    struct cells cells;
    struct instance_weights instances;
    instance_counts *counts; /* per thread, if there are any weights */
    const struct rank_change *rank_changes;
    size_t pairs;

    /* The scenarios, turned into what each kind of burst or call needs for all lanes at once. */
    unsigned changes;                     /* of all together */
    uint32_t evened, steadied, shortened; /* the labels that any lane treats so, as bits */
    bool scales_routines;
    lane_values noise_mask, imbalance_mask, recorder_mask;
    lane_values evened_shares[MAX_PHASES + 1], steadied_masks[MAX_PHASES + 1];
    lane_values phase_factors[MAX_PHASES + 1];
    lane_values unexplained_masks[COST_CATEGORIES], cost_factors[COST_CATEGORIES];

    struct leads leads;               /* kept if any lane evens out or steadies */
    struct region_walk *regions;      /* per thread, with CHANGE_TEAM */
    uint8_t *last_labels;             /* other than 0; per thread, in a run with threads */
    struct device_scenarios *devices; /* or NULL */
    struct time_by_key costs[COST_CATEGORIES];
};

struct result {
    struct prediction *predictions;
    struct evidence *evidence;
};

static void set_lane(struct scenario_replay *replay, size_t lane, const struct scenario *scenario)
{
    unsigned changes = scenario->changes;
    replay->changes |= changes;
    replay->steadied |= scenario->steadied;
    replay->scales_routines |= scenario->routine != 0;
    LANE(replay->noise_mask, lane) = !!(changes & CHANGE_NOISE);
    LANE(replay->imbalance_mask, lane) = !!(changes & CHANGE_IMBALANCE);
    LANE(replay->recorder_mask, lane) = !!(changes & CHANGE_RECORDER);
    for (uint32_t label = 0; label <= MAX_PHASES; label++) {
        double evened = scenario->evened[replay->request->traits.pools[label]];
        LANE(replay->evened_shares[label], lane) = evened;
        LANE(replay->steadied_masks[label], lane) = scenario->steadied >> label & 1;
        LANE(replay->phase_factors[label], lane) = 1 - scenario->removed[label];
        replay->evened |= (uint32_t)(evened > 0) << label;
        replay->shortened |= (uint32_t)(scenario->removed[label] > 0) << label;
    }
    LANE(replay->unexplained_masks[COST_COLLECTIVES], lane) =
        !!(changes & (CHANGE_LATE_EXITS | CHANGE_OVERSUBSCRIPTION));
    LANE(replay->unexplained_masks[COST_SMALL], lane) = !!(changes & CHANGE_OVERSUBSCRIPTION);
    LANE(replay->unexplained_masks[COST_LARGE], lane) = !!(changes & CHANGE_OVERSUBSCRIPTION);
    LANE(replay->cost_factors[COST_COLLECTIVES], lane) = changes & CHANGE_COLLECTIVES ? 0.5 : 1;
    LANE(replay->cost_factors[COST_SMALL], lane) = changes & CHANGE_SMALL ? 0.1 : 1;
    LANE(replay->cost_factors[COST_LARGE], lane) = changes & CHANGE_LARGE ? 0.5 : 1;
    LANE(replay->cost_factors[COST_IO], lane) = !(changes & CHANGE_IO);
}

static void scale(const struct scenario_replay *replay, lane_pair *lengths_ns,
                  const lane_pair *factors)
{
    for (size_t i = 0, pairs = replay->pairs; i < pairs; i++)
        lengths_ns[i] *= factors[i];
}

/* That length, less `removed_ns` in the lanes of the mask. */
static void set_lengths(const struct scenario_replay *replay, lane_pair *lengths_ns,
                        double length_ns, const lane_pair *mask, double removed_ns)
{
    for (size_t i = 0, pairs = replay->pairs; i < pairs; i++)
        lengths_ns[i] = length_ns - mask[i] * removed_ns;
}

static void subtract(const struct scenario_replay *replay, lane_pair *lengths_ns,
                     const lane_pair *mask, double removed_ns)
{
    for (size_t i = 0, pairs = replay->pairs; i < pairs; i++)
        lengths_ns[i] -= mask[i] * removed_ns;
}

static const struct rank_change *change_of(const struct scenario_replay *replay,
                                           const struct thread *thread, size_t pool)
{
    const struct request *request = replay->request;
    return &replay->rank_changes[(size_t)thread->rank * request->changes_per_rank +
                                 request->change_of_pool[pool]];
}

/* Makes that share of the change in each lane. */
static void balance(const struct scenario_replay *replay, lane_pair *lengths_ns,
                    const lane_pair *shares, struct balancing change)
{
    for (size_t i = 0, pairs = replay->pairs; i < pairs; i++)
        lengths_ns[i] += shares[i] * (lengths_ns[i] * (change.factor - 1) + change.added_ns);
}

static void shorten_region(const struct scenario_replay *replay, lane_pair *lengths_ns,
                           uint32_t thread)
{
    const struct scenario_set *scenarios = &replay->request->scenarios;
    for (size_t lane = 0; lane < scenarios->count; lane++)
        if (scenarios->items[lane].changes & CHANGE_TEAM &&
            scenarios->items[lane].region == replay->regions[thread].place)
            LANE(lengths_ns, lane) *= scenarios->items[lane].factor;
}

static void even_out(const struct scenario_replay *replay, uint32_t index,
                     const struct thread *thread, uint32_t label, const struct burst *burst,
                     lane_pair *lengths_ns)
{
    const struct rank_change *own = change_of(replay, thread, replay->request->traits.pools[label]);
    struct balancing change = {own->balancing.factor, burst ? own->balancing.added_ns : 0};
    double weight = burst ? (double)burst->useful_ns / fmax(own->work_ns, 1) : 0;
    if (replay->instances.of[label].count) {
        weight =
            burst ? instance_weight(&replay->instances, replay->counts[index], label, burst) : 0;
        change = (struct balancing){1, own->lacking_ns * weight};
    }
    balance(replay, lengths_ns, replay->evened_shares[label], change);
    leads_add(&replay->leads, index, replay->evened_shares[label], own->lead_ns * weight);
}

/* Gives the burst the mean length that it has on its rank, once the phase has been evened out. */
static void steady(const struct scenario_replay *replay, uint32_t index,
                   const struct thread *thread, uint32_t label, const struct burst *burst,
                   lane_pair *lengths_ns)
{
    const struct rank_change *own = change_of(replay, thread, label);
    lane_values means_ns;
    lanes_fill(means_ns, own->mean_ns, replay->pairs);
    balance(replay, means_ns, replay->evened_shares[label], own->balancing);
    for (size_t i = 0; i < replay->pairs; i++)
        lengths_ns[i] += replay->steadied_masks[label][i] * (means_ns[i] - lengths_ns[i]);
    /* Another rank is taken to be as far above its mean as this one is below. */
    leads_add(&replay->leads, index, replay->steadied_masks[label],
              2 * (own->mean_ns - (double)burst->useful_ns));
}

/* For a burst, or with NULL for the time after one in which a main thread waits for its team to
 * compute. */
static void change_work(const struct scenario_replay *replay, uint32_t index,
                        const struct thread *thread, uint32_t label, const struct burst *burst,
                        lane_pair *lengths_ns)
{
    if (replay->regions)
        shorten_region(replay, lengths_ns, index);
    if (replay->shortened >> label & 1)
        scale(replay, lengths_ns, replay->phase_factors[label]);
    if (thread->index)
        return;
    if (replay->evened >> label & 1)
        even_out(replay, index, thread, label, burst, lengths_ns);
    if (burst && replay->steadied >> label & 1)
        steady(replay, index, thread, label, burst, lengths_ns);
    if (replay->changes & CHANGE_IMBALANCE) {
        const struct rank_change *own = change_of(replay, thread, replay->request->traits.labels);
        balance(replay, lengths_ns, replay->imbalance_mask, own->balancing);
        leads_add(&replay->leads, index, replay->imbalance_mask,
                  burst ? own->lead_ns * (double)burst->useful_ns / fmax(own->work_ns, 1) : 0);
    }
}

/* A very short burst before a call is the cost of making the call, as in an interpreter, and goes
 * with it. The shortest are not worth the work. Gives the call's category, or COST_CATEGORIES. */
static enum cost_category prepared_call(const struct scenario_replay *replay,
                                        const struct step *step, const struct burst *burst)
{
    enum { LEAST_NS = 200, MOST_NS = 2000 };
    if (burst->whole_ns < LEAST_NS || burst->whole_ns > MOST_NS || !step->op_count ||
        !(replay->changes & (CHANGE_SMALL | CHANGE_COLLECTIVES)))
        return COST_CATEGORIES;
    return op_is_collective(step->ops) ? COST_COLLECTIVES
           : op_is_of_message(step->ops) && step->ops->bytes < SMALL_MESSAGE_BYTES
               ? COST_SMALL
               : COST_CATEGORIES;
}

static bool change_burst(struct scenario_replay *replay, uint32_t thread,
                         const struct cursor *cursor, const struct burst *burst,
                         lane_pair *lengths_ns)
{
    int64_t noise_ns =
        burst->counters && replay->changes & CHANGE_NOISE
            ? burst->useful_ns - burst_without_noise(&replay->request->traits, burst).useful_ns
            : 0;
    uint32_t changed = replay->evened | replay->steadied | replay->shortened,
             label = changed ? cells_label(&replay->cells, burst) : 0;
    if (replay->last_labels && label)
        replay->last_labels[thread] = (uint8_t)label;
    enum cost_category prepared = prepared_call(replay, &cursor->step, burst);
    if (!(changed >> label & 1) && !noise_ns && prepared == COST_CATEGORIES &&
        !(replay->changes & (CHANGE_IMBALANCE | CHANGE_TEAM)))
        return false;
    set_lengths(replay, lengths_ns, (double)burst->useful_ns, replay->noise_mask, (double)noise_ns);
    change_work(replay, thread, cursor->thread, label, burst, lengths_ns);
    if (prepared != COST_CATEGORIES)
        scale(replay, lengths_ns, replay->cost_factors[prepared]);
    return true;
}

static bool burst_ns(void *context, uint32_t thread, const struct cursor *cursor,
                     const struct burst *burst, lane_pair *lengths_ns)
{
    struct scenario_replay *replay = context;
    bool changes = burst->useful_ns && change_burst(replay, thread, cursor, burst, lengths_ns);
    if (replay->devices)
        changes |=
            device_scenarios_burst(replay->devices, thread, cursor, burst, changes, lengths_ns);
    if (replay->regions)
        region_walk_take(&replay->regions[thread], replay->trace, &cursor->step);
    return changes;
}

/* The part of a call's time that even a slow network does not explain, if it took five times as
 * long. */
static double unexplained_ns(const struct replayed_step *replayed)
{
    const double slow_ns_per_byte = 2;
    if (replayed->own_ns <= LEAST_LATE_EXIT_NS)
        return 0;
    double explained_ns =
        SLOW_HOP_NS * fmax(replayed->collective.hops, 1) +
        slow_ns_per_byte * fmax(replayed->collective.bytes, (double)replayed->largest_bytes);
    return (double)replayed->own_ns > LATE_EXIT_FACTOR * explained_ns
               ? (double)replayed->own_ns - explained_ns
               : 0;
}

static void scale_routine(const struct scenario_replay *replay, lane_pair *lengths_ns,
                          uint32_t routine)
{
    const struct scenario_set *scenarios = &replay->request->scenarios;
    for (size_t lane = 0; lane < scenarios->count; lane++)
        if (routine && scenarios->items[lane].routine == routine)
            LANE(lengths_ns, lane) *= scenarios->items[lane].factor;
}

/* What the step would not take without recording. */
static int64_t recorder_ns(const struct scenario_replay *replay,
                           const struct replayed_step *replayed)
{
    const struct step *step = &replayed->cursor->step;
    if (step->kind != STEP_FLUSH && (step->kind != STEP_CALL || replayed->is_file_io))
        return 0;
    int64_t flush_ns =
        step->kind == STEP_FLUSH || replayed->has_flush
            ? kept_ns(replay->trace, step, (struct interval){step->enter_ns, step->leave_ns})
            : 0;
    return flush_ns + (replay->request->traits.own_recording ? RECORDED_CALL_NS : 0);
}

static void note_cost(struct scenario_replay *replay, enum cost_category category, place_id place,
                      uint64_t detail, int64_t time_ns)
{
    if (time_ns > 0)
        time_by_key_add(&replay->costs[category], place, detail, time_ns);
}

static void change_step(struct scenario_replay *replay, const struct replayed_step *replayed,
                        lane_pair *lengths_ns)
{
    const struct request *request = replay->request;
    const struct step *step = &replayed->cursor->step;
    enum cost_category category =
        replayed->collective.hops > 0 ? COST_COLLECTIVES
        : replayed->has_messages
            ? (replayed->largest_bytes < SMALL_MESSAGE_BYTES ? COST_SMALL : COST_LARGE)
        : replayed->is_file_io ? COST_IO
                               : COST_CATEGORIES;
    set_lengths(replay, lengths_ns, (double)replayed->own_ns, replay->recorder_mask,
                (double)recorder_ns(replay, replayed));
    if (step->kind == STEP_IDLE) {
        if (replay->last_labels)
            change_work(replay, replayed->thread, replayed->cursor->thread,
                        replay->last_labels[replayed->thread], NULL, lengths_ns);
        return;
    }
    if (category == COST_CATEGORIES)
        return;
    double unexplained = unexplained_ns(replayed);
    if (unexplained > 0)
        subtract(replay, lengths_ns, replay->unexplained_masks[category], unexplained);
    if (request->scenarios.has_baseline) {
        int64_t baseline_ns = unexplained > 0 ? llround(LANE(lengths_ns, 0)) : replayed->own_ns;
        note_cost(replay, category, replayed->place, 0, baseline_ns);
        if (category == COST_COLLECTIVES)
            note_cost(replay, COST_LATE_EXITS, replayed->place,
                      (uint64_t)replayed->cursor->thread->rank, replayed->own_ns - baseline_ns);
    }
    scale(replay, lengths_ns, replay->cost_factors[category]);
    if (replayed->is_file_io)
        scale(replay, lengths_ns, replay->cost_factors[COST_IO]);
    if (category == COST_COLLECTIVES && replay->scales_routines)
        scale_routine(replay, lengths_ns, step->routine);
}

static void own_ns(void *context, const struct replayed_step *replayed, lane_pair *lengths_ns)
{
    struct scenario_replay *replay = context;
    change_step(replay, replayed, lengths_ns);
    leads_use(&replay->leads, replayed->thread, &replayed->cursor->step, lengths_ns);
}

static void note_wait(void *context, const struct replayed_step *replayed,
                      const lane_pair *waited_ns)
{
    struct scenario_replay *replay = context;
    double watched_ns = LANE(waited_ns, replay->request->scenarios.watched_lane);
    if (watched_ns > 0)
        time_by_key_add(&replay->costs[COST_WAITS], replayed->place, !replayed->has_messages,
                        lane_ns(watched_ns));
}

static struct replay_model start(const struct part *part, const id_array *threads,
                                 const void *input)
{
    struct scenario_replay *replay = allocate(1, sizeof *replay);
    const struct request *request = buffer_take(&input, sizeof *request);
    replay->trace = part->trace;
    replay->request = request;
    replay->cells = cells_view(&input);
    replay->instances = instances_view(&input);
    replay->counts =
        replay->instances.count ? allocate(threads->count, sizeof *replay->counts) : NULL;
    replay->devices = device_scenarios_new(part->trace, &input, &request->scenarios,
                                           &request->whatif.focus, threads->count);
    replay->rank_changes = input;
    replay->pairs = pairs_for(request->scenarios.count);
    for (size_t lane = 0; lane < request->scenarios.count; lane++)
        set_lane(replay, lane, &request->scenarios.items[lane]);
    if (replay->evened || replay->steadied || replay->changes & CHANGE_IMBALANCE)
        replay->leads = leads_new(threads->count, replay->pairs);
    if (replay->changes & CHANGE_TEAM)
        replay->regions = allocate(threads->count, sizeof *replay->regions);
    if (request->traits.hybrid)
        replay->last_labels = allocate(threads->count, sizeof *replay->last_labels);
    bool watches = request->scenarios.watched_lane != NO_ID;
    return whatif_start(part, threads, &request->whatif,
                        (struct whatif_changes){replay, burst_ns, own_ns,
                                                watches ? note_wait : NULL,
                                                .work = device_scenarios_work(replay->devices)});
}

static void finish(void *context, byte_array *sums)
{
    struct scenario_replay *replay = whatif_finish(context, sums);
    for (size_t i = 0; i < COST_CATEGORIES; i++)
        time_by_key_hand_over(&replay->costs[i], sums);
    leads_free(&replay->leads);
    device_scenarios_free(replay->devices);
    free(replay->regions);
    free(replay->last_labels);
    free(replay->counts);
    free(replay);
}

static void merge(void *context, const void *sums)
{
    const struct result *result = context;
    whatif_merge(result->predictions, &sums);
    for (size_t i = 0; result->evidence && i < COST_CATEGORIES; i++)
        time_by_key_merge(&result->evidence->costs[i], &sums);
}

/* A rank with less work gets more only in a common phase. Otherwise it is not known where the extra
 * work would go, and it is taken to fit into the time that the rank now waits. */
static struct rank_change change_for(const struct replay_context *context,
                                     const struct evidence *evidence, size_t rank, size_t pool)
{
    const struct rank_work *work = work_in(evidence, rank, pool);
    double average_ns = evidence->average_ns[pool];
    struct rank_change change = {.lead_ns = evidence->most_ns[pool] - work->work_ns,
                                 .work_ns = work->work_ns};
    if (!pool || pool == evidence->labels) {
        change.balancing = balancing_to(fmin(average_ns, work->work_ns), work->work_ns, 1);
        return change;
    }
    uint64_t bursts = phases_share(context->run->phases, rank, pool)->bursts;
    /* It is not known which bursts are the extra ones. So twice the excess goes from all of them,
     * and the candidate limits its saving to the excess. */
    if (context->traits.by_visits >> pool & 1)
        average_ns =
            CLAMP(2 * (average_ns - evidence->hidden_ns[pool]) - work->work_ns, 0, work->work_ns);
    change.balancing = balancing_to(average_ns, work->work_ns, bursts);
    change.mean_ns = work->bursts_ns / fmax((double)bursts, 1);
    change.lacking_ns = average_ns - work->work_ns;
    return change;
}

static byte_array make_input(const struct replay_context *context, const struct evidence *evidence,
                             const struct scenario_set *scenarios)
{
    struct request request = {{context->run->focus, {context->eager_limit_bytes}, scenarios->count},
                              context->traits,
                              *scenarios};
    size_t pools[MAX_PHASES + 2];
    for (size_t pool = 0; evidence && pool <= context->traits.labels; pool++) {
        bool changes = false;
        FOR_EACH (const struct scenario, scenario, scenarios)
            changes |= pool == context->traits.labels
                           ? (scenario->changes & CHANGE_IMBALANCE) != 0
                           : scenario->evened[pool] > 0 || scenario->steadied >> pool & 1;
        request.change_of_pool[pool] = (uint8_t)request.changes_per_rank;
        if (changes)
            pools[request.changes_per_rank++] = pool;
    }
    byte_array input = {0};
    BUFFER_PUT(&input, request);
    cells_put(&input, &context->run->phases->cells);
    instances_put(&input, evidence ? &evidence->instances : &(struct instance_weights){0});
    device_scenarios_put(&input, evidence ? &evidence->devices : NULL);
    for (size_t rank = 0; rank < context->trace->ranks.count; rank++)
        for (size_t i = 0; i < request.changes_per_rank; i++)
            *(struct rank_change *)buffer_add(&input, sizeof(struct rank_change)) =
                change_for(context, evidence, rank, pools[i]);
    return input;
}

bool scenarios_replay(const struct replay_context *context, struct evidence *evidence,
                      const struct scenario_set *scenarios, const struct replay_pass *others,
                      struct prediction predictions[MOST_LANES], struct replay_report *report,
                      struct error *error)
{
    static const struct replay_analysis analysis = {start, finish, merge};
    byte_array input = make_input(context, evidence, scenarios);
    struct result result = {predictions, evidence};
    struct replay_pass pass = {"trying fixes", {{&analysis, input.items, input.count, &result}}, 1};
    for (size_t i = 0; i < others->count; i++)
        pass.tasks[pass.count++] = others->tasks[i];
    memset(predictions, 0, MOST_LANES * sizeof *predictions);
    struct rules rules = whatif_rules(&(struct whatif_network){context->eager_limit_bytes});
    bool replayed = replay_in_parts(context->trace, &rules, &pass, report, error);
    ARRAY_FREE(&input);
    return replayed;
}
