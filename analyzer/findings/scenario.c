#include "analyzer/findings/scenario.h"

#include "analyzer/metrics/useful_time.h"

#include <math.h>

struct scenario_replay {
    const struct replay_context *context;
    const struct scenario *scenario;
    struct time_by_key *waits;
    struct region_walk *regions; /* per thread, with CHANGE_TEAM */
};

struct replay_context context_of(const struct trace *trace, const struct run *run,
                                 uint64_t eager_limit_bytes)
{
    return (struct replay_context){.trace = trace,
                                   .run = run,
                                   .eager_limit_bytes = eager_limit_bytes,
                                   .cpu_time = useful_time_counter(trace, USED_CPU_TIME),
                                   .preemptions = useful_time_counter(trace, USED_PREEMPTIONS),
                                   .cycles = useful_time_counter(trace, USED_CYCLES),
                                   .own_recording =
                                       trace->ranks.items[0].facts[FACT_CHARGED_BYTES] > 0,
                                   .hybrid = run->teams != NULL,
                                   .labels = run->phases->count + 1};
}

struct burst burst_without_noise(const struct replay_context *context, const struct burst *burst)
{
    enum { LEAST_NS = 100000 };
    struct burst clean = *burst;
    if (!burst->counters || !burst->useful_ns)
        return clean;
    double whole_ns = (double)burst->whole_ns, running_ns = whole_ns;
    if (context->cpu_time != NO_ID && context->preemptions != NO_ID) {
        /* Time off the core is noise only if preemptions, at up to 20 ms each, can explain it, and
         * the burst was not mostly asleep. */
        double off_ns = whole_ns - (double)burst->counters[context->cpu_time];
        running_ns -= (double)burst->counters[context->preemptions] * 20e6 >= off_ns &&
                              (double)burst->counters[context->cpu_time] > whole_ns / 50
                          ? off_ns
                          : 0;
    } else if (context->cycles != NO_ID && burst->counters[context->cycles] &&
               burst->whole_ns >= LEAST_NS) {
        double by_cycles_ns =
            (double)burst->counters[context->cycles] / context->run->values[METRIC_FREQUENCY];
        running_ns = by_cycles_ns < 0.6 * whole_ns ? by_cycles_ns : whole_ns;
    }
    if (running_ns < 0.95 * whole_ns) {
        clean.whole_ns = (int64_t)running_ns;
        clean.useful_ns = (int64_t)((double)burst->useful_ns * running_ns / whole_ns);
    }
    return clean;
}

/* The part of a call's time that even a slow network does not explain, if it took five times as
 * long. */
static double unexplained_ns(const struct replayed_step *replayed)
{
    const double slow_hop_ns = 20e3, slow_ns_per_byte = 2;
    double explained_ns =
        slow_hop_ns * fmax(replayed->collective.hops, 1) +
        slow_ns_per_byte * fmax(replayed->collective.bytes, (double)replayed->largest_bytes);
    return (double)replayed->own_ns > 5 * explained_ns ? (double)replayed->own_ns - explained_ns
                                                       : 0;
}

/* By what a rank's work is multiplied to make it the average. A rank with less work gets more only
 * in a phase that all ranks run. Otherwise it is not known where the extra work would go, and it is
 * taken to fit into the time that the rank now waits. */
static double balancing_factor(const struct replay_context *context,
                               const struct scenario *scenario, uint32_t thread, size_t label)
{
    const double most_growth = 4;
    double work_ns = thread < context->trace->ranks.count ? *work_in(context, thread, label) : 0;
    bool grows = label < context->labels && scenario->shared_labels >> label & 1;
    return work_ns > 0 ? fmin(context->average_ns[label] / work_ns, grows ? most_growth : 1) : 1;
}

static double burst_ns(void *data, uint32_t thread, const struct step *step,
                       const struct burst *recorded)
{
    const struct scenario_replay *replay = data;
    const struct replay_context *context = replay->context;
    const struct scenario *scenario = replay->scenario;
    struct burst burst =
        scenario->changes & CHANGE_NOISE ? burst_without_noise(context, recorded) : *recorded;
    double factor = scenario->changes & CHANGE_IMBALANCE
                        ? balancing_factor(context, scenario, thread, context->labels)
                        : 1;
    uint32_t label = burst.useful_ns && (scenario->label || scenario->balanced_labels)
                         ? cells_label(&context->run->phases->cells, &burst)
                         : 0;
    if (scenario->changes & CHANGE_TEAM) {
        struct region_walk *regions = &replay->regions[thread];
        factor *= regions->place == scenario->region ? scenario->factor : 1;
        region_walk_take(regions, context->trace, step);
    }
    if (label && label == scenario->label)
        factor *= scenario->factor;
    if (scenario->balanced_labels >> label & 1)
        factor *= balancing_factor(context, scenario, thread, label);
    return factor * (double)burst.useful_ns;
}

double scenario_own_ns(const struct replay_context *context, const struct scenario *scenario,
                       const struct replayed_step *replayed)
{
    const struct step *step = replayed->step;
    double own_ns = (double)replayed->own_ns;
    unsigned changes = scenario->changes;
    if (changes & CHANGE_IO && step_is_file_io(context->trace, step))
        return 0;
    if (step->kind == STEP_IDLE)
        return own_ns *
               (changes & CHANGE_IMBALANCE && context->hybrid
                    ? balancing_factor(context, scenario, replayed->thread, context->labels)
                    : 1);
    if (changes & CHANGE_RECORDER &&
        (step->kind == STEP_FLUSH ||
         (step->kind == STEP_CALL && !step_is_file_io(context->trace, step))))
        return own_ns -
               (double)kept_ns(context->trace, step,
                               (struct interval){step->enter_ns, step->leave_ns}) -
               (context->own_recording ? RECORDED_CALL_NS : 0);
    if (replayed->collective.hops > 0) {
        own_ns -=
            changes & (CHANGE_LATE_EXITS | CHANGE_OVERSUBSCRIPTION) ? unexplained_ns(replayed) : 0;
        return own_ns * (step->routine == scenario->routine ? scenario->factor
                         : changes & CHANGE_COLLECTIVES     ? 0.5
                                                            : 1);
    }
    if (!replayed->has_messages)
        return own_ns;
    own_ns -= changes & CHANGE_OVERSUBSCRIPTION ? unexplained_ns(replayed) : 0;
    return own_ns * (replayed->largest_bytes < SMALL_MESSAGE_BYTES
                         ? (changes & CHANGE_SMALL ? 0.1 : 1)
                         : (changes & CHANGE_LARGE ? 0.5 : 1));
}

static double own_ns(void *data, const struct replayed_step *replayed)
{
    const struct scenario_replay *replay = data;
    bool shortened = replay->regions && replayed->step->kind == STEP_IDLE &&
                     replay->regions[replayed->thread].place == replay->scenario->region;
    return scenario_own_ns(replay->context, replay->scenario, replayed) *
           (shortened ? replay->scenario->factor : 1);
}

static bool note_wait(void *data, const struct replayed_step *replayed, struct interval time UNUSED,
                      int64_t waited_ns)
{
    if (waited_ns)
        time_by_key_add(((struct scenario_replay *)data)->waits, replayed->place,
                        !replayed->has_messages, (double)waited_ns);
    return true;
}

bool scenario_predict(const struct replay_context *context, const struct scenario *scenario,
                      struct prediction *prediction, struct time_by_key *waits, struct error *error)
{
    struct scenario_replay replay = {context, scenario, waits};
    struct whatif whatif = {.eager_limit_bytes = context->eager_limit_bytes,
                            .context = &replay,
                            .burst_ns = burst_ns,
                            .own_ns = own_ns,
                            .observe = waits ? note_wait : NULL};
    if (scenario->changes & CHANGE_TEAM)
        replay.regions = allocate(context->trace->threads.count, sizeof *replay.regions);
    bool predicted = whatif_run(context->trace, &context->run->focus, &whatif, prediction, error);
    free(replay.regions);
    return predicted;
}
