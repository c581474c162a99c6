#include "tracer/core/call_path.h"

#include "tracer/core/python.h"
#include "tracer/core/sites.h"

#include <unwind.h>

/* A thread forgets its paths when it has more nodes, as in deep recursion or with arrays on the
 * stack. */
enum { MOST_NODES = 1 << 15 };

/* The frames of bindings and runtimes that may come before the application's. */
enum { MOST_INNER_FRAMES = 16, MOST_LEVELS = MOST_INNER_FRAMES + MOST_CALL_DEPTH + 4 };

/* A path that ends in the Python interpreter goes on in Python's own frames. One that ends in the
 * OpenMP runtime goes on where the parallel region began, which a worker's stack does not show.
 * Neither can be told from return addresses, so such a path keeps its frames, to be grafted on the
 * other part. */
struct graft {
    enum code_kind kind; /* CODE_PYTHON or CODE_OPENMP */
    uint64_t last_base;  /* + 1 */
    uint32_t last_site;
    size_t count;
    struct path_frame frames[];
};

/* All of it is used under recorder.definitions, as the calling thread's stack may be small. */
static struct unwinding {
    struct path_query query;
    size_t depth;
    const uintptr_t *slots[MOST_LEVELS];
    size_t slot_count, levels;
    struct path_frame frames[MOST_CALL_DEPTH + 4];
    size_t count;
    enum code_kind ends_in; /* CODE_PLAIN unless it needs a graft */
    bool has_found_code, is_cut;
} unwinding;

/* A return address lies just below the stack pointer of the call, or on ARM further down, where it
 * may also be signed in its top bits. */
__attribute__((no_sanitize("address"))) static const uintptr_t *
find_slot(const uintptr_t *above, const uintptr_t *floor, uintptr_t address)
{
    enum { MOST_WORDS = 1 << 17 };
    if (above - floor > MOST_WORDS)
        floor = above - MOST_WORDS;
    while (above-- > floor)
        if ((*above ^ address) << 16 == 0)
            return above;
    return NULL;
}

/* False at the end of the path. */
static bool take_frame(uintptr_t address, uintptr_t function)
{
    struct unwinding *walk = &unwinding;
    struct path_frame frame = sites_frame_at(address, function);
    bool does_io = walk->query.is_io && (frame.kind == CODE_LIBC || frame.kind == CODE_IO),
         is_inner =
             frame.kind == CODE_RECORDER ||
             (!walk->count && (frame.kind == CODE_MPI || frame.kind == CODE_DEVICE || does_io));
    if (frame.kind == CODE_PYTHON || (frame.kind == CODE_MPI4PY && !walk->count))
        walk->ends_in = CODE_PYTHON;
    else if (!is_inner && (frame.kind != CODE_OPENMP || !walk->count))
        walk->frames[walk->count++] = frame;
    if (frame.kind == CODE_OPENMP)
        walk->ends_in = CODE_OPENMP;
    if (walk->ends_in != CODE_PLAIN || walk->count < walk->depth)
        return walk->ends_in == CODE_PLAIN;
    /* A few more frames show whether the last ones only start the program. */
    const struct path_frame *last = &walk->frames[walk->depth - 1];
    return walk->count < walk->depth + 4 &&
           (last->kind == CODE_LIBC || (walk->depth > 1 && last[-1].kind == CODE_LIBC));
}

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *context, void *unused UNUSED)
{
    struct unwinding *walk = &unwinding;
    uintptr_t address = _Unwind_GetIP(context);
    const uintptr_t *above = (const uintptr_t *)_Unwind_GetCFA(context),
                    *floor = walk->slot_count ? walk->slots[walk->slot_count - 1] + 1
                                              : walk->query.frame;
    if (!address || (above <= walk->query.frame && !walk->levels))
        return _URC_NO_REASON;
    const uintptr_t *slot = find_slot(above, floor, address);
    bool is_code = !walk->has_found_code && address == walk->query.code;
    walk->has_found_code |= is_code;
    /* The key of the root stands for the first word, if that is the code's. */
    if (slot && !(is_code && !walk->levels))
        walk->slots[walk->slot_count++] = slot;
    walk->is_cut =
        (!slot && !is_code) ||
        (walk->has_found_code && !take_frame(address, _Unwind_GetRegionStart(context))) ||
        ++walk->levels == (walk->has_found_code ? MOST_LEVELS : MOST_INNER_FRAMES);
    return walk->is_cut ? _URC_END_OF_STACK : _URC_NO_REASON;
}

static _Unwind_Reason_Code skip_frame(struct _Unwind_Context *context, void *unused UNUSED)
{
    return _Unwind_GetIP(context) && _Unwind_GetCFA(context) && _Unwind_GetRegionStart(context)
               ? _URC_NO_REASON
               : _URC_END_OF_STACK;
}

/* A frame that a signal has interrupted is at an instruction, and not after a call. */
static _Unwind_Reason_Code stop_at_signal(struct _Unwind_Context *context, void *is_interrupted)
{
    return _Unwind_GetIPInfo(context, is_interrupted) && !*(int *)is_interrupted
               ? _URC_NO_REASON
               : _URC_END_OF_STACK;
}

bool call_path_is_in_handler(void)
{
    int is_interrupted = 0;
    _Unwind_Backtrace(stop_at_signal, &is_interrupted);
    return is_interrupted;
}

void call_path_prepare(void)
{
    _Unwind_Backtrace(skip_frame, NULL);
    call_path_is_in_handler();
}

static void unwind(struct path_query query)
{
    struct unwinding *walk = &unwinding;
    *walk =
        (struct unwinding){query, query.is_whole ? MOST_CALL_DEPTH : recorder.settings.call_depth};
    _Unwind_Backtrace(visit_frame, NULL);
    if (!walk->has_found_code) {
        /* The OpenMP runtime may name a place that is on another thread's stack. */
        take_frame(query.code, (uintptr_t)_Unwind_FindEnclosingFunction((void *)query.code));
        walk->ends_in = CODE_OPENMP;
        walk->slot_count = 0;
    } else if (!walk->is_cut) {
        size_t kept = sites_drop_start_up(walk->frames, walk->count);
        walk->slot_count -= MINIMUM(walk->count - kept, walk->slot_count);
        walk->count = kept;
    }
    walk->count = MINIMUM(walk->count, walk->depth);
}

/* A step may name the site at once, so it goes to the file now. */
static uint32_t define(const struct path_frame *frames, size_t count, bool is_whole, uint32_t base)
{
    uint32_t site = sites_define(base, frames, count, is_whole ? SITE_CALLER : SITE_CALL);
    return sites_save() && (is_whole || journal_write_held(&recorder.journal)) ? site : 0;
}

void call_path_forget(struct recording_thread *thread)
{
    struct known_paths *paths = &thread->paths;
    for (struct path_node *node = paths->newest, *older; node; node = older) {
        older = node->older;
        free(node->graft);
        free(node);
    }
    map_free(&paths->index);
    *paths = (struct known_paths){0};
}

/* paths->index has the roots by (code, key), the other nodes by (parent, word), and the sites of
 * grafted paths by (graft, base). */
static struct path_node *child_of(const struct known_paths *paths, uint64_t a, uint64_t b)
{
    return (struct path_node *)map_get(&paths->index, a, b);
}

static struct path_node *add_node(struct known_paths *paths, uint64_t a, uint64_t b)
{
    struct path_node *node = calloc(1, sizeof *node);
    if (!node || !map_put(&paths->index, a, b, (uintptr_t)node)) {
        free(node);
        return NULL;
    }
    node->older = paths->newest;
    return paths->newest = node;
}

static void end_path(struct path_node *node, struct path_query query)
{
    const struct unwinding *walk = &unwinding;
    if (walk->ends_in == CODE_PLAIN) {
        node->site = define(walk->frames, walk->count, query.is_whole, 0);
    } else if ((node->graft = malloc(sizeof *node->graft + walk->count * sizeof *walk->frames))) {
        *node->graft = (struct graft){.kind = walk->ends_in, .count = walk->count};
        memcpy(node->graft->frames, walk->frames, walk->count * sizeof *walk->frames);
        node->site = NO_ID;
    }
}

/* Adds the path that has just been unwound, and gives its end. Where a frame has changed its size,
 * the node that is there already would read another word, and so is replaced. */
__attribute__((no_sanitize("address"))) static struct path_node *add_path(struct known_paths *paths,
                                                                          struct path_query query)
{
    struct path_node *parent = NULL;
    for (size_t level = 0;; level++) {
        uint64_t a = parent ? (uintptr_t)parent : query.code,
                 b = parent ? *parent->slot : call_path_root_key(query);
        const uintptr_t *slot = level < unwinding.slot_count ? unwinding.slots[level] : NULL;
        struct path_node *node = child_of(paths, a, b);
        if ((!node || !slot || node->slot != slot) && !(node = add_node(paths, a, b)))
            return NULL;
        if (parent) {
            parent->last_word = b;
            parent->last_child = node;
        }
        if (!slot)
            return node;
        node->slot = slot;
        node->site = NO_ID;
        parent = node;
    }
}

struct learning {
    struct recording_thread *thread;
    struct path_query query;
    struct path_node *end;
};

static void unwind_and_add(void *context)
{
    struct learning *learning = context;
    unwind(learning->query);
    if ((learning->end = add_path(&learning->thread->paths, learning->query)))
        end_path(learning->end, learning->query);
    else
        call_path_forget(learning->thread);
}

/* A summary has no call sites, so there every path ends at once. */
static struct path_node *learn(struct recording_thread *thread, struct path_query query)
{
    KEEPING_ERRNO;
    if (query.is_io && call_path_is_in_handler())
        return NULL;
    if (thread->paths.index.count > MOST_NODES)
        call_path_forget(thread);
    if (recorder.settings.summary)
        return add_node(&thread->paths, query.code, call_path_root_key(query));
    *call_path_recent(thread, query.code) = (struct recent_path){0};
    struct learning learning = {thread, query, NULL};
    code_map_refresh(WAIT_FOR_EVER, unwind_and_add, &learning);
    return learning.end;
}

static uint32_t site_of_graft(struct recording_thread *thread, struct graft *graft,
                              struct path_query query)
{
    bool is_whole = query.is_whole;
    struct python_path python;
    python.count = python.named = 0;
    size_t depth = is_whole ? MOST_CALL_DEPTH : recorder.settings.call_depth;
    if (graft->kind == CODE_PYTHON)
        python_path_read(&python, depth - MINIMUM(graft->count, depth), graft->count == 0);
    uint32_t base = graft->kind == CODE_PYTHON ? 0
                    : is_whole                 ? thread->team.whole
                                               : thread->team.site;
    uint64_t key = (graft->kind == CODE_PYTHON ? python.hash : base) + 1;
    if (key == graft->last_base)
        return graft->last_site;
    uint64_t known = map_get(&thread->paths.index, (uintptr_t)graft, key);
    if (!known && query.is_io && call_path_is_in_handler())
        return 0;
    if (!known) {
        KEEPING_ERRNO;
        static struct path_frame frames[2 * MOST_CALL_DEPTH];
        pthread_mutex_lock(&recorder.definitions);
        memcpy(frames, graft->frames, graft->count * sizeof *frames);
        size_t count = graft->count + python_path_name(&python, frames + graft->count);
        known = (uint64_t)define(frames, count, is_whole, base) + 1;
        pthread_mutex_unlock(&recorder.definitions);
        map_put(&thread->paths.index, (uintptr_t)graft, key, known);
    }
    graft->last_base = key;
    return graft->last_site = (uint32_t)known - 1;
}

__attribute__((noinline, no_sanitize("address"))) uint32_t
call_path_find_slowly(struct recording_thread *thread, struct path_query query)
{
    uint64_t key = call_path_root_key(query);
    struct path_node *node = child_of(&thread->paths, query.code, key);
    if (node)
        *call_path_recent(thread, query.code) = (struct recent_path){query.code, key, node};
    while (node && node->slot) {
        uintptr_t word = *node->slot;
        struct path_node *child = word == node->last_word
                                      ? node->last_child
                                      : child_of(&thread->paths, (uintptr_t)node, word);
        if (child) {
            node->last_word = word;
            node->last_child = child;
        }
        node = child;
    }
    node = node ? node : learn(thread, query);
    return !node ? 0 : node->graft ? site_of_graft(thread, node->graft, query) : node->site;
}
