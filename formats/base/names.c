#include "formats/base/names.h"

#include <string.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

struct name {
    UT_hash_handle hh;
    uint64_t id;
    char text[];
};

static uint32_t find(const struct names *names, const void *bytes, size_t size)
{
    struct name *found;
    HASH_FIND(hh, names->index, bytes, (unsigned)size, found);
    return found ? (uint32_t)found->id : NO_ID;
}

uint32_t names_add_bytes(struct names *names, const void *bytes, size_t size)
{
    if (size == 0)
        bytes = "";
    uint32_t id = find(names, bytes, size);
    if (id != NO_ID)
        return id;
    struct name *name = malloc(sizeof *name + size + 1);
    if (!name || !ARRAY_RESERVE(names, names->count + 1)) {
        free(name);
        return NO_ID;
    }
    name->id = names->count;
    memcpy(name->text, bytes, size);
    name->text[size] = '\0';
    HASH_ADD_KEYPTR(hh, names->index, name->text, (unsigned)size, name);
    if (!name->hh.tbl) {
        free(name);
        return NO_ID;
    }
    names->items[names->count++] = name;
    return (uint32_t)name->id;
}

uint32_t names_add(struct names *names, const char *text)
{
    return names_add_bytes(names, text, strlen(text));
}

uint32_t names_find(const struct names *names, const char *text)
{
    return find(names, text, strlen(text));
}

void names_remove(struct names *names, const char *text)
{
    uint32_t id = names_find(names, text);
    if (id == NO_ID)
        return;
    struct name *name = names->items[id];
    HASH_DELETE(hh, names->index, name);
    free(name);
    for (names->count--; id < names->count; id++) {
        names->items[id] = names->items[id + 1];
        names->items[id]->id = id;
    }
}

const char *names_text(const struct names *names, size_t id)
{
    return names->items[id]->text;
}

size_t names_size(const struct names *names, size_t id)
{
    return names->items[id]->hh.keylen;
}

void names_free(struct names *names)
{
    HASH_CLEAR(hh, names->index);
    for (size_t i = 0; i < names->count; i++)
        free(names->items[i]);
    ARRAY_FREE(names);
}
