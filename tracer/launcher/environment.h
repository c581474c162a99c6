/* Finds the library to preload, and sets the variables that every rank needs. */
#ifndef TRACER_LAUNCHER_ENVIRONMENT_H
#define TRACER_LAUNCHER_ENVIRONMENT_H

#include "common/files.h"
#include "tracer/shared/settings.h"

/* Without this in ASAN_OPTIONS, GCC's AddressSanitizer refuses to start behind a preload. */
#define ASAN_BEHIND_PRELOAD "verify_asan_link_order=0"

/* Gives what is to be preloaded. */
bool environment_find_library(char library[PATH_MAX], struct error *error);

/* Sets LD_PRELOAD, with ours first, and the output folder. `expected` is the value for
 * EXPECTED_VARIABLE (reasons.h), or NULL. */
bool environment_prepare(const char *folder, const char *expected, const char *library);

/* Iterates over the variables that ranks need and that are set, and then gives NULL. `place` starts
 * as 0. */
const char *environment_next_variable(size_t *place);

#endif
