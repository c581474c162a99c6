/* The scheduler of the replay. It runs each thread until that must wait, and performs its ops. */
#include "simulator/replay/engine.h"

void fault_note(struct fault *fault, struct fault occurrence)
{
    uint64_t count = fault->count;
    int order = 8 * COMPARE(occurrence.time_ns, fault->time_ns) +
                4 * COMPARE(occurrence.rank, fault->rank) +
                2 * COMPARE(occurrence.peer, fault->peer) + COMPARE(occurrence.tag, fault->tag);
    if (!count || order < 0)
        *fault = occurrence;
    fault->count = count + 1;
}

/* Whether another thread of the rank may still enter a call before this one's. They share the
 * rank's message queues and requests, so their calls must be replayed in the recorded order. */
static bool is_behind(const struct engine *engine, const struct thread_state *thread)
{
    for (const struct thread_state *other = &engine->threads[thread->next_sibling]; other != thread;
         other = &engine->threads[other->next_sibling])
        if (next_entry_bound(other) < thread->cursor.step.enter_ns)
            return true;
    return false;
}

static void wake_siblings(struct engine *engine, const struct thread_state *thread)
{
    for (struct thread_state *other = &engine->threads[thread->next_sibling]; other != thread;
         other = &engine->threads[other->next_sibling])
        if (other->status == THREAD_BEHIND && !is_behind(engine, other))
            engine_make_ready(engine, other);
}

/* Ends a pending op's request. The thread's step waits for the other side only if `waits`. */
static bool complete(struct engine *engine, struct thread_state *thread, uint32_t id, bool waits)
{
    struct pending_op *pending = pending_op_at(engine, id);
    if (pending->kind != OP_COLLECTIVE && waits)
        return message_complete(engine, thread, id);
    pending->held = pending->watched = false;
    pending_op_release(engine, pending, id);
    if (pending->kind != OP_COLLECTIVE)
        return true;
    if (!waits)
        return collective_abandon(engine, pending->handle);
    collective_await(engine, thread, pending->handle);
    return true;
}

/* Makes the op's request refer to the pending op `pending`, or to none if that is 0. If it referred
 * to another, that is completed. */
static bool replace_request(struct engine *engine, struct thread_state *thread, const struct op *op,
                            uint32_t pending)
{
    uint32_t old = 0;
    if (op->mode & MODE_SHARED) {
        struct map_entry *entry =
            map_find(&engine->shared_requests, (uint64_t)thread->rank, op->request);
        if (entry) {
            old = (uint32_t)entry->value;
            map_remove(&engine->shared_requests, entry);
        }
        if (pending)
            map_put(&engine->shared_requests, (uint64_t)thread->rank, op->request, pending);
    } else if (pending || op->request < thread->requests.count) {
        ARRAY_EXTEND(&thread->requests, (size_t)op->request + 1);
        old = thread->requests.items[op->request];
        thread->requests.items[op->request] = pending;
    }
    return !old || complete(engine, thread, old, op_completes(op) && !(op->mode & MODE_DETACHED));
}

static bool perform_message(struct engine *engine, struct thread_state *thread, const struct op *op)
{
    uint32_t pending;
    if (!(op->mode & MODE_SHARED))
        thread->most_requests = MAXIMUM(thread->most_requests, op->request);
    if (!message_post(engine, thread, op, &pending))
        return false;
    if (!pending)
        return true;
    return op->request ? replace_request(engine, thread, op, pending)
                       : message_complete(engine, thread, pending);
}

static bool perform_collective(struct engine *engine, struct thread_state *thread,
                               const struct op *op)
{
    struct collective_handle handle;
    if (!collective_join(engine, thread, op, &handle))
        return false;
    if (!handle.instance)
        return true;
    if (!op->request) {
        collective_await(engine, thread, handle);
        return true;
    }
    uint32_t pending = pending_op_create(engine);
    *pending_op_at(engine, pending) =
        (struct pending_op){.kind = OP_COLLECTIVE, .handle = handle, .held = true};
    return replace_request(engine, thread, op, pending);
}

static bool perform(struct engine *engine, struct thread_state *thread, const struct op *op)
{
    switch (op->kind) {
    case OP_RECV:
        if (op->mode & MODE_PROBED) {
            struct op probe = *op;
            probe.kind = OP_PROBE;
            probe.request = 0;
            if (!perform_message(engine, thread, &probe))
                return false;
        }
        return perform_message(engine, thread, op);
    case OP_SEND:
    case OP_PROBE:
    case OP_SKIPPED_SENDS:
    case OP_SKIPPED_RECVS:
        return perform_message(engine, thread, op);
    case OP_COLLECTIVE:
        return perform_collective(engine, thread, op);
    case OP_SEND_DONE:
    case OP_RECV_DONE:
    case OP_COLLECTIVE_DONE:
        return replace_request(engine, thread, op, 0);
    case OP_SKIPPED_COLLECTIVES:
        return collectives_skip(engine, thread, op);
    default:
        return true;
    }
}

static bool enter_step(struct engine *engine, struct thread_state *thread)
{
    const struct step *step = &thread->cursor.step;
    engine->steps++;
    thread->entered = true;
    thread->awaited_ns = NO_TIME;
    thread->entry->real_ns = step->enter_ns;
    thread->entry->is_immediate = step->enter_ns == thread->cursor.burst_from_ns;
    FOR_EACH_MODEL (model, engine)
        if (model->enter)
            model->enter(model->context, thread->index, &thread->cursor, thread->entry->lanes);
    for (uint32_t i = 0; i < step->op_count; i++)
        if (!perform(engine, thread, &step->ops[i]))
            return false;
    return true;
}

static bool leave_step(struct engine *engine, struct thread_state *thread)
{
    const struct step *step = &thread->cursor.step;
    struct replay_report *report = &engine->outcome.report;
    thread->loaded = thread->entered = false;
    if (thread->awaited_collectives.count && !collectives_leave(engine, thread))
        return false;
    if (thread->first_watched)
        messages_leave(engine, thread);
    if (thread->awaited_ns > step->leave_ns) {
        fault_note(&report->early,
                   (struct fault){1, step->leave_ns, thread->rank, PEER_NONE, step->routine, 0});
        report->most_early_ns = MAXIMUM(report->most_early_ns, thread->awaited_ns - step->leave_ns);
    }
    FOR_EACH_MODEL (model, engine)
        if (model->leave &&
            !model->leave(model->context, thread->index, &thread->cursor, thread->entry->lanes))
            return false;
    return true;
}

static bool finish_thread(struct engine *engine, struct thread_state *thread)
{
    const struct part *part = engine->part;
    thread->status = THREAD_DONE;
    if (--engine->live_threads[(size_t)thread->rank - part->first_rank] == 0) {
        engine->bounds_ns[thread->rank] = INT64_MAX;
        engine->some_absent = engine->newly_absent = true;
        for (unsigned i = 0; i < part->count; i++)
            if (i != part->index)
                exchange_add_bound(engine, i, thread->rank, INT64_MAX);
    }
    return cursor_close(&thread->cursor);
}

static inline bool is_far_ahead(const struct thread_state *thread)
{
    return thread->in_flight + thread->lead > thread->in_flight_limit + thread->most_requests;
}

static bool pauses(struct engine *engine, struct thread_state *thread)
{
    collectives_update_lead(engine, thread);
    if (!is_far_ahead(thread))
        return false;
    thread->status = THREAD_PAUSED;
    collectives_note_pause(engine, thread);
    return true;
}

/* The thread goes on first in the next round. */
static void interrupt(struct engine *engine, struct thread_state *thread)
{
    thread->next_ready = engine->first_ready;
    engine->last_ready = engine->first_ready ? engine->last_ready : thread->index + 1;
    engine->first_ready = thread->index + 1;
}

/* Runs the thread until it must wait, or the round ends. */
static bool run_thread(struct engine *engine, struct thread_state *thread)
{
    bool has_siblings = thread->next_sibling != thread->index;
    for (;;) {
        if (thread->awaited_collectives.count && !collectives_can_leave(engine, thread)) {
            thread->status = THREAD_ASKING;
            ARRAY_PUSH(&engine->asking, thread->index);
            return true;
        }
        if (thread->entered && !leave_step(engine, thread))
            return false;
        if (!thread->loaded && !cursor_next(&thread->cursor))
            return finish_thread(engine, thread);
        thread->loaded = true;
        if (UNLIKELY(engine->steps >= engine->round_end)) {
            interrupt(engine, thread);
            return true;
        }
        if (UNLIKELY(is_far_ahead(thread)) && pauses(engine, thread))
            return true;
        if (has_siblings && thread->cursor.step.op_count && is_behind(engine, thread)) {
            thread->status = THREAD_BEHIND;
            return true;
        }
        if (!enter_step(engine, thread))
            return false;
        if (thread->missing) {
            thread->status = THREAD_BLOCKED;
            return true;
        }
    }
}

/* Prefetches the data of the next two ready threads: with thousands of threads, none of it is still
 * in the cache. It must be inlined, as GCC drops calls of a function that only prefetches. */
__attribute__((always_inline)) static inline void prefetch_next_turns(const struct engine *engine)
{
    enum { MANY_THREADS = 256, LINE_BYTES = 64 };
    if (engine->thread_count < MANY_THREADS || !engine->first_ready)
        return;
    const struct thread_state *next = &engine->threads[engine->first_ready - 1];
    const struct block_view *view = &next->cursor.view;
    const void *const places[] = {view->indices,        view->times,
                                  view->shapes,         next->cursor.step.ops,
                                  next->requests.items, next->awaited_collectives.items,
                                  next->cursor.thread,  next->entry};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        __builtin_prefetch(places[i]);
    for (size_t at = 0; view->header && at < 4 * (size_t)LINE_BYTES; at += LINE_BYTES)
        __builtin_prefetch((const char *)view->ops + at);
    for (size_t at = 0; next->next_ready && at < sizeof *next; at += LINE_BYTES)
        __builtin_prefetch((const char *)&engine->threads[next->next_ready - 1] + at);
}

/* Runs threads until none is ready, or for long enough that other parts may be waiting. */
static bool run_ready(struct engine *engine)
{
    enum { ROUND_STEPS = 1 << 13, ROUND_STEPS_EACH = 16, ROUND_BYTES = 1 << 18 };
    const struct part *part = engine->part;
    size_t budget_bytes = trace_in_flight_budget(engine->trace) / (part->shared ? part->count : 1);
    engine->round_end =
        engine->steps + MAXIMUM(ROUND_STEPS, ROUND_STEPS_EACH * engine->thread_count);
    while (engine->first_ready && engine->steps < engine->round_end &&
           engine->outgoing_bytes < ROUND_BYTES) {
        struct thread_state *thread = &engine->threads[engine->first_ready - 1];
        engine->first_ready = thread->next_ready;
        prefetch_next_turns(engine);
        if (!run_thread(engine, thread))
            return false;
        engine_note_stall(engine, thread);
        wake_siblings(engine, thread);
    }
    engine->outcome.report.overflowed |= engine->pending_ops.count +
                                             engine->bucket_count * sizeof *engine->buckets +
                                             engine->participant_bytes >
                                         budget_bytes;
    return !engine->newly_absent || engine->first_ready || collectives_note_absences(engine);
}

static bool run_all(struct engine *engine)
{
    for (bool goes_on = true; goes_on;) {
        if (!run_ready(engine))
            return false;
        if (engine->part->count == 1)
            goes_on = !engine_must_stop(engine) &&
                      (engine->first_ready || stall_end(engine, stall_find(engine)));
        else if (!exchange_round(engine, &goes_on))
            return false;
    }
    messages_report(engine);
    return true;
}

static bool is_replayed(const struct engine *engine, const struct thread *thread)
{
    return replay_follows(thread) || (thread->steps && engine->models->all_threads);
}

static void start_thread(struct engine *engine, struct thread_state *thread, uint32_t id)
{
    const struct thread *recorded = &engine->trace->threads.items[id];
    size_t main_index = (size_t)recorded->rank - engine->part->first_rank;
    thread->entry->thread = id;
    thread->rank = recorded->rank;
    thread->status = THREAD_DONE;
    thread->next_sibling = thread->index;
    thread->in_flight_limit = engine->allowance;
    if (!is_replayed(engine, recorded))
        return;
    engine->live_threads[main_index]++;
    if (recorded->index && recorded->communicates) {
        thread->next_sibling = engine->threads[main_index].next_sibling;
        engine->threads[main_index].next_sibling = thread->index;
    }
    thread->cursor = cursor_open(engine->trace, recorded, engine->error);
    engine_make_ready(engine, thread);
}

/* A rank that has no thread to replay has ended from the start. */
static void survey_ranks(struct engine *engine)
{
    const struct trace *trace = engine->trace;
    engine->bounds_ns = allocate(trace->ranks.count, sizeof *engine->bounds_ns);
    for (size_t rank = 0; rank < trace->ranks.count; rank++)
        engine->bounds_ns[rank] = INT64_MAX;
    FOR_EACH (const struct thread, thread, &trace->threads) {
        if (is_replayed(engine, thread)) {
            engine->bounds_ns[thread->rank] = NO_TIME;
            engine->all_steps += thread->steps;
        }
    }
    for (size_t rank = 0; rank < trace->ranks.count; rank++)
        engine->some_absent |= engine->bounds_ns[rank] == INT64_MAX;
}

static void engine_free(struct engine *engine)
{
    for (size_t i = 0; i < engine->thread_count; i++) {
        cursor_close(&engine->threads[i].cursor);
        ARRAY_FREE(&engine->threads[i].requests);
        ARRAY_FREE(&engine->threads[i].awaited_collectives);
    }
    collectives_free(engine);
    map_free(&engine->shared_requests);
    map_free(&engine->sent_bounds);
    ARRAY_FREE(&engine->pending_ops);
    ARRAY_FREE(&engine->asking);
    ARRAY_FREE(&engine->stalled);
    ARRAY_FREE(&engine->paused);
    ARRAY_FREE(&engine->blocked);
    free(engine->buckets);
    free(engine->bounds_ns);
    free(engine->live_threads);
    free(engine->threads);
}

bool engine_run(struct engine *engine, const id_array *threads)
{
    const struct part *part = engine->part;
    engine->trace = part->trace;
    engine->pairs = pairs_for(engine->models->lanes);
    engine->entry_bytes = sizeof(struct call_entry) + engine->pairs * sizeof(lane_pair);
    messages_init(engine);
    collectives_init(engine);
    survey_ranks(engine);
    /* So that all threads together, by running ahead, fill at most an eighth of the budget. */
    size_t affordable = trace_in_flight_budget(engine->trace) / 8 / engine->pending_op_bytes /
                        engine->trace->threads.count;
    engine->allowance = (int64_t)CLAMP(affordable, LEAST_ALLOWANCE, MOST_ALLOWANCE);
    engine->thread_count = threads->count;
    engine->threads = allocate(threads->count, sizeof *engine->threads);
    engine->live_threads = allocate(part->end_rank - part->first_rank, sizeof(uint32_t));
    ARRAY_RESERVE(&engine->stalled, threads->count);
    uint8_t *entries = allocate(threads->count, engine->entry_bytes);
    for (uint32_t i = 0; i < threads->count; i++) {
        engine->threads[i].index = i;
        engine->threads[i].entry = (void *)(entries + i * engine->entry_bytes);
        start_thread(engine, &engine->threads[i], threads->items[i]);
    }
    bool done = run_all(engine);
    engine_free(engine);
    free(entries);
    return done;
}

bool replay_run(const struct trace *trace, const struct rules *rules,
                const struct replay_model *model, struct replay_report *report, struct error *error)
{
    struct part whole = {trace, .count = 1, .end_rank = trace->ranks.count};
    struct engine engine = {
        .part = &whole, .rules = rules, .models = model, .models_end = model + 1, .error = error};
    id_array threads = part_threads(&whole);
    bool done = engine_run(&engine, &threads);
    *report = engine.outcome.report;
    ARRAY_FREE(&threads);
    return done;
}
