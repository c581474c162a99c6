/* A trace without its steps, as bytes: what a pack's index and our Paraver files begin with. */
#ifndef FORMATS_MODEL_WIRE_H
#define FORMATS_MODEL_WIRE_H

#include "formats/model/trace.h"

/* Failures are sticky, so a caller checks once at the end. */
struct wire_out {
    byte_array bytes;
    bool failed;
};

struct wire_in {
    const uint8_t *at, *end;
    bool failed;
};

void wire_put(struct wire_out *out, uint64_t number);
void wire_put_time(struct wire_out *out, int64_t time_ns);

/* Gives 0 and fails if the number is not below `limit`. */
uint64_t wire_get(struct wire_in *in, uint64_t limit);
int64_t wire_get_time(struct wire_in *in);

/* A number of things that follow, each of which takes at least a byte. */
size_t wire_get_count(struct wire_in *in);

void wire_put_definitions(struct wire_out *out, const struct trace *trace);

/* Into an empty trace, with every id checked. Its threads stay empty. */
bool wire_get_definitions(struct wire_in *in, struct trace *trace, struct error *error);

#endif
