/* What `simulate` is asked, and what it answers. */
#ifndef ANALYZER_STUDY_SIMULATION_H
#define ANALYZER_STUDY_SIMULATION_H

#include "analyzer/phases/phases.h"
#include "simulator/models/whatif.h"

#include <math.h>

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
    struct whatif network;       /* without callbacks */
    const struct whatif *fitted; /* to this very run, or NULL */
    enum link borrowed_link;     /* whose costs were calibrated on the other, or LINK_COUNT */
    double cpu_speed;
    struct speedup speedups[MOST_SPEEDUPS];
    size_t speedup_count;
    bool balances, sweeps;
    struct selection balanced;
    bool rewrites; /* leaves the simulated run in the trace */
};

struct rank_share {
    double time_s; /* in the balanced part, as recorded */
    double factor; /* on its work, to finish with the others */
    double share;  /* of all the work */
};

struct simulation_result {
    double predicted_s;
    double
        calibrated_s; /* with nothing changed, on a network that was fitted to this run; or NAN */
    ARRAY(struct rank_share) shares;
    bool shares_by_instructions, some_idle;
    struct {
        double added_latency_s, runtime_s;
    } sweep[SWEEP_POINTS];
    size_t sweep_count;
};

/* Whether it names a phase. */
bool simulation_needs_phases(const struct simulation_request *request);

/* The caller frees result->shares in any case. */
bool simulation_run(struct trace *trace, const struct focus *focus, const struct phases *phases,
                    const struct simulation_request *request, struct simulation_result *result,
                    struct error *error);

/* The added latency up to which the runtime grows by at most that share; NAN if the sweep never
 * gets there. */
double simulation_tolerance_s(const struct simulation_result *result, double growth);

#endif
