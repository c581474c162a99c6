/* What an archive's definitions mean: which location is which thread, and which of the trace's
 * routines, communicators, sites and counters each id stands for. Read-only once it is made. */
#ifndef FORMATS_OTF2_DEFINITIONS_H
#define FORMATS_OTF2_DEFINITIONS_H

#include "formats/otf2/raw_definitions.h"

/* Maps the archive's ids to ours: by index while they are small, by hash when they are sparse. */
struct id_table {
    id_array dense; /* our id + 1 */
    struct map sparse;
};

struct region_meaning {
    uint32_t routine;
    uint32_t kind; /* STEP_ENTER for a user region, else the step that it is as a whole */
};

struct counter_set {
    uint8_t size;
    uint8_t counter_of_member[UINT8_MAX]; /* MAX_COUNTERS for one that is not used */
};

struct stream {
    OTF2_LocationRef location;
    int32_t rank;
    uint32_t device; /* in device_names */
};

struct layout {
    struct catalogue catalogue;
    uint64_t ns_per_tick;                       /* fixed point */
    ARRAY(const struct definition *) locations; /* of each thread */
    ARRAY(struct stream) streams;               /* of accelerators, by rank and device */
    struct names device_names;
    struct id_table regions, comms, groups, windows, files, sites, attributes, counter_sets;
    ARRAY(struct region_meaning) meanings;
    ARRAY(struct counter_set) sets;
    bool *global_peers; /* per communicator: events name world ranks */
};

/* Fills the trace's definitions from layout->catalogue. */
bool layout_make(struct layout *layout, struct trace *trace, struct error *error);
void layout_free(struct layout *layout);

/* NO_ID if the id is not defined. */
static inline uint32_t id_table_get(const struct id_table *table, uint32_t id)
{
    return (id < table->dense.count ? table->dense.items[id]
                                    : (uint32_t)map_get(&table->sparse, id, 0)) -
           1;
}

#define TICK_SCALE_BITS 32

static inline int64_t layout_time_ns(const struct layout *layout, uint64_t ticks)
{
    __extension__ __int128 scaled =
        (__int128)(int64_t)(ticks - layout->catalogue.origin_ticks) * layout->ns_per_tick >>
        TICK_SCALE_BITS;
    return (int64_t)CLAMP(scaled, -MAX_TIME_NS, MAX_TIME_NS);
}

#endif
