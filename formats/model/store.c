#include "formats/model/store.h"

#include "common/files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static int open_nameless(void)
{
    int fd = open(folder_for_scratch(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    char path[PATH_MAX];
    if (fd >= 0 || !path_join(path, folder_for_scratch(), "poptrace-XXXXXX"))
        return fd;
    fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    return fd;
}

static bool spill_failed(struct error *error)
{
    return FAIL(error, "cannot use a temporary file in %s: %s (set TMPDIR, or raise --memory)",
                folder_for_scratch(), strerror(errno));
}

void store_init(struct store *store, size_t budget_bytes)
{
    *store =
        (struct store){.lock = PTHREAD_MUTEX_INITIALIZER, .budget_bytes = budget_bytes, .fd = -1};
}

void store_free(struct store *store)
{
    if (store->fd >= 0)
        close(store->fd);
    store->fd = -1;
}

bool store_adopt(struct store *store, uint8_t *data, size_t size, struct chunk *chunk,
                 struct error *error)
{
    *chunk = (struct chunk){.size = size};
    pthread_mutex_lock(&store->lock);
    if (store->resident_bytes + size <= store->budget_bytes) {
        store->resident_bytes += size;
        chunk->data = data;
    } else {
        if (store->fd < 0)
            store->fd = open_nameless();
        chunk->offset = store->spilled_bytes;
        store->spilled_bytes += size;
    }
    int fd = store->fd;
    pthread_mutex_unlock(&store->lock);
    if (chunk->data)
        return true;
    bool stored = (fd >= 0 && file_write_at(fd, data, size, chunk->offset)) || spill_failed(error);
    free(data);
    return stored;
}

const uint8_t *store_view(const struct store *store, const struct chunk *chunk, byte_array *buffer,
                          struct error *error)
{
    if (chunk->data)
        return chunk->data;
    ARRAY_RESERVE(buffer, chunk->size);
    bool read = file_read_at(store->fd, buffer->items, chunk->size, chunk->offset);
    return read || spill_failed(error) ? buffer->items : NULL;
}

bool store_patch(const struct store *store, const struct chunk *chunk, size_t offset,
                 const void *data, size_t size, struct error *error)
{
    if (!chunk->data)
        return file_write_at(store->fd, data, size, chunk->offset + offset) || spill_failed(error);
    memcpy(chunk->data + offset, data, size);
    return true;
}

void store_drop(struct store *store, struct chunk *chunk)
{
    if (chunk->data) {
        free(chunk->data);
        pthread_mutex_lock(&store->lock);
        store->resident_bytes -= chunk->size;
        pthread_mutex_unlock(&store->lock);
    } else if (chunk->size && store->fd >= 0) {
        /* Gives the disk space back where the file system can. */
        (void)fallocate(store->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)chunk->offset,
                        (off_t)chunk->size);
    }
    *chunk = (struct chunk){0};
}
