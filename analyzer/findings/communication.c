/* The findings about the time that calls take once nothing holds them up. */
#include "analyzer/findings/culprits.h"
#include "common/quantity.h"
#include "common/text.h"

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
    place_id place = blame_calls(trace, &diagnosis->evidence->costs[fix->category], finding);
    *call = call_text(trace, place, finding);
    finding->exhibit.subject = (struct finding_subject){SUBJECT_CALL, .place = place};
    finding->exhibit.own_s = evidence_total_ns(diagnosis->evidence, fix->category) / 1e9 /
                             diagnosis->run->values[METRIC_RANKS];
    return true;
}

static void blame_by_amount(const struct diagnosis *diagnosis, struct finding *finding,
                            enum rank_amount amount, const char *label, enum unit unit)
{
    const double *amounts = &diagnosis->evidence->amounts[0][amount];
    blame_ranks_with_most(diagnosis, finding, amounts, RANK_AMOUNTS);
    exhibit_ranks(diagnosis, finding, label, unit, amounts, RANK_AMOUNTS);
}

/* Exhibits the category's time, and gives its share of that of the ranks. Call it after locate. */
static const char *exhibit_cost(const struct diagnosis *diagnosis, struct finding *finding,
                                enum cost_category category, const char *label, int decimals)
{
    const double *values = diagnosis->run->values;
    double total_ns = evidence_total_ns(diagnosis->evidence, category), there_ns = 0;
    FOR_EACH (const struct keyed_time, cost, &diagnosis->evidence->costs[category])
        there_ns += cost->a == finding->exhibit.subject.place ? (double)cost->time_ns : 0;
    /* The instance that is shown may be no longer than the whole cost at this call, give or take
     * 5%. Of the cost of collectives, each rank has about the same share. */
    finding->exhibit.subject.longest_ns =
        (int64_t)(1.05 * there_ns / (category == COST_COLLECTIVES ? values[METRIC_RANKS] : 1));
    EXHIBIT_TIME(finding, total_ns, "%s, over all ranks", label);
    EXHIBIT_TIME(finding, there_ns, "Of that, at this call of %s", finding->subject);
    return EXHIBIT_SHARE(finding, total_ns / 1e9 / values[METRIC_RANKS] / values[METRIC_REPLAYED],
                         decimals, "All of it, as a share of the ranks' time");
}

static bool describe_small_messages(const struct diagnosis *diagnosis, struct candidate *candidate)
{
    const struct volume *small = &diagnosis->evidence->counts.sends[SMALL];
    struct finding *finding = &candidate->finding;
    struct place_text call;
    if (!locate(diagnosis, &small_messages, finding, &call))
        return false;
    blame_by_amount(diagnosis, finding, SMALL_SENDS, "Small messages sent", UNIT_AMOUNT);
    finding->exhibit.table = SHOWS_SMALL_MESSAGES;
    const char *count = EXHIBIT_NUMBER(finding, small->count, 0, "Messages under %s",
                                       quantity_size(SMALL_MESSAGE_BYTES).text),
               *size = EXHIBIT_SIZE(finding, small->bytes / small->count, "Their average size");
    finding_say(finding,
                "The ranks send %s messages of only %s on average, which take %s of their "
                "time, above all at %s. Pack them into larger ones. The saving assumes one message "
                "in place of ten.",
                count, size,
                exhibit_cost(diagnosis, finding, COST_SMALL, "Their time without waiting", 0),
                call.text);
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
    blame_by_amount(diagnosis, finding, LARGE_BYTES, "Sent in large messages", UNIT_BYTES);
    finding->exhibit.table = SHOWS_LARGE_MESSAGES;
    const char *count = EXHIBIT_NUMBER(finding, large->count, 0, "Messages from %s",
                                       quantity_size(SMALL_MESSAGE_BYTES).text),
               *size = EXHIBIT_SIZE(finding, large->bytes / large->count, "Their average size");
    finding_say(finding,
                "Moving %s messages of %s on average takes %s of the ranks' time, above "
                "all at %s. Send less, or compute meanwhile. The saving assumes that half of "
                "this time goes away.",
                count, size,
                exhibit_cost(diagnosis, finding, COST_LARGE, "Their time without waiting", 1),
                call.text);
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
    finding_say(finding,
                "Collectives take %s of the ranks' time after all members have arrived, above all "
                "at %s. Merge them or call them less often. The saving assumes half as many calls.",
                exhibit_cost(diagnosis, finding, COST_COLLECTIVES,
                             "Time in collectives after all have arrived", 1),
                call.text);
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
    exhibit_ranks(diagnosis, finding, "Time in late exits", UNIT_SECONDS, late_ns, 1);
    free(late_ns);
    const char *times = EXHIBIT_NUMBER(finding, (double)count, 0, "Late exits"),
               *each = EXHIBIT_TIME(
                   finding, evidence_total_ns(diagnosis->evidence, COST_LATE_EXITS) / (double)count,
                   "Their average delay");
    exhibit_cost(diagnosis, finding, COST_LATE_EXITS, "Their delay", 1);
    finding_say(
        finding,
        "Collectives end long after all ranks have arrived, which their size does not explain: "
        "%s time%s, by %s on average, above all on %s at %s. That points at the MPI "
        "library or the system: try another algorithm or library%s.",
        times, plural(count), each, ranks_text(diagnosis, finding).text, call.text,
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
    blame_by_amount(diagnosis, finding, FILE_TIME, "Time in file calls", UNIT_SECONDS);
    finding->exhibit.table = SHOWS_FILES;
    bool is_of_few = 2 * finding->rank_count <= diagnosis->context->trace->ranks.count;
    finding_say(finding, "File calls take %s of the ranks' time, above all ",
                exhibit_cost(diagnosis, finding, COST_IO, "Time in file calls", 1));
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
