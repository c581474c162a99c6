#include "analyzer/commands/startup.h"

#include "analyzer/commands/command.h"
#include "common/files.h"
#include "common/launcher.h"
#include "common/mpi/processes.h"
#include "common/out_of_memory.h"
#include "common/text.h"
#include "formats/model/partition.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>

static bool join(struct error *error)
{
    bool open_mpi = getenv("OMPI_COMM_WORLD_SIZE") || (!getenv("PMI_SIZE") && getenv("PMIX_RANK"));
    char module[PATH_MAX];
    if (!installed_file_find(module, open_mpi ? "transport-openmpi.so" : "transport-mpich.so",
                             error))
        return false;
    if (!path_exists(module))
        return FAIL(error, "this poptrace was built without %s", open_mpi ? "Open MPI" : "MPICH");
    return processes_start(module, error) &&
           (process_count() == launcher_size() ||
            FAIL(error, "the MPI library that poptrace was built with does not fit the launcher"));
}

/* Processes with different command lines are independent jobs, and each then works alone. */
static bool all_agree(char *const *arguments)
{
    uint64_t hash = 0;
    for (; *arguments; arguments++)
        hash = 31 * hash + text_hash(*arguments);
    const byte_array *all = processes_allgather(&hash, sizeof hash, &(struct error){""});
    bool agree = all != NULL;
    for (unsigned i = 0; agree && i < process_count(); i++)
        agree = memcmp(all[i].items, &hash, sizeof hash) == 0;
    return agree;
}

static void leave(void)
{
    struct rusage usage;
    if (getenv("POPTRACE_TRAFFIC") && getrusage(RUSAGE_SELF, &usage) == 0)
        fprintf(stderr,
                "process %u: %ld KiB of memory, %" PRIu64 " bytes sent, %" PRIu64 " exchanges\n",
                process_index(), usage.ru_maxrss, processes_traffic().bytes,
                processes_traffic().exchanges);
    processes_finish();
}

/* A worker has no output to remove. When it exits, the launcher ends the other processes. */
static void report_out_of_memory(void)
{
    fprintf(stderr, "poptrace: process %u: out of memory\n", process_index());
}

enum startup_role startup_join(char *const *arguments, struct error *error)
{
    if (launcher_size() < 2 || getenv("POPTRACE_ALONE"))
        return STARTUP_IS_ROOT;
    out_of_memory_exits(report_out_of_memory);
    if (!join(error)) {
        processes_finish();
        if (launcher_is_srun_without_pmi())
            error_set(error, "srun gave MPI no way to find them; add --mpi=pmix for Open MPI, or "
                             "--mpi=pmi2 for MPICH");
        error_prefix(error,
                     "%ld processes cannot work together (with POPTRACE_ALONE=1 each works alone)",
                     launcher_size());
        if (launcher_rank() > 0)
            *error->text = '\0';
        return STARTUP_FAILED;
    }
    if (!all_agree(arguments))
        processes_finish();
    if (process_index() == 0)
        return STARTUP_IS_ROOT;
    partition_serve();
    leave();
    return STARTUP_WAS_WORKER;
}

void startup_stop_workers(void)
{
    if (process_count() > 1) {
        processes_stop_workers();
        leave();
    }
}
