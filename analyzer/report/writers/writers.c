#include "analyzer/report/writers/writers.h"

#include "common/text.h"

#include <strings.h>

static const struct output_format formats[] = {
    {"text", FOR_PRINTING, FOR_TERMINAL, write_text},
    {"json", FOR_PRINTING, FOR_JSON, write_json},
    {"csv", FOR_PRINTING, FOR_CSV, write_csv},
    {"markdown", FOR_PRINTING, FOR_DOCUMENTS, write_markdown},
    {"latex", FOR_PRINTING, FOR_DOCUMENTS, write_latex},
    {"html", FOR_REPORTS | FOR_TIMELINES, FOR_DOCUMENTS, write_html, .alias = "htm"},
    {"md", FOR_REPORTS, FOR_DOCUMENTS, write_markdown_report, .alias = "markdown"},
    {"svg", FOR_REPORTS | FOR_TIMELINES | FOR_PLOTS, FOR_DOCUMENTS, write_heat_map, PICTURE_SVG},
    {"png", FOR_REPORTS | FOR_TIMELINES | FOR_PLOTS, FOR_DOCUMENTS, write_heat_map, PICTURE_PNG},
    {"pdf", FOR_REPORTS | FOR_TIMELINES | FOR_PLOTS, FOR_DOCUMENTS, write_heat_map, PICTURE_PDF},
};

const struct output_format *output_format_named(const char *name, enum format_use use)
{
    int (*compare)(const char *, const char *) = use & BY_ENDING ? strcasecmp : strcmp;
    for (const struct output_format *format = formats; format < formats + COUNT_OF(formats);
         format++)
        if (format->uses & use && (compare(name, format->name) == 0 ||
                                   (format->alias && compare(name, format->alias) == 0)))
            return format;
    return NULL;
}

void output_formats_list(enum format_use use, char *text, size_t size)
{
    size_t left = 0;
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        left += (formats[i].uses & use) != 0;
    *text = '\0';
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (!(formats[i].uses & use))
            continue;
        left--;
        const char *separator = !left ? "" : !(use & BY_ENDING) ? "|" : left > 1 ? ", " : " or ";
        text_print(text + strlen(text), size - strlen(text), "%s%s%s", use & BY_ENDING ? "." : "",
                   formats[i].name, separator);
    }
}

bool page_write(struct writing *writing, const struct page *page, struct error *error)
{
    /* A shallow copy, with only the blocks for this format. */
    struct page part = {
        .series = page->series, .is_report = page->is_report, .lists_runs = page->lists_runs};
    for (size_t i = 0; i < page->blocks.count; i++)
        if (page->blocks.items[i].audience & writing->format->audience)
            ARRAY_PUSH(&part.blocks, page->blocks.items[i]);
    bool written = writing->format->write(writing, &part, error);
    ARRAY_FREE(&part.blocks);
    return written;
}
