/* Charges the waits and the critical path, which the simulator finds, to places in the program. */
#include "analyzer/profile/profile.h"

#include "formats/model/walk.h"
#include "simulator/models/causes.h"

/* The waits of one part of the replay. */
struct part_waits {
    size_t first_rank, ranks;
    struct time_by_key sites;
    exact_sum waited_ns[][WAIT_STATES]; /* by rank */
};

static void note_wait(void *context, const struct thread *thread, place_id place,
                      enum wait_state state, int64_t length_ns)
{
    struct part_waits *waits = context;
    waits->waited_ns[(size_t)thread->rank - waits->first_rank][state] += length_ns;
    time_by_key_add(&waits->sites, place, state, length_ns);
}

static struct replay_model start(const struct part *part, const id_array *threads,
                                 const void *input)
{
    const struct wait_request *request = input;
    size_t ranks = part->end_rank - part->first_rank;
    struct part_waits *waits = allocate(1, sizeof *waits + ranks * sizeof *waits->waited_ns);
    *waits = (struct part_waits){part->first_rank, ranks};
    return wait_states_start(part, threads, &request->focus, note_wait, waits, request->log);
}

static void finish(void *context, byte_array *sums)
{
    struct part_waits *waits = wait_states_finish(context);
    buffer_put(sums, waits, sizeof *waits + waits->ranks * sizeof *waits->waited_ns);
    time_by_key_hand_over(&waits->sites, sums);
    free(waits);
}

static void merge(void *result, const void *sums)
{
    struct waits *waits = result;
    const struct part_waits *part = sums;
    buffer_take(&sums, sizeof *part + part->ranks * sizeof *part->waited_ns);
    for (size_t i = 0; i < part->ranks; i++)
        for (size_t state = 0; state < WAIT_STATES; state++)
            waits->total_ns[state] += waits->ranks.items[part->first_rank + i].waited_ns[state] =
                (double)part->waited_ns[i][state];
    time_by_key_merge(&waits->sites, &sums);
}

struct replay_task waits_begin(struct wait_search *search, struct trace *trace,
                               const struct focus *focus, struct waits *waits, struct error *error)
{
    static const struct replay_analysis analysis = {start, finish, merge};
    *search = (struct wait_search){{*focus, &search->log}, .waits = waits};
    interval_log_open(&search->log, trace, error);
    ARRAY_EXTEND(&waits->ranks, trace->ranks.count);
    return (struct replay_task){&analysis, &search->request, sizeof search->request, waits};
}

/* The input of the walk that charges the two logs. */
struct charging {
    const struct focus *focus;
    struct interval_log *path, *blame;
};

/* Reads one thread's part of an interval log in the order of time. */
struct reading {
    struct interval_log *log;
    size_t thread;
    bool reversed;
    size_t passed;
    struct logged_interval next; /* after the last, it never begins */
    struct time_by_key sums;
};

static void advance(struct reading *reading)
{
    size_t count = reading->log->threads[reading->thread].count, passed = reading->passed++;
    const struct logged_interval *entry = interval_log_at(
        reading->log, reading->thread, reading->reversed ? count - 1 - passed : passed);
    reading->next = entry ? *entry : (struct logged_interval){{INT64_MAX, INT64_MAX}};
}

/* Adds the logged time within `time`, weighted by its value, to the sum of the key (a, b). */
static inline void charge(struct reading *reading, struct interval time, place_id a, place_id b)
{
    exact_sum charged_ns = 0;
    for (; reading->next.time.from_ns < time.to_ns; advance(reading)) {
        charged_ns += (exact_sum)(int64_t)reading->next.value *
                      overlap_ns(time, reading->next.time.from_ns, reading->next.time.to_ns);
        if (reading->next.time.to_ns > time.to_ns)
            break;
    }
    if (charged_ns > 0)
        time_by_key_add(&reading->sums, a, b, charged_ns);
}

static bool charge_thread(void *input, const struct trace *trace, const struct thread *thread,
                          byte_array *sums, struct error *error)
{
    const struct charging *charging = input;
    size_t index = (size_t)(thread - trace->threads.items);
    if (charging->path->threads[index].count + charging->blame->threads[index].count == 0)
        return true;
    struct reading readings[] = {{charging->path, index, true}, {charging->blame, index, false}};
    struct burst_walk walk = burst_walk_of(charging->focus, thread);
    struct burst burst;
    advance(&readings[0]);
    advance(&readings[1]);
    charge(&readings[1], (struct interval){charging->focus->window.from_ns, thread->begin_ns}, 0,
           IN_STEP);
    struct cursor cursor = cursor_open(trace, thread, error);
    while (cursor_next(&cursor)) {
        burst_take(&walk, &cursor, &burst);
        for (size_t i = 0; i < COUNT_OF(readings); i++) {
            charge(&readings[i], (struct interval){cursor.burst_from_ns, cursor.step.enter_ns},
                   burst.before, burst.after);
            charge(&readings[i], (struct interval){cursor.step.enter_ns, cursor.step.leave_ns},
                   burst.after, IN_STEP);
        }
    }
    for (size_t i = 0; i < COUNT_OF(readings); i++) {
        *(double *)buffer_add(sums, sizeof(double)) = time_by_key_total_ns(&readings[i].sums);
        time_by_key_hand_over(&readings[i].sums, sums);
    }
    return cursor_close(&cursor);
}

static void merge_charges(void *result, const struct thread *thread, const void *sums)
{
    struct waits *waits = result;
    struct rank_waits *rank = &waits->ranks.items[thread->rank];
    rank->critical_ns += *(const double *)buffer_take(&sums, sizeof(double));
    time_by_key_merge(&waits->critical, &sums);
    rank->caused_ns += *(const double *)buffer_take(&sums, sizeof(double));
    time_by_key_merge(&waits->causes, &sums);
}

static void name_sums(const struct trace *trace, struct time_by_key *sums, bool are_steps)
{
    time_by_key_sort(sums);
    FOR_EACH (struct keyed_time, sum, sums)
        sum->name = allocated(strdup(are_steps || sum->b == IN_STEP
                                         ? place_text(trace, sum->a).text
                                         : stretch_text(trace, sum->a, sum->b).text));
}

bool waits_end(struct wait_search *search, bool replayed, struct error *error)
{
    static const struct walk walk = {"charging waits", .is_local = true, .visit = charge_thread,
                                     .merge = merge_charges};
    struct trace *trace = search->log.trace;
    struct waits *waits = search->waits;
    struct interval_log blame;
    struct charging charging = {&search->request.focus, &search->path, &blame};
    interval_log_open(&search->path, trace, error);
    interval_log_open(&blame, trace, error);
    bool found = replayed &&
                 causes_critical_path(charging.focus, &search->log, &search->path, error) &&
                 causes_blame(&search->log, &blame, error);
    found &= interval_log_close(&search->log);
    found = found && walk_run(trace, &walk, &charging, sizeof charging, waits, error);
    found &= !search->path.failed;
    found &= interval_log_close(&blame);
    for (size_t rank = 0; rank < waits->ranks.count; rank++)
        waits->critical_ns += waits->ranks.items[rank].critical_ns;
    name_sums(trace, &waits->sites, true);
    name_sums(trace, &waits->critical, false);
    name_sums(trace, &waits->causes, false);
    return found;
}
