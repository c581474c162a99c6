/* Draws the POP table of a page, with its notes, as a picture. */
#include "analyzer/report/writers/writers.h"

#include "analyzer/report/escape.h"
#include "analyzer/report/text_buffer.h"
#include "analyzer/report/value.h"
#include "analyzer/report/writers/table_view.h"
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
#define BOLD_GLYPH 0.61

enum { FONT = 10, SMALL_FONT = 8, NOTE_FONT = 7 };
#define BLACK 0x000000U
#define GREY 0x555555U

struct drawing {
    FILE *script;
    const struct page *page;
    struct table_view view;
    double labels, column, width; /* of the first column, of each other, and of all */
    bool named;                   /* rank counts alone would not tell the columns apart */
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
    return MARGIN + drawing->labels + (double)(column - 1) * drawing->column;
}

static double draw_header(const struct drawing *drawing, double y)
{
    const struct table_view *view = &drawing->view;
    for (size_t i = 1; drawing->named && i < view->columns; i++)
        label(drawing, column_x(drawing, i) + drawing->column / 2, y + LINE / 2,
              view_at(view, 0, i).words, "center", SMALL_FONT, false, GREY);
    y += drawing->named ? LINE : 0;
    label(drawing, MARGIN, y + ROW / 2, view_at(view, 1, 0).words, "left", FONT, true, BLACK);
    for (size_t i = 1; i < view->columns; i++)
        label(drawing, column_x(drawing, i) + drawing->column / 2, y + ROW / 2,
              view_at(view, 1, i).words, "center", FONT, true, BLACK);
    return y + ROW;
}

/* The line that joins a factor to its parent, or to the sibling above it. */
static void draw_branch(const struct drawing *drawing, size_t row, double y)
{
    unsigned depth = view_at(&drawing->view, row, 0).indent;
    size_t above = row - 1;
    while (view_at(&drawing->view, above, 0).indent > depth)
        above--;
    double x = MARGIN + INDENT * depth - 9;
    double top = y - (double)(row - above) * ROW +
                 (view_at(&drawing->view, above, 0).indent < depth ? ROW - 2 : ROW / 2);
    rule(drawing, x, top, x, y + ROW / 2);
    rule(drawing, x, y + ROW / 2, x + 6, y + ROW / 2);
}

static bool is_bold(const struct table_view *view, size_t row)
{
    return metric_is_factor(view_metric(view, row)) && view_at(view, row, 0).indent < 2;
}

static void draw_row(const struct drawing *drawing, size_t row, double y)
{
    const struct table_view *view = &drawing->view;
    struct view_cell cell = view_at(view, row, 0);
    label(drawing, MARGIN + INDENT * cell.indent, y + ROW / 2, cell.words, "left", FONT,
          is_bold(view, row), BLACK);
    if (cell.indent)
        draw_branch(drawing, row, y);
    for (size_t i = 1; i < view->columns; i++) {
        cell = view_at(view, row, i);
        if (cell.is_efficiency)
            box(drawing, column_x(drawing, i) + 0.5, y + 0.5, drawing->column - 1, ROW - 1,
                efficiency_colour(cell.value));
        label(drawing, column_x(drawing, i) + drawing->column / 2, y + ROW / 2, view_text(&cell),
              "center", FONT, false, isnan(cell.value) ? GREY : BLACK);
    }
}

static double draw_legend(const struct drawing *drawing, double y)
{
    enum { STEPS = 12 };
    double x = drawing->width - MARGIN - LEGEND - 8;
    for (int i = 0; i < STEPS; i++)
        box(drawing, x + i * LEGEND / STEPS, y, LEGEND / STEPS, 5,
            efficiency_colour(0.4 + 0.6 * (i + 0.5) / STEPS));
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
    double y = draw_header(drawing, MARGIN);
    for (size_t row = 2; row < drawing->view.rows; row++) {
        enum metric metric = view_metric(&drawing->view, row);
        if (metric_is_factor(metric) || metric == METRIC_RUNTIME || metric == METRIC_SPEEDUP) {
            y += row > 2 && view_begins_group(&drawing->view, row) ? 3 : 0;
            draw_row(drawing, row, y);
            y += ROW;
        }
    }
    y = draw_legend(drawing, y + 4);
    for (size_t i = 0; i < drawing->page->blocks.count; i++)
        if (drawing->page->blocks.items[i].kind == BLOCK_NOTE)
            y = draw_note(drawing, drawing->page->blocks.items[i].text, y);
    return y + MARGIN;
}

static void lay_out(struct drawing *drawing)
{
    const struct series *series = drawing->page->series;
    const struct table_view *view = &drawing->view;
    drawing->column = 50;
    for (size_t row = 2; metric_is_factor(view_metric(view, row)); row++) {
        struct view_cell cell = view_at(view, row, 0);
        drawing->labels = fmax(drawing->labels, INDENT * cell.indent +
                                                    (is_bold(view, row) ? BOLD_GLYPH : GLYPH) *
                                                        FONT * (double)strlen(cell.words) +
                                                    GAP);
    }
    for (size_t i = 1; i < series->count; i++)
        drawing->named |=
            series->items[i].values[METRIC_THREADS] == series->items[i - 1].values[METRIC_THREADS];
    FOR_EACH (const struct run, run, series)
        drawing->named |= *run->label != '\0';
    for (size_t i = 1; i < view->columns; i++) {
        double size = (double)strlen(view_at(view, 1, i).words) * FONT;
        double name =
            drawing->named ? (double)utf8_width(view_at(view, 0, i).words) * SMALL_FONT : 0;
        drawing->column = fmax(drawing->column, GLYPH * fmax(size, name) + 12);
    }
    drawing->width = column_x(drawing, view->columns) + MARGIN;
}

char *heatmap_script(const struct page *page, enum picture_format format, const char *settings)
{
    struct text_buffer buffer;
    struct drawing drawing = {text_buffer_open(&buffer), page};
    const struct page_block *table = page->blocks.items;
    while (!table->metric_rows.count)
        table++;
    view_open(&drawing.view, table);
    lay_out(&drawing);
    double height = draw(&drawing);
    view_close(&drawing.view);
    gnuplot_begin(drawing.script, format, drawing.width, height);
    fprintf(drawing.script,
            "unset border\nunset tics\nunset key\nset margins 0,0,0,0\n%splot [0:%.2f] [%.2f:0] -1 "
            "linetype nodraw\n",
            settings, drawing.width, height);
    return text_buffer_close(&buffer);
}

bool write_heat_map(struct writing *writing, const struct page *page, struct error *error)
{
    char *script = heatmap_script(page, writing->format->picture, "");
    bool drawn = gnuplot_draw(script, fileno(writing->out), error);
    free(script);
    return drawn;
}
