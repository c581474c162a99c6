/* Finds the call path of an MPI call, an OpenMP construct or a wait: the application's frames above
 * it, without those of MPI's language bindings.
 *
 * Unwinding takes microseconds. But it shows where on the stack each return address lay, and a
 * function's frame has the same size at every call. So a thread keeps a tree of the paths that it
 * has unwound, and afterwards only reads those words to find its way through it. */
#ifndef TRACER_CORE_CALL_PATH_H
#define TRACER_CORE_CALL_PATH_H

#include "tracer/core/code_map.h"
#include "tracer/core/thread.h"

struct path_node {
    const uintptr_t *slot;        /* the word that tells where the path goes on; NULL at its end */
    uintptr_t last_word;          /* what was there last time, */
    struct path_node *last_child; /* and the node for that */
    uint32_t site;                /* NO_ID unless the path ends here, without a graft */
    struct graft *graft;          /* see call_path.c */
    struct path_node *older;      /* links all nodes of the thread */
};

/* `code` is the return address of the call, and `frame` any fixed place in the stack frame of the
 * function that it called. Together with the depth they choose the root of the tree. */
struct path_query {
    uintptr_t code;
    const uintptr_t *frame;
    bool is_whole; /* as deep as a sample, and not as --call-depth */
    /* Of file I/O. Its path begins above the libraries that do the I/O. A signal handler may make
     * such a call, and there a path that is not known yet stays unknown. */
    bool is_io;
};

/* Has the loader bind the unwinder's functions now. Binding saves all vector registers on the
 * stack, for which a thread with a small one may have no room. */
void call_path_prepare(void);

/* Whether the caller runs in a signal handler. That may have interrupted malloc, and so must
 * neither allocate nor wait for a thread that does. It takes microseconds. */
bool call_path_is_in_handler(void);

uint32_t call_path_find_slowly(struct recording_thread *thread, struct path_query query);

/* The count of unloads is in the key, so that a plug-in is not taken for the one before it. */
static inline uint64_t call_path_root_key(struct path_query query)
{
    return ((uintptr_t)query.frame | query.is_whole) ^ (uint64_t)LOAD(code_unloads) << 47;
}

static inline struct recent_path *call_path_recent(struct recording_thread *thread, uintptr_t code)
{
    return &thread->paths.recent[code / 4 % RECENT_PATHS];
}

/* The path's site, or 0 if it is unknown. A word is read only once those below it have matched,
 * which shows that its frame is there. */
__attribute__((no_sanitize("address"))) static inline uint32_t
call_path_find(struct recording_thread *thread, struct path_query query)
{
    const struct recent_path *recent = call_path_recent(thread, query.code);
    if (UNLIKELY(recent->code != query.code || recent->key != call_path_root_key(query)))
        return call_path_find_slowly(thread, query);
    const struct path_node *node = recent->root;
    while (node->slot && *node->slot == node->last_word)
        node = node->last_child;
    return UNLIKELY(node->site == NO_ID) ? call_path_find_slowly(thread, query) : node->site;
}

/* For when the thread ends, as the next one has another stack. */
void call_path_forget(struct recording_thread *thread);

#endif
