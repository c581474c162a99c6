/* A hash table from a pair of integers to a non-zero integer, for hot paths: open addressing, no
 * allocation per entry. A zeroed map is empty. */
#ifndef COMMON_MAP_H
#define COMMON_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_entry {
    uint64_t a, b;
    uint64_t value; /* 0 in a vacant entry */
};

struct map {
    struct map_entry *entries;
    size_t count, capacity;
};

bool map_grow(struct map *map);
void map_clear(struct map *map);
void map_free(struct map *map);

static inline uint64_t hash_pair(uint64_t a, uint64_t b)
{
    uint64_t mixed = (a * 0x9E3779B97F4A7C15U) ^ (b * 0xC2B2AE3D27D4EB4FU);
    mixed = (mixed ^ (mixed >> 32)) * 0xD6E8FEB86659FD93U;
    return mixed ^ (mixed >> 32);
}

/* Where the search for a key begins. It takes the top bits of a product, because those depend on
 * all bits of the key, and one multiplication is quicker than hash_pair. */
static inline size_t map_home(const struct map *map, uint64_t a, uint64_t b)
{
    return (a * 0x9E3779B97F4A7C15U + b * 0xC2B2AE3D27D4EB4FU) >>
           (__builtin_clzll(map->capacity) + 1);
}

/* The key's entry, or the vacant one where it belongs. The map must have room. */
static inline struct map_entry *map_probe(const struct map *map, uint64_t a, uint64_t b)
{
    size_t mask = map->capacity - 1;
    for (size_t i = map_home(map, a, b);; i = (i + 1) & mask) {
        struct map_entry *entry = &map->entries[i];
        if (!entry->value || (entry->a == a && entry->b == b))
            return entry;
    }
}

/* The key's entry, or NULL. It is valid until the map next changes. */
static inline struct map_entry *map_find(const struct map *map, uint64_t a, uint64_t b)
{
    if (!map->count)
        return NULL;
    struct map_entry *entry = map_probe(map, a, b);
    return entry->value ? entry : NULL;
}

static inline uint64_t map_get(const struct map *map, uint64_t a, uint64_t b)
{
    return map->count ? map_probe(map, a, b)->value : 0;
}

/* The key's entry, or a vacant one to pass to map_fill. For when it is NULL, see allocate.h. */
static inline struct map_entry *map_place(struct map *map, uint64_t a, uint64_t b)
{
    if (__builtin_expect(2 * map->count >= map->capacity, 0) && !map_grow(map))
        return NULL;
    struct map_entry *entry = map_probe(map, a, b);
    entry->a = a;
    entry->b = b;
    return entry;
}

static inline void map_fill(struct map *map, struct map_entry *entry, uint64_t value)
{
    map->count += !entry->value;
    entry->value = value;
}

static inline bool map_put(struct map *map, uint64_t a, uint64_t b, uint64_t value)
{
    struct map_entry *entry = map_place(map, a, b);
    if (entry)
        map_fill(map, entry, value);
    return entry != NULL;
}

/* For a map of sums. `more` must not be 0. Not for the preloaded library. */
static inline void map_add(struct map *map, uint64_t a, uint64_t b, uint64_t more)
{
    struct map_entry *entry = map_place(map, a, b);
    map_fill(map, entry, entry->value + more);
}

/* Later entries are moved back into the hole, so that no search stops short at it. */
static inline void map_remove(struct map *map, struct map_entry *entry)
{
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(entry - map->entries);
    for (size_t i = (hole + 1) & mask; map->entries[i].value; i = (i + 1) & mask) {
        size_t home = map_home(map, map->entries[i].a, map->entries[i].b);
        if (((i - home) & mask) >= ((i - hole) & mask)) {
            map->entries[hole] = map->entries[i];
            hole = i;
        }
    }
    map->entries[hole].value = 0;
    map->count--;
}

#endif
