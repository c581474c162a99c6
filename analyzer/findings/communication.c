/* The findings about the time that calls take once nothing holds them up. */
#include "analyzer/findings/candidates.h"
#include "common/quantity.h"
#include "common/text.h"

#include <inttypes.h>

/* Adds a candidate whose fix removes the share `removed` of a category's time. Its finding names
 * the call with most of that time. NULL if what it removes, summed over all ranks, is less than
 * NOTABLE_SHARE of the runtime. */
static struct finding *propose(struct diagnosis *diagnosis, enum cost_category category,
                               enum scenario_change change, double removed)
{
    const struct trace *trace = diagnosis->context->trace;
    if (removed * diagnosis->evidence->total_ns[category] < notable_ns(diagnosis))
        return NULL;
    enum saving_from from =
        change & diagnosis->evidence->baseline.changes ? FROM_RECORDED : FROM_BASELINE;
    struct finding *finding = &candidate_add(diagnosis, (struct scenario){change}, from)->finding;
    place_id place = time_by_key_largest(&diagnosis->evidence->costs[category]).a;
    TEXT_PRINT(finding->location, "%s", place_text(trace, place).text);
    TEXT_PRINT(finding->subject, "%s", names_text(&trace->routine_names, place_routine(place)));
    return finding;
}

static double percent_of_run(const struct diagnosis *diagnosis, enum cost_category category)
{
    const double *values = diagnosis->run->values;
    return diagnosis->evidence->total_ns[category] / 1e7 / values[METRIC_RANKS] /
           values[METRIC_REPLAYED];
}

void propose_small_messages(struct diagnosis *diagnosis)
{
    const struct evidence *evidence = diagnosis->evidence;
    double count = evidence->sends[LARGE].count + evidence->sends[SMALL].count,
           bytes = evidence->sends[LARGE].bytes + evidence->sends[SMALL].bytes;
    struct finding *finding = evidence->sends[SMALL].count >= 10
                                  ? propose(diagnosis, COST_SMALL, CHANGE_SMALL, 0.9)
                                  : NULL;
    if (finding)
        TEXT_PRINT(finding->message,
                   "Messages under %d KiB are %.0f%% of the sends and carry %.0f%% of the bytes, "
                   "but take %.0f%% of the time that messages take, above all at %s. Pack them "
                   "into larger ones. The saving assumes one message in place of ten.",
                   SMALL_MESSAGE_BYTES / 1024, 100 * evidence->sends[SMALL].count / count,
                   bytes > 0 ? 100 * evidence->sends[SMALL].bytes / bytes : 0,
                   100 * evidence->sends[SMALL].time_ns /
                       (evidence->sends[LARGE].time_ns + evidence->sends[SMALL].time_ns),
                   finding->location);
}

void propose_transfer(struct diagnosis *diagnosis)
{
    const struct evidence *evidence = diagnosis->evidence;
    struct finding *finding =
        evidence->sends[LARGE].count > 0 ? propose(diagnosis, COST_LARGE, CHANGE_LARGE, 0.5) : NULL;
    if (finding)
        TEXT_PRINT(finding->message,
                   "Moving %.0f messages of %s on average takes %.1f%% of the ranks' time, above "
                   "all at %s. Send less, or compute meanwhile. The saving assumes that half of "
                   "this time goes away.",
                   evidence->sends[LARGE].count,
                   quantity_size(evidence->sends[LARGE].bytes / evidence->sends[LARGE].count).text,
                   percent_of_run(diagnosis, COST_LARGE), finding->location);
}

void propose_collective_cost(struct diagnosis *diagnosis)
{
    struct finding *finding = propose(diagnosis, COST_COLLECTIVES, CHANGE_COLLECTIVES, 0.5);
    if (finding)
        TEXT_PRINT(
            finding->message,
            "Collectives take %.1f%% of the ranks' time after all members have arrived, above all "
            "at %s. Merge them or call them less often. The saving assumes half as many calls.",
            percent_of_run(diagnosis, COST_COLLECTIVES), finding->location);
}

/* Where ranks share cores, late exits only show that they took turns. */
void propose_late_exit(struct diagnosis *diagnosis)
{
    struct finding *finding = diagnosis->run->findings->oversubscribed
                                  ? NULL
                                  : propose(diagnosis, COST_LATE_EXITS, CHANGE_LATE_EXITS, 1);
    struct keyed_time worst = time_by_key_largest(&diagnosis->evidence->costs[COST_LATE_EXITS]);
    if (finding)
        TEXT_PRINT(
            finding->message,
            "Ranks leave %s long after all have arrived: %" PRIu64
            " time%s, by %s on average, which its size does not explain. That points at the MPI "
            "library or the system: try another algorithm or library, and bind the ranks.",
            finding->location, worst.count, plural(worst.count),
            quantity_time(worst.time_ns / 1e9 / (double)worst.count).text);
}

void propose_io(struct diagnosis *diagnosis)
{
    struct finding *finding = propose(diagnosis, COST_IO, CHANGE_IO, 1);
    if (finding)
        TEXT_PRINT(finding->message,
                   "File calls take %.1f%% of the ranks' time, above all at %s. Write less, or in "
                   "the background. The saving assumes that all of this time goes away.",
                   percent_of_run(diagnosis, COST_IO), finding->location);
}
