/* A stand-in for libcuda: see stand_in_cuda.h. Like the real one, it loads the library that
 * CUDA_INJECTION64_PATH names within its first call, and starts a thread of its own. */
#include "stand_in_cuda.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_STREAMS = 16, LATENCY_NS = 20000 };

void (*driver_on_call)(CUpti_CallbackDomain, CUpti_CallbackId, const CUpti_CallbackData *);
void (*driver_on_task)(const struct device_task *);
void (*driver_on_reset)(void);

static uint32_t last_correlation = UINT32_MAX - 5; /* so that it wraps around */
static uint64_t free_ns[MOST_STREAMS], all_free_ns;

static CUpti_CallbackId id_of(const char *function)
{
    static const char *names[64];
    CUpti_CallbackId id = 1;
    while (names[id] && strcmp(names[id], function) != 0)
        id++;
    names[id] = function;
    return id;
}

static void announce(CUpti_ApiCallbackSite site, const char *function, uint32_t correlation)
{
    CUpti_CallbackData call = {site, function, .correlationId = correlation};
    if (driver_on_call)
        driver_on_call(strstr(function, "cuda") ? CUPTI_CB_DOMAIN_RUNTIME_API
                                                : CUPTI_CB_DOMAIN_DRIVER_API,
                       id_of(function), &call);
}

static void *help(void *unused)
{
    stand_in_call("cuMemFree_v2");
    return unused;
}

static void start(void)
{
    static int has_started;
    if (has_started++)
        return;
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *tool = path ? dlopen(path, RTLD_NOW) : NULL;
    int (*initialize)(void) = tool ? (int (*)(void))dlsym(tool, "InitializeInjection") : NULL;
    if (initialize && !initialize())
        abort();
    pthread_t helper;
    pthread_create(&helper, NULL, help, NULL);
    pthread_join(helper, NULL);
}

static uint32_t enter(const char *function)
{
    uint32_t correlation = ++last_correlation;
    announce(CUPTI_API_ENTER, function, correlation);
    start();
    return correlation;
}

void stand_in_call(const char *function)
{
    announce(CUPTI_API_EXIT, function, enter(function));
}

/* A kernel has the id of the runtime's call, and other work that of the driver's. */
void stand_in_launch(const char *function, const char *of_driver, struct device_task *tasks,
                     int count)
{
    uint32_t outer = enter(function), inner = enter(of_driver);
    for (struct device_task *task = tasks; task < tasks + count; task++) {
        uint64_t *stream_free_ns = &free_ns[task->stream],
                 soonest_ns = now_ns(CLOCK_MONOTONIC) + LATENCY_NS;
        task->correlation = task->kernel ? outer : inner;
        task->start_ns = *stream_free_ns > soonest_ns ? *stream_free_ns : soonest_ns;
        task->end_ns = *stream_free_ns = task->start_ns + task->length_ns;
        all_free_ns = task->end_ns > all_free_ns ? task->end_ns : all_free_ns;
        if (driver_on_task)
            driver_on_task(task);
    }
    announce(CUPTI_API_EXIT, of_driver, inner);
    announce(CUPTI_API_EXIT, function, outer);
}

void stand_in_wait(const char *function)
{
    uint32_t correlation = enter(function);
    uint64_t until_ns = all_free_ns + LATENCY_NS;
    struct timespec until = {(time_t)(until_ns / 1000000000), (long)(until_ns % 1000000000)};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) != 0)
        continue;
    announce(CUPTI_API_EXIT, function, correlation);
}

void stand_in_reset(const char *function)
{
    uint32_t correlation = enter(function);
    if (driver_on_reset)
        driver_on_reset();
    announce(CUPTI_API_EXIT, function, correlation);
}

/* With CUDA_SLICED in the environment, the devices are MIG slices of the first. */
static CUdevice gpu_of(CUdevice device)
{
    return getenv("CUDA_SLICED") ? 100 : device;
}

#undef cuDeviceGetUuid
CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device)
{
    *uuid = (CUuuid){{(char)gpu_of(device)}};
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device)
{
    *uuid = (CUuuid){{(char)device, [15] = getenv("CUDA_SLICED") ? (char)-1 : 0}};
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version)
{
    *version = 12040;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = 100 + ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
    snprintf(name, (size_t)size, "Stand-in %d", device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char *address, int size, CUdevice device)
{
    snprintf(address, (size_t)size, "0000:%02X:00.0", 0x3A + gpu_of(device) - 100);
    return CUDA_SUCCESS;
}
