/* Merges the definitions of all ranks' journals into one trace, and warns of what is missing. */
#ifndef FORMATS_JOURNAL_MERGE_H
#define FORMATS_JOURNAL_MERGE_H

#include "formats/journal/scan.h"
#include "formats/model/id_maps.h"

struct merge {
    struct trace *trace;
    struct id_maps *maps; /* per rank; empty for one whose journal cannot be read */
    uint32_t readable;
    bool mixed;   /* the journals may be of different runs */
    bool damaged; /* some journal could be read only in part */
};

#define JOURNAL_DAMAGE_FORMAT                                                                      \
    JOURNAL_FOLDER "/%u" JOURNAL_EXTENSION " is cut short or damaged; rank %u lacks its last "     \
                   "events"

static inline void merge_note_damage(struct merge *merge, uint32_t rank)
{
    merge->damaged = true;
    TRACE_DAMAGE(merge->trace, JOURNAL_DAMAGE_FORMAT, rank, rank);
}

/* Fills the empty trace with all but its steps. Call merge_free even after a failure. */
bool merge_journals(const struct journal_scan *scan, struct trace *trace, struct merge *merge,
                    struct error *error);
void merge_free(struct merge *merge);

static inline bool merge_has_rank(const struct merge *merge, size_t rank)
{
    return merge->maps[rank].routines.count > 0;
}

#endif
