/* The bytes between each two ranks, as a picture or as a grid in which they can be looked up. */
#include "analyzer/report/chart.h"
#include "analyzer/report/sections/sections.h"
#include "analyzer/report/sections/widgets.h"
#include "analyzer/report/value.h"
#include "analyzer/results/profile.h"

/* The matrix in squares of `step` cells a side. */
struct squares {
    struct matrix_cell *items;
    size_t side, ranks; /* the second is of a square's side */
    double least, most; /* bytes, of those that have any */
};

static struct squares squares_of(const struct profile *profile, size_t step)
{
    struct squares squares = {.side = (profile->side + step - 1) / step,
                              .ranks = step * profile->ranks_per_cell,
                              .least = INFINITY};
    squares.items = allocate(squares.side * squares.side, sizeof *squares.items);
    for (size_t sender = 0; sender < profile->side; sender++) {
        for (size_t receiver = 0; receiver < profile->side; receiver++) {
            const struct matrix_cell *cell = &profile->matrix[sender * profile->side + receiver];
            struct matrix_cell *square =
                &squares.items[sender / step * squares.side + receiver / step];
            if (cell->messages > 0)
                *square = (struct matrix_cell){square->messages + cell->messages,
                                               square->bytes + cell->bytes};
        }
    }
    for (size_t i = 0; i < squares.side * squares.side; i++) {
        double bytes = squares.items[i].bytes;
        squares.most = bytes > squares.most ? bytes : squares.most;
        squares.least = bytes > 0 && bytes < squares.least ? bytes : squares.least;
    }
    return squares;
}

static const char *caption_of(struct page *page, size_t run, const struct squares *squares)
{
    return page_format(
        page, "Bytes between the ranks of %s%s.", title_of(page->series, run),
        squares->ranks > 1 ? page_format(page, ", in squares of %zu ranks", squares->ranks) : "");
}

static void add_plot(struct page *page, size_t run, const struct profile *profile)
{
    enum { MOST_SIDE = 64, LEVELS = 5 };
    struct squares squares = squares_of(profile, (profile->side + MOST_SIDE - 1) / MOST_SIDE);
    double width = (double)squares.ranks, end = (double)profile->ranks.count - 0.5,
           ratio = fmax(pow(squares.most / squares.least, 1.0 / LEVELS), 1.1) * (1 + 1e-9);
    struct chart chart = {.page = page,
                          .height_pt = 300,
                          .axes = {{"Receiver", UNIT_COUNT, SCALE_ROWS, -0.5, end},
                                   {"Sender", UNIT_COUNT, SCALE_ROWS, -0.5, end}}};
    for (int level = 0; squares.most > 0 && level < LEVELS; level++) {
        chart_series(
            &chart,
            page_format(page, "up to %s", quantity_size(squares.most / pow(ratio, level)).text),
            amount_colour(1 - (double)level / (LEVELS - 1)), MARK_BOXES);
        for (size_t sender = 0; sender < squares.side; sender++) {
            for (size_t receiver = 0; receiver < squares.side; receiver++) {
                double bytes = squares.items[sender * squares.side + receiver].bytes,
                       x = (double)receiver * width - 0.5, y = (double)sender * width - 0.5;
                if (bytes > 0 && (int)(log(squares.most / bytes) / log(ratio)) == level)
                    CHART_ADD(&chart, x + 0.03 * width, y + 0.03 * width,
                              fmin(x + 0.97 * width, end), fmin(y + 0.97 * width, end));
            }
        }
    }
    chart_finish(&chart, "matrix", caption_of(page, run, &squares));
    free(squares.items);
}

/* A square is 1 + its messages, and if it has any its bytes. A rough one is only 1 + a level on a
 * logarithmic scale. A 0 and a count repeat the square before. */
enum { ROUGH_LEVELS = 29 };

static byte_array pack_squares(const struct squares *squares, bool is_rough)
{
    byte_array text = {0};
    const struct matrix_cell *end = squares->items + squares->side * squares->side;
    for (const struct matrix_cell *square = squares->items, *next; square < end; square = next) {
        for (next = square + 1;
             next < end && next->messages == square->messages && next->bytes == square->bytes;)
            next++;
        double level = square->bytes > 0 ? 1 + ROUGH_LEVELS * log(square->bytes / squares->least) /
                                                   fmax(log(squares->most / squares->least), 1e-9)
                                         : 0;
        pack(&text, 1 + (uint64_t)(is_rough ? round(level) : square->messages));
        if (!is_rough && square->messages > 0)
            pack(&text, (uint64_t)fmin(square->bytes, 1e19));
        if (next > square + 1) {
            pack(&text, 0);
            pack(&text, (uint64_t)(next - square - 1));
        }
    }
    return text;
}

/* The largest run keeps every rank, if need be with rough sizes. Others get larger squares. */
static void add_grid(struct page *page, size_t run, const struct profile *profile)
{
    enum { MOST_BYTES_OF_LARGEST = 900000, MOST_BYTES_OF_OTHERS = 300000 };
    bool is_largest = run + 1 == page->series->count, is_rough = false;
    size_t most_bytes =
        is_largest ? MOST_BYTES_OF_LARGEST : MOST_BYTES_OF_OTHERS / page->series->count;
    struct squares squares = squares_of(profile, 1);
    byte_array text = pack_squares(&squares, false);
    for (size_t step = 2; text.count > most_bytes && !is_rough && squares.side > 1; step *= 2) {
        ARRAY_FREE(&text);
        if (!(is_rough = is_largest)) {
            free(squares.items);
            squares = squares_of(profile, step);
        }
        text = pack_squares(&squares, is_rough);
    }
    if (squares.most > 0) {
        json_t *data = json_begin();
        json_merge(data, json_pack("{sI sI sI s[II] si}", "side", (json_int_t)squares.side,
                                   "ranksPerCell", (json_int_t)squares.ranks, "ranks",
                                   (json_int_t)profile->ranks.count, "range",
                                   (json_int_t)fmin(squares.least, 9e18),
                                   (json_int_t)fmin(squares.most, 9e18), "roughLevels",
                                   is_rough ? ROUGH_LEVELS : 0));
        json_set_packed(data, "cells", &text);
        page_widget(page, "matrix", data, caption_of(page, run, &squares));
    }
    ARRAY_FREE(&text);
    free(squares.items);
}

void matrix_picture(struct page *page, size_t run)
{
    if (page->wants_pictures)
        (page->is_interactive ? add_grid : add_plot)(page, run, page->series->items[run].profile);
}
