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

/* The words of its command line, each ended by a zero byte. Gives their length, or -1. */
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

/* As in `bash -l`, and not in `bash job.sh` or `bash -c ./app`. */
static bool has_options_only(long process)
{
    char words[512];
    ssize_t length = read_command_line(process, words, sizeof words);
    const char *word = words + strlen(words) + 1;
    while (word < words + length && *word == '-')
        word += strlen(word) + 1;
    return word >= words + length;
}

/* What is typed after `srun -n 2 --pty bash` has the variables of task 0, but no siblings. The
 * steps that are started from there inherit SLURM_PTY_PORT, but only the task with the terminal
 * leads a session. It is a shell if it has nothing to run, or gives its commands process groups. */
static bool is_in_slurm_shell(void)
{
    long task = number((const char *const[]){"SLURM_TASK_PID"}, 1);
    if (!getenv("SLURM_PTY_PORT") || task == getpid())
        return false;
    pid_t session = task > 0 ? getsid((pid_t)task) : -1;
    return session < 0 || (session == task && (getpgrp() != task || has_options_only(task)));
}

/* A batch script has SLURM_PROCID too, but is no step; the shell of salloc is a step with one of
 * the highest ids. */
static bool is_slurm_task(void)
{
    long step = number((const char *const[]){"SLURM_STEP_ID"}, 1);
    return step >= 0 && step < 0x7FFFFFF0 && !is_in_slurm_shell();
}

/* The last of the names is Slurm's. Its shell may have PMI's variables too, so there those count
 * only beside one that another launcher has set. */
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

/* MPICH's Hydra exports no id. But its proxy on each node, which is at the other end of PMI_FD, was
 * started with the launcher's address and the number of the process group. */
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

/* One launcher may run within another, so the likeliest inner ones come first. Flux's ids are
 * unique only within an instance, and its paths of ids everywhere. */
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
