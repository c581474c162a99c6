/* Writes the tables and records of a page that have a key, as one JSON document. The keys are a
 * contract: add, never rename or remove. doc/json.md lists them. */
#include "analyzer/report/json_text.h"
#include "analyzer/report/writers/writers.h"

#define SCHEMA 1

static json_t *value_of(const struct page_cell *cell, enum unit unit)
{
    if (cell->text)
        return json_text(cell->text);
    double number = cell->number;
    bool is_whole =
        (unit == UNIT_COUNT || unit == UNIT_BYTES) && number == round(number) && number < 9e18;
    return !isfinite(number)   ? json_null()
           : unit == UNIT_FLAG ? json_boolean(number != 0)
           : is_whole          ? json_integer(llround(number))
                               : json_real(number);
}

/* Gives `object`, with the row's values added. */
static json_t *with_row(json_t *object, const struct page_block *block, size_t row)
{
    for (size_t i = 0; i < block->columns.count; i++) {
        const struct column *column = &block->columns.items[i];
        if (column->key)
            json_object_set_new(object, column->key,
                                value_of(block_cell(block, row, i), column->unit));
    }
    return object;
}

static void add_block(json_t *parent, const struct page_block *block)
{
    if (block->outer_key)
        parent = json_array_get(json_object_get(parent, block->outer_key), block->outer_row);
    if (block->kind == BLOCK_RECORD && !*block->key) {
        with_row(parent, block, 0);
    } else if (block->kind == BLOCK_RECORD) {
        json_object_set_new(parent, block->key, with_row(json_object(), block, 0));
    } else if (block->kind == BLOCK_TABLE) {
        json_t *array = json_array();
        for (size_t row = 0; row < block_rows(block); row++) {
            const char *first_key = block->columns.items[0].key;
            bool is_list = first_key && !*first_key;
            json_array_append_new(
                array, is_list ? value_of(block_cell(block, row, 0), block->columns.items[0].unit)
                               : with_row(json_object(), block, row));
        }
        json_object_set_new(parent, block->key, array);
    }
}

static json_t *object_of_run(json_t *root, size_t run)
{
    if (!json_object_get(root, "runs"))
        json_object_set_new(root, "runs", json_array());
    json_t *runs = json_object_get(root, "runs");
    while (json_array_size(runs) <= run)
        json_array_append_new(runs, json_object());
    return json_array_get(runs, run);
}

bool write_json(struct writing *writing, const struct page *page, struct error *error)
{
    json_t *root = json_begin();
    json_object_set_new(root, "schema", json_integer(SCHEMA));
    FOR_EACH (const struct page_block, block, &page->blocks)
        if (block->key)
            add_block(page->lists_runs && block->run != NO_RUN ? object_of_run(root, block->run)
                                                               : root,
                      block);
    bool written =
        json_dumpf(root, writing->out, JSON_INDENT(2)) == 0 && fputc('\n', writing->out) != EOF;
    json_decref(root);
    return written || FAIL(error, "cannot write the output");
}
