/* Decides when a program that has not started MPI is recorded, as a run of one rank.
 *
 * The library is also loaded into launchers, shells and the tools of a job script. If one of those
 * began a recording, it would take the folder that is meant for the run. */
#include "common/text.h"
#include "tracer/core/imports.h"
#include "tracer/core/lookup.h"
#include "tracer/core/python.h"
#include "tracer/core/thread.h"
#include "tracer/shared/launch.h"

#include <dlfcn.h>
#include <unistd.h>

static int64_t loaded_ns;

static bool is_among(const char *name, size_t length, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (length == strlen(names[i]) && strncmp(name, names[i], length) == 0)
            return true;
    return false;
}

static bool is_launcher(void)
{
    static const char *const launchers[] = {
        "mpirun", "mpirun_rsh", "mpiexec", "orterun",   "prterun",     "prun",  "prte",   "oshrun",
        "srun",   "aprun",      "jsrun",   "lrun",      "ibrun",       "flux",  "sbatch", "salloc",
        "qsub",   "bsub",       "docker",  "apptainer", "singularity", "podman"};
    const char *name = program_invocation_short_name;
    return is_among(name, strcspn(name, ".-"), launchers, COUNT_OF(launchers));
}

/* Whether the process is the only one of its run, and may still begin a recording. */
static bool is_free_to_start(void)
{
    return (launcher_rank() < 0 || launcher_size() == 1) && !LOAD(recorder.has_met_mpi) &&
           !recorder.without_mpi;
}

/* Whether the command line of `record` names the executable. */
static bool is_the_users_program(const struct module *executable)
{
    static char path[PATH_MAX], name[NAME_MAX + 3];
    const char *programs = getenv(PROGRAMS_VARIABLE);
    if (!programs || is_launcher())
        return false;
    module_path(executable, path);
    return TEXT_PRINT(name, "/%s/", path_name(path)) && strstr(programs, name);
}

static bool take_first(void *first, const struct module *module)
{
    *(struct module *)first = *module;
    return true;
}

static struct module find_executable(void)
{
    struct module executable = {.name = ""};
    modules_visit(take_first, &executable);
    return executable;
}

static bool is_linked_with_mpi(void)
{
    return lookup_in(RTLD_DEFAULT, "MPI_Get_version") != NULL;
}

static void start(int64_t since_ns)
{
    static bool tried;
    KEEPING_ERRNO;
    this_thread.inside = true;
    if (!tried)
        recorder_start_without_mpi(since_ns);
    tried = true;
    this_thread.inside = false;
}

/* A program that is linked with MPI often asks OpenMP for its threads before it calls MPI_Init, but
 * seldom forks a team. If it does, recorder_go_on_with_mpi keeps what was recorded. */
void without_mpi_consider(enum sign_of_work sign)
{
    KEEPING_ERRNO;
    if (gettid() != getpid() || this_thread.inside || !is_free_to_start() ||
        python_is_available() || (sign != FORKS_TEAM && is_linked_with_mpi()))
        return;
    struct module executable = find_executable();
    if (sign == STARTS_OPENMP || sign == FORKS_TEAM || is_the_users_program(&executable))
        start(loaded_ns);
}

/* As env, time, taskset and their like do. */
static bool runs_a_command(void *unused UNUSED, const struct import *import)
{
    return strcmp(import->name, "execvp") == 0;
}

/* A program that can start others, or load plug-ins, may only be the way to the real run. */
static bool may_lead_to_mpi(void *unused UNUSED, const struct import *import)
{
    static const char *const names[] = {"fork",
                                        "vfork",
                                        "system",
                                        "popen",
                                        "dlopen",
                                        "_gfortran_execute_command_line_i4",
                                        "_gfortran_system_sub"};
    return text_starts(import->name, "exec") || text_starts(import->name, "posix_spawn") ||
           strncasecmp(import->name, "MPI_", 4) == 0 ||
           is_among(import->name, strlen(import->name), names, COUNT_OF(names));
}

/* A serial program gives no sign, and is recorded from its start. */
__attribute__((constructor)) static void consider_at_start(void)
{
    loaded_ns = clock_read_ns(CLOCK_MONOTONIC);
    struct module executable = find_executable();
    if (!is_free_to_start() || !is_the_users_program(&executable))
        return;
    if (settings_has_flag(SETTING_SERIAL) ? imports_visit(&executable, runs_a_command, NULL)
                                          : is_linked_with_mpi() || python_is_available() ||
                                                imports_visit(&executable, may_lead_to_mpi, NULL))
        return;
    start(loaded_ns);
    this_thread.inside = true;
    if (LOAD(recorder.active))
        thread_begin_first_burst(this_thread.self);
    this_thread.inside = false;
}
