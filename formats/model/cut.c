#include "formats/model/cut.h"

#include "common/progress.h"
#include "formats/model/cursor.h"
#include "formats/model/device_work.h"
#include "formats/model/loading.h"
#include "formats/model/partition.h"
#include "formats/model/skips.h"

struct cutting {
    struct interval window;
    bool ends_at_finalize;
    struct thread *originals;
};

/* A request that was posted before the window and has not completed yet. */
struct open_request {
    struct op op;
    uint64_t serial;  /* orders all requests of the thread by their posting */
    uint64_t ordinal; /* it is the n-th op that its entry in `skips` counted, from 1 */
};

/* What the steps in the window need from those before it, in order to match and to nest. */
struct before_window {
    struct map skips;
    struct map open; /* from an op's request to its index in `requests` + 1 */
    ARRAY(struct open_request) requests;
    id_array regions; /* entered and not yet left */
    uint64_t serial;
};

/* Accounts for an op before the window. False if `skips` would exceed `most` entries. A request
 * with MODE_SHARED is not kept open, as its other end is on another thread: it is only counted. */
static bool skip_op(struct before_window *before, const struct op *op, size_t most)
{
    if (op_posts(op) && op->request && !(op->mode & MODE_SHARED)) {
        if (!skips_count(&before->skips, op, most))
            return false;
        ARRAY_PUSH(&before->requests, (struct open_request){*op, before->serial++,
                                                            skips_find(&before->skips, op)->value});
        map_put(&before->open, op->request, 0, before->requests.count);
        return true;
    }
    if (op->mode & MODE_SHARED)
        return op->kind == OP_RECV || op->kind == OP_COLLECTIVE ||
               skips_count(&before->skips, op, most);
    if (!op_completes(op))
        return skips_count(&before->skips, op, most);
    struct map_entry *entry = map_find(&before->open, op->request, 0);
    if (!entry)
        return true;
    size_t index = entry->value - 1;
    map_remove(&before->open, entry);
    before->requests.items[index] = before->requests.items[--before->requests.count];
    if (index < before->requests.count)
        map_put(&before->open, before->requests.items[index].op.request, 0, index + 1);
    return true;
}

static bool skip_step(struct before_window *before, const struct step *step, size_t most)
{
    if (step->kind == STEP_ENTER)
        ARRAY_PUSH(&before->regions, step->routine);
    before->regions.count -= step->kind == STEP_LEAVE && before->regions.count;
    for (uint32_t i = 0; i < step->op_count; i++)
        if (!skip_op(before, &step->ops[i], most))
            return false;
    return true;
}

static int by_serial(const void *a, const void *b)
{
    return COMPARE(((const struct open_request *)a)->serial,
                   ((const struct open_request *)b)->serial);
}

static bool add_op(struct thread_load *load, const struct op *op)
{
    return builder_op(&load->builder, op, op_request_id(op), load->end_ns, load->error);
}

static bool add_instant(struct thread_load *load, enum step_kind kind, uint32_t routine,
                        const uint64_t *counters)
{
    struct step step = {.enter_ns = load->end_ns,
                        .leave_ns = load->end_ns,
                        .kind = kind,
                        .routine = routine,
                        .counters = counters};
    return builder_step(&load->builder, &step, load->error);
}

/* Adds an OP_SKIPPED_* for the ops of `entry` that come after those already written, whose number
 * is in `reached`, up to and including op number `until`. */
static bool skip_until(struct thread_load *load, const struct map *reached,
                       const struct map_entry *entry, uint64_t until)
{
    struct op op = skips_op(entry);
    op.count = until - map_get(reached, entry->a, entry->b);
    return !op.count || add_op(load, &op);
}

/* Begins the thread with a STEP_OFF of no length, and enters the regions that were open. That step
 * posts the open requests between the counts of skipped ops, in their original order, so that each
 * matches the same partner as before. */
static bool write_before_window(struct before_window *before, struct thread_load *load)
{
    struct map reached = {0};
    bool written = true;
    ARRAY_SORT(&before->requests, by_serial);
    for (size_t i = 0; written && i < before->requests.count; i++) {
        const struct open_request *request = &before->requests.items[i];
        const struct map_entry *entry = skips_find(&before->skips, &request->op);
        written =
            skip_until(load, &reached, entry, request->ordinal - 1) && add_op(load, &request->op);
        map_put(&reached, entry->a, entry->b, request->ordinal);
    }
    for (size_t i = 0; written && i < before->skips.capacity; i++) {
        const struct map_entry *entry = &before->skips.entries[i];
        written = !entry->value || skip_until(load, &reached, entry, entry->value);
    }
    map_free(&reached);
    written = written && (!load->builder.op_count || add_instant(load, STEP_OFF, 0, NULL));
    for (size_t i = 0; written && i < before->regions.count; i++)
        written = add_instant(load, STEP_ENTER, before->regions.items[i], NULL);
    return written;
}

/* Moves the cursor to the first step that overlaps the window. `*more` is false if none does. */
static bool cut_start(struct cursor *cursor, int64_t from_ns, struct thread_load *load, bool *more)
{
    struct before_window before = {0};
    size_t most = trace_memory_share(load->trace) / load->trace->storage.resources.jobs /
                  (4 * sizeof(struct map_entry));
    bool fits = true;
    while (fits && (*more = cursor_next(cursor)) && cursor->step.leave_ns <= from_ns &&
           cursor->step.enter_ns < from_ns)
        fits = skip_step(&before, &cursor->step, most);
    thread_load_begin(load, MAXIMUM(from_ns, cursor->thread->begin_ns));
    fits = fits ? write_before_window(&before, load)
                : FAIL(load->error,
                       "the part before the window has more different tags than --memory allows");
    map_free(&before.skips);
    map_free(&before.open);
    ARRAY_FREE(&before.requests);
    ARRAY_FREE(&before.regions);
    return fits;
}

static const uint64_t *clip_counters(const struct cursor *cursor, struct interval window,
                                     uint64_t *clipped)
{
    const struct step *step = &cursor->step;
    int64_t whole_ns = step->enter_ns - cursor->burst_from_ns;
    int64_t part_ns =
        MINIMUM(step->enter_ns, window.to_ns) - MAXIMUM(cursor->burst_from_ns, window.from_ns);
    if (!step->counters || part_ns >= whole_ns || part_ns <= 0)
        return part_ns > 0 ? step->counters : NULL;
    for (size_t i = 0; i < cursor->trace->counters.count; i++)
        clipped[i] = (uint64_t)((double)step->counters[i] * (double)part_ns / (double)whole_ns);
    return clipped;
}

static bool copy_step(const struct cursor *cursor, struct interval window, struct thread_load *load)
{
    uint64_t counters[MAX_COUNTERS];
    struct step step = cursor->step;
    step.counters = clip_counters(cursor, window, counters);
    encoder_copy_samples(&load->builder.encoder, cursor, window, 0);
    step.enter_ns = MAXIMUM(step.enter_ns, window.from_ns);
    load->end_ns = step.leave_ns = MINIMUM(step.leave_ns, window.to_ns);
    for (uint32_t i = 0; i < step.op_count; i++) {
        struct op op = step.ops[i];
        if (op.kind == OP_FLUSH) {
            op.offset_ns -= step.enter_ns - cursor->step.enter_ns;
            op.length_ns = MAXIMUM(op.length_ns + MINIMUM(op.offset_ns, 0), 0);
            op.offset_ns = MAXIMUM(op.offset_ns, 0);
        }
        /* The window ends within this call, so the call that it waits for may be cut off. */
        if (step.leave_ns < cursor->step.leave_ns &&
            (op_completes(&op) || (op_posts(&op) && !op.request)))
            op.mode |= MODE_DETACHED;
        if (!add_op(load, &op))
            return false;
    }
    return builder_step(&load->builder, &step, load->error);
}

/* Ends the thread with a STEP_OFF. It reads on past the window for the completions of requests that
 * are still open, because only those give the source and tag of a receive. */
static bool cut_end(struct cursor *cursor, bool more, struct interval window,
                    struct thread_load *load)
{
    uint64_t buffer[MAX_COUNTERS];
    const uint64_t *counters = more ? clip_counters(cursor, window, buffer) : NULL;
    const struct map *open = &load->builder.requests.slot_of_id;
    if (more)
        encoder_copy_samples(&load->builder.encoder, cursor, window, 0);
    load->end_ns = MAXIMUM(load->end_ns, MINIMUM(window.to_ns, cursor->thread->end_ns));
    for (; more && open->count; more = cursor_next(cursor)) {
        for (uint32_t i = 0; i < cursor->step.op_count; i++) {
            struct op op = cursor->step.ops[i];
            op.mode |= MODE_DETACHED;
            if (op_completes(&op) && map_get(open, op_request_id(&op), 0) && !add_op(load, &op))
                return false;
        }
    }
    return add_instant(load, STEP_OFF, 0, counters);
}

static bool cut_thread(void *context, struct thread_load *load)
{
    const struct cutting *cutting = context;
    struct thread *original = &cutting->originals[load->index];
    struct interval window = cutting->window;
    if (!original->steps || (original->index && (original->end_ns < window.from_ns ||
                                                 original->begin_ns > window.to_ns)))
        return true;
    bool more = false, whole = false;
    struct cursor cursor = cursor_open(load->trace, original, load->error);
    bool cut = cut_start(&cursor, MINIMUM(window.from_ns, original->end_ns), load, &more);
    for (; cut && more && !whole && cursor.step.enter_ns <= window.to_ns;
         more = cursor_next(&cursor)) {
        cut = copy_step(&cursor, window, load);
        whole = cursor.step.kind == STEP_END ||
                (cutting->ends_at_finalize && cursor.step.enter_ns == original->finalize_enter_ns &&
                 load->trace->routines.items[cursor.step.routine].role == ROLE_FINALIZE);
    }
    cut = cut && (whole || cut_end(&cursor, more, window, load));
    cut = cursor_close(&cursor) && cut;
    thread_clear(load->trace, original);
    return cut;
}

static bool cut_work(void *context, int32_t rank UNUSED, struct device_work *work)
{
    const struct interval *window = context;
    bool is_within = work->time.from_ns < window->to_ns &&
                     (work->time.to_ns > window->from_ns || work->time.from_ns >= window->from_ns);
    work->time = (struct interval){MAXIMUM(work->time.from_ns, window->from_ns),
                                   MINIMUM(work->time.to_ns, window->to_ns)};
    if (work->launch_ns != NO_TIME)
        work->launch_ns = MAXIMUM(work->launch_ns, window->from_ns);
    return is_within;
}

bool trace_cut(struct trace *trace, struct interval window, bool ends_at_finalize,
               struct error *error)
{
    struct cutting cutting = {window, ends_at_finalize,
                              allocate(trace->threads.count, sizeof *cutting.originals)};
    progress_stage("cutting", trace_steps(trace));
    for (size_t i = 0; i < trace->threads.count; i++) {
        struct thread *thread = &trace->threads.items[i];
        cutting.originals[i] = *thread;
        *thread = thread_emptied(thread);
    }
    for (size_t rank = 0; rank < trace->ranks.count; rank++)
        for (size_t fact = FACT_CHARGED_BYTES; fact <= FACT_WHOLE_POLL_GAPS_NS; fact++)
            trace->ranks.items[rank].facts[fact] = 0;
    partition_end(trace);
    trace->flags = (trace->flags & ~(unsigned)TRACE_MATCHED) | TRACE_CUT_OUT;
    bool cut = work_change_all(trace, cut_work, &window, error) &&
               load_threads(trace, trace->storage.resources.jobs, cut_thread, &cutting, error);
    for (size_t i = 0; i < trace->threads.count; i++)
        thread_clear(trace, &cutting.originals[i]);
    free(cutting.originals);
    return cut;
}
