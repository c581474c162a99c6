#include "common/heap.h"

static bool before(struct heap_item a, struct heap_item b)
{
    return a.key < b.key || (a.key == b.key && a.value < b.value);
}

void heap_push(heap *queue, int64_t key, int64_t value)
{
    struct heap_item item = {key, value};
    ARRAY_PUSH(queue, item);
    size_t i = queue->count - 1;
    for (; i > 0 && before(item, queue->items[(i - 1) / 2]); i = (i - 1) / 2)
        queue->items[i] = queue->items[(i - 1) / 2];
    queue->items[i] = item;
}

struct heap_item heap_pop(heap *queue)
{
    struct heap_item least = queue->items[0];
    struct heap_item moved = queue->items[--queue->count];
    size_t i = 0;
    for (size_t child = 1; child < queue->count; child = 2 * i + 1) {
        if (child + 1 < queue->count && before(queue->items[child + 1], queue->items[child]))
            child++;
        if (!before(queue->items[child], moved))
            break;
        queue->items[i] = queue->items[child];
        i = child;
    }
    queue->items[i] = moved;
    return least;
}
