/* Writes the tables of one key, of all runs, as one CSV table. */
#include "analyzer/report/escape.h"
#include "analyzer/report/writers/writers.h"
#include "common/text.h"

static void print_cell(FILE *out, const struct page_cell *cell, enum unit unit)
{
    if (cell->text && unit == UNIT_KEYWORD)
        fputs(cell->text, out);
    else if (cell->text)
        put_csv(out, cell->text);
    else if (isfinite(cell->number))
        fprintf(out, unit == UNIT_COUNT && cell->number == round(cell->number) ? "%.0f" : "%.15g",
                cell->number);
}

static void print_header(FILE *out, const struct page_block *block)
{
    fputs("trace", out);
    for (size_t i = 0; i < block->columns.count; i++)
        if (block->columns.items[i].key)
            fprintf(out, ",%s", block->columns.items[i].key);
    fputc('\n', out);
}

static void print_rows(FILE *out, const struct page *page, const struct page_block *block)
{
    for (size_t row = 0; row < block_rows(block); row++) {
        put_csv(out, block->run == NO_RUN ? "" : page->series->items[block->run].trace);
        for (size_t i = 0; i < block->columns.count; i++) {
            if (block->columns.items[i].key) {
                fputc(',', out);
                print_cell(out, block_cell(block, row, i), block->columns.items[i].unit);
            }
        }
        fputc('\n', out);
    }
}

bool write_csv(struct writing *writing, const struct page *page, struct error *error)
{
    const char *key = writing->table;
    char others[512] = "";
    bool found = false;
    FOR_EACH (const struct page_block, block, &page->blocks) {
        if (!block->key || !block->columns.count)
            continue;
        key = key ? key : block->key;
        if (strcmp(key, block->key) == 0) {
            if (!found)
                print_header(writing->out, block);
            print_rows(writing->out, page, block);
            found = true;
        } else if (*block->key && (block->run == 0 || block->run == NO_RUN)) {
            text_print(others + strlen(others), sizeof others - strlen(others), " %s", block->key);
        }
    }
    return found || FAIL(error, "there is no table '%s'%s%s", key ? key : "",
                         *others ? "; there are:" : "", others);
}
