#include "simulator/models/causes.h"

#include "common/heap.h"

static size_t last_rank_to_end(const struct trace *trace, const struct focus *focus,
                               int64_t *end_ns)
{
    size_t last = 0;
    *end_ns = focus->window.from_ns;
    for (size_t rank = 0; rank < trace->ranks.count; rank++) {
        const struct thread *thread = &trace->threads.items[rank];
        int64_t own_ns = MINIMUM(thread->end_ns, focus_window(focus, thread).to_ns);
        if (thread->steps && own_ns > *end_ns) {
            *end_ns = own_ns;
            last = rank;
        }
    }
    return last;
}

bool causes_critical_path(const struct focus *focus, struct interval_log *waits,
                          struct interval_log *path, struct error *error UNUSED)
{
    const struct trace *trace = waits->trace;
    size_t *passed = allocate(trace->threads.count, sizeof *passed);
    int64_t now_ns;
    for (size_t thread = last_rank_to_end(trace, focus, &now_ns); thread != SIZE_MAX;) {
        const struct logged_interval *wait;
        do
            wait = interval_log_at(waits, thread, waits->threads[thread].count - ++passed[thread]);
        while (wait && wait->time.from_ns >= now_ns);
        int64_t from_ns =
            wait ? MINIMUM(wait->time.to_ns, now_ns)
                 : MAXIMUM(focus->window.from_ns, trace->threads.items[thread].begin_ns);
        if (from_ns < now_ns)
            interval_log_append(path, thread, (struct logged_interval){{from_ns, now_ns}, 1});
        now_ns = from_ns;
        thread = wait ? wait->value : SIZE_MAX;
    }
    free(passed);
    return !waits->failed && !path->failed;
}

/* At any moment the threads form trees, each waiting for its parent. */
struct node {
    uint32_t parent;    /* thread + 1 */
    int64_t dependents; /* threads that wait for it, directly or not */
    int64_t since_ns;   /* up to when its blame has been logged */
    size_t next;        /* the number of its current or next wait in the log */
};

struct forest {
    struct node *nodes;
    struct interval_log *blame;
};

static void log_blame(const struct forest *forest, uint32_t thread, int64_t now_ns)
{
    struct node *node = &forest->nodes[thread];
    if (!node->parent && node->dependents && now_ns > node->since_ns)
        interval_log_append(
            forest->blame, thread,
            (struct logged_interval){{node->since_ns, now_ns}, (uint64_t)node->dependents});
    node->since_ns = now_ns;
}

static void add_dependents(const struct forest *forest, uint32_t ancestor, int64_t dependents,
                           int64_t now_ns)
{
    for (; ancestor; ancestor = forest->nodes[ancestor - 1].parent) {
        log_blame(forest, ancestor - 1, now_ns);
        forest->nodes[ancestor - 1].dependents += dependents;
    }
}

static void begin_wait(const struct forest *forest, uint32_t thread, uint32_t cause, int64_t now_ns)
{
    /* Only a damaged trace has a thread wait for itself. */
    uint32_t root = cause;
    while (forest->nodes[root].parent)
        root = forest->nodes[root].parent - 1;
    if (root == thread)
        return;
    log_blame(forest, thread, now_ns);
    forest->nodes[thread].parent = cause + 1;
    add_dependents(forest, cause + 1, forest->nodes[thread].dependents + 1, now_ns);
}

static void end_wait(const struct forest *forest, uint32_t thread, int64_t now_ns)
{
    struct node *node = &forest->nodes[thread];
    log_blame(forest, thread, now_ns);
    add_dependents(forest, node->parent, -node->dependents - 1, now_ns);
    node->parent = 0;
    node->next++;
}

bool causes_blame(struct interval_log *waits, struct interval_log *blame,
                  struct error *error UNUSED)
{
    /* At equal times, waits end before others begin. */
    const int64_t begins = INT64_C(1) << 32;
    size_t threads = waits->trace->threads.count;
    struct forest forest = {allocate(threads, sizeof *forest.nodes), blame};
    heap events = {0};
    for (uint32_t thread = 0; thread < threads; thread++)
        if (interval_log_at(waits, thread, 0))
            heap_push(&events, interval_log_at(waits, thread, 0)->time.from_ns, begins | thread);
    while (events.count) {
        struct heap_item event = heap_pop(&events);
        uint32_t thread = (uint32_t)event.value;
        if (!(event.value & begins))
            end_wait(&forest, thread, event.key);
        const struct logged_interval *wait =
            interval_log_at(waits, thread, forest.nodes[thread].next);
        if (wait && event.value & begins) {
            begin_wait(&forest, thread, (uint32_t)wait->value, event.key);
            heap_push(&events, wait->time.to_ns, thread);
        } else if (wait) {
            heap_push(&events, wait->time.from_ns, begins | thread);
        }
    }
    ARRAY_FREE(&events);
    free(forest.nodes);
    return !waits->failed && !blame->failed;
}
