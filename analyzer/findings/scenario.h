/* The fixes that findings propose, each as a change to the replay. */
#ifndef ANALYZER_FINDINGS_SCENARIO_H
#define ANALYZER_FINDINGS_SCENARIO_H

#include "analyzer/findings/findings.h"
#include "analyzer/metrics/teams.h"
#include "simulator/models/whatif.h"

#define SMALL_MESSAGE_BYTES 4096
/* What recording adds to a call, at the least; see doc/performance.md. */
#define RECORDED_CALL_NS 100

enum cure {
    CURE_NOISE = 1,        /* preempted bursts take their CPU time */
    CURE_LATE_EXITS = 2,   /* collectives that take far too long take what a slow network would */
    CURE_CROWDING = 4,     /* so do all calls that communicate */
    CURE_SMALL = 8,        /* ten small messages become one */
    CURE_LARGE = 16,       /* large messages take half the time */
    CURE_COLLECTIVES = 32, /* so do collectives */
    CURE_IO = 64,
    CURE_RECORDER = 128,
    CURE_IMBALANCE = 256, /* no rank computes longer than the average */
    CURE_TEAM = 512,      /* main threads take `factor` of their time in `region` */
};

struct remedy {
    unsigned cures;
    uint32_t balanced_labels; /* a bit for each phase that is evened out */
    uint32_t shared_labels;   /* those of them that all ranks run */
    uint32_t label, routine;  /* a phase or a collective that takes `factor` of its time; or 0 */
    double factor;
    place_id region; /* a parallel one, or 0 for all outside them */
};

/* What the replays of one run have in common. */
struct patient {
    const struct trace *trace;
    struct run *run;
    uint64_t eager_limit_bytes;
    uint32_t cpu_time, preemptions, cycles; /* counters, or NO_ID */
    bool own_recording, hybrid;
    size_t labels;   /* with the one for other computation */
    double *work_ns; /* of rank R in label L at R * (labels + 1) + L, and after those in all */
    double average_ns[MAX_PHASES + 2];
};

/* Without `work_ns`, which balancing needs. */
struct patient patient_of(const struct trace *trace, struct run *run, uint64_t eager_limit_bytes);

static inline double *patient_work(const struct patient *patient, size_t rank, size_t label)
{
    return &patient->work_ns[rank * (patient->labels + 1) + label];
}

/* Takes the time off the core out of a burst that was preempted. */
struct burst burst_without_noise(const struct patient *patient, const struct burst *burst);

/* By how much the call took far longer than a slow network explains. */
double replayed_step_excess_ns(const struct replayed_step *replayed);
double remedy_own_ns(const struct patient *patient, const struct remedy *remedy,
                     const struct replayed_step *replayed);

/* `waits` is NULL, or gets the waiting that is left, by place and whether it is in a collective. */
bool remedy_predict(const struct patient *patient, const struct remedy *remedy,
                    struct prediction *prediction, struct time_by_key *waits, struct error *error);

#endif
