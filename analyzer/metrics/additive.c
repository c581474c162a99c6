#include "analyzer/metrics/additive.h"

/* The factors take their losses in turn from what `whole` leaves. */
static void convert(const double *from, double *to, double whole, const enum metric *factors,
                    size_t count)
{
    for (size_t i = 0; i < count; i++) {
        to[factors[i]] = 1 - whole * (1 - from[factors[i]]);
        whole *= from[factors[i]];
    }
}

#define CONVERT(whole, ...)                                                                        \
    convert(from, run->values, whole, (const enum metric[]){__VA_ARGS__},                          \
            COUNT_OF(((const enum metric[]){__VA_ARGS__})))

void additive_convert(struct run *run)
{
    double from[METRIC_COUNT];
    memcpy(from, run->values, sizeof from);
    CONVERT(1, METRIC_COMMUNICATION, METRIC_LOAD_BALANCE);
    CONVERT(1, METRIC_TRANSFER, METRIC_SERIALIZATION);
    CONVERT(from[METRIC_COMMUNICATION], METRIC_WITHIN_NODES, METRIC_ACROSS_NODES);
    CONVERT(from[METRIC_MPI_PARALLEL], METRIC_OMP_PARALLEL);
    CONVERT(from[METRIC_MPI_PARALLEL], METRIC_OMP_SERIALIZATION, METRIC_OMP_LOAD_BALANCE,
            METRIC_OMP_SCHEDULING);
    CONVERT(1, METRIC_DEVICE_ORCHESTRATION, METRIC_DEVICE_COMMUNICATION,
            METRIC_DEVICE_LOAD_BALANCE);
}
