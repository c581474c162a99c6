#include "formats/otf2/mapping_writer.h"

struct mappings {
    const struct archive_contents *contents;
    bool teams;
    struct names *counter_sets;
    bool failed; /* libotf2 refused a definition */
};

static uint32_t counter_set(struct mappings *mappings, const uint32_t *counters, size_t count)
{
    return count ? names_add_bytes(mappings->counter_sets, counters, count * sizeof *counters)
                 : COUNTER_SET;
}

/* Ids below `first` stay as they are, and `first` + N becomes `first` + ids[N]. */
static void write_table(struct mappings *mappings, OTF2_DefWriter *local, OTF2_MappingType type,
                        const id_array *ids, uint32_t first)
{
    if (ids->count == 0)
        return;
    OTF2_IdMap *map = allocated(OTF2_IdMap_Create(OTF2_ID_MAP_DENSE, first + ids->count));
    for (uint64_t i = 0; i < first + ids->count; i++)
        OTF2_IdMap_AddIdPair(map, i, i < first ? i : first + ids->items[i - first]);
    mappings->failed |= OTF2_DefWriter_WriteMappingTable(local, type, map) != OTF2_SUCCESS;
    OTF2_IdMap_Free(map);
}

/* Like write_table, and then maps the next `more` ids to `first_more`, `first_more` + 1, ... */
static void write_extended_table(struct mappings *mappings, OTF2_DefWriter *local,
                                 OTF2_MappingType type, const id_array *ids, uint32_t first_more,
                                 uint32_t more)
{
    id_array all = {0};
    for (size_t i = 0; i < ids->count + more; i++)
        ARRAY_PUSH(&all, i < ids->count ? ids->items[i] : first_more + (uint32_t)(i - ids->count));
    write_table(mappings, local, type, &all, 0);
    ARRAY_FREE(&all);
}

static void write_tables(struct mappings *mappings, OTF2_DefWriter *local, int32_t rank)
{
    const struct trace *trace = mappings->contents->trace;
    const struct id_maps *maps = &mappings->contents->maps[rank];
    write_table(mappings, local, OTF2_MAPPING_REGION, &maps->routines, FIRST_ROUTINE_REGION);
    /* Events also use two strings after the sites (archive.h), and the rank's team. */
    write_extended_table(mappings, local, OTF2_MAPPING_STRING, &maps->sites,
                         (uint32_t)trace->tree.sites.count, 2);
    write_extended_table(mappings, local, OTF2_MAPPING_COMM, &maps->comms,
                         (uint32_t)trace->comms.count + (uint32_t)rank, mappings->teams);
    uint32_t set = counter_set(mappings, maps->counters.items, maps->counters.count);
    write_table(mappings, local, OTF2_MAPPING_METRIC, &(id_array){&set, set != COUNTER_SET, 1}, 0);
    write_table(mappings, local, OTF2_MAPPING_GROUP, &maps->groups, FIRST_GROUP);
    write_table(mappings, local, OTF2_MAPPING_IO_HANDLE, &maps->files, 0);
}

static bool write_part(void *context, OTF2_Archive *part, size_t first, size_t end,
                       struct error *error)
{
    struct mappings *mappings = context;
    mappings->failed = OTF2_Archive_OpenDefFiles(part) != OTF2_SUCCESS;
    for (size_t i = first; i < end && !mappings->failed; i++) {
        OTF2_LocationRef location = archive_nth_location(mappings->contents->trace, i);
        OTF2_DefWriter *local = OTF2_Archive_GetDefWriter(part, location);
        if (local && mappings->contents->maps)
            write_tables(mappings, local, archive_location_rank(location));
        mappings->failed |= !local || OTF2_Archive_CloseDefWriter(part, local) != OTF2_SUCCESS;
    }
    mappings->failed |= OTF2_Archive_CloseDefFiles(part) != OTF2_SUCCESS;
    return archive_check(mappings->failed ? OTF2_ERROR_INVALID : OTF2_SUCCESS, error);
}

size_t mappings_most_ids(const struct archive_contents *contents)
{
    size_t most = 0;
    for (size_t rank = 0; contents->maps && rank < contents->trace->ranks.count; rank++) {
        const struct id_maps *maps = &contents->maps[rank];
        most = MAXIMUM(most, maps->routines.count + maps->sites.count + maps->comms.count +
                                 maps->groups.count + maps->files.count);
    }
    return most;
}

bool mappings_write(const struct archive_parts *parts, const struct archive_contents *contents,
                    uint64_t definition_chunk_bytes, bool teams, struct names *counter_sets,
                    struct error *error)
{
    struct mappings mappings = {contents, teams, counter_sets};
    uint32_t all_counters[MAX_COUNTERS];
    for (uint32_t i = 0; i < MAX_COUNTERS; i++)
        all_counters[i] = i;
    counter_set(&mappings, all_counters, contents->trace->counters.count);
    /* libotf2 clears a whole chunk for each file. A file that fits in one chunk is the same for any
     * size of it, so such files take the least. */
    if (archive_bytes_of_ids(mappings_most_ids(contents)) <= OTF2_CHUNK_SIZE_MIN)
        definition_chunk_bytes = OTF2_CHUNK_SIZE_MIN;
    return parts_write_locations(parts, definition_chunk_bytes, contents->trace, ".def", write_part,
                                 &mappings, error);
}
