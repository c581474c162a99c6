/* Records the host's calls of CUDA's runtime and driver, and remembers the latest launches. */
#include "common/text.h"
#include "tracer/devices/back_ends/cupti_back_end.h"

#include <string.h>

enum { MOST_FUNCTIONS = 2048, MOST_LAUNCHES = 1 << 18 };

struct known_function {
    struct runtime_function function;
    bool is_recorded, launches, waits, ends_context, may_end_context;
    char name[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* By domain and callback id. They are told by name, so that those of a newer CUDA are known too. */
static struct known_function *functions[2][MOST_FUNCTIONS];

/* A ring in the order of the ids. An entry is not removed when it is used, as a graph's launch has
 * many records. */
static struct remembered {
    uint32_t correlation;
    struct launch launch;
} * launches;
static uint64_t launch_count;

/* The thread's outermost call that is recorded. */
static _Thread_local struct {
    const struct known_function *function;
    uint32_t correlation;
    struct launch launch;
} outermost;

/* Of the calls that neither launch nor wait. */
static bool may_take_long(const char *name)
{
    static const char *const words[] = {
        "Alloc", "Malloc", "Free",   "Create",    "Destroy", "Load",        "Unload",    "Link",
        "Map",   "Unmap",  "Ipc",    "Prefetch",  "Retain",  "Release",     "Reset",     "Trim",
        "Init",  "Upload", "Update", "SetDevice", "Host",    "Instantiate", "PeerAccess"};
    if (strstr(name, "Get") || strstr(name, "Can"))
        return false;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strstr(name, words[i]))
            return true;
    return false;
}

static bool ends_context(const char *name)
{
    static const char *const names[] = {"cudaDeviceReset", "cudaThreadExit", "cuCtxDestroy",
                                        "cuDevicePrimaryCtxReset"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

/* The name loses suffixes such as _v2 and _ptsz, which the source does not show. */
static struct known_function *learn(const char *given)
{
    given += strspn(given, "_");
    size_t length = strcspn(given, "_");
    struct known_function *known = calloc(1, sizeof *known + length + 1);
    if (!known)
        return NULL;
    memcpy(known->name, given, length);
    enum device_call call = device_call_of(known->name);
    /* Polls come by the million, and would push the launches out of their ring. */
    if (call == DEVICE_CALL_POLL)
        return known;
    known->function = (struct runtime_function){known->name, call > DEVICE_CALL_OTHER};
    known->launches = call > DEVICE_CALL_OTHER && call != DEVICE_CALL_WAIT;
    known->waits =
        call == DEVICE_CALL_WAIT || (call == DEVICE_CALL_COPY && !strstr(known->name, "Async"));
    known->ends_context = ends_context(known->name);
    /* Only the last release does, and a library may make one for each message. */
    known->may_end_context = strcmp(known->name, "cuDevicePrimaryCtxRelease") == 0;
    known->is_recorded = known->ends_context || call > DEVICE_CALL_OTHER ||
                         (call == DEVICE_CALL_OTHER && may_take_long(known->name));
    return known;
}

static struct known_function *find_function(bool is_drivers, CUpti_CallbackId id, const char *name)
{
    if (id >= MOST_FUNCTIONS || !name)
        return NULL;
    struct known_function **place = &functions[is_drivers][id],
                          *known = __atomic_load_n(place, __ATOMIC_ACQUIRE);
    if (known)
        return known;
    pthread_mutex_lock(&lock);
    known = *place ? *place : learn(name);
    __atomic_store_n(place, known, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&lock);
    return known;
}

static struct remembered *nth_launch(uint64_t n)
{
    return &launches[n % MOST_LAUNCHES];
}

static uint64_t oldest_launch(void)
{
    return launch_count - MINIMUM(launch_count, (uint64_t)MOST_LAUNCHES);
}

/* The ids wrap around. */
static bool is_before(uint32_t a, uint32_t b)
{
    return (int32_t)(a - b) < 0;
}

/* Two threads may come here in another order than they got their ids. */
static void remember(uint32_t correlation, struct launch launch)
{
    pthread_mutex_lock(&lock);
    if (launches || (launches = calloc(MOST_LAUNCHES, sizeof *launches))) {
        uint64_t n = launch_count++;
        for (; n > oldest_launch() && is_before(correlation, nth_launch(n - 1)->correlation); n--)
            *nth_launch(n) = *nth_launch(n - 1);
        *nth_launch(n) = (struct remembered){correlation, launch};
    }
    pthread_mutex_unlock(&lock);
}

struct launch cupti_find_launch(uint32_t correlation)
{
    struct launch found = {0};
    pthread_mutex_lock(&lock);
    uint64_t low = oldest_launch(), high = launch_count;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (is_before(nth_launch(middle)->correlation, correlation))
            low = middle + 1;
        else
            high = middle;
    }
    if (low < launch_count && nth_launch(low)->correlation == correlation)
        found = nth_launch(low)->launch;
    pthread_mutex_unlock(&lock);
    return found;
}

/* A call of the runtime makes calls of the driver, whose ids the records may have in place of its
 * own. An exit may come without its entry, from the call in which CUDA has started. */
void CUPTIAPI cupti_on_call(void *unused UNUSED, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                            const void *data)
{
    const CUpti_CallbackData *call = data;
    if (domain != CUPTI_CB_DOMAIN_RUNTIME_API && domain != CUPTI_CB_DOMAIN_DRIVER_API)
        return;
    struct known_function *function =
        find_function(domain == CUPTI_CB_DOMAIN_DRIVER_API, id, call->functionName);
    if (!function || !function->is_recorded)
        return;
    if (call->callbackSite == CUPTI_API_EXIT) {
        if (function == outermost.function && call->correlationId == outermost.correlation) {
            if (function->waits)
                cupti_flush_if_due();
            outermost.function = NULL;
            host->end_call();
        }
    } else if (!outermost.function) {
        outermost.function = function;
        outermost.correlation = call->correlationId;
        outermost.launch = host->begin_call(&function->function);
        remember(call->correlationId, outermost.launch);
        /* The times of a context's work are kept in its memory until a flush. */
        if (function->ends_context)
            cupti_flush();
        else if (function->may_end_context)
            cupti_flush_if_due();
    } else if (function->launches && call->correlationId != outermost.correlation) {
        remember(call->correlationId, outermost.launch);
    }
}
