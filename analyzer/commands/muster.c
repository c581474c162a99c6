#include "analyzer/commands/muster.h"

#include "analyzer/commands/command.h"
#include "analyzer/helper.h"
#include "formats/base/files.h"
#include "formats/base/launcher.h"
#include "formats/base/text.h"
#include "formats/crew/crew.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>

static bool join(struct error *error)
{
    bool open_mpi = getenv("OMPI_COMM_WORLD_SIZE") || (!getenv("PMI_SIZE") && getenv("PMIX_RANK"));
    char module[PATH_MAX];
    if (!companion_find(module, open_mpi ? "crew-openmpi.so" : "crew-mpich.so", error))
        return false;
    if (!path_exists(module))
        return FAIL(error, "this poptrace was built without %s", open_mpi ? "Open MPI" : "MPICH");
    return crew_start(module, error) &&
           (crew_size() == launcher_size() ||
            FAIL(error, "the MPI library that poptrace was built with does not fit the launcher"));
}

/* Processes with different command lines are a farm of separate jobs. */
static bool all_agree(char *const *arguments)
{
    uint64_t hash = 0;
    for (; *arguments; arguments++)
        hash = 31 * hash + text_hash(*arguments);
    const byte_array *all = crew_gather(&hash, sizeof hash, &(struct error){""});
    bool agree = all != NULL;
    for (unsigned i = 0; agree && i < crew_size(); i++)
        agree = memcmp(all[i].items, &hash, sizeof hash) == 0;
    return agree;
}

static void leave(void)
{
    struct rusage usage;
    if (getenv("POPTRACE_TRAFFIC") && getrusage(RUSAGE_SELF, &usage) == 0)
        fprintf(stderr,
                "process %u: %ld KiB of memory, %" PRIu64 " bytes sent, %" PRIu64 " exchanges\n",
                crew_index(), usage.ru_maxrss, crew_traffic().bytes, crew_traffic().exchanges);
    crew_finish();
}

enum muster_role muster(char *const *arguments, struct error *error)
{
    if (launcher_size() < 2 || getenv("POPTRACE_ALONE"))
        return MUSTER_LEADS;
    if (!join(error)) {
        crew_finish();
        if (launcher_is_srun_without_pmi())
            error_set(error, "srun gave MPI no way to find them; add --mpi=pmix for Open MPI, or "
                             "--mpi=pmi2 for MPICH");
        error_prefix(error,
                     "%ld processes cannot work together (with POPTRACE_ALONE=1 each works alone)",
                     launcher_size());
        if (launcher_rank() > 0)
            *error->text = '\0';
        return MUSTER_FAILED;
    }
    if (!all_agree(arguments))
        crew_finish();
    if (crew_index() == 0)
        return MUSTER_LEADS;
    helper_serve();
    leave();
    return MUSTER_HELPED;
}

void muster_dismiss(void)
{
    if (crew_size() > 1) {
        crew_order(ORDER_QUIT, NULL, 0);
        leave();
    }
}
