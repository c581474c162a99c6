/* The metrics of a run that come from counters, and the warning about ranks that were off their
 * core. */
#include "analyzer/metrics/node.h"

#include "common/quantity.h"
#include "common/text.h"

/* Below this share of counted useful time, totals would be a guess. */
#define LEAST_COVERAGE 0.9

/* A rank that is off its core for this share of the runtime makes the table doubtful. */
#define NOTABLE_OFF_CORE 0.1

static double used(const struct trace *trace, const struct useful_time *time,
                   enum used_counter counter)
{
    uint32_t id = useful_time_counter(trace, counter);
    return id == NO_ID ? 0 : time->counters[id];
}

static void warn_off_core(const struct trace *trace, const struct useful_time *times,
                          double runtime_ns, struct run *run)
{
    size_t worst = 0, affected = 0;
    double worst_ns = 0;
    for (size_t rank = 0; rank < trace->ranks.count; rank++) {
        double off_ns = (double)times[rank].counted_ns - used(trace, &times[rank], USED_CPU_TIME) -
                        times[rank].device_sleep_ns;
        affected += off_ns > NOTABLE_OFF_CORE * runtime_ns;
        if (off_ns > worst_ns) {
            worst_ns = off_ns;
            worst = rank;
        }
    }
    /* A preemption costs up to a time slice of some 20 ms. If there were too few to explain the
     * time, the rank gave up the core itself. */
    bool preempted = used(trace, &times[worst], USED_PREEMPTIONS) * 20e6 > worst_ns;
    if (affected)
        lines_add(&run->warnings,
                  "%zu rank%s spent notable time off the core, which counts as computation: rank "
                  "%zu for %s, %s",
                  affected, plural(affected), worst, quantity_time(worst_ns / 1e9).text,
                  preempted ? BY_PREEMPTIONS
                            : "asleep, or waiting for a device or for I/O that was not recorded");
}

static void set_total(const struct trace *trace, struct run *run, enum metric metric, double total,
                      double coverage)
{
    char reason[512];
    const char *name = metric == METRIC_INSTRUCTIONS ? "instructions" : "cycles";
    uint32_t note = trace->notes[NOTE_NO_COUNTERS];
    run->values[metric] = total / coverage;
    if (useful_time_counter(trace, metric == METRIC_INSTRUCTIONS ? USED_INSTRUCTIONS
                                                                 : USED_CYCLES) == NO_ID) {
        bool neither = useful_time_counter(trace, USED_INSTRUCTIONS) == NO_ID &&
                       useful_time_counter(trace, USED_CYCLES) == NO_ID;
        TEXT_PRINT(reason, "the trace has no counter%s %s%s%s", neither ? "s of" : " of",
                   neither ? "instructions and cycles" : name, note ? ": " : "",
                   trace_text(trace, note));
    } else if (total == 0) {
        TEXT_PRINT(reason, "no burst in the window has a count of %s", name);
    } else if (coverage < LEAST_COVERAGE) {
        TEXT_PRINT(reason, "counters cover only %.0f%% of useful time%s", 100 * coverage,
                   text_starts(trace_text(trace, trace->notes[NOTE_PRODUCER]), "poptrace")
                       ? " (record with a lower --counter-threshold)"
                       : "");
    } else {
        return;
    }
    run_withhold(run, metric, reason);
}

static void describe_sample(const struct useful_time *sum, double instructions, double cycles,
                            struct run *run)
{
    /* A burst's counts include a little of the recorder's own work, which is no matter of chance.
     */
    const double deviations_for_95_percent = 1.96, own_work_ns = 100;
    double share = (double)sum->estimated_ns / (double)sum->useful_ns,
           error = deviations_for_95_percent * fmax(sqrt(sum->variances[0]) / instructions,
                                                    sqrt(sum->variances[1]) / cycles) +
                   own_work_ns * (double)sum->estimated_bursts / (double)sum->useful_ns;
    if (run->only_totals)
        lines_add(&run->notes,
                  "the counters of short bursts come from a random sample, whose error "
                  "a summary does not keep");
    if (!sum->estimated_ns)
        return;
    run->values[METRIC_COUNTER_ERROR] = error;
    if (share >= 0.0005)
        lines_add(error > 0.05 ? &run->warnings : &run->notes,
                  "the counters of short bursts, which are %.1f%% of useful time, come from a "
                  "random sample; the totals are within %.1f%%, at 95%% confidence",
                  100 * share, fmax(100 * error, 0.1));
}

void counters_summarise(const struct trace *trace, const struct useful_time *times,
                        double runtime_ns, struct run *run)
{
    struct useful_time sum = run->teams ? run->teams->workers : (struct useful_time){0};
    for (size_t rank = 0; rank < trace->ranks.count; rank++)
        useful_time_add(&sum, &times[rank]);
    double useful_ns = (double)sum.useful_ns, counted_ns = (double)sum.counted_ns;
    double instructions = used(trace, &sum, USED_INSTRUCTIONS),
           cycles = used(trace, &sum, USED_CYCLES);
    /* What our recorder has neither counted nor sampled is taken to be like the rest. */
    bool sampled = trace->flags & TRACE_SAMPLED_COUNTERS;
    double coverage = useful_ns > 0 && (sampled || counted_ns < LEAST_COVERAGE * useful_ns)
                          ? counted_ns / useful_ns
                          : 1;
    set_total(trace, run, METRIC_INSTRUCTIONS, instructions, coverage);
    set_total(trace, run, METRIC_CYCLES, cycles, coverage);
    run->values[METRIC_IPC] = instructions / cycles;
    run->values[METRIC_FREQUENCY] = cycles / (coverage * useful_ns);
    if (instructions == 0 || cycles == 0)
        run_withhold(run, METRIC_IPC,
                     run->reasons[instructions > 0 ? METRIC_CYCLES : METRIC_INSTRUCTIONS]);
    if (cycles == 0)
        run_withhold(run, METRIC_FREQUENCY, run->reasons[METRIC_CYCLES]);
    if (trace->counters.count)
        run->values[METRIC_UNCOUNTED] = (useful_ns - counted_ns + (double)sum.estimated_ns) / 1e9;
    if (instructions > 0 || cycles > 0)
        describe_sample(&sum, instructions, cycles, run);
    if ((instructions > 0 || cycles > 0) && coverage < 0.9995)
        lines_add(&run->notes, "%.1f%% of useful time has no counters%s", 100 * (1 - coverage),
                  coverage < LEAST_COVERAGE ? "; IPC and frequency describe the rest"
                                            : ", and is taken to be like the rest");
    if (useful_time_counter(trace, USED_CPU_TIME) != NO_ID)
        warn_off_core(trace, times, runtime_ns, run);
    for (size_t i = 0; i < trace->counters.count; i++) {
        names_add(&run->counter_names, names_text(&trace->counters, i));
        ARRAY_PUSH(&run->counter_totals,
                   coverage < LEAST_COVERAGE ? NAN : sum.counters[i] / coverage);
    }
}
