#include "formats/journal/scan.h"

#include "common/text.h"

#include <dirent.h>
#include <string.h>
#include <unistd.h>

bool journal_scan_same_run(const struct journal_header *a, const struct journal_header *b)
{
    return a->ranks == b->ranks && strcmp(a->run, b->run) == 0;
}

static bool find_any(struct journal_scan *scan, struct error *error)
{
    char journals[PATH_MAX], path[PATH_MAX];
    DIR *listing = path_join(journals, scan->folder, JOURNAL_FOLDER) ? opendir(journals) : NULL;
    if (!listing)
        return FAIL_ERRNO(error, "%s", journals);
    bool found = false;
    error_set(error, "%s holds no journal: no rank got as far as recording", journals);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        bool is_journal = text_ends(entry->d_name, JOURNAL_EXTENSION);
        scan->files += is_journal;
        if (found || !is_journal || !path_join(path, journals, entry->d_name))
            continue;
        struct journal journal;
        found = journal_peek(&journal, path, error);
        scan->run = journal.header;
        journal_close(&journal);
    }
    closedir(listing);
    return found;
}

bool journals_scan(const char *folder, struct journal_scan *scan, struct error *error)
{
    *scan = (struct journal_scan){.folder = folder};
    if (!find_any(scan, error))
        return false;
    /* By name and not from the listing, which a network file system may have cached. */
    for (uint32_t rank = 0; rank < scan->run.ranks; rank++) {
        char path[PATH_MAX];
        struct journal journal = {.fd = -1};
        struct error ignored;
        if (folder_rank_path(path, folder, rank, JOURNAL_EXTENSION) &&
            journal_peek(&journal, path, &ignored)) {
            enum journal_liveness liveness = journal_liveness(&journal);
            scan->present++;
            scan->size_bytes += journal.size_bytes;
            scan->heartbeats += journal.header.heartbeat_count;
            scan->live += liveness >= JOURNAL_PRESUMED_LIVE;
            scan->presumed_live += liveness == JOURNAL_PRESUMED_LIVE;
            scan->presumed_dead += liveness == JOURNAL_PRESUMED_DEAD;
        }
        journal_close(&journal);
    }
    return true;
}

bool journals_scan_after_end(const char *folder, struct journal_scan *scan, struct error *error)
{
    double start_s = journal_scan_clock_s(), heard_s = start_s;
    for (uint64_t heartbeats = 0; journals_scan(folder, scan, error); usleep(100000)) {
        double now_s = journal_scan_clock_s();
        heard_s = scan->heartbeats == heartbeats ? heard_s : now_s;
        heartbeats = scan->heartbeats;
        bool is_locked = scan->live > scan->presumed_live;
        if (!is_locked && now_s - heard_s >= JOURNAL_SCAN_PATIENCE_S) {
            scan->presumed_dead += scan->presumed_live;
            scan->live = scan->presumed_live = 0;
        }
        if (!scan->live || (is_locked ? now_s : heard_s) - start_s >= JOURNAL_SCAN_PATIENCE_S)
            return true;
    }
    return false;
}

bool journal_scan_open_rank(const struct journal_scan *scan, uint32_t rank, struct journal *journal,
                            struct error *error)
{
    char path[PATH_MAX];
    folder_rank_path(path, scan->folder, rank, JOURNAL_EXTENSION);
    if (!journal_open(journal, path, error))
        return false;
    return (journal_scan_same_run(&journal->header, &scan->run) && journal->header.rank == rank) ||
           FAIL(error, "%s belongs to another run or rank", path);
}
