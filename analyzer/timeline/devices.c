/* Fills the rows of streams with sums and with events, as sums.c and events.c do those of threads.
 * It reads the work of every rank in this process. */
#include "analyzer/profile/launchers.h"
#include "analyzer/timeline/instances.h"
#include "analyzer/timeline/stream_rows.h"
#include "analyzer/timeline/summing.h"

static struct activity activity_of_work(const struct device_work *work)
{
    static const uint8_t kinds[WORK_KINDS] = {[WORK_KERNEL] = ACTIVITY_KERNEL,
                                              [WORK_COPY] = ACTIVITY_COPY,
                                              [WORK_MEMSET] = ACTIVITY_MEMSET};
    return (struct activity){work->name, kinds[work->kind]};
}

/* Looks for an instance of each finding that is about some work, on the row that has most of it. */
struct work_search {
    struct subjects subjects;
    int64_t most_ns[MOST_SUBJECTS];
    struct instance_search *rows; /* of one rank: for each, one for every subject */
};

static void search_work(struct work_search *search, size_t row, const struct device_work *work)
{
    const struct subjects *subjects = &search->subjects;
    for (size_t i = 0; i < subjects->count; i++) {
        const struct finding_subject *subject = &subjects->items[i];
        if (subject->kind == SUBJECT_WORK && subject->label == work->name &&
            (!subject->place || subject->place == work->site))
            instance_search_add(&search->rows[row * subjects->count + i], subjects->window,
                                work->time);
    }
}

static void keep_instances(struct making *making, struct work_search *search,
                           const struct streamed_rank *own)
{
    size_t count = search->subjects.count;
    for (size_t i = 0; i < own->rows * count; i++) {
        struct found_instance found = instance_search_end(&search->rows[i], 0);
        if (found.total_ns <= search->most_ns[i % count])
            continue;
        search->most_ns[i % count] = found.total_ns;
        instance_keep(making, &found, (uint32_t)(own->first_row + i / count),
                      &making->run->findings->items[i % count].exhibit);
    }
}

static bool sum_rank(struct making *making, const struct streamed_rank *own,
                     struct work_search *search, struct error *error)
{
    struct timeline *timeline = making->timeline;
    search->rows = allocate(own->rows * search->subjects.count, sizeof *search->rows);
    struct summing *summings = allocate(own->rows, sizeof *summings);
    for (size_t i = 0; i < own->rows; i++)
        summings[i] = summing_begin(making->trace->span.from_ns, timeline->bounds_ns.items,
                                    making->totals.count, making->totals.items);
    struct row_cursor cursor = row_cursor_open(making, own->rank, error);
    for (const struct device_work *work = &cursor.source.work; row_cursor_next(&cursor);) {
        if (cursor.row == NO_ID)
            continue;
        summing_add(&summings[cursor.row - own->first_row], work->time, activity_of_work(work), 1);
        search_work(search, cursor.row - own->first_row, work);
    }
    keep_instances(making, search, own);
    free(search->rows);
    byte_array sums = {0};
    for (size_t i = 0; i < own->rows; i++) {
        sums.count = 0;
        summing_hand_over(&summings[i], &sums);
        summing_adopt(making, &timeline->rows.items[own->first_row + i],
                      &(const void *){sums.items});
    }
    ARRAY_FREE(&sums);
    free(summings);
    return row_cursor_close(&cursor);
}

bool devices_sum(struct making *making, struct error *error)
{
    struct work_search search = {subjects_of(making->run)};
    FOR_EACH (const struct streamed_rank, own, &making->streamed)
        if (!sum_rank(making, own, &search, error))
            return false;
    return true;
}

/* An event that has yet to get its shape. */
struct held_work {
    struct device_work work;
    uint32_t row, event;
};

static int by_launch(const void *left, const void *right)
{
    const struct held_work *a = left, *b = right;
    return a->work.launch_ns != b->work.launch_ns ? COMPARE(a->work.launch_ns, b->work.launch_ns)
           : a->row != b->row                     ? COMPARE(a->row, b->row)
                                                  : COMPARE(a->event, b->event);
}

static uint32_t shape_of(struct making *making, const struct device_work *work,
                         struct launcher launcher)
{
    struct timeline *timeline = making->timeline;
    const struct names *routines = &making->trace->routine_names;
    struct event_shape shape = {.activity_id = activity_adopt(making, activity_of_work(work)),
                                .path = path_of_site(making, launcher.site),
                                .calls = 1};
    shape.activity = timeline->activities.items[shape.activity_id];
    for (size_t i = 0; !launcher.site && i < MINIMUM(launcher.depth, MAX_CALL_DEPTH); i++)
        shape.path = path_add(making, shape.path, names_text(routines, launcher.regions[i]));
    if (work->bytes)
        shape.transfers[shape.transfer_count++] =
            (struct transfer){work->bytes, PEER_NONE, TRANSFER_DEVICE};
    if (work->launch_ns != NO_TIME)
        shape.transfers[shape.transfer_count++] = (struct transfer){
            work->thread, (int32_t)names_add(&timeline->texts, names_text(routines, launcher.call)),
            TRANSFER_LAUNCH};
    return names_add_bytes(&timeline->shapes, &shape, event_shape_size(&shape));
}

static bool collect_rank(struct making *making, int32_t rank, const uint32_t *next_threads,
                         struct error *error)
{
    struct timeline_row *rows = making->timeline->rows.items;
    int64_t origin_ns = making->trace->span.from_ns, end_ns = ARRAY_LAST(&making->held)->to_ns;
    ARRAY(struct held_work) held = {0};
    struct row_cursor cursor = row_cursor_open(making, rank, error);
    const struct device_work *work = &cursor.source.work;
    while (row_cursor_next(&cursor) && work->time.from_ns <= end_ns) {
        if (cursor.row == NO_ID || !spans_meet(making->held.items, making->held.count, work->time))
            continue;
        struct timeline_row *row = &rows[cursor.row];
        ARRAY_PUSH(&held, (struct held_work){*work, cursor.row, (uint32_t)row->events.count});
        ARRAY_PUSH(&row->events, (struct timeline_event){interval_shifted(work->time, -origin_ns)});
        ARRAY_PUSH(&row->launches_ns,
                   work->launch_ns == NO_TIME ? NO_TIME : work->launch_ns - origin_ns);
    }
    bool collected = row_cursor_close(&cursor);
    ARRAY_SORT(&held, by_launch);
    struct launchers launchers = launchers_open(making->trace, next_threads, rank, error);
    FOR_EACH (const struct held_work, own, &held)
        rows[own->row].events.items[own->event].shape =
            shape_of(making, &own->work, launchers_find(&launchers, &own->work));
    ARRAY_FREE(&held);
    return launchers_close(&launchers) && collected;
}

bool devices_collect(struct making *making, struct error *error)
{
    uint32_t *next_threads = trace_link_threads(making->trace);
    bool collected = true;
    FOR_EACH (const struct streamed_rank, own, &making->streamed)
        collected = collected && collect_rank(making, own->rank, next_threads, error);
    free(next_threads);
    return collected;
}
