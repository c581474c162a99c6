/* Takes traces through the analyses that a command wants, with one in memory at a time. */
#ifndef ANALYZER_STUDY_STUDY_H
#define ANALYZER_STUDY_STUDY_H

#include "analyzer/metrics/efficiency.h"
#include "analyzer/phases/phases.h"
#include "analyzer/results/run.h"
#include "analyzer/timeline/timeline.h"

/* The analyses that can be asked for beside the POP table. */
enum study_part {
    PART_PHASES = 1,
    PART_TIMELINES = 2,
    PART_FINDINGS = 4, /* where the run can be replayed */
    PART_PROFILE = 8,
    PART_WAITS = 16,
    PART_WAITS_IF_POSSIBLE = 32,
};

enum scope_kind { PER_PHASE, PER_REGION };

struct study_request {
    unsigned parts;
    struct resources resources;
    struct analysis_settings analysis;
    const struct window_request *windows; /* NULL, or one for each trace in place of that there */
    size_t window_count;
    const double *workloads; /* NULL, or one for each trace */
    const char *reference;   /* a path or a title; NULL for the smallest run */
    enum scaling scaling;
    uint64_t phase;  /* the id of the only phase to analyze, or 0 */
    bool has_scopes; /* each main phase or region gets a table too */
    enum scope_kind per;
    struct phase_settings phases;
    struct timeline_request timeline;
    bool maps_ranks;       /* see struct profile_request */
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
    /* With --phase: the same runs as a whole. Each trace gets that phase marked as it is read. */
    const struct series *whole;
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

/* Makes it the one trace in memory, with its messages matched. An error begins with the path. */
struct trace *study_trace(struct study *study, const char *path, struct error *error);

/* scopes.c. Fills series->scopes, once the series is complete. */
bool scopes_add(struct study *study, struct error *error);

/* Names the series after the phase of `whole` with that id. False if a run lacks the phase. */
bool scope_name_phase(struct series *series, const struct series *whole, uint32_t id,
                      struct error *error);
void scope_name_region(struct series *series, const char *name);

/* Warns in `series` if that phase of `whole` splits or merges between the runs. */
void scope_warn_of_kin(struct series *series, uint32_t id, const struct series *whole);

/* titles.c. Fills series->titles, once the series is in its final order. */
void titles_choose(struct series *series);

#endif
