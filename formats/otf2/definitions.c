#include "formats/otf2/definitions.h"

#include "common/demangle.h"
#include "common/text.h"
#include "formats/otf2/devices.h"
#include "formats/otf2/track_text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

void id_table_put(struct id_table *table, uint64_t id, uint32_t trace_id)
{
    enum { DENSE_IDS = 1 << 18 };
    if (id >= DENSE_IDS) {
        map_put(&table->sparse, id, 0, (uint64_t)trace_id + 1);
    } else {
        ARRAY_EXTEND(&table->dense, id + 1);
        table->dense.items[id] = trace_id + 1;
    }
}

void id_table_free(struct id_table *table)
{
    ARRAY_FREE(&table->dense);
    map_free(&table->sparse);
}

static const char *name_of(const struct raw_definitions *raw,
                           const struct raw_definition *definition)
{
    return definition ? raw_definitions_string(raw, definition->name) : "";
}

/* Finds the main thread of each rank. MPI's group of locations lists them in the order of the
 * ranks. Without MPI, the first thread of each process is taken. */
static bool find_ranks(struct definitions *definitions, struct id_table *rank_of_process,
                       struct error *error)
{
    const struct raw_definitions *raw = &definitions->raw;
    const struct raw_definition *order = raw->of[DEFINES_RANK_ORDER].items;
    for (size_t rank = 0; order && rank < order->member_count; rank++) {
        uint64_t id = raw->members.items[order->first_member + rank];
        const struct raw_definition *location = raw_definitions_find(raw, DEFINES_LOCATION, id);
        if (!location)
            return FAIL(error, "rank %zu is location %" PRIu64 ", which is not defined", rank, id);
        ARRAY_PUSH(&definitions->locations, location);
        id_table_put(rank_of_process, location->value, (uint32_t)rank);
    }
    if (definitions->locations.count)
        return true;
    FOR_EACH (const struct raw_definition, location, &raw->of[DEFINES_LOCATION]) {
        if (location->type != OTF2_LOCATION_TYPE_CPU_THREAD ||
            id_table_get(rank_of_process, (uint32_t)location->value) != NO_ID)
            continue;
        id_table_put(rank_of_process, location->value, (uint32_t)definitions->locations.count);
        ARRAY_PUSH(&definitions->locations, location);
    }
    return true;
}

static size_t count_threads(const struct definitions *definitions,
                            const struct id_table *rank_of_process)
{
    size_t count = 0;
    FOR_EACH (const struct raw_definition, location, &definitions->raw.of[DEFINES_LOCATION])
        count += location->type == OTF2_LOCATION_TYPE_CPU_THREAD &&
                 id_table_get(rank_of_process, (uint32_t)location->value) != NO_ID;
    return count;
}

static bool add_other_threads(struct definitions *definitions, struct trace *trace,
                              const struct id_table *rank_of_process, struct error *error)
{
    uint32_t *thread_counts = allocate(trace->ranks.count, sizeof *thread_counts);
    bool added = true;
    FOR_EACH (const struct raw_definition, location, &definitions->raw.of[DEFINES_LOCATION]) {
        uint32_t rank = id_table_get(rank_of_process, (uint32_t)location->value);
        if (!added || location->type != OTF2_LOCATION_TYPE_CPU_THREAD || rank == NO_ID ||
            definitions->locations.items[rank]->id == location->id)
            continue;
        added = trace_add_thread(trace, (int32_t)rank, ++thread_counts[rank], error);
        ARRAY_PUSH(&definitions->locations, location);
    }
    free(thread_counts);
    return added;
}

static size_t index_of(const char *const *names, size_t count, const char *name)
{
    size_t i = 0;
    while (i < count && !(names[i] && strcmp(names[i], name) == 0))
        i++;
    return i;
}

static const char *text_of(const struct raw_definitions *raw, const struct raw_definition *property)
{
    return property->type == OTF2_TYPE_STRING ? raw_definitions_string(raw, property->value) : "";
}

static void describe_ranks(const struct definitions *definitions, struct trace *trace,
                           const struct id_table *rank_of_process)
{
    const struct raw_definitions *raw = &definitions->raw;
    for (size_t rank = 0; rank < trace->ranks.count; rank++) {
        const struct raw_definition *process =
            raw_definitions_find(raw, DEFINES_PROCESS, definitions->locations.items[rank]->value);
        const struct raw_definition *node =
            process ? raw_definitions_find(raw, DEFINES_TREE_NODE, process->value) : NULL;
        trace_set_text(trace, &trace->ranks.items[rank].texts[TEXT_NODE], name_of(raw, node));
    }
    FOR_EACH (const struct raw_definition, property, &raw->of[DEFINES_RANK_PROPERTY]) {
        uint32_t rank = id_table_get(rank_of_process, (uint32_t)property->id);
        if (rank == NO_ID)
            continue;
        if (strcmp(name_of(raw, property), EXTENSION_TRACK) == 0)
            track_piece_read(trace, definitions, (int32_t)rank, text_of(raw, property));
        size_t fact = index_of(extension_facts, FACT_COUNT, name_of(raw, property));
        size_t text = index_of(extension_texts, TEXT_COUNT, name_of(raw, property));
        if (fact < FACT_COUNT && property->value <= (uint64_t)MAX_SPAN_NS)
            trace->ranks.items[rank].facts[fact] = (int64_t)property->value;
        if (text < TEXT_COUNT)
            trace_set_text(trace, &trace->ranks.items[rank].texts[text], text_of(raw, property));
    }
}

static void read_notes(const struct raw_definitions *raw, struct trace *trace)
{
    trace_set_date(trace, raw->date_ns);
    FOR_EACH (const struct raw_definition, property, &raw->of[DEFINES_TREE_PROPERTY]) {
        const char *name = name_of(raw, property);
        size_t note = index_of(extension_notes, NOTE_COUNT, name);
        if (note < NOTE_COUNT)
            trace_set_text(trace, &trace->notes[note], text_of(raw, property));
        if (strcmp(name, EXTENSION_WARNING) == 0)
            trace_warn(trace, "%s", text_of(raw, property));
        if (strcmp(name, EXTENSION_FLAGS) == 0)
            trace->flags |= (unsigned)property->value & ~(TRACE_MATCHED | TRACE_FLAGS_OF_FILES);
    }
}

/* A region is an MPI call if its name looks like one, unless its paradigm says that the user or the
 * compiler instrumented it. EZTrace gives all regions the user's paradigm, so that counts only in
 * an archive in which some region has MPI's (`marks_mpi`). */
static struct mapped_region map_region(struct trace *trace, const char *name,
                                       const struct raw_definition *region, bool marks_mpi)
{
    OTF2_Paradigm paradigm = (OTF2_Paradigm)region->type;
    uint32_t kind = (uint32_t)index_of(extension_regions, STEP_KIND_COUNT, name);
    if (kind != STEP_KIND_COUNT)
        return (struct mapped_region){0, kind};
    name = strcmp(name, EXTENSION_UNNAMED_CALL) == 0 ? "" : name;
    bool is_users =
        paradigm == OTF2_PARADIGM_COMPILER || (paradigm == OTF2_PARADIGM_USER && marks_mpi);
    if (*name ? routine_sounds_like_mpi(name) && !is_users : paradigm == OTF2_PARADIGM_MPI)
        return (struct mapped_region){trace_add_routine(trace, name), STEP_CALL};
    if (region->value == OTF2_REGION_ROLE_FILE_IO ||
        region->value == OTF2_REGION_ROLE_FILE_IO_METADATA)
        return (struct mapped_region){trace_add_routine(trace, routine_of_file_call(name)),
                                      STEP_IO};
    char renamed[1024], demangled[1024];
    if ((paradigm == OTF2_PARADIGM_CUDA || paradigm == OTF2_PARADIGM_HIP) &&
        text_starts(name, "_Z")) {
        demangle(name, demangled, sizeof demangled);
        name = demangled;
    }
    const char *prefix = routine_region_prefix(name);
    TEXT_PRINT(renamed, "%s%s", prefix, name);
    uint32_t routine = trace_add_routine(trace, *prefix ? renamed : name);
    bool waits = trace->routines.items[routine].construct == CONSTRUCT_WAIT;
    return (struct mapped_region){routine, waits ? STEP_IDLE : STEP_ENTER};
}

/* Whether this is the region that poptrace defines last, only for Scalasca. It is no routine. */
static bool is_own_program_region(const struct raw_definitions *raw,
                                  const struct raw_definition *region)
{
    return region == ARRAY_LAST(&raw->of[DEFINES_REGION]) &&
           region->type == OTF2_PARADIGM_MEASUREMENT_SYSTEM &&
           text_starts(name_of(raw, raw->of[DEFINES_REGION].items), EXTENSION_PREFIX);
}

static void map_regions(struct definitions *definitions, struct trace *trace)
{
    bool marks_mpi = false;
    FOR_EACH (const struct raw_definition, region, &definitions->raw.of[DEFINES_REGION])
        marks_mpi |= region->type == OTF2_PARADIGM_MPI;
    FOR_EACH (const struct raw_definition, region, &definitions->raw.of[DEFINES_REGION]) {
        if (is_own_program_region(&definitions->raw, region))
            continue;
        struct mapped_region mapped =
            map_region(trace, name_of(&definitions->raw, region), region, marks_mpi);
        id_table_put(&definitions->regions, region->id,
                     (uint32_t)definitions->mapped_regions.count);
        ARRAY_PUSH(&definitions->mapped_regions, mapped);
    }
}

/* A group that names a rank that does not exist is left undefined, and so are its communicators. */
static void map_groups(struct definitions *definitions, struct trace *trace)
{
    ARRAY(int32_t) ranks = {0};
    const uint64_t *members = definitions->raw.members.items;
    FOR_EACH (const struct raw_definition, group, &definitions->raw.of[DEFINES_GROUP]) {
        ranks.count = 0;
        for (size_t i = group->first_member;
             ranks.count < group->member_count && members[i] < trace->ranks.count; i++)
            ARRAY_PUSH(&ranks, (int32_t)members[i]);
        if (ranks.count == group->member_count && group->type == OTF2_GROUP_TYPE_COMM_GROUP)
            id_table_put(&definitions->groups, group->id,
                         comms_add_group(&trace->comms, ranks.items, ranks.count));
    }
    ARRAY_FREE(&ranks);
}

/* The collectives on an MPI window or file are ordered apart from those on its communicator. So
 * each window and file becomes a duplicate of that communicator. */
static void map_duplicates(struct definitions *definitions, struct trace *trace,
                           enum definition_kind kind, struct id_table *table)
{
    FOR_EACH (const struct raw_definition, definition, &definitions->raw.of[kind]) {
        uint32_t parent = id_table_get(&definitions->comms, (uint32_t)definition->value);
        if (parent == NO_ID)
            continue;
        struct comm duplicate = trace->comms.items[parent];
        duplicate.parent = parent;
        id_table_put(table, definition->id, comms_add(&trace->comms, duplicate));
    }
}

static void map_comms(struct definitions *definitions, struct trace *trace)
{
    const struct raw_definitions *raw = &definitions->raw;
    size_t most =
        raw->of[DEFINES_COMM].count + raw->of[DEFINES_WINDOW].count + raw->of[DEFINES_HANDLE].count;
    definitions->global_peers = allocate(most, sizeof *definitions->global_peers);
    map_groups(definitions, trace);
    FOR_EACH (const struct raw_definition, definition, &raw->of[DEFINES_COMM]) {
        const struct raw_definition *group =
            raw_definitions_find(raw, DEFINES_GROUP, definition->value);
        struct comm comm = {id_table_get(&definitions->groups, (uint32_t)definition->value),
                            id_table_get(&definitions->groups, (uint32_t)definition->other),
                            id_table_get(&definitions->comms, definition->name)};
        bool inter = definition->other != OTF2_UNDEFINED_GROUP;
        bool self = group && group->type == OTF2_GROUP_TYPE_COMM_SELF && !inter;
        if (!group || (!self && comm.group == NO_ID) || (inter && comm.second == NO_ID))
            continue;
        definitions->global_peers[trace->comms.count] =
            !self && group->value & OTF2_GROUP_FLAG_GLOBAL_MEMBERS;
        id_table_put(&definitions->comms, definition->id, comms_add(&trace->comms, comm));
    }
    map_duplicates(definitions, trace, DEFINES_WINDOW, &definitions->windows);
    map_duplicates(definitions, trace, DEFINES_HANDLE, &definitions->file_comms);
}

/* A handle without a file, such as that of the standard output, has a name of its own. */
static void map_files(struct definitions *definitions, struct trace *trace)
{
    const struct raw_definitions *raw = &definitions->raw;
    FOR_EACH (const struct raw_definition, handle, &raw->of[DEFINES_HANDLE]) {
        const struct raw_definition *file = raw_definitions_find(raw, DEFINES_FILE, handle->other);
        id_table_put(&definitions->files, handle->id,
                     names_add(&trace->files, name_of(raw, file ? file : handle)));
    }
}

/* A metric counts if it accumulates. Some tools call a hardware counter absolute, though it can
 * only be a count too. */
static struct counter_member map_counter(const struct raw_definitions *raw,
                                         const struct raw_definition *member, struct trace *trace)
{
    unsigned property = member ? member->type & OTF2_METRIC_VALUE_MASK : OTF2_METRIC_VALUE_RELATIVE;
    bool counts =
        property == OTF2_METRIC_VALUE_ACCUMULATED ||
        (property == OTF2_METRIC_VALUE_ABSOLUTE && member->value == OTF2_METRIC_TYPE_PAPI);
    if (!counts || trace->counters.count == MAX_COUNTERS)
        return (struct counter_member){MAX_COUNTERS};
    /* Counts are whole, so a metric such as microseconds stays in its unit. */
    int32_t exponent = member->value == OTF2_METRIC_TYPE_PAPI ? (int32_t)member->other
                                                              : MAXIMUM((int32_t)member->other, 0);
    return (struct counter_member){
        (uint8_t)names_add(&trace->counters, name_of(raw, member)),
        (uint8_t)(member->type & OTF2_METRIC_TIMING_MASK),
        powf(member->other >> 32 == OTF2_BASE_BINARY ? 2 : 10, (float)exponent)};
}

static void map_counters(struct definitions *definitions, struct trace *trace)
{
    const struct raw_definitions *raw = &definitions->raw;
    FOR_EACH (const struct raw_definition, definition, &raw->of[DEFINES_COUNTER_SET]) {
        struct counter_set set = {.size = (uint8_t)definition->member_count};
        for (size_t i = 0; i < set.size; i++)
            set.members[i] =
                map_counter(raw,
                            raw_definitions_find(raw, DEFINES_COUNTER,
                                                 raw->members.items[definition->first_member + i]),
                            trace);
        id_table_put(&definitions->counter_sets, definition->id, (uint32_t)definitions->sets.count);
        ARRAY_PUSH(&definitions->sets, set);
    }
}

static void map_attributes(struct definitions *definitions)
{
    const struct raw_definitions *raw = &definitions->raw;
    FOR_EACH (const struct raw_definition, definition, &raw->of[DEFINES_ATTRIBUTE])
        for (uint32_t i = 0; i < ATTRIBUTE_COUNT; i++)
            if (strcmp(name_of(raw, definition), extension_attributes[i].name) == 0)
                id_table_put(&definitions->attributes, definition->id, i);
}

bool definitions_interpret(struct definitions *definitions, struct trace *trace,
                           struct error *error)
{
    uint64_t resolution = definitions->raw.ticks_per_second;
    definitions->ns_per_tick =
        ((UINT64_C(1000000000) << TICK_SCALE_BITS) + resolution / 2) / resolution;
    struct id_table rank_of_process = {0};
    bool made = find_ranks(definitions, &rank_of_process, error) &&
                trace_admits_threads(trace, count_threads(definitions, &rank_of_process), error) &&
                trace_set_ranks(trace, definitions->locations.count, error) &&
                add_other_threads(definitions, trace, &rank_of_process, error);
    if (made) {
        describe_ranks(definitions, trace, &rank_of_process);
        devices_define(definitions, trace, &rank_of_process);
        read_notes(&definitions->raw, trace);
        map_regions(definitions, trace);
        map_comms(definitions, trace);
        map_files(definitions, trace);
        map_counters(definitions, trace);
        map_attributes(definitions);
        trace_find_world(trace);
        made = definitions_map_sites(definitions, trace, error);
    }
    id_table_free(&rank_of_process);
    return made;
}

void definitions_free(struct definitions *definitions)
{
    struct id_table *tables[] = {&definitions->regions,    &definitions->comms,
                                 &definitions->groups,     &definitions->windows,
                                 &definitions->files,      &definitions->sites,
                                 &definitions->attributes, &definitions->counter_sets,
                                 &definitions->contexts,   &definitions->file_comms};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        id_table_free(tables[i]);
    raw_definitions_free(&definitions->raw);
    ARRAY_FREE(&definitions->locations);
    ARRAY_FREE(&definitions->streams);
    ARRAY_FREE(&definitions->mapped_regions);
    ARRAY_FREE(&definitions->sets);
    free(definitions->global_peers);
}
