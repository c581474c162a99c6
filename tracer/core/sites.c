#include "tracer/core/sites.h"

#include "common/names.h"
#include "common/text.h"
#include "tracer/core/modules.h"
#include "tracer/core/python.h"

#include <unwind.h>

/* Further sites are left unknown. Only a program that generates code has so many. */
#define MOST_SITES 50000U

/* Under recorder.definitions. */
static struct map site_of_address;
static struct names modules, site_texts;
static id_array site_of_text_id;
static uint32_t site_count;

void site_remember(struct recording_thread *thread, uint64_t a, uint64_t b, uint64_t value)
{
    if (thread->sites.count < MOST_SITES)
        map_put(&thread->sites, a, b, value);
}

/* Under recorder.definitions. `path` is static, as the calling thread's stack may be small. */
static uint32_t define_module(const struct module *module)
{
    static char path[PATH_MAX];
    size_t known = modules.count;
    module_path(module, path);
    uint32_t id = names_add(&modules, path);
    if (id == known)
        journal_append(&recorder.journal, CHUNK_MODULE, (uint32_t)module->id.size, module->id.bytes,
                       module->id.size, path);
    return id;
}

static uint32_t site_at(uintptr_t address, const struct module *module)
{
    pthread_mutex_lock(&recorder.definitions);
    uint32_t site = (uint32_t)map_get(&site_of_address, address, 0);
    uint32_t module_id = !site && site_count < MOST_SITES ? define_module(module) : NO_ID;
    uint64_t offset = address - module->bias;
    if (module_id != NO_ID &&
        journal_append(&recorder.journal, CHUNK_SITE, module_id, &offset, sizeof offset, NULL)) {
        map_put(&site_of_address, address, 0, site = ++site_count);
        uint64_t module_hash = text_hash(names_text(&modules, module_id)) +
                               bytes_hash(module->id.bytes, module->id.size);
        STORE(recorder.sites_hash, recorder.sites_hash + hash_pair(module_hash, offset));
    }
    pthread_mutex_unlock(&recorder.definitions);
    return site;
}

uint32_t site_of_text(const char *text)
{
    pthread_mutex_lock(&recorder.definitions);
    uint32_t id = site_count < MOST_SITES ? names_add(&site_texts, text) : NO_ID, site = 0;
    if (id != NO_ID && ARRAY_EXTEND(&site_of_text_id, (size_t)id + 1)) {
        if (!site_of_text_id.items[id] &&
            journal_append(&recorder.journal, CHUNK_SITE_TEXT, 0, NULL, 0, text))
            site_of_text_id.items[id] = ++site_count;
        site = site_of_text_id.items[id];
    }
    pthread_mutex_unlock(&recorder.definitions);
    return site;
}

struct caller {
    uintptr_t address, stack;
    struct module module;
    bool found;
};

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *frame, void *context)
{
    struct caller *caller = context;
    caller->address = _Unwind_GetIP(frame);
    caller->stack = _Unwind_GetCFA(frame);
    if (!module_find(caller->address, &caller->module))
        return _URC_END_OF_STACK;
    caller->found = !module_is_of_mpi(&caller->module);
    return caller->found ? _URC_END_OF_STACK : _URC_NO_REASON;
}

/* Unwinding is slow, but the frames of a binding have the same size at every call. So one unwind
 * finds the distance, in words, from our frame up to the application's return address, and later
 * calls just read the word at that distance. It is trusted only if an unwind has found the same
 * address there before. Several bindings may call us from one place, so three distances are
 * kept. */
enum { DISTANCE_BITS = 16, DISTANCES = 3, DISTANCE_MASK = (1 << DISTANCE_BITS) - 1 };

static uint64_t slot_key(uintptr_t return_address, uint64_t distance)
{
    return return_address ^ distance << (64 - DISTANCE_BITS);
}

__attribute__((no_sanitize("address"))) static uint32_t
site_by_unwinding(struct recording_thread *thread, uintptr_t return_address, const uintptr_t *frame,
                  uint64_t known)
{
    struct caller caller = {0};
    _Unwind_Backtrace(visit_frame, &caller);
    if (!caller.found)
        return 0;
    uint32_t site = site_at(caller.address, &caller.module);
    uint64_t distance = (caller.stack - (uintptr_t)frame) / sizeof *frame - 1;
    if (distance > DISTANCE_MASK)
        return site;
    while (distance > 0 && frame[distance] != caller.address)
        distance--;
    bool is_new = distance > 0;
    for (int i = 0; i < DISTANCES; i++)
        is_new &= (known >> i * DISTANCE_BITS & DISTANCE_MASK) != distance;
    if (is_new)
        site_remember(thread, return_address, 0,
                      SITE_IN_BINDING | ((known << DISTANCE_BITS | distance) &
                                         ((UINT64_C(1) << DISTANCES * DISTANCE_BITS) - 1)));
    site_remember(thread, slot_key(return_address, distance), caller.address, (uint64_t)site + 1);
    if ((uintptr_t)(frame + distance) > (uintptr_t)thread->highest_slot)
        thread->highest_slot = frame + distance;
    return site;
}

__attribute__((no_sanitize("address"))) static uint64_t
site_by_known_distance(const struct recording_thread *thread, uintptr_t return_address,
                       const uintptr_t *frame, uint64_t known)
{
    for (int i = 0; i < DISTANCES; i++) {
        uint64_t distance = known >> i * DISTANCE_BITS & DISTANCE_MASK;
        /* Nothing is read above what an unwind has shown to be this thread's stack. */
        if (!distance || (uintptr_t)(frame + distance) > (uintptr_t)thread->highest_slot ||
            !frame[distance])
            continue;
        uint64_t site =
            map_get(&thread->sites, slot_key(return_address, distance), frame[distance]);
        if (site)
            return site;
    }
    return 0;
}

static uint64_t classify(uintptr_t return_address)
{
    struct module module;
    if (recorder.settings.summary || !module_find(return_address, &module))
        return 1;
    if (strstr(module.name, "/mpi4py/") && python_is_available())
        return SITE_IN_PYTHON;
    return module_is_of_mpi(&module) ? SITE_IN_BINDING
                                     : (uint64_t)site_at(return_address, &module) + 1;
}

__attribute__((noinline)) uint32_t
site_find_slowly(struct recording_thread *thread, uintptr_t return_address, const uintptr_t *frame)
{
    uint64_t known = map_get(&thread->sites, return_address, 0);
    if (known - 1 <= UINT32_MAX) {
        *site_recent(thread, return_address) =
            (struct recent_site){return_address, (uint32_t)(known - 1)};
        return (uint32_t)(known - 1);
    }
    uint64_t recalled =
        known & SITE_IN_BINDING ? site_by_known_distance(thread, return_address, frame, known) : 0;
    if (recalled)
        return (uint32_t)recalled - 1;
    KEEPING_ERRNO;
    if (!known) {
        known = classify(return_address);
        site_remember(thread, return_address, 0, known);
    }
    uint32_t site = known & SITE_IN_BINDING
                        ? site_by_unwinding(thread, return_address, frame, known)
                    : known & SITE_IN_PYTHON ? python_site(thread)
                                             : (uint32_t)known - 1;
    return site;
}
