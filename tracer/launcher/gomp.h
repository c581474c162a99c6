/* Runs GCC's OpenMP programs on LLVM's runtime, which has the tools interface that libgomp lacks.
 */
#ifndef TRACER_LAUNCHER_GOMP_H
#define TRACER_LAUNCHER_GOMP_H

#include "common/error.h"

/* Puts a folder first in LD_LIBRARY_PATH whose libgomp is tracer/threads/gomp_shim.c, if the
 * loader then finds all that the programs among the command's words import. Otherwise it changes
 * nothing, and says why. */
bool gomp_swap(char *const *command, const char *library, struct error *error);

#endif
