/* The names and colours of what a timeline shows. */
#ifndef ANALYZER_REPORT_SECTIONS_ACTIVITIES_H
#define ANALYZER_REPORT_SECTIONS_ACTIVITIES_H

#include "analyzer/report/page.h"
#include "analyzer/results/timeline.h"

/* NULL for one that is not drawn. */
const char *activity_name(struct page *page, const struct phases *phases, unsigned activity);
unsigned activity_colour(const struct phases *phases, unsigned activity);

#endif
