/* The POP table for people, with a column for each run, and the notes under it. */
#include "analyzer/report/sections/sections.h"
#include "common/text.h"

/* The projection counts as one more run. */
static size_t column_count(const struct series *series)
{
    return series->count + (series->projection != NULL);
}

static const struct run *run_in(const struct series *series, size_t column)
{
    return column < series->count ? &series->items[column] : &series->projection->run;
}

static bool is_shown(const struct series *series, enum metric metric)
{
    enum metric_shown when = metric_table[metric].shown;
    bool shown = when == ALWAYS;
    FOR_EACH (const struct run, run, series)
        shown |= (when == IF_POSITIVE && run->values[metric] > 0) ||
                 (when == IF_ASKED && (run->values[metric] > 0 || run->reasons[metric])) ||
                 (when == WITH_IO && !isnan(run->values[metric])) ||
                 (when == WITH_THREADS && run->teams) ||
                 (when == WITH_NODES && run->values[METRIC_NODES] > 1) ||
                 (when == WITH_DEVICES && run->values[METRIC_DEVICES] > 0);
    return shown;
}

/* "4", "4x2" or "4 (7 threads)", with a mark that a note explains. */
static const char *size_text(struct page *page, const struct run *run)
{
    double ranks = run->values[METRIC_RANKS], threads = run->values[METRIC_THREADS];
    const char *mark = run->projected ? "?" : run->complete ? "" : "*";
    if ((threads > ranks || run->teams) && fmod(threads, ranks) == 0)
        return page_format(page, "%.0fx%.0f%s", ranks, threads / ranks, mark);
    return threads > ranks ? page_format(page, "%.0f (%.0f threads)%s", ranks, threads, mark)
                           : page_format(page, "%.0f%s", ranks, mark);
}

static void add_header(struct page *page)
{
    const struct series *series = page->series;
    bool is_hybrid = false;
    PAGE_COLUMNS(page, {NULL, "", UNIT_TEXT});
    for (size_t i = 0; i < column_count(series); i++) {
        const struct run *run = run_in(series, i);
        PAGE_COLUMNS(page, {NULL, run->projected ? run->trace : title_of(series, i), UNIT_AMOUNT,
                            .least_width = 7});
        is_hybrid |= run->values[METRIC_THREADS] > run->values[METRIC_RANKS];
    }
    ARRAY_PUSH(&ARRAY_LAST(&page->blocks)->metric_rows, (struct metric_row){METRIC_NONE});
    page_text(page, is_hybrid ? "Ranks x threads" : "Ranks");
    for (size_t i = 0; i < column_count(series); i++)
        page_text(page, size_text(page, run_in(series, i)));
}

static void add_row(struct page *page, enum metric metric)
{
    const struct series *series = page->series;
    if (!is_shown(series, metric))
        return;
    struct metric_row row = {metric};
    for (enum metric above = metric_table[metric].parent; above; above = metric_table[above].parent)
        row.depth += is_shown(series, above);
    ARRAY_PUSH(&ARRAY_LAST(&page->blocks)->metric_rows, row);
    page_text(page, label_of(series, metric));
    for (size_t i = 0; i < column_count(series); i++)
        PAGE_NUMBERS(page, reported(series, run_in(series, i), metric));
}

static bool all_have_note(const struct series *series, const char *note)
{
    bool have = series->count > 1;
    FOR_EACH (const struct run, run, series)
        have &= names_find(&run->notes, note) != NO_ID;
    return have;
}

static void list_notes(struct page *page, const struct page_block *table, struct names *notes)
{
    const struct series *series = page->series;
    const char *left_out = left_out_text(page);
    if (series->model == MODEL_ADDITIVE)
        lines_add(notes, "Additive model: each loss is a share of the runtime, and those under a "
                         "factor add up to its own.");
    if (model_is_talps(series->model) && is_shown(series, METRIC_OMP_PARALLEL))
        lines_add(notes,
                  "The factors of threads are those of %s, which need a trace with events. They "
                  "count threads that idle while one is in MPI, as the MPI factors do too.",
                  series->model == MODEL_TALP ? "TALP" : "basicanalysis");
    if (*series->scope)
        lines_add(notes, "This is %s alone%s.", series->scope,
                  series->phase ? ", with the MPI calls that follow it" : "");
    if (series->count > 1)
        lines_add(notes, "%s scaling%s, relative to %s%s.",
                  series->scaling == SCALING_WEAK ? "Weak" : "Strong",
                  series->scaling_was_guessed ? " (judged by how the work grows)"
                  : series->has_workloads     ? " (by --workload)"
                                              : "",
                  title_of(series, series->reference),
                  series->scaling == SCALING_WEAK ? "; speedup counts the larger problem" : "");
    if (left_out)
        lines_add(notes, "%s", left_out);
    FOR_EACH (const struct run, run, series) {
        if (run->is_unmatched)
            lines_add(notes,
                      "* Incomplete: --memory was too small to check the messages and clocks.");
        else if (!run->complete)
            lines_add(notes, "* Incomplete: the trace lacks something that these metrics need.");
        for (size_t row = 0; row < table->metric_rows.count; row++)
            if (run->reasons[table->metric_rows.items[row].metric])
                lines_add(notes, "n/a: %s.", run->reasons[table->metric_rows.items[row].metric]);
    }
    if (series->projection)
        lines_add(notes, "? Projected from the other runs, not measured.");
    for (size_t i = 0; i < series->count; i++) {
        for (size_t line = 0; line < series->items[i].notes.count; line++) {
            const char *note = names_text(&series->items[i].notes, line);
            const char *said = without_hint(page, note);
            lines_add(notes, "%s: %s%s",
                      all_have_note(series, note) ? "All runs" : title_of(series, i), said,
                      text_ends(said, ".") ? "" : ".");
        }
    }
}

void pop_table_alone(struct page *page)
{
    page_table(page, NULL, "", SIZE_MAX);
    add_header(page);
    FOR_EACH_FACTOR (factor)
        add_row(page, factor);
    FOR_EACH_LISTED (metric, IN_TABLE)
        add_row(page, metric);
}

void pop_table_section(struct page *page)
{
    pop_table_alone(page);
    struct names notes = {0};
    list_notes(page, ARRAY_LAST(&page->blocks), &notes);
    for (size_t i = 0; i < notes.count; i++)
        page_add(page, BLOCK_NOTE, NULL, page_format(page, "%s", names_text(&notes, i)));
    names_free(&notes);
}
