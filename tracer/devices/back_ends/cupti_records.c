/* Reads CUPTI's activity records.
 *
 * Each release may give a newer version of a record, which adds fields at its end. So they are read
 * as the oldest versions, and any CUPTI from CUDA 11 on will do, whichever the headers are from. */
#include "common/text.h"
#include "tracer/devices/back_ends/cupti_back_end.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <time.h>

/* A buffer stays with CUPTI while any of its work is unfinished, and a killed job loses it. This
 * size holds about 300 kernels. */
enum { BUFFER_BYTES = 64 << 10, MOST_WAITING = 1 << 20 };

struct activity {
    struct finished_work work; /* without its stream */
    uint32_t device, stream;
};

typedef ARRAY(struct activity) activity_list;

/* CUPTI's callbacks must not call the driver, which names the devices. So their work waits here. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static activity_list waiting;

/* The fields that all records have, each in another place. */
struct record {
    uint64_t start_ns, end_ns;
    uint32_t device, stream, correlation;
    enum work_kind kind;
    uint64_t bytes;
    const char *name;
};

#define RECORD(from, ...)                                                                          \
    (struct record)                                                                                \
    {                                                                                              \
        (from)->start, (from)->end, (from)->deviceId, (from)->streamId, (from)->correlationId,     \
            __VA_ARGS__                                                                            \
    }

static const char *name_of_copy(uint8_t kind)
{
    switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
        return WORK_COPY_TO_DEVICE;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
        return WORK_COPY_TO_HOST;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOA:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOA:
        return WORK_COPY_ON_DEVICE;
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
        return WORK_COPY_BETWEEN_DEVICES;
    default:
        return WORK_UNNAMED_COPY;
    }
}

/* False for a record that is not of work. */
static bool read_record(const CUpti_Activity *given, struct record *record)
{
    const CUpti_ActivityKernel4 *kernel = (const void *)given;
    const CUpti_ActivityMemcpy *copy = (const void *)given;
    const CUpti_ActivityMemcpyPtoP *peers = (const void *)given;
    const CUpti_ActivityMemset *fill = (const void *)given;
    if (given->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        *record = RECORD(kernel, WORK_KERNEL, 0, kernel->name ? kernel->name : WORK_UNNAMED_KERNEL);
    else if (given->kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        *record = RECORD(copy, WORK_COPY, copy->bytes, name_of_copy(copy->copyKind));
    else if (given->kind == CUPTI_ACTIVITY_KIND_MEMCPY2)
        *record = RECORD(peers, WORK_COPY, peers->bytes, WORK_COPY_BETWEEN_DEVICES);
    else if (given->kind == CUPTI_ACTIVITY_KIND_MEMSET)
        *record = RECORD(fill, WORK_MEMSET, fill->bytes, WORK_UNNAMED_MEMSET);
    else
        return false;
    return true;
}

/* One instant on a clock of CUPTI's and on ours. */
struct instant {
    uint64_t time_ns, ticks;
};

static uint64_t date_ns(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* The quickest of a few tries is one that nothing interrupted. */
static struct instant take_instant(uint64_t (*read_ns)(void))
{
    struct instant best = {0};
    uint64_t least_ticks = UINT64_MAX;
    for (int tries = 0; tries < 4; tries++) {
        uint64_t first = host->ticks(), time_ns = read_ns(), ticks = host->ticks() - first;
        if (ticks < least_ticks) {
            least_ticks = ticks;
            best = (struct instant){time_ns, first + ticks / 2};
        }
    }
    return best;
}

static uint64_t ticks_at(struct instant now, uint64_t time_ns)
{
    int64_t ago = llround((double)(int64_t)(now.time_ns - time_ns) * host->ticks_per_ns());
    return (uint64_t)MAXIMUM((int64_t)now.ticks - ago, 0);
}

/* Work that has not finished has no times. The check also keeps us from following a pointer in a
 * record whose layout a later release has changed. */
static bool has_times(const struct record *record, struct instant now)
{
    const uint64_t second_ns = 1000000000, month_ns = second_ns * 3600 * 24 * 30;
    return record->start_ns && record->start_ns <= record->end_ns &&
           record->end_ns < now.time_ns + second_ns && record->start_ns + month_ns > now.time_ns;
}

static bool keep(const struct record *record, struct launch launch, struct instant now)
{
    struct activity activity = {{launch, ticks_at(now, record->start_ns),
                                 ticks_at(now, record->end_ns), record->bytes,
                                 .name = host->add_name(record->name), record->kind},
                                record->device,
                                record->stream};
    pthread_mutex_lock(&lock);
    bool is_kept = waiting.count < MOST_WAITING && ARRAY_PUSH(&waiting, activity);
    pthread_mutex_unlock(&lock);
    return is_kept;
}

static void count_dropped(CUcontext context, uint32_t stream)
{
    size_t dropped = 0;
    if (cuda.cuptiActivityGetNumDroppedRecords(context, stream, &dropped) == CUPTI_SUCCESS)
        host->lose_work(dropped);
}

void CUPTIAPI cupti_give_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *buffer = malloc(BUFFER_BYTES);
    *size = *buffer ? BUFFER_BYTES : 0;
    *most_records = 0;
}

void CUPTIAPI cupti_take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer,
                                size_t size UNUSED, size_t used)
{
    struct instant now = {0}, by_date = {0};
    if (host->is_active()) {
        now = take_instant(cupti_now_ns);
        by_date = take_instant(date_ns);
    }
    uint64_t lost = 0;
    for (CUpti_Activity *given = NULL;
         now.ticks && used &&
         cuda.cuptiActivityGetNextRecord(buffer, used, &given) == CUPTI_SUCCESS;) {
        struct record record;
        if (!read_record(given, &record))
            continue;
        struct launch launch = cupti_find_launch(record.correlation);
        /* CUPTI may keep to its default, the date, although it has accepted our clock. */
        struct instant fitting = has_times(&record, now) ? now : by_date;
        if (!has_times(&record, fitting) || !keep(&record, launch, fitting))
            lost += launch.is_wanted || host->is_recording();
    }
    free(buffer);
    host->lose_work(lost);
    count_dropped(context, stream);
}

/* The MIG slices of a GPU share its PCI id, so a slice's address has its UUID too. That of a whole
 * GPU does not, so that it is the same as under OpenCL. */
static void append_slice(char *address, size_t size, CUdevice device, const char *model)
{
    CUuuid slice, gpu;
    if (!cuda.get_slice_uuid || cuda.get_slice_uuid(&slice, device) != CUDA_SUCCESS)
        return;
    if (!strstr(model, "MIG") && cuda.get_gpu_uuid &&
        cuda.get_gpu_uuid(&gpu, device) == CUDA_SUCCESS &&
        memcmp(gpu.bytes, slice.bytes, sizeof gpu.bytes) == 0)
        return;
    for (size_t i = 0; i < sizeof slice.bytes; i++) {
        size_t length = strlen(address);
        text_print(address + length, size - length, "%s%02x", i ? "" : "/",
                   (unsigned char)slice.bytes[i]);
    }
}

static uint32_t add_stream(uint32_t ordinal, uint32_t number)
{
    char name[32], device_name[32], model[128] = "", address[80] = "";
    CUdevice device;
    TEXT_PRINT(name, "stream %u", number);
    TEXT_PRINT(device_name, "CUDA %u", ordinal);
    if (cuda.cuDeviceGet && cuda.cuDeviceGetName && cuda.cuDeviceGetPCIBusId &&
        cuda.cuDeviceGet(&device, (int)ordinal) == CUDA_SUCCESS) {
        cuda.cuDeviceGetName(model, sizeof model - 1, device);
        cuda.cuDeviceGetPCIBusId(address, sizeof address - 1, device);
        append_slice(address, sizeof address, device, model);
    }
    for (char *at = address; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return host->add_stream(&(struct stream_description){name, device_name, model, address});
}

/* Only one thread at a time reports. */
static uint32_t find_stream(uint32_t device, uint32_t number)
{
    enum { MOST_KNOWN = 1 << 16 };
    static struct map known; /* to the id + 1 */
    uint32_t id = (uint32_t)map_get(&known, device, number) - 1;
    if (id == NO_ID && (id = add_stream(device, number)) != NO_ID && known.count < MOST_KNOWN)
        map_put(&known, device, number, (uint64_t)id + 1);
    return id;
}

void cupti_report(void)
{
    pthread_mutex_lock(&lock);
    activity_list taken = waiting;
    waiting = (activity_list){0};
    pthread_mutex_unlock(&lock);
    FOR_EACH (struct activity, activity, &taken) {
        activity->work.stream = find_stream(activity->device, activity->stream);
        host->add_work(&activity->work);
    }
    ARRAY_FREE(&taken);
    count_dropped(NULL, 0);
}
