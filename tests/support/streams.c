/* streams FOLDER < LINES: writes an archive with accelerator streams, laid out as Score-P's. One
 * process lives from 0 to 100 microseconds. A line is a stream: its name, then FROM-TO for each
 * kernel and FROM~TO for each copy. */
#include "formats/otf2/archive.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { KERNEL, MOST_STREAMS = 16 };

static void write_stream(OTF2_EvtWriter *events, const char *at)
{
    for (char *end; *at == ' '; at = end) {
        uint64_t from = strtoull(at, &end, 10);
        bool is_kernel = *end == '-';
        uint64_t to = strtoull(end + 1, &end, 10);
        if (is_kernel) {
            OTF2_EvtWriter_Enter(events, NULL, from, KERNEL);
            OTF2_EvtWriter_Leave(events, NULL, to, KERNEL);
        } else {
            OTF2_EvtWriter_RmaGet(events, NULL, from, 0, 0, 8, 0);
            OTF2_EvtWriter_RmaOpCompleteBlocking(events, NULL, to, 0, 0);
        }
    }
}

int main(int count, char **arguments)
{
    static char lines[MOST_STREAMS][256] = {"_Z4stepPf"}; /* the first names the kernel */
    struct error error;
    OTF2_Archive *archive = count == 2 ? archive_create(arguments[1], "traces",
                                                        ARCHIVE_DEFINITION_CHUNK_BYTES, 0, &error)
                                       : NULL;
    if (!archive)
        return 1;
    uint32_t locations = 1;
    OTF2_Archive_OpenEvtFiles(archive);
    OTF2_EvtWriter *events = OTF2_Archive_GetEvtWriter(archive, 0);
    OTF2_EvtWriter_ProgramBegin(events, NULL, 0, 0, 0, NULL);
    OTF2_EvtWriter_ProgramEnd(events, NULL, 100, 0);
    OTF2_Archive_CloseEvtWriter(archive, events);
    for (; locations < MOST_STREAMS && fgets(lines[locations], sizeof *lines, stdin); locations++) {
        char *rest = lines[locations] + strcspn(lines[locations], " ");
        write_stream(events = OTF2_Archive_GetEvtWriter(archive, locations), rest);
        OTF2_Archive_CloseEvtWriter(archive, events);
        *rest = '\0';
    }
    OTF2_Archive_CloseEvtFiles(archive);
    OTF2_Archive_OpenDefFiles(archive);
    for (uint32_t i = 0; i < locations; i++)
        OTF2_Archive_CloseDefWriter(archive, OTF2_Archive_GetDefWriter(archive, i));
    OTF2_Archive_CloseDefFiles(archive);
    OTF2_GlobalDefWriter *definitions = OTF2_Archive_GetGlobalDefWriter(archive);
    OTF2_GlobalDefWriter_WriteClockProperties(definitions, 1000000, 0, 100,
                                              OTF2_UNDEFINED_TIMESTAMP);
    for (uint32_t i = 0; i < locations; i++)
        OTF2_GlobalDefWriter_WriteString(definitions, i, lines[i]);
    OTF2_GlobalDefWriter_WriteRegion(definitions, KERNEL, 0, 0, 0, OTF2_REGION_ROLE_FUNCTION,
                                     OTF2_PARADIGM_CUDA, OTF2_REGION_FLAG_NONE, 0, 0, 0);
    OTF2_GlobalDefWriter_WriteLocationGroup(definitions, 0, 0, OTF2_LOCATION_GROUP_TYPE_PROCESS,
                                            OTF2_UNDEFINED_SYSTEM_TREE_NODE,
                                            OTF2_UNDEFINED_LOCATION_GROUP);
    OTF2_GlobalDefWriter_WriteLocationGroup(definitions, 1, 0, OTF2_LOCATION_GROUP_TYPE_ACCELERATOR,
                                            OTF2_UNDEFINED_SYSTEM_TREE_NODE, 0);
    for (uint32_t i = 0; i < locations; i++)
        OTF2_GlobalDefWriter_WriteLocation(
            definitions, i, i,
            i ? OTF2_LOCATION_TYPE_ACCELERATOR_STREAM : OTF2_LOCATION_TYPE_CPU_THREAD, 2, i > 0);
    return !archive_close(archive, true, &error);
}
