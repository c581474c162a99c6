/* Wraps the POSIX calls on files, with their 64-bit and fortified forms. */
#undef _FORTIFY_SOURCE /* which would define some of these functions in the headers */
#include "tracer/core/wrapping.h"
#include "tracer/io/file_calls.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl*): these are the C library's names. */
int __open_2(const char *path, int flags);
int __open64_2(const char *path, int flags);
int __openat_2(int folder, const char *path, int flags);
int __openat64_2(int folder, const char *path, int flags);
ssize_t __read_chk(int fd, void *data, size_t size, size_t room);
ssize_t __pread_chk(int fd, void *data, size_t size, off_t offset, size_t room);
ssize_t __pread64_chk(int fd, void *data, size_t size, off64_t offset, size_t room);
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl*) */

static inline bool opens_file(const char *path, int flags)
{
    /* The headers promise that the path is not NULL, but the kernel would only refuse that. */
    __asm__("" : "+r"(path));
    return path && !(flags & O_PATH) && !files_path_is_special(path);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own. */
#define OPENING(name, parameters, arguments, flags, prologue)                                      \
    static WRAPPED_NEXT(name);                                                                     \
    EXPORT int name parameters                                                                     \
    {                                                                                              \
        prologue;                                                                                  \
        FILE_CALL_IF(opens_file(path, flags), IO_OPEN, -1, CALLER);                                \
        return call.fd = next_##name() arguments;                                                  \
    }

#define TAKE_MODE                                                                                  \
    va_list rest;                                                                                  \
    va_start(rest, flags);                                                                         \
    mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;  \
    va_end(rest)

#define MOVING(name, routine, parameters, arguments, wanted_bytes)                                 \
    static WRAPPED_NEXT(name);                                                                     \
    EXPORT ssize_t name parameters                                                                 \
    {                                                                                              \
        FILE_CALL(routine, fd, CALLER, wanted_bytes);                                              \
        return call.moved_bytes = next_##name() arguments;                                         \
    }

#define PLAIN(name, routine, parameters, arguments)                                                \
    static WRAPPED_NEXT(name);                                                                     \
    EXPORT int name parameters                                                                     \
    {                                                                                              \
        FILE_CALL(routine, fd, CALLER);                                                            \
        return next_##name() arguments;                                                            \
    }

#define DUPLICATING(name, parameters, arguments)                                                   \
    static WRAPPED_NEXT(name);                                                                     \
    EXPORT int name parameters                                                                     \
    {                                                                                              \
        int result = next_##name() arguments;                                                      \
        files_forget(result);                                                                      \
        return result;                                                                             \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* The sizes of a vector are not read, as it may be invalid. Such a call joins no run. */
#define VECTOR UINT64_MAX

/* clang-format off */
OPENING(open, (const char *path, int flags, ...), (path, flags, mode), flags, TAKE_MODE)
OPENING(open64, (const char *path, int flags, ...), (path, flags, mode), flags, TAKE_MODE)
OPENING(openat, (int folder, const char *path, int flags, ...), (folder, path, flags, mode), flags,
        TAKE_MODE)
OPENING(openat64, (int folder, const char *path, int flags, ...), (folder, path, flags, mode),
        flags, TAKE_MODE)
OPENING(__open_2, (const char *path, int flags), (path, flags), flags, )
OPENING(__open64_2, (const char *path, int flags), (path, flags), flags, )
OPENING(__openat_2, (int folder, const char *path, int flags), (folder, path, flags), flags, )
OPENING(__openat64_2, (int folder, const char *path, int flags), (folder, path, flags), flags, )
OPENING(creat, (const char *path, mode_t mode), (path, mode), 0, )
OPENING(creat64, (const char *path, mode_t mode), (path, mode), 0, )

MOVING(read, IO_READ, (int fd, void *data, size_t size), (fd, data, size), size)
MOVING(pread, IO_READ, (int fd, void *data, size_t size, off_t at), (fd, data, size, at), size)
MOVING(pread64, IO_READ, (int fd, void *data, size_t size, off64_t at), (fd, data, size, at), size)
MOVING(__read_chk, IO_READ, (int fd, void *data, size_t size, size_t room), (fd, data, size, room),
       size)
MOVING(__pread_chk, IO_READ, (int fd, void *data, size_t size, off_t at, size_t room),
       (fd, data, size, at, room), size)
MOVING(__pread64_chk, IO_READ, (int fd, void *data, size_t size, off64_t at, size_t room),
       (fd, data, size, at, room), size)
MOVING(readv, IO_READ, (int fd, const struct iovec *parts, int count), (fd, parts, count), VECTOR)
MOVING(preadv, IO_READ, (int fd, const struct iovec *parts, int count, off_t at),
       (fd, parts, count, at), VECTOR)
MOVING(preadv64, IO_READ, (int fd, const struct iovec *parts, int count, off64_t at),
       (fd, parts, count, at), VECTOR)
MOVING(preadv2, IO_READ, (int fd, const struct iovec *parts, int count, off_t at, int flags),
       (fd, parts, count, at, flags), VECTOR)
MOVING(preadv64v2, IO_READ, (int fd, const struct iovec *parts, int count, off64_t at, int flags),
       (fd, parts, count, at, flags), VECTOR)

MOVING(write, IO_WRITE, (int fd, const void *data, size_t size), (fd, data, size), size)
MOVING(pwrite, IO_WRITE, (int fd, const void *data, size_t size, off_t at), (fd, data, size, at),
       size)
MOVING(pwrite64, IO_WRITE, (int fd, const void *data, size_t size, off64_t at),
       (fd, data, size, at), size)
MOVING(writev, IO_WRITE, (int fd, const struct iovec *parts, int count), (fd, parts, count), VECTOR)
MOVING(pwritev, IO_WRITE, (int fd, const struct iovec *parts, int count, off_t at),
       (fd, parts, count, at), VECTOR)
MOVING(pwritev64, IO_WRITE, (int fd, const struct iovec *parts, int count, off64_t at),
       (fd, parts, count, at), VECTOR)
MOVING(pwritev2, IO_WRITE, (int fd, const struct iovec *parts, int count, off_t at, int flags),
       (fd, parts, count, at, flags), VECTOR)
MOVING(pwritev64v2, IO_WRITE, (int fd, const struct iovec *parts, int count, off64_t at, int flags),
       (fd, parts, count, at, flags), VECTOR)

/* A copy counts as a write. */
MOVING(sendfile, IO_WRITE, (int fd, int from, off_t *at, size_t size), (fd, from, at, size), size)
MOVING(sendfile64, IO_WRITE, (int fd, int from, off64_t *at, size_t size), (fd, from, at, size),
       size)
MOVING(copy_file_range, IO_WRITE,
       (int from, off64_t *from_at, int fd, off64_t *at, size_t size, unsigned flags),
       (from, from_at, fd, at, size, flags), size)

PLAIN(fsync, IO_SYNC, (int fd), (fd))
PLAIN(fdatasync, IO_SYNC, (int fd), (fd))
PLAIN(syncfs, IO_SYNC, (int fd), (fd))
PLAIN(ftruncate, IO_OTHER, (int fd, off_t size), (fd, size))
PLAIN(ftruncate64, IO_OTHER, (int fd, off64_t size), (fd, size))
PLAIN(posix_fallocate, IO_OTHER, (int fd, off_t at, off_t size), (fd, at, size))
PLAIN(posix_fallocate64, IO_OTHER, (int fd, off64_t at, off64_t size), (fd, at, size))
PLAIN(close, IO_CLOSE, (int fd), (fd))

DUPLICATING(dup2, (int from, int to), (from, to))
DUPLICATING(dup3, (int from, int to, int flags), (from, to, flags))
/* clang-format on */
