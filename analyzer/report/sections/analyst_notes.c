/* Deals the analyst's own text out to the sections of the report, by its headings. */
#include "analyzer/report/sections/assessment.h"
#include "common/text.h"

#include <strings.h>

/* Whether the line is a Markdown heading with one of the names. */
static bool is_heading_of(const char *line, size_t length, const char *names)
{
    size_t start = strspn(line, "#");
    if (!start)
        return false;
    start += strspn(line + start, " \t");
    while (length > start && strchr(" \t#:", line[length - 1]))
        length--;
    for (; *names; names += strcspn(names, "|") + 1)
        if (length > start && strcspn(names, "|") == length - start &&
            strncasecmp(names, line + start, length - start) == 0)
            return true;
    return false;
}

static void add_prose(struct page *page, const char *from, const char *to)
{
    from += MINIMUM(strspn(from, "\n"), (size_t)(to - from));
    while (to > from && strchr(" \t\n", to[-1]))
        to--;
    if (to > from)
        page_add(page, BLOCK_PROSE, NULL, page_format(page, "%.*s", (int)(to - from), from));
}

void analyst_notes_add(struct page *page, const char *notes, const char *names,
                       const char *all_names, enum notes_part part)
{
    const char *line = notes, *wanted_from = names ? NULL : notes;
    for (bool is_code = false, is_inside = false; *line;) {
        size_t length = strcspn(line, "\n");
        const char *next = line + length + (line[length] != '\0');
        is_code ^= text_starts(line, "```");
        if (!is_code && is_heading_of(line, length, all_names)) {
            if (wanted_from)
                add_prose(page, wanted_from, line);
            is_inside = names && is_heading_of(line, length, names);
            wanted_from = is_inside && part != NOTES_SUBSECTIONS ? next : NULL;
        } else if (!is_code && is_inside && *line == '#' && line[strspn(line, "#")] == ' ') {
            if (wanted_from && part == NOTES_OPENING)
                add_prose(page, wanted_from, line);
            wanted_from = part == NOTES_OPENING ? NULL : wanted_from ? wanted_from : line;
        }
        line = next;
    }
    if (wanted_from)
        add_prose(page, wanted_from, line);
}
