#include "analyzer/study/simulation.h"

#include "analyzer/metrics/useful_time.h"
#include "analyzer/phases/cells.h"
#include "analyzer/study/shares.h"
#include "analyzer/window/window.h"
#include "common/text.h"
#include "simulator/matching/match.h"
#include "simulator/replay/rewrite.h"

#include <inttypes.h>
#include <math.h>

/* The speedups, and after them the balanced part. */
enum { SELECTIONS = MOST_SPEEDUPS + 1 };

struct simulated_thread {
    uint32_t depths[SELECTIONS];
    double lead_ns;     /* see step_may_await_progress */
    double idle_factor; /* of the burst before the step under way */
    bool changed;
    instance_counts instances;
};

struct simulation {
    const struct trace *trace;
    const struct focus *focus;
    const struct phases *phases;
    const struct simulation_request *request;
    const struct selection *selections[SELECTIONS];
    uint32_t regions[SELECTIONS];
    size_t count;
    struct simulation_result *result;
    struct balance balance;
    struct instance_weights instances;
    struct device_factors *device_factors; /* if any work is to change */
    bool balances_devices;
    uint32_t balanced_kernel; /* or NO_ID for all */
    work_list *new_work;      /* by rank, while the simulated run is being written */
    bool measures;            /* the work that is to be balanced */
    uint32_t counter;
    struct rewrite rewrite; /* has threads while the simulated run is being written */
    struct error *error;

    /* Of the replay under way. */
    struct whatif whatif;
    bool changes_work;
    struct prediction predictions[MOST_LANES];
};

/* The state of one part of a replay. All parts are in this process. Of `simulation` they change
 * only the balance of their own ranks. */
struct simulated_part {
    struct simulation *simulation;
    struct simulated_thread threads[];
};

_Static_assert((int)SWEEP_POINTS <= MOST_LANES, "a sweep is one replay");

bool simulation_needs_phases(const struct simulation_request *request)
{
    bool needs = request->balances && !*request->balanced.region;
    for (size_t i = 0; i < request->speedup_count; i++)
        needs |= request->speedups[i].what.phase > 0;
    return needs;
}

static bool add_selection(struct simulation *simulation, const struct selection *selection)
{
    uint32_t region;
    if (!region_find(simulation->trace, *selection->region ? selection->region : NULL, &region,
                     simulation->error))
        return false;
    if (selection->phase && selection->phase > simulation->phases->count)
        return FAIL(simulation->error,
                    "it has %zu phase%s, and none with the number %" PRIu64
                    " (`poptrace clusters` lists them)",
                    simulation->phases->count, plural(simulation->phases->count), selection->phase);
    simulation->regions[simulation->count] = region;
    simulation->selections[simulation->count++] = selection;
    return true;
}

static void measure(const struct simulation *simulation, struct pool_work *work,
                    const struct step *step, const struct burst *burst)
{
    int64_t idle_ns = step->kind == STEP_IDLE && burst->useful_ns == burst->whole_ns &&
                              !simulation->request->balanced.phase
                          ? step->leave_ns - step->enter_ns
                          : 0;
    work->time_ns += (double)(burst->useful_ns + idle_ns);
    work->bursts += burst->useful_ns > 0;
    if (burst->counters && simulation->counter != NO_ID && burst->useful_ns)
        work->instructions += (double)burst->counters[simulation->counter] *
                              (double)burst->useful_ns / (double)burst->whole_ns;
}

static struct balancing even_out(const struct simulation *simulation,
                                 struct simulated_thread *state, const struct thread *thread,
                                 const struct pool_work *work, uint32_t label,
                                 const struct burst *burst)
{
    if (!simulation->instances.of[label].count) {
        state->lead_ns += work->lead_ns * (double)burst->useful_ns / fmax(work->time_ns, 1);
        return work->change;
    }
    double weight =
        thread->index ? 0 : instance_weight(&simulation->instances, state->instances, label, burst);
    state->lead_ns += work->lead_ns * weight;
    return (struct balancing){1, work->lacking_ns * weight};
}

static struct balancing change_of(const struct simulation *simulation,
                                  struct simulated_thread *state, const struct cursor *cursor,
                                  const struct burst *burst)
{
    const struct simulation_request *request = simulation->request;
    uint32_t label = simulation->phases ? cells_label(&simulation->phases->cells, burst) : 0;
    struct balancing change = {1, 0};
    double factor = 1 / request->cpu_speed;
    for (size_t i = 0; i < simulation->count; i++) {
        const struct selection *selection = simulation->selections[i];
        bool selected =
            selection->phase ? label == selection->phase : !*selection->region || state->depths[i];
        state->depths[i] = focus_follow(&(struct focus){.region = simulation->regions[i]},
                                        &cursor->step, state->depths[i]);
        if (selected && i < request->speedup_count) {
            factor /= request->speedups[i].factor;
        } else if (selected) {
            struct pool_work *work =
                balance_work(&simulation->balance, (size_t)cursor->thread->rank, label);
            if (!simulation->measures)
                change = even_out(simulation, state, cursor->thread, work, label, burst);
            else if (!cursor->thread->index)
                measure(simulation, work, &cursor->step, burst);
        }
    }
    return (struct balancing){factor * change.factor,
                              burst->useful_ns ? factor * change.added_ns : 0};
}

static void give_length(const struct simulation *simulation, double length_ns,
                        lane_pair *lengths_ns)
{
    lanes_fill(lengths_ns, MINIMUM(length_ns, (double)MAX_SPAN_NS),
               pairs_for(simulation->whatif.lanes));
}

static bool burst_ns(void *context, uint32_t thread, const struct cursor *cursor,
                     const struct burst *burst, lane_pair *lengths_ns)
{
    struct simulated_part *part = context;
    struct simulated_thread *state = &part->threads[thread];
    struct balancing change = part->simulation->changes_work
                                  ? change_of(part->simulation, state, cursor, burst)
                                  : (struct balancing){1, 0};
    state->idle_factor = change.factor;
    state->changed = (change.factor != 1 || change.added_ns != 0) && burst->useful_ns;
    give_length(part->simulation,
                fmax(change.factor * (double)burst->useful_ns + change.added_ns, 0), lengths_ns);
    return true;
}

/* A main thread that is idle waits for its team to compute, so its idle time scales with its last
 * burst. */
static void own_ns(void *context, const struct replayed_step *replayed, lane_pair *lengths_ns)
{
    struct simulated_part *part = context;
    const struct step *step = &replayed->cursor->step;
    struct simulated_thread *state = &part->threads[replayed->thread];
    double length_ns =
        (double)replayed->own_ns * (step->kind == STEP_IDLE ? state->idle_factor : 1);
    if (step->kind == STEP_CALL) {
        state->lead_ns = step_may_await_progress(step) ? state->lead_ns : 0;
        double used_ns = fmin(state->lead_ns, length_ns);
        state->lead_ns -= used_ns;
        length_ns -= used_ns;
    }
    give_length(part->simulation, length_ns, lengths_ns);
}

static bool write_step(void *context, uint32_t thread, const struct step *recorded,
                       struct interval time)
{
    struct simulated_part *part = context;
    struct step step = *recorded;
    step.enter_ns = time.from_ns;
    step.leave_ns = time.to_ns;
    step.counters = part->threads[thread].changed ? NULL : step.counters;
    return encoder_append(&part->simulation->rewrite.threads[thread].encoder, &step,
                          part->simulation->error);
}

static bool work_is_balanced(const struct simulation *simulation, const struct device_work *work)
{
    return simulation->balances_devices && work_computes(simulation->trace, work) &&
           (simulation->balanced_kernel == NO_ID || simulation->balanced_kernel == work->name);
}

/* A speedup applies to the work of that name. */
static void change_work(void *context, const struct device_work *work, lane_pair *delays_ns UNUSED,
                        lane_pair *lengths_ns)
{
    const struct simulation *simulation = context;
    const struct trace *trace = simulation->trace;
    if (!simulation->device_factors)
        return;
    const struct device_factors *factors =
        &simulation->device_factors[trace->devices.streams.items[work->stream].device];
    double factor = work->kind == WORK_KERNEL && !work_computes(trace, work) ? factors->collectives
                    : work_is_balanced(simulation, work)                     ? factors->kernels
                                                                             : 1;
    for (size_t i = 0; i < MINIMUM(simulation->count, simulation->request->speedup_count); i++)
        factor /=
            simulation->regions[i] == work->name ? simulation->request->speedups[i].factor : 1;
    give_length(simulation, factor * LANE(lengths_ns, 0), lengths_ns);
}

static void write_work(void *context, const struct device_work *work)
{
    const struct simulation *simulation = context;
    ARRAY_PUSH(&simulation->new_work[simulation->trace->devices.streams.items[work->stream].rank],
               *work);
}

static struct replay_model start(const struct part *part, const id_array *threads,
                                 const void *input)
{
    struct simulation *simulation = *(struct simulation *const *)input;
    struct simulated_part *state =
        allocate(1, sizeof *state + threads->count * sizeof *state->threads);
    state->simulation = simulation;
    if (simulation->measures)
        balance_forget(&simulation->balance, part->first_rank, part->end_rank);
    return whatif_start(
        part, threads, &simulation->whatif,
        (struct whatif_changes){
            state, burst_ns, own_ns, .observe = simulation->rewrite.threads ? write_step : NULL,
            .work = {simulation, change_work, simulation->new_work ? write_work : NULL}});
}

static void finish(void *context, byte_array *sums)
{
    free(whatif_finish(context, sums));
}

static void merge(void *result, const void *sums)
{
    whatif_merge(((struct simulation *)result)->predictions, &sums);
}

/* Replays with a lane for each of the added latencies. */
static bool replay(struct simulation *simulation, const struct whatif_network *network,
                   const double *latencies_ns, size_t lanes, struct replay_report *report)
{
    static const struct replay_analysis analysis = {start, finish, merge};
    const struct trace *trace = simulation->trace;
    simulation->whatif = (struct whatif){*simulation->focus, *network, lanes};
    for (size_t lane = 0; lane < lanes; lane++)
        LANE(simulation->whatif.added_latency_ns, lane) = latencies_ns[lane];
    memset(simulation->predictions, 0, sizeof simulation->predictions);
    struct replay_pass pass = {"simulating",
                               {{&analysis, &simulation, sizeof(void *), simulation}},
                               1,
                               .in_one_part =
                                   simulation->rewrite.threads || partition_is_divided(trace)};
    struct rules rules = whatif_rules(network);
    return match_allows_replay(trace, simulation->error) &&
           replay_in_parts(trace, &rules, &pass, report, simulation->error);
}

static bool predict(struct simulation *simulation, const struct whatif_network *network,
                    double *runtime_s)
{
    struct replay_report report;
    bool predicted = replay(simulation, network, &(double){0}, 1, &report) &&
                     match_fits(simulation->trace, &report, simulation->error);
    *runtime_s = (double)simulation->predictions[0].runtime_ns / 1e9;
    return predicted;
}

struct kernel_sums {
    const struct trace *trace;
    uint32_t name;
    int64_t *times_ns; /* by device */
    bool found;
};

static void sum_kernel(void *context, const struct device_work *work,
                       const struct device_time *device UNUSED)
{
    struct kernel_sums *sums = context;
    if (work->name != sums->name || !work_computes(sums->trace, work))
        return;
    sums->times_ns[sums->trace->devices.streams.items[work->stream].device] +=
        work->time.to_ns - work->time.from_ns;
    sums->found = true;
}

/* --balance evens out all kernels, or those that it names as a region. */
static bool prepare_devices(struct simulation *simulation)
{
    const struct trace *trace = simulation->trace;
    const struct simulation_request *request = simulation->request;
    size_t count = device_count(&trace->devices);
    struct kernel_sums sums = {
        trace, *request->balanced.region ? simulation->regions[simulation->count - 1] : NO_ID,
        allocate(count, sizeof *sums.times_ns)};
    struct device_time *devices =
        devices_measure(trace, simulation->focus->window, sum_kernel, &sums, simulation->error);
    if (devices) {
        for (size_t i = 0; sums.found && i < count; i++)
            devices[i].kernels.sum_ns = sums.times_ns[i];
        struct device_balance balance = device_balance_of(devices, count);
        simulation->device_factors = balance.factors;
        simulation->balanced_kernel = sums.name;
        simulation->balances_devices =
            request->balances && !request->balanced.phase && (sums.name == NO_ID || sums.found);
        if (simulation->balances_devices)
            balance_add_devices(&simulation->balance, devices, &balance, simulation->result);
        free(balance.shares);
    }
    free(sums.times_ns);
    free(devices);
    return simulation->device_factors != NULL;
}

static bool balance(struct simulation *simulation)
{
    const struct selection *balanced = &simulation->request->balanced;
    double unused;
    simulation->balance =
        balance_new(simulation->trace, *balanced->region ? NULL : simulation->phases);
    simulation->measures = true;
    bool measured = add_selection(simulation, balanced) &&
                    (*balanced->region ||
                     instances_weigh(simulation->trace, simulation->focus, simulation->phases,
                                     &simulation->instances, simulation->error)) &&
                    predict(simulation, &simulation->request->network, &unused);
    simulation->measures = false;
    if (measured)
        balance_choose(&simulation->balance, simulation->result);
    return measured;
}

/* Interpolates the added latency at which the runtime has grown by that share. */
static double tolerance_s(const struct simulation_result *result, double growth)
{
    double limit_s = (1 + growth) * result->sweep[0].runtime_s;
    for (size_t i = 1; i < result->sweep_count; i++)
        if (result->sweep[i].runtime_s > limit_s)
            return result->sweep[i - 1].added_latency_s +
                   (result->sweep[i].added_latency_s - result->sweep[i - 1].added_latency_s) *
                       (limit_s - result->sweep[i - 1].runtime_s) /
                       (result->sweep[i].runtime_s - result->sweep[i - 1].runtime_s);
    return NAN;
}

static bool sweep_is_done(const struct simulation_result *result)
{
    return result->sweep_count == SWEEP_POINTS ||
           (result->sweep_count &&
            result->sweep[result->sweep_count - 1].runtime_s >= 2 * result->sweep[0].runtime_s);
}

/* Adds latencies of 0, 10, 30, 100 ns and so on, until the runtime has doubled. That is one replay,
 * unless its lanes need too much memory. */
static bool sweep(struct simulation *simulation)
{
    struct simulation_result *result = simulation->result;
    double latencies_ns[SWEEP_POINTS] = {0, 10};
    for (size_t i = 2; i < SWEEP_POINTS; i++)
        latencies_ns[i] = i % 2 ? latencies_ns[i - 1] / 3 * 10 : latencies_ns[i - 1] * 3;
    for (size_t lanes = SWEEP_POINTS; !sweep_is_done(result);) {
        struct replay_report report;
        const double *next_ns = latencies_ns + result->sweep_count;
        lanes = MINIMUM(lanes, SWEEP_POINTS - result->sweep_count);
        if (!replay(simulation, &simulation->request->network, next_ns, lanes, &report) ||
            (lanes <= 2 && !match_fits(simulation->trace, &report, simulation->error)))
            return false;
        for (size_t lane = 0; !report.overflowed && lane < lanes && !sweep_is_done(result);
             lane++) {
            result->sweep[result->sweep_count].added_latency_s = next_ns[lane] / 1e9;
            result->sweep[result->sweep_count++].runtime_s =
                (double)simulation->predictions[lane].runtime_ns / 1e9;
        }
        lanes = report.overflowed ? 2 * pairs_for(lanes / 2) : lanes;
    }
    result->predicted_s = result->sweep[0].runtime_s;
    static const double growths[] = {0.01, 0.05, 0.1};
    for (size_t i = 0; i < COUNT_OF(growths); i++)
        result->tolerances_s[i] = tolerance_s(result, growths[i]);
    return true;
}

static bool predict_into(struct simulation *simulation, struct trace *trace)
{
    if (trace->threads.count > trace->ranks.count)
        return FAIL(simulation->error,
                    "-o cannot write a run with threads, which the simulation does not follow");
    rewrite_begin(&simulation->rewrite, trace);
    for (uint32_t i = 0; i < trace->threads.count; i++)
        rewrite_begin_thread(&simulation->rewrite, i, trace->threads.items[i].begin_ns);
    simulation->new_work = allocate(trace->devices.ranks.count, sizeof *simulation->new_work);
    bool written =
        predict(simulation, &simulation->request->network, &simulation->result->predicted_s);
    for (int32_t rank = 0; rank < (int32_t)trace->devices.ranks.count; rank++) {
        written =
            written && work_store(trace, rank, &simulation->new_work[rank], simulation->error);
        ARRAY_FREE(&simulation->new_work[rank]);
    }
    free(simulation->new_work);
    written = rewrite_end(&simulation->rewrite, written, simulation->error);
    /* The recorder's totals and samples are those of the real run. */
    trace_drop_tracks(trace, ~0U);
    for (size_t rank = 0; rank < trace->ranks.count; rank++)
        trace->ranks.items[rank].facts[FACT_WHOLE_SPAN_NS] =
            trace->ranks.items[rank].facts[FACT_CHARGED_BYTES] = 0;
    trace_set_text(trace, &trace->notes[NOTE_COMMAND], "a simulated run");
    return written;
}

bool simulation_run(struct trace *trace, const struct focus *focus, const struct phases *phases,
                    const struct simulation_request *request, struct simulation_result *result,
                    struct error *error)
{
    struct simulation simulation = {.trace = trace,
                                    .focus = focus,
                                    .phases = phases,
                                    .request = request,
                                    .result = result,
                                    .counter = useful_time_counter(trace, USED_INSTRUCTIONS),
                                    .error = error};
    *result = (struct simulation_result){.calibrated_s = NAN};
    bool done = !request->fitted || predict(&simulation, request->fitted, &result->calibrated_s);
    simulation.changes_work = true;
    for (size_t i = 0; done && i < request->speedup_count; i++)
        done = add_selection(&simulation, &request->speedups[i].what);
    done = done && (!request->balances || balance(&simulation)) &&
           (!trace_has_devices(trace) ||
            !(request->balances || request->speedup_count || request->cpu_speed != 1) ||
            prepare_devices(&simulation)) &&
           (!request->sweeps || sweep(&simulation));
    if (done && request->rewrites)
        done = predict_into(&simulation, trace);
    else if (done && !request->sweeps)
        done = predict(&simulation, &request->network, &result->predicted_s);
    free(simulation.balance.work);
    free(simulation.device_factors);
    ARRAY_FREE(&simulation.instances);
    return done;
}
