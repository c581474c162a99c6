#include "simulator/models/ideal.h"

/* A thread's time on the ideal network. It starts at the window's start, like the recorded time,
 * and is ever earlier than that as calls take less. */
struct ideal_clock {
    struct interval window;
    int64_t now_ns;
    int64_t inside_ns; /* how much of it has passed within the focus */
    /* The latest entry of the calls that its step needs: as recorded, or NO_TIME; and in the lane.
     */
    int64_t awaited_real_ns;
    double awaited_ns;
    uint32_t depth; /* see focus_follow */
};

struct ideal {
    const struct trace *trace;
    struct focus focus;
    size_t ranks;
    struct ideal_clock clocks[];
};

static void advance(struct ideal_clock *clock, int64_t until_ns)
{
    clock->inside_ns += until_ns - clock->now_ns;
    clock->now_ns = until_ns;
}

static void enter(void *context, uint32_t thread, const struct cursor *cursor, lane_pair *now)
{
    struct ideal_clock *clock = &((struct ideal *)context)->clocks[thread];
    if (clock->depth)
        advance(clock, clock->now_ns +
                           overlap_ns(clock->window, cursor->burst_from_ns, cursor->step.enter_ns));
    else
        clock->now_ns = CLAMP(cursor->step.enter_ns, clock->window.from_ns, clock->window.to_ns);
    clock->awaited_real_ns = NO_TIME;
    clock->awaited_ns = NO_LANE_TIME;
    *now = pair_of((double)(clock->now_ns - clock->window.from_ns));
}

static void on_dependency(void *context, uint32_t thread, const struct cursor *cursor UNUSED,
                          const struct dependency *dependency)
{
    struct ideal_clock *clock = &((struct ideal *)context)->clocks[thread];
    clock->awaited_real_ns = MAXIMUM(clock->awaited_real_ns, dependency->entry->real_ns);
    clock->awaited_ns = MAXIMUM(clock->awaited_ns, LANE(dependency->entry->lanes, 0));
}

static bool leave(void *context, uint32_t thread, const struct cursor *cursor,
                  lane_pair *now UNUSED)
{
    struct ideal *ideal = context;
    struct ideal_clock *clock = &ideal->clocks[thread];
    const struct step *step = &cursor->step;
    if (clock->depth) {
        int64_t kept = kept_ns(ideal->trace, step, clock->window);
        int64_t end_ns = clock->now_ns + kept;
        if (clock->awaited_real_ns != NO_TIME && step->leave_ns >= clock->window.from_ns &&
            step->enter_ns < clock->window.to_ns) {
            struct interval after_wait = {MAXIMUM(clock->awaited_real_ns, clock->window.from_ns),
                                          clock->window.to_ns};
            int64_t ready_ns = clock->window.from_ns + lane_ns(clock->awaited_ns) +
                               (kept ? kept_ns(ideal->trace, step, after_wait) : 0);
            end_ns = MAXIMUM(end_ns, ready_ns);
        }
        advance(clock, end_ns);
    }
    clock->depth = focus_follow(&ideal->focus, step, clock->depth);
    return true;
}

static struct replay_model start(const struct part *part, const id_array *threads,
                                 const void *input)
{
    const struct focus *focus = input;
    struct ideal *ideal = allocate(1, sizeof *ideal + threads->count * sizeof *ideal->clocks);
    *ideal = (struct ideal){part->trace, *focus, part->end_rank - part->first_rank};
    for (size_t i = 0; i < threads->count; i++) {
        const struct thread *thread = &part->trace->threads.items[threads->items[i]];
        struct ideal_clock *clock = &ideal->clocks[i];
        clock->window = focus_window(focus, thread);
        clock->now_ns = clock->window.from_ns;
        clock->depth = focus_depth(focus);
        if (clock->depth && thread->steps)
            advance(clock, CLAMP(thread->begin_ns, clock->window.from_ns, clock->window.to_ns));
    }
    return (struct replay_model){ideal, 1, .enter = enter, .leave = leave,
                                 .on_dependency = on_dependency};
}

static void finish(void *context, byte_array *sums)
{
    struct ideal *ideal = context;
    int64_t runtime_ns = 0;
    for (size_t rank = 0; rank < ideal->ranks; rank++)
        runtime_ns = MAXIMUM(runtime_ns, ideal->clocks[rank].inside_ns);
    BUFFER_PUT(sums, runtime_ns);
    free(ideal);
}

static void keep_longer(void *longest_ns, const void *runtime_ns)
{
    *(int64_t *)longest_ns = MAXIMUM(*(int64_t *)longest_ns, *(const int64_t *)runtime_ns);
}

bool ideal_runtime(const struct trace *trace, const struct rules *rules, const struct focus *focus,
                   int64_t *runtime_ns, struct replay_report *report, struct error *error)
{
    static const struct replay_analysis analysis = {start, finish, keep_longer};
    struct replay_pass pass = {"replaying", {{&analysis, focus, sizeof *focus, runtime_ns}}, 1};
    *runtime_ns = 0;
    return replay_in_parts(trace, rules, &pass, report, error);
}
