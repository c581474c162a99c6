/* Follows OpenMP threads through the tools interface, OMPT. Each thread keeps a stack of the
 * constructs that it is in, with what each waits for, because a task may run inside another's
 * barrier. The runtime passes ompt_data_t between threads under locks that ThreadSanitizer cannot
 * see, so those are accessed atomically. */
#include "tracer/core/call_path.h"
#include "tracer/core/lookup.h"
#include "tracer/threads/following.h"

#if HAVE_OMPT
#include <omp-tools.h>

#define WORKING THREAD_ROUTINES /* as a wait: none */

enum { MOST_FRAMES = 512 };

struct frame {
    const ompt_data_t *task;
    uint32_t site, wait_site;
    uint8_t region, wait;         /* enum thread_routine */
    struct team_sites outer_team; /* the thread's, when it entered this frame */
};

struct stack {
    struct frame frames[MOST_FRAMES];
    size_t depth, beyond; /* `beyond` counts the frames that did not fit */
    bool forks;           /* the top frame's implicit task has yet to begin */
    /* The first and the latest of a series of task creations. OMPT reports only their starts. */
    uint64_t creating_since, created_last;
};

static _Thread_local struct stack *own_stack __attribute__((tls_model("initial-exec")));
static _Thread_local bool is_worker __attribute__((tls_model("initial-exec")));

static inline struct frame *top(void)
{
    return &own_stack->frames[own_stack->depth];
}

RARELY static struct recording_thread *prepare(void)
{
    struct recording_thread *thread = following_start() ? following_attach(clock_ticks()) : NULL;
    if (!thread || !(own_stack = calloc(1, sizeof *own_stack)))
        return NULL;
    this_thread.followed = true;
    top()->wait = is_worker ? THREAD_NO_WORK : WORKING;
    if (is_worker)
        wait_begin(thread, thread->leave_ticks, THREAD_NO_WORK, 0);
    return thread;
}

/* NULL if nothing is recorded, or the runtime is used from within an MPI call. */
static inline struct recording_thread *current(void)
{
    struct recording_thread *thread = this_thread.self;
    if (UNLIKELY(!LOAD(recorder.active) || (this_thread.inside && !(thread && thread->waits))))
        return NULL;
    return UNLIKELY(!own_stack) ? prepare() : thread;
}

static uint32_t path_of(struct recording_thread *thread, const void *code, bool is_whole)
{
    bool was_inside = this_thread.inside;
    uintptr_t address = (uintptr_t)code;
    this_thread.inside = true;
    uint32_t site =
        code ? call_path_find(thread, (struct path_query){address, &address, is_whole}) : 0;
    this_thread.inside = was_inside;
    return site;
}

static uint32_t site_of(struct recording_thread *thread, const void *code)
{
    return path_of(thread, code, false);
}

/* A parallel region's ompt_data_t holds both its sites. */
static struct team_sites team_of(const ompt_data_t *region)
{
    uint64_t value = region ? LOAD(region->value) : 0;
    return (struct team_sites){(uint32_t)value, (uint32_t)(value >> 32)};
}

/* Up to 2 us after a task creation count as the runtime's time, not the program's. */
static inline bool still_creating(uint64_t now)
{
    return now - own_stack->created_last < 2 * recorder.poll_limits.gap_ticks;
}

/* Ends the wait or the series of task creations under way, and gives the time. `now` is the time if
 * the caller has read the clock already, and otherwise 0. */
static inline uint64_t end_waiting(struct recording_thread *thread, uint64_t now)
{
    if (thread->waits) {
        wait_end(thread);
        return thread->leave_ticks;
    }
    now = now ? now : clock_ticks();
    uint64_t since = own_stack->creating_since,
             until = still_creating(now) ? now : own_stack->created_last;
    own_stack->creating_since = 0;
    if (since >= thread->leave_ticks && until > since) {
        wait_begin(thread, since, THREAD_CREATE_TASK, 0);
        thread_leave_at(thread, until);
        this_thread.inside = thread->waits = false;
    }
    return now;
}

static inline void resume(struct recording_thread *thread, uint64_t now)
{
    if (top()->wait != WORKING)
        wait_begin(thread, now, top()->wait, top()->wait_site);
}

static inline void mark(struct recording_thread *thread, uint64_t now, enum step_kind kind,
                        const struct frame *frame)
{
    this_thread.inside = true;
    thread_mark(thread, now, kind, thread_routines[frame->region], frame->site);
    this_thread.inside = false;
}

static inline void push(struct recording_thread *thread, struct frame frame)
{
    if (own_stack->depth + 1 == MOST_FRAMES) {
        own_stack->beyond++;
        return;
    }
    uint64_t now = end_waiting(thread, 0);
    frame.outer_team = thread->team;
    own_stack->frames[++own_stack->depth] = frame;
    mark(thread, now, STEP_ENTER, top());
    resume(thread, now);
}

/* Leaves all frames from `depth` up. */
static inline uint64_t pop(struct recording_thread *thread, size_t depth, uint64_t now)
{
    now = end_waiting(thread, now);
    for (; own_stack->depth >= depth; own_stack->depth--) {
        mark(thread, now, STEP_LEAVE, top());
        thread->team = top()->outer_team;
    }
    resume(thread, now);
    return MAXIMUM(now, thread->leave_ticks);
}

static void leave_innermost(struct recording_thread *thread, enum thread_routine region)
{
    size_t depth = own_stack->depth;
    while (depth > 0 && own_stack->frames[depth].region != region)
        depth--;
    if (own_stack->beyond)
        own_stack->beyond--;
    else if (depth > 0)
        pop(thread, depth, 0);
}

static void set_wait(struct recording_thread *thread, enum thread_routine wait, uint32_t site)
{
    if (is_worker && own_stack->depth == 0)
        return;
    uint64_t now = end_waiting(thread, 0);
    top()->wait = (uint8_t)wait;
    top()->wait_site = site;
    resume(thread, now);
}

static void on_thread_begin(ompt_thread_t kind, ompt_data_t *data UNUSED)
{
    is_worker = kind == ompt_thread_worker;
}

static void on_thread_end(ompt_data_t *data UNUSED)
{
    if (is_worker)
        this_thread.followed = false;
    if (is_worker && this_thread.self && LOAD(recorder.active))
        SOURCES_CALL(thread_end, this_thread.self);
    free(own_stack);
    own_stack = NULL;
}

static void on_parallel_begin(ompt_data_t *task UNUSED, const ompt_frame_t *frame UNUSED,
                              ompt_data_t *region, unsigned threads UNUSED, int flags UNUSED,
                              const void *code)
{
    static bool has_forked;
    if (UNLIKELY(!LOAD(has_forked))) {
        STORE(has_forked, true);
        without_mpi_consider(FORKS_TEAM);
    }
    struct recording_thread *thread = current();
    STORE(region->value, 0);
    if (!thread)
        return;
    uint64_t whole = recorder.settings.sample_rate ? path_of(thread, code, true) : 0;
    STORE(region->value, whole << 32 | site_of(thread, code));
    push(thread, (struct frame){
                     .site = team_of(region).site, .region = THREAD_PARALLEL, .wait = THREAD_FORK});
    thread->team = own_stack->beyond ? thread->team : team_of(region);
    own_stack->forks = true;
}

static void on_parallel_end(ompt_data_t *region UNUSED, ompt_data_t *task UNUSED, int flags UNUSED,
                            const void *code UNUSED)
{
    struct recording_thread *thread = current();
    if (thread)
        leave_innermost(thread, THREAD_PARALLEL);
}

/* A worker may be told of the end of its implicit task only when the next region begins. */
static void on_implicit_task(ompt_scope_endpoint_t end, ompt_data_t *region, ompt_data_t *task,
                             unsigned threads UNUSED, unsigned index, int flags)
{
    struct recording_thread *thread = (unsigned)flags & ompt_task_initial ? NULL : current();
    if (!thread)
        return;
    if (end == ompt_scope_begin && own_stack->forks) {
        own_stack->forks = false;
        top()->task = own_stack->beyond ? top()->task : task;
        set_wait(thread, WORKING, 0);
    } else if (end == ompt_scope_begin) {
        push(thread, (struct frame){task, team_of(region).site, 0, THREAD_PARALLEL, WORKING});
        thread->team = own_stack->beyond ? thread->team : team_of(region);
    } else if (is_worker && index > 0) {
        leave_innermost(thread, THREAD_PARALLEL);
    } else if (own_stack->depth > 0 && !own_stack->beyond) {
        set_wait(thread, THREAD_FORK, 0);
    }
}

/* GCC's code tells the runtime of neither a static loop nor the end of a single. So a construct
 * also ends where the next begins, or at a barrier. */
static void end_construct(struct recording_thread *thread)
{
    if (own_stack->depth && !own_stack->beyond && top()->region >= THREAD_LOOP &&
        top()->region <= THREAD_SINGLE)
        pop(thread, own_stack->depth, 0);
}

static void on_work(ompt_work_t kind, ompt_scope_endpoint_t end, ompt_data_t *region UNUSED,
                    ompt_data_t *task, uint64_t count UNUSED, const void *code)
{
    struct recording_thread *thread =
        kind == ompt_work_taskloop || kind == ompt_work_single_other || kind == ompt_work_distribute
            ? NULL
            : current();
    if (!thread || own_stack->depth + 1 == MOST_FRAMES)
        return;
    end_construct(thread);
    if (end == ompt_scope_begin)
        push(thread, (struct frame){task, site_of(thread, code), 0,
                                    kind == ompt_work_sections          ? THREAD_SECTIONS
                                    : kind == ompt_work_single_executor ? THREAD_SINGLE
                                                                        : THREAD_LOOP,
                                    WORKING});
}

static void on_sync_region_wait(ompt_sync_region_t kind, ompt_scope_endpoint_t end,
                                ompt_data_t *region UNUSED, ompt_data_t *task UNUSED,
                                const void *code)
{
    struct recording_thread *thread = current();
    bool for_tasks = kind == ompt_sync_region_taskwait || kind == ompt_sync_region_taskgroup;
    if (thread && end == ompt_scope_begin && !for_tasks)
        end_construct(thread);
    if (thread)
        set_wait(thread,
                 end != ompt_scope_begin ? WORKING
                 : for_tasks             ? THREAD_TASKWAIT
                                         : THREAD_BARRIER,
                 end == ompt_scope_begin ? site_of(thread, code) : 0);
}

/* omp_test_lock that fails reports an acquire with no end, and some runtimes do not mark it as a
 * test. So a wait for a lock is recorded only once it has ended, and only from 250 ns on. */
static _Thread_local uint64_t acquiring_since __attribute__((tls_model("initial-exec")));

static void on_mutex_acquire(ompt_mutex_t kind UNUSED, unsigned hint UNUSED,
                             unsigned implementation UNUSED, ompt_wait_id_t lock UNUSED,
                             const void *code UNUSED)
{
    acquiring_since = clock_ticks();
}

static void on_mutex_acquired(ompt_mutex_t kind, ompt_wait_id_t lock UNUSED, const void *code)
{
    struct recording_thread *thread = current();
    uint64_t now = clock_ticks();
    if (!thread || thread->waits || acquiring_since < thread->leave_ticks ||
        now - acquiring_since < recorder.poll_limits.gap_ticks / 4)
        return;
    own_stack->creating_since = 0;
    wait_begin(thread, acquiring_since,
               kind == ompt_mutex_ordered    ? THREAD_ORDERED
               : kind >= ompt_mutex_critical ? THREAD_CRITICAL
                                             : THREAD_LOCK,
               site_of(thread, code));
    wait_end(thread);
}

/* OpenMP 5.1 reports `taskwait depend` as a task with this flag, which ends with this status. Older
 * headers lack both names. */
enum { TASK_IS_WAIT = 0x10, WAIT_TASK_ENDS = 8 };

/* A task's ompt_data_t holds its site, and this bit once it has run. */
#define TASK_HAS_BEGUN (UINT64_C(1) << 32)

static void on_task_create(ompt_data_t *parent UNUSED, const ompt_frame_t *frame UNUSED,
                           ompt_data_t *task, int flags, int has_dependences UNUSED,
                           const void *code)
{
    struct recording_thread *thread = current();
    if (!thread)
        return;
    if (flags & TASK_IS_WAIT) {
        set_wait(thread, THREAD_TASKWAIT, site_of(thread, code));
        return;
    }
    STORE(task->value, site_of(thread, code));
    uint64_t now = clock_ticks();
    if (thread->waits)
        return;
    if (own_stack->creating_since && !still_creating(now))
        end_waiting(thread, 0);
    own_stack->creating_since = own_stack->creating_since ? own_stack->creating_since : now;
    own_stack->created_last = now;
}

static inline void begin_task(struct recording_thread *thread, ompt_data_t *task)
{
    uint64_t value = LOAD(task->value);
    STORE(task->value, value | TASK_HAS_BEGUN);
    push(thread,
         (struct frame){task, (uint32_t)value, 0,
                        value & TASK_HAS_BEGUN ? THREAD_RESUMED_TASK : THREAD_TASK, WORKING});
}

__attribute__((flatten)) static void on_task_schedule(ompt_data_t *prior, ompt_task_status_t status,
                                                      ompt_data_t *next)
{
    /* A task's time ends before anything else is done here. */
    bool ends = status != ompt_task_switch && status != ompt_task_yield;
    uint64_t now = ends ? clock_ticks() : 0;
    bool ends_wait = (int)status == WAIT_TASK_ENDS;
    struct recording_thread *thread = next || ends_wait ? current() : NULL;
    if (thread && ends_wait)
        set_wait(thread, WORKING, 0);
    if (!thread || ends_wait)
        return;
    bool in_prior = (top()->region == THREAD_TASK || top()->region == THREAD_RESUMED_TASK) &&
                    own_stack->depth > 0 && top()->task == prior;
    /* An untied task also returns to its parent by a switch, which must not count as a new task. */
    bool returns =
        ends ||
        (in_prior && (own_stack->frames[own_stack->depth - 1].task == next || !LOAD(next->value)));
    if (!returns)
        begin_task(thread, next);
    else if (own_stack->beyond)
        own_stack->beyond--;
    else if (in_prior)
        own_stack->creating_since = own_stack->created_last = pop(thread, own_stack->depth, now);
    if (thread->waits)
        own_stack->creating_since = 0;
}

/* OMPT reports the wait of `ordered depend(sink)` only once it is over, and not when it began. */
static void on_dependences(ompt_data_t *task UNUSED, const ompt_dependence_t *dependences,
                           int count)
{
    static bool has_warned;
    if (count > 0 && dependences->dependence_type == ompt_dependence_type_sink &&
        !LOAD(has_warned) && LOAD(recorder.active) &&
        !__atomic_exchange_n(&has_warned, true, __ATOMIC_RELAXED))
        recorder_note(JOURNAL_WARNING, "OpenMP does not show how long threads wait at `ordered "
                                       "depend`, so that counts as useful time");
}

#define SET(event) set_callback(ompt_callback_##event, (ompt_callback_t)on_##event)

static int initialize(ompt_function_lookup_t lookup, int device UNUSED, ompt_data_t *data UNUSED)
{
    ompt_set_callback_t set_callback = (ompt_set_callback_t)lookup("ompt_set_callback");
    if (set_callback) {
        SET(thread_begin);
        SET(thread_end);
        SET(parallel_begin);
        SET(parallel_end);
        SET(implicit_task);
        SET(work);
        SET(sync_region_wait);
        SET(mutex_acquire);
        SET(mutex_acquired);
        SET(task_create);
        SET(task_schedule);
        SET(dependences);
    }
    following_note_openmp();
    without_mpi_consider(STARTS_OPENMP);
    return set_callback != NULL;
}

static void finalize(ompt_data_t *data UNUSED)
{
}

EXPORT ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime);

/* A runtime accepts only one OMPT tool, and the user's own comes first. */
ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime)
{
    static ompt_start_tool_result_t tool = {initialize, finalize, {0}};
    __typeof__(ompt_start_tool) *next;
    struct scope scope;
    void *found = scope_open(&scope, (uintptr_t)__builtin_return_address(0))
                      ? scope_look_up(&scope, "ompt_start_tool")
                      : NULL;
    scope_close(&scope);
    memcpy(&next, &found, sizeof next);
    ompt_start_tool_result_t *linked = next ? next(version, runtime) : NULL;
    if (linked)
        return linked;
    const char *others = getenv("OMP_TOOL_LIBRARIES");
    return !settings_has_flag(SETTING_NO_THREADS) && !(others && *others) ? &tool : NULL;
}

#endif
