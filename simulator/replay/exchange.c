/* A replay in several parts goes in rounds. Each part runs its own threads until they all wait, and
 * writes a record for whatever they did that concerns another part. Then all exchange those. */
#include "simulator/replay/engine.h"

#include <time.h>

struct bound_record {
    uint8_t type;
    int32_t rank;
    int64_t bound_ns; /* see engine.bounds_ns */
};

/* What a model has logged follows it. */
struct log_record {
    uint8_t type, model;
    size_t size;
};

/* Follows the records in every outbox. */
struct part_status {
    struct stall stall; /* counts only if no part is busy */
    uint64_t steps;
    int64_t elapsed_ns, busy_ns; /* since the first exchange: in all, and outside exchanges */
    bool is_busy;                /* it has sent records to some part, or has threads to run */
    bool must_stop;
};

void exchange_add_bound(struct engine *engine, unsigned part, int32_t rank, int64_t bound_ns)
{
    *(struct bound_record *)exchange_add(engine, part, sizeof(struct bound_record)) =
        (struct bound_record){RECORD_BOUND, rank, bound_ns};
}

static void add_logs(struct engine *engine)
{
    FOR_EACH_MODEL (model, engine) {
        if (!model->log || !model->log->count)
            continue;
        struct log_record *record = exchange_add(engine, 0, sizeof *record + model->log->count);
        *record =
            (struct log_record){RECORD_LOG, (uint8_t)(model - engine->models), model->log->count};
        memcpy(record + 1, model->log->items, record->size);
        model->log->count = 0;
    }
}

static bool perform_record(struct engine *engine, const void **at, const void *end)
{
    uint8_t type = *(const uint8_t *)*at;
    if (type == RECORD_MESSAGE)
        return message_receive(engine, at, end);
    if (type == RECORD_COLLECTIVE)
        return collective_receive(engine, at);
    if (type == RECORD_LOG) {
        const struct log_record *record = buffer_take(at, sizeof *record);
        const struct replay_model *model = &engine->models[record->model];
        return model->collect(model->context, buffer_take(at, record->size), record->size);
    }
    const struct bound_record *record = buffer_take(at, sizeof *record);
    engine->bounds_ns[record->rank] = record->bound_ns;
    engine->some_absent |= record->bound_ns == INT64_MAX;
    engine->review_credit += EXCHANGE_CREDIT;
    return true;
}

static struct heap_item earlier(struct heap_item a, struct heap_item b)
{
    return a.key < b.key || (a.key == b.key && a.value < b.value) ? a : b;
}

static void add_status(struct part_status *all, const struct part_status *one)
{
    all->stall.paused = earlier(all->stall.paused, one->stall.paused);
    all->stall.blocked = earlier(all->stall.blocked, one->stall.blocked);
    all->stall.wants_review |= one->stall.wants_review;
    all->steps += one->steps;
    all->busy_ns += one->busy_ns;
    all->is_busy |= one->is_busy;
    all->must_stop |= one->must_stop;
}

static int64_t clock_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* A part that waits for another is not stalled, and need not sort its threads. So they do that only
 * for some rounds after all have been idle. */
static bool expects_stall(const struct engine *engine)
{
    return engine->exchanges < engine->stalls_expected_until;
}

static struct part_status status_of(struct engine *engine)
{
    int64_t now_ns = clock_ns();
    if (!engine->exchanges)
        engine->start_ns = engine->resumed_ns = now_ns;
    engine->busy_ns += now_ns - engine->resumed_ns;
    struct part_status status = {.steps = engine->steps,
                                 .elapsed_ns = now_ns - engine->start_ns,
                                 .busy_ns = engine->busy_ns,
                                 .is_busy = engine->outgoing_bytes || engine->first_ready ||
                                            engine->asking.count,
                                 .must_stop = engine_must_stop(engine)};
    if (!status.is_busy && expects_stall(engine))
        status.stall = stall_find(engine);
    return status;
}

/* Threads can lose more time in meeting than they gain: where few ranks can run at a time, or the
 * machine is busy. This says whether starting again in one part would end sooner than going on. The
 * result is the same either way. */
static bool is_too_slow(const struct engine *engine, const struct part_status *all)
{
    /* The rest of the busy time goes into records and into the other threads' caches. */
    const double share_without_parts = 0.8;
    enum { TRIAL_NS = 20000000, EXCHANGES_APART = 256 };
    if (!engine->part->shared || all->elapsed_ns < TRIAL_NS || engine->exchanges % EXCHANGES_APART)
        return false;
    double share_left = 1 - (double)all->steps / (double)engine->all_steps;
    return share_left * (double)all->elapsed_ns > share_without_parts * (double)all->busy_ns;
}

bool exchange_round(struct engine *engine, bool *goes_on)
{
    enum { WATCHFUL_ROUNDS = 32 };
    struct part *part = engine->part;
    add_logs(engine);
    bool knows_stall = expects_stall(engine);
    struct part_status all = status_of(engine);
    for (unsigned i = 0; i < part->count; i++)
        BUFFER_PUT(&part->outboxes[i], all);
    const byte_array *inboxes = part_exchange(part, engine->error);
    if (!inboxes)
        return false;
    engine->exchanges++;
    engine->outgoing_bytes = 0;
    engine->resumed_ns = clock_ns();
    for (unsigned i = 0; i < part->count; i++) {
        const struct part_status *status = (const void *)(ARRAY_END(&inboxes[i]) - sizeof *status);
        for (const void *at = inboxes[i].items; at < (const void *)status;)
            if (!perform_record(engine, &at, status))
                return false;
        if (i == 0)
            all = *status;
        else
            add_status(&all, status);
    }
    while (engine->asking.count)
        engine_make_ready(engine, &engine->threads[engine->asking.items[--engine->asking.count]]);
    if (!all.is_busy)
        engine->stalls_expected_until = engine->exchanges + WATCHFUL_ROUNDS;
    engine->outcome.too_slow = !all.must_stop && is_too_slow(engine, &all);
    *goes_on = !all.must_stop && !engine->outcome.too_slow &&
               (all.is_busy || !knows_stall || stall_end(engine, all.stall));
    return true;
}
