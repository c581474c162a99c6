#include "tracer/mpi/call.h"

#include "tracer/core/sites.h"

#include <errno.h>

bool calls_overlap;

int on_plain(struct call *call)
{
    return call_forward(call);
}

__attribute__((noinline)) static uint32_t define_routine(struct function *function)
{
    int cause = errno;
    pthread_mutex_lock(&recorder.definitions);
    if (!function->routine)
        STORE(function->routine, recorder_add_routine(function->name + 1));
    pthread_mutex_unlock(&recorder.definitions);
    errno = cause;
    return function->routine;
}

__attribute__((always_inline)) static inline bool begin(struct call *call, uint64_t now,
                                                        unsigned traits)
{
    struct recording_thread *thread = call->thread = thread_current();
    if (UNLIKELY(!thread))
        return false;
    uint32_t routine = LOAD(call->function->routine);
    if (UNLIKELY(!routine))
        routine = define_routine(call->function);
    thread_enter(thread, now, routine, site_find(thread, call->return_address, call->arguments),
                 traits);
    return true;
}

bool call_begin(struct call *call, uint64_t now, unsigned traits)
{
    return begin(call, now, traits);
}

/* Also runs when an error handler throws a C++ exception through the call. */
static inline void end(struct call *const *scope)
{
    if ((*scope)->thread)
        thread_leave((*scope)->thread);
    this_thread.inside = false;
}

static inline int record(struct call *call, call_handler *handler)
{
    if (this_thread.inside || UNLIKELY(!LOAD(recorder.active)))
        return call_forward(call);
    this_thread.inside = true;
    struct call *scope __attribute__((cleanup(end))) = call;
    return begin(scope, clock_ticks(), call->function->flags & TRAITS) ? handler(call)
                                                                       : call_forward(call);
}

int call_record(struct call *call, call_handler *handler)
{
    return record(call, handler);
}

__attribute__((noinline)) static void *resolve(struct function *function, unsigned profiling_name)
{
    int cause = errno;
    const char *name = function->name + !profiling_name;
    void *next = library_next_symbol(name);
    STORE(function->next[profiling_name], next);
    if (!next)
        recorder_say("%s was called, but no MPI library in this process has it", name);
    errno = cause;
    return next;
}

int call_intercept(word *arguments, struct function *function, unsigned profiling_name,
                   uintptr_t return_address)
{
    struct call call = {arguments, function, LOAD(function->next[profiling_name]), return_address,
                        NULL};
    if (UNLIKELY(!call.next) && !(call.next = resolve(function, profiling_name)))
        return abi.unsupported;
    return UNLIKELY(function->flags & ALWAYS) ? function->handler(&call)
                                              : record(&call, function->handler);
}
