#include "analyzer/results/time_by_key.h"

void time_by_key_add(struct time_by_key *sums, uint64_t a, uint64_t b, double time_ns)
{
    struct map_entry *entry = map_place(&sums->index, a, b);
    if (!entry->value) {
        ARRAY_PUSH(sums, (struct keyed_time){a, b});
        map_fill(&sums->index, entry, sums->count);
    }
    sums->items[entry->value - 1].count++;
    sums->items[entry->value - 1].time_ns += time_ns;
}

static int by_time(const void *left, const void *right)
{
    const struct keyed_time *a = left, *b = right;
    return a->time_ns != b->time_ns ? COMPARE(b->time_ns, a->time_ns)
           : a->a != b->a           ? COMPARE(a->a, b->a)
                                    : COMPARE(a->b, b->b);
}

void time_by_key_sort(struct time_by_key *sums)
{
    ARRAY_SORT(sums, by_time);
    map_free(&sums->index);
}

struct keyed_time time_by_key_largest(const struct time_by_key *sums)
{
    struct keyed_time largest = {0};
    for (size_t i = 0; i < sums->count; i++)
        largest = !i || by_time(&sums->items[i], &largest) < 0 ? sums->items[i] : largest;
    return largest;
}

void time_by_key_free(struct time_by_key *sums)
{
    for (size_t i = 0; i < sums->count; i++)
        free(sums->items[i].name);
    ARRAY_FREE(sums);
    map_free(&sums->index);
}
