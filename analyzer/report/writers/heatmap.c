#include "analyzer/report/writers/heatmap.h"

#include "analyzer/report/writers/escape.h"
#include "common/text.h"
#include "common/utf8.h"

#include <string.h>

/* Lengths are points, from the top left corner. */
#define MARGIN 8.0
#define ROW 18.0
#define INDENT 12.0
#define GAP 10.0
#define LINE 10.0
#define LEGEND 120.0
#define GLYPH 0.53 /* the width of a usual letter, in font sizes */

enum { FONT = 10, SMALL_FONT = 8, NOTE_FONT = 7 };
#define BLACK 0x000000U
#define GREY 0x555555U

struct drawing {
    FILE *script;
    const struct table *table;
    double labels, column, width;
    bool named; /* rank counts alone would not tell the columns apart */
};

static void label(const struct drawing *drawing, double x, double y, const char *text,
                  const char *align, int size, bool bold, unsigned colour)
{
    fputs("set label ", drawing->script);
    put_gnuplot(drawing->script, text);
    fprintf(drawing->script, " at %.2f,%.2f %s font 'Helvetica%s,%d' textcolor rgb '#%06X' front\n",
            x, y, align, bold ? " Bold" : "", size, colour);
}

static void box(const struct drawing *drawing, double x, double y, double width, double height,
                unsigned colour)
{
    fprintf(drawing->script,
            "set object rectangle from %.2f,%.2f to %.2f,%.2f fillcolor rgb '#%06X' fillstyle "
            "solid 1 noborder\n",
            x, y, x + width, y + height, colour);
}

static void rule(const struct drawing *drawing, double x, double y, double to_x, double to_y)
{
    const double thickness = 1;
    box(drawing, x, y, fmax(to_x - x, thickness), fmax(to_y - y, thickness), 0x999999);
}

static double column_x(const struct drawing *drawing, size_t column)
{
    return MARGIN + drawing->labels + (double)column * drawing->column;
}

static double draw_header(const struct drawing *drawing, double y)
{
    const struct table *table = drawing->table;
    for (size_t i = 0; drawing->named && i < table->series->count; i++)
        label(drawing, column_x(drawing, i) + drawing->column / 2, y + LINE / 2,
              names_text(&table->series->titles, i), "center", SMALL_FONT, false, GREY);
    y += drawing->named ? LINE : 0;
    label(drawing, MARGIN, y + ROW / 2, table_size_label(table), "left", FONT, true, BLACK);
    for (size_t i = 0; i < table->series->count; i++)
        label(drawing, column_x(drawing, i) + drawing->column / 2, y + ROW / 2,
              table_size_text(&table->series->items[i]).text, "center", FONT, true, BLACK);
    return y + ROW;
}

/* An elbow from the factor's parent, which is the product of its children. */
static void draw_branch(const struct drawing *drawing, size_t index, double y)
{
    const struct table_row *rows = drawing->table->rows;
    size_t above = index - 1;
    while (rows[above].depth > rows[index].depth)
        above--;
    double x = MARGIN + INDENT * rows[index].depth - 9;
    double top = y - (double)(index - above) * ROW +
                 (rows[above].depth < rows[index].depth ? ROW - 2 : ROW / 2);
    rule(drawing, x, top, x, y + ROW / 2);
    rule(drawing, x, y + ROW / 2, x + 6, y + ROW / 2);
}

static void draw_row(const struct drawing *drawing, size_t index, double y)
{
    const struct table *table = drawing->table;
    const struct table_row *row = &table->rows[index];
    bool factor = index < table->factor_count;
    label(drawing, MARGIN + INDENT * row->depth, y + ROW / 2, metric_table[row->metric].label,
          "left", FONT, factor && row->depth < 2, BLACK);
    if (row->depth)
        draw_branch(drawing, index, y);
    for (size_t i = 0; i < table->series->count; i++) {
        const struct run *run = &table->series->items[i];
        if (factor)
            box(drawing, column_x(drawing, i) + 0.5, y + 0.5, drawing->column - 1, ROW - 1,
                table_colour(run->values[row->metric]));
        label(drawing, column_x(drawing, i) + drawing->column / 2, y + ROW / 2,
              table_cell_text(run, row->metric).text, "center", FONT, false,
              isnan(run->values[row->metric]) ? GREY : BLACK);
    }
}

static double draw_legend(const struct drawing *drawing, double y)
{
    enum { STEPS = 12 };
    double x = drawing->width - MARGIN - LEGEND - 8;
    for (int i = 0; i < STEPS; i++)
        box(drawing, x + i * LEGEND / STEPS, y, LEGEND / STEPS, 5,
            table_colour(0.4 + 0.6 * (i + 0.5) / STEPS));
    for (int percent = 40; percent <= 100; percent += 20) {
        char text[8];
        TEXT_PRINT(text, "%d%%", percent);
        label(drawing, x + LEGEND * (percent - 40) / 60, y + 11, text, "center", NOTE_FONT, false,
              GREY);
    }
    return y + 2 * LINE;
}

static double draw_note(const struct drawing *drawing, const char *text, double y)
{
    char line[512];
    size_t most =
        MINIMUM((size_t)((drawing->width - 2 * MARGIN) / (GLYPH * NOTE_FONT)), sizeof line - 1);
    while (*text) {
        size_t length = strlen(text);
        if (length > most) {
            const char *space = memrchr(text, ' ', most);
            length = space && space > text ? (size_t)(space - text) : most;
        }
        TEXT_PRINT(line, "%.*s", (int)length, text);
        label(drawing, MARGIN, y + LINE / 2, line, "left", NOTE_FONT, false, GREY);
        text += length + (text[length] == ' ');
        y += LINE;
    }
    return y;
}

/* Returns the picture's height. */
static double draw(const struct drawing *drawing)
{
    const struct table *table = drawing->table;
    double y = draw_header(drawing, MARGIN);
    for (size_t i = 0; i < table->row_count; i++) {
        enum metric metric = table->rows[i].metric;
        if (i < table->factor_count || metric == METRIC_RUNTIME || metric == METRIC_SPEEDUP) {
            y += i == table->factor_count ? 3 : 0;
            draw_row(drawing, i, y);
            y += ROW;
        }
    }
    y = draw_legend(drawing, y + 4);
    for (size_t i = 0; i < table->notes.count; i++)
        y = draw_note(drawing, names_text(&table->notes, i), y);
    return y + MARGIN;
}

static void lay_out(struct drawing *drawing)
{
    const struct series *series = drawing->table->series;
    drawing->column = 50;
    for (size_t i = 0; i < drawing->table->factor_count; i++)
        drawing->labels = fmax(
            drawing->labels,
            INDENT * drawing->table->rows[i].depth +
                GLYPH * FONT * (double)strlen(metric_table[drawing->table->rows[i].metric].label) +
                GAP);
    for (size_t i = 1; i < series->count; i++)
        drawing->named |=
            series->items[i].values[METRIC_THREADS] == series->items[i - 1].values[METRIC_THREADS];
    for (size_t i = 0; i < series->count; i++) {
        double size = (double)strlen(table_size_text(&series->items[i]).text) * FONT;
        double name =
            drawing->named
                ? (double)utf8_width(names_text(&drawing->table->series->titles, i)) * SMALL_FONT
                : 0;
        drawing->column = fmax(drawing->column, GLYPH * fmax(size, name) + 12);
    }
    drawing->width = column_x(drawing, series->count) + MARGIN;
}

char *heatmap_script(const struct table *table, enum picture_format format)
{
    char *text = NULL;
    size_t size;
    struct drawing drawing = {.script = open_memstream(&text, &size), .table = table};
    if (!drawing.script)
        return NULL;
    lay_out(&drawing);
    double height = draw(&drawing);
    gnuplot_begin(drawing.script, format, drawing.width, height);
    fprintf(drawing.script,
            "unset border\nunset tics\nunset key\nset margins 0,0,0,0\nplot [0:%.2f] [%.2f:0] -1 "
            "linetype nodraw\n",
            drawing.width, height);
    if (fclose(drawing.script) == 0)
        return text;
    free(text);
    return NULL;
}
