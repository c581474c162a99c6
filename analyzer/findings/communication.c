/* The findings about the time that calls take once nothing holds them up. */
#include "analyzer/findings/candidates.h"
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

/* Names the call with most of the category's time. False if what the fix removes, summed over all
 * ranks, is less than NOTABLE_SHARE of the runtime. */
static bool locate(const struct diagnosis *diagnosis, const struct fix *fix,
                   struct finding *finding)
{
    const struct trace *trace = diagnosis->context->trace;
    place_id place = time_by_key_largest(&diagnosis->evidence->costs[fix->category]).a;
    TEXT_PRINT(finding->location, "%s", place_text(trace, place).text);
    TEXT_PRINT(finding->subject, "%s", names_text(&trace->routine_names, place_routine(place)));
    return fix->removed * evidence_total_ns(diagnosis->evidence, fix->category) >=
           notable_ns(diagnosis);
}

static double percent_of_run(const struct diagnosis *diagnosis, enum cost_category category)
{
    const double *values = diagnosis->run->values;
    return evidence_total_ns(diagnosis->evidence, category) / 1e7 / values[METRIC_RANKS] /
           values[METRIC_REPLAYED];
}

static bool describe_small_messages(const struct diagnosis *diagnosis, struct candidate *candidate)
{
    const struct volume *sends = diagnosis->evidence->counts.sends;
    struct finding *finding = &candidate->finding;
    double count = sends[LARGE].count + sends[SMALL].count,
           bytes = sends[LARGE].bytes + sends[SMALL].bytes,
           small_ns = evidence_total_ns(diagnosis->evidence, COST_SMALL);
    if (!locate(diagnosis, &small_messages, finding))
        return false;
    TEXT_PRINT(finding->message,
               "Messages under %d KiB are %.0f%% of the sends and carry %.0f%% of the bytes, "
               "but take %.0f%% of the time that messages take, above all at %s. Pack them "
               "into larger ones. The saving assumes one message in place of ten.",
               SMALL_MESSAGE_BYTES / 1024, 100 * sends[SMALL].count / count,
               bytes > 0 ? 100 * sends[SMALL].bytes / bytes : 0,
               100 * small_ns / (evidence_total_ns(diagnosis->evidence, COST_LARGE) + small_ns),
               finding->location);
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
    if (!locate(diagnosis, &transfer, finding))
        return false;
    TEXT_PRINT(finding->message,
               "Moving %.0f messages of %s on average takes %.1f%% of the ranks' time, above "
               "all at %s. Send less, or compute meanwhile. The saving assumes that half of "
               "this time goes away.",
               large->count, quantity_size(large->bytes / large->count).text,
               percent_of_run(diagnosis, COST_LARGE), finding->location);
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
    if (!locate(diagnosis, &collective_cost, finding))
        return false;
    TEXT_PRINT(
        finding->message,
        "Collectives take %.1f%% of the ranks' time after all members have arrived, above all "
        "at %s. Merge them or call them less often. The saving assumes half as many calls.",
        percent_of_run(diagnosis, COST_COLLECTIVES), finding->location);
    return true;
}

void propose_collective_cost(struct diagnosis *diagnosis)
{
    propose(diagnosis, &collective_cost, describe_collective_cost);
}

static bool describe_late_exit(const struct diagnosis *diagnosis, struct candidate *candidate)
{
    struct finding *finding = &candidate->finding;
    struct keyed_time worst = time_by_key_largest(&diagnosis->evidence->costs[COST_LATE_EXITS]);
    if (!locate(diagnosis, &late_exit, finding))
        return false;
    TEXT_PRINT(finding->message,
               "Ranks leave %s long after all have arrived: %" PRIu64
               " time%s, by %s on average, which its size does not explain. That points at the MPI "
               "library or the system: try another algorithm or library, and bind the ranks.",
               finding->location, worst.count, plural(worst.count),
               quantity_time((double)worst.time_ns / 1e9 / (double)worst.count).text);
    return true;
}

/* Where ranks share cores, late exits only show that they took turns. */
void propose_late_exit(struct diagnosis *diagnosis)
{
    if (!diagnosis->run->findings->oversubscribed)
        propose(diagnosis, &late_exit, describe_late_exit);
}

static bool describe_io(const struct diagnosis *diagnosis, struct candidate *candidate)
{
    struct finding *finding = &candidate->finding;
    if (!locate(diagnosis, &io, finding))
        return false;
    TEXT_PRINT(finding->message,
               "File calls take %.1f%% of the ranks' time, above all at %s. Write less, or in "
               "the background. The saving assumes that all of this time goes away.",
               percent_of_run(diagnosis, COST_IO), finding->location);
    return true;
}

void propose_io(struct diagnosis *diagnosis)
{
    propose(diagnosis, &io, describe_io);
}
