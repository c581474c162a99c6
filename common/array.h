/* Growing arrays. A zeroed ARRAY is empty; its owner releases it with ARRAY_FREE. */
#ifndef COMMON_ARRAY_H
#define COMMON_ARRAY_H

#include "common/allocate.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MINIMUM(a, b) ((a) < (b) ? (a) : (b))
#define MAXIMUM(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(value, low, high) MINIMUM(MAXIMUM(value, low), high)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
/* The three-way result that qsort wants. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* Lets a caller ignore the result of the next three macros without a warning. */
static inline bool array_has_room(bool has_room)
{
    return has_room;
}

/* These three are false only in the preloaded library, when memory runs out (see allocate.h). The
 * array is then unchanged. ARRAY_RESERVE makes room for `wanted` items in all. */
#define ARRAY_RESERVE(array, wanted)                                                               \
    array_has_room(                                                                                \
        !UNLIKELY((wanted) > (array)->capacity) ||                                                 \
        array_grow(&(array)->items, &(array)->capacity, wanted, sizeof *(array)->items))
#define ARRAY_PUSH(array, ...)                                                                     \
    array_has_room(ARRAY_RESERVE(array, (array)->count + 1) &&                                     \
                   ((array)->items[(array)->count++] = (__VA_ARGS__), true))
/* Lengthens the array to at least `wanted` items; the new ones are zero. */
#define ARRAY_EXTEND(array, wanted)                                                                \
    array_has_room((wanted) <= (array)->count ||                                                   \
                   array_extend(&(array)->items, &(array)->count, &(array)->capacity, wanted,      \
                                sizeof *(array)->items))

/* Just past the last item. C does not let even zero be added to a null pointer. */
#define ARRAY_END(array) ((array)->count ? (array)->items + (array)->count : (array)->items)
/* A loop in which `item` points to each item in turn. The array must not grow meanwhile. */
#define FOR_EACH(type, item, array)                                                                \
    for (type * (item) = (array)->items; (item) < ARRAY_END(array); (item)++) // NOLINT(bugprone-*)
#define ARRAY_LAST(array) (&(array)->items[(array)->count - 1])
#define ARRAY_SORT(array, compare)                                                                 \
    array_sort((array)->items, (array)->count, sizeof *(array)->items, compare)
#define ARRAY_FREE(array)                                                                          \
    (free((array)->items), (array)->items = NULL, (array)->count = (array)->capacity = 0)

typedef ARRAY(uint8_t) byte_array;
typedef ARRAY(uint32_t) id_array;

bool array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);
bool array_extend(void *items, size_t *count, size_t *capacity, size_t wanted, size_t item_size);
void array_sort(void *items, size_t count, size_t item_size,
                int (*compare)(const void *, const void *));

bool bytes_append(byte_array *bytes, const void *data, size_t size);

#endif
