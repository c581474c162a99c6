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
    uint8_t *data; /* NULL once spilled */
    uint64_t offset;
    size_t size;
};

void store_init(struct store *store, size_t budget_bytes);

/* Chunks must be dropped first. */
void store_free(struct store *store);

/* Takes `data`, which came from malloc, even when it fails. */
bool store_adopt(struct store *store, uint8_t *data, size_t size, struct chunk *chunk,
                 struct error *error);

/* The chunk's bytes: its own if it is in memory, else read into `buffer`. */
const uint8_t *store_view(const struct store *store, const struct chunk *chunk, byte_array *buffer,
                          struct error *error);

bool store_peek(const struct store *store, const struct chunk *chunk, size_t offset, void *data,
                size_t size, struct error *error);
bool store_patch(const struct store *store, const struct chunk *chunk, size_t offset,
                 const void *data, size_t size, struct error *error);

void store_drop(struct store *store, struct chunk *chunk);

#endif
