#include "analyzer/findings/slow_cores.h"

/* A pool with few samples gets the pace of the rank's whole run. NAN if that has few as well. */
static double pace_of(const struct evidence *evidence, size_t rank, size_t pool)
{
    enum { LEAST_SAMPLES_IN_POOL = 3, LEAST_SAMPLES_IN_ALL = 10 };
    const struct rank_work *work = work_in(evidence, rank, pool);
    if (work->paced_samples < LEAST_SAMPLES_IN_POOL)
        work = work_in(evidence, rank, evidence->labels);
    return work_in(evidence, rank, evidence->labels)->paced_samples < LEAST_SAMPLES_IN_ALL
               ? NAN
               : work->paces / work->paced_samples;
}

/* As a share of the average rank's time. */
static double slowness(const struct core_paces *paces, const struct evidence *evidence, size_t rank,
                       size_t pool)
{
    double ratio = pace_of(evidence, rank, pool) / paces->means[pool];
    return isfinite(ratio) ? ratio - 1 : 0;
}

/* Fits the ranks' times to their paces, in all common phases but the most uneven, which is the one
 * in question. Code that waits on a clock or a disk does not follow them. */
static bool times_follow(const struct core_paces *paces, const struct replay_context *context,
                         const struct evidence *evidence)
{
    size_t ranks = context->trace->ranks.count, worst = 1;
    double products = 0, squares = 0, fitted_ns = 0;
    for (size_t pool = 1; pool < evidence->labels; pool++)
        if (evidence->most_ns[pool] - evidence->average_ns[pool] >
            evidence->most_ns[worst] - evidence->average_ns[worst])
            worst = pool;
    for (size_t pool = 1; pool < evidence->labels; pool++) {
        if (pool == worst || !context->traits.pools[pool] || context->traits.by_visits >> pool & 1)
            continue;
        fitted_ns += evidence->average_ns[pool];
        for (size_t rank = 0; rank < ranks; rank++) {
            double slow = runs_in(context, rank, pool) ? slowness(paces, evidence, rank, pool) : 0;
            products +=
                slow * (work_in(evidence, rank, pool)->work_ns - evidence->average_ns[pool]);
            squares += slow * slow * evidence->average_ns[pool];
        }
    }
    const double least_share = 0.05, least_difference = 0.02, least_response = 0.15;
    return fitted_ns > least_share * evidence->average_ns[evidence->labels] &&
           squares > least_difference * least_difference * fitted_ns &&
           products > least_response * squares;
}

struct core_paces core_paces_of(const struct replay_context *context,
                                const struct evidence *evidence)
{
    struct core_paces paces = {0};
    for (size_t pool = 0; pool < evidence->labels; pool++) {
        double sum = 0, count = 0;
        for (size_t rank = 0; rank < context->trace->ranks.count; rank++) {
            double pace = runs_in(context, rank, pool) ? pace_of(evidence, rank, pool) : NAN;
            sum += isnan(pace) ? 0 : pace;
            count += !isnan(pace);
        }
        paces.means[pool] = count > 0 ? sum / count : NAN;
        paces.are_known |= count > 1;
    }
    paces.matter = paces.are_known && times_follow(&paces, context, evidence);
    return paces;
}

double slow_core_ns(const struct core_paces *paces, const struct evidence *evidence, size_t rank,
                    uint32_t pools)
{
    double sum_ns = 0;
    for (size_t pool = 0; pool < evidence->labels; pool++)
        if (pools >> pool & 1 || pools >> evidence->labels)
            sum_ns += slowness(paces, evidence, rank, pool) * evidence->average_ns[pool];
    return sum_ns;
}
