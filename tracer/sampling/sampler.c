#include "tracer/sampling/sampler.h"

#include "tracer/sampling/signals.h"

#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

static struct sampler *samplers;
static bool is_on;
static int64_t interval_ns;
static _Thread_local struct sampler *own_sampler __attribute__((tls_model("initial-exec")));

struct sampler *samplers_first(void)
{
    return __atomic_load_n(&samplers, __ATOMIC_ACQUIRE);
}

/* The intervals vary by up to half, so that they cannot keep step with a loop. Each is counted from
 * when the last was due, because the kernel looks at the timer only at its ticks, and is always
 * late. */
static void arm(struct sampler *sampler)
{
    int64_t now_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    sampler->random = hash_pair(sampler->random, 1);
    sampler->due_ns = MAXIMUM(sampler->due_ns, now_ns - 4 * interval_ns) + interval_ns / 2 +
                      (int64_t)(sampler->random % (uint64_t)interval_ns);
    /* A time that has passed would fire at once, and not at the next tick. */
    int64_t wait_ns = MAXIMUM(sampler->due_ns - now_ns, 100000);
    if (LOAD(sampler->has_timer))
        timer_settime(
            sampler->timer, 0,
            &(struct itimerspec){.it_value = {wait_ns / 1000000000, wait_ns % 1000000000}}, NULL);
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

static void on_timer(const ucontext_t *context)
{
    struct sampler *sampler = own_sampler;
    if (!sampler)
        return;
    if (is_useful(sampler->thread, clock_ticks())) {
        this_thread.inside = true;
        take_sample(sampler, context);
        this_thread.inside = false;
    }
    arm(sampler);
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
    return signals_take(on_timer, delete_timers, why);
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
    interval_ns = MAXIMUM(1000000000 / (int64_t)recorder.settings.sample_rate, tick.tv_nsec);
    journal_append(&recorder.journal, CHUNK_SAMPLING, (uint32_t)(interval_ns / 1000), NULL, 0,
                   NULL);
    python_frames_start();
    collecting_start();
    STORE(is_on, true);
}

/* Mapped and not allocated, as most of it is never touched. */
static struct sampler *create(struct recording_thread *thread)
{
    struct sampler *sampler =
        mmap(NULL, sizeof *sampler, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (sampler == MAP_FAILED)
        return NULL;
    if (!unwinder_init(&sampler->unwinder)) {
        munmap(sampler, sizeof *sampler);
        return NULL;
    }
    sampler->thread = thread;
    sampler->begin_ticks = thread->stream.tail->begin_ticks;
    sampler->random = hash_pair(clock_ticks(), thread->stream.thread);
    sampler->next = samplers_first();
    while (!__atomic_compare_exchange_n(&samplers, &sampler->next, sampler, true, __ATOMIC_SEQ_CST,
                                        __ATOMIC_RELAXED))
        continue;
    return sampler;
}

/* The first interval is shortened by chance, so that short threads get their share. */
static void start_thread(struct recording_thread *thread)
{
    if (!LOAD(is_on) || own_sampler)
        return;
    struct sampler *sampler =
        thread->sampler ? thread->sampler : (thread->sampler = create(thread));
    if (!sampler || !signals_start_thread(&sampler->timer,
                                          (stack_t){.ss_sp = sampler->signal_stack,
                                                    .ss_size = sizeof sampler->signal_stack})) {
        static bool has_noted;
        if (!__atomic_exchange_n(&has_noted, true, __ATOMIC_RELAXED))
            recorder_note(JOURNAL_SAMPLING,
                          "left out threads that could not have a timer, or had too small a signal "
                          "stack (%s)",
                          strerror(errno));
        return;
    }
    own_sampler = sampler;
    __atomic_store_n(&sampler->has_timer, true, __ATOMIC_SEQ_CST);
    sampler->due_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) -
                      (int64_t)(sampler->random / 2 % (uint64_t)interval_ns);
    if (__atomic_load_n(&is_on, __ATOMIC_SEQ_CST))
        arm(sampler);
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
    own_sampler = NULL;
    delete_timer(sampler);
    signals_end_thread();
}

static void collect_before_unload(void)
{
    if (LOAD(is_on))
        collecting_now(false);
}

static void on_heartbeat(void)
{
    static bool has_noted;
    if (!interval_ns)
        return;
    collecting_on_heartbeat();
    if (signals_are_taken_back() && !__atomic_exchange_n(&has_noted, true, __ATOMIC_RELAXED))
        recorder_note(JOURNAL_SAMPLING, "stopped early, as the application has a use for its "
                                        "signal, or too small a signal stack");
}

static void stop(void)
{
    if (!interval_ns)
        return;
    on_heartbeat();
    signals_give_back();
    collecting_now(true);
}

const struct source sampling_source = {.before_start = start,
                                       .after_start = start_main_thread,
                                       .before_stop = stop,
                                       .on_heartbeat = on_heartbeat,
                                       .before_unload = collect_before_unload,
                                       .thread_start = start_thread,
                                       .thread_end = end_thread};
