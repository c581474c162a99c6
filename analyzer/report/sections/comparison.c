/* What `compare` says: a table of changes for each size, and the thresholds that were crossed. */
#include "analyzer/results/comparison.h"
#include "analyzer/report/sections/sections.h"
#include "analyzer/report/value.h"
#include "common/text.h"

#include <math.h>

static const char *const verdicts[] = {"same", "noise", "better", "worse", "changed"};

static const char *mean_text(struct page *page, struct statistics runs, enum unit unit)
{
    struct quantity_text mean = value_text(runs.mean, unit);
    return runs.count > 1 ? page_format(page, "%s \xC2\xB1 %s", mean.text,
                                        value_text(runs.deviation, unit).text)
                          : page_format(page, "%s", mean.text);
}

/* A host that waits more for its device, or less, is neither better nor worse for that. */
static const char *verdict_word(const struct change *change)
{
    bool is_judged = change->verdict == VERDICT_BETTER || change->verdict == VERDICT_WORSE;
    return verdicts[is_judged && factor_is_within(change->metric, METRIC_HOST_PARALLEL)
                        ? VERDICT_CHANGED
                        : change->verdict];
}

static const char *verdict_text(const struct change *change)
{
    if (change->verdict == VERDICT_SAME)
        return NULL;
    if (change->old.count > 0 && change->fresh.count > 0)
        return verdict_word(change);
    /* A phase comes and goes with the code. A metric that one side lacks was only not measured. */
    return change->metric ? "not measured" : change->old.count > 0 ? "gone" : "new";
}

static void add_row(struct page *page, const struct change *change)
{
    double points = 100 * (change->fresh.mean - change->old.mean),
           percent = points / change->old.mean;
    if (change->metric)
        page_text(page, change->label);
    page_text(page, mean_text(page, change->old, change->unit));
    page_text(page, mean_text(page, change->fresh, change->unit));
    page_text(page, !isfinite(percent)                ? NULL
                    : change->unit == UNIT_EFFICIENCY ? page_format(page, "%+.1f points", points)
                                                      : page_format(page, "%+.1f%%", percent));
    page_text(page, verdict_text(change));
    if (!change->metric)
        page_text(page, change->label);
}

static const char *size_text(struct page *page, double ranks, double threads)
{
    return page_format(page, "%.0f rank%s%s", ranks, plural((size_t)ranks),
                       threads > ranks ? page_format(page, " with %.0f threads", threads) : "");
}

static const char *heading(struct page *page, const struct change *change)
{
    const char *old = size_text(page, change->old_ranks, change->old_threads),
               *fresh = size_text(page, change->ranks, change->threads);
    return page_format(page, "%s, %.0f old and %.0f new run%s",
                       strcmp(old, fresh) ? page_format(page, "From %s to %s", old, fresh) : fresh,
                       change->old.count, change->fresh.count, plural((size_t)change->fresh.count));
}

static void add_for_people(struct page *page, const struct comparison *comparison)
{
    for (const struct change *change = comparison->changes.items, *last = NULL;
         change < ARRAY_END(&comparison->changes); last = change++) {
        if (!change->paired)
            continue;
        if (!last || !last->metric != !change->metric || last->ranks != change->ranks ||
            last->threads != change->threads) {
            page_table(page, NULL,
                       change->metric ? heading(page, change) : "Time of a core in each phase",
                       SIZE_MAX);
            if (change->metric)
                PAGE_COLUMNS(page, {NULL, "Metric", UNIT_TEXT});
            PAGE_COLUMNS(page, {NULL, "Old", UNIT_AMOUNT}, {NULL, "New", UNIT_AMOUNT},
                         {NULL, "Change", UNIT_AMOUNT}, {NULL, "Verdict", UNIT_TEXT});
            if (!change->metric)
                PAGE_COLUMNS(page, {NULL, "Phase", UNIT_TEXT});
        }
        if (!change->redundant)
            add_row(page, change);
    }
}

static void add_for_programs(struct page *page, const struct comparison *comparison)
{
    page_table(page, "changes", NULL, 0);
    PAGE_COLUMNS(page, {"figure", NULL, UNIT_TEXT}, {"phase", NULL, UNIT_TEXT},
                 {"verdict", NULL, UNIT_TEXT}, {"ranks", NULL, UNIT_COUNT},
                 {"threads", NULL, UNIT_COUNT}, {"old", NULL, UNIT_AMOUNT},
                 {"new", NULL, UNIT_AMOUNT}, {"change", NULL, UNIT_SHARE},
                 {"old_deviation", NULL, UNIT_AMOUNT}, {"new_deviation", NULL, UNIT_AMOUNT},
                 {"old_runs", NULL, UNIT_COUNT}, {"new_runs", NULL, UNIT_COUNT});
    FOR_EACH (const struct change, change, &comparison->changes) {
        if (!change->paired)
            continue;
        page_text(page, change->metric ? metric_table[change->metric].key : "phase_time_s");
        page_text(page, change->metric ? NULL : change->label);
        page_text(page, verdict_word(change));
        PAGE_NUMBERS(page, change->ranks, change->threads, change->old.mean, change->fresh.mean,
                     change->fresh.mean / change->old.mean - 1, change->old.deviation,
                     change->fresh.deviation, change->old.count, change->fresh.count);
    }
}

static void add_lines(struct page *page, const char *key, const char *opening, unsigned audience,
                      const struct names *lines)
{
    for (size_t i = 0; i < lines->count; i++)
        PAGE_SAY(page, "%s: %s.", opening, names_text(lines, i))->audience = audience;
    page_table(page, key, NULL, 0);
    PAGE_COLUMNS(page, {"message", NULL, UNIT_TEXT});
    for (size_t i = 0; i < lines->count; i++)
        page_text(page, names_text(lines, i));
}

void comparison_section(struct page *page, const struct comparison *comparison,
                        const struct names *crossings)
{
    add_for_programs(page, comparison);
    add_lines(page, "crossed", "Failed", FOR_ALL, crossings);
    add_for_people(page, comparison);
    PAGE_SAY(page, "%s",
             comparison->has_repetitions
                 ? "Values are means with their standard deviations. Noise is "
                   "a difference that the spread explains, at 95% confidence."
                 : "With one run on each side, noise cannot be told from "
                   "change. Give repeated runs, with commas between.");
    add_lines(page, "warnings", "Warning", FOR_DOCUMENTS, &comparison->warnings);
}
