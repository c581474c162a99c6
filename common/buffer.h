/* Lays values one after another in a byte array, to hand them to another thread or process of the
 * same executable. Each is aligned, so the reader uses them where they lie, in the same order. */
#ifndef COMMON_BUFFER_H
#define COMMON_BUFFER_H

#include "common/array.h"

#include <string.h>

static inline size_t buffer_padded(size_t size)
{
    return (size + 7) & ~(size_t)7;
}

/* Room for a value, which is valid until the next is added. */
static inline void *buffer_add(byte_array *buffer, size_t size)
{
    size_t start = buffer->count;
    ARRAY_RESERVE(buffer, start + MAXIMUM(buffer_padded(size), 8));
    buffer->count += buffer_padded(size);
    return buffer->items + start;
}

static inline void buffer_put(byte_array *buffer, const void *value, size_t size)
{
    if (size)
        memcpy(buffer_add(buffer, size), value, size);
}

/* Puts their count first. */
static inline void buffer_put_items(byte_array *buffer, const void *items, size_t count,
                                    size_t item_size)
{
    buffer_put(buffer, &count, sizeof count);
    buffer_put(buffer, items, count * item_size);
}

#define BUFFER_PUT(buffer, value) buffer_put(buffer, &(value), sizeof(value))
#define BUFFER_PUT_ARRAY(buffer, array)                                                            \
    buffer_put_items(buffer, (array)->items, (array)->count, sizeof *(array)->items)

/* These two move `*at` past what they give. */
static inline const void *buffer_take(const void **at, size_t size)
{
    const uint8_t *value = *at;
    *at = value + buffer_padded(size);
    return value;
}

static inline const void *buffer_take_items(const void **at, size_t *count, size_t item_size)
{
    *count = *(const size_t *)buffer_take(at, sizeof *count);
    return buffer_take(at, *count * item_size);
}

/* A loop in which `item` points to each of the items that BUFFER_PUT_ARRAY put next. */
#define FOR_EACH_TAKEN(type, item, at)                                                             \
    for (size_t item##_count, item##_once = 1; item##_once; item##_once = 0)                       \
        for (const type *item = buffer_take_items(at, &item##_count, sizeof *item); /* NOLINT */   \
             item##_count--; (item)++)

/* A sum of whole numbers that neither overflows nor rounds, so that it does not depend on the order
 * of its terms. */
__extension__ typedef __int128 exact_sum __attribute__((aligned(8)));

#endif
