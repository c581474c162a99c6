#include "analyzer/results/timeline.h"

void spans_join(span_list *spans)
{
    size_t kept = 0;
    ARRAY_SORT(spans, interval_by_start);
    for (size_t i = 0; i < spans->count; i++) {
        struct interval span = spans->items[i];
        if (kept && intervals_meet(spans->items[kept - 1], span))
            spans->items[kept - 1].to_ns = MAXIMUM(spans->items[kept - 1].to_ns, span.to_ns);
        else if (interval_ns(span) > 0)
            spans->items[kept++] = span;
    }
    spans->count = kept;
}

void timeline_clear(struct timeline *timeline)
{
    FOR_EACH (struct timeline_row, row, &timeline->rows) {
        ARRAY_FREE(&row->parts);
        ARRAY_FREE(&row->slice_ends);
        ARRAY_FREE(&row->events);
        ARRAY_FREE(&row->launches_ns);
    }
    ARRAY_FREE(&timeline->rows);
    ARRAY_FREE(&timeline->spans);
    ARRAY_FREE(&timeline->bounds_ns);
    ARRAY_FREE(&timeline->activities);
    ARRAY_FREE(&timeline->paths);
    ARRAY_FREE(&timeline->collectives);
    ARRAY_FREE(&timeline->messages);
    ARRAY_FREE(&timeline->critical);
    names_free(&timeline->texts);
    names_free(&timeline->shapes);
}
