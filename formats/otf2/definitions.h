/* Interprets an archive's definitions: which location is which thread, and which of the trace's
 * routines, communicators, sites and counters each OTF2 id stands for. */
#ifndef FORMATS_OTF2_DEFINITIONS_H
#define FORMATS_OTF2_DEFINITIONS_H

#include "formats/otf2/raw_definitions.h"

/* Maps the archive's ids to the trace's: small ones by an array, large ones by a hash table. */
struct id_table {
    id_array dense; /* the trace's id + 1, or 0 */
    struct map sparse;
};

struct mapped_region {
    uint32_t routine;
    uint32_t kind; /* STEP_ENTER if other steps lie within it; else the kind of step that it is */
};

/* An OTF2 metric class: the list of counters whose values one Metric event holds. */
struct counter_set {
    uint8_t size;
    struct counter_member {
        uint8_t counter; /* an id in trace.counters; MAX_COUNTERS if it is unused */
        uint8_t timing;  /* as OTF2_METRIC_TIMING_*: a total, or the growth since the last event
                            or until the next */
        float scale;     /* from its base and exponent */
    } members[UINT8_MAX];
};

/* Not changed after definitions_interpret, so the jobs that read events can share it. */
struct definitions {
    struct raw_definitions raw;
    uint64_t ns_per_tick;                           /* times 2^TICK_SCALE_BITS */
    ARRAY(const struct raw_definition *) locations; /* of each thread */
    ARRAY(OTF2_LocationRef) streams;                /* of each of the trace's streams */
    struct id_table regions, comms, groups, windows, sites, attributes, counter_sets;
    struct id_table files, file_comms;          /* from a handle */
    struct id_table contexts;                   /* to the sites of Score-P's calling contexts */
    ARRAY(struct mapped_region) mapped_regions; /* `regions` gives an index in this */
    ARRAY(struct counter_set) sets;             /* `counter_sets` gives an index in this */
    bool *global_peers; /* for each communicator, whether its events give peers as world ranks */
};

/* Fills the empty trace with all but its steps, from `definitions->raw`, which has been read. */
bool definitions_interpret(struct definitions *definitions, struct trace *trace,
                           struct error *error);
void definitions_free(struct definitions *definitions);

/* sites.c. Fills the trace's call tree, and the tables `sites` and `contexts`. */
bool definitions_map_sites(struct definitions *definitions, struct trace *trace,
                           struct error *error);

void id_table_put(struct id_table *table, uint64_t id, uint32_t trace_id);
void id_table_free(struct id_table *table);

/* NO_ID if the id is not defined. */
static inline uint32_t id_table_get(const struct id_table *table, uint32_t id)
{
    return (id < table->dense.count ? table->dense.items[id]
                                    : (uint32_t)map_get(&table->sparse, id, 0)) -
           1;
}

#define TICK_SCALE_BITS 32

static inline int64_t definitions_time_ns(const struct definitions *definitions, uint64_t ticks)
{
    __extension__ __int128 scaled =
        (__int128)(int64_t)(ticks - definitions->raw.origin_ticks) * definitions->ns_per_tick >>
        TICK_SCALE_BITS;
    return (int64_t)CLAMP(scaled, -MAX_TIME_NS, MAX_TIME_NS);
}

#endif
