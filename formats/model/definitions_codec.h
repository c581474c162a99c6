/* A trace without its steps, as bytes: what a pack's index and our Paraver files begin with. */
#ifndef FORMATS_MODEL_DEFINITIONS_CODEC_H
#define FORMATS_MODEL_DEFINITIONS_CODEC_H

#include "formats/model/trace.h"

/* Failures are sticky, so a caller checks once at the end. */
struct codec_out {
    byte_array bytes;
    bool failed;
};

struct codec_in {
    const uint8_t *at, *end;
    bool failed;
};

void codec_put(struct codec_out *out, uint64_t number);
void codec_put_time(struct codec_out *out, int64_t time_ns);

/* Gives 0 and fails if the number is not below `limit`. */
uint64_t codec_get(struct codec_in *in, uint64_t limit);
int64_t codec_get_time(struct codec_in *in);

/* A number of things that follow, each of which takes at least a byte. */
size_t codec_get_count(struct codec_in *in);

void definitions_put(struct codec_out *out, const struct trace *trace);

/* Into an empty trace, with every id checked. Its threads stay empty. */
bool definitions_get(struct codec_in *in, struct trace *trace, struct error *error);

#endif
