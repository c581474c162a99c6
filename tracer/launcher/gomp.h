/* Runs GCC's OpenMP programs on LLVM's runtime, which has OMPT as libgomp does not. */
#ifndef TRACER_LAUNCHER_GOMP_H
#define TRACER_LAUNCHER_GOMP_H

#include "common/error.h"

/* Puts the folder of our libgomp (threads/gomp_shim.c) first in LD_LIBRARY_PATH, if `ldd -r` then
 * resolves all OpenMP symbols of the programs in the command. Otherwise it changes nothing, and
 * fails. */
bool gomp_swap(char *const *command, const char *library, struct error *error);

#endif
