#include "tracer/mpi/requests.h"

/* A program that never waits for its small sends must not fill the memory. */
#define DEEPEST_STACK 4096U

struct entry {
    word handle;
    uint32_t space;
    uint32_t depth;     /* of the entries below it in its handle's stack */
    struct entry *next; /* the newest entry of the bucket's next handle, or the next free entry */
    struct entry *older;
    uint64_t serial;
    struct request request;
};

enum { FIRST_BUCKET_BITS = 8, ENTRIES_AT_ONCE = 64 };

/* A hash table with chains, whose entries never move. That takes half the instructions of a struct
 * map beside an array, which matters as most calls add or remove an entry. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry *first_buckets[1 << FIRST_BUCKET_BITS], **buckets = first_buckets;
static unsigned bucket_shift = 64 - FIRST_BUCKET_BITS;
static struct entry *free_entries;
static size_t entry_count; /* free ones too */
static uint32_t last_id;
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

/* The link to the handle's newest entry, or the null link at the end of its bucket. */
static inline struct entry **find_link(enum request_space space, word handle)
{
    struct entry **link = &buckets[handle * 0x9E3779B97F4A7C15U >> bucket_shift];
    while (*link && UNLIKELY((*link)->handle != handle || (*link)->space != space))
        link = &(*link)->next;
    return link;
}

/* If memory runs out, the chains just get longer. */
static void double_buckets(void)
{
    size_t count = (size_t)1 << (64 - bucket_shift);
    struct entry **old = buckets, **doubled = calloc(2 * count, sizeof(struct entry *));
    if (!doubled)
        return;
    buckets = doubled;
    bucket_shift--;
    for (size_t i = 0; i < count; i++) {
        for (struct entry *entry = old[i], *next; entry; entry = next) {
            next = entry->next;
            entry->next = NULL;
            *find_link(entry->space, entry->handle) = entry;
        }
    }
    if (old != first_buckets)
        free(old);
}

RARELY static bool add_free_entries(void)
{
    KEEPING_ERRNO;
    struct entry *entries = free_entries = calloc(ENTRIES_AT_ONCE, sizeof *entries);
    if (!entries)
        return false;
    for (size_t i = 1; i < ENTRIES_AT_ONCE; i++)
        entries[i - 1].next = &entries[i];
    entry_count += ENTRIES_AT_ONCE;
    if (2 * entry_count > (size_t)1 << (64 - bucket_shift))
        double_buckets();
    return true;
}

/* Field by field, so that a request that was just built can go straight from registers. */
static inline void copy_request(struct request *to, const struct request *from)
{
    to->op.kind = from->op.kind;
    to->op.mode = from->op.mode;
    to->op.collective = from->op.collective;
    to->op.request = from->op.request;
    to->op.comm = from->op.comm;
    to->op.peer = from->op.peer;
    to->op.bytes = from->op.bytes;
    to->op.tag = from->op.tag;
    to->send_id = from->send_id;
    to->partitions = from->partitions;
    to->ready = from->ready;
    to->persistent = from->persistent;
    to->active = from->active;
    to->cancelled = from->cancelled;
    to->file = from->file;
    to->envelope_known = from->envelope_known;
}

bool request_add(enum request_space space, word handle, const struct request *request)
{
    TABLE_LOCKED(&lock);
    if (UNLIKELY(!free_entries) && !add_free_entries())
        return false;
    struct entry **link = find_link(space, handle), *older = *link, *entry = free_entries;
    if (older && UNLIKELY(older->depth + 1 >= DEEPEST_STACK))
        return false;
    free_entries = entry->next;
    STORE(last_serial, last_serial + 1);
    entry->handle = handle;
    entry->space = space;
    entry->depth = older ? older->depth + 1 : 0;
    entry->next = older ? older->next : NULL;
    entry->older = older;
    entry->serial = last_serial;
    copy_request(&entry->request, request);
    *link = entry;
    return true;
}

bool request_take(enum request_space space, word handle, uint64_t serial, bool frees,
                  struct request *request)
{
    TABLE_LOCKED(&lock);
    struct entry **link = find_link(space, handle), *entry = *link, *newer = NULL;
    for (; entry && UNLIKELY(entry->serial > serial); entry = entry->older)
        newer = entry;
    if (!entry)
        return false;
    copy_request(request, &entry->request);
    if (request->persistent && !frees) {
        entry->request.active = false;
        return true;
    }
    if (UNLIKELY(newer)) {
        newer->older = entry->older;
    } else if (entry->older) {
        entry->older->next = entry->next;
        *link = entry->older;
    } else {
        *link = entry->next;
    }
    entry->next = free_entries;
    free_entries = entry;
    return true;
}

static struct request *find(word handle)
{
    struct entry *entry = *find_link(SPACE_REQUEST, handle);
    return entry ? &entry->request : NULL;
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
    found->active = !found->partitions;
    found->ready = 0;
    found->cancelled = false;
    found->op.request = request_new_id(thread);
    *request = *found;
    return found->active;
}

bool request_add_ready(word handle, uint32_t partitions, struct request *request)
{
    TABLE_LOCKED(&lock);
    struct request *found = find(handle);
    if (!found || !found->partitions || !found->op.request)
        return false;
    found->ready += partitions;
    found->active |= found->ready == found->partitions;
    *request = *found;
    return found->ready == found->partitions;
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
