/* The replay engine, on which every simulation is built. It walks all threads of a trace, matches
 * their messages and collectives, and lets a step end only after the calls that it depends on have
 * been entered. rules.h says which calls those are. The engine has no notion of how long anything
 * takes: a model computes new times, through callbacks. Memory grows with the number of unmatched
 * operations, not with the length of the trace. */
#ifndef SIMULATOR_REPLAY_REPLAY_H
#define SIMULATOR_REPLAY_REPLAY_H

#include "formats/model/cursor.h"
#include "formats/model/message.h"
#include "formats/model/partition.h"
#include "simulator/replay/rules.h"

/* When a call was entered: as recorded, and as the model computed it. */
struct time_pair {
    int64_t real_ns, model_ns;
};

/* A call of another thread that must have been entered before the current step can end. */
struct dependency {
    struct time_pair entry;  /* of that call; in a collective, of the latest one needed */
    struct time_pair posted; /* the entry of the call that posted this thread's own op */
    uint64_t bytes;
    uint32_t thread;                /* the one that made the other call */
    uint8_t kind, mode, collective; /* of this thread's own op */
};

/* A blocking collective that all members have entered. */
struct completed_collective {
    uint32_t routine, members;
    struct interval last; /* the call of the member that came last */

    /* By how much each member's call, within the model's window, was longer than `last`, summed. */
    int64_t waiting_ns;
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
    /* A collective proves that rank `before` entered its call before rank `after` left its own. */
    bool (*on_order)(void *context, int32_t before, int64_t enter_ns, int32_t after,
                     int64_t leave_ns);
    /* Called for each dependency of a step, between its `enter` and its `leave`. */
    void (*on_dependency)(void *context, uint32_t thread, const struct step *step,
                          const struct dependency *dependency);
    void (*on_collective)(void *context, const struct completed_collective *collective);
    struct interval window; /* for on_collective */
    /* A send of that size ended before its receive was posted. */
    void (*on_eager_send)(void *context, uint64_t bytes);
    bool all_threads; /* also replay the threads that never communicate */
};

/* How often one kind of inconsistency was found, and its earliest occurrence. */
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
    struct fault lacking;    /* collectives that a member, `peer`, never entered */
    struct fault mismatched; /* collectives whose members disagree on the operation */
    struct fault cycles;     /* calls that waited for each other in a cycle */
    struct fault early;      /* calls that ended before a call that they need had begun */
    int64_t most_early_ns;
    bool overflowed; /* the unmatched operations exceeded --memory, and the replay stopped */
};

bool replay_run(const struct trace *trace, const struct rules *rules,
                const struct replay_model *model, struct replay_report *report,
                struct error *error);

/* partition_run for a task that calls replay_run once and leaves its report in `*report`. That
 * replay covers the threads of the task's own part, and its model may have only `enter` and
 * `leave`. The task may be run a second time, over all threads. */
bool replay_in_parts(const struct trace *trace, partition_task *task, void *data, size_t size,
                     const struct replay_report *report, struct error *error);

/* replay_run under RULES_CAUSAL, for a caller that needs no report. It fails if reading or matching
 * found that the trace cannot be replayed, or if the replay overflows. */
bool replay_causally(const struct trace *trace, uint64_t eager_limit_bytes,
                     const struct replay_model *model, struct error *error);

/* Whether the replay met a fault whose effect depends on the order in which the threads ran. */
static inline bool replay_depends_on_order(const struct replay_report *report)
{
    return report->overflowed || report->lacking.count || report->mismatched.count ||
           report->cycles.count;
}

#endif
