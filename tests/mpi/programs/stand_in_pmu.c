/* A shared object for LD_PRELOAD that stands in for the kernel's hardware counters. It turns each
 * hardware event into the task clock, so it reads the thread's nanoseconds on the core. PAPI and
 * libpfm4 run unchanged, and LIBPFM_FORCE_PMU tells them which processor this is.
 *
 *     STAND_IN_GROUP=N   a group takes N events, and refuses the next as one that does not fit
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { ARGUMENTS = 6, DESCRIPTORS = 1 << 16 };

static long group_sizes[DESCRIPTORS]; /* by the descriptor of the leader */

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
        (leader >= 0 && group_sizes[leader] >= setting("STAND_IN_GROUP", DESCRIPTORS)))
        return refuse(EINVAL);
    arguments[0] = (long)&event;
    long fd = pass_on(SYS_perf_event_open, arguments);
    if (fd >= 0 && leader >= 0)
        group_sizes[leader]++;
    else if (fd >= 0 && fd < DESCRIPTORS)
        group_sizes[fd] = 1;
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
