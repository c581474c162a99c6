/* Chooses the spans of which a timeline holds every event: some typical iterations, and an instance
 * of each finding. Times here count from the trace's start. */
#include "analyzer/timeline/activities.h"
#include "analyzer/timeline/instances.h"
#include "analyzer/timeline/stream_rows.h"
#include "formats/model/walk.h"

enum { FINE_BINS = 256, MOST_ROUNDS = 5, SHOWN_ITERATIONS = 4, HELD_ITERATIONS = 12 };

/* A span that is being narrowed around its middle, until its events are few enough. */
struct wanted {
    struct interval time;
    uint64_t most_events;
    bool fits;                  /* it is known to have no more than those */
    uint64_t events[FINE_BINS]; /* in equal parts of its time, while they are counted */
};

struct wanted_list {
    size_t count;
    struct wanted items[MOST_SUBJECTS + 1];
};

static int64_t fine_bound_ns(struct interval time, size_t bin)
{
    return time.from_ns + (int64_t)((exact_sum)interval_ns(time) * (int64_t)bin / FINE_BINS);
}

/* Narrows it to the bins around its middle that fit. If those are too few for the result to be near
 * the limit, it is left a little wider, to be counted more finely. */
static void narrow(struct wanted *wanted, const int64_t *bounds_ns, const uint64_t *events,
                   size_t bins)
{
    enum { ENOUGH_BINS = 8 };
    int64_t middle_ns = wanted->time.from_ns + interval_ns(wanted->time) / 2;
    size_t first = 0;
    while (first + 1 < bins && bounds_ns[first + 1] <= middle_ns)
        first++;
    size_t end = first + 1;
    for (uint64_t sum = events[first]; sum <= wanted->most_events;) {
        bool lacks_start = first > 0 && bounds_ns[first] > wanted->time.from_ns,
             lacks_end = end < bins && bounds_ns[end] < wanted->time.to_ns,
             goes_back = lacks_start &&
                         (!lacks_end || middle_ns - bounds_ns[first] < bounds_ns[end] - middle_ns);
        wanted->fits = !lacks_start && !lacks_end;
        if (wanted->fits)
            return;
        sum += events[goes_back ? first - 1 : end];
        wanted->fits = sum > wanted->most_events && end - first >= ENOUGH_BINS;
        if (wanted->fits)
            break;
        first -= goes_back;
        end += !goes_back;
    }
    wanted->time =
        interval_within(wanted->time, (struct interval){bounds_ns[first], bounds_ns[end]});
}

static void count_at(struct wanted_list *list, int64_t time_ns, uint64_t events)
{
    FOR_EACH (struct wanted, wanted, list)
        if (!wanted->fits && time_ns >= wanted->time.from_ns && time_ns < wanted->time.to_ns)
            wanted->events[(size_t)((double)(time_ns - wanted->time.from_ns) /
                                    (double)(interval_ns(wanted->time) + 1) * FINE_BINS) %
                           FINE_BINS] += events;
}

static bool count_thread(void *input, const struct trace *trace, const struct thread *thread,
                         byte_array *sums, struct error *error)
{
    const void *at = input;
    struct rows_input rows = rows_input_take(trace, &at);
    if (rows.row_of_thread[thread - trace->threads.items] == NO_ID)
        return true;
    struct wanted_list *list = memcpy(buffer_add(sums, sizeof *list), at, sizeof *list);
    struct interval all = {INT64_MAX, 0};
    FOR_EACH (const struct wanted, wanted, list)
        if (!wanted->fits)
            all = (struct interval){MINIMUM(all.from_ns, rows.origin_ns + wanted->time.from_ns),
                                    MAXIMUM(all.to_ns, rows.origin_ns + wanted->time.to_ns)};
    struct cursor cursor = cursor_open(trace, thread, error);
    while (cursor_next(&cursor) && cursor.burst_from_ns < all.to_ns) {
        if (cursor.step.leave_ns < all.from_ns)
            continue;
        struct burst_samples samples = cursor_samples(&cursor, all);
        FOR_EACH (const struct stack_sample, sample, &samples)
            count_at(list, sample->time_ns - rows.origin_ns, 1);
        count_at(list, cursor.step.leave_ns - rows.origin_ns, step_events(&cursor.step));
    }
    return cursor_close(&cursor);
}

static void merge_counts(void *result, const struct thread *thread UNUSED, const void *sums)
{
    struct wanted_list *list = result;
    const struct wanted_list *more = sums;
    for (size_t i = 0; i < list->count; i++)
        for (size_t bin = 0; bin < FINE_BINS; bin++)
            list->items[i].events[bin] += more->items[i].events[bin];
}

static bool count_work(const struct making *making, struct wanted_list *list, struct error *error)
{
    FOR_EACH (const struct streamed_rank, own, &making->streamed) {
        struct row_cursor cursor = row_cursor_open(making, own->rank, error);
        while (row_cursor_next(&cursor))
            count_at(list, cursor.source.work.time.to_ns - making->trace->span.from_ns,
                     cursor.row != NO_ID);
        if (!row_cursor_close(&cursor))
            return false;
    }
    return true;
}

static bool count_finely(const struct making *making, struct wanted_list *list, struct error *error)
{
    static const struct walk walk = {"drawing", .visit = count_thread, .merge = merge_counts};
    byte_array input = rows_input_put(making);
    buffer_put(&input, list, sizeof *list);
    bool counted = walk_run(making->trace, &walk, input.items, input.count, list, error) &&
                   count_work(making, list, error);
    ARRAY_FREE(&input);
    FOR_EACH (struct wanted, wanted, list) {
        int64_t bounds_ns[FINE_BINS + 1];
        for (size_t bin = 0; bin <= FINE_BINS; bin++)
            bounds_ns[bin] = fine_bound_ns(wanted->time, bin);
        if (!wanted->fits)
            narrow(wanted, bounds_ns, wanted->events, FINE_BINS);
        memset(wanted->events, 0, sizeof wanted->events);
    }
    return counted;
}

static bool fit_all(const struct making *making, struct wanted_list *list, struct error *error)
{
    uint64_t *events = allocate(making->totals.count, sizeof *events);
    for (size_t slice = 0; slice < making->totals.count; slice++)
        events[slice] = making->totals.items[slice].events;
    FOR_EACH (struct wanted, wanted, list)
        narrow(wanted, making->timeline->bounds_ns.items, events, making->totals.count);
    free(events);
    for (size_t round = 0; round < MOST_ROUNDS; round++) {
        bool all_fit = true;
        FOR_EACH (const struct wanted, wanted, list)
            all_fit &= wanted->fits;
        if (!all_fit && !count_finely(making, list, error))
            return false;
    }
    return true;
}

/* Of the slices, in proportion where they are cut. */
static struct slice_total total_within(const struct making *making, struct interval time)
{
    const int64_t *bounds_ns = making->timeline->bounds_ns.items;
    double events = 0, mpi_ns = 0;
    for (size_t i = 0; i < making->totals.count; i++) {
        double share = (double)overlap_ns(time, bounds_ns[i], bounds_ns[i + 1]) /
                       (double)(bounds_ns[i + 1] - bounds_ns[i]);
        events += share * (double)making->totals.items[i].events;
        mpi_ns += share * (double)making->totals.items[i].mpi_ns;
    }
    return (struct slice_total){(uint64_t)events, (int64_t)fmin(mpi_ns, MAX_TIME_NS)};
}

struct place {
    struct interval time;
    int64_t mpi_ns;
};

static int by_mpi_time(const void *left, const void *right)
{
    const struct place *a = left, *b = right;
    return a->mpi_ns != b->mpi_ns ? COMPARE(a->mpi_ns, b->mpi_ns)
                                  : COMPARE(a->time.from_ns, b->time.from_ns);
}

/* Of some stretches of that length along the loop, the one with the median time in MPI. */
static struct interval typical_stretch(const struct making *making, struct interval loop,
                                       double length_ns)
{
    enum { PLACES = 15 };
    struct place places[PLACES];
    int64_t own_ns = (int64_t)CLAMP(length_ns, 1, (double)interval_ns(loop)),
            step_ns = (interval_ns(loop) - own_ns) / (PLACES + 1);
    for (int64_t i = 0; i < PLACES; i++) {
        int64_t from_ns = loop.from_ns + (i + 1) * step_ns;
        places[i].time = (struct interval){from_ns, from_ns + own_ns};
        places[i].mpi_ns = total_within(making, places[i].time).mpi_ns;
    }
    qsort(places, PLACES, sizeof *places, by_mpi_time);
    return places[PLACES / 2].time;
}

/* An iteration is taken to visit the largest phase at least once. */
static double period_ns(const struct run *run)
{
    double visits =
               run->phases->count ? run->phases->items[0].bursts / (double)run->phases->threads : 1,
           visit_ns = (double)interval_ns(run->focus.window) / fmax(visits, 1);
    if (!run->loop.iterations)
        return visit_ns;
    double loop_ns = (double)interval_ns(run->loop.span) / (double)run->loop.iterations;
    return visits >= HELD_ITERATIONS ? fmax(loop_ns, visit_ns) : loop_ns;
}

static struct interval want_typical(const struct making *making, uint64_t most_events)
{
    const struct timeline *timeline = making->timeline;
    const struct run *run = making->run;
    struct interval loop = interval_within(
        run->loop.iterations ? interval_shifted(run->loop.span, -making->trace->span.from_ns)
                             : timeline->window,
        timeline->span);
    loop = interval_ns(loop) > 0 ? loop : timeline->span;
    double most_ns = (double)interval_ns(loop) * (double)most_events /
                     (double)(total_within(making, loop).events + 1);
    return typical_stretch(making, loop,
                           making->request->holds_most
                               ? most_ns
                               : CLAMP(HELD_ITERATIONS * period_ns(run), most_ns / 8, most_ns));
}

bool spans_choose(struct making *making, struct error *error)
{
    struct timeline *timeline = making->timeline;
    const struct findings *findings = making->run->findings;
    uint64_t most =
        MINIMUM(making->request->most_events, making->trace->storage.resources.memory_bytes / 256);
    timeline->holds_all = total_within(making, timeline->span).events <= most;
    struct wanted_list *list = allocate(1, sizeof *list);
    list->count = 1;
    for (size_t i = 0; findings && i < findings->count; i++)
        if (interval_ns(findings->items[i].exhibit.view) > 0)
            list->items[list->count++].time = findings->items[i].exhibit.view;
    for (size_t i = 1; i < list->count; i++)
        list->items[i].most_events = most / 3 / (list->count - 1);
    list->items[0].most_events = list->count > 1 ? most / 3 * 2 : most;
    list->items[0].time = want_typical(making, list->items[0].most_events);
    bool chosen = timeline->holds_all || fit_all(making, list, error);
    FOR_EACH (const struct wanted, wanted, list) {
        if (!timeline->holds_all && !wanted->fits)
            continue;
        ARRAY_PUSH(&timeline->spans, wanted->time);
        ARRAY_PUSH(&making->held,
                   interval_shifted(timeline->holds_all ? timeline->span : wanted->time,
                                    making->trace->span.from_ns));
    }
    if (timeline->holds_all || list->items[0].fits) {
        double spare_ns =
            (double)interval_ns(list->items[0].time) - SHOWN_ITERATIONS * period_ns(making->run);
        int64_t side_ns = (int64_t)fmax(spare_ns / 2, 0);
        timeline->typical = (struct interval){list->items[0].time.from_ns + side_ns,
                                              list->items[0].time.to_ns - side_ns};
    }
    spans_join(&making->held);
    free(list);
    return chosen;
}
