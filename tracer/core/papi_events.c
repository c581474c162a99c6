#include "tracer/core/papi_events.h"

#include "formats/base/loader.h"
#include "formats/base/text.h"
#include "formats/model/counter_names.h"
#include "tracer/core/recorder.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#if HAVE_PAPI
#include <papi.h>

static struct {
    __typeof__(PAPI_library_init) *library_init;
    __typeof__(PAPI_create_eventset) *create_eventset;
    __typeof__(PAPI_add_named_event) *add_named_event;
    __typeof__(PAPI_start) *start;
    __typeof__(PAPI_read) *read;
    __typeof__(PAPI_strerror) *strerror;
} papi;

static int event_set = PAPI_NULL;

#define BIND(name) LOAD_FUNCTION(papi.name, library, "PAPI_" #name)

static const char *explain(int code)
{
    const char *text = papi.strerror(code);
    return text ? text : "PAPI gives no reason";
}

static bool load(struct error *error)
{
    /* A thread can run one event set, and the application's comes first. */
    if (dlsym(RTLD_DEFAULT, "PAPI_library_init"))
        return FAIL(error, "the application uses PAPI itself");
    void *library = dlopen(PAPI_SONAME, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        library = dlopen(PAPI_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!library || !BIND(library_init) || !BIND(create_eventset) || !BIND(add_named_event) ||
        !BIND(start) || !BIND(read) || !BIND(strerror))
        return FAIL(error, "PAPI (%s) cannot be loaded", PAPI_SONAME);
    int code = papi.library_init(PAPI_VER_CURRENT);
    if (code != PAPI_VER_CURRENT || (code = papi.create_eventset(&event_set)) != PAPI_OK)
        return FAIL(error, "PAPI does not start: %s", explain(code));
    return true;
}

static size_t open_events(char *list, size_t most, struct error *error)
{
    if (!load(error))
        return 0;
    const char *names[MAX_COUNTERS];
    size_t count = 0;
    char *rest;
    for (const char *name = strtok_r(list, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest)) {
        int code = count < most ? papi.add_named_event(event_set, name) : PAPI_ECOUNT;
        struct error earlier = *error;
        if (code == PAPI_OK)
            names[count++] = name;
        else
            error_set(error, "%s%s%s (%s)", earlier.text,
                      earlier.text[0] ? ", " : "PAPI cannot open ", name, explain(code));
    }
    int code = count ? papi.start(event_set) : PAPI_OK;
    if (code != PAPI_OK) {
        error_set(error, "PAPI cannot start its counters: %s", explain(code));
        return 0;
    }
    for (size_t i = 0; i < count; i++)
        journal_append(&recorder.journal, CHUNK_COUNTER, 0, NULL, 0, names[i]);
    return count;
}

bool papi_events_read(uint64_t *values)
{
    return papi.read(event_set, (long long *)values) == PAPI_OK;
}
#else
static size_t open_events(char *list, size_t most, struct error *error)
{
    (void)list, (void)most;
    error_set(error, "poptrace was built without PAPI");
    return 0;
}

bool papi_events_read(uint64_t *values)
{
    (void)values;
    return false;
}
#endif

/* Asking the kernel takes microseconds, starting PAPI in vain many milliseconds. */
static bool has_hardware_counters(struct error *error)
{
    struct perf_event_attr event = {.type = PERF_TYPE_HARDWARE,
                                    .size = sizeof event,
                                    .config = PERF_COUNT_HW_INSTRUCTIONS,
                                    .disabled = 1,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
    long fd = syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd >= 0)
        return close((int)fd) == 0;
    if (errno == EACCES || errno == EPERM)
        return FAIL(error, "the kernel does not allow them (see kernel.perf_event_paranoid)");
    return FAIL(error, "the machine has no hardware counters");
}

size_t papi_events_open(const char *list, size_t most)
{
    struct error error = {""};
    char *names = strdup(list ? list : COUNTER_INSTRUCTIONS "," COUNTER_CYCLES);
    size_t count =
        names && (list || has_hardware_counters(&error)) ? open_events(names, most, &error) : 0;
    free(names);
    if (list && error.text[0] && recorder.rank == 0)
        recorder_say("%s; recording goes on without", error.text);
    if (error.text[0])
        recorder_note(JOURNAL_NO_COUNTERS, "%s", error.text);
    else if (list)
        recorder_note(JOURNAL_NO_COUNTERS, "--counters named others");
    return count;
}
