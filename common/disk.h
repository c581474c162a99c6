/* How much of a disk a recording may take. The last 2% (at most 1 GiB) are the application's, whose
 * results matter more than their trace. */
#ifndef COMMON_DISK_H
#define COMMON_DISK_H

#include <stdbool.h>
#include <stdint.h>

/* A disk that does not tell its size has UINT64_MAX for both. */
struct disk {
    uint64_t size_bytes;
    uint64_t spare_bytes; /* free beyond the application's reserve */
    bool is_local;        /* ext4, XFS or tmpfs */
};

struct disk disk_of_file(int fd);
struct disk disk_of_path(const char *path);

/* Whether each of the writers may write that much. They cannot ask each other and may all look at
 * the same moment, so each leaves room for all. */
bool disk_has_room(struct disk disk, uint32_t writers, uint64_t bytes);

#endif
