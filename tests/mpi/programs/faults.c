/* Preloaded, it makes one of poptrace's operations fail: in its programs any, and in an application
 * those that the recorder itself asks for.
 *
 * FAULT_PLAN names a file that holds a struct plan. All processes count in it together. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum kind { WRITE, RENAME, ALLOCATION };

static struct plan {
    uint64_t kind;
    uint64_t first, last; /* the operations of that kind that fail, counted from 1 */
    uint64_t kills;       /* if not 0, the process dies at such an operation instead */
    uint64_t count;
} * plan;

static bool is_poptrace;

/* Where the recorder's code lies. dladdr would tell too, but is too slow for every allocation. */
static uintptr_t recorder_start, recorder_end;

static int find_recorder(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (int i = 0; strstr(library->dlpi_name, "libpoptrace.so") && i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
            recorder_start = library->dlpi_addr + segment->p_vaddr;
            recorder_end = recorder_start + segment->p_memsz;
        }
    }
    return 0;
}

__attribute__((constructor)) static void read_plan(void)
{
    const char *path = getenv("FAULT_PLAN");
    if (!path)
        abort();
    int fd = open(path, O_RDWR | O_CLOEXEC);
    char program[4096] = "";
    const char *name =
        readlink("/proc/self/exe", program, sizeof program - 1) > 0 ? strrchr(program, '/') : "";
    is_poptrace = strncmp(name, "/poptrace", strlen("/poptrace")) == 0;
    dl_iterate_phdr(find_recorder, NULL);
    backtrace(&(void *){NULL}, 1); /* which loads its unwinder */
    plan = mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
}

static bool is_recorder(const void *caller)
{
    return (uintptr_t)caller >= recorder_start && (uintptr_t)caller < recorder_end;
}

/* The recorder also passes the application's writes on. Those have only its wrapper on the stack.
 */
static bool is_passed_on(void)
{
    void *frames[5];
    int own = 0;
    for (int i = backtrace(frames, 5); i-- > 0;)
        own += is_recorder(frames[i]);
    return own < 2;
}

static bool fails(enum kind kind, const void *caller)
{
    if (!plan || plan->kind != kind ||
        !(is_poptrace || (is_recorder(caller) && (kind != WRITE || !is_passed_on()))))
        return false;
    uint64_t number = __atomic_add_fetch(&plan->count, 1, __ATOMIC_RELAXED);
    if (number < plan->first || number > plan->last)
        return false;
    if (plan->kills)
        raise(SIGKILL);
    errno = kind == ALLOCATION ? ENOMEM : ENOSPC;
    return true;
}

#define FAILS(kind) fails(kind, __builtin_return_address(0))

#define NEXT(name)                                                                                 \
    static __typeof__(name) *next;                                                                 \
    if (!next)                                                                                     \
    *(void **)&next = dlsym(RTLD_NEXT, #name)

#define WRAP(type, name, failure, condition, parameters, ...)                                      \
    type name parameters                                                                           \
    {                                                                                              \
        NEXT(name);                                                                                \
        return (condition) ? (failure) : next(__VA_ARGS__);                                        \
    }

WRAP(void *, malloc, NULL, FAILS(ALLOCATION), (size_t size), size)
WRAP(void *, calloc, NULL, FAILS(ALLOCATION), (size_t count, size_t size), count, size)
WRAP(void *, realloc, NULL, FAILS(ALLOCATION), (void *block, size_t size), block, size)
/* In poptrace's programs these two are counted when they call one of the above. */
WRAP(void *, reallocarray, NULL, !is_poptrace && FAILS(ALLOCATION),
     (void *block, size_t count, size_t size), block, count, size)
WRAP(char *, strdup, NULL, !is_poptrace && FAILS(ALLOCATION), (const char *text), text)

WRAP(int, rename, -1, FAILS(RENAME), (const char *from, const char *to), from, to)

WRAP(ssize_t, write, -1, fd > STDERR_FILENO && FAILS(WRITE),
     (int fd, const void *data, size_t size), fd, data, size)
WRAP(ssize_t, pwrite, -1, FAILS(WRITE), (int fd, const void *data, size_t size, off_t at), fd, data,
     size, at)
WRAP(int, fsync, -1, FAILS(WRITE), (int fd), fd)
WRAP(int, symlink, -1, FAILS(WRITE), (const char *target, const char *path), target, path)
WRAP(int, mkdir, -1, access(path, F_OK) != 0 && FAILS(WRITE), (const char *path, mode_t mode), path,
     mode)

int open(const char *path, int flags, ...)
{
    NEXT(open);
    va_list rest;
    va_start(rest, flags);
    mode_t mode = va_arg(rest, mode_t);
    va_end(rest);
    return flags & O_CREAT && FAILS(WRITE) ? -1 : next(path, flags, mode);
}

/* The C library's own calls of write cannot be wrapped, so its files get functions that can. */
static ssize_t write_stream(void *fd, const char *data, size_t size)
{
    ssize_t written = write((int)(intptr_t)fd, data, size);
    return written < 0 ? 0 : written;
}

static int seek_stream(void *fd, off64_t *offset, int origin)
{
    return (*offset = lseek((int)(intptr_t)fd, *offset, origin)) < 0 ? -1 : 0;
}

static int close_stream(void *fd)
{
    return close((int)(intptr_t)fd);
}

FILE *fopen(const char *path, const char *mode)
{
    NEXT(fopen);
    if (!is_poptrace || *mode != 'w' || !plan || plan->kind != WRITE)
        return next(path, mode);
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    return fd < 0 ? NULL
                  : fopencookie(
                        (void *)(intptr_t)fd, "w",
                        (cookie_io_functions_t){NULL, write_stream, seek_stream, close_stream});
}
