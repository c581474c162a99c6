/* Takes one run through the analyses, in an order that keeps the cores busy. */
#ifndef ANALYZER_STUDY_ANALYSES_H
#define ANALYZER_STUDY_ANALYSES_H

#include "analyzer/study/study.h"

/* efficiency_analyze. If its replay leaves a core free, the phases are found beside it. */
bool study_make_table(const struct trace *trace, const struct study_request *request,
                      const struct analysis_settings *settings, struct run *run,
                      struct error *error);

/* Adds the analyses that the request asks for to a run that has its table. */
bool study_add_analyses(struct trace *trace, const struct study_request *request, struct run *run,
                        struct error *error);

#endif
