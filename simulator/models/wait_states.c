#include "simulator/models/wait_states.h"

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
    struct interval_log *waits; /* in part 0; the others fill `log` */
    byte_array log;
};

struct logged_wait {
    struct interval time;
    uint32_t thread, cause;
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

static void on_dependency(void *context, uint32_t thread, const struct cursor *cursor,
                          const struct dependency *dependency)
{
    const struct step *step = &cursor->step;
    struct waiting *waiting = &((struct search *)context)->waiting[thread];
    int64_t length_ns = MINIMUM(dependency->entry->real_ns, step->leave_ns) - step->enter_ns,
            *for_ns = &waiting->for_ns[state_of(dependency)];
    *for_ns = MAXIMUM(*for_ns, length_ns);
    if (length_ns > waiting->longest_ns ||
        (length_ns == waiting->longest_ns && dependency->entry->thread < waiting->cause)) {
        waiting->longest_ns = length_ns;
        waiting->cause = dependency->entry->thread;
    }
}

static bool collect(void *context, const void *log, size_t size)
{
    struct interval_log *waits = ((struct search *)context)->waits;
    for (const struct logged_wait *wait = log; size; wait++, size -= sizeof *wait)
        interval_log_append(waits, wait->thread, (struct logged_interval){wait->time, wait->cause});
    return !waits->failed;
}

/* A call may wait in several states at once, all starting at its entry. So that no time counts
 * twice, each state gets only the time by which it outlasts those before it in the enum. */
static bool leave(void *context, uint32_t thread, const struct cursor *cursor,
                  lane_pair *now UNUSED)
{
    struct search *search = context;
    struct waiting *waiting = &search->waiting[thread];
    if (!waiting->longest_ns)
        return true;
    struct interval window = focus_window(search->focus, cursor->thread);
    int64_t enter_ns = cursor->step.enter_ns, until_ns = enter_ns;
    for (unsigned state = 0; state < WAIT_STATES; state++) {
        if (enter_ns + waiting->for_ns[state] <= until_ns)
            continue;
        int64_t length_ns = overlap_ns(window, until_ns, enter_ns + waiting->for_ns[state]);
        until_ns = enter_ns + waiting->for_ns[state];
        if (length_ns)
            search->visit(search->context, cursor->thread, place_of_step(&cursor->step), state,
                          length_ns);
    }
    struct logged_wait wait = {{MAXIMUM(enter_ns, window.from_ns), MINIMUM(until_ns, window.to_ns)},
                               (uint32_t)(cursor->thread - cursor->trace->threads.items),
                               waiting->cause};
    *waiting = (struct waiting){0};
    if (wait.time.from_ns >= wait.time.to_ns)
        return true;
    if (search->waits)
        return collect(search, &wait, sizeof wait);
    BUFFER_PUT(&search->log, wait);
    return true;
}

struct replay_model wait_states_start(const struct part *part, const id_array *threads,
                                      const struct focus *focus, wait_visitor *visit, void *context,
                                      struct interval_log *waits)
{
    struct search *search = allocate(1, sizeof *search);
    *search =
        (struct search){focus, allocate(threads->count, sizeof *search->waiting), visit, context};
    if (part->index == 0) {
        interval_log_close(waits);
        interval_log_open(waits, waits->trace, waits->error);
        search->waits = waits;
    }
    return (struct replay_model){search, .leave = leave, .on_dependency = on_dependency,
                                 .log = &search->log, .collect = collect};
}

void *wait_states_finish(void *context)
{
    struct search *search = context;
    void *visited = search->context;
    ARRAY_FREE(&search->log);
    free(search->waiting);
    free(search);
    return visited;
}
