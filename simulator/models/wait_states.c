#include "simulator/models/wait_states.h"

#include "common/progress.h"
#include "simulator/models/whatif.h"

struct waiting {
    int64_t for_ns[WAIT_STATES]; /* from the call's entry */
    int64_t longest_ns;
    uint32_t cause;
};

struct search {
    const struct focus *focus;
    struct waiting *waiting;
    wait_visitor *visit;
    void *context;
    struct interval_log *waits;
};

static enum wait_state state_of(const struct dependency *dependency)
{
    unsigned which = dependency->collective;
    if (dependency->kind != OP_COLLECTIVE)
        return dependency->mode & MODE_SIGNAL ? WAIT_OTHER
               : dependency->kind == OP_SEND  ? WAIT_LATE_RECEIVER
                                              : WAIT_LATE_SENDER;
    if ((which >= COLLECTIVE_ALLGATHER && which <= COLLECTIVE_ALLREDUCE) ||
        which == COLLECTIVE_REDUCE_SCATTER || which == COLLECTIVE_REDUCE_SCATTER_BLOCK)
        return WAIT_AT_NXN;
    return which == COLLECTIVE_BARRIER       ? WAIT_AT_BARRIER
           : collective_is_one_to_all(which) ? WAIT_LATE_BROADCAST
           : collective_is_all_to_one(which) ? WAIT_EARLY_REDUCE
                                             : WAIT_OTHER;
}

static void on_dependency(void *context, uint32_t thread, const struct step *step,
                          const struct dependency *dependency)
{
    struct waiting *waiting = &((struct search *)context)->waiting[thread];
    int64_t length_ns = MINIMUM(dependency->entry.real_ns, step->leave_ns) - step->enter_ns,
            *for_ns = &waiting->for_ns[state_of(dependency)];
    *for_ns = MAXIMUM(*for_ns, length_ns);
    if (length_ns > waiting->longest_ns ||
        (length_ns == waiting->longest_ns && dependency->thread < waiting->cause)) {
        waiting->longest_ns = length_ns;
        waiting->cause = dependency->thread;
    }
}

/* A call may wait in several states at once, all starting at its entry. So that no time counts
 * twice, each state gets only the time by which it outlasts those before it in the enum. */
static bool leave(void *context, uint32_t thread, const struct cursor *cursor,
                  struct time_pair awaited UNUSED)
{
    const struct search *search = context;
    struct waiting *waiting = &search->waiting[thread];
    if (!waiting->longest_ns)
        return true;
    struct interval window = focus_window(search->focus, cursor->thread);
    int64_t enter_ns = cursor->step.enter_ns, until_ns = enter_ns;
    for (unsigned state = 0; state < WAIT_STATES; state++) {
        int64_t length_ns = overlap_ns(window, until_ns, enter_ns + waiting->for_ns[state]);
        until_ns = MAXIMUM(until_ns, enter_ns + waiting->for_ns[state]);
        if (length_ns && !search->visit(search->context, cursor->thread,
                                        place_of_step(&cursor->step), state, length_ns))
            return false;
    }
    if (overlap_ns(window, enter_ns, until_ns))
        interval_log_append(search->waits, thread,
                            (struct logged_interval){{MAXIMUM(enter_ns, window.from_ns),
                                                      MINIMUM(until_ns, window.to_ns)},
                                                     waiting->cause});
    *waiting = (struct waiting){0};
    return !search->waits->failed;
}

bool wait_states_find(const struct trace *trace, const struct focus *focus, wait_visitor *visit,
                      void *context, struct interval_log *waits, struct error *error)
{
    struct search search = {focus, allocate(trace->threads.count, sizeof *search.waiting), visit,
                            context, waits};
    progress_stage("finding waits", trace_steps(trace));
    struct replay_model model = {
        .context = &search, .leave = leave, .on_dependency = on_dependency};
    bool found = replay_causally(trace, 0, &model, error);
    free(search.waiting);
    return found;
}
