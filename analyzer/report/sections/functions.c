/* The functions of the profile: their times, the call tree, and the runs side by side. */
#include "analyzer/report/sections/sections.h"
#include "analyzer/report/value.h"
#include "analyzer/results/profile.h"

#include <math.h>

enum { SHOWN = 12, SHOWN_BRANCHES = 30 };

static double samples_of(const struct function_times *code, struct sampled_time time)
{
    return code->from_samples ? time.samples : NAN;
}

static bool is_evident(const struct function_times *code, struct sampled_time time)
{
    return code->from_samples ? time.samples >= LEAST_SAMPLES : time.time_ns > 0;
}

/* The time in no known function has no samples to rest on. */
static bool is_worth_showing(const struct function_times *code, struct sampled_time own)
{
    return is_evident(code, own) || (own.samples == 0 && own.time_ns > 0.02 * code->all.time_ns);
}

static bool names_any(const struct function_times *code)
{
    FOR_EACH (const struct function_profile, function, &code->functions)
        if (is_evident(code, function->exclusive))
            return true;
    return false;
}

static void add_numbers(struct page *page, const struct function_times *code,
                        const struct function_profile *function)
{
    PAGE_NUMBERS(page, function->exclusive.time_ns / code->all.time_ns,
                 function->exclusive.time_ns / 1e9, function->inclusive.time_ns / 1e9,
                 samples_of(code, function->exclusive), function->load_balance);
}

static void add_all_functions(struct page *page, const struct function_times *code)
{
    page_table(page, "functions", NULL, 0);
    PAGE_COLUMNS(page, {"share", NULL, UNIT_SHARE}, {"exclusive_s", NULL, UNIT_SECONDS},
                 {"inclusive_s", NULL, UNIT_SECONDS}, {"samples", NULL, UNIT_COUNT},
                 {"load_balance", NULL, UNIT_EFFICIENCY}, {"inclusive_samples", NULL, UNIT_COUNT},
                 {"name", NULL, UNIT_TEXT}, {"location", NULL, UNIT_TEXT},
                 {"caller", NULL, UNIT_TEXT});
    FOR_EACH (const struct function_profile, function, &code->functions) {
        add_numbers(page, code, function);
        PAGE_NUMBERS(page, samples_of(code, function->inclusive));
        page_literal(page, function->name);
        page_text(page, function->location);
        page_text(page, function->caller);
    }
}

void functions_table(struct page *page, const struct profile *profile)
{
    const struct function_times *code = &profile->code;
    if (!names_any(code))
        return;
    page_table(page, NULL,
               code->from_samples
                   ? page_format(page, "Useful time by function, over all ranks, from %s samples",
                                 value_text(code->all.samples, UNIT_COUNT).text)
                   : "Useful time by instrumented function or region, over all ranks",
               SHOWN);
    PAGE_COLUMNS(page, {NULL, "Share", UNIT_SHARE}, {NULL, "Exclusive", UNIT_SECONDS},
                 {NULL, "Inclusive", UNIT_SECONDS}, {NULL, "Samples", UNIT_COUNT},
                 {NULL, "Balance", UNIT_EFFICIENCY},
                 {NULL, "Function", UNIT_TEXT, .names_row = true});
    FOR_EACH (const struct function_profile, function, &code->functions) {
        if (!is_worth_showing(code, function->exclusive))
            continue;
        add_numbers(page, code, function);
        if (function->caller)
            page_text(page, page_format(page, "%s, under %s", function->name, function->caller));
        else if (*function->location && !strstr(function->name, function->location))
            page_text(page, page_format(page, "%s (%s)", function->name, function->location));
        else
            page_text(page, function->name);
    }
}

/* People get it only where it says more than the functions, because those have no names. */
static void add_sources(struct page *page, const struct function_times *code)
{
    size_t evident = 0;
    while (evident < MINIMUM(code->sources.count, (size_t)SHOWN) &&
           is_evident(code, code->sources.items[evident].time))
        evident++;
    page_table(page, "sources", code->lacks_symbols ? "Useful time by binary or source file" : NULL,
               evident);
    PAGE_COLUMNS(page, {"share", "Share", UNIT_SHARE}, {"exclusive_s", "Exclusive", UNIT_SECONDS},
                 {"samples", "Samples", UNIT_COUNT},
                 {"name", "File", UNIT_TEXT, .names_row = true});
    FOR_EACH (const struct source_profile, source, &code->sources) {
        PAGE_NUMBERS(page, source->time.time_ns / code->all.time_ns, source->time.time_ns / 1e9,
                     source->time.samples);
        page_text(page, source->name);
    }
    if (code->lacks_symbols && evident)
        PAGE_SAY(
            page,
            "A function without a symbol is named by its binary and its start. To get names, "
            "record a binary that is not stripped, or install its debug file before recording.");
}

static void say_limits(struct page *page, const struct run *run)
{
    const struct function_times *code = &run->profile->code;
    double covered = code->all.time_ns / 1e9 / run->values[METRIC_USEFUL_TOTAL];
    if (*code->note)
        PAGE_SAY(page, "Sampling %s.", code->note);
    if (!code->functions.count && !*code->note)
        PAGE_SAY(page, "No function is named, as there are no samples or regions in the window.");
    if (!code->functions.count)
        return;
    if (!names_any(code))
        PAGE_SAY(page, "No function is named, as none has %d of the %s samples.", LEAST_SAMPLES,
                 value_text(code->all.samples, UNIT_COUNT).text);
    else if (code->from_samples && code->unknown_ns > 0.05 * code->all.time_ns)
        PAGE_SAY(page,
                 "%s of useful time has no samples. They are taken only on a CPU, so threads were "
                 "then %sasleep, reading or writing files, or waiting for a core.",
                 value_text(code->unknown_ns / code->all.time_ns, UNIT_SHARE).text,
                 *code->note ? "left out, " : "");
    if (covered < 0.95)
        PAGE_SAY(page,
                 "The functions are those of the first %s of useful time, where the events end.",
                 value_text(covered, UNIT_SHARE).text);
}

static void add_whole_tree(struct page *page, const struct function_times *code)
{
    page_table(page, "call_tree", NULL, 0);
    PAGE_COLUMNS(page, {"depth", NULL, UNIT_COUNT}, {"inclusive_s", NULL, UNIT_SECONDS},
                 {"exclusive_s", NULL, UNIT_SECONDS}, {"inclusive_samples", NULL, UNIT_COUNT},
                 {"name", NULL, UNIT_TEXT});
    FOR_EACH (const struct tree_row, row, &code->tree) {
        PAGE_NUMBERS(page, row->depth, row->inclusive.time_ns / 1e9, row->exclusive.time_ns / 1e9,
                     samples_of(code, row->inclusive));
        page_literal(page, row->name);
    }
}

static bool is_shown(const struct function_times *code, const struct tree_row *row)
{
    return row->inclusive.time_ns >= 0.03 * code->all.time_ns && is_evident(code, row->inclusive);
}

/* Whether nearly all the time of the row is in its first child, which follows it. */
static bool passes_on(const struct function_times *code, const struct tree_row *row)
{
    return row + 1 < ARRAY_END(&code->tree) && row[1].depth > row->depth &&
           is_shown(code, row + 1) &&
           row->inclusive.time_ns - row[1].inclusive.time_ns < 0.03 * code->all.time_ns;
}

/* For people, a chain of functions that only pass their time on is one line, with the last one's
 * time. */
static void add_main_branches(struct page *page, const struct function_times *code)
{
    id_array open = {0}; /* the depths in the tree of the lines above */
    page_table(page, NULL, "Call tree, by share of useful time", SHOWN_BRANCHES);
    ARRAY_LAST(&page->blocks)->keeps_order = true;
    PAGE_COLUMNS(page, {NULL, "Inclusive", UNIT_SHARE}, {NULL, "Exclusive", UNIT_SHARE},
                 {NULL, "Samples", UNIT_COUNT}, {NULL, "Function", UNIT_TEXT, .names_row = true});
    FOR_EACH (const struct tree_row, row, &code->tree) {
        const struct tree_row *first = row;
        if (!is_shown(code, row))
            continue;
        while (open.count && *ARRAY_LAST(&open) >= row->depth)
            open.count--;
        while (passes_on(code, row))
            row++;
        const char *line = "";
        for (size_t i = 0; i < open.count; i++)
            line = page_format(page, "%s. ", line);
        for (const struct tree_row *at = first; at <= row; at++)
            if (at == first || at + 2 > row || row - first == 3)
                line = page_format(page, "%s%s%s", line, at->name, at < row ? " > " : "");
            else if (at == first + 1)
                line = page_format(page, "%s... > ", line);
        PAGE_NUMBERS(page, row->inclusive.time_ns / code->all.time_ns,
                     row->exclusive.time_ns / code->all.time_ns, samples_of(code, row->inclusive));
        page_text(page, line);
        ARRAY_PUSH(&open, row->depth);
    }
    ARRAY_FREE(&open);
}

void functions_section(struct page *page, size_t index)
{
    const struct run *run = &page->series->items[index];
    add_all_functions(page, &run->profile->code);
    functions_table(page, run->profile);
    say_limits(page, run);
    add_sources(page, &run->profile->code);
    add_whole_tree(page, &run->profile->code);
    add_main_branches(page, &run->profile->code);
}

void functions_across_runs(struct page *page)
{
    const struct series *series = page->series;
    struct names names = {0};
    for (size_t place = 0; place < SHOWN; place++) {
        for (size_t run = series->count; run-- > 0;) {
            const struct function_times *code = &series->items[run].profile->code;
            if (place < code->functions.count &&
                is_worth_showing(code, code->functions.items[place].exclusive))
                names_add(&names, code->functions.items[place].name);
        }
    }
    page_table(page, NULL, "Exclusive useful time by function, over all ranks", SHOWN);
    PAGE_COLUMNS(page, {NULL, "Function", UNIT_TEXT});
    page_run_columns(page, UNIT_SECONDS);
    for (size_t name = 0; name < names.count; name++) {
        page_text(page, names_text(&names, name));
        FOR_EACH (const struct run, run, series) {
            const struct function_times *code = &run->profile->code;
            struct sampled_time sum = {0};
            FOR_EACH (const struct function_profile, function, &code->functions)
                if (strcmp(function->name, names_text(&names, name)) == 0)
                    sampled_time_add(&sum, function->exclusive);
            PAGE_NUMBERS(page, is_worth_showing(code, sum) ? sum.time_ns / 1e9 : NAN);
        }
    }
    names_free(&names);
}
