#include "analyzer/results/time_by_key.h"

void time_by_key_add(struct time_by_key *accounts, uint64_t a, uint64_t b, double time_ns)
{
    struct map_entry *entry = map_place(&accounts->index, a, b);
    if (entry && !entry->value && ARRAY_PUSH(accounts, (struct keyed_time){a, b}))
        map_fill(&accounts->index, entry, accounts->count);
    if (!entry || !entry->value) {
        accounts->failed = true;
        return;
    }
    accounts->items[entry->value - 1].count++;
    accounts->items[entry->value - 1].time_ns += time_ns;
}

static int by_time(const void *left, const void *right)
{
    const struct keyed_time *a = left, *b = right;
    return a->time_ns != b->time_ns ? COMPARE(b->time_ns, a->time_ns)
           : a->a != b->a           ? COMPARE(a->a, b->a)
                                    : COMPARE(a->b, b->b);
}

void time_by_key_sort(struct time_by_key *accounts)
{
    ARRAY_SORT(accounts, by_time);
    map_free(&accounts->index);
}

struct keyed_time time_by_key_largest(const struct time_by_key *accounts)
{
    struct keyed_time largest = {0};
    for (size_t i = 0; i < accounts->count; i++)
        largest = !i || by_time(&accounts->items[i], &largest) < 0 ? accounts->items[i] : largest;
    return largest;
}

void time_by_key_free(struct time_by_key *accounts)
{
    for (size_t i = 0; i < accounts->count; i++)
        free(accounts->items[i].name);
    ARRAY_FREE(accounts);
    map_free(&accounts->index);
}
