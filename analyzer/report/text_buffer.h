/* A stream that prints into memory. */
#ifndef ANALYZER_REPORT_TEXT_BUFFER_H
#define ANALYZER_REPORT_TEXT_BUFFER_H

#include "common/allocate.h"

#include <stdio.h>

/* It must not move while it is open. */
struct text_buffer {
    FILE *out;
    char *text;
    size_t size;
};

static inline FILE *text_buffer_open(struct text_buffer *buffer)
{
    return buffer->out = allocated(open_memstream(&buffer->text, &buffer->size));
}

/* Gives the text, which the caller frees. */
static inline char *text_buffer_close(struct text_buffer *buffer)
{
    return allocated(fclose(buffer->out) == 0 ? buffer->text : NULL);
}

#endif
