#include "analyzer/report/writers/table_text.h"

#include "analyzer/report/writers/escape.h"
#include "common/utf8.h"

#include <string.h>

static int column_width(const struct table *table, size_t column)
{
    size_t title = utf8_width(names_text(&table->series->titles, column));
    size_t size = strlen(table_size_text(&table->series->items[column]).text);
    for (size_t i = 0; i < table->row_count; i++)
        size = MAXIMUM(
            size,
            strlen(table_cell_text(&table->series->items[column], table->rows[i].metric).text));
    return (int)MAXIMUM(MAXIMUM(title, size), 7);
}

/* The nearest in the 6 x 6 x 6 cube that every colour terminal has. */
static unsigned terminal_colour(unsigned colour)
{
    unsigned index = 0;
    for (int shift = 16; shift >= 0; shift -= 8) {
        unsigned level = colour >> shift & 0xFF;
        index = 6 * index + (level < 48 ? 0 : level < 115 ? 1 : (level - 35) / 40);
    }
    return 16 + index;
}

static void print_text_row(FILE *out, const struct table *table, size_t index, int label_width,
                           bool colour)
{
    const struct table_row *row = &table->rows[index];
    int indent = 2 * (int)row->depth;
    fprintf(out, "%*s%-*s", indent, "", label_width - indent, metric_table[row->metric].label);
    for (size_t i = 0; i < table->series->count; i++) {
        const struct run *run = &table->series->items[i];
        bool painted = colour && index < table->factor_count && !isnan(run->values[row->metric]);
        if (painted)
            fprintf(out, "\033[38;5;16;48;5;%um",
                    terminal_colour(table_colour(run->values[row->metric])));
        fprintf(out, " %*s%s", column_width(table, i), table_cell_text(run, row->metric).text,
                painted                        ? " \033[0m"
                : i + 1 < table->series->count ? " "
                                               : "");
    }
    fputc('\n', out);
}

void table_print_text(FILE *out, const struct table *table, bool colour)
{
    const struct series *series = table->series;
    int label_width = 0;
    for (size_t i = 0; i < table->row_count; i++)
        label_width = MAXIMUM(label_width, (int)strlen(metric_table[table->rows[i].metric].label) +
                                               2 * (int)table->rows[i].depth + 1);
    fprintf(out, "%*s", label_width - 1, "");
    for (size_t i = 0; i < series->count; i++) {
        fprintf(out, "  %*s",
                column_width(table, i) - (int)utf8_width(names_text(&table->series->titles, i)),
                "");
        put_plain(out, names_text(&table->series->titles, i));
    }
    fprintf(out, "\n%-*s", label_width - 1, table_size_label(table));
    for (size_t i = 0; i < series->count; i++)
        fprintf(out, "  %*s", column_width(table, i), table_size_text(&series->items[i]).text);
    fputc('\n', out);
    for (size_t i = 0; i < table->row_count; i++) {
        if (i == 0 || i == table->factor_count)
            fputc('\n', out);
        print_text_row(out, table, i, label_width, colour);
    }
    for (size_t i = 0; i < table->notes.count; i++) {
        fputs(i ? "" : "\n", out);
        put_plain(out, names_text(&table->notes, i));
        fputc('\n', out);
    }
}

/* A document leaves the terminal behind, so it carries the warnings too. */
static void print_document_notes(FILE *out, const struct table *table, const char *before,
                                 void (*put)(FILE *, const char *))
{
    for (size_t i = 0; i < table->notes.count; i++) {
        fputs(before, out);
        put(out, names_text(&table->notes, i));
        fputc('\n', out);
    }
    for (size_t i = 0; i < table->series->count; i++) {
        const struct names *warnings = &table->series->items[i].warnings;
        for (size_t line = 0; line < warnings->count; line++) {
            fprintf(out, "%sWarning, ", before);
            put(out, names_text(&table->series->titles, i));
            fputs(": ", out);
            put(out, names_text(warnings, line));
            fputs(".\n", out);
        }
    }
}

static void print_titles(FILE *out, const struct table *table, const char *separator,
                         void (*put)(FILE *, const char *))
{
    for (size_t i = 0; i < table->series->count; i++) {
        fputs(separator, out);
        put(out, names_text(&table->series->titles, i));
    }
}

void table_print_markdown(FILE *out, const struct table *table)
{
    const struct series *series = table->series;
    fputc('|', out);
    print_titles(out, table, " | ", put_markdown);
    fputs(" |\n|:--", out);
    for (size_t i = 0; i < series->count; i++)
        fputs("|--:", out);
    fprintf(out, "|\n| %s", table_size_label(table));
    for (size_t i = 0; i < series->count; i++) {
        fputs(" | ", out);
        put_markdown(out, table_size_text(&series->items[i]).text);
    }
    for (const struct table_row *row = table->rows; row < table->rows + table->row_count; row++) {
        fputs(" |\n| ", out);
        for (unsigned i = 0; i < row->depth; i++)
            fputs("&emsp;", out);
        fputs(metric_table[row->metric].label, out);
        for (size_t i = 0; i < series->count; i++)
            fprintf(out, " | %s", table_cell_text(&series->items[i], row->metric).text);
    }
    fputs(" |\n", out);
    print_document_notes(out, table, "\n", put_markdown);
}

static void print_latex_row(FILE *out, const struct table *table, size_t index)
{
    const struct table_row *row = &table->rows[index];
    for (unsigned i = 0; i < row->depth; i++)
        fputs("\\quad ", out);
    fputs(metric_table[row->metric].label, out);
    for (size_t i = 0; i < table->series->count; i++) {
        const struct run *run = &table->series->items[i];
        fputs(" & ", out);
        if (index < table->factor_count)
            fprintf(out, "\\cellcolor[HTML]{%06X}", table_colour(run->values[row->metric]));
        put_latex(out, table_cell_text(run, row->metric).text);
    }
    fputs(" \\\\\n", out);
}

void table_print_latex(FILE *out, const struct table *table)
{
    const struct series *series = table->series;
    fputs("% Needs \\usepackage[table]{xcolor}\n\\begin{tabular}{l", out);
    for (size_t i = 0; i < series->count; i++)
        fputc('r', out);
    fputs("}\n\\hline\n", out);
    print_titles(out, table, " & ", put_latex);
    fprintf(out, " \\\\\n%s", table_size_label(table));
    for (size_t i = 0; i < series->count; i++)
        fprintf(out, " & %s", table_size_text(&series->items[i]).text);
    fputs(" \\\\\n", out);
    for (size_t i = 0; i < table->row_count; i++) {
        if (i == 0 || i == table->factor_count)
            fputs("\\hline\n", out);
        print_latex_row(out, table, i);
    }
    fputs("\\hline\n\\end{tabular}\n", out);
    print_document_notes(out, table, "\\par ", put_latex);
}

void series_print_csv(FILE *out, const struct series *series)
{
    fputs("trace,scaling", out);
    for (size_t metric = 0; metric < METRIC_COUNT; metric++)
        fprintf(out, ",%s", metric_table[metric].key);
    fputs(",complete\n", out);
    for (const struct run *run = series->items; run < ARRAY_END(series); run++) {
        put_csv(out, run->trace);
        fprintf(out, ",%s", series->scaling == SCALING_WEAK ? "weak" : "strong");
        for (size_t metric = 0; metric < METRIC_COUNT; metric++) {
            fputc(',', out);
            if (!isnan(run->values[metric]))
                fprintf(out, metric_table[metric].unit == UNIT_COUNT ? "%.0f" : "%.15g",
                        run->values[metric]);
        }
        fprintf(out, ",%s\n", run->complete ? "true" : "false");
    }
}
