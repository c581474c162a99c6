/* Adds up functions, calls, messages and regions in one walk, and times the collectives in one
 * replay. */
#include "analyzer/profile/profile.h"

#include "analyzer/profile/call_paths.h"
#include "analyzer/profile/call_sites.h"
#include "analyzer/profile/functions.h"
#include "common/progress.h"
#include "formats/model/totals.h"
#include "simulator/models/whatif.h"

#include <math.h>

struct profiling {
    const struct trace *trace;
    const struct focus *focus;
    struct profile *profile;
    ARRAY(uint8_t) send_bins; /* the size bin of each open send, by its request */
    struct call_paths paths;
    struct function_tally functions;
    struct site_tally sites;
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
    double count = 1, bytes = 0;
    add_message_times(profiling, step, time_ns);
    for (const struct op *op = step->ops; op < step->ops + step->op_count; op++) {
        bool sized = op->kind == OP_TRANSFER ||
                     (op_posts(op) && op_has_comm(op) && !(op->mode & MODE_SIGNAL));
        count += op->kind == OP_POLLS ? (double)op->count - 1 : 0;
        call->sized += sized;
        if (sized)
            bytes +=
                (double)(op->kind == OP_COLLECTIVE
                             ? collective_payload(op, comm_size(&profiling->trace->comms, op->comm))
                             : op->bytes);
        if (sized && op->kind == OP_SEND)
            add_send(profiling->profile, rank, op);
    }
    struct site_profile *site =
        site_tally_find(&profiling->sites, &profiling->functions.attribution, step);
    struct rank_profile *own = &profiling->profile->ranks.items[rank];
    call->count += count;
    call->time_ns += time_ns;
    call->bytes += bytes;
    site->count += count;
    site->time_ns += time_ns;
    site->bytes += bytes;
    own->calls += count;
    own->mpi_ns += time_ns;
    own->bytes += bytes;
    profiling->profile->mpi_ns += time_ns;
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
        if (step->kind == STEP_CALL && depth && (time_ns || starts_inside))
            add_call(profiling, thread->rank, step, (double)time_ns);
        int64_t burst_ns = depth ? overlap_ns(window, cursor.burst_from_ns, step->enter_ns) : 0;
        attribution_add(
            &profiling->functions.attribution, &cursor,
            depth && thread_computes(profiling->trace, thread) ? window : (struct interval){0, 0});
        depth = focus_follow(profiling->focus, step, depth);
        call_paths_add(&profiling->paths, step, burst_ns, time_ns, starts_inside && depth);
    }
    attribution_end_thread(&profiling->functions.attribution, thread);
    return cursor_close(&cursor);
}

static bool add_ranks(struct profiling *profiling, struct error *error)
{
    const struct trace *trace = profiling->trace;
    uint32_t *next = trace_link_threads(trace);
    bool added = true;
    for (uint32_t rank = 0; added && rank < trace->ranks.count; rank++) {
        uint32_t thread = rank;
        do
            added = add_thread(profiling, &trace->threads.items[thread], error);
        while (added && (thread = next[thread]));
        function_tally_end_rank(&profiling->functions, profiling->profile, rank);
    }
    free(next);
    return added;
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
    for (size_t i = 0; i < profile->calls.count; i++)
        profile->calls.items[i].name = profile_keep(profile, names_text(&trace->routine_names, i));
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
    for (size_t rank = 0; rank < trace->ranks.count; rank++) {
        const struct rank_totals *own = &trace->totals->ranks[rank];
        int64_t mpi_ns = own->span.to_ns - own->span.from_ns - own->off_ns - own->main.useful_ns -
                         own->main.idle_ns;
        profile->ranks.items[rank] =
            (struct rank_profile){.mpi_ns = fmax((double)mpi_ns, 0), .calls = NAN, .bytes = NAN};
    }
}

bool profile_make(const struct trace *trace, const struct focus *focus, struct profile *profile,
                  struct error *error)
{
    struct profiling profiling = {trace, focus, profile, .functions = function_tally_new(trace)};
    *profile = (struct profile){.ranks_per_cell =
                                    (trace->ranks.count + MOST_MATRIX_SIDE - 1) / MOST_MATRIX_SIDE};
    profile->side = (trace->ranks.count + profile->ranks_per_cell - 1) / profile->ranks_per_cell;
    profile->matrix = allocate(profile->side * profile->side, sizeof *profile->matrix);
    ARRAY_EXTEND(&profile->calls, trace->routines.count);
    ARRAY_EXTEND(&profile->ranks, trace->ranks.count);
    if (trace->totals) {
        take_totals(trace, profile);
        function_tally_take_totals(&profiling.functions, profile);
    }
    progress_stage("profiling", 2 * trace_steps(trace));
    bool made = trace->totals || add_ranks(&profiling, error);
    if (made && !trace->notes[NOTE_NO_REPLAY] && focus->region == NO_ID)
        made = replay_causally(trace, DEFAULT_EAGER_LIMIT_BYTES,
                               &(struct replay_model){.context = &profiling,
                                                      .on_collective = on_collective,
                                                      .window = focus->window},
                               error);
    name_calls(trace, profile);
    call_paths_finish(&profiling.paths, trace, profile);
    site_tally_finish(&profiling.sites, &profiling.functions.attribution.tree, profile);
    function_tally_finish(&profiling.functions, profile);
    ARRAY_FREE(&profiling.send_bins);
    return made;
}
