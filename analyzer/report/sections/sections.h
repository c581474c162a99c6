/* Each section puts the results of one analysis on a page, for all runs of the page's series. One
 * that has nothing to show adds nothing. */
#ifndef ANALYZER_REPORT_SECTIONS_SECTIONS_H
#define ANALYZER_REPORT_SECTIONS_SECTIONS_H

#include "analyzer/report/page.h"
#include "analyzer/results/timeline.h"

struct comparison;
struct simulation_request;
struct simulation_result;
struct summary;

/* runs.c: the runs as programs get them. Call one of these before any other section. */
enum runs_detail {
    RUNS_ALL_METRICS, /* JSON has `runs`, each with all its metrics, and CSV a line for each */
    RUNS_DESCRIBED,   /* JSON has `runs`, each with its name, size and warnings */
    RUNS_SINGLE,      /* those of the one run, at the top of the JSON */
};
void runs_section(struct page *page, enum runs_detail detail);

/* For documents, whose reader has not seen standard error. False if there are none. */
bool warnings_section(struct page *page);

/* Each of these is in the file of its name. */
void pop_table_section(struct page *page);
void scopes_section(struct page *page);
void verdict_section(struct page *page);
void findings_section(struct page *page);
void iterations_section(struct page *page);
void scaling_section(struct page *page);
void phases_section(struct page *page);
void profile_section(struct page *page);
void waits_section(struct page *page);
void summary_section(struct page *page, const struct summary *summary);
void simulation_section(struct page *page, const struct simulation_request *request,
                        const struct simulation_result *result);
void comparison_section(struct page *page, const struct comparison *comparison,
                        const struct names *crossings);

/* pop_table.c: without the notes under it. */
void pop_table_alone(struct page *page);

/* functions.c: parts of the profile. */
void functions_section(struct page *page, size_t run);
void functions_across_runs(struct page *page);

/* node.c */
void regions_section(struct page *page);
void roofline_section(struct page *page);
void energy_section(struct page *page);
void memory_section(struct page *page);

/* phase_pictures.c */
void phase_pictures(struct page *page, size_t run);
void tracking_pictures(struct page *page);
void histogram_section(struct page *page, size_t run);

/* timeline.c draws with gnuplot, and zoomable.c gives the data to the report's script. */
void timeline_pictures(struct page *page, size_t run);
void timelines_section(struct page *page);

/* report.c: all of the HTML report. */
void report_sections(struct page *page);

/* The greatest id of a phase in the series. */
uint32_t last_phase_id(const struct series *series);

/* NULL for one that is not drawn. */
const char *activity_name(struct page *page, const struct phases *phases, unsigned activity);
unsigned activity_colour(const struct phases *phases, unsigned activity);

#endif
