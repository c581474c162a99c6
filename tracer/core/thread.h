/* Records the calls of one thread. This is the hot path: two readings of the clock, a look-up of
 * the call's shape and a few stores. A call is thread_enter, any number of thread_op, and
 * thread_leave. */
#ifndef TRACER_CORE_THREAD_H
#define TRACER_CORE_THREAD_H

#include "common/map.h"
#include "tracer/core/clock.h"
#include "tracer/core/counting.h"
#include "tracer/core/recorder.h"

#include <string.h>

enum call_trait {
    TRAIT_POLL = 1, /* a poll, which has failed if it adds no op */
    TRAIT_FILE = 2,
    TRAIT_INIT = 4,
    TRAIT_FINALIZE = 8,
    TRAIT_THREADS = 16, /* the main thread waits for others; its totals count that as useful */
};

enum { RECENT_PATHS = 128 };

/* The call paths that a thread has unwound: see call_path.h. */
struct known_paths {
    struct recent_path {
        uintptr_t code;
        uint64_t key;
        struct path_node *root;
    } recent[RECENT_PATHS]; /* a small cache before `index` */
    struct map index;
    struct path_node *newest;
};

/* Where a parallel region began, to the depth of a call path and to that of a sample. */
struct team_sites {
    uint32_t site, whole;
};

/* A reading of the thread's time on its core, from at or shortly before the start of its burst. */
struct core_time {
    uint64_t ticks;
    int64_t cpu_ns;
    long blocks, preemptions; /* its voluntary and other switches; only for a helper */
    uint64_t slept_ticks;     /* in wrapped calls, since a failed poll */
    bool has_napped;          /* in the burst before */
};

/* Small calls on one file that follow each other closely, and that have yet to be written as one
 * step. That step has their summed length, and ends where the last of them did. */
struct file_run {
    struct op op;
    uint32_t routine, site;
    uint64_t length_ticks, first_ticks, end_ticks;
};

/* A stream with its state. When its thread exits, the next new thread takes it over. */
struct recording_thread {
    struct journal_stream stream;
    op_list ops;          /* of the call under way */
    uint64_t enter_ticks; /* of the call under way */
    uint64_t leave_ticks; /* of the call before; the main thread reads it too */
    unsigned traits;
    bool off, lost_ops;
    bool waits;            /* the call under way is a wait for other threads */
    uint32_t generation;   /* of the recorder, when this thread last looked */
    uint64_t switch_ticks; /* when --start or --duration next switches it */

    bool after_failed_poll;
    bool is_helper;    /* a followed POSIX thread, which is not useful while it is blocked */
    bool has_file_run; /* `file_run` is to be written before any other step */
    uint32_t interrupt_credit;
    bool ends_in_poll;      /* the last record in the tail is a failed poll, which more may join */
    struct poll_run *polls; /* their record, once one has */
    uint64_t marks_cost_ticks; /* in a summary: what a mark has added to the current burst */
    uint32_t next_request, requests_end; /* see requests.c */

    struct counting *counting;        /* NULL if it has no counters */
    struct thread_counters *counters; /* a worker's memory for `counting` */
    const uint64_t *burst_counters;

    struct known_paths paths;
    struct team_sites team;  /* of the innermost parallel region that it is in */
    struct sampler *sampler; /* see tracer/sampling */
    struct map regions;      /* see regions.c */
    id_array open_regions;
    uint32_t lost_depth; /* open regions that did not fit */

    bool has_cpu_clock; /* it is a worker that is followed */
    clockid_t cpu_clock;
    pid_t id;
    struct core_time core_time; /* see off_core.c */
    struct file_run file_run;   /* see tracer/io */
    byte_array scratch;         /* for the wrappers */
    struct recording_thread *next_free;
};

struct thread_local_state {
    struct recording_thread *self;
    bool inside;   /* in a call or in the recorder; nested calls are not recorded */
    bool followed; /* its waits are recorded too, and not only its calls */
    bool is_helper;
    bool ending;
    /* Of calls of device runtimes. One may use another, as NVIDIA's OpenCL starts CUDA. */
    unsigned runtime_depth;
    uint64_t woke_ticks; /* the end of a wait that began before the recording */
};

extern _Thread_local struct thread_local_state this_thread
    __attribute__((tls_model("initial-exec")));

bool thread_start_main(uint64_t begin_ticks);

/* Gives the calling thread a stream, or NULL when memory runs out. */
struct recording_thread *thread_attach(void);

/* The same for a thread that has been working since `ticks`. */
struct recording_thread *thread_attach_since(uint64_t ticks);

static inline struct recording_thread *thread_current(void)
{
    return UNLIKELY(!this_thread.self) ? thread_attach() : this_thread.self;
}

/* In switches.c. The second takes the place of writing a call while the thread is off. */
void thread_apply_switches(struct recording_thread *thread);
void thread_drop_call(struct recording_thread *thread);

/* off_core.c. The first is for a helper, on its own thread. The second is for the end of a helper's
 * step or of a failed poll, and gives the time afterwards. The third is for the end of the burst
 * after that, and writes what of it was no work. */
void off_core_begin_thread(struct recording_thread *thread);
uint64_t off_core_begin_burst(struct recording_thread *thread, uint64_t now);
void off_core_end_burst(struct recording_thread *thread, uint64_t now);

/* In steps.c, like what follows. */
void thread_write_file_run(struct recording_thread *thread);

/* The caller reads `now` before it looks up the routine and the site, so that those look-ups do not
 * count as the application's time. */
static inline void thread_enter(struct recording_thread *thread, uint64_t now, uint32_t routine,
                                uint32_t site, unsigned traits)
{
    struct journal_tail *tail = thread->stream.tail;
    if (UNLIKELY(thread->after_failed_poll | thread->is_helper | thread->has_file_run)) {
        if (thread->has_file_run)
            thread_write_file_run(thread);
        if (now > thread->leave_ticks + recorder.least_nap_ticks)
            off_core_end_burst(thread, now);
    }
    thread->enter_ticks = now = MAXIMUM(now, thread->leave_ticks);
    thread->traits = traits;
    if (UNLIKELY(now >= thread->switch_ticks || thread->generation != LOAD(recorder.generation)) &&
        !(traits & TRAIT_INIT))
        thread_apply_switches(thread);
    thread->burst_counters =
        thread->counting ? counting_enter(thread->counting, thread->leave_ticks, now) : NULL;
    tail->call_routine = routine;
    tail->call_site = site;
    STORE(tail->call_ticks, now);
}

static inline void thread_op(struct recording_thread *thread, const struct op *op)
{
    if (UNLIKELY(!ARRAY_RESERVE(&thread->ops, thread->ops.count + 1)))
        thread->lost_ops = true;
    else
        stream_take_op(&thread->stream, &thread->ops.items[thread->ops.count++], op);
}

/* It does most of its work before it reads the clock, where that counts as part of the call. */
void thread_leave(struct recording_thread *thread);
void thread_leave_at(struct recording_thread *thread, uint64_t now);

/* What the trace of a killed run names as the thread's last call. Steps of other kinds put it back.
 */
struct last_call {
    uint32_t routine, site;
};

static inline struct last_call thread_swap_last_call(struct recording_thread *thread,
                                                     struct last_call call)
{
    struct journal_tail *tail = thread->stream.tail;
    struct last_call before = {tail->call_routine, tail->call_site};
    tail->call_routine = call.routine;
    tail->call_site = call.site;
    return before;
}

/* Writes a step that is only known afterwards. The bursts around it get no counters from it. */
void thread_write_past(struct recording_thread *thread, uint32_t routine, uint32_t site,
                       unsigned traits, const struct op *op, uint64_t from_ticks,
                       uint64_t to_ticks);

/* The failed poll that was the last step lasts until then. */
void thread_prolong_poll(struct recording_thread *thread, uint64_t until_ticks);

/* For a program without MPI, whose first and last burst no call bounds. */
void thread_begin_first_burst(struct recording_thread *thread);
void thread_end_burst(struct recording_thread *thread);

/* A region begins or ends. */
void thread_mark(struct recording_thread *thread, uint64_t now, enum step_kind kind,
                 uint32_t routine, uint32_t site);

/* Writes a step with the ops added so far. `head` is as in struct journal_step. */
void thread_write(struct recording_thread *thread, uint32_t head, uint32_t site,
                  uint64_t enter_ticks, uint64_t leave_ticks);

/* costs.c. Measures what the functions above add to the bursts between them, and notes it in the
 * journal and in `recorder`. */
void costs_measure(void);

#endif
