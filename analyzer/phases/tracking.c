#include "analyzer/phases/tracking.h"

#include "analyzer/phases/phases.h"

/* Two phases that differ by more are not the same. */
#define MOST_COST 3.0

/* A phase, as it was last seen. Those that split or merge are one family, and are compared as one.
 */
struct lineage {
    const struct phases *run;
    struct phase *phase;
    uint32_t family;
};

typedef ARRAY(struct lineage) track_list; /* by id; 0 is none */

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
    return all > 0 ? common / all : 0;
}

static double size_of(const struct phase *phase, bool by_instructions)
{
    return (by_instructions ? phase->instructions : phase->time_s) / phase->bursts;
}

/* A burst may keep its size or shrink with the threads. Only what lies outside that costs much. */
static double distance(const struct lineage *old, const struct phases *run,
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

static double cost(const struct lineage *old, const struct phases *run, const struct phase *phase,
                   uint32_t previous_id)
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

/* The cheapest pairs first. `earlier` holds the ids of a first try, which tell each phase's
 * neighbour. */
static void match(const track_list *tracks, const struct phases *run, const uint32_t *earlier,
                  uint32_t ids[MAX_PHASES])
{
    for (;;) {
        double least = MOST_COST;
        size_t best = MAX_PHASES;
        uint32_t best_id = 0;
        for (uint32_t id = 1; id < tracks->count; id++) {
            bool taken = false;
            for (size_t i = 0; i < run->count; i++)
                taken |= ids[i] == id;
            for (size_t i = 0; i < run->count && !taken; i++) {
                const struct phase *phase = &run->items[i];
                double value = cost(&tracks->items[id], run, phase,
                                    !earlier          ? NO_ID
                                    : phase->previous ? earlier[phase->previous - 1]
                                                      : 0);
                /* A slight phase must not take the id from the large one of which it is a splinter.
                 */
                value -= MINIMUM(phase->share, tracks->items[id].phase->share);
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

static void join_families(track_list *tracks, uint32_t a, uint32_t b)
{
    uint32_t from = tracks->items[a].family, to = tracks->items[b].family;
    for (size_t id = 1; id < tracks->count; id++)
        tracks->items[id].family = tracks->items[id].family == from ? to : tracks->items[id].family;
}

/* The phase of the run that holds what `lone` did, if there is one. */
static uint32_t find_kin(const struct phase *lone, const struct phases *run)
{
    uint32_t kin = 0;
    double best = 0;
    for (const struct phase *other = run->items; other < ARRAY_END(run); other++) {
        double common = common_places(lone, other),
               held = common_places(other, lone) * other->share;
        if (common > 0.75 && held > lone->share / 2 && common + held > best) {
            best = common + held;
            kin = other->id;
        }
    }
    return kin;
}

static bool follow_run(track_list *tracks, struct phases *before, struct phases *run)
{
    uint32_t first_try[MAX_PHASES] = {0}, ids[MAX_PHASES] = {0};
    match(tracks, run, NULL, first_try);
    match(tracks, run, first_try, ids);
    for (size_t i = 0; i < run->count; i++) {
        struct phase *phase = &run->items[i];
        phase->id = ids[i] ? ids[i] : (uint32_t)tracks->count;
        if (!ids[i] && !ARRAY_PUSH(tracks, (struct lineage){.family = phase->id}))
            return false;
        tracks->items[phase->id].run = run;
        tracks->items[phase->id].phase = phase;
        if (before && !phases_with_id(before, phase->id) &&
            (phase->split_from = find_kin(phase, before)))
            join_families(tracks, phase->id, phase->split_from);
    }
    for (size_t i = 0; before && i < before->count; i++) {
        struct phase *phase = &before->items[i];
        if (!phases_with_id(run, phase->id) && (phase->merges_into = find_kin(phase, run)))
            join_families(tracks, phase->id, phase->merges_into);
    }
    return true;
}

static struct phase family_sum(const track_list *tracks, const struct phases *run, uint32_t id)
{
    struct phase sum = {0};
    for (const struct phase *phase = run->items; phase < ARRAY_END(run); phase++) {
        if (tracks->items[phase->id].family == tracks->items[id].family) {
            sum.time_s += phase->time_s;
            sum.instructions += phase->instructions;
            sum.cycles += phase->cycles;
        }
    }
    return sum;
}

/* The time of the phases that have no kin in the other run. */
static double time_without_kin(const track_list *tracks, const struct phases *run,
                               const struct phases *other)
{
    double time_s = 0;
    for (size_t i = 0; i < run->count; i++)
        time_s += family_sum(tracks, other, run->items[i].id).time_s > 0 ? 0 : run->items[i].time_s;
    return time_s;
}

static void compare(const track_list *tracks, const struct phases *reference, struct phases *run,
                    double factor)
{
    double loss_s = run->useful_s - factor * reference->useful_s;
    for (struct phase *phase = run->items; phase < ARRAY_END(run); phase++) {
        struct phase then = family_sum(tracks, reference, phase->id),
                     now = family_sum(tracks, run, phase->id);
        double known = then.time_s > 0 ? 1 : NAN;
        phase->computation_scalability = known * factor * then.time_s / now.time_s;
        phase->instruction_scalability = known * factor * then.instructions / now.instructions;
        phase->ipc_scalability = now.instructions / now.cycles * then.cycles / then.instructions;
        /* New phases are taken to do the work of those that went, in proportion. */
        if (then.time_s == 0)
            then.time_s = now.time_s * time_without_kin(tracks, reference, run) /
                          time_without_kin(tracks, run, reference);
        phase->loss_share = loss_s > 0.03 * run->useful_s ? (now.time_s - factor * then.time_s) /
                                                                loss_s * phase->time_s / now.time_s
                                                          : NAN;
    }
}

bool tracking_follow(struct series *series)
{
    track_list tracks = {0};
    bool followed = ARRAY_EXTEND(&tracks, 1);
    for (size_t i = 0; followed && i < series->count; i++)
        followed =
            follow_run(&tracks, i ? series->items[i - 1].phases : NULL, series->items[i].phases);
    for (size_t i = 0; followed && i < series->count; i++) {
        const struct run *run = &series->items[i], *reference = series->items;
        double factor = series->scaling == SCALING_WEAK
                            ? run->values[METRIC_THREADS] / reference->values[METRIC_THREADS]
                            : 1;
        bool whole = !run->partial && !reference->partial && !events_stop_early(run->values) &&
                     !events_stop_early(reference->values);
        compare(&tracks, reference->phases, run->phases, i && !whole ? NAN : factor);
    }
    ARRAY_FREE(&tracks);
    return followed;
}
