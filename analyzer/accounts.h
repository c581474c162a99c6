/* Sums of time by a pair of integers, such as two places. */
#ifndef ANALYZER_ACCOUNTS_H
#define ANALYZER_ACCOUNTS_H

#include "formats/base/map.h"
#include "simulator/burst.h"

struct account {
    uint64_t a, b;
    uint64_t count;
    double time_ns;
    char *name; /* for its owner to set; freed with it */
};

struct accounts {
    struct account *items;
    size_t count, capacity;
    struct map index;
    bool failed; /* memory ran out */
};

void accounts_add(struct accounts *accounts, uint64_t a, uint64_t b, double time_ns);

/* By falling time. Nothing can be added afterwards. */
void accounts_sort(struct accounts *accounts);

/* The one with most time, or an empty one. */
struct account accounts_largest(const struct accounts *accounts);
void accounts_free(struct accounts *accounts);

#endif
