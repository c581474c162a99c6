/* Finds the loops around the one that has most of the computation, such as the time steps around a
 * solver's rounds. It goes by the order of the calls and by their paths, and not by times.
 * doc/structure.md gives the rules. */
#ifndef ANALYZER_WINDOW_NEST_H
#define ANALYZER_WINDOW_NEST_H

#include "analyzer/window/iterations.h"
#include "analyzer/window/period.h"

/* A round is one call of the inner loop's marker. A position is the number of rounds so far. */
struct nest_place {
    place_id place;
    id_array positions; /* at which it is called, each once */
    uint32_t last;      /* the last position + 1 */
    uint32_t count;     /* of its positions; the list stops early if that is very high */
    int64_t bursts_ns;  /* before it */
};

/* A sample of the burst between two places, which are indexes. */
struct nest_sample {
    uint32_t before, after, site;
    uint32_t position;
};

struct nest {
    const struct trace *trace;
    const bool *allowed; /* as for period_find_marker */
    struct iteration_marker inner;
    bool has_paths;
    uint32_t previous;                 /* the index of the last call's place */
    ARRAY(struct nest_sample) samples; /* the first few thousand */
    uint32_t rounds;
    size_t room; /* for more positions */
    bool is_cut; /* that was too little, so an outer loop may be missed */
    ARRAY(struct nest_place) places;
};

/* Call it for each call of the thread. `index` numbers the places from 0, in the order in which
 * they are first seen. */
void nest_add(struct nest *nest, size_t index, const struct calls *calls);

/* Fills `found` with the outermost loop around the rounds, or leaves it empty. */
bool nest_find(const struct nest *nest, const struct thread *thread, struct interval within,
               struct iterations *found, struct error *error);

/* How many rounds make one iteration, where one call follows several pieces of code in turn, as in
 * a loop over operators. Only samples can show that, and without them it is 1. */
size_t nest_stages(const struct nest *nest);

void nest_free(struct nest *nest);

#endif
