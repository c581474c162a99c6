#include "formats/otf2/definitions.h"

#include "common/text.h"
#include "formats/otf2/track_text.h"

#include <inttypes.h>
#include <string.h>

#define FOR_EACH(definition, catalogue, kind)                                                      \
    for (size_t i_ = 0;                                                                            \
         i_ < (catalogue)->of[kind].count && ((definition) = &(catalogue)->of[kind].items[i_]);    \
         i_++)

static bool id_table_put(struct id_table *table, uint64_t id, uint32_t ours)
{
    enum { DENSE_IDS = 1 << 18 };
    if (ours == NO_ID)
        return false;
    if (id >= DENSE_IDS)
        return map_put(&table->sparse, id, 0, (uint64_t)ours + 1);
    if (!ARRAY_EXTEND(&table->dense, id + 1))
        return false;
    table->dense.items[id] = ours + 1;
    return true;
}

static void id_table_free(struct id_table *table)
{
    ARRAY_FREE(&table->dense);
    map_free(&table->sparse);
}

static const char *name_of(const struct catalogue *catalogue, const struct definition *definition)
{
    const char *name = definition ? catalogue_string(catalogue, definition->name) : NULL;
    return name ? name : "";
}

/* The main threads: those that MPI's group lists, or without MPI the first of each process. */
static bool find_ranks(struct layout *layout, struct id_table *rank_of_process, struct error *error)
{
    const struct catalogue *catalogue = &layout->catalogue;
    const struct definition *location;
    const struct definition *order = catalogue->of[DEFINES_RANK_ORDER].items;
    for (size_t rank = 0; order && rank < order->member_count; rank++) {
        uint64_t id = catalogue->members.items[order->first_member + rank];
        location = catalogue_find(catalogue, DEFINES_LOCATION, id);
        if (!location)
            return FAIL(error, "rank %zu is location %" PRIu64 ", which is not defined", rank, id);
        if (!ARRAY_PUSH(&layout->locations, location) ||
            !id_table_put(rank_of_process, location->value, (uint32_t)rank))
            return FAIL_MEMORY(error);
    }
    if (layout->locations.count)
        return true;
    FOR_EACH(location, catalogue, DEFINES_LOCATION)
    {
        if (location->type != OTF2_LOCATION_TYPE_CPU_THREAD ||
            id_table_get(rank_of_process, (uint32_t)location->value) != NO_ID)
            continue;
        if (!id_table_put(rank_of_process, location->value, (uint32_t)layout->locations.count) ||
            !ARRAY_PUSH(&layout->locations, location))
            return FAIL_MEMORY(error);
    }
    return true;
}

static bool add_workers(struct layout *layout, struct trace *trace,
                        const struct id_table *rank_of_process, struct error *error)
{
    uint32_t *workers = calloc(trace->ranks.count, sizeof *workers);
    bool added = workers || FAIL_MEMORY(error);
    const struct definition *location;
    FOR_EACH(location, &layout->catalogue, DEFINES_LOCATION)
    {
        uint32_t rank = id_table_get(rank_of_process, (uint32_t)location->value);

        if (!added || location->type != OTF2_LOCATION_TYPE_CPU_THREAD || rank == NO_ID ||
            layout->locations.items[rank]->id == location->id)
            continue;
        added = trace_add_thread(trace, (int32_t)rank, ++workers[rank], error) &&
                (ARRAY_PUSH(&layout->locations, location) || FAIL_MEMORY(error));
    }
    free(workers);
    return added;
}

static int by_device(const void *left, const void *right)
{
    const struct stream *a = left, *b = right;
    return a->rank != b->rank       ? COMPARE(a->rank, b->rank)
           : a->device != b->device ? COMPARE(a->device, b->device)
                                    : COMPARE(a->location, b->location);
}

/* Score-P names a stream as in CUDA[DEVICE:STREAM]. Its group is the rank, or a context that the
 * rank made. */
static bool add_streams(struct layout *layout, const struct id_table *rank_of_process)
{
    const struct definition *location;
    FOR_EACH(location, &layout->catalogue, DEFINES_LOCATION)
    {
        const struct definition *group =
            catalogue_find(&layout->catalogue, DEFINES_PROCESS, location->value);
        uint32_t rank = id_table_get(rank_of_process, (uint32_t)location->value);
        rank =
            rank == NO_ID && group ? id_table_get(rank_of_process, (uint32_t)group->other) : rank;
        if (location->type != OTF2_LOCATION_TYPE_ACCELERATOR_STREAM || rank == NO_ID ||
            !location->other)
            continue;
        const char *name = name_of(&layout->catalogue, location);
        uint32_t device = names_add_bytes(&layout->device_names, name, strcspn(name, ":"));
        if (device == NO_ID ||
            !ARRAY_PUSH(&layout->streams, (struct stream){location->id, (int32_t)rank, device}))
            return false;
    }
    ARRAY_SORT(&layout->streams, by_device);
    return true;
}

static size_t index_of(const char *const *names, size_t count, const char *name)
{
    size_t i = 0;
    while (i < count && !(names[i] && strcmp(names[i], name) == 0))
        i++;
    return i;
}

static const char *text_of(const struct catalogue *catalogue, const struct definition *property)
{
    const char *text =
        property->type == OTF2_TYPE_STRING ? catalogue_string(catalogue, property->value) : NULL;
    return text ? text : "";
}

static bool describe_ranks(const struct layout *layout, struct trace *trace,
                           const struct id_table *rank_of_process)
{
    const struct catalogue *catalogue = &layout->catalogue;
    for (size_t rank = 0; rank < trace->ranks.count; rank++) {
        const struct definition *process =
            catalogue_find(catalogue, DEFINES_PROCESS, layout->locations.items[rank]->value);
        const struct definition *node =
            process ? catalogue_find(catalogue, DEFINES_TREE_NODE, process->value) : NULL;
        if (!trace_set_text(trace, &trace->ranks.items[rank].texts[TEXT_NODE],
                            name_of(catalogue, node)))
            return false;
    }
    const struct definition *property;
    FOR_EACH(property, catalogue, DEFINES_RANK_PROPERTY)
    {
        uint32_t rank = id_table_get(rank_of_process, (uint32_t)property->id);
        if (rank == NO_ID)
            continue;
        if (strcmp(name_of(catalogue, property), DIALECT_TRACK) == 0 &&
            !track_piece_read(trace, layout, (int32_t)rank, text_of(catalogue, property)))
            return false;
        size_t fact = index_of(dialect_facts, FACT_COUNT, name_of(catalogue, property));
        size_t text = index_of(dialect_texts, TEXT_COUNT, name_of(catalogue, property));
        if (fact < FACT_COUNT && property->value <= (uint64_t)MAX_SPAN_NS)
            trace->ranks.items[rank].facts[fact] = (int64_t)property->value;
        if (text < TEXT_COUNT && !trace_set_text(trace, &trace->ranks.items[rank].texts[text],
                                                 text_of(catalogue, property)))
            return false;
    }
    return true;
}

static bool read_notes(const struct catalogue *catalogue, struct trace *trace)
{
    const struct definition *property;
    FOR_EACH(property, catalogue, DEFINES_TREE_PROPERTY)
    {
        const char *name = name_of(catalogue, property);
        size_t note = index_of(dialect_notes, NOTE_COUNT, name);
        if (note < NOTE_COUNT &&
            !trace_set_text(trace, &trace->notes[note], text_of(catalogue, property)))
            return false;
        if (strcmp(name, DIALECT_WARNING) == 0)
            trace_warn(trace, "%s", text_of(catalogue, property));
        if (strcmp(name, DIALECT_FLAGS) == 0)
            trace->flags |=
                (unsigned)property->value & ~(unsigned)(TRACE_MATCHED | TRACE_HAS_TRACKS);
    }
    return true;
}

/* The name decides what is MPI, unless the producer says that a user or a compiler gave it. EZTrace
 * calls all its regions the user's. */
static struct region_meaning meaning_of_region(struct trace *trace, const char *name,
                                               OTF2_Paradigm paradigm, bool tells_mpi)
{
    uint32_t kind = (uint32_t)index_of(dialect_regions, STEP_KIND_COUNT, name);
    if (kind != STEP_KIND_COUNT)
        return (struct region_meaning){0, kind};
    name = strcmp(name, DIALECT_UNNAMED_CALL) == 0 ? "" : name;
    bool users =
        paradigm == OTF2_PARADIGM_COMPILER || (paradigm == OTF2_PARADIGM_USER && tells_mpi);
    if (*name ? routine_sounds_like_mpi(name) && !users : paradigm == OTF2_PARADIGM_MPI)
        return (struct region_meaning){trace_add_routine(trace, name), STEP_CALL};
    char renamed[1024];
    const char *prefix = routine_region_prefix(name);
    TEXT_PRINT(renamed, "%s%s", prefix, name);
    uint32_t routine = trace_add_routine(trace, *prefix ? renamed : name);
    bool waits = routine != NO_ID && trace->routines.items[routine].construct == CONSTRUCT_WAIT;
    return (struct region_meaning){routine, waits ? STEP_IDLE : STEP_ENTER};
}

/* Our archives define it last, for Scalasca. */
static bool is_own_program_region(const struct catalogue *catalogue,
                                  const struct definition *region)
{
    return region == ARRAY_LAST(&catalogue->of[DEFINES_REGION]) &&
           region->type == OTF2_PARADIGM_MEASUREMENT_SYSTEM &&
           text_starts(name_of(catalogue, catalogue->of[DEFINES_REGION].items), DIALECT_PREFIX);
}

static bool map_regions(struct layout *layout, struct trace *trace)
{
    const struct definition *region;
    bool tells_mpi = false;
    FOR_EACH(region, &layout->catalogue, DEFINES_REGION)
    {
        tells_mpi |= region->type == OTF2_PARADIGM_MPI;
    }
    FOR_EACH(region, &layout->catalogue, DEFINES_REGION)
    {
        if (is_own_program_region(&layout->catalogue, region))
            continue;
        struct region_meaning meaning = meaning_of_region(
            trace, name_of(&layout->catalogue, region), (OTF2_Paradigm)region->type, tells_mpi);
        if (meaning.routine == NO_ID ||
            !id_table_put(&layout->regions, region->id, (uint32_t)layout->meanings.count) ||
            !ARRAY_PUSH(&layout->meanings, meaning))
            return false;
    }
    return true;
}

/* A group that names a rank that does not exist is left undefined, like the communicators of it. */
static bool map_groups(struct layout *layout, struct trace *trace)
{
    ARRAY(int32_t) ranks = {0};
    bool mapped = true;
    const struct definition *group;
    FOR_EACH(group, &layout->catalogue, DEFINES_GROUP)
    {
        const uint64_t *members = layout->catalogue.members.items;
        mapped = mapped && ARRAY_RESERVE(&ranks, group->member_count);
        size_t size = 0;
        for (; mapped && size < group->member_count &&
               members[group->first_member + size] < trace->ranks.count;
             size++)
            ranks.items[size] = (int32_t)members[group->first_member + size];
        if (mapped && size == group->member_count && group->type == OTF2_GROUP_TYPE_COMM_GROUP)
            mapped = id_table_put(&layout->groups, group->id,
                                  comms_add_group(&trace->comms, ranks.items, size));
    }
    ARRAY_FREE(&ranks);
    return mapped;
}

/* A window or file has collectives of its own, in an order of its own: it acts as a duplicate. */
static bool map_duplicates(struct layout *layout, struct trace *trace, enum definition_kind kind,
                           struct id_table *table)
{
    const struct definition *definition;
    FOR_EACH(definition, &layout->catalogue, kind)
    {
        uint32_t parent = id_table_get(&layout->comms, (uint32_t)definition->value);
        if (parent == NO_ID)
            continue;
        struct comm duplicate = trace->comms.items[parent];
        duplicate.parent = parent;
        if (!id_table_put(table, definition->id, comms_add(&trace->comms, duplicate)))
            return false;
    }
    return true;
}

static bool map_comms(struct layout *layout, struct trace *trace)
{
    const struct catalogue *catalogue = &layout->catalogue;
    size_t most = catalogue->of[DEFINES_COMM].count + catalogue->of[DEFINES_WINDOW].count +
                  catalogue->of[DEFINES_FILE].count;
    layout->global_peers = calloc(most + 1, sizeof *layout->global_peers);
    if (!layout->global_peers || !map_groups(layout, trace))
        return false;
    const struct definition *definition;
    FOR_EACH(definition, catalogue, DEFINES_COMM)
    {
        const struct definition *group =
            catalogue_find(catalogue, DEFINES_GROUP, definition->value);
        struct comm comm = {id_table_get(&layout->groups, (uint32_t)definition->value),
                            id_table_get(&layout->groups, (uint32_t)definition->other),
                            id_table_get(&layout->comms, definition->name)};
        bool inter = definition->other != OTF2_UNDEFINED_GROUP;
        bool self = group && group->type == OTF2_GROUP_TYPE_COMM_SELF && !inter;
        if (!group || (!self && comm.group == NO_ID) || (inter && comm.second == NO_ID))
            continue;
        layout->global_peers[trace->comms.count] =
            !self && group->value & OTF2_GROUP_FLAG_GLOBAL_MEMBERS;
        if (!id_table_put(&layout->comms, definition->id, comms_add(&trace->comms, comm)))
            return false;
    }
    return map_duplicates(layout, trace, DEFINES_WINDOW, &layout->windows) &&
           map_duplicates(layout, trace, DEFINES_FILE, &layout->files);
}

static bool map_counters(struct layout *layout, struct trace *trace)
{
    const struct catalogue *catalogue = &layout->catalogue;
    const struct definition *definition;
    FOR_EACH(definition, catalogue, DEFINES_COUNTER_SET)
    {
        struct counter_set set = {.size = (uint8_t)definition->member_count};
        for (size_t i = 0; i < set.size; i++) {
            const struct definition *member = catalogue_find(
                catalogue, DEFINES_COUNTER, catalogue->members.items[definition->first_member + i]);
            uint32_t counter = MAX_COUNTERS;
            if (member && member->type == OTF2_METRIC_ACCUMULATED_START &&
                trace->counters.count < MAX_COUNTERS)
                counter = names_add(&trace->counters, name_of(catalogue, member));
            if (counter == NO_ID)
                return false;
            set.counter_of_member[i] = (uint8_t)counter;
        }
        if (!id_table_put(&layout->counter_sets, definition->id, (uint32_t)layout->sets.count) ||
            !ARRAY_PUSH(&layout->sets, set))
            return false;
    }
    return true;
}

static bool map_attributes(struct layout *layout, struct trace *trace)
{
    const struct catalogue *catalogue = &layout->catalogue;
    bool has_sites = false;
    const struct definition *definition;
    FOR_EACH(definition, catalogue, DEFINES_ATTRIBUTE)
    {
        for (uint32_t i = 0; i < ATTRIBUTE_COUNT; i++) {
            if (strcmp(name_of(catalogue, definition), dialect_attributes[i].name) != 0)
                continue;
            has_sites |= i == ATTRIBUTE_SITE;
            if (!id_table_put(&layout->attributes, definition->id, i))
                return false;
        }
    }
    /* Our archives begin their strings with the sites, which the first attribute's name follows. */
    FOR_EACH(definition, catalogue, DEFINES_STRING)
    {
        const char *text = names_text(&catalogue->strings, definition->value);
        if (!has_sites || strcmp(text, dialect_attributes[ATTRIBUTE_SITE].name) == 0)
            break;
        if (!id_table_put(&layout->sites, definition->id, names_add(&trace->sites, text)))
            return false;
    }
    return true;
}

bool layout_make(struct layout *layout, struct trace *trace, struct error *error)
{
    uint64_t resolution = layout->catalogue.ticks_per_second;
    layout->ns_per_tick = ((UINT64_C(1000000000) << TICK_SCALE_BITS) + resolution / 2) / resolution;
    struct id_table rank_of_process = {0};
    bool made = find_ranks(layout, &rank_of_process, error) &&
                trace_set_ranks(trace, layout->locations.count, error) &&
                add_workers(layout, trace, &rank_of_process, error);
    made =
        made && ((describe_ranks(layout, trace, &rank_of_process) &&
                  add_streams(layout, &rank_of_process) && read_notes(&layout->catalogue, trace) &&
                  map_regions(layout, trace) && map_comms(layout, trace) &&
                  map_counters(layout, trace) && map_attributes(layout, trace)) ||
                 FAIL_MEMORY(error));
    id_table_free(&rank_of_process);
    return made && trace_find_world(trace, error);
}

void layout_free(struct layout *layout)
{
    struct id_table *tables[] = {&layout->regions,    &layout->comms,       &layout->groups,
                                 &layout->windows,    &layout->files,       &layout->sites,
                                 &layout->attributes, &layout->counter_sets};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        id_table_free(tables[i]);
    catalogue_free(&layout->catalogue);
    ARRAY_FREE(&layout->locations);
    ARRAY_FREE(&layout->streams);
    names_free(&layout->device_names);
    ARRAY_FREE(&layout->meanings);
    ARRAY_FREE(&layout->sets);
    free(layout->global_peers);
}
