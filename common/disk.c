#include "common/disk.h"

#include "common/array.h"

#include <linux/magic.h>
#include <sys/vfs.h>

static struct disk describe(const struct statfs *system)
{
    enum { RESERVE_SHARE = 50, MOST_RESERVE_BYTES = 1 << 30 };
    if (system->f_blocks == 0)
        return (struct disk){UINT64_MAX, UINT64_MAX, system->f_type == TMPFS_MAGIC};
    uint64_t size_bytes = system->f_blocks * (uint64_t)system->f_frsize,
             free_bytes = system->f_bavail * (uint64_t)system->f_frsize,
             reserve_bytes = MINIMUM(size_bytes / RESERVE_SHARE, (uint64_t)MOST_RESERVE_BYTES);
    return (struct disk){size_bytes, free_bytes - MINIMUM(free_bytes, reserve_bytes),
                         system->f_type == EXT4_SUPER_MAGIC || system->f_type == XFS_SUPER_MAGIC ||
                             system->f_type == TMPFS_MAGIC};
}

struct disk disk_of_file(int fd)
{
    struct statfs system;
    return describe(fstatfs(fd, &system) == 0 ? &system : &(struct statfs){0});
}

struct disk disk_of_path(const char *path)
{
    struct statfs system;
    return describe(statfs(path, &system) == 0 ? &system : &(struct statfs){0});
}

bool disk_has_room(struct disk disk, uint32_t writers, uint64_t bytes)
{
    /* The slack is for folders, and for files being rounded up to blocks. */
    enum { MOST_RANKS_OF_A_NODE = 1024, SLACK_BYTES = 32 << 10 };
    writers = disk.is_local ? MINIMUM(writers, (uint32_t)MOST_RANKS_OF_A_NODE) : writers;
    return disk.spare_bytes / MAXIMUM(writers, 1) >= bytes + SLACK_BYTES;
}
