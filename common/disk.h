/* How much of a disk a recording may fill. The last 2% (at most 1 GiB) are left for the
 * application's own output, which matters more than the trace. */
#ifndef COMMON_DISK_H
#define COMMON_DISK_H

#include <stdbool.h>
#include <stdint.h>

/* A disk that does not tell its size has UINT64_MAX for both numbers. */
struct disk {
    uint64_t size_bytes;
    uint64_t spare_bytes; /* free beyond the application's reserve */
    bool is_local;        /* ext4, XFS or tmpfs */
};

struct disk disk_of_file(int fd);
struct disk disk_of_path(const char *path);

/* Whether there is room for `bytes` from each of `writers` processes. They do not coordinate and
 * may all check at the same moment, so each must assume that all the others write too. */
bool disk_has_room(struct disk disk, uint32_t writers, uint64_t bytes);

#endif
