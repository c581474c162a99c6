/* Walks the bursts of a thread within a focus. A burst is identified by the two places in the
 * program between which it lies, such as two MPI calls. */
#ifndef SIMULATOR_REPLAY_BURST_H
#define SIMULATOR_REPLAY_BURST_H

#include "formats/model/cursor.h"
#include "simulator/replay/focus.h"

/* A place in the program: a step's kind, routine and call site, packed into one number. 0 is the
 * start of a thread. */
typedef uint64_t place_id;

static inline place_id place_of_step(const struct step *step)
{
    return (uint64_t)(step->kind + 1) << 60 | (uint64_t)(step->routine & 0xFFFFFFF) << 32 |
           step->site;
}

/* STEP_KIND_COUNT for the start of a thread. */
static inline uint32_t place_kind(place_id place)
{
    return place ? (uint32_t)(place >> 60) - 1 : STEP_KIND_COUNT;
}

static inline uint32_t place_routine(place_id place)
{
    return place >> 32 & 0xFFFFFFF;
}

static inline uint32_t place_site(place_id place)
{
    return (uint32_t)place;
}

struct place_text {
    char text[1024];
};

/* "MPI_Send in solve (main.c:12)", and "from ... to ...". */
struct place_text place_text(const struct trace *trace, place_id place);
struct place_text stretch_text(const struct trace *trace, place_id before, place_id after);

/* The same for a sentence: with one frame, beyond any wrappers, and with no address where the
 * function has a name. */
struct place_text place_brief(const struct trace *trace, place_id place);
struct place_text stretch_brief(const struct trace *trace, place_id before, place_id after);

/* Puts "(...)" for each list of several parameters, which templates and lambdas put in the name of
 * a kernel. "(instance 2)" stays. The caller frees it. */
char *name_without_parameters(const char *name);

/* The same for a routine's name, cut after 100 bytes. */
struct place_text routine_brief(const struct trace *trace, uint64_t routine);

/* As place_brief, and if several functions call that one, with the caller. */
struct place_text place_with_caller(const struct trace *trace, place_id place);

/* The same for that place in other runs of the program. */
uint64_t place_hash(const struct trace *trace, place_id place);

struct burst {
    place_id before, after;
    int64_t whole_ns, useful_ns; /* all of it, and the part within the focus */
    const uint64_t *counters;    /* of all of it, or NULL */
};

struct burst_walk {
    const struct focus *focus;
    struct interval window;
    uint32_t depth; /* in the focus's region, after the last step */
    place_id place;
};

static inline struct burst_walk burst_walk_of(const struct focus *focus,
                                              const struct thread *thread)
{
    return (struct burst_walk){focus, focus_window(focus, thread), focus_depth(focus), 0};
}

/* Call it for every step, in order. Fills in the burst that ends at the cursor's step, and says
 * whether any of that lies within the focus. */
static inline bool burst_take(struct burst_walk *walk, const struct cursor *cursor,
                              struct burst *burst)
{
    const struct step *step = &cursor->step;
    burst->before = walk->place;
    burst->after = place_of_step(step);
    burst->whole_ns = step->enter_ns - cursor->burst_from_ns;
    burst->useful_ns =
        walk->depth ? overlap_ns(walk->window, cursor->burst_from_ns, step->enter_ns) : 0;
    burst->counters = step->counters;
    /* Some steps do not count as a place, so that the same code gets the same places on every
     * thread and in every iteration: flushes, unnamed waits, and the time in the OpenMP runtime
     * that only the forking thread has at the start of a parallel region. */
    bool forks =
        step->kind == STEP_IDLE && !step->site && walk->place >> 60 == STEP_ENTER + 1 &&
        cursor->trace->routines.items[place_routine(walk->place)].construct == CONSTRUCT_PARALLEL;
    bool nameless =
        step->kind == STEP_FLUSH || (step->kind == STEP_IDLE && !step->routine) || forks;
    walk->place = nameless ? walk->place : burst->after;
    walk->depth = focus_follow(walk->focus, step, walk->depth);
    return burst->useful_ns > 0;
}

#endif
