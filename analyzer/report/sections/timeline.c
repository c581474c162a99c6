/* Puts timelines on a page. */
#include "analyzer/report/sections/timeline.h"

#include "analyzer/report/sections/widgets.h"
#include "common/text.h"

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
    return timeline->threads_left_out
               ? page_format(page, "%s The later ranks lack their %zu worker thread%s.", ranks,
                             timeline->threads_left_out, plural(timeline->threads_left_out))
               : ranks;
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

/* The smaller runs come first, and what they do not need goes to the larger. The largest has at
 * least twice the room of any other. */
void timelines_add_data(struct page *page, size_t most_bytes)
{
    const struct series *series = page->series;
    size_t used = 0;
    FOR_EACH (const struct page_block, block, &page->blocks)
        used += block->kind == BLOCK_WIDGET ? strlen(block->picture.data) : 0;
    for (size_t run = 0; run < series->count; run++) {
        if (!series->items[run].timeline)
            continue;
        size_t shares = run + 1 == series->count ? 1 : series->count - run + 1;
        const char *data =
            page_keep(page, timeline_data(page, &series->items[run],
                                          (most_bytes - MINIMUM(used, most_bytes)) / shares));
        used += strlen(data);
        page_add(page, BLOCK_DATA, data_key(page, run), NULL)->picture.data = data;
    }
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
                        "timeline-detail", page_format(page, "A few iterations of %s.", title));
    page->run = NO_RUN;
}
