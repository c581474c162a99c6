#include "tracer/devices/calls.h"

#include "tracer/core/call_path.h"
#include "tracer/regions/regions.h"

static _Thread_local struct {
    bool was_inside;
    struct launch launch;
    uint32_t routine; /* 0 unless a region was begun */
} call __attribute__((tls_model("initial-exec")));

/* A thread that the recorder does not know may be one of the runtime's, which run callbacks. To
 * give it a stream would make the run look hybrid. */
static struct recording_thread *known_thread(void)
{
    if (!LOAD(recorder.active) || recorder.settings.summary)
        return NULL;
    return this_thread.followed ? thread_current() : this_thread.self;
}

RARELY static uint32_t define(struct runtime_function *function)
{
    pthread_mutex_lock(&recorder.definitions);
    if (!function->routine)
        STORE(function->routine, recorder_add_routine(function->name));
    pthread_mutex_unlock(&recorder.definitions);
    return function->routine;
}

static bool is_switched_on(uint64_t now)
{
    return !LOAD(recorder.switched_off) && !LOAD(recorder.journal.failure) &&
           now >= recorder.start_ticks && now < recorder.stop_ticks;
}

/* An MPI library may copy from a device. The launch is then the MPI call. */
static struct launch launch_within_call(uint64_t now)
{
    const struct recording_thread *thread = this_thread.self;
    if (!thread || thread->off || !thread->stream.tail->call_ticks)
        return (struct launch){.is_wanted = is_switched_on(now)};
    return (struct launch){thread->stream.tail->call_ticks, thread->stream.tail->call_site,
                           thread->stream.thread, true};
}

static struct launch begin_outermost(struct runtime_function *function, uintptr_t caller)
{
    KEEPING_ERRNO;
    call.was_inside = this_thread.inside;
    this_thread.inside = true;
    call.routine = 0;
    if (!LOAD(recorder.active))
        return (struct launch){0};
    uint64_t now = clock_ticks();
    if (call.was_inside)
        return launch_within_call(now);
    struct recording_thread *thread = known_thread();
    if (thread && !(call.routine = LOAD(function->routine)))
        call.routine = define(function);
    if (!thread || !call.routine)
        return (struct launch){.is_wanted = is_switched_on(now)};
    uint32_t site =
        function->has_site ? call_path_find(thread, (struct path_query){caller, &caller}) : 0;
    if (!region_begin(thread, now, call.routine, site) || thread->off)
        return (struct launch){.is_wanted = !thread->off};
    return (struct launch){thread->enter_ticks, site, thread->stream.thread, true};
}

struct launch calls_begin(struct runtime_function *function)
{
    if (this_thread.runtime_depth++ == 0)
        call.launch = begin_outermost(function, (uintptr_t)__builtin_return_address(0));
    return call.launch;
}

void calls_end(void)
{
    if (this_thread.runtime_depth > 1) {
        this_thread.runtime_depth--;
        return;
    }
    KEEPING_ERRNO;
    if (call.routine && LOAD(recorder.active))
        region_end(this_thread.self, call.routine);
    this_thread.runtime_depth = 0;
    this_thread.inside = call.was_inside;
}

bool calls_is_in_runtime(void)
{
    return this_thread.runtime_depth > 0;
}

uint32_t calls_begin_region(const char *name)
{
    if (this_thread.inside || !name || !*name)
        return 0;
    KEEPING_ERRNO;
    this_thread.inside = true;
    struct recording_thread *thread = known_thread();
    uint32_t routine = thread ? region_routine(thread, name) : 0;
    if (routine)
        region_begin(thread, clock_ticks(), routine, 0);
    this_thread.inside = false;
    return routine;
}

void calls_end_region(uint32_t region)
{
    if (!region || this_thread.inside || !this_thread.self || !LOAD(recorder.active))
        return;
    KEEPING_ERRNO;
    this_thread.inside = true;
    region_end(this_thread.self, region);
    this_thread.inside = false;
}
