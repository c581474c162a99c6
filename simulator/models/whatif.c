#include "simulator/models/whatif.h"

#include "formats/model/polls.h"

/* A thread's model time is its recorded time plus a shift that changes only within the window. */
struct clock {
    struct burst_walk walk;
    int64_t shift_ns, waited_ns;
    int64_t polling_ns; /* of failed polls just before the current step, which count as its wait */
    /* About the current step: */
    int64_t needed_real_ns;      /* the recorded entry of the latest call that it needs */
    int64_t arrival_ns;          /* when its last message arrives, in the model */
    int64_t collective_ready_ns; /* when the last member that it needs enters, in the model */
    uint64_t largest_bytes;
    place_id place;
};

struct simulation {
    const struct trace *trace;
    const struct whatif *whatif;
    struct clock *clocks;
    uint8_t *comm_links;
};

static int64_t rounded(double time_ns)
{
    return (int64_t)(CLAMP(time_ns, 0, (double)MAX_SPAN_NS) + 0.5);
}

static int64_t enter(void *context, uint32_t thread, const struct cursor *cursor)
{
    const struct simulation *simulation = context;
    const struct whatif *whatif = simulation->whatif;
    struct clock *clock = &simulation->clocks[thread];
    struct burst burst;
    burst_take(&clock->walk, cursor, &burst);
    double length_ns = whatif->burst_ns
                           ? whatif->burst_ns(whatif->context, thread, &cursor->step, &burst)
                           : (double)burst.useful_ns;
    clock->shift_ns = MINIMUM(clock->shift_ns + rounded(length_ns) - burst.useful_ns, MAX_TIME_NS);
    clock->place = burst.after;
    clock->needed_real_ns = clock->arrival_ns = clock->collective_ready_ns = -2 * MAX_TIME_NS;
    clock->largest_bytes = 0;
    return cursor->step.enter_ns + clock->shift_ns;
}

static void on_dependency(void *context, uint32_t thread, const struct step *step,
                          const struct dependency *dependency)
{
    const struct simulation *simulation = context;
    const struct whatif *whatif = simulation->whatif;
    struct clock *clock = &simulation->clocks[thread];
    clock->largest_bytes = MAXIMUM(clock->largest_bytes, dependency->bytes);
    if (!dependency_binds(dependency, step, whatif->eager_limit_bytes))
        return;
    int64_t beyond_ns = MAXIMUM(dependency->entry.real_ns - clock->walk.window.to_ns, 0),
            ready_ns = dependency->entry.model_ns - beyond_ns;
    clock->needed_real_ns = MAXIMUM(clock->needed_real_ns, dependency->entry.real_ns - beyond_ns);
    if (dependency->kind == OP_COLLECTIVE) {
        clock->collective_ready_ns = MAXIMUM(clock->collective_ready_ns, ready_ns);
        return;
    }
    double cost_ns = whatif->added_latency_ns;
    if (whatif->models_network) {
        const struct thread *threads = simulation->trace->threads.items;
        const struct link_costs *costs = &whatif->links[network_link(
            simulation->trace, threads[thread].rank, threads[dependency->thread].rank)];
        /* A large message is transferred only when both sides have posted it. */
        if (dependency->kind != OP_PROBE && dependency->bytes >= whatif->eager_limit_bytes)
            ready_ns = MAXIMUM(ready_ns, dependency->posted.model_ns);
        cost_ns +=
            costs->latency_ns + (dependency->kind == OP_SEND ? 0 : costs->overhead_ns) +
            (dependency->kind == OP_PROBE ? 0 : costs->ns_per_byte * (double)dependency->bytes);
    }
    clock->arrival_ns = MAXIMUM(clock->arrival_ns, ready_ns + rounded(cost_ns));
}

/* Fills in the step's messages and collective from its ops. Returns the messages' overhead. */
static double inspect_ops(const struct simulation *simulation, struct replayed_step *replayed)
{
    const struct trace *trace = simulation->trace;
    const struct whatif *whatif = simulation->whatif;
    const struct step *step = replayed->step;
    int32_t rank = trace->threads.items[replayed->thread].rank;
    double overhead_ns = 0;
    for (const struct op *op = step->ops; op < step->ops + step->op_count; op++) {
        if (op->kind == OP_SEND || op->kind == OP_RECV || op->kind == OP_SEND_DONE ||
            op->kind == OP_RECV_DONE) {
            replayed->has_messages = true;
            replayed->largest_bytes = MAXIMUM(replayed->largest_bytes, op->bytes);
            if (whatif->models_network && op_handles_message(op) && op_has_comm(op))
                overhead_ns += whatif->links[network_link(trace, rank, op->peer)].overhead_ns;
        } else if (op_ends_collective(op) && op_has_comm(op)) {
            replayed->collective = network_collective(trace, simulation->comm_links, op);
        }
    }
    return overhead_ns;
}

/* Whether the step is a failed poll that is directly followed by a successful one. Its time is then
 * treated as waiting in the successful one, so that it shrinks if the message comes sooner. */
static bool is_poll_before_success(const struct trace *trace, const struct cursor *cursor)
{
    int64_t gap_ns;
    const struct step *step = &cursor->step;
    if (trace->routines.items[step->routine].role != ROLE_POLL ||
        (step->op_count && step->ops->kind != OP_POLLS))
        return false;
    const struct shape *next = cursor_peek(cursor, &gap_ns);
    return next && gap_ns < POLL_GAP_NS && trace->routines.items[next->routine].role == ROLE_POLL &&
           next->op_count && cursor->view.ops[next->first_op].kind != OP_POLLS;
}

/* Gives the model time at which the step ends, if it begins at `now_ns`. `real` is the part of the
 * recorded step that lies within the window. */
static int64_t simulate_step(const struct simulation *simulation, struct clock *clock,
                             struct replayed_step *replayed, struct interval real, int64_t now_ns,
                             int64_t *waited_ns)
{
    const struct whatif *whatif = simulation->whatif;
    double overhead_ns = inspect_ops(simulation, replayed),
           collective_ns = replayed->collective.hops * whatif->added_latency_ns;
    struct interval own = {
        MINIMUM(MAXIMUM(real.from_ns - clock->polling_ns, clock->needed_real_ns), real.to_ns),
        real.to_ns};
    replayed->own_ns = own.to_ns - own.from_ns;
    double own_ns =
        whatif->own_ns ? whatif->own_ns(whatif->context, replayed) : (double)replayed->own_ns;
    if (whatif->models_network && replayed->step->kind == STEP_CALL &&
        (replayed->has_messages || replayed->collective.hops > 0 || !whatif->keeps_other_calls)) {
        const struct link_costs *costs = &whatif->links[replayed->collective.link];
        collective_ns += replayed->collective.hops * (costs->latency_ns + 2 * costs->overhead_ns) +
                         replayed->collective.bytes * costs->ns_per_byte;
        own_ns = overhead_ns + (double)kept_ns(simulation->trace, replayed->step, own);
    }
    *waited_ns = MAXIMUM(MAXIMUM(clock->arrival_ns, clock->collective_ready_ns) - now_ns, 0);
    return MAXIMUM(MAXIMUM(now_ns, clock->collective_ready_ns) + rounded(collective_ns),
                   clock->arrival_ns) +
           rounded(own_ns);
}

static bool leave(void *context, uint32_t thread, const struct cursor *cursor,
                  struct time_pair awaited UNUSED)
{
    const struct simulation *simulation = context;
    struct clock *clock = &simulation->clocks[thread];
    const struct step *step = &cursor->step;
    struct interval window = clock->walk.window, real = {MAXIMUM(step->enter_ns, window.from_ns),
                                                         MINIMUM(step->leave_ns, window.to_ns)};
    struct replayed_step replayed = {.thread = thread,
                                     .step = step,
                                     .place = clock->place,
                                     .largest_bytes = clock->largest_bytes};
    int64_t enter_ns = step->enter_ns + clock->shift_ns, waited_ns = 0, polling_ns = 0;
    if (step->enter_ns < window.to_ns &&
        (step->leave_ns > window.from_ns || step->enter_ns >= window.from_ns)) {
        polling_ns =
            is_poll_before_success(simulation->trace, cursor) ? real.to_ns - real.from_ns : 0;
        int64_t end_ns = polling_ns ? real.from_ns + clock->shift_ns
                                    : simulate_step(simulation, clock, &replayed, real,
                                                    real.from_ns + clock->shift_ns, &waited_ns);
        clock->shift_ns = MINIMUM(end_ns - real.to_ns, MAX_TIME_NS);
        clock->waited_ns += waited_ns;
    }
    clock->polling_ns = polling_ns;
    return !simulation->whatif->observe ||
           simulation->whatif->observe(
               simulation->whatif->context, &replayed,
               (struct interval){enter_ns, step->leave_ns + clock->shift_ns}, waited_ns);
}

bool whatif_run(const struct trace *trace, const struct focus *focus, const struct whatif *whatif,
                struct prediction *prediction, struct error *error)
{
    struct simulation simulation = {trace, whatif,
                                    allocate(trace->threads.count, sizeof *simulation.clocks),
                                    network_comm_links(trace)};
    for (size_t i = 0; i < trace->threads.count; i++)
        simulation.clocks[i].walk = burst_walk_of(focus, &trace->threads.items[i]);
    struct replay_model model = {
        .context = &simulation, .enter = enter, .leave = leave, .on_dependency = on_dependency};
    bool replayed = replay_causally(trace, whatif->models_network ? whatif->eager_limit_bytes : 0,
                                    &model, error);
    *prediction = (struct prediction){0};
    int64_t tail_ns = focus->window.to_ns - focus->window.from_ns;
    for (size_t rank = 0; replayed && rank < trace->ranks.count; rank++) {
        const struct clock *clock = &simulation.clocks[rank];
        int64_t end_ns = rank_is_present(trace, rank)
                             ? CLAMP(trace->threads.items[rank].end_ns, focus->window.from_ns,
                                     clock->walk.window.to_ns)
                             : focus->window.from_ns;
        tail_ns = MINIMUM(tail_ns, focus->window.to_ns - end_ns);
        prediction->runtime_ns =
            MAXIMUM(prediction->runtime_ns, end_ns - focus->window.from_ns + clock->shift_ns);
        prediction->without_waits_ns =
            MAXIMUM(prediction->without_waits_ns,
                    end_ns - focus->window.from_ns + clock->shift_ns - clock->waited_ns);
    }
    /* The window may outlast all ranks' main threads. */
    prediction->runtime_ns += tail_ns;
    prediction->without_waits_ns += tail_ns;
    free(simulation.clocks);
    free(simulation.comm_links);
    return replayed;
}
