#include "tracer/sampling/sampler.h"

#include "tracer/core/core_pace.h"
#include "tracer/sampling/signals.h"

#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

static struct sampler *samplers;
static bool is_on;
static int64_t interval_ns, tick_ns;

/* What has gone unsampled, as bits. A signal handler may find that out, so the notes are written
 * later. */
enum { LEFT_OUT_TIMERLESS, LEFT_OUT_BLOCKING, LEFT_OUT_EARLY, LEFT_OUT_REST, LEFT_OUT_KINDS };
static unsigned left_out;

/* Less CPU time of a thread than this is not worth a note. */
enum { NOTABLE_NS = 100000000 };

static _Thread_local struct sampler *own_sampler __attribute__((tls_model("initial-exec")));

struct sampler *samplers_first(void)
{
    return __atomic_load_n(&samplers, __ATOMIC_ACQUIRE);
}

static void leave_out(unsigned what)
{
    __atomic_fetch_or(&left_out, 1U << what, __ATOMIC_RELAXED);
}

/* 0 stops it. */
static void set_timer(struct sampler *sampler, int64_t wait_ns)
{
    if (LOAD(sampler->has_timer))
        timer_settime(
            sampler->timer, 0,
            &(struct itimerspec){.it_value = {wait_ns / 1000000000, wait_ns % 1000000000}}, NULL);
}

/* A sample that is overdue is taken at the next tick, and not at once. */
static void arm(struct sampler *sampler, int64_t now_ns)
{
    enum { LEAST_NS = 10000 };
    if (!LOAD(sampler->is_blocked))
        set_timer(sampler, MAXIMUM(sampler->due_ns - now_ns, LEAST_NS));
}

static int64_t part_of_interval(struct sampler *sampler)
{
    sampler->random = hash_pair(sampler->random, 1);
    return (int64_t)(sampler->random % (uint64_t)interval_ns);
}

static void copy_ring(struct sampler *sampler, uint64_t *position, void *data, size_t size,
                      bool writes)
{
    for (uint8_t *at = data; size > 0;) {
        uint8_t *ring = sampler->ring + *position % RING_BYTES;
        size_t part = MINIMUM(size, RING_BYTES - *position % RING_BYTES);
        memcpy(writes ? ring : at, writes ? at : ring, part);
        at += part;
        size -= part;
        *position += part;
    }
}

/* Gives the position after the sample. */
static uint64_t copy_sample(struct sampler *sampler, uint64_t position, struct raw_stack *stack,
                            bool writes)
{
    copy_ring(sampler, &position, &stack->head, sizeof stack->head, writes);
    copy_ring(sampler, &position, stack->native, stack->head.native_count * sizeof *stack->native,
              writes);
    copy_ring(sampler, &position, stack->python, stack->head.python_count * sizeof *stack->python,
              writes);
    return position;
}

bool sampler_take(struct sampler *sampler, struct raw_stack *stack)
{
    if (sampler->read_bytes == __atomic_load_n(&sampler->written_bytes, __ATOMIC_ACQUIRE))
        return false;
    __atomic_store_n(&sampler->read_bytes, copy_sample(sampler, sampler->read_bytes, stack, false),
                     __ATOMIC_RELEASE);
    return true;
}

/* The time between two failed polls is part of a wait, though it is outside MPI. */
static bool is_useful(const struct recording_thread *thread, uint64_t now)
{
    enum { SIGNAL_NS = 20000 };
    return LOAD(recorder.active) && !this_thread.inside && !LOAD(recorder.switched_off) &&
           !LOAD(recorder.paused) && now >= recorder.start_ticks && now < recorder.stop_ticks &&
           !LOAD(recorder.journal.failure) &&
           !(thread->after_failed_poll &&
             (double)(now - thread->leave_ticks) < SIGNAL_NS * recorder.ticks_per_ns);
}

/* The application may have set a signal stack of its own, which the handler then runs on. */
static bool has_stack_to_unwind(const ucontext_t *context)
{
    enum { NEEDED_BYTES = 16 << 10 };
    uintptr_t free_bytes =
        (uintptr_t)__builtin_frame_address(0) - (uintptr_t)context->uc_stack.ss_sp;
    return free_bytes > context->uc_stack.ss_size || free_bytes >= NEEDED_BYTES;
}

/* If the ring is filling up, a sample is kept without its callers. */
static void take_sample(struct sampler *sampler, const ucontext_t *context)
{
    struct raw_stack *stack = &sampler->stack;
    uint64_t free_bytes = RING_BYTES - (sampler->written_bytes -
                                        __atomic_load_n(&sampler->read_bytes, __ATOMIC_ACQUIRE));
    if (free_bytes < sizeof *stack)
        return;
    bool has_room = free_bytes >= 2 * sizeof *stack && has_stack_to_unwind(context);
    stack->head = (struct raw_sample){.team = sampler->thread->team.whole};
    stack->head.native_count =
        (uint8_t)unwinder_walk(&sampler->unwinder, context, stack->native,
                               has_room ? MOST_NATIVE_FRAMES : 1, &stack->head.is_whole);
    stack->head.ticks = clock_ticks();
    if (has_room)
        stack->head.python_count =
            (uint8_t)python_frames_read(&sampler->unwinder.view, stack->python, MOST_PYTHON_FRAMES);
    __atomic_store_n(&sampler->written_bytes,
                     copy_sample(sampler, sampler->written_bytes, stack, true), __ATOMIC_RELEASE);
}

/* The intervals vary by up to half, so that they cannot keep step with a loop. Each is counted from
 * when the last was due, because the kernel looks at the timer only at its ticks, and is always
 * late. */
static void on_timer(const ucontext_t *context)
{
    struct sampler *sampler = own_sampler;
    if (!sampler)
        return;
    if (is_useful(sampler->thread, clock_ticks())) {
        this_thread.inside = true;
        take_sample(sampler, context);
        if (sampler->thread == recorder.main_thread)
            core_pace_test();
        this_thread.inside = false;
    }
    int64_t now_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    sampler->due_ns = MAXIMUM(sampler->due_ns, now_ns - 4 * interval_ns) + interval_ns / 2 +
                      part_of_interval(sampler);
    arm(sampler, now_ns);
}

static void on_block(bool is_blocked)
{
    struct sampler *sampler = own_sampler;
    if (!sampler)
        return;
    int64_t now_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    STORE(sampler->is_blocked, is_blocked);
    if (is_blocked) {
        set_timer(sampler, 0);
        sampler->blocked_since_ns = now_ns;
        return;
    }
    sampler->due_ns += now_ns - sampler->blocked_since_ns;
    sampler->blocked_ns += now_ns - sampler->blocked_since_ns;
    if (sampler->blocked_ns > MAXIMUM(NOTABLE_NS, now_ns / 50))
        leave_out(LEFT_OUT_BLOCKING);
    arm(sampler, now_ns);
}

static void delete_timer(struct sampler *sampler)
{
    if (__atomic_exchange_n(&sampler->has_timer, false, __ATOMIC_ACQ_REL))
        timer_delete(sampler->timer);
}

static void delete_timers(void)
{
    __atomic_store_n(&is_on, false, __ATOMIC_SEQ_CST);
    for (struct sampler *sampler = samplers_first(); sampler; sampler = sampler->next)
        delete_timer(sampler);
}

/* Newer kernels raise the signal of a CPU timer only on the way back to the program. Older ones
 * raise it in the tick, and a system call that was about to sleep then fails with EINTR. */
static bool spares_system_calls(struct error *why)
{
#ifdef __aarch64__
    enum { FIRST_MAJOR = 5, FIRST_MINOR = 17 };
#else
    enum { FIRST_MAJOR = 5, FIRST_MINOR = 10 };
#endif
    struct utsname system = {0};
    char *rest;
    uname(&system);
    long major = strtol(system.release, &rest, 10), minor = strtol(rest + (*rest == '.'), NULL, 10);
    return major > FIRST_MAJOR || (major == FIRST_MAJOR && minor >= FIRST_MINOR) ||
           FAIL(why, "Linux before %d.%d could interrupt the application's system calls",
                FIRST_MAJOR, FIRST_MINOR);
}

static bool can_sample(struct error *why)
{
    if (!recorder.settings.sample_rate)
        return FAIL(why, "--sample off was given");
    if (!spares_system_calls(why) || !unwinder_load(why))
        return false;
    if (!memory_read((uintptr_t)&interval_ns, &(int64_t){0}, sizeof interval_ns))
        return FAIL(why, "process_vm_readv, by which stacks are read safely, fails here (%s)",
                    strerror(errno));
    return signals_take((struct signal_hooks){on_timer, delete_timers, on_block}, why);
}

static void start(void)
{
    struct error why;
    if (!can_sample(&why)) {
        recorder.settings.sample_rate = 0;
        recorder_note(JOURNAL_SAMPLING, "was off, as %s", why.text);
        return;
    }
    /* The resolution of this clock is the kernel's tick. */
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    tick_ns = MAXIMUM(tick.tv_nsec, 1);
    interval_ns = MAXIMUM(1000000000 / (int64_t)recorder.settings.sample_rate, tick_ns);
    journal_append(&recorder.journal, CHUNK_SAMPLING, (uint32_t)(interval_ns / 1000), NULL, 0,
                   NULL);
    python_frames_start();
    collecting_start();
    STORE(is_on, true);
}

/* Mapped and not allocated, as most of it is never touched. A guard and the signal stack come
 * first. That is as large as a thread's own, because handlers of the application that ask for
 * SA_ONSTACK run there too. */
static struct sampler *create(struct recording_thread *thread)
{
    enum { GUARD_BYTES = 64 << 10, STACK_BYTES = 8 << 20 };
    size_t size = GUARD_BYTES + STACK_BYTES + sizeof(struct sampler);
    uint8_t *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, size, MADV_NOHUGEPAGE);
    struct sampler *sampler = (void *)(memory + GUARD_BYTES + STACK_BYTES);
    if (mprotect(memory, GUARD_BYTES, PROT_NONE) != 0 || !unwinder_init(&sampler->unwinder)) {
        munmap(memory, size);
        return NULL;
    }
    sampler->signal_stack = (stack_t){.ss_sp = memory + GUARD_BYTES, .ss_size = STACK_BYTES};
    sampler->thread = thread;
    sampler->begin_ticks = thread->stream.tail->begin_ticks;
    sampler->random = hash_pair(clock_ticks(), thread->stream.thread);
    sampler->next = samplers_first();
    while (!__atomic_compare_exchange_n(&samplers, &sampler->next, sampler, true, __ATOMIC_SEQ_CST,
                                        __ATOMIC_RELAXED))
        continue;
    return sampler;
}

/* The first sample is due after whole ticks, perhaps none. So even a thread that lives for less
 * than a tick has its fair chance of one. */
static void start_thread(struct recording_thread *thread)
{
    bool is_blocked;
    if (!LOAD(is_on) || own_sampler)
        return;
    struct sampler *sampler =
        thread->sampler ? thread->sampler : (thread->sampler = create(thread));
    if (!sampler || !signals_start_thread(&sampler->timer, sampler->signal_stack, &is_blocked)) {
        leave_out(LEFT_OUT_TIMERLESS);
        return;
    }
    int64_t now_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    sampler->due_ns = now_ns + part_of_interval(sampler) / tick_ns * tick_ns;
    sampler->blocked_since_ns = now_ns;
    sampler->blocked_ns = 0;
    STORE(sampler->is_blocked, is_blocked);
    if (thread->stream.thread && now_ns > NOTABLE_NS &&
        (double)(int64_t)(clock_ticks() - thread->leave_ticks) > NOTABLE_NS * recorder.ticks_per_ns)
        leave_out(LEFT_OUT_EARLY);
    own_sampler = sampler;
    __atomic_store_n(&sampler->has_timer, true, __ATOMIC_SEQ_CST);
    if (__atomic_load_n(&is_on, __ATOMIC_SEQ_CST))
        arm(sampler, now_ns);
    else
        delete_timer(sampler);
}

static void start_main_thread(void)
{
    start_thread(recorder.main_thread);
}

static void end_thread(struct recording_thread *thread UNUSED)
{
    struct sampler *sampler = own_sampler;
    if (!sampler)
        return;
    delete_timer(sampler);
    if (LOAD(sampler->is_blocked))
        on_block(false);
    own_sampler = NULL;
    signals_end_thread();
}

static void collect_before_unload(void)
{
    if (LOAD(is_on))
        collecting_now(false);
}

static void write_notes(void)
{
    static const char *const notes[LEFT_OUT_KINDS] = {
        "left out threads that could not have a timer, or had too small a signal stack",
        "left out the time in which threads blocked signals",
        "left out threads that were created before MPI_Init, until their first wait or call",
        "stopped early, as the application has a use for its signal, or too small a signal stack"};
    static unsigned noted;
    if (signals_are_taken_back())
        leave_out(LEFT_OUT_REST);
    unsigned all = LOAD(left_out), fresh = all & ~__atomic_fetch_or(&noted, all, __ATOMIC_RELAXED);
    for (unsigned i = 0; i < LEFT_OUT_KINDS; i++)
        if (fresh >> i & 1)
            recorder_note(JOURNAL_SAMPLING, "%s", notes[i]);
}

static void on_heartbeat(void)
{
    if (!interval_ns)
        return;
    collecting_on_heartbeat();
    write_notes();
}

static void stop(void)
{
    if (!interval_ns)
        return;
    for (struct sampler *sampler = samplers_first(); sampler; sampler = sampler->next)
        if (LOAD(sampler->is_blocked))
            leave_out(LEFT_OUT_BLOCKING);
    signals_give_back();
    write_notes();
    collecting_now(true);
}

const struct source sampling_source = {.before_start = start,
                                       .after_start = start_main_thread,
                                       .before_stop = stop,
                                       .on_heartbeat = on_heartbeat,
                                       .before_unload = collect_before_unload,
                                       .thread_start = start_thread,
                                       .thread_end = end_thread};
