#include "analyzer/accounts.h"

void accounts_add(struct accounts *accounts, uint64_t a, uint64_t b, double time_ns)
{
    struct map_entry *entry = map_place(&accounts->index, a, b);
    if (entry && !entry->value && ARRAY_PUSH(accounts, (struct account){a, b}))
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
    const struct account *a = left, *b = right;
    return a->time_ns != b->time_ns ? COMPARE(b->time_ns, a->time_ns)
           : a->a != b->a           ? COMPARE(a->a, b->a)
                                    : COMPARE(a->b, b->b);
}

void accounts_sort(struct accounts *accounts)
{
    ARRAY_SORT(accounts, by_time);
    map_free(&accounts->index);
}

struct account accounts_largest(const struct accounts *accounts)
{
    struct account largest = {0};
    for (size_t i = 0; i < accounts->count; i++)
        largest = !i || by_time(&accounts->items[i], &largest) < 0 ? accounts->items[i] : largest;
    return largest;
}

void accounts_free(struct accounts *accounts)
{
    for (size_t i = 0; i < accounts->count; i++)
        free(accounts->items[i].name);
    ARRAY_FREE(accounts);
    map_free(&accounts->index);
}
