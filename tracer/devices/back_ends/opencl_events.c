/* Holds the events of commands until they have finished, and puts their times on our clock. */
#include "tracer/devices/back_ends/opencl.h"

#include <math.h>
#include <time.h>

/* The commands that no collection has seen yet. The runtime is never called under this lock. */
static struct {
    pthread_mutex_t lock;
    struct command *first, **end;
    unsigned count;
} fresh = {PTHREAD_MUTEX_INITIALIZER, NULL, &fresh.first};

/* Guards the queues' lists and the devices' anchors. It checks for errors, so that a callback that
 * a collection causes does not wait for its own thread. */
static pthread_mutex_t collecting = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static struct opencl_queue *busy; /* the queues that have commands */

void opencl_watch(const struct command *given)
{
    enum { MOST_FRESH = 1024 };
    struct command *command = malloc(sizeof *command);
    if (!command) {
        next.clReleaseEvent(given->event);
        host->lose_work(1);
        return;
    }
    *command = *given;
    pthread_mutex_lock(&fresh.lock);
    *fresh.end = command;
    fresh.end = &command->later;
    bool is_due = ++fresh.count >= MOST_FRESH;
    pthread_mutex_unlock(&fresh.lock);
    if (is_due)
        opencl_collect(COLLECT_IF_FREE);
}

static void sort_into_queues(void)
{
    pthread_mutex_lock(&fresh.lock);
    struct command *command = fresh.first;
    fresh.first = NULL;
    fresh.end = &fresh.first;
    fresh.count = 0;
    pthread_mutex_unlock(&fresh.lock);
    for (struct command *later; command; command = later) {
        struct opencl_queue *queue = command->queue;
        later = command->later;
        command->later = NULL;
        if (queue->first) {
            queue->last->later = command;
        } else {
            queue->first = command;
            queue->next_busy = busy;
            busy = queue;
        }
        queue->last = command;
    }
}

static bool read_time(cl_event event, cl_profiling_info name, cl_ulong *time_ns)
{
    return next.clGetEventProfilingInfo(event, name, sizeof *time_ns, time_ns, NULL) == CL_SUCCESS;
}

static int64_t ticks_between(cl_ulong from_ns, cl_ulong to_ns)
{
    double ticks = (double)(int64_t)(to_ns - from_ns) * host->ticks_per_ns();
    return llround(CLAMP(ticks, -1e18, 1e18));
}

uint64_t opencl_early_ns(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static uint64_t ticks_of_early(uint64_t time_ns)
{
    int64_t ago = ticks_between(time_ns, opencl_early_ns()), now = (int64_t)host->ticks();
    return (uint64_t)MAXIMUM(now - ago, 1);
}

static void lose(const struct command *command)
{
    host->lose_work(command->work.launch.is_wanted || (command->is_early && host->is_recording()));
}

/* The device's clock has an origin of its own, and drifts. But a command is queued during the call
 * that enqueues it, and has ended when we see that it has. The anchor is moved only as far as these
 * demand, so that it closes in on the truth, and commands keep their distances. */
static void place(struct command *command, cl_ulong queued_ns, cl_ulong start_ns, cl_ulong end_ns)
{
    struct opencl_device *device = command->device;
    int64_t before = (int64_t)command->before_ticks, seen = (int64_t)host->ticks(),
            waited = ticks_between(queued_ns, start_ns), length = ticks_between(start_ns, end_ns),
            queued = device->anchor_ticks ? (int64_t)device->anchor_ticks +
                                                ticks_between(device->anchor_ns, queued_ns)
                                          : before;
    int64_t latest = MINIMUM((int64_t)command->after_ticks, seen - length - waited);
    queued = MAXIMUM(MINIMUM(queued, latest), before);
    device->anchor_ns = queued_ns;
    device->anchor_ticks = (uint64_t)queued;
    int64_t start = MAXIMUM(MINIMUM(queued + waited, seen - length), before);
    command->work.start_ticks = (uint64_t)start;
    command->work.end_ticks = (uint64_t)MINIMUM(start + length, seen);
}

static void report(struct command *command)
{
    cl_ulong queued_ns = 0, start_ns = 0, end_ns = 0;
    if (command->is_early) {
        if (!host->is_active())
            return;
        command->before_ticks = ticks_of_early(command->before_ticks);
        command->after_ticks = ticks_of_early(command->after_ticks);
    }
    if (!read_time(command->event, CL_PROFILING_COMMAND_START, &start_ns) ||
        !read_time(command->event, CL_PROFILING_COMMAND_END, &end_ns) || end_ns < start_ns) {
        lose(command);
        return;
    }
    /* A driver gives no times to a command that had nothing to do. */
    if (!start_ns)
        return;
    if (!read_time(command->event, CL_PROFILING_COMMAND_QUEUED, &queued_ns) || !queued_ns ||
        queued_ns > start_ns) {
        queued_ns = start_ns;
        command->after_ticks = INT64_MAX;
    }
    place(command, queued_ns, start_ns, end_ns);
    host->add_work(&command->work);
}

/* False if it is to be looked at again. One that has failed has done no work. */
static bool settle(struct command *command, bool is_last)
{
    cl_int status = CL_INVALID_EVENT;
    next.clGetEventInfo(command->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status,
                        NULL);
    if (status > CL_COMPLETE && !is_last)
        return false;
    if (status == CL_COMPLETE)
        report(command);
    else if (status > CL_COMPLETE)
        lose(command);
    next.clReleaseEvent(command->event);
    return true;
}

static void collect_queue(struct opencl_queue *queue, enum collection how)
{
    enum { MOST_UNFINISHED = 64 };
    size_t patience = how >= COLLECT_ALL ? SIZE_MAX : MOST_UNFINISHED;
    struct command **link = &queue->first, *kept = NULL;
    while (*link && patience) {
        struct command *command = *link;
        if (settle(command, how == COLLECT_LAST)) {
            *link = command->later;
            free(command);
        } else {
            patience = command->is_in_order ? 0 : patience - 1;
            kept = command;
            link = &command->later;
        }
    }
    if (!*link)
        queue->last = kept;
}

static void collect_all_queues(enum collection how)
{
    sort_into_queues();
    for (struct opencl_queue **link = &busy; *link;) {
        collect_queue(*link, how);
        if ((*link)->first)
            link = &(*link)->next_busy;
        else
            *link = (*link)->next_busy;
    }
}

void opencl_collect(enum collection how)
{
    if ((how == COLLECT_IF_FREE ? pthread_mutex_trylock : pthread_mutex_lock)(&collecting) != 0)
        return;
    collect_all_queues(how);
    pthread_mutex_unlock(&collecting);
}

bool opencl_holds(cl_event event)
{
    bool is_held = false;
    if (opencl_is_in_call() || pthread_mutex_lock(&collecting) != 0)
        return false;
    collect_all_queues(COLLECT_ALL);
    for (const struct opencl_queue *queue = busy; queue; queue = queue->next_busy)
        for (const struct command *command = queue->first; command; command = command->later)
            is_held |= command->event == event;
    pthread_mutex_unlock(&collecting);
    return is_held;
}
