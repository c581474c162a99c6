#include "tracer/mpi/requests.h"

/* A program that never waits for its small sends must not fill the memory. */
#define DEEPEST_STACK 4096U

struct entry {
    struct request request;
    uint64_t serial;
    uint32_t older, depth;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map newest;           /* (handle, space) to entry */
static ARRAY(struct entry) entries; /* 0 is none */
static uint32_t free_entry, last_id;
static uint64_t last_serial;

/* A thread takes many ids at once. Its own then follow each other, so that its calls repeat in the
 * journal. What a summary has in their place is in formats/journal/sums.h. */
uint32_t request_new_id(struct recording_thread *thread)
{
    enum { IDS_AT_ONCE = 4096 };
    if (UNLIKELY(thread->next_request == thread->requests_end)) {
        if (recorder.settings.summary)
            return MAXIMUM(thread->stream.tail->call_routine, 1);
        thread->next_request = __atomic_fetch_add(&last_id, IDS_AT_ONCE, __ATOMIC_RELAXED);
        thread->requests_end = thread->next_request + IDS_AT_ONCE;
        thread->next_request += !thread->next_request;
    }
    return thread->next_request++;
}

uint64_t requests_serial(void)
{
    return LOAD(last_serial);
}

static inline void copy_request(struct request *to, const volatile struct request *from)
{
    op_copy(&to->op, &from->op);
    to->send_id = from->send_id;
    to->persistent = from->persistent;
    to->active = from->active;
    to->cancelled = from->cancelled;
    to->file = from->file;
    to->envelope_known = from->envelope_known;
}

bool request_add(enum request_space space, word handle, const struct request *request)
{
    TABLE_LOCKED(&lock);
    struct map_entry *top = map_place(&newest, handle, space);
    if (UNLIKELY(!top))
        return false;
    uint32_t older = (uint32_t)top->value, depth = older ? entries.items[older].depth + 1 : 0,
             index = free_entry;
    if (UNLIKELY(depth >= DEEPEST_STACK))
        return false;
    if (index)
        free_entry = entries.items[index].older;
    else if (ARRAY_EXTEND(&entries, MAXIMUM(entries.count, 1) + 1))
        index = (uint32_t)entries.count - 1;
    else
        return false;
    STORE(last_serial, last_serial + 1);
    struct entry *entry = &entries.items[index];
    copy_request(&entry->request, request);
    entry->serial = last_serial;
    entry->older = older;
    entry->depth = depth;
    map_fill(&newest, top, index);
    return true;
}

bool request_take(enum request_space space, word handle, uint64_t serial, bool frees,
                  struct request *request)
{
    TABLE_LOCKED(&lock);
    struct map_entry *top = map_find(&newest, handle, space);
    uint32_t index = top ? (uint32_t)top->value : 0, newer = 0;
    for (; index && UNLIKELY(entries.items[index].serial > serial);
         index = entries.items[index].older)
        newer = index;
    if (!index)
        return false;
    struct entry *entry = &entries.items[index];
    copy_request(request, &entry->request);
    entry->request.active = false;
    if (request->persistent && !frees)
        return true;
    if (newer)
        entries.items[newer].older = entry->older;
    else if (entry->older)
        top->value = entry->older;
    else
        map_remove(&newest, top);
    entry->older = free_entry;
    free_entry = index;
    return true;
}

static struct request *find(word handle)
{
    uint64_t index = map_get(&newest, handle, SPACE_REQUEST);
    return index ? &entries.items[index].request : NULL;
}

bool request_deactivate(word handle, struct request *request)
{
    TABLE_LOCKED(&lock);
    struct request *found = find(handle);
    if (found) {
        *request = *found;
        found->active = false;
    }
    return found != NULL;
}

bool request_start(struct recording_thread *thread, word handle, struct request *request)
{
    TABLE_LOCKED(&lock);
    struct request *found = find(handle);
    if (!found || !found->persistent)
        return false;
    found->active = true;
    found->cancelled = false;
    found->op.request = request_new_id(thread);
    *request = *found;
    return true;
}

void request_cancel(word handle)
{
    TABLE_LOCKED(&lock);
    struct request *found = find(handle);
    if (found)
        found->cancelled = true;
}

void request_record_post(struct recording_thread *thread, const struct request *request)
{
    const struct op *op = &request->op;
    if (op->kind == OP_SEND)
        thread_op(thread, op);
    else if (op->kind != OP_NONE)
        thread_op(
            thread,
            &(struct op){.kind = op->kind, .mode = op->mode | MODE_OPEN, .request = op->request});
}

void request_issue(struct call *call, struct request *request)
{
    unsigned flags = call->function->flags;
    if (!(flags & (IMMEDIATE | PERSISTENT))) {
        thread_op(call->thread, &request->op);
        return;
    }
    request->persistent = flags & PERSISTENT;
    request->active = !request->persistent;
    request->op.request = request->active ? request_new_id(call->thread) : 0;
    if (UNLIKELY(!request_add(SPACE_REQUEST, last_handle(call), request)) && request->active) {
        /* The stack is full: thousands share this handle, so it was complete at once. */
        request->op.request = 0;
        request->op.mode |= request->op.kind == OP_SEND ? MODE_DETACHED : 0;
        if (request->op.kind != OP_RECV)
            thread_op(call->thread, &request->op);
    } else if (request->active) {
        request_record_post(call->thread, request);
    }
}
