#include "formats/otf2/definition_writer.h"

#include "common/files.h"
#include "common/text.h"
#include "formats/model/definitions_codec.h"
#include "formats/model/site_text.h"
#include "formats/otf2/mapping_writer.h"
#include "formats/otf2/track_text.h"

#include <string.h>

struct writer {
    OTF2_GlobalDefWriter *definitions;
    const struct trace *trace;
    struct names strings;      /* those that are looked up by their text */
    uint32_t first_string;     /* the id of the first of them */
    struct names counter_sets; /* see mappings_write */
    bool failed;               /* libotf2 refused a definition */
};

#define DEFINE(writer, record, ...)                                                                \
    check(writer, OTF2_GlobalDefWriter_Write##record((writer)->definitions, __VA_ARGS__))

static void check(struct writer *writer, OTF2_ErrorCode code)
{
    writer->failed |= code != OTF2_SUCCESS;
}

/* The string's id. Defines it if it is new. */
static OTF2_StringRef string(struct writer *writer, const char *text)
{
    if (!*text)
        return EMPTY_STRING;
    size_t known = writer->strings.count;
    uint32_t id = names_add(&writer->strings, text);
    if (id == known)
        DEFINE(writer, String, writer->first_string + id, text);
    return writer->first_string + id;
}

static OTF2_AttributeValue string_value(struct writer *writer, const char *text)
{
    return (OTF2_AttributeValue){.stringRef = string(writer, text)};
}

static void find_program(const struct trace *trace, char path[PATH_MAX])
{
    const char *command = trace_text(trace, trace->notes[NOTE_COMMAND]);
    text_print(path, PATH_MAX, "%.*s", (int)strcspn(command, " "), command);
    if (!*path_name(path))
        text_print(path, PATH_MAX, "program");
}

/* Events are written first and already use the ids of these strings: see archive.h. Their texts are
 * for other tools, and only calls have one, as samples may have a great many sites. */
static void write_first_strings(struct writer *writer)
{
    const struct call_tree *tree = &writer->trace->tree;
    for (uint32_t i = 0; i < tree->sites.count; i++)
        DEFINE(writer, String, i,
               frame_text(tree, tree->sites.items[i].makes_call ? tree->sites.items[i].frame : 0)
                   .text);
    writer->first_string = (uint32_t)tree->sites.count;
    string(writer, extension_attributes[ATTRIBUTE_SITE].name);
    char program[PATH_MAX];
    find_program(writer->trace, program);
    /* The path needs an id of its own even if that name has the same text. Counting its zero byte
     * makes it differ from every other string. */
    uint32_t id = names_add_bytes(&writer->strings, program, strlen(program) + 1);
    DEFINE(writer, String, writer->first_string + id, program);
}

static void write_attributes(struct writer *writer)
{
    for (uint32_t i = 0; i < ATTRIBUTE_COUNT; i++) {
        OTF2_StringRef name = string(writer, extension_attributes[i].name);
        DEFINE(writer, Attribute, i, name, string(writer, extension_attributes[i].description),
               extension_attributes[i].type);
    }
    DEFINE(writer, Parameter, CARRIER_PARAMETER, string(writer, EXTENSION_PREFIX "carrier"),
           OTF2_PARAMETER_TYPE_UINT64);
    DEFINE(writer, Parameter, SAMPLE_PARAMETER, string(writer, EXTENSION_SAMPLE),
           OTF2_PARAMETER_TYPE_STRING);
}

static void write_note(struct writer *writer, const char *name, const char *text)
{
    OTF2_StringRef key = string(writer, name);
    DEFINE(writer, SystemTreeNodeProperty, 0, key, OTF2_TYPE_STRING, string_value(writer, text));
}

static void write_call_tree(struct writer *writer)
{
    enum { PIECE_BYTES = 8192 };
    char text[2 * PIECE_BYTES + 1];
    byte_array bytes = {0};
    call_tree_put(&bytes, &writer->trace->tree);
    for (size_t at = 0; at < bytes.count; at += PIECE_BYTES) {
        codec_to_hex(bytes.items + at, MINIMUM(bytes.count - at, (size_t)PIECE_BYTES), text);
        write_note(writer, EXTENSION_CALL_TREE, text);
    }
    ARRAY_FREE(&bytes);
}

static void write_machine(struct writer *writer)
{
    const struct trace *trace = writer->trace;
    OTF2_StringRef machine = string(writer, "machine");
    DEFINE(writer, SystemTreeNode, 0, machine, machine, OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    DEFINE(writer, SystemTreeNodeDomain, 0, OTF2_SYSTEM_TREE_DOMAIN_MACHINE);
    DEFINE(writer, SystemTreeNodeProperty, 0, string(writer, EXTENSION_FLAGS), OTF2_TYPE_UINT64,
           (OTF2_AttributeValue){.uint64 = trace->flags & ~(unsigned)TRACE_MATCHED});
    for (size_t i = 0; i < NOTE_COUNT; i++)
        if (trace->notes[i])
            write_note(writer, extension_notes[i], trace_text(trace, trace->notes[i]));
    for (size_t i = 0; i < trace->diagnostics.warnings.count; i++)
        write_note(writer, EXTENSION_WARNING, names_text(&trace->diagnostics.warnings, i));
}

static void write_rank(struct writer *writer, uint32_t index, uint32_t node)
{
    const struct rank *rank = &writer->trace->ranks.items[index];
    char name[32];
    TEXT_PRINT(name, "MPI Rank %u", index);
    DEFINE(writer, LocationGroup, index, string(writer, name), OTF2_LOCATION_GROUP_TYPE_PROCESS,
           node, OTF2_UNDEFINED_LOCATION_GROUP);
    for (size_t i = 0; i < FACT_COUNT; i++)
        if (rank->facts[i])
            DEFINE(writer, LocationGroupProperty, index, string(writer, extension_facts[i]),
                   OTF2_TYPE_INT64, (OTF2_AttributeValue){.int64 = rank->facts[i]});
    for (size_t i = TEXT_NODE + 1; i < TEXT_COUNT; i++) {
        if (rank->texts[i]) {
            OTF2_StringRef key = string(writer, extension_texts[i]);
            DEFINE(writer, LocationGroupProperty, index, key, OTF2_TYPE_STRING,
                   string_value(writer, trace_text(writer->trace, rank->texts[i])));
        }
    }
}

static void write_device_property(struct writer *writer, uint32_t group, const char *name,
                                  uint32_t text)
{
    OTF2_StringRef key = string(writer, name);
    DEFINE(writer, LocationGroupProperty, group, key, OTF2_TYPE_STRING,
           string_value(writer, trace_text(writer->trace, text)));
}

/* Each device of each rank is a location group. Their ids follow those of the ranks. */
static void write_streams(struct writer *writer, const uint64_t *event_counts,
                          const uint32_t *node_of_text)
{
    const struct trace *trace = writer->trace;
    struct map groups = {0};
    for (size_t i = 0; i < trace->devices.streams.count; i++) {
        const struct device_stream *stream = &trace->devices.streams.items[i];
        uint32_t rank = (uint32_t)stream->rank,
                 group = (uint32_t)map_get(&groups, rank, stream->device);
        if (!group) {
            group = (uint32_t)(trace->ranks.count + groups.count);
            map_put(&groups, rank, stream->device, group);
            DEFINE(writer, LocationGroup, group,
                   string(writer, trace_text(trace, stream->device_name)),
                   OTF2_LOCATION_GROUP_TYPE_ACCELERATOR,
                   node_of_text[trace->ranks.items[rank].texts[TEXT_NODE]], rank);
            write_device_property(writer, group, EXTENSION_DEVICE_MODEL, stream->model);
            write_device_property(writer, group, EXTENSION_DEVICE_ADDRESS, stream->address);
        }
        DEFINE(writer, Location, archive_stream_location(stream->rank, stream->index),
               string(writer, trace_text(trace, stream->name)),
               OTF2_LOCATION_TYPE_ACCELERATOR_STREAM, event_counts[i], group);
    }
    map_free(&groups);
}

static void write_ranks(struct writer *writer, const uint64_t *event_counts)
{
    const struct trace *trace = writer->trace;
    uint32_t *node_of_text = allocate(trace->texts.count, sizeof *node_of_text), nodes = 0;
    for (uint32_t rank = 0; rank < trace->ranks.count; rank++) {
        uint32_t text = trace->ranks.items[rank].texts[TEXT_NODE];
        if (!node_of_text[text]) {
            node_of_text[text] = ++nodes;
            OTF2_StringRef name = string(writer, trace_text(trace, text));
            DEFINE(writer, SystemTreeNode, nodes, name, string(writer, "node"), 0);
            DEFINE(writer, SystemTreeNodeDomain, nodes, OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY);
        }
        write_rank(writer, rank, node_of_text[text]);
    }
    for (size_t i = 0; i < trace->threads.count; i++) {
        const struct thread *thread = &trace->threads.items[i];
        char name[32] = "Master thread";
        if (thread->index)
            TEXT_PRINT(name, "Thread %u", thread->index);
        DEFINE(writer, Location, archive_location(thread->rank, thread->index),
               string(writer, name), OTF2_LOCATION_TYPE_CPU_THREAD, event_counts[i],
               (uint32_t)thread->rank);
    }
    write_streams(writer, event_counts + trace->threads.count, node_of_text);
    free(node_of_text);
}

static OTF2_RegionRole region_role(const struct routine *routine)
{
    switch (routine->role) {
    case ROLE_MESSAGE:
        return OTF2_REGION_ROLE_POINT2POINT;
    case ROLE_ONE_SIDED:
        return OTF2_REGION_ROLE_RMA;
    case ROLE_FILE:
        return OTF2_REGION_ROLE_FILE_IO;
    case ROLE_COLLECTIVE:
        break;
    default:
        return OTF2_REGION_ROLE_FUNCTION;
    }
    if (routine->collective == COLLECTIVE_BARRIER)
        return OTF2_REGION_ROLE_BARRIER;
    if (collective_is_one_to_all(routine->collective))
        return OTF2_REGION_ROLE_COLL_ONE2ALL;
    if (collective_is_all_to_one(routine->collective))
        return OTF2_REGION_ROLE_COLL_ALL2ONE;
    bool other = routine->collective == COLLECTIVE_SCAN ||
                 routine->collective == COLLECTIVE_EXSCAN ||
                 routine->collective == COLLECTIVE_NEIGHBOUR;
    return other ? OTF2_REGION_ROLE_COLL_OTHER : OTF2_REGION_ROLE_COLL_ALL2ALL;
}

static OTF2_RegionRole construct_role(const char *name, unsigned construct)
{
    if (construct != CONSTRUCT_WAIT)
        return construct == CONSTRUCT_PARALLEL  ? OTF2_REGION_ROLE_PARALLEL
               : construct == CONSTRUCT_TASK    ? OTF2_REGION_ROLE_TASK
               : text_starts(name, "!$omp for") ? OTF2_REGION_ROLE_LOOP
                                                : OTF2_REGION_ROLE_CODE;
    return strstr(name, "barrier")    ? OTF2_REGION_ROLE_BARRIER
           : strstr(name, "taskwait") ? OTF2_REGION_ROLE_TASK_WAIT
           : strstr(name, "critical") ? OTF2_REGION_ROLE_CRITICAL
                                      : OTF2_REGION_ROLE_WRAPPER;
}

static void write_region(struct writer *writer, uint32_t id, const char *text, OTF2_RegionRole role,
                         OTF2_Paradigm paradigm)
{
    OTF2_StringRef name = string(writer, text);
    OTF2_StringRef file = string(writer, paradigm == OTF2_PARADIGM_MPI ? "MPI" : "");
    DEFINE(writer, Region, id, name, name, EMPTY_STRING, role, paradigm, OTF2_REGION_FLAG_NONE,
           file, 0, 0);
}

/* Scalasca looks for this region when it meets ProgramBegin. No event enters it. */
static void write_program_region(struct writer *writer, uint32_t id)
{
    char program[PATH_MAX];
    find_program(writer->trace, program);
    OTF2_StringRef name = string(writer, path_name(program));
    DEFINE(writer, Region, id, name, archive_program_string(writer->trace->tree.sites.count),
           EMPTY_STRING, OTF2_REGION_ROLE_ARTIFICIAL, OTF2_PARADIGM_MEASUREMENT_SYSTEM,
           OTF2_REGION_FLAG_NONE, EMPTY_STRING, 0, 0);
}

static void write_regions(struct writer *writer)
{
    const struct trace *trace = writer->trace;
    for (uint32_t i = 0; i < FIRST_ROUTINE_REGION; i++)
        write_region(writer, i, extension_regions[STEP_IO + i], OTF2_REGION_ROLE_ARTIFICIAL,
                     OTF2_PARADIGM_MEASUREMENT_SYSTEM);
    for (uint32_t i = 0; i < trace->routines.count; i++) {
        const struct routine *routine = &trace->routines.items[i];
        const char *name = i ? names_text(&trace->routine_names, i) : EXTENSION_UNNAMED_CALL;
        if (routine->construct == CONSTRUCT_IO)
            write_region(writer, FIRST_ROUTINE_REGION + i, name, OTF2_REGION_ROLE_FILE_IO,
                         OTF2_PARADIGM_NONE);
        else if (routine->device_call)
            write_region(writer, FIRST_ROUTINE_REGION + i, name, OTF2_REGION_ROLE_WRAPPER,
                         text_starts(name, "cl") ? OTF2_PARADIGM_OPENCL
                         : strstr(name, "hip")   ? OTF2_PARADIGM_HIP
                                                 : OTF2_PARADIGM_CUDA);
        else if (routine->construct || text_starts(name, "!$omp"))
            write_region(writer, FIRST_ROUTINE_REGION + i, name,
                         construct_role(name, routine->construct),
                         strstr(name, "omp") ? OTF2_PARADIGM_OPENMP : OTF2_PARADIGM_PTHREAD);
        else
            write_region(writer, FIRST_ROUTINE_REGION + i, name, region_role(routine),
                         i && routine->role == ROLE_REGION ? OTF2_PARADIGM_USER
                                                           : OTF2_PARADIGM_MPI);
    }
    write_program_region(writer, FIRST_ROUTINE_REGION + (uint32_t)trace->routines.count);
}

static void write_groups(struct writer *writer)
{
    const struct trace *trace = writer->trace;
    ARRAY(uint64_t) members = {0};
    for (uint32_t rank = 0; rank < trace->ranks.count; rank++)
        ARRAY_PUSH(&members, archive_location((int32_t)rank, 0));
    DEFINE(writer, Group, GROUP_LOCATIONS, EMPTY_STRING, OTF2_GROUP_TYPE_COMM_LOCATIONS,
           OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE, (uint32_t)members.count, members.items);
    DEFINE(writer, Group, GROUP_SELF, EMPTY_STRING, OTF2_GROUP_TYPE_COMM_SELF, OTF2_PARADIGM_MPI,
           OTF2_GROUP_FLAG_NONE, 0, NULL);
    for (uint32_t i = 0; i < trace->comms.groups.count; i++) {
        const struct group *group = &trace->comms.groups.items[i];
        members.count = 0;
        for (uint32_t member = 0; member < group->size; member++)
            ARRAY_PUSH(&members, (uint64_t)group->ranks[member]);
        DEFINE(writer, Group, FIRST_GROUP + i, EMPTY_STRING, OTF2_GROUP_TYPE_COMM_GROUP,
               OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE, (uint32_t)members.count, members.items);
    }
    ARRAY_FREE(&members);
}

static void write_comms(struct writer *writer)
{
    const struct trace *trace = writer->trace;
    for (uint32_t i = 0; i < trace->comms.count; i++) {
        const struct comm *comm = &trace->comms.items[i];
        bool self = comm->group == NO_ID;
        OTF2_StringRef name = string(writer, i == trace->world               ? "MPI_COMM_WORLD"
                                             : self && comm->parent == NO_ID ? "MPI_COMM_SELF"
                                                                             : "");
        if (comm->second != NO_ID)
            DEFINE(writer, InterComm, i, name, FIRST_GROUP + comm->group,
                   FIRST_GROUP + comm->second, comm->parent, OTF2_COMM_FLAG_NONE);
        else
            DEFINE(writer, Comm, i, name, self ? GROUP_SELF : FIRST_GROUP + comm->group,
                   comm->parent, OTF2_COMM_FLAG_NONE);
    }
}

/* File N has handle N. The trace does not say which descriptor a call used, so that one stands for
 * them all, and is there from the start. */
static void write_files(struct writer *writer)
{
    const struct names *files = &writer->trace->files;
    if (!files->count)
        return;
    OTF2_StringRef posix = string(writer, "POSIX");
    DEFINE(writer, IoParadigm, 0, posix, posix, OTF2_IO_PARADIGM_CLASS_SERIAL,
           OTF2_IO_PARADIGM_FLAG_OS, 0, NULL, NULL, NULL);
    for (uint32_t i = 0; i < files->count; i++) {
        OTF2_StringRef name = string(writer, names_text(files, i));
        DEFINE(writer, IoRegularFile, i, name, 0);
        DEFINE(writer, IoHandle, i, name, i, 0, OTF2_IO_HANDLE_FLAG_PRE_CREATED,
               OTF2_UNDEFINED_COMM, OTF2_UNDEFINED_IO_HANDLE);
        DEFINE(writer, IoPreCreatedHandleState, i, OTF2_IO_ACCESS_MODE_READ_WRITE,
               OTF2_IO_STATUS_FLAG_NONE);
    }
}

static bool has_teams(const struct trace *trace)
{
    FOR_EACH (const struct routine, routine, &trace->routines)
        if (routine->construct == CONSTRUCT_PARALLEL || routine->construct == CONSTRUCT_TASK)
            return true;
    return false;
}

/* Defines one OpenMP team for each rank, with all its threads. A team is a communicator in OTF2,
 * and their ids follow those of MPI's. */
static void write_teams(struct writer *writer)
{
    const struct trace *trace = writer->trace;
    ARRAY(uint64_t) members = {0};
    uint32_t group = FIRST_GROUP + (uint32_t)trace->comms.groups.count,
             *next = trace_link_threads(trace);
    FOR_EACH (const struct thread, thread, &trace->threads)
        ARRAY_PUSH(&members, archive_location(thread->rank, thread->index));
    DEFINE(writer, Group, group, EMPTY_STRING, OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_OPENMP,
           OTF2_GROUP_FLAG_NONE, (uint32_t)members.count, members.items);
    for (uint32_t rank = 0; !writer->failed && rank < trace->ranks.count; rank++) {
        members.count = 0;
        for (uint32_t i = rank; i || !members.count; i = next[i])
            ARRAY_PUSH(&members, i);
        DEFINE(writer, Group, group + 1 + rank, EMPTY_STRING, OTF2_GROUP_TYPE_COMM_GROUP,
               OTF2_PARADIGM_OPENMP, OTF2_GROUP_FLAG_NONE, (uint32_t)members.count, members.items);
        DEFINE(writer, Comm, (uint32_t)trace->comms.count + rank, EMPTY_STRING, group + 1 + rank,
               OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
    }
    ARRAY_FREE(&members);
    free(next);
}

static void write_tracks(struct writer *writer, int64_t origin_ns)
{
    FOR_EACH (const struct track, track, &writer->trace->tracks) {
        for (size_t first = 0; first < track->samples.count; first += TRACK_PIECE_SAMPLES) {
            char *text = track_piece_text(writer->trace, track, first, origin_ns);
            OTF2_StringRef key = string(writer, EXTENSION_TRACK);
            DEFINE(writer, LocationGroupProperty, (uint32_t)track->rank, key, OTF2_TYPE_STRING,
                   string_value(writer, text));
            free(text);
        }
    }
}

static void write_counters(struct writer *writer)
{
    const struct names *counters = &writer->trace->counters;
    for (uint32_t i = 0; i < counters->count; i++) {
        const char *text = names_text(counters, i);
        OTF2_StringRef name = string(writer, text);
        DEFINE(writer, MetricMember, i, name, name,
               text_starts(text, "poptrace:") ? OTF2_METRIC_TYPE_RUSAGE : OTF2_METRIC_TYPE_PAPI,
               OTF2_METRIC_ACCUMULATED_START, OTF2_TYPE_UINT64, OTF2_BASE_DECIMAL, 0,
               string(writer, "#"));
    }
    for (uint32_t i = 0; i < writer->counter_sets.count; i++)
        DEFINE(writer, MetricClass, i,
               (uint8_t)(names_size(&writer->counter_sets, i) / sizeof(uint32_t)),
               (const void *)names_text(&writer->counter_sets, i), OTF2_METRIC_SYNCHRONOUS,
               OTF2_RECORDER_KIND_CPU);
}

static bool write_global(struct writer *writer, OTF2_Archive *archive,
                         const struct archive_contents *contents, struct error *error)
{
    char version[16];
    TEXT_PRINT(version, "%d", EXTENSION_VERSION);
    check(writer, OTF2_Archive_SetCreator(archive, PACKAGE_STRING));
    check(writer, OTF2_Archive_SetProperty(archive, EXTENSION_VERSION_PROPERTY, version, true));
    check(writer, OTF2_Archive_SetBoolProperty(archive, "OTF2::MPI_COMMUNICATION_COMPLETE",
                                               !(writer->trace->flags & TRACE_INCOMPLETE), true));
    writer->definitions = OTF2_Archive_GetGlobalDefWriter(archive);
    if (!writer->definitions)
        return archive_check(OTF2_ERROR_INVALID, error);
    uint64_t begin = (uint64_t)contents->span.from_ns;
    DEFINE(writer, ClockProperties, 1000000000, begin, (uint64_t)contents->span.to_ns - begin,
           contents->wall_clock ? begin : OTF2_UNDEFINED_TIMESTAMP);
    write_first_strings(writer);
    write_attributes(writer);
    DEFINE(writer, Paradigm, OTF2_PARADIGM_MPI, string(writer, "MPI"), OTF2_PARADIGM_CLASS_PROCESS);
    write_machine(writer);
    write_call_tree(writer);
    write_ranks(writer, contents->event_counts);
    write_regions(writer);
    write_groups(writer);
    write_comms(writer);
    write_files(writer);
    if (has_teams(writer->trace))
        write_teams(writer);
    write_tracks(writer, contents->origin_ns);
    write_counters(writer);
    return archive_check(writer->failed ? OTF2_ERROR_INVALID : OTF2_SUCCESS, error);
}

/* A definition must fit in a chunk. The largest are the group of all threads and the mapping
 * tables. Readers clear a chunk for each thread, so it is no larger than that takes. */
static uint64_t choose_chunk_bytes(const struct archive_contents *contents)
{
    size_t ids = MAXIMUM(contents->trace->threads.count, mappings_most_ids(contents));
    uint64_t chunks = archive_bytes_of_ids(ids) / ARCHIVE_DEFINITION_CHUNK_BYTES + 1;
    return MINIMUM(chunks * ARCHIVE_DEFINITION_CHUNK_BYTES, OTF2_CHUNK_SIZE_MAX);
}

bool definitions_write(const struct archive_parts *parts, const struct archive_contents *contents,
                       struct error *error)
{
    struct writer writer = {.trace = contents->trace};
    uint64_t chunk_bytes = choose_chunk_bytes(contents);
    OTF2_Archive *archive = mappings_write(parts, contents, chunk_bytes, has_teams(writer.trace),
                                           &writer.counter_sets, error)
                                ? part_create(parts, chunk_bytes, error)
                                : NULL;
    bool written = archive &&
                   archive_close(archive, write_global(&writer, archive, contents, error), error) &&
                   part_publish(parts, ".def", error) && part_publish(parts, ".otf2", error);
    names_free(&writer.strings);
    names_free(&writer.counter_sets);
    return written;
}
