/* The one document model: what a command has to say, as headings, paragraphs, tables and pictures
 * in no particular format. sections/ fills a page from results, and writers/ writes it in each
 * format. */
#ifndef ANALYZER_REPORT_PAGE_H
#define ANALYZER_REPORT_PAGE_H

#include "analyzer/results/run.h"

/* Without a key it is for people alone, and without a label for programs alone. A table whose
 * labels are all empty has no header. */
struct column {
    const char *key, *label;
    enum unit unit;
    unsigned least_width; /* in the terminal */
    bool names_row;       /* it comes last where long texts would spoil the table, and else first */
};

/* Without text and with NAN it is empty, and null in JSON. */
struct page_cell {
    double number;
    const char *text;
};

/* A row of the POP table. Its cells have the unit of the metric, and not that of their columns. */
struct metric_row {
    enum metric metric; /* METRIC_NONE for the row of the runs' sizes */
    unsigned depth;     /* in the POP tree */
};

/* A gnuplot script without its terminal. The commands read from what the variable `data` names. */
struct picture {
    const char *data, *commands;
    double width_pt, height_pt;
};

enum block_kind {
    BLOCK_HEADING,
    BLOCK_PARAGRAPH,
    BLOCK_NOTE, /* a line under the POP table */
    BLOCK_TABLE,
    BLOCK_RECORD, /* named values: people see one on each line, and JSON has an object */
    BLOCK_PICTURE,
    /* Only in the report. */
    BLOCK_SECTION,
    BLOCK_DETAILS, /* a section that starts folded */
    BLOCK_ITEM,    /* of a list */
    BLOCK_PROSE,   /* the analyst's own Markdown */
    BLOCK_TERM,    /* `headline` is the term, `text` its meaning, and `aliases` its other names */
    /* Only where the page `is_interactive`. The picture of these has only data, which is JSON. */
    BLOCK_WIDGET, /* its key names the script's class that draws it */
    BLOCK_DATA,   /* which widgets find by its key */
};

/* Which output formats get a block. */
enum audience {
    FOR_TERMINAL = 1,
    FOR_DOCUMENTS = 2,
    FOR_JSON = 4,
    FOR_CSV = 8,
    FOR_ALL = FOR_TERMINAL | FOR_DOCUMENTS | FOR_JSON | FOR_CSV
};

#define NO_RUN SIZE_MAX
#define TERM_PREFIX "term-" /* of the key of a BLOCK_TERM */

struct page_block {
    enum block_kind kind;
    unsigned audience;
    size_t run; /* that it is about, or NO_RUN */
    /* In JSON, where "" puts a record's values straight into the enclosing object. A picture's file
     * name. What links to a section, a heading or a term are called. */
    const char *key;
    const char *outer_key; /* see page_nest */
    size_t outer_row;
    const char *text;  /* or a table's title, which may be ""; NULL hides the table from people */
    size_t shown_rows; /* to people */
    const char *headline, *aliases; /* the second has a '|' after each */
    const char *link, *link_text;   /* to a block's key, after the text */
    bool is_warning;
    bool has_run_columns;
    bool has_total, keeps_order; /* of a table: in its last row; and its rows must not be sorted */
    ARRAY(struct column) columns;
    ARRAY(struct page_cell) cells;        /* row by row */
    ARRAY(struct metric_row) metric_rows; /* empty in all tables but the POP table */
    struct picture picture;
};

struct page {
    const struct series *series;
    size_t run; /* these two are given to each new block */
    unsigned audience;
    bool wants_pictures;
    bool is_report;      /* its reader has no command at hand */
    bool is_interactive; /* it gets widgets in place of some pictures */
    bool lists_runs;     /* JSON puts a run's blocks into its entry of `runs`, not at the top */
    ARRAY(struct page_block) blocks;
    struct names texts;
};

struct page page_new(const struct series *series, bool wants_pictures);
void page_free(struct page *page);

/* Drops the blocks from that one on. */
void page_cut(struct page *page, size_t first);

/* These give a text that lives as long as the page. The first frees its argument. */
const char *page_keep(struct page *page, char *text);
const char *page_format(struct page *page, const char *format, ...) PRINTF_LIKE(2, 3);

/* The text itself, or at most that many bytes of it, with "..." where it is cut. */
const char *page_shorten(struct page *page, const char *text, size_t most);

/* The key and the text must live that long too. The block is valid until the next is added. */
struct page_block *page_add(struct page *page, enum block_kind kind, const char *key,
                            const char *text);
#define PAGE_SAY(page, ...) page_add(page, BLOCK_PARAGRAPH, NULL, page_format(page, __VA_ARGS__))

static inline void page_link(struct page_block *block, const char *key, const char *text)
{
    block->link = key;
    block->link_text = text;
}

/* Makes the blocks to come about that run, under its name if there are several. */
void page_turn_to(struct page *page, size_t run);

/* Begins a table. Its columns follow, and then its cells, row by row. */
void page_table(struct page *page, const char *key, const char *title, size_t shown_rows);
void page_columns(struct page *page, const struct column *columns, size_t count);
#define PAGE_COLUMNS(page, ...)                                                                    \
    page_columns(page, (const struct column[]){__VA_ARGS__},                                       \
                 COUNT_OF(((const struct column[]){__VA_ARGS__})))
void page_numbers(struct page *page, const double *numbers, size_t count);
#define PAGE_NUMBERS(page, ...)                                                                    \
    page_numbers(page, (const double[]){__VA_ARGS__}, COUNT_OF(((const double[]){__VA_ARGS__})))

/* The first makes an empty cell of NULL or "", and the second keeps "" as text. Both copy it. */
void page_text(struct page *page, const char *text);
void page_literal(struct page *page, const char *text);

/* Begins the last row of the table, which has the totals, with a cell that says so. */
void page_total(struct page *page);

/* Makes the table that has just begun part of a row of an earlier one. Only JSON can show that. */
void page_nest(struct page *page, const char *outer_key, size_t outer_row);

/* A column for each run, to set them side by side. */
void page_run_columns(struct page *page, enum unit unit);

/* One value of a record. A text is for programs alone. */
void page_field(struct page *page, const char *key, const char *label, enum unit unit,
                double number);
void page_text_field(struct page *page, const char *key, const char *text);

/* A list of strings, for JSON. It is a table whose one column has the key "". */
void page_list(struct page *page, const char *key, const struct names *lines);

static inline bool block_is_section(const struct page_block *block)
{
    return block->kind == BLOCK_SECTION || block->kind == BLOCK_DETAILS;
}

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
