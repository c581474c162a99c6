/* Sums of time by a pair of integers, such as two places. */
#ifndef ANALYZER_RESULTS_TIME_BY_KEY_H
#define ANALYZER_RESULTS_TIME_BY_KEY_H

#include "common/buffer.h"
#include "common/map.h"
#include "simulator/replay/burst.h"

struct keyed_time {
    uint64_t a, b;
    uint64_t count;
    exact_sum time_ns;
    char *name; /* for its owner to set; freed with it */
};

struct time_by_key {
    struct keyed_time *items;
    size_t count, capacity;
    struct map index;
};

static inline struct keyed_time *time_by_key_place(struct time_by_key *sums, uint64_t a, uint64_t b)
{
    struct map_entry *entry = map_place(&sums->index, a, b);
    if (!entry->value) {
        ARRAY_PUSH(sums, (struct keyed_time){a, b});
        map_fill(&sums->index, entry, sums->count);
    }
    return &sums->items[entry->value - 1];
}

static inline void time_by_key_add(struct time_by_key *sums, uint64_t a, uint64_t b,
                                   exact_sum time_ns)
{
    struct keyed_time *sum = time_by_key_place(sums, a, b);
    sum->count++;
    sum->time_ns += time_ns;
}

/* Puts the sums into a buffer and frees them; and adds those from a buffer. */
void time_by_key_hand_over(struct time_by_key *sums, byte_array *buffer);
void time_by_key_merge(struct time_by_key *sums, const void **at);

double time_by_key_total_ns(const struct time_by_key *sums);

/* By falling time. Nothing can be added afterwards. */
void time_by_key_sort(struct time_by_key *sums);

/* The one with most time, or an empty one. */
struct keyed_time time_by_key_largest(const struct time_by_key *sums);
void time_by_key_free(struct time_by_key *sums);

#endif
