#include "analyzer/study/simulation.h"

#include "analyzer/metrics/useful_time.h"
#include "analyzer/phases/cells.h"
#include "analyzer/window/window.h"
#include "common/progress.h"
#include "common/text.h"
#include "simulator/replay/rewrite.h"

#include <inttypes.h>
#include <math.h>

/* The speedups, and after them the balanced part. */
enum { SELECTIONS = MOST_SPEEDUPS + 1 };

struct simulated_thread {
    uint32_t depths[SELECTIONS];
    double idle_factor; /* of the burst before the step under way */
    bool changed;
};

struct simulation {
    const struct trace *trace;
    const struct focus *focus;
    const struct phases *phases;
    const struct simulation_request *request;
    const struct selection *selections[SELECTIONS];
    uint32_t regions[SELECTIONS];
    size_t count;
    struct simulated_thread *threads;
    struct simulation_result *result;
    double *instructions; /* of each rank in the balanced part, while that is being measured */
    uint32_t counter;
    struct rewrite rewrite;
    struct error *error;
};

bool simulation_needs_phases(const struct simulation_request *request)
{
    bool needs = request->balances && request->balanced.phase;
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

static void measure_balanced(struct simulation *simulation, int32_t rank, const struct step *step,
                             const struct burst *burst)
{
    int64_t idle_ns = step->kind == STEP_IDLE && burst->useful_ns == burst->whole_ns &&
                              !simulation->request->balanced.phase
                          ? step->leave_ns - step->enter_ns
                          : 0;
    simulation->result->shares.items[rank].time_s += (double)(burst->useful_ns + idle_ns) / 1e9;
    if (burst->counters && simulation->counter != NO_ID && burst->useful_ns)
        simulation->instructions[rank] += (double)burst->counters[simulation->counter] *
                                          (double)burst->useful_ns / (double)burst->whole_ns;
}

static double burst_ns(void *context, uint32_t thread, const struct step *step,
                       const struct burst *burst)
{
    struct simulation *simulation = context;
    const struct simulation_request *request = simulation->request;
    struct simulated_thread *state = &simulation->threads[thread];
    int32_t rank = simulation->trace->threads.items[thread].rank;
    double factor = 1 / request->cpu_speed;
    for (size_t i = 0; i < simulation->count; i++) {
        const struct selection *selection = simulation->selections[i];
        bool selected = selection->phase
                            ? cells_label(&simulation->phases->cells, burst) == selection->phase
                            : !*selection->region || state->depths[i];
        state->depths[i] =
            focus_follow(&(struct focus){.region = simulation->regions[i]}, step, state->depths[i]);
        if (selected && i < request->speedup_count)
            factor /= request->speedups[i].factor;
        else if (selected && !simulation->instructions)
            factor *= simulation->result->shares.items[rank].factor;
        else if (selected && thread == (uint32_t)rank)
            measure_balanced(simulation, rank, step, burst);
    }
    state->idle_factor = factor;
    state->changed = factor != 1 && burst->useful_ns;
    return factor * (double)burst->useful_ns;
}

/* A main thread that is idle waits for its team to compute, so its idle time scales with its last
 * burst. */
static double own_ns(void *context, const struct replayed_step *replayed)
{
    return (double)replayed->own_ns *
           (replayed->step->kind == STEP_IDLE
                ? ((struct simulation *)context)->threads[replayed->thread].idle_factor
                : 1);
}

static bool write_step(void *context, const struct replayed_step *replayed, struct interval time,
                       int64_t waited_ns UNUSED)
{
    struct simulation *simulation = context;
    struct step step = *replayed->step;
    step.enter_ns = time.from_ns;
    step.leave_ns = time.to_ns;
    step.counters = simulation->threads[replayed->thread].changed ? NULL : step.counters;
    return encoder_append(&simulation->rewrite.threads[replayed->thread].encoder, &step,
                          simulation->error);
}

static bool predict(struct simulation *simulation, struct whatif whatif, double *runtime_s)
{
    struct prediction prediction;
    whatif.context = simulation;
    whatif.burst_ns = burst_ns;
    whatif.own_ns = own_ns;
    memset(simulation->threads, 0, simulation->trace->threads.count * sizeof *simulation->threads);
    progress_stage("simulating", trace_steps(simulation->trace));
    bool predicted =
        whatif_run(simulation->trace, simulation->focus, &whatif, &prediction, simulation->error);
    *runtime_s = (double)prediction.runtime_ns / 1e9;
    return predicted;
}

/* Chooses each rank's share of the work so that all finish together. With instruction counts each
 * rank's speed is known. Without them all ranks are taken to have equal work now, so that their
 * times show their speeds. If some rank has no work at all, all are taken to be equally fast. */
static void choose_shares(const double *instructions, struct simulation_result *result)
{
    double time_s = 0, work = 0, speed = 0, ranks = (double)result->shares.count;
    result->shares_by_instructions = true;
    for (size_t rank = 0; rank < result->shares.count; rank++) {
        result->shares_by_instructions &= instructions[rank] > 0;
        result->some_idle |= result->shares.items[rank].time_s == 0;
    }
    for (size_t rank = 0; rank < result->shares.count; rank++) {
        struct rank_share *share = &result->shares.items[rank];
        time_s += share->time_s;
        work += instructions[rank];
        speed += share->share =
            share->time_s > 0
                ? (result->shares_by_instructions ? instructions[rank] : 1) / share->time_s
                : 0;
    }
    FOR_EACH (struct rank_share, share, &result->shares) {
        share->factor =
            share->time_s > 0
                ? (result->shares_by_instructions ? work / speed : time_s / ranks) / share->time_s
                : 1;
        share->share = result->some_idle ? 1 / ranks : share->share / speed;
    }
}

static bool balance(struct simulation *simulation)
{
    double unused;
    simulation->instructions =
        allocate(simulation->trace->ranks.count, sizeof *simulation->instructions);
    ARRAY_EXTEND(&simulation->result->shares, simulation->trace->ranks.count);
    bool measured = add_selection(simulation, &simulation->request->balanced) &&
                    predict(simulation, simulation->request->network, &unused);
    if (measured)
        choose_shares(simulation->instructions, simulation->result);
    free(simulation->instructions);
    simulation->instructions = NULL;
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

/* Adds latencies of 0, 10, 30, 100 ns and so on, until the runtime has doubled. */
static bool sweep(struct simulation *simulation)
{
    struct simulation_result *result = simulation->result;
    struct whatif whatif = simulation->request->network;
    for (size_t i = 0; i < SWEEP_POINTS &&
                       (i == 0 || result->sweep[i - 1].runtime_s < 2 * result->sweep[0].runtime_s);
         i++) {
        whatif.added_latency_ns = i < 2   ? 10.0 * (double)i
                                  : i % 2 ? whatif.added_latency_ns / 3 * 10
                                          : whatif.added_latency_ns * 3;
        result->sweep[result->sweep_count++].added_latency_s = whatif.added_latency_ns / 1e9;
        if (!predict(simulation, whatif, &result->sweep[i].runtime_s))
            return false;
    }
    static const double growths[] = {0.01, 0.05, 0.1};
    for (size_t i = 0; i < COUNT_OF(growths); i++)
        result->tolerances_s[i] = tolerance_s(result, growths[i]);
    return true;
}

static bool predict_into(struct simulation *simulation, struct trace *trace)
{
    struct whatif whatif = simulation->request->network;
    if (trace->threads.count > trace->ranks.count)
        return FAIL(simulation->error,
                    "-o cannot write a run with threads, which the simulation does not follow");
    rewrite_begin(&simulation->rewrite, trace);
    for (uint32_t i = 0; i < trace->threads.count; i++)
        rewrite_begin_thread(&simulation->rewrite, i, trace->threads.items[i].begin_ns);
    whatif.observe = write_step;
    bool written = rewrite_end(&simulation->rewrite,
                               predict(simulation, whatif, &simulation->result->predicted_s),
                               simulation->error);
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
    simulation.threads = allocate(trace->threads.count, sizeof *simulation.threads);
    *result = (struct simulation_result){.calibrated_s = NAN};
    struct prediction unchanged;
    bool done = !request->fitted || whatif_run(trace, focus, request->fitted, &unchanged, error);
    if (done && request->fitted)
        result->calibrated_s = (double)unchanged.runtime_ns / 1e9;
    for (size_t i = 0; done && i < request->speedup_count; i++)
        done = add_selection(&simulation, &request->speedups[i].what);
    done = done && (!request->balances || balance(&simulation)) &&
           (!request->sweeps || sweep(&simulation)) &&
           (request->rewrites ? predict_into(&simulation, trace)
                              : predict(&simulation, request->network, &result->predicted_s));
    free(simulation.threads);
    return done;
}
