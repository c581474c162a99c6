#include "analyzer/metrics/useful_time.h"

#include "analyzer/metrics/teams.h"
#include "formats/model/device_work.h"
#include "formats/model/walk.h"
#include "simulator/replay/device_call_walk.h"

#include <math.h>
#include <strings.h>

uint32_t useful_time_counter(const struct trace *trace, enum used_counter counter)
{
    /* As PAPI, PAPI's perf component and Score-P's perf interface name them. */
    static const char *const spellings[USED_COUNTERS][4] = {
        {COUNTER_INSTRUCTIONS, "perf::INSTRUCTIONS", "perf::PERF_COUNT_HW_INSTRUCTIONS",
         "instructions"},
        {COUNTER_CYCLES, "perf::CYCLES", "perf::PERF_COUNT_HW_CPU_CYCLES", "cycles"},
        {COUNTER_CPU_TIME},
        {COUNTER_PREEMPTIONS},
    };
    for (size_t i = 0; i < COUNT_OF(spellings[0]) && spellings[counter][i]; i++)
        for (uint32_t id = 0; id < trace->counters.count; id++)
            if (strcasecmp(names_text(&trace->counters, id), spellings[counter][i]) == 0)
                return id;
    return NO_ID;
}

static void add_sample(struct thread_time *time, const struct cursor *cursor, int64_t whole_ns)
{
    const uint64_t *counters = cursor->step.counters;
    double weight = short_bursts_add(&time->short_bursts, (uint64_t)whole_ns, counters,
                                     cursor->trace->counters.count);
    for (size_t i = 0; i < COUNT_OF(time->moments); i++) {
        struct sample_moments *moments = &time->moments[i];
        if (!time->sample_count)
            moments->counter =
                useful_time_counter(cursor->trace, i ? USED_CYCLES : USED_INSTRUCTIONS);
        double c = moments->counter == NO_ID ? 0 : weight * (double)counters[moments->counter],
               t = weight * (double)whole_ns;
        moments->cc += c * c;
        moments->ct += c * t;
        moments->tt += t * t;
    }
    time->sample_count++;
    time->last_sample_ns = cursor->step.enter_ns;
}

int64_t useful_time_add_burst(struct thread_time *time, struct interval window,
                              const struct cursor *cursor)
{
    const struct step *step = &cursor->step;
    const struct trace *trace = cursor->trace;
    int64_t useful_ns = overlap_ns(window, cursor->burst_from_ns, step->enter_ns),
            whole_ns = step->enter_ns - cursor->burst_from_ns;
    time->sums.useful_ns += useful_ns;
    if (useful_ns == 0 || !trace->counters.count)
        return useful_ns;
    bool is_short = whole_ns < trace->ranks.items[cursor->thread->rank].facts[FACT_SHORT_BURST_NS];
    time->sums.estimated_bursts += is_short;
    if (is_short && !step->counters)
        short_bursts_add(&time->short_bursts, (uint64_t)useful_ns, NULL, 0);
    if (!step->counters)
        return useful_ns;
    if (is_short && (!time->sample_count || time->last_sample_ns != step->enter_ns))
        add_sample(time, cursor, whole_ns);
    double share = (double)useful_ns / (double)whole_ns;
    time->sums.counted_ns += useful_ns;
    for (size_t i = 0; i < trace->counters.count; i++)
        time->sums.counters[i] += share * (double)step->counters[i];
    return useful_ns;
}

/* That of a ratio estimate, from how far the samples stray from the rate. One sample shows nothing
 * of that, and its estimate is taken to be as uncertain as it is large. */
static double variance_of(const struct thread_time *time, const struct sample_moments *moments)
{
    const struct short_bursts *bursts = &time->short_bursts;
    double rate = bursts->counts[moments->counter] / bursts->time,
           scale = (double)bursts->uncounted_time / bursts->time,
           count = (double)time->sample_count,
           squares = moments->cc - 2 * rate * moments->ct + rate * rate * moments->tt;
    return scale * scale * (count > 1 ? fmax(squares, 0) * count / (count - 1) : moments->cc);
}

const struct useful_time *thread_time_finish(struct thread_time *time)
{
    struct useful_time *sums = &time->sums;
    if (!time->sample_count)
        return sums;
    sums->estimated_ns = (int64_t)short_bursts_estimated_time(&time->short_bursts);
    sums->counted_ns += sums->estimated_ns;
    for (size_t i = 0; i < MAX_COUNTERS; i++)
        sums->counters[i] += short_bursts_estimate(&time->short_bursts, i);
    for (size_t i = 0; i < COUNT_OF(time->moments); i++)
        if (time->moments[i].counter != NO_ID)
            sums->variances[i] = variance_of(time, &time->moments[i]);
    return sums;
}

static void add_step(const struct trace *trace, struct useful_time *time, struct interval window,
                     const struct step *step, bool idles)
{
    int64_t length_ns = overlap_ns(window, step->enter_ns, step->leave_ns);
    if (length_ns == 0)
        return;
    int64_t flush_ns = flushes_in_ns(step, window);
    for (uint32_t i = 0; i < step->op_count; i++) {
        const struct op *op = &step->ops[i];
        if (op->kind == OP_POLLS) {
            double share = (double)length_ns / (double)(step->leave_ns - step->enter_ns);
            time->poll_gaps_ns =
                MINIMUM(time->poll_gaps_ns + (int64_t)(share * (double)op->gaps_ns), MAX_TIME_NS);
        }
    }
    time->flush_ns += step->kind == STEP_FLUSH ? length_ns : flush_ns;
    if (step_is_file_io(trace, step))
        time->io_ns += length_ns - flush_ns;
    if (idles)
        time->idle_ns += length_ns;
}

static double off_core_ns(const struct cursor *cursor, uint32_t cpu_time, int64_t useful_ns)
{
    if (!useful_ns || !cursor->step.counters)
        return 0;
    double whole_ns = (double)(cursor->step.enter_ns - cursor->burst_from_ns);
    return (double)useful_ns * (1 - (double)cursor->step.counters[cpu_time] / whole_ns);
}

static bool measure_rank(void *state, const struct trace *trace, const struct thread *thread,
                         byte_array *sums, struct error *error)
{
    const struct focus *focus = state;
    struct interval window = focus_window(focus, thread);
    struct thread_time time = {0};
    struct region_walk regions = {0};
    struct device_call_walk calls = {0};
    uint32_t depth = focus_depth(focus), cpu_time = trace_has_devices(trace)
                                                        ? useful_time_counter(trace, USED_CPU_TIME)
                                                        : NO_ID;
    struct cursor cursor = cursor_open(trace, thread, error);
    while (cursor_next(&cursor) && cursor.burst_from_ns < window.to_ns) {
        if (depth) {
            time.sums.inside_ns += overlap_ns(window, cursor.burst_from_ns, cursor.step.leave_ns);
            int64_t useful_ns = useful_time_add_burst(&time, window, &cursor);
            if (calls.depth)
                time.sums.device_sleep_ns += off_core_ns(&cursor, cpu_time, useful_ns);
            add_step(trace, &time.sums, window, &cursor.step,
                     region_walk_idles(&regions, &cursor.step));
        }
        if (cpu_time != NO_ID)
            device_call_take(&calls, trace, &cursor.step);
        if (thread->has_regions)
            region_walk_take(&regions, trace, &cursor.step);
        depth = focus_follow(focus, &cursor.step, depth);
    }
    buffer_put(sums, thread_time_finish(&time), sizeof time.sums);
    return cursor_close(&cursor);
}

static void keep_rank(void *times, const struct thread *thread, const void *time)
{
    ((struct useful_time *)times)[thread->rank] = *(const struct useful_time *)time;
}

bool useful_time_measure(const struct trace *trace, const struct focus *focus,
                         struct useful_time *times, struct error *error)
{
    static const struct walk walk = {"measuring", .by_rank = true, .visit = measure_rank,
                                     .merge = keep_rank};
    return walk_run(trace, &walk, focus, sizeof *focus, times, error);
}
