#include "analyzer/commands/command.h"

#include "formats/base/files.h"
#include "formats/base/text.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define RECORDER_PROGRAM "poptrace-record"

void record_exec(char **arguments, struct error *error)
{
    char folder[PATH_MAX], program[PATH_MAX];
    if (!HAVE_TRACER) {
        error_set(error, "this poptrace was built with --disable-tracer, and cannot record");
        return;
    }
    folder_of_program(folder, BINDIR);
    /* In a build tree it lies beside this program. */
    if (path_exists_in(folder, RECORDER_PROGRAM)
            ? path_join(program, folder, RECORDER_PROGRAM)
            : path_relocate(program, folder, BINDIR, PKGLIBDIR "/" RECORDER_PROGRAM))
        execv(program, arguments);
    error_set(error, "cannot run %s: %s", program, strerror(errno));
}
