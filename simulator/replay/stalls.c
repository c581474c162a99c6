/* When no thread can run, the replay resumes or breaks the wait of the one that is earliest in
 * recorded time: the call that this waits for was entered after its own had ended, or never. So a
 * replay always ends, even on a damaged trace. */
#include "simulator/replay/engine.h"

static const struct heap_item nobody = {INT64_MAX, INT64_MAX};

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
    if (engine->blocked.count + engine->paused.count > 4 * engine->thread_count) {
        engine->blocked.count = engine->paused.count = 0;
        for (size_t i = 0; i < engine->thread_count; i++)
            engine_note_stall(engine, &engine->threads[i]);
    }
    while (engine->stalled.count) {
        struct thread_state *thread =
            &engine->threads[engine->stalled.items[--engine->stalled.count]];
        thread->is_in_stalled = false;
        if (thread->status == THREAD_PAUSED)
            heap_push(&engine->paused, resume_priority(thread), thread->index);
        else if (thread->status == THREAD_BLOCKED)
            heap_push(&engine->blocked, resume_priority(thread), thread->index);
    }
}

/* The first entry of the heap that is not out of date, with the thread's index in the trace. */
static struct heap_item furthest_back(struct engine *engine, heap *queue, enum thread_status status)
{
    for (; queue->count; heap_pop(queue)) {
        const struct thread_state *thread = &engine->threads[queue->items[0].value];
        if (thread->status == status && resume_priority(thread) == queue->items[0].key)
            return (struct heap_item){queue->items[0].key, thread->entry->thread};
    }
    return nobody;
}

struct stall stall_find(struct engine *engine)
{
    /* A review looks at every pending op, so it waits until enough else has been done. */
    enum { STEP_CREDIT = 8 };
    uint64_t credit =
        engine->review_credit + STEP_CREDIT * (engine->steps - engine->steps_at_review);
    update_heaps(engine);
    return (struct stall){furthest_back(engine, &engine->paused, THREAD_PAUSED),
                          furthest_back(engine, &engine->blocked, THREAD_BLOCKED),
                          engine->part->count > 1 && engine->rules->set == RULES_CAUSAL &&
                              credit >= engine->pending_op_count};
}

bool stall_end(struct engine *engine, struct stall stall)
{
    /* Except under RULES_CAUSAL, a call may need one that began after its recorded end. Then no
     * wait may be broken while any thread is merely paused. */
    bool resumes = stall.paused.value != nobody.value &&
                   (engine->rules->set != RULES_CAUSAL || stall.paused.key <= stall.blocked.key);
    int64_t chosen = resumes ? stall.paused.value : stall.blocked.value;
    if (chosen == nobody.value)
        return false;
    if (!resumes && stall.wants_review) {
        engine->review_credit = 0;
        engine->steps_at_review = engine->steps;
        messages_review(engine);
        return true;
    }
    engine->review_credit += EXCHANGE_CREDIT;
    if (!part_owns(engine->part, engine->trace->threads.items[chosen].rank))
        return true;
    struct thread_state *thread =
        &engine->threads[(resumes ? &engine->paused : &engine->blocked)->items[0].value];
    if (resumes) {
        thread->in_flight_limit = thread->in_flight + thread->lead + engine->allowance;
    } else {
        thread->epoch++;
        thread->missing = thread->required = 0;
    }
    engine_make_ready(engine, thread);
    return true;
}

int64_t rank_entry_bound(const struct engine *engine, int32_t rank)
{
    if (!part_owns(engine->part, rank))
        return engine->bounds_ns[rank];
    const struct thread_state *first = &engine->threads[(size_t)rank - engine->part->first_rank];
    int64_t bound_ns = next_entry_bound(first);
    for (const struct thread_state *other = &engine->threads[first->next_sibling]; other != first;
         other = &engine->threads[other->next_sibling])
        bound_ns = MINIMUM(bound_ns, next_entry_bound(other));
    return bound_ns;
}
