/* Starts the child processes of `record`, and passes on to them the signals that it gets. */
#ifndef TRACER_LAUNCHER_CHILD_H
#define TRACER_LAUNCHER_CHILD_H

#include <stdbool.h>

/* Replaces this process with the command. Returns only on failure, with the status of a shell. */
int child_execute(char **command);

/* Runs the command in a child, and gives its wait status, or -1 if fork fails. Afterwards the usual
 * signals stay blocked, so that this status can be passed on. `own_words` is the end of this
 * program's own argv. */
int child_supervise(char **command, char **own_words);

/* The same for a function, whose crash then leaves this process unharmed. */
int child_do(void (*work)(const void *context), const void *context);

/* Runs a helper program, and hands over each line that it prints. False with errno. */
bool child_read_lines(char *const *command, void (*take)(void *context, char *line), void *context);

#endif
