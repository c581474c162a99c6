#include "tracer/launcher/gomp.h"

#include "formats/base/files.h"
#include "formats/base/text.h"
#include "tracer/launcher/environment.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

struct inspection {
    const char *folder;
    bool uses_openmp, swapped;
};

static bool is_elf(const char *path)
{
    char magic[4];
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool elf = fd >= 0 && file_read_at(fd, magic, sizeof magic, 0) &&
               memcmp(magic, "\177ELF", sizeof magic) == 0;
    if (fd >= 0)
        close(fd);
    return elf;
}

/* A line of `ldd -r`. Symbols of libgomp have versions such as GOMP_4.5, OMP_5.0 and OACC_2.0. */
static bool judge(struct inspection *inspection, const char *program, char *line,
                  struct error *error)
{
    line += strspn(line, " \t");
    line[strcspn(line, "\t\n")] = '\0';
    if ((strstr(line, "undefined symbol") || strstr(line, "not found") ||
         strstr(line, "not defined")) &&
        (strstr(line, "OMP_") || strstr(line, "OACC_") || strstr(line, " omp_")))
        return FAIL(error, "LLVM's libomp lacks something that %s needs (%s)", program, line);
    bool is_gomp = text_starts(line, "libgomp.so");
    inspection->uses_openmp |=
        is_gomp || text_starts(line, "libomp.so") || text_starts(line, "libiomp5.so");
    inspection->swapped |= is_gomp;
    return !is_gomp || strstr(line, inspection->folder) ||
           FAIL(error, "%s is tied to its own libgomp (%s)", program, line);
}

static bool inspect(struct inspection *inspection, char *program, struct error *error)
{
    char ldd[] = "ldd", relocating[] = "-r", line[2 * PATH_MAX];
    int ends[2];
    pid_t child;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return FAIL(error, "cannot run ldd: %s", strerror(errno));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    int cause = posix_spawnp(&child, ldd, &actions, NULL,
                             (char *[]){ldd, relocating, program, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    FILE *output = fdopen(ends[0], "r");
    bool fits =
        (!cause && output) || FAIL(error, "cannot run ldd: %s", strerror(cause ? cause : errno));
    while (output && fgets(line, sizeof line, output))
        fits = fits && judge(inspection, program, line, error);
    if (output)
        fclose(output);
    if (!cause)
        waitpid(child, NULL, 0);
    return fits;
}

bool gomp_swap(char *const *command, const char *library, struct error *error)
{
    char home[PATH_MAX], folder[PATH_MAX], program[PATH_MAX];
    path_folder(home, library);
    if (!path_join(folder, home, path_exists_in(home, "gomp") ? "gomp" : "../gomp") ||
        !path_join(program, folder, "libgomp.so.1") || access(program, R_OK) != 0)
        return FAIL(error, "LLVM's libomp was not found when poptrace was built, or is gone "
                           "(Debian's package is libomp-dev)");
    const char *now = getenv("LD_LIBRARY_PATH");
    char *old = now ? strdup(now) : NULL,
         *path = text_format("%s%s%s", folder, old && *old ? ":" : "", old ? old : "");
    struct inspection inspection = {.folder = folder};
    bool fits =
        (path && (old || !now) && setenv("LD_LIBRARY_PATH", path, 1) == 0) || FAIL_MEMORY(error);
    for (; fits && *command; command++)
        fits = !environment_find_program(*command, program) || !is_elf(program) ||
               inspect(&inspection, program, error);
    fits =
        fits &&
        (inspection.uses_openmp ||
         FAIL(error, "no program of the command links an OpenMP runtime, so none could be checked; "
                     "in a script, put `poptrace record --openmp --` before the program"));
    if ((!fits || !inspection.swapped) && old)
        setenv("LD_LIBRARY_PATH", old, 1);
    else if ((!fits || !inspection.swapped) && !now)
        unsetenv("LD_LIBRARY_PATH");
    free(old);
    free(path);
    return fits;
}
