/* The second scan of an export, for the CPU samples: makes sites of their call chains, and sorts
 * them into their threads. */
#include "formats/nsight/run.h"

#include "common/files.h"
#include "common/text.h"

#include <ctype.h>

enum { CHAIN_ID, CHAIN_DEPTH, CHAIN_SYMBOL, CHAIN_MODULE, CHAIN_UNRESOLVED };
enum { SAMPLE_ID = COLUMN_OWNER + 1, SAMPLE_CYCLES };

struct chain_link {
    int64_t depth; /* 0 is the innermost */
    uint32_t frame;
    bool is_stand_in;
};

struct sample_scan {
    struct file_scan *scan;
    struct call_tree *tree;
    struct map frames;     /* a cache: (symbol, module) to frame << 1 | is_stand_in */
    struct map site_of_id; /* of each sample */
    int64_t id;            /* of the sample whose chain is being read */
    ARRAY(struct chain_link) chain;
};

/* The name that stands for a frame which is not to be shown by its symbol, or NULL. Its parentheses
 * make it foreign (own_code.h). nvcc links the runtime into the application's binary. */
static const char *stand_in(const char *symbol, const char *module, bool is_unresolved)
{
    static const struct {
        const char *prefix, *name;
    } modules[] = {{"libToolsInjection", "(profiler)"},
                   {"libcupti", "(profiler)"},
                   {"libcuda.", "(CUDA)"},
                   {"libcudart", "(CUDA)"},
                   {"libnvidia-", "(CUDA)"},
                   {"libdl.", "(system)"},
                   {"libdl-", "(system)"},
                   {"librt.", "(system)"},
                   {"librt-", "(system)"},
                   {"[kernel", "(system)"},
                   {"[vdso", "(system)"},
                   {"[", "(unresolved)"}};
    for (size_t i = 0; i < COUNT_OF(modules); i++)
        if (text_starts(path_name(module), modules[i].prefix))
            return modules[i].name;
    if (is_unresolved || !*symbol || *symbol == '[' || text_starts(symbol, "0x"))
        return "(unresolved)";
    if (strcmp(symbol, "_start") == 0)
        return "(system)";
    bool is_runtime =
        text_starts(symbol, "__cuda") || text_starts(symbol, "libcudart_static") ||
        text_starts(symbol, "cudart::") ||
        (text_starts(symbol, "cuda") && isupper((unsigned char)symbol[4]) && !strchr(symbol, '('));
    return is_runtime ? "(CUDA)" : NULL;
}

/* "void grid::each<Flux>(int) const" is "grid::each<Flux>". */
static void bare_name(const char *symbol, char name[MAX_NAME_BYTES])
{
    static const char anonymous[] = "(anonymous namespace)";
    const char *start = symbol, *at = symbol;
    int depth = 0;
    for (; *at; at++) {
        if (text_starts(at, anonymous)) {
            at += strlen(anonymous) - 1;
        } else if (!depth && text_starts(at, "operator") && (at == start || at[-1] == ':')) {
            at += text_starts(at, "operator()") ? strlen("operator()") : 0;
            at += strcspn(at, "(");
            break;
        } else if (!depth && *at == '(') {
            break;
        } else if (!depth && *at == ' ') {
            start = at + 1;
        } else {
            depth += (*at == '<') - (*at == '>');
        }
    }
    if ((*at == '(' || depth > 0) && at > start) /* a long symbol is cut within its template */
        text_print(name, MAX_NAME_BYTES, "%.*s", (int)(at - start), start);
    else
        text_print(name, MAX_NAME_BYTES, "%s", symbol);
}

static struct chain_link link_of(struct sample_scan *samples, const int64_t *values)
{
    struct map_entry *entry =
        map_place(&samples->frames, (uint64_t)values[CHAIN_SYMBOL], (uint64_t)values[CHAIN_MODULE]);
    if (!entry->value) {
        const char *symbol = database_string(samples->scan->database, values[CHAIN_SYMBOL]),
                   *module = database_string(samples->scan->database, values[CHAIN_MODULE]),
                   *other = stand_in(symbol, module, values[CHAIN_UNRESOLVED] > 0);
        char name[MAX_NAME_BYTES];
        bare_name(symbol, name);
        struct frame_source source = {.function = name, .function_file = module, .file = module};
        uint64_t frame = call_tree_add_source(
            samples->tree, other ? &(struct frame_source){.function = other} : &source);
        map_fill(&samples->frames, entry, frame << 1 | (other != NULL));
    }
    return (struct chain_link){values[CHAIN_DEPTH], (uint32_t)(entry->value >> 1),
                               entry->value & 1};
}

static int outermost_first(const void *left, const void *right)
{
    const struct chain_link *a = left, *b = right;
    return a->depth != b->depth ? COMPARE(b->depth, a->depth) : COMPARE(a->frame, b->frame);
}

/* A stand-in is kept only as the innermost frame, which has the time. */
static void end_chain(struct sample_scan *samples)
{
    uint32_t site = 0;
    ARRAY_SORT(&samples->chain, outermost_first);
    FOR_EACH (const struct chain_link, link, &samples->chain)
        if (!link->is_stand_in || link == ARRAY_LAST(&samples->chain))
            site = call_tree_add_site(samples->tree, site, link->frame);
    if (site)
        map_put(&samples->site_of_id, (uint64_t)samples->id, 0, site);
    samples->chain.count = 0;
}

/* The rows of one chain follow each other. Room is left for the frame that threads.c may add. */
static bool add_link(void *context, const struct row *row)
{
    struct sample_scan *samples = context;
    if (row->values[CHAIN_ID] != samples->id)
        end_chain(samples);
    samples->id = row->values[CHAIN_ID];
    if (samples->id != NO_VALUE && row->values[CHAIN_DEPTH] >= 0 &&
        samples->chain.count + 2 < MAX_CALL_DEPTH) {
        struct chain_link link = link_of(samples, row->values);
        ARRAY_PUSH(&samples->chain, link);
    }
    return true;
}

/* A row without cycles was taken when the thread was scheduled, and says nothing of its time. */
static bool add_sample(void *context, const struct row *row)
{
    const struct sample_scan *samples = context;
    const struct file_scan *scan = samples->scan;
    struct nsight_run *run = scan->run;
    uint64_t place = map_get(&run->thread_of_id, scan->file, (uint64_t)row->values[COLUMN_OWNER]),
             site = map_get(&samples->site_of_id, (uint64_t)row->values[SAMPLE_ID], 0);
    uint32_t thread = place ? run->threads.items[place - 1].thread : NO_ID;
    struct interval time;
    if (!site || thread == NO_ID || !row->values[SAMPLE_CYCLES] ||
        !row_trace_times(scan, row, &time) || time.from_ns < run->lives.items[thread].from_ns)
        return true;
    struct sort_record *record = external_sort_add(&run->samples, thread, scan->database->error);
    if (record)
        *record = (struct sort_record){.time_ns = time.from_ns, .count = 1, .values = {site}};
    return record != NULL;
}

bool samples_scan(struct file_scan *scan)
{
    if (!database_has(scan->database, "COMPOSITE_EVENTS"))
        return true;
    struct sample_scan samples = {scan, &scan->run->trace->tree, .id = NO_VALUE};
    bool read = database_scan(scan->database, "SAMPLING_CALLCHAINS",
                              "id stackDepth symbol module unresolved", add_link, &samples);
    end_chain(&samples);
    read = read && database_scan(scan->database, "COMPOSITE_EVENTS",
                                 "start end globalTid id cpuCycles", add_sample, &samples);
    map_free(&samples.frames);
    map_free(&samples.site_of_id);
    ARRAY_FREE(&samples.chain);
    return read;
}
