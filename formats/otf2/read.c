/* Reads an OTF2 archive, from poptrace or another tool, into an empty trace. */
#include "formats/otf2/otf2.h"

#include "common/files.h"
#include "common/progress.h"
#include "common/text.h"
#include "formats/model/partition.h"
#include "formats/otf2/decoder.h"
#include "formats/otf2/devices.h"
#include "formats/otf2/paths.h"
#include "formats/otf2/truncation.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file without records: the header of a chunk, and the end mark. */
enum { EMPTY_FILE_BYTES = 20 };

/* From so many threads on, a second anchor pays (see paths.h). */
enum { MANY_THREADS = 256 };

struct archive {
    struct archive_paths paths;
    uint64_t event_chunk_bytes, definition_chunk_bytes;
    bool has_extensions;
    bool maps_ids; /* its events use ids that only their location's .def file translates */
    struct definitions definitions;
    OTF2_EvtReaderCallbacks *callbacks;
    struct decoder *decoders; /* one for each reading job */
};

static OTF2_Reader *open_reader(const char *anchor)
{
    otf2_capture_errors();
    OTF2_Reader *reader = OTF2_Reader_Open(anchor);
    if (reader && OTF2_Reader_SetSerialCollectiveCallbacks(reader) != OTF2_SUCCESS) {
        OTF2_Reader_Close(reader);
        return NULL;
    }
    return reader;
}

static void location_file(char path[PATH_MAX], const struct archive *archive,
                          OTF2_LocationRef location, const char *extension)
{
    text_print(path, PATH_MAX, "%s/%" PRIu64 ".%s", archive->paths.events, location, extension);
}

/* Feeds exactly `count` events to the callbacks, once the .def file has been read into `local`. */
static bool read_events(OTF2_Reader *reader, OTF2_LocationRef location,
                        const struct local_definitions *local, bool maps_ids,
                        OTF2_EvtReaderCallbacks *callbacks, void *context, uint64_t count)
{
    enum { BATCH = 1 << 18 };
    OTF2_EvtReader *events = OTF2_Reader_OpenEvtFiles(reader) == OTF2_SUCCESS
                                 ? OTF2_Reader_GetEvtReader(reader, location)
                                 : NULL;
    if (!events ||
        OTF2_Reader_RegisterEvtCallbacks(reader, events, callbacks, context) != OTF2_SUCCESS)
        return false;
    OTF2_EvtReader_ApplyMappingTables(events, maps_ids);
    OTF2_EvtReader_ApplyClockOffsets(events, local->shifts_clock);
    while (count > 0) {
        uint64_t wanted = MINIMUM(count, BATCH), got = 0;
        if (OTF2_Reader_ReadLocalEvents(reader, events, wanted, &got) != OTF2_SUCCESS ||
            got != wanted)
            return false;
        count -= got;
        progress_add(got);
    }
    return true;
}

/* Sets `*size_bytes` to that of the thread's own .def file, or to 0 unless it is whole. False if it
 * is not, and the thread's events cannot be understood without it. */
static bool check_local_definitions(const struct archive *archive, struct thread_load *load,
                                    uint64_t *size_bytes)
{
    char path[PATH_MAX];
    struct truncation_check check;
    location_file(path, archive, archive->definitions.locations.items[load->index]->id, "def");
    bool readable = truncation_check_file(path, archive->definition_chunk_bytes, false, &check);
    const char *cause = readable ? "the file is cut short" : strerror(errno);
    bool present = readable && check.complete;
    *size_bytes = present ? check.size_bytes : 0;
    if (!present && archive->maps_ids)
        THREAD_DAMAGE(
            load, "%s: %s; without it the events of rank %d cannot be understood and are left out",
            path, cause, load->thread->rank);
    else if (!present)
        THREAD_DAMAGE(load, "%s: %s; the ids and the clock of rank %d are taken as they are", path,
                      cause, load->thread->rank);
    return present || !archive->maps_ids;
}

/* Reads one thread. Each gets an OTF2_Reader of its own, because a shared one searches its
 * locations linearly, and holds a descriptor and whole chunks for each that is open. */
static bool read_location(void *context, struct thread_load *load)
{
    const struct archive *archive = context;
    const struct raw_definition *location = archive->definitions.locations.items[load->index];
    char path[PATH_MAX];
    struct truncation_check check;
    location_file(path, archive, location->id, "evt");
    if (!truncation_check_file(path, archive->event_chunk_bytes, true, &check)) {
        if (location->other > 0 ||
            (load->thread->index == 0 &&
             (load->alone || archive->definitions.raw.of[DEFINES_RANK_ORDER].count)))
            THREAD_DAMAGE(load, "%s: %s; rank %d lacks its events", path, strerror(errno),
                          load->thread->rank);
        return true;
    }
    if (!check.complete)
        THREAD_DAMAGE(load, "%s is %s; rank %d lacks %s", path,
                      check.size_bytes ? "cut short" : "empty", load->thread->rank,
                      check.whole_events ? "its last events" : "its events");
    uint64_t definition_bytes;
    if (check.whole_events == 0 || !check_local_definitions(archive, load, &definition_bytes))
        return true;

    struct decoder *decoder = &archive->decoders[load->worker];
    decoder_init(decoder, &archive->definitions, load, path, archive->has_extensions);
    bool fits = *archive->paths.small_anchor && definition_bytes < OTF2_CHUNK_SIZE_MIN;
    OTF2_Reader *reader = open_reader(fits ? archive->paths.small_anchor : archive->paths.anchor);
    if (!reader)
        return FAIL(load->error, "%s", otf2_take_error());
    bool read = OTF2_Reader_SelectLocation(reader, location->id) == OTF2_SUCCESS &&
                (definition_bytes <= EMPTY_FILE_BYTES ||
                 local_definitions_read(&decoder->local, reader, location->id)) &&
                read_events(reader, location->id, &decoder->local, false, archive->callbacks,
                            decoder, check.whole_events);
    if (!read)
        THREAD_DAMAGE(load, "%s is damaged (%s); rank %d lacks its last events", path,
                      otf2_take_error(), load->thread->rank);
    OTF2_Reader_Close(reader);
    load->cut = !read || !check.complete;
    return decoder_finish(decoder);
}

static bool read_stream(const void *given, OTF2_LocationRef location,
                        OTF2_EvtReaderCallbacks *callbacks, void *context)
{
    const struct archive *archive = given;
    char path[PATH_MAX];
    struct truncation_check check;
    location_file(path, archive, location, "def");
    bool mapped = truncation_check_file(path, archive->definition_chunk_bytes, false, &check) &&
                  check.complete;
    location_file(path, archive, location, "evt");
    bool whole =
        truncation_check_file(path, archive->event_chunk_bytes, true, &check) && check.complete;
    OTF2_Reader *reader =
        whole && (mapped || !archive->maps_ids) ? open_reader(archive->paths.anchor) : NULL;
    if (!reader)
        return false;
    struct local_definitions local = {0};
    bool read = OTF2_Reader_SelectLocation(reader, location) == OTF2_SUCCESS &&
                (!mapped || local_definitions_read(&local, reader, location)) &&
                read_events(reader, location, &local, true, callbacks, context, check.whole_events);
    local_definitions_free(&local);
    OTF2_Reader_Close(reader);
    return read;
}

static bool read_anchor(struct archive *archive, OTF2_Reader *reader, struct trace *trace,
                        struct error *error)
{
    char *text = NULL;
    OTF2_Reader_GetCreator(reader, &text);
    archive->maps_ids = text && text_starts(text, "Score-P");
    trace_set_text(trace, &trace->notes[NOTE_PRODUCER], text ? text : "");
    free(text);
    text = NULL;
    archive->has_extensions =
        OTF2_Reader_GetProperty(reader, EXTENSION_VERSION_PROPERTY, &text) == OTF2_SUCCESS && text;
    archive->maps_ids |= archive->has_extensions;
    long version = archive->has_extensions ? strtol(text, NULL, 10) : 0;
    free(text);
    otf2_take_error(); /* other tools' archives lack the property, which is no error */
    if (version > EXTENSION_VERSION)
        return FAIL(
            error,
            "it was written by a later poptrace (archive version %ld; this one reads up to %d)",
            version, EXTENSION_VERSION);
    OTF2_Reader_GetChunkSize(reader, &archive->event_chunk_bytes, &archive->definition_chunk_bytes);
    uint64_t least = MINIMUM(archive->event_chunk_bytes, archive->definition_chunk_bytes);
    uint64_t most = MAXIMUM(archive->event_chunk_bytes, archive->definition_chunk_bytes);
    if (least < OTF2_CHUNK_SIZE_MIN || most > OTF2_CHUNK_SIZE_MAX)
        return FAIL(error, "the anchor file is damaged: its chunk sizes are impossible");
    return true;
}

static bool read_global_definitions(struct archive *archive, OTF2_Reader *reader,
                                    struct trace *trace, struct error *error)
{
    const char *path = archive->paths.definitions;
    struct truncation_check check;
    if (!truncation_check_file(path, archive->definition_chunk_bytes, false, &check))
        return FAIL_ERRNO(error, "cannot read the definitions %s", path);
    if (!check.complete)
        return FAIL(error, "the definitions %s are %s", path,
                    check.size_bytes ? "cut short" : "empty");
    return (raw_definitions_read(&archive->definitions.raw, reader, error) &&
            definitions_interpret(&archive->definitions, trace, error)) ||
           FAIL_IN(error, "%s", path);
}

static bool read_threads(struct archive *archive, struct trace *trace, struct error *error)
{
    /* Progress is counted in events, and their total is estimated from the files at 12 bytes each.
     * The definitions declare counts too, but some tools get them wrong. */
    uint64_t bytes = 0;
    for (size_t i = 0; i < trace->threads.count; i++) {
        char path[PATH_MAX];
        struct stat status;
        OTF2_LocationRef location = archive->definitions.locations.items[i]->id;
        location_file(path, archive, location, "evt");
        bytes +=
            partition_owns(trace, 0) && stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
        location_file(path, archive, location, "def");
        archive->maps_ids = archive->maps_ids || path_exists(path);
    }
    trace->size_bytes = bytes;
    progress_stage("reading", bytes / 12);
    size_t affordable =
        2 * trace_memory_share(trace) / (2 * archive->event_chunk_bytes + (1U << 20));
    unsigned jobs = (unsigned)CLAMP(affordable, 1, trace->storage.resources.jobs);
    if (trace->threads.count >= MANY_THREADS &&
        archive->definition_chunk_bytes > OTF2_CHUNK_SIZE_MIN)
        archive_paths_add_small_anchor(&archive->paths, archive->definition_chunk_bytes);
    archive->callbacks = decoder_callbacks();
    archive->decoders = allocate(jobs, sizeof *archive->decoders);
    bool read = load_threads(trace, jobs, read_location, archive, error);
    OTF2_EvtReaderCallbacks_Delete(archive->callbacks);
    free(archive->decoders);
    return read;
}

static bool read_definitions(struct archive *archive, struct trace *trace, struct error *error)
{
    OTF2_Reader *reader = open_reader(archive->paths.anchor);
    if (!reader)
        return FAIL(error, "not a readable OTF2 anchor file (%s)", otf2_take_error());
    bool read = read_anchor(archive, reader, trace, error) &&
                read_global_definitions(archive, reader, trace, error);
    OTF2_Reader_Close(reader);
    return read;
}

bool otf2_read(const char *anchor, struct trace *trace, struct error *error)
{
    struct archive archive = {0};
    bool read = archive_paths_find(&archive.paths, anchor, error) &&
                read_definitions(&archive, trace, error) && read_threads(&archive, trace, error) &&
                devices_read(&archive.definitions, read_stream, &archive, archive.has_extensions,
                             trace, error);
    definitions_free(&archive.definitions);
    archive_paths_release(&archive.paths);
    return read;
}
