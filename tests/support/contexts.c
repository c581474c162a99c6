/* contexts FOLDER: writes an archive with the records that Score-P uses when it unwinds and
 * samples. Rank r of two works for 400 (r + 1) ms in `solve`, with a sample every 10 ms, and then
 * waits in a barrier until one second is over. */
#include <otf2/otf2.h>
#include <stddef.h>

enum { RANKS = 2, LENGTH_MS = 1000 };
enum { MAIN, SOLVE, BARRIER, FILE_NAME, EMPTY }; /* strings; the first three are regions too */
enum { IN_MAIN, IN_SOLVE, IN_BARRIER };          /* calling contexts */

static OTF2_FlushType always_flush(void *unused, OTF2_FileType type, OTF2_LocationRef location,
                                   void *caller, bool is_final)
{
    (void)unused, (void)type, (void)location, (void)caller, (void)is_final;
    return OTF2_FLUSH;
}

static void write_events(OTF2_Archive *archive, uint64_t rank)
{
    OTF2_EvtWriter *events = OTF2_Archive_GetEvtWriter(archive, rank);
    uint64_t work_ms = 400 * (rank + 1);
    OTF2_EvtWriter_ProgramBegin(events, NULL, 0, MAIN, 0, NULL);
    for (uint64_t ms = 5; ms < work_ms; ms += 10)
        OTF2_EvtWriter_CallingContextSample(events, NULL, ms, IN_SOLVE, 1, 0);
    OTF2_EvtWriter_CallingContextEnter(events, NULL, work_ms, IN_BARRIER, 2);
    OTF2_EvtWriter_MpiCollectiveBegin(events, NULL, work_ms);
    OTF2_EvtWriter_CallingContextSample(events, NULL, LENGTH_MS - 5, IN_BARRIER, 1, 0);
    OTF2_EvtWriter_MpiCollectiveEnd(events, NULL, LENGTH_MS, OTF2_COLLECTIVE_OP_BARRIER, 0,
                                    OTF2_COLLECTIVE_ROOT_NONE, 0, 0);
    OTF2_EvtWriter_CallingContextLeave(events, NULL, LENGTH_MS, IN_BARRIER);
    OTF2_Archive_CloseEvtWriter(archive, events);
    OTF2_Archive_CloseDefWriter(archive, OTF2_Archive_GetDefWriter(archive, rank));
}

static void write_definitions(OTF2_GlobalDefWriter *out)
{
    static const char *const strings[] = {"main", "solve", "MPI_Barrier", "/src/app.c", ""};
    static const uint64_t ranks[RANKS] = {0, 1};
    OTF2_GlobalDefWriter_WriteClockProperties(out, 1000, 0, LENGTH_MS, OTF2_UNDEFINED_TIMESTAMP);
    for (uint32_t i = MAIN; i <= EMPTY; i++)
        OTF2_GlobalDefWriter_WriteString(out, i, strings[i]);
    OTF2_GlobalDefWriter_WriteSystemTreeNode(out, 0, EMPTY, EMPTY, OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    for (uint32_t rank = 0; rank < RANKS; rank++) {
        OTF2_GlobalDefWriter_WriteLocationGroup(out, rank, EMPTY, OTF2_LOCATION_GROUP_TYPE_PROCESS,
                                                0, OTF2_UNDEFINED_LOCATION_GROUP);
        OTF2_GlobalDefWriter_WriteLocation(out, rank, EMPTY, OTF2_LOCATION_TYPE_CPU_THREAD, 1,
                                           rank);
    }
    for (uint32_t i = MAIN; i <= BARRIER; i++) {
        OTF2_GlobalDefWriter_WriteRegion(out, i, i, i, EMPTY, OTF2_REGION_ROLE_FUNCTION,
                                         i == BARRIER ? OTF2_PARADIGM_MPI : OTF2_PARADIGM_SAMPLING,
                                         OTF2_REGION_FLAG_NONE, FILE_NAME, 10 * i + 10, 0);
        OTF2_GlobalDefWriter_WriteSourceCodeLocation(out, i, FILE_NAME, 10 * i + 12);
        OTF2_GlobalDefWriter_WriteCallingContext(out, i, i, i,
                                                 i ? i - 1 : OTF2_UNDEFINED_CALLING_CONTEXT);
    }
    OTF2_GlobalDefWriter_WriteGroup(out, 0, EMPTY, OTF2_GROUP_TYPE_COMM_LOCATIONS,
                                    OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE, RANKS, ranks);
    OTF2_GlobalDefWriter_WriteGroup(out, 1, EMPTY, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI,
                                    OTF2_GROUP_FLAG_NONE, RANKS, ranks);
    OTF2_GlobalDefWriter_WriteComm(out, 0, EMPTY, 1, OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
}

int main(int count, char **arguments)
{
    static const OTF2_FlushCallbacks flushing = {always_flush, NULL};
    if (count != 2)
        return 2;
    OTF2_Archive *archive = OTF2_Archive_Open(arguments[1], "traces", OTF2_FILEMODE_WRITE, 1 << 20,
                                              1 << 20, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    OTF2_Archive_SetFlushCallbacks(archive, &flushing, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(archive);
    OTF2_Archive_OpenEvtFiles(archive);
    OTF2_Archive_OpenDefFiles(archive);
    for (uint64_t rank = 0; rank < RANKS; rank++)
        write_events(archive, rank);
    OTF2_Archive_CloseEvtFiles(archive);
    OTF2_Archive_CloseDefFiles(archive);
    write_definitions(OTF2_Archive_GetGlobalDefWriter(archive));
    return OTF2_Archive_Close(archive) != OTF2_SUCCESS;
}
