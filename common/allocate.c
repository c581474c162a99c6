#include "common/allocate.h"

#include <stdlib.h>

static void (*on_failure)(void);

void allocation_on_failure(void (*handler)(void))
{
    on_failure = handler;
}

void *allocated(void *block)
{
    if (!block && on_failure)
        on_failure();
    return block;
}

void *allocate(size_t count, size_t item_size)
{
    return allocated(calloc(count ? count : 1, item_size));
}
