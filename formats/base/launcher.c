#include "formats/base/launcher.h"

#include "formats/base/array.h"
#include "formats/base/text.h"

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

/* A batch script has SLURM_PROCID too, but is no step; an interactive shell is a step with one of
 * the highest ids. */
static bool is_slurm_task(void)
{
    long step = number((const char *const[]){"SLURM_STEP_ID"}, 1);
    return step >= 0 && step < 0x7FFFFFF0;
}

long launcher_rank(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK",   "PMI_RANK", "PMI_ID",
                                        "PALS_RANKID",          "SLURM_PROCID"};
    return number(names, COUNT_OF(names) - !is_slurm_task());
}

long launcher_size(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    return number(names, COUNT_OF(names) - !is_slurm_task());
}

bool launcher_is_first_on_node(uint32_t rank)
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

void launcher_name(char *text, size_t size, uint32_t ranks)
{
    text_print(text, size, "%s", variable("PMIX_NAMESPACE"));
    if (!*text && !name_hydra_run(text, size) && is_slurm_task() &&
        number((const char *const[]){"SLURM_STEP_NUM_TASKS"}, 1) == (long)ranks)
        text_print(text, size, "%s.%s", variable("SLURM_JOB_ID"), variable("SLURM_STEP_ID"));
}
