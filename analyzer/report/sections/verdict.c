/* The report's first words and its last: how well the largest run does, what limits it, and what to
 * change. */
#include "analyzer/report/sections/assessment.h"
#include "analyzer/report/value.h"
#include "analyzer/results/phases.h"
#include "common/text.h"

#define POOR_EFFICIENCY 0.8 /* POP's bar, below which the heat map is red */

const char *size_words(struct page *page, const struct run *run)
{
    size_t ranks = (size_t)run->values[METRIC_RANKS], threads = (size_t)run->values[METRIC_THREADS];
    const char *text = page_format(page, "%zu rank%s", ranks, plural(ranks));
    if (threads > ranks)
        text = threads % ranks ? page_format(page, "%s with %zu threads in all", text, threads)
                               : page_format(page, "%s of %zu threads", text, threads / ranks);
    else if (ARRAY_LAST(page->series)->values[METRIC_THREADS] >
             ARRAY_LAST(page->series)->values[METRIC_RANKS])
        text = page_format(page, "%s of 1 thread", text);
    const struct core_sharing *sharing = &run->background.sharing;
    return !sharing->threads                ? text
           : run->values[METRIC_NODES] == 1 ? page_format(page, "%s sharing %zu core%s", text,
                                                          sharing->cores, plural(sharing->cores))
                                            : page_format(page, "%s sharing cores", text);
}

/* Whether a finding about the measurement, or a note, begins with those words. */
static bool states_doubt(const struct run *run, const char *doubt)
{
    bool does = false;
    for (size_t i = 0; run->findings && i < run->findings->count; i++)
        does |= run->findings->items[i].always_shown &&
                text_starts(run->findings->items[i].message, doubt);
    for (size_t i = 0; i < run->notes.count; i++)
        does |= text_starts(names_text(&run->notes, i), doubt);
    return does;
}

struct doubts {
    struct page *page;
    struct names said;
    size_t count;
};

/* One that a larger run has too is not said again. */
static struct page_block *add_doubt(struct doubts *doubts, size_t run, const char *text)
{
    enum { MOST_SAID = 6 };
    struct page *page = doubts->page;
    size_t runs = 0;
    if (names_add(&doubts->said, text) < doubts->count || ++doubts->count > MOST_SAID)
        return NULL;
    FOR_EACH (const struct run, other, page->series)
        runs += names_find(&other->warnings, text) != NO_ID;
    text = without_hint(page, text);
    struct page_block *block =
        PAGE_SAY(page, "%s%s: %s%s", title_of(page->series, run),
                 runs > 1 ? page_format(page, " and %zu more", runs - 1) : "", text,
                 text_ends(text, ".") ? "" : ".");
    block->is_warning = true;
    return block;
}

static void add_doubts_of(struct doubts *doubts, size_t index)
{
    struct page *page = doubts->page;
    const struct run *run = &page->series->items[index];
    for (size_t i = 0; run->findings && i < run->findings->count; i++) {
        const struct finding *finding = &run->findings->items[i];
        struct page_block *block =
            finding->always_shown ? add_doubt(doubts, index, finding->message) : NULL;
        if (block && run == assessed_run(page))
            page_link(block, finding_key(page, index, finding), "See the evidence");
    }
    for (size_t i = 0; i < run->notes.count; i++)
        if (text_starts(names_text(&run->notes, i), IN_DOUBT))
            add_doubt(doubts, index, names_text(&run->notes, i));
    if (run->background.sharing.threads && !states_doubt(run, IN_DOUBT))
        add_doubt(doubts, index,
                  page_format(page, IN_DOUBT ", as it has %s", size_words(page, run)));
    if (!run->complete && !run->warnings.count)
        add_doubt(doubts, index, "the trace is incomplete");
    for (size_t i = 0; i < run->warnings.count; i++)
        if (!states_doubt(run, MACHINE_WAS_BUSY) ||
            !text_ends(names_text(&run->warnings, i), BY_PREEMPTIONS))
            add_doubt(doubts, index, names_text(&run->warnings, i));
}

static void add_doubts(struct page *page)
{
    struct doubts doubts = {page};
    size_t first = page->blocks.count;
    for (size_t run = page->series->count; run-- > 0;)
        add_doubts_of(&doubts, run);
    if (page->blocks.count > first)
        page->blocks.items[first].headline = "Read these figures with care";
    if (doubts.count > page->blocks.count - first) {
        size_t more = doubts.count - (page->blocks.count - first);
        struct page_block *block = PAGE_SAY(page, "And %zu more warning%s.", more, plural(more));
        block->is_warning = true;
        page_link(block, "recording", "See all");
    }
    names_free(&doubts.said);
}

/* Above 100%, global efficiency is no share of the time. */
static const char *global_words(struct page *page, double global, const char *whose)
{
    return global > 1.005
               ? page_format(page,
                             "global efficiency is %s, as the same work takes less time than in "
                             "the smaller run",
                             percent_text(global).text)
               : page_format(page, "%s of %s time is well spent", percent_text(global).text, whose);
}

/* Global and parallel efficiency would count the waiting for a device as time well spent. */
static const char *result_with_devices(struct page *page, const char *text)
{
    const struct run *reference = series_reference(page->series);
    const double *values = assessed_run(page)->values;
    size_t devices = (size_t)values[METRIC_DEVICES];
    if (assessed_run(page) != reference && isfinite(values[METRIC_SPEEDUP]))
        text = page_format(page, "%s, a speedup of %.1f over %s%s", text, values[METRIC_SPEEDUP],
                           size_words(page, reference),
                           page->series->scaling == SCALING_WEAK ? " (counting the larger problem)"
                                                                 : "");
    text = page_format(page, "%s. %s for %s of the time", text,
                       devices > 1 ? page_format(page, "Its %zu devices compute", devices)
                                   : "Its device computes",
                       percent_text(values[METRIC_DEVICE_PARALLEL]).text);
    if (!isnan(values[METRIC_HOST_PARALLEL]))
        text = page_format(page,
                           "%s, and the host for %s. Of the host's time%s, %s goes into launching "
                           "work or waiting for it",
                           text, percent_text(values[METRIC_HOST_PARALLEL]).text,
                           assessed_run(page)->runs_by_devices ? "" : " outside MPI",
                           percent_text(1 - values[METRIC_OFFLOAD]).text);
    size_t without = assessed_run(page)->ranks_without_devices;
    return without
               ? page_format(page, "%s. No device gets work from %zu of the ranks.", text, without)
               : page_format(page, "%s.", text);
}

static const char *result_text(struct page *page, bool leaves_out)
{
    const struct series *series = page->series;
    const struct run *reference = series_reference(series), *run = assessed_run(page);
    const double *first = reference->values, *last = run->values;
    const char *whose = last[METRIC_THREADS] > last[METRIC_RANKS] ? "the threads'"
                        : last[METRIC_RANKS] > 1                  ? "the ranks'"
                                                                  : "its";
    const char *text = page_format(page, "On %s, %s takes %s", size_words(page, run),
                                   *series->scope ? series->scope
                                   : leaves_out   ? "the analyzed part of the run"
                                                  : "the run",
                                   quantity_time(last[METRIC_RUNTIME]).text);
    if (last[METRIC_DEVICES] > 0)
        return result_with_devices(page, text);
    if (last[METRIC_THREADS] > first[METRIC_THREADS] &&
        isfinite(last[METRIC_SPEEDUP] * last[METRIC_GLOBAL]))
        return page_format(page,
                           "%s, a speedup of %.1f over %s%s where %.1f would be ideal, and %s.",
                           text, last[METRIC_SPEEDUP], size_words(page, reference),
                           series->scaling == SCALING_WEAK ? " (counting the larger problem)" : "",
                           last[METRIC_THREADS] / first[METRIC_THREADS],
                           global_words(page, last[METRIC_GLOBAL], whose));
    return isnan(last[METRIC_PARALLEL])
               ? page_format(page, "%s.", text)
               : page_format(page, "%s, and %s of %s time goes into computing.", text,
                             percent_text(last[METRIC_PARALLEL]).text, whose);
}

static void say_result(struct page *page)
{
    const char *left_out = left_out_text(page);
    const struct run *run = assessed_run(page);
    bool is_part = left_out || run->trace_s > 1.005 * run->values[METRIC_RUNTIME];
    PAGE_SAY(page, "%s%s%s", result_text(page, is_part), left_out ? " " : "",
             left_out ? left_out : "");
}

static void say_limit(struct page *page)
{
    const struct run *run = assessed_run(page);
    enum metric weakest = weakest_factor(page->series);
    bool has_finding = false;
    if (!weakest) {
        PAGE_SAY(page, "No single factor%s costs more than %.0f%%.%s",
                 isnan(run->values[METRIC_TRANSFER]) ? " that could be measured" : "",
                 100 * NOTABLE_LOSS,
                 run->values[METRIC_DEVICES] > 0
                     ? " The hosts' waiting costs nothing while the devices work."
                     : "");
        return;
    }
    for (size_t i = 0; run->findings && i < run->findings->count; i++)
        has_finding |= factor_of_finding(run, &run->findings->items[i]) == weakest;
    page_link(PAGE_SAY(page, "The weakest factor is %s, at %s, which is %s%s",
                       factor_words(page, weakest),
                       percent_text(reported(page->series, run, weakest)).text,
                       metric_table[weakest].explanation + strlen("It is "),
                       has_finding || !run->findings ? "" : " No single fix was found for it."),
              metric_table[weakest].key, "See where it loses");
}

static void say_projection(struct page *page)
{
    const struct projection *projection = page->series->projection;
    if (!projection || !projection->factors.count)
        return;
    const struct projected_factor *limit = projection->factors.items;
    double global = projection->run.values[METRIC_GLOBAL];
    const char *lead = isnan(global)
                           ? ""
                           : page_format(page, "global efficiency %s %s, and ",
                                         global < POOR_EFFICIENCY ? "falls to a poor" : "is",
                                         percent_text(global).text);
    page_link(PAGE_SAY(page, "Projected to %.0f ranks, %sthe limit is %s, at about %s.",
                       projection->run.values[METRIC_RANKS], lead,
                       factor_words(page, limit->metric),
                       percent_text(reported(page->series, &projection->run, limit->metric)).text),
              "scaling", "See the projection");
}

/* Beside a function, a phase that has the name of another would mislead. */
static const char *phase_words(struct page *page, const struct finding *finding)
{
    if (!finding->label || page->series->phase)
        return "";
    const struct phase *phase = &assessed_run(page)->phases->items[finding->label - 1];
    return !*finding->function || strcmp(finding->function, phase->name) == 0
               ? page_format(page, " (phase %u)", phase->id)
               : "";
}

/* Without a function, a short location tells findings of one kind apart. */
static const char *where_words(struct page *page, const struct finding *finding)
{
    if (*finding->function)
        return page_format(page, " in %s", kernel_brief(page, finding->function, 100));
    return *finding->location && strlen(finding->location) <= 60 &&
                   !text_starts(finding->location, "from ")
               ? page_format(page, " at %s", finding->location)
               : "";
}

/* Gives how many findings ask for a change. */
static size_t list_fixes(struct page *page, size_t most)
{
    const struct run *run = assessed_run(page);
    size_t count = 0;
    for (size_t i = 0; run->findings && i < run->findings->count; i++) {
        const struct finding *finding = &run->findings->items[i];
        if (finding->always_shown || count++ >= most)
            continue;
        const char *text = page_format(page, "%s%s%s: a fix would save about %s.",
                                       finding->kind->title, where_words(page, finding),
                                       phase_words(page, finding), saving_text(page, run, finding));
        page_link(page_add(page, BLOCK_ITEM, NULL, text),
                  finding_key(page, page->series->count - 1, finding), "See the evidence");
    }
    return count;
}

void verdict_section(struct page *page)
{
    enum { MOST_FIXES = 3 };
    add_doubts(page);
    say_result(page);
    say_limit(page);
    say_projection(page);
    if (list_fixes(page, MOST_FIXES) > MOST_FIXES)
        page_link(page_add(page, BLOCK_ITEM, NULL, "There are smaller ones."), "findings",
                  "See all");
}

static void say_factors(struct page *page)
{
    const struct run *run = assessed_run(page);
    const char *list = "";
    struct factor_list low = low_factors_of(page->series);
    FOR_EACH (const enum metric, factor, &low)
        if (reported(page->series, run, *factor) < 1 - NOTABLE_LOSS)
            list = page_format(page, "%s%s%s (%s)", list, *list ? ", " : "",
                               factor_words(page, *factor),
                               percent_text(reported(page->series, run, *factor)).text);
    enum metric top = run->values[METRIC_DEVICES] > 0 ? METRIC_DEVICE_PARALLEL
                      : run != series_reference(page->series) && !isnan(run->values[METRIC_GLOBAL])
                          ? METRIC_GLOBAL
                          : METRIC_PARALLEL;
    double efficiency = run->values[top];
    if (!isnan(efficiency))
        PAGE_SAY(page,
                 "On %s, %s is %s, which is %s the %.0f%% that POP takes for acceptable.%s%s%s",
                 size_words(page, run), factor_words(page, top), percent_text(efficiency).text,
                 efficiency < POOR_EFFICIENCY ? "below" : "not below", 100 * POOR_EFFICIENCY,
                 *list ? " Time is lost above all through " : "", list, *list ? "." : "");
}

void conclusions_section(struct page *page)
{
    const struct run *run = assessed_run(page);
    const char *left_out = left_out_text(page);
    if (states_doubt(run, IN_DOUBT) || !run->complete)
        PAGE_SAY(page, "The warnings at the top put these figures in doubt. Settle those before "
                       "acting on the rest.");
    say_factors(page);
    if (left_out)
        page_add(page, BLOCK_PARAGRAPH, NULL, left_out);
    say_projection(page);
    if (!run->findings) {
        PAGE_SAY(page, "No fixes were sought.");
        return;
    }
    size_t first = page->blocks.count;
    PAGE_SAY(
        page,
        "These fixes would pay most. Each saving is that of its fix alone, so they do not add up.");
    if (!list_fixes(page, SIZE_MAX))
        page_cut(page, first);
    if (!run->findings->count)
        say_no_findings(page, page->series->count - 1);
}
