/* Tells what a thread does in each burst and step, for a walk.
 *
 * The name of an activity is here a routine, or for computation a function as
 * formats/model/function_tree.h numbers them. */
#ifndef ANALYZER_TIMELINE_ACTIVITIES_H
#define ANALYZER_TIMELINE_ACTIVITIES_H

#include "analyzer/phases/cells.h"
#include "analyzer/timeline/making.h"
#include "formats/model/function_tree.h"

struct activity_walk {
    struct cells cells;
    const uint32_t *own_functions; /* see struct making */
    bool has_samples, computes;
    struct burst_walk bursts;
    id_array regions; /* that are open; the caller frees it */
};

/* For the input of a walk. */
void activity_walk_put(byte_array *input, const struct making *making);
struct activity_walk activity_walk_take(const void **at, const struct trace *trace,
                                        const struct thread *thread);

static inline uint64_t activity_key(struct activity activity)
{
    return activity.name | (uint64_t)activity.kind << 32 | (uint64_t)activity.label << 40 |
           (uint64_t)activity.length_bits << 48 | (uint64_t)activity.is_guess << 56;
}

/* False for a step that takes no time by its nature, or in which the thread does not exist. */
static inline bool activity_of_step(const struct trace *trace, const struct step *step,
                                    struct activity *activity)
{
    /* A step of the recorder's has no routine, and is named by its kind. */
    if (step->kind == STEP_FLUSH || step->kind == STEP_OFF)
        *activity = (struct activity){step->kind, ACTIVITY_RECORDER};
    else if (step->kind == STEP_IDLE)
        *activity = (struct activity){step->routine, ACTIVITY_IDLE};
    else if (step->kind == STEP_CALL || step->kind == STEP_IO)
        *activity = (struct activity){step->routine,
                                      step_is_file_io(trace, step) ? ACTIVITY_IO : ACTIVITY_MPI};
    else
        return false;
    return true;
}

/* That of the innermost open region. */
static inline enum device_call open_device_call(const struct activity_walk *walk,
                                                const struct trace *trace)
{
    return walk->regions.count ? trace->routines.items[*ARRAY_LAST(&walk->regions)].device_call
                               : DEVICE_CALL_NONE;
}

/* Of the burst as a whole, as if it had no samples. */
static inline struct activity activity_of_burst(const struct activity_walk *walk,
                                                const struct trace *trace,
                                                const struct burst *burst)
{
    enum device_call call = open_device_call(walk, trace);
    if (call)
        return (struct activity){*ARRAY_LAST(&walk->regions),
                                 call == DEVICE_CALL_WAIT   ? ACTIVITY_DEVICE_WAIT
                                 : call == DEVICE_CALL_COPY ? ACTIVITY_COPY_CALL
                                                            : ACTIVITY_RUNTIME_CALL};
    bool is_in_region = !walk->has_samples && walk->regions.count;
    return (struct activity){
        is_in_region ? function_of_routine(trace, *ARRAY_LAST(&walk->regions)) : 0,
        ACTIVITY_COMPUTE, (uint8_t)cells_label(&walk->cells, burst),
        (uint8_t)(64 - __builtin_clzll((uint64_t)burst->whole_ns | 1)), !is_in_region};
}

/* A stretch of a burst that has one function. */
struct piece {
    struct interval time;
    struct activity activity;
    uint32_t site;      /* of its first sample, or 0 */
    size_t next_sample; /* the first that is not in it */
};

static inline struct piece piece_before_first(const struct cursor *cursor, struct activity burst)
{
    return (struct piece){{cursor->burst_from_ns, cursor->burst_from_ns}, burst};
}

/* Moves to the next piece of the burst before the cursor's step. False after the last. */
static inline bool piece_next(struct piece *piece, const struct activity_walk *walk,
                              const struct cursor *cursor, struct burst_samples samples)
{
    int64_t end_ns = cursor->step.enter_ns;
    if (piece->time.to_ns >= end_ns)
        return false;
    piece->time = (struct interval){piece->time.to_ns, end_ns};
    if (piece->next_sample == samples.count || piece->activity.kind != ACTIVITY_COMPUTE)
        return true;
    piece->site = samples.items[piece->next_sample].site;
    piece->activity.name = walk->own_functions[piece->site];
    piece->activity.is_guess = false;
    while (++piece->next_sample < samples.count) {
        const struct stack_sample *next = &samples.items[piece->next_sample];
        if (walk->own_functions[next->site] != piece->activity.name) {
            int64_t between_ns = next[-1].time_ns + (next->time_ns - next[-1].time_ns) / 2;
            piece->time.to_ns = CLAMP(between_ns, piece->time.from_ns, end_ns);
            break;
        }
    }
    return true;
}

/* Call it for each step, after its burst has been dealt with. */
static inline void activity_walk_pass(struct activity_walk *walk, const struct step *step)
{
    if (step->kind == STEP_ENTER)
        ARRAY_PUSH(&walk->regions, step->routine);
    walk->regions.count -= step->kind == STEP_LEAVE && walk->regions.count;
}

/* What a step and its burst count for in timeline_request.most_events, without the samples. */
static inline uint64_t step_events(const struct step *step)
{
    return (step->kind == STEP_ENTER || step->kind == STEP_LEAVE ? 1U : 2U) + step->op_count;
}

#endif
