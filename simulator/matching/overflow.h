/* Matching is given up when more messages are in flight than --memory allows. That is a fact about
 * one command and not about the trace, so it is kept out of every file that is written. */
#ifndef SIMULATOR_MATCHING_OVERFLOW_H
#define SIMULATOR_MATCHING_OVERFLOW_H

#include "formats/model/trace.h"

struct overflow_text {
    char text[128];
};

/* Says so, and names a --memory that will do. It walks the trace to find that. */
struct overflow_text overflow_describe(const struct trace *trace);

/* Whether the text is one of those. */
bool overflow_is_reason(const char *text);

/* Marks the trace as one that cannot be replayed, with a warning. */
void overflow_mark(struct trace *trace);

/* Takes that mark off, if it is there, and leaves the trace to be matched again. */
void overflow_forget(struct trace *trace);

/* The same for a trace that has just been read, because release 0.1.0 stored the mark in files. */
void overflow_heal(struct trace *trace);

#endif
