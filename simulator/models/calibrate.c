#include "simulator/models/calibrate.h"

#include "simulator/matching/match.h"

#include <math.h>

/* The model that is fitted. A call that waits for a transfer takes
 *
 *     TIME = HOPS * latency + BYTES * ns_per_byte + HANDLED * overhead
 *
 * where HANDLED counts the messages that it sends or receives. Other calls take only overhead. */
enum term { HOPS, BYTES, HANDLED, TIME, TERMS };

/* The sums that the least-squares fit needs, for one kind of link. */
struct moments {
    double products[2][TERMS];      /* [HOPS] sums each term, and [BYTES] each term times BYTES */
    double other_ns, other_handled; /* of the calls that wait for no transfer */
};

/* The transfer that a thread's current call waits for. */
struct pending {
    int64_t start_ns; /* if there are several, of the last to start */
    struct traffic traffic;
    double handled;
};

struct calibration {
    const struct trace *trace;
    const struct focus *focus;
    uint64_t eager_limit_bytes;
    uint8_t *comm_links;
    struct pending *pending;
    struct moments moments[LINK_COUNT];
};

static bool replay(const struct trace *trace, const struct rules *rules,
                   const struct replay_model *model, struct replay_report *report,
                   struct error *error)
{
    return match_allows_replay(trace, error) && replay_run(trace, rules, model, report, error) &&
           match_fits(trace, report, error);
}

static void on_dependency(void *context, uint32_t thread, const struct cursor *cursor,
                          const struct dependency *dependency)
{
    const struct step *step = &cursor->step;
    struct calibration *calibration = context;
    struct pending *pending = &calibration->pending[thread];
    const struct thread *threads = calibration->trace->threads.items;
    int64_t start_ns = dependency->entry->real_ns;
    /* A large message waits until both sides have posted it. MPI makes little progress on it
     * between calls, so its transfer starts in this call at the earliest. */
    if (dependency->kind != OP_PROBE && dependency->bytes >= calibration->eager_limit_bytes)
        start_ns = MAXIMUM(MAXIMUM(start_ns, dependency->posted_ns), step->enter_ns);
    if (start_ns < MAXIMUM(step->enter_ns, pending->start_ns))
        return;
    double bytes = dependency->kind == OP_PROBE ? 0 : (double)dependency->bytes;
    pending->traffic =
        (struct traffic){dependency->kind != OP_COLLECTIVE, fmax(bytes, pending->traffic.bytes),
                         network_link(calibration->trace, threads[thread].rank,
                                      threads[dependency->entry->thread].rank)};
    pending->handled = dependency->kind != OP_SEND && dependency->kind != OP_COLLECTIVE;
    pending->start_ns = start_ns;
}

static bool leave(void *context, uint32_t thread, const struct cursor *cursor,
                  lane_pair *now UNUSED)
{
    struct calibration *calibration = context;
    const struct step *step = &cursor->step;
    struct pending call = calibration->pending[thread];
    struct interval window = focus_window(calibration->focus, cursor->thread);
    bool communicates = false;
    calibration->pending[thread] = (struct pending){.start_ns = NO_TIME};
    for (const struct op *op = step->ops; op < step->ops + step->op_count; op++) {
        communicates |= op->kind == OP_SEND || op->kind == OP_RECV || op->kind == OP_SEND_DONE ||
                        op->kind == OP_RECV_DONE;
        if (op_handles_message(op) && op_has_comm(op)) {
            if (call.traffic.hops == 0)
                call.traffic.link =
                    network_link(calibration->trace, cursor->thread->rank, op->peer);
            call.handled++;
        } else if (op_ends_collective(op) && op_has_comm(op)) {
            call.traffic = network_collective(calibration->trace, calibration->comm_links, op);
            call.handled += 2 * call.traffic.hops;
        }
    }
    if ((!communicates && call.traffic.hops == 0) || step->enter_ns < window.from_ns ||
        step->leave_ns > window.to_ns)
        return true;
    struct interval own = {CLAMP(call.start_ns, step->enter_ns, step->leave_ns), step->leave_ns};
    const double terms[TERMS] = {
        call.traffic.hops, call.traffic.bytes, call.handled,
        (double)(own.to_ns - own.from_ns - kept_ns(calibration->trace, step, own))};
    struct moments *moments = &calibration->moments[call.traffic.link];
    for (size_t term = 0; call.traffic.hops > 0 && term < TERMS; term++) {
        moments->products[HOPS][term] += terms[term];
        moments->products[BYTES][term] += terms[BYTES] * terms[term];
    }
    moments->other_ns += call.traffic.hops > 0 ? 0 : terms[TIME];
    moments->other_handled += call.traffic.hops > 0 ? 0 : call.handled;
    return true;
}

/* A least-squares fit that reproduces the total time exactly, and gives no negative cost. */
static struct link_costs fit(const struct moments *moments)
{
    enum { SMALL_BYTES = 4096 };
    const double *sums = moments->products[HOPS], *weighted = moments->products[BYTES];
    struct link_costs costs = {
        .overhead_ns = moments->other_handled > 0 ? moments->other_ns / moments->other_handled : 0};
    if (sums[HOPS] == 0)
        return costs;
    costs.overhead_ns = fmin(costs.overhead_ns, sums[TIME] / fmax(sums[HANDLED], 1));
    double time_ns = sums[TIME] - costs.overhead_ns * sums[HANDLED],
           weighted_ns = weighted[TIME] - costs.overhead_ns * weighted[HANDLED];
    double determinant = sums[HOPS] * weighted[BYTES] - sums[BYTES] * weighted[HOPS],
           most = sums[BYTES] > 0 ? time_ns / sums[BYTES] : 0;
    /* Messages of one size cannot tell latency from bandwidth. */
    if (determinant > 0.01 * sums[HOPS] * weighted[BYTES])
        costs.ns_per_byte =
            CLAMP((sums[HOPS] * weighted_ns - weighted[HOPS] * time_ns) / determinant, 0, most);
    else if (sums[BYTES] > SMALL_BYTES * sums[HOPS])
        costs.ns_per_byte = most;
    costs.latency_ns = fmax(time_ns - costs.ns_per_byte * sums[BYTES], 0) / sums[HOPS];
    return costs;
}

bool calibrate(const struct trace *trace, const struct focus *focus, uint64_t eager_limit_bytes,
               struct link_costs links[LINK_COUNT], bool measured[LINK_COUNT], struct error *error)
{
    struct calibration calibration = {trace, focus, eager_limit_bytes, network_comm_links(trace),
                                      allocate(trace->threads.count, sizeof *calibration.pending)};
    struct replay_model model = {
        .context = &calibration, .leave = leave, .on_dependency = on_dependency};
    for (size_t i = 0; i < trace->threads.count; i++)
        calibration.pending[i].start_ns = NO_TIME;
    struct replay_report report;
    bool replayed =
        replay(trace, &(struct rules){RULES_CAUSAL, eager_limit_bytes}, &model, &report, error);
    free(calibration.comm_links);
    free(calibration.pending);
    const struct moments *moments = calibration.moments;
    for (size_t link = 0; link < LINK_COUNT; link++) {
        measured[link] = moments[link].products[HOPS][HOPS] + moments[link].other_handled > 0;
        links[link] = fit(&moments[measured[link] ? link : !link]);
    }
    return replayed && (measured[0] || measured[1] ||
                        FAIL(error, "it has no messages or collectives to calibrate by"));
}

bool calibrate_eager_limit(const struct trace *trace, uint64_t *limit_bytes, struct error *error)
{
    struct replay_report report;
    if (!replay(trace, &(struct rules){RULES_PHYSICAL, .watches_sends = true},
                &(struct replay_model){0}, &report, error))
        return false;
    *limit_bytes = MAXIMUM(eager_limit_shown(&report.eager, *limit_bytes),
                           eager_largest_bytes(&report.eager) + 1);
    return true;
}
