#include "formats/paraver/pcf_and_row.h"

#include "common/text.h"
#include "common/utf8.h"
#include "formats/model/device_work.h"
#include "formats/model/site_text.h"
#include "formats/paraver/labels.h"
#include "formats/paraver/stream_lines.h"
#include "formats/paraver/vocabulary.h"

#include <inttypes.h>
#include <string.h>

uint64_t paraver_counter_type(const struct trace *trace, size_t counter)
{
    const char *name = names_text(&trace->counters, counter);
    if (strcmp(name, COUNTER_INSTRUCTIONS) == 0)
        return TYPE_INSTRUCTIONS;
    return strcmp(name, COUNTER_CYCLES) == 0 ? TYPE_CYCLES : TYPE_FIRST_NATIVE_COUNTER + counter;
}

uint64_t paraver_routine_type(const struct trace *trace, uint32_t routine)
{
    static const uint64_t types[] = {[ROLE_REGION] = TYPE_USER_FUNCTION,
                                     [ROLE_MESSAGE] = TYPE_MPI_MESSAGE,
                                     [ROLE_POLL] = TYPE_MPI_MESSAGE,
                                     [ROLE_PROBE] = TYPE_MPI_MESSAGE,
                                     [ROLE_COLLECTIVE] = TYPE_MPI_COLLECTIVE,
                                     [ROLE_ONE_SIDED] = TYPE_MPI_ONE_SIDED,
                                     [ROLE_FILE] = TYPE_MPI_FILE};
    const char *name = names_text(&trace->routine_names, routine);
    if (trace->routines.items[routine].device_call)
        return text_starts(name, "cl")    ? TYPE_OPENCL_CALL
               : text_starts(name, "hip") ? TYPE_HIP_CALL
                                          : TYPE_CUDA_CALL;
    if (text_starts(name, "MPI_Wait"))
        return TYPE_MPI_MESSAGE;
    uint64_t type = routine ? types[trace->routines.items[routine].role] : 0;
    return type ? type : TYPE_MPI_OTHER;
}

uint64_t paraver_routine_value(const struct trace *trace, uint32_t routine)
{
    enum { FIRST_FREE_VALUE = 1000 };
    const char *name = names_text(&trace->routine_names, routine);
    uint64_t value = trace->routines.items[routine].device_call ? paraver_cuda_call_value(name)
                                                                : paraver_call_value(name);
    return value ? value : FIRST_FREE_VALUE + (uint64_t)routine;
}

uint32_t paraver_number_nodes(const struct trace *trace, uint32_t *node_of_text)
{
    uint32_t nodes = 0;
    for (size_t rank = 0; rank < trace->ranks.count; rank++)
        if (!node_of_text[trace->ranks.items[rank].texts[TEXT_NODE]])
            node_of_text[trace->ranks.items[rank].texts[TEXT_NODE]] = ++nodes;
    return nodes;
}

static void put_line(FILE *out, const char *text, const char *otherwise)
{
    char *clean = utf8_clean(text);
    fprintf(out, "%s\n", *clean ? clean : otherwise);
    free(clean);
}

static void put_calls(FILE *out, const struct trace *trace, uint64_t type, const char *title)
{
    fprintf(out, "\nEVENT_TYPE\n9 %" PRIu64 " %s\nVALUES\n0 End\n", type, title);
    for (uint32_t i = 0; i < trace->routines.count; i++) {
        if (paraver_routine_type(trace, i) == type) {
            fprintf(out, "%" PRIu64 " ", paraver_routine_value(trace, i));
            put_line(out, names_text(&trace->routine_names, i), "MPI_unknown");
        }
    }
}

static void put_work_names(FILE *out, const struct trace *trace, const uint8_t *work_names,
                           bool of_kernels)
{
    fprintf(out, "\nEVENT_TYPE\n0 %d %s\nVALUES\n0 End\n",
            of_kernels ? TYPE_CUDA_KERNEL : TYPE_CUDA_TRANSFER,
            of_kernels ? "CUDA kernel execution" : "CUDA memory transfer");
    for (uint32_t i = 0; i < trace->routines.count; i++) {
        if (work_names[i] & (of_kernels ? 1U << WORK_KERNEL : ~(1U << WORK_KERNEL))) {
            fprintf(out, "%" PRIu64 " ", paraver_routine_value(trace, i));
            put_line(out, names_text(&trace->routine_names, i), "unknown");
        }
    }
}

/* Other tools take a file for a GPU run if it has these types, so only those in use are named. */
static void put_device_types(FILE *out, const struct trace *trace, const uint8_t *work_names)
{
    static const struct {
        uint64_t type;
        const char *title;
    } runtimes[] = {{TYPE_CUDA_CALL, "CUDA library call"},
                    {TYPE_HIP_CALL, "HIP library call"},
                    {TYPE_OPENCL_CALL, "Host OpenCL call"}};
    for (size_t i = 0; i < COUNT_OF(runtimes); i++) {
        uint32_t routine = 0;
        while (routine < trace->routines.count &&
               paraver_routine_type(trace, routine) != runtimes[i].type)
            routine++;
        if (routine < trace->routines.count)
            put_calls(out, trace, runtimes[i].type, runtimes[i].title);
    }
    if (!trace_has_devices(trace))
        return;
    put_work_names(out, trace, work_names, true);
    put_work_names(out, trace, work_names, false);
    fprintf(out, "\nEVENT_TYPE\n0 %d CUDA Dynamic memory size\n0 %d poptrace work\n",
            TYPE_CUDA_BYTES, TYPE_EXTENSION_WORK);
}

static void put_levels(FILE *out, unsigned first_type, const char *title, unsigned first_level)
{
    fputs("\nEVENT_TYPE\n", out);
    for (unsigned i = 0; i < WRITTEN_LEVELS; i++)
        fprintf(out, "0 %u %s %u\n", first_type + i, title, first_level + i);
    fputs("VALUES\n0 End\n", out);
}

static void put_frames(FILE *out, const struct call_tree *tree, bool of_samples)
{
    put_levels(out, of_samples ? TYPE_SAMPLED : TYPE_CALLER,
               of_samples ? "Sampled function at depth" : "Caller at level", !of_samples);
    for (uint32_t i = 1; i < tree->functions.count; i++) {
        fprintf(out, "%u ", i);
        put_line(out, function_name_of(tree, i), "unknown");
    }
    put_levels(out, of_samples ? TYPE_SAMPLED_LINE : TYPE_CALLER_LINE,
               of_samples ? "Sampled line at depth" : "Caller line at level", !of_samples);
    for (uint32_t i = 1; i < tree->frames.count; i++) {
        const struct tree_frame *frame = &tree->frames.items[i];
        char address[32] = "", label[1024];
        if (frame->address)
            TEXT_PRINT(address, "+0x%" PRIx64, frame->address);
        TEXT_PRINT(label, "%u %u (%s%s)", i, frame->line, file_short_name(tree, frame->file),
                   address);
        put_line(out, label, "");
    }
}

static void put_pcf(FILE *out, const struct trace *trace)
{
    fputs(
        "DEFAULT_OPTIONS\n\nLEVEL THREAD\nUNITS NANOSEC\nLOOK_BACK 100\nSPEED 1\n"
        "FLAG_ICONS ENABLED\nNUM_OF_STATE_COLORS 1000\nYMAX_SCALE 37\n\n"
        "DEFAULT_SEMANTIC\n\nTHREAD_FUNC State As Is\n\n"
        "STATES\n0 Idle\n1 Running\n2 Not created\n3 Waiting a message\n4 Blocking Send\n"
        "5 Synchronization\n6 Test/Probe\n8 Wait/WaitAll\n10 Immediate Send\n11 Immediate Receive\n"
        "12 I/O\n13 Group Communication\n14 Tracing Disabled\n15 Others\n16 Send Receive\n"
        "17 Memory transfer\n",
        out);
    static const char *const titles[] = {"MPI Point-to-point", "MPI Collective Comm", "MPI Other",
                                         "MPI One-sided", "MPI I/O"};
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        put_calls(out, trace, TYPE_MPI_MESSAGE + i, titles[i]);
    put_calls(out, trace, TYPE_USER_FUNCTION, "User function");
    fprintf(
        out,
        "\nEVENT_TYPE\n1 %d Send Size in MPI Global OP\n1 %d Recv Size in MPI Global OP\n"
        "1 %d Root in MPI Global OP\n1 %d Communicator in MPI Global OP\n"
        "6 %d Flushing Traces\n0 %d poptrace step\n0 %d poptrace operation\n0 %d poptrace sample\n",
        TYPE_SENT_BYTES, TYPE_RECEIVED_BYTES, TYPE_IS_ROOT, TYPE_COMM, TYPE_FLUSH,
        TYPE_EXTENSION_STEP, TYPE_EXTENSION_OP, TYPE_EXTENSION_SAMPLE);
    for (size_t i = 0; i < trace->counters.count; i++) {
        fprintf(out, "7 %" PRIu64 " ", paraver_counter_type(trace, i));
        put_line(out, names_text(&trace->counters, i), "counter");
    }
    put_frames(out, &trace->tree, false);
    if (trace_samples(trace))
        put_frames(out, &trace->tree, true);
}

/* Streams are named as Extrae names them, with the devices of each rank numbered from 1. */
static void put_threads(FILE *out, const struct trace *trace)
{
    uint32_t *threads = paraver_host_threads(trace), *order = devices_streams_by_rank(trace);
    size_t count = trace->devices.streams.count;
    for (size_t rank = 0; rank < trace->ranks.count; rank++)
        count += threads[rank];
    fprintf(out, "\nLEVEL THREAD SIZE %zu\n", count);
    const uint32_t *id = order;
    for (size_t rank = 0; rank < trace->ranks.count; rank++) {
        struct map numbers = {0}; /* of each device */
        for (uint32_t i = 0; i < threads[rank]; i++)
            fprintf(out, "THREAD 1.%zu.%u\n", rank + 1, i + 1);
        for (uint32_t i = 0; i < paraver_streams_of(trace, rank); i++) {
            struct map_entry *device =
                map_place(&numbers, trace->devices.streams.items[*id++].device, 0);
            if (!device->value)
                map_fill(&numbers, device, numbers.count + 1);
            fprintf(out, "CUDA-D%" PRIu64 ".S%u-", device->value, i + 1);
            put_line(out, trace_text(trace, trace->ranks.items[rank].texts[TEXT_NODE]), "unknown");
        }
        map_free(&numbers);
    }
    free(threads);
    free(order);
}

static void put_row(FILE *out, const struct trace *trace)
{
    uint32_t *node_of_text = allocate(trace->texts.count, sizeof *node_of_text);
    fprintf(out, "LEVEL NODE SIZE %u\n", paraver_number_nodes(trace, node_of_text));
    for (uint32_t rank = 0, next = 1; rank < trace->ranks.count; rank++) {
        uint32_t text = trace->ranks.items[rank].texts[TEXT_NODE];
        if (node_of_text[text] == next) {
            put_line(out, trace_text(trace, text), "unknown");
            next++;
        }
    }
    free(node_of_text);
    fprintf(out, "\nLEVEL TASK SIZE %zu\n", trace->ranks.count);
    for (size_t rank = 0; rank < trace->ranks.count; rank++)
        fprintf(out, "rank %zu\n", rank);
    if (trace_has_devices(trace))
        put_threads(out, trace);
}

bool paraver_publish(const struct trace *trace, const uint8_t *work_names,
                     const struct staging *staging, const char *name, struct error *error)
{
    char pcf[PATH_MAX], row[PATH_MAX];
    TEXT_PRINT(pcf, "%.*s.pcf", (int)paraver_stem_length(name), name);
    TEXT_PRINT(row, "%.*s.row", (int)paraver_stem_length(name), name);
    FILE *out = staging_open(staging, pcf, error);
    if (!out)
        return false;
    put_pcf(out, trace);
    put_device_types(out, trace, work_names);
    out = staging_close(out, pcf, error) ? staging_open(staging, row, error) : NULL;
    if (!out)
        return false;
    put_row(out, trace);
    return staging_close(out, row, error) &&
           staging_publish_all(staging, (const char *[]){pcf, row, name}, 3, error);
}
