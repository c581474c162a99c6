/* How to share the work among devices so that all finish together. */
#ifndef ANALYZER_METRICS_DEVICE_BALANCE_H
#define ANALYZER_METRICS_DEVICE_BALANCE_H

#include "analyzer/metrics/devices.h"

/* New lengths over the recorded ones. */
struct device_factors {
    double kernels;     /* once all devices are balanced */
    double collectives; /* without their waiting for other devices */
};

/* The caller frees both arrays, which have an item for each device. */
struct device_balance {
    struct device_factors *factors;
    double *shares;   /* of all the work */
    double saving_ns; /* on the busiest device */
    bool are_unlike;
};

/* Devices of one model are taken to be equally fast, and each model to have had as much work per
 * device. If all are of one model, only the shares take the difference for one of speed. */
struct device_balance device_balance_of(const struct device_time *devices, size_t count);

#endif
