/* The lines of a text file, gzipped or not, without byte-order mark, line ends or surrounding
 * blanks. A second thread inflates ahead. */
#ifndef FORMATS_PARAVER_LINES_H
#define FORMATS_PARAVER_LINES_H

#include "common/error.h"

#include <stddef.h>
#include <stdint.h>

#define MAX_LINE_BYTES (64U << 20)

struct line {
    char *text; /* ends in a zero byte; valid until the next line is read */
    size_t length;
    uint64_t number;
    bool unterminated; /* the file ends without a line end */
};

struct lines;

/* NULL on failure. No line may be longer than `most_bytes`. */
struct lines *lines_open(const char *path, size_t most_bytes, bool read_ahead, struct error *error);

/* Skips empty lines. False at the end, and on failure. */
bool lines_next(struct lines *lines, struct line *line);

enum lines_end {
    LINES_WHOLE,
    LINES_CUT, /* the gzip data ends early; what came before it is right */
    LINES_FAILED,
};

enum lines_end lines_close(struct lines *lines, struct error *error);

#endif
