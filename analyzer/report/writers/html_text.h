/* The running text of an HTML report: links from terms to their meanings, and the analyst's own
 * Markdown. */
#ifndef ANALYZER_REPORT_WRITERS_HTML_TEXT_H
#define ANALYZER_REPORT_WRITERS_HTML_TEXT_H

#include "analyzer/report/page.h"

#include <stdio.h>

struct term_link {
    const struct page_block *term;
    bool is_used; /* in the section at hand, where it is linked only once */
};

struct term_links {
    ARRAY(struct term_link) all;
};

/* Of the page's terms. ARRAY_FREE `all`. */
struct term_links term_links_of(const struct page *page);
void term_links_reset(struct term_links *links);

/* The term that the whole label stands for, or NULL. */
const struct page_block *term_of_label(const struct term_links *links, const char *label);

void put_with_links(FILE *out, struct term_links *links, const char *text);

/* `open` and `close` are markup, and the text between them is escaped. */
void put_element(FILE *out, const char *open, const char *text, const char *close);

/* The text between the two, escaped, and with spaces for tabs. */
void put_html_part(FILE *out, const char *from, const char *to);

/* Knows paragraphs, headings, lists, blocks of code, and `code` and **bold** within a line. All
 * else stays as it is typed. */
void put_prose(FILE *out, const char *text);

#endif
