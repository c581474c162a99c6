/* The runtime if something were different: the replay with bursts of other lengths, on the network
 * that the run had or on one of given costs. With nothing changed it gives the measured runtime. */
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
    int64_t own_ns;         /* what it took after all that it needed had been entered */
    uint64_t largest_bytes; /* of the messages that it posts or completes */
    bool has_messages;
    struct traffic collective; /* no hops if it ends none */
};

/* Every callback may be NULL. */
struct whatif {
    uint64_t eager_limit_bytes;
    bool models_network; /* by `links`, in place of what each call took */
    bool
        keeps_other_calls; /* that neither send nor receive, which such a network would make free */
    struct link_costs links[LINK_COUNT];
    double added_latency_ns;

    void *context;
    /* The new length of the burst's useful part. It is asked before every step, even for none. */
    double (*burst_ns)(void *context, uint32_t thread, const struct step *step,
                       const struct burst *burst);
    double (*own_ns)(void *context, const struct replayed_step *passage);
    /* Sees each step with its new times. One that returns false has set the error. */
    bool (*observe)(void *context, const struct replayed_step *passage, struct interval time,
                    int64_t waited_ns);
};

struct prediction {
    int64_t runtime_ns;
    int64_t without_waits_ns; /* the longest that a rank is busy */
};

/* The focus has no region. */
bool whatif_run(const struct trace *trace, const struct focus *focus, const struct whatif *whatif,
                struct prediction *prediction, struct error *error);

/* Whether a call is held up by the dependency, in a replay whose rules have no eager limit. */
static inline bool dependency_binds(const struct dependency *dependency, const struct step *step,
                                    uint64_t eager_limit_bytes)
{
    return dependency->kind != OP_SEND || dependency->bytes >= eager_limit_bytes ||
           dependency->mode & MODE_SYNCHRONOUS || dependency->entry.real_ns > step->enter_ns;
}

#endif
