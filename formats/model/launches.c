/* Finds the calls that launched a rank's work from their times alone. Calls and work of one kind
 * come in about the same order, so they are paired from the last backwards: each piece of work gets
 * the latest call that is still free and was entered before it started. */
#include "formats/model/cursor.h"
#include "formats/model/device_work.h"

struct launch {
    int64_t enter_ns;
    uint32_t thread, site;
};

typedef ARRAY(struct launch) launch_list;

static bool is_of_kernels(unsigned device_call)
{
    return device_call == DEVICE_CALL_LAUNCH || device_call == DEVICE_CALL_GRAPH;
}

/* lists[0] gets the calls that launch kernels, and lists[1] those that launch copies. */
static bool find_launches(const struct trace *trace, const struct thread *thread,
                          launch_list lists[2], struct error *error)
{
    struct cursor cursor = cursor_open(trace, thread, error);
    uint32_t depth = 0; /* a call of the runtime may call the driver for the same launch */
    while (cursor_next(&cursor)) {
        const struct step *step = &cursor.step;
        unsigned call = trace->routines.items[step->routine].device_call;
        if (!is_of_kernels(call) && call != DEVICE_CALL_COPY)
            continue;
        if (step->kind == STEP_ENTER && depth++ == 0)
            ARRAY_PUSH(&lists[!is_of_kernels(call)],
                       (struct launch){step->enter_ns, thread->index, step->site});
        depth -= step->kind == STEP_LEAVE && depth;
    }
    return cursor_close(&cursor);
}

static int by_entry(const void *a, const void *b)
{
    return COMPARE(((const struct launch *)a)->enter_ns, ((const struct launch *)b)->enter_ns);
}

static int by_start(const void *a, const void *b)
{
    return interval_by_start(&((const struct device_work *)a)->time,
                             &((const struct device_work *)b)->time);
}

/* Where there is more work than calls, as with graphs, a call is used until the rest are enough. */
static void pair_backwards(const launch_list *launches, enum work_kind kind, work_list *list)
{
    size_t unpaired = 0, free_calls = launches->count;
    FOR_EACH (const struct device_work, work, list)
        unpaired += work->kind == kind && work->launch_ns == NO_TIME;
    for (size_t i = list->count; i-- > 0;) {
        struct device_work *work = &list->items[i];
        if (work->kind != kind || work->launch_ns != NO_TIME)
            continue;
        while (free_calls && launches->items[free_calls - 1].enter_ns > work->time.from_ns)
            free_calls--;
        if (!free_calls)
            return;
        const struct launch *launch = &launches->items[free_calls - 1];
        work->launch_ns = launch->enter_ns;
        work->thread = launch->thread;
        work->site = launch->site;
        free_calls -= unpaired-- <= free_calls;
    }
}

bool work_guess_launches(const struct trace *trace, int32_t rank, const uint32_t *next_thread,
                         work_list *list, struct error *error)
{
    launch_list lists[2] = {{0}};
    bool found = !list->count || find_launches(trace, &trace->threads.items[rank], lists, error);
    for (uint32_t i = next_thread[rank]; found && list->count && i; i = next_thread[i])
        found = find_launches(trace, &trace->threads.items[i], lists, error);
    ARRAY_SORT(list, by_start);
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        ARRAY_SORT(&lists[i], by_entry);
        pair_backwards(&lists[i], i ? WORK_COPY : WORK_KERNEL, list);
        ARRAY_FREE(&lists[i]);
    }
    return found;
}
