/* Finds what is wrong with a run. Each kind of finding (kinds.def) proposes candidates: a fix in
 * words, and the same fix as a change to the replay. Those whose replay saves enough become
 * findings. */
#ifndef ANALYZER_FINDINGS_FINDINGS_H
#define ANALYZER_FINDINGS_FINDINGS_H

#include "analyzer/results/findings.h"
#include "simulator/replay/replay.h"

/* Makes run->findings, with those that one run shows. The run must have its phases. If --memory is
 * too small for that, it adds a warning instead.
 *
 * `others` are tasks without lanes that are to share its replay, which has an eager limit of 0. It
 * is emptied if they have been done. */
bool findings_diagnose(const struct trace *trace, struct run *run, struct replay_pass *others,
                       struct error *error);

/* For a summary, which cannot be replayed: adds the findings about the measurement as notes. */
void findings_doubt_totals(const struct trace *trace, struct run *run);

/* Whether comparing the run with the smaller ones suggests a fix, whose replay needs the run's
 * trace again. */
bool findings_have_trends(const struct series *series, struct run *run);
bool findings_add_trends(const struct trace *trace, const struct series *series, struct run *run,
                         struct error *error);

/* Sorts them, and keeps those that are always shown and as many others as make `most`. */
void findings_rank(struct findings *findings, size_t most);

#endif
