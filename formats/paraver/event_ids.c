#include "formats/paraver/event_ids.h"

#include "common/demangle.h"
#include "common/text.h"
#include "formats/paraver/vocabulary.h"

#include <inttypes.h>
#include <string.h>

/* NO_ID if there is none yet. */
static uint32_t cached_id(const struct scan *scan, uint64_t a, uint64_t b)
{
    return (uint32_t)map_get(&scan->event_ids, a, b) - 1;
}

static uint32_t cache_id(struct scan *scan, uint64_t a, uint64_t b, uint32_t id)
{
    map_put(&scan->event_ids, a, b, (uint64_t)id + 1);
    return id;
}

/* Extrae shortens a long name, and gives the whole one after it in brackets. */
static void function_name(const char *label, char *name, size_t size)
{
    char whole[1024];
    const char *bracket = strstr(label, "..") ? strstr(label, " [") : NULL;
    if (bracket && text_ends(label, "]"))
        TEXT_PRINT(whole, "%.*s", (int)strlen(bracket + 2) - 1, bracket + 2);
    else
        TEXT_PRINT(whole, "%s", label);
    if (text_starts(whole, "_"))
        demangle(whole, name, size);
    else
        text_print(name, size, "%s", whole);
}

void user_function_name(const char *label, char *name, size_t size)
{
    char plain[1024];
    function_name(label, plain, sizeof plain);
    text_print(name, size, "%s%s", routine_region_prefix(plain), plain);
}

uint32_t routine_of_event(struct scan *scan, uint64_t type, uint64_t value)
{
    uint32_t known = cached_id(scan, type, value);
    if (known != NO_ID)
        return known;
    char name[1024];
    const char *label = labels_find(scan->labels, type, value);
    const char *file = label ? strchr(label, '(') : NULL;
    if (type == TYPE_PARALLEL || type == TYPE_TASK_FUNCTION)
        TEXT_PRINT(name, "%s", type == TYPE_PARALLEL ? "!$omp parallel" : "!$omp task");
    else if (type == TYPE_PARALLEL_LINE && file)
        TEXT_PRINT(name, "!$omp body @%.*s:%ld", (int)strcspn(file + 1, ",)"), file + 1,
                   strtol(label, NULL, 10));
    else if (type == TYPE_PARALLEL_LINE)
        TEXT_PRINT(name, "!$omp body @place %" PRIu64, value);
    else if (type == TYPE_USER_FUNCTION && label)
        user_function_name(label, name, sizeof name);
    else if (type == TYPE_USER_FUNCTION)
        TEXT_PRINT(name, "function %" PRIu64, value);
    else if ((label && routine_classify(label).role != ROLE_REGION) ||
             (label = paraver_call_name(value)))
        TEXT_PRINT(name, "%s", label);
    else
        TEXT_PRINT(name, "MPI_%s%" PRIu64, type == TYPE_MPI_FILE ? "File_call_" : "call_", value);
    if (!label && type == TYPE_MPI_COLLECTIVE && !scan->damage.text[0])
        error_set(&scan->damage,
                  "the collective call %" PRIu64
                  " is not known without the .pcf file, and depends on nothing",
                  value);
    return cache_id(scan, type, value, trace_add_routine(scan->trace, name));
}

/* The label of a line is like "71 (balance.F90, epoch2d)". Extrae shortens a long one, and gives
 * the whole after it in brackets. */
static uint32_t frame_of_events(struct scan *scan, struct frame_events events, bool is_sample)
{
    /* The cache is keyed by (event type, value) too. No event type has the top bit set. */
    uint64_t key = 2 * events.function + is_sample + (UINT64_C(1) << 63);
    uint32_t known = cached_id(scan, key, events.line);
    if (known != NO_ID)
        return known;
    const char *function = labels_find(scan->labels, is_sample ? TYPE_SAMPLED : TYPE_CALLER,
                                       events.function),
               *line = labels_find(scan->labels, is_sample ? TYPE_SAMPLED_LINE : TYPE_CALLER_LINE,
                                   events.line);
    line = line && strstr(line, " [") && text_ends(line, "]") ? strstr(line, " [") + 2 : line;
    const char *open = line ? strchr(line, '(') : NULL;
    char name[1024], file[1024] = "";
    if (function)
        function_name(function, name, sizeof name);
    else
        TEXT_PRINT(name, "caller %" PRIu64, events.function);
    if (open)
        TEXT_PRINT(file, "%.*s", (int)strcspn(open + 1, ",)"), open + 1);
    else if (events.line)
        TEXT_PRINT(file, "place %" PRIu64, events.line);
    struct frame_source frame = {
        .function = name, .file = file, .line = open ? (uint32_t)strtoul(line, NULL, 10) : 0};
    return cache_id(scan, key, events.line, call_tree_add_source(&scan->trace->tree, &frame));
}

uint32_t site_of_events(struct scan *scan, const struct frame_events *levels, size_t count,
                        bool is_sample)
{
    struct call_tree *tree = &scan->trace->tree;
    uint32_t site = 0;
    while (count-- > 0)
        if (levels[count].function)
            site = call_tree_add_site(tree, site, frame_of_events(scan, levels[count], is_sample));
    return is_sample ? site : call_tree_mark_call(tree, site);
}

bool file_events_take(struct file_events *events, const struct labels *labels, uint64_t type,
                      uint64_t value)
{
    uint64_t *field = type == TYPE_IO_CALL                     ? &events->call
                      : type == TYPE_IO_DESCRIPTOR             ? &events->descriptor
                      : type == TYPE_IO_BYTES                  ? &events->bytes
                      : type && type == labels->file_name_type ? &events->name
                                                               : NULL;
    if (field)
        *field = value;
    return field != NULL;
}

/* Without the .pcf file, only the first two values are known. */
uint32_t routine_of_file_events(struct scan *scan, const struct file_events *events)
{
    const char *label = labels_find(scan->labels, TYPE_IO_CALL, events->call);
    return trace_add_routine(scan->trace, routine_of_file_call(label               ? label
                                                               : events->call == 1 ? "read"
                                                               : events->call == 2 ? "write"
                                                                                   : ""));
}

uint32_t file_of_events(struct scan *scan, uint64_t task, const struct file_events *events)
{
    const char *path =
        events->name ? labels_find(scan->labels, scan->labels->file_name_type, events->name) : NULL;
    uint64_t known = map_get(&scan->open_files, task, events->descriptor);
    if (known && !path)
        return (uint32_t)known - 1;
    char unnamed[48];
    TEXT_PRINT(unnamed, "(descriptor %" PRIu64 ")", events->descriptor);
    uint32_t file = names_add(&scan->trace->files, path ? path : unnamed);
    map_put(&scan->open_files, task, events->descriptor, (uint64_t)file + 1);
    return file;
}

uint32_t counter_of_event(struct scan *scan, uint64_t type)
{
    uint32_t known = cached_id(scan, type, 0);
    if (known != NO_ID)
        return known;
    char name[256];
    const char *label = type == TYPE_INSTRUCTIONS ? COUNTER_INSTRUCTIONS
                        : type == TYPE_CYCLES     ? COUNTER_CYCLES
                                                  : labels_find(scan->labels, type, TYPE_LABEL);
    if (label)
        TEXT_PRINT(name, "%.*s", (int)strcspn(label, " \t"), label);
    else
        TEXT_PRINT(name, "counter %" PRIu64, type);
    /* Other counters leave room for instructions and cycles, which the POP metrics need. */
    size_t room = MAX_COUNTERS - (type == TYPE_INSTRUCTIONS || type == TYPE_CYCLES ? 0 : 2);
    return cache_id(scan, type, 0,
                    scan->trace->counters.count < room ? names_add(&scan->trace->counters, name)
                                                       : MAX_COUNTERS);
}
