/* Takes traces through the analyses that a command wants, with one in memory at a time. */
#ifndef ANALYZER_STUDY_STUDY_H
#define ANALYZER_STUDY_STUDY_H

#include "analyzer/metrics/efficiency.h"
#include "analyzer/phases/phases.h"
#include "analyzer/results/run.h"

/* The analyses that can be asked for beside the POP table. */
enum study_part {
    PART_PHASES = 1,
    PART_TIMELINES = 2,
    PART_FINDINGS = 4, /* where the run can be replayed */
    PART_PROFILE = 8,
    PART_WAITS = 16,
    PART_WAITS_IF_POSSIBLE = 32,
};

struct study_request {
    unsigned parts;
    struct resources resources;
    struct analysis_settings analysis;
    enum scaling scaling;
    struct phase_settings phases;
    const char *histogram; /* a feature, or NULL */
    uint64_t most_findings, projected_ranks;
    enum model model;
    struct roof roof;
    bool advises;      /* says so if the main loop would make a better window */
    bool takes_totals; /* a run recorded with --summary gives what it can, and is not refused */
    bool merges;       /* runs of one size are one run with different counters */
};

struct study {
    struct series series;
    const struct study_request *request;
    struct trace *trace; /* the one read last */
    char *path;
};

/* Reads a trace and matches its messages. An error begins with the path. */
struct trace *study_open(const char *path, const struct study_request *request,
                         struct error *error);

/* The study starts zeroed, or with a trace already read and its path. Call study_free even if this
 * fails. The request must outlive the study. */
bool study_run(struct study *study, const struct study_request *request, char *const *paths,
               size_t count, struct error *error);
void study_free(struct study *study);

/* The options that decide what the metrics mean, as they are typed; empty for the defaults. */
void study_describe(const struct study_request *request, char *text, size_t size);

/* titles.c. Fills series->titles, once the series is in its final order. */
void titles_choose(struct series *series);

#endif
