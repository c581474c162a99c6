/* Says why a command that has ended left no recording. */
#ifndef TRACER_LAUNCHER_EXPLAIN_H
#define TRACER_LAUNCHER_EXPLAIN_H

#include <stdbool.h>

/* `folder` is the output folder, opened. */
void explain_nothing_recorded(char *const *command, int folder, bool command_failed);

#endif
