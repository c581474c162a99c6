/* One intercepted call, and the handlers that record it. A handler forwards the call, and if that
 * succeeds, adds the ops that say what it did. It reads no argument that the standard lets be
 * invalid. A list in parentheses above a handler gives its call's arguments. */
#ifndef TRACER_MPI_CALL_H
#define TRACER_MPI_CALL_H

#include "tracer/core/thread.h"
#include "tracer/mpi/forwarding.h"
#include "tracer/mpi/library.h"

enum { FEW_ARGUMENTS = 6, SEVERAL_ARGUMENTS = 7, MOST_ARGUMENTS = 13 };

/* The low bits are enum call_trait. */
enum function_flag {
    TRAITS = 15,
    WIDE = 16,       /* counts are MPI_Count */
    IMMEDIATE = 32,  /* the last argument takes a request */
    PERSISTENT = 64, /* likewise, and the request starts later */
    ALWAYS = 128,    /* the handler runs for nested calls too, and times the call itself */
};

struct call;
typedef int call_handler(struct call *call);

struct function_state {
    uint32_t routine;           /* in the journal; 0 until it is first called */
    struct destination next[2]; /* of MPI_X and of PMPI_X */
};

struct function {
    const char *name;
    call_handler *handler;
    struct function_state *state;
    uint8_t count; /* of arguments */
    uint8_t flags;
    uint8_t variant; /* for the handler: see their declarations below */
};

struct call {
    word *arguments;
    const struct function *function;
    void *next;
    uintptr_t return_address;
    struct recording_thread *thread;
};

/* Passing more words than a function takes is harmless under every 64-bit calling convention. */
static inline int call_forward(const struct call *call)
{
    const word *a = call->arguments;
    if (call->function->count <= FEW_ARGUMENTS) {
        int (*few)(word, word, word, word, word, word);
        memcpy(&few, &call->next, sizeof few);
        return few(a[0], a[1], a[2], a[3], a[4], a[5]);
    }
    if (call->function->count <= SEVERAL_ARGUMENTS) {
        int (*several)(word, word, word, word, word, word, word);
        memcpy(&several, &call->next, sizeof several);
        return several(a[0], a[1], a[2], a[3], a[4], a[5], a[6]);
    }
    int (*many)(word, word, word, word, word, word, word, word, word, word, word, word, word);
    memcpy(&many, &call->next, sizeof many);
    return many(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12]);
}

static inline int int_at(const struct call *call, size_t index)
{
    return (int)call->arguments[index];
}

static inline void *pointer_at(const struct call *call, size_t index)
{
    return (void *)call->arguments[index];
}

static inline int64_t count_at(const struct call *call, size_t index)
{
    return call->function->flags & WIDE ? (int64_t)call->arguments[index] : int_at(call, index);
}

/* From types.c: when any datatype was last freed, and the size of one that another thread has freed
 * during this call. */
extern uint64_t type_freed_ticks;
bool type_was_freed(word type, int64_t *size);

/* The size of `count` items. Use it only after the call has succeeded, which shows that the type is
 * valid. With a count of zero it need not be. */
static inline uint64_t bytes_of(int64_t count, word type)
{
    int64_t size = 0;
    if (count <= 0 || handle_of(type) == abi.type_null)
        return 0;
    bool known = (UNLIKELY(LOAD(type_freed_ticks)) && type_was_freed(type, &size)) ||
                 mpi.Type_size_x(type, &size) == 0;
    return known && size > 0 ? (uint64_t)count * (uint64_t)size : 0;
}

/* bytes_of the count at that position and the type after it. */
static inline uint64_t bytes_at(const struct call *call, size_t index)
{
    return bytes_of(count_at(call, index), call->arguments[index + 1]);
}

/* The handle that the call left where its last argument points. */
static inline word last_handle(const struct call *call)
{
    return handle_at(pointer_at(call, call->function->count - 1U), 0);
}

/* Whether several threads may be in MPI at once, so that the tables need their locks. */
extern bool calls_overlap;

static inline void table_lock(pthread_mutex_t *lock)
{
    if (calls_overlap)
        pthread_mutex_lock(lock);
}

static inline void table_unlock(pthread_mutex_t *lock)
{
    if (calls_overlap)
        pthread_mutex_unlock(lock);
}

static inline void table_unlock_at_end(pthread_mutex_t *const *lock)
{
    table_unlock(*lock);
}

/* table_lock until the end of the block. */
#define TABLE_LOCKED(lock)                                                                         \
    __attribute__((cleanup(table_unlock_at_end), unused)) pthread_mutex_t *const held =            \
        (table_lock(lock), lock)

/* False if the call is nested or nothing is recorded. Otherwise call_end must follow. */
bool call_start(struct call *call);
void call_end(struct recording_thread *const *thread);

/* Calls call_end on leaving the block, even by a C++ exception from an error handler. */
#define CALL_SCOPE(call)                                                                           \
    struct recording_thread *scope __attribute__((cleanup(call_end), unused)) = (call)->thread

int call_intercept(word *arguments, const struct function *function, unsigned profiling_name,
                   uintptr_t return_address);

/* Records the call around `handler`, unless it is nested or nothing is recorded. */
int call_record(struct call *call, call_handler *handler);

/* Like call_start, for a caller that has set this_thread.inside itself and will call thread_leave.
 * False if the thread cannot record. */
bool call_begin(struct call *call, uint64_t now, unsigned traits);

call_handler on_plain;

/* lifecycle.c */
call_handler on_init, on_finalize, on_session_finalize, on_abort, on_pcontrol;
enum { INIT_SESSION = 1 };

/* messages.c */
call_handler on_send, on_recv, on_sendrecv, on_probe, on_matched_recv, on_partitioned, on_ready;
enum { READY_ONE, READY_RANGE, READY_LIST };
enum { SENDRECV_REPLACE = 1 };
enum { PROBE_POLLS = 1, PROBE_MATCHES = 2 };

/* completions.c */
call_handler on_complete_one, on_complete_all, on_complete_any, on_complete_some, on_start,
    on_cancel, on_request_free;
enum { COMPLETION_KEEPS = 1 }; /* it frees no request; a single one is passed by value */

/* collectives.c; the variant is an enum collective, with this for the neighbourhood form */
call_handler on_collective;
enum { NEIGHBOURS = 0x80 };

/* creations.c; the variant of on_spawn is the position of the parent, that of on_create_from_group
 * the position of the tag, and that of on_release one of these */
enum handle_kind { HANDLE_COMM, HANDLE_WINDOW, HANDLE_FILE };
call_handler on_duplicate, on_derive, on_spawn, on_create_group, on_create_from_group,
    on_create_intercomm, on_release;

/* types.c */
call_handler on_type_free;

/* access.c */
call_handler on_window_or_file, on_window_sync, on_epoch, on_one_sided, on_file_access;
enum { EPOCH_POST, EPOCH_START, EPOCH_COMPLETE, EPOCH_WAIT };
/* The variant of on_one_sided and on_file_access: the position of the count, or 0 for none, plus
 * these flags. With ACCESS_SINGLE it is the position of the type of a single item. */
enum { ACCESS_POSITION = 15, ACCESS_COLLECTIVE = 16, ACCESS_SINGLE = 32 };

#endif
