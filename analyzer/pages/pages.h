/* Each function puts the results of one analysis on a page, for all runs of its series. */
#ifndef ANALYZER_PAGES_PAGES_H
#define ANALYZER_PAGES_PAGES_H

#include "analyzer/render/page.h"

/* Nothing for runs whose window is not one of iterations. */
void iterations_page(struct page *page);

void phases_page(struct page *page);
void phase_pictures(struct page *page, size_t run);
void tracking_pictures(struct page *page);
void timeline_pictures(struct page *page, size_t run);
void histogram_page(struct page *page, size_t run);

/* The greatest id of a phase in the series. */
uint32_t last_phase_id(const struct series *series);

#endif
