/* Reduces each thread to what it mostly did in each slice of time. */
#include "analyzer/profile/profile.h"

#include "analyzer/phases/cells.h"
#include "common/quantity.h"
#include "formats/model/walk.h"

struct painter {
    struct interval span;
    uint8_t *slices;
    size_t slice;
    int64_t end_ns, spent_ns[ACTIVITY_COUNT]; /* of that slice */
};

static int64_t slice_end(struct interval span, size_t slice)
{
    return span.from_ns +
           (int64_t)((double)(span.to_ns - span.from_ns) * (double)(slice + 1) / TIMELINE_SLICES);
}

/* The slice goes to the activity with most time, which pays for all of it. The others carry their
 * time over to the next slices, so that activities shorter than a slice still get their share of
 * the picture. */
static void finish_slice(struct painter *painter)
{
    unsigned most = ACTIVITY_NONE;
    int64_t length_ns = 0;
    for (unsigned activity = 0; activity < ACTIVITY_COUNT; activity++) {
        most = painter->spent_ns[activity] > painter->spent_ns[most] ? activity : most;
        length_ns += painter->spent_ns[activity];
    }
    painter->spent_ns[most] -= length_ns;
    painter->slices[painter->slice++] = (uint8_t)most;
    painter->end_ns = slice_end(painter->span, painter->slice);
}

static void paint(struct painter *painter, int64_t from_ns, int64_t to_ns, unsigned activity)
{
    from_ns = MAXIMUM(from_ns, painter->span.from_ns);
    while (painter->slice < TIMELINE_SLICES && from_ns < to_ns) {
        painter->spent_ns[activity] += MINIMUM(to_ns, painter->end_ns) - from_ns;
        from_ns = painter->end_ns;
        if (to_ns >= painter->end_ns)
            finish_slice(painter);
    }
}

static unsigned activity_of(const struct trace *trace, const struct step *step)
{
    if (step->kind == STEP_FLUSH || step_is_file_io(trace, step))
        return ACTIVITY_IO;
    return step->kind == STEP_CALL   ? ACTIVITY_MPI
           : step->kind == STEP_IDLE ? ACTIVITY_IDLE
                                     : ACTIVITY_NONE;
}

/* The input of the walk. The cells of the phases follow it. */
struct request {
    struct interval spans[2]; /* of the whole, and of the detail if there is one */
    size_t span_count, rows;
    uint32_t threads[TIMELINE_ROWS];
};

static void paint_step(struct painter *painter, const struct cells *cells,
                       const struct cursor *cursor, const struct burst *burst)
{
    if (cursor->step.leave_ns <= painter->span.from_ns || painter->slice == TIMELINE_SLICES)
        return;
    if (burst->useful_ns)
        paint(painter, cursor->burst_from_ns, cursor->step.enter_ns, cells_label(cells, burst));
    paint(painter, cursor->step.enter_ns, cursor->step.leave_ns,
          activity_of(cursor->trace, &cursor->step));
}

/* If the thread has a row, gives its number, and then its slices for each span. */
static bool paint_thread(void *input, const struct trace *trace, const struct thread *thread,
                         byte_array *sums, struct error *error)
{
    const void *at = input;
    const struct request *request = buffer_take(&at, sizeof *request);
    size_t row = 0;
    while (row < request->rows && thread != &trace->threads.items[request->threads[row]])
        row++;
    if (row == request->rows)
        return true;
    struct cells cells = cells_view(&at);
    struct painter painters[COUNT_OF(request->spans)], *end = painters + request->span_count;
    BUFFER_PUT(sums, row);
    uint8_t *slices = buffer_add(sums, request->span_count * TIMELINE_SLICES);
    for (size_t i = 0; i < request->span_count; i++) {
        painters[i] = (struct painter){request->spans[i], slices + i * TIMELINE_SLICES,
                                       .end_ns = slice_end(request->spans[i], 0)};
        paint(&painters[i], request->spans[i].from_ns, thread->begin_ns, ACTIVITY_NONE);
    }
    struct focus all = {request->spans[0], false, NO_ID};
    struct burst_walk walk = burst_walk_of(&all, thread);
    struct burst burst;
    struct cursor cursor = cursor_open(trace, thread, error);
    while (cursor_next(&cursor)) {
        burst_take(&walk, &cursor, &burst);
        for (struct painter *painter = painters; painter < end; painter++)
            paint_step(painter, &cells, &cursor, &burst);
    }
    for (struct painter *painter = painters; painter < end; painter++)
        paint(painter, thread->end_ns, painter->span.to_ns + 1, ACTIVITY_NONE);
    return cursor_close(&cursor);
}

static void keep_row(void *result, const struct thread *thread, const void *sums)
{
    struct timelines *timelines = result;
    struct timeline *both[] = {&timelines->whole, &timelines->detail};
    size_t row = *(const size_t *)buffer_take(&sums, sizeof row);
    for (size_t i = 0; i < COUNT_OF(both) && both[i]->rows; i++) {
        both[i]->row[row].rank = thread->rank;
        both[i]->row[row].thread = thread->index;
        memcpy(both[i]->row[row].slices, (const uint8_t *)sums + i * TIMELINE_SLICES,
               TIMELINE_SLICES);
    }
}

static int by_rank(const void *left, const void *right)
{
    const struct thread *a = *(const struct thread *const *)left,
                        *b = *(const struct thread *const *)right;
    return a->rank != b->rank ? COMPARE(a->rank, b->rank) : COMPARE(a->index, b->index);
}

/* Spreads the rows over the threads that compute, and gives how many those are. */
static size_t choose_threads(const struct trace *trace, struct request *request)
{
    ARRAY(const struct thread *) threads = {0};
    for (size_t i = 0; i < trace->threads.count; i++)
        if (thread_computes(trace, &trace->threads.items[i]))
            ARRAY_PUSH(&threads, &trace->threads.items[i]);
    ARRAY_SORT(&threads, by_rank);
    size_t count = threads.count;
    request->rows = MINIMUM(count, TIMELINE_ROWS);
    for (size_t row = 0; row < request->rows; row++)
        request->threads[row] =
            (uint32_t)(threads.items[row * count / request->rows] - trace->threads.items);
    ARRAY_FREE(&threads);
    return count;
}

bool timelines_make(const struct trace *trace, const struct focus *focus,
                    const struct phases *phases, struct timelines *timelines, struct error *error)
{
    enum { VISITS = 8 };
    static const struct walk walk = {"drawing", .visit = paint_thread, .merge = keep_row};
    double visits = phases->count ? phases->items[0].bursts / (double)phases->threads : 0;
    int64_t length_ns = focus->window.to_ns - focus->window.from_ns,
            middle_ns = focus->window.from_ns + length_ns / 2;
    struct request request = {{trace->span}, 1};
    if (visits >= 3 * VISITS)
        request.spans[request.span_count++] = (struct interval){
            middle_ns, middle_ns + 1 + (int64_t)((double)length_ns * VISITS / visits)};
    size_t threads = choose_threads(trace, &request);
    for (size_t i = 0; i < request.span_count; i++) {
        struct timeline *timeline = i ? &timelines->detail : &timelines->whole;
        timeline->from_s = seconds_of(request.spans[i].from_ns - trace->span.from_ns);
        timeline->to_s = seconds_of(request.spans[i].to_ns - trace->span.from_ns);
        timeline->threads = threads;
        timeline->rows = request.rows;
    }
    byte_array input = {0};
    BUFFER_PUT(&input, request);
    cells_put(&input, &phases->cells);
    bool made = walk_run(trace, &walk, input.items, input.count, timelines, error);
    ARRAY_FREE(&input);
    return made;
}
