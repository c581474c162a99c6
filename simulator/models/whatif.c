#include "simulator/models/whatif.h"

/* A thread's lanes count from the window's start. They differ from its recorded time by shifts that
 * change only within the window. */
struct clock {
    struct burst_walk walk;
    struct device_clock *devices; /* or NULL */
    int64_t real_ns;              /* the recorded time that the lanes stand for */
    int64_t polling_ns; /* of failed polls just before the current step, which count as its wait */
    /* About the current step: */
    int64_t needed_real_ns; /* the recorded entry of the latest call that it needs */
    uint64_t largest_bytes;
    bool awaits_message, awaits_collective;
    lane_pair lanes[]; /* the vectors of enum clock_vector */
};

enum clock_vector {
    ARRIVAL,          /* of the step's last message, if it awaits one */
    COLLECTIVE_READY, /* when the last member that it needs enters, if it awaits a collective */
    WAITED,           /* in all steps so far that lie in the focus */
    CLOCK_VECTORS
};

struct simulation {
    const struct part *part;
    const struct whatif *whatif;
    struct whatif_changes changes;
    size_t pairs, clock_bytes;
    uint8_t *clocks;
    uint8_t *comm_links;
    lane_pair *last_times; /* of each rank's main thread, once it has ended */
};

static struct clock *clock_of(const struct simulation *simulation, size_t thread)
{
    return (struct clock *)(void *)(simulation->clocks + thread * simulation->clock_bytes);
}

static lane_pair *vector_of(const struct simulation *simulation, struct clock *clock,
                            enum clock_vector which)
{
    return clock->lanes + which * simulation->pairs;
}

static void pass_time(const struct simulation *simulation, lane_pair *now, int64_t length_ns)
{
    for (size_t i = 0, pairs = simulation->pairs; i < pairs; i++)
        now[i] += (double)length_ns;
}

static void enter(void *context, uint32_t thread, const struct cursor *cursor, lane_pair *now)
{
    const struct simulation *simulation = context;
    struct clock *clock = clock_of(simulation, thread);
    struct burst burst;
    lane_pair lengths_ns[MOST_PAIRS];
    burst_take(&clock->walk, cursor, &burst);
    int64_t passed_ns = cursor->step.enter_ns - clock->real_ns;
    if (UNLIKELY(clock->devices)) {
        int64_t waited_ns = device_clock_wait(clock->devices, cursor, clock->real_ns, now);
        burst.useful_ns = MAXIMUM(burst.useful_ns - waited_ns, 0);
    }
    if (simulation->changes.burst_ns(simulation->changes.context, thread, cursor, &burst,
                                     lengths_ns))
        for (size_t i = 0, pairs = simulation->pairs; i < pairs; i++)
            now[i] += (double)(passed_ns - burst.useful_ns) + pair_rounded(lengths_ns[i]);
    else
        pass_time(simulation, now, passed_ns);
    if (UNLIKELY(clock->devices))
        device_clock_enter(clock->devices, cursor, now);
    clock->real_ns = cursor->step.leave_ns;
    clock->needed_real_ns = -2 * MAX_TIME_NS;
    clock->largest_bytes = 0;
    clock->awaits_message = clock->awaits_collective = false;
}

/* All dependencies are honoured but those of small sends whose receive was already posted. */
static bool binds(const struct dependency *dependency, const struct step *step,
                  uint64_t eager_limit_bytes)
{
    return dependency->kind != OP_SEND || dependency->bytes >= eager_limit_bytes ||
           dependency->mode & MODE_SYNCHRONOUS || dependency->entry->real_ns > step->enter_ns;
}

static double message_cost_ns(const struct simulation *simulation, const struct cursor *cursor,
                              const struct dependency *dependency)
{
    const struct trace *trace = cursor->trace;
    const struct link_costs *costs = &simulation->whatif->network.links[network_link(
        trace, cursor->thread->rank, trace->threads.items[dependency->entry->thread].rank)];
    return costs->latency_ns + (dependency->kind == OP_SEND ? 0 : costs->overhead_ns) +
           (dependency->kind == OP_PROBE ? 0 : costs->ns_per_byte * (double)dependency->bytes);
}

static void on_dependency(void *context, uint32_t thread, const struct cursor *cursor,
                          const struct dependency *dependency)
{
    const struct simulation *simulation = context;
    const struct whatif *whatif = simulation->whatif;
    const struct whatif_network *network = &whatif->network;
    const struct call_entry *entry = dependency->entry;
    struct clock *clock = clock_of(simulation, thread);
    clock->largest_bytes = MAXIMUM(clock->largest_bytes, dependency->bytes);
    if (!binds(dependency, &cursor->step, network->eager_limit_bytes))
        return;
    int64_t beyond_ns = MAXIMUM(entry->real_ns - clock->walk.window.to_ns, 0);
    clock->needed_real_ns = MAXIMUM(clock->needed_real_ns, entry->real_ns - beyond_ns);

    bool is_message = dependency->kind != OP_COLLECTIVE;
    bool *awaits = is_message ? &clock->awaits_message : &clock->awaits_collective;
    lane_pair *latest = vector_of(simulation, clock, is_message ? ARRIVAL : COLLECTIVE_READY);
    bool is_first = !*awaits, is_modelled = is_message && network->is_modelled;
    /* A large message is transferred only when both sides have posted it. */
    bool needs_both = is_modelled && dependency->kind != OP_PROBE &&
                      dependency->bytes >= network->eager_limit_bytes;
    double cost_ns = is_modelled ? message_cost_ns(simulation, cursor, dependency) : 0;
    *awaits = true;
    for (size_t i = 0, pairs = simulation->pairs; i < pairs; i++) {
        lane_pair ready = entry->lanes[i] - (double)beyond_ns;
        if (needs_both)
            ready = pair_max(ready, dependency->posted[i]);
        if (is_message)
            ready += pair_rounded(whatif->added_latency_ns[i] + cost_ns);
        latest[i] = is_first ? ready : pair_max(latest[i], ready);
    }
}

/* Fills in the step's messages and collective from its ops. Returns the messages' overhead. */
static double inspect_ops(const struct simulation *simulation, struct replayed_step *replayed)
{
    const struct cursor *cursor = replayed->cursor;
    const struct trace *trace = cursor->trace;
    const struct whatif_network *network = &simulation->whatif->network;
    const struct step *step = &cursor->step;
    double overhead_ns = 0;
    unsigned modes = 0;
    for (const struct op *op = step->ops; op < step->ops + step->op_count; op++) {
        modes |= op->mode;
        replayed->has_flush |= op->kind == OP_FLUSH;
        if (op_is_of_message(op)) {
            replayed->has_messages = true;
            replayed->largest_bytes = MAXIMUM(replayed->largest_bytes, op->bytes);
            if (network->is_modelled && op_handles_message(op) && op_has_comm(op))
                overhead_ns +=
                    network->links[network_link(trace, cursor->thread->rank, op->peer)].overhead_ns;
        } else if (op_ends_collective(op) && op_has_comm(op)) {
            replayed->collective = network_collective(trace, simulation->comm_links, op);
        }
    }
    replayed->is_file_io = modes & MODE_FILE || step_is_of_file_routine(trace, step);
    return overhead_ns;
}

/* Moves the lanes from the step's start to when it has all that it waits for. `collective_ns` is
 * what its collective then takes, apart from added latency. */
static void wait_for_others(const struct simulation *simulation, struct clock *clock,
                            const struct replayed_step *replayed, double collective_ns,
                            lane_pair *now)
{
    const lane_pair *arrival = vector_of(simulation, clock, ARRIVAL),
                    *members = vector_of(simulation, clock, COLLECTIVE_READY);
    lane_pair *all_waited = vector_of(simulation, clock, WAITED), waited_ns[MOST_PAIRS];
    double hops = replayed->collective.hops;
    for (size_t i = 0, pairs = simulation->pairs; i < pairs; i++) {
        lane_pair joined = clock->awaits_collective ? pair_max(now[i], members[i]) : now[i],
                  arrived = clock->awaits_message ? pair_max(now[i], arrival[i]) : now[i];
        waited_ns[i] = pair_max(joined, arrived) - now[i];
        all_waited[i] += clock->walk.depth ? waited_ns[i] : pair_of(0);
        if (hops > 0)
            joined += pair_rounded(hops * simulation->whatif->added_latency_ns[i] + collective_ns);
        now[i] = pair_max(joined, arrived);
    }
    if (simulation->changes.on_wait && clock->walk.depth)
        simulation->changes.on_wait(simulation->changes.context, replayed, waited_ns);
}

/* Moves the lanes from the start to the end of `real`, the part of the step within the window. */
static void simulate_step(const struct simulation *simulation, struct clock *clock,
                          struct replayed_step *replayed, struct interval real, lane_pair *now)
{
    const struct whatif_network *network = &simulation->whatif->network;
    const struct step *step = &replayed->cursor->step;
    double overhead_ns = inspect_ops(simulation, replayed), collective_ns = 0;
    struct interval own = {
        MINIMUM(MAXIMUM(real.from_ns - clock->polling_ns, clock->needed_real_ns), real.to_ns),
        real.to_ns};
    lane_pair own_ns[MOST_PAIRS];
    replayed->own_ns = own.to_ns - own.from_ns;
    if (clock->walk.depth)
        simulation->changes.own_ns(simulation->changes.context, replayed, own_ns);
    else
        lanes_fill(own_ns, (double)replayed->own_ns, simulation->pairs);
    if (network->is_modelled && step->kind == STEP_CALL &&
        (replayed->has_messages || replayed->collective.hops > 0 || !network->keeps_other_calls)) {
        const struct link_costs *costs = &network->links[replayed->collective.link];
        collective_ns = replayed->collective.hops * (costs->latency_ns + 2 * costs->overhead_ns) +
                        replayed->collective.bytes * costs->ns_per_byte;
        lanes_fill(own_ns, overhead_ns + (double)kept_ns(replayed->cursor->trace, step, own),
                   simulation->pairs);
    }
    if (clock->awaits_message || clock->awaits_collective || replayed->collective.hops > 0)
        wait_for_others(simulation, clock, replayed, collective_ns, now);
    for (size_t i = 0, pairs = simulation->pairs; i < pairs; i++)
        now[i] += pair_rounded(own_ns[i]);
}

static bool leave(void *context, uint32_t thread, const struct cursor *cursor, lane_pair *now)
{
    const struct simulation *simulation = context;
    struct clock *clock = clock_of(simulation, thread);
    const struct step *step = &cursor->step;
    struct interval window = clock->walk.window, real = {step->leave_ns, step->leave_ns};
    double enter_ns = LANE(now, 0);
    bool is_within = step_is_within(step, window),
         polls = is_within && is_poll_before_success(cursor);
    if (is_within)
        real = (struct interval){MAXIMUM(step->enter_ns, window.from_ns),
                                 MINIMUM(step->leave_ns, window.to_ns)};
    if (UNLIKELY(real.from_ns != step->enter_ns))
        pass_time(simulation, now, real.from_ns - step->enter_ns);
    if (is_within && !polls)
        simulate_step(simulation, clock,
                      &(struct replayed_step){thread, cursor, place_of_step(step),
                                              .largest_bytes = clock->largest_bytes},
                      real, now);
    if (UNLIKELY(real.to_ns != step->leave_ns))
        pass_time(simulation, now, step->leave_ns - real.to_ns);
    clock->polling_ns = polls ? real.to_ns - real.from_ns : 0;
    if (!cursor->remaining && !cursor->thread->index)
        lanes_copy(simulation->last_times + thread * simulation->pairs, now, simulation->pairs);
    if (UNLIKELY(clock->devices) && device_clock_failed(clock->devices))
        return false;
    return !simulation->changes.observe ||
           simulation->changes.observe(simulation->changes.context, thread, step,
                                       (struct interval){window.from_ns + lane_ns(enter_ns),
                                                         window.from_ns + lane_ns(LANE(now, 0))});
}

struct replay_model whatif_start(const struct part *part, const id_array *threads,
                                 const struct whatif *whatif, struct whatif_changes changes)
{
    struct simulation *simulation = allocate(1, sizeof *simulation);
    size_t pairs = pairs_for(whatif->lanes),
           clock_bytes = sizeof(struct clock) + CLOCK_VECTORS * pairs * sizeof(lane_pair);
    *simulation = (struct simulation){
        part,
        whatif,
        changes,
        pairs,
        clock_bytes,
        allocate(threads->count, clock_bytes),
        network_comm_links(part->trace),
        allocate((part->end_rank - part->first_rank) * pairs, sizeof(lane_pair))};
    for (size_t i = 0; i < threads->count; i++) {
        struct clock *clock = clock_of(simulation, i);
        const struct thread *thread = &part->trace->threads.items[threads->items[i]];
        clock->walk = burst_walk_of(&whatif->focus, thread);
        clock->devices =
            device_clock_new(part->trace, thread, clock->walk.window, pairs, changes.work);
        clock->real_ns = whatif->focus.window.from_ns;
    }
    return (struct replay_model){simulation,     whatif->lanes,  whatif->network.is_modelled,
                                 .enter = enter, .leave = leave, .on_dependency = on_dependency};
}

/* How long after the window's start the rank ends, as recorded. */
static int64_t recorded_end_ns(const struct trace *trace, const struct focus *focus, size_t rank)
{
    const struct thread *thread = &trace->threads.items[rank];
    struct interval window = focus_window(focus, thread);
    return thread->steps ? CLAMP(thread->end_ns, window.from_ns, window.to_ns) - window.from_ns : 0;
}

static void keep_longer(struct prediction *longest, struct prediction other)
{
    longest->runtime_ns = MAXIMUM(longest->runtime_ns, other.runtime_ns);
    longest->without_waits_ns = MAXIMUM(longest->without_waits_ns, other.without_waits_ns);
}

void *whatif_finish(void *context, byte_array *sums)
{
    struct simulation *simulation = context;
    const struct part *part = simulation->part;
    const struct focus *focus = &simulation->whatif->focus;
    /* The window may outlast all ranks' main threads. */
    int64_t length_ns = focus->window.to_ns - focus->window.from_ns, tail_ns = length_ns;
    for (size_t rank = 0; rank < part->trace->ranks.count; rank++)
        tail_ns = MINIMUM(tail_ns, length_ns - recorded_end_ns(part->trace, focus, rank));
    struct prediction predictions[MOST_LANES] = {{0}};
    for (size_t i = 0; i < part->end_rank - part->first_rank; i++) {
        struct clock *clock = clock_of(simulation, i);
        double unshifted_ns = (double)(recorded_end_ns(part->trace, focus, part->first_rank + i) -
                                       (clock->real_ns - focus->window.from_ns));
        for (size_t lane = 0; lane < simulation->whatif->lanes; lane++) {
            double end_ns =
                       unshifted_ns + LANE(simulation->last_times + i * simulation->pairs, lane),
                   working_ns = end_ns - LANE(vector_of(simulation, clock, WAITED), lane);
            if (clock->devices)
                keep_longer(&predictions[lane], (struct prediction){lane_ns(
                                                    device_clock_end_ns(clock->devices, lane))});
            keep_longer(&predictions[lane],
                        (struct prediction){tail_ns + lane_ns(MAXIMUM(end_ns, 0)),
                                            tail_ns + lane_ns(MAXIMUM(working_ns, 0))});
        }
        device_clock_free(clock->devices);
    }
    BUFFER_PUT(sums, predictions);
    void *changes = simulation->changes.context;
    free(simulation->clocks);
    free(simulation->comm_links);
    free(simulation->last_times);
    free(simulation);
    return changes;
}

void whatif_merge(struct prediction *predictions, const void **sums)
{
    const struct prediction *of_part = buffer_take(sums, MOST_LANES * sizeof *of_part);
    for (size_t lane = 0; lane < MOST_LANES; lane++)
        keep_longer(&predictions[lane], of_part[lane]);
}
