#include "simulator/models/ideal.h"

#include "common/progress.h"

/* A thread's time on the ideal network. It starts at the window's start, like the recorded time,
 * and is ever earlier than that as calls take less. */
struct ideal_clock {
    struct interval window;
    int64_t now_ns;
    int64_t inside_ns; /* how much of it has passed within the focus */
    uint32_t depth;    /* see focus_follow */
};

struct ideal {
    const struct trace *trace;
    const struct focus *focus;
    struct ideal_clock *clocks;
};

static void advance(struct ideal_clock *clock, int64_t until_ns)
{
    clock->inside_ns += until_ns - clock->now_ns;
    clock->now_ns = until_ns;
}

static int64_t enter(void *context, uint32_t thread, const struct cursor *cursor)
{
    struct ideal_clock *clock = &((struct ideal *)context)->clocks[thread];
    if (clock->depth)
        advance(clock, clock->now_ns +
                           overlap_ns(clock->window, cursor->burst_from_ns, cursor->step.enter_ns));
    else
        clock->now_ns = CLAMP(cursor->step.enter_ns, clock->window.from_ns, clock->window.to_ns);
    return clock->now_ns;
}

static bool leave(void *context, uint32_t thread, const struct cursor *cursor,
                  struct time_pair awaited)
{
    const struct ideal *ideal = context;
    struct ideal_clock *clock = &ideal->clocks[thread];
    const struct step *step = &cursor->step;
    if (clock->depth) {
        int64_t kept = kept_ns(ideal->trace, step, clock->window);
        int64_t end_ns = clock->now_ns + kept;
        if (awaited.real_ns != NO_TIME && step->leave_ns >= clock->window.from_ns &&
            step->enter_ns < clock->window.to_ns) {
            struct interval after_wait = {MAXIMUM(awaited.real_ns, clock->window.from_ns),
                                          clock->window.to_ns};
            end_ns = MAXIMUM(end_ns, awaited.model_ns +
                                         (kept ? kept_ns(ideal->trace, step, after_wait) : 0));
        }
        advance(clock, end_ns);
    }
    clock->depth = focus_follow(ideal->focus, step, clock->depth);
    return true;
}

struct ideal_task {
    struct rules rules;
    struct focus focus;
    int64_t runtime_ns;
    struct replay_report report;
};

static void keep_longer(void *longest_ns, const void *runtime_ns, size_t size UNUSED)
{
    *(int64_t *)longest_ns = MAXIMUM(*(int64_t *)longest_ns, *(const int64_t *)runtime_ns);
}

static bool replay_ideally(const struct trace *trace, void *data, struct error *error)
{
    struct ideal_task *task = data;
    const struct focus *focus = &task->focus;
    struct ideal ideal = {trace, focus, allocate(trace->threads.count, sizeof *ideal.clocks)};
    for (size_t i = 0; i < trace->threads.count; i++) {
        const struct thread *thread = &trace->threads.items[i];
        struct ideal_clock *clock = &ideal.clocks[i];
        clock->window = focus_window(focus, thread);
        clock->now_ns = clock->window.from_ns;
        clock->depth = focus_depth(focus);
        if (clock->depth && thread->steps)
            advance(clock, CLAMP(thread->begin_ns, clock->window.from_ns, clock->window.to_ns));
    }
    progress_stage("replaying", trace_steps(trace));
    struct replay_model model = {.context = &ideal, .enter = enter, .leave = leave};
    bool replayed = replay_run(trace, &task->rules, &model, &task->report, error);
    task->runtime_ns = 0;
    for (size_t rank = 0; rank < trace->ranks.count; rank++)
        task->runtime_ns = MAXIMUM(task->runtime_ns, ideal.clocks[rank].inside_ns);
    free(ideal.clocks);
    return replayed && partition_combine(&task->runtime_ns, sizeof task->runtime_ns, keep_longer,
                                         &task->runtime_ns, error);
}

bool ideal_runtime(const struct trace *trace, const struct rules *rules, const struct focus *focus,
                   int64_t *runtime_ns, struct replay_report *report, struct error *error)
{
    struct ideal_task task = {*rules, *focus};
    bool replayed = replay_in_parts(trace, replay_ideally, &task, sizeof task, &task.report, error);
    *runtime_ns = task.runtime_ns;
    *report = task.report;
    return replayed;
}
