/* What `simulate` is asked, and what it answers. */
#ifndef ANALYZER_RESULTS_SIMULATION_H
#define ANALYZER_RESULTS_SIMULATION_H

#include "simulator/models/whatif.h"

/* Part of a run's computation: a phase, a region, or with neither all of it. */
struct selection {
    uint64_t phase;
    char region[256];
};

struct speedup {
    struct selection what;
    double factor;
};

enum { MOST_SPEEDUPS = 16, SWEEP_POINTS = 18 };

struct simulation_request {
    struct whatif_network network;
    const struct whatif_network *fitted; /* to this very run, or NULL */
    enum link borrowed_link; /* whose costs were calibrated on the other, or LINK_COUNT */
    double cpu_speed;
    struct speedup speedups[MOST_SPEEDUPS];
    size_t speedup_count;
    bool balances, sweeps;
    struct selection balanced;
    bool rewrites; /* leaves the simulated run in the trace */
};

struct rank_share {
    double time_s; /* in the balanced part, as recorded; NAN if the trace lacks the rank */
    double instructions;
    double balanced_s; /* to finish with the others */
    double share;      /* of all the work */
};

/* An uneven phase, and its busiest rank. */
struct phase_share {
    uint32_t id;
    size_t rank;
    double time_s, target_s;
    char name[256];
};

struct device_share {
    int32_t rank; /* the first that uses it */
    char name[128], model[128];
    double time_s; /* in kernels */
    double factor, share;
};

struct simulation_result {
    double predicted_s;
    double calibrated_s; /* with nothing changed, on a network fitted to this run; or NAN */
    ARRAY(struct rank_share) shares;
    ARRAY(struct phase_share) phases;
    ARRAY(struct device_share) devices;
    bool shares_by_instructions, some_idle;
    bool shares_by_devices, devices_are_unlike;
    double device_saving_s; /* on the busiest device, by balancing them */
    struct {
        double added_latency_s, runtime_s;
    } sweep[SWEEP_POINTS];
    size_t sweep_count;
    double tolerances_s[3]; /* the added latency that costs 1%, 5% and 10%; NAN if none does */
};

#endif
