#include "tracer/core/code_map.h"

#include "common/text.h"
#include "tracer/core/modules.h"
#include "tracer/core/thread.h"
#include "tracer/core/wrapping.h"

#include <fnmatch.h>

enum { MOST_RANGES = 4096 };

uint32_t code_unloads;

static struct code_range ranges[MOST_RANGES];
static size_t range_count;
static struct module_changes mapped;

/* A module is known by the size of its build id, that id, and its name. */
static struct names modules;
static id_array journal_ids; /* + 1 */
static uint32_t defined_count;

static enum code_kind kind_of(const struct module *module)
{
    static const struct {
        const char *pattern;
        enum code_kind kind;
    } known[] = {{"libpoptrace[.-]*", CODE_RECORDER},
                 {"libomp[.-]*", CODE_OPENMP},
                 {"libiomp5[.-]*", CODE_OPENMP},
                 {"libgomp[.-]*", CODE_OPENMP},
                 {"libpython[0-9]*", CODE_PYTHON},
                 {"python[0-9]*", CODE_PYTHON},
                 {"python", CODE_PYTHON},
                 {"libc.so*", CODE_LIBC},
                 {"libc-[0-9]*", CODE_LIBC},
                 {"libpthread[.-]*", CODE_LIBC},
                 {"libgfortran[.-]*", CODE_IO},
                 {"libifcore*", CODE_IO},
                 {"libflang*", CODE_IO},
                 {"libnvf.*", CODE_IO},
                 {"libstdc++.*", CODE_IO},
                 {"libc++.*", CODE_IO},
                 {"libhdf5*", CODE_IO},
                 {"libnetcdf*", CODE_IO},
                 {"libpnetcdf*", CODE_IO},
                 {"libadios*", CODE_IO},
                 {"libcgns*", CODE_IO},
                 {"libsilo*", CODE_IO},
                 {"libz.*", CODE_IO},
                 {"libOpenCL[.-]*", CODE_DEVICE},
                 {"libcuda.*", CODE_DEVICE},
                 {"libcudart[.-]*", CODE_DEVICE},
                 {"libcupti[.-]*", CODE_DEVICE}};
    static char path[PATH_MAX];
    if (!*module->name)
        module_path(module, path);
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (fnmatch(known[i].pattern, path_name(*module->name ? module->name : path), 0) == 0)
            return known[i].kind;
    return module_is_of_mpi(module)           ? CODE_MPI
           : strstr(module->name, "/mpi4py/") ? CODE_MPI4PY
                                              : CODE_PLAIN;
}

static uint32_t number_of(const struct module *module)
{
    byte_array key = {0};
    bool built = bytes_append(&key, &module->id.size, sizeof module->id.size) &&
                 bytes_append(&key, module->id.bytes, module->id.size) &&
                 bytes_append(&key, module->name, strlen(module->name));
    uint32_t number = built ? names_add_bytes(&modules, key.items, key.count) : NO_ID;
    ARRAY_FREE(&key);
    return number;
}

__attribute__((no_sanitize("thread"))) static bool add_range(void *context,
                                                             const struct module *module)
{
    size_t *count = context;
    struct code_range range = {UINTPTR_MAX, 0, module->bias, 0, number_of(module), kind_of(module)};
    for (size_t i = 0; i < module->segment_count; i++) {
        const ElfW(Phdr) *segment = &module->segments[i];
        uintptr_t start = module->bias + segment->p_vaddr;
        if (segment->p_type == PT_GNU_EH_FRAME)
            range.unwind_table = start;
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
            range.from = MINIMUM(range.from, start);
            range.to = MAXIMUM(range.to, start + segment->p_memsz);
        }
    }
    if (range.module != NO_ID && range.from < range.to)
        ranges[(*count)++] = range;
    return *count == MOST_RANGES;
}

static void list_modules(void)
{
    struct module_changes now = modules_changes();
    if (now.loads == mapped.loads && now.unloads == mapped.unloads)
        return;
    size_t count = 0;
    modules_visit(add_range, &count);
    STORE(range_count, count);
    if (now.unloads != mapped.unloads)
        __atomic_add_fetch(&code_unloads, 1, __ATOMIC_RELAXED);
    mapped = now;
}

struct refreshing {
    int wait_s;
    code_map_action *action;
    void *context;
    bool is_done;
};

/* It is called for the first module, with the loader's lock held, which the same thread may take
 * again. */
static bool refresh_under_lock(void *context, const struct module *first UNUSED)
{
    struct refreshing *refreshing = context;
    refreshing->is_done = recorder_lock_definitions(refreshing->wait_s);
    if (refreshing->is_done) {
        list_modules();
        if (refreshing->action)
            refreshing->action(refreshing->context);
        pthread_mutex_unlock(&recorder.definitions);
    }
    return true;
}

bool code_map_refresh(int wait_s, code_map_action *action, void *context)
{
    struct refreshing refreshing = {wait_s, action, context, false};
    modules_visit(refresh_under_lock, &refreshing);
    return refreshing.is_done;
}

__attribute__((no_sanitize("thread"))) bool code_map_find(uintptr_t address,
                                                          struct code_range *range)
{
    for (size_t i = 0, count = LOAD(range_count); i < count; i++) {
        if (address >= ranges[i].from && address < ranges[i].to) {
            *range = ranges[i];
            return true;
        }
    }
    return false;
}

/* `path` is static, as the calling thread's stack may be small. */
uint32_t code_map_define(uint32_t number)
{
    static char path[PATH_MAX];
    if (!ARRAY_EXTEND(&journal_ids, (size_t)number + 1))
        return NO_ID;
    if (!journal_ids.items[number]) {
        const size_t *id_size = (const void *)names_text(&modules, number);
        const char *id = (const char *)(id_size + 1);
        module_path(&(struct module){.name = id + *id_size}, path);
        if (journal_append_held(&recorder.journal, CHUNK_MODULE, (uint32_t)*id_size, id, *id_size,
                                path))
            journal_ids.items[number] = ++defined_count;
    }
    return journal_ids.items[number] - 1;
}

uint64_t code_map_hash(uint32_t module)
{
    return bytes_hash(names_text(&modules, module), names_size(&modules, module));
}

static WRAPPED_NEXT(dlclose);

/* Another plug-in may soon lie at the same address. So the samples so far get their names first,
 * and all call paths are found anew afterwards. */
EXPORT int dlclose(void *handle)
{
    bool is_watched = LOAD(recorder.active) && !this_thread.inside;
    if (is_watched) {
        KEEPING_ERRNO;
        WITHOUT_CANCELLING;
        this_thread.inside = true;
        SOURCES_CALL(before_unload);
        this_thread.inside = false;
    }
    int result = next_dlclose()(handle);
    if (is_watched) {
        KEEPING_ERRNO;
        this_thread.inside = true;
        code_map_refresh(WAIT_FOR_EVER, NULL, NULL);
        this_thread.inside = false;
    }
    return result;
}
