#include "tracer/launcher/run.h"

#include "formats/base/parallel.h"
#include "formats/base/text.h"
#include "formats/journal/finish.h"
#include "tracer/launcher/child.h"
#include "tracer/launcher/environment.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NOTHING_RECORDED                                                                           \
    "warning: nothing was recorded: the program never started MPI or an OpenMP runtime "           \
    "that can be followed (see --openmp), or is linked statically"

void say(const char *format, ...)
{
    struct error line;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line.text, sizeof line.text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "poptrace: %s\n", line.text);
}

/* Ranks take the first folder that is free. */
static unsigned first_free_candidate(const char *wanted)
{
    char folder[PATH_MAX];
    unsigned index = 0;
    while (index < MOST_FOLDER_CANDIDATES && folder_candidate(folder, wanted, index) &&
           folder_is_taken(folder))
        index++;
    return index;
}

/* If it cannot, there will be a warning of its own. */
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
    int cause = errno;
    close(fd);
    errno = cause;
    return written;
}

/* Lives until MPI starts or the application ends, to tell the user if the latter comes first.
 * `held` is the folder, opened: it shows if a trace was removed between two looks. */
static void watch_for_mpi(const char *folder, int held, bool existed, pid_t application)
{
    struct pollfd end = {(int)syscall(SYS_pidfd_open, application, 0), POLLIN, 0};
    close(STDIN_FILENO);
    for (bool ended = false; !folder_is_taken(folder);) {
        if (ended) {
            struct stat status;
            if (fstat(held, &status) == 0 && status.st_nlink > 0 && can_record(folder))
                say(NOTHING_RECORDED);
            if (!existed)
                rmdir(folder);
            return;
        }
        ended = poll(&end, 1, 100) > 0 || kill(application, 0) != 0;
    }
}

int run_as_rank(char **command, const char *folder, const char *library, long rank)
{
    char expected[PATH_MAX];
    pid_t application = getpid();
    /* The watcher is a grandchild, which the application's wait() never meets. */
    pid_t child =
        rank == 0 && folder_candidate(expected, folder, first_free_candidate(folder)) ? fork() : -1;
    if (child == 0) {
        bool existed = path_exists(expected);
        int held = folder_create(expected) ? open(expected, O_RDONLY | O_DIRECTORY) : -1;
        if (fork() == 0)
            watch_for_mpi(expected, held, existed, application);
        _exit(0);
    }
    if (child > 0)
        waitpid(child, NULL, 0);
    if (!environment_prepare(folder, library))
        say("warning: out of memory; the application runs unrecorded");
    return child_execute(command);
}

static void finish(const char *folder, bool defer)
{
    struct error error;
    struct names warnings = {0};
    struct resources resources = {parallel_default_jobs(), DEFAULT_MEMORY_BYTES};
    signal(SIGXFSZ, SIG_IGN);
    enum finish_outcome outcome =
        defer ? FINISH_DONE : finish_folder(folder, resources, &warnings, &error);
    bool warned = outcome == FINISH_FAILED && folder_take_warning(folder) == WARNING_GIVEN;
    if (outcome == FINISH_FAILED && !warned)
        say("warning: %s; the journals stay, and any command can read them", error.text);
    if (warnings.count && isatty(STDERR_FILENO))
        say("warning: %s: %s", folder, names_text(&warnings, 0));
    else if (outcome == FINISH_DONE && isatty(STDERR_FILENO))
        say("the trace is in %s", folder);
    names_free(&warnings);
}

/* A launcher that a signal ended ends this process likewise. */
static int pass_on(int status)
{
    if (status == -1 || !WIFSIGNALED(status))
        return status == -1 ? 1 : WEXITSTATUS(status);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(WTERMSIG(status), SIG_DFL);
    raise(WTERMSIG(status));
    return 128 + WTERMSIG(status);
}

/* Beyond the first free folder may lie those of earlier runs. */
static bool changed_since(const char *folder, time_t start)
{
    struct stat status;
    return stat(folder, &status) == 0 && status.st_mtime >= start - 1;
}

int run_launcher(char **command, const char *folder, const char *library, bool defer)
{
    unsigned first = first_free_candidate(folder);
    time_t start = time(NULL);
    char candidate[PATH_MAX], launch[64];
    folder_candidate(candidate, folder, first);
    bool existed = path_exists(candidate);
    if (!can_record(candidate)) {
        say("warning: cannot write in %s: %s; the application runs unrecorded", candidate,
            strerror(errno));
        return child_execute(command);
    }
    TEXT_PRINT(launch, "%d-%lld", getpid(), (long long)start);
    char **forwarding =
        setenv(LAUNCH_VARIABLE, launch, 1) == 0 && environment_prepare(folder, library)
            ? environment_forward(command)
            : NULL;
    int status = child_supervise(forwarding ? forwarding : command);
    free(forwarding);
    if (status == -1)
        say("cannot run %s: %s", command[0], strerror(errno));
    if (!folder_is_taken(candidate)) {
        bool ran = status != -1 &&
                   !(WIFEXITED(status) && WEXITSTATUS(status) >= 126 && WEXITSTATUS(status) <= 127);
        if (ran)
            say(NOTHING_RECORDED);
        if (!existed)
            rmdir(candidate);
    }
    for (unsigned index = first;
         folder_candidate(candidate, folder, index) && folder_is_taken(candidate); index++)
        if ((index == first || changed_since(candidate, start)) &&
            (folder_has_journals(candidate) || path_exists_in(candidate, ARCHIVE_ANCHOR)))
            finish(candidate, defer);
    return pass_on(status);
}
