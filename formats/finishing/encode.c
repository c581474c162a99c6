#include "formats/finishing/encode.h"

#include "common/text.h"
#include "formats/journal/walk.h"
#include "formats/journal/work_reader.h"
#include "formats/otf2/event_writer.h"
#include "formats/otf2/parts.h"
#include "formats/otf2/stream_writer.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define DONE_EXTENSION ".done"

struct encoding {
    const struct journal_scan *scan;
    uint32_t rank;
    struct encode_settings settings;
    const struct journal *journal; /* NULL for a rank without one */
    char temporary[PATH_MAX]; /* the folder in which its files are written, before they are moved */
    struct event_writer writer;
    struct done_marker marker;
    count_array event_counts;
};

static size_t location_count(const struct done_marker *marker)
{
    return (size_t)marker->thread_count + marker->stream_count;
}

/* The rank's threads come first, and then its device streams. */
static OTF2_LocationRef nth_location(const struct encoding *encoding, uint32_t n)
{
    uint32_t threads = encoding->marker.thread_count;
    return n < threads ? archive_location((int32_t)encoding->rank, n)
                       : archive_stream_location((int32_t)encoding->rank, n - threads);
}

bool done_marker_read(const char *folder, uint32_t rank, struct done_marker *marker,
                      count_array *event_counts)
{
    char path[PATH_MAX];
    FILE *file = folder_rank_path(path, folder, rank, DONE_EXTENSION) ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    event_counts->count = 0;
    bool read = fread(marker, sizeof *marker, 1, file) == 1 &&
                marker->thread_count <= MAX_THREADS && marker->stream_count <= MAX_THREADS;
    read = read && ARRAY_EXTEND(event_counts, location_count(marker)) &&
           fread(event_counts->items, sizeof(uint64_t), event_counts->count, file) ==
               event_counts->count;
    fclose(file);
    return read;
}

static bool done_marker_write(const struct encoding *encoding, struct error *error)
{
    char draft[PATH_MAX], path[PATH_MAX];
    FILE *file = path_join(draft, encoding->temporary, "done") ? fopen(draft, "we") : NULL;
    bool written = file && fwrite(&encoding->marker, sizeof encoding->marker, 1, file) == 1 &&
                   fwrite(encoding->event_counts.items, sizeof(uint64_t),
                          encoding->event_counts.count, file) == encoding->event_counts.count;
    if (file && fclose(file) != 0)
        written = false;
    return (written &&
            folder_rank_path(path, encoding->scan->folder, encoding->rank, DONE_EXTENSION) &&
            rename(draft, path) == 0) ||
           FAIL_ERRNO(error, "cannot write %s", draft);
}

static void on_begin(void *context, int64_t begin_ns)
{
    struct encoding *encoding = context;
    encoding->marker.span.from_ns = MINIMUM(encoding->marker.span.from_ns, MAXIMUM(begin_ns, 0));
    event_writer_begin(&encoding->writer, begin_ns);
}

static bool on_step(void *context, const struct step *step)
{
    struct encoding *encoding = context;
    event_writer_step(&encoding->writer, step);
    return !encoding->writer.failed;
}

static void on_sample(void *context, int64_t time_ns, uint32_t site)
{
    event_writer_sample(&((struct encoding *)context)->writer, time_ns, site);
}

static bool write_thread(struct encoding *encoding, OTF2_Archive *archive, uint32_t thread,
                         struct error *error)
{
    const struct journal *journal = encoding->journal;
    encoding->writer = (struct event_writer){.routines = journal ? journal->routines.items : NULL,
                                             .counter_count = journal ? journal->counter_count : 0,
                                             .site_count = journal ? journal->site_count : 0,
                                             .team = journal ? journal->comm_count : 0,
                                             .team_size = encoding->marker.thread_count};
    if (!event_writer_open(&encoding->writer, archive, (int32_t)encoding->rank, thread, error))
        return false;
    bool damaged = false;
    bool walked =
        !journal ||
        journal_walk(journal, thread,
                     &(struct journal_visitor){encoding, on_begin, on_step, on_sample}, &damaged);
    encoding->marker.damaged |= damaged;
    encoding->marker.span.to_ns =
        MAXIMUM(encoding->marker.span.to_ns, (int64_t)encoding->writer.now);
    return event_writer_close(&encoding->writer, &encoding->event_counts.items[thread], error) &&
           walked;
}

static bool write_stream(struct encoding *encoding, OTF2_Archive *archive, uint32_t stream,
                         struct error *error)
{
    struct done_marker *marker = &encoding->marker;
    struct stream_writer writer;
    if (!stream_writer_open(&writer, archive, (int32_t)encoding->rank, stream, 0, error))
        return false;
    struct work_reader reader = {encoding->journal, stream};
    while (!writer.failed && work_reader_next(&reader))
        stream_writer_add(&writer, &reader.work);
    ARRAY_FREE(&reader.buffer);
    marker->damaged |= reader.damaged;
    marker->span.to_ns = MAXIMUM(marker->span.to_ns, writer.now);
    return stream_writer_close(&writer,
                               &encoding->event_counts.items[marker->thread_count + stream], error);
}

static bool write_locations(struct encoding *encoding, OTF2_Archive *archive, struct error *error)
{
    if (!archive_check(OTF2_Archive_OpenEvtFiles(archive), error))
        return false;
    for (uint32_t thread = 0; thread < encoding->marker.thread_count; thread++)
        if (!write_thread(encoding, archive, thread, error))
            return false;
    for (uint32_t stream = 0; stream < encoding->marker.stream_count; stream++)
        if (!write_stream(encoding, archive, stream, error))
            return false;
    return archive_check(OTF2_Archive_CloseEvtFiles(archive), error);
}

static bool encode(struct encoding *encoding, struct error *error)
{
    struct archive_parts parts = {encoding->temporary, encoding->scan->folder, ARCHIVE_NAME,
                                  encoding->settings.writers, encoding->settings.syncs};
    encoding->event_counts.count = 0;
    ARRAY_EXTEND(&encoding->event_counts, location_count(&encoding->marker));
    OTF2_Archive *archive = part_create(&parts, ARCHIVE_DEFINITION_CHUNK_BYTES, error);
    if (!archive || !archive_close(archive, write_locations(encoding, archive, error), error))
        return false;
    for (uint32_t n = 0; n < encoding->event_counts.count; n++)
        if (!part_publish_location(&parts, nth_location(encoding, n), ".evt", error))
            return false;
    return !encoding->journal || done_marker_write(encoding, error);
}

/* Whether an earlier encoding of this very journal is complete. The marker alone does not prove it:
 * a job does not sync its event files, so a node that crashed may have lost their ends. */
static bool is_done(struct encoding *encoding)
{
    struct done_marker old;
    struct error ignored;
    if (!done_marker_read(encoding->scan->folder, encoding->rank, &old, &encoding->event_counts) ||
        old.journal_bytes != encoding->marker.journal_bytes ||
        old.last_ticks != encoding->marker.last_ticks)
        return false;
    for (uint32_t n = 0; n < encoding->event_counts.count; n++) {
        char path[PATH_MAX];
        if (!TEXT_PRINT(path, "%s/" ARCHIVE_NAME "/%" PRIu64 ".evt", encoding->scan->folder,
                        nth_location(encoding, n)) ||
            !archive_check_file(path, &ignored))
            return false;
    }
    return true;
}

bool encode_rank(const struct journal_scan *scan, uint32_t rank, struct encode_settings settings,
                 struct error *error)
{
    struct encoding encoding = {.scan = scan,
                                .rank = rank,
                                .settings = settings,
                                .marker = {.span = {INT64_MAX, 0}, .thread_count = 1}};
    struct journal journal;
    if (journal_scan_open_rank(scan, rank, &journal, error)) {
        encoding.journal = &journal;
        encoding.marker.journal_bytes = journal.size_bytes;
        encoding.marker.last_ticks = journal_last_ticks(&journal);
        encoding.marker.thread_count = (uint32_t)journal.threads.count;
        encoding.marker.stream_count = (uint32_t)journal.device_streams.count;
    }
    bool encoded = settings.trusts_marker && encoding.journal && is_done(&encoding);
    struct done_marker old;
    if (!encoding.journal && done_marker_read(scan->folder, rank, &old, &encoding.event_counts))
        error_prefix(error,
                     "the events of rank %u are written already, and are left as they are; to go "
                     "on without them, remove " JOURNAL_FOLDER "/%u" DONE_EXTENSION,
                     rank, rank);
    else if (!encoded &&
             (folder_rank_path(encoding.temporary, scan->folder, rank, TEMPORARY_EXTENSION) ||
              FAIL(error, "%s", strerror(errno)))) {
        encoded = encode(&encoding, error);
        path_remove(encoding.temporary);
    }
    journal_close(&journal);
    ARRAY_FREE(&encoding.event_counts);
    return encoded;
}

/* False if it had none. */
static bool remove_files(const char *folder, OTF2_LocationRef location)
{
    char path[PATH_MAX];
    TEXT_PRINT(path, "%s/" ARCHIVE_NAME "/%" PRIu64 ".evt", folder, location);
    bool had_events = remove(path) == 0;
    TEXT_PRINT(path, "%s/" ARCHIVE_NAME "/%" PRIu64 ".def", folder, location);
    return remove(path) == 0 || had_events;
}

void encode_undo(const char *folder, uint32_t rank)
{
    char path[PATH_MAX], marker[PATH_MAX];
    if (!folder_rank_path(marker, folder, rank, DONE_EXTENSION) ||
        !folder_rank_path(path, folder, rank, JOURNAL_EXTENSION) ||
        (!path_exists(path) && path_exists(marker)) || !path_remove(marker))
        return;
    if (folder_rank_path(path, folder, rank, TEMPORARY_EXTENSION))
        path_remove(path);
    for (uint32_t thread = 0; remove_files(folder, archive_location((int32_t)rank, thread));)
        thread++;
    for (uint32_t stream = 0; remove_files(folder, archive_stream_location((int32_t)rank, stream));)
        stream++;
}
