/* Reads the samples of one thread of a journal, in order. */
#ifndef FORMATS_JOURNAL_STACK_SAMPLES_H
#define FORMATS_JOURNAL_STACK_SAMPLES_H

#include "formats/journal/reader.h"

/* Start with {journal, thread}, and free `buffer` at the end. */
struct sample_reader {
    const struct journal *journal;
    const struct journal_thread *thread;
    struct stack_sample sample; /* with the journal's number for its site */
    bool damaged;

    struct journal_clock clock;
    uint64_t ticks;
    size_t next_extent, at;
    byte_array buffer;
};

/* Moves to the next sample. False at the end, and at damage. */
bool sample_reader_next(struct sample_reader *reader);

#endif
