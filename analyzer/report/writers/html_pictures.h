/* The pictures of a page as data addresses, within a budget of bytes. As images they can run no
 * script. */
#ifndef ANALYZER_REPORT_WRITERS_HTML_PICTURES_H
#define ANALYZER_REPORT_WRITERS_HTML_PICTURES_H

#include "analyzer/report/page.h"

struct html_pictures {
    ARRAY(char *) addresses; /* per block, or NULL; the caller frees each, and the array */
    size_t left_out;
    struct error trouble; /* why gnuplot failed, or empty */
};

void html_pictures_draw(struct html_pictures *pictures, const struct page *page);

#endif
