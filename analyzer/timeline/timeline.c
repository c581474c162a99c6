/* Chooses the rows and slices of a timeline, and has them filled. */
#include "analyzer/timeline/stream_rows.h"

#include <inttypes.h>

byte_array rows_input_put(const struct making *making)
{
    byte_array input = {0};
    BUFFER_PUT(&input, making->trace->span.from_ns);
    buffer_put(&input, making->row_of_thread, making->trace->threads.count * sizeof(uint32_t));
    BUFFER_PUT_ARRAY(&input, &making->held);
    return input;
}

struct rows_input rows_input_take(const struct trace *trace, const void **at)
{
    struct rows_input rows = {*(const int64_t *)buffer_take(at, sizeof(int64_t))};
    rows.row_of_thread = buffer_take(at, trace->threads.count * sizeof(uint32_t));
    rows.held = buffer_take_items(at, &rows.held_count, sizeof *rows.held);
    return rows;
}

static bool is_asked_for(const struct timeline_request *request, size_t rank)
{
    bool is = !request->range_count;
    for (size_t i = 0; i < request->range_count; i++)
        is |= rank >= request->ranges[i].first && rank <= request->ranges[i].last;
    return is;
}

/* By rank, whether it gets rows. Of too many, those are an even choice, and some that findings
 * blame. The caller frees it. */
static bool *choose_ranks(const struct making *making)
{
    enum { MOST_BLAMED = 8 };
    const struct trace *trace = making->trace;
    const struct findings *findings = making->run->findings;
    id_array asked = {0};
    for (uint32_t rank = 0; rank < trace->ranks.count; rank++)
        if (is_asked_for(making->request, rank))
            ARRAY_PUSH(&asked, rank);
    bool *chosen = allocate(trace->ranks.count, sizeof *chosen);
    size_t count = MINIMUM(asked.count, making->request->most_ranks);
    for (size_t i = 0; i < count; i++)
        chosen[asked.items[i * asked.count / count]] = true;
    for (size_t i = 0; findings && i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];
        for (size_t j = 0; j < MINIMUM(finding->rank_count, (size_t)MOST_BLAMED); j++)
            chosen[findings->ranks.items[finding->first_rank + j]] |=
                finding->rank_count < asked.count;
    }
    making->timeline->ranks_asked = asked.count;
    ARRAY_FREE(&asked);
    return chosen;
}

static void add_thread_row(struct making *making, uint32_t thread)
{
    const struct thread *own = &making->trace->threads.items[thread];
    making->row_of_thread[thread] = (uint32_t)making->timeline->rows.count;
    ARRAY_PUSH(&making->timeline->rows, (struct timeline_row){own->rank, own->index});
}

/* Gives how many of the `spare` rows it has taken. */
static size_t add_worker_rows(struct making *making, const uint32_t *next, uint32_t rank,
                              size_t spare)
{
    size_t taken = 0;
    for (uint32_t thread = next[rank]; thread; thread = next[thread]) {
        if (!making->trace->threads.items[thread].steps)
            continue;
        making->timeline->threads_left_out += taken == spare;
        if (taken < spare) {
            add_thread_row(making, thread);
            taken++;
        }
    }
    return taken;
}

static bool has_work(const struct trace *trace, size_t rank)
{
    return trace_has_devices(trace) && trace->devices.ranks.items[rank].count;
}

/* All the chosen ranks get their main thread. Their other threads get as many rows again, rank by
 * rank. So do their streams, of whose rows each rank gets an equal part. */
static bool choose_rows(struct making *making, struct error *error)
{
    const struct trace *trace = making->trace;
    struct timeline *timeline = making->timeline;
    bool *chosen = choose_ranks(making), done = true;
    uint32_t *next = trace_link_threads(trace);
    size_t for_threads = making->request->most_ranks, for_streams = for_threads, sharing = 0;
    for (size_t rank = 0; rank < trace->ranks.count; rank++)
        sharing += chosen[rank] && has_work(trace, rank);
    memset(making->row_of_thread, 0xFF, trace->threads.count * sizeof *making->row_of_thread);
    for (uint32_t rank = 0; done && rank < trace->ranks.count; rank++) {
        if (!chosen[rank])
            continue;
        timeline->ranks++;
        add_thread_row(making, rank);
        if (making->request->main_threads_only)
            continue;
        for_threads -= add_worker_rows(making, next, rank, for_threads);
        if (!sharing || !has_work(trace, rank))
            continue;
        struct streamed_rank own = {(int32_t)rank, timeline->rows.count};
        done = stream_rows_add(making, own.rank, MAXIMUM(for_streams / sharing, (size_t)1), error);
        own.rows = timeline->rows.count - own.first_row;
        ARRAY_PUSH(&making->streamed, own);
        for_streams -= MINIMUM(own.rows, for_streams);
        sharing--;
    }
    free(next);
    free(chosen);
    return done;
}

static void add_slices(struct timeline *timeline, int64_t to_ns, double wanted)
{
    int64_t from_ns = *ARRAY_LAST(&timeline->bounds_ns),
            count = MINIMUM((int64_t)ceil(wanted), to_ns - from_ns);
    for (int64_t i = 1; i <= count; i++)
        ARRAY_PUSH(&timeline->bounds_ns,
                   from_ns + (int64_t)((exact_sum)(to_ns - from_ns) * i / count));
}

/* The window gets at least three quarters of them. */
static void choose_slices(const struct making *making)
{
    struct timeline *timeline = making->timeline;
    struct interval span = timeline->span,
                    window = making->request->span ? span : interval_within(timeline->window, span);
    double slices =
               CLAMP((double)making->request->most_sums / (double)timeline->rows.count, 64, 2048),
           outside_ns = (double)(interval_ns(span) - interval_ns(window)),
           outside = slices * fmin(outside_ns / (double)interval_ns(span), 0.25);
    ARRAY_PUSH(&timeline->bounds_ns, span.from_ns);
    add_slices(timeline, window.from_ns,
               outside * (double)(window.from_ns - span.from_ns) / fmax(outside_ns, 1));
    add_slices(timeline, window.to_ns, slices - outside);
    add_slices(timeline, span.to_ns,
               outside * (double)(span.to_ns - window.to_ns) / fmax(outside_ns, 1));
}

static bool choose_span(const struct making *making, struct error *error)
{
    const struct trace *trace = making->trace;
    const struct timeline_request *request = making->request;
    struct window window = {.focus.window = trace->span};
    for (const struct rank_range *range = request->ranges;
         request->range_count && range < request->ranges + request->range_count; range++) {
        uint64_t highest = range->last == UINT64_MAX ? range->first : range->last;
        if (highest >= trace->ranks.count)
            return FAIL(error, "it has no rank %" PRIu64 "; its last is %zu", highest,
                        trace->ranks.count - 1);
    }
    if (request->span && !window_choose(trace, request->span, &window, error))
        return false;
    window_free(&window);
    struct interval span = interval_shifted(window.focus.window, -trace->span.from_ns);
    making->timeline->span = (struct interval){span.from_ns, MAXIMUM(span.to_ns, span.from_ns + 1)};
    making->timeline->window = interval_shifted(making->run->focus.window, -trace->span.from_ns);
    return true;
}

static bool fill(struct making *making, struct interval_log *critical_path, struct error *error)
{
    const struct trace *trace = making->trace;
    if (!choose_rows(making, error))
        return false;
    choose_slices(making);
    if (!sums_make(making, error) || !devices_sum(making, error) || !spans_choose(making, error))
        return false;
    if (critical_path)
        links_add_critical_path(making, critical_path);
    bool can_match = !trace->notes[NOTE_NO_REPLAY] && !(trace->flags & TRACE_UNCOUNTED_MESSAGES);
    return !making->held.count ||
           (events_collect(making, error) && devices_collect(making, error) &&
            (!making->request->matches || !can_match || links_match(making, error)));
}

bool timeline_make(const struct trace *trace, const struct timeline_request *request,
                   struct interval_log *critical_path, struct run *run, struct error *error)
{
    struct timeline *timeline = run->timeline = allocate(1, sizeof *timeline);
    struct making making = {trace, request, run, timeline};
    if (!choose_span(&making, error))
        return false;
    names_add(&timeline->texts, "");
    ARRAY_EXTEND(&timeline->paths, 1);
    for (uint8_t kind = 0; kind < (uint8_t)ACTIVITY_KINDS; kind++)
        ARRAY_PUSH(&timeline->activities, (struct activity){.kind = kind});
    making.row_of_thread = allocate(trace->threads.count, sizeof *making.row_of_thread);
    if (trace_samples(trace))
        making.own_functions = own_functions_of(&trace->tree);
    bool made = fill(&making, critical_path, error);
    free(making.row_of_thread);
    ARRAY_FREE(&making.own_functions);
    ARRAY_FREE(&making.totals);
    ARRAY_FREE(&making.held);
    ARRAY_FREE(&making.streamed);
    ARRAY_FREE(&making.site_paths);
    map_free(&making.stream_rows);
    map_free(&making.activity_ids);
    map_free(&making.path_index);
    return made;
}
