/* Walks the steps of one thread. Any number of cursors may read a trace at once. */
#ifndef FORMATS_MODEL_CURSOR_H
#define FORMATS_MODEL_CURSOR_H

#include "formats/model/block.h"

_Static_assert(offsetof(struct shape, site) == sizeof(uint32_t) &&
                   offsetof(struct step, site) == offsetof(struct step, routine) + sizeof(uint32_t),
               "cursor_next copies the routine and the site together");

struct cursor {
    struct step step;      /* its pointers are valid until the next cursor_next */
    int64_t burst_from_ns; /* the burst before the step runs from here to step.enter_ns */

    struct block_view view;
    uint32_t remaining; /* steps in the current block */
    bool failed;
    size_t next_block;
    const struct trace *trace;
    const struct thread *thread;
    struct error *error;
    uint64_t *counters;
    byte_array buffer;
};

struct cursor cursor_open(const struct trace *trace, const struct thread *thread,
                          struct error *error);

/* False, with the error set, if cursor_next stopped early because a block could not be read. */
bool cursor_close(struct cursor *cursor);

/* For cursor_next alone. */
bool cursor_load_block(struct cursor *cursor);

/* Moves to the next step. False at the end of the thread, and after a failure. */
__attribute__((always_inline)) static inline bool cursor_next(struct cursor *cursor)
{
    if (!cursor->remaining && !cursor_load_block(cursor))
        return false;
    cursor->remaining--;
    struct step *step = &cursor->step;
    const struct shape *shape = &cursor->view.shapes[*cursor->view.indices++];
    const uint8_t *times = cursor->view.times;
    cursor->burst_from_ns = step->leave_ns;
    step->enter_ns = step->leave_ns + (int64_t)number_get(&times);
    step->leave_ns = step->enter_ns + (int64_t)number_get(&times);
    cursor->view.times = times;
    step->kind = shape->kind;
    /* The routine and the site, as one word. They are often read so, and the processor stalls on a
     * load that spans two recent stores. */
    memcpy((char *)step + offsetof(struct step, routine), shape, 2 * sizeof(uint32_t));
    step->op_count = shape->op_count;
    step->ops = cursor->view.ops + shape->first_op;
    step->counters = shape->counted ? cursor->counters : NULL;
    if (shape->counted)
        for (size_t i = 0; i < cursor->trace->counters.count; i++)
            cursor->counters[i] = number_get(&cursor->view.counters);
    return true;
}

struct burst_samples {
    const struct stack_sample *items;
    size_t count;
};

/* For cursor_samples alone. */
struct burst_samples cursor_find_samples(const struct cursor *cursor, struct interval window);

/* The samples of the burst before the step that lie within `window`. They are valid until the next
 * cursor_next. */
static inline struct burst_samples cursor_samples(const struct cursor *cursor,
                                                  struct interval window)
{
    return cursor->view.header->samples ? cursor_find_samples(cursor, window)
                                        : (struct burst_samples){0};
}

/* Looks ahead without moving: gives the shape of the next step, and the length of the burst before
 * it. NULL at the end of a block, even if another block follows. */
static inline const struct shape *cursor_peek(const struct cursor *cursor, int64_t *burst_ns)
{
    const uint8_t *times = cursor->view.times;
    if (!cursor->remaining)
        return NULL;
    *burst_ns = (int64_t)number_get(&times);
    return &cursor->view.shapes[*cursor->view.indices];
}

#endif
