/* The second scan of an export, for the devices: their streams, kernels, copies and memsets.
 *
 * A call and the work that it launched have the same correlation id. Both go into a sort by that id
 * in place of a time, where the call comes just before its work. */
#include "formats/nsight/run.h"

#include "common/demangle.h"
#include "common/text.h"
#include "formats/model/device_work.h"

#include <inttypes.h>

#define COLUMNS "start end globalPid deviceId streamId correlationId bytes "

enum { DEVICE = COLUMN_OWNER + 1, STREAM, CORRELATION, BYTES, DETAIL, FULL_NAME };

/* The values of a record of work, whose kind is its enum work_kind. That of a launch has the first
 * two: its time and its thread. */
enum { START, LENGTH, THREAD = LENGTH, ON_STREAM, NAME, SIZE, WORK_VALUES };
enum { RECORD_LAUNCH = WORK_KINDS };

/* Ids in device_scan.texts. */
struct gpu {
    uint32_t model, bus, uuid;
};

struct device_scan {
    struct file_scan *scan;
    struct names texts;
    ARRAY(struct gpu) gpus;
    /* These give an index in `gpus` + 1, from Nsight's id, from the profiler's own number for a
     * CUDA device, and from (pid, that process's number). */
    struct map gpu_of_id, gpu_of_number, gpu_of_process;
    struct map streams; /* (rank << 32 | device, stream) to its id in the trace + 1 */
};

static uint32_t text_id(struct device_scan *devices, const struct row *row, int column)
{
    const char *text = row_text(row, column);
    return names_add_bytes(&devices->texts, text, strnlen(text, 128));
}

static bool add_gpu(void *context, const struct row *row)
{
    struct device_scan *devices = context;
    ARRAY_PUSH(&devices->gpus, (struct gpu){text_id(devices, row, 2), text_id(devices, row, 3),
                                            text_id(devices, row, 4)});
    map_put(&devices->gpu_of_id, (uint64_t)row->values[0], 0, devices->gpus.count);
    map_put(&devices->gpu_of_number, (uint64_t)row->values[row->values[1] != NO_VALUE], 0,
            devices->gpus.count);
    return true;
}

/* A part of a partitioned GPU has the bus of the whole, and a UUID of its own. */
static bool add_visible_gpu(void *context, const struct row *row)
{
    struct device_scan *devices = context;
    uint64_t place = map_get(&devices->gpu_of_id, (uint64_t)row->values[2], 0);
    struct gpu gpu = place ? devices->gpus.items[place - 1] : (struct gpu){0};
    uint32_t uuid = text_id(devices, row, 3);
    ARRAY_PUSH(&devices->gpus, uuid && uuid != gpu.uuid ? (struct gpu){gpu.model, 0, uuid} : gpu);
    map_put(&devices->gpu_of_process, (uint64_t)row->values[0], (uint64_t)row->values[1],
            devices->gpus.count);
    return true;
}

/* Older exports number the devices only as the profiler saw them. Each rank may have been shown
 * others, so there an address could make ranks seem to share one. */
static struct gpu gpu_of(const struct device_scan *devices, const struct process *process,
                         int64_t device)
{
    uint64_t place = map_get(&devices->gpu_of_process, process->id % (1U << 24), (uint64_t)device);
    if (place)
        return devices->gpus.items[place - 1];
    place = map_get(&devices->gpu_of_number, (uint64_t)device, 0);
    struct gpu gpu = place ? devices->gpus.items[place - 1] : (struct gpu){0};
    bool is_certain = devices->gpu_of_id.count == 1 || devices->scan->run->trace->ranks.count == 1;
    return is_certain ? gpu : (struct gpu){.model = gpu.model};
}

static uint32_t stream_of(struct device_scan *devices, const struct process *process,
                          const struct row *row)
{
    uint32_t device = (uint32_t)row->values[DEVICE], stream = (uint32_t)row->values[STREAM];
    struct map_entry *entry =
        map_place(&devices->streams, (uint64_t)process->rank << 32 | device, stream);
    if (!entry->value) {
        char name[32], device_name[32];
        struct gpu gpu = gpu_of(devices, process, device);
        TEXT_PRINT(name, "stream %u", stream);
        TEXT_PRINT(device_name, "CUDA %u", device);
        struct stream_description description = {
            name, device_name, names_text(&devices->texts, gpu.model),
            names_text(&devices->texts, gpu.bus ? gpu.bus : gpu.uuid)};
        map_fill(&devices->streams, entry,
                 1 + (uint64_t)devices_add_stream(devices->scan->run->trace, process->rank,
                                                  description));
    }
    return (uint32_t)entry->value - 1;
}

/* The length of the text up to the end of the brackets with which it begins. */
static int template_length(const char *text)
{
    int length = 0, depth = 0;
    do {
        depth += (text[length] == '<') - (text[length] == '>');
    } while (text[++length] && depth);
    return length;
}

/* The short name and its template arguments, which are all that tells the kernels of Kokkos, RAJA
 * or Thrust apart. */
static void kernel_name(const char *short_name, const char *full_name, char name[MAX_NAME_BYTES])
{
    char opening[MAX_NAME_BYTES + 1], plain[MAX_NAME_BYTES];
    TEXT_PRINT(opening, "%s<", short_name);
    const char *found = *short_name ? strstr(full_name, opening) : NULL;
    if (found)
        TEXT_PRINT(plain, "%s%.*s", short_name, template_length(found + strlen(short_name)),
                   found + strlen(short_name));
    else if (text_starts(*short_name ? short_name : full_name, "_Z"))
        demangle(*short_name ? short_name : full_name, plain, sizeof plain);
    else
        TEXT_PRINT(plain, "%s",
                   *short_name  ? short_name
                   : *full_name ? full_name
                                : WORK_UNNAMED_KERNEL);
    text_print(name, MAX_NAME_BYTES, "%s%s", routine_region_prefix(plain), plain);
}

/* By CUPTI's kinds of copy, and the three that Nsight adds for unified memory. */
static const char *copy_name(int64_t kind)
{
    static const char *const names[] = {
        WORK_UNNAMED_COPY,   WORK_COPY_TO_DEVICE,       WORK_COPY_TO_HOST,
        WORK_COPY_TO_DEVICE, WORK_COPY_TO_HOST,         WORK_COPY_ON_DEVICE,
        WORK_COPY_ON_DEVICE, WORK_COPY_ON_DEVICE,       WORK_COPY_ON_DEVICE,
        WORK_UNNAMED_COPY,   WORK_COPY_BETWEEN_DEVICES, WORK_COPY_TO_DEVICE,
        WORK_COPY_TO_HOST,   WORK_COPY_BETWEEN_DEVICES};
    return names[(uint64_t)kind < COUNT_OF(names) ? kind : 0];
}

static uint32_t name_of_work(struct file_scan *scan, const struct row *row)
{
    const int64_t *values = row->values;
    struct map_entry *entry =
        map_place(&scan->routines, (uint64_t)values[DETAIL], (uint64_t)values[FULL_NAME]);
    if (entry->value)
        return (uint32_t)entry->value - 1;
    char name[MAX_NAME_BYTES] = WORK_UNNAMED_MEMSET;
    if (scan->table == TABLE_KERNELS)
        kernel_name(database_string(scan->database, values[DETAIL]),
                    database_string(scan->database, values[FULL_NAME]), name);
    if (scan->table == TABLE_COPIES)
        TEXT_PRINT(name, "%s", copy_name(values[DETAIL]));
    if (scan->table == TABLE_GRAPHS) {
        TEXT_PRINT(name, "graph %" PRId64, MAXIMUM(values[DETAIL], 0));
        trace_warn(scan->run->trace,
                   "each CUDA graph counts as one kernel, with its gaps and copies; record with "
                   "nsys profile --cuda-graph-trace=node to see what is in it");
    }
    map_fill(&scan->routines, entry, 1 + (uint64_t)trace_add_routine(scan->run->trace, name));
    return (uint32_t)entry->value - 1;
}

static int64_t sort_key(int64_t correlation, bool is_work)
{
    return 2 * CLAMP(correlation, 0, MAX_SORT_VALUE / 2) + is_work;
}

static bool add_work(void *context, const struct row *row)
{
    struct device_scan *devices = context;
    struct file_scan *scan = devices->scan;
    struct nsight_run *run = scan->run;
    const struct process *process = process_of(run, scan->file, row->values[COLUMN_OWNER]);
    struct interval time;
    if (!process || process->rank < 0 || !row_trace_times(scan, row, &time))
        return true;
    struct sort_record *record =
        external_sort_add(&run->launches, (size_t)process->rank, scan->database->error);
    if (!record)
        return false;
    *record = (struct sort_record){.time_ns = sort_key(row->values[CORRELATION], true),
                                   .kind = scan->table == TABLE_COPIES    ? WORK_COPY
                                           : scan->table == TABLE_MEMSETS ? WORK_MEMSET
                                                                          : WORK_KERNEL,
                                   .count = WORK_VALUES};
    record->values[START] = (uint64_t)time.from_ns;
    record->values[LENGTH] = (uint64_t)(time.to_ns - time.from_ns);
    record->values[ON_STREAM] = stream_of(devices, process, row);
    record->values[NAME] = name_of_work(scan, row);
    record->values[SIZE] = (uint64_t)CLAMP(row->values[BYTES], 0, MAX_SORT_VALUE);
    return trace_admits_threads(run->trace, run->trace->devices.streams.count,
                                scan->database->error);
}

bool device_rows_scan(struct file_scan *scan)
{
    static const char *const columns[TABLE_KINDS] = {[TABLE_KERNELS] =
                                                         COLUMNS "shortName demangledName",
                                                     [TABLE_GRAPHS] = COLUMNS "graphId none",
                                                     [TABLE_COPIES] = COLUMNS "copyKind none",
                                                     [TABLE_MEMSETS] = COLUMNS "none none"};
    struct device_scan devices = {.scan = scan};
    names_add_bytes(&devices.texts, "", 0);
    bool read = database_scan(scan->database, "TARGET_INFO_GPU",
                              "id cuDevice name busLocation uuid", add_gpu, &devices) &&
                database_scan(scan->database, "TARGET_INFO_CUDA_DEVICE", "pid cudaId gpuId uuid",
                              add_visible_gpu, &devices);
    for (scan->table = TABLE_KERNELS; read && scan->table < TABLE_KINDS; scan->table++) {
        map_clear(&scan->routines);
        read = database_scan(scan->database, table_name(scan->table), columns[scan->table],
                             add_work, &devices);
    }
    names_free(&devices.texts);
    ARRAY_FREE(&devices.gpus);
    map_free(&devices.gpu_of_id);
    map_free(&devices.gpu_of_number);
    map_free(&devices.gpu_of_process);
    map_free(&devices.streams);
    return read;
}

bool launch_add(struct nsight_run *run, const struct thread *thread, uint64_t correlation,
                int64_t time_ns, struct error *error)
{
    if (!correlation)
        return true;
    struct sort_record *record = external_sort_add(&run->launches, (size_t)thread->rank, error);
    if (record)
        *record = (struct sort_record){sort_key((int64_t)correlation, false),
                                       RECORD_LAUNCH,
                                       THREAD + 1,
                                       {(uint64_t)time_ns, thread->index}};
    return record != NULL;
}

static bool store_rank(struct nsight_run *run, int32_t rank, work_list *list, struct error *error)
{
    struct sort_reader reader;
    struct sort_record launch = {.time_ns = -1};
    external_sort_open(&reader, &run->launches, (size_t)rank, error);
    for (bool fits = true; fits && external_sort_next(&reader);) {
        const uint64_t *values = reader.record.values;
        if (reader.record.kind == RECORD_LAUNCH) {
            launch = reader.record;
            continue;
        }
        bool launched = launch.time_ns + 1 == reader.record.time_ns;
        struct device_work work = {
            .launch_ns = launched ? (int64_t)launch.values[START] : NO_TIME,
            .time = {(int64_t)values[START], (int64_t)(values[START] + values[LENGTH])},
            .bytes = values[SIZE],
            .stream = (uint32_t)values[ON_STREAM],
            .name = (uint32_t)values[NAME],
            .thread = launched ? (uint32_t)launch.values[THREAD] : 0,
            .kind = reader.record.kind};
        fits = work_list_add(run->trace, list, &work);
    }
    return external_sort_close(&reader) && work_store(run->trace, rank, list, error);
}

bool device_rows_store(struct nsight_run *run, struct error *error)
{
    work_list list = {0};
    bool stored = true;
    for (size_t rank = 0; stored && rank < run->trace->ranks.count; rank++)
        stored = store_rank(run, (int32_t)rank, &list, error);
    ARRAY_FREE(&list);
    return stored && work_settle(run->trace, error);
}
