#include "formats/otf2/local_definitions.h"

/* An id that is mapped to "undefined" gets the highest other one, which nothing has. */
static void put_pair(uint64_t local, uint64_t global, void *table)
{
    if (local < NO_ID)
        id_table_put(table, (uint32_t)local, (uint32_t)MINIMUM(global, NO_ID - 1));
}

static OTF2_CallbackCode on_mapping(void *context, OTF2_MappingType type, const OTF2_IdMap *map)
{
    struct local_definitions *local = context;
    if (type < OTF2_MAPPING_MAX)
        OTF2_IdMap_Traverse(map, put_pair, &local->ids[type]);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_clock_offset(void *context, OTF2_TimeStamp time UNUSED, int64_t offset,
                                         double deviation UNUSED)
{
    ((struct local_definitions *)context)->shifts_clock |= offset != 0;
    return OTF2_CALLBACK_SUCCESS;
}

bool local_definitions_read(struct local_definitions *local, OTF2_Reader *reader,
                            OTF2_LocationRef location)
{
    OTF2_DefReader *file = OTF2_Reader_OpenDefFiles(reader) == OTF2_SUCCESS
                               ? OTF2_Reader_GetDefReader(reader, location)
                               : NULL;
    OTF2_DefReaderCallbacks *callbacks = allocated(OTF2_DefReaderCallbacks_New());
    OTF2_DefReaderCallbacks_SetMappingTableCallback(callbacks, on_mapping);
    OTF2_DefReaderCallbacks_SetClockOffsetCallback(callbacks, on_clock_offset);
    uint64_t count;
    bool read = file &&
                OTF2_Reader_RegisterDefCallbacks(reader, file, callbacks, local) == OTF2_SUCCESS &&
                OTF2_Reader_ReadAllLocalDefinitions(reader, file, &count) == OTF2_SUCCESS &&
                OTF2_Reader_CloseDefReader(reader, file) == OTF2_SUCCESS;
    OTF2_DefReaderCallbacks_Delete(callbacks);
    return read;
}

void local_definitions_free(struct local_definitions *local)
{
    for (size_t type = 0; type < OTF2_MAPPING_MAX; type++)
        id_table_free(&local->ids[type]);
}
