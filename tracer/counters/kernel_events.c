#include "tracer/counters/kernel_events.h"

#include <linux/perf_event.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The layout of what a group's leader reads. */
struct group_reading {
    uint64_t count, wanted_ns, counted_ns, values[MAX_COUNTERS];
};

/* A group is pinned: it has its counters all the time, or else the kernel stops it. */
static int open_event(const struct event *event, int leader)
{
    bool leads = event->way == FROM_KERNEL && leader < 0;
    struct perf_event_attr attributes = {
        .type = event->is_generic ? PERF_TYPE_HARDWARE : PERF_TYPE_RAW,
        .size = sizeof attributes,
        .config = event->code,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
                       (leads ? PERF_FORMAT_GROUP : 0),
        .disabled = leads,
        .pinned = leads,
        .exclude_kernel = 1,
        .exclude_hv = 1};
    return (int)syscall(SYS_perf_event_open, &attributes, 0, -1, leader, PERF_FLAG_FD_CLOEXEC);
}

bool kernel_has_counters(struct error *error)
{
    int fd = open_event(
        &(struct event){.way = FROM_KERNEL, .is_generic = true, .code = PERF_COUNT_HW_INSTRUCTIONS},
        -1);
    if (fd >= 0)
        return close(fd) == 0;
    if (errno == EACCES || errno == EPERM)
        return FAIL(error, "the kernel does not allow them (see kernel.perf_event_paranoid)");
    return FAIL(error, "the machine has no hardware counters");
}

/* An application may close descriptors that are not its own, and get their numbers for its files.
 * Those must be neither read nor closed. */
static bool is_ours(const struct kernel_event *event)
{
    uint64_t id = 0;
    return ioctl(event->fd, PERF_EVENT_IOC_ID, &id) == 0 && id == event->id;
}

static bool add_events(struct kernel_events *events, const struct event_list *list,
                       enum event_way way, struct error *error)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i].way != way)
            continue;
        struct kernel_event *event = &events->items[events->count];
        event->fd = open_event(&list->items[i],
                               way == FROM_KERNEL && events->count ? events->items[0].fd : -1);
        if (event->fd < 0 || ioctl(event->fd, PERF_EVENT_IOC_ID, &event->id) != 0) {
            error_set(error, "%s", strerror(errno));
            if (event->fd >= 0)
                close(event->fd);
            return false;
        }
        events->count++;
    }
    return true;
}

/* The kernel accepts a group that would fit an idle processor. That the NMI watchdog or another
 * user holds a counter shows only once it has started, and reads nothing. */
static bool start_group(const struct kernel_events *events, struct error *error)
{
    struct group_reading reading;
    return (ioctl(events->items[0].fd, PERF_EVENT_IOC_ENABLE, 0) == 0 &&
            read(events->items[0].fd, &reading, sizeof reading) > 0) ||
           FAIL(error, "no counter is free");
}

bool kernel_events_open(struct kernel_events *events, const struct event_list *list,
                        struct error *error)
{
    *events = (struct kernel_events){0};
    bool opened = add_events(events, list, FROM_KERNEL, error);
    events->grouped = events->count;
    if (opened && (!events->grouped || start_group(events, error)) &&
        add_events(events, list, IN_TURNS, error))
        return true;
    kernel_events_close(events);
    return false;
}

void kernel_events_close(struct kernel_events *events)
{
    while (events->count)
        if (is_ours(&events->items[--events->count]))
            close(events->items[events->count].fd);
    events->grouped = 0;
}

static bool read_group(struct kernel_events *events, uint64_t *values)
{
    struct group_reading reading;
    size_t size = offsetof(struct group_reading, values) + events->grouped * sizeof *values;
    if (!is_ours(&events->items[0]) || read(events->items[0].fd, &reading, size) != (ssize_t)size)
        return false;
    memcpy(values, reading.values, events->grouped * sizeof *values);
    /* Where cores are of two kinds, the group counts only while the thread is on one of them. */
    uint64_t wanted_ns = reading.wanted_ns - events->wanted_ns,
             counted_ns = reading.counted_ns - events->counted_ns;
    events->wanted_ns = reading.wanted_ns;
    events->counted_ns = reading.counted_ns;
    return counted_ns >= wanted_ns - wanted_ns / 100;
}

bool kernel_events_read(struct kernel_events *events, uint64_t *values)
{
    const size_t size = VALUES_OF_TURNS * sizeof *values;
    if (events->grouped && !read_group(events, values))
        return false;
    values += events->grouped;
    for (size_t i = events->grouped; i < events->count; i++, values += VALUES_OF_TURNS)
        if (!is_ours(&events->items[i]) || read(events->items[i].fd, values, size) != (ssize_t)size)
            return false;
    return true;
}
