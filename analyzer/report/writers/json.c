#include "analyzer/report/writers/json.h"

#include "common/utf8.h"

#include <jansson.h>

#define SCHEMA 1

/* Jansson's calls take NULL for an object or a value and then fail, so one flag collects it all. */
struct document {
    bool failed;
};

static void set(struct document *document, json_t *object, const char *key, json_t *value)
{
    document->failed |= json_object_set_new(object, key, value) != 0;
}

static json_t *append(struct document *document, json_t *array, json_t *value)
{
    bool appended = json_array_append_new(array, value) == 0;
    document->failed |= !appended;
    return appended ? value : NULL;
}

static json_t *text(const char *value)
{
    char *clean = utf8_clean(value);
    json_t *string = clean ? json_string(clean) : NULL;
    free(clean);
    return string;
}

static json_t *text_or_null(const char *value)
{
    return *value ? text(value) : json_null();
}

static json_t *real(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *count(double value)
{
    return value < 9e18 ? json_integer(llround(value)) : real(value);
}

static json_t *lines(struct document *document, const struct names *names)
{
    json_t *array = json_array();
    for (size_t i = 0; i < names->count; i++)
        append(document, array, text(names_text(names, i)));
    return array;
}

static json_t *begin(struct document *document)
{
    json_t *root = json_object();
    set(document, root, "schema", json_integer(SCHEMA));
    return root;
}

static bool print(FILE *out, const struct document *document, json_t *root)
{
    bool printed =
        !document->failed && json_dumpf(root, out, JSON_INDENT(2)) == 0 && fputc('\n', out) != EOF;
    json_decref(root);
    return printed;
}

static json_t *number(double value, enum unit unit)
{
    if (unit == UNIT_FLAG && !isnan(value))
        return json_boolean(value != 0);
    return (unit == UNIT_COUNT || unit == UNIT_BYTES) && value == round(value) ? count(value)
                                                                               : real(value);
}

static void set_run(struct document *document, json_t *object, const struct run *run,
                    enum json_shape shape)
{
    json_t *reasons = json_object();
    set(document, object, "trace", text(run->trace));
    for (unsigned metric = 0; metric < METRIC_COUNT; metric++) {
        double value = run->values[metric];
        if (shape != JSON_METRICS && metric > METRIC_RUNTIME)
            break;
        set(document, object, metric_table[metric].key,
            metric_table[metric].unit == UNIT_COUNT ? count(value) : real(value));
        if (run_reason(run, metric))
            set(document, reasons, metric_table[metric].key, text(run_reason(run, metric)));
    }
    set(document, object, "unavailable", reasons);
    set(document, object, "complete", json_boolean(run->complete));
    set(document, object, "partial", json_boolean(run->partial));
    set(document, object, "warnings", lines(document, &run->warnings));
    set(document, object, "notes", lines(document, &run->notes));
    if (shape == JSON_METRICS)
        set(document, object, "findings", json_array());
}

static void set_row(struct document *document, json_t *object, const struct page_block *block,
                    size_t row)
{
    for (size_t i = 0; i < block->columns.count; i++) {
        const struct column *column = &block->columns.items[i];
        const struct page_cell *cell = block_cell(block, row, i);
        if (column->key)
            set(document, object, column->key,
                cell->text ? text(cell->text) : number(cell->number, column->unit));
    }
}

static void set_block(struct document *document, json_t *parent, const struct page_block *block)
{
    json_t *value = !*block->key                 ? parent
                    : block->kind == BLOCK_TABLE ? json_array()
                                                 : json_object();
    for (size_t row = 0; row < block_rows(block); row++)
        set_row(document,
                block->kind == BLOCK_TABLE ? append(document, value, json_object()) : value, block,
                row);
    if (*block->key)
        set(document, parent, block->key, value);
}

bool page_print_json(FILE *out, const struct page *page, enum json_shape shape)
{
    const struct series *series = page->series;
    struct document document = {false};
    json_t *root = begin(&document);
    if (shape != JSON_SINGLE) {
        set(&document, root, "scaling",
            json_string(series->scaling == SCALING_WEAK ? "weak" : "strong"));
        set(&document, root, "model",
            json_string(series->model == MODEL_ADDITIVE ? "additive" : "multiplicative"));
        set(&document, root, "options", text(series->options));
        set(&document, root, "runs", json_array());
    }
    json_t *runs = json_object_get(root, "runs");
    for (size_t i = 0; i < series->count; i++)
        set_run(&document, runs ? append(&document, runs, json_object()) : root, &series->items[i],
                shape);
    for (size_t i = 0; i < page->blocks.count; i++) {
        const struct page_block *block = &page->blocks.items[i];
        if (block->key && block->columns.count)
            set_block(&document,
                      runs && block->run != NO_RUN ? json_array_get(runs, block->run) : root,
                      block);
    }
    return print(out, &document, root);
}

static json_t *routine_array(struct document *document, const routine_uses *uses, bool timed)
{
    json_t *array = json_array();
    for (size_t i = 0; i < uses->count; i++) {
        json_t *use = append(document, array, json_object());
        set(document, use, "name", text(uses->items[i].name));
        set(document, use, "count", count((double)uses->items[i].count));
        if (timed)
            set(document, use, "time_s", real(uses->items[i].time_s));
    }
    return array;
}

static json_t *rank_array(struct document *document, const struct summary *summary)
{
    json_t *array = json_array();
    for (size_t i = 0; i < summary->ranks.count; i++) {
        const struct rank_summary *rank = &summary->ranks.items[i];
        json_t *object = append(document, array, json_object());
        set(document, object, "present", json_boolean(rank->present));
        set(document, object, "node", text_or_null(rank->node));
        set(document, object, "binding", text_or_null(rank->binding));
        set(document, object, "last_call", text_or_null(rank->last_call));
        set(document, object, "last_call_s", real(*rank->last_call ? rank->last_call_s : NAN));
    }
    return array;
}

bool summary_print_json(FILE *out, const struct summary *summary)
{
    struct document state = {false}, *document = &state;
    json_t *root = begin(document), *sites = json_array();
    for (size_t i = 0; i < summary->sites.count; i++) {
        json_t *site = append(document, sites, json_object());
        set(document, site, "site", text(summary->sites.items[i].site));
        set(document, site, "count", count((double)summary->sites.items[i].count));
    }
    set(document, root, "trace", text(summary->path));
    set(document, root, "format", text(summary->format));
    set(document, root, "producer", text_or_null(summary->producer));
    set(document, root, "command", text_or_null(summary->command));
    set(document, root, "ranks", count((double)summary->ranks.count));
    set(document, root, "threads", count((double)summary->threads));
    set(document, root, "nodes", count(summary->nodes ? (double)summary->nodes : NAN));
    set(document, root, "duration_s", real(summary->duration_s));
    set(document, root, "mpi_calls", count((double)summary->calls));
    set(document, root, "call_records", count((double)summary->records));
    set(document, root, "collectives", count((double)summary->collectives));
    set(document, root, "messages", count(summary->messages));
    set(document, root, "unmatched_messages", count(summary->unmatched_messages));
    set(document, root, "size_bytes", count(summary->size_bytes));
    set(document, root, "growth_bytes_per_rank_s", real(summary->growth_bytes_per_rank_s));
    set(document, root, "max_size_bytes_per_rank_s", real(summary->max_size_bytes_per_rank_s));
    set(document, root, "counters", lines(document, summary->counters));
    set(document, root, "complete", json_boolean(summary->complete));
    set(document, root, "warnings", lines(document, summary->warnings));
    set(document, root, "calls", routine_array(document, &summary->mpi_calls, true));
    set(document, root, "regions", routine_array(document, &summary->regions, false));
    set(document, root, "sites", sites);
    set(document, root, "per_rank", rank_array(document, summary));
    return print(out, document, root);
}
