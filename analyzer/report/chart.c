#include "analyzer/report/chart.h"

#include "analyzer/report/escape.h"
#include "analyzer/report/text_buffer.h"
#include "analyzer/report/value.h"
#include "common/utf8.h"

#include <math.h>
#include <stdio.h>

enum { MOST_TICS = 6 };

struct range {
    double low, high;
};

unsigned chart_colour(size_t number)
{
    /* The palettes of Okabe and Ito, and of Tol. */
    static const unsigned colours[] = {0x0072B2, 0xE69F00, 0x009E73, 0xCC79A7, 0x56B4E9,
                                       0xD55E00, 0xCCBB44, 0x8866CC, 0x44AA99, 0xAA4499,
                                       0x999933, 0xEE8866, 0x4477AA, 0xBB5566, 0x88BB66,
                                       0xAA7744, 0x66CCCC, 0xEE99AA, 0x6699CC, 0x777733};
    unsigned colour = colours[(number - 1) % COUNT_OF(colours)];
    return number > COUNT_OF(colours) ? colour_between(colour, 0, 0.45) : colour;
}

void chart_series(struct chart *chart, const char *title, unsigned colour, enum mark mark)
{
    if (chart->series.count && !ARRAY_LAST(&chart->series)->count)
        chart->series.count--;
    ARRAY_PUSH(&chart->series, (struct chart_series){title, colour, mark, chart->points.count, 0});
}

static bool is_logarithmic(const struct axis *axis)
{
    return axis->scale == SCALE_LOG || axis->scale == SCALE_RANKS;
}

void chart_add(struct chart *chart, struct chart_point point)
{
    if (!isfinite(point.x + point.y) || (is_logarithmic(&chart->axes[0]) && point.x <= 0) ||
        (is_logarithmic(&chart->axes[1]) && point.y <= 0))
        return;
    ARRAY_PUSH(&chart->points, point);
    ARRAY_LAST(&chart->series)->count++;
}

static struct range range_of(const struct chart *chart, size_t axis)
{
    if (chart->axes[axis].to > chart->axes[axis].from)
        return (struct range){chart->axes[axis].from, chart->axes[axis].to};
    struct range range = {INFINITY, -INFINITY};
    FOR_EACH (const struct chart_series, series, &chart->series) {
        for (size_t i = series->first; i < series->first + series->count; i++) {
            const struct chart_point *point = &chart->points.items[i];
            double value = axis ? point->y : point->x, end = series->mark < MARK_BOXES ? value
                                                             : axis                    ? point->to_y
                                                                    : point->to_x;
            range = (struct range){fmin(range.low, value), fmax(range.high, end)};
        }
    }
    if (is_logarithmic(&chart->axes[axis])) {
        double margin = fmax(pow(range.high / range.low, 0.05), 1.15);
        return (struct range){range.low / margin, range.high * margin};
    }
    if (chart->axes[axis].scale == SCALE_LINEAR)
        range = (struct range){fmin(range.low, 0), 1.06 * range.high};
    return range.high > range.low ? range : (struct range){range.low, range.low + 1};
}

static void put_tic(FILE *out, char name, double value, enum unit unit)
{
    struct quantity_text text = value_brief(value, unit);
    /* To gnuplot a tic's label is a format. */
    fprintf(out, "set %ctics add ('%s%s' %.12g)\n", name, text.text,
            strchr(text.text, '%') ? "%" : "", value);
}

/* Times that do not start at 0 need as many digits as tell the tics apart. */
static void put_time_tic(FILE *out, char name, double time_s, double step_s, double most_s)
{
    double unit_s = most_s >= 1 ? 1 : most_s >= 1e-3 ? 1e-3 : 1e-6;
    fprintf(out, "set %ctics add ('%.*f %s' %.12g)\n", name,
            (int)fmax(ceil(-log10(step_s / unit_s) - 1e-9), 0), time_s / unit_s,
            most_s >= 1      ? "s"
            : most_s >= 1e-3 ? "ms"
                             : "us",
            time_s);
}

static void put_even_tics(FILE *out, char name, const struct axis *axis, struct range range)
{
    static const double steps[] = {1, 2, 5, 10};
    double rough = (range.high - range.low) / MOST_TICS, step = pow(10, floor(log10(rough)));
    size_t choice = 0;
    while (choice + 1 < COUNT_OF(steps) && step * steps[choice] < rough)
        choice++;
    step = axis->unit == UNIT_BYTES ? exp2(ceil(log2(rough))) : step * steps[choice];
    step = axis->unit == UNIT_COUNT ? fmax(step, 1) : step;
    for (int i = 0; i <= MOST_TICS && (ceil(range.low / step) + i) * step <= range.high; i++)
        if (axis->unit == UNIT_SECONDS && range.low > 0)
            put_time_tic(out, name, (ceil(range.low / step) + i) * step, step, range.high);
        else
            put_tic(out, name, (ceil(range.low / step) + i) * step, axis->unit);
}

static void put_log_tics(FILE *out, char name, const struct axis *axis, struct range range)
{
    static const double multiples[] = {1, 2, 5};
    double base = axis->unit == UNIT_BYTES ? 2 : 10, low = log(range.low) / log(base),
           high = log(range.high) / log(base);
    int stride = (int)ceil((high - low) / MOST_TICS);
    size_t parts = base == 10 && high - low < 2.2 ? COUNT_OF(multiples) : 1;
    for (int power = (int)floor(low / stride) * stride; power <= high; power += stride)
        for (size_t i = 0; i < parts; i++)
            put_tic(out, name, multiples[i] * pow(base, power), axis->unit);
}

/* A tic for each size that was run, unless its label would overlap the one before. */
static void put_rank_tics(FILE *out, const struct chart *chart, struct range range)
{
    double gap = pow(range.high / range.low, 0.1);
    for (double least = range.low;;) {
        double next = INFINITY;
        for (size_t i = 0; i < chart->points.count; i++)
            next = chart->points.items[i].x >= least ? fmin(next, chart->points.items[i].x) : next;
        if (next > range.high)
            return;
        put_tic(out, 'x', next, UNIT_COUNT);
        least = next * gap;
    }
}

static void put_labels(FILE *out, const struct chart *chart)
{
    FOR_EACH (const struct chart_label, label, &chart->labels) {
        fputs("set label ", out);
        put_gnuplot(out, label->text);
        if (isnan(label->x))
            fprintf(out, " at graph 0, first %.9g right offset -0.6,0 textcolor rgb ink\n",
                    label->y);
        else
            fprintf(out, " at %.9g,%.9g left front offset 0.3,0 textcolor rgb 'black'\n", label->x,
                    label->y);
    }
}

/* In letters; 0 if the y axis has no labels of its own. */
static size_t longest_row_label(const struct chart *chart)
{
    size_t longest = 0;
    FOR_EACH (const struct chart_label, label, &chart->labels)
        longest = isnan(label->x) ? MAXIMUM(longest, utf8_width(label->text) + 1) : longest;
    return longest;
}

static void put_axis(FILE *out, const struct chart *chart, size_t index)
{
    const struct axis *axis = &chart->axes[index];
    struct range range = range_of(chart, index);
    char name = index ? 'y' : 'x';
    bool down = index && axis->scale == SCALE_ROWS;
    fprintf(out, "set %clabel ", name);
    put_gnuplot(out, axis->label);
    fprintf(out, " textcolor rgb ink\nset %crange [%.12g:%.12g]\n", name,
            down ? range.high : range.low, down ? range.low : range.high);
    if (is_logarithmic(axis))
        fprintf(out, "set logscale %c\n", name);
    fprintf(out, "set %ctics nomirror out scale 0.5,0 textcolor rgb ink\nset %ctics ()\n", name,
            name);
    size_t longest = index ? longest_row_label(chart) : 0;
    if (longest)
        fprintf(out, "unset ytics\nset lmargin %zu\nset ylabel offset -%zu,0\n",
                longest + (*axis->label ? 5 : 2), longest);
    else if (axis->scale == SCALE_RANKS)
        put_rank_tics(out, chart, range);
    else if (axis->scale == SCALE_LOG && range.high > 6 * range.low)
        put_log_tics(out, name, axis, range);
    else
        put_even_tics(out, name, axis, range);
}

/* The legend stands under the plot, in as many columns as fit. Gives the height of both. */
static double put_legend(FILE *out, const struct chart *chart, double width_pt, double plot_pt)
{
    size_t entries = 0, longest = 0;
    FOR_EACH (const struct chart_series, series, &chart->series) {
        entries += series->title != NULL;
        longest = MAXIMUM(longest, series->title ? utf8_width(series->title) : 0);
    }
    size_t columns =
               (size_t)fmax((width_pt - 30) / (0.65 * CHART_FONT_PT * (double)(longest + 6)), 1),
           rows = (entries + columns - 1) / columns;
    double legend_pt = 1.5 * CHART_FONT_PT * (double)rows + 4;
    /* Down a column, gnuplot puts no more entries than the plot itself has room for. */
    bool is_by_rows = legend_pt > plot_pt - 8 * CHART_FONT_PT;
    fprintf(out,
            "set key %s at screen 0.5,0.005 center bottom %s %zu Left reverse "
            "samplen 1.5 textcolor rgb ink\n",
            entries ? "on" : "off", is_by_rows ? "horizontal maxcols" : "vertical maxrows",
            is_by_rows ? columns : MAXIMUM(rows, 1));
    fprintf(out, "set bmargin at screen %.3f\n",
            (legend_pt + 5.2 * CHART_FONT_PT) / (legend_pt + plot_pt));
    return legend_pt + plot_pt;
}

static void put_series(FILE *out, const struct chart *chart, size_t index)
{
    static const char *const styles[] = {
        [MARK_DOTS] = "1:2:3 with points pointsize variable",
        [MARK_LINE] = "1:2 with linespoints linewidth 1.6 pointsize 0.8*point",
        [MARK_CURVE] = "1:2 with lines linewidth 1.6",
        [MARK_DASHES] = "1:2 with lines linewidth 1.4 dashtype 2",
        [MARK_BOXES] = "1:2:1:3:2:4 with boxxyerror fillstyle solid 1 noborder",
        [MARK_STROKES] = "1:2:($3-$1):($4-$2) with vectors nohead linewidth 0.5",
        [MARK_BOLD_STROKES] = "1:2:($3-$1):($4-$2) with vectors nohead linewidth 2.5"};
    static const int shapes[] = {7, 5, 9, 13, 11};
    const struct chart_series *series = &chart->series.items[index];
    fprintf(out, "%s data index %zu using %s linecolor rgb '#%06X'", index ? ", \\\n    " : "plot",
            index, styles[series->mark], series->colour);
    if (series->mark <= MARK_LINE)
        fprintf(out, " pointtype %d", shapes[index % COUNT_OF(shapes)]);
    fputs(" title ", out);
    put_gnuplot(out, series->title ? series->title : "");
}

static void put_commands(FILE *out, const struct chart *chart, struct picture *picture)
{
    picture->width_pt = chart->wide ? CHART_WIDE_PT : 340;
    fprintf(out,
            "ink = '#%06X'\nset termoption font 'Helvetica,%d'\nset border 3 linecolor rgb "
            "ink\nset rmargin 4.5\nset pointsize point\n",
            CHART_INK, CHART_FONT_PT);
    if (chart->axes[1].scale != SCALE_ROWS)
        fputs("set grid ytics linetype 1 linewidth 0.4 linecolor rgb '#B0808080'\n", out);
    picture->height_pt =
        put_legend(out, chart, picture->width_pt, chart->height_pt > 0 ? chart->height_pt : 220);
    put_axis(out, chart, 0);
    put_axis(out, chart, 1);
    put_labels(out, chart);
    if (chart->title) {
        fputs("set title ", out);
        put_gnuplot(out, chart->title);
        fputs(" textcolor rgb ink\n", out);
    }
    for (size_t i = 0; i < chart->series.count; i++)
        put_series(out, chart, i);
    fputc('\n', out);
}

static void put_data(FILE *out, const struct chart *chart)
{
    FOR_EACH (const struct chart_series, series, &chart->series) {
        fputs("# ", out);
        put_plain(out, series->title ? series->title : "");
        fputs(":\n", out);
        for (size_t i = series->first; i < series->first + series->count; i++) {
            const struct chart_point *point = &chart->points.items[i];
            fprintf(out, "%.9g %.9g", point->x, point->y);
            if (series->mark >= MARK_BOXES)
                fprintf(out, " %.9g %.9g", point->to_x, point->to_y);
            else if (series->mark == MARK_DOTS)
                fprintf(out, " %.2f", point->to_x);
            fputc('\n', out);
        }
        fputs("\n\n", out);
    }
}

/* Runs of one size have no trend to show. */
static bool has_something_to_show(const struct chart *chart)
{
    bool has = chart->points.count && chart->axes[0].scale != SCALE_RANKS;
    for (size_t i = 1; i < chart->points.count; i++)
        has |= chart->points.items[i].x != chart->points.items[0].x;
    return has;
}

void chart_finish(struct chart *chart, const char *name, const char *caption)
{
    if (has_something_to_show(chart) && chart->page->wants_pictures) {
        struct picture picture;
        struct text_buffer data, commands;
        chart->series.count -= !ARRAY_LAST(&chart->series)->count;
        put_data(text_buffer_open(&data), chart);
        put_commands(text_buffer_open(&commands), chart, &picture);
        picture.data = page_keep(chart->page, text_buffer_close(&data));
        picture.commands = page_keep(chart->page, text_buffer_close(&commands));
        const char *key = chart->page->run == NO_RUN || chart->page->series->count == 1
                              ? name
                              : page_format(chart->page, "%s-%zu", name, chart->page->run + 1);
        page_add(chart->page, BLOCK_PICTURE, key, caption)->picture = picture;
    }
    ARRAY_FREE(&chart->labels);
    ARRAY_FREE(&chart->series);
    ARRAY_FREE(&chart->points);
}
