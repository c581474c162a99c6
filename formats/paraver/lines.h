/* Reads a text file, gzipped or not, line by line. Lines come without byte-order mark, line end or
 * surrounding blanks. */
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

/* NULL on failure. A line longer than `most_bytes` ends the reading with an error. With
 * `read_ahead`, a second thread reads and decompresses while the caller parses. */
struct lines *lines_open(const char *path, size_t most_bytes, bool read_ahead, struct error *error);

/* Skips empty lines. False at the end, and on failure. */
bool lines_next(struct lines *lines, struct line *line);

enum lines_end {
    LINES_WHOLE,
    LINES_TRUNCATED, /* the gzip data ends early; what came before it is right */
    LINES_FAILED,
};

enum lines_end lines_close(struct lines *lines, struct error *error);

#endif
