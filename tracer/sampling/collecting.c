/* Turns the raw samples of all threads into sites, and appends them to the journal. All that is
 * static here is used under recorder.definitions. */
#include "tracer/sampling/sampler.h"

#include <sched.h>

static struct unwinder unwinder;
static struct map frame_of_address; /* to an index in known_frames + 1 */
static ARRAY(struct path_frame) known_frames;
static uint32_t known_unloads;

static struct raw_stack stack;
static struct path_frame frames[MOST_NATIVE_FRAMES + MOST_PYTHON_FRAMES + 1];
static int64_t started_ns, saved_ns;

/* A return address may lie just past the end of its function. */
static struct path_frame native_frame(uintptr_t address, bool is_return)
{
    enum { MOST_KNOWN = 1 << 16 };
    if (known_unloads != LOAD(code_unloads) || known_frames.count == MOST_KNOWN) {
        known_unloads = LOAD(code_unloads);
        known_frames.count = 0;
        map_clear(&frame_of_address);
    }
    uint64_t known = map_get(&frame_of_address, address, is_return);
    if (known)
        return known_frames.items[known - 1];
    uintptr_t function = unwinder_function_of(&unwinder, address - is_return);
    struct path_frame frame = sites_frame_at(address, function);
    if (frame.kind == CODE_MPI)
        SOURCES_CALL(on_sampled_mpi, function);
    if (!frame.is_named && ARRAY_PUSH(&known_frames, frame))
        map_put(&frame_of_address, address, is_return, known_frames.count);
    return frame;
}

/* How many of the Python frames from `next` on are run by that native frame. */
static size_t python_frames_in(size_t native, size_t next)
{
    size_t end = next;
    struct code_range range;
    if (next < stack.head.python_count && !stack.python[next].native)
        return code_map_find(python_evaluator(), &range) &&
               native_frame(stack.native[native].address, native > 0).function ==
                   python_evaluator() - range.bias;
    while (end < stack.head.python_count && native + 1 < stack.head.native_count &&
           stack.python[end].native < stack.native[native + 1].stack)
        end++;
    return end - next;
}

static size_t add_python(size_t count, size_t *next, size_t more)
{
    for (; more > 0; more--)
        frames[count++] = python_frame_name(stack.python[(*next)++], !recorder.settings.summary);
    return count;
}

/* In a parallel region, the frame of the OpenMP runtime that called the region's code, or else the
 * number of frames. The runtime may be on the stack several times, as it also runs tasks. That
 * frame is the first below which there is code of the application. */
static size_t find_team_start(void)
{
    bool has_own_code = false;
    for (size_t i = 0; stack.head.team && i < stack.head.native_count; i++) {
        struct path_frame frame = native_frame(stack.native[i].address, i > 0);
        if (frame.kind == CODE_OPENMP && has_own_code)
            return i;
        has_own_code |=
            frame.kind == CODE_PLAIN || frame.kind == CODE_IO || frame.kind == CODE_DEVICE;
    }
    return stack.head.native_count;
}

/* Fills `frames` with the sample's path, in which Python's frames take the place of the
 * interpreter's. A path in a parallel region goes on at `base`, as a worker's stack does not show
 * where that began. */
static size_t make_path(uint32_t *base)
{
    size_t end = find_team_start(), count = 0, python = 0, i = 0;
    for (; i < end; i++) {
        struct path_frame frame = native_frame(stack.native[i].address, i > 0);
        /* A wrong unwind table leads to an address in no module. */
        if (i > 0 && frame.is_named)
            break;
        if (frame.kind == CODE_PYTHON && stack.head.python_count)
            count = add_python(count, &python, python_frames_in(i, python));
        else if (frame.kind != CODE_RECORDER)
            frames[count++] = frame;
        else if (i == 0)
            frames[count++] = sites_name_frame(&(struct frame_source){.function = "(recorder)"});
    }
    *base = i == end && end < stack.head.native_count ? stack.head.team : 0;
    if (*base)
        return count;
    if (i == end && stack.head.is_whole)
        count = sites_drop_start_up(frames, count);
    else
        frames[count++] = sites_name_frame(&(struct frame_source){.function = "(unknown callers)"});
    return add_python(count, &python, stack.head.python_count - python);
}

static uint32_t site_of_path(uint32_t base, size_t count)
{
    static bool has_noted;
    uint32_t site = sites_define(base, frames, count, SITE_SAMPLED);
    if (site || LOAD(recorder.journal.failure))
        return site;
    if (!has_noted)
        recorder_note(JOURNAL_SAMPLING,
                      "met more call paths than a rank can keep, so inclusive times are too "
                      "low, and some inlined functions count as their callers");
    has_noted = true;
    return sites_define(0, frames, 1, SITE_FUNCTION);
}

static void save(struct sampler *sampler)
{
    if (sampler->unsaved.count && sites_save())
        journal_append_held(&recorder.journal, CHUNK_STACK_SAMPLES, sampler->thread->stream.thread,
                            sampler->unsaved.items, sampler->unsaved.count, NULL);
    sampler->unsaved.count = 0;
}

static void encode(struct sampler *sampler, uint32_t site)
{
    byte_array *bytes = &sampler->unsaved;
    uint64_t last_ticks = bytes->count ? sampler->unsaved_ticks : sampler->begin_ticks;
    if (!site || !ARRAY_RESERVE(bytes, bytes->count + 2 * (size_t)NUMBER_BYTES))
        return;
    sampler->unsaved_ticks = MAXIMUM(stack.head.ticks, last_ticks);
    uint8_t *at = number_put(bytes->items + bytes->count, sampler->unsaved_ticks - last_ticks);
    bytes->count = (size_t)(number_put(at, site) - bytes->items);
    if (bytes->count > JOURNAL_MAX_HELD_CHUNK_BYTES / 2)
        save(sampler);
}

/* A chunk has a header, so each holds up to a second of samples, or an eighth of the run so far. */
static void collect(bool saves_all, int wait_s)
{
    if (!recorder_lock_definitions(wait_s))
        return;
    int64_t now_ns = clock_read_ns(CLOCK_MONOTONIC);
    saves_all |= now_ns - saved_ns >= MINIMUM((now_ns - started_ns) / 8, 900000000);
    saved_ns = saves_all ? now_ns : saved_ns;
    for (struct sampler *sampler = samplers_first(); sampler; sampler = sampler->next) {
        while (sampler_take(sampler, &stack)) {
            uint32_t base;
            size_t count = make_path(&base);
            if (recorder.settings.summary)
                function_sums_add(frames, count);
            else if (count)
                encode(sampler, site_of_path(base, count));
        }
        if (saves_all)
            save(sampler);
    }
    if (recorder.settings.summary)
        function_sums_save();
    pthread_mutex_unlock(&recorder.definitions);
}

/* The heartbeat takes the loader's lock to look at the modules. A child that was forked meanwhile
 * would find it taken for ever, so a fork and that look keep out of each other's way. */
static unsigned forks_under_way;
static bool is_looking;

static void before_fork(void)
{
    enum { MOST_WAIT_NS = 1000000000 };
    __atomic_add_fetch(&forks_under_way, 1, __ATOMIC_SEQ_CST);
    for (int64_t from_ns = clock_read_ns(CLOCK_MONOTONIC);
         __atomic_load_n(&is_looking, __ATOMIC_SEQ_CST) &&
         clock_read_ns(CLOCK_MONOTONIC) - from_ns < MOST_WAIT_NS;)
        sched_yield();
}

static void after_fork(void)
{
    __atomic_sub_fetch(&forks_under_way, 1, __ATOMIC_SEQ_CST);
}

void collecting_start(void)
{
    started_ns = saved_ns = clock_read_ns(CLOCK_MONOTONIC);
    unwinder_init(&unwinder);
    pthread_atfork(before_fork, after_fork, after_fork);
    collecting_now(false);
}

void collecting_on_heartbeat(void)
{
    __atomic_store_n(&is_looking, true, __ATOMIC_SEQ_CST);
    bool is_current =
        !__atomic_load_n(&forks_under_way, __ATOMIC_SEQ_CST) && code_map_refresh(0, NULL, NULL);
    __atomic_store_n(&is_looking, false, __ATOMIC_SEQ_CST);
    if (is_current)
        collect(false, 0);
}

/* It gives up after a second, as MPI_Finalize may be called by a signal handler that has
 * interrupted the holder of the lock. */
void collecting_now(bool is_last)
{
    if (code_map_refresh(1, NULL, NULL))
        collect(is_last, 1);
}
