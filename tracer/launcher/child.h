/* Starts the user's command, and stands in for it towards whoever sends signals. */
#ifndef TRACER_LAUNCHER_CHILD_H
#define TRACER_LAUNCHER_CHILD_H

/* Returns only on failure, with the status that a shell gives. */
int child_execute(char **command);

/* Runs it in a process of its own. Gives its wait status, or -1. */
int child_supervise(char **command);

#endif
