/* The names and colours of what a timeline shows. */
#ifndef ANALYZER_PAGES_ACTIVITIES_H
#define ANALYZER_PAGES_ACTIVITIES_H

#include "analyzer/render/page.h"
#include "analyzer/timeline.h"

/* NULL for one that is not drawn. */
const char *activity_name(struct page *page, const struct phases *phases, unsigned activity);
unsigned activity_colour(const struct phases *phases, unsigned activity);

#endif
