/* Runs GCC's OpenMP programs on LLVM's runtime, which has the tools interface that libgomp lacks.
 */
#ifndef TRACER_LAUNCHER_GOMP_H
#define TRACER_LAUNCHER_GOMP_H

/* Puts a folder first in LD_LIBRARY_PATH in which libgomp is a link to libomp, if the loader finds
 * there all that the programs among the command's words import. Otherwise it changes nothing, and
 * says why. */
#include "formats/base/error.h"
bool gomp_swap(char *const *command, const char *library, struct error *error);

#endif
