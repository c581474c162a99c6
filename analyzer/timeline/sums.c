/* Sums what each row did in each slice of time. */
#include "analyzer/timeline/activities.h"
#include "analyzer/timeline/instances.h"
#include "formats/model/walk.h"

/* An activity with less of a slice is counted with the mixed one of its kind. */
#define LEAST_SHARE 0.005

/* Of one thread. Its activities are numbered as it comes upon them, after the mixed ones. */
struct summing {
    const int64_t *bounds_ns;  /* from the trace's start */
    int64_t origin_ns, end_ns; /* the second is that of the slice at hand */
    size_t slices, slice;
    ARRAY(struct activity) activities;
    struct map ids;          /* + 1 */
    ARRAY(int64_t) spent_ns; /* by activity, in the slice */
    id_array present;        /* those that have time in it */
    struct timeline_row row;
    struct slice_total *totals;
};

static void add_part(struct summing *summing, uint32_t activity, double share)
{
    if (share > 0)
        ARRAY_PUSH(&summing->row.parts, (struct slice_part){activity, (float)share});
}

static void finish_slice(struct summing *summing)
{
    const int64_t *bounds_ns = summing->bounds_ns + summing->slice;
    double mixed[ACTIVITY_KINDS] = {0};
    FOR_EACH (const uint32_t, id, &summing->present) {
        unsigned kind = summing->activities.items[*id].kind;
        int64_t *spent_ns = &summing->spent_ns.items[*id];
        double share = (double)*spent_ns / (double)(bounds_ns[1] - bounds_ns[0]);
        summing->totals[summing->slice].mpi_ns += kind == ACTIVITY_MPI ? *spent_ns : 0;
        if (share < LEAST_SHARE)
            mixed[kind] += share;
        else
            add_part(summing, *id, share);
        *spent_ns = 0;
    }
    for (uint32_t kind = 0; kind < ACTIVITY_KINDS; kind++)
        add_part(summing, kind, mixed[kind]);
    summing->present.count = 0;
    ARRAY_PUSH(&summing->row.slice_ends, (uint32_t)summing->row.parts.count);
    summing->end_ns =
        ++summing->slice < summing->slices ? summing->origin_ns + bounds_ns[2] : INT64_MAX;
}

static inline uint32_t id_of(struct summing *summing, struct activity activity)
{
    struct map_entry *known = map_place(&summing->ids, activity_key(activity), 0);
    if (UNLIKELY(!known->value)) {
        ARRAY_PUSH(&summing->activities, activity);
        ARRAY_EXTEND(&summing->spent_ns, summing->activities.count);
        map_fill(&summing->ids, known, summing->activities.count);
    }
    return (uint32_t)known->value - 1;
}

/* Its events count for the slice in which it ends. */
static inline void add_time(struct summing *summing, struct interval time, struct activity activity,
                            uint64_t events)
{
    time.from_ns = MAXIMUM(time.from_ns, summing->origin_ns + summing->bounds_ns[0]);
    if (time.to_ns < time.from_ns)
        return;
    uint32_t id = id_of(summing, activity);
    while (summing->slice < summing->slices) {
        int64_t part_ns = MINIMUM(time.to_ns, summing->end_ns) - time.from_ns;
        if (part_ns > 0) {
            if (!summing->spent_ns.items[id])
                ARRAY_PUSH(&summing->present, id);
            summing->spent_ns.items[id] += part_ns;
            time.from_ns += part_ns;
        }
        if (time.to_ns <= summing->end_ns) {
            summing->totals[summing->slice].events += events;
            return;
        }
        finish_slice(summing);
    }
}

static bool sum_steps(struct summing *summing, struct activity_walk *walk,
                      const struct subjects *subjects, struct cursor *cursor, byte_array *sums)
{
    struct instance_search *searches = allocate(subjects->count, sizeof *searches);
    uint64_t steps = 0;
    for (size_t i = 0; i < subjects->count; i++)
        searches[i].entered_ns = NO_TIME;
    for (struct burst burst; summing->slice < summing->slices && cursor_next(cursor);) {
        const struct step *step = &cursor->step;
        burst_take(&walk->bursts, cursor, &burst);
        struct activity activity = activity_of_burst(walk, cursor->trace, &burst);
        struct burst_samples samples = cursor_samples(cursor, ALL_TIME);
        instances_look(subjects, searches, cursor, &burst, activity.label);
        for (struct piece piece = piece_before_first(cursor, activity);
             walk->computes && piece_next(&piece, walk, cursor, samples);)
            add_time(summing, piece.time, piece.activity, 1);
        if (activity_of_step(cursor->trace, step, &activity))
            add_time(summing, (struct interval){step->enter_ns, step->leave_ns}, activity,
                     step_events(step) - 1);
        activity_walk_pass(walk, step);
        steps +=
            step->enter_ns >= subjects->window.from_ns && step->enter_ns < subjects->window.to_ns;
    }
    for (size_t i = 0; i < subjects->count; i++)
        *(struct found_instance *)buffer_add(sums, sizeof(struct found_instance)) =
            instance_search_end(&searches[i], steps);
    free(searches);
    return cursor_close(cursor);
}

static bool sum_thread(void *input, const struct trace *trace, const struct thread *thread,
                       byte_array *sums, struct error *error)
{
    const void *at = input;
    struct rows_input rows = rows_input_take(trace, &at);
    if (rows.row_of_thread[thread - trace->threads.items] == NO_ID)
        return true;
    const struct subjects *subjects = buffer_take(&at, sizeof *subjects);
    struct summing summing = {.origin_ns = rows.origin_ns};
    summing.bounds_ns = buffer_take_items(&at, &summing.slices, sizeof *summing.bounds_ns);
    summing.totals = allocate(--summing.slices, sizeof *summing.totals);
    summing.end_ns = rows.origin_ns + summing.bounds_ns[1];
    ARRAY_EXTEND(&summing.activities, ACTIVITY_KINDS);
    struct activity_walk walk = activity_walk_take(&at, trace, thread);
    struct cursor cursor = cursor_open(trace, thread, error);
    bool summed = sum_steps(&summing, &walk, subjects, &cursor, sums);
    while (summing.slice < summing.slices)
        finish_slice(&summing);
    BUFFER_PUT_ARRAY(sums, &summing.activities);
    BUFFER_PUT_ARRAY(sums, &summing.row.parts);
    BUFFER_PUT_ARRAY(sums, &summing.row.slice_ends);
    buffer_put_items(sums, summing.totals, summing.slices, sizeof *summing.totals);
    ARRAY_FREE(&walk.regions);
    ARRAY_FREE(&summing.activities);
    ARRAY_FREE(&summing.spent_ns);
    ARRAY_FREE(&summing.present);
    ARRAY_FREE(&summing.row.parts);
    ARRAY_FREE(&summing.row.slice_ends);
    map_free(&summing.ids);
    free(summing.totals);
    return summed;
}

struct merging {
    struct making *making;
    size_t subjects;
    int64_t most_ns[MOST_SUBJECTS];
};

static void merge(void *result, const struct thread *thread, const void *at)
{
    struct merging *merging = result;
    struct making *making = merging->making;
    uint32_t index = making->row_of_thread[thread - making->trace->threads.items];
    struct timeline_row *row = &making->timeline->rows.items[index];
    for (size_t i = 0; i < merging->subjects; i++) {
        const struct found_instance *found = buffer_take(&at, sizeof *found);
        if (found->total_ns > merging->most_ns[i]) {
            merging->most_ns[i] = found->total_ns;
            instance_keep(making, found, index, &making->run->findings->items[i].exhibit);
        }
    }
    size_t count;
    const struct activity *activities = buffer_take_items(&at, &count, sizeof *activities);
    uint32_t *ids = allocate(count, sizeof *ids);
    FOR_EACH_TAKEN (struct slice_part, part, &at) {
        uint32_t *id = &ids[part->activity];
        if (!*id)
            *id = activity_is_mixed(part->activity)
                      ? part->activity
                      : activity_adopt(making, activities[part->activity]);
        ARRAY_PUSH(&row->parts, (struct slice_part){*id, part->share});
    }
    free(ids);
    FOR_EACH_TAKEN (uint32_t, end, &at)
        ARRAY_PUSH(&row->slice_ends, *end);
    struct slice_total *total = making->totals.items;
    FOR_EACH_TAKEN (struct slice_total, more, &at) {
        total->events += more->events;
        total++->mpi_ns += more->mpi_ns;
    }
}

bool sums_make(struct making *making, struct error *error)
{
    static const struct walk walk = {"drawing", .visit = sum_thread, .merge = merge};
    struct subjects subjects = subjects_of(making->run);
    byte_array input = rows_input_put(making);
    BUFFER_PUT(&input, subjects);
    BUFFER_PUT_ARRAY(&input, &making->timeline->bounds_ns);
    activity_walk_put(&input, making);
    ARRAY_EXTEND(&making->totals, making->timeline->bounds_ns.count - 1);
    bool made = walk_run(making->trace, &walk, input.items, input.count,
                         &(struct merging){making, subjects.count}, error);
    ARRAY_FREE(&input);
    return made;
}
