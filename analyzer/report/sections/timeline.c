/* Puts timelines on a page. */
#include "analyzer/report/sections/timeline.h"

#include "analyzer/report/sections/widgets.h"
#include "common/text.h"

/* Only the largest runs of a series have room in an HTML file. */
static bool has_room(const struct page *page, size_t run)
{
    enum { MOST_TIMELINES = 10 };
    return page->series->items[run].timeline && run + MOST_TIMELINES >= page->series->count;
}

static const char *data_key(struct page *page, size_t run)
{
    return page_format(page, "events-%zu", run + 1);
}

const char *timeline_omissions(struct page *page, const struct timeline *timeline)
{
    const char *ranks = timeline->ranks < timeline->ranks_asked
                            ? page_format(page, " It has %zu of the %zu ranks, spread evenly.",
                                          timeline->ranks, timeline->ranks_asked)
                            : "";
    const char *threads =
        timeline->threads_left_out
            ? page_format(page, " The later ranks lack their %zu worker thread%s.",
                          timeline->threads_left_out, plural(timeline->threads_left_out))
            : "";
    const char *streams =
        timeline->streams_left_out
            ? page_format(page,
                          " Each rank has only its busiest streams, which leaves out %zu row%s.",
                          timeline->streams_left_out, plural(timeline->streams_left_out))
            : "";
    return page_format(page, "%s%s%s", ranks, threads, streams);
}

void timeline_show(struct page *page, size_t run, const struct timeline_view *view,
                   const char *name, const char *caption)
{
    caption = page_format(page, "%s%s", caption,
                          timeline_omissions(page, page->series->items[run].timeline));
    if (!page->is_interactive) {
        timeline_figure(page, &page->series->items[run], view, name, caption);
        return;
    }
    if (!has_room(page, run)) {
        page_add(page, BLOCK_NOTE, NULL, "The timeline is left out, to keep this file small.");
        return;
    }
    json_t *data = json_begin();
    json_merge(data, json_pack("{ss s[II] si sb sb}", "data", data_key(page, run), "time",
                               (json_int_t)view->time.from_ns, (json_int_t)view->time.to_ns,
                               "colouring", (int)view->colouring, "messages", view->has_messages,
                               "critical", view->has_critical_path));
    if (interval_ns(view->marked) > 0)
        json_object_set_new(data, "marked",
                            json_pack("[IIi]", (json_int_t)view->marked.from_ns,
                                      (json_int_t)view->marked.to_ns, (int)view->marked_row));
    page_widget(page, "timeline", data, caption);
}

/* Adds the run's events in at most room / shares bytes, and gives the room that is left. */
static size_t add_data(struct page *page, size_t run, size_t room, double shares)
{
    if (!has_room(page, run))
        return room;
    const char *data = page_keep(
        page, timeline_data(page, &page->series->items[run], (size_t)((double)room / shares)));
    page_add(page, BLOCK_DATA, data_key(page, run), NULL)->picture.data = data;
    return room - MINIMUM(strlen(data), room);
}

/* The largest run may take two thirds of the room. The others share the rest, and what a small one
 * does not need goes to the next. */
void timelines_add_data(struct page *page, size_t most_bytes)
{
    size_t largest = page->series->count - 1, room = most_bytes;
    FOR_EACH (const struct page_block, block, &page->blocks)
        room -= block->kind == BLOCK_WIDGET ? MINIMUM(strlen(block->picture.data), room) : 0;
    room = add_data(page, largest, room, largest ? 1.5 : 1);
    for (size_t run = 0; run < largest; run++)
        room = add_data(page, run, room, (double)(largest - run));
}

void timeline_pictures(struct page *page, size_t run)
{
    const struct run *own = &page->series->items[run];
    const char *title = title_of(page->series, run);
    if (!own->timeline)
        return;
    page->run = run;
    timeline_figure(page, own, &(struct timeline_view){own->timeline->span, BY_PHASE}, "timeline",
                    page_format(page, "The whole of %s.", title));
    if (interval_ns(own->timeline->typical) > 0)
        timeline_figure(page, own, &(struct timeline_view){own->timeline->typical, BY_PHASE},
                        "timeline-detail", page_format(page, "A short stretch of %s.", title));
    page->run = NO_RUN;
}
