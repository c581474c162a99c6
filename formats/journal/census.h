/* Which journals a folder has, and whether their writers still run. */
#ifndef FORMATS_JOURNAL_CENSUS_H
#define FORMATS_JOURNAL_CENSUS_H

#include "formats/journal/folder.h"
#include "formats/journal/reader.h"

struct census {
    const char *folder;
    struct journal_header run; /* of any one rank */
    uint32_t files;            /* that are named like journals, whatever they hold */
    uint32_t present, live, presumed_dead;
    uint64_t size_bytes;
};

/* Fails if the folder has no journal that can be read. */
bool census_take(const char *folder, struct census *census, struct error *error);

/* After a census that failed: whether that is only because a finished archive's journals are gone.
 */
static inline bool census_is_spent(const struct census *census)
{
    return !census->files && path_exists_in(census->folder, ARCHIVE_ANCHOR);
}

/* journal_open, for a rank of the census's run. journal_close is due in any case. */
bool census_open_rank(const struct census *census, uint32_t rank, struct journal *journal,
                      struct error *error);

bool census_same_run(const struct journal_header *a, const struct journal_header *b);

#endif
