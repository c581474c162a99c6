#include "tracer/io/file_calls.h"

#include "formats/model/routine.h"
#include "tracer/core/call_path.h"
#include "tracer/io/formatting.h"

/* Reads or writes of one file are merged into a run (struct file_run) while each is under
 * SMALL_BYTES and within RUN_GAP_NS of the last, for up to RUN_NS. That is not a round number, so
 * that runs do not fall in step with the sampler's timer. */
enum { SMALL_BYTES = 64 << 10, RUN_GAP_NS = 200000, RUN_NS = 7300000 };

static uint32_t routines[IO_ROUTINES]; /* in the journal; 0 until the first call */

RARELY static uint32_t define_routine(enum io_routine routine)
{
    static const char *const names[IO_ROUTINES] = {IO_PREFIX "open",  IO_PREFIX "read",
                                                   IO_PREFIX "write", IO_PREFIX "sync",
                                                   IO_PREFIX "close", IO_PREFIX "other"};
    if (call_path_is_in_handler())
        return 0;
    pthread_mutex_lock(&recorder.definitions);
    if (!routines[routine])
        STORE(routines[routine], recorder_add_routine(names[routine]));
    pthread_mutex_unlock(&recorder.definitions);
    return routines[routine];
}

static enum file_access access_of(enum io_routine routine)
{
    return routine == IO_READ ? FILE_READ : routine == IO_WRITE ? FILE_WRITE : FILE_OTHER;
}

/* The run holds the thread's last file call even when it has been written. */
static bool joins_run(const struct recording_thread *thread, const struct file_call *call,
                      uint32_t routine)
{
    const struct file_run *run = &thread->file_run;
    return (thread->has_file_run || run->end_ticks == thread->leave_ticks) && !thread->off &&
           run->routine == routine && run->op.file == call->file && call->file != JOURNAL_NONE &&
           access_of(call->routine) != FILE_OTHER && call->wanted_bytes < SMALL_BYTES &&
           call->enter_ticks - run->end_ticks < recorder_ticks(RUN_GAP_NS) &&
           call->enter_ticks - run->first_ticks < recorder_ticks(RUN_NS);
}

static uint32_t find_file(const struct file_call *call)
{
    if (call->routine != IO_OPEN && call->routine != IO_CLOSE)
        return files_id_of_descriptor(call->fd, call->caller);
    /* The child of a vfork may open and close, and must not be taken for its parent. */
    bool is_file = call->routine == IO_OPEN ? files_caller_is_the_program(call->caller)
                                            : files_known_id(call->fd) != NOT_A_FILE;
    return !is_file || !recorder_is_own_process() ? NOT_A_FILE
           : call->routine == IO_OPEN             ? JOURNAL_NONE
                                                  : files_known_id(call->fd);
}

void file_call_begin(struct file_call *call)
{
    KEEPING_ERRNO;
    if (journal_is_interrupted())
        return;
    this_thread.inside = true;
    uint64_t lead_ticks =
        access_of(call->routine) == FILE_OTHER ? 0 : formatting_take_ticks(call->wanted_bytes);
    call->file = find_file(call);
    uint64_t now = clock_ticks();
    uint32_t routine = LOAD(routines[call->routine]);
    struct recording_thread *thread = this_thread.self;
    if (call->file == NOT_A_FILE || (!routine && !(routine = define_routine(call->routine)))) {
        this_thread.inside = false;
        return;
    }
    uint64_t last_ticks = thread->has_file_run ? thread->file_run.end_ticks : thread->leave_ticks;
    call->thread = thread;
    call->enter_ticks = MAXIMUM(now - MINIMUM(lead_ticks, now), last_ticks);
    call->joins_run = joins_run(thread, call, routine);
    if (call->joins_run)
        return;
    call->site =
        call_path_find(thread, (struct path_query){call->caller, &call->caller, .is_io = true});
    call->last =
        (struct last_call){thread->stream.tail->call_routine, thread->stream.tail->call_site};
    thread_enter(thread, call->enter_ticks, routine, call->site, TRAIT_FILE);
    call->is_amid_polls = thread->after_failed_poll &&
                          thread->enter_ticks - thread->leave_ticks < recorder_ticks(RUN_GAP_NS);
}

static void add_to_run(struct recording_thread *thread, const struct file_call *call,
                       uint64_t bytes)
{
    struct file_run *run = &thread->file_run;
    uint64_t now = clock_ticks();
    if (thread->counting)
        now = counting_leave_merged(thread->counting, run->op.file_calls, call->enter_ticks, now);
    run->op.bytes += bytes;
    run->op.file_calls++;
    run->end_ticks = MAXIMUM(now, call->enter_ticks);
    run->length_ticks += run->end_ticks - call->enter_ticks;
    thread->has_file_run = true;
}

static void write_call(struct recording_thread *thread, const struct file_call *call,
                       uint64_t bytes)
{
    uint32_t file =
        call->routine == IO_OPEN ? files_id_of_descriptor(call->fd, call->caller) : call->file;
    struct op op = file_op(file, access_of(call->routine), bytes);
    if (file < NOT_A_FILE)
        thread_op(thread, &op);
    thread_leave(thread);
    thread_swap_last_call(thread, call->last);
    thread->after_failed_poll = call->is_amid_polls;
    if (call->is_amid_polls)
        off_core_begin_burst(thread, thread->leave_ticks);
    op.bytes = op.file_calls = 0;
    thread->file_run = (struct file_run){op, LOAD(routines[call->routine]), call->site,
                                         0,  thread->leave_ticks,           thread->leave_ticks};
}

void file_call_end(struct file_call *call)
{
    if (call->routine == IO_OPEN || call->routine == IO_CLOSE)
        files_forget(call->fd);
    /* Who reads a stream cannot be told, so a runtime's file is ruled out when it is opened. */
    if (call->routine == IO_OPEN && call->file == NOT_A_FILE &&
        !files_caller_is_the_program(call->caller))
        files_id_of_descriptor(call->fd, call->caller);
    if (!call->thread)
        return;
    KEEPING_ERRNO;
    (call->joins_run ? add_to_run : write_call)(call->thread, call,
                                                (uint64_t)MAXIMUM(call->moved_bytes, 0));
    formatting_resume();
    this_thread.inside = false;
}

static void start(void)
{
    if (recorder.settings.no_io)
        return;
    /* core/file_ids.c must know which code is MPI's. */
    code_map_refresh(WAIT_FOR_EVER, NULL, NULL);
    stdio_intercept();
    runtimes_intercept();
}

const struct source io_source = {.before_start = start};
