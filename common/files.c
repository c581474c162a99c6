#include "common/files.h"

#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool transfer(int fd, char *into, const char *from, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        off_t at = (off_t)(offset + done);
        ssize_t moved = into ? pread(fd, into + done, size - done, at)
                             : pwrite(fd, from + done, size - done, at);
        if (moved == 0)
            errno = into ? ENODATA : ENOSPC;
        if (moved <= 0 && errno != EINTR)
            return false;
        done += moved > 0 ? (size_t)moved : 0;
    }
    return true;
}

bool file_read_at(int fd, void *buffer, size_t size, uint64_t offset)
{
    return transfer(fd, buffer, NULL, size, offset);
}

bool file_write_at(int fd, const void *buffer, size_t size, uint64_t offset)
{
    return transfer(fd, NULL, buffer, size, offset);
}

bool file_path(int fd, char path[PATH_MAX])
{
    char link[64];
    TEXT_PRINT(link, "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, path, PATH_MAX - 1);
    path[length > 0 ? length : 0] = '\0';
    return length > 0 && (!text_ends(path, " (deleted)") || path_exists(path));
}

bool path_exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

bool path_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool path_is_same(const char *a, const char *b)
{
    struct stat of_a, of_b;
    return stat(a, &of_a) == 0 && stat(b, &of_b) == 0 && of_a.st_dev == of_b.st_dev &&
           of_a.st_ino == of_b.st_ino;
}

bool path_join(char result[PATH_MAX], const char *folder, const char *name)
{
    if (text_print(result, PATH_MAX, "%s/%s", folder, name))
        return true;
    errno = ENAMETOOLONG;
    return false;
}

bool path_exists_in(const char *folder, const char *name)
{
    char path[PATH_MAX];
    return path_join(path, folder, name) && path_exists(path);
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

void path_folder(char result[PATH_MAX], const char *path)
{
    int length = (int)(path_name(path) - path);
    text_print(result, PATH_MAX, "%.*s", length ? length : 1, length ? path : ".");
    path_trim_slashes(result);
}

void path_trim_slashes(char *path)
{
    for (size_t length = strlen(path); length > 1 && path[length - 1] == '/'; length--)
        path[length - 1] = '\0';
}

void path_make_absolute(char result[PATH_MAX], const char *path)
{
    char current[PATH_MAX];
    if (*path == '/' || !getcwd(current, sizeof current) || !path_join(result, current, path))
        text_print(result, PATH_MAX, "%s", path);
    path_trim_slashes(result);
}

const char *folder_for_scratch(void)
{
    const char *chosen = getenv("TMPDIR");
    if (chosen && *chosen)
        return chosen;
    return access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

bool folder_create(const char *path)
{
    char part[PATH_MAX];
    if (mkdir(path, 0777) == 0 || path_is_folder(path))
        return true;
    if (!path_join(part, path, ""))
        return false;
    for (char *slash = strchr(part + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (!path_is_folder(part) && mkdir(part, 0777) != 0 && errno != EEXIST)
            return false;
        *slash = '/';
    }
    errno = ENOTDIR;
    return path_is_folder(path);
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int type UNUSED,
                        struct FTW *walk UNUSED)
{
    return remove(path) == 0 || errno == ENOENT ? 0 : -1;
}

bool path_remove(const char *path)
{
    return nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT;
}

bool path_remove_in(const char *folder, const char *name)
{
    char path[PATH_MAX];
    return path_join(path, folder, name) && path_remove(path);
}

bool path_sync(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool synced = fsync(fd) == 0 || errno == EINVAL;
    int cause = errno;
    close(fd);
    errno = cause;
    return synced;
}

void folder_of_program(char folder[PATH_MAX], const char *otherwise)
{
    char self[PATH_MAX];
    if (realpath("/proc/self/exe", self))
        path_folder(folder, self);
    else
        text_print(folder, PATH_MAX, "%s", otherwise);
}

bool path_relocate(char result[PATH_MAX], const char *folder, const char *installed,
                   const char *target)
{
    char from[PATH_MAX];
    size_t common = 0;
    bool fits = TEXT_PRINT(from, "%s/", installed) && text_print(result, PATH_MAX, "%s/", folder);
    for (size_t i = 0; from[i] && from[i] == target[i]; i++)
        common = from[i] == '/' ? i + 1 : common;
    for (const char *c = from + common; fits && *c; c++)
        fits = *c != '/' || c[1] == '/' ||
               text_print(result + strlen(result), PATH_MAX - strlen(result), "../");
    return fits &&
           text_print(result + strlen(result), PATH_MAX - strlen(result), "%s", target + common);
}
