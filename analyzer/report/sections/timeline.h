/* How a timeline gets onto a page: as a figure, or as the data of the viewer. */
#ifndef ANALYZER_REPORT_SECTIONS_TIMELINE_H
#define ANALYZER_REPORT_SECTIONS_TIMELINE_H

#include "analyzer/report/page.h"
#include "analyzer/results/timeline.h"

enum colouring { BY_CALL, BY_PHASE, BY_FUNCTION, BY_LENGTH, COLOURINGS };

#define COLOURING_NAMES "call|phase|function|length"

/* What is shown, or in the viewer shown at first. */
struct timeline_view {
    struct interval time;
    enum colouring colouring;
    bool has_messages, has_critical_path;
    struct interval marked; /* an instance to point at in that row, unless it is empty */
    uint32_t marked_row;
    const char *title; /* of a figure, or NULL */
};

/* The analyzed window, coloured by what takes most of it. */
static inline struct timeline_view overview_of(const struct run *run)
{
    return (struct timeline_view){run->timeline->window,
                                  run->values[METRIC_MPI_PARALLEL] < 0.5 ? BY_CALL : BY_PHASE};
}

struct legend_entry {
    const char *name;
    unsigned colour, on_dark;
};

/* timeline_legend.c. The entries are in the order in which sums are stacked. */
struct legend {
    ARRAY(struct legend_entry) entries;
    uint32_t *entry_of; /* by activity */
};

struct legend legend_make(struct page *page, const struct run *run, enum colouring colouring);
void legend_free(struct legend *legend);

/* timeline_figure.c */
void timeline_figure(struct page *page, const struct run *run, const struct timeline_view *view,
                     const char *name, const char *caption);

/* timeline_data.c. As JSON of about `most_bytes` at most, which the caller frees. */
char *timeline_data(struct page *page, const struct run *run, size_t most_bytes);

/* timeline.c. The viewer if the page is interactive, and else a figure of that name. */
void timeline_show(struct page *page, size_t run, const struct timeline_view *view,
                   const char *name, const char *caption);

/* Adds the data for all viewers of the page. With that of its other widgets, it has `most_bytes`.
 */
void timelines_add_data(struct page *page, size_t most_bytes);

/* Says which ranks, threads and streams have no rows, and gives "" if all have. */
const char *timeline_omissions(struct page *page, const struct timeline *timeline);

/* The figures "timeline" and "timeline-detail" of the run. */
void timeline_pictures(struct page *page, size_t run);

#endif
