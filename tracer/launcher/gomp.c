#include "tracer/launcher/gomp.h"

#include "common/files.h"
#include "common/text.h"
#include "tracer/launcher/child.h"
#include "tracer/launcher/programs.h"
#include "tracer/shared/launch.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct inspection {
    const char *folder, *program;
    struct error *error;
    bool fits, uses_openmp, swapped;
};

/* A line of `ldd -r`. Symbols of libgomp have versions such as GOMP_4.5, OMP_5.0 and OACC_2.0. */
static bool check_ldd_line(struct inspection *inspection, char *line)
{
    const char *program = inspection->program;
    struct error *error = inspection->error;
    line += strspn(line, " \t");
    line[strcspn(line, "\t\n")] = '\0';
    if ((strstr(line, "undefined symbol") || strstr(line, "not found") ||
         strstr(line, "not defined")) &&
        (strstr(line, "OMP_") || strstr(line, "OACC_") || strstr(line, " omp_")))
        return FAIL(error, "LLVM's libomp lacks something that %s needs (%s)", program, line);
    if (text_starts(line, "libomp.so") && strstr(line, "not found"))
        return FAIL(error, "LLVM's libomp is gone since poptrace was built (%s)", line);
    bool is_gomp = text_starts(line, "libgomp.so");
    inspection->uses_openmp |=
        is_gomp || text_starts(line, "libomp.so") || text_starts(line, "libiomp5.so");
    inspection->swapped |= is_gomp;
    return !is_gomp || strstr(line, inspection->folder) ||
           FAIL(error, "%s is tied to its own libgomp (%s)", program, line);
}

static void take_line(void *context, char *line)
{
    struct inspection *inspection = context;
    inspection->fits = inspection->fits && check_ldd_line(inspection, line);
}

static bool inspect(struct inspection *inspection, char *program, struct error *error)
{
    inspection->program = program;
    return child_read_lines((char *[]){"ldd", "-r", program, NULL}, take_line, inspection)
               ? inspection->fits
               : FAIL_ERRNO(error, "cannot run ldd");
}

bool gomp_swap(char *const *command, const char *library, struct error *error)
{
    char home[PATH_MAX], folder[PATH_MAX], program[PATH_MAX];
    path_folder(home, library);
    if (!path_join(folder, home,
                   path_exists_in(home, GOMP_FOLDER) ? GOMP_FOLDER : "../" GOMP_FOLDER) ||
        !path_join(program, folder, GOMP_LIBRARY) || access(program, R_OK) != 0)
        return FAIL(error, "LLVM's libomp was not found when poptrace was built "
                           "(Debian's package is libomp-dev)");
    const char *now = getenv("LD_LIBRARY_PATH");
    char *old = now ? strdup(now) : NULL,
         *path = text_format("%s%s%s", folder, old && *old ? ":" : "", old ? old : "");
    struct inspection inspection = {.folder = folder, .error = error, .fits = true};
    bool fits = (path && (old || !now) && setenv("LD_LIBRARY_PATH", path, 1) == 0) ||
                FAIL(error, "out of memory");
    for (; fits && *command; command++)
        fits = !program_find(*command, program) || !program_is_elf(program) ||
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
