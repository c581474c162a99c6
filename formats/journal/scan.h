/* The journal scan: which journals a folder has, and whether their writers still run. */
#ifndef FORMATS_JOURNAL_SCAN_H
#define FORMATS_JOURNAL_SCAN_H

#include "formats/journal/folder.h"
#include "formats/journal/reader.h"

#include <time.h>

/* How long a command waits for processes that may be dying. */
#define JOURNAL_SCAN_PATIENCE_S 5

struct journal_scan {
    const char *folder;
    struct journal_header run; /* the header of any one rank, with the purpose of all */
    uint32_t files;            /* that are named like journals, whatever they hold */
    uint32_t present, live, presumed_dead;
    uint32_t presumed_live; /* they count as live too */
    uint64_t size_bytes, plain_bytes;
    uint64_t signs_of_life; /* it grows while any rank lives */
    double patience_s;      /* how long a rank that lives may take to give one */
};

/* Fails if the folder has no journal that can be read. */
bool journals_scan(const char *folder, struct journal_scan *scan, struct error *error);

/* The same, but it waits for the job to end, as a launcher may return before the ranks that it
 * killed are gone. A rank of another node is presumed dead after scan->patience_s without a sign
 * of life. scan->live is nonzero if the job goes on. */
bool journals_scan_after_end(const char *folder, struct journal_scan *scan, struct error *error);

static inline double journal_scan_clock_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* After a failed scan: whether the journals are gone only because their archive is complete. */
static inline bool journal_scan_is_spent(const struct journal_scan *scan)
{
    return !scan->files && path_exists_in(scan->folder, ARCHIVE_ANCHOR);
}

/* journal_open, for a rank of the scanned run. Call journal_close even if it fails. */
bool journal_scan_open_rank(const struct journal_scan *scan, uint32_t rank, struct journal *journal,
                            struct error *error);

bool journal_scan_same_run(const struct journal_header *a, const struct journal_header *b);

#endif
