/* How time is spread over the ranks: a map of the main functions, and a plot of one quantity. */
#include "analyzer/report/chart.h"
#include "analyzer/report/sections/sections.h"
#include "analyzer/report/sections/widgets.h"
#include "analyzer/report/value.h"
#include "analyzer/results/phases.h"
#include "analyzer/results/profile.h"

enum { MOST_ROWS = 10, COLUMN_SAMPLES = 25 };

struct rank_map {
    size_t rows, columns, ranks_per_column;
    const char *names[MOST_ROWS];
    double *times_s; /* row by row; those of the column's average rank */
};

/* A function with few samples of its own in a column is left out, as its row would show chance. */
static void take_functions(struct page *page, const struct function_times *code,
                           struct rank_map *map)
{
    FOR_EACH (const struct function_profile, function, &code->functions) {
        if (map->rows == MOST_ROWS || !function->by_cell ||
            function->exclusive.time_ns < 0.01 * code->all.time_ns ||
            (code->from_samples &&
             (function->exclusive.samples < COLUMN_SAMPLES * (double)map->columns ||
              isnan(function->load_balance))))
            continue;
        for (size_t column = 0; column < map->columns; column++)
            map->times_s[map->rows * map->columns + column] = function->by_cell[column].exclusive_s;
        map->names[map->rows++] = page_shorten(page, function->name, 120);
    }
}

static void take_phases(struct page *page, const struct phases *phases, size_t ranks,
                        struct rank_map *map)
{
    for (size_t label = 1; label <= phases->count && map->rows < MOST_ROWS; label++) {
        const struct phase *phase = &phases->items[label - 1];
        if (phase->share < SLIGHT_PHASE_SHARE)
            continue;
        for (size_t rank = 0; rank < ranks; rank++) {
            size_t column = rank / map->ranks_per_column;
            map->times_s[map->rows * map->columns + column] +=
                seconds_of(phases_share(phases, rank, label)->time_ns) /
                (double)MINIMUM(map->ranks_per_column, ranks - column * map->ranks_per_column);
        }
        map->names[map->rows++] = phase_title(page, phase);
    }
}

static void add_grid(struct page *page, const struct rank_map *map, size_t ranks,
                     const char *caption)
{
    json_t *data = json_begin(), *names = json_array();
    byte_array text = {0};
    for (size_t row = 0; row < map->rows; row++)
        json_array_append_new(names, json_text(map->names[row]));
    for (size_t i = 0; i < map->rows * map->columns; i++)
        pack(&text, (uint64_t)fmin(round(1e9 * map->times_s[i]), 1e19));
    json_merge(data, json_pack("{so sI sI}", "names", names, "ranksPerCell",
                               (json_int_t)map->ranks_per_column, "ranks", (json_int_t)ranks));
    json_set_packed(data, "cells", &text);
    page_widget(page, "rank-map", data, caption);
}

static void add_plot(struct page *page, const struct rank_map *map, size_t ranks,
                     const char *caption)
{
    enum { LEVELS = 4 }; /* on each side of the average, up to half of it */
    struct chart chart = {.page = page,
                          .wide = true,
                          .height_pt = 70 + 18 * (double)map->rows,
                          .axes = {{"Rank", UNIT_COUNT, SCALE_ROWS, -0.5, (double)ranks - 0.5},
                                   {"", UNIT_COUNT, SCALE_ROWS, -0.5, (double)map->rows - 0.5}}};
    double averages_s[MOST_ROWS] = {0}, width = (double)map->ranks_per_column;
    for (size_t i = 0; i < map->rows * map->columns; i++)
        averages_s[i / map->columns] += map->times_s[i] / (double)map->columns;
    for (size_t row = 0; row < map->rows; row++)
        ARRAY_PUSH(&chart.labels,
                   (struct chart_label){NAN, (double)row, page_shorten(page, map->names[row], 36)});
    for (int level = -LEVELS; level <= LEVELS; level++) {
        chart_series(
            &chart,
            level ? page_format(page, "%+.0f%%%s", 50.0 * level / LEVELS,
                                abs(level) == LEVELS ? " or beyond" : "")
                  : "average",
            colour_between(0xE8E8E8, level < 0 ? 0x2166AC : 0xB2182B, (double)abs(level) / LEVELS),
            MARK_BOXES);
        for (size_t row = 0; row < map->rows; row++)
            for (size_t column = 0; column < map->columns; column++)
                if (lround(LEVELS * fmin(fmax(2 * (map->times_s[row * map->columns + column] /
                                                       averages_s[row] -
                                                   1),
                                              -1),
                                         1)) == level)
                    CHART_ADD(&chart, (double)column * width - 0.5, (double)row - 0.44,
                              fmin((double)(column + 1) * width, (double)ranks) - 0.5,
                              (double)row + 0.44);
    }
    chart_finish(&chart, "rank-map", caption);
}

void rank_map_picture(struct page *page, const struct run *run)
{
    const struct profile *profile = run->profile;
    size_t ranks = profile->ranks.count;
    struct rank_map map = {0, profile->side, profile->ranks_per_cell,
                           .times_s = allocate(MOST_ROWS * profile->side, sizeof(double))};
    take_functions(page, &profile->code, &map);
    const char *what = "Exclusive useful time of the main functions on each rank";
    if (!map.rows) {
        take_phases(page, run->phases, ranks, &map);
        what = "Time of the main phases on each rank's main thread (the trace has too little on "
               "functions)";
    }
    if (map.rows && ranks > 1)
        (page->is_interactive ? add_grid : add_plot)(
            page, &map, ranks,
            page_format(page, "%s. Each row is coloured relative to its own average.%s", what,
                        map.ranks_per_column > 1
                            ? page_format(page, " A column is the average of %zu ranks.",
                                          map.ranks_per_column)
                            : ""));
    free(map.times_s);
}

/* Of many ranks, a bar has the highest of several, so that no peak is lost. */
void rank_plot(struct page *page, const struct rank_values *values, const char *name,
               const char *caption)
{
    enum { MOST_BARS = 256 };
    size_t step = 1;
    while (step * MOST_BARS < values->count)
        step++;
    double width = (double)values->ranks_per_value, end = (double)values->count * width - 0.5,
           sum = 0, count = 0, gap = values->count > 64 ? 0 : 0.1;
    struct chart chart = {.page = page,
                          .axes = {{"Rank", UNIT_COUNT, SCALE_ROWS, -0.5, end},
                                   {values->label, values->unit, SCALE_LINEAR}}};
    bool *is_blamed = allocate(values->count, sizeof *is_blamed);
    for (size_t i = 0; i < values->blamed_count; i++)
        is_blamed[values->blamed[i] / values->ranks_per_value / step] = true;
    for (size_t blamed = 0; blamed < 2; blamed++) {
        chart_series(&chart, blamed ? "named in the finding" : NULL, chart_colour(1 + blamed),
                     MARK_BOXES);
        for (size_t first = 0; first < values->count; first += step) {
            double most = 0;
            for (size_t i = first; i < MINIMUM(first + step, values->count); i++)
                most = fmax(most, values->items[i]);
            if (is_blamed[first / step] == blamed)
                CHART_ADD(&chart, (double)first * width - 0.5 + gap, 0,
                          fmin((double)(first + step) * width - 0.5, end) - gap, most);
        }
    }
    for (size_t i = 0; i < values->count; i++) {
        sum += isnan(values->items[i]) ? 0 : values->items[i];
        count += !isnan(values->items[i]);
    }
    chart_series(&chart,
                 page_format(page, "average: %s", value_text(sum / count, values->unit).text),
                 CHART_INK, MARK_DASHES);
    CHART_ADD(&chart, -0.5, sum / count);
    CHART_ADD(&chart, end, sum / count);
    chart_finish(&chart, name,
                 step > 1 ? page_format(page, "%s A bar has the highest of %zu ranks.", caption,
                                        step * values->ranks_per_value)
                          : caption);
    free(is_blamed);
}
