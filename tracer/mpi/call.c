#include "tracer/mpi/call.h"

#include "tracer/core/call_path.h"

bool calls_overlap;

int on_plain(struct call *call)
{
    return call_forward(call);
}

RARELY static uint32_t define_routine(const struct function *function)
{
    KEEPING_ERRNO;
    pthread_mutex_lock(&recorder.definitions);
    if (!function->state->routine)
        STORE(function->state->routine, recorder_add_routine(function->name + 1));
    pthread_mutex_unlock(&recorder.definitions);
    return function->state->routine;
}

bool call_begin(struct call *call, uint64_t now, unsigned traits)
{
    struct recording_thread *thread = call->thread = thread_current();
    if (UNLIKELY(!thread))
        return false;
    uint32_t routine = LOAD(call->function->state->routine);
    if (UNLIKELY(!routine))
        routine = define_routine(call->function);
    thread_enter(thread, now, routine,
                 call_path_find(thread, (struct path_query){call->return_address, call->arguments}),
                 traits);
    return true;
}

bool call_start(struct call *call)
{
    if (UNLIKELY(this_thread.inside || !LOAD(recorder.active)))
        return false;
    this_thread.inside = true;
    if (call_begin(call, clock_ticks(), call->function->flags & TRAITS))
        return true;
    return this_thread.inside = false;
}

void call_end(struct recording_thread *const *thread)
{
    thread_leave(*thread);
    this_thread.inside = false;
}

int call_record(struct call *call, call_handler *handler)
{
    if (!call_start(call))
        return call_forward(call);
    CALL_SCOPE(call);
    return handler(call);
}

__attribute__((noinline)) int call_intercept(word *arguments, const struct function *function,
                                             unsigned profiling_name, uintptr_t return_address)
{
    struct destination *destination = &function->state->next[profiling_name];
    struct call call = {arguments, function, LOAD(destination->permanent), return_address, NULL};
    if (UNLIKELY(!call.next)) {
        const char *name = function->name + !profiling_name;
        struct route route = forwarding_route(destination, name, return_address);
        if (!route.function) {
            recorder_warn("%s was called, but no MPI library in this process has it", name);
            return abi.unsupported;
        }
        call.next = route.function;
        if (!route.is_recorded)
            return call_forward(&call);
    }
    return UNLIKELY(function->flags & ALWAYS) ? function->handler(&call)
                                              : call_record(&call, function->handler);
}
