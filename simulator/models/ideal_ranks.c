#include "simulator/models/ideal_ranks.h"

#include "simulator/models/ideal_clock.h"
#include "simulator/replay/rank_sweep.h"

/* The end of a call that waits. */
struct wait_end {
    int64_t real_ns;
    lane_pair ideal_ns; /* the earliest */
    uint32_t thread;
};

struct ideal_rank {
    struct rank_sweep sweep;
    struct ideal_clock clock;
    bool in_focus;
    /* The engine enters a rank's calls in the recorded order, but may leave them early. So their
     * ends wait here, by falling time, for the sweep. A thread has one at most. */
    ARRAY(struct wait_end) ends;
};

struct ideal {
    const struct trace *trace;
    struct focus focus;
    size_t first_rank, rank_count;
    struct ideal_rank *ranks;
    struct awaited_calls *awaited; /* by thread */
    struct error error;            /* of the sweeps */
};

static struct ideal_rank *rank_of(const struct ideal *ideal, const struct cursor *cursor)
{
    return &ideal->ranks[(size_t)cursor->thread->rank - ideal->first_rank];
}

static void sweep_to(struct ideal_rank *rank, int64_t until_ns)
{
    for (struct rank_stretch stretch; rank_sweep_next(&rank->sweep, until_ns, &stretch);) {
        rank->in_focus = stretch.in_focus;
        if (stretch.in_focus)
            ideal_clock_pass(&rank->clock, kept_in_lanes(stretch.kept));
        else
            rank->clock.now_ns = pair_of((double)(stretch.time.to_ns - rank->sweep.window.from_ns));
    }
}

static void take_end(struct ideal_rank *rank, size_t index)
{
    struct wait_end *end = &rank->ends.items[index];
    sweep_to(rank, end->real_ns);
    if (rank->in_focus)
        ideal_clock_wait(&rank->clock, end->ideal_ns);
    memmove(end, end + 1, (--rank->ends.count - index) * sizeof *end);
}

/* Another thread's call that ends at this very time is left for later, as the engine may not have
 * got to it yet. */
static void move_to(struct ideal_rank *rank, uint32_t thread, int64_t time_ns)
{
    for (size_t i = rank->ends.count; i-- > 0;)
        if (rank->ends.items[i].real_ns < time_ns || rank->ends.items[i].thread == thread)
            take_end(rank, i);
    sweep_to(rank, time_ns);
}

static void enter(void *context, uint32_t thread, const struct cursor *cursor, lane_pair *now)
{
    struct ideal *ideal = context;
    struct ideal_rank *rank = rank_of(ideal, cursor);
    ideal->awaited[thread] = NOTHING_AWAITED;
    if (!cursor->step.op_count)
        return;
    move_to(rank, thread, cursor->step.enter_ns);
    *now = rank->clock.now_ns;
}

static void on_dependency(void *context, uint32_t thread, const struct cursor *cursor UNUSED,
                          const struct dependency *dependency)
{
    awaited_add(&((struct ideal *)context)->awaited[thread], dependency);
}

static bool leave(void *context, uint32_t thread, const struct cursor *cursor,
                  lane_pair *now UNUSED)
{
    struct ideal *ideal = context;
    struct ideal_rank *rank = rank_of(ideal, cursor);
    const struct awaited_calls *awaited = &ideal->awaited[thread];
    const struct step *step = &cursor->step;
    if (!step_waits(awaited, step, rank->sweep.window))
        return true;
    struct wait_end end = {step->leave_ns,
                           end_of_wait(ideal->trace, awaited, step, rank->sweep.window), thread};
    size_t place = rank->ends.count;
    ARRAY_PUSH(&rank->ends, end);
    for (; place > 0 && rank->ends.items[place - 1].real_ns < end.real_ns; place--)
        rank->ends.items[place] = rank->ends.items[place - 1];
    rank->ends.items[place] = end;
    return true;
}

static struct replay_model start(const struct part *part, const id_array *threads,
                                 const void *input)
{
    const struct trace *trace = part->trace;
    struct ideal *ideal = allocate(1, sizeof *ideal);
    size_t count = part->end_rank - part->first_rank;
    *ideal = (struct ideal){trace,
                            *(const struct focus *)input,
                            part->first_rank,
                            count,
                            allocate(count, sizeof *ideal->ranks),
                            allocate(threads->count, sizeof *ideal->awaited)};
    uint32_t *next = trace_link_threads(trace);
    for (size_t i = 0; i < count; i++) {
        ideal->ranks[i].sweep = rank_sweep_open(trace, &trace->threads.items[part->first_rank + i],
                                                next, &ideal->focus, &ideal->error);
        ideal->ranks[i].in_focus = focus_depth(&ideal->focus);
    }
    free(next);
    return (struct replay_model){ideal, IDEAL_LANES, .enter = enter, .leave = leave,
                                 .on_dependency = on_dependency};
}

/* The walk of the threads has read the same blocks before, and would have failed on a bad one. */
static void finish(void *context, byte_array *sums)
{
    struct ideal *ideal = context;
    lane_pair longest_ns = pair_of(0);
    for (struct ideal_rank *rank = ideal->ranks; rank < ideal->ranks + ideal->rank_count; rank++) {
        move_to(rank, NO_ID, INT64_MAX);
        longest_ns = pair_max(longest_ns, rank->clock.inside_ns);
        rank_sweep_close(&rank->sweep);
        ARRAY_FREE(&rank->ends);
    }
    BUFFER_PUT(sums, longest_ns);
    free(ideal->ranks);
    free(ideal->awaited);
    free(ideal);
}

const struct replay_analysis ideal_ranks = {start, finish, ideal_keep_longer};
