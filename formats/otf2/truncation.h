/* Checks whether an event or definition file is truncated. libotf2 does not notice that: it goes on
 * decoding whatever its buffer held before. So we step over the records of the file's last chunk to
 * count the events that are whole, and then ask libotf2 for exactly that many. */
#ifndef FORMATS_OTF2_TRUNCATION_H
#define FORMATS_OTF2_TRUNCATION_H

#include <stdbool.h>
#include <stdint.h>

struct truncation_check {
    uint64_t size_bytes;
    uint64_t whole_events;
    bool complete; /* it ends in the end-of-file mark */
};

/* `events` tells an event file from one of definitions. False, with errno, if it cannot be read. */
bool truncation_check_file(const char *path, uint64_t chunk_bytes, bool events,
                           struct truncation_check *check);

#endif
