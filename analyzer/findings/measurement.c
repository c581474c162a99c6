/* The findings about the machine and the measurement, and not about the program. */
#include "analyzer/findings/candidates.h"
#include "analyzer/findings/findings.h"
#include "common/quantity.h"
#include "common/text.h"
#include "formats/model/totals.h"

#include <sched.h>

#define DOUBTFUL_RECORDER_SHARE 0.02

struct node {
    cpu_set_t cpus;
    size_t threads;
    bool unknown;
};

static void add_cpus(cpu_set_t *cpus, const char *list)
{
    for (char *end; *list; list = end + (*end != '\0')) {
        size_t first = strtoul(list, &end, 10),
               last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
        for (size_t cpu = first; cpu <= last && cpu < CPU_SETSIZE; cpu++)
            CPU_SET(cpu, cpus);
    }
}

bool find_oversubscription(const struct trace *trace, size_t *threads, size_t *cores)
{
    struct node *nodes = allocate(trace->texts.count, sizeof *nodes);
    FOR_EACH (const struct thread, thread, &trace->threads) {
        const uint32_t *texts = trace->ranks.items[thread->rank].texts;
        /* Main threads and OpenMP threads need a core. Any other may have slept throughout. */
        nodes[texts[TEXT_NODE]].threads +=
            trace->totals
                ? !thread->index && rank_is_present(trace, (size_t)thread->rank)
                : thread_computes(trace, thread) && (!thread->index || thread->has_regions);
        nodes[texts[TEXT_NODE]].unknown |= !texts[TEXT_BINDING] || !texts[TEXT_NODE];
        if (!thread->index)
            add_cpus(&nodes[texts[TEXT_NODE]].cpus, trace_text(trace, texts[TEXT_BINDING]));
    }
    *threads = *cores = 0;
    for (size_t i = 0; i < trace->texts.count; i++) {
        size_t count = (size_t)CPU_COUNT(&nodes[i].cpus);
        if (!nodes[i].unknown && nodes[i].threads > MAXIMUM(count, *threads)) {
            *threads = nodes[i].threads;
            *cores = count;
        }
    }
    free(nodes);
    return *threads > 0;
}

/* Where ranks share cores, oversubscription is the better account of the same time. */
void propose_noise(struct diagnosis *diagnosis)
{
    const struct evidence *evidence = diagnosis->evidence;
    if (evidence_total_ns(evidence, COST_NOISE) < notable_ns(diagnosis) ||
        diagnosis->run->findings->oversubscribed)
        return;
    struct finding *finding =
        &candidate_add(diagnosis, (struct scenario){CHANGE_NOISE}, FROM_RECORDED)->finding;
    struct keyed_time worst = time_by_key_largest(&evidence->costs[COST_NOISE]);
    size_t bursts = 0;
    for (size_t i = 0; i < evidence->costs[COST_NOISE].count; i++)
        bursts += evidence->costs[COST_NOISE].items[i].count;
    TEXT_PRINT(finding->location, "%s",
               stretch_text(diagnosis->context->trace, worst.a, worst.b).text);
    TEXT_PRINT(finding->message,
               "%zu burst%s lost the core for %s in all, which delayed the run, above all %s. "
               "Bind the ranks, and keep other processes off their cores.",
               bursts, plural(bursts),
               quantity_time(evidence_total_ns(evidence, COST_NOISE) / 1e9).text,
               finding->location);
}

/* False if the recorder took too little time to matter. */
static bool describe_recorder_overhead(const struct run *run, double calls, double span_s,
                                       struct finding *finding)
{
    const double *values = run->values;
    double calls_s = calls * RECORDED_CALL_NS / 1e9,
           share = (calls_s / span_s + values[METRIC_FLUSH] / values[METRIC_RUNTIME]) /
                   values[METRIC_RANKS];
    TEXT_PRINT(
        finding->message,
        "The metrics are in doubt: recording took at least %.1f%% of the ranks' time (%s for "
        "calls and %s for flushes, over all ranks). An unrecorded run spends less in MPI "
        "than this one shows.",
        100 * share, quantity_time(calls_s).text, quantity_time(values[METRIC_FLUSH]).text);
    return share > DOUBTFUL_RECORDER_SHARE;
}

/* False if every thread had a core. */
static bool describe_oversubscription(const struct trace *trace, bool hybrid,
                                      struct finding *finding)
{
    size_t threads, cores;
    bool found = find_oversubscription(trace, &threads, &cores);
    TEXT_PRINT(finding->message,
               "The metrics are in doubt: %zu %s shared %zu core%s of a node, so they took turns. "
               "Record again with a core for each.",
               threads, hybrid ? "threads" : "ranks", cores, plural(cores));
    return found;
}

static void propose_doubt(struct diagnosis *diagnosis, unsigned changes,
                          const struct finding *described)
{
    struct finding *finding =
        &candidate_add(diagnosis, (struct scenario){changes}, FROM_RECORDED)->finding;
    finding->always_shown = true;
    TEXT_PRINT(finding->message, "%s", described->message);
}

void propose_recorder_overhead(struct diagnosis *diagnosis)
{
    struct finding doubt;
    double calls = diagnosis->context->traits.own_recording ? diagnosis->evidence->counts.calls : 0;
    if (describe_recorder_overhead(diagnosis->run, calls, events_span_s(diagnosis->run->values),
                                   &doubt))
        propose_doubt(diagnosis, CHANGE_RECORDER, &doubt);
}

void propose_oversubscription(struct diagnosis *diagnosis)
{
    struct finding doubt;
    if (describe_oversubscription(diagnosis->context->trace, diagnosis->context->traits.hybrid,
                                  &doubt))
        propose_doubt(diagnosis, CHANGE_NOISE | CHANGE_OVERSUBSCRIPTION, &doubt);
}

/* Polls are left out of the calls, as most of them fail and only fill a wait. */
void findings_doubt_totals(const struct trace *trace, struct run *run)
{
    struct finding doubt;
    double calls = 0;
    for (size_t i = 0; i < trace->totals->calls.count; i++)
        if (totals_call_is_in_window(trace, i) && trace->routines.items[i].role != ROLE_POLL)
            calls += trace->totals->calls.items[i].count;
    if (describe_recorder_overhead(run, calls, run->values[METRIC_RUNTIME], &doubt))
        lines_add(&run->notes, "%s", doubt.message);
    if (describe_oversubscription(trace, false, &doubt))
        lines_add(&run->notes, "%s", doubt.message);
}
