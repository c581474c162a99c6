/* A finding in the report, with the values, plots and timeline that prove it. */
#include "analyzer/report/sections/assessment.h"
#include "analyzer/report/sections/timeline.h"
#include "analyzer/report/value.h"
#include "analyzer/results/phases.h"
#include "analyzer/results/profile.h"
#include "common/text.h"

const char *finding_key(struct page *page, size_t run, const struct finding *finding)
{
    size_t number = (size_t)(finding - page->series->items[run].findings->items) + 1;
    return run + 1 == page->series->count
               ? page_format(page, "finding-%zu", number)
               : page_format(page, "run-%zu-finding-%zu", run + 1, number);
}

static void add_values(struct page *page, const struct exhibit *exhibit)
{
    page_table(page, NULL, "", SIZE_MAX);
    PAGE_COLUMNS(page, {NULL, "", UNIT_TEXT}, {NULL, "", UNIT_KEYWORD});
    for (size_t i = 0; i < exhibit->value_count; i++) {
        page_text(page, exhibit->values[i].label);
        page_text(page, exhibit->values[i].text);
    }
    if (exhibit->note)
        page_add(page, BLOCK_NOTE, NULL, exhibit->note);
}

/* Of functions with one name, that with most time. */
static const struct function_profile *function_named(const struct run *run, const char *name)
{
    const struct function_profile *found = NULL;
    FOR_EACH (const struct function_profile, function, &run->profile->code.functions)
        if (strcmp(function->name, name) == 0 &&
            (!found || function->inclusive.time_ns > found->inclusive.time_ns))
            found = function;
    return found;
}

static void plot_function(struct page *page, const struct run *run, const struct finding *finding,
                          struct rank_values values, const char *key)
{
    const struct profile *profile = run->profile;
    const struct function_profile *function = function_named(run, finding->function);
    /* The profile sums all OpenMP constructs of one kind, and the finding is about one of them. */
    if (!function || !function->by_cell || text_starts(function->name, "!$omp") ||
        (profile->code.from_samples && function->inclusive.samples < LEAST_SAMPLES))
        return;
    float *times_s = allocate(profile->side, sizeof *times_s);
    for (size_t cell = 0; cell < profile->side; cell++)
        times_s[cell] = function->by_cell[cell].inclusive_s;
    values = (struct rank_values){
        "Time in the function", UNIT_SECONDS,       times_s, profile->side, profile->ranks_per_cell,
        values.blamed,          values.blamed_count};
    rank_plot(
        page, &values, page_format(page, "%s-function", key),
        page_format(page,
                    "Useful time in %s and what it calls, over all threads of each rank, from "
                    "every caller and in every phase%s.",
                    finding->function,
                    profile->code.from_samples
                        ? page_format(page, ", estimated from %s samples",
                                      value_text(function->inclusive.samples, UNIT_COUNT).text)
                        : ""));
    free(times_s);
}

static void plot_ranks(struct page *page, const struct run *run, const struct finding *finding,
                       const char *key)
{
    const struct exhibit *exhibit = &finding->exhibit;
    size_t ranks = (size_t)run->values[METRIC_RANKS];
    struct rank_values values = {exhibit->by_rank_label, exhibit->by_rank_unit, .count = ranks,
                                 .ranks_per_value = 1};
    if (ranks == 1)
        return;
    if (finding->rank_count && finding->rank_count < ranks) {
        values.blamed = &run->findings->ranks.items[finding->first_rank];
        values.blamed_count = finding->rank_count;
    }
    if (exhibit->by_rank_label) {
        values.items = &run->findings->by_rank.items[exhibit->first_by_rank];
        rank_plot(page, &values, page_format(page, "%s-ranks", key),
                  page_format(page, "%s, by rank.", values.label));
    }
    if (exhibit->subject.kind != SUBJECT_CALL && finding->kind->ground == ON_WORK)
        plot_function(page, run, finding, values, key);
}

static void add_phase_by_run(struct page *page, uint32_t id)
{
    const struct series *series = page->series;
    page_table(page, NULL, page_format(page, "Phase %u, per rank or thread", id), SIZE_MAX);
    PAGE_COLUMNS(page, {NULL, "Run", UNIT_TEXT}, {NULL, "Time", UNIT_SECONDS},
                 {NULL, "Instructions", UNIT_AMOUNT}, {NULL, "IPC", UNIT_RATIO});
    FOR_EACH (const struct run, run, series) {
        const struct phase *phase = phases_with_id(run->phases, id);
        double threads = run->values[METRIC_THREADS];
        if (!phase)
            continue;
        page_text(page, title_of(series, (size_t)(run - series->items)));
        PAGE_NUMBERS(page, phase->time_s / threads, phase->instructions / threads,
                     phase->instructions / phase->cycles);
    }
}

static void add_function_by_run(struct page *page, const char *name)
{
    const struct series *series = page->series;
    page_table(
        page, NULL,
        page_format(page, "All of %s, from every caller and with any time off the core", name),
        SIZE_MAX);
    PAGE_COLUMNS(page, {NULL, "Run", UNIT_TEXT}, {NULL, "Per rank or thread", UNIT_SECONDS},
                 {NULL, "Over all", UNIT_SECONDS});
    FOR_EACH (const struct run, run, series) {
        const struct function_profile *function = function_named(run, name);
        if (!function)
            continue;
        page_text(page, title_of(series, (size_t)(run - series->items)));
        PAGE_NUMBERS(page, function->inclusive.time_ns / 1e9 / run->values[METRIC_THREADS],
                     function->inclusive.time_ns / 1e9);
    }
}

static void add_table(struct page *page, const struct run *run, const struct finding *finding,
                      const char *key)
{
    enum exhibit_table table = finding->exhibit.table;
    if (table == SHOWS_SMALL_MESSAGES || table == SHOWS_LARGE_MESSAGES)
        sizes_table(page, run->profile, table == SHOWS_SMALL_MESSAGES ? 0 : SMALL_MESSAGE_BYTES,
                    table == SHOWS_SMALL_MESSAGES ? SMALL_MESSAGE_BYTES : INFINITY,
                    page_format(page, "%s-sizes", key));
    else if (table == SHOWS_FILES)
        files_table(page, run->profile);
    else if (table == SHOWS_PHASE_BY_RUN)
        add_phase_by_run(page, run->phases->items[finding->label - 1].id);
    else if (table == SHOWS_FUNCTION_BY_RUN)
        add_function_by_run(page, finding->function);
}

static void show_instance(struct page *page, size_t run, const struct exhibit *exhibit,
                          const char *key)
{
    static const char *const subjects[] = {[SUBJECT_CALL] = "call",
                                           [SUBJECT_BURST] = "stretch",
                                           [SUBJECT_REGION] = "visit",
                                           [SUBJECT_PHASE] = "burst",
                                           [SUBJECT_WORK] = "work on the device"};
    if (interval_ns(exhibit->view) <= 0)
        return;
    const struct timeline_row *row = &page->series->items[run].timeline->rows.items[exhibit->row];
    bool is_call = exhibit->subject.kind == SUBJECT_CALL;
    struct timeline_view view = {exhibit->view,     is_call ? BY_CALL : BY_PHASE,
                                 is_call,           false,
                                 exhibit->instance, exhibit->row};
    timeline_show(page, run, &view, page_format(page, "%s-instance", key),
                  page_format(page, "One instance: the framed %s of rank %d takes %s%s.",
                              subjects[exhibit->subject.kind], row->rank,
                              quantity_time(seconds_of(interval_ns(exhibit->instance))).text,
                              is_call ? ", with any waiting" : ""));
}

void finding_with_exhibit(struct page *page, size_t index, const struct finding *finding)
{
    const struct run *run = &page->series->items[index];
    const char *key = finding_key(page, index, finding);
    page_add(page, BLOCK_PARAGRAPH, key, finding_message(page, run, finding))->headline =
        finding_headline(page, run, finding);
    add_values(page, &finding->exhibit);
    add_table(page, run, finding, key);
    plot_ranks(page, run, finding, key);
    show_instance(page, index, &finding->exhibit, key);
}
