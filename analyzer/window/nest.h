/* Finds the loops around the one that has most of the computation, such as the time steps around a
 * solver's rounds. It goes by the order of the calls and by their paths, and not by times, so all
 * recordings of one input give one count. doc/structure.md gives the rules. */
#ifndef ANALYZER_WINDOW_NEST_H
#define ANALYZER_WINDOW_NEST_H

#include "analyzer/window/iterations.h"
#include "analyzer/window/period.h"

/* A round is one call of the inner loop's place. A position is the number of rounds so far. */
struct nest_place {
    place_id place;
    id_array positions; /* at which it is called, each once */
    uint32_t last;      /* the last position + 1 */
    uint32_t count;     /* of its positions; the list stops early if that is very high */
    uint64_t first_call;
};

struct nest {
    const struct trace *trace;
    const bool *allowed; /* as for period_find_marker */
    place_id inner;
    uint32_t rounds;
    size_t room; /* for more positions */
    ARRAY(struct nest_place) places;
};

/* Call it for each call of the thread. `index` numbers the places from 0, in the order in which
 * they are first seen. */
void nest_add(struct nest *nest, size_t index, const struct calls *calls);

/* Fills `found` with the outermost loop around the rounds, or leaves it empty. */
bool nest_find(const struct nest *nest, const struct thread *thread, struct interval within,
               struct iterations *found, struct error *error);

void nest_free(struct nest *nest);

#endif
