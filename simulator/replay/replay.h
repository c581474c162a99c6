/* The replay engine, on which every simulation is built. It walks all threads of a trace, matches
 * their messages and collectives, and lets a step end only after the calls that it depends on have
 * been entered. rules.h says which calls those are. The engine has no notion of how long anything
 * takes: a model computes new times, through callbacks. Memory grows with the number of unmatched
 * operations, not with the length of the trace.
 *
 * Who waits for whom follows from the recorded times alone. So one replay serves many scenarios, in
 * the lanes of one model (lanes.h), and further models can watch it. */
#ifndef SIMULATOR_REPLAY_REPLAY_H
#define SIMULATOR_REPLAY_REPLAY_H

#include "formats/model/cursor.h"
#include "formats/model/executor.h"
#include "formats/model/message.h"
#include "simulator/replay/eager_limit.h"
#include "simulator/replay/lanes.h"
#include "simulator/replay/rules.h"

/* When a call was entered, or the latest entry of several calls. */
struct call_entry {
    int64_t real_ns;   /* as recorded, or NO_TIME */
    uint32_t thread;   /* in the trace; of several that entered last, the lowest */
    bool is_immediate; /* no time had passed since that thread's last step */
    lane_pair lanes[]; /* as the model computed it */
};

/* A call of another thread that must have been entered before the current step can end. */
struct dependency {
    const struct call_entry *entry; /* of that call; in a collective, of the latest one needed */
    uint64_t bytes;
    uint8_t kind, mode, collective; /* of this thread's own op */
    /* The entry of the call that posted that op, for a message. The lanes need `keeps_posted`. */
    int64_t posted_ns;
    const lane_pair *posted;
};

/* A blocking collective that all members have entered, as far as they are in one part. */
struct completed_collective {
    uint32_t routine;
    struct interval last;  /* the call of the member that came last */
    bool has_first_member; /* and so it is this part's to count */

    /* By how much each member's call, within the model's window, was longer than `last`, summed. */
    exact_sum waiting_ns;

    uint64_t sequence; /* it is the communicator's n-th */
    uint32_t comm, members;
    int32_t last_rank;
};

/* Every callback may be NULL. One that returns false has set the error, and ends the replay.
 * `thread` is an index in the part's threads (part_threads), which in a replay of the whole trace
 * is that in the trace. */
struct replay_model {
    void *context;
    size_t lanes;
    bool keeps_posted; /* see struct dependency */
    bool all_threads;  /* also replay the threads that never communicate */

    /* `now` is the thread's clock, which starts at 0 in all lanes. The first moves it to the entry
     * of the cursor's step, and the second to its end. */
    void (*enter)(void *context, uint32_t thread, const struct cursor *cursor, lane_pair *now);
    bool (*leave)(void *context, uint32_t thread, const struct cursor *cursor, lane_pair *now);
    /* Called for each dependency of a step, between its `enter` and its `leave`. */
    void (*on_dependency)(void *context, uint32_t thread, const struct cursor *cursor,
                          const struct dependency *dependency);
    void (*on_collective)(void *context, const struct completed_collective *collective);
    struct interval window; /* for on_collective */
    /* For each member that the part has of such a collective. This `thread` is one of the trace. */
    void (*on_member)(void *context, const struct completed_collective *collective, uint32_t thread,
                      struct interval call);

    /* What the model adds to `log` in one part is taken out from time to time, and passed to
     * `collect` in part 0. */
    byte_array *log;
    bool (*collect)(void *context, const void *log, size_t size);

    /* The rest is for replay_run alone. */
    message_visitor *on_message;
    /* A collective proves that rank `before` entered its call before rank `after` left its own. */
    bool (*on_order)(void *context, int32_t before, int64_t enter_ns, int32_t after,
                     int64_t leave_ns);
};

/* How often one kind of inconsistency was found, and its earliest occurrence. */
struct fault {
    uint64_t count;
    int64_t time_ns;
    int32_t rank, peer;
    uint32_t routine;
    int64_t tag;
};

struct replay_report {
    uint64_t messages;
    struct fault unmatched_sends, unmatched_receives;
    struct fault lacking;    /* collectives that a member, `peer`, never entered */
    struct fault mismatched; /* collectives whose members disagree on the operation */
    struct fault cycles;     /* calls that waited for each other in a cycle */
    struct fault early;      /* calls that ended before a call that they need had begun */
    int64_t most_early_ns;
    struct eager_evidence eager; /* only with rules.watches_sends */
    bool overflowed; /* the unmatched operations exceeded --memory, and the replay stopped */
};

static inline bool replay_found_faults(const struct replay_report *report)
{
    return report->overflowed || report->unmatched_sends.count ||
           report->unmatched_receives.count || report->lacking.count || report->mismatched.count ||
           report->cycles.count || report->early.count;
}

/* Whether a replay follows the thread, unless its model asks for all. */
static inline bool replay_follows(const struct thread *thread)
{
    return thread->steps && (!thread->index || thread->communicates);
}

/* Replays the whole trace on the calling thread. */
bool replay_run(const struct trace *trace, const struct rules *rules,
                const struct replay_model *model, struct replay_report *report,
                struct error *error);

/* parts.c. An analysis that is replayed in parts (formats/model/executor.h). */
struct replay_analysis {
    /* The model for one part, which has those threads. They and the input outlive it. */
    struct replay_model (*start)(const struct part *part, const id_array *threads,
                                 const void *input);
    /* Puts what the part found into `sums`, and frees the model's context. */
    void (*finish)(void *context, byte_array *sums);
    /* Adds that to the result, which must not depend on how the ranks were divided. */
    void (*merge)(void *result, const void *sums);
};

struct replay_task {
    const struct replay_analysis *analysis; /* a static constant */
    const void *input;                      /* `size` bytes, which other processes get a copy of */
    size_t size;
    void *result;
};

enum { MOST_TASKS = 4 };

/* The tasks that share one replay. Only the first may have lanes. */
struct replay_pass {
    const char *stage; /* a string constant, for the progress bar */
    struct replay_task tasks[MOST_TASKS];
    size_t count;
    bool in_one_part; /* on the calling thread */
};

/* Replays on all processes, or else on as many of --jobs threads as pays. The replay may be started
 * more than once, but results are merged only once, and not at all if it overflows. */
bool replay_in_parts(const struct trace *trace, const struct rules *rules,
                     const struct replay_pass *pass, struct replay_report *report,
                     struct error *error);

/* On how many threads of this process that begins. */
unsigned replay_thread_count(const struct trace *trace);

#endif
