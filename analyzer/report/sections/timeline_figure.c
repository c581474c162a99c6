/* A timeline as gnuplot draws it: a box for each event, or where those are too many or not held, a
 * stack of boxes for each column of time. */
#include "analyzer/report/chart.h"
#include "analyzer/report/sections/timeline.h"
#include "common/quantity.h"

enum { MOST_BOXES = 30000, MOST_COLUMNS = 600, MOST_LINES = 5000, MOST_LABELS = 32 };

typedef ARRAY(struct chart_point) point_list;

struct drawing {
    const struct timeline *timeline;
    struct interval time;
    int64_t origin_ns; /* of the axis */
    struct legend legend;
    point_list *boxes; /* by legend entry */
    size_t columns;    /* 0 if each event is drawn */
    double *shares;    /* of the row at hand, by column and entry */
    struct chart chart;
};

static double x_of(const struct drawing *drawing, int64_t time_ns)
{
    return seconds_of(CLAMP(time_ns, drawing->time.from_ns, drawing->time.to_ns) -
                      drawing->origin_ns);
}

static bool is_in_view(const struct drawing *drawing, struct interval time)
{
    return time.from_ns < drawing->time.to_ns && time.to_ns > drawing->time.from_ns;
}

/* `top` and `bottom` are shares of the row's height. */
static void add_box(struct drawing *drawing, size_t entry, size_t row, double from, double to,
                    double top, double bottom)
{
    double height = drawing->timeline->rows.count > 128 ? 1 : 0.88;
    struct chart_point box = {from, (double)row + (top - 0.5) * height, to,
                              (double)row + (bottom - 0.5) * height};
    if (drawing->boxes[entry].count) {
        struct chart_point *last = ARRAY_LAST(&drawing->boxes[entry]);
        if (last->to_x == box.x && last->y == box.y && last->to_y == box.to_y) {
            last->to_x = box.to_x;
            return;
        }
    }
    ARRAY_PUSH(&drawing->boxes[entry], box);
}

static void add_time(struct drawing *drawing, size_t row, struct interval time, uint32_t activity,
                     double share)
{
    size_t entry = drawing->legend.entry_of[activity];
    if (!is_in_view(drawing, time))
        return;
    if (!drawing->columns) {
        add_box(drawing, entry, row, x_of(drawing, time.from_ns), x_of(drawing, time.to_ns), 0, 1);
        return;
    }
    double scale = (double)drawing->columns / (double)interval_ns(drawing->time),
           from = fmax((double)(time.from_ns - drawing->time.from_ns) * scale, 0),
           to = (double)(time.to_ns - drawing->time.from_ns) * scale;
    for (size_t column = (size_t)from; column < drawing->columns && (double)column < to; column++)
        drawing->shares[column * drawing->legend.entries.count + entry] +=
            share * (fmin(to, (double)column + 1) - fmax(from, (double)column));
}

/* Heights are rounded, so that a column has few boxes and neighbours can join. Where they round up
 * varies from place to place, so that a slight but steady share gets its part of the area. The two
 * factors are irrational numbers, whose multiples spread evenly between 0 and 1. */
static void stack_columns(struct drawing *drawing, size_t row)
{
    double steps = drawing->timeline->rows.count > 128 ? 4 : 24, *share = drawing->shares,
           from = x_of(drawing, drawing->time.from_ns),
           width = seconds_of(interval_ns(drawing->time)) / (double)drawing->columns;
    for (size_t column = 0; column < drawing->columns; column++) {
        double sum = 0,
               offset = 0.01 + 0.98 * fmod(0.618034 * (double)column + 0.754878 * (double)row, 1);
        for (size_t entry = 0; entry < drawing->legend.entries.count; entry++) {
            double top = floor(sum * steps + offset) / steps,
                   bottom = floor((sum += *share) * steps + offset) / steps;
            *share++ = 0;
            if (bottom > top)
                add_box(drawing, entry, row, from + (double)column * width,
                        from + (double)(column + 1) * width, top, fmin(bottom, 1));
        }
    }
}

static void draw_row(struct drawing *drawing, size_t index, bool is_held)
{
    const struct timeline *timeline = drawing->timeline;
    const struct timeline_row *row = &timeline->rows.items[index];
    const int64_t *bounds_ns = timeline->bounds_ns.items;
    for (size_t i = 0; is_held && i < row->events.count; i++)
        add_time(drawing, index, row->events.items[i].time,
                 timeline_shape(timeline, row->events.items[i].shape)->activity_id, 1);
    for (size_t slice = 0, i = 0; !is_held && slice < row->slice_ends.count; slice++)
        for (; i < row->slice_ends.items[slice]; i++)
            add_time(drawing, index, (struct interval){bounds_ns[slice], bounds_ns[slice + 1]},
                     row->parts.items[i].activity, row->parts.items[i].share);
    if (drawing->columns)
        stack_columns(drawing, index);
}

static bool holds(const struct timeline *timeline, struct interval time)
{
    bool does = timeline->holds_all;
    FOR_EACH (const struct interval, span, &timeline->spans)
        does |= span->from_ns <= time.from_ns && time.to_ns <= span->to_ns;
    return does;
}

/* Gives over how long a time it sums; 0 if it does not. */
static double draw_rows(struct drawing *drawing)
{
    const struct timeline *timeline = drawing->timeline;
    bool is_held = holds(timeline, drawing->time);
    size_t events = 0, slices = 0, entries = drawing->legend.entries.count;
    FOR_EACH (const struct timeline_row, row, &timeline->rows)
        FOR_EACH (const struct timeline_event, event, &row->events)
            events += is_in_view(drawing, event->time);
    for (const int64_t *bound = timeline->bounds_ns.items;
         bound + 1 < ARRAY_END(&timeline->bounds_ns); bound++)
        slices += is_in_view(drawing, (struct interval){bound[0], bound[1]});
    if (!is_held || events > MOST_BOXES)
        drawing->columns =
            CLAMP(MOST_BOXES / 3 / timeline->rows.count, (size_t)32, (size_t)MOST_COLUMNS);
    drawing->boxes = allocate(entries, sizeof *drawing->boxes);
    drawing->shares = allocate(drawing->columns * entries, sizeof *drawing->shares);
    for (size_t row = 0; row < timeline->rows.count; row++)
        draw_row(drawing, row, is_held);
    for (size_t entry = 0; entry < entries; entry++) {
        chart_series(&drawing->chart, drawing->legend.entries.items[entry].name,
                     drawing->legend.entries.items[entry].colour, MARK_BOXES);
        FOR_EACH (const struct chart_point, box, &drawing->boxes[entry])
            chart_add(&drawing->chart, *box);
        ARRAY_FREE(&drawing->boxes[entry]);
    }
    free(drawing->boxes);
    free(drawing->shares);
    size_t parts = is_held ? drawing->columns : MINIMUM(drawing->columns, MAXIMUM(slices, 1));
    return parts ? seconds_of(interval_ns(drawing->time)) / (double)parts : 0;
}

/* The part of a line between two rows that lies in view. */
static void add_line(struct drawing *drawing, struct interval time, double from_row, double to_row)
{
    double length_ns = fmax((double)interval_ns(time), 1), slope = (to_row - from_row) / length_ns;
    if (intervals_meet(time, drawing->time))
        CHART_ADD(&drawing->chart, x_of(drawing, time.from_ns),
                  from_row + slope * (double)MAXIMUM(drawing->time.from_ns - time.from_ns, 0),
                  x_of(drawing, time.to_ns),
                  to_row - slope * (double)MAXIMUM(time.to_ns - drawing->time.to_ns, 0));
}

/* Gives a sentence if they are left out, and else "". */
static const char *draw_messages(struct drawing *drawing)
{
    const struct timeline *timeline = drawing->timeline;
    size_t count = 0;
    FOR_EACH (const struct timeline_message, message, &timeline->messages)
        count += message->sender != NO_ID && intervals_meet(message->time, drawing->time);
    if (count > MOST_LINES || !holds(timeline, drawing->time))
        return " Messages are too many to draw.";
    if (!timeline->has_messages)
        return " Messages could not be matched.";
    chart_series(&drawing->chart, "message", CHART_INK, MARK_STROKES);
    FOR_EACH (const struct timeline_message, message, &timeline->messages)
        if (message->sender != NO_ID)
            add_line(drawing, message->time, message->sender, message->receiver);
    return "";
}

/* The row of the thread that launched that work; NO_ID if it has none. */
static uint32_t launching_row(const struct timeline *timeline, size_t row,
                              const struct timeline_event *event)
{
    const struct event_shape *shape = timeline_shape(timeline, event->shape);
    const struct timeline_row *rows = timeline->rows.items;
    uint64_t thread = shape->transfers[shape->transfer_count - 1].bytes;
    for (size_t i = row; i-- > 0 && rows[i].rank == rows[row].rank;)
        if (!rows[i].stream && rows[i].thread == thread)
            return (uint32_t)i;
    return NO_ID;
}

/* From the entry into each launch to the start of its work. Gives how many meet the view. */
static size_t follow_launches(struct drawing *drawing, bool draws)
{
    const struct timeline *timeline = drawing->timeline;
    size_t count = 0;
    for (size_t index = 0; index < timeline->rows.count; index++) {
        const struct timeline_row *row = &timeline->rows.items[index];
        for (size_t i = 0; i < row->launches_ns.count; i++) {
            struct interval time = {row->launches_ns.items[i], row->events.items[i].time.from_ns};
            if (time.from_ns == NO_TIME || !intervals_meet(time, drawing->time))
                continue;
            count++;
            uint32_t host = draws ? launching_row(timeline, index, &row->events.items[i]) : NO_ID;
            if (host != NO_ID)
                add_line(drawing, time, host, (double)index);
        }
    }
    return count;
}

static const char *draw_launches(struct drawing *drawing)
{
    size_t count = follow_launches(drawing, false);
    if (!count)
        return "";
    if (count > MOST_LINES || !holds(drawing->timeline, drawing->time))
        return " Launches are too many to draw.";
    chart_series(&drawing->chart, "launch", 0x6A3FB5, MARK_STROKES);
    follow_launches(drawing, true);
    return "";
}

static const char *draw_critical_path(struct drawing *drawing)
{
    const struct timeline *timeline = drawing->timeline;
    size_t count = 0;
    FOR_EACH (const struct critical_stretch, stretch, &timeline->critical)
        count += intervals_meet(stretch->time, drawing->time);
    if (!count || count > MOST_LINES ||
        !(timeline->has_whole_path || holds(timeline, drawing->time)))
        return count ? " The critical path is too intricate to draw."
                     : " No critical path is known here.";
    chart_series(&drawing->chart, "critical path", 0xD7191C, MARK_BOLD_STROKES);
    FOR_EACH (const struct critical_stretch, stretch, &timeline->critical) {
        add_line(drawing, stretch->time, stretch->row, stretch->row);
        if (stretch > timeline->critical.items && stretch[-1].time.to_ns == stretch->time.from_ns)
            add_line(drawing, (struct interval){stretch->time.from_ns, stretch->time.from_ns},
                     stretch[-1].row, stretch->row);
    }
    return "";
}

static void draw_mark(struct drawing *drawing, const struct timeline_view *view)
{
    double top = view->marked_row - 0.5, bottom = view->marked_row + 0.5;
    chart_series(&drawing->chart, "the instance", CHART_INK, MARK_BOLD_STROKES);
    add_line(drawing, view->marked, top, top);
    add_line(drawing, view->marked, bottom, bottom);
    add_line(drawing, (struct interval){view->marked.from_ns, view->marked.from_ns}, top, bottom);
    add_line(drawing, (struct interval){view->marked.to_ns, view->marked.to_ns}, top, bottom);
}

static const char *stream_label(struct page *page, const struct timeline *timeline,
                                const struct timeline_row *row)
{
    return page_format(page, "%d %s%s", row->rank,
                       page_shorten(page, names_text(&timeline->texts, row->stream), 16),
                       row->level ? " +" : "");
}

static void label_rows(struct page *page, struct drawing *drawing)
{
    const struct timeline *timeline = drawing->timeline;
    size_t stride = 1;
    bool has_threads = false;
    while (timeline->rows.count > stride * MOST_LABELS)
        stride *= 2;
    FOR_EACH (const struct timeline_row, row, &timeline->rows)
        has_threads |= row->thread > 0;
    for (size_t i = 0; i < timeline->rows.count; i += stride) {
        const struct timeline_row *row = &timeline->rows.items[i];
        ARRAY_PUSH(&drawing->chart.labels,
                   (struct chart_label){NAN, (double)i,
                                        row->stream ? stream_label(page, timeline, row)
                                        : has_threads
                                            ? page_format(page, "%d.%u", row->rank, row->thread)
                                            : page_format(page, "%d", row->rank)});
    }
    drawing->chart.axes[1] = (struct axis){has_threads ? "Rank.thread" : "Rank", UNIT_COUNT,
                                           SCALE_ROWS, -0.5, (double)timeline->rows.count - 0.5};
}

void timeline_figure(struct page *page, const struct run *run, const struct timeline_view *view,
                     const char *name, const char *caption)
{
    const struct timeline *timeline = run->timeline;
    struct interval time = view->time;
    struct drawing drawing = {
        timeline, time, interval_ns(time) < time.from_ns / 10000 ? time.from_ns : 0,
        legend_make(page, run, view->colouring),
        .chart = {page, .wide = true,
                  .height_pt = CLAMP(90 + 16 * (double)timeline->rows.count, 150, 480),
                  .title = view->title}};
    double summed_s = draw_rows(&drawing);
    const char *lacks = view->has_messages ? draw_messages(&drawing) : "";
    if (view->has_messages)
        lacks = page_format(page, "%s%s", lacks, draw_launches(&drawing));
    if (view->has_critical_path)
        lacks = page_format(page, "%s%s", lacks, draw_critical_path(&drawing));
    if (interval_ns(view->marked) > 0)
        draw_mark(&drawing, view);
    label_rows(page, &drawing);
    const char *label = drawing.origin_ns
                            ? page_format(page, "Time after %.9f s", seconds_of(time.from_ns))
                            : "Time";
    if (summed_s > 0)
        label = page_format(page, "%s (summed over each %s)", label, quantity_time(summed_s).text);
    drawing.chart.axes[0] =
        (struct axis){page_format(page, "%s%s%s", label, *lacks ? "." : "", lacks), UNIT_SECONDS,
                      SCALE_TIGHT, x_of(&drawing, time.from_ns), x_of(&drawing, time.to_ns)};
    chart_finish(&drawing.chart, name, caption);
    legend_free(&drawing.legend);
}
