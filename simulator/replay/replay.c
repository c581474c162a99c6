/* The scheduler. When no thread can run, the one that is furthest back in recorded time goes on:
 * whatever it still waits for was entered after its call had ended, or never. So a replay ends
 * whatever the trace holds. */
#include "simulator/replay/engine.h"

static const struct heap_item nobody = {INT64_MAX, INT64_MAX};

void fault_note(struct fault *fault, struct fault instance)
{
    uint64_t count = fault->count;
    int order = 8 * COMPARE(instance.time_ns, fault->time_ns) +
                4 * COMPARE(instance.rank, fault->rank) + 2 * COMPARE(instance.peer, fault->peer) +
                COMPARE(instance.tag, fault->tag);
    if (!count || order < 0)
        *fault = instance;
    fault->count = count + 1;
}

void engine_make_ready(struct engine *engine, struct runner *runner)
{
    uint32_t link = runner_id(engine, runner) + 1;
    runner->state = RUNNER_READY;
    runner->next_ready = 0;
    *(engine->first_ready ? &engine->runners[engine->last_ready - 1].next_ready
                          : &engine->first_ready) = link;
    engine->last_ready = link;
}

/* No call that the runner has yet to enter begins before this. */
static int64_t frontier(const struct runner *runner)
{
    if (runner->state == RUNNER_DONE)
        return INT64_MAX;
    if (runner->loaded && !runner->entered)
        return runner->cursor.step.enter_ns;
    return runner->cursor.next_block ? runner->cursor.step.leave_ns
                                     : runner->cursor.thread->begin_ns;
}

/* The threads of a rank share its channels and requests, so they post in the recorded order. */
static bool is_behind(const struct engine *engine, const struct runner *runner)
{
    for (const struct runner *other = &engine->runners[runner->next_sibling]; other != runner;
         other = &engine->runners[other->next_sibling])
        if (frontier(other) < runner->cursor.step.enter_ns)
            return true;
    return false;
}

static void wake_siblings(struct engine *engine, const struct runner *runner)
{
    for (struct runner *other = &engine->runners[runner->next_sibling]; other != runner;
         other = &engine->runners[other->next_sibling])
        if (other->state == RUNNER_BEHIND && !is_behind(engine, other))
            engine_make_ready(engine, other);
}

static bool complete(struct engine *engine, struct runner *runner, uint32_t id, bool waits)
{
    struct post *post = &engine->posts.items[id];
    if (post->kind != OP_COLLECTIVE && waits)
        return channel_complete(engine, runner, id);
    post->held = false;
    post_release(engine, id);
    if (post->kind != OP_COLLECTIVE)
        return true;
    return waits ? meeting_await(engine, runner, post->ticket)
                 : meeting_abandon(engine, post->ticket);
}

/* Puts `post`, or 0, under the op's request, and completes what was there. */
static bool exchange_request(struct engine *engine, struct runner *runner, const struct op *op,
                             uint32_t post)
{
    uint32_t old = 0;
    if (op->mode & MODE_SHARED) {
        struct map_entry *entry =
            map_find(&engine->shared_requests, (uint64_t)runner->rank, op->request);
        if (entry) {
            old = (uint32_t)entry->value;
            map_remove(&engine->shared_requests, entry);
        }
        if (post && !map_put(&engine->shared_requests, (uint64_t)runner->rank, op->request, post))
            return FAIL_MEMORY(engine->error);
    } else if (post || op->request < runner->posts.count) {
        if (!ARRAY_EXTEND(&runner->posts, (size_t)op->request + 1))
            return FAIL_MEMORY(engine->error);
        old = runner->posts.items[op->request];
        runner->posts.items[op->request] = post;
    }
    return !old || complete(engine, runner, old, op_completes(op) && !(op->mode & MODE_DETACHED));
}

static bool post_message(struct engine *engine, struct runner *runner, const struct op *op)
{
    uint32_t post;
    if (!channel_post(engine, runner, op, &post))
        return false;
    if (!post)
        return true;
    return op->request ? exchange_request(engine, runner, op, post)
                       : channel_complete(engine, runner, post);
}

static bool post_collective(struct engine *engine, struct runner *runner, const struct op *op)
{
    struct ticket ticket;
    if (!meeting_join(engine, runner, op, &ticket))
        return false;
    if (!ticket.meeting)
        return true;
    if (!op->request)
        return meeting_await(engine, runner, ticket);
    uint32_t post = post_create(engine);
    if (!post)
        return FAIL_MEMORY(engine->error);
    engine->posts.items[post] =
        (struct post){.kind = OP_COLLECTIVE, .ticket = ticket, .held = true};
    return exchange_request(engine, runner, op, post);
}

static bool perform(struct engine *engine, struct runner *runner, const struct op *op)
{
    switch (op->kind) {
    case OP_RECV:
        if (op->mode & MODE_PROBED) {
            struct op probe = *op;
            probe.kind = OP_PROBE;
            probe.request = 0;
            if (!post_message(engine, runner, &probe))
                return false;
        }
        return post_message(engine, runner, op);
    case OP_SEND:
    case OP_PROBE:
    case OP_SKIPPED_SENDS:
    case OP_SKIPPED_RECVS:
        return post_message(engine, runner, op);
    case OP_COLLECTIVE:
        return post_collective(engine, runner, op);
    case OP_SEND_DONE:
    case OP_RECV_DONE:
    case OP_COLLECTIVE_DONE:
        return exchange_request(engine, runner, op, 0);
    case OP_SKIPPED_COLLECTIVES:
        return meetings_skip(engine, runner, op);
    default:
        return true;
    }
}

static bool enter_step(struct engine *engine, struct runner *runner)
{
    const struct replay_model *model = engine->model;
    const struct step *step = &runner->cursor.step;
    runner->entered = true;
    runner->entry.real_ns = step->enter_ns;
    runner->entry.model_ns =
        model->enter ? model->enter(model->context, runner_id(engine, runner), &runner->cursor)
                     : step->enter_ns;
    runner->awaited = (struct time_pair){NO_TIME, NO_TIME};
    for (uint32_t i = 0; i < step->op_count; i++)
        if (!perform(engine, runner, &step->ops[i]) ||
            (engine->border && step->ops[i].kind != OP_NONE &&
             !border_tell(engine, runner, &step->ops[i])))
            return false;
    return true;
}

static bool leave_step(struct engine *engine, struct runner *runner)
{
    const struct replay_model *model = engine->model;
    const struct step *step = &runner->cursor.step;
    runner->loaded = runner->entered = false;
    if (runner->tickets.count && !meetings_settle(engine, runner))
        return false;
    if (runner->awaited.real_ns > step->leave_ns) {
        fault_note(&engine->report->early,
                   (struct fault){1, step->leave_ns, runner->rank, PEER_NONE, step->routine, 0});
        engine->report->most_early_ns =
            MAXIMUM(engine->report->most_early_ns, runner->awaited.real_ns - step->leave_ns);
    }
    return !model->leave || model->leave(model->context, runner_id(engine, runner), &runner->cursor,
                                         runner->awaited);
}

void engine_note_end(struct engine *engine, const struct runner *runner)
{
    engine->some_absent |= --engine->live_threads[runner->rank] == 0;
}

static bool finish_thread(struct engine *engine, struct runner *runner)
{
    runner->state = RUNNER_DONE;
    engine_note_end(engine, runner);
    return cursor_close(&runner->cursor) &&
           (!engine->border || border_tell(engine, runner, &(struct op){OP_NONE}));
}

/* Runs the thread until it is in another state than RUNNER_READY. */
static bool run_thread(struct engine *engine, struct runner *runner)
{
    bool has_siblings = runner->next_sibling != runner_id(engine, runner);
    for (;;) {
        if (runner->entered && !leave_step(engine, runner))
            return false;
        if (!runner->loaded && !cursor_next(&runner->cursor))
            return finish_thread(engine, runner);
        runner->loaded = true;
        if (runner->ahead > runner->ahead_limit) {
            runner->state = RUNNER_PAUSED;
            return true;
        }
        if (has_siblings && runner->cursor.step.op_count && is_behind(engine, runner)) {
            runner->state = RUNNER_BEHIND;
            return true;
        }
        if (!enter_step(engine, runner))
            return false;
        if (runner->missing) {
            runner->state = RUNNER_BLOCKED;
            return true;
        }
    }
}

void engine_note_stall(struct engine *engine, struct runner *runner)
{
    if (!runner->noted)
        engine->stalled.items[engine->stalled.count++] = runner_id(engine, runner);
    runner->noted = true;
}

/* Lower goes first. Of calls that end at one instant, one that cannot do without another waits for
 * those that can: they may yet enter it at that instant. */
static int64_t urgency(const struct runner *runner)
{
    return 2 * frontier(runner) + (runner->required > 0);
}

/* The heaps are brought up to date only when they are needed, which in most traces is seldom. */
static bool update_heaps(struct engine *engine)
{
    size_t threads = engine->trace->threads.count;
    if (engine->blocked.count > 4 * threads) {
        engine->blocked.count = engine->paused.count = 0;
        for (size_t i = 0; i < threads; i++)
            engine_note_stall(engine, &engine->runners[i]);
    }
    while (engine->stalled.count) {
        uint32_t id = engine->stalled.items[--engine->stalled.count];
        struct runner *runner = &engine->runners[id];
        runner->noted = false;
        heap *queue = runner->state == RUNNER_PAUSED    ? &engine->paused
                      : runner->state == RUNNER_BLOCKED ? &engine->blocked
                                                        : NULL;
        if (queue && !heap_push(queue, urgency(runner), id))
            return FAIL_MEMORY(engine->error);
    }
    return true;
}

static struct heap_item furthest_back(struct engine *engine, heap *queue, enum runner_state state)
{
    for (; queue->count; heap_pop(queue)) {
        struct runner *runner = &engine->runners[queue->items[0].value];
        if (runner->state == state && urgency(runner) == queue->items[0].key)
            return queue->items[0];
    }
    return nobody;
}

/* How much a thread may leave in flight before the others get their turn. */
static int64_t lead(const struct engine *engine)
{
    size_t affordable =
        trace_memory_share(engine->trace) / 8 / sizeof(struct post) / engine->trace->threads.count;
    return (int64_t)CLAMP(affordable, 4, 512);
}

/* False when all threads are done. */
static bool end_stall(struct engine *engine, struct stall stall)
{
    /* Only the causal rules promise that a call needs nothing from after its recorded end. */
    bool resumes = stall.paused.value != nobody.value &&
                   (engine->rules->set != RULES_CAUSAL || stall.paused.key <= stall.blocked.key);
    int64_t chosen = resumes ? stall.paused.value : stall.blocked.value;
    if (chosen == nobody.value)
        return false;
    struct runner *runner = &engine->runners[chosen];
    if (runner->stands_in)
        return true;
    if (resumes) {
        runner->ahead_limit = runner->ahead + lead(engine);
    } else {
        runner->epoch++;
        runner->missing = runner->required = 0;
    }
    engine_make_ready(engine, runner);
    return true;
}

/* With thousands of threads, nothing of one is left in the cache when its turn comes again.
 * GCC drops calls of a function that only prefetches, unless it is inlined. */
__attribute__((always_inline)) static inline void prefetch_next_turns(const struct engine *engine)
{
    enum { MANY_THREADS = 256, LINE_BYTES = 64 };
    if (engine->trace->threads.count < MANY_THREADS || !engine->first_ready)
        return;
    const struct runner *next = &engine->runners[engine->first_ready - 1];
    const struct block_view *view = &next->cursor.view;
    const void *const places[] = {view->indices,         view->times,       view->shapes,
                                  next->cursor.step.ops, next->posts.items, next->tickets.items,
                                  next->cursor.thread};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        __builtin_prefetch(places[i]);
    for (size_t at = 0; view->header && at < 4 * (size_t)LINE_BYTES; at += LINE_BYTES)
        __builtin_prefetch((const char *)view->ops + at);
    for (size_t at = 0; next->next_ready && at < sizeof *next; at += LINE_BYTES)
        __builtin_prefetch((const char *)&engine->runners[next->next_ready - 1] + at);
}

static bool run_ready(struct engine *engine)
{
    /* Two replays may run at once, and a table that grows is there twice. */
    size_t budget_bytes = trace_memory_share(engine->trace);
    while (engine->first_ready) {
        struct runner *runner = &engine->runners[engine->first_ready - 1];
        engine->first_ready = runner->next_ready;
        prefetch_next_turns(engine);
        if (!run_thread(engine, runner))
            return false;
        engine_note_stall(engine, runner);
        wake_siblings(engine, runner);
        if (engine->posts.count * sizeof(struct post) +
                engine->channels.capacity * sizeof(struct map_entry) + engine->seat_bytes >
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
        if (!run_ready(engine) || !update_heaps(engine))
            return false;
        struct stall stall = {furthest_back(engine, &engine->paused, RUNNER_PAUSED),
                              furthest_back(engine, &engine->blocked, RUNNER_BLOCKED)};
        bool had_news = false;
        if (engine->border && !border_exchange(engine, &stall, &had_news))
            return false;
        if (engine->report->overflowed)
            return true;
        more = had_news || end_stall(engine, stall);
    }
    channels_report(engine);
    return meetings_report(engine);
}

static void start_runners(struct engine *engine)
{
    const struct trace *trace = engine->trace;
    for (uint32_t i = 0; i < trace->threads.count; i++) {
        const struct thread *thread = &trace->threads.items[i];
        struct runner *runner = &engine->runners[i];
        *runner =
            (struct runner){.rank = thread->rank,
                            .state = RUNNER_DONE,
                            .stands_in = engine->border && !partition_owns(trace, thread->rank),
                            .next_sibling = i,
                            .ahead_limit = lead(engine)};
        if (!thread->steps ||
            (thread->index && !thread->communicates && !engine->model->all_threads))
            continue;
        engine->live_threads[thread->rank]++;
        if (runner->stands_in)
            continue;
        if (thread->index && thread->communicates) {
            runner->next_sibling = engine->runners[thread->rank].next_sibling;
            engine->runners[thread->rank].next_sibling = i;
        }
        cursor_open(&runner->cursor, trace, thread, engine->error);
        engine_make_ready(engine, runner);
    }
    for (size_t rank = 0; rank < trace->ranks.count; rank++)
        engine->some_absent |= !engine->live_threads[rank];
}

bool replay_run(const struct trace *trace, const struct rules *rules,
                const struct replay_model *model, struct replay_report *report, struct error *error)
{
    bool shared = partition_in_shared_task();
    *report = (struct replay_report){0};
    struct engine engine = {
        .trace = trace, .rules = rules, .model = model, .report = report, .error = error};
    engine.runners = calloc(trace->threads.count, sizeof *engine.runners);
    engine.live_threads = calloc(trace->ranks.count, sizeof *engine.live_threads);
    bool done =
        (engine.runners && engine.live_threads &&
         ARRAY_RESERVE(&engine.stalled, trace->threads.count) && ARRAY_EXTEND(&engine.posts, 1) &&
         meetings_init(&engine) && (!shared || border_init(&engine))) ||
        FAIL_MEMORY(error);
    if (done) {
        start_runners(&engine);
        done = run_all(&engine) && (!shared || border_merge_reports(&engine));
    }
    for (size_t i = 0; engine.runners && i < trace->threads.count; i++) {
        cursor_close(&engine.runners[i].cursor);
        ARRAY_FREE(&engine.runners[i].posts);
        ARRAY_FREE(&engine.runners[i].tickets);
    }
    meetings_free(&engine);
    border_free(&engine);
    map_free(&engine.channels);
    map_free(&engine.shared_requests);
    ARRAY_FREE(&engine.posts);
    ARRAY_FREE(&engine.stalled);
    ARRAY_FREE(&engine.paused);
    ARRAY_FREE(&engine.blocked);
    free(engine.live_threads);
    free(engine.runners);
    return done;
}

bool replay_is_possible(const struct trace *trace, struct error *error)
{
    return !trace->notes[NOTE_NO_REPLAY] || FAIL(error, "it cannot be replayed: %s",
                                                 trace_text(trace, trace->notes[NOTE_NO_REPLAY]));
}

bool replay_causally(const struct trace *trace, uint64_t eager_limit_bytes,
                     const struct replay_model *model, struct error *error)
{
    struct replay_report report;
    return replay_is_possible(trace, error) &&
           replay_run(trace, &(struct rules){RULES_CAUSAL, eager_limit_bytes}, model, &report,
                      error) &&
           (!report.overflowed || FAIL(error, REPLAY_OVERFLOW));
}
