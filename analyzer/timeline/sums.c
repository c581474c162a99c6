/* Sums what each thread did in each slice of time. */
#include "analyzer/timeline/instances.h"
#include "analyzer/timeline/summing.h"
#include "formats/model/walk.h"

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
        instances_look(subjects, searches, cursor, &walk->bursts, &burst, activity.label);
        for (struct piece piece = piece_before_first(cursor, activity);
             walk->computes && piece_next(&piece, walk, cursor, samples);)
            summing_add(summing, piece.time, piece.activity, 1);
        if (activity_of_step(cursor->trace, step, &activity))
            summing_add(summing, (struct interval){step->enter_ns, step->leave_ns}, activity,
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
    size_t bounds;
    const int64_t *bounds_ns = buffer_take_items(&at, &bounds, sizeof *bounds_ns);
    struct slice_total *totals = allocate(bounds - 1, sizeof *totals);
    struct summing summing = summing_begin(rows.origin_ns, bounds_ns, bounds - 1, totals);
    struct activity_walk walk = activity_walk_take(&at, trace, thread);
    struct cursor cursor = cursor_open(trace, thread, error);
    bool summed = sum_steps(&summing, &walk, subjects, &cursor, sums);
    summing_hand_over(&summing, sums);
    buffer_put_items(sums, totals, bounds - 1, sizeof *totals);
    ARRAY_FREE(&walk.regions);
    free(totals);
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
    for (size_t i = 0; i < merging->subjects; i++) {
        const struct found_instance *found = buffer_take(&at, sizeof *found);
        if (found->total_ns > merging->most_ns[i]) {
            merging->most_ns[i] = found->total_ns;
            instance_keep(making, found, index, &making->run->findings->items[i].exhibit);
        }
    }
    summing_adopt(making, &making->timeline->rows.items[index], &at);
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
