#include "formats/model/requests.h"

static void update_address(void *context, const struct op *op, uint32_t index)
{
    struct requests *requests = context;
    requests->slots.items[op->request - 1].address.index = index;
}

void requests_init(struct requests *requests, struct encoder *encoder, bool alone)
{
    const struct trace *trace = encoder->trace;
    size_t affordable =
        trace_memory_share(trace) / trace->storage.resources.jobs / sizeof(struct request_end);
    *requests = (struct requests){.encoder = encoder,
                                  .alone = alone,
                                  .slot_limit = CLAMP(affordable, 1U << 16, MAX_STEP_OPS)};
    encoder->on_open_op = update_address;
    encoder->context = requests;
}

void requests_free(struct requests *requests)
{
    map_free(&requests->slot_of_id);
    ARRAY_FREE(&requests->slots);
    ARRAY_FREE(&requests->free_slots);
}

static bool patch_sealed(struct trace *trace, const struct request_end *end, struct error *error)
{
    return store_patch(&trace->storage.store, &end->thread->blocks.items[end->address.block].chunk,
                       block_op_offset(end->address.index), &end->op, sizeof end->op, error);
}

static bool patch(struct requests *requests, const struct request_end *end, struct error *error)
{
    if (end->address.block < end->thread->blocks.count)
        return patch_sealed(requests->encoder->trace, end, error);
    op_copy(&requests->encoder->ops.items[end->address.index], &end->op);
    return true;
}

static bool belong_together(const struct op *posting, const struct op *done)
{
    return op_posts(posting) &&
           (done->kind == OP_CANCELLED || done->kind - OP_SEND_DONE == posting->kind - OP_SEND);
}

static void join_ends(struct op *posting, struct op *done)
{
    if (done->kind == OP_CANCELLED) {
        *posting = (struct op){.kind = OP_NONE};
        done->request = 0;
        return;
    }
    uint8_t mode = posting->mode & (uint8_t)~MODE_OPEN;
    done->request = posting->request;
    done->mode &= (uint8_t)~MODE_OPEN;
    if (posting->kind != OP_SEND) {
        uint8_t kind = posting->kind;
        op_copy(posting, done);
        posting->kind = kind;
    }
    posting->mode = mode;
}

/* Turns an end whose other end is not in the trace into an op without a request. A posted send is
 * then never waited for, the completion of a receive or collective becomes a blocking one, and the
 * rest are dropped. True if that dropped a posted receive. */
static bool make_standalone(struct op *op)
{
    bool lost = op->kind == OP_RECV;
    op->request = 0;
    op->mode &= (uint8_t)~MODE_OPEN;
    if (op->kind == OP_SEND)
        op->mode |= MODE_DETACHED;
    else if (op->kind == OP_RECV_DONE || op->kind == OP_COLLECTIVE_DONE)
        op->kind = op->kind == OP_RECV_DONE ? OP_RECV : OP_COLLECTIVE;
    else
        *op = (struct op){.kind = OP_NONE};
    return lost;
}

static void release_slot(struct requests *requests, uint32_t slot)
{
    requests->slots.items[slot].op.kind = OP_NONE;
    /* When no request is open, start again from slot 0. Each iteration of a program then uses the
     * same numbers, so its steps have the same shapes and take less room. */
    if (requests->free_slots.count + 1 == requests->slots.count)
        requests->slots.count = requests->free_slots.count = 0;
    else
        ARRAY_PUSH(&requests->free_slots, slot);
}

static bool abandon(struct requests *requests, uint32_t slot, struct error *error)
{
    struct request_end *end = &requests->slots.items[slot];
    requests->open_receives += make_standalone(&end->op);
    bool patched = patch(requests, end, error);
    release_slot(requests, slot);
    return patched;
}

/* Gives up all open requests. Some tools record no completions, which would fill the memory. */
static bool abandon_all(struct requests *requests, struct error *error)
{
    for (uint32_t slot = 0; slot < requests->slots.count; slot++) {
        unsigned kind = requests->slots.items[slot].op.kind;
        requests->overflowed |= kind != OP_NONE && (kind != OP_SEND || !requests->alone);
        if (kind != OP_NONE && !abandon(requests, slot, error))
            return false;
    }
    map_clear(&requests->slot_of_id);
    return true;
}

static bool make_room(struct requests *requests, struct error *error)
{
    return requests->slots.count - requests->free_slots.count < requests->slot_limit ||
           abandon_all(requests, error);
}

static void occupy_slot(struct requests *requests, struct op *op, uint64_t id, int64_t time_ns)
{
    if (requests->free_slots.count) {
        op->request = requests->free_slots.items[--requests->free_slots.count] + 1;
    } else {
        ARRAY_RESERVE(&requests->slots, requests->slots.count + 1);
        op->request = (uint32_t)++requests->slots.count;
    }
    op->mode |= MODE_OPEN;
    struct encoder *encoder = requests->encoder;
    struct op_address address = {(uint32_t)encoder->thread->blocks.count,
                                 (uint32_t)encoder->ops.count - 1};
    struct request_end *end = &requests->slots.items[op->request - 1];
    op_copy(&end->op, op);
    end->id = id;
    end->time_ns = time_ns;
    end->thread = encoder->thread;
    end->address = address;
}

bool requests_post(struct requests *requests, struct op *op, uint64_t id, struct error *error)
{
    if (!make_room(requests, error))
        return false;
    struct map_entry *entry = map_place(&requests->slot_of_id, id, 0);
    if (entry->value && requests->alone && !abandon(requests, (uint32_t)entry->value - 1, error))
        return false;
    occupy_slot(requests, op, id, requests->encoder->thread->end_ns);
    map_fill(&requests->slot_of_id, entry, op->request);
    return true;
}

bool requests_complete(struct requests *requests, struct op *op, uint64_t id, int64_t time_ns,
                       struct error *error)
{
    struct map_entry *entry = map_find(&requests->slot_of_id, id, 0);
    uint32_t slot = entry ? (uint32_t)entry->value - 1 : 0;
    if (entry && belong_together(&requests->slots.items[slot].op, op)) {
        map_remove(&requests->slot_of_id, entry);
        join_ends(&requests->slots.items[slot].op, op);
        bool patched = patch(requests, &requests->slots.items[slot], error);
        release_slot(requests, slot);
        return patched;
    }
    if (requests->alone)
        make_standalone(op);
    else if (make_room(requests, error))
        occupy_slot(requests, op, id, time_ns);
    else
        return false;
    return true;
}

bool requests_hand_over(struct requests *requests, struct loose_ends *loose, struct error *error)
{
    bool overflowed = requests->overflowed;
    if (requests->alone && !abandon_all(requests, error))
        return false;
    pthread_mutex_lock(&loose->lock);
    for (size_t i = 0; i < requests->slots.count; i++)
        if (requests->slots.items[i].op.kind != OP_NONE)
            ARRAY_PUSH(&loose->ends, requests->slots.items[i]);
    loose->open_receives += requests->open_receives;
    loose->overflowed |= overflowed;
    pthread_mutex_unlock(&loose->lock);
    return true;
}

static int by_request(const void *left, const void *right)
{
    const struct request_end *a = left, *b = right;
    if (a->thread->rank != b->thread->rank)
        return COMPARE(a->thread->rank, b->thread->rank);
    if (a->id != b->id)
        return COMPARE(a->id, b->id);
    if (a->time_ns != b->time_ns)
        return COMPARE(a->time_ns, b->time_ns);
    return a->op.kind != b->op.kind ? COMPARE(a->op.kind, b->op.kind)
                                    : COMPARE(a->thread->index, b->thread->index);
}

bool loose_ends_join(struct loose_ends *loose, struct trace *trace, struct error *error)
{
    ARRAY_SORT(&loose->ends, by_request);
    uint32_t shared = 0;
    for (size_t i = 0; i < loose->ends.count; i++) {
        struct request_end *end = &loose->ends.items[i], *next = end + 1;
        if (i + 1 < loose->ends.count && next->thread->rank == end->thread->rank &&
            next->id == end->id && belong_together(&end->op, &next->op)) {
            end->op.request = ++shared;
            end->op.mode |= MODE_SHARED;
            next->op.mode |= MODE_SHARED;
            join_ends(&end->op, &next->op);
            if (!patch_sealed(trace, &loose->ends.items[++i], error))
                return false;
        } else {
            loose->open_receives += make_standalone(&end->op);
        }
        if (!patch_sealed(trace, end, error))
            return false;
    }
    trace->open_receives += loose->open_receives;
    if (loose->overflowed)
        TRACE_DAMAGE(trace, "more requests were open at once than --memory allows, and some lost "
                            "their completion");
    return true;
}
