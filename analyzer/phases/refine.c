#include "analyzer/phases/refine.h"

static int by_time(const void *left, const void *right)
{
    const struct stretch *a = left, *b = right;
    if (a->time_ns != b->time_ns)
        return COMPARE(b->time_ns, a->time_ns);
    return a->before != b->before ? COMPARE(a->before, b->before)
           : a->after != b->after ? COMPARE(a->after, b->after)
                                  : COMPARE(a->label, b->label);
}

stretch_list stretches_list(const struct cells *cells)
{
    stretch_list list = {0};
    for (size_t i = 0, first = 0; i < cells->count; i++) {
        const struct cell *cell = &cells->items[i];
        if (i && (cell->before != cell[-1].before || cell->after != cell[-1].after))
            first = list.count;
        size_t at = first;
        while (at < list.count && list.items[at].label != cell->label)
            at++;
        if (at == list.count)
            ARRAY_PUSH(&list, (struct stretch){cell->before, cell->after, cell->label, 0});
        list.items[at].time_ns += cell->time_ns;
    }
    ARRAY_SORT(&list, by_time);
    return list;
}

/* Just past the cells that lie between the same places as `first`. */
static struct cell *end_of_stretch(const struct cells *cells, struct cell *first)
{
    struct cell *end = first;
    while (end < ARRAY_END(cells) && end->before == first->before && end->after == first->after)
        end++;
    return end;
}

/* The label with most time among those cells, or 0. Gives its share of their labelled time too. */
static uint32_t main_label(const struct cell *first, const struct cell *end, double *share)
{
    double times_ns[MAX_LABELS + 1] = {0}, all_ns = 0;
    uint32_t label = 0;
    for (const struct cell *cell = first; cell < end; cell++) {
        double time_ns = cell->label ? (double)cell->time_ns : 0;
        times_ns[cell->label] += time_ns;
        all_ns += time_ns;
        label = times_ns[cell->label] > times_ns[label] ? cell->label : label;
    }
    *share = label ? times_ns[label] / all_ns : 0;
    return label;
}

/* A call site without callers may lie in a wrapper, between two calls of which any code can run. */
static bool may_be_in_wrapper(const struct trace *trace, place_id place)
{
    return !place || (place_kind(place) == STEP_CALL &&
                      trace->tree.sites.items[place_site(place)].depth <= 1);
}

uint32_t refine_by_place(const struct trace *trace, struct cells *cells)
{
    uint32_t labels = MAX_LABELS + 1;
    for (struct cell *first = cells->items, *end; first < ARRAY_END(cells); first = end) {
        end = end_of_stretch(cells, first);
        if (!stretch_is_known(first->before, first->after))
            continue;
        /* Between wrappers, clusters of counters stay apart until refine_join has compared them. */
        bool keeps_clusters = !cells->grid.by_site && may_be_in_wrapper(trace, first->before) &&
                              may_be_in_wrapper(trace, first->after);
        double share;
        uint32_t largest = main_label(first, end, &share), fresh[MAX_LABELS + 1] = {0};
        for (struct cell *cell = first; cell < end; cell++) {
            uint32_t *label = &fresh[keeps_clusters && cell->label ? cell->label : largest];
            cell->label = *label = *label ? *label : labels++;
        }
    }
    return labels_rank(cells, labels, MAX_LABELS);
}

void refine_adopt_outliers(struct cells *cells)
{
    for (struct cell *first = cells->items, *end; first < ARRAY_END(cells); first = end) {
        end = end_of_stretch(cells, first);
        double share;
        uint32_t label = main_label(first, end, &share);
        for (struct cell *cell = first; share > 0.9 && cell < end; cell++)
            cell->label = cell->label ? cell->label : label;
    }
}
