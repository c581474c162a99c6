/* Gives each thread a stream, and takes it back when the thread exits. */
#include "tracer/core/thread.h"

#include "tracer/core/call_path.h"

#include <unistd.h>

_Thread_local struct thread_local_state this_thread;

/* A thread that exits leaves its stream to the next, so a thread per task needs few streams. */
static pthread_mutex_t free_threads_lock = PTHREAD_MUTEX_INITIALIZER;
static struct recording_thread *free_threads;
static pthread_key_t ending;

static void on_thread_exit(void *value)
{
    struct recording_thread *thread = value;
    if (!LOAD(recorder.active))
        return;
    /* The program's own thread-specific destructors may still call MPI. Setting the key again gets
     * this function called once more, after them. */
    if (!this_thread.ending && pthread_setspecific(ending, thread) == 0) {
        this_thread.ending = true;
        return;
    }
    WITHOUT_CANCELLING;
    SOURCES_CALL(thread_end, thread);
    this_thread.self = NULL;
    this_thread.inside = true;
    /* After pthread_exit in main the process ends with its last thread, which must not be ours. */
    if (thread == recorder.main_thread && recorder_ends_at_exit()) {
        heartbeat_stop();
        return;
    }
    thread->burst_counters = thread->waits ? thread->burst_counters : NULL;
    call_path_forget(thread);
    thread->team = (struct team_sites){0};
    pthread_mutex_lock(&free_threads_lock);
    struct recording_thread **place = &free_threads;
    while (*place && (*place)->stream.thread < thread->stream.thread)
        place = &(*place)->next_free;
    thread->next_free = *place;
    *place = thread;
    pthread_mutex_unlock(&free_threads_lock);
}

static struct recording_thread *create(size_t share_bytes, uint64_t begin_ticks)
{
    /* With a dummy tail behind it, for when the journal has no room for a real one. */
    struct recording_thread *thread = calloc(1, sizeof *thread + sizeof(struct journal_tail));
    if (!thread)
        return NULL;
    STORE(thread->leave_ticks, begin_ticks);
    /* A file call in a signal handler must not allocate. */
    thread->lost_ops = !ARRAY_RESERVE(&thread->ops, 1);
    if (!journal_add_stream(&recorder.journal, &thread->stream, share_bytes, begin_ticks)) {
        thread->stream =
            (struct journal_stream){.tail = (void *)(thread + 1), .thread = UINT32_MAX};
        thread->lost_ops = true;
    }
    return thread;
}

bool thread_start_main(uint64_t begin_ticks)
{
    if (pthread_key_create(&ending, on_thread_exit) != 0 ||
        !(recorder.main_thread = create(recorder.share_bytes, begin_ticks)))
        return false;
    SOURCES_CALL(thread_start, recorder.main_thread);
    pthread_setspecific(ending, this_thread.self = recorder.main_thread);
    return true;
}

RARELY struct recording_thread *thread_attach_since(uint64_t ticks)
{
    enum { WORKER_SHARE_BYTES = 64 << 10 };
    KEEPING_ERRNO;
    pthread_mutex_lock(&free_threads_lock);
    struct recording_thread *thread = free_threads;
    if (thread)
        free_threads = thread->next_free;
    pthread_mutex_unlock(&free_threads_lock);
    /* The sums of a summary cannot be cut to a window later. */
    if (recorder.settings.summary)
        ticks = MAXIMUM(ticks, recorder.active_ticks);
    if (!thread)
        thread = create(MINIMUM(recorder.share_bytes, (size_t)WORKER_SHARE_BYTES),
                        MAXIMUM(ticks, this_thread.woke_ticks));
    /* The previous owner left the stream in a wait, which ends here. */
    if (thread && thread->waits)
        thread_leave_at(thread, ticks);
    if (thread) {
        thread->waits = thread->is_helper = false;
        thread->counting = NULL;
        thread->stream.tail->followed = this_thread.followed;
    }
    pthread_setspecific(ending, thread);
    return this_thread.self = thread;
}

RARELY struct recording_thread *thread_attach(void)
{
    if (!this_thread.followed && gettid() != getpid())
        STORE(recorder.has_unfollowed_callers, true);
    return thread_attach_since(this_thread.followed ? recorder.begin_ticks : clock_ticks());
}
