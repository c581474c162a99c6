#include "analyzer/findings/device_evidence.h"

#include "analyzer/findings/empty_queue.h"
#include "analyzer/phases/code.h"
#include "analyzer/phases/open_regions.h"
#include "formats/model/walk.h"

/* Copies of one device that a later kernel may yet overlap. More at once count as not overlapped.
 */
enum { MOST_OPEN_COPIES = 64 };

struct sweep {
    const struct trace *trace;
    struct device_evidence *evidence;
    work_list *open;       /* by device */
    struct map longest_ns; /* by (kernel, the number of its launch) */
};

static void compare_launch(struct sweep *sweep, const struct device_work *work, uint64_t number)
{
    enum { MOST_COMPARED = 1024 };
    if (number >= MOST_COMPARED)
        return;
    struct launch_lengths *lengths = &sweep->evidence->lengths[work->name];
    uint64_t length_ns = (uint64_t)(work->time.to_ns - work->time.from_ns),
             longest_ns = map_get(&sweep->longest_ns, work->name, number);
    lengths->all_ns += (double)length_ns;
    if (length_ns > longest_ns) {
        lengths->longest_ns += (double)(length_ns - longest_ns);
        map_put(&sweep->longest_ns, work->name, number, length_ns);
    }
}

static void hide_copies(struct sweep *sweep, work_list *open, struct interval kernel)
{
    FOR_EACH (const struct device_work, copy, open)
        time_by_key_place(&sweep->evidence->copies, copy->name, copy->site)->time_ns -=
            overlap_ns(copy->time, kernel.from_ns, kernel.to_ns);
}

static void take_work(void *context, const struct device_work *work,
                      const struct device_time *device)
{
    struct sweep *sweep = context;
    struct device_evidence *evidence = sweep->evidence;
    uint32_t id = sweep->trace->devices.streams.items[work->stream].device;
    work_list *open = &sweep->open[id];
    for (size_t i = open->count; i-- > 0;)
        if (open->items[i].time.to_ns <= work->time.from_ns)
            open->items[i] = open->items[--open->count];
    struct interval uncovered = {MAXIMUM(work->time.from_ns, device->kernels.until_ns),
                                 work->time.to_ns};
    evidence->launches += work->launch_ns != NO_TIME;
    if (!device->is_shared)
        coverage_add(&evidence->any_busy[device->rank], work->time);
    if (work_computes(sweep->trace, work)) {
        compare_launch(sweep, work, time_by_key_place(&evidence->kernels, id, work->name)->count);
        time_by_key_add(&evidence->kernels, id, work->name, work->time.to_ns - work->time.from_ns);
        if (work->site && !map_get(&evidence->launch_sites, work->name, 0))
            map_put(&evidence->launch_sites, work->name, 0, work->site);
        hide_copies(sweep, open, uncovered);
        return;
    }
    time_by_key_add(&evidence->copies, work->name, work->site,
                    MAXIMUM(uncovered.to_ns - uncovered.from_ns, 0));
    if (work->bytes)
        map_add(&evidence->copied_bytes, work->name, work->site, work->bytes);
    if (open->count < MOST_OPEN_COPIES)
        ARRAY_PUSH(open, *work);
}

/* One thread's part in a stretch. */
struct seen_stretch {
    struct idle_stretch stretch;
    double samples;
    int64_t first_end_ns; /* of the first of its bursts */
};

struct idle_walk {
    ARRAY(struct seen_stretch) stretches;
    struct map index;
    struct time_by_key samples; /* by (stretch, site); only their count matters */
    struct time_by_key regions; /* by (stretch, the innermost open region or 0) */
    struct time_by_key waits;
    id_array open_regions;
    struct device_call_walk call;
    double overhead_ns;
};

static void add_piece(struct idle_walk *walk, const struct cursor *cursor,
                      const struct burst *burst, struct interval piece)
{
    int64_t length_ns = piece.to_ns - piece.from_ns;
    if (walk->call.depth && length_ns <= MOST_LAUNCH_COST_NS) {
        walk->overhead_ns += (double)length_ns;
        return;
    }
    /* A long synchronization with nothing launched waits for work that the trace lacks. */
    if (walk->call.call == DEVICE_CALL_WAIT &&
        !strstr(names_text(&cursor->trace->routine_names, place_routine(walk->call.place)), "Free"))
        return;
    struct map_entry *entry = map_place(&walk->index, burst->before, burst->after);
    if (!entry->value) {
        ARRAY_PUSH(&walk->stretches,
                   (struct seen_stretch){{burst->before, burst->after, walk->call.place},
                                         .first_end_ns = cursor->step.enter_ns});
        map_fill(&walk->index, entry, walk->stretches.count);
    }
    uint64_t id = entry->value - 1;
    struct burst_samples samples = cursor_samples(cursor, piece);
    walk->stretches.items[id].stretch.idle_ns += (double)length_ns;
    walk->stretches.items[id].stretch.recurs |=
        walk->stretches.items[id].first_end_ns != cursor->step.enter_ns;
    walk->stretches.items[id].samples += (double)samples.count;
    FOR_EACH (const struct stack_sample, sample, &samples)
        time_by_key_add(&walk->samples, id, sample->site, 1);
    time_by_key_add(&walk->regions, id,
                    walk->open_regions.count ? *ARRAY_LAST(&walk->open_regions) : 0, length_ns);
}

static bool walk_rank(void *focus, const struct trace *trace, const struct thread *thread,
                      byte_array *sums, struct error *error)
{
    if (!rank_has_work(trace, thread->rank) ||
        thread->index != trace->devices.ranks.items[thread->rank].launcher)
        return true;
    struct idle_walk walk = {0};
    struct queue_walk queue = {0};
    struct burst_walk bursts = burst_walk_of(focus, thread);
    struct cursor cursor = cursor_open(trace, thread, error);
    for (struct burst burst; cursor_next(&cursor);) {
        struct interval rest = burst_within(&cursor, bursts.window), piece;
        if (burst_take(&bursts, &cursor, &burst))
            while (queue_next_empty(&queue, &cursor, &rest, &piece))
                add_piece(&walk, &cursor, &burst, piece);
        if (burst.useful_ns && device_call_may_wait(walk.call.call))
            time_by_key_add(&walk.waits, burst.after, walk.call.place, burst.useful_ns);
        device_call_take(&walk.call, trace, &cursor.step);
        open_regions_take(&walk.open_regions, trace, &cursor.step);
    }
    BUFFER_PUT(sums, walk.overhead_ns);
    BUFFER_PUT_ARRAY(sums, &walk.stretches);
    time_by_key_hand_over(&walk.samples, sums);
    time_by_key_hand_over(&walk.regions, sums);
    time_by_key_hand_over(&walk.waits, sums);
    ARRAY_FREE(&walk.stretches);
    ARRAY_FREE(&walk.open_regions);
    map_free(&walk.index);
    bool read = work_cursor_close(&queue.work);
    return cursor_close(&cursor) && read;
}

struct merging {
    const struct trace *trace;
    struct device_evidence *evidence;
    struct code_tree *code;
    struct map stretches, uses; /* each gives an index + 1 */
};

static void add_use(struct merging *merging, const struct idle_stretch *seen, uint32_t node,
                    double idle_ns)
{
    struct device_evidence *evidence = merging->evidence;
    struct map_entry *entry = map_place(&merging->stretches, seen->before, seen->after);
    if (!entry->value) {
        ARRAY_PUSH(&evidence->stretches,
                   (struct idle_stretch){seen->before, seen->after, seen->call});
        map_fill(&merging->stretches, entry, evidence->stretches.count);
    }
    uint32_t stretch = (uint32_t)entry->value - 1;
    entry = map_place(&merging->uses, stretch, node);
    if (!entry->value) {
        ARRAY_PUSH(&evidence->uses, (struct idle_use){stretch, node});
        map_fill(&merging->uses, entry, evidence->uses.count);
    }
    evidence->stretches.items[stretch].idle_ns += idle_ns;
    evidence->stretches.items[stretch].recurs |= seen->recurs;
    evidence->uses.items[entry->value - 1].idle_ns += idle_ns;
}

/* A stretch's time is shared by its samples. Without any it goes to the open regions, or else to
 * the function that the places around it suggest. In a call of the runtime, it is the caller's. */
static void merge_rank(void *result, const struct thread *thread, const void *sums)
{
    struct merging *merging = result;
    const struct trace *trace = merging->trace;
    struct time_by_key samples = {0}, regions = {0};
    size_t count;
    merging->evidence->has_other_launchers |= thread->index > 0;
    merging->evidence->overhead_ns[thread->rank] =
        *(const double *)buffer_take(&sums, sizeof(double));
    const struct seen_stretch *stretches = buffer_take_items(&sums, &count, sizeof *stretches);
    time_by_key_merge(&samples, &sums);
    time_by_key_merge(&regions, &sums);
    time_by_key_merge(&merging->evidence->waits, &sums);
    FOR_EACH (const struct keyed_time, sample, &samples) {
        const struct seen_stretch *seen = &stretches[sample->a];
        if (!seen->stretch.call)
            add_use(merging, &seen->stretch,
                    code_node_of_site(merging->code, trace, (uint32_t)sample->b),
                    seen->stretch.idle_ns * (double)sample->count / seen->samples);
    }
    FOR_EACH (const struct keyed_time, region, &regions) {
        const struct idle_stretch *seen = &stretches[region->a].stretch;
        merging->evidence->idle_ns[thread->rank] += (double)region->time_ns;
        if (!seen->call && stretches[region->a].samples > 0)
            continue;
        uint32_t node =
            place_site(seen->call) ? code_node_of_site(merging->code, trace, place_site(seen->call))
            : region->b            ? code_node_of_region(merging->code, trace, (uint32_t)region->b)
                        : code_node_between(merging->code, trace, seen->before, seen->after);
        add_use(merging, seen, node, (double)region->time_ns);
    }
    time_by_key_free(&samples);
    time_by_key_free(&regions);
}

bool device_evidence_gather(const struct trace *trace, const struct run *run,
                            struct device_evidence *evidence, struct code_tree *code,
                            struct error *error)
{
    static const struct walk walk = {"diagnosing", .visit = walk_rank, .merge = merge_rank};
    *evidence = (struct device_evidence){0};
    if (!(run->values[METRIC_DEVICES] > 0))
        return true;
    evidence->count = device_count(&trace->devices);
    evidence->idle_ns = allocate(trace->ranks.count, sizeof *evidence->idle_ns);
    evidence->overhead_ns = allocate(trace->ranks.count, sizeof *evidence->overhead_ns);
    evidence->lengths = allocate(trace->routines.count, sizeof *evidence->lengths);
    evidence->any_busy = allocate(trace->ranks.count, sizeof *evidence->any_busy);
    for (size_t rank = 0; rank < trace->ranks.count; rank++)
        evidence->any_busy[rank].until_ns = run->focus.window.from_ns;
    struct sweep sweep = {trace, evidence, allocate(evidence->count, sizeof *sweep.open)};
    evidence->devices = devices_measure(trace, run->focus.window, take_work, &sweep, error);
    for (size_t i = 0; i < evidence->count; i++)
        ARRAY_FREE(&sweep.open[i]);
    free(sweep.open);
    map_free(&sweep.longest_ns);
    if (!evidence->devices)
        return false;
    evidence->balance = device_balance_of(evidence->devices, evidence->count);
    for (size_t i = 0; i < evidence->count; i++)
        evidence->has_waiting |= evidence->devices[i].waiting_ns > 0;
    struct merging merging = {trace, evidence, code};
    bool walked = walk_run(trace, &walk, &run->focus, sizeof run->focus, &merging, error);
    map_free(&merging.stretches);
    map_free(&merging.uses);
    return walked;
}

void device_evidence_free(struct device_evidence *evidence)
{
    time_by_key_free(&evidence->kernels);
    time_by_key_free(&evidence->copies);
    time_by_key_free(&evidence->waits);
    map_free(&evidence->copied_bytes);
    map_free(&evidence->launch_sites);
    ARRAY_FREE(&evidence->stretches);
    ARRAY_FREE(&evidence->uses);
    ARRAY_FREE(&evidence->shares);
    free(evidence->devices);
    free(evidence->lengths);
    free(evidence->any_busy);
    free(evidence->idle_ns);
    free(evidence->overhead_ns);
    free(evidence->balance.factors);
    free(evidence->balance.shares);
}
