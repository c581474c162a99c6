#include "formats/paraver/pcf_and_row.h"

#include "common/text.h"
#include "common/utf8.h"
#include "formats/model/site_text.h"
#include "formats/paraver/labels.h"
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
    if (text_starts(names_text(&trace->routine_names, routine), "MPI_Wait"))
        return TYPE_MPI_MESSAGE;
    uint64_t type = routine ? types[trace->routines.items[routine].role] : 0;
    return type ? type : TYPE_MPI_OTHER;
}

uint64_t paraver_routine_value(const struct trace *trace, uint32_t routine)
{
    enum { FIRST_FREE_VALUE = 1000 };
    uint64_t value = paraver_call_value(names_text(&trace->routine_names, routine));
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
        "12 I/O\n13 Group Communication\n14 Tracing Disabled\n15 Others\n16 Send Receive\n",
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
}

static bool write_file(void (*put)(FILE *, const struct trace *), const struct trace *trace,
                       const struct staging *staging, const char *name, struct error *error)
{
    FILE *out = staging_open(staging, name, error);
    if (!out)
        return false;
    put(out, trace);
    return staging_close(out, name, error);
}

bool paraver_publish(const struct trace *trace, const struct staging *staging, const char *name,
                     struct error *error)
{
    char pcf[PATH_MAX], row[PATH_MAX];
    TEXT_PRINT(pcf, "%.*s.pcf", (int)paraver_stem_length(name), name);
    TEXT_PRINT(row, "%.*s.row", (int)paraver_stem_length(name), name);
    return write_file(put_pcf, trace, staging, pcf, error) &&
           write_file(put_row, trace, staging, row, error) &&
           staging_publish_all(staging, (const char *[]){pcf, row, name}, 3, error);
}
