#include "analyzer/metrics/formula_gaps.h"

#include "common/formula_files.h"
#include "common/text.h"

#include <math.h>

const char *set_of_metric(enum metric metric)
{
    static const char *const sets[METRIC_COUNT] = {
        [METRIC_FLOP] = "flops",           [METRIC_VECTORIZATION] = "flops",
        [METRIC_MEMORY_TRAFFIC] = "cache", [METRIC_RETIRING] = "topdown",
        [METRIC_FRONT_END] = "topdown",    [METRIC_BAD_SPECULATION] = "topdown",
        [METRIC_BACK_END] = "topdown"};
    return sets[metric] ? sets[metric] : "";
}

/* What the recorder said of the set, or NULL. Merged runs have a line each. */
static const char *recorders_reason(const struct run *run, const char *set)
{
    char start[64];
    TEXT_PRINT(start, SET_FAILURE ": ", set);
    const char *found = strstr(run->why_no_counters, start);
    return found ? found + strlen(start) : NULL;
}

static void explain(struct run *run, enum metric metric, const char *processor,
                    const struct formula_gap *gap)
{
    char asked[64], reason[512];
    TEXT_PRINT(asked, FACT_ASKED "%s", set_of_metric(metric));
    const char *recorders = recorders_reason(run, set_of_metric(metric));
    if (!processor_matches(processor, asked) && !*gap->elsewhere && !gap->miscounted)
        return;
    if (gap->miscounted)
        TEXT_PRINT(reason, "%s", gap->miscounted);
    else if (recorders)
        TEXT_PRINT(reason, "%.*s", (int)strcspn(recorders, "\n"), recorders);
    else if (*gap->stated)
        TEXT_PRINT(reason, "%s", gap->stated);
    else if (processor_matches(processor, PROCESSOR_UNNAMED))
        TEXT_PRINT(reason,
                   "the formula in %s needs to know the processor, and the trace does not name it "
                   "(set " PROCESSOR_VARIABLE ")",
                   gap->elsewhere);
    else if (*gap->failure)
        TEXT_PRINT(reason, "its formula %s", gap->failure);
    else
        TEXT_PRINT(reason, "no formula file gives it for %.*s", (int)strcspn(processor, " "),
                   processor);
    run_withhold(run, metric, reason);
}

void formula_gaps_explain(struct run *run, const char *processor,
                          const struct formula_gap gaps[METRIC_COUNT])
{
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        if (metric_table[metric].has_formula && isnan(run->values[metric]))
            explain(run, metric, processor, &gaps[metric]);
    const char *no_flop = run->reasons[METRIC_FLOP],
               *no_traffic = run->reasons[METRIC_MEMORY_TRAFFIC];
    if (no_flop)
        run_withhold(run, METRIC_FLOP_RATE, no_flop);
    if (no_traffic || (no_flop && !isnan(run->values[METRIC_MEMORY_TRAFFIC])))
        run_withhold(run, METRIC_INTENSITY, no_traffic ? no_traffic : no_flop);
}
