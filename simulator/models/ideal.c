#include "simulator/models/ideal.h"

#include "simulator/models/ideal_clock.h"
#include "simulator/models/ideal_ranks.h"
#include "simulator/replay/device_clock.h"

struct ideal_thread {
    struct interval window;
    struct ideal_clock clock;
    struct awaited_calls awaited;
    uint32_t depth;               /* see focus_follow */
    struct device_clock *devices; /* or NULL */
};

struct ideal {
    const struct trace *trace;
    struct focus focus;
    size_t ranks;
    struct ideal_thread threads[];
};

static lane_pair since_start(struct interval window, int64_t time_ns)
{
    return pair_of((double)overlap_ns(window, window.from_ns, time_ns));
}

/* Waiting for a device is useful time, and so never gets shorter. But it gets longer where the
 * device worked beside a call that now takes no time. */
static void wait_for_devices(struct ideal_thread *thread, const struct cursor *cursor)
{
    lane_pair later_ns = thread->clock.now_ns;
    device_clock_wait(thread->devices, cursor,
                      CLAMP(cursor->burst_from_ns, thread->window.from_ns, thread->window.to_ns),
                      &later_ns);
    ideal_clock_wait(&thread->clock, later_ns);
}

static void enter(void *context, uint32_t index, const struct cursor *cursor, lane_pair *now)
{
    struct ideal_thread *thread = &((struct ideal *)context)->threads[index];
    if (UNLIKELY(thread->devices))
        wait_for_devices(thread, cursor);
    if (thread->depth)
        ideal_clock_pass(&thread->clock,
                         pair_of((double)overlap_ns(thread->window, cursor->burst_from_ns,
                                                    cursor->step.enter_ns)));
    else
        thread->clock.now_ns = since_start(thread->window, cursor->step.enter_ns);
    thread->awaited = NOTHING_AWAITED;
    *now = thread->clock.now_ns;
    if (UNLIKELY(thread->devices))
        device_clock_enter(thread->devices, cursor, now);
}

static void on_dependency(void *context, uint32_t index, const struct cursor *cursor UNUSED,
                          const struct dependency *dependency)
{
    awaited_add(&((struct ideal *)context)->threads[index].awaited, dependency);
}

static bool leave(void *context, uint32_t index, const struct cursor *cursor, lane_pair *now UNUSED)
{
    struct ideal *ideal = context;
    struct ideal_thread *thread = &ideal->threads[index];
    const struct step *step = &cursor->step;
    if (thread->depth) {
        struct kept_time kept = kept_time(ideal->trace, step, thread->window);
        if (kept.all_ns)
            ideal_clock_pass(&thread->clock, kept_in_lanes(kept));
        if (step_waits(&thread->awaited, step, thread->window))
            ideal_clock_wait(&thread->clock,
                             kept.all_ns
                                 ? end_of_wait(ideal->trace, &thread->awaited, step, thread->window)
                                 : thread->awaited.ideal_ns);
    }
    thread->depth = focus_follow(&ideal->focus, step, thread->depth);
    return !thread->devices || !device_clock_failed(thread->devices);
}

static struct replay_model start(const struct part *part, const id_array *threads,
                                 const void *input)
{
    const struct focus *focus = input;
    struct ideal *ideal = allocate(1, sizeof *ideal + threads->count * sizeof *ideal->threads);
    *ideal = (struct ideal){part->trace, *focus, part->end_rank - part->first_rank};
    for (size_t i = 0; i < threads->count; i++) {
        const struct thread *recorded = &part->trace->threads.items[threads->items[i]];
        struct ideal_thread *thread = &ideal->threads[i];
        thread->window = focus_window(focus, recorded);
        thread->depth = focus_depth(focus);
        if (thread->depth)
            thread->devices = device_clock_new(part->trace, recorded, thread->window,
                                               pairs_for(IDEAL_LANES), (struct work_changes){0});
        if (thread->depth && recorded->steps)
            ideal_clock_pass(&thread->clock, since_start(thread->window, recorded->begin_ns));
    }
    return (struct replay_model){ideal, IDEAL_LANES, .enter = enter, .leave = leave,
                                 .on_dependency = on_dependency};
}

static void finish(void *context, byte_array *sums)
{
    struct ideal *ideal = context;
    lane_pair longest_ns = pair_of(0);
    for (size_t rank = 0; rank < ideal->ranks; rank++) {
        longest_ns = pair_max(longest_ns, ideal->threads[rank].clock.inside_ns);
        device_clock_free(ideal->threads[rank].devices);
    }
    BUFFER_PUT(sums, longest_ns);
    free(ideal);
}

bool ideal_runtime(const struct trace *trace, const struct rules *rules, const struct focus *focus,
                   bool by_rank, struct ideal_runtimes *runtimes, struct replay_report *report,
                   struct error *error)
{
    static const struct replay_analysis by_thread = {start, finish, ideal_keep_longer};
    struct replay_pass pass = {
        "replaying", {{by_rank ? &ideal_ranks : &by_thread, focus, sizeof *focus, runtimes}}, 1};
    *runtimes = (struct ideal_runtimes){0};
    return replay_in_parts(trace, rules, &pass, report, error);
}
