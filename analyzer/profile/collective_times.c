/* Times the blocking collectives of each routine, as a task of a replay. */
#include "analyzer/profile/profile.h"

struct timing {
    struct interval window;
    collective_times times;
};

static void on_collective(void *context, const struct completed_collective *collective)
{
    struct timing *timing = context;
    if (collective->last.from_ns < timing->window.from_ns ||
        collective->last.from_ns >= timing->window.to_ns)
        return;
    ARRAY_EXTEND(&timing->times, (size_t)collective->routine + 1);
    struct collective_time *time = &timing->times.items[collective->routine];
    time->waiting_ns += collective->waiting_ns;
    if (collective->has_first_member) {
        time->instances++;
        time->transfer_ns += collective->last.to_ns - collective->last.from_ns;
    }
}

static struct replay_model start(const struct part *part UNUSED, const id_array *threads UNUSED,
                                 const void *window)
{
    struct timing *timing = allocate(1, sizeof *timing);
    timing->window = *(const struct interval *)window;
    return (struct replay_model){timing, .on_collective = on_collective, .window = timing->window};
}

static void finish(void *context, byte_array *sums)
{
    struct timing *timing = context;
    BUFFER_PUT_ARRAY(sums, &timing->times);
    ARRAY_FREE(&timing->times);
    free(timing);
}

static void merge(void *result, const void *sums)
{
    collective_times *times = result;
    size_t count;
    const struct collective_time *more = buffer_take_items(&sums, &count, sizeof *more);
    ARRAY_EXTEND(times, count);
    for (size_t i = 0; i < count; i++) {
        times->items[i].instances += more[i].instances;
        times->items[i].transfer_ns += more[i].transfer_ns;
        times->items[i].waiting_ns += more[i].waiting_ns;
    }
}

struct replay_task collective_times_task(const struct focus *focus, collective_times *times)
{
    static const struct replay_analysis analysis = {start, finish, merge};
    return (struct replay_task){&analysis, &focus->window, sizeof focus->window, times};
}
