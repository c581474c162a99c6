/* The one replay engine. It matches messages and collectives as it goes, runs each thread until it
 * must wait, and wakes it when what it waits for has been entered. What time anything takes is left
 * to a model. Its memory grows with what is in flight, not with the length of the trace. */
#ifndef SIMULATOR_REPLAY_REPLAY_H
#define SIMULATOR_REPLAY_REPLAY_H

#include "formats/model/cursor.h"
#include "formats/model/message.h"
#include "formats/model/partition.h"
#include "simulator/replay/rules.h"

/* The entry of a call, as recorded and in the model. */
struct time_pair {
    int64_t real_ns, model_ns;
};

/* Something that the step under way needs. */
struct dependency {
    struct time_pair entry;  /* of the call that it needs; of a collective, the latest */
    struct time_pair posted; /* of its own side */
    uint64_t bytes;
    uint32_t thread;                /* of `entry` */
    uint8_t kind, mode, collective; /* of its own op */
};

/* A blocking collective that all members have entered. */
struct gathering {
    uint32_t routine, members;
    struct interval last; /* the call of the member that came last */
    int64_t waiting_ns;   /* by how much the others' calls were longer within the model's window,
                             together */
};

/* Every callback may be NULL. One that returns false has set the error, and ends the replay. */
struct replay_model {
    void *context;
    /* The model time at which the thread enters the cursor's step. */
    int64_t (*enter)(void *context, uint32_t thread, const struct cursor *cursor);
    /* `awaited` holds the latest entries among what the step waited for, or NO_TIME. */
    bool (*leave)(void *context, uint32_t thread, const struct cursor *cursor,
                  struct time_pair awaited);
    message_visitor *on_message;
    /* A collective showed that `before` entered before `after` left. */
    bool (*on_order)(void *context, int32_t before, int64_t enter_ns, int32_t after,
                     int64_t leave_ns);
    /* Comes between a step's `enter` and its `leave`. */
    void (*on_dependency)(void *context, uint32_t thread, const struct step *step,
                          const struct dependency *dependency);
    void (*on_gathering)(void *context, const struct gathering *gathering);
    struct interval window; /* for on_gathering */
    /* A send of that size ended before its receive was posted. */
    void (*on_eager_send)(void *context, uint64_t bytes);
    bool all_threads; /* also those that never call MPI */
};

/* How often something was wrong, and where it was first. */
struct fault {
    uint64_t count;
    int64_t time_ns;
    int32_t rank, peer;
    uint32_t routine;
    int64_t tag;
};

#define REPLAY_OVERFLOW "more messages are in flight or unmatched than --memory allows"

struct replay_report {
    uint64_t messages;
    struct fault unmatched_sends, unmatched_receives;
    struct fault lacking;    /* collectives without a member, `peer` */
    struct fault mismatched; /* collectives whose members disagree on the operation */
    struct fault cycles;     /* waits that had to be broken */
    struct fault early;      /* calls that ended before what they needed had begun */
    int64_t most_early_ns;
    bool overflowed; /* too much was in flight, and the replay stopped */
};

bool replay_run(const struct trace *trace, const struct rules *rules,
                const struct replay_model *model, struct replay_report *report,
                struct error *error);

/* partition_run for a task that calls replay_run once and leaves its report in `*report`. That
 * replay covers the threads of the task's own part, and its model may have only `enter` and
 * `leave`. The task may be run a second time, over all threads. */
bool replay_in_parts(const struct trace *trace, partition_task *task, void *data, size_t size,
                     const struct replay_report *report, struct error *error);

/* False, with the reason, for a trace whose messages cannot be followed. */
bool replay_is_possible(const struct trace *trace, struct error *error);

/* replay_run under the causal rules, for analyses that fail if it cannot finish. */
bool replay_causally(const struct trace *trace, uint64_t eager_limit_bytes,
                     const struct replay_model *model, struct error *error);

/* Whether the replay met a fault whose effect depends on the order in which the threads ran. */
static inline bool replay_depends_on_order(const struct replay_report *report)
{
    return report->overflowed || report->lacking.count || report->mismatched.count ||
           report->cycles.count;
}

#endif
