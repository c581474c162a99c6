#include "formats/otf2/archive.h"

#include "common/disk.h"
#include "common/text.h"
#include "formats/otf2/truncation.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define EVENT_CHUNK_BYTES (UINT64_C(256) << 10)

/* libotf2 buffers this much of a file before it writes to the disk. */
#define FILE_BUFFER_BYTES (UINT64_C(4) << 20)

/* The archive that this thread is writing. Its files are written one after another. */
static _Thread_local struct {
    const char *folder;
    uint32_t writers;
    uint64_t definition_chunk_bytes;
    uint64_t buffered_bytes;
    bool lacks_room;
} output;

static int failure_of_disk(void)
{
    return output.lacks_room ? ENOSPC : otf2_write_errno();
}

/* libotf2 asks this before it writes a full chunk. We refuse if the disk lacks room or a write has
 * failed, and libotf2 then fails the call that writes the next record. */
static OTF2_FlushType admit_chunk(void *context UNUSED, OTF2_FileType type,
                                  OTF2_LocationRef location UNUSED, void *caller UNUSED, bool final)
{
    uint64_t bytes =
        output.buffered_bytes +
        (type == OTF2_FILETYPE_EVENTS || final ? EVENT_CHUNK_BYTES : output.definition_chunk_bytes);
    output.buffered_bytes = final ? 0 : bytes % FILE_BUFFER_BYTES;
    output.lacks_room |=
        output.writers && !disk_has_room(disk_of_path(output.folder), output.writers, bytes);
    return failure_of_disk() ? OTF2_NO_FLUSH : OTF2_FLUSH;
}

/* We give libotf2 one chunk of memory for each file. When it is refused a second, it writes the
 * first to the file and uses it again. Its own allocator would keep over 100 MB before writing. */
struct single_chunk {
    bool lent;
    max_align_t data[];
};

static void *lend_chunk(void *context UNUSED, OTF2_FileType type UNUSED,
                        OTF2_LocationRef location UNUSED, void **buffer_data, uint64_t size)
{
    struct single_chunk *chunk = *buffer_data;
    if (chunk && chunk->lent)
        return NULL;
    if (!chunk)
        chunk = *buffer_data = allocated(malloc(sizeof *chunk + size));
    chunk->lent = true;
    return chunk->data;
}

static void return_chunk(void *context UNUSED, OTF2_FileType type UNUSED,
                         OTF2_LocationRef location UNUSED, void **buffer_data, bool final)
{
    struct single_chunk *chunk = *buffer_data;
    if (chunk)
        chunk->lent = false;
    if (final) {
        free(chunk);
        *buffer_data = NULL;
    }
}

/* Replaces the C library's gethostid, which libotf2 calls to make an archive's unique id. That one
 * asks the name service, and every rank would wait for the answer. */
__attribute__((visibility("default"), used)) long gethostid(void)
{
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    return (long)(text_hash(host) >> 33);
}

bool archive_check(OTF2_ErrorCode code, struct error *error)
{
    int cause = failure_of_disk();
    return (code == OTF2_SUCCESS && !cause) || FAIL(error, "cannot write the OTF2 archive: %s",
                                                    cause ? strerror(cause) : otf2_take_error());
}

OTF2_Archive *archive_create(const char *folder, const char *name, uint64_t definition_chunk_bytes,
                             uint32_t writers, struct error *error)
{
    static const OTF2_FlushCallbacks flushing = {admit_chunk, NULL};
    static const OTF2_MemoryCallbacks memory = {lend_chunk, return_chunk};
    output = (__typeof__(output)){folder, writers, definition_chunk_bytes};
    otf2_capture_errors();
    OTF2_Archive *archive =
        OTF2_Archive_Open(folder, name, OTF2_FILEMODE_WRITE, EVENT_CHUNK_BYTES,
                          definition_chunk_bytes, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    if (!archive) {
        archive_check(OTF2_ERROR_INVALID, error);
        return NULL;
    }
    if (archive_check(OTF2_Archive_SetFlushCallbacks(archive, &flushing, NULL), error) &&
        archive_check(OTF2_Archive_SetMemoryCallbacks(archive, &memory, NULL), error) &&
        archive_check(OTF2_Archive_SetSerialCollectiveCallbacks(archive), error))
        return archive;
    OTF2_Archive_Close(archive);
    return NULL;
}

bool archive_close(OTF2_Archive *archive, bool written, struct error *error)
{
    OTF2_ErrorCode code = OTF2_Archive_Close(archive);
    return written && archive_check(code, error);
}

bool archive_check_file(const char *path, struct error *error)
{
    struct stat status;
    struct truncation_check check = {0};
    bool events = text_ends(path, ".evt");
    if (stat(path, &status) != 0)
        return FAIL_ERRNO(error, "cannot write %s", path);
    /* Finding the end mark needs the chunk size, which for definitions is not known here. It is at
     * least the usual one, so a file up to that size is a single chunk. Larger ones are not
     * inspected. */
    bool has_end_mark = events || (text_ends(path, ".def") &&
                                   (uint64_t)status.st_size <= ARCHIVE_DEFINITION_CHUNK_BYTES);
    if (has_end_mark &&
        !truncation_check_file(path, events ? EVENT_CHUNK_BYTES : ARCHIVE_DEFINITION_CHUNK_BYTES,
                               events, &check))
        return FAIL_ERRNO(error, "cannot read %s back", path);
    return (has_end_mark ? check.complete : status.st_size > 0) ||
           FAIL(error, "%s was not written whole (is the disk full?)", path);
}
