/* Writes the event files of one rank from its journal. Ranks do this side by side and in any order,
 * and it can be killed and done again. */
#ifndef FORMATS_FINISHING_ENCODE_H
#define FORMATS_FINISHING_ENCODE_H

#include "formats/journal/scan.h"

/* Left beside the journal once all its event files are in place. */
struct receipt {
    uint64_t journal_bytes, last_ticks; /* what was encoded */
    struct interval span;
    uint64_t damaged;
    uint64_t thread_count;
};

struct encode_settings {
    uint32_t writers;    /* how many ranks may be encoded at once */
    bool trusts_receipt; /* work that is done already is not done again */
    bool syncs;          /* the files reach the disk */
};

/* A rank whose journal cannot be read gets an event file without events, and no receipt; if it has
 * one, that is an error. */
bool encode_rank(const struct journal_scan *scan, uint32_t rank, struct encode_settings settings,
                 struct error *error);

/* Removes the rank's files from the archive, unless they are all that is left of its events. */
void encode_undo(const char *folder, uint32_t rank);

/* `event_counts` is resized to the rank's threads. */
typedef ARRAY(uint64_t) count_array;
bool receipt_read(const char *folder, uint32_t rank, struct receipt *receipt,
                  count_array *event_counts);

/* Moves a file of a private archive to its place in the folder's, after checking that it is whole.
 */
bool encode_publish(const char *from_folder, const char *folder, const char *name, bool sync,
                    struct error *error);

#endif
