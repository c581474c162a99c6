/* Has a child process write this rank's journal as OTF2, or look up its source lines, and waits for
 * it. That keeps libotf2 and libdw, and any crash of theirs, out of the application. */
#include "tracer/core/recorder.h"

#include "common/text.h"
#include "formats/journal/folder.h"
#include "tracer/shared/launch.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Beside this library, or in a build tree one folder up. */
static bool find_program(char program[PATH_MAX])
{
    Dl_info library;
    char folder[PATH_MAX];
    if (!dladdr(&recorder, &library))
        return false;
    path_folder(folder, library.dli_fname);
    return path_join(program, folder,
                     path_exists_in(folder, RECORDER_PROGRAM) ? RECORDER_PROGRAM
                                                              : "../" RECORDER_PROGRAM);
}

/* posix_spawn does not copy the address space, so memory that is pinned for the network is safe. */
static int spawn(pid_t *child, char *program, char *task, int output)
{
    char rank[16], *environment[2] = {NULL, NULL};
    TEXT_PRINT(rank, "%u", recorder.rank);
    for (char **variable = environ; variable && *variable; variable++)
        if (text_starts(*variable, "LD_LIBRARY_PATH="))
            environment[0] = *variable;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (output >= 0)
        posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    int cause = posix_spawn(child, program, &actions, NULL,
                            (char *[]){program, task, recorder.folder, rank, NULL}, environment);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

/* Gives NULL, or why the child could not end by itself. It reports its own failures. */
static const char *run_child(char program[PATH_MAX], char *task, int output)
{
    pid_t child;
    int cause = find_program(program) ? spawn(&child, program, task, output) : ENOENT;
    int status = 0;
    while (!cause && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return cause ? strerror(cause) : WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : NULL;
}

void finishing_write_archive(void)
{
    char program[PATH_MAX] = RECORDER_PROGRAM, task[] = FINISH_ARGUMENT;
    const char *failure = run_child(program, task, -1);
    if (!failure)
        return;
    char temporary[PATH_MAX];
    if (folder_rank_path(temporary, recorder.folder, recorder.rank, TEMPORARY_EXTENSION))
        path_remove(temporary);
    if (folder_take_warning(recorder.folder) == WARNING_MINE)
        recorder_warn("%s failed: %s; `poptrace recover %s` writes the archive", program, failure,
                      recorder.folder);
}

static void warn_of_lines(const char *failure)
{
    if (failure && recorder_is_chosen_to_warn())
        recorder_warn("source lines were not stored in %s: %s; " LINES_ADVICE, recorder.folder,
                      failure);
}

/* Most ranks of a run have the same call sites, and only the first of those to end does the work.
 */
void finishing_store_own_lines(void)
{
    KEEPING_ERRNO;
    char program[PATH_MAX] = RECORDER_PROGRAM, task[] = LINES_ARGUMENT;
    int fd = folder_create_lines(recorder.folder, LOAD(recorder.sites_hash));
    if (fd < 0 && errno == EEXIST)
        return;
    warn_of_lines(fd < 0 ? strerror(errno) : run_child(program, task, fd));
    if (fd >= 0)
        close(fd);
}

/* Each rank has samples at addresses of its own, but the binaries should be read only once. All
 * journals are whole when any rank has left MPI_Finalize, so rank 0 serves them all. Where it has
 * another folder, as on a node's own disk, the first rank of the node does. */
void finishing_store_all_lines(void)
{
    KEEPING_ERRNO;
    char program[PATH_MAX] = RECORDER_PROGRAM, first[PATH_MAX], task[] = ALL_LINES_ARGUMENT;
    if (recorder.rank == 0 ||
        (launcher_is_first_on_node(recorder.rank) &&
         folder_rank_path(first, recorder.folder, 0, JOURNAL_EXTENSION) && !path_exists(first)))
        warn_of_lines(run_child(program, task, -1));
}
