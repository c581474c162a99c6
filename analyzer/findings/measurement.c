/* The findings about the machine and the measurement, and not about the program. */
#include "analyzer/findings/culprits.h"
#include "analyzer/findings/findings.h"
#include "common/quantity.h"
#include "common/text.h"
#include "formats/model/totals.h"

#define DOUBTFUL_RECORDER_SHARE 0.02
#define BUSY_SHARE 0.05 /* of the window, for which one rank is preempted */

/* By rank, in the window. The recorder's tracks have all of it, and without them only that in
 * bursts is known. The caller frees it. */
static double *preempted_times_ns(const struct trace *trace, struct interval window,
                                  const struct evidence *evidence, bool *has_calls)
{
    double *times_ns = allocate(trace->ranks.count, sizeof *times_ns);
    *has_calls = false;
    for (size_t rank = 0; evidence && rank < trace->ranks.count; rank++)
        times_ns[rank] = evidence->amounts[rank][PREEMPTED_TIME];
    FOR_EACH (const struct track, track, &trace->tracks) {
        if (track->kind != TRACK_PREEMPTED || !track->samples.count)
            continue;
        times_ns[track->rank] =
            fmax(times_ns[track->rank], track_growth(track, window.from_ns, window.to_ns));
        *has_calls = true;
    }
    return times_ns;
}

static size_t preempted_bursts(const struct evidence *evidence)
{
    size_t bursts = 0;
    FOR_EACH (const struct keyed_time, noise, &evidence->costs[COST_NOISE])
        bursts += noise->count;
    return bursts;
}

/* `evidence` is NULL for a summary. */
static struct disturbance measure_disturbance(const struct trace *trace, const struct run *run,
                                              const struct evidence *evidence)
{
    /* A few long preemptions are noise. A process that shares the core causes many. */
    enum { MANY_BURSTS = 25 };
    const struct core_sharing *sharing = &run->background.sharing;
    struct interval window = run->focus.window;
    struct disturbance found = {sharing->threads, sharing->cores, .in_calls_ns = NAN,
                                .are_bound = sharing->are_bound};
    bool has_calls;
    double *times_ns = preempted_times_ns(trace, window, evidence, &has_calls);
    for (size_t rank = 0; rank < trace->ranks.count; rank++)
        found.worst_rank = times_ns[rank] > times_ns[found.worst_rank] ? rank : found.worst_rank;
    found.preempted_ns = times_ns[found.worst_rank];
    free(times_ns);
    if (has_calls && evidence)
        found.in_calls_ns =
            found.preempted_ns - evidence->amounts[found.worst_rank][PREEMPTED_TIME];
    if (has_calls)
        found.is_busy = found.preempted_ns >= BUSY_SHARE * (double)(window.to_ns - window.from_ns);
    else if (evidence)
        found.is_busy =
            preempted_bursts(evidence) >= MANY_BURSTS &&
            found.preempted_ns >=
                2 * BUSY_SHARE * work_in(evidence, found.worst_rank, evidence->labels)->work_ns;
    return found;
}

struct disturbance disturbance_of(const struct replay_context *context,
                                  const struct evidence *evidence)
{
    const struct run *run = context->run;
    struct disturbance found = measure_disturbance(context->trace, run, evidence);
    /* A region is taken to have its share of what the whole window has. */
    if (run->focus.region != NO_ID) {
        found.preempted_ns =
            fmax(evidence->amounts[found.worst_rank][PREEMPTED_TIME],
                 found.preempted_ns * 1e9 * run->values[METRIC_REPLAYED] /
                     (double)(run->focus.window.to_ns - run->focus.window.from_ns));
        found.in_calls_ns = 0;
    }
    return found;
}

static const char *advice_on_cores(const struct disturbance *disturbance)
{
    return disturbance->are_bound
               ? "No two ranks shared a core, so look for other processes, and for extra threads "
                 "such as those of a BLAS library"
               : "See that each rank is bound to a core of its own, and keep other processes away";
}

/* Where cores were shared, that is the better account of the same time. */
void propose_noise(struct diagnosis *diagnosis)
{
    const struct evidence *evidence = diagnosis->evidence;
    const struct trace *trace = diagnosis->context->trace;
    if (evidence_total_ns(evidence, COST_NOISE) < notable_ns(diagnosis) ||
        shares_cores(&diagnosis->disturbance))
        return;
    struct finding *finding =
        &candidate_add(diagnosis, (struct scenario){CHANGE_NOISE}, FROM_RECORDED)->finding;
    struct keyed_time worst = time_by_key_largest(&evidence->costs[COST_NOISE]);
    size_t bursts = preempted_bursts(evidence);
    TEXT_PRINT(finding->location, "%s", stretch_text(trace, worst.a, worst.b).text);
    blame_ranks_with_most(diagnosis, finding, &evidence->amounts[0][PREEMPTED_TIME], RANK_AMOUNTS);
    exhibit_ranks(diagnosis, finding, "Time off the core in bursts", UNIT_SECONDS,
                  &evidence->amounts[0][PREEMPTED_TIME], RANK_AMOUNTS);
    EXHIBIT_NUMBER(finding, (double)bursts, 0, "Bursts that lost the core");
    finding_say(finding,
                "%zu burst%s lost the core for %s in all, which delayed the run, above all on %s "
                "and %s. %s.",
                bursts, plural(bursts),
                EXHIBIT_TIME(finding, evidence_total_ns(evidence, COST_NOISE),
                             "Time off the core, over all ranks"),
                ranks_text(diagnosis, finding).text, stretch_brief(trace, worst.a, worst.b).text,
                advice_on_cores(&diagnosis->disturbance));
}

/* False if the recorder took too little time to matter. */
static bool describe_recorder_overhead(const struct run *run, double calls, double span_s,
                                       struct finding *finding)
{
    const double *values = run->values;
    double calls_s = calls * RECORDED_CALL_NS / 1e9,
           share = (calls_s / span_s + values[METRIC_FLUSH] / values[METRIC_RUNTIME]) /
                   values[METRIC_RANKS];
    EXHIBIT_NUMBER(finding, calls, 0, "MPI calls that poptrace recorded");
    EXHIBIT_TIME(finding, 1e9 * calls_s, "The least that recording them takes, over all ranks");
    EXHIBIT_TIME(finding, 1e9 * values[METRIC_FLUSH], "Writing the trace, over all ranks");
    finding_say(finding,
                IN_DOUBT ": recording took at least %s of the ranks' time, "
                         "mostly %s. An unrecorded run spends less in MPI than this one shows.",
                EXHIBIT_SHARE(finding, share, 1, "Both, as a share of the ranks' time"),
                calls_s > values[METRIC_FLUSH] ? "as the program makes very many short calls"
                                               : "to write the trace");
    return share > DOUBTFUL_RECORDER_SHARE;
}

/* False if every thread had a core to itself. */
static bool describe_shared_cores(const struct disturbance *found, const struct run *run,
                                  struct finding *finding)
{
    double window_ns = 1e9 * events_span_s(run->values);
    if (found->threads) {
        EXHIBIT_NUMBER(finding, (double)found->threads, 0, "%s on the fullest node",
                       run->teams ? "Threads" : "Ranks");
        EXHIBIT_NUMBER(finding, (double)found->cores, 0, "Cores that they may use");
        finding_say(finding,
                    IN_DOUBT ": %zu %s shared %zu core%s of a node, so they took "
                             "turns. Record again with a core for each.",
                    found->threads, run->teams ? "threads" : "ranks", found->cores,
                    plural(found->cores));
        return true;
    }
    const char *whole = events_stop_early(run->values) ? "time that has events" : "run";
    const char *preempted = EXHIBIT_TIME(finding, found->preempted_ns,
                                         "Time off the core, on rank %zu", found->worst_rank);
    finding_say(finding,
                MACHINE_WAS_BUSY ": rank %zu was kept off its core for %s%s, or %s of the %s",
                found->worst_rank, isnan(found->in_calls_ns) ? "at least " : "", preempted,
                EXHIBIT_SHARE(finding, fmin(found->preempted_ns / window_ns, 1), 0,
                              "As a share of the %s", whole),
                whole);
    if (found->in_calls_ns > found->preempted_ns / 10)
        finding_say(finding, ", %s of it within MPI calls",
                    EXHIBIT_TIME(finding, found->in_calls_ns, "Within MPI calls"));
    finding_say(finding, ". %s. Then record again.", advice_on_cores(found));
    return found->is_busy;
}

void propose_recorder_overhead(struct diagnosis *diagnosis)
{
    struct finding doubt = {diagnosis->kind, .always_shown = true};
    double calls = diagnosis->context->traits.own_recording ? diagnosis->evidence->counts.calls : 0;
    if (describe_recorder_overhead(diagnosis->run, calls, events_span_s(diagnosis->run->values),
                                   &doubt))
        candidate_add(diagnosis, (struct scenario){CHANGE_RECORDER}, FROM_RECORDED)->finding =
            doubt;
}

/* It comes first if it explains a third of all the time in which the ranks did not compute. */
static bool rank_shared_cores(const struct diagnosis *diagnosis, struct candidate *candidate)
{
    const struct evidence *evidence = diagnosis->evidence;
    double lost_s =
        diagnosis->run->values[METRIC_REPLAYED] - evidence->average_ns[evidence->labels] / 1e9;
    struct finding *finding = &candidate->finding;
    finding->always_shown =
        diagnosis->disturbance.threads || 1e9 * finding->saving_s >= notable_ns(diagnosis);
    if (1e9 * finding->saving_s > 1.05 * diagnosis->disturbance.preempted_ns)
        finding->exhibit.note = "The saving exceeds the time off the core, because it also has the "
                                "time in MPI calls that neither waiting nor their size explains. "
                                "That is taken to come from the shared cores too.";
    finding->comes_first =
        fmax(finding->saving_s, diagnosis->disturbance.preempted_ns / 1e9) >= lost_s / 3;
    return true;
}

void propose_shared_cores(struct diagnosis *diagnosis)
{
    struct finding doubt = {diagnosis->kind};
    if (!describe_shared_cores(&diagnosis->disturbance, diagnosis->run, &doubt))
        return;
    bool has_calls;
    double *times_ns = preempted_times_ns(diagnosis->context->trace, diagnosis->run->focus.window,
                                          diagnosis->evidence, &has_calls);
    blame_ranks_with_most(diagnosis, &doubt, times_ns, 1);
    exhibit_ranks(diagnosis, &doubt, "Time off the core", UNIT_SECONDS, times_ns, 1);
    free(times_ns);
    struct candidate *candidate = candidate_add(
        diagnosis, (struct scenario){CHANGE_NOISE | CHANGE_OVERSUBSCRIPTION}, FROM_RECORDED);
    candidate->finding = doubt;
    candidate->conclude = rank_shared_cores;
}

/* Polls are left out of the calls, as most of them fail and only fill a wait. */
void findings_doubt_totals(const struct trace *trace, struct run *run)
{
    struct finding recorder = {0}, cores = {0};
    struct disturbance found = measure_disturbance(trace, run, NULL);
    double calls = 0;
    for (size_t i = 0; i < trace->totals->calls.count; i++)
        if (totals_call_is_in_window(trace, i) && trace->routines.items[i].role != ROLE_POLL)
            calls += trace->totals->calls.items[i].count;
    if (describe_recorder_overhead(run, calls, run->values[METRIC_RUNTIME], &recorder))
        lines_add(&run->notes, "%s", recorder.message);
    if (describe_shared_cores(&found, run, &cores))
        lines_add(&run->notes, "%s", cores.message);
}
