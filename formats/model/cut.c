#include "formats/model/cut.h"

#include "common/progress.h"
#include "formats/model/cursor.h"
#include "formats/model/loading.h"
#include "formats/model/partition.h"
#include "formats/model/skips.h"

struct cutting {
    struct interval window;
    bool ends_at_finalize;
    struct thread *originals;
};

struct early_post {
    struct op op;
    uint64_t serial;
    uint64_t place; /* among the posts of its envelope or communicator, from 1 */
};

/* What the part before the window hands over to it. */
struct prologue {
    struct map skips;
    struct map open; /* request to its place in `posts` + 1 */
    ARRAY(struct early_post) posts;
    id_array regions;
    uint64_t serial;
};

/* A request that another thread completes is counted at once, and its end then stands alone. */
static bool pass_op(struct prologue *prologue, const struct op *op, size_t most)
{
    if (op_posts(op) && op->request && !(op->mode & MODE_SHARED))
        return skips_count(&prologue->skips, op, most) &&
               ARRAY_PUSH(&prologue->posts,
                          (struct early_post){*op, prologue->serial++,
                                              skips_find(&prologue->skips, op)->value}) &&
               map_put(&prologue->open, op->request, 0, prologue->posts.count);
    if (op->mode & MODE_SHARED)
        return op->kind == OP_RECV || op->kind == OP_COLLECTIVE ||
               skips_count(&prologue->skips, op, most);
    if (!op_completes(op))
        return skips_count(&prologue->skips, op, most);
    struct map_entry *entry = map_find(&prologue->open, op->request, 0);
    if (!entry)
        return true;
    size_t place = entry->value - 1;
    map_remove(&prologue->open, entry);
    prologue->posts.items[place] = prologue->posts.items[--prologue->posts.count];
    return place == prologue->posts.count ||
           map_put(&prologue->open, prologue->posts.items[place].op.request, 0, place + 1);
}

static bool pass_step(struct prologue *prologue, const struct step *step, size_t most)
{
    if (step->kind == STEP_ENTER && !ARRAY_PUSH(&prologue->regions, step->routine))
        return false;
    prologue->regions.count -= step->kind == STEP_LEAVE && prologue->regions.count;
    for (uint32_t i = 0; i < step->op_count; i++)
        if (!pass_op(prologue, &step->ops[i], most))
            return false;
    return true;
}

static int by_serial(const void *a, const void *b)
{
    return COMPARE(((const struct early_post *)a)->serial, ((const struct early_post *)b)->serial);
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

/* Skips what lies between the place that the entry has come to and `until`. */
static bool skip_until(struct thread_load *load, const struct map *reached,
                       const struct map_entry *entry, uint64_t until)
{
    struct op op = skips_op(entry);
    op.count = until - map_get(reached, entry->a, entry->b);
    return !op.count || add_op(load, &op);
}

/* Requests that are still open keep their places among those that are skipped. */
static bool write_prologue(struct prologue *prologue, struct thread_load *load)
{
    struct map reached = {0};
    bool written = true;
    ARRAY_SORT(&prologue->posts, by_serial);
    for (size_t i = 0; written && i < prologue->posts.count; i++) {
        const struct early_post *post = &prologue->posts.items[i];
        const struct map_entry *entry = skips_find(&prologue->skips, &post->op);
        written = skip_until(load, &reached, entry, post->place - 1) && add_op(load, &post->op) &&
                  (map_put(&reached, entry->a, entry->b, post->place) || FAIL_MEMORY(load->error));
    }
    for (size_t i = 0; written && i < prologue->skips.capacity; i++) {
        const struct map_entry *entry = &prologue->skips.entries[i];
        written = !entry->value || skip_until(load, &reached, entry, entry->value);
    }
    map_free(&reached);
    written = written && (!load->builder.op_count || add_instant(load, STEP_OFF, 0, NULL));
    for (size_t i = 0; written && i < prologue->regions.count; i++)
        written = add_instant(load, STEP_ENTER, prologue->regions.items[i], NULL);
    return written;
}

/* Leaves the cursor on the first step that reaches into the window; *more is false if there is
 * none. */
static bool cut_start(struct cursor *cursor, int64_t from_ns, struct thread_load *load, bool *more)
{
    struct prologue prologue = {0};
    size_t most = trace_memory_share(load->trace) / load->trace->storage.resources.jobs /
                  (4 * sizeof(struct map_entry));
    bool passed = true;
    while (passed && (*more = cursor_next(cursor)) && cursor->step.leave_ns <= from_ns &&
           cursor->step.enter_ns < from_ns)
        passed = pass_step(&prologue, &cursor->step, most);
    thread_load_begin(load, MAXIMUM(from_ns, cursor->thread->begin_ns));
    passed = passed
                 ? write_prologue(&prologue, load)
                 : FAIL(load->error,
                        "the part before the window has more different tags than --memory allows");
    map_free(&prologue.skips);
    map_free(&prologue.open);
    ARRAY_FREE(&prologue.posts);
    ARRAY_FREE(&prologue.regions);
    return passed;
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
    step.enter_ns = MAXIMUM(step.enter_ns, window.from_ns);
    load->end_ns = step.leave_ns = MINIMUM(step.leave_ns, window.to_ns);
    for (uint32_t i = 0; i < step.op_count; i++) {
        struct op op = step.ops[i];
        if (op.kind == OP_FLUSH) {
            op.offset_ns -= step.enter_ns - cursor->step.enter_ns;
            op.length_ns = MAXIMUM(op.length_ns + MINIMUM(op.offset_ns, 0), 0);
            op.offset_ns = MAXIMUM(op.offset_ns, 0);
        }
        /* What a call that is cut short waited for lies beyond the window. */
        if (step.leave_ns < cursor->step.leave_ns &&
            (op_completes(&op) || (op_posts(&op) && !op.request)))
            op.mode |= MODE_DETACHED;
        if (!add_op(load, &op))
            return false;
    }
    return builder_step(&load->builder, &step, load->error);
}

/* The receives that are open at the window's end still need their envelopes. */
static bool cut_end(struct cursor *cursor, bool more, struct interval window,
                    struct thread_load *load)
{
    uint64_t buffer[MAX_COUNTERS];
    const uint64_t *counters = more ? clip_counters(cursor, window, buffer) : NULL;
    const struct map *open = &load->builder.requests.slot_of_id;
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
    struct cursor cursor;
    bool more = false, whole = false;
    cursor_open(&cursor, load->trace, original, load->error);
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

bool trace_cut(struct trace *trace, struct interval window, bool ends_at_finalize,
               struct error *error)
{
    struct cutting cutting = {window, ends_at_finalize,
                              calloc(trace->threads.count, sizeof *cutting.originals)};
    if (!cutting.originals)
        return FAIL_MEMORY(error);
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
    bool cut = load_threads(trace, trace->storage.resources.jobs, cut_thread, &cutting, error);
    for (size_t i = 0; i < trace->threads.count; i++)
        thread_clear(trace, &cutting.originals[i]);
    free(cutting.originals);
    return cut;
}
