/* The analyses that add up where a run's time goes. Each fills a zeroed result. */
#ifndef ANALYZER_PROFILE_PROFILE_H
#define ANALYZER_PROFILE_PROFILE_H

#include "analyzer/results/profile.h"
#include "analyzer/results/summary.h"
#include "analyzer/results/timeline.h"
#include "analyzer/results/waits.h"

/* profile.c */
bool profile_make(const struct trace *trace, const struct focus *focus, struct profile *profile,
                  struct error *error);

/* waits.c. It keeps its intermediate results within the trace's memory budget. */
bool waits_find(struct trace *trace, const struct focus *focus, struct waits *waits,
                struct error *error);

/* timeline.c */
bool timelines_make(const struct trace *trace, const struct focus *focus,
                    const struct phases *phases, struct timelines *timelines, struct error *error);

/* summary.c. Call summary_free even if it fails. */
bool summary_make(const struct trace *trace, const char *path, struct summary *summary,
                  struct error *error);
void summary_free(struct summary *summary);

#endif
