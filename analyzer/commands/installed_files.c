/* Finds the programs and modules that are installed along with poptrace. */
#include "analyzer/commands/command.h"

#include "common/files.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

bool installed_file_find(char path[PATH_MAX], const char *name, struct error *error)
{
    char folder[PATH_MAX], installed[PATH_MAX];
    folder_of_program(folder, BINDIR);
    /* In a build tree it lies beside this program. */
    bool fits = path_exists_in(folder, name) ? path_join(path, folder, name)
                                             : path_join(installed, PKGLIBDIR, name) &&
                                                   path_relocate(path, folder, BINDIR, installed);
    return fits || FAIL(error, "cannot find %s: %s", name, strerror(ENAMETOOLONG));
}

void record_exec(char **arguments, struct error *error)
{
    char program[PATH_MAX];
    if (!HAVE_TRACER) {
        error_set(error, "this poptrace was built with --disable-tracer, and cannot record");
    } else if (installed_file_find(program, "poptrace-record", error)) {
        execv(program, arguments);
        error_set(error, "cannot run %s: %s", program, strerror(errno));
    }
}
