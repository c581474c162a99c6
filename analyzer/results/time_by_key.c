#include "analyzer/results/time_by_key.h"

void time_by_key_hand_over(struct time_by_key *sums, byte_array *buffer)
{
    BUFFER_PUT_ARRAY(buffer, sums);
    time_by_key_free(sums);
}

void time_by_key_merge(struct time_by_key *sums, const void **at)
{
    FOR_EACH_TAKEN (struct keyed_time, more, at) {
        struct keyed_time *sum = time_by_key_place(sums, more->a, more->b);
        sum->count += more->count;
        sum->time_ns += more->time_ns;
    }
}

double time_by_key_total_ns(const struct time_by_key *sums)
{
    exact_sum total_ns = 0;
    FOR_EACH (const struct keyed_time, sum, sums)
        total_ns += sum->time_ns;
    return (double)total_ns;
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
