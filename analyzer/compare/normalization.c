/* Makes the two sides of a comparison comparable. They must have been analyzed with the same
 * options, and their scalabilities get the same reference size and the same kind of scaling. */
#include "analyzer/compare/comparison.h"

#include "analyzer/metrics/scaling.h"

/* Gathers the options of both sides in the old one, where equal ones count once. */
static bool check_options(struct result_set *old, const struct result_set *fresh,
                          struct error *error)
{
    for (size_t i = 0; i < fresh->options.count; i++)
        names_add(&old->options, names_text(&fresh->options, i));
    if (old->options.count == 1)
        return true;
    const char *first = names_text(&old->options, 0), *other = names_text(&old->options, 1);
    return FAIL(error, "metrics computed with %s cannot be compared with those computed with %s",
                *first ? first : "the default options", *other ? other : "the default options");
}

/* The mean of the runs of that size, so that their order does not matter. */
static struct outcome mean_of_size(const struct result_set *set, const struct outcome *like)
{
    struct outcome mean = {0};
    double count = 0;
    FOR_EACH (const struct outcome, run, set) {
        if (!same_size(run, like))
            continue;
        count++;
        mean.partial |= run->partial;
        for (size_t i = 0; i < METRIC_COUNT; i++)
            mean.values[i] += (run->values[i] - mean.values[i]) / count;
    }
    return mean;
}

/* Computes the scalabilities anew, against the mean of the runs of the reference's size. Runs from
 * separate JSON files may cover different iterations, and then their totals cannot be compared. */
static void relate(struct result_set *set, const struct outcome *reference, enum scaling scaling)
{
    struct outcome mean = reference ? mean_of_size(set, reference) : (struct outcome){0};
    set->reference = reference;
    FOR_EACH (struct outcome, outcome, set) {
        const struct outcome *base = reference ? &mean : outcome;
        struct run runs[2];
        run_init(&runs[0], "");
        run_init(&runs[1], "");
        memcpy(runs[0].values, base->values, sizeof base->values);
        memcpy(runs[1].values, outcome->values, sizeof outcome->values);
        runs[1].partial = outcome != base &&
                          (outcome->partial || base->partial || iterations_differ(base, outcome));
        runs[1].workload = scaling_workload(scaling, base->values, outcome->values);
        scaling_relate(&runs[1], &runs[0]);
        memcpy(outcome->values, runs[1].values, sizeof outcome->values);
        run_free(&runs[0]);
        run_free(&runs[1]);
    }
}

bool result_sets_normalize(struct result_set *old, struct result_set *fresh, enum scaling scaling,
                           struct error *error)
{
    const struct outcome *smallest = NULL;
    FOR_EACH (const struct outcome, run, old) {
        double threads = run->values[METRIC_THREADS];
        if (result_set_first_of_size(fresh, run) &&
            (!smallest || threads < smallest->values[METRIC_THREADS]))
            smallest = run;
    }
    bool guesses = scaling == SCALING_AUTO && smallest;
    FOR_EACH (const struct outcome, run, old)
        if (guesses && !run->partial)
            scaling = scaling_weigh(scaling, smallest->values, run->values);
    /* With only one size there is no reference, or the scatter of repeated runs would show as
     * scalability. */
    bool lone = !smallest || (result_set_has_one_size(old) && result_set_has_one_size(fresh));
    relate(old, lone ? NULL : smallest, scaling);
    relate(fresh, lone ? NULL : result_set_first_of_size(fresh, smallest), scaling);
    return check_options(old, fresh, error);
}
