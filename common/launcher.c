#include "common/launcher.h"

#include "common/array.h"
#include "common/text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

/* The first of the variables that is set, as a number; -1 if none is. */
static long number(const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (*variable(names[i]))
            return strtol(variable(names[i]), NULL, 10);
    return -1;
}

/* Reads a process's arguments, each ended by a zero byte. Gives their total length, or -1. */
static ssize_t read_command_line(long process, char *words, size_t size)
{
    char path[64];
    TEXT_PRINT(path, "/proc/%ld/cmdline", process);
    memset(words, 0, size);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, words, size - 2);
    if (fd >= 0)
        close(fd);
    return length;
}

/* Whether all of a process's arguments are options: true of `bash -l`, but not of `bash job.sh` or
 * `bash -c ./app`. */
static bool has_options_only(long process)
{
    char words[512];
    ssize_t length = read_command_line(process, words, sizeof words);
    const char *word = words + strlen(words) + 1;
    while (word < words + length && *word == '-')
        word += strlen(word) + 1;
    return word >= words + length;
}

/* Whether this process was started from an interactive shell such as `srun -n 2 --pty bash`. It
 * then inherits the variables of task 0, although no other task runs it.
 *
 * SLURM_PTY_PORT alone does not tell, as job steps that are started from that shell inherit it. But
 * only the task with the terminal is a session leader. That task is taken for a shell if it was
 * given no command to run, or has put this process in a process group of its own. */
static bool is_in_slurm_shell(void)
{
    long task = number((const char *const[]){"SLURM_TASK_PID"}, 1);
    if (!getenv("SLURM_PTY_PORT") || task == getpid())
        return false;
    pid_t session = task > 0 ? getsid((pid_t)task) : -1;
    return session < 0 || (session == task && (getpgrp() != task || has_options_only(task)));
}

/* Whether srun started this process as a task of a job step. SLURM_PROCID does not tell, as a batch
 * script has it too. The shell of salloc is a step, but with a reserved id from 0x7FFFFFF0 up. */
static bool is_slurm_task(void)
{
    long step = number((const char *const[]){"SLURM_STEP_ID"}, 1);
    return step >= 0 && step < 0x7FFFFFF0 && !is_in_slurm_shell();
}

/* The value of the first of the variables that is set, or -1. The last name must be Slurm's, and
 * counts only in a Slurm task. An interactive Slurm shell may have PMI's variables too, so there
 * none counts unless another launcher was started from the shell. */
static long launcher_number(const char *const *names, size_t count)
{
    static const char *const others[] = {"OMPI_COMM_WORLD_RANK", "MPI_LOCALRANKID", "PALS_RANKID",
                                         "FLUX_TASK_RANK"};
    if (number(others, COUNT_OF(others)) < 0 && is_in_slurm_shell())
        return -1;
    return number(names, count - !is_slurm_task());
}

long launcher_rank(void)
{
    static const char *const names[] = {
        "OMPI_COMM_WORLD_RANK", "PMI_RANK",       "PMIX_RANK",   "PMI_ID",
        "PALS_RANKID",          "FLUX_TASK_RANK", "SLURM_PROCID"};
    return launcher_number(names, COUNT_OF(names));
}

long launcher_size(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    return launcher_number(names, COUNT_OF(names));
}

bool launcher_is_srun_without_pmi(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK"};
    return is_slurm_task() && number(names, COUNT_OF(names)) < 0;
}

bool launcher_is_first_on_node(uint32_t rank)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                                        "PALS_LOCAL_RANKID", "FLUX_TASK_LOCAL_ID", "SLURM_LOCALID"};
    long local = launcher_number(names, COUNT_OF(names));
    return local < 0 ? rank == 0 : local == 0;
}

/* MPICH's launcher, Hydra, puts no id of the launch in the environment. But the command line of its
 * proxy on each node holds the launcher's address and the number of the process group, which
 * together serve as one. The proxy is the process at the other end of the socket PMI_FD. */
static bool name_hydra_run(char *text, size_t size)
{
    struct ucred proxy;
    socklen_t length = sizeof proxy;
    long pmi = number((const char *const[]){"PMI_FD"}, 1);
    if (pmi < 0 || getsockopt((int)pmi, SOL_SOCKET, SO_PEERCRED, &proxy, &length) != 0)
        return false;
    char words[4096];
    ssize_t filled = read_command_line(proxy.pid, words, sizeof words);
    const char *port = NULL, *group = "";
    for (const char *word = words; word < words + filled; word += strlen(word) + 1) {
        port = strcmp(word, "--control-port") == 0 ? word + strlen(word) + 1 : port;
        group = strcmp(word, "--pgid") == 0 ? word + strlen(word) + 1 : group;
    }
    return port && text_print(text, size, "%s.%s", port, group);
}

/* One launcher may run within another's job, and the innermost counts, so those that are usually
 * the inner one are tried first. FLUX_JOB_ID is unique only within one Flux instance, so
 * FLUX_JOB_ID_PATH is preferred. */
void launcher_name(char *text, size_t size, uint32_t ranks)
{
    static const char *const names[] = {"PMIX_NAMESPACE", "PALS_APID", "FLUX_JOB_ID_PATH",
                                        "FLUX_JOB_ID"};
    text_print(text, size, "%s", variable("I_MPI_HYDRA_UUID"));
    if (*text || name_hydra_run(text, size))
        return;
    for (size_t i = 0; i < COUNT_OF(names) && !*text; i++)
        text_print(text, size, "%s", variable(names[i]));
    if (!*text && is_slurm_task() &&
        number((const char *const[]){"SLURM_STEP_NUM_TASKS"}, 1) == (long)ranks)
        text_print(text, size, "%s.%s", variable("SLURM_JOB_ID"), variable("SLURM_STEP_ID"));
}
