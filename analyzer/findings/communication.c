#include "analyzer/findings/candidates.h"
#include "common/quantity.h"
#include "common/text.h"

#include <inttypes.h>

/* NULL if even all ranks' time in the symptom would not be notable. Sets the location. */
static struct finding *propose(struct trials *trials, enum symptom symptom, const char *kind,
                               enum cure cure, double removed)
{
    const struct trace *trace = trials->patient->trace;
    if (removed * trials->evidence->total_ns[symptom] < trials_notable_ns(trials))
        return NULL;
    struct finding *finding = &trials_add(trials, kind, cure, cure == CURE_LATE_EXITS)->finding;
    place_id place = time_by_key_largest(&trials->evidence->accounts[symptom]).a;
    TEXT_PRINT(finding->location, "%s", place_text(trace, place).text);
    TEXT_PRINT(finding->subject, "%s", names_text(&trace->routine_names, place_routine(place)));
    return finding;
}

static double percent_of_run(const struct trials *trials, enum symptom symptom)
{
    const double *values = trials->patient->run->values;
    return trials->evidence->total_ns[symptom] / 1e7 / values[METRIC_RANKS] /
           values[METRIC_REPLAYED];
}

static void propose_messages(struct trials *trials)
{
    enum { MANY = 10 };
    const struct evidence *evidence = trials->evidence;
    double count = evidence->sends[0].count + evidence->sends[1].count,
           bytes = evidence->sends[0].bytes + evidence->sends[1].bytes;
    struct finding *finding =
        evidence->sends[1].count >= MANY
            ? propose(trials, SYMPTOM_SMALL, "small_messages", CURE_SMALL, 0.9)
            : NULL;
    if (finding)
        TEXT_PRINT(finding->message,
                   "Messages under %d KiB are %.0f%% of the sends and carry %.0f%% of the bytes, "
                   "but take %.0f%% of the time that messages take, above all at %s. Pack them: "
                   "the saving is for ten in one.",
                   SMALL_MESSAGE_BYTES / 1024, 100 * evidence->sends[1].count / count,
                   bytes > 0 ? 100 * evidence->sends[1].bytes / bytes : 0,
                   100 * evidence->sends[1].time_ns /
                       (evidence->sends[0].time_ns + evidence->sends[1].time_ns),
                   finding->location);
    if (evidence->sends[0].count > 0 &&
        (finding = propose(trials, SYMPTOM_LARGE, "transfer", CURE_LARGE, 0.5)))
        TEXT_PRINT(finding->message,
                   "Moving %.0f messages of %s on average takes %.1f%% of the ranks' time, above "
                   "all at %s. Send less, or compute meanwhile: the saving is for half the time.",
                   evidence->sends[0].count,
                   quantity_size(evidence->sends[0].bytes / evidence->sends[0].count).text,
                   percent_of_run(trials, SYMPTOM_LARGE), finding->location);
}

static void propose_collectives(struct trials *trials)
{
    struct finding *finding =
        propose(trials, SYMPTOM_COLLECTIVES, "collective_cost", CURE_COLLECTIVES, 0.5);
    if (finding)
        TEXT_PRINT(
            finding->message,
            "Collectives take %.1f%% of the ranks' time after all members have arrived, above all "
            "at %s. Merge them or call them less often: the saving is for half as many.",
            percent_of_run(trials, SYMPTOM_COLLECTIVES), finding->location);
    if (trials->patient->run->findings->crowded ||
        !(finding = propose(trials, SYMPTOM_LATE_EXITS, "late_exit", CURE_LATE_EXITS, 1)))
        return;
    struct keyed_time worst = time_by_key_largest(&trials->evidence->accounts[SYMPTOM_LATE_EXITS]);
    TEXT_PRINT(finding->message,
               "Ranks leave %s long after all have arrived: %" PRIu64
               " time%s, by %s on average, which its size does not explain. That points at the MPI "
               "library or the system: try another algorithm or library, and bind the ranks.",
               finding->location, worst.count, plural(worst.count),
               quantity_time(worst.time_ns / 1e9 / (double)worst.count).text);
}

void propose_communication(struct trials *trials)
{
    propose_messages(trials);
    propose_collectives(trials);
    struct finding *finding = propose(trials, SYMPTOM_IO, "io", CURE_IO, 1);
    if (finding)
        TEXT_PRINT(finding->message,
                   "File calls take %.1f%% of the ranks' time, above all at %s. Write less, or in "
                   "the background: the saving is for all of it.",
                   percent_of_run(trials, SYMPTOM_IO), finding->location);
}
