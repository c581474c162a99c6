/* Finds where an event or definition file really ends. libotf2 does not notice a cut file: it goes
 * on decoding whatever its buffer held before. So the records of the last chunk are stepped over,
 * not decoded, and libotf2 is then asked for exactly the events that are whole. */
#ifndef FORMATS_OTF2_TRUNCATION_H
#define FORMATS_OTF2_TRUNCATION_H

#include <stdbool.h>
#include <stdint.h>

struct framing {
    uint64_t size_bytes;
    uint64_t whole_events;
    bool closed; /* it ends in the end-of-file mark */
};

/* False, with errno, if the file cannot be read. */
bool framing_inspect(const char *path, uint64_t chunk_bytes, bool events, struct framing *framing);

#endif
