/* Predicts the runtime if something were different: a replay in which bursts or calls get other
 * lengths, on the run's own network or a modelled one. No change gives the measured runtime. Each
 * lane is one such scenario. */
#ifndef SIMULATOR_MODELS_WHATIF_H
#define SIMULATOR_MODELS_WHATIF_H

#include "formats/model/polls.h"
#include "simulator/models/network.h"
#include "simulator/replay/burst.h"
#include "simulator/replay/device_clock.h"
#include "simulator/replay/replay.h"

/* The network of all scenarios. */
struct whatif_network {
    uint64_t eager_limit_bytes;
    bool is_modelled;       /* calls cost what `links` says, not what was recorded */
    bool keeps_other_calls; /* but those that do not communicate keep their time, instead of 0 */
    struct link_costs links[LINK_COUNT];
};

struct whatif {
    struct focus focus; /* outside its region nothing changes, but the whole window is replayed */
    struct whatif_network network;
    size_t lanes;
    lane_pair added_latency_ns[MOST_PAIRS];
};

/* A step of the replay, within the window. */
struct replayed_step {
    uint32_t thread; /* in the part */
    const struct cursor *cursor;
    place_id place;
    int64_t own_ns;         /* its recorded length after the last call that it needs was entered */
    uint64_t largest_bytes; /* of the messages that it posts or completes */
    bool has_messages, has_flush, is_file_io;
    struct traffic collective; /* 0 hops if it completes no collective */
};

/* What the scenarios change, in one part. The first two callbacks give a length for every lane. */
struct whatif_changes {
    void *context;
    /* Of the useful part of the burst before the cursor's step. Called even if that is 0. Waiting
     * for a device is no part of it. It may return false instead, to leave the burst as it was in
     * all lanes. */
    bool (*burst_ns)(void *context, uint32_t thread, const struct cursor *cursor,
                     const struct burst *burst, lane_pair *lengths_ns);
    /* In place of the step's own_ns. */
    void (*own_ns)(void *context, const struct replayed_step *replayed, lane_pair *lengths_ns);

    /* These two may be NULL. The first sees how long a step waited for others in each lane. */
    void (*on_wait)(void *context, const struct replayed_step *replayed,
                    const lane_pair *waited_ns);
    /* Sees every step with its new times in lane 0. One that returns false has set the error. */
    bool (*observe)(void *context, uint32_t thread, const struct step *step, struct interval time);
    struct work_changes work;
};

struct prediction {
    int64_t runtime_ns;
    int64_t without_waits_ns; /* the longest of the ranks' times without their waiting */
};

/* The three functions of a replay_analysis are built on these. whatif_finish gives the context of
 * the changes, and whatif_merge takes MOST_LANES predictions that start zeroed. */
struct replay_model whatif_start(const struct part *part, const id_array *threads,
                                 const struct whatif *whatif, struct whatif_changes changes);
void *whatif_finish(void *context, byte_array *sums);
void whatif_merge(struct prediction *predictions, const void **sums);

/* With an eager limit of 0 every send is reported as depending on its receive, and the model
 * chooses which to honour. */
static inline struct rules whatif_rules(const struct whatif_network *network)
{
    return (struct rules){RULES_CAUSAL, network->is_modelled ? network->eager_limit_bytes : 0};
}

/* Whether the step is a failed poll that is directly followed by a successful one. Its time is then
 * treated as waiting in the successful one, so that it shrinks if the message comes sooner. */
static inline bool is_poll_before_success(const struct cursor *cursor)
{
    int64_t gap_ns;
    const struct step *step = &cursor->step;
    const struct routine *routines = cursor->trace->routines.items;
    if (routines[step->routine].role != ROLE_POLL ||
        (step->op_count && step->ops->kind != OP_POLLS))
        return false;
    const struct shape *next = cursor_peek(cursor, &gap_ns);
    return next && gap_ns < POLL_GAP_NS && routines[next->routine].role == ROLE_POLL &&
           next->op_count && cursor->view.ops[next->first_op].kind != OP_POLLS;
}

/* Whether a scenario can change the step's length. */
static inline bool step_is_within(const struct step *step, struct interval window)
{
    return step->enter_ns < window.to_ns &&
           (step->leave_ns > window.from_ns || step->enter_ns >= window.from_ns);
}

static inline bool op_is_of_message(const struct op *op)
{
    return op->kind == OP_SEND || op->kind == OP_RECV || op->kind == OP_SEND_DONE ||
           op->kind == OP_RECV_DONE;
}

#endif
