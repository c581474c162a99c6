#include "analyzer/findings/scenario.h"

/* The input of the replay. The cells of the phases follow it, and then for each rank its balancing
 * factors. */
struct request {
    struct whatif whatif;
    struct run_traits traits;
    struct scenario_set scenarios;
    size_t factors_per_rank;
    uint8_t factor_of_label[MAX_PHASES + 2]; /* an index among those, if the label has one */
};

/* A value for each lane. In a mask it is 1 where a change applies, and 0 elsewhere. */
typedef lane_pair lane_values[MOST_PAIRS];

/* The state of one part. */
struct scenario_replay {
    const struct trace *trace;
    const struct request *request;
    struct cells cells;
    const double *balancing_factors;
    size_t pairs;

    /* The scenarios, turned into what each kind of burst or call needs for all lanes at once. */
    struct scenario any; /* the changes and the balanced labels of all together */
    bool scales_phases, scales_routines;
    lane_values noise_mask, imbalance_mask, recorder_mask, balanced_masks[MAX_PHASES + 1];
    lane_values phase_factors[MAX_PHASES + 1];
    lane_values unexplained_masks[COST_CATEGORIES], cost_factors[COST_CATEGORIES];

    struct region_walk *regions; /* per thread, with CHANGE_TEAM */
    struct time_by_key costs[COST_CATEGORIES];
};

struct result {
    struct prediction *predictions;
    struct evidence *evidence;
};

static void set_lane(struct scenario_replay *replay, size_t lane, const struct scenario *scenario)
{
    unsigned changes = scenario->changes;
    replay->any.changes |= changes;
    replay->any.balanced_labels |= scenario->balanced_labels;
    replay->scales_phases |= scenario->label != 0;
    replay->scales_routines |= scenario->routine != 0;
    LANE(replay->noise_mask, lane) = !!(changes & CHANGE_NOISE);
    LANE(replay->imbalance_mask, lane) = !!(changes & CHANGE_IMBALANCE);
    LANE(replay->recorder_mask, lane) = !!(changes & CHANGE_RECORDER);
    for (uint32_t label = 0; label <= MAX_PHASES; label++) {
        LANE(replay->balanced_masks[label], lane) = scenario->balanced_labels >> label & 1;
        LANE(replay->phase_factors[label], lane) =
            label && label == scenario->label ? scenario->factor : 1;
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

/* In the lanes of the mask, multiplies by what makes the thread's work of that label the average.
 */
static void balance(const struct scenario_replay *replay, lane_pair *lengths_ns,
                    const lane_pair *mask, const struct thread *thread, size_t label)
{
    const struct request *request = replay->request;
    if (thread->index)
        return;
    double factor = replay->balancing_factors[(size_t)thread->rank * request->factors_per_rank +
                                              request->factor_of_label[label]];
    for (size_t i = 0, pairs = replay->pairs; i < pairs; i++)
        lengths_ns[i] *= 1 - mask[i] + mask[i] * factor;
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

/* Work is evened out in the baseline, where a burst that has lost its noise may belong to another
 * phase. A phase is scaled in the run as it was recorded. */
static bool change_burst(struct scenario_replay *replay, uint32_t thread,
                         const struct cursor *cursor, const struct burst *recorded,
                         lane_pair *lengths_ns)
{
    const struct run_traits *traits = &replay->request->traits;
    struct burst clean;
    const struct burst *burst = recorded;
    if (recorded->counters && replay->any.changes & CHANGE_NOISE) {
        clean = burst_without_noise(traits, recorded);
        burst = &clean;
    }
    uint32_t label = replay->any.balanced_labels ? cells_label(&replay->cells, burst) : 0;
    bool is_balanced = replay->any.balanced_labels >> label & 1;
    if (!is_balanced && burst->useful_ns == recorded->useful_ns && !replay->scales_phases &&
        !(replay->any.changes & (CHANGE_IMBALANCE | CHANGE_TEAM)))
        return false;
    set_lengths(replay, lengths_ns, (double)recorded->useful_ns, replay->noise_mask,
                (double)(recorded->useful_ns - burst->useful_ns));
    if (replay->any.changes & CHANGE_IMBALANCE)
        balance(replay, lengths_ns, replay->imbalance_mask, cursor->thread, traits->labels);
    if (replay->regions)
        shorten_region(replay, lengths_ns, thread);
    if (replay->scales_phases)
        scale(replay, lengths_ns, replay->phase_factors[cells_label(&replay->cells, recorded)]);
    if (is_balanced)
        balance(replay, lengths_ns, replay->balanced_masks[label], cursor->thread, label);
    return true;
}

static bool burst_ns(void *context, uint32_t thread, const struct cursor *cursor,
                     const struct burst *burst, lane_pair *lengths_ns)
{
    struct scenario_replay *replay = context;
    bool changes = burst->useful_ns && change_burst(replay, thread, cursor, burst, lengths_ns);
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
                      int64_t time_ns)
{
    if (time_ns > 0)
        time_by_key_add(&replay->costs[category], place, 0, time_ns);
}

static void own_ns(void *context, const struct replayed_step *replayed, lane_pair *lengths_ns)
{
    struct scenario_replay *replay = context;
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
        if (replay->any.changes & CHANGE_IMBALANCE && request->traits.hybrid)
            balance(replay, lengths_ns, replay->imbalance_mask, replayed->cursor->thread,
                    request->traits.labels);
        if (replay->regions)
            shorten_region(replay, lengths_ns, replayed->thread);
        return;
    }
    if (category == COST_CATEGORIES)
        return;
    double unexplained = unexplained_ns(replayed);
    if (unexplained > 0)
        subtract(replay, lengths_ns, replay->unexplained_masks[category], unexplained);
    if (request->scenarios.has_baseline) {
        int64_t baseline_ns = unexplained > 0 ? llround(LANE(lengths_ns, 0)) : replayed->own_ns;
        note_cost(replay, category, replayed->place, baseline_ns);
        if (category == COST_COLLECTIVES)
            note_cost(replay, COST_LATE_EXITS, replayed->place, replayed->own_ns - baseline_ns);
    }
    scale(replay, lengths_ns, replay->cost_factors[category]);
    if (replayed->is_file_io)
        scale(replay, lengths_ns, replay->cost_factors[COST_IO]);
    if (category == COST_COLLECTIVES && replay->scales_routines)
        scale_routine(replay, lengths_ns, step->routine);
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
    replay->balancing_factors = input;
    replay->pairs = pairs_for(request->scenarios.count);
    for (size_t lane = 0; lane < request->scenarios.count; lane++)
        set_lane(replay, lane, &request->scenarios.items[lane]);
    if (replay->any.changes & CHANGE_TEAM)
        replay->regions = allocate(threads->count, sizeof *replay->regions);
    bool watches = request->scenarios.watched_lane != NO_ID;
    return whatif_start(
        part, threads, &request->whatif,
        (struct whatif_changes){replay, burst_ns, own_ns, watches ? note_wait : NULL});
}

static void finish(void *context, byte_array *sums)
{
    struct scenario_replay *replay = whatif_finish(context, sums);
    for (size_t i = 0; i < COST_CATEGORIES; i++)
        time_by_key_hand_over(&replay->costs[i], sums);
    free(replay->regions);
    free(replay);
}

static void merge(void *context, const void *sums)
{
    const struct result *result = context;
    whatif_merge(result->predictions, &sums);
    for (size_t i = 0; result->evidence && i < COST_CATEGORIES; i++)
        time_by_key_merge(&result->evidence->costs[i], &sums);
}

/* By what a rank's work is multiplied to make it the average. A rank with less work gets more only
 * in a phase that all ranks run. Otherwise it is not known where the extra work would go, and it is
 * taken to fit into the time that the rank now waits. */
static double balancing_factor(const struct evidence *evidence, size_t rank, size_t label)
{
    const double most_growth = 4;
    double work_ns = *work_in(evidence, rank, label);
    bool grows = label < evidence->labels && evidence_is_everywhere(evidence, label);
    return work_ns > 0 ? fmin(evidence->average_ns[label] / work_ns, grows ? most_growth : 1) : 1;
}

static byte_array make_input(const struct replay_context *context, const struct evidence *evidence,
                             const struct scenario_set *scenarios)
{
    struct request request = {{context->run->focus, {context->eager_limit_bytes}, scenarios->count},
                              context->traits,
                              *scenarios};
    size_t labels[MAX_PHASES + 2];
    uint32_t balanced = 0;
    FOR_EACH (const struct scenario, scenario, scenarios)
        balanced |= scenario->balanced_labels |
                    (scenario->changes & CHANGE_IMBALANCE ? 1U << context->traits.labels : 0);
    for (size_t label = 0; label <= context->traits.labels; label++) {
        request.factor_of_label[label] = (uint8_t)request.factors_per_rank;
        if (balanced >> label & 1)
            labels[request.factors_per_rank++] = label;
    }
    byte_array input = {0};
    BUFFER_PUT(&input, request);
    cells_put(&input, &context->run->phases->cells);
    for (size_t rank = 0; rank < context->trace->ranks.count; rank++)
        for (size_t i = 0; i < request.factors_per_rank; i++)
            *(double *)buffer_add(&input, sizeof(double)) =
                balancing_factor(evidence, rank, labels[i]);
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
