/* The analyses of one run beside its POP table. */
#ifndef ANALYZER_STUDY_ANALYSES_H
#define ANALYZER_STUDY_ANALYSES_H

#include "analyzer/study/study.h"

/* Adds those that the request asks for to a run that has its table. */
bool study_add_analyses(struct trace *trace, const struct study_request *request, struct run *run,
                        struct error *error);

#endif
