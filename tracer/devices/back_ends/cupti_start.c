/* Finds CUPTI, and switches it on and off. */
#include "common/loader.h"
#include "common/text.h"
#include "tracer/devices/back_ends/cupti_back_end.h"

#include <errno.h>
#include <time.h>

#define NOT_RECORDED "CUDA is not recorded, as "

struct cuda_functions cuda;

static CUpti_SubscriberHandle subscriber;
static bool has_our_clock;
static int due_flushes;

/* CUPTI_ACTIVITY_KIND_KERNEL would make kernels run one at a time. With the kind for whole graphs
 * left off, each kernel of a graph gets a record. */
static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                           CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
                                           CUPTI_ACTIVITY_KIND_MEMSET};

static uint64_t CUPTIAPI monotonic_ns(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t cupti_now_ns(void)
{
    uint64_t now_ns = 0;
    if (has_our_clock)
        return monotonic_ns();
    cuda.cuptiGetTimestamp(&now_ns);
    return now_ns;
}

/* Tries the names of all releases from that major one down to 11, whose names have the minor too.
 */
static void *open_any_release(int newest, int flags)
{
    char name[32];
    void *library = NULL;
    for (int major = newest; !library && major >= 12; major--) {
        TEXT_PRINT(name, "libcupti.so.%d", major);
        library = dlopen(name, flags);
    }
    for (int minor = 8; !library && minor >= 0; minor--) {
        TEXT_PRINT(name, "libcupti.so.11.%d", minor);
        library = dlopen(name, flags);
    }
    return library;
}

/* A process must not have two, so one that it has comes first. One that is newer than the driver
 * does not start, so next are those that are not. */
static void *open_cupti(void *driver)
{
    __typeof__(cuDriverGetVersion) *get_version;
    int version = CUDA_VERSION;
    if (driver && LOAD_FUNCTION(get_version, driver, "cuDriverGetVersion"))
        get_version(&version);
    void *library =
        open_any_release(MAXIMUM(version, CUDA_VERSION) / 1000, RTLD_LAZY | RTLD_NOLOAD);
    library = library ? library : open_any_release(version / 1000, RTLD_LAZY);
    library = library ? library : dlopen("libcupti.so", RTLD_LAZY);
    return library ? library : dlopen(CUPTI_LIBRARY, RTLD_LAZY);
}

#define LOAD_FROM_CUPTI(name) &&LOAD_FUNCTION(cuda.name, library, #name)

/* Gives CUPTI's handle, or NULL. */
static void *load(struct error *error)
{
    enum { API_OF_CUDA_11 = 13 };
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), *library = open_cupti(driver);
    uint32_t version = 0;
    if (driver) {
        LOAD_FUNCTION(cuda.cuDeviceGet, driver, "cuDeviceGet");
        LOAD_FUNCTION(cuda.cuDeviceGetName, driver, "cuDeviceGetName");
        LOAD_FUNCTION(cuda.cuDeviceGetPCIBusId, driver, "cuDeviceGetPCIBusId");
        LOAD_FUNCTION(cuda.get_gpu_uuid, driver, "cuDeviceGetUuid");
        LOAD_FUNCTION(cuda.get_slice_uuid, driver, "cuDeviceGetUuid_v2");
    }
    if (library CUPTI_FUNCTIONS(LOAD_FROM_CUPTI) &&
        cuda.cuptiGetVersion(&version) == CUPTI_SUCCESS && version >= API_OF_CUDA_11)
        return library;
    error_set(error, NOT_RECORDED "no libcupti of CUDA 11 or later was found; add its folder to "
                                  "LD_LIBRARY_PATH");
    return NULL;
}

static void switch_off(void)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        cuda.cuptiActivityDisable(kinds[i]);
}

/* CUPTI's own clock follows the date when that is set. It takes another from CUDA 11.6 on. */
static CUptiResult switch_on(void *library)
{
    CUptiResult (*set_clock)(uint64_t(CUPTIAPI *)(void));
    has_our_clock = LOAD_FUNCTION(set_clock, library, "cuptiActivityRegisterTimestampCallback") &&
                    set_clock(monotonic_ns) == CUPTI_SUCCESS;
    CUptiResult result = cuda.cuptiActivityRegisterCallbacks(cupti_give_buffer, cupti_take_buffer);
    for (size_t i = 0; result == CUPTI_SUCCESS && i < COUNT_OF(kinds); i++)
        result = cuda.cuptiActivityEnable(kinds[i]);
    if (result == CUPTI_SUCCESS)
        result = cuda.cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API);
    return result == CUPTI_SUCCESS
               ? cuda.cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API)
               : result;
}

void cupti_flush(void)
{
    int saved_errno = errno;
    if (host->is_active())
        cuda.cuptiActivityFlushAll(0);
    errno = saved_errno;
}

void cupti_flush_if_due(void)
{
    if (__atomic_load_n(&due_flushes, __ATOMIC_RELAXED) > 0 &&
        __atomic_fetch_sub(&due_flushes, 1, __ATOMIC_RELAXED) > 0)
        cupti_flush();
}

/* A plain flush gives only buffers whose work has all finished. A forced one gives the rest too,
 * without times. A busy device nearly always has unfinished work when the timer comes, so the next
 * waits flush too: more than one, as a wait for one stream may leave another running. */
static void collect(bool is_last)
{
    enum { FLUSHING_WAITS = 4 };
    __atomic_store_n(&due_flushes, is_last ? 0 : FLUSHING_WAITS, __ATOMIC_RELAXED);
    cuda.cuptiActivityFlushAll(is_last ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
    cupti_report();
    if (is_last)
        switch_off();
}

/* Subscribing comes first, as that shows whether CUPTI is free without disturbing its user. */
static bool start(struct error *error)
{
    void *library = load(error);
    if (!library)
        return false;
    CUptiResult result = cuda.cuptiSubscribe(&subscriber, cupti_on_call, NULL);
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED ||
        result == CUPTI_ERROR_MAX_LIMIT_REACHED)
        return FAIL(error, NOT_RECORDED "another tool is using CUPTI");
    if (result == CUPTI_SUCCESS && (result = switch_on(library)) != CUPTI_SUCCESS) {
        switch_off();
        cuda.cuptiUnsubscribe(subscriber);
    }
    if (result != CUPTI_SUCCESS)
        return FAIL(error,
                    NOT_RECORDED "CUPTI did not start (its error %d); is it newer than the "
                                 "driver?",
                    (int)result);
    host->add_collector(collect);
    return true;
}

ENTRY_POINT int InitializeInjection(void);

/* The driver calls it within cuInit. It always reports success, so that the application goes on. */
int InitializeInjection(void)
{
    static struct runtime_function init = {"cuInit"};
    static bool has_run;
    struct error error;
    if (!host || __atomic_exchange_n(&has_run, true, __ATOMIC_RELAXED) || !host->wants_work())
        return 1;
    host->begin_call(&init);
    if (!start(&error))
        host->warn(error.text);
    dlerror();
    host->end_call();
    return 1;
}
