/* Writes the report as Markdown, for an analyst to edit, with its figures as PNG files in a folder
 * beside it. */
#include "analyzer/report/escape.h"
#include "analyzer/report/writers/plot_files.h"
#include "analyzer/report/writers/table_view.h"
#include "common/files.h"

#include <ctype.h>

static void put_between(FILE *out, const char *before, const char *text, const char *after)
{
    fputs(before, out);
    put_markdown(out, text);
    fputs(after, out);
}

static void put_anchor(FILE *out, const char *key)
{
    fprintf(out, "\n<a id=\"%s\"></a>\n", key);
}

static void put_figure(const struct writing *writing, const char *name, const char *caption)
{
    FILE *out = writing->out;
    if (*writing->trouble.text)
        return;
    put_between(out, "\n![", caption, "](");
    for (const unsigned char *at = (const unsigned char *)path_name(writing->figures); *at; at++)
        fprintf(out, (*at < 0x80 && isalnum(*at)) || strchr("-_.", *at) ? "%c" : "%%%02X", *at);
    fprintf(out, "/%s.png)\n", name);
    put_between(out, "\n*", caption, "*\n");
}

static void put_paragraph(FILE *out, const struct page_block *block, bool follows_item)
{
    bool is_item = block->kind == BLOCK_ITEM || block->kind == BLOCK_TERM;
    if (block->key && !is_item)
        put_anchor(out, block->key);
    fprintf(out, "%s%s", is_item && follows_item ? "" : "\n",
            is_item             ? "- "
            : block->is_warning ? "> "
                                : "");
    if (block->headline)
        put_between(out, "**", block->headline, ".** ");
    put_markdown(out, block->text);
    if (block->link) {
        put_between(out, " [", block->link_text, "]");
        fprintf(out, "(#%s)", block->link);
    }
    fputc('\n', out);
}

static void put_table(FILE *out, const struct page_block *block)
{
    struct table_view view;
    if (!view_open(&view, block))
        return;
    if (*block->text)
        put_between(out, "\n**", block->text, "**\n");
    fputc('\n', out);
    view_put_names_first(&view);
    markdown_table_put(out, &view);
    if (view.hidden_rows)
        fprintf(out, "\nAnd %zu more.\n", view.hidden_rows);
    view_close(&view);
}

/* The first POP table is also drawn, without the notes that the text has. */
bool markdown_figures_draw(const struct page *page, const char *folder, struct error *error)
{
    bool drawn = true, has_heat_map = false;
    FOR_EACH (struct page_block, block, &page->blocks) {
        bool is_heat_map = block->metric_rows.count && !has_heat_map;
        if (!drawn || (!is_heat_map && block->kind != BLOCK_PICTURE))
            continue;
        char *script = is_heat_map
                           ? heatmap_script(&(struct page){page->series, .blocks = {block, 1}},
                                            PICTURE_PNG, "")
                           : picture_script(&block->picture, PICTURE_PNG);
        drawn = plot_files_draw(folder, is_heat_map ? "heatmap" : block->key, "png", script, error);
        has_heat_map |= is_heat_map;
        free(script);
    }
    return drawn;
}

bool write_markdown_report(struct writing *writing, const struct page *page,
                           struct error *error UNUSED)
{
    FILE *out = writing->out;
    bool in_details = false, has_heat_map = false;
    put_between(out, "# ", writing->title, "\n");
    FOR_EACH (const struct page_block, block, &page->blocks) {
        if (block_is_section(block)) {
            fputs(block->kind == BLOCK_DETAILS && !in_details ? "\n## Details\n" : "", out);
            in_details = block->kind == BLOCK_DETAILS;
            put_anchor(out, block->key);
            put_between(out, in_details ? "\n### " : "\n## ", block->text, "\n");
        } else if (block->kind == BLOCK_HEADING) {
            put_between(out, in_details ? "\n#### " : "\n### ", block->text, "\n");
        } else if (block->kind == BLOCK_PROSE) {
            fprintf(out, "\n%s\n", block->text);
        } else if (block->kind == BLOCK_PICTURE) {
            put_figure(writing, block->key, block->text);
        } else if (block->kind == BLOCK_TABLE || block->kind == BLOCK_RECORD) {
            if (block->metric_rows.count && !has_heat_map)
                put_figure(writing, "heatmap", "The efficiency factors.");
            has_heat_map |= block->metric_rows.count > 0;
            put_table(out, block);
        } else {
            put_paragraph(out, block, block > page->blocks.items && block[-1].kind == block->kind);
        }
    }
    if (*writing->trouble.text)
        put_between(out, "\nPlots are missing: ", writing->trouble.text, ".\n");
    fputs("\nWritten by " PACKAGE_STRING ", after the method of the POP Centre of Excellence.\n",
          out);
    return true;
}
