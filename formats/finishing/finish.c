#include "formats/finishing/finish.h"

#include "common/parallel.h"
#include "common/progress.h"
#include "common/text.h"
#include "formats/finishing/encode.h"
#include "formats/finishing/source_lines.h"
#include "formats/journal/merge.h"
#include "formats/otf2/definition_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOCK_FILE JOURNAL_FOLDER "/lock"
#define OBSOLETE_JOURNALS ".spent-journal"
#define DEFINITIONS_TEMPORARY JOURNAL_FOLDER "/definitions" TEMPORARY_EXTENSION
#define BUSY (-2)

/* Gives the descriptor that holds the lock, BUSY if another process is in the way, or -1 with
 * errno. On a file system that has no locks, it succeeds without locking. */
static int lock_folder(const char *folder, int operation)
{
    char path[PATH_MAX];
    int fd =
        path_join(path, folder, LOCK_FILE) ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666) : -1;
    if (fd >= 0 && flock(fd, operation | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        close(fd);
        return BUSY;
    }
    return fd;
}

/* The folder is renamed before it is removed. Otherwise a kill in between would leave some of the
 * journals, which would look like a run that lacks ranks. */
static void remove_journals(const char *folder)
{
    char journals[PATH_MAX], obsolete[PATH_MAX];
    if (path_join(journals, folder, JOURNAL_FOLDER) &&
        path_join(obsolete, folder, OBSOLETE_JOURNALS) && path_remove(obsolete) &&
        rename(journals, obsolete) == 0)
        path_remove(obsolete);
}

static bool collect_markers(const struct journal_scan *scan, struct merge *merge,
                            struct archive_contents *contents, uint64_t *event_counts,
                            struct error *error)
{
    struct trace *trace = merge->trace;
    count_array counts = {0};
    size_t next = trace->ranks.count; /* the other threads follow all the main threads */
    bool collected = true;
    for (uint32_t rank = 0; collected && rank < trace->ranks.count; rank++) {
        struct done_marker marker;
        if (!merge_has_rank(merge, rank))
            continue;
        collected =
            (done_marker_read(scan->folder, rank, &marker, &counts) && marker.thread_count) ||
            FAIL(error, "rank %u has not been encoded", rank);
        if (!collected)
            break;
        event_counts[rank] = counts.items[0];
        for (size_t i = 1; i < marker.thread_count && next < trace->threads.count; i++)
            event_counts[next++] = counts.items[i];
        const id_array *streams = &merge->maps[rank].device_streams;
        for (size_t i = 0; i < marker.stream_count && i < streams->count; i++)
            event_counts[trace->threads.count + streams->items[i]] =
                counts.items[marker.thread_count + i];
        contents->span.from_ns = MINIMUM(contents->span.from_ns, marker.span.from_ns);
        contents->span.to_ns = MAXIMUM(contents->span.to_ns, marker.span.to_ns);
        if (marker.damaged) {
            trace->ranks.items[rank].facts[FACT_CUT] = 1;
            merge_note_damage(merge, rank);
        }
    }
    ARRAY_FREE(&counts);
    return collected;
}

static bool write_definitions(const struct journal_scan *scan, struct merge *merge, bool sync,
                              struct error *error)
{
    const struct trace *trace = merge->trace;
    char temporary[PATH_MAX];
    if (!path_join(temporary, scan->folder, DEFINITIONS_TEMPORARY))
        return FAIL_ERRNO(error, "cannot write in %s", scan->folder);
    uint64_t *event_counts = allocate(archive_location_count(trace), sizeof *event_counts);
    struct archive_contents contents = {trace, event_counts, merge->maps, {INT64_MAX, 0}, true};
    struct archive_parts parts = {temporary, scan->folder, ARCHIVE_NAME, 1, sync};
    bool written = collect_markers(scan, merge, &contents, event_counts, error) &&
                   definitions_write(&parts, &contents, error);
    free(event_counts);
    path_remove(temporary);
    return written;
}

/* No step is loaded, so the memory budget only has to admit the ranks. */
static struct trace *trace_for_definitions(void)
{
    return trace_create((struct resources){1, UINT64_C(1) << 40});
}

static void copy_warnings(const struct trace *trace, struct names *warnings)
{
    for (size_t i = 0; warnings && i < trace->diagnostics.warnings.count; i++)
        names_add(warnings, names_text(&trace->diagnostics.warnings, i));
}

/* Once every rank is encoded: writes the definitions and the anchor, and removes the journals. */
static bool complete_archive(const struct journal_scan *scan, bool sync, struct names *warnings,
                             struct error *error)
{
    struct trace *trace = trace_for_definitions();
    struct merge merge;
    bool completed =
        merge_journals(scan, trace, &merge, error) && write_definitions(scan, &merge, sync, error);
    /* The journals are removed only if the archive has all that is in them. */
    if (scan->files > scan->run.ranks)
        trace_warn(trace, "%s also holds journals of another run, which stay there",
                   JOURNAL_FOLDER);
    else if (completed && merge.readable == scan->run.ranks && !merge.damaged && !merge.mixed &&
             !scan->presumed_dead)
        remove_journals(scan->folder);
    copy_warnings(trace, warnings);
    merge_free(&merge);
    trace_free(trace);
    return completed;
}

/* Elects the rank that finishes last, without messages. In each round the ranks form pairs, and
 * both of a pair try to create the same folder. The one that finds it there came later, and goes on
 * to the next round. mkdir is used because it is atomic on every shared file system, whereas a
 * listing of the folder may come from a stale cache. */
static bool is_last_to_finish(const char *folder, uint32_t rank, uint32_t ranks)
{
    for (uint32_t round = 0, candidates = ranks; candidates > 1;
         round++, rank /= 2, candidates = (candidates + 1) / 2) {
        char path[PATH_MAX];
        if ((rank ^ 1) >= candidates)
            continue;
        if (!TEXT_PRINT(path, "%s/" JOURNAL_FOLDER "/round-%u-%u", folder, round, rank / 2) ||
            mkdir(path, 0777) == 0 || errno != EEXIST)
            return false;
    }
    return true;
}

/* Removes the files of these ranks from an archive that has no anchor yet. They only take room,
 * since the journals hold the same events. */
static void undo_ranks(const char *folder, uint32_t first, uint32_t count)
{
    char events[PATH_MAX];
    if (path_exists_in(folder, ARCHIVE_ANCHOR) || !folder_has_journals(folder))
        return;
    for (uint32_t rank = first; rank < first + count; rank++)
        encode_undo(folder, rank);
    if (path_join(events, folder, ARCHIVE_NAME) && rmdir(events) == 0) {
        path_remove_in(folder, ARCHIVE_DEFINITIONS);
        path_remove_in(folder, DEFINITIONS_TEMPORARY);
    }
}

void finish_undo(const char *folder)
{
    struct journal_scan scan;
    path_remove_in(folder, OBSOLETE_JOURNALS);
    int lock = lock_folder(folder, LOCK_SH);
    if (lock != BUSY && journals_scan(folder, &scan, &(struct error){""}))
        undo_ranks(folder, 0, scan.run.ranks);
    if (lock >= 0)
        close(lock);
}

bool finish_rank(const char *folder, uint32_t rank, struct error *error)
{
    int lock = lock_folder(folder, LOCK_SH);
    if (lock == BUSY || (lock < 0 && path_exists_in(folder, ARCHIVE_ANCHOR)))
        return true;
    if (lock < 0)
        return FAIL_ERRNO(error, "cannot write in %s", folder);
    char path[PATH_MAX];
    struct journal journal;
    folder_rank_path(path, folder, rank, JOURNAL_EXTENSION);
    bool finished = journal_peek(&journal, path, error);
    struct journal_scan scan = {.folder = folder, .run = journal.header};
    journal_close(&journal);
    finished =
        finished && (folder_had_trouble(folder) ||
                     encode_rank(&scan, rank, (struct encode_settings){scan.run.ranks}, error));
    /* A rank that fails has the files of all ranks removed (finish_undo). Ranks that end after that
     * must remove their own. */
    if (!finished || folder_had_trouble(folder))
        undo_ranks(folder, rank, 1);
    else if (is_last_to_finish(folder, rank, scan.run.ranks))
        finished = complete_archive(&scan, false, NULL, error);
    close(lock);
    return finished;
}

struct encode_work {
    const struct journal_scan *scan;
    struct encode_settings settings;
};

static bool encode_task(void *context, size_t rank, unsigned worker UNUSED, struct error *error)
{
    const struct encode_work *work = context;
    return encode_rank(work->scan, (uint32_t)rank, work->settings, error);
}

/* The folder whose archive this process is writing, for finish_abandon; or NULL. */
static const struct journal_scan *unfinished;

void finish_abandon(void)
{
    if (!unfinished)
        return;
    path_remove_in(unfinished->folder, OBSOLETE_JOURNALS);
    undo_ranks(unfinished->folder, 0, unfinished->run.ranks);
}

static bool write_archive(const struct journal_scan *scan, unsigned jobs, struct names *warnings,
                          struct error *error)
{
    struct encode_work work = {
        scan, {MINIMUM(jobs, scan->run.ranks), .trusts_marker = true, .syncs = true}};
    progress_stage("writing OTF2", scan->size_bytes);
    unfinished = scan;
    bool written = parallel_for(scan->run.ranks, jobs, encode_task, &work, error) &&
                   complete_archive(scan, true, warnings, error);
    if (!written)
        finish_abandon();
    unfinished = NULL;
    return written;
}

/* For journals that are the trace itself: stores what source lines they lack, and says what else.
 */
static bool complete_journals(const struct journal_scan *scan, struct names *warnings,
                              struct error *error)
{
    if (!source_lines_complete(scan, error))
        return false;
    struct trace *trace = trace_for_definitions();
    struct merge merge;
    bool merged = merge_journals(scan, trace, &merge, error);
    copy_warnings(trace, warnings);
    merge_free(&merge);
    trace_free(trace);
    return merged;
}

/* With FINISH_RUNNING, `is_locked` tells why: true if another process is writing the archive, false
 * if the job itself still runs. */
static enum finish_outcome try_to_finish(const char *folder, unsigned jobs, struct names *warnings,
                                         bool *is_locked, struct error *error)
{
    struct journal_scan scan;
    path_remove_in(folder, OBSOLETE_JOURNALS);
    if (!folder_has_journals(folder))
        return path_exists_in(folder, ARCHIVE_ANCHOR) || FAIL(error, "it holds no recording")
                   ? FINISH_DONE
                   : FINISH_FAILED;
    if (!journals_scan_after_end(folder, &scan, error))
        return journal_scan_is_spent(&scan) ? FINISH_DONE : FINISH_FAILED;
    if (!scan.live && scan.run.purpose != JOURNAL_FOR_ARCHIVE)
        return complete_journals(&scan, warnings, error) ? FINISH_DONE : FINISH_FAILED;
    *is_locked = !scan.live;
    int lock = scan.live ? BUSY : lock_folder(folder, LOCK_EX);
    if (lock == BUSY)
        return FINISH_RUNNING;
    bool finished = (lock >= 0 || FAIL_ERRNO(error, "cannot write in %s", folder)) &&
                    write_archive(&scan, jobs, warnings, error);
    if (lock >= 0)
        close(lock);
    return finished ? FINISH_DONE : FINISH_FAILED;
}

enum finish_outcome finish_folder(const char *folder, struct resources resources,
                                  struct names *warnings, struct error *error)
{
    for (double until_s = journal_scan_clock_s() + JOURNAL_SCAN_PATIENCE_S;; usleep(50000)) {
        bool is_locked = false;
        enum finish_outcome outcome =
            try_to_finish(folder, resources.jobs, warnings, &is_locked, error);
        if (outcome != FINISH_RUNNING || !is_locked || journal_scan_clock_s() >= until_s)
            return outcome;
    }
}

static bool copy_file(const char *from, const char *draft, const char *to)
{
    int in = open(from, O_RDONLY | O_CLOEXEC),
        out = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    ssize_t moved = in >= 0 && out >= 0 ? 1 : -1;
    while (moved > 0)
        moved = sendfile(out, in, NULL, 1 << 30);
    bool copied = moved == 0 && fsync(out) == 0 && rename(draft, to) == 0;
    int cause = errno;
    if (in >= 0)
        close(in);
    if (out >= 0)
        close(out);
    unlink(draft);
    errno = cause;
    return copied;
}

static off_t size_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : -1;
}

bool finish_join(const char *folder, const char *source, struct error *error)
{
    struct journal_scan scan;
    if (!journals_scan_after_end(source, &scan, error))
        return false;
    if (scan.live)
        return FAIL(error, "its job is still running");
    for (uint32_t rank = 0; rank < scan.run.ranks; rank++) {
        char from[PATH_MAX], draft[PATH_MAX], to[PATH_MAX];
        bool named = folder_rank_path(from, source, rank, JOURNAL_EXTENSION) &&
                     folder_rank_path(to, folder, rank, JOURNAL_EXTENSION) &&
                     folder_rank_path(draft, folder, rank, ".copy");
        /* A copy that is shorter than its source was interrupted, and is made again. */
        if (!named ||
            (size_of(from) > size_of(to) && link(from, to) != 0 && !copy_file(from, draft, to)))
            return FAIL_ERRNO(error, "cannot copy the journal of rank %u to %s", rank, folder);
    }
    return source_lines_copy(folder, source, error);
}

bool finish_discard(const char *folder, struct error *error)
{
    struct journal_scan scan;
    bool has_journals = folder_has_journals(folder) && journals_scan(folder, &scan, error);
    if (has_journals && scan.live)
        return FAIL(error, "its job is still running");
    /* With neither journals nor an anchor file, whatever has the archive's names is the user's. */
    bool has_archive = has_journals || path_exists_in(folder, ARCHIVE_ANCHOR);
    if ((has_archive &&
         (!path_remove_in(folder, ARCHIVE_NAME) || !path_remove_in(folder, ARCHIVE_DEFINITIONS))) ||
        (has_journals && !path_remove_in(folder, JOURNAL_FOLDER)) ||
        !path_remove_in(folder, ARCHIVE_ANCHOR))
        return FAIL(error, "%s", strerror(errno));
    return true;
}
