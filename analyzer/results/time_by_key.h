/* Sums of time by a pair of integers, such as two places. */
#ifndef ANALYZER_RESULTS_TIME_BY_KEY_H
#define ANALYZER_RESULTS_TIME_BY_KEY_H

#include "common/map.h"
#include "simulator/replay/burst.h"

struct keyed_time {
    uint64_t a, b;
    uint64_t count;
    double time_ns;
    char *name; /* for its owner to set; freed with it */
};

struct time_by_key {
    struct keyed_time *items;
    size_t count, capacity;
    struct map index;
};

void time_by_key_add(struct time_by_key *sums, uint64_t a, uint64_t b, double time_ns);

/* By falling time. Nothing can be added afterwards. */
void time_by_key_sort(struct time_by_key *sums);

/* The one with most time, or an empty one. */
struct keyed_time time_by_key_largest(const struct time_by_key *sums);
void time_by_key_free(struct time_by_key *sums);

#endif
