/* A priority queue of (key, value) pairs, least key first and then least value. */
#ifndef COMMON_HEAP_H
#define COMMON_HEAP_H

#include "common/array.h"

struct heap_item {
    int64_t key, value;
};

/* items[0] is the least. Release it with ARRAY_FREE. */
typedef ARRAY(struct heap_item) heap;

void heap_push(heap *queue, int64_t key, int64_t value);
struct heap_item heap_pop(heap *queue);

#endif
