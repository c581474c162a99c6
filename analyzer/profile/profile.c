/* Adds up calls, messages and regions in one walk, and times the collectives in one replay. */
#include "analyzer/profile/profile.h"

#include "analyzer/profile/call_paths.h"
#include "common/progress.h"
#include "formats/model/totals.h"
#include "simulator/models/whatif.h"

struct profiling {
    const struct trace *trace;
    const struct focus *focus;
    struct profile *profile;
    ARRAY(uint8_t) send_bins; /* the size bin of each open send, by its request */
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

static void add_send(struct profile *profile, int32_t rank, const struct op *op)
{
    struct matrix_cell *cell =
        &profile->matrix[(size_t)rank / profile->ranks_per_cell * profile->side +
                         (size_t)op->peer / profile->ranks_per_cell];
    cell->messages++;
    cell->bytes += (double)op->bytes;
    profile->sizes[bin_of(op->bytes)].messages++;
    profile->sizes[bin_of(op->bytes)].bytes += (double)op->bytes;
}

/* The call's time is shared equally by the messages that it posts or completes. */
static void add_message_times(struct profiling *profiling, const struct step *step, double time_ns)
{
    double messages = 0;
    for (uint32_t i = 0; i < step->op_count; i++)
        messages += is_message(&step->ops[i]);
    for (const struct op *op = step->ops; op < step->ops + step->op_count; op++) {
        if (!is_message(op))
            continue;
        if (op->kind == OP_RECV || op->kind == OP_RECV_DONE) {
            profiling->profile->sizes[bin_of(op->bytes)].receive_ns += time_ns / messages;
        } else {
            ARRAY_EXTEND(&profiling->send_bins, (size_t)op->request + 1);
            uint8_t *bin = &profiling->send_bins.items[op->request];
            *bin = op->kind == OP_SEND ? bin_of(op->bytes) : *bin;
            profiling->profile->sizes[*bin].send_ns += time_ns / messages;
        }
    }
}

static void add_call(struct profiling *profiling, int32_t rank, const struct step *step,
                     double time_ns)
{
    struct call_profile *call = &profiling->profile->calls.items[step->routine];
    call->count++;
    call->time_ns += time_ns;
    profiling->profile->mpi_ns += time_ns;
    add_message_times(profiling, step, time_ns);
    for (const struct op *op = step->ops; op < step->ops + step->op_count; op++) {
        bool sized = op->kind == OP_TRANSFER ||
                     (op_posts(op) && op_has_comm(op) && !(op->mode & MODE_SIGNAL));
        call->count += op->kind == OP_POLLS ? (double)op->count - 1 : 0;
        call->sized += sized;
        if (sized)
            call->bytes +=
                (double)(op->kind == OP_COLLECTIVE
                             ? collective_payload(op, comm_size(&profiling->trace->comms, op->comm))
                             : op->bytes);
        if (sized && op->kind == OP_SEND)
            add_send(profiling->profile, rank, op);
    }
}

static bool add_thread(struct profiling *profiling, const struct thread *thread,
                       struct call_paths *paths, struct error *error)
{
    struct interval window = focus_window(profiling->focus, thread);
    uint32_t depth = focus_depth(profiling->focus);
    struct cursor cursor = cursor_open(profiling->trace, thread, error);
    while (cursor_next(&cursor)) {
        const struct step *step = &cursor.step;
        int64_t time_ns = depth ? overlap_ns(window, step->enter_ns, step->leave_ns) : 0;
        bool starts_inside = step->enter_ns >= window.from_ns && step->enter_ns < window.to_ns;
        if (step->kind == STEP_CALL && depth && (time_ns || starts_inside))
            add_call(profiling, thread->rank, step, (double)time_ns);
        int64_t burst_ns = depth ? overlap_ns(window, cursor.burst_from_ns, step->enter_ns) : 0;
        depth = focus_follow(profiling->focus, step, depth);
        call_paths_add(paths, step, burst_ns, time_ns, starts_inside && depth);
    }
    return cursor_close(&cursor);
}

static void on_collective(void *context, const struct completed_collective *collective)
{
    const struct profiling *profiling = context;
    struct call_profile *call = &profiling->profile->calls.items[collective->routine];
    if (collective->last.from_ns < profiling->focus->window.from_ns ||
        collective->last.from_ns >= profiling->focus->window.to_ns)
        return;
    call->instances++;
    call->transfer_ns += (double)(collective->last.to_ns - collective->last.from_ns);
    call->waiting_ns += (double)collective->waiting_ns;
}

static int by_time(const void *left, const void *right)
{
    const struct call_profile *a = left, *b = right;
    return a->time_ns != b->time_ns ? COMPARE(b->time_ns, a->time_ns)
           : a->count != b->count   ? COMPARE(b->count, a->count)
                                    : strcmp(a->name, b->name);
}

static void name_calls(const struct trace *trace, struct profile *profile)
{
    for (size_t i = 0; i < profile->calls.count; i++) {
        uint32_t id = names_add(&profile->names, names_text(&trace->routine_names, i));
        profile->calls.items[i].name = names_text(&profile->names, id);
    }
    ARRAY_SORT(&profile->calls, by_time);
    while (profile->calls.count && ARRAY_LAST(&profile->calls)->count == 0)
        profile->calls.count--;
}

static void take_totals(const struct trace *trace, struct profile *profile)
{
    for (size_t i = 0; i < trace->totals->calls.count; i++) {
        const struct call_totals *call = &trace->totals->calls.items[i];
        if (!totals_call_is_in_window(trace, i))
            continue;
        profile->calls.items[i] =
            (struct call_profile){NULL, call->count, call->time_ns, call->bytes, call->sized};
        profile->mpi_ns += call->time_ns;
    }
}

bool profile_make(const struct trace *trace, const struct focus *focus, struct profile *profile,
                  struct error *error)
{
    struct profiling profiling = {trace, focus, profile};
    struct call_paths paths = {0};
    *profile = (struct profile){.ranks_per_cell =
                                    (trace->ranks.count + MOST_MATRIX_SIDE - 1) / MOST_MATRIX_SIDE};
    profile->side = (trace->ranks.count + profile->ranks_per_cell - 1) / profile->ranks_per_cell;
    profile->matrix = allocate(profile->side * profile->side, sizeof *profile->matrix);
    ARRAY_EXTEND(&profile->calls, trace->routines.count);
    if (trace->totals)
        take_totals(trace, profile);
    bool made = true;
    progress_stage("profiling", 2 * trace_steps(trace));
    for (size_t i = 0; made && i < trace->threads.count; i++)
        made = add_thread(&profiling, &trace->threads.items[i], &paths, error);
    if (made && !trace->notes[NOTE_NO_REPLAY] && focus->region == NO_ID)
        made = replay_causally(trace, DEFAULT_EAGER_LIMIT_BYTES,
                               &(struct replay_model){.context = &profiling,
                                                      .on_collective = on_collective,
                                                      .window = focus->window},
                               error);
    name_calls(trace, profile);
    call_paths_finish(&paths, trace, profile);
    ARRAY_FREE(&profiling.send_bins);
    return made;
}
