#include "formats/otf2/parts.h"

#include "common/files.h"
#include "common/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

OTF2_Archive *part_create(const struct archive_parts *parts, uint64_t definition_chunk_bytes,
                          struct error *error)
{
    char locations[PATH_MAX];
    bool ready = path_remove(parts->scratch) && folder_create(parts->scratch) &&
                 path_join(locations, parts->folder, parts->name) && folder_create(locations);
    return ready || FAIL_ERRNO(error, "cannot write in %s", parts->folder)
               ? archive_create(parts->scratch, parts->name, definition_chunk_bytes, parts->writers,
                                error)
               : NULL;
}

bool part_publish(const struct archive_parts *parts, const char *ending, struct error *error)
{
    char from[PATH_MAX], to[PATH_MAX];
    if (!TEXT_PRINT(from, "%s/%s%s", parts->scratch, parts->name, ending) ||
        !TEXT_PRINT(to, "%s/%s%s", parts->folder, parts->name, ending))
        return FAIL(error, "%s: %s", parts->folder, strerror(ENAMETOOLONG));
    return archive_check_file(from, error) &&
           (((!parts->syncs || path_sync(from)) && rename(from, to) == 0) ||
            FAIL_ERRNO(error, "cannot write %s", to));
}

bool part_publish_location(const struct archive_parts *parts, OTF2_LocationRef location,
                           const char *ending, struct error *error)
{
    char file[64];
    TEXT_PRINT(file, "/%" PRIu64 "%s", location, ending);
    return part_publish(parts, file, error);
}

bool parts_write_locations(const struct archive_parts *parts, uint64_t definition_chunk_bytes,
                           const struct trace *trace, const char *ending, part_writer *write,
                           void *context, struct error *error)
{
    enum { LOCATIONS_IN_PART = 256 };
    for (size_t first = 0; first < archive_location_count(trace); first += LOCATIONS_IN_PART) {
        size_t end = MINIMUM(first + LOCATIONS_IN_PART, archive_location_count(trace));
        OTF2_Archive *part = part_create(parts, definition_chunk_bytes, error);
        if (!part || !archive_close(part, write(context, part, first, end, error), error))
            return false;
        for (size_t i = first; i < end; i++)
            if (!part_publish_location(parts, archive_nth_location(trace, i), ending, error))
                return false;
    }
    return true;
}
