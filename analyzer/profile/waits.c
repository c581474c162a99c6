/* Charges the waits and the critical path, which the simulator finds, to places in the program. */
#include "analyzer/profile/profile.h"

#include "common/progress.h"
#include "simulator/models/causes.h"

static bool note_wait(void *context, const struct thread *thread, place_id place,
                      enum wait_state state, int64_t length_ns)
{
    struct waits *waits = context;
    waits->total_ns[state] += (double)length_ns;
    waits->ranks.items[thread->rank].waited_ns[state] += (double)length_ns;
    time_by_key_add(&waits->sites, place, state, (double)length_ns);
    return true;
}

/* Reads one thread's part of an interval log in the order of time. */
struct reading {
    struct interval_log *log;
    size_t thread, passed;
    bool reversed;
    struct time_by_key *sums;
    double *rank_ns;
};

/* Adds the logged time within `time`, weighted by its value, to the sum of the key (a, b). */
static void charge(struct reading *reading, struct interval time, place_id a, place_id b)
{
    double charged_ns = 0;
    for (;; reading->passed++) {
        size_t count = reading->log->threads[reading->thread].count;
        const struct logged_interval *entry =
            interval_log_at(reading->log, reading->thread,
                            reading->reversed ? count - 1 - reading->passed : reading->passed);
        if (entry)
            charged_ns += (double)entry->value *
                          (double)overlap_ns(time, entry->time.from_ns, entry->time.to_ns);
        if (!entry || entry->time.to_ns > time.to_ns)
            break;
    }
    if (charged_ns > 0)
        time_by_key_add(reading->sums, a, b, charged_ns);
    *reading->rank_ns += charged_ns;
}

static bool charge_thread(const struct trace *trace, const struct focus *focus, size_t index,
                          struct interval_log *path, struct interval_log *blame,
                          struct waits *waits, struct error *error)
{
    const struct thread *thread = &trace->threads.items[index];
    struct rank_waits *rank = &waits->ranks.items[thread->rank];
    struct reading readings[] = {{path, index, 0, true, &waits->critical, &rank->critical_ns},
                                 {blame, index, 0, false, &waits->causes, &rank->caused_ns}};
    struct burst_walk walk = burst_walk_of(focus, thread);
    struct burst burst;
    charge(&readings[1], (struct interval){focus->window.from_ns, thread->begin_ns}, 0, IN_STEP);
    struct cursor cursor = cursor_open(trace, thread, error);
    while (path->threads[index].count + blame->threads[index].count > 0 && cursor_next(&cursor)) {
        burst_take(&walk, &cursor, &burst);
        for (size_t i = 0; i < COUNT_OF(readings); i++) {
            charge(&readings[i], (struct interval){cursor.burst_from_ns, cursor.step.enter_ns},
                   burst.before, burst.after);
            charge(&readings[i], (struct interval){cursor.step.enter_ns, cursor.step.leave_ns},
                   burst.after, IN_STEP);
        }
    }
    return cursor_close(&cursor);
}

static void name_sums(const struct trace *trace, struct time_by_key *sums, bool are_steps)
{
    time_by_key_sort(sums);
    FOR_EACH (struct keyed_time, sum, sums)
        sum->name = allocated(strdup(are_steps || sum->b == IN_STEP
                                         ? place_text(trace, sum->a).text
                                         : stretch_text(trace, sum->a, sum->b).text));
}

bool waits_find(struct trace *trace, const struct focus *focus, struct waits *waits,
                struct error *error)
{
    struct interval_log states, path, blame;
    interval_log_open(&states, trace, error);
    interval_log_open(&path, trace, error);
    interval_log_open(&blame, trace, error);
    ARRAY_EXTEND(&waits->ranks, trace->ranks.count);
    bool found = wait_states_find(trace, focus, note_wait, waits, &states, error) &&
                 causes_critical_path(focus, &states, &path, error) &&
                 causes_blame(&states, &blame, error);
    found &= interval_log_close(&states);
    progress_stage("charging waits", trace_steps(trace));
    for (size_t i = 0; found && i < trace->threads.count; i++)
        found = charge_thread(trace, focus, i, &path, &blame, waits, error);
    found &= interval_log_close(&path);
    found &= interval_log_close(&blame);
    for (size_t rank = 0; rank < waits->ranks.count; rank++)
        waits->critical_ns += waits->ranks.items[rank].critical_ns;
    name_sums(trace, &waits->sites, true);
    name_sums(trace, &waits->critical, false);
    name_sums(trace, &waits->causes, false);
    return found;
}
