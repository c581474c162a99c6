/* Which journals a folder has, and whether their writers still run. */
#ifndef FORMATS_JOURNAL_SCAN_H
#define FORMATS_JOURNAL_SCAN_H

#include "formats/journal/folder.h"
#include "formats/journal/reader.h"

#include <time.h>

/* How long a command waits for processes that may be dying. */
#define JOURNAL_SCAN_PATIENCE_S 5

struct journal_scan {
    const char *folder;
    struct journal_header run; /* of any one rank */
    uint32_t files;            /* that are named like journals, whatever they hold */
    uint32_t present, live, presumed_dead;
    uint32_t presumed_live; /* they count as live too */
    uint64_t size_bytes, beats;
};

/* Fails if the folder has no journal that can be read. */
bool journals_scan(const char *folder, struct journal_scan *scan, struct error *error);

/* The same, but it waits for the job to end, as a launcher may return before the ranks that it
 * killed are gone. A rank of another node is presumed dead once it has been watched for
 * JOURNAL_SCAN_PATIENCE_S and given no sign of life. `live` tells if the job goes on. */
bool journals_scan_after_end(const char *folder, struct journal_scan *scan, struct error *error);

static inline double journal_scan_clock_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* After a census that failed: whether that is only because a finished archive's journals are gone.
 */
static inline bool journal_scan_is_spent(const struct journal_scan *scan)
{
    return !scan->files && path_exists_in(scan->folder, ARCHIVE_ANCHOR);
}

/* journal_open, for a rank of the census's run. journal_close is due in any case. */
bool journal_scan_open_rank(const struct journal_scan *scan, uint32_t rank, struct journal *journal,
                            struct error *error);

bool journal_scan_same_run(const struct journal_header *a, const struct journal_header *b);

#endif
