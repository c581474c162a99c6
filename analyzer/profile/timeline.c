/* Reduces each thread to what it mostly did in each slice of time. */
#include "analyzer/profile/profile.h"

#include "analyzer/phases/cells.h"
#include "common/quantity.h"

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

static bool paint_thread(const struct trace *trace, const struct thread *thread,
                         const struct phases *phases, struct painter *painter, struct error *error)
{
    struct focus all = {painter->span, false, NO_ID};
    struct burst_walk walk = burst_walk_of(&all, thread);
    struct burst burst;
    struct cursor cursor = cursor_open(trace, thread, error);
    paint(painter, painter->span.from_ns, thread->begin_ns, ACTIVITY_NONE);
    while (cursor_next(&cursor)) {
        if (burst_take(&walk, &cursor, &burst))
            paint(painter, cursor.burst_from_ns, cursor.step.enter_ns,
                  cells_label(&phases->cells, &burst));
        paint(painter, cursor.step.enter_ns, cursor.step.leave_ns,
              activity_of(trace, &cursor.step));
    }
    paint(painter, thread->end_ns, painter->span.to_ns + 1, ACTIVITY_NONE);
    return cursor_close(&cursor);
}

static int by_rank(const void *left, const void *right)
{
    const struct thread *a = *(const struct thread *const *)left,
                        *b = *(const struct thread *const *)right;
    return a->rank != b->rank ? COMPARE(a->rank, b->rank) : COMPARE(a->index, b->index);
}

static bool timeline_make(const struct trace *trace, struct interval span,
                          const struct phases *phases, struct timeline *timeline,
                          struct error *error)
{
    ARRAY(const struct thread *) threads = {0};
    bool made = true;
    for (size_t i = 0; i < trace->threads.count; i++)
        if (thread_computes(trace, &trace->threads.items[i]))
            ARRAY_PUSH(&threads, &trace->threads.items[i]);
    ARRAY_SORT(&threads, by_rank);
    timeline->from_s = seconds_of(span.from_ns - trace->span.from_ns);
    timeline->to_s = seconds_of(span.to_ns - trace->span.from_ns);
    timeline->threads = threads.count;
    timeline->rows = MINIMUM(threads.count, TIMELINE_ROWS);
    for (size_t row = 0; made && row < timeline->rows; row++) {
        const struct thread *thread = threads.items[row * threads.count / timeline->rows];
        timeline->row[row].rank = thread->rank;
        timeline->row[row].thread = thread->index;
        struct painter painter = {span, timeline->row[row].slices, .end_ns = slice_end(span, 0)};
        made = paint_thread(trace, thread, phases, &painter, error);
    }
    ARRAY_FREE(&threads);
    return made;
}

bool timelines_make(const struct trace *trace, const struct focus *focus,
                    const struct phases *phases, struct timelines *timelines, struct error *error)
{
    enum { VISITS = 8 };
    double visits = phases->count ? phases->items[0].bursts / (double)phases->threads : 0;
    int64_t length_ns = focus->window.to_ns - focus->window.from_ns,
            middle_ns = focus->window.from_ns + length_ns / 2;
    bool made = timeline_make(trace, trace->span, phases, &timelines->whole, error);
    if (!made || visits < 3 * VISITS)
        return made;
    struct interval part = {middle_ns,
                            middle_ns + 1 + (int64_t)((double)length_ns * VISITS / visits)};
    return timeline_make(trace, part, phases, &timelines->detail, error);
}
