/* A shared object for LD_PRELOAD that stands in for the kernel's hardware counters. It turns each
 * hardware event into the task clock, so it reads the thread's nanoseconds on the core. PAPI and
 * libpfm4 run unchanged, and LIBPFM_FORCE_PMU tells them which processor this is.
 *
 *     STAND_IN_GROUP=N   a group takes N events, and refuses the next as one that does not fit
 *     STAND_IN_FREE=N    a pinned group of more than N events opens, and then reads nothing, as it
 *                        does when the NMI watchdog holds a counter that it needs
 *     STAND_IN_TURNS=N   an event that is not pinned has a counter for 1/N of the time
 *     STAND_IN_SVE=N     the thread's SVE vectors have N bits
 *     STAND_IN_LOG=FILE  gets a line with the type and the code of each event that is opened
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#undef _FORTIFY_SOURCE /* which would define read */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { ARGUMENTS = 6, DESCRIPTORS = 1 << 16 };

/* By the descriptor of the leader. The size is 0 for other descriptors. */
static struct {
    long size;
    int is_pinned;
} groups[DESCRIPTORS];

static long pass_on(long number, const long arguments[ARGUMENTS])
{
    static long (*next)(long, ...);
    if (!next)
        *(void **)&next = dlsym(RTLD_NEXT, "syscall");
    return next(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                arguments[5]);
}

static long setting(const char *name, long otherwise)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 0) : otherwise;
}

static long refuse(int code)
{
    errno = code;
    return -1;
}

static void log_event(const struct perf_event_attr *event)
{
    const char *path = getenv("STAND_IN_LOG");
    int fd = path ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644) : -1;
    if (fd < 0)
        return;
    dprintf(fd, "%u %#llx\n", event->type, (unsigned long long)event->config);
    close(fd);
}

static long open_event(const struct perf_event_attr *asked, long arguments[ARGUMENTS])
{
    struct perf_event_attr event = {0};
    size_t size = asked->size ? asked->size : PERF_ATTR_SIZE_VER0;
    memcpy(&event, asked, size < sizeof event ? size : sizeof event);
    event.size = sizeof event;
    if (event.type != PERF_TYPE_SOFTWARE) {
        event.type = PERF_TYPE_SOFTWARE;
        event.config = PERF_COUNT_SW_TASK_CLOCK;
        event.config1 = 0;
    }
    int leader = (int)arguments[3];
    if (leader >= DESCRIPTORS ||
        (leader >= 0 && groups[leader].size >= setting("STAND_IN_GROUP", DESCRIPTORS)))
        return refuse(EINVAL);
    arguments[0] = (long)&event;
    long fd = pass_on(SYS_perf_event_open, arguments);
    if (fd >= 0 && leader >= 0)
        groups[leader].size++;
    if (fd >= 0 && fd < DESCRIPTORS) {
        groups[fd].size = leader < 0;
        groups[fd].is_pinned = event.pinned;
    }
    if (fd >= 0)
        log_event(asked);
    return fd;
}

long syscall(long number, ...)
{
    long arguments[ARGUMENTS];
    va_list list;
    va_start(list, number);
    void *first = va_arg(list, void *);
    arguments[0] = (long)first;
    for (int i = 1; i < ARGUMENTS; i++)
        arguments[i] = va_arg(list, long);
    va_end(list);
    return number == SYS_perf_event_open ? open_event(first, arguments)
                                         : pass_on(number, arguments);
}

static int is_leader(int fd)
{
    char path[64], target[64] = "";
    if (fd < 0 || fd >= DESCRIPTORS || !groups[fd].size)
        return 0;
    /* The number may have gone to a file since. */
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return readlink(path, target, sizeof target - 1) > 0 && strstr(target, "[perf_event]");
}

ssize_t read(int fd, void *buffer, size_t size)
{
    enum { COUNT, TIME_ENABLED, TIME_RUNNING, VALUES };
    static ssize_t (*next)(int, void *, size_t);
    if (!next)
        *(void **)&next = dlsym(RTLD_NEXT, "read");
    if (!(getenv("STAND_IN_FREE") || getenv("STAND_IN_TURNS")) || !is_leader(fd))
        return next(fd, buffer, size);
    if (groups[fd].is_pinned && groups[fd].size > setting("STAND_IN_FREE", DESCRIPTORS))
        return 0;
    ssize_t length = next(fd, buffer, size);
    if (!groups[fd].is_pinned && length == VALUES * sizeof(uint64_t)) {
        uint64_t *values = buffer, turns = (uint64_t)setting("STAND_IN_TURNS", 1);
        values[COUNT] /= turns;
        values[TIME_RUNNING] /= turns;
    }
    return length;
}

int prctl(int option, ...)
{
    long arguments[ARGUMENTS] = {option};
    va_list list;
    va_start(list, option);
    for (int i = 1; i < ARGUMENTS - 1; i++)
        arguments[i] = va_arg(list, long);
    va_end(list);
    long bits = option == PR_SVE_GET_VL ? setting("STAND_IN_SVE", 0) : 0;
    return (int)(bits ? bits / 8 : pass_on(SYS_prctl, arguments));
}
