#include "analyzer/phases/refine.h"

#include "analyzer/metrics/useful_time.h"

#define OWN_CLUSTER_SHARE 0.03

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

static bool has_site(const struct stretch *stretch)
{
    return place_site(stretch->before) || place_site(stretch->after);
}

uint32_t refine_split_by_site(struct cells *cells)
{
    stretch_list list = stretches_list(cells);
    const struct stretch *largest[MAX_LABELS + 1] = {0};
    uint32_t labels = MAX_LABELS + 1;
    FOR_EACH (const struct stretch, stretch, &list) {
        if ((double)stretch->time_ns < OWN_CLUSTER_SHARE * (double)cells->placed_ns)
            break;
        const struct stretch *first = largest[stretch->label] ? largest[stretch->label] : stretch;
        /* A stretch that shares an end with the cluster's largest is more likely another way into
         * or out of the same code. */
        bool leaves = stretch->label && has_site(stretch) && stretch->before != first->before &&
                      stretch->after != first->after;
        for (struct cell *cell = cells->items; leaves && cell < ARRAY_END(cells); cell++)
            if (cell->label == stretch->label && cell->before == stretch->before &&
                cell->after == stretch->after)
                cell->label = labels;
        labels += leaves;
        largest[stretch->label] = first;
    }
    ARRAY_FREE(&list);
    return labels_rank(cells, labels, MAX_LABELS);
}

static bool on_different_threads(const struct trace *trace, const struct tally *tally, uint32_t a,
                                 uint32_t b)
{
    uint64_t common = 0;
    for (const struct thread_share *shares = tally->shares;
         shares < tally->shares + trace->threads.count * tally->labels; shares += tally->labels)
        common += MINIMUM(shares[a].bursts, shares[b].bursts);
    return 4 * common <= MINIMUM(tally->totals[a].bursts, tally->totals[b].bursts);
}

static bool have_one_ipc(const struct trace *trace, const struct label_totals *a,
                         const struct label_totals *b)
{
    uint32_t instructions = useful_time_counter(trace, USED_INSTRUCTIONS),
             cycles = useful_time_counter(trace, USED_CYCLES);
    return instructions != NO_ID && cycles != NO_ID &&
           fabs(log((double)a->counters[instructions] / (double)a->counters[cycles] *
                    (double)b->counters[cycles] / (double)b->counters[instructions])) < 0.15;
}

/* Whether `rare` looks like the first bursts of a loop whose other bursts are `usual`: far fewer,
 * and as long. */
static bool leads_into(const struct label_totals *rare, const struct label_totals *usual)
{
    double ratio = (double)rare->time_ns / (double)rare->bursts * (double)usual->bursts /
                   (double)usual->time_ns;
    return 2 * rare->bursts <= usual->bursts && fabs(log(ratio)) < 0.2;
}

static bool are_one_phase(const struct trace *trace, const struct cells *cells,
                          const struct tally *tally, const struct stretch *a,
                          const struct stretch *b)
{
    if (!a || !b || a->after != b->after)
        return false;
    const struct label_totals *of_a = &tally->totals[a->label], *of_b = &tally->totals[b->label];
    if (a->before != b->before)
        return cells->grid.by_site && leads_into(of_a, of_b);
    return (cells->grid.by_site || (has_site(a) && have_one_ipc(trace, of_a, of_b))) &&
           on_different_threads(trace, tally, a->label, b->label);
}

bool refine_join(const struct trace *trace, struct cells *cells, const struct tally *tally)
{
    stretch_list list = stretches_list(cells);
    const struct stretch *largest[MAX_LABELS + 1] = {0};
    uint32_t into[MAX_LABELS + 1] = {0};
    for (size_t i = list.count; i-- > 0;)
        largest[list.items[i].label] = &list.items[i];
    bool joined = false;
    for (uint32_t a = 1; a < tally->labels; a++) {
        into[a] = a;
        for (uint32_t b = 1; b < a && into[a] == a; b++)
            if (are_one_phase(trace, cells, tally, largest[a], largest[b]))
                into[a] = into[b];
        joined |= into[a] != a;
    }
    for (size_t i = 0; i < cells->count; i++)
        cells->items[i].label = into[cells->items[i].label];
    ARRAY_FREE(&list);
    return joined;
}
