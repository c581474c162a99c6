#include "analyzer/study/shares.h"

#include "common/text.h"

struct balance balance_new(const struct trace *trace, const struct phases *phases)
{
    struct balance balance = {trace, phases, phases ? phases->count + 1 : 1};
    for (size_t label = 1; label < balance.pool_count; label++)
        balance.pools[label] = phase_is_common(trace, phases, label) ? (uint8_t)label : 0;
    balance.work = allocate(trace->ranks.count * balance.pool_count, sizeof *balance.work);
    return balance;
}

void balance_forget(struct balance *balance, size_t first_rank, size_t end_rank)
{
    memset(balance_work(balance, first_rank, 0), 0,
           (end_rank - first_rank) * balance->pool_count * sizeof *balance->work);
}

/* The time in which all ranks would finish the pool together. With instruction counts each rank's
 * speed is known, and without them all are taken to be equally fast. */
static double target_ns(const struct balance *balance, size_t pool)
{
    double time_ns = 0, instructions = 0, speed = 0, ranks = 0;
    bool counted = true;
    for (size_t rank = 0; rank < balance->trace->ranks.count; rank++) {
        const struct pool_work *work = balance_work(balance, rank, pool);
        if (pool ? !work->bursts : !rank_is_present(balance->trace, rank))
            continue;
        counted &= work->instructions > 0;
        time_ns += work->time_ns;
        instructions += work->instructions;
        speed += work->instructions / work->time_ns;
        ranks++;
    }
    return counted ? instructions / speed : time_ns / ranks;
}

static void even_out(struct balance *balance, size_t pool, struct simulation_result *result)
{
    double goal_ns = target_ns(balance, pool);
    bool grows = !pool || !phase_differs_in_visits(balance->trace, balance->phases, pool);
    struct phase_share uneven = {(uint32_t)pool, .target_s = goal_ns / 1e9};
    for (size_t rank = 0; rank < balance->trace->ranks.count; rank++) {
        struct pool_work *work = balance_work(balance, rank, pool);
        struct rank_share *share = &result->shares.items[rank];
        /* In the pool of the rest it is not known where much more work would go. */
        bool fits_in_waits = !pool && balance->phases && goal_ns > 2 * work->time_ns;
        work->change = fits_in_waits ? (struct balancing){1, 0}
                       : pool || work->time_ns == 0
                           ? balancing_to(grows ? goal_ns : fmin(goal_ns, work->time_ns),
                                          work->time_ns, work->bursts)
                           : (struct balancing){goal_ns / work->time_ns, 0};
        work->lacking_ns = goal_ns - work->time_ns;
        share->time_s += work->time_ns / 1e9;
        share->instructions += work->instructions;
        share->balanced_s += work->time_ns > 0 ? goal_ns / 1e9 : 0;
        if (work->time_ns / 1e9 > uneven.time_s) {
            uneven.time_s = work->time_ns / 1e9;
            uneven.rank = rank;
        }
    }
    for (size_t rank = 0; rank < balance->trace->ranks.count; rank++)
        balance_work(balance, rank, pool)->lead_ns =
            1e9 * uneven.time_s - balance_work(balance, rank, pool)->time_ns;
    if (!pool || !(uneven.time_s > 0) || uneven.time_s < 1.05 * uneven.target_s)
        return;
    TEXT_PRINT(uneven.name, "%s", balance->phases->items[pool - 1].name);
    ARRAY_PUSH(&result->phases, uneven);
}

/* Without instruction counts all ranks are taken to have equal work now, so that their times show
 * their speeds. If some rank has no work at all, all are taken to be equally fast. */
void balance_choose(struct balance *balance, struct simulation_result *result)
{
    const struct trace *trace = balance->trace;
    ARRAY_EXTEND(&result->shares, trace->ranks.count);
    for (size_t pool = 0; pool < balance->pool_count; pool++)
        if (balance->pools[pool] == pool)
            even_out(balance, pool, result);
    result->shares_by_instructions = true;
    for (size_t rank = 0; rank < trace->ranks.count; rank++) {
        struct rank_share *share = &result->shares.items[rank];
        if (!rank_is_present(trace, rank))
            share->time_s = NAN;
        result->shares_by_instructions &= isnan(share->time_s) || share->instructions > 0;
        result->some_idle |= share->time_s == 0;
    }
    double speeds = 0;
    FOR_EACH (struct rank_share, share, &result->shares) {
        share->share =
            isnan(share->time_s) ? NAN
            : result->some_idle
                ? 1
                : (result->shares_by_instructions ? share->instructions : 1) / share->time_s;
        speeds += isnan(share->share) ? 0 : share->share;
    }
    FOR_EACH (struct rank_share, share, &result->shares)
        share->share /= speeds;
}

/* The ranks that use a device have equal parts of it. */
static void share_by_devices(const struct trace *trace, struct simulation_result *result)
{
    struct map uses = {0}; /* (device, rank) */
    double *users = allocate(result->devices.count, sizeof *users);
    FOR_EACH (const struct device_stream, stream, &trace->devices.streams) {
        users[stream->device] += !map_get(&uses, stream->device, (uint64_t)stream->rank);
        map_put(&uses, stream->device, (uint64_t)stream->rank, 1);
    }
    for (size_t rank = 0; rank < trace->ranks.count; rank++)
        result->shares.items[rank] = trace->devices.ranks.items[rank].streams
                                         ? (struct rank_share){0}
                                         : (struct rank_share){.time_s = NAN, .share = NAN};
    FOR_EACH (const struct device_stream, stream, &trace->devices.streams) {
        struct map_entry *use = map_find(&uses, stream->device, (uint64_t)stream->rank);
        if (!use)
            continue;
        map_remove(&uses, use);
        const struct device_share *device = &result->devices.items[stream->device];
        struct rank_share *share = &result->shares.items[stream->rank];
        share->time_s += device->time_s / users[stream->device];
        share->balanced_s += device->time_s * device->factor / users[stream->device];
        share->share += device->share / users[stream->device];
    }
    map_free(&uses);
    free(users);
}

void balance_add_devices(struct balance *hosts, const struct device_time *devices,
                         const struct device_balance *balance, struct simulation_result *result)
{
    const struct trace *trace = hosts->trace;
    double most_s = 0;
    for (size_t i = 0; i < device_count(&trace->devices); i++) {
        struct device_share share = {devices[i].rank,
                                     .time_s = (double)devices[i].kernels.sum_ns / 1e9,
                                     balance->factors[i].kernels, balance->shares[i]};
        TEXT_PRINT(share.name, "%s", trace_text(trace, devices[i].name));
        TEXT_PRINT(share.model, "%s", trace_text(trace, devices[i].model));
        ARRAY_PUSH(&result->devices, share);
        most_s = fmax(most_s, share.time_s);
    }
    result->devices_are_unlike = balance->are_unlike;
    result->device_saving_s = balance->saving_ns / 1e9;
    bool is_mixed = false, devices_lead = most_s > 0;
    for (size_t rank = 0; rank < trace->ranks.count; rank++) {
        is_mixed |= rank_is_present(trace, rank) && !trace->devices.ranks.items[rank].streams;
        /* A host's time holds what waiting the replay cannot follow, and so gets a margin. */
        devices_lead &= !(result->shares.items[rank].time_s > 1.25 * most_s);
    }
    for (size_t i = 0; is_mixed && i < trace->ranks.count * hosts->pool_count; i++)
        hosts->work[i] = (struct pool_work){.change = {1, 0}};
    result->phases.count *= !is_mixed;
    result->shares_by_devices = is_mixed || devices_lead;
    if (result->shares_by_devices)
        share_by_devices(trace, result);
}
