#include "formats/journal/finish.h"

#include "formats/base/parallel.h"
#include "formats/base/progress.h"
#include "formats/base/text.h"
#include "formats/journal/encode.h"
#include "formats/journal/merge.h"
#include "formats/otf2/definition_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define LOCK_FILE JOURNAL_FOLDER "/lock"
#define SPENT_JOURNALS ".spent-journal"
#define BUSY (-2)

/* A descriptor, BUSY, or -1 with errno. Where the file system has no locks, work goes on without.
 */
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

/* Renamed first: half a set of journals would pass for a run that lacks ranks. */
static void remove_journals(const char *folder)
{
    char journals[PATH_MAX], spent[PATH_MAX];
    if (path_join(journals, folder, JOURNAL_FOLDER) && path_join(spent, folder, SPENT_JOURNALS) &&
        path_remove(spent) && rename(journals, spent) == 0)
        path_remove(spent);
}

static bool collect_receipts(const struct census *census, struct merge *merge,
                             struct archive_contents *contents, uint64_t *event_counts,
                             struct error *error)
{
    struct trace *trace = merge->trace;
    count_array counts = {0};
    size_t worker = trace->ranks.count;
    bool collected = true;
    for (uint32_t rank = 0; collected && rank < trace->ranks.count; rank++) {
        struct receipt receipt;
        if (!merge_has_rank(merge, rank))
            continue;
        collected = (receipt_read(census->folder, rank, &receipt, &counts) && counts.count) ||
                    FAIL(error, "rank %u has not been encoded", rank);
        if (!collected)
            break;
        event_counts[rank] = counts.items[0];
        for (size_t i = 1; i < counts.count && worker < trace->threads.count; i++)
            event_counts[worker++] = counts.items[i];
        contents->span.from_ns = MINIMUM(contents->span.from_ns, receipt.span.from_ns);
        contents->span.to_ns = MAXIMUM(contents->span.to_ns, receipt.span.to_ns);
        if (receipt.damaged) {
            trace->ranks.items[rank].facts[FACT_CUT] = 1;
            merge_note_damage(merge, rank);
        }
    }
    ARRAY_FREE(&counts);
    return collected;
}

static bool publish(const struct trace *trace, const char *workshop, const char *folder, bool sync,
                    struct error *error)
{
    for (size_t i = 0; i < trace->threads.count; i++) {
        char name[64];
        TEXT_PRINT(name, ARCHIVE_NAME "/%" PRIu64 ".def",
                   archive_location(trace->threads.items[i].rank, trace->threads.items[i].index));
        if (!encode_publish(workshop, folder, name, sync, error))
            return false;
    }
    return encode_publish(workshop, folder, ARCHIVE_DEFINITIONS, sync, error) &&
           encode_publish(workshop, folder, ARCHIVE_ANCHOR, sync, error);
}

static bool write_definitions(const struct census *census, struct merge *merge, bool sync,
                              struct error *error)
{
    const struct trace *trace = merge->trace;
    char workshop[PATH_MAX];
    if (!path_join(workshop, census->folder, JOURNAL_FOLDER "/definitions.part") ||
        !path_remove(workshop))
        return FAIL(error, "cannot write in %s: %s", census->folder, strerror(errno));
    uint64_t *event_counts = calloc(trace->threads.count, sizeof *event_counts);
    struct archive_contents contents = {trace, event_counts, merge->maps, {INT64_MAX, 0}, true};
    bool written = (event_counts || FAIL_MEMORY(error)) &&
                   collect_receipts(census, merge, &contents, event_counts, error);
    OTF2_Archive *archive =
        written ? archive_create(workshop, ARCHIVE_NAME, trace->ranks.count, error) : NULL;
    written = archive &&
              archive_close(archive, definitions_write(archive, &contents, error), error) &&
              publish(trace, workshop, census->folder, sync, error);
    free(event_counts);
    path_remove(workshop);
    return written;
}

/* Once every rank is encoded. */
static bool complete_archive(const struct census *census, bool sync, struct names *warnings,
                             struct error *error)
{
    /* No step is loaded, so the memory budget only has to admit the ranks. */
    struct trace *trace = trace_create((struct resources){1, UINT64_C(1) << 40});
    if (!trace)
        return FAIL_MEMORY(error);
    struct merge merge;
    bool completed = merge_journals(census, trace, &merge, error) &&
                     write_definitions(census, &merge, sync, error);
    /* They go only when the archive has all that is in them. */
    if (census->files > census->run.ranks)
        trace_warn(trace, "%s also holds journals of another run, which stay there",
                   JOURNAL_FOLDER);
    else if (completed && merge.readable == census->run.ranks && !merge.damaged &&
             !census->presumed_dead)
        remove_journals(census->folder);
    for (size_t i = 0; warnings && i < trace->warnings.count; i++)
        names_add(warnings, names_text(&trace->warnings, i));
    merge_free(&merge);
    trace_free(trace);
    return completed;
}

/* A knock-out in which the later of each pair goes on. mkdir is atomic on every shared file system,
 * where listings and link counts may be cached. */
static bool is_last_to_finish(const char *folder, uint32_t rank, uint32_t ranks)
{
    for (uint32_t round = 0, players = ranks; players > 1;
         round++, rank /= 2, players = (players + 1) / 2) {
        char path[PATH_MAX];
        if ((rank ^ 1) >= players)
            continue;
        if (!TEXT_PRINT(path, "%s/" JOURNAL_FOLDER "/round-%u-%u", folder, round, rank / 2) ||
            mkdir(path, 0777) == 0 || errno != EEXIST)
            return false;
    }
    return true;
}

bool finish_rank(const char *folder, uint32_t rank, struct error *error)
{
    int lock = lock_folder(folder, LOCK_SH);
    if (lock == BUSY || (lock < 0 && path_exists_in(folder, ARCHIVE_ANCHOR)))
        return true;
    if (lock < 0)
        return FAIL(error, "cannot write in %s: %s", folder, strerror(errno));
    char path[PATH_MAX];
    struct journal journal;
    folder_rank_path(path, folder, rank, JOURNAL_EXTENSION);
    bool finished = journal_peek(&journal, path, error);
    struct census census = {.folder = folder, .run = journal.header};
    journal_close(&journal);
    finished = finished && encode_rank(&census, rank, false, false, error) &&
               (!is_last_to_finish(folder, rank, census.run.ranks) ||
                complete_archive(&census, false, NULL, error));
    close(lock);
    return finished;
}

static bool encode_task(void *context, size_t rank, unsigned worker, struct error *error)
{
    (void)worker;
    return encode_rank(context, (uint32_t)rank, true, true, error);
}

/* Sleeps briefly, unless the wait is over. `until` starts as 0. A launcher may return before the
 * ranks that it killed have let go of their locks. */
static bool wait_for_dying(time_t *until)
{
    enum { GRACE_S = 5 };
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    *until = *until ? *until : now.tv_sec + GRACE_S;
    return now.tv_sec < *until && usleep(50000) == 0;
}

static enum finish_outcome try_to_finish(const char *folder, struct resources resources,
                                         struct names *warnings, struct error *error)
{
    struct census census;
    path_remove_in(folder, SPENT_JOURNALS);
    if (!folder_has_journals(folder))
        return path_exists_in(folder, ARCHIVE_ANCHOR) || FAIL(error, "it holds no recording")
                   ? FINISH_DONE
                   : FINISH_FAILED;
    if (!census_take(folder, &census, error))
        return census_is_spent(&census) ? FINISH_DONE : FINISH_FAILED;
    int lock = census.live ? BUSY : lock_folder(folder, LOCK_EX);
    if (lock == BUSY)
        return FINISH_RUNNING;
    progress_stage("writing OTF2", census.size_bytes);
    bool finished = (lock >= 0 || FAIL(error, "cannot write in %s: %s", folder, strerror(errno))) &&
                    parallel_for(census.run.ranks, resources.jobs, encode_task, &census, error) &&
                    complete_archive(&census, true, warnings, error);
    if (lock >= 0)
        close(lock);
    return finished ? FINISH_DONE : FINISH_FAILED;
}

enum finish_outcome finish_folder(const char *folder, struct resources resources,
                                  struct names *warnings, struct error *error)
{
    enum finish_outcome outcome;
    time_t until = 0;
    do
        outcome = try_to_finish(folder, resources, warnings, error);
    while (outcome == FINISH_RUNNING && wait_for_dying(&until));
    return outcome;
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
    struct census census;
    time_t until = 0;
    do {
        if (!census_take(source, &census, error))
            return false;
    } while (census.live && wait_for_dying(&until));
    if (census.live)
        return FAIL(error, "its job is still running");
    for (uint32_t rank = 0; rank < census.run.ranks; rank++) {
        char from[PATH_MAX], draft[PATH_MAX], to[PATH_MAX];
        bool named = folder_rank_path(from, source, rank, JOURNAL_EXTENSION) &&
                     folder_rank_path(to, folder, rank, JOURNAL_EXTENSION) &&
                     folder_rank_path(draft, folder, rank, ".copy");
        /* A shorter one is what an interrupted copy left. */
        if (!named ||
            (size_of(from) > size_of(to) && link(from, to) != 0 && !copy_file(from, draft, to)))
            return FAIL(error, "cannot copy the journal of rank %u to %s: %s", rank, folder,
                        strerror(errno));
    }
    return true;
}

bool finish_discard(const char *folder, struct error *error)
{
    struct census census;
    bool has_journals = folder_has_journals(folder) && census_take(folder, &census, error);
    if (has_journals && census.live)
        return FAIL(error, "its job is still running");
    /* Folders of these names that no recording made are somebody's own. */
    bool has_archive = has_journals || path_exists_in(folder, ARCHIVE_ANCHOR);
    if ((has_archive &&
         (!path_remove_in(folder, ARCHIVE_NAME) || !path_remove_in(folder, ARCHIVE_DEFINITIONS))) ||
        (has_journals && !path_remove_in(folder, JOURNAL_FOLDER)) ||
        !path_remove_in(folder, ARCHIVE_ANCHOR))
        return FAIL(error, "%s", strerror(errno));
    return true;
}
