/* Holds chunks of bytes in memory up to a budget, and the rest in a temporary file. The file has no
 * name, so nothing is left behind however the process ends. Safe for several threads. */
#ifndef FORMATS_MODEL_STORE_H
#define FORMATS_MODEL_STORE_H

#include "common/array.h"
#include "common/error.h"

#include <pthread.h>

struct store {
    pthread_mutex_t lock;
    size_t budget_bytes, resident_bytes;
    uint64_t spilled_bytes;
    int fd;
};

struct chunk {
    uint8_t *data; /* NULL if it is in the temporary file, at `offset` */
    uint64_t offset;
    size_t size;
};

void store_init(struct store *store, size_t budget_bytes);

/* Closes the temporary file. Chunks in memory are freed by store_drop alone. */
void store_free(struct store *store);

/* Makes a chunk of `data`, which must come from malloc. The store owns it from now on, even if
 * writing it to the temporary file fails. */
bool store_adopt(struct store *store, uint8_t *data, size_t size, struct chunk *chunk,
                 struct error *error);

/* The chunk's bytes, read into `buffer` if it is in the temporary file. NULL if that fails. */
const uint8_t *store_view(const struct store *store, const struct chunk *chunk, byte_array *buffer,
                          struct error *error);

/* Overwrites a part of a chunk. */
bool store_patch(const struct store *store, const struct chunk *chunk, size_t offset,
                 const void *data, size_t size, struct error *error);

void store_drop(struct store *store, struct chunk *chunk);

#endif
