/* Each section puts the results of one analysis on a page, for all runs of the page's series. One
 * that has nothing to show adds nothing. */
#ifndef ANALYZER_REPORT_SECTIONS_SECTIONS_H
#define ANALYZER_REPORT_SECTIONS_SECTIONS_H

#include "analyzer/report/page.h"

struct comparison;
struct finding;
struct phase;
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

/* A warning or a note. In a report it lacks any last clause that names an option to use. */
const char *without_hint(struct page *page, const char *line);

/* For documents, whose reader has not seen standard error. False if there are none. */
bool warnings_section(struct page *page);

/* Each of these is in the file of its name. */
void pop_table_section(struct page *page);
void scopes_section(struct page *page);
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

/* The rest are parts of sections, most of which the report also uses elsewhere. */

/* pop_table.c: without the notes under it. */
void pop_table_alone(struct page *page);

/* focus.c. What the window leaves out of the largest run, as sentences; NULL if that is little. */
const char *left_out_text(struct page *page);

/* findings.c */
const char *finding_message(struct page *page, const struct run *run,
                            const struct finding *finding);
const char *saving_text(struct page *page, const struct run *run, const struct finding *finding);
const char *finding_headline(struct page *page, const struct run *run,
                             const struct finding *finding);
void say_no_findings(struct page *page, size_t run);

/* profile.c. The second has the sizes from `from_bytes` and below `below_bytes`. */
void files_table(struct page *page, const struct profile *profile);
void sizes_table(struct page *page, const struct profile *profile, double from_bytes,
                 double below_bytes, const char *picture_name);

/* functions.c */
void functions_section(struct page *page, size_t run);
void functions_table(struct page *page, const struct profile *profile);
void functions_across_runs(struct page *page);

/* kernels.c */
void kernels_section(struct page *page, const struct profile *profile);
void devices_table(struct page *page, const struct profile *profile, const char *key);

/* The name in at most that many bytes. A longer one loses its lists of parameters, and then its
 * middle, as it is often the end that tells one instance of a template from another. */
const char *kernel_brief(struct page *page, const char *name, size_t most);
#define KERNEL_BRIEF_BYTES 100

/* waits.c */
void waits_sites_table(struct page *page, const struct waits *waits, size_t shown_rows);

/* phases.c. The second says where the largest run loses computation scalability. */
void phases_table(struct page *page, const struct phases *phases, bool has_places);
void phases_losses(struct page *page);

/* "phase 2: solve", or "phase 2: near exchange" if only the calls around it give it a name. */
const char *phase_title(struct page *page, const struct phase *phase);

/* The greatest id of a phase in the series. */
uint32_t last_phase_id(const struct series *series);

/* node.c */
void regions_section(struct page *page);
void regions_table(struct page *page, const struct run *run, const char *title);
void roofline_section(struct page *page);
void energy_section(struct page *page);
void memory_section(struct page *page);

/* phase_pictures.c */
void phase_pictures(struct page *page, size_t run);
void tracking_pictures(struct page *page);
void histogram_section(struct page *page, size_t run);

/* matrix.c */
void matrix_picture(struct page *page, size_t run);

/* flame.c */
void flame_picture(struct page *page, const struct profile *profile);

/* rank_map.c */
void rank_map_picture(struct page *page, const struct run *run);

struct rank_values {
    const char *label;
    enum unit unit;
    const float *items; /* NAN for a rank that does not count */
    size_t count, ranks_per_value;
    const uint32_t *blamed; /* ranks */
    size_t blamed_count;
};

void rank_plot(struct page *page, const struct rank_values *values, const char *name,
               const char *caption);

#endif
