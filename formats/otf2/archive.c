#include "formats/otf2/archive.h"

#include "formats/base/text.h"
#include "formats/otf2/framing.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define EVENT_CHUNK_BYTES (UINT64_C(256) << 10)

static OTF2_FlushType always_flush(void *context, OTF2_FileType type, OTF2_LocationRef location,
                                   void *caller, bool final)
{
    (void)context, (void)type, (void)location, (void)caller, (void) final;
    return OTF2_FLUSH;
}

/* Each buffer gets one chunk. Refusing it a second makes libotf2 write the first out and use it
 * again, where its own pool would grow past 100 MB. */
struct single_chunk {
    bool lent;
    max_align_t data[];
};

static void *lend_chunk(void *context, OTF2_FileType type, OTF2_LocationRef location,
                        void **buffer_data, uint64_t size)
{
    (void)context, (void)type, (void)location;
    struct single_chunk *chunk = *buffer_data;
    if (chunk && chunk->lent)
        return NULL;
    if (!chunk)
        chunk = *buffer_data = malloc(sizeof *chunk + size);
    if (!chunk)
        return NULL;
    chunk->lent = true;
    return chunk->data;
}

static void return_chunk(void *context, OTF2_FileType type, OTF2_LocationRef location,
                         void **buffer_data, bool final)
{
    (void)context, (void)type, (void)location;
    struct single_chunk *chunk = *buffer_data;
    if (chunk)
        chunk->lent = false;
    if (final) {
        free(chunk);
        *buffer_data = NULL;
    }
}

bool archive_check(OTF2_ErrorCode code, struct error *error)
{
    return code == OTF2_SUCCESS ||
           FAIL(error, "cannot write the OTF2 archive: %s", otf2_complaint());
}

OTF2_Archive *archive_create(const char *folder, const char *name, size_t ranks,
                             struct error *error)
{
    static const OTF2_FlushCallbacks flushing = {always_flush, NULL};
    static const OTF2_MemoryCallbacks memory = {lend_chunk, return_chunk};
    /* A definition must fit in a chunk, and the largest are groups and mapping tables. */
    uint64_t definition_bytes = CLAMP((ranks * 16 >> 20) + 1, 1, 16) << 20;
    otf2_hush();
    OTF2_Archive *archive =
        OTF2_Archive_Open(folder, name, OTF2_FILEMODE_WRITE, EVENT_CHUNK_BYTES, definition_bytes,
                          OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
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
    struct framing framing = {0};
    bool events = text_ends(path, ".evt");
    if (stat(path, &status) != 0)
        return FAIL(error, "cannot write %s: %s", path, strerror(errno));
    /* Definitions are checked only while they are one chunk, whose size then does not matter. */
    bool framed = events || (text_ends(path, ".def") && status.st_size <= 1 << 20);
    if (framed && !framing_inspect(path, events ? EVENT_CHUNK_BYTES : 1 << 20, events, &framing))
        return FAIL(error, "cannot read %s back: %s", path, strerror(errno));
    return (framed ? framing.closed : status.st_size > 0) ||
           FAIL(error, "%s was not written whole (is the disk full?)", path);
}
