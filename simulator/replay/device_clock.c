#include "simulator/replay/device_clock.h"

/* A device's clock is only fitted to the host's, so work may seem to end a little after the call
 * that waited for it. At most this much is allowed, and at most a quarter of the waiting. */
#define MOST_SKEW_NS 50000

/* Of a longer queue, the ends in the middle are forgotten, and then hold nothing up. */
enum { MOST_ENDS = 2048 };

/* The ends of the work that one device has been given, in their recorded order. Each has the lanes
 * in which it and all before it have ended. Those before `first` are no longer needed. */
struct device_ends {
    ARRAY(int64_t) real_ns;
    ARRAY(lane_pair) lanes;
    size_t first;
};

struct device_clock {
    const struct trace *trace;
    struct interval window;
    size_t pairs;
    struct work_changes changes;
    struct work_cursor work;
    bool is_open, has_work; /* the second: work.work has yet to be launched */
    struct device_call_walk call;
    struct interval own; /* the first start and the last end of what that call has launched */
    ARRAY(struct device_ends) devices;
    struct map index; /* from a device to its item + 1 */
    lane_pair end[MOST_PAIRS];
    int64_t entered_ns; /* the last step in the window, as recorded and in the lanes */
    lane_pair entered[MOST_PAIRS];
};

#define NO_OWN_WORK ((struct interval){INT64_MAX, INT64_MIN})

struct device_clock *device_clock_new(const struct trace *trace, const struct thread *thread,
                                      struct interval window, size_t pairs,
                                      struct work_changes changes)
{
    if (thread->index || !trace_has_devices(trace) ||
        !trace->devices.ranks.items[thread->rank].count)
        return NULL;
    struct device_clock *clock = allocate(1, sizeof *clock);
    *clock = (struct device_clock){
        trace, window, pairs, changes, .own = NO_OWN_WORK, .entered_ns = window.from_ns};
    return clock;
}

void device_clock_free(struct device_clock *clock)
{
    if (!clock)
        return;
    FOR_EACH (struct device_ends, ends, &clock->devices) {
        ARRAY_FREE(&ends->real_ns);
        ARRAY_FREE(&ends->lanes);
    }
    ARRAY_FREE(&clock->devices);
    map_free(&clock->index);
    work_cursor_close(&clock->work);
    free(clock);
}

static int64_t clipped(const struct device_clock *clock, int64_t time_ns)
{
    return CLAMP(time_ns, clock->window.from_ns, clock->window.to_ns);
}

/* The index after the last end that is not later than that time. */
static size_t ends_until(const struct device_ends *ends, int64_t time_ns)
{
    size_t low = ends->first, high = ends->real_ns.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ends->real_ns.items[middle] <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void remove_ends(struct device_ends *ends, size_t pairs, size_t from, size_t to)
{
    size_t after = ends->real_ns.count - to;
    memmove(ends->real_ns.items + from, ends->real_ns.items + to, after * sizeof(int64_t));
    memmove(ends->lanes.items + from * pairs, ends->lanes.items + to * pairs,
            after * pairs * sizeof(lane_pair));
    ends->real_ns.count = from + after;
    ends->lanes.count = (from + after) * pairs;
}

/* The host has reached `host_ns`, so of all that ended before, only the last still matters. */
static void forget_ends(struct device_ends *ends, size_t pairs, int64_t host_ns)
{
    size_t until = ends_until(ends, host_ns);
    ends->first = until > ends->first ? until - 1 : ends->first;
    if (ends->first > ends->real_ns.count / 2) {
        remove_ends(ends, pairs, 0, ends->first);
        ends->first = 0;
    }
    if (ends->real_ns.count - ends->first > MOST_ENDS)
        remove_ends(ends, pairs, ends->first + MOST_ENDS / 4, ends->real_ns.count - MOST_ENDS / 4);
}

static void add_end(struct device_ends *ends, size_t pairs, int64_t real_ns, const lane_pair *end)
{
    size_t place = ends_until(ends, real_ns), count = ends->real_ns.count;
    ARRAY_EXTEND(&ends->real_ns, count + 1);
    ARRAY_EXTEND(&ends->lanes, (count + 1) * pairs);
    lane_pair *lanes = ends->lanes.items;
    for (size_t at = count; at > place; at--) {
        ends->real_ns.items[at] = ends->real_ns.items[at - 1];
        for (size_t i = 0; i < pairs; i++)
            lanes[at * pairs + i] = pair_max(lanes[(at - 1) * pairs + i], end[i]);
    }
    ends->real_ns.items[place] = real_ns;
    for (size_t i = 0; i < pairs; i++)
        lanes[place * pairs + i] =
            place > ends->first ? pair_max(lanes[(place - 1) * pairs + i], end[i]) : end[i];
}

/* Raises `lanes` to the end of all that had ended by `until_ns`. Gives the last of those ends as
 * recorded, or NO_TIME. */
static int64_t await_ends(const struct device_ends *ends, size_t pairs, int64_t until_ns,
                          lane_pair *lanes)
{
    size_t until = ends_until(ends, until_ns);
    if (until == ends->first)
        return NO_TIME;
    for (size_t i = 0; i < pairs; i++)
        lanes[i] = pair_max(lanes[i], ends->lanes.items[(until - 1) * pairs + i]);
    return ends->real_ns.items[until - 1];
}

static struct device_ends *ends_of(struct device_clock *clock, const struct device_work *work)
{
    struct map_entry *entry =
        map_place(&clock->index, clock->trace->devices.streams.items[work->stream].device, 0);
    if (!entry->value) {
        ARRAY_EXTEND(&clock->devices, clock->devices.count + 1);
        map_fill(&clock->index, entry, clock->devices.count);
    }
    return &clock->devices.items[entry->value - 1];
}

/* Moves `time` from the work's launch to its end. Gives its start in lane 0. */
static double run_work(struct device_clock *clock, const struct device_work *work, lane_pair *time)
{
    size_t pairs = clock->pairs;
    struct device_ends *ends = ends_of(clock, work);
    int64_t launch_ns = clipped(clock, work_order_ns(work)),
            start_ns = clipped(clock, work->time.from_ns),
            end_ns = clipped(clock, work->time.to_ns);
    if (launch_ns == clock->window.from_ns)
        lanes_fill(time, 0, pairs);
    forget_ends(ends, pairs, launch_ns);
    int64_t free_ns = await_ends(ends, pairs, start_ns, time);
    lane_pair delays_ns[MOST_PAIRS], lengths_ns[MOST_PAIRS];
    lanes_fill(delays_ns, (double)(start_ns - MAXIMUM(launch_ns, free_ns)), pairs);
    lanes_fill(lengths_ns, (double)(end_ns - start_ns), pairs);
    if (clock->changes.change)
        clock->changes.change(clock->changes.context, work, delays_ns, lengths_ns);
    for (size_t i = 0; i < pairs; i++)
        time[i] += pair_rounded(delays_ns[i]);
    double new_start_ns = LANE(time, 0);
    for (size_t i = 0; i < pairs; i++) {
        time[i] += pair_rounded(lengths_ns[i]);
        clock->end[i] = pair_max(clock->end[i], time[i]);
    }
    add_end(ends, pairs, end_ns, time);
    return new_start_ns;
}

/* When the host now gets to what it did at `time_ns`. `now` stands for the recorded `real_ns`. */
static void find_host_time(const struct device_clock *clock, int64_t time_ns, int64_t real_ns,
                           const lane_pair *now, lane_pair *time)
{
    bool is_between =
        clock->entered_ns <= time_ns && time_ns < real_ns && real_ns <= clock->window.to_ns;
    for (size_t i = 0; i < clock->pairs; i++)
        time[i] = is_between
                      ? clock->entered[i] + pair_rounded((now[i] - clock->entered[i]) /
                                                         (double)(real_ns - clock->entered_ns) *
                                                         (double)(time_ns - clock->entered_ns))
                      : now[i] + (double)(time_ns - real_ns);
}

static void launch(struct device_clock *clock, struct device_work work, int64_t real_ns,
                   const lane_pair *now)
{
    lane_pair time[MOST_PAIRS] = {0};
    int64_t origin_ns = clock->window.from_ns, order_ns = work_order_ns(&work);
    find_host_time(clock, order_ns, real_ns, now, time);
    int64_t shift_ns = origin_ns + lane_ns(LANE(time, 0)) - order_ns, start_shift_ns = shift_ns,
            end_shift_ns = shift_ns;
    if (work.launch_ns != NO_TIME && order_ns < clock->window.to_ns) {
        start_shift_ns =
            origin_ns + lane_ns(run_work(clock, &work, time)) - clipped(clock, work.time.from_ns);
        end_shift_ns = origin_ns + lane_ns(LANE(time, 0)) - clipped(clock, work.time.to_ns);
        if (clock->call.depth && work.launch_ns >= clock->call.enter_ns)
            clock->own = (struct interval){MINIMUM(clock->own.from_ns, work.time.from_ns),
                                           MAXIMUM(clock->own.to_ns, work.time.to_ns)};
    }
    if (!clock->changes.observe)
        return;
    work.launch_ns += work.launch_ns != NO_TIME ? shift_ns : 0;
    work.time =
        (struct interval){work.time.from_ns + start_shift_ns, work.time.to_ns + end_shift_ns};
    clock->changes.observe(clock->changes.context, &work);
}

static void launch_before(struct device_clock *clock, const struct cursor *cursor, int64_t until_ns,
                          int64_t real_ns, const lane_pair *now)
{
    if (!clock->is_open) {
        clock->work = work_cursor_open(clock->trace, cursor->thread->rank, cursor->error);
        clock->has_work = work_next_launched(&clock->work);
        clock->is_open = true;
    }
    for (; clock->has_work && work_order_ns(&clock->work.work) < until_ns;
         clock->has_work = work_next_launched(&clock->work))
        launch(clock, clock->work.work, real_ns, now);
}

/* Whether the call waited in that burst. `ended_ns` is the last end of any work up to `until_ns`.
 */
static bool has_blocked(const struct device_clock *clock, struct interval burst, int64_t until_ns,
                        int64_t ended_ns)
{
    enum { LONG_QUEUE = 32 };
    enum device_call call = clock->call.call;
    bool saw_an_end = ended_ns > burst.from_ns;
    if (call == DEVICE_CALL_WAIT)
        return true;
    /* A copy that blocks lasts until it has ended, or at least until the device gets to it. */
    if (device_call_may_wait(call) && clock->own.from_ns <= until_ns)
        return clock->own.to_ns <= until_ns || saw_an_end;
    if (!saw_an_end || clock->own.from_ns == NO_OWN_WORK.from_ns || clock->own.from_ns < ended_ns)
        return false;
    /* A launch into a full queue returns when some earlier work has ended. */
    size_t queued = 0;
    FOR_EACH (const struct device_ends, ends, &clock->devices)
        queued += ends->real_ns.count - ends_until(ends, until_ns);
    return queued >= LONG_QUEUE || burst.to_ns - burst.from_ns > MOST_LAUNCH_COST_NS;
}

int64_t device_clock_wait(struct device_clock *clock, const struct cursor *cursor, int64_t real_ns,
                          lane_pair *now)
{
    if (!clock->call.depth)
        return 0;
    launch_before(clock, cursor, cursor->step.enter_ns, real_ns, now);
    struct interval burst = {clipped(clock, cursor->burst_from_ns),
                             clipped(clock, cursor->step.enter_ns)};
    if (burst.from_ns == burst.to_ns)
        return 0;
    int64_t until_ns = burst.to_ns + MINIMUM(MOST_SKEW_NS, (burst.to_ns - burst.from_ns) / 4),
            needed_ns = NO_TIME;
    lane_pair ready[MOST_PAIRS];
    lanes_fill(ready, NO_LANE_TIME, clock->pairs);
    FOR_EACH (const struct device_ends, ends, &clock->devices) {
        int64_t end_ns = await_ends(ends, clock->pairs, until_ns, ready);
        needed_ns = MAXIMUM(needed_ns, end_ns);
    }
    if (needed_ns == NO_TIME || !has_blocked(clock, burst, until_ns, needed_ns))
        return 0;
    int64_t ended_ns = CLAMP(needed_ns, burst.from_ns, burst.to_ns);
    for (size_t i = 0; i < clock->pairs; i++) {
        lane_pair begun = now[i] + (double)(burst.from_ns - real_ns),
                  ended = pair_max(begun, ready[i] - (double)MAXIMUM(needed_ns - burst.to_ns, 0));
        now[i] += ended - begun - (double)(ended_ns - burst.from_ns);
    }
    return ended_ns - burst.from_ns;
}

void device_clock_enter(struct device_clock *clock, const struct cursor *cursor,
                        const lane_pair *now)
{
    const struct step *step = &cursor->step;
    launch_before(clock, cursor, step->kind == STEP_END ? INT64_MAX : step->enter_ns,
                  step->enter_ns, now);
    if (step->enter_ns >= clock->window.from_ns) {
        clock->entered_ns = step->enter_ns;
        lanes_copy(clock->entered, now, clock->pairs);
    }
    device_call_take(&clock->call, clock->trace, step);
    if (!clock->call.depth)
        clock->own = NO_OWN_WORK;
}

bool device_clock_failed(const struct device_clock *clock)
{
    return clock->work.failed;
}

double device_clock_end_ns(const struct device_clock *clock, size_t lane)
{
    return LANE(clock->end, lane);
}
