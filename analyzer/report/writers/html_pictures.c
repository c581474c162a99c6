#include "analyzer/report/writers/html_pictures.h"

#include "analyzer/report/chart.h"
#include "analyzer/report/text_buffer.h"
#include "analyzer/report/writers/plot_files.h"
#include "common/text.h"

#include <stdio.h>

enum { BUDGET_BYTES = 1100000 };

static void put_encoded(FILE *out, char c)
{
    if (strchr("%#\"&<>", c) || (unsigned char)c < ' ' || (unsigned char)c > '~')
        fprintf(out, "%%%02X", (unsigned char)c);
    else
        fputc(c, out);
}

/* Makes a data: address of the SVG. The colour of its lines and letters becomes a CSS variable,
 * which turns light on a dark screen. */
static char *address_of(const char *svg)
{
    char ink[32];
    struct text_buffer buffer;
    FILE *out = text_buffer_open(&buffer);
    TEXT_PRINT(ink, "rgb(%3u, %3u, %3u)", CHART_INK >> 16, CHART_INK >> 8 & 0xFF, CHART_INK & 0xFF);
    char tight[32];
    TEXT_PRINT(tight, "rgb(%u,%u,%u)", CHART_INK >> 16, CHART_INK >> 8 & 0xFF, CHART_INK & 0xFF);
    fputs("data:image/svg+xml,", out);
    for (const char *at = svg; *at; at++) {
        if (text_starts(at, ink) || text_starts(at, tight)) {
            fputs("var(--ink)", out);
            at = strchr(at, ')');
        } else if (text_starts(at, "</svg>")) {
            fputs("%3Cstyle%3Esvg{--ink:%23222}@media(prefers-color-scheme:dark){svg{--ink:%23ddd}}"
                  "%3C/style%3E%3C",
                  out);
        } else if (!strchr(" \t\n", *at) || !strchr(" \t\n", at[1])) {
            put_encoded(out, (char)(strchr("\t\n", *at) ? ' ' : *at));
        }
    }
    return text_buffer_close(&buffer);
}

static char *draw(const struct picture *picture, struct error *error)
{
    char *script = picture_script(picture, PICTURE_CLEAR_SVG),
         *svg = gnuplot_draw_text(script, error), *address = svg ? address_of(svg) : NULL;
    free(script);
    free(svg);
    return address;
}

/* The budget goes first to the plots of the series, then to the runs from the largest down. */
void html_pictures_draw(struct html_pictures *pictures, const struct page *page)
{
    size_t bytes = 0;
    *pictures = (struct html_pictures){0};
    ARRAY_EXTEND(&pictures->addresses, page->blocks.count);
    for (size_t run = page->series->count + 1; run-- > 0;) {
        for (size_t i = 0; i < page->blocks.count && !*pictures->trouble.text; i++) {
            const struct page_block *block = &page->blocks.items[i];
            if (block->kind != BLOCK_PICTURE || MINIMUM(block->run, page->series->count) != run)
                continue;
            pictures->left_out += bytes > BUDGET_BYTES;
            if (bytes <= BUDGET_BYTES &&
                (pictures->addresses.items[i] = draw(&block->picture, &pictures->trouble)))
                bytes += strlen(pictures->addresses.items[i]);
        }
    }
}
