#include "analyzer/commands/command.h"

#include "formats/base/files.h"
#include "formats/base/text.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define RECORDER_PROGRAM "poptrace-record"

/* The way from the installed bin folder to the recorder's, which holds when the prefix is moved. */
static void way_to_recorder(char way[PATH_MAX])
{
    const char *from = BINDIR "/", *to = PKGLIBDIR "/";
    size_t common = 0;
    for (size_t i = 0; from[i] && from[i] == to[i]; i++)
        common = from[i] == '/' ? i + 1 : common;
    size_t length = 0;
    for (const char *c = from + common; *c && length + 4 < PATH_MAX; c++)
        if (*c == '/' && text_print(way + length, PATH_MAX - length, "../"))
            length += 3;
    text_print(way + length, PATH_MAX - length, "%s" RECORDER_PROGRAM, to + common);
}

void record_exec(char **arguments, struct error *error)
{
    char self[PATH_MAX], folder[PATH_MAX], way[PATH_MAX], program[PATH_MAX];
    if (!HAVE_TRACER) {
        error_set(error, "this poptrace was built with --disable-tracer, and cannot record");
        return;
    }
    path_folder(folder, realpath("/proc/self/exe", self) ? self : BINDIR "/poptrace");
    way_to_recorder(way);
    /* In a build tree it lies beside this program. */
    if (path_join(program, folder,
                  path_exists_in(folder, RECORDER_PROGRAM) ? RECORDER_PROGRAM : way))
        execv(program, arguments);
    error_set(error, "cannot run %s: %s", program, strerror(errno));
}
