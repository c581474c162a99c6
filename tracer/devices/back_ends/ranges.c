#include "tracer/devices/back_ends/ranges.h"

#include <string.h>

enum { MOST_DEPTH = 128 };

static _Thread_local struct {
    struct range {
        const void *owner;
        uint32_t region;
        int level;
    } open[MOST_DEPTH];
    size_t count;
    int excess; /* the innermost ranges, which did not fit and are not recorded */
} stack;

static struct range *innermost(const void *owner)
{
    for (size_t i = stack.count; i-- > 0;)
        if (stack.open[i].owner == owner)
            return &stack.open[i];
    return NULL;
}

int ranges_push(const void *owner, const char *name)
{
    if (stack.count == MOST_DEPTH)
        return MOST_DEPTH + stack.excess++;
    const struct range *outer = innermost(owner);
    int level = outer ? outer->level + 1 : 0;
    stack.open[stack.count++] = (struct range){owner, host->begin_region(name), level};
    return level;
}

int ranges_pop(const void *owner)
{
    if (stack.excess)
        return MOST_DEPTH + --stack.excess;
    struct range *range = innermost(owner);
    if (!range)
        return -1;
    int level = range->level;
    host->end_region(range->region);
    stack.count--;
    memmove(range, range + 1, (size_t)(stack.open + stack.count - range) * sizeof *range);
    return level;
}
