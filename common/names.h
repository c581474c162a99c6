/* Numbers distinct strings (or runs of bytes) from 0, in the order in which they were first seen.
 * The table owns its copies, which stay where they are as it grows. A zeroed table is empty. */
#ifndef COMMON_NAMES_H
#define COMMON_NAMES_H

#include "common/array.h"
#include "common/map.h"

#define NO_ID UINT32_MAX

struct name;

struct names {
    struct map index;
    struct name **items;
    size_t count, capacity;
};

/* The name's id. It is added if it is new. For when this gives NO_ID, see allocate.h. */
uint32_t names_add(struct names *names, const char *text);
uint32_t names_add_bytes(struct names *names, const void *bytes, size_t size);

/* The name's id, or NO_ID if it is not in the table. */
uint32_t names_find(const struct names *names, const char *text);

/* Removes the name, if it is there. The ids after it go down by one, and all pointers from
 * names_text become invalid. */
void names_remove(struct names *names, const char *text);

/* The copy, which ends in a zero byte and is aligned for any integer. */
const char *names_text(const struct names *names, size_t id);

size_t names_size(const struct names *names, size_t id);

void names_free(struct names *names);

#endif
