/* Runs the user's command with the recorder. All give the exit status, if they return. */
#ifndef TRACER_LAUNCHER_RUN_H
#define TRACER_LAUNCHER_RUN_H

#include "tracer/shared/message.h"
#include "tracer/shared/settings.h"

/* For `mpirun poptrace record -- app`: executes the application in place of this process, so that
 * signals and the exit status need no relay. */
int run_as_rank(char **command, const char *folder, const char *library, long rank);

/* For `poptrace record -- mpirun app`: waits for the command, and finishes what its ranks left. */
int run_launcher(char **command, const char *folder, const char *library,
                 const struct settings *settings);

/* Executes the command as it is, after a warning that names the cause. */
int run_unrecorded(char **command, const char *cause);

#define say(...) message_write("poptrace: ", __VA_ARGS__)

/* explain.c. `folder` is the output folder, opened. */
void explain_nothing_recorded(char *const *command, int folder, bool command_failed);

/* force.c. `rank` is negative around a launcher. A failure costs a warning. */
void force_remove_trace(const char *folder, long rank);

/* exports.c. After environment_prepare. Gives the command with the launcher's options extended, and
 * the application's arguments as they were. When memory runs out, that is the command itself. */
char **exports_extend(char **command, const char *library);

#endif
