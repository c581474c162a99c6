#include "analyzer/study/simulation.h"

#include "analyzer/metrics/useful_time.h"
#include "analyzer/window/window.h"
#include "common/progress.h"
#include "common/text.h"
#include "simulator/replay/rewrite.h"

#include <inttypes.h>
#include <math.h>

/* The speedups, and after them the balanced part. */
enum { SELECTIONS = MOST_SPEEDUPS + 1 };

struct thread_state {
    uint32_t depths[SELECTIONS];
    double idle_factor; /* of the burst before the step under way */
    bool changed;
};

struct scenario {
    const struct trace *trace;
    const struct phases *phases;
    const struct simulation_request *request;
    const struct selection *selections[SELECTIONS];
    uint32_t regions[SELECTIONS];
    size_t count;
    struct thread_state *threads;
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

static bool add_selection(struct scenario *scenario, const struct selection *selection)
{
    uint32_t region;
    if (!region_find(scenario->trace, *selection->region ? selection->region : NULL, &region,
                     scenario->error))
        return false;
    if (selection->phase && selection->phase > scenario->phases->count)
        return FAIL(scenario->error,
                    "it has %zu phase%s, and none with the number %" PRIu64
                    " (`poptrace clusters` lists them)",
                    scenario->phases->count, plural(scenario->phases->count), selection->phase);
    scenario->regions[scenario->count] = region;
    scenario->selections[scenario->count++] = selection;
    return true;
}

static void measure_balanced(struct scenario *scenario, int32_t rank, const struct step *step,
                             const struct burst *burst)
{
    int64_t idle_ns = step->kind == STEP_IDLE && burst->useful_ns == burst->whole_ns &&
                              !scenario->request->balanced.phase
                          ? step->leave_ns - step->enter_ns
                          : 0;
    scenario->result->shares.items[rank].time_s += (double)(burst->useful_ns + idle_ns) / 1e9;
    if (burst->counters && scenario->counter != NO_ID && burst->useful_ns)
        scenario->instructions[rank] += (double)burst->counters[scenario->counter] *
                                        (double)burst->useful_ns / (double)burst->whole_ns;
}

static double burst_ns(void *context, uint32_t thread, const struct step *step,
                       const struct burst *burst)
{
    struct scenario *scenario = context;
    const struct simulation_request *request = scenario->request;
    struct thread_state *state = &scenario->threads[thread];
    int32_t rank = scenario->trace->threads.items[thread].rank;
    double factor = 1 / request->cpu_speed;
    for (size_t i = 0; i < scenario->count; i++) {
        const struct selection *selection = scenario->selections[i];
        bool selected = selection->phase
                            ? cells_label(&scenario->phases->cells, burst) == selection->phase
                            : !*selection->region || state->depths[i];
        state->depths[i] =
            focus_follow(&(struct focus){.region = scenario->regions[i]}, step, state->depths[i]);
        if (selected && i < request->speedup_count)
            factor /= request->speedups[i].factor;
        else if (selected && !scenario->instructions)
            factor *= scenario->result->shares.items[rank].factor;
        else if (selected && thread == (uint32_t)rank)
            measure_balanced(scenario, rank, step, burst);
    }
    state->idle_factor = factor;
    state->changed = factor != 1 && burst->useful_ns;
    return factor * (double)burst->useful_ns;
}

/* A main thread that waits for its team waits for computation. */
static double own_ns(void *context, const struct replayed_step *replayed)
{
    return (double)replayed->own_ns *
           (replayed->step->kind == STEP_IDLE
                ? ((struct scenario *)context)->threads[replayed->thread].idle_factor
                : 1);
}

static bool write_step(void *context, const struct replayed_step *replayed, struct interval time,
                       int64_t waited_ns)
{
    (void)waited_ns;
    struct scenario *scenario = context;
    struct step step = *replayed->step;
    step.enter_ns = time.from_ns;
    step.leave_ns = time.to_ns;
    step.counters = scenario->threads[replayed->thread].changed ? NULL : step.counters;
    return encoder_append(&scenario->rewrite.threads[replayed->thread].encoder, &step,
                          scenario->error);
}

static bool predict(struct scenario *scenario, const struct focus *focus, struct whatif whatif,
                    double *runtime_s)
{
    struct prediction prediction;
    whatif.context = scenario;
    whatif.burst_ns = burst_ns;
    whatif.own_ns = own_ns;
    memset(scenario->threads, 0, scenario->trace->threads.count * sizeof *scenario->threads);
    progress_stage("simulating", trace_steps(scenario->trace));
    bool predicted = whatif_run(scenario->trace, focus, &whatif, &prediction, scenario->error);
    *runtime_s = (double)prediction.runtime_ns / 1e9;
    return predicted;
}

/* With instructions, a rank's speed is known and all finish in total work / total speed. Without,
 * times are evened out, and the shares are right if the ranks now have equal work. If some have
 * none, they are taken to be equally fast. */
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
    for (struct rank_share *share = result->shares.items; share < ARRAY_END(&result->shares);
         share++) {
        share->factor =
            share->time_s > 0
                ? (result->shares_by_instructions ? work / speed : time_s / ranks) / share->time_s
                : 1;
        share->share = result->some_idle ? 1 / ranks : share->share / speed;
    }
}

static bool balance(struct scenario *scenario, const struct focus *focus)
{
    double unused;
    scenario->instructions = calloc(scenario->trace->ranks.count, sizeof *scenario->instructions);
    bool measured = ((scenario->instructions &&
                      ARRAY_EXTEND(&scenario->result->shares, scenario->trace->ranks.count)) ||
                     FAIL_MEMORY(scenario->error)) &&
                    add_selection(scenario, &scenario->request->balanced) &&
                    predict(scenario, focus, scenario->request->network, &unused);
    if (measured)
        choose_shares(scenario->instructions, scenario->result);
    free(scenario->instructions);
    scenario->instructions = NULL;
    return measured;
}

/* In steps of 1, 3, 10 from 10 ns, until the runtime has doubled. */
static bool sweep(struct scenario *scenario, const struct focus *focus)
{
    struct simulation_result *result = scenario->result;
    struct whatif whatif = scenario->request->network;
    for (size_t i = 0; i < SWEEP_POINTS &&
                       (i == 0 || result->sweep[i - 1].runtime_s < 2 * result->sweep[0].runtime_s);
         i++) {
        whatif.added_latency_ns = i < 2   ? 10.0 * (double)i
                                  : i % 2 ? whatif.added_latency_ns / 3 * 10
                                          : whatif.added_latency_ns * 3;
        result->sweep[result->sweep_count++].added_latency_s = whatif.added_latency_ns / 1e9;
        if (!predict(scenario, focus, whatif, &result->sweep[i].runtime_s))
            return false;
    }
    return true;
}

double simulation_tolerance_s(const struct simulation_result *result, double growth)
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

static bool predict_into(struct scenario *scenario, struct trace *trace, const struct focus *focus)
{
    struct whatif whatif = scenario->request->network;
    if (trace->threads.count > trace->ranks.count)
        return FAIL(scenario->error,
                    "-o cannot write a run with threads, which the simulation does not follow");
    bool written = rewrite_begin(&scenario->rewrite, trace, scenario->error);
    for (uint32_t i = 0; written && i < trace->threads.count; i++)
        rewrite_begin_thread(&scenario->rewrite, i, trace->threads.items[i].begin_ns);
    whatif.observe = write_step;
    written =
        rewrite_end(&scenario->rewrite,
                    written && predict(scenario, focus, whatif, &scenario->result->predicted_s),
                    scenario->error);
    /* The recorder's totals and samples are those of the real run. */
    trace_drop_tracks(trace, ~0U);
    for (size_t rank = 0; rank < trace->ranks.count; rank++)
        trace->ranks.items[rank].facts[FACT_WHOLE_SPAN_NS] =
            trace->ranks.items[rank].facts[FACT_CHARGED_BYTES] = 0;
    return written && (trace_set_text(trace, &trace->notes[NOTE_COMMAND], "a simulated run") ||
                       FAIL_MEMORY(scenario->error));
}

bool simulation_run(struct trace *trace, const struct focus *focus, const struct phases *phases,
                    const struct simulation_request *request, struct simulation_result *result,
                    struct error *error)
{
    struct scenario scenario = {.trace = trace,
                                .phases = phases,
                                .request = request,
                                .threads = calloc(trace->threads.count, sizeof *scenario.threads),
                                .result = result,
                                .counter = useful_time_counter(trace, USED_INSTRUCTIONS),
                                .error = error};
    *result = (struct simulation_result){.calibrated_s = NAN};
    struct prediction unchanged;
    bool done = (scenario.threads || FAIL_MEMORY(error)) &&
                (!request->fitted || whatif_run(trace, focus, request->fitted, &unchanged, error));
    if (done && request->fitted)
        result->calibrated_s = (double)unchanged.runtime_ns / 1e9;
    for (size_t i = 0; done && i < request->speedup_count; i++)
        done = add_selection(&scenario, &request->speedups[i].what);
    done = done && (!request->balances || balance(&scenario, focus)) &&
           (!request->sweeps || sweep(&scenario, focus)) &&
           (request->rewrites ? predict_into(&scenario, trace, focus)
                              : predict(&scenario, focus, request->network, &result->predicted_s));
    free(scenario.threads);
    return done;
}
