/* The findings about the time that calls take once nothing holds them up. */
#include "analyzer/findings/culprits.h"
#include "common/quantity.h"
#include "common/text.h"

#include <inttypes.h>

/* A fix that removes a share of a category's time. */
struct fix {
    enum cost_category category;
    enum scenario_change change;
    double removed;
};

static const struct fix small_messages = {COST_SMALL, CHANGE_SMALL, 0.9},
                        transfer = {COST_LARGE, CHANGE_LARGE, 0.5},
                        collective_cost = {COST_COLLECTIVES, CHANGE_COLLECTIVES, 0.5},
                        late_exit = {COST_LATE_EXITS, CHANGE_LATE_EXITS, 1},
                        io = {COST_IO, CHANGE_IO, 1};

/* Adds a candidate, unless the calls are too short for the fix to be notable. */
static void propose(struct diagnosis *diagnosis, const struct fix *fix,
                    bool (*conclude)(const struct diagnosis *, struct candidate *))
{
    enum saving_from from =
        fix->change & diagnosis->baseline.changes ? FROM_RECORDED : FROM_BASELINE;
    if (fix->removed * diagnosis->evidence->counts.most_ns[fix->category] >= notable_ns(diagnosis))
        candidate_add(diagnosis, (struct scenario){fix->change}, from)->conclude = conclude;
}

/* Names the function and the call with most of the category's time. False if what the fix removes,
 * summed over all ranks, is less than NOTABLE_SHARE of the runtime. */
static bool locate(const struct diagnosis *diagnosis, const struct fix *fix,
                   struct finding *finding, struct place_text *call)
{
    const struct trace *trace = diagnosis->context->trace;
    if (fix->removed * evidence_total_ns(diagnosis->evidence, fix->category) <
        notable_ns(diagnosis))
        return false;
    *call = call_text(
        trace, blame_calls(trace, &diagnosis->evidence->costs[fix->category], finding), finding);
    return true;
}

static void blame_by_amount(const struct diagnosis *diagnosis, struct finding *finding,
                            enum rank_amount amount)
{
    blame_ranks_with_most(diagnosis, finding, &diagnosis->evidence->amounts[0][amount],
                          RANK_AMOUNTS);
}

static double percent_of_run(const struct diagnosis *diagnosis, enum cost_category category)
{
    const double *values = diagnosis->run->values;
    return evidence_total_ns(diagnosis->evidence, category) / 1e7 / values[METRIC_RANKS] /
           values[METRIC_REPLAYED];
}

static bool describe_small_messages(const struct diagnosis *diagnosis, struct candidate *candidate)
{
    const struct volume *small = &diagnosis->evidence->counts.sends[SMALL];
    struct finding *finding = &candidate->finding;
    struct place_text call;
    if (!locate(diagnosis, &small_messages, finding, &call))
        return false;
    blame_by_amount(diagnosis, finding, SMALL_SENDS);
    finding_say(finding,
                "The ranks send %.0f messages of only %s on average, which take %.0f%% of their "
                "time, above all at %s. Pack them into larger ones. The saving assumes one message "
                "in place of ten.",
                small->count, quantity_size(small->bytes / small->count).text,
                percent_of_run(diagnosis, COST_SMALL), call.text);
    return true;
}

void propose_small_messages(struct diagnosis *diagnosis)
{
    if (diagnosis->evidence->counts.sends[SMALL].count >= 10)
        propose(diagnosis, &small_messages, describe_small_messages);
}

static bool describe_transfer(const struct diagnosis *diagnosis, struct candidate *candidate)
{
    const struct volume *large = &diagnosis->evidence->counts.sends[LARGE];
    struct finding *finding = &candidate->finding;
    struct place_text call;
    if (!locate(diagnosis, &transfer, finding, &call))
        return false;
    blame_by_amount(diagnosis, finding, LARGE_BYTES);
    TEXT_PRINT(finding->message,
               "Moving %.0f messages of %s on average takes %.1f%% of the ranks' time, above "
               "all at %s. Send less, or compute meanwhile. The saving assumes that half of "
               "this time goes away.",
               large->count, quantity_size(large->bytes / large->count).text,
               percent_of_run(diagnosis, COST_LARGE), call.text);
    return true;
}

void propose_transfer(struct diagnosis *diagnosis)
{
    if (diagnosis->evidence->counts.sends[LARGE].count > 0)
        propose(diagnosis, &transfer, describe_transfer);
}

static bool describe_collective_cost(const struct diagnosis *diagnosis, struct candidate *candidate)
{
    struct finding *finding = &candidate->finding;
    struct place_text call;
    if (!locate(diagnosis, &collective_cost, finding, &call))
        return false;
    blame_all_ranks(diagnosis, finding);
    TEXT_PRINT(
        finding->message,
        "Collectives take %.1f%% of the ranks' time after all members have arrived, above all "
        "at %s. Merge them or call them less often. The saving assumes half as many calls.",
        percent_of_run(diagnosis, COST_COLLECTIVES), call.text);
    return true;
}

void propose_collective_cost(struct diagnosis *diagnosis)
{
    propose(diagnosis, &collective_cost, describe_collective_cost);
}

static bool describe_late_exit(const struct diagnosis *diagnosis, struct candidate *candidate)
{
    struct finding *finding = &candidate->finding;
    const struct trace *trace = diagnosis->context->trace;
    struct place_text call;
    if (!locate(diagnosis, &late_exit, finding, &call))
        return false;
    double *late_ns = allocate(trace->ranks.count, sizeof *late_ns);
    uint64_t count = 0;
    FOR_EACH (const struct keyed_time, late, &diagnosis->evidence->costs[COST_LATE_EXITS]) {
        late_ns[late->b] += (double)late->time_ns;
        count += late->count;
    }
    blame_ranks_with_most(diagnosis, finding, late_ns, 1);
    free(late_ns);
    finding_say(
        finding,
        "Collectives end long after all ranks have arrived, which their size does not explain: "
        "%" PRIu64 " time%s, by %s on average, above all on %s at %s. That points at the MPI "
        "library or the system: try another algorithm or library%s.",
        count, plural(count),
        quantity_time(evidence_total_ns(diagnosis->evidence, COST_LATE_EXITS) / 1e9 / (double)count)
            .text,
        ranks_text(diagnosis, finding).text, call.text,
        diagnosis->disturbance.are_bound ? "" : ", and see that each rank is bound to a core");
    return true;
}

/* Where ranks share cores, late exits only show that they took turns. */
void propose_late_exit(struct diagnosis *diagnosis)
{
    if (!shares_cores(&diagnosis->disturbance))
        propose(diagnosis, &late_exit, describe_late_exit);
}

static bool describe_io(const struct diagnosis *diagnosis, struct candidate *candidate)
{
    struct finding *finding = &candidate->finding;
    struct place_text call;
    if (!locate(diagnosis, &io, finding, &call))
        return false;
    blame_by_amount(diagnosis, finding, FILE_TIME);
    bool is_of_few = 2 * finding->rank_count <= diagnosis->context->trace->ranks.count;
    finding_say(finding, "File calls take %.1f%% of the ranks' time, above all ",
                percent_of_run(diagnosis, COST_IO));
    if (is_of_few)
        finding_say(finding, "on %s ", ranks_text(diagnosis, finding).text);
    finding_say(finding,
                "at %s. Read or write less, or less often; use a binary format%s; or do it in the "
                "background. The saving assumes that all of this time goes away.",
                call.text, is_of_few ? "; have all ranks take part, as with MPI-IO" : "");
    return true;
}

void propose_io(struct diagnosis *diagnosis)
{
    propose(diagnosis, &io, describe_io);
}
