#include "tracer/counters/papi_events.h"

#include "common/loader.h"
#include "common/names.h"
#include "tracer/core/recorder.h"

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

static bool is_loaded;
static struct error why_not_loaded;

#define BIND(name) LOAD_FUNCTION(papi.name, library, "PAPI_" #name)

static const char *explain(int code)
{
    const char *text = papi.strerror(code);
    return text ? text : "PAPI gives no reason";
}

static bool load(struct error *error)
{
    void *library = dlopen(PAPI_SONAME, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        library = dlopen(PAPI_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!library || !BIND(library_init) || !BIND(create_eventset) || !BIND(add_named_event) ||
        !BIND(start) || !BIND(read) || !BIND(strerror) || !BIND(thread_init) ||
        !BIND(query_named_event) || !BIND(stop) || !BIND(cleanup_eventset) ||
        !BIND(destroy_eventset) || !BIND(unregister_thread))
        return FAIL(error, "PAPI (%s) cannot be loaded", PAPI_SONAME);
    int code = papi.library_init(PAPI_VER_CURRENT);
    if (code != PAPI_VER_CURRENT || (code = papi.thread_init(pthread_self)) != PAPI_OK)
        return FAIL(error, "PAPI does not start: %s", explain(code));
    return true;
}

void papi_load(void)
{
    is_loaded = load(&why_not_loaded);
}

bool papi_knows(const char *name)
{
    /* PAPI keeps a name that libpfm4 could not encode, and accepts it the next time. */
    static struct names unknown;
    if (!is_loaded || names_find(&unknown, name) != NO_ID)
        return false;
    if (papi.query_named_event(name) == PAPI_OK)
        return true;
    names_add(&unknown, name);
    return false;
}

bool papi_events_open(struct papi_events *events, const struct event_list *list,
                      struct error *error)
{
    int code = PAPI_OK;
    *events = (struct papi_events){.event_set = PAPI_NULL};
    for (size_t i = 0; code == PAPI_OK && i < list->count; i++) {
        const char *name = list->items[i].name;
        if (list->items[i].way != THROUGH_PAPI)
            continue;
        if (!is_loaded)
            return FAIL(error, "%s", why_not_loaded.text);
        /* Making the set registers the thread. Without that, a query for a name crashes. */
        if (events->count++ || (code = papi.create_eventset(&events->event_set)) == PAPI_OK)
            code = papi_knows(name) ? papi.add_named_event(events->event_set, name) : PAPI_ENOEVNT;
    }
    if (!events->count || (code == PAPI_OK && (code = papi.start(events->event_set)) == PAPI_OK))
        return true;
    papi_events_close(events);
    return FAIL(error, "PAPI: %s", explain(code));
}

void papi_events_close(struct papi_events *events)
{
    long long values[MAX_COUNTERS];
    if (!events->count)
        return;
    papi.stop(events->event_set, values);
    papi.cleanup_eventset(events->event_set);
    papi.destroy_eventset(&events->event_set);
    events->count = 0;
}

bool papi_events_read(const struct papi_events *events, uint64_t *values)
{
    return !events->count || papi.read(events->event_set, (long long *)values) == PAPI_OK;
}

void papi_forget_thread(void)
{
    papi.unregister_thread();
}
#else
void papi_load(void)
{
}

bool papi_knows(const char *name UNUSED)
{
    return false;
}

bool papi_events_open(struct papi_events *events, const struct event_list *list,
                      struct error *error)
{
    events->count = 0;
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].way == THROUGH_PAPI)
            return FAIL(error, "poptrace was built without PAPI");
    return true;
}

void papi_events_close(struct papi_events *events UNUSED)
{
}

bool papi_events_read(const struct papi_events *events UNUSED, uint64_t *values UNUSED)
{
    return true;
}

void papi_forget_thread(void)
{
}
#endif
