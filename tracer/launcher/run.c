#include "tracer/launcher/run.h"

#include "common/out_of_memory.h"
#include "common/parallel.h"
#include "common/text.h"
#include "formats/finishing/finish.h"
#include "tracer/launcher/child.h"
#include "tracer/launcher/environment.h"
#include "tracer/shared/launch.h"
#include "tracer/shared/reasons.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* The folder in which the trace is expected. */
struct expected {
    char path[PATH_MAX];
    unsigned index; /* among the candidates */
    bool existed, has_recording;
    int failure; /* the errno, if it could not be made */
    int held;    /* the folder, opened, which shows if it is moved or removed */
};

/* What is known when the command has ended. */
struct ended_command {
    char **command;
    const char *wanted;
    struct expected expected;
    time_t start;
    int status;
    const struct settings *settings;
};

/* Creates the folder that the ranks will claim: the first candidate that is free. */
static void expect_folder(struct expected *expected, const char *wanted)
{
    bool made;
    for (expected->index = 0;; expected->index++) {
        bool named = folder_candidate(expected->path, wanted, expected->index);
        made = named && mkdir(expected->path, 0777) == 0;
        expected->existed = !made && path_exists(expected->path);
        if (!named || !expected->existed || expected->index == MOST_FOLDER_CANDIDATES ||
            !folder_is_taken(expected->path))
            break;
    }
    expected->held = made || folder_create(expected->path)
                         ? open(expected->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
                         : -1;
    expected->failure = expected->held < 0 ? errno : 0;
    /* An outer `record` may be waiting for a trace elsewhere. */
    const char *outer = getenv(EXPECTED_VARIABLE);
    if (outer && strcmp(outer, expected->path) != 0)
        reason_leave_other_folder(expected->path);
}

static void tidy_up(const struct expected *expected)
{
    reason_take(expected->held, &(struct error){""});
    if (!expected->existed && !expected->has_recording)
        rmdir(expected->path);
}

/* Whether half a megabyte can be written there. False with errno. */
static bool can_record(const char *folder)
{
    enum { PROBE_BYTES = 512 << 10 };
    static char zeros[PROBE_BYTES];
    char path[PATH_MAX];
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < PROBE_BYTES) {
        errno = EFBIG;
        return false;
    }
    int fd = folder_create(folder) && path_join(path, folder, ".probe-XXXXXX") ? mkstemp(path) : -1;
    if (fd < 0)
        return false;
    unlink(path);
    bool written = file_write_at(fd, zeros, sizeof zeros, 0);
    int saved_errno = errno;
    close(fd);
    errno = saved_errno;
    return written;
}

/* Waits until a recording appears or the application ends, and explains if it ends without one. It
 * looks at the folder ever more rarely, to spare the file system. */
static void watch_for_mpi(char **command, struct expected *expected, pid_t application)
{
    enum { TICK_MS = 100, FIRST_LOOK_TICKS = 20 };
    struct pollfd end = {(int)syscall(SYS_pidfd_open, application, 0), POLLIN, 0};
    char folder[PATH_MAX];
    close(STDIN_FILENO);
    for (uint64_t ticks = 1, next_look = FIRST_LOOK_TICKS;; ticks++) {
        bool ended = poll(&end, 1, TICK_MS) > 0 || kill(application, 0) != 0;
        if (!ended && ticks < next_look)
            continue;
        next_look *= 2;
        if (!file_path(expected->held, folder) ||
            (expected->has_recording = folder_is_taken(folder)))
            break;
        if (ended) {
            if (can_record(folder))
                explain_nothing_recorded(command, expected->held, false);
            break;
        }
    }
    tidy_up(expected);
}

int run_unrecorded(char **command, const char *cause)
{
    say("warning: %s; the application runs unrecorded", cause);
    return child_execute(command);
}

int run_as_rank(char **command, const char *folder, const char *library, long rank)
{
    struct expected expected = {.held = -1};
    pid_t application = getpid();
    if (rank == 0)
        expect_folder(&expected, folder);
    if (!environment_prepare(folder, rank == 0 ? expected.path : NULL, library))
        return run_unrecorded(command, "out of memory");
    command = exports_extend(command, library);
    /* The watcher is a grandchild, which the application's wait() never meets. */
    pid_t child = expected.held >= 0 ? fork() : -1;
    if (child == 0) {
        if (fork() == 0)
            watch_for_mpi(command, &expected, application);
        _exit(0);
    }
    if (child > 0)
        waitpid(child, NULL, 0);
    return child_execute(command);
}

static void finish(const void *context)
{
    const char *folder = context;
    struct error error;
    struct names warnings = {0};
    struct resources resources = {parallel_default_jobs(), DEFAULT_MEMORY_BYTES};
    out_of_memory_exits(finish_abandon);
    enum finish_outcome outcome = finish_folder(folder, resources, &warnings, &error);
    if (outcome == FINISH_FAILED && folder_take_warning(folder) != WARNING_GIVEN)
        say("warning: %s; the journals stay, and any command can read them", error.text);
    if (warnings.count && isatty(STDERR_FILENO))
        say("warning: %s: %s", folder, names_text(&warnings, 0));
    else if (outcome == FINISH_DONE && isatty(STDERR_FILENO))
        say("the trace is in %s", folder);
    names_free(&warnings);
}

static void undo(const void *folder)
{
    finish_undo(folder);
}

/* Ranks store their own source lines when they exit. So a compact folder is read through, which
 * takes long for a large run, only if they may not have got that far. */
static bool needs_finishing(const char *folder, const struct ended_command *after)
{
    if (settings_purpose(after->settings) == JOURNAL_COMPACT)
        return after->status != 0 || !folder_has_lines(folder);
    if (after->settings->summary)
        return after->status != 0 && after->settings->sample_rate;
    return settings_want_archive(after->settings);
}

/* Jobs that start together with the same -o take DIR, DIR.2 and so on in any order, and each
 * finishes only its own. A journal folder without a claim is from a rank that has warned
 * already. */
static void finish_in_child(const char *folder, const struct ended_command *after)
{
    char run[PATH_MAX];
    bool has_journals = folder_has_journals(folder);
    if (has_journals && !(folder_read_claim(folder, run) && launch_may_be_ours(run)))
        return;
    if (!has_journals || !needs_finishing(folder, after)) {
        if (isatty(STDERR_FILENO))
            say("the trace is in %s", folder);
        return;
    }
    int status = child_do(finish, folder);
    if (status != 0 && folder_take_warning(folder) != WARNING_GIVEN)
        say("warning: the archive was not written (%s); the journals stay, and any command can "
            "read "
            "them",
            status > 0 && WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "out of memory");
    if (status != 0)
        child_do(undo, folder);
}

static void explain(const void *context)
{
    const struct ended_command *after = context;
    explain_nothing_recorded(after->command, after->expected.held, after->status != 0);
}

/* Candidates after the expected folder may hold the traces of earlier runs. */
static bool changed_since(const char *folder, time_t start)
{
    struct stat status;
    return stat(folder, &status) == 0 && status.st_mtime >= start - 1;
}

static void conclude(const struct ended_command *after)
{
    const struct expected *expected = &after->expected;
    char folder[PATH_MAX];
    bool never_ran = WIFEXITED(after->status) &&
                     (WEXITSTATUS(after->status) == 126 || WEXITSTATUS(after->status) == 127);
    if (folder_is_taken(expected->path)) {
        for (unsigned index = expected->index;
             folder_candidate(folder, after->wanted, index) && folder_is_taken(folder); index++)
            if ((index == expected->index || changed_since(folder, after->start)) &&
                (folder_has_journals(folder) || path_exists_in(folder, ARCHIVE_ANCHOR)))
                finish_in_child(folder, after);
    } else if (!file_path(expected->held, folder)) {
        say("warning: %s was removed, or moved to another disk, during the run", expected->path);
    } else if (folder_is_taken(folder)) {
        say("warning: %s was moved during the run, and the trace is in %s", expected->path, folder);
        finish_in_child(folder, after);
    } else if (!never_ran && can_record(folder)) {
        child_do(explain, after);
    }
    tidy_up(expected);
}

/* Gives the command's exit status, or dies of the signal that it died of. */
static int pass_on(int status)
{
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, WTERMSIG(status));
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(WTERMSIG(status), SIG_DFL);
    raise(WTERMSIG(status));
    sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    return 128 + WTERMSIG(status);
}

int run_launcher(char **command, const char *folder, const char *library,
                 const struct settings *settings)
{
    struct timespec now;
    char launch[64];
    struct error cause;
    clock_gettime(CLOCK_REALTIME, &now);
    struct ended_command after = {.wanted = folder, .start = now.tv_sec, .settings = settings};
    expect_folder(&after.expected, folder);
    if (after.expected.failure || !can_record(after.expected.path)) {
        error_set(&cause, "cannot write in %s: %s", after.expected.path,
                  strerror(after.expected.failure ? after.expected.failure : errno));
        tidy_up(&after.expected);
        return run_unrecorded(command, cause.text);
    }
    TEXT_PRINT(launch, "%d-%lld-%09ld", getpid(), (long long)now.tv_sec, now.tv_nsec);
    if (setenv(LAUNCH_VARIABLE, launch, 1) != 0 ||
        !environment_prepare(folder, after.expected.path, library)) {
        tidy_up(&after.expected);
        return run_unrecorded(command, "out of memory");
    }
    after.command = exports_extend(command, library);
    after.status = child_supervise(after.command, command);
    /* If fork failed, run the command in place. The ranks still write the archive themselves. */
    if (after.status == -1)
        return child_execute(after.command);
    conclude(&after);
    return pass_on(after.status);
}
