/* Finds, in passing, one occurrence of what a finding is about. It is on the thread that spends
 * most time in such, has the kind of length that most of that time is in, and is the nearest of
 * those to the middle of the window. So it is neither a trivial one nor a rare outlier. */
#ifndef ANALYZER_TIMELINE_INSTANCES_H
#define ANALYZER_TIMELINE_INSTANCES_H

#include "analyzer/timeline/making.h"

enum { MOST_SUBJECTS = 16 };

struct subjects {
    struct interval window;
    size_t count;
    struct finding_subject items[MOST_SUBJECTS];
};

/* What one thread has of one subject. */
struct instance_search {
    int64_t entered_ns; /* a region, or the code after a place */
    uint64_t count;
    struct length_bin {
        int64_t time_ns;
        struct interval nearest;
    } bins[64]; /* by the bits of the length */
};

struct found_instance {
    struct interval time;
    int64_t total_ns;
    uint64_t count, steps; /* of the thread in the window: all instances, and all steps */
};

struct subjects subjects_of(const struct run *run);

void instance_search_add(struct instance_search *search, struct interval window,
                         struct interval time);

/* Call it for each step. `label` is that of the burst before it, and `walk` has taken that. */
static inline void instances_look(const struct subjects *subjects, struct instance_search *searches,
                                  const struct cursor *cursor, const struct burst_walk *walk,
                                  const struct burst *burst, uint32_t label)
{
    const struct step *step = &cursor->step;
    for (size_t i = 0; i < subjects->count; i++) {
        const struct finding_subject *subject = &subjects->items[i];
        struct interval time = {cursor->burst_from_ns, step->enter_ns};
        bool is_there = burst->after == subject->place;
        if (subject->kind == SUBJECT_PHASE) {
            is_there = label == subject->label;
        } else if (subject->kind == SUBJECT_BURST) {
            time.from_ns =
                searches[i].entered_ns == NO_TIME ? time.from_ns : searches[i].entered_ns;
            searches[i].entered_ns = walk->place == burst->after ? step->leave_ns : time.from_ns;
        } else if (subject->kind == SUBJECT_CALL) {
            time = (struct interval){step->enter_ns, step->leave_ns};
        } else if (subject->kind == SUBJECT_REGION) {
            searches[i].entered_ns = is_there ? step->enter_ns : searches[i].entered_ns;
            time.from_ns = searches[i].entered_ns;
            is_there = step->kind == STEP_LEAVE && step->routine == place_routine(subject->place) &&
                       time.from_ns != NO_TIME;
            searches[i].entered_ns = is_there ? NO_TIME : time.from_ns;
        }
        if (is_there && subject->kind != SUBJECT_NONE && subject->kind != SUBJECT_WORK &&
            (!subject->longest_ns || interval_ns(time) <= subject->longest_ns))
            instance_search_add(&searches[i], subjects->window, time);
    }
}

struct found_instance instance_search_end(const struct instance_search *search, uint64_t steps);

/* Gives the finding that instance, and a view of it with some of what happens around it. */
void instance_keep(const struct making *making, const struct found_instance *found, uint32_t row,
                   struct exhibit *exhibit);

#endif
