/* A stand-in for libcupti, which hears from stand_in_cuda.c. Its records have later versions than
 * those that the recorder names. With -DOLD it takes no clock, as before CUDA 11.6. The variable
 * CUPTI_TROUBLE may be taken, unusable, ancient, dropping, dated (it ignores the clock that it
 * takes) or stuck (a forced flush never returns). */
#include "stand_in_cuda.h"

#include <cupti_version.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

union record {
    CUpti_ActivityKind kind;
    CUpti_ActivityKernel9 kernel;
    CUpti_ActivityMemcpy5 copy;
    CUpti_ActivityMemcpyPtoP4 peers;
    CUpti_ActivityMemset4 fill;
};

/* As it lies in a buffer. The times of the record are filled in when that is delivered. */
struct entry {
    union record record;
    struct device_task task;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUpti_CallbackFunc on_call;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static uint64_t (*given_clock)(void);
static char has_kind[CUPTI_ACTIVITY_KIND_COUNT], has_domain[CUPTI_CB_DOMAIN_SIZE];
static uint8_t *buffer;
static size_t buffer_size, entry_count, dropped_count;

static int has_trouble(const char *which)
{
    const char *trouble = getenv("CUPTI_TROUBLE");
    return trouble && strcmp(trouble, which) == 0;
}

static void hear_call(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                      const CUpti_CallbackData *call)
{
    if (has_domain[domain])
        on_call(NULL, domain, id, call);
}

#define FILL(part, ...)                                                                            \
    entry->record.part = (__typeof__(entry->record.part))                                          \
    {                                                                                              \
        task->kind, .start = start, .end = end, .deviceId = task->device,                          \
                    .streamId = task->stream, .correlationId = task->correlation, __VA_ARGS__      \
    }

static void fill_record(struct entry *entry, uint64_t start, uint64_t end)
{
    const struct device_task *task = &entry->task;
    if (task->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        FILL(kernel, .name = task->kernel);
    else if (task->kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        FILL(copy, .bytes = task->bytes, .copyKind = task->copy_kind);
    else if (task->kind == CUPTI_ACTIVITY_KIND_MEMCPY2)
        FILL(peers, .bytes = task->bytes);
    else
        FILL(fill, .bytes = task->bytes);
}

/* How far its own clock is ahead of the monotonic one. */
static const uint64_t AHEAD_NS = UINT64_C(1700000000000000000);

/* The least of a few tries is one that nothing interrupted. */
static uint64_t date_ahead_ns(void)
{
    uint64_t least_ns = UINT64_MAX;
    for (int tries = 0; tries < 4; tries++) {
        uint64_t first_ns = now_ns(CLOCK_MONOTONIC), ahead_ns = now_ns(CLOCK_REALTIME) - first_ns;
        least_ns = ahead_ns < least_ns ? ahead_ns : least_ns;
    }
    return least_ns;
}

/* Unless it is forced, it keeps a buffer with unfinished work. */
static void deliver(int is_forced)
{
    struct entry *entries = (void *)buffer;
    uint64_t now = now_ns(CLOCK_MONOTONIC), ahead_ns = given_clock ? 0 : AHEAD_NS;
    if (has_trouble("dated"))
        ahead_ns = date_ahead_ns();
    if (given_clock && given_clock() - now > now_ns(CLOCK_MONOTONIC) - now + 1000000000)
        abort();
    for (size_t i = 0; i < entry_count; i++) {
        const struct device_task *task = &entries[i].task;
        if (task->end_ns <= now)
            fill_record(&entries[i], task->start_ns + ahead_ns, task->end_ns + ahead_ns);
        else if (is_forced)
            fill_record(&entries[i], 0, 0);
        else
            return;
    }
    if (buffer)
        complete(NULL, 0, buffer, buffer_size, entry_count * sizeof *entries);
    buffer = NULL;
    entry_count = 0;
}

static void hear_task(const struct device_task *task)
{
    size_t most_records;
    pthread_mutex_lock(&lock);
    while (buffer && (entry_count + 1) * sizeof(struct entry) > buffer_size)
        deliver(0);
    if (has_kind[task->kind] && has_trouble("dropping") && task->kernel) {
        __atomic_add_fetch(&dropped_count, 1, __ATOMIC_RELAXED);
    } else if (has_kind[task->kind]) {
        if (!buffer)
            request(&buffer, &buffer_size, &most_records);
        ((struct entry *)buffer)[entry_count++].task = *task;
    }
    pthread_mutex_unlock(&lock);
}

static void hear_reset(void)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < entry_count; i++)
        ((struct entry *)buffer)[i].task.end_ns = UINT64_MAX;
    pthread_mutex_unlock(&lock);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-non-const-parameter)
 */
CUptiResult cuptiGetVersion(uint32_t *version)
{
    *version = has_trouble("ancient") ? 12 : CUPTI_API_VERSION + 1;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *time_ns)
{
    *time_ns = now_ns(CLOCK_MONOTONIC) + AHEAD_NS;
    return CUPTI_SUCCESS;
}

#ifndef OLD
CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock)
{
    given_clock = clock;
    return CUPTI_SUCCESS;
}
#endif

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
                           void *data)
{
    if (has_trouble("taken"))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    *subscriber = data;
    on_call = callback;
    driver_on_call = hear_call;
    driver_on_task = hear_task;
    driver_on_reset = hear_reset;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
    (void)subscriber;
    driver_on_call = NULL;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle subscriber,
                              CUpti_CallbackDomain domain)
{
    (void)subscriber;
    has_domain[domain] = (char)enable;
    return CUPTI_SUCCESS;
}

/* To call it would take the other tool's records away. */
CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc on_request,
                                           CUpti_BuffersCallbackCompleteFunc on_complete)
{
    if (has_trouble("taken"))
        abort();
    request = on_request;
    complete = on_complete;
    return CUPTI_SUCCESS;
}

/* The first of these kinds would serialize kernels, and the second hide those of graphs. */
CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    if (kind == CUPTI_ACTIVITY_KIND_KERNEL || kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE)
        abort();
    if (has_trouble("unusable") && kind == CUPTI_ACTIVITY_KIND_MEMSET)
        return CUPTI_ERROR_NOT_INITIALIZED;
    has_kind[kind] = 1;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    has_kind[kind] = 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags)
{
    while (flags == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED && has_trouble("stuck"))
        pause();
    pthread_mutex_lock(&lock);
    deliver(flags == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *records, size_t size, CUpti_Activity **record)
{
    uint8_t *following = *record ? (uint8_t *)*record + sizeof(struct entry) : records;
    if (following >= records + size)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (void *)following;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *dropped)
{
    (void)context, (void)stream;
    *dropped = __atomic_exchange_n(&dropped_count, 0, __ATOMIC_RELAXED);
    return CUPTI_SUCCESS;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-non-const-parameter)
 */
