/* Sorts records by time within a memory budget, for a format whose order is not ours. Records go
 * into lanes in any order, and each lane gives its own back sorted, equal times in the order of
 * arrival. It is quickest when they arrive nearly in order. */
#ifndef FORMATS_MODEL_EXTERNAL_SORT_H
#define FORMATS_MODEL_EXTERNAL_SORT_H

#include "common/heap.h"
#include "formats/model/store.h"

enum { SORT_VALUES = 6 };

/* The time and the values are below 2^56. */
struct sort_record {
    int64_t time_ns;
    uint32_t kind, count;
    uint64_t values[SORT_VALUES];
};

struct sort_run {
    struct chunk chunk;
    int64_t first_ns;
    uint32_t records;
};

struct sort_lane {
    ARRAY(struct sort_record) staged;
    ARRAY(struct sort_run) runs;
};

struct external_sort {
    struct store *store;
    struct sort_lane *lanes;
    size_t lane_count, run_records;
};

/* `staging_bytes` is shared by the lanes. */
bool external_sort_init(struct external_sort *spool, struct store *store, size_t lanes,
                        size_t staging_bytes, struct error *error);
void external_sort_free(struct external_sort *spool);

bool external_sort_seal(const struct external_sort *spool, struct sort_lane *lane,
                        struct error *error);

/* A place for the lane's next record, or NULL. */
static inline struct sort_record *external_sort_add(const struct external_sort *spool, size_t index,
                                                    struct error *error)
{
    struct sort_lane *lane = &spool->lanes[index];
    if (lane->staged.count == spool->run_records && !external_sort_seal(spool, lane, error))
        return NULL;
    if (ARRAY_RESERVE(&lane->staged, lane->staged.count + 1))
        return &lane->staged.items[lane->staged.count++];
    error_set(error, "out of memory");
    return NULL;
}

struct sort_source;

/* Reads a lane once, and drops its runs as it goes. Different lanes can be read at the same time.
 */
struct sort_reader {
    const struct external_sort *spool;
    struct sort_lane *lane;
    struct sort_source *sources; /* one per run */
    heap waiting;                /* runs by the time of their next record */
    size_t current;              /* the run that gave the last record, or SIZE_MAX */
    struct sort_record record;
    bool failed;
    struct error *error;
};

void external_sort_open(struct sort_reader *reader, const struct external_sort *spool, size_t lane,
                        struct error *error);
bool external_sort_next(struct sort_reader *reader);

/* False if the reading failed. */
bool external_sort_close(struct sort_reader *reader);

#endif
