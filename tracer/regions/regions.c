#include "tracer/regions/regions.h"

#include "common/loader.h"
#include "common/names.h"
#include "common/text.h"
#include "formats/model/routine.h"
#include "tracer/core/thread.h"

#include <fnmatch.h>

#define MOST_REGIONS 20000U
#define MOST_REMEMBERED 60000U
#define MAX_REGION_DEPTH 1024U
#define LONGEST_NAME 500

/* Under recorder.definitions. */
static struct names region_names;
static id_array routine_of_name;
static bool too_many;

static uint32_t define(const char *given)
{
    char name[LONGEST_NAME + 1];
    TEXT_PRINT(name, "%s%s", routine_region_prefix(given), given);
    pthread_mutex_lock(&recorder.definitions);
    uint32_t id = region_names.count < MOST_REGIONS ? names_add(&region_names, name)
                                                    : names_find(&region_names, name),
             routine = 0;
    if (id != NO_ID && ARRAY_EXTEND(&routine_of_name, (size_t)id + 1)) {
        if (!routine_of_name.items[id])
            routine_of_name.items[id] = recorder_add_routine(name);
        routine = routine_of_name.items[id];
    } else if (!too_many) {
        too_many = true;
        recorder_note(JOURNAL_WARNING, "only the first %u region names are recorded", MOST_REGIONS);
    }
    pthread_mutex_unlock(&recorder.definitions);
    return routine;
}

/* thread->regions caches the routine + 1, under two hashes of a name or a function's address. */
static uint32_t remember(struct recording_thread *thread, uint64_t a, uint64_t b, uint32_t routine)
{
    if (thread->regions.count < MOST_REMEMBERED)
        map_put(&thread->regions, a, b, (uint64_t)routine + 1);
    return routine;
}

bool region_begin(struct recording_thread *thread, uint64_t now, uint32_t routine, uint32_t site)
{
    if (thread->open_regions.count == MAX_REGION_DEPTH ||
        !ARRAY_RESERVE(&thread->open_regions, thread->open_regions.count + 1)) {
        thread->lost_depth++;
        return false;
    }
    thread_mark(thread, now, STEP_ENTER, routine, site);
    thread->open_regions.items[thread->open_regions.count++] = routine;
    return true;
}

void region_end(struct recording_thread *thread, uint32_t routine)
{
    id_array *open = &thread->open_regions;
    size_t depth = open->count;
    if (thread->lost_depth) {
        thread->lost_depth--;
        return;
    }
    while (depth > 0 && open->items[depth - 1] != routine)
        depth--;
    for (; depth > 0 && open->count >= depth; open->count--)
        thread_mark(thread, clock_ticks(), STEP_LEAVE, *ARRAY_LAST(open), 0);
}

static struct recording_thread *take_thread(void)
{
    if (!LOAD(recorder.active) || this_thread.inside || recorder.settings.summary)
        return NULL;
    this_thread.inside = true;
    struct recording_thread *thread = thread_current();
    this_thread.inside = thread != NULL;
    return thread;
}

static void mark(struct recording_thread *thread, uint32_t routine, bool begins)
{
    if (routine && begins)
        region_begin(thread, clock_ticks(), routine, 0);
    else if (routine)
        region_end(thread, routine);
    this_thread.inside = false;
}

uint32_t region_routine(struct recording_thread *thread, const char *name)
{
    uint64_t a = 0, b = 1;
    for (size_t i = 0; i < LONGEST_NAME && name[i]; i++) {
        a = (a ^ (uint8_t)name[i]) * 0x100000001B3U;
        b = (b + (uint8_t)name[i]) * 0x9E3779B97F4A7C15U;
    }
    uint64_t known = map_get(&thread->regions, a, b | 1);
    return known ? (uint32_t)known - 1 : remember(thread, a, b | 1, define(name));
}

void poptrace_region_v1(const char *name, int begins)
{
    struct recording_thread *thread = name && *name ? take_thread() : NULL;
    if (!thread)
        return;
    KEEPING_ERRNO;
    mark(thread, region_routine(thread, name), begins);
}

/* Applies --functions. The last pattern that matches decides. If none does, the function is
 * recorded only if the list starts with an exclusion. */
static bool is_wanted(const char *name)
{
    const char *list = recorder.settings.functions;
    bool wanted = *list == '!';
    while (*list) {
        char pattern[LONGEST_NAME + 1];
        size_t length = strcspn(list, ",");
        TEXT_PRINT(pattern, "%.*s", (int)length, list);
        if (fnmatch(pattern + (*pattern == '!'), name, 0) == 0)
            wanted = *pattern != '!';
        list += length + strspn(list + length, ", ");
    }
    return wanted;
}

static void mark_function(void *function, bool begins)
{
    struct recording_thread *thread = recorder.settings.functions ? take_thread() : NULL;
    if (!thread)
        return;
    KEEPING_ERRNO;
    uint32_t routine = (uint32_t)map_get(&thread->regions, (uintptr_t)function, 0) - 1;
    if (routine == NO_ID) {
        char name[LONGEST_NAME + 1];
        function_name((uintptr_t)function, name, sizeof name);
        routine = remember(thread, (uintptr_t)function, 0, is_wanted(name) ? define(name) : 0);
    }
    mark(thread, routine, begins);
}

/* Calls the hook of the same name in the next library, so that another tool keeps working. */
static void forward(void (**next)(void *, void *), const char *name, void *function, void *caller)
{
    void (*found)(void *, void *) = LOAD(*next);
    if (UNLIKELY(!found) && LOAD_FUNCTION(found, RTLD_NEXT, name))
        STORE(*next, found);
    if (found)
        found(function, caller);
}

void __cyg_profile_func_enter(void *function, void *caller)
{
    static void (*next)(void *, void *);
    forward(&next, __func__, function, caller);
    mark_function(function, true);
}

void __cyg_profile_func_exit(void *function, void *caller)
{
    static void (*next)(void *, void *);
    mark_function(function, false);
    forward(&next, __func__, function, caller);
}

/* Open regions are left when recording is switched off and entered again after, to stay paired. */
static void leave_all(struct recording_thread *thread, uint64_t ticks)
{
    for (size_t i = thread->open_regions.count; i-- > 0 && !thread->stream.tail->overflowed;)
        thread_write(thread, STEP_LEAVE | thread->open_regions.items[i] << 8, 0, ticks, ticks);
}

static void enter_all(struct recording_thread *thread, uint64_t ticks)
{
    for (size_t i = 0; i < thread->open_regions.count && !thread->stream.tail->overflowed; i++)
        thread_write(thread, STEP_ENTER | thread->open_regions.items[i] << 8, 0, ticks, ticks);
}

const struct source regions_source = {.switch_off = leave_all, .switch_on = enter_all};
