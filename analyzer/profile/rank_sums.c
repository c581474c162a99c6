#include "analyzer/profile/rank_sums.h"

#include "formats/model/walk.h"

struct request {
    struct focus focus;
    uint32_t ranks_per_cell;
};

/* The sums of one rank that have a fixed size. */
struct rank_sums {
    struct rank_profile rank;
    struct size_bin sizes[SIZE_BINS];
};

/* The state of a job, with the sums of the rank at hand. */
struct profiling {
    const struct trace *trace;
    const struct focus *focus;
    uint32_t ranks_per_cell;
    uint32_t *next_threads; /* see trace_link_threads */
    byte_array send_bins;   /* the size bin of each open send, by its request */
    struct rank_sums own;
    struct matrix_cell receivers[MOST_MAPPED_SIDE];
    id_array sent_to;           /* those of them that have messages */
    struct call_profile *calls; /* by routine; it has a name once it is listed in `called` */
    id_array called;
    struct call_paths paths;
    struct attribution attribution;
    struct site_tally sites;
    struct file_tally files;
};

static uint8_t bin_of(uint64_t bytes)
{
    return (uint8_t)(bytes ? 64 - __builtin_clzll(bytes) : 0);
}

static bool is_message(const struct op *op)
{
    return !(op->mode & MODE_SIGNAL) && (op->kind == OP_SEND || op->kind == OP_RECV ||
                                         op->kind == OP_SEND_DONE || op->kind == OP_RECV_DONE);
}

static void add_send(struct profiling *profiling, const struct op *op)
{
    struct rank_sums *own = &profiling->own;
    uint32_t receiver = (uint32_t)op->peer / profiling->ranks_per_cell;
    struct matrix_cell *cell = &profiling->receivers[receiver];
    if (cell->messages == 0)
        ARRAY_PUSH(&profiling->sent_to, receiver);
    cell->messages++;
    cell->bytes += (double)op->bytes;
    own->sizes[bin_of(op->bytes)].messages++;
    own->sizes[bin_of(op->bytes)].bytes += (double)op->bytes;
}

/* The call's time is shared equally by the messages that it posts or completes. */
static void add_message_times(struct profiling *profiling, const struct step *step, double time_ns)
{
    struct size_bin *sizes = profiling->own.sizes;
    const byte_array *bins = &profiling->send_bins;
    double messages = 0;
    for (uint32_t i = 0; i < step->op_count; i++)
        messages += is_message(&step->ops[i]);
    for (const struct op *op = step->ops; op < step->ops + step->op_count; op++) {
        if (!is_message(op))
            continue;
        if (op->kind == OP_RECV || op->kind == OP_RECV_DONE)
            sizes[bin_of(op->bytes)].receive_ns += time_ns / messages;
        else if (op->kind == OP_SEND)
            sizes[bin_of(op->bytes)].send_ns += time_ns / messages;
        else
            sizes[op->request < bins->count ? bins->items[op->request] : 0].send_ns +=
                time_ns / messages;
    }
}

/* Also outside the window, as a send may be completed within it. */
static void note_open_sends(struct profiling *profiling, const struct step *step)
{
    for (const struct op *op = step->ops; op < step->ops + step->op_count; op++) {
        if (op->kind == OP_SEND && op->request) {
            ARRAY_EXTEND(&profiling->send_bins, (size_t)op->request + 1);
            profiling->send_bins.items[op->request] = bin_of(op->bytes);
        }
    }
}

static void add_call(struct profiling *profiling, const struct step *step, double time_ns)
{
    struct call_profile *call = &profiling->calls[step->routine];
    if (!call->name)
        ARRAY_PUSH(&profiling->called, step->routine);
    call->name = "";
    double count = 1, bytes = 0;
    add_message_times(profiling, step, time_ns);
    for (const struct op *op = step->ops; op < step->ops + step->op_count; op++) {
        bool sized = op_has_size(op);
        count += op->kind == OP_POLLS ? (double)op->count - 1 : 0;
        call->sized += sized;
        bytes += sized ? (double)op_payload(profiling->trace, op) : 0;
        if (sized && op->kind == OP_SEND)
            add_send(profiling, op);
    }
    struct site_profile *site = site_tally_find(&profiling->sites, &profiling->attribution, step);
    struct rank_profile *own = &profiling->own.rank;
    call->count += count;
    call->time_ns += time_ns;
    call->bytes += bytes;
    site->count += count;
    site->time_ns += time_ns;
    site->bytes += bytes;
    own->calls += count;
    own->mpi_ns += time_ns;
    own->bytes += bytes;
}

static bool add_thread(struct profiling *profiling, const struct thread *thread,
                       struct error *error)
{
    struct interval window = focus_window(profiling->focus, thread);
    uint32_t depth = focus_depth(profiling->focus);
    struct cursor cursor = cursor_open(profiling->trace, thread, error);
    while (cursor_next(&cursor)) {
        const struct step *step = &cursor.step;
        int64_t time_ns = depth ? overlap_ns(window, step->enter_ns, step->leave_ns) : 0;
        bool starts_inside = step->enter_ns >= window.from_ns && step->enter_ns < window.to_ns;
        note_open_sends(profiling, step);
        if (step->kind == STEP_CALL && depth && (time_ns || starts_inside))
            add_call(profiling, step, (double)time_ns);
        if (step->op_count && depth && (time_ns || starts_inside) && profiling->trace->files.count)
            file_tally_add(&profiling->files, step, (double)time_ns);
        profiling->own.rank.io_ns += step->kind == STEP_IO ? (double)time_ns : 0;
        int64_t burst_ns = depth ? overlap_ns(window, cursor.burst_from_ns, step->enter_ns) : 0;
        attribution_add(
            &profiling->attribution, &cursor,
            depth && thread_computes(profiling->trace, thread) ? window : (struct interval){0, 0});
        depth = focus_follow(profiling->focus, step, depth);
        call_paths_add(&profiling->paths, step, burst_ns, time_ns, starts_inside && depth);
    }
    attribution_end_thread(&profiling->attribution, thread);
    return cursor_close(&cursor);
}

static void *start(const struct trace *trace, const void *input)
{
    const struct request *request = input;
    struct profiling *profiling = allocate(1, sizeof *profiling);
    *profiling =
        (struct profiling){trace,
                           &request->focus,
                           request->ranks_per_cell,
                           trace_link_threads(trace),
                           .calls = allocate(trace->routines.count, sizeof *profiling->calls),
                           .attribution = attribution_new(trace)};
    return profiling;
}

static void finish(void *state, byte_array *sums UNUSED)
{
    struct profiling *profiling = state;
    attribution_free(&profiling->attribution);
    ARRAY_FREE(&profiling->send_bins);
    ARRAY_FREE(&profiling->called);
    ARRAY_FREE(&profiling->sent_to);
    free(profiling->next_threads);
    free(profiling->calls);
    free(profiling);
}

static bool add_rank(void *state, const struct trace *trace, const struct thread *main_thread,
                     byte_array *sums, struct error *error)
{
    struct profiling *profiling = state;
    profiling->own = (struct rank_sums){0};
    profiling->send_bins.count = 0;
    bool added = add_thread(profiling, main_thread, error);
    for (uint32_t i = profiling->next_threads[main_thread->rank]; added && i;
         i = profiling->next_threads[i])
        added = add_thread(profiling, &trace->threads.items[i], error);
    BUFFER_PUT(sums, profiling->own);
    BUFFER_PUT_ARRAY(sums, &profiling->sent_to);
    FOR_EACH (const uint32_t, receiver, &profiling->sent_to) {
        BUFFER_PUT(sums, profiling->receivers[*receiver]);
        profiling->receivers[*receiver] = (struct matrix_cell){0};
    }
    profiling->sent_to.count = 0;
    BUFFER_PUT_ARRAY(sums, &profiling->called);
    FOR_EACH (const uint32_t, routine, &profiling->called) {
        BUFFER_PUT(sums, profiling->calls[*routine]);
        profiling->calls[*routine] = (struct call_profile){0};
    }
    profiling->called.count = 0;
    call_paths_hand_over(&profiling->paths, sums);
    attribution_hand_over(&profiling->attribution, sums);
    site_tally_hand_over(&profiling->sites, sums);
    file_tally_hand_over(&profiling->files, sums);
    return added;
}

static void merge_messages(struct profile *profile, size_t rank, const struct rank_sums *own,
                           const void **at)
{
    struct matrix_cell *row = &profile->matrix[rank / profile->ranks_per_cell * profile->side];
    FOR_EACH_TAKEN (uint32_t, receiver, at) {
        const struct matrix_cell *more = buffer_take(at, sizeof *more);
        row[*receiver].messages += more->messages;
        row[*receiver].bytes += more->bytes;
    }
    for (size_t i = 0; i < SIZE_BINS; i++) {
        profile->sizes[i].messages += own->sizes[i].messages;
        profile->sizes[i].bytes += own->sizes[i].bytes;
        profile->sizes[i].send_ns += own->sizes[i].send_ns;
        profile->sizes[i].receive_ns += own->sizes[i].receive_ns;
    }
}

static void merge(void *result, const struct thread *main_thread, const void *at)
{
    struct profile_sums *sums = result;
    struct profile *profile = sums->profile;
    size_t rank = (size_t)main_thread->rank;
    const struct rank_sums *own = buffer_take(&at, sizeof *own);
    profile->ranks.items[rank] = own->rank;
    profile->mpi_ns += own->rank.mpi_ns;
    merge_messages(profile, rank, own, &at);
    FOR_EACH_TAKEN (uint32_t, routine, &at) {
        const struct call_profile *more = buffer_take(&at, sizeof *more);
        struct call_profile *call = &profile->calls.items[*routine];
        call->count += more->count;
        call->time_ns += more->time_ns;
        call->bytes += more->bytes;
        call->sized += more->sized;
    }
    call_paths_merge(&sums->paths, &at);
    id_array nodes = attribution_merge(&sums->functions.attribution, &at);
    site_tally_merge(&sums->sites, &at, &nodes);
    ARRAY_FREE(&nodes);
    files_merge(profile, rank, &at);
    function_tally_end_rank(&sums->functions, profile, rank);
}

bool rank_sums_add(const struct trace *trace, const struct focus *focus, struct profile_sums *sums,
                   struct error *error)
{
    static const struct walk walk = {"profiling",       .by_rank = true, .start = start,
                                     .visit = add_rank, .merge = merge,  .finish = finish};
    struct request request = {*focus, (uint32_t)sums->profile->ranks_per_cell};
    return walk_run(trace, &walk, &request, sizeof request, sums, error);
}
