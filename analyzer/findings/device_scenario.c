#include "analyzer/findings/device_scenario.h"

#include "analyzer/findings/empty_queue.h"

/* What is left of the cost of launches with a tenth as many. */
#define LAUNCHES_LEFT 0.1

struct followed_thread {
    struct queue_walk queue;
    struct device_call_walk call;
};

struct device_scenarios {
    const struct trace *trace;
    const struct scenario_set *set;
    const struct focus *focus;
    const struct idle_shares *shares;
    struct map share_index; /* from two places to an item + 1 */
    const struct device_factors *factors;
    size_t thread_count;
    struct followed_thread threads[];
};

void device_scenarios_put(byte_array *input, const struct device_evidence *evidence)
{
    evidence = evidence ? evidence : &(const struct device_evidence){0};
    BUFFER_PUT_ARRAY(input, &evidence->shares);
    buffer_put_items(input, evidence->balance.factors, evidence->count,
                     sizeof *evidence->balance.factors);
}

struct device_scenarios *device_scenarios_new(const struct trace *trace, const void **input,
                                              const struct scenario_set *set,
                                              const struct focus *focus, size_t threads)
{
    size_t stretches, devices;
    const struct idle_shares *shares = buffer_take_items(input, &stretches, sizeof *shares);
    const struct device_factors *factors = buffer_take_items(input, &devices, sizeof *factors);
    bool any = false;
    FOR_EACH (const struct scenario, scenario, set)
        any |= scenario->idle_fix || scenario->changes & CHANGES_OF_DEVICES;
    if (!any)
        return NULL;
    struct device_scenarios *scenarios =
        allocate(1, sizeof *scenarios + threads * sizeof *scenarios->threads);
    *scenarios = (struct device_scenarios){trace, set, focus, shares, {0}, factors, threads};
    for (size_t i = 0; i < stretches; i++)
        map_put(&scenarios->share_index, shares[i].before, shares[i].after, i + 1);
    return scenarios;
}

void device_scenarios_free(struct device_scenarios *scenarios)
{
    if (!scenarios)
        return;
    for (size_t i = 0; i < scenarios->thread_count; i++)
        work_cursor_close(&scenarios->threads[i].queue.work);
    map_free(&scenarios->share_index);
    free(scenarios);
}

bool device_scenarios_burst(struct device_scenarios *scenarios, uint32_t index,
                            const struct cursor *cursor, const struct burst *burst,
                            bool has_lengths, lane_pair *lengths_ns)
{
    struct followed_thread *thread = &scenarios->threads[index];
    if (cursor->thread->index || !rank_has_work(scenarios->trace, cursor->thread->rank))
        return false;
    struct interval rest = burst_within(cursor, focus_window(scenarios->focus, cursor->thread)),
                    piece;
    double idle_ns = 0, overhead_ns = 0;
    while (queue_next_empty(&thread->queue, cursor, &rest, &piece)) {
        int64_t length_ns = piece.to_ns - piece.from_ns;
        bool is_overhead = thread->call.depth && length_ns <= MOST_LAUNCH_COST_NS;
        *(is_overhead ? &overhead_ns : &idle_ns) += (double)length_ns;
    }
    /* The queue is not empty during a launch, but the next one cannot begin. */
    if (thread->call.call == DEVICE_CALL_LAUNCH)
        overhead_ns = (double)MINIMUM(burst->useful_ns, MOST_LAUNCH_COST_NS);
    device_call_take(&thread->call, scenarios->trace, &cursor->step);
    if (idle_ns + overhead_ns == 0)
        return false;
    if (!has_lengths)
        lanes_fill(lengths_ns, (double)burst->useful_ns, pairs_for(scenarios->set->count));
    uint64_t found = map_get(&scenarios->share_index, burst->before, burst->after);
    for (size_t lane = 0; lane < scenarios->set->count; lane++) {
        const struct scenario *scenario = &scenarios->set->items[lane];
        /* What the baseline has taken out as noise is not taken out twice. */
        double kept = fmin(LANE(lengths_ns, lane) / fmax((double)burst->useful_ns, 1), 1);
        if (scenario->idle_fix && found)
            LANE(lengths_ns, lane) -=
                kept * idle_ns * scenarios->shares[found - 1].of_fix[scenario->idle_fix - 1];
        if (scenario->changes & CHANGE_LAUNCHES)
            LANE(lengths_ns, lane) -= kept * overhead_ns * (1 - LAUNCHES_LEFT);
    }
    return true;
}

static void change_work(void *context, const struct device_work *work, lane_pair *delays_ns,
                        lane_pair *lengths_ns)
{
    const struct device_scenarios *scenarios = context;
    bool computes = work_computes(scenarios->trace, work);
    uint32_t device = scenarios->trace->devices.streams.items[work->stream].device;
    for (size_t lane = 0; lane < scenarios->set->count; lane++) {
        unsigned changes = scenarios->set->items[lane].changes;
        if (changes & CHANGE_LAUNCHES)
            LANE(delays_ns, lane) -=
                fmin(LANE(delays_ns, lane), MOST_LAUNCH_COST_NS) * (1 - LAUNCHES_LEFT);
        if (changes & CHANGE_COPIES && !computes)
            LANE(lengths_ns, lane) = 0;
        if (changes & CHANGE_DEVICES && computes)
            LANE(lengths_ns, lane) *= scenarios->factors[device].kernels;
        if (changes & CHANGE_DEVICE_WAITS && !computes && work->kind == WORK_KERNEL)
            LANE(lengths_ns, lane) *= scenarios->factors[device].collectives;
    }
}

struct work_changes device_scenarios_work(struct device_scenarios *scenarios)
{
    return (struct work_changes){scenarios, scenarios ? change_work : NULL};
}
