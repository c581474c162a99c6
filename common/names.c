#include "common/names.h"

#include <string.h>

struct name {
    uint64_t size;
    char text[];
};

static uint64_t hash_bytes(const char *bytes, size_t size)
{
    uint64_t hash = size, word;
    for (; size >= sizeof word; bytes += sizeof word, size -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = hash_pair(hash, word);
    }
    for (word = 0; size > 0; size--)
        word = word << 8 | (uint8_t)*bytes++;
    return hash_pair(hash, word);
}

/* A key of names.index, whose value is the name's id + 1. Names with the same hash are told apart
 * by `collisions`, which counts them from 0. */
struct index_key {
    uint64_t hash, collisions;
};

/* Also gives the key that the name has, or would get. */
static uint32_t find(const struct names *names, const void *bytes, size_t size,
                     struct index_key *key)
{
    *key = (struct index_key){hash_bytes(bytes, size), 0};
    for (uint64_t value; (value = map_get(&names->index, key->hash, key->collisions));
         key->collisions++) {
        const struct name *name = names->items[value - 1];
        if (name->size == size && memcmp(name->text, bytes, size) == 0)
            return (uint32_t)(value - 1);
    }
    return NO_ID;
}

uint32_t names_add_bytes(struct names *names, const void *bytes, size_t size)
{
    if (size == 0)
        bytes = "";
    struct index_key key;
    uint32_t id = find(names, bytes, size, &key);
    if (id != NO_ID)
        return id;
    struct name *name = allocate(1, sizeof *name + size + 1);
    if (!name || !ARRAY_RESERVE(names, names->count + 1) ||
        !map_put(&names->index, key.hash, key.collisions, names->count + 1)) {
        free(name);
        return NO_ID;
    }
    name->size = size;
    memcpy(name->text, bytes, size);
    names->items[names->count] = name;
    return (uint32_t)names->count++;
}

uint32_t names_add(struct names *names, const char *text)
{
    return names_add_bytes(names, text, strlen(text));
}

uint32_t names_find(const struct names *names, const char *text)
{
    return find(names, text, strlen(text), &(struct index_key){0});
}

void names_remove(struct names *names, const char *text)
{
    uint32_t removed = names_find(names, text);
    if (removed == NO_ID)
        return;
    struct names kept = {0};
    for (size_t id = 0; id < names->count; id++)
        if (id != removed)
            names_add_bytes(&kept, names_text(names, id), names_size(names, id));
    names_free(names);
    *names = kept;
}

const char *names_text(const struct names *names, size_t id)
{
    return names->items[id]->text;
}

size_t names_size(const struct names *names, size_t id)
{
    return names->items[id]->size;
}

void names_free(struct names *names)
{
    map_free(&names->index);
    for (size_t i = 0; i < names->count; i++)
        free(names->items[i]);
    ARRAY_FREE(names);
}
