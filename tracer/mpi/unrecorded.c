#include "tracer/mpi/unrecorded.h"

#include "common/text.h"
#include "tracer/core/lookup.h"
#include "tracer/core/recorder.h"
#include "tracer/mpi/forwarding.h"
#include "tracer/shared/launch.h"
#include "tracer/shared/reasons.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

static bool has_started;
static pid_t first_process; /* a forked child is no rank */

__attribute__((constructor)) static void note_process(void)
{
    first_process = getpid();
}

static void warn(const char *reason)
{
    if (launcher_rank() > 0)
        return;
    recorder_warn("the application runs unrecorded: %s", reason);
    reason_leave(REASON_TOLD, reason);
}

void unrecorded_note_start(const char *reason)
{
    STORE(has_started, true);
    if (reason)
        warn(reason);
}

void unrecorded_by_stand_in(const void *function)
{
    KEEPING_ERRNO;
    struct module module;
    char reason[512];
    if (!LOAD(has_started) && launcher_rank() <= 0 && module_find((uintptr_t)function, &module) &&
        TEXT_PRINT(reason,
                   "the program's MPI_Init is a serial stand-in, in %s; use a build with "
                   "real MPI",
                   path_name(module.name)))
        reason_leave(REASON_LIKELY, reason);
}

static bool take_if_mpi(void *name, const struct module *module)
{
    const char *file = path_name(module->name);
    return (text_starts(file, "libmpi.") || text_starts(file, "libmpich.") ||
            text_starts(file, "libmpi_abi.")) &&
           text_print(name, PATH_MAX, "%s", module->name);
}

#define BYPASS                                                                                     \
    "through a dlopen handle or RTLD_DEEPBIND, which pass a preloaded library by; have it "        \
    "load MPI with RTLD_GLOBAL and look the functions up with RTLD_DEFAULT "                       \
    "(ctypes.CDLL(None) in Python)"

enum mpi_use { MPI_NOT_LOADED, MPI_NOT_STARTED, MPI_STARTED };

/* MPI_Initialized may be called at any time, and stays true after MPI_Finalize. */
static enum mpi_use find_use(void)
{
    static char name[PATH_MAX];
    if (!modules_visit(take_if_mpi, name))
        return MPI_NOT_LOADED;
    void *handle = dlopen(name, RTLD_LAZY | RTLD_NOLOAD),
         *symbol = handle ? lookup_in(handle, "MPI_Initialized") : NULL;
    int (*initialized)(int *), was_started = 0;
    memcpy(&initialized, &symbol, sizeof symbol);
    return initialized && initialized(&was_started) == 0 && was_started ? MPI_STARTED
                                                                        : MPI_NOT_STARTED;
}

void unrecorded_check_at_stop(void)
{
    if (recorder.without_mpi && !LOAD(has_started) && find_use() == MPI_STARTED)
        recorder_note(JOURNAL_DAMAGE,
                      "all MPI calls count as useful time: the program makes them " BYPASS);
}

void unrecorded_check_sample(uintptr_t function)
{
    static bool has_warned;
    const char *name = has_warned ? NULL : wrappers_name_of(function);
    if (name)
        recorder_note(JOURNAL_WARNING,
                      "some calls of %s are not recorded, and count as useful time: the program "
                      "makes them " BYPASS,
                      name);
    has_warned |= name != NULL;
}

__attribute__((destructor)) static void explain_at_exit(void)
{
    if (LOAD(has_started) || recorder.without_mpi || getpid() != first_process ||
        launcher_rank() > 0)
        return;
    enum mpi_use use = find_use();
    if (use == MPI_STARTED)
        warn("the program calls MPI " BYPASS);
    else if (use == MPI_NOT_STARTED)
        reason_leave(REASON_POSSIBLE,
                     "the program loaded the MPI library, but never started MPI (it "
                     "calls no MPI_Init); --serial records it as one rank");
}
