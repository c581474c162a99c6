/* Puts an archive together from parts. A part is a small archive of its own in a scratch folder,
 * from which the files that matter are moved into place.
 *
 * Processes cannot share one archive. One process needs parts too, because libotf2 searches all
 * earlier locations for each new one. */
#ifndef FORMATS_OTF2_PARTS_H
#define FORMATS_OTF2_PARTS_H

#include "formats/otf2/archive.h"

struct archive_parts {
    const char *scratch;       /* emptied for each part */
    const char *folder, *name; /* of the whole archive */
    uint32_t writers;          /* as in archive_create */
    bool syncs;                /* a file reaches the disk before it is moved */
};

/* Close it with archive_close. */
OTF2_Archive *part_create(const struct archive_parts *parts, uint64_t definition_chunk_bytes,
                          struct error *error);

/* Checks a file of the part that was closed last, and moves it into the archive. Its name is the
 * archive's with that ending. */
bool part_publish(const struct archive_parts *parts, const char *ending, struct error *error);

/* The same for the file of a location, whose ending is ".evt" or ".def". */
bool part_publish_location(const struct archive_parts *parts, OTF2_LocationRef location,
                           const char *ending, struct error *error);

/* Writes one file, with that ending, for the trace's locations from `first` to before `end`. */
typedef bool part_writer(void *context, OTF2_Archive *part, size_t first, size_t end,
                         struct error *error);

/* Writes and publishes such a file for every thread and stream, some hundreds to a part. */
bool parts_write_locations(const struct archive_parts *parts, uint64_t definition_chunk_bytes,
                           const struct trace *trace, const char *ending, part_writer *write,
                           void *context, struct error *error);

#endif
