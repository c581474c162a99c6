/* Writes a page as one HTML file that needs nothing else. If gnuplot cannot draw its plots, the
 * file says so. */
#include "analyzer/report/escape.h"
#include "analyzer/report/writers/html_pictures.h"
#include "analyzer/report/writers/html_tables.h"
#include "analyzer/report/writers/writers.h"

/* The build makes these of the files in analyzer/report/browser. */
extern const unsigned char report_css[], report_js[];

/* What holds several blocks that follow each other. */
enum block_group { NO_GROUP, PICTURES, ITEMS, TERMS, WARNINGS };

static const char *const group_tags[][2] = {{"", ""},
                                            {"<div class=figures>", "</div>\n"},
                                            {"<ul>", "</ul>\n"},
                                            {"<dl>", "</dl>\n"},
                                            {"<div class=warnings role=note>", "</div>\n"}};

struct writer {
    FILE *out;
    const struct page *page;
    struct term_links links;
    struct html_pictures pictures;
    const struct page_block *section; /* that is open, or NULL */
    bool in_run;                      /* within the fold of one run */
    enum block_group group;
};

/* JSON has a '<' only within strings, where it must not end the script. */
static void put_json(FILE *out, const char *json)
{
    for (size_t length; *json; json += length + (json[length] != '\0')) {
        length = strcspn(json, "<");
        fwrite(json, 1, length, out);
        fputs(json[length] ? "\\u003c" : "", out);
    }
    fputs("</script>", out);
}

static void put_contents(const struct writer *writer)
{
    FILE *out = writer->out;
    fputs("<nav aria-label=Contents>", out);
    FOR_EACH (const struct page_block, block, &writer->page->blocks) {
        if (block->kind == BLOCK_SECTION) {
            fprintf(out, "<a href=\"#%s\">", block->key);
            put_element(out, "", block->text, "</a> ");
        }
    }
    fputs("<a href=\"#details\">Details</a></nav>\n", out);
    if (*writer->pictures.trouble.text)
        put_element(out, "<p class=note>Plots are missing: ", writer->pictures.trouble.text,
                    ".</p>\n");
}

static void change_group(struct writer *writer, enum block_group group)
{
    if (group != writer->group)
        fprintf(writer->out, "%s%s", group_tags[writer->group][1], group_tags[group][0]);
    writer->group = group;
}

static void end_run(struct writer *writer)
{
    fputs(writer->in_run ? "</details>\n" : "", writer->out);
    writer->in_run = false;
}

static void end_section(struct writer *writer)
{
    change_group(writer, NO_GROUP);
    end_run(writer);
    if (writer->section)
        fputs(writer->section->kind == BLOCK_DETAILS ? "</details></section>\n" : "</section>\n",
              writer->out);
}

static void begin_details(const struct writer *writer)
{
    fputs("<h2 id=details>Details</h2>\n", writer->out);
    if (writer->pictures.left_out)
        fprintf(writer->out,
                "<p class=note>To keep this file small, %zu plots of the smaller runs are left "
                "out.</p>\n",
                writer->pictures.left_out);
}

static void begin_section(struct writer *writer, const struct page_block *block)
{
    bool is_folded = block->kind == BLOCK_DETAILS;
    end_section(writer);
    if (!writer->section)
        put_contents(writer);
    if (is_folded && writer->section && writer->section->kind != BLOCK_DETAILS)
        begin_details(writer);
    fprintf(writer->out, "<section id=%s>", block->key);
    put_element(writer->out, is_folded ? "<details class=part><summary><h3>" : "<h2>", block->text,
                is_folded ? "</h3></summary>\n" : "</h2>\n");
    writer->section = block;
    term_links_reset(&writer->links);
}

/* What is about one run can be folded away. Only the largest run starts unfolded. */
static void put_heading(struct writer *writer, const struct page_block *block)
{
    end_run(writer);
    if (!(writer->in_run = block->run != NO_RUN))
        put_element(writer->out, "<h3>", block->text, "</h3>\n");
    else
        put_element(writer->out,
                    block->run + 1 == writer->page->series->count ? "<details open><summary>"
                                                                  : "<details><summary>",
                    block->text, "</summary>\n");
}

static void put_paragraph(struct writer *writer, const struct page_block *block)
{
    FILE *out = writer->out;
    if (block->key)
        fprintf(out, "<p class=finding id=%s>", block->key);
    else
        fputs(block->kind == BLOCK_ITEM                ? "<li>"
              : block->kind == BLOCK_NOTE              ? "<p class=note>"
              : !writer->section && !block->is_warning ? "<p class=verdict>"
                                                       : "<p>",
              out);
    if (block->headline)
        put_element(out, "<strong>", block->headline, "</strong> ");
    put_with_links(out, &writer->links, block->text);
    if (block->link) {
        fprintf(out, " <a class=more href=\"#%s\">", block->link);
        put_element(out, "", block->link_text, "</a>");
    }
    fputs(block->kind == BLOCK_ITEM ? "\n" : "</p>\n", out);
}

static void put_figure(struct writer *writer, const struct page_block *block, const char *address)
{
    FILE *out = writer->out;
    if (address) {
        put_element(out, "<figure><img alt=\"", block->text, "\" src=\"");
        fprintf(out, "%s\">", address);
    } else {
        fprintf(out, "<figure class=%s data-widget><script type=application/json>", block->key);
        put_json(out, block->picture.data);
        fputs("<noscript>This picture needs JavaScript.</noscript>", out);
    }
    put_element(out, "<figcaption>", block->text, "</figcaption></figure>\n");
}

static enum block_group group_of(const struct page_block *block)
{
    return block->is_warning              ? WARNINGS
           : block->kind == BLOCK_PICTURE ? PICTURES
           : block->kind == BLOCK_ITEM    ? ITEMS
           : block->kind == BLOCK_TERM    ? TERMS
                                          : NO_GROUP;
}

static void put_block(struct writer *writer, const struct page_block *block, const char *address,
                      size_t rows)
{
    FILE *out = writer->out;
    /* A table that only programs see must not end a row of pictures. */
    if (block->text)
        change_group(writer, group_of(block));
    if (block_is_section(block)) {
        begin_section(writer, block);
    } else if (block->kind == BLOCK_HEADING) {
        put_heading(writer, block);
    } else if (block->kind == BLOCK_PARAGRAPH || block->kind == BLOCK_NOTE ||
               block->kind == BLOCK_ITEM) {
        put_paragraph(writer, block);
    } else if (block->kind == BLOCK_PROSE) {
        put_prose(out, block->text);
    } else if (block->kind == BLOCK_TERM) {
        fprintf(out, "<dt id=%s>", block->key);
        put_element(out, "", block->headline, "");
        put_element(out, "<dd>", block->text, "\n");
    } else if (block->kind == BLOCK_WIDGET || address) {
        put_figure(writer, block, address);
    } else if (block->kind == BLOCK_TABLE || block->kind == BLOCK_RECORD) {
        html_table_put(out, block, rows, &writer->links);
    }
}

static void put_end(FILE *out, const struct page *page)
{
    fputs("<footer>Written by " PACKAGE_STRING, out);
    fputs(page->is_report ? ", after the method of the POP Centre of Excellence." : ".", out);
    fputs("</footer>\n</main>\n", out);
    FOR_EACH (const struct page_block, block, &page->blocks) {
        if (block->kind == BLOCK_DATA) {
            fprintf(out, "<script type=application/json id=%s>", block->key);
            put_json(out, block->picture.data);
        }
    }
    fprintf(out, "\n<script>\n%s</script>\n</html>\n", (const char *)report_js);
}

bool write_html(struct writing *writing, const struct page *page, struct error *error UNUSED)
{
    FILE *out = writing->out;
    struct writer writer = {out, page, term_links_of(page)};
    size_t *rows = html_tables_allot(page);
    html_pictures_draw(&writer.pictures, page);
    writing->trouble = writer.pictures.trouble;
    fputs("<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n<meta name=viewport "
          "content=\"width=device-width, initial-scale=1\">\n"
          "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; img-src data:; "
          "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
          "<link rel=icon href=\"data:,\">\n",
          out);
    put_element(out, "<title>", writing->title, "</title>\n");
    fprintf(out, "<style>\n%s</style>\n<main%s>\n", (const char *)report_css,
            page->is_report ? "" : " class=wide");
    put_element(out, "<h1>", writing->title, "</h1>\n");
    for (size_t i = 0; i < page->blocks.count; i++) {
        put_block(&writer, &page->blocks.items[i], writer.pictures.addresses.items[i], rows[i]);
        free(writer.pictures.addresses.items[i]);
    }
    end_section(&writer);
    put_end(out, page);
    ARRAY_FREE(&writer.pictures.addresses);
    ARRAY_FREE(&writer.links.all);
    free(rows);
    return true;
}
