/* Decodes the records of one thread of a journal, in either version. */
#ifndef FORMATS_JOURNAL_DECODING_H
#define FORMATS_JOURNAL_DECODING_H

#include "formats/journal/reader.h"

/* A step as it was recorded. It is valid until the next one is decoded. */
struct recorded_step {
    struct journal_step step; /* its head has no flags */
    const struct op *ops;
    uint32_t op_count;
    const uint64_t *counters; /* or NULL */
    struct poll_run polls;    /* its count is 0 unless the step is a run of failed polls */
};

struct decoded_shape {
    uint32_t head, site;
    uint32_t first_op, op_count;
};

/* Start with {.journal, .last_ticks = the thread's begin_ticks}. */
struct journal_decoder {
    const struct journal *journal;
    uint64_t last_ticks;
    uint32_t last_request;
    ARRAY(struct op) ops;
    uint64_t counters[MAX_COUNTERS];
    ARRAY(struct decoded_shape) shapes;
    ARRAY(struct op) shape_ops; /* those of all shapes, and then those of the next */
    uint32_t next_shapes_ops;   /* where the latter begin */
};

/* The records of a chunk or a tail. They are aligned to 8 bytes, and RECORDS_PADDING zeros follow.
 */
struct records {
    const uint8_t *start, *at, *end;
};

enum { RECORDS_PADDING = 8 * (MAX_COUNTERS + 8) };

enum decoded { DECODED_STEP, DECODED_ALL, DECODED_DAMAGE };

/* Decodes up to the next step, whose ids are all defined. What a step needs of earlier records may
 * lie in earlier chunks. */
enum decoded journal_decode(struct journal_decoder *decoder, struct records *records,
                            struct recorded_step *step);

void journal_decoder_free(struct journal_decoder *decoder);

bool journal_step_is_valid(const struct journal *journal, uint32_t head, uint32_t site);

#endif
