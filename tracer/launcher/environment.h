/* Gets the library and its variables to every rank. */
#ifndef TRACER_LAUNCHER_ENVIRONMENT_H
#define TRACER_LAUNCHER_ENVIRONMENT_H

#include "formats/base/files.h"
#include "tracer/settings.h"

bool environment_find_library(char library[PATH_MAX], struct error *error);

/* Sets LD_PRELOAD, with ours first, and the output folder. */
bool environment_prepare(const char *folder, const char *library);

/* Open MPI's launcher passes no variable to other nodes unless it is told to. Gives the command
 * with that added, in an array that the caller frees; NULL when memory runs out. */
char **environment_forward(char **command);

/* Its real path, as a shell would find it. */
bool environment_find_program(const char *command, char real[PATH_MAX]);

#endif
