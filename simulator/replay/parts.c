/* Starts a replay on each part of a trace, and merges what they found. */
#include "common/progress.h"
#include "simulator/replay/engine.h"

#include <malloc.h>
#include <math.h>

/* What every part gets. The input of each task follows it. */
struct request {
    struct rules rules;
    uintptr_t stage;
    size_t count;
    struct {
        uintptr_t analysis;
        size_t size;
    } tasks[MOST_TASKS];
};

struct attempt {
    const struct replay_pass *pass;
    struct part_report outcome;
    bool is_final; /* it need not be repeated. Its sums have been merged, unless it had to stop */
};

static void merge_faults(struct fault *all, struct fault more)
{
    uint64_t count = all->count + more.count;
    if (more.count)
        fault_note(all, more);
    all->count = count;
}

static void merge_reports(struct part_report *outcome, const struct part_report *part)
{
    struct replay_report *all = &outcome->report;
    const struct replay_report *report = &part->report;
    all->messages += report->messages;
    all->most_early_ns = MAXIMUM(all->most_early_ns, report->most_early_ns);
    all->overflowed |= report->overflowed;
    eager_evidence_merge(&all->eager, &report->eager);
    merge_faults(&all->unmatched_sends, report->unmatched_sends);
    merge_faults(&all->unmatched_receives, report->unmatched_receives);
    merge_faults(&all->lacking, report->lacking);
    merge_faults(&all->mismatched, report->mismatched);
    merge_faults(&all->cycles, report->cycles);
    merge_faults(&all->early, report->early);
    outcome->has_reviewed |= part->has_reviewed;
    outcome->has_orphan |= part->has_orphan;
    outcome->has_tie |= part->has_tie;
    outcome->too_slow |= part->too_slow;
}

/* Threads run in another order in several parts than in one. These are the cases in which that
 * could show in the result. An orphan holds up its thread only if its peer has not ended yet, and
 * with clocks that disagree that decides which wait is broken first. */
static bool depends_on_order(const struct part_report *outcome)
{
    const struct replay_report *report = &outcome->report;
    return report->overflowed || report->lacking.count || report->mismatched.count ||
           report->cycles.count || (outcome->has_reviewed && outcome->has_tie) ||
           (outcome->has_orphan && (report->early.count || outcome->has_tie));
}

/* Each inbox holds a part's report, and then the sums of each task after their size. */
static void conclude(struct attempt *attempt, const struct rules *rules, const byte_array *inboxes,
                     unsigned parts)
{
    struct part_report *outcome = &attempt->outcome;
    for (unsigned i = 0; i < parts; i++)
        merge_reports(outcome, (const void *)inboxes[i].items);
    bool found_fault = rules->checks && !outcome->too_slow && !outcome->report.overflowed &&
                       replay_found_faults(&outcome->report);
    attempt->is_final =
        parts == 1 || found_fault || (!outcome->too_slow && !depends_on_order(outcome));
    if (!attempt->is_final || found_fault || outcome->report.overflowed)
        return;
    for (unsigned i = 0; i < parts; i++) {
        const void *at = inboxes[i].items;
        buffer_take(&at, sizeof *outcome);
        for (const struct replay_task *task = attempt->pass->tasks;
             task < attempt->pass->tasks + attempt->pass->count; task++) {
            size_t size;
            const void *sums = buffer_take_items(&at, &size, 1);
            if (size)
                task->analysis->merge(task->result, sums);
        }
    }
}

static bool replay_part(struct part *part, const void *input, void *attempt, struct error *error)
{
    const struct request *request = buffer_take(&input, sizeof *request);
    size_t count = request->count;
    const struct replay_analysis *analyses[MOST_TASKS];
    struct replay_model models[MOST_TASKS] = {{0}};
    id_array threads = part_threads(part);
    if (part->index == 0)
        progress_stage(PARTITION_AT(const char, request->stage), trace_steps(part->trace));
    for (size_t i = 0; i < count; i++) {
        analyses[i] = PARTITION_AT(const struct replay_analysis, request->tasks[i].analysis);
        models[i] = analyses[i]->start(part, &threads, buffer_take(&input, request->tasks[i].size));
    }
    struct engine engine = {.part = part,
                            .rules = &request->rules,
                            .models = models,
                            .models_end = models + MAXIMUM(count, 1),
                            .error = error};
    bool replayed = engine_run(&engine, &threads);
    /* A replay that stopped may have left records. */
    for (unsigned i = 0; replayed && i < part->count; i++)
        part->outboxes[i].count = 0;
    byte_array all = {0};
    BUFFER_PUT(&all, engine.outcome);
    for (size_t i = 0; i < count; i++) {
        byte_array sums = {0};
        analyses[i]->finish(models[i].context, &sums);
        BUFFER_PUT_ARRAY(&all, &sums);
        ARRAY_FREE(&sums);
    }
    ARRAY_FREE(&threads);
    if (replayed)
        buffer_put(&part->outboxes[0], all.items, all.count);
    ARRAY_FREE(&all);
    const byte_array *inboxes = replayed ? part_exchange(part, error) : NULL;
    if (inboxes && attempt)
        conclude(attempt, &request->rules, inboxes, part->count);
    return inboxes != NULL;
}

/* Every part sends to every other in each round, so a part needs more ranks than there are parts.
 */
unsigned replay_thread_count(const struct trace *trace)
{
    unsigned worthwhile = (unsigned)sqrt((double)trace->ranks.count / 2);
    return partition_is_divided(trace) ? 1 : CLAMP(worthwhile, 1, trace->storage.resources.jobs);
}

bool replay_in_parts(const struct trace *trace, const struct rules *rules,
                     const struct replay_pass *pass, struct replay_report *report,
                     struct error *error)
{
    struct request request = {*rules, PARTITION_OFFSET(pass->stage), pass->count};
    for (size_t i = 0; i < pass->count; i++) {
        request.tasks[i].analysis = PARTITION_OFFSET(pass->tasks[i].analysis);
        request.tasks[i].size = pass->tasks[i].size;
    }
    byte_array input = {0};
    BUFFER_PUT(&input, request);
    for (size_t i = 0; i < pass->count; i++)
        buffer_put(&input, pass->tasks[i].input, pass->tasks[i].size);
    unsigned threads = pass->in_one_part             ? 1
                       : partition_is_divided(trace) ? ON_ALL_PROCESSES
                                                     : replay_thread_count(trace);
    struct attempt attempt = {pass};
    bool replayed = true;
    while (replayed && !attempt.is_final) {
        attempt = (struct attempt){pass};
        replayed = executor_run(trace, threads, replay_part, &input, &attempt, error);
        /* The memory of the threads that have ended would otherwise add to the next attempt's. */
        if (!attempt.is_final || attempt.outcome.report.overflowed)
            malloc_trim(0);
        threads = attempt.outcome.too_slow ? MAXIMUM(threads / 2, 1) : 1;
    }
    ARRAY_FREE(&input);
    *report = attempt.outcome.report;
    return replayed;
}
