#include "analyzer/phases/marks.h"

#include "analyzer/phases/cells.h"
#include "common/text.h"
#include "simulator/replay/rewrite.h"

/* A burst in no phase, or in a slight one, is slight if it is that many times shorter than the
 * average of the phase before it. */
enum { SLIGHT_RATIO = 25 };

struct marking {
    const struct focus *focus;
    const struct phases *phases;
    uint32_t routines[MAX_PHASES + 1]; /* by label; 0 for one that is not marked */
};

struct mark_name mark_name(uint32_t id)
{
    struct mark_name name;
    TEXT_PRINT(name.text, "phase %u", id);
    return name;
}

/* The marked phase that the thread is in during the burst, or 0. `open` is that before it. */
static uint32_t phase_during(const struct marking *marking, const struct burst *burst,
                             uint32_t open)
{
    uint32_t label = burst->useful_ns ? cells_label(&marking->phases->cells, burst) : 0;
    if (marking->routines[label])
        return label;
    if (label && marking->phases->items[label - 1].share >= SLIGHT_PHASE_SHARE)
        return 0;
    const struct phase *phase = open ? &marking->phases->items[open - 1] : NULL;
    return phase && SLIGHT_RATIO * (double)burst->whole_ns < 1e9 * phase->time_s / phase->bursts
               ? open
               : 0;
}

static bool mark_thread(const struct marking *marking, const struct trace *trace,
                        const struct thread *thread, struct encoder *encoder, struct error *error)
{
    struct burst_walk walk = burst_walk_of(marking->focus, thread);
    struct cursor cursor = cursor_open(trace, thread, error);
    bool written = true;
    for (uint32_t open = 0; written && cursor_next(&cursor);) {
        struct burst burst;
        burst_take(&walk, &cursor, &burst);
        uint32_t now = phase_during(marking, &burst, open);
        struct step mark = {cursor.burst_from_ns, cursor.burst_from_ns, marking->routines[open],
                            place_site(burst.before), STEP_LEAVE};
        if (open && now != open)
            written = encoder_append(encoder, &mark, error);
        mark.routine = marking->routines[now];
        mark.kind = STEP_ENTER;
        if (now && now != open)
            written = written && encoder_append(encoder, &mark, error);
        open = now;
        encoder_copy_samples(encoder, &cursor, ALL_TIME, 0);
        struct step step = cursor.step;
        if (open && step.kind == STEP_END) {
            /* The mark ends the thread's last burst, and so takes its counters. */
            mark = (struct step){step.enter_ns,
                                 step.enter_ns,
                                 marking->routines[open],
                                 0,
                                 STEP_LEAVE,
                                 .counters = step.counters};
            written = written && encoder_append(encoder, &mark, error);
            step.counters = NULL;
        }
        written = written && encoder_append(encoder, &step, error);
    }
    return cursor_close(&cursor) && written && encoder_seal(encoder, error);
}

bool marks_insert(struct trace *trace, const struct focus *focus, const struct phases *phases,
                  uint32_t labels, struct error *error)
{
    struct marking marking = {focus, phases};
    for (uint32_t label = 1; label <= phases->count; label++) {
        if (!(labels >> label & 1))
            continue;
        struct mark_name name = mark_name(phases->items[label - 1].id);
        if (names_find(&trace->routine_names, name.text) != NO_ID)
            return FAIL(error, "it has a region named '%s' already", name.text);
        marking.routines[label] = trace_add_routine(trace, name.text);
        trace->routines.items[marking.routines[label]].construct = CONSTRUCT_PHASE;
    }
    struct interval span = trace->span;
    struct rewrite rewrite;
    bool marked = true;
    rewrite_begin(&rewrite, trace);
    for (uint32_t i = 0; i < trace->threads.count; i++) {
        const struct thread *thread = &trace->threads.items[i];
        rewrite_begin_thread(&rewrite, i, thread->begin_ns);
        marked = marked && mark_thread(&marking, trace, thread, &rewrite.threads[i].encoder, error);
    }
    marked = rewrite_end(&rewrite, marked, error);
    trace->span = span;
    return marked;
}
