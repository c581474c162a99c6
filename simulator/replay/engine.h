/* The state that the parts of the replay share: replay.c schedules, channels.c matches messages,
 * meetings.c matches collectives and border.c joins the processes of a crew. Nothing outside them
 * includes this. */
#ifndef SIMULATOR_REPLAY_ENGINE_H
#define SIMULATOR_REPLAY_ENGINE_H

#include "common/heap.h"
#include "common/map.h"
#include "simulator/replay/replay.h"

enum runner_state {
    RUNNER_READY,
    RUNNER_BLOCKED, /* in a step, waiting for other threads */
    RUNNER_PAUSED,  /* too far ahead of them */
    RUNNER_BEHIND,  /* another thread of its rank must enter its call first */
    RUNNER_DONE,
};

/* A seat in a meeting. */
struct ticket {
    uint32_t meeting, position;
};

struct runner {
    struct cursor cursor;
    struct time_pair entry, awaited;
    int32_t rank;
    enum runner_state state;
    bool loaded, entered; /* how far the cursor's step has come */
    bool stands_in;       /* for a thread that another process runs */
    bool noted;           /* it is in engine.stalled */
    uint32_t missing;     /* things that the step still waits for */
    uint32_t required;    /* those of them that are NEED_ALWAYS */
    uint32_t epoch;       /* goes up when a wait is broken, which voids what refers to that wait */
    int64_t ahead, ahead_limit; /* what it has left in flight */
    uint32_t next_sibling;      /* a ring of the rank's threads that communicate */
    uint32_t next_ready;
    id_array posts; /* by request */
    ARRAY(struct ticket) tickets;
};

/* One side of a message, or a non-blocking collective. It lives while it is in a channel's queue or
 * a request holds it. */
struct post {
    struct time_pair own, other;
    uint64_t bytes; /* or how many skipped messages it stands for */
    int64_t tag;
    uint32_t next;
    uint32_t thread, other_thread, routine;
    uint32_t waiter, waiter_epoch; /* thread + 1 */
    struct ticket ticket;
    uint8_t kind, need, mode;
    bool queued, held, signal, stands_in;
};

struct meeting;
struct comm_state;
struct border;

struct engine {
    const struct trace *trace;
    const struct rules *rules;
    const struct replay_model *model;
    struct replay_report *report;
    struct error *error;

    struct runner *runners;
    uint32_t first_ready, last_ready; /* thread + 1 */
    id_array stalled;                 /* runners that the heaps do not know of yet */
    heap paused, blocked;
    uint32_t *live_threads; /* per rank */
    bool some_absent;       /* a rank has ended, or has skipped collectives */

    ARRAY(struct post) posts; /* 0 is none */
    uint32_t free_post;
    struct map channels;        /* envelope to first and last post */
    struct map shared_requests; /* (rank, request) to post */

    struct {
        struct meeting *items;
        size_t count, capacity;
    } meetings; /* 0 is none */
    uint32_t free_meeting;
    struct map open_meetings; /* (communicator, sequence) to meeting */
    struct comm_state *comms;
    size_t seat_bytes, sequence_bytes;

    struct border *border; /* NULL if this process runs all threads */
};

/* Of each state the runner that is furthest back, as its urgency (see replay.c) and its id. */
struct stall {
    struct heap_item paused, blocked;
};

static inline uint32_t runner_id(const struct engine *engine, const struct runner *runner)
{
    return (uint32_t)(runner - engine->runners);
}

void engine_make_ready(struct engine *engine, struct runner *runner);

void engine_note_end(struct engine *engine, const struct runner *runner);

void engine_note_stall(struct engine *engine, struct runner *runner);

static inline void runner_await(struct runner *runner, enum need need)
{
    runner->missing++;
    runner->required += need == NEED_ALWAYS;
}

/* One of the things that the runner waits for has happened. */
static inline void engine_satisfy(struct engine *engine, struct runner *runner, enum need need)
{
    runner->required -= need == NEED_ALWAYS;
    if (--runner->missing == 0 && runner->state == RUNNER_BLOCKED)
        engine_make_ready(engine, runner);
    else if (runner->state == RUNNER_BLOCKED && !runner->required)
        engine_note_stall(engine, runner);
}

void fault_note(struct fault *fault, struct fault instance);

/* Makes the runner's step end no earlier than `entry`, and says whether the rule applies. */
static inline bool runner_depend(struct runner *runner, enum need need, struct time_pair entry)
{
    if (need == NEED_IF_ENTERED && entry.real_ns > runner->cursor.step.leave_ns)
        return false;
    runner->awaited.real_ns = MAXIMUM(runner->awaited.real_ns, entry.real_ns);
    runner->awaited.model_ns = MAXIMUM(runner->awaited.model_ns, entry.model_ns);
    return true;
}

/* 0 when memory runs out. Moves the other posts. */
static inline uint32_t post_create(struct engine *engine)
{
    uint32_t id = engine->free_post;
    if (id)
        engine->free_post = engine->posts.items[id].next;
    else if (ARRAY_RESERVE(&engine->posts, engine->posts.count + 1))
        id = (uint32_t)engine->posts.count++;
    return id;
}

static inline void post_release(struct engine *engine, uint32_t id)
{
    struct post *post = &engine->posts.items[id];
    if (!post->queued && !post->held) {
        post->next = engine->free_post;
        engine->free_post = id;
    }
}

/* Sets *held to the post, which the caller must complete or drop, or to 0 if it needs nothing. */
bool channel_post(struct engine *engine, struct runner *runner, const struct op *op,
                  uint32_t *held);
bool channel_complete(struct engine *engine, struct runner *runner, uint32_t post);

/* At the end: reports what found no partner. */
void channels_report(struct engine *engine);

bool meetings_init(struct engine *engine);
void meetings_free(struct engine *engine);

/* ticket->meeting is 0 if the runner needs nothing of the others. */
bool meeting_join(struct engine *engine, struct runner *runner, const struct op *op,
                  struct ticket *ticket);
bool meeting_await(struct engine *engine, struct runner *runner, struct ticket ticket);
bool meeting_abandon(struct engine *engine, struct ticket ticket);
bool meetings_skip(struct engine *engine, const struct runner *runner, const struct op *op);

/* When the runner's step ends: makes it depend on the meetings that it awaited. */
bool meetings_settle(struct engine *engine, struct runner *runner);

/* At the end: closes and reports the meetings that are still open. */
bool meetings_report(struct engine *engine);

bool border_init(struct engine *engine);
void border_free(struct engine *engine);

/* Notes an op for the processes that it concerns. OP_NONE is the end of the thread. */
bool border_tell(struct engine *engine, const struct runner *runner, const struct op *op);

/* Sends the notes and performs those that come. If nobody had any, `stall` becomes that of all. */
bool border_exchange(struct engine *engine, struct stall *stall, bool *had_news);

bool border_merge_reports(struct engine *engine);

#endif
