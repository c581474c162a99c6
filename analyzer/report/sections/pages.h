/* Each function puts the results of one analysis on a page, for all runs of its series. */
#ifndef ANALYZER_REPORT_SECTIONS_PAGES_H
#define ANALYZER_REPORT_SECTIONS_PAGES_H

#include "analyzer/report/writers/page.h"

/* Nothing for runs whose window is not one of iterations. */
void iterations_page(struct page *page);

void scaling_page(struct page *page);
void regions_page(struct page *page);
void roofline_page(struct page *page);
void energy_page(struct page *page);
void memory_page(struct page *page);
void findings_page(struct page *page);
void profile_page(struct page *page);
void waits_page(struct page *page);

struct simulation_request;
struct simulation_result;
void simulation_page(struct page *page, const struct simulation_request *request,
                     const struct simulation_result *result);

void report_page(struct page *page);
void verdict_page(struct page *page);
void timelines_page(struct page *page);

/* False if there are none. */
bool warnings_page(struct page *page);

struct comparison;
void comparison_page(struct page *page, const struct comparison *comparison,
                     const struct names *crossings, bool is_document);

void phases_page(struct page *page);
void phase_pictures(struct page *page, size_t run);
void tracking_pictures(struct page *page);
void timeline_pictures(struct page *page, size_t run);
void histogram_page(struct page *page, size_t run);

/* The greatest id of a phase in the series. */
uint32_t last_phase_id(const struct series *series);

#endif
