/* Writes the OTF2 event files of one rank from its journal. Ranks can be encoded at the same time
 * and in any order, and an encoding that was killed can simply be run again. */
#ifndef FORMATS_FINISHING_ENCODE_H
#define FORMATS_FINISHING_ENCODE_H

#include "formats/journal/scan.h"

/* The start of DIR/journal/R.done, which is written once all event files of rank R are in place.
 * The number of events of each thread follows it, and then that of each device stream. */
struct done_marker {
    uint64_t journal_bytes, last_ticks; /* of the journal, to tell if it has changed since */
    struct interval span;
    uint64_t damaged; /* 1 if the journal could not be read to its end */
    uint32_t thread_count, stream_count;
};

struct encode_settings {
    uint32_t writers;   /* how many ranks may be encoded at once */
    bool trusts_marker; /* skip a rank whose done marker and event files are in order */
    bool syncs;         /* wait until the files have reached the disk */
};

/* A rank whose journal cannot be read gets an empty event file, and no done marker. If it has a
 * marker already, this fails instead, so as not to overwrite the only copy of its events. */
bool encode_rank(const struct journal_scan *scan, uint32_t rank, struct encode_settings settings,
                 struct error *error);

/* Removes the rank's done marker and its files in the archive. Does nothing if the rank has been
 * encoded and its journal is gone, as those files are then the only copy of its events. */
void encode_undo(const char *folder, uint32_t rank);

typedef ARRAY(uint64_t) count_array;

/* False if there is no whole marker. `event_counts` gets the numbers that follow it. */
bool done_marker_read(const char *folder, uint32_t rank, struct done_marker *marker,
                      count_array *event_counts);

#endif
