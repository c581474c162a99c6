#include "tracer/core/recorder.h"

#include "common/quantity.h"
#include "common/text.h"
#include "formats/journal/folder.h"
#include "formats/journal/sums.h"
#include "tracer/core/call_path.h"
#include "tracer/core/thread.h"
#include "tracer/shared/launch.h"
#include "tracer/shared/reasons.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define OUT_OF_MEMORY "the recorder ran out of memory, and events may be missing"

struct recorder recorder = {.definitions = PTHREAD_MUTEX_INITIALIZER, .journal.fd = -1};

static pid_t owner;
static int64_t process_start_ns;

void recorder_note(enum journal_note kind, const char *format, ...)
{
    struct error line;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line.text, sizeof line.text, format, arguments);
    va_end(arguments);
    journal_append(&recorder.journal, CHUNK_NOTE, kind, NULL, 0, line.text);
}

bool recorder_is_chosen_to_warn(void)
{
    enum warning_turn turn = folder_take_warning(recorder.folder);
    return turn == WARNING_MINE ||
           (turn == WARNING_UNDECIDED && launcher_is_first_on_node(recorder.rank));
}

static void warn_once(int cause, const char *consequence)
{
    if (recorder_is_chosen_to_warn())
        recorder_warn("cannot write in %s: %s; %s", recorder.folder, strerror(cause), consequence);
    reason_leave(REASON_TOLD, consequence);
}

void recorder_report_failure(void)
{
    static bool reported;
    int cause = LOAD(recorder.journal.failure);
    if ((cause <= 0 && !LOAD(recorder.lacked_memory)) || !LOAD(recorder.active) ||
        __atomic_exchange_n(&reported, true, __ATOMIC_RELAXED))
        return;
    if (cause > 0)
        warn_once(cause,
                  "recording stops, the application goes on, and what was written can be analysed");
    else if (recorder_is_chosen_to_warn())
        recorder_warn(OUT_OF_MEMORY);
}

bool recorder_lock_definitions(int wait_s)
{
    struct timespec until;
    if (wait_s <= 0)
        return (wait_s ? pthread_mutex_lock : pthread_mutex_trylock)(&recorder.definitions) == 0;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += wait_s;
    return pthread_mutex_timedlock(&recorder.definitions, &until) == 0;
}

static uint32_t add_routine(uint32_t id, const char *name)
{
    return journal_append(&recorder.journal, CHUNK_ROUTINE, id, NULL, 0, name)
               ? ++recorder.routine_count
               : 0;
}

uint32_t recorder_add_routine(const char *name)
{
    return add_routine(0, name);
}

uint32_t recorder_add_work_routine(const char *symbol)
{
    return add_routine(ROUTINE_OF_WORK, symbol);
}

void recorder_switch(bool on)
{
    if (LOAD(recorder.switched_off) == on)
        STORE(recorder.switched_ticks, clock_ticks());
    STORE(recorder.switched_off, !on);
    __atomic_add_fetch(&recorder.generation, 1, __ATOMIC_RELEASE);
}

/* A forked child is no rank, and must not hold the lock that shows the journal's writer alive. */
static void after_fork(void)
{
    recorder.active = false;
    journal_detach(&recorder.journal);
}

/* This rank's share of --max-size, less what an OTF2 archive will add. Also sizes the tails. */
static uint64_t journal_limit(enum journal_purpose purpose, uint32_t ranks)
{
    enum { LEAST_BYTES = 64 << 10, SMALLEST_TAIL_BYTES = 4096 };
    double expansion = purpose == JOURNAL_FOR_ARCHIVE ? JOURNAL_EXPANSION : 1;
    uint64_t limit_bytes = recorder.settings.max_bytes && purpose != JOURNAL_SUMMARY
                               ? (uint64_t)((double)recorder.settings.max_bytes / ranks / expansion)
                               : UINT64_MAX;
    if (limit_bytes < LEAST_BYTES) {
        limit_bytes = LEAST_BYTES;
        if (recorder.rank == 0)
            recorder_warn("--max-size is too small for %u ranks, and is raised to %s", ranks,
                          quantity_size(expansion * LEAST_BYTES * ranks).text);
    }
    recorder.share_bytes = CLAMP(limit_bytes / 16 / SMALLEST_TAIL_BYTES * SMALLEST_TAIL_BYTES,
                                 SMALLEST_TAIL_BYTES, JOURNAL_MAX_SHARE_BYTES);
    return limit_bytes;
}

static bool open_journal(uint32_t ranks, bool spawned, struct clock_reference begin)
{
    struct journal_header header = {
        .rank = recorder.rank, .ranks = ranks, .purpose = settings_purpose(&recorder.settings)};
    gethostname(header.host, sizeof header.host - 1);
    launch_name_run(header.run, sizeof header.run, recorder.settings.run_id, ranks, spawned);
    char wanted[PATH_MAX];
    path_make_absolute(wanted, recorder.settings.output);
    int fd = folder_claim(wanted, header.run, recorder.rank, begin.wall_ns, recorder.folder);
    if (fd < 0 || !journal_start(&recorder.journal, fd, &header, recorder.settings.journal,
                                 journal_limit(header.purpose, ranks))) {
        warn_once(fd < 0 ? errno : recorder.journal.failure, "the application runs unrecorded");
        return false;
    }
    if (recorder.rank == 0)
        reason_leave_other_folder(recorder.folder);
    if (recorder.rank == 0 && strcmp(wanted, recorder.folder) != 0)
        recorder_warn("%s holds another trace; recording to %s", wanted, recorder.folder);
    return true;
}

static void drop_what_summary_lacks(void)
{
    struct settings *settings = &recorder.settings;
    if (!settings->summary || !(settings->functions || settings->working_set_ns))
        return;
    recorder_note(JOURNAL_WARNING, "--functions and --working-set have no effect with --summary");
    settings->working_set_ns = 0;
}

static bool start(uint32_t rank, uint32_t ranks, bool spawned, struct clock_reference begin)
{
    struct error error;
    recorder.rank = rank;
    if (!settings_read(&recorder.settings, false, &error) && rank == 0)
        recorder_warn("%s; it is ignored", error.text);
    if (!open_journal(ranks, spawned, begin))
        return false;
    struct clock_reference now = clock_calibrate(begin, &recorder.ticks_per_ns);
    recorder.poll_limits =
        (struct poll_limits){recorder_ticks(POLL_GAP_NS), recorder_ticks(POLL_INTERRUPT_NS)};
    recorder.least_nap_ticks = recorder_ticks(LEAST_NAP_NS);
    recorder.counter_ticks = MAXIMUM(recorder_ticks(recorder.settings.counter_threshold_ns), 1);
    journal_append(&recorder.journal, CHUNK_CLOCK_REFERENCE, 0, &begin, sizeof begin, NULL);
    journal_append(&recorder.journal, CHUNK_CLOCK_REFERENCE, 0, &now, sizeof now, NULL);
    owner = getpid();
    pthread_atfork(NULL, NULL, after_fork);
    process_note_command();
    process_note_binding();
    if (rank == 0)
        process_note_cpu_name();
    if (recorder.settings.label)
        recorder_note(JOURNAL_LABEL, "%s", recorder.settings.label);
    drop_what_summary_lacks();
    recorder.begin_ticks =
        begin.ticks -
        (recorder.without_mpi ? recorder_ticks(begin.monotonic_ns - process_start_ns) : 0);
    if (!thread_start_main(recorder.begin_ticks) || recorder.journal.failure) {
        warn_once(recorder.journal.failure ? recorder.journal.failure : ENOMEM,
                  "the application runs unrecorded");
        journal_detach(&recorder.journal);
        return false;
    }
    call_path_prepare();
    costs_measure();
    journal_save(&recorder.journal, now);
    SOURCES_CALL(before_start);
    heartbeat_start();
    recorder.start_ticks =
        recorder.settings.start_ns ? clock_ticks() + recorder_ticks(recorder.settings.start_ns) : 0;
    recorder.stop_ticks = recorder.settings.duration_ns
                              ? clock_ticks() + recorder_ticks(recorder.settings.start_ns +
                                                               recorder.settings.duration_ns)
                              : UINT64_MAX;
    recorder.active_ticks = recorder.without_mpi ? recorder.begin_ticks : clock_ticks();
    __atomic_store_n(&recorder.active, true, __ATOMIC_RELEASE);
    SOURCES_CALL(after_start);
    return true;
}

/* A standard descriptor that the program has closed is held meanwhile. If one of our files got it,
 * the program's output would go there. */
bool recorder_start(uint32_t rank, uint32_t ranks, bool spawned, struct clock_reference begin)
{
    bool is_held[STDERR_FILENO + 1];
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        is_held[fd] = fcntl(fd, F_GETFD) < 0 && open("/", O_PATH | O_CLOEXEC) == fd;
    bool has_started = start(rank, ranks, spawned, begin);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (is_held[fd])
            close(fd);
    return has_started;
}

void recorder_start_without_mpi(int64_t since_ns)
{
    clock_choose();
    process_start_ns = since_ns;
    recorder.without_mpi = true;
    if (recorder_start(0, 1, false, clock_take_reference()))
        this_thread.self->stream.tail->totals.from = recorder.begin_ticks;
}

void recorder_go_on_with_mpi(void)
{
    recorder.without_mpi = false;
    recorder.main_thread->stream.tail->totals.from = 0;
    recorder.active_ticks = clock_ticks();
    pthread_mutex_lock(&recorder.journal.lock);
    if (recorder.settings.summary)
        sums_restart(recorder.journal.streams);
    pthread_mutex_unlock(&recorder.journal.lock);
}

bool recorder_is_own_process(void)
{
    return getpid() == owner;
}

void recorder_heartbeat(void)
{
    bool was_inside = this_thread.inside;
    this_thread.inside = true;
    if (LOAD(recorder.active) && getpid() == owner)
        journal_save(&recorder.journal, clock_take_reference());
    this_thread.inside = was_inside;
}

static void note_losses(void)
{
    if (LOAD(recorder.lacked_memory))
        recorder_note(JOURNAL_DAMAGE, OUT_OF_MEMORY);
}

void recorder_pause(bool paused)
{
    note_losses();
    STORE(recorder.paused, paused);
    if (!paused)
        recorder.main_thread->stream.tail->totals.closed = 0;
    journal_mark_finalized(&recorder.journal, paused, clock_take_reference());
}

/* The user may have moved the output folder during the run. The kernel knows where the journal is
 * now, without asking the file system. */
static void find_moved_folder(void)
{
    char path[PATH_MAX], journals[PATH_MAX];
    if (file_path(recorder.journal.fd, path) && text_ends(path, JOURNAL_EXTENSION)) {
        path_folder(journals, path);
        if (strcmp(path_name(journals), JOURNAL_FOLDER) == 0 && LOAD(recorder.journal.failure) <= 0)
            path_folder(recorder.folder, journals);
    }
}

void recorder_finish(void)
{
    /* In a signal handler that has interrupted a write, the journal is left as a killed run leaves
     * it, for a later command to finish. */
    if (journal_is_interrupted())
        STORE(recorder.active, false);
    if (!LOAD(recorder.active))
        return;
    KEEPING_ERRNO;
    bool was_inside = this_thread.inside;
    this_thread.inside = true;
    if (recorder.without_mpi && !was_inside && this_thread.self)
        thread_end_burst(this_thread.self);
    SOURCES_CALL(before_stop);
    note_losses();
    recorder.main_thread->stream.tail->end_ticks = clock_ticks();
    recorder_report_failure();
    STORE(recorder.active, false);
    heartbeat_stop();
    SOURCES_CALL(after_stop);
    bool folder_failed = LOAD(recorder.journal.failure) > 0;
    find_moved_folder();
    journal_seal(&recorder.journal, clock_take_reference());
    if (settings_want_archive(&recorder.settings) && !folder_failed)
        finishing_write_archive();
    this_thread.inside = was_inside;
}

/* The recording is still active after exit() without MPI_Finalize, or after one that only paused
 * it. Source lines are looked up here and not in MPI_Finalize, for which the other ranks would
 * wait. */
__attribute__((destructor)) static void at_exit(void)
{
    if (getpid() != owner)
        return;
    bool has_finalized = !LOAD(recorder.active) || recorder.without_mpi;
    if (recorder_ends_at_exit())
        recorder_finish();
    else
        recorder_heartbeat();
    this_thread.inside = true;
    if (recorder.journal.purpose == JOURNAL_FOR_ARCHIVE)
        return;
    if (has_finalized && recorder.settings.sample_rate)
        finishing_store_all_lines();
    else if (LOAD(recorder.sites_hash))
        finishing_store_own_lines();
}
