#include "analyzer/additive.h"

/* The factors take their losses in turn from what `whole` leaves. */
static void convert(const double *from, double *to, double whole, const enum figure *factors,
                    size_t count)
{
    for (size_t i = 0; i < count; i++) {
        to[factors[i]] = 1 - whole * (1 - from[factors[i]]);
        whole *= from[factors[i]];
    }
}

#define CONVERT(whole, ...)                                                                        \
    convert(from, run->values, whole, (const enum figure[]){__VA_ARGS__},                          \
            COUNT_OF(((const enum figure[]){__VA_ARGS__})))

void additive_convert(struct run *run)
{
    double from[FIGURE_COUNT];
    memcpy(from, run->values, sizeof from);
    CONVERT(1, FIGURE_COMMUNICATION, FIGURE_LOAD_BALANCE);
    CONVERT(1, FIGURE_TRANSFER, FIGURE_SERIALIZATION);
    CONVERT(from[FIGURE_COMMUNICATION], FIGURE_WITHIN_NODES, FIGURE_ACROSS_NODES);
    CONVERT(from[FIGURE_MPI_PARALLEL], FIGURE_OMP_PARALLEL);
    CONVERT(from[FIGURE_MPI_PARALLEL], FIGURE_OMP_SERIALIZATION, FIGURE_OMP_LOAD_BALANCE,
            FIGURE_OMP_SCHEDULING);
    CONVERT(1, FIGURE_DEVICE_ORCHESTRATION, FIGURE_DEVICE_COMMUNICATION,
            FIGURE_DEVICE_LOAD_BALANCE);
}
