/* What a command has to say, in no particular format: headings, paragraphs, tables and pictures.
 * One description of a table serves the terminal, documents and JSON. The page owns all its text,
 * and running out of memory sets `failed`, so that a caller checks once at the end. */
#ifndef ANALYZER_REPORT_WRITERS_PAGE_H
#define ANALYZER_REPORT_WRITERS_PAGE_H

#include "analyzer/results/metrics.h"

/* Without a key it is for people alone, and without a label for programs alone. */
struct column {
    const char *key, *label;
    enum unit unit;
};

struct page_cell {
    double number;
    const char *text;
};

/* A gnuplot script without its terminal. The commands read from what the variable `data` names. */
struct picture {
    const char *data, *commands;
    double width_pt, height_pt;
};

enum block_kind {
    BLOCK_HEADING,
    BLOCK_PARAGRAPH,
    BLOCK_TABLE,
    BLOCK_RECORD, /* a table of one row, which stands upright; in JSON an object */
    BLOCK_PICTURE,
    /* Only in the report. */
    BLOCK_SECTION,
    BLOCK_HEAT_MAP,
    BLOCK_TIMELINE, /* its picture has only data */
};

#define NO_RUN SIZE_MAX

struct page_block {
    enum block_kind kind;
    size_t run;      /* that it is about, or NO_RUN */
    const char *key; /* in JSON, where "" puts a record's values beside it; a picture's file name */
    const char *text;  /* or title; NULL hides a table from people */
    size_t shown_rows; /* to people */
    const char *lead,
        *link; /* of a finding in the report: its headline, and the section of its evidence */
    ARRAY(struct column) columns;
    ARRAY(struct page_cell) cells;
    struct picture picture;
};

struct page {
    const struct series *series;
    size_t run; /* for the blocks to come */
    bool wants_pictures, is_report, failed;
    ARRAY(struct page_block) blocks;
    struct names texts;
};

void page_init(struct page *page, const struct series *series, bool wants_pictures);
void page_free(struct page *page);

/* Drops the blocks from that one on. */
void page_cut(struct page *page, size_t first);

/* A text that lives as long as the page. */
const char *page_format(struct page *page, const char *format, ...) PRINTF_LIKE(2, 3);

/* The key and the text must live that long too. NULL once the page has failed. */
struct page_block *page_add(struct page *page, enum block_kind kind, const char *key,
                            const char *text);
#define PAGE_SAY(page, ...) page_add(page, BLOCK_PARAGRAPH, NULL, page_format(page, __VA_ARGS__))

/* Makes the blocks to come about that run, under its name if there are several. */
void page_turn_to(struct page *page, size_t run);

/* Columns and then cells, row by row, go to the last block. */
void page_table(struct page *page, const char *key, const char *title, size_t shown_rows);
void page_columns(struct page *page, const struct column *columns, size_t count);
#define PAGE_COLUMNS(page, ...)                                                                    \
    page_columns(page, (const struct column[]){__VA_ARGS__},                                       \
                 COUNT_OF(((const struct column[]){__VA_ARGS__})))
void page_numbers(struct page *page, const double *numbers, size_t count);
#define PAGE_NUMBERS(page, ...)                                                                    \
    page_numbers(page, (const double[]){__VA_ARGS__}, COUNT_OF(((const double[]){__VA_ARGS__})))
void page_text(struct page *page, const char *text);

/* A column for each run, to set them side by side. */
void page_run_columns(struct page *page, enum unit unit);

/* One value of a record. */
void page_field(struct page *page, struct column column, double number);
void page_text_field(struct page *page, const char *key, const char *label, const char *text);

static inline size_t block_rows(const struct page_block *block)
{
    return block->columns.count ? block->cells.count / block->columns.count : 0;
}

static inline const struct page_cell *block_cell(const struct page_block *block, size_t row,
                                                 size_t column)
{
    return &block->cells.items[row * block->columns.count + column];
}

#endif
