/* Runs the user's command with the recorder. All give the exit status, if they return. */
#ifndef TRACER_LAUNCHER_RUN_H
#define TRACER_LAUNCHER_RUN_H

#include "common/error.h"

/* Inside a launcher: becomes the application, so that signals and the exit status need no relay. */
int run_as_rank(char **command, const char *folder, const char *library, long rank);

/* Around a launcher: waits for it, and then finishes what its ranks left. */
int run_launcher(char **command, const char *folder, const char *library, bool defer);

/* Becomes the command, after a warning that names the cause. */
int run_unrecorded(char **command, const char *cause);

/* A line on standard error. */
void say(const char *format, ...) PRINTF_LIKE(1, 2);

#endif
