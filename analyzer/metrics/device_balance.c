#include "analyzer/metrics/device_balance.h"

struct device_balance device_balance_of(const struct device_time *devices, size_t count)
{
    struct device_balance balance = {allocate(count, sizeof *balance.factors),
                                     allocate(count, sizeof *balance.shares)};
    struct map members = {0}, times_ns = {0}; /* by model */
    bool some_idle = false;
    double most_ns = 0;
    for (size_t i = 0; i < count; i++) {
        map_add(&members, devices[i].model, 0, 1);
        if (devices[i].kernels.sum_ns)
            map_add(&times_ns, devices[i].model, 0, (uint64_t)devices[i].kernels.sum_ns);
        most_ns = fmax(most_ns, (double)devices[i].kernels.sum_ns);
        some_idle |= !devices[i].kernels.sum_ns;
    }
    balance.are_unlike = times_ns.count > 1;
    /* The average device of each model has a work of 1. A model that ran no kernel gets none. */
    double all_work = 0, all_speed = 0, all_shares = 0;
    for (size_t i = 0; i < count; i++) {
        double time_ns = (double)map_get(&times_ns, devices[i].model, 0),
               speed = time_ns > 0 ? (double)map_get(&members, devices[i].model, 0) / time_ns : 0;
        all_work += speed > 0;
        all_speed += speed;
        all_shares += balance.shares[i] =
            balance.are_unlike || some_idle ? speed : 1 / (double)devices[i].kernels.sum_ns;
    }
    for (size_t i = 0; i < count; i++) {
        double now_ns = (double)devices[i].kernels.sum_ns,
               then_ns = now_ns > 0 ? all_work / all_speed : 0,
               collectives_ns = (double)devices[i].collectives.sum_ns;
        balance.shares[i] = all_shares > 0 ? balance.shares[i] / all_shares : NAN;
        balance.factors[i] =
            (struct device_factors){now_ns > 0 ? then_ns / now_ns : 1,
                                    1 - (double)devices[i].waiting_ns / fmax(collectives_ns, 1)};
    }
    balance.saving_ns = all_speed > 0 ? most_ns - all_work / all_speed : 0;
    map_free(&members);
    map_free(&times_ns);
    return balance;
}
