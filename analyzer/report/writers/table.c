#include "analyzer/report/writers/table.h"

#include "analyzer/metrics/projection.h"
#include "analyzer/report/writers/value.h"
#include "common/text.h"

#include <string.h>

static void add_row(struct table *table, enum metric metric, unsigned depth)
{
    table->rows[table->row_count++] = (struct table_row){metric, depth};
}

static bool any_above(const struct series *series, enum metric metric, double value)
{
    for (size_t i = 0; i < series->count; i++)
        if (series->items[i].values[metric] > value)
            return true;
    return false;
}

static bool is_hybrid(const struct run *run)
{
    return run->values[METRIC_THREADS] > run->values[METRIC_RANKS];
}

static void choose_rows(struct table *table)
{
    const struct series *series = table->series;
    unsigned depth = 2;
    add_row(table, METRIC_GLOBAL, 0);
    add_row(table, METRIC_PARALLEL, 1);
    for (size_t i = 0; i < series->count && depth == 2; i++)
        if (series->items[i].teams)
            add_row(table, METRIC_MPI_PARALLEL, depth++);
    add_row(table, METRIC_LOAD_BALANCE, depth);
    if (any_above(series, METRIC_NODES, 1)) {
        add_row(table, METRIC_ACROSS_NODES, depth + 1);
        add_row(table, METRIC_WITHIN_NODES, depth + 1);
    }
    add_row(table, METRIC_COMMUNICATION, depth);
    add_row(table, METRIC_SERIALIZATION, depth + 1);
    add_row(table, METRIC_TRANSFER, depth + 1);
    for (unsigned metric = METRIC_OMP_PARALLEL; depth > 2 && metric <= METRIC_OMP_SCHEDULING;
         metric++)
        add_row(table, metric, metric == METRIC_OMP_PARALLEL ? 2 : 3);
    add_row(table, METRIC_COMPUTATION, 1);
    add_row(table, METRIC_INSTRUCTION_SCALABILITY, 2);
    add_row(table, METRIC_IPC_SCALABILITY, 2);
    add_row(table, METRIC_FREQUENCY_SCALABILITY, 2);
    for (unsigned metric = METRIC_DEVICE_PARALLEL;
         any_above(series, METRIC_DEVICES, 0) && metric <= METRIC_DEVICE_ORCHESTRATION; metric++)
        add_row(table, metric, metric != METRIC_DEVICE_PARALLEL);
    table->factor_count = table->row_count;
    add_row(table, METRIC_RUNTIME, 0);
    add_row(table, METRIC_IDEAL_RUNTIME, 0);
    add_row(table, METRIC_SPEEDUP, 0);
    static const enum metric optional[] = {METRIC_ITERATIONS,
                                           METRIC_PERIOD,
                                           METRIC_IPC,
                                           METRIC_FREQUENCY,
                                           METRIC_IO,
                                           METRIC_FLUSH,
                                           METRIC_POLL_GAPS,
                                           METRIC_FLOP_RATE,
                                           METRIC_VECTORIZATION,
                                           METRIC_INTENSITY,
                                           METRIC_RETIRING,
                                           METRIC_FRONT_END,
                                           METRIC_BAD_SPECULATION,
                                           METRIC_BACK_END,
                                           METRIC_ENERGY,
                                           METRIC_POWER,
                                           METRIC_FLOP_PER_WATT,
                                           METRIC_RESIDENT,
                                           METRIC_WORKING_SET};
    for (size_t i = 0; i < COUNT_OF(optional); i++)
        if (any_above(series, optional[i], 0))
            add_row(table, optional[i], 0);
}

static void add_notes(struct table *table)
{
    const struct series *series = table->series;
    if (series->model == MODEL_ADDITIVE)
        lines_add(&table->notes, "Additive model: each loss is a share of the runtime, and those "
                                 "under a factor add up to its own.");
    if (series->count > 1)
        lines_add(&table->notes, "%s scaling%s, relative to %s.",
                  series->scaling == SCALING_WEAK ? "Weak" : "Strong",
                  series->scaling_was_guessed ? " (judged by how the work grows)" : "",
                  names_text(&table->series->titles, 0));
    for (size_t i = 0; i < series->count; i++) {
        const struct run *run = &series->items[i];
        if (run->projected)
            lines_add(&table->notes, "? Projected from the other runs, not measured.");
        if (!run->complete)
            lines_add(&table->notes,
                      "* Incomplete: the trace lacks something that these figures need.");
        for (size_t row = 0; row < table->row_count; row++)
            if (run_reason(run, table->rows[row].metric))
                lines_add(&table->notes, "n/a: %s.", run_reason(run, table->rows[row].metric));
    }
    for (size_t i = 0; i < series->count; i++)
        for (size_t note = 0; note < series->items[i].notes.count; note++)
            lines_add(&table->notes, "%s: %s.", names_text(&table->series->titles, i),
                      names_text(&series->items[i].notes, note));
}

static bool extend(struct series *extended, const struct series *series)
{
    *extended = (struct series){.scaling = series->scaling,
                                .scaling_was_guessed = series->scaling_was_guessed,
                                .model = series->model};
    for (size_t i = 0; i < series->count; i++)
        if (!ARRAY_PUSH(extended, series->items[i]) ||
            names_add(&extended->titles, names_text(&series->titles, i)) == NO_ID)
            return false;
    return ARRAY_PUSH(extended, series->projection->run) &&
           names_add(&extended->titles, "(projected)") == series->count;
}

void table_make(struct table *table, const struct series *series)
{
    *table = (struct table){.series = series};
    if (series->projection && extend(&table->extended, series))
        table->series = &table->extended;
    choose_rows(table);
    add_notes(table);
}

void table_free(struct table *table)
{

    names_free(&table->extended.titles);
    ARRAY_FREE(&table->extended);
    names_free(&table->notes);
}

struct quantity_text table_size_text(const struct run *run)
{
    struct quantity_text size;
    const char *mark = run->projected ? "?" : run->complete ? "" : "*";
    if ((is_hybrid(run) || run->teams) &&
        fmod(run->values[METRIC_THREADS], run->values[METRIC_RANKS]) == 0)
        TEXT_PRINT(size.text, "%.0fx%.0f%s", run->values[METRIC_RANKS],
                   run->values[METRIC_THREADS] / run->values[METRIC_RANKS], mark);
    else if (is_hybrid(run))
        TEXT_PRINT(size.text, "%.0f (%.0f threads)%s", run->values[METRIC_RANKS],
                   run->values[METRIC_THREADS], mark);
    else
        TEXT_PRINT(size.text, "%.0f%s", run->values[METRIC_RANKS], mark);
    return size;
}

struct quantity_text table_cell_text(const struct run *run, enum metric metric)
{
    return value_text(run->values[metric], metric_table[metric].unit);
}

unsigned table_colour(double efficiency)
{
    /* Red turns darker as green turns bluer, so that the scale survives red-green blindness. */
    static const struct {
        double at;
        unsigned colour;
    } stops[] = {
        {0.4, 0xE4604E}, {0.7999, 0xF7A582}, {0.8, 0xFDEB8F}, {0.9, 0xCBE79C}, {1.0, 0x74C9A0}};
    if (isnan(efficiency))
        return 0xEDEDED;
    size_t upper = 1;
    while (upper + 1 < COUNT_OF(stops) && efficiency > stops[upper].at)
        upper++;
    double share =
        CLAMP((efficiency - stops[upper - 1].at) / (stops[upper].at - stops[upper - 1].at), 0, 1);
    unsigned colour = 0;
    for (unsigned shift = 0; shift < 24; shift += 8) {
        double low = stops[upper - 1].colour >> shift & 0xFF,
               high = stops[upper].colour >> shift & 0xFF;
        colour |= (unsigned)lround(low + share * (high - low)) << shift;
    }
    return colour;
}

const char *table_size_label(const struct table *table)
{
    for (size_t i = 0; i < table->series->count; i++)
        if (is_hybrid(&table->series->items[i]))
            return "Ranks x threads";
    return "Ranks";
}
