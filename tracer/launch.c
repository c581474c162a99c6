#include "tracer/launch.h"

#include "formats/base/text.h"
#include "tracer/settings.h"

#include <fcntl.h>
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

/* A batch script has SLURM_PROCID too, but is no step; an interactive shell is a step with one of
 * the highest ids. */
static bool is_slurm_task(void)
{
    long step = number((const char *const[]){"SLURM_STEP_ID"}, 1);
    return step >= 0 && step < 0x7FFFFFF0;
}

long launch_rank(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK",   "PMI_RANK", "PMI_ID",
                                        "PALS_RANKID",          "SLURM_PROCID"};
    return number(names, COUNT_OF(names) - !is_slurm_task());
}

bool launch_is_first_on_node(uint32_t rank)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                                        "PALS_LOCAL_RANKID", "SLURM_LOCALID"};
    long local = number(names, COUNT_OF(names) - !is_slurm_task());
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
    char path[64], words[4096] = "";
    TEXT_PRINT(path, "/proc/%d/cmdline", proxy.pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t filled = read(fd, words, sizeof words - 2);
    close(fd);
    const char *port = NULL, *group = "";
    for (const char *word = words; word < words + filled; word += strlen(word) + 1) {
        port = strcmp(word, "--control-port") == 0 ? word + strlen(word) + 1 : port;
        group = strcmp(word, "--pgid") == 0 ? word + strlen(word) + 1 : group;
    }
    return port && text_print(text, size, "%s.%s", port, group);
}

void launch_name_run(char *text, size_t size, const char *chosen, uint32_t ranks, bool spawned)
{
    char launcher[128] = "";
    if (*variable("PMIX_NAMESPACE"))
        TEXT_PRINT(launcher, "%s", variable("PMIX_NAMESPACE"));
    else if (!name_hydra_run(launcher, sizeof launcher) && is_slurm_task() &&
             number((const char *const[]){"SLURM_STEP_NUM_TASKS"}, 1) == (long)ranks)
        TEXT_PRINT(launcher, "%s.%s", variable("SLURM_JOB_ID"), variable("SLURM_STEP_ID"));
    if (chosen && !spawned)
        text_print(text, size, "%u ranks, %s", ranks, chosen);
    else
        text_print(text, size, "%u%s ranks, %s %s", ranks, spawned ? " spawned" : "",
                   variable(LAUNCH_VARIABLE), launcher);
}
