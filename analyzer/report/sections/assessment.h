/* The parts that only the report has. It is an assessment of the largest run of the series. */
#ifndef ANALYZER_REPORT_SECTIONS_ASSESSMENT_H
#define ANALYZER_REPORT_SECTIONS_ASSESSMENT_H

#include "analyzer/report/sections/sections.h"
#include "analyzer/results/findings.h"

/* report.c: all of the report. `notes` is the analyst's text, or "". */
void report_sections(struct page *page, const char *notes);

static inline const struct run *assessed_run(const struct page *page)
{
    return ARRAY_LAST(page->series);
}

/* verdict.c */
void verdict_section(struct page *page);
void conclusions_section(struct page *page);

/* "4 ranks", or "2 ranks of 4 threads". */
const char *size_words(struct page *page, const struct run *run);

/* background.c */
void background_section(struct page *page);

/* The program's name, or else that of the run. */
const char *application_name(struct page *page);

/* focus.c */
void structure_section(struct page *page);
void runtimes_table(struct page *page);

/* low_factors.c. A section for each factor that is low or has a finding, the lowest first, and
 * before them one for the findings about the machine. */
void low_factor_sections(struct page *page);

/* METRIC_NONE if none loses as much as NOTABLE_LOSS. */
enum metric weakest_factor(const struct series *series);
#define NOTABLE_LOSS 0.05

/* The factor in whose section the finding stands; METRIC_NONE for one about the machine. */
enum metric factor_of_finding(const struct run *run, const struct finding *finding);

struct factor_list {
    size_t count;
    enum metric items[METRIC_COUNT];
};

/* The factors that have a section, the lowest first. */
struct factor_list low_factors_of(const struct series *series);

/* Its label within a sentence. */
const char *factor_words(struct page *page, enum metric factor);

/* exhibits.c. The finding under a heading with that key, and what proves it. */
const char *finding_key(struct page *page, size_t run, const struct finding *finding);
void finding_with_exhibit(struct page *page, size_t run, const struct finding *finding);

/* analyst_notes.c. Of the text for a section: all, that before any heading of its own, and the
 * rest. */
enum notes_part { NOTES_ALL, NOTES_OPENING, NOTES_SUBSECTIONS };

/* Adds the parts of the text that stand under a heading with one of these names,
 * which have a '|' after each. With NULL it adds what stands under none that `all_names` has. */
void analyst_notes_add(struct page *page, const char *notes, const char *names,
                       const char *all_names, enum notes_part part);

/* terms.c */
void terms_section(struct page *page);

#endif
