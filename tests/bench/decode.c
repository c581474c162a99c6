/* The yardstick of the analysis: one thread decodes every event of an archive with libotf2, and
 * does nothing with it. Prints the number of events. */
#include <inttypes.h>
#include <otf2/otf2.h>
#include <stdio.h>

static OTF2_CallbackCode on_location(void *list, OTF2_LocationRef id, OTF2_StringRef name,
                                     OTF2_LocationType type, uint64_t events,
                                     OTF2_LocationGroupRef group)
{
    (void)name, (void)type, (void)events, (void)group;
    return fwrite(&id, sizeof id, 1, list) == 1 ? OTF2_CALLBACK_SUCCESS : OTF2_CALLBACK_INTERRUPT;
}

static uint64_t decode(OTF2_Reader *reader, OTF2_LocationRef location)
{
    uint64_t count = 0;
    OTF2_DefReader *definitions = OTF2_Reader_GetDefReader(reader, location);
    OTF2_Reader_ReadAllLocalDefinitions(reader, definitions, &count);
    OTF2_Reader_CloseDefReader(reader, definitions);
    OTF2_EvtReader *events = OTF2_Reader_GetEvtReader(reader, location);
    OTF2_Reader_ReadAllLocalEvents(reader, events, &count);
    OTF2_Reader_CloseEvtReader(reader, events);
    return count;
}

int main(int count, char **arguments)
{
    OTF2_Reader *reader = count == 2 ? OTF2_Reader_Open(arguments[1]) : NULL;
    FILE *list = tmpfile();
    if (!reader || !list)
        return 1;
    uint64_t total = 0, definitions;
    OTF2_Reader_SetSerialCollectiveCallbacks(reader);
    OTF2_GlobalDefReader *global = OTF2_Reader_GetGlobalDefReader(reader);
    OTF2_GlobalDefReaderCallbacks *callbacks = OTF2_GlobalDefReaderCallbacks_New();
    OTF2_GlobalDefReaderCallbacks_SetLocationCallback(callbacks, on_location);
    OTF2_Reader_RegisterGlobalDefCallbacks(reader, global, callbacks, list);
    OTF2_GlobalDefReaderCallbacks_Delete(callbacks);
    OTF2_Reader_ReadAllGlobalDefinitions(reader, global, &definitions);
    OTF2_LocationRef location;
    for (rewind(list); fread(&location, sizeof location, 1, list) == 1;)
        OTF2_Reader_SelectLocation(reader, location);
    OTF2_Reader_OpenDefFiles(reader);
    OTF2_Reader_OpenEvtFiles(reader);
    for (rewind(list); fread(&location, sizeof location, 1, list) == 1;)
        total += decode(reader, location);
    OTF2_Reader_Close(reader);
    fclose(list);
    printf("%" PRIu64 "\n", total);
    return 0;
}
