#include "simulator/replay/rank_sweep.h"

static void add_thread(struct rank_sweep *sweep, const struct trace *trace,
                       const struct thread *thread, struct error *error)
{
    heap_push(&sweep->changes, thread->begin_ns, (int64_t)sweep->threads.count);
    ARRAY_PUSH(&sweep->threads, (struct swept_thread){cursor_open(trace, thread, error)});
    sweep->counts[THREAD_IS_ABSENT]++;
}

struct rank_sweep rank_sweep_open(const struct trace *trace, const struct thread *main_thread,
                                  const uint32_t *next, const struct focus *focus,
                                  struct error *error)
{
    struct rank_sweep sweep = {focus, focus_window(focus, main_thread), focus->window.from_ns,
                               .depth = focus_depth(focus)};
    if (!main_thread->steps)
        return sweep;
    add_thread(&sweep, trace, main_thread, error);
    for (uint32_t i = next[main_thread->rank]; i; i = next[i])
        if (thread_computes(trace, &trace->threads.items[i]))
            add_thread(&sweep, trace, &trace->threads.items[i], error);
    return sweep;
}

static enum thread_activity activity_in_step(const struct rank_sweep *sweep,
                                             const struct cursor *cursor)
{
    const struct step *step = &cursor->step;
    if (step_is_file_io(cursor->trace, step))
        return THREAD_IN_IO;
    if (step->kind == STEP_CALL)
        return THREAD_IN_MPI;
    return region_walk_idles(&sweep->regions, step) ? THREAD_IDLES : THREAD_IS_ABSENT;
}

/* Takes the thread from its burst into its step, or from there into its next burst. */
static void change(struct rank_sweep *sweep, size_t index)
{
    struct swept_thread *thread = &sweep->threads.items[index];
    const struct step *step = &thread->cursor.step;
    sweep->counts[thread->activity]--;
    if (thread->in_step && index == 0) {
        sweep->depth = focus_follow(sweep->focus, step, sweep->depth);
        region_walk_take(&sweep->regions, thread->cursor.trace, step);
    }
    thread->in_step = thread->activity == THREAD_COMPUTES;
    if (thread->in_step) {
        thread->activity = activity_in_step(sweep, &thread->cursor);
        heap_push(&sweep->changes, step->leave_ns, (int64_t)index);
    } else if (cursor_next(&thread->cursor)) {
        thread->activity = THREAD_COMPUTES;
        heap_push(&sweep->changes, step->enter_ns, (int64_t)index);
    } else {
        thread->activity = THREAD_IS_ABSENT;
    }
    sweep->counts[thread->activity]++;
}

/* While no thread computes, the main one says what the rank waits for, unless it only waits for the
 * others. */
static void describe(const struct rank_sweep *sweep, struct rank_stretch *stretch)
{
    const struct swept_thread *main_thread = sweep->threads.items;
    const uint32_t *counts = sweep->counts;
    int64_t length_ns = stretch->time.to_ns - stretch->time.from_ns;
    stretch->is_outside_mpi =
        counts[THREAD_COMPUTES] ||
        (main_thread->activity == THREAD_IDLES && !counts[THREAD_IN_MPI] && !counts[THREAD_IN_IO]);
    if (stretch->is_outside_mpi)
        stretch->kept = (struct kept_time){length_ns, 0};
    else if (main_thread->in_step && main_thread->activity != THREAD_IDLES)
        stretch->kept =
            kept_time(main_thread->cursor.trace, &main_thread->cursor.step, stretch->time);
    else if (counts[THREAD_IN_IO])
        stretch->kept = (struct kept_time){length_ns, length_ns};
    else
        stretch->kept = (struct kept_time){counts[THREAD_IN_MPI] ? 0 : length_ns, 0};
}

bool rank_sweep_next(struct rank_sweep *sweep, int64_t until_ns, struct rank_stretch *stretch)
{
    until_ns = MINIMUM(until_ns, sweep->window.to_ns);
    if (sweep->now_ns >= until_ns)
        return false;
    while (sweep->changes.count && sweep->changes.items[0].key <= sweep->now_ns)
        change(sweep, (size_t)heap_pop(&sweep->changes).value);
    if (!sweep->changes.count)
        return false;
    stretch->time =
        (struct interval){sweep->now_ns, MINIMUM(sweep->changes.items[0].key, until_ns)};
    stretch->in_focus = sweep->depth > 0;
    describe(sweep, stretch);
    sweep->now_ns = stretch->time.to_ns;
    return true;
}

int64_t rank_sweep_outside_ns(struct rank_sweep *sweep, int64_t until_ns)
{
    int64_t outside_ns = 0;
    for (struct rank_stretch stretch; rank_sweep_next(sweep, until_ns, &stretch);)
        outside_ns += stretch.in_focus && stretch.is_outside_mpi ? stretch.kept.all_ns : 0;
    return outside_ns;
}

bool rank_sweep_close(struct rank_sweep *sweep)
{
    bool read = true;
    FOR_EACH (struct swept_thread, thread, &sweep->threads)
        read &= cursor_close(&thread->cursor);
    ARRAY_FREE(&sweep->threads);
    ARRAY_FREE(&sweep->changes);
    return read;
}
