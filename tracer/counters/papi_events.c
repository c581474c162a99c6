#include "tracer/counters/papi_events.h"

#include "common/formula_files.h"
#include "common/loader.h"
#include "common/names.h"
#include "common/text.h"
#include "formats/model/counter_names.h"
#include "tracer/core/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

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

#if HAVE_PAPI
#include <papi.h>

static struct {
    __typeof__(PAPI_library_init) *library_init;
    __typeof__(PAPI_create_eventset) *create_eventset;
    __typeof__(PAPI_add_named_event) *add_named_event;
    __typeof__(PAPI_start) *start;
    __typeof__(PAPI_read) *read;
    __typeof__(PAPI_thread_init) *thread_init;
    __typeof__(PAPI_query_named_event) *query_named_event;
    __typeof__(PAPI_stop) *stop;
    __typeof__(PAPI_cleanup_eventset) *cleanup_eventset;
    __typeof__(PAPI_destroy_eventset) *destroy_eventset;
    __typeof__(PAPI_unregister_thread) *unregister_thread;
    __typeof__(PAPI_strerror) *strerror;
} papi;

static struct names opened;
static size_t opened_count;

#define BIND(name) LOAD_FUNCTION(papi.name, library, "PAPI_" #name)

static const char *explain(int code)
{
    const char *text = papi.strerror(code);
    return text ? text : "PAPI gives no reason";
}

/* Each event of each thread takes a descriptor, which the application may need. So events are
 * opened only while no more than 1/PART of `ulimit -n` would be in use. */
enum { MAIN_THREAD_PART = 2, WORKER_PART = 8 };

static bool has_spare_descriptors(unsigned part, size_t wanted)
{
    struct rlimit limit;
    int lowest = open("/", O_PATH | O_CLOEXEC);
    if (lowest >= 0)
        close(lowest);
    return lowest >= 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
           (size_t)lowest + wanted <= limit.rlim_cur / part;
}

static bool load(int *event_set, struct error *error)
{
    /* A thread can run one event set, and the application's comes first. */
    if (dlsym(RTLD_DEFAULT, "PAPI_library_init"))
        return FAIL(error, "the application uses PAPI itself");
    if (!has_spare_descriptors(MAIN_THREAD_PART, 0))
        return FAIL(error, "the application has too few descriptors to spare (raise ulimit -n)");
    void *library = dlopen(PAPI_SONAME, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        library = dlopen(PAPI_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!library || !BIND(library_init) || !BIND(create_eventset) || !BIND(add_named_event) ||
        !BIND(start) || !BIND(read) || !BIND(strerror) || !BIND(thread_init) ||
        !BIND(query_named_event) || !BIND(stop) || !BIND(cleanup_eventset) ||
        !BIND(destroy_eventset) || !BIND(unregister_thread))
        return FAIL(error, "PAPI (%s) cannot be loaded", PAPI_SONAME);
    int code = papi.library_init(PAPI_VER_CURRENT);
    *event_set = PAPI_NULL;
    if (code != PAPI_VER_CURRENT || (code = papi.thread_init(pthread_self)) != PAPI_OK ||
        (code = papi.create_eventset(event_set)) != PAPI_OK)
        return FAIL(error, "PAPI does not start: %s", explain(code));
    return true;
}

struct choice {
    char key[64], list[2048];
};

/* Takes the first formula line for this set of which PAPI knows every event. */
static bool consider(void *context, const struct formula_line *line, struct error *error UNUSED)
{
    struct choice *choice = context;
    char events[sizeof choice->list], *rest;
    bool known = line->number && !*choice->list && strcmp(line->name, choice->key) == 0 &&
                 TEXT_PRINT(events, "%s", line->value);
    for (const char *name = known ? strtok_r(events, ", ", &rest) : NULL; name;
         name = strtok_r(NULL, ", ", &rest))
        known &= papi.query_named_event(name) == PAPI_OK;
    if (known)
        TEXT_PRINT(choice->list, "%s%s",
                   has_hardware_counters(&(struct error){""}) ? COUNTER_INSTRUCTIONS
                       " " COUNTER_CYCLES " "
                                                              : "",
                   line->value);
    return true;
}

static bool choose_events(const char *set, struct choice *choice, struct error *error)
{
    Dl_info library;
    char folder[PATH_MAX];
    path_folder(folder, dladdr(&recorder, &library) ? library.dli_fname : PKGLIBDIR "/.");
    TEXT_PRINT(choice->key, "%s events", set);
    return formula_files_read(folder, PKGLIBDIR, consider, choice, error) &&
           (*choice->list ||
            FAIL(error, "no formula file has %s that this processor counts", choice->key));
}

static size_t open_events(char *list, size_t most, int *event_set, struct error *error)
{
    struct choice choice = {"", ""};
    /* The name of an event has a capital or a colon, and that of a set has neither. */
    bool is_set = strspn(list, "abcdefghijklmnopqrstuvwxyz0123456789_") == strlen(list);
    if (!load(event_set, error) ||
        (is_set && papi.query_named_event(list) != PAPI_OK && !choose_events(list, &choice, error)))
        return 0;
    list = *choice.list ? choice.list : list;
    const char *names[MAX_COUNTERS];
    size_t count = 0;
    char *rest;
    for (const char *name = strtok_r(list, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest)) {
        int code = count < most ? papi.add_named_event(*event_set, name) : PAPI_ECOUNT;
        struct error earlier = *error;
        if (code == PAPI_OK)
            names[count++] = name;
        else
            error_set(error, "%s%s%s (%s)", earlier.text,
                      earlier.text[0] ? ", " : "PAPI cannot open ", name, explain(code));
    }
    int code = count ? papi.start(*event_set) : PAPI_OK;
    if (code != PAPI_OK) {
        error_set(error, "PAPI cannot start its counters: %s", explain(code));
        return 0;
    }
    for (size_t i = 0; i < count; i++) {
        journal_append(&recorder.journal, CHUNK_COUNTER, 0, NULL, 0, names[i]);
        names_add(&opened, names[i]);
    }
    opened_count = count;
    return count;
}

void papi_events_close(int event_set)
{
    long long values[MAX_COUNTERS];
    papi.stop(event_set, values);
    papi.cleanup_eventset(event_set);
    papi.destroy_eventset(&event_set);
    papi.unregister_thread();
}

static bool open_same_events(int *event_set)
{
    *event_set = PAPI_NULL;
    bool added = opened.count == opened_count && papi.create_eventset(event_set) == PAPI_OK;
    for (size_t i = 0; added && i < opened.count; i++)
        added = papi.add_named_event(*event_set, names_text(&opened, i)) == PAPI_OK;
    if (added && papi.start(*event_set) == PAPI_OK)
        return true;
    papi_events_close(*event_set);
    return false;
}

bool papi_events_open_again(int *event_set)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool warned;
    pthread_mutex_lock(&lock);
    bool spare = has_spare_descriptors(WORKER_PART, opened_count),
         started = spare && open_same_events(event_set);
    if (!started && !warned)
        recorder_note(JOURNAL_WARNING, "some threads have no counters: %s",
                      spare ? "PAPI could not start them"
                            : "they would take descriptors that the application may need (raise "
                              "ulimit -n)");
    warned |= !started;
    pthread_mutex_unlock(&lock);
    return started;
}

bool papi_events_read(int event_set, uint64_t *values)
{
    return papi.read(event_set, (long long *)values) == PAPI_OK;
}
#else
static size_t open_events(char *list UNUSED, size_t most UNUSED, int *event_set UNUSED,
                          struct error *error)
{
    error_set(error, "poptrace was built without PAPI");
    return 0;
}

bool papi_events_open_again(int *event_set UNUSED)
{
    return false;
}

void papi_events_close(int event_set UNUSED)
{
}

bool papi_events_read(int event_set UNUSED, uint64_t *values UNUSED)
{
    return false;
}
#endif

size_t papi_events_open(const char *list, size_t most, int *event_set)
{
    struct error error = {""};
    char *names = strdup(list ? list : COUNTER_INSTRUCTIONS "," COUNTER_CYCLES);
    size_t count = names && (list || has_hardware_counters(&error))
                       ? open_events(names, most, event_set, &error)
                       : 0;
    free(names);
    if (list && error.text[0] && recorder.rank == 0)
        recorder_warn("%s; recording goes on without", error.text);
    if (error.text[0])
        recorder_note(JOURNAL_NO_COUNTERS, "%s", error.text);
    else if (list)
        recorder_note(JOURNAL_NO_COUNTERS, "--counters named others");
    return count;
}
