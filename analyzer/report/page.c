#include "analyzer/report/page.h"

#include "common/text.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

struct page page_new(const struct series *series, bool wants_pictures)
{
    return (struct page){
        .series = series, .run = NO_RUN, .audience = FOR_ALL, .wants_pictures = wants_pictures};
}

void page_cut(struct page *page, size_t first)
{
    for (; page->blocks.count > first; page->blocks.count--) {
        ARRAY_FREE(&ARRAY_LAST(&page->blocks)->columns);
        ARRAY_FREE(&ARRAY_LAST(&page->blocks)->cells);
        ARRAY_FREE(&ARRAY_LAST(&page->blocks)->metric_rows);
    }
}

void page_free(struct page *page)
{
    page_cut(page, 0);
    ARRAY_FREE(&page->blocks);
    names_free(&page->texts);
}

const char *page_keep(struct page *page, char *text)
{
    uint32_t id = names_add(&page->texts, text);
    free(text);
    return names_text(&page->texts, id);
}

const char *page_format(struct page *page, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    text = allocated(vasprintf(&text, format, arguments) < 0 ? NULL : text);
    va_end(arguments);
    return page_keep(page, text);
}

const char *page_shorten(struct page *page, const char *text, size_t most)
{
    if (strlen(text) <= most)
        return text;
    size_t length = most > 3 ? most - 3 : 0;
    while (length && (text[length] & 0xC0) == 0x80)
        length--;
    return page_format(page, "%.*s...", (int)length, text);
}

struct page_block *page_add(struct page *page, enum block_kind kind, const char *key,
                            const char *text)
{
    ARRAY_PUSH(&page->blocks, (struct page_block){.kind = kind,
                                                  .audience = page->audience,
                                                  .run = page->run,
                                                  .key = key,
                                                  .text = text,
                                                  .shown_rows = SIZE_MAX});
    return ARRAY_LAST(&page->blocks);
}

void page_turn_to(struct page *page, size_t run)
{
    size_t ranks = (size_t)page->series->items[run].values[METRIC_RANKS];
    page->run = run;
    if (page->series->count > 1)
        page_add(
            page, BLOCK_HEADING, NULL,
            page_format(page, "%s, %zu rank%s", title_of(page->series, run), ranks, plural(ranks)));
}

void page_table(struct page *page, const char *key, const char *title, size_t shown_rows)
{
    page_add(page, BLOCK_TABLE, key, title)->shown_rows = shown_rows;
}

void page_columns(struct page *page, const struct column *columns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ARRAY_PUSH(&ARRAY_LAST(&page->blocks)->columns, columns[i]);
}

static void add_cell(struct page *page, struct page_cell cell)
{
    ARRAY_PUSH(&ARRAY_LAST(&page->blocks)->cells, cell);
}

void page_numbers(struct page *page, const double *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        add_cell(page, (struct page_cell){numbers[i], NULL});
}

void page_text(struct page *page, const char *text)
{
    add_cell(page, (struct page_cell){NAN, text && *text ? page_format(page, "%s", text) : NULL});
}

void page_literal(struct page *page, const char *text)
{
    add_cell(page, (struct page_cell){NAN, page_format(page, "%s", text)});
}

void page_total(struct page *page)
{
    ARRAY_LAST(&page->blocks)->has_total = true;
    page_literal(page, "All");
}

void page_nest(struct page *page, const char *outer_key, size_t outer_row)
{
    struct page_block *block = ARRAY_LAST(&page->blocks);
    block->audience &= FOR_JSON;
    block->outer_key = outer_key;
    block->outer_row = outer_row;
}

void page_run_columns(struct page *page, enum unit unit)
{
    ARRAY_LAST(&page->blocks)->has_run_columns = true;
    for (size_t i = 0; i < page->series->count; i++)
        PAGE_COLUMNS(page, {NULL, title_of(page->series, i), unit});
}

void page_field(struct page *page, const char *key, const char *label, enum unit unit,
                double number)
{
    PAGE_COLUMNS(page, {key, label, unit});
    PAGE_NUMBERS(page, number);
}

void page_text_field(struct page *page, const char *key, const char *text)
{
    PAGE_COLUMNS(page, {key, NULL, UNIT_TEXT});
    page_text(page, text);
}

void page_list(struct page *page, const char *key, const struct names *lines)
{
    page_table(page, key, NULL, 0);
    PAGE_COLUMNS(page, {"", NULL, UNIT_TEXT});
    for (size_t i = 0; i < lines->count; i++)
        page_literal(page, names_text(lines, i));
}
