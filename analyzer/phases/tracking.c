/* Follows phases through a series of runs, and compares each with its own in the reference. */
#include "analyzer/phases/phases.h"

/* Two phases whose cost() is higher are never taken for the same. */
#define MOST_COST 3.0

/* A phase in the last run that had it. Phases that split from or merge into each other form a
 * group, whose scalability is computed for all of them together. */
struct tracked_phase {
    const struct phases *run;
    struct phase *phase;
    uint32_t group;
};

typedef ARRAY(struct tracked_phase) tracked_list; /* by id; 0 is none */

/* The share of a's time whose places b has too. One end in common counts half, as a call beside a
 * phase may come or go with the number of ranks. */
static double common_places(const struct phase *a, const struct phase *b)
{
    double common = 0, all = 0;
    for (size_t i = 0; i < PHASE_STRETCHES && a->stretches[i].share > 0; i++) {
        double best = 0;
        for (size_t j = 0; j < PHASE_STRETCHES && b->stretches[j].share > 0.02; j++)
            best = fmax(best, ((a->stretches[i].before == b->stretches[j].before) +
                               (a->stretches[i].after == b->stretches[j].after)) /
                                  2.0);
        common += best * a->stretches[i].share;
        all += a->stretches[i].share;
    }
    /* Where the calls around it are all different, its samples still know the code. */
    bool has_same_name =
        !a->is_named_by_places && !b->is_named_by_places && strcmp(a->name, b->name) == 0;
    return fmax(all > 0 ? common / all : 0, has_same_name ? 0.7 : 0);
}

static double size_of(const struct phase *phase, bool by_instructions)
{
    return (by_instructions ? phase->instructions : phase->time_s) / phase->bursts;
}

/* How far apart two phases are in the size and IPC of their bursts. Any size between the old one
 * and the old one divided among the added threads is free. */
static double distance(const struct tracked_phase *old, const struct phases *run,
                       const struct phase *phase)
{
    bool counted =
        !isnan(old->phase->instructions / old->phase->cycles + phase->instructions / phase->cycles);
    double shrinkage = log(size_of(old->phase, counted) / size_of(phase, counted)),
           most = log((double)run->threads / (double)old->run->threads);
    double ipc = counted ? fabs(log(phase->instructions / phase->cycles * old->phase->cycles /
                                    old->phase->instructions))
                         : 0;
    return fmin(fabs(shrinkage - CLAMP(shrinkage, 0, most)), 1.5) + fmin(1.5 * ipc, 1);
}

static double cost(const struct tracked_phase *old, const struct phases *run,
                   const struct phase *phase, uint32_t previous_id)
{
    const struct phase *before = old->phase;
    double places = 1 - (common_places(before, phase) + common_places(phase, before)) / 2;
    double visits = fabs(
        log(phase->bursts / (double)run->threads * (double)old->run->threads / before->bursts));
    uint32_t expected_id = before->previous ? old->run->items[before->previous - 1].id : 0;
    return (before->has_sites && phase->has_sites ? 2.5 : 1) * places + distance(old, run, phase) +
           0.5 * fmin(visits, 2) + 0.2 * fmin(fabs(log(phase->share / before->share)), 2) +
           0.5 * fabs(phase->order - before->order) +
           (previous_id != NO_ID && previous_id != expected_id ? 0.4 : 0);
}

/* Gives the run's phases the ids of tracked ones, greedily from the most similar pair. It is called
 * twice: with the ids of the first pass in `earlier`, it can also compare which phase comes before
 * each. */
static void match(const tracked_list *tracked, const struct phases *run, const uint32_t *earlier,
                  uint32_t ids[MAX_PHASES])
{
    for (;;) {
        double least = MOST_COST;
        size_t best = MAX_PHASES;
        uint32_t best_id = 0;
        for (uint32_t id = 1; id < tracked->count; id++) {
            bool taken = false;
            for (size_t i = 0; i < run->count; i++)
                taken |= ids[i] == id;
            for (size_t i = 0; i < run->count && !taken; i++) {
                const struct phase *phase = &run->items[i];
                double value = cost(&tracked->items[id], run, phase,
                                    !earlier          ? NO_ID
                                    : phase->previous ? earlier[phase->previous - 1]
                                                      : 0);
                /* Favour large phases, so that a small part that split off does not take the id
                 * from the rest. */
                value -= MINIMUM(phase->share, tracked->items[id].phase->share);
                if (!ids[i] && value < least) {
                    least = value;
                    best = i;
                    best_id = id;
                }
            }
        }
        if (!best_id)
            return;
        ids[best] = best_id;
    }
}

static void join_groups(tracked_list *tracked, uint32_t a, uint32_t b)
{
    uint32_t from = tracked->items[a].group, to = tracked->items[b].group;
    for (size_t id = 1; id < tracked->count; id++)
        tracked->items[id].group = tracked->items[id].group == from ? to : tracked->items[id].group;
}

/* The id of the run's phase that covers the code of `lone`, a phase that the run lacks; or 0. */
static uint32_t find_relative(const struct phase *lone, const struct phases *run)
{
    uint32_t relative = 0;
    double best = 0;
    FOR_EACH (const struct phase, other, run) {
        double common = common_places(lone, other),
               held = common_places(other, lone) * other->share;
        if (common > 0.75 && held > lone->share / 2 && common + held > best) {
            best = common + held;
            relative = other->id;
        }
    }
    return relative;
}

static void follow_run(tracked_list *tracked, struct phases *before, struct phases *run)
{
    uint32_t first_try[MAX_PHASES] = {0}, ids[MAX_PHASES] = {0};
    match(tracked, run, NULL, first_try);
    match(tracked, run, first_try, ids);
    for (size_t i = 0; i < run->count; i++) {
        struct phase *phase = &run->items[i];
        phase->id = ids[i] ? ids[i] : (uint32_t)tracked->count;
        if (!ids[i])
            ARRAY_PUSH(tracked, (struct tracked_phase){.group = phase->id});
        tracked->items[phase->id].run = run;
        tracked->items[phase->id].phase = phase;
        if (before && !phases_with_id(before, phase->id) &&
            (phase->split_from = find_relative(phase, before)))
            join_groups(tracked, phase->id, phase->split_from);
    }
    for (size_t i = 0; before && i < before->count; i++) {
        struct phase *phase = &before->items[i];
        if (!phases_with_id(run, phase->id) && (phase->merges_into = find_relative(phase, run)))
            join_groups(tracked, phase->id, phase->merges_into);
    }
}

static struct phase group_sum(const tracked_list *tracked, const struct phases *run, uint32_t id)
{
    struct phase sum = {0};
    FOR_EACH (const struct phase, phase, run) {
        if (tracked->items[phase->id].group == tracked->items[id].group) {
            sum.time_s += phase->time_s;
            sum.instructions += phase->instructions;
            sum.cycles += phase->cycles;
        }
    }
    return sum;
}

/* The time of the phases whose group the other run lacks. */
static double unmatched_time_s(const tracked_list *tracked, const struct phases *run,
                               const struct phases *other)
{
    double time_s = 0;
    for (size_t i = 0; i < run->count; i++)
        time_s += group_sum(tracked, other, run->items[i].id).time_s > 0 ? 0 : run->items[i].time_s;
    return time_s;
}

static void compare(const tracked_list *tracked, const struct phases *reference, struct phases *run,
                    double factor)
{
    double loss_s = run->useful_s - factor * reference->useful_s;
    FOR_EACH (struct phase, phase, run) {
        struct phase then = group_sum(tracked, reference, phase->id),
                     now = group_sum(tracked, run, phase->id);
        double known = then.time_s > 0 ? 1 : NAN;
        phase->computation_scalability = known * factor * then.time_s / now.time_s;
        phase->instruction_scalability = known * factor * then.instructions / now.instructions;
        phase->ipc_scalability = now.instructions / now.cycles * then.cycles / then.instructions;
        /* New phases are taken to do the work of those that went, in proportion. */
        if (then.time_s == 0)
            then.time_s = now.time_s * unmatched_time_s(tracked, reference, run) /
                          unmatched_time_s(tracked, run, reference);
        phase->loss_s = (now.time_s - factor * then.time_s) * phase->time_s / now.time_s;
        phase->loss_share = loss_s > 0.03 * run->useful_s ? phase->loss_s / loss_s : NAN;
    }
}

void tracking_follow(struct series *series)
{
    tracked_list tracked = {0};
    ARRAY_EXTEND(&tracked, 1);
    for (size_t i = 0; i < series->count; i++)
        follow_run(&tracked, i ? series->items[i - 1].phases : NULL, series->items[i].phases);
    for (size_t i = 0; i < series->count; i++) {
        const struct run *run = &series->items[i], *reference = series_reference(series);
        bool whole = !reference->only_totals && !run->partial && !reference->partial &&
                     !events_stop_early(run->values) && !events_stop_early(reference->values);
        compare(&tracked, reference->phases, run->phases,
                run != reference && !whole ? NAN : run->workload);
    }
    ARRAY_FREE(&tracked);
}
