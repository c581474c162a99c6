/* The scheduler of the replay. It runs each thread until that must wait. When none can run, it
 * breaks the wait of the one earliest in recorded time: the call that this waits for was entered
 * after its own had ended, or never. So a replay always ends, even on a damaged trace. */
#include "simulator/replay/engine.h"

static const struct heap_item nobody = {INT64_MAX, INT64_MAX};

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

void engine_make_ready(struct engine *engine, struct thread_state *thread)
{
    uint32_t entry = thread_id(engine, thread) + 1;
    thread->status = THREAD_READY;
    thread->next_ready = 0;
    *(engine->first_ready ? &engine->threads[engine->last_ready - 1].next_ready
                          : &engine->first_ready) = entry;
    engine->last_ready = entry;
}

/* No call that the thread has yet to enter begins before this recorded time. */
static int64_t next_entry_bound(const struct thread_state *thread)
{
    if (thread->status == THREAD_DONE)
        return INT64_MAX;
    if (thread->loaded && !thread->entered)
        return thread->cursor.step.enter_ns;
    return thread->cursor.next_block ? thread->cursor.step.leave_ns
                                     : thread->cursor.thread->begin_ns;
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
    struct pending_op *pending = &engine->pending_ops.items[id];
    if (pending->kind != OP_COLLECTIVE && waits)
        return message_complete(engine, thread, id);
    pending->held = false;
    pending_op_release(engine, id);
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
    engine->pending_ops.items[pending] =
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
    const struct replay_model *model = engine->model;
    const struct step *step = &thread->cursor.step;
    thread->entered = true;
    thread->entry.real_ns = step->enter_ns;
    thread->entry.model_ns =
        model->enter ? model->enter(model->context, thread_id(engine, thread), &thread->cursor)
                     : step->enter_ns;
    thread->awaited = (struct time_pair){NO_TIME, NO_TIME};
    for (uint32_t i = 0; i < step->op_count; i++) {
        if (!perform(engine, thread, &step->ops[i]))
            return false;
        if (engine->exchange && step->ops[i].kind != OP_NONE)
            exchange_add_op(engine, thread, &step->ops[i]);
    }
    return true;
}

static bool leave_step(struct engine *engine, struct thread_state *thread)
{
    const struct replay_model *model = engine->model;
    const struct step *step = &thread->cursor.step;
    thread->loaded = thread->entered = false;
    if (thread->awaited_collectives.count && !collectives_leave(engine, thread))
        return false;
    if (thread->awaited.real_ns > step->leave_ns) {
        fault_note(&engine->report->early,
                   (struct fault){1, step->leave_ns, thread->rank, PEER_NONE, step->routine, 0});
        engine->report->most_early_ns =
            MAXIMUM(engine->report->most_early_ns, thread->awaited.real_ns - step->leave_ns);
    }
    return !model->leave || model->leave(model->context, thread_id(engine, thread), &thread->cursor,
                                         thread->awaited);
}

void engine_note_end(struct engine *engine, const struct thread_state *thread)
{
    engine->some_absent |= --engine->live_threads[thread->rank] == 0;
}

static bool finish_thread(struct engine *engine, struct thread_state *thread)
{
    thread->status = THREAD_DONE;
    engine_note_end(engine, thread);
    if (engine->exchange)
        exchange_add_op(engine, thread, &(struct op){OP_NONE});
    return cursor_close(&thread->cursor);
}

/* Runs the thread until its status is no longer THREAD_READY. */
static bool run_thread(struct engine *engine, struct thread_state *thread)
{
    bool has_siblings = thread->next_sibling != thread_id(engine, thread);
    for (;;) {
        if (thread->entered && !leave_step(engine, thread))
            return false;
        if (!thread->loaded && !cursor_next(&thread->cursor))
            return finish_thread(engine, thread);
        thread->loaded = true;
        if (thread->in_flight > thread->in_flight_limit) {
            thread->status = THREAD_PAUSED;
            return true;
        }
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

void engine_note_stall(struct engine *engine, struct thread_state *thread)
{
    if (!thread->is_in_stalled)
        engine->stalled.items[engine->stalled.count++] = thread_id(engine, thread);
    thread->is_in_stalled = true;
}

/* Orders the threads that cannot run by recorded time, lowest first. At equal times, one whose wait
 * is optional goes before one whose wait is NEED_ALWAYS, because it may go on to enter the very
 * call that the other needs. */
static int64_t resume_priority(const struct thread_state *thread)
{
    return 2 * next_entry_bound(thread) + (thread->required > 0);
}

/* The heaps are brought up to date only when they are needed, which in most traces is seldom. */
static void update_heaps(struct engine *engine)
{
    size_t threads = engine->trace->threads.count;
    if (engine->blocked.count > 4 * threads) {
        engine->blocked.count = engine->paused.count = 0;
        for (size_t i = 0; i < threads; i++)
            engine_note_stall(engine, &engine->threads[i]);
    }
    while (engine->stalled.count) {
        uint32_t id = engine->stalled.items[--engine->stalled.count];
        struct thread_state *thread = &engine->threads[id];
        thread->is_in_stalled = false;
        if (thread->status == THREAD_PAUSED)
            heap_push(&engine->paused, resume_priority(thread), id);
        else if (thread->status == THREAD_BLOCKED)
            heap_push(&engine->blocked, resume_priority(thread), id);
    }
}

/* The first entry of the heap that is not out of date. */
static struct heap_item furthest_back(struct engine *engine, heap *queue, enum thread_status status)
{
    for (; queue->count; heap_pop(queue)) {
        struct thread_state *thread = &engine->threads[queue->items[0].value];
        if (thread->status == status && resume_priority(thread) == queue->items[0].key)
            return queue->items[0];
    }
    return nobody;
}

/* How many unmatched operations a thread may add before it is paused. This bounds the memory that a
 * sender takes by running ahead of its receiver. */
static int64_t in_flight_allowance(const struct engine *engine)
{
    size_t affordable = trace_memory_share(engine->trace) / 8 / sizeof(struct pending_op) /
                        engine->trace->threads.count;
    return (int64_t)CLAMP(affordable, 4, 512);
}

/* When no thread can run, resumes a paused one or else breaks the wait of a blocked one. False if
 * there is neither, because all threads are done. */
static bool end_stall(struct engine *engine, struct stall stall)
{
    /* Except under RULES_CAUSAL, a call may need one that began after its recorded end. Then no
     * wait may be broken while any thread is merely paused. */
    bool resumes = stall.paused.value != nobody.value &&
                   (engine->rules->set != RULES_CAUSAL || stall.paused.key <= stall.blocked.key);
    int64_t chosen = resumes ? stall.paused.value : stall.blocked.value;
    if (chosen == nobody.value)
        return false;
    struct thread_state *thread = &engine->threads[chosen];
    if (thread->is_remote)
        return true;
    if (resumes) {
        thread->in_flight_limit = thread->in_flight + in_flight_allowance(engine);
    } else {
        thread->epoch++;
        thread->missing = thread->required = 0;
    }
    engine_make_ready(engine, thread);
    return true;
}

/* Prefetches the data of the next two ready threads: with thousands of threads, none of it is still
 * in the cache. It must be inlined, as GCC drops calls of a function that only prefetches. */
__attribute__((always_inline)) static inline void prefetch_next_turns(const struct engine *engine)
{
    enum { MANY_THREADS = 256, LINE_BYTES = 64 };
    if (engine->trace->threads.count < MANY_THREADS || !engine->first_ready)
        return;
    const struct thread_state *next = &engine->threads[engine->first_ready - 1];
    const struct block_view *view = &next->cursor.view;
    const void *const places[] = {view->indices,        view->times,
                                  view->shapes,         next->cursor.step.ops,
                                  next->requests.items, next->awaited_collectives.items,
                                  next->cursor.thread};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        __builtin_prefetch(places[i]);
    for (size_t at = 0; view->header && at < 4 * (size_t)LINE_BYTES; at += LINE_BYTES)
        __builtin_prefetch((const char *)view->ops + at);
    for (size_t at = 0; next->next_ready && at < sizeof *next; at += LINE_BYTES)
        __builtin_prefetch((const char *)&engine->threads[next->next_ready - 1] + at);
}

static bool run_ready(struct engine *engine)
{
    /* Only one share: two replays may run at once, and a growing table briefly exists twice. */
    size_t budget_bytes = trace_memory_share(engine->trace);
    while (engine->first_ready) {
        struct thread_state *thread = &engine->threads[engine->first_ready - 1];
        engine->first_ready = thread->next_ready;
        prefetch_next_turns(engine);
        if (!run_thread(engine, thread))
            return false;
        engine_note_stall(engine, thread);
        wake_siblings(engine, thread);
        if (engine->pending_ops.count * sizeof(struct pending_op) +
                engine->message_queues.capacity * sizeof(struct map_entry) +
                engine->participant_bytes >
            budget_bytes) {
            engine->report->overflowed = true;
            return true;
        }
    }
    return true;
}

static bool run_all(struct engine *engine)
{
    for (bool more = true; more;) {
        if (!run_ready(engine))
            return false;
        update_heaps(engine);
        struct stall stall = {furthest_back(engine, &engine->paused, THREAD_PAUSED),
                              furthest_back(engine, &engine->blocked, THREAD_BLOCKED)};
        bool had_ops = false;
        if (engine->exchange && !exchange_ops(engine, &stall, &had_ops))
            return false;
        if (engine->report->overflowed)
            return true;
        more = had_ops || end_stall(engine, stall);
    }
    messages_report(engine);
    return collectives_report(engine);
}

static void start_threads(struct engine *engine)
{
    const struct trace *trace = engine->trace;
    for (uint32_t i = 0; i < trace->threads.count; i++) {
        const struct thread *recorded = &trace->threads.items[i];
        struct thread_state *thread = &engine->threads[i];
        *thread = (struct thread_state){.rank = recorded->rank,
                                        .status = THREAD_DONE,
                                        .is_remote = engine->exchange &&
                                                     !partition_owns(trace, recorded->rank),
                                        .next_sibling = i,
                                        .in_flight_limit = in_flight_allowance(engine)};
        if (!recorded->steps ||
            (recorded->index && !recorded->communicates && !engine->model->all_threads))
            continue;
        engine->live_threads[recorded->rank]++;
        if (thread->is_remote)
            continue;
        if (recorded->index && recorded->communicates) {
            thread->next_sibling = engine->threads[recorded->rank].next_sibling;
            engine->threads[recorded->rank].next_sibling = i;
        }
        thread->cursor = cursor_open(trace, recorded, engine->error);
        engine_make_ready(engine, thread);
    }
    for (size_t rank = 0; rank < trace->ranks.count; rank++)
        engine->some_absent |= !engine->live_threads[rank];
}

bool replay_run(const struct trace *trace, const struct rules *rules,
                const struct replay_model *model, struct replay_report *report, struct error *error)
{
    *report = (struct replay_report){0};
    struct engine engine = {
        .trace = trace, .rules = rules, .model = model, .report = report, .error = error};
    engine.threads = allocate(trace->threads.count, sizeof *engine.threads);
    engine.live_threads = allocate(trace->ranks.count, sizeof *engine.live_threads);
    ARRAY_RESERVE(&engine.stalled, trace->threads.count);
    ARRAY_EXTEND(&engine.pending_ops, 1);
    collectives_init(&engine);
    if (partition_in_shared_task())
        exchange_init(&engine);
    start_threads(&engine);
    bool done = run_all(&engine) && (!engine.exchange || exchange_merge_reports(&engine));
    for (size_t i = 0; i < trace->threads.count; i++) {
        cursor_close(&engine.threads[i].cursor);
        ARRAY_FREE(&engine.threads[i].requests);
        ARRAY_FREE(&engine.threads[i].awaited_collectives);
    }
    collectives_free(&engine);
    exchange_free(&engine);
    map_free(&engine.message_queues);
    map_free(&engine.shared_requests);
    ARRAY_FREE(&engine.pending_ops);
    ARRAY_FREE(&engine.stalled);
    ARRAY_FREE(&engine.paused);
    ARRAY_FREE(&engine.blocked);
    free(engine.live_threads);
    free(engine.threads);
    return done;
}

bool replay_causally(const struct trace *trace, uint64_t eager_limit_bytes,
                     const struct replay_model *model, struct error *error)
{
    uint32_t why_not = trace->notes[NOTE_NO_REPLAY];
    if (why_not)
        return FAIL(error, "it cannot be replayed: %s", trace_text(trace, why_not));
    struct rules rules = {RULES_CAUSAL, eager_limit_bytes};
    struct replay_report report;
    return replay_run(trace, &rules, model, &report, error) &&
           (!report.overflowed || FAIL(error, REPLAY_OVERFLOW));
}
