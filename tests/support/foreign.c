/* foreign FOLDER CREATOR MODE TYPE < LINES: writes the archive of one process with records that
 * other tools write and poptrace does not. Its counter PAPI_TOT_INS has that OTF2_MetricMode and
 * OTF2_Type, as numbers. A line is an event, THREAD MICROSECONDS WHAT ARGUMENT:
 *
 *     enter NAME, leave NAME     a name from `regions`
 *     count N                    a value of the counter
 *     open 0, close 0            of the one file
 *     write N, wrote N           a write of N bytes begins; it ends, and has moved N */
#include "formats/otf2/archive.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_THREADS = 4, REGIONS = 5, PATH = REGIONS, COUNTER, EMPTY };

static const struct {
    const char *name;
    OTF2_RegionRole role;
} regions[REGIONS] = {{"task", OTF2_REGION_ROLE_FUNCTION},
                      {"fopen", OTF2_REGION_ROLE_FILE_IO_METADATA},
                      {"fclose", OTF2_REGION_ROLE_FILE_IO_METADATA},
                      {"fwrite", OTF2_REGION_ROLE_FILE_IO},
                      {"write", OTF2_REGION_ROLE_FILE_IO}};

struct content {
    OTF2_MetricMode mode;
    OTF2_Type type;
    uint64_t threads, end_us, events[MOST_THREADS];
};

static OTF2_RegionRef region_of(const char *name)
{
    OTF2_RegionRef region = 0;
    while (region < REGIONS && strcmp(regions[region].name, name) != 0)
        region++;
    return region;
}

static void write_event(OTF2_EvtWriter *out, uint64_t time, const char *what, const char *argument,
                        OTF2_Type type)
{
    uint64_t number = strtoull(argument, NULL, 10);
    OTF2_MetricValue value = {.unsigned_int = number};
    if (type == OTF2_TYPE_DOUBLE)
        value.floating_point = (double)number;
    if (strcmp(what, "enter") == 0)
        OTF2_EvtWriter_Enter(out, NULL, time, region_of(argument));
    else if (strcmp(what, "leave") == 0)
        OTF2_EvtWriter_Leave(out, NULL, time, region_of(argument));
    else if (strcmp(what, "count") == 0)
        OTF2_EvtWriter_Metric(out, NULL, time, 0, 1, &type, &value);
    else if (strcmp(what, "open") == 0)
        OTF2_EvtWriter_IoCreateHandle(out, NULL, time, 0, OTF2_IO_ACCESS_MODE_WRITE_ONLY, 0, 0);
    else if (strcmp(what, "close") == 0)
        OTF2_EvtWriter_IoDestroyHandle(out, NULL, time, 0);
    else if (strcmp(what, "write") == 0)
        OTF2_EvtWriter_IoOperationBegin(out, NULL, time, 0, OTF2_IO_OPERATION_MODE_WRITE, 0, number,
                                        0);
    else if (strcmp(what, "wrote") == 0)
        OTF2_EvtWriter_IoOperationComplete(out, NULL, time, 0, number, 0);
    else
        abort();
}

static void write_events(OTF2_Archive *archive, struct content *content)
{
    OTF2_Archive_OpenEvtFiles(archive);
    for (char line[128], *rest; fgets(line, sizeof line, stdin);) {
        uint64_t thread = strtoull(line, &rest, 10) % MOST_THREADS,
                 time = strtoull(rest, &rest, 10);
        const char *what = strtok_r(rest, " ", &rest), *argument = strtok_r(NULL, " \n", &rest);
        write_event(OTF2_Archive_GetEvtWriter(archive, thread), time, what, argument,
                    content->type);
        content->events[thread]++;
        content->threads = thread < content->threads ? content->threads : thread + 1;
        content->end_us = time < content->end_us ? content->end_us : time;
    }
    OTF2_Archive_OpenDefFiles(archive);
    for (uint64_t i = 0; i < content->threads; i++) {
        OTF2_Archive_CloseEvtWriter(archive, OTF2_Archive_GetEvtWriter(archive, i));
        OTF2_Archive_CloseDefWriter(archive, OTF2_Archive_GetDefWriter(archive, i));
    }
    OTF2_Archive_CloseEvtFiles(archive);
    OTF2_Archive_CloseDefFiles(archive);
}

static void write_definitions(OTF2_GlobalDefWriter *out, const struct content *content)
{
    OTF2_GlobalDefWriter_WriteClockProperties(out, 1000000, 0, content->end_us,
                                              OTF2_UNDEFINED_TIMESTAMP);
    for (uint32_t i = 0; i < REGIONS; i++)
        OTF2_GlobalDefWriter_WriteString(out, i, regions[i].name);
    OTF2_GlobalDefWriter_WriteString(out, PATH, "/data/field.bin");
    OTF2_GlobalDefWriter_WriteString(out, COUNTER, "PAPI_TOT_INS");
    OTF2_GlobalDefWriter_WriteString(out, EMPTY, "");
    for (uint32_t i = 0; i < REGIONS; i++)
        OTF2_GlobalDefWriter_WriteRegion(out, i, i, i, EMPTY, regions[i].role, OTF2_PARADIGM_USER,
                                         OTF2_REGION_FLAG_NONE, EMPTY, 0, 0);
    OTF2_GlobalDefWriter_WriteSystemTreeNode(out, 0, EMPTY, EMPTY, OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    OTF2_GlobalDefWriter_WriteLocationGroup(out, 0, EMPTY, OTF2_LOCATION_GROUP_TYPE_PROCESS, 0,
                                            OTF2_UNDEFINED_LOCATION_GROUP);
    for (uint64_t i = 0; i < content->threads; i++)
        OTF2_GlobalDefWriter_WriteLocation(out, i, EMPTY, OTF2_LOCATION_TYPE_CPU_THREAD,
                                           content->events[i], 0);
    OTF2_GlobalDefWriter_WriteMetricMember(out, 0, COUNTER, EMPTY, OTF2_METRIC_TYPE_PAPI,
                                           content->mode, content->type, OTF2_BASE_DECIMAL, 0,
                                           EMPTY);
    OTF2_GlobalDefWriter_WriteMetricClass(out, 0, 1, &(OTF2_MetricMemberRef){0},
                                          OTF2_METRIC_SYNCHRONOUS_STRICT, OTF2_RECORDER_KIND_CPU);
    OTF2_GlobalDefWriter_WriteIoParadigm(out, 0, EMPTY, EMPTY, OTF2_IO_PARADIGM_CLASS_SERIAL, 0, 0,
                                         NULL, NULL, NULL);
    OTF2_GlobalDefWriter_WriteIoRegularFile(out, 0, PATH, 0);
    OTF2_GlobalDefWriter_WriteIoHandle(out, 0, EMPTY, 0, 0, 0, OTF2_UNDEFINED_COMM,
                                       OTF2_UNDEFINED_IO_HANDLE);
}

int main(int count, char **arguments)
{
    struct error error;
    OTF2_Archive *archive = count == 5 ? archive_create(arguments[1], "traces",
                                                        ARCHIVE_DEFINITION_CHUNK_BYTES, 0, &error)
                                       : NULL;
    if (!archive)
        return 1;
    struct content content = {(OTF2_MetricMode)strtoul(arguments[3], NULL, 10),
                              (OTF2_Type)strtoul(arguments[4], NULL, 10)};
    OTF2_Archive_SetCreator(archive, arguments[2]);
    write_events(archive, &content);
    write_definitions(OTF2_Archive_GetGlobalDefWriter(archive), &content);
    return !archive_close(archive, true, &error);
}
