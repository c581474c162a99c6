/* Remembers the sizes of freed datatypes. A call's bytes are computed after it returns, and by then
 * another thread may have freed its type. */
#include "tracer/mpi/call.h"

#include <errno.h>

#define MOST_REMEMBERED 50000U

enum { FREED_AT, SIZE };

uint64_t type_freed_ticks;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map freed; /* (handle, FREED_AT) to ticks, and (handle, SIZE) to bytes + 1 */

/* It is a local call, and is not recorded. */
int on_type_free(struct call *call)
{
    int64_t size = 0;
    word type = calls_overlap && LOAD(recorder.active) && !this_thread.inside && pointer_at(call, 0)
                    ? handle_at(pointer_at(call, 0), 0)
                    : 0;
    if (!type || type == abi.type_null)
        return call_forward(call);
    int saved_errno = errno;
    this_thread.inside = true;
    if (mpi.Type_size_x(type, &size) == 0 && size >= 0) {
        pthread_mutex_lock(&lock);
        uint64_t now = clock_ticks();
        if (freed.count >= MOST_REMEMBERED)
            map_clear(&freed);
        map_put(&freed, type, SIZE, (uint64_t)size + 1);
        map_put(&freed, type, FREED_AT, now);
        STORE(type_freed_ticks, now);
        pthread_mutex_unlock(&lock);
    }
    this_thread.inside = false;
    errno = saved_errno;
    return call_forward(call);
}

/* A handle that was freed before the call began has since been given to another type. */
bool type_was_freed(word type, int64_t *size)
{
    uint64_t since = this_thread.self->enter_ticks;
    if (LOAD(type_freed_ticks) < since)
        return false;
    pthread_mutex_lock(&lock);
    bool was = map_get(&freed, handle_of(type), FREED_AT) >= since;
    *size = (int64_t)map_get(&freed, handle_of(type), SIZE) - 1;
    pthread_mutex_unlock(&lock);
    return was;
}
