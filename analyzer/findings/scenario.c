#include "analyzer/findings/scenario.h"

#include "analyzer/metrics/useful_time.h"

#include <math.h>

struct treatment {
    const struct patient *patient;
    const struct remedy *remedy;
    struct time_by_key *waits;
    struct region_walk *regions; /* per thread, with CURE_TEAM */
};

struct patient patient_of(const struct trace *trace, struct run *run, uint64_t eager_limit_bytes)
{
    return (struct patient){.trace = trace,
                            .run = run,
                            .eager_limit_bytes = eager_limit_bytes,
                            .cpu_time = useful_time_counter(trace, USED_CPU_TIME),
                            .preemptions = useful_time_counter(trace, USED_PREEMPTIONS),
                            .cycles = useful_time_counter(trace, USED_CYCLES),
                            .own_recording = trace->ranks.items[0].facts[FACT_CHARGED_BYTES] > 0,
                            .hybrid = run->teams != NULL,
                            .labels = run->phases->count + 1};
}

struct burst burst_without_noise(const struct patient *patient, const struct burst *burst)
{
    enum { LEAST_NS = 100000 };
    struct burst clean = *burst;
    if (!burst->counters || !burst->useful_ns)
        return clean;
    double whole_ns = (double)burst->whole_ns, running_ns = whole_ns;
    if (patient->cpu_time != NO_ID && patient->preemptions != NO_ID) {
        /* A burst that sleeps is preempted now and then too, but not once in every time slice. */
        double off_ns = whole_ns - (double)burst->counters[patient->cpu_time];
        running_ns -= (double)burst->counters[patient->preemptions] * 20e6 >= off_ns &&
                              (double)burst->counters[patient->cpu_time] > whole_ns / 50
                          ? off_ns
                          : 0;
    } else if (patient->cycles != NO_ID && burst->counters[patient->cycles] &&
               burst->whole_ns >= LEAST_NS) {
        double by_cycles_ns =
            (double)burst->counters[patient->cycles] / patient->run->values[METRIC_FREQUENCY];
        running_ns = by_cycles_ns < 0.6 * whole_ns ? by_cycles_ns : whole_ns;
    }
    if (running_ns < 0.95 * whole_ns) {
        clean.whole_ns = (int64_t)running_ns;
        clean.useful_ns = (int64_t)((double)burst->useful_ns * running_ns / whole_ns);
    }
    return clean;
}

double replayed_step_excess_ns(const struct replayed_step *replayed)
{
    const double slow_hop_ns = 20e3, slow_ns_per_byte = 2;
    double explained_ns =
        slow_hop_ns * fmax(replayed->collective.hops, 1) +
        slow_ns_per_byte * fmax(replayed->collective.bytes, (double)replayed->largest_bytes);
    return (double)replayed->own_ns > 5 * explained_ns ? (double)replayed->own_ns - explained_ns
                                                       : 0;
}

/* Where all ranks run a phase, the light ones take up what the heavy ones give. Elsewhere it is not
 * known when they would, and they are taken to do it while they now wait. */
static double balancing_factor(const struct patient *patient, const struct remedy *remedy,
                               uint32_t thread, size_t label)
{
    const double most_growth = 4;
    double work_ns =
        thread < patient->trace->ranks.count ? *patient_work(patient, thread, label) : 0;
    bool grows = label < patient->labels && remedy->shared_labels >> label & 1;
    return work_ns > 0 ? fmin(patient->average_ns[label] / work_ns, grows ? most_growth : 1) : 1;
}

static double burst_ns(void *context, uint32_t thread, const struct step *step,
                       const struct burst *recorded)
{

    const struct patient *patient = ((struct treatment *)context)->patient;
    const struct remedy *remedy = ((struct treatment *)context)->remedy;
    struct burst burst =
        remedy->cures & CURE_NOISE ? burst_without_noise(patient, recorded) : *recorded;
    double factor = remedy->cures & CURE_IMBALANCE
                        ? balancing_factor(patient, remedy, thread, patient->labels)
                        : 1;
    uint32_t label = burst.useful_ns && (remedy->label || remedy->balanced_labels)
                         ? cells_label(&patient->run->phases->cells, &burst)
                         : 0;
    if (remedy->cures & CURE_TEAM) {
        struct region_walk *regions = &((struct treatment *)context)->regions[thread];
        factor *= regions->place == remedy->region ? remedy->factor : 1;
        region_walk_take(regions, patient->trace, step);
    }
    if (label && label == remedy->label)
        factor *= remedy->factor;
    if (remedy->balanced_labels >> label & 1)
        factor *= balancing_factor(patient, remedy, thread, label);
    return factor * (double)burst.useful_ns;
}

double remedy_own_ns(const struct patient *patient, const struct remedy *remedy,
                     const struct replayed_step *replayed)
{
    const struct step *step = replayed->step;
    double own_ns = (double)replayed->own_ns;
    unsigned cures = remedy->cures;
    if (cures & CURE_IO && step_is_file_io(patient->trace, step))
        return 0;
    if (step->kind == STEP_IDLE)
        return own_ns * (cures & CURE_IMBALANCE && patient->hybrid
                             ? balancing_factor(patient, remedy, replayed->thread, patient->labels)
                             : 1);
    if (cures & CURE_RECORDER &&
        (step->kind == STEP_FLUSH ||
         (step->kind == STEP_CALL && !step_is_file_io(patient->trace, step))))
        return own_ns -
               (double)kept_ns(patient->trace, step,
                               (struct interval){step->enter_ns, step->leave_ns}) -
               (patient->own_recording ? RECORDED_CALL_NS : 0);
    if (replayed->collective.hops > 0) {
        own_ns -= cures & (CURE_LATE_EXITS | CURE_CROWDING) ? replayed_step_excess_ns(replayed) : 0;
        return own_ns * (step->routine == remedy->routine ? remedy->factor
                         : cures & CURE_COLLECTIVES       ? 0.5
                                                          : 1);
    }
    if (!replayed->has_messages)
        return own_ns;
    own_ns -= cures & CURE_CROWDING ? replayed_step_excess_ns(replayed) : 0;
    return own_ns * (replayed->largest_bytes < SMALL_MESSAGE_BYTES
                         ? (cures & CURE_SMALL ? 0.1 : 1)
                         : (cures & CURE_LARGE ? 0.5 : 1));
}

static double own_ns(void *context, const struct replayed_step *replayed)
{
    const struct treatment *treatment = context;
    bool shortened = treatment->regions && replayed->step->kind == STEP_IDLE &&
                     treatment->regions[replayed->thread].place == treatment->remedy->region;
    return remedy_own_ns(treatment->patient, treatment->remedy, replayed) *
           (shortened ? treatment->remedy->factor : 1);
}

static bool note_wait(void *context, const struct replayed_step *replayed, struct interval time,
                      int64_t waited_ns)
{
    (void)time;
    if (waited_ns)
        time_by_key_add(((struct treatment *)context)->waits, replayed->place,
                        !replayed->has_messages, (double)waited_ns);
    return true;
}

bool remedy_predict(const struct patient *patient, const struct remedy *remedy,
                    struct prediction *prediction, struct time_by_key *waits, struct error *error)
{
    struct treatment treatment = {patient, remedy, waits};
    struct whatif whatif = {.eager_limit_bytes = patient->eager_limit_bytes,
                            .context = &treatment,
                            .burst_ns = burst_ns,
                            .own_ns = own_ns,
                            .observe = waits ? note_wait : NULL};
    if (remedy->cures & CURE_TEAM &&
        !(treatment.regions = calloc(patient->trace->threads.count, sizeof *treatment.regions)))
        return FAIL_MEMORY(error);
    bool predicted = whatif_run(patient->trace, &patient->run->focus, &whatif, prediction, error);
    free(treatment.regions);
    return predicted;
}
