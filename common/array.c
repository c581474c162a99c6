#include "common/array.h"

#include <string.h>

__attribute__((noinline)) bool array_grow(void *items, size_t *capacity, size_t wanted,
                                          size_t item_size)
{
    size_t grown = MAXIMUM(wanted, *capacity + *capacity / 2 + 4);
    void *block;
    memcpy(&block, items, sizeof block);
    block = allocated(reallocarray(block, grown, item_size));
    if (!block)
        return false;
    memcpy(items, &block, sizeof block);
    *capacity = grown;
    return true;
}

__attribute__((noinline)) bool array_extend(void *items, size_t *count, size_t *capacity,
                                            size_t wanted, size_t item_size)
{
    if (wanted > *capacity && !array_grow(items, capacity, wanted, item_size))
        return false;
    char *block;
    memcpy(&block, items, sizeof block);
    memset(block + *count * item_size, 0, (wanted - *count) * item_size);
    *count = wanted;
    return true;
}

void array_sort(void *items, size_t count, size_t item_size,
                int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, item_size, compare);
}

bool bytes_append(byte_array *bytes, const void *data, size_t size)
{
    if (size == 0)
        return true;
    if (!ARRAY_RESERVE(bytes, bytes->count + size))
        return false;
    memcpy(ARRAY_END(bytes), data, size);
    bytes->count += size;
    return true;
}
