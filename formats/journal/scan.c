#include "formats/journal/scan.h"

#include "common/text.h"

#include <dirent.h>
#include <string.h>
#include <unistd.h>

bool journal_scan_same_run(const struct journal_header *a, const struct journal_header *b)
{
    return a->ranks == b->ranks && strcmp(a->run, b->run) == 0;
}

/* Reads the header of any one journal, and gives the highest rank that the listing names. */
static bool find_any(struct journal_scan *scan, unsigned long *last_listed, struct error *error)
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
        if (is_journal)
            *last_listed = MAXIMUM(*last_listed, strtoul(entry->d_name, NULL, 10));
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

static void add_rank(struct journal_scan *scan, const struct journal *journal)
{
    enum { MOST_SILENCE_MS = 30000 };
    const struct journal_header *header = &journal->header;
    enum journal_liveness liveness = journal_liveness(journal);
    /* Where the ranks were given different options, events count for more than totals. */
    if (scan->present++ == 0 || header->purpose == JOURNAL_COMPACT ||
        scan->run.purpose == JOURNAL_SUMMARY)
        scan->run.purpose = header->purpose;
    scan->size_bytes += journal->size_bytes;
    scan->plain_bytes += MAXIMUM(header->plain_bytes, journal->size_bytes);
    scan->signs_of_life += header->heartbeat_count + journal->size_bytes;
    scan->patience_s =
        MAXIMUM(scan->patience_s, 2e-3 * MINIMUM(header->silence_ms, (uint32_t)MOST_SILENCE_MS));
    scan->live += liveness >= JOURNAL_PRESUMED_LIVE;
    scan->presumed_live += liveness == JOURNAL_PRESUMED_LIVE;
    scan->presumed_dead += liveness == JOURNAL_PRESUMED_DEAD;
}

bool journals_scan(const char *folder, struct journal_scan *scan, struct error *error)
{
    *scan = (struct journal_scan){.folder = folder, .patience_s = JOURNAL_SCAN_PATIENCE_S};
    unsigned long last = 0; /* the highest rank that is known to have a journal */
    if (!find_any(scan, &last, error))
        return false;
    /* By name and not from the listing, which a network file system may have cached. The search
     * ends far past the last journal, as a damaged header can declare millions of ranks. */
    enum { LONGEST_GAP = 4096 };
    for (uint32_t rank = 0; rank < scan->run.ranks && (rank <= last || rank - last <= LONGEST_GAP);
         rank++) {
        char path[PATH_MAX];
        struct journal journal = {.fd = -1};
        struct error ignored;
        if (folder_rank_path(path, folder, rank, JOURNAL_EXTENSION) &&
            journal_peek(&journal, path, &ignored)) {
            add_rank(scan, &journal);
            last = MAXIMUM(last, (unsigned long)rank);
        }
        journal_close(&journal);
    }
    return true;
}

bool journals_scan_after_end(const char *folder, struct journal_scan *scan, struct error *error)
{
    double start_s = journal_scan_clock_s(), heard_s = start_s;
    for (uint64_t signs = 0; journals_scan(folder, scan, error); usleep(100000)) {
        double now_s = journal_scan_clock_s();
        heard_s = scan->signs_of_life == signs ? heard_s : now_s;
        signs = scan->signs_of_life;
        bool is_locked = scan->live > scan->presumed_live;
        if (!is_locked && now_s - heard_s >= scan->patience_s) {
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
    if ((journal->header.purpose == JOURNAL_SUMMARY) != (scan->run.purpose == JOURNAL_SUMMARY))
        return FAIL(error, "%s was recorded with --summary, and other ranks without", path);
    return (journal_scan_same_run(&journal->header, &scan->run) && journal->header.rank == rank) ||
           FAIL(error, "%s belongs to another run or rank", path);
}
