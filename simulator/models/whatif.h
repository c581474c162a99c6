/* Predicts the runtime if something were different: a replay in which bursts or calls get other
 * lengths, on the run's own network or a modelled one. No change gives the measured runtime. */
#ifndef SIMULATOR_MODELS_WHATIF_H
#define SIMULATOR_MODELS_WHATIF_H

#include "simulator/models/network.h"
#include "simulator/replay/burst.h"
#include "simulator/replay/replay.h"

/* A step of the replay, within the window. */
struct replayed_step {
    uint32_t thread;
    const struct step *step;
    place_id place;
    int64_t own_ns;         /* its recorded length after the last call that it needs was entered */
    uint64_t largest_bytes; /* of the messages that it posts or completes */
    bool has_messages;
    struct traffic collective; /* 0 hops if it completes no collective */
};

/* Every callback may be NULL. */
struct whatif {
    uint64_t eager_limit_bytes;
    bool models_network;    /* calls cost what `links` says, not what was recorded */
    bool keeps_other_calls; /* but those that do not communicate keep their time, instead of 0 */
    struct link_costs links[LINK_COUNT];
    double added_latency_ns;

    void *context;
    /* The new length of the burst's useful part. Called for every step, even if that is 0. */
    double (*burst_ns)(void *context, uint32_t thread, const struct step *step,
                       const struct burst *burst);
    /* The new value for the step's own_ns. */
    double (*own_ns)(void *context, const struct replayed_step *replayed);
    /* Sees each step with its new times. One that returns false has set the error. */
    bool (*observe)(void *context, const struct replayed_step *replayed, struct interval time,
                    int64_t waited_ns);
};

struct prediction {
    int64_t runtime_ns;
    int64_t without_waits_ns; /* the longest of the ranks' times without their waiting */
};

/* The focus must have no region. */
bool whatif_run(const struct trace *trace, const struct focus *focus, const struct whatif *whatif,
                struct prediction *prediction, struct error *error);

/* A replay with an eager limit of 0 reports every send as depending on its receive. This says which
 * dependencies to honour: all but those of small sends whose receive was already posted. */
static inline bool dependency_binds(const struct dependency *dependency, const struct step *step,
                                    uint64_t eager_limit_bytes)
{
    return dependency->kind != OP_SEND || dependency->bytes >= eager_limit_bytes ||
           dependency->mode & MODE_SYNCHRONOUS || dependency->entry.real_ns > step->enter_ns;
}

#endif
