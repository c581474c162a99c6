#include "analyzer/metrics/useful_time.h"

#include "analyzer/metrics/teams.h"
#include "formats/model/walk.h"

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

int64_t useful_time_add_burst(struct useful_time *time, struct interval window,
                              const struct cursor *cursor)
{
    const struct step *step = &cursor->step;
    int64_t useful_ns = overlap_ns(window, cursor->burst_from_ns, step->enter_ns);
    time->useful_ns += useful_ns;
    if (!step->counters || useful_ns == 0)
        return useful_ns;
    double share = (double)useful_ns / (double)(step->enter_ns - cursor->burst_from_ns);
    time->counted_ns += useful_ns;
    for (size_t i = 0; i < cursor->trace->counters.count; i++)
        time->counters[i] += share * (double)step->counters[i];
    return useful_ns;
}

static void add_step(const struct trace *trace, struct useful_time *time, struct interval window,
                     const struct step *step, bool idles)
{
    int64_t length_ns = overlap_ns(window, step->enter_ns, step->leave_ns), flush_ns = 0;
    if (length_ns == 0)
        return;
    for (uint32_t i = 0; i < step->op_count; i++) {
        const struct op *op = &step->ops[i];
        if (op->kind == OP_FLUSH) {
            struct interval flush = flush_interval(step, op);
            flush_ns =
                MINIMUM(flush_ns + overlap_ns(window, flush.from_ns, flush.to_ns), length_ns);
        } else if (op->kind == OP_POLLS) {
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

static bool measure_rank(void *state, const struct trace *trace, const struct thread *thread,
                         byte_array *sums, struct error *error)
{
    const struct focus *focus = state;
    struct interval window = focus_window(focus, thread);
    struct useful_time time = {0};
    struct region_walk regions = {0};
    uint32_t depth = focus_depth(focus);
    struct cursor cursor = cursor_open(trace, thread, error);
    while (cursor_next(&cursor) && cursor.burst_from_ns < window.to_ns) {
        if (depth) {
            time.inside_ns += overlap_ns(window, cursor.burst_from_ns, cursor.step.leave_ns);
            useful_time_add_burst(&time, window, &cursor);
            add_step(trace, &time, window, &cursor.step, region_walk_idles(&regions, &cursor.step));
        }
        if (thread->has_regions)
            region_walk_take(&regions, trace, &cursor.step);
        depth = focus_follow(focus, &cursor.step, depth);
    }
    BUFFER_PUT(sums, time);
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
