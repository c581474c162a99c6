/* Opens an OTF2 archive for writing, with small buffers, and detects the failures of writing it. */
#ifndef FORMATS_OTF2_ARCHIVE_H
#define FORMATS_OTF2_ARCHIVE_H

#include "formats/otf2/extensions.h"

/* The usual size of a chunk of definitions. A larger one is a multiple of it. */
#define ARCHIVE_DEFINITION_CHUNK_BYTES (UINT64_C(1) << 20)

/* The most that definitions take which list that many ids in all. */
static inline uint64_t archive_bytes_of_ids(size_t count)
{
    enum { ID_BYTES = 9, HEADER_BYTES = 1024 };
    return (uint64_t)count * ID_BYTES + HEADER_BYTES;
}

/* Creates FOLDER/NAME.otf2, NAME.def and NAME/. A thread can write one archive at a time.
 *
 * `writers` is how many such archives grow on the disk at once: writing fails before they would
 * take the disk's reserve (common/disk.h). With 0, the disk may be filled. */
OTF2_Archive *archive_create(const char *folder, const char *name, uint64_t definition_chunk_bytes,
                             uint32_t writers, struct error *error);

/* Always closes it. True if both the writing so far (`written`) and the closing succeeded. */
bool archive_close(OTF2_Archive *archive, bool written, struct error *error);

/* True if `code` is OTF2_SUCCESS and no write has failed; otherwise sets the error. */
bool archive_check(OTF2_ErrorCode code, struct error *error);

/* Checks that a file of the archive was written to its end, as libotf2 misses some failures. */
bool archive_check_file(const char *path, struct error *error);

/* The id of a thread's location (OTF2's word for a stream of events), numbered as Score-P does. */
static inline OTF2_LocationRef archive_location(int32_t rank, uint32_t thread_index)
{
    return (uint64_t)thread_index << 32 | (uint32_t)rank;
}

/* That of a device's stream, by its index in its rank. */
static inline OTF2_LocationRef archive_stream_location(int32_t rank, uint32_t index)
{
    return archive_location(rank, MAX_THREADS + index);
}

/* How many locations the trace has: first its threads, and then its streams. */
static inline size_t archive_location_count(const struct trace *trace)
{
    return trace->threads.count + trace->devices.streams.count;
}

static inline OTF2_LocationRef archive_nth_location(const struct trace *trace, size_t n)
{
    if (n < trace->threads.count)
        return archive_location(trace->threads.items[n].rank, trace->threads.items[n].index);
    const struct device_stream *stream = &trace->devices.streams.items[n - trace->threads.count];
    return archive_stream_location(stream->rank, stream->index);
}

static inline int32_t archive_location_rank(OTF2_LocationRef location)
{
    return (int32_t)(uint32_t)location;
}

/* Ids on which the event writer and the definition writer must agree. The trace's group N has the
 * id FIRST_GROUP + N, and its routine N the region FIRST_ROUTINE_REGION + N. The regions before
 * those stand for STEP_IO, STEP_ABSENT and STEP_IDLE. Site N is string N. */
enum { GROUP_LOCATIONS, GROUP_SELF, FIRST_GROUP };
enum { FIRST_ROUTINE_REGION = STEP_IDLE - STEP_IO + 1 };
enum { COUNTER_SET = 0, CARRIER_PARAMETER = 0, SAMPLE_PARAMETER = 1, EMPTY_STRING = 0 };

/* The id of the program's path. The sites and one attribute's name come before it. */
static inline OTF2_StringRef archive_program_string(size_t site_count)
{
    return (OTF2_StringRef)site_count + 1;
}

#endif
