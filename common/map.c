#include "common/map.h"

#include "common/allocate.h"

#include <stdlib.h>
#include <string.h>

__attribute__((noinline)) bool map_grow(struct map *map)
{
    struct map grown = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 64};
    grown.entries = allocate(grown.capacity, sizeof *grown.entries);
    if (!grown.entries)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].value)
            *map_probe(&grown, map->entries[i].a, map->entries[i].b) = map->entries[i];
    free(map->entries);
    *map = grown;
    return true;
}

void map_clear(struct map *map)
{
    if (map->count)
        memset(map->entries, 0, map->capacity * sizeof *map->entries);
    map->count = 0;
}

void map_free(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}
