/* Point-to-point matching. A channel is an envelope with a queue of posts: either sends, or
 * receives and probes. It exists only while its queue is not empty, so tags that never repeat cost
 * nothing. */
#include "simulator/replay/engine.h"

#define SIGNAL_BIT (UINT64_C(1) << 63)

static bool sends(unsigned kind)
{
    return kind == OP_SEND || kind == OP_SKIPPED_SENDS;
}

static bool is_skipped(unsigned kind)
{
    return kind == OP_SKIPPED_SENDS || kind == OP_SKIPPED_RECVS;
}

static bool apply(struct engine *engine, struct runner *runner, const struct post *post)
{
    if (post->other.real_ns == NO_TIME)
        return true;
    if (runner_depend(runner, post->need, post->other) && engine->model->on_dependency)
        engine->model->on_dependency(
            engine->model->context, runner_id(engine, runner), &runner->cursor.step,
            &(struct dependency){post->other, post->own, post->bytes, post->other_thread,
                                 post->kind, post->mode});
    if (engine->model->on_eager_send && post->kind == OP_SEND &&
        post->other.real_ns > runner->cursor.step.leave_ns)
        engine->model->on_eager_send(engine->model->context, post->bytes);
    if (!engine->model->on_message || post->kind != OP_RECV || post->signal)
        return true;
    struct message message = {post->other_thread, runner_id(engine, runner),    post->other.real_ns,
                              post->own.real_ns,  runner->cursor.step.leave_ns, post->tag,
                              post->bytes};
    return engine->model->on_message(engine->model->context, &message);
}

static struct fault fault_of(const struct engine *engine, const struct post *post, int32_t peer)
{
    return (struct fault){1,    post->own.real_ns, engine->runners[post->thread].rank,
                          peer, post->routine,     post->tag};
}

static void introduce(struct post *post, const struct post *partner)
{
    post->other = is_skipped(partner->kind) ? (struct time_pair){NO_TIME, NO_TIME} : partner->own;
    post->other_thread = partner->thread;
}

/* Gives the post at the head of a queue its partner, and takes it out. */
static bool resolve(struct engine *engine, uint32_t id, const struct post *partner)
{
    struct post *post = &engine->posts.items[id];
    bool applied = true;
    introduce(post, partner);
    post->queued = false;
    engine->runners[post->thread].ahead--;
    if (post->waiter) {
        struct runner *waiter = &engine->runners[post->waiter - 1];
        if (waiter->epoch == post->waiter_epoch) {
            applied = apply(engine, waiter, post);
            engine_satisfy(engine, waiter, post->need);
        } else if (post->need == NEED_ALWAYS && !is_skipped(partner->kind)) {
            fault_note(&engine->report->cycles,
                       fault_of(engine, post, engine->runners[partner->thread].rank));
        }
    }
    post_release(engine, id);
    return applied;
}

static void note_unmatched(struct engine *engine, const struct post *post, int32_t peer)
{
    /* A peer that stopped recording on purpose may well have matched it. */
    if (post->signal || engine->trace->threads.items[peer].stopped || post->stands_in)
        return;
    if (post->kind == OP_SEND || post->kind == OP_RECV)
        fault_note(post->kind == OP_SEND ? &engine->report->unmatched_sends
                                         : &engine->report->unmatched_receives,
                   fault_of(engine, post, peer));
}

/* Matches the new post against the queue, which is first << 32 | last. Leaves `queued` set in it if
 * it has to join that queue. */
static bool match(struct engine *engine, struct post *post, uint64_t *queue)
{
    uint32_t first = (uint32_t)(*queue >> 32);
    while (post->queued && first && sends(engine->posts.items[first].kind) != sends(post->kind)) {
        struct post *head = &engine->posts.items[first];
        if (head->kind != OP_PROBE)
            introduce(post, head);
        if (post->kind == OP_PROBE) {
            post->queued = false;
            break;
        }
        bool head_stays = false;
        if (head->kind != OP_PROBE) {
            uint64_t mine = is_skipped(post->kind) ? post->bytes : 1,
                     theirs = is_skipped(head->kind) ? head->bytes : 1;
            uint64_t pairs = MINIMUM(mine, theirs);
            post->queued = mine > pairs;
            head_stays = theirs > pairs;
            post->bytes -= post->queued ? pairs : 0;
            head->bytes -= head_stays ? pairs : 0;
            engine->report->messages += !is_skipped(post->kind) && !is_skipped(head->kind) &&
                                        !post->signal &&
                                        !(sends(post->kind) ? head : post)->stands_in;
        }
        if (head_stays)
            break;
        uint32_t next = head->next;
        if (!resolve(engine, first, post))
            return false;
        first = next;
    }
    *queue = first ? (uint64_t)first << 32 | (uint32_t)*queue : 0;
    return true;
}

bool channel_post(struct engine *engine, struct runner *runner, const struct op *op, uint32_t *held)
{
    enum need need = rule_for_message(engine->rules, op);
    *held = 0;
    if (op->kind == OP_PROBE && need == NEED_NOTHING)
        return true;
    bool signal = op->mode & MODE_SIGNAL;
    uint32_t source = (uint32_t)(sends(op->kind) ? runner->rank : op->peer);
    uint32_t destination = (uint32_t)(sends(op->kind) ? op->peer : runner->rank);
    uint32_t id = post_create(engine);
    struct map_entry *channel =
        map_place(&engine->channels, (uint64_t)op->comm << 32 | (uint32_t)op->tag,
                  (signal ? SIGNAL_BIT : 0) | (uint64_t)source << 32 | destination);
    if (!id || !channel)
        return FAIL_MEMORY(engine->error);
    struct post *post = &engine->posts.items[id];
    post->own = runner->entry;
    post->other.real_ns = NO_TIME;
    post->bytes = op->bytes;
    post->tag = op->tag;
    post->next = post->waiter = 0;
    post->thread = runner_id(engine, runner);
    post->routine = runner->cursor.step.routine;
    post->kind = op->kind;
    post->need = (uint8_t)need;
    post->mode = op->mode;
    post->queued = !is_skipped(op->kind) || op->count > 0;
    post->held = need != NEED_NOTHING;
    post->signal = signal;
    post->stands_in = runner->stands_in;

    uint64_t queue = channel->value;
    if (!match(engine, post, &queue))
        return false;
    if (post->queued && !engine->live_threads[op->peer]) {
        post->queued = false;
        note_unmatched(engine, post, op->peer);
    }
    if (post->queued) {
        if (queue)
            engine->posts.items[(uint32_t)queue].next = id;
        queue = (queue ? queue >> 32 : id) << 32 | id;
        runner->ahead++;
    }
    if (queue)
        map_fill(&engine->channels, channel, queue);
    else if (channel->value)
        map_remove(&engine->channels, channel);
    *held = post->held ? id : 0;
    post_release(engine, id);
    return true;
}

bool channel_complete(struct engine *engine, struct runner *runner, uint32_t id)
{
    struct post *post = &engine->posts.items[id];
    post->held = false;
    if (post->queued) {
        post->waiter = runner_id(engine, runner) + 1;
        post->waiter_epoch = runner->epoch;
        runner_await(runner, post->need);
        return true;
    }
    bool applied = apply(engine, runner, post);
    post_release(engine, id);
    return applied;
}

void channels_report(struct engine *engine)
{
    for (size_t i = 0; i < engine->channels.capacity; i++) {
        const struct map_entry *channel = &engine->channels.entries[i];
        for (uint32_t id = (uint32_t)(channel->value >> 32); id;
             id = engine->posts.items[id].next) {
            const struct post *post = &engine->posts.items[id];
            note_unmatched(engine, post,
                           (int32_t)(sends(post->kind) ? (uint32_t)channel->b
                                                       : (channel->b & ~SIGNAL_BIT) >> 32));
        }
    }
}
