/* Sorts records by time within a memory budget, for a format whose order is not ours. Records go
 * into lanes in any order, and each lane gives its own back sorted, equal times in the order of
 * arrival. It is quickest when they arrive nearly in order. */
#ifndef FORMATS_MODEL_SPOOL_H
#define FORMATS_MODEL_SPOOL_H

#include "formats/base/heap.h"
#include "formats/model/store.h"

enum { SPOOL_VALUES = 6 };

/* The time and the values are below 2^56. */
struct spool_record {
    int64_t time_ns;
    uint32_t kind, count;
    uint64_t values[SPOOL_VALUES];
};

struct spool_run {
    struct chunk chunk;
    int64_t first_ns;
    uint32_t records;
};

struct spool_lane {
    ARRAY(struct spool_record) staged;
    ARRAY(struct spool_run) runs;
};

struct spool {
    struct store *store;
    struct spool_lane *lanes;
    size_t lane_count, run_records;
};

/* `staging_bytes` is shared by the lanes. */
bool spool_init(struct spool *spool, struct store *store, size_t lanes, size_t staging_bytes,
                struct error *error);
void spool_free(struct spool *spool);

bool spool_seal(const struct spool *spool, struct spool_lane *lane, struct error *error);

/* A place for the lane's next record, or NULL. */
static inline struct spool_record *spool_add(const struct spool *spool, size_t index,
                                             struct error *error)
{
    struct spool_lane *lane = &spool->lanes[index];
    if (lane->staged.count == spool->run_records && !spool_seal(spool, lane, error))
        return NULL;
    if (ARRAY_RESERVE(&lane->staged, lane->staged.count + 1))
        return &lane->staged.items[lane->staged.count++];
    error_set(error, "out of memory");
    return NULL;
}

struct spool_source;

/* Reads a lane once, and drops its runs as it goes. Different lanes can be read at the same time.
 */
struct spool_reader {
    const struct spool *spool;
    struct spool_lane *lane;
    struct spool_source *sources; /* one per run */
    heap waiting;                 /* runs by the time of their next record */
    size_t current;               /* the run that gave the last record, or SIZE_MAX */
    struct spool_record record;
    bool failed;
    struct error *error;
};

void spool_open(struct spool_reader *reader, const struct spool *spool, size_t lane,
                struct error *error);
bool spool_next(struct spool_reader *reader);

/* False if the reading failed. */
bool spool_close(struct spool_reader *reader);

#endif
