/* Makes a crew of the processes that mpirun or srun started with the same command line. */
#ifndef ANALYZER_COMMANDS_STARTUP_H
#define ANALYZER_COMMANDS_STARTUP_H

#include "common/error.h"

enum startup_role {
    STARTUP_IS_ROOT, /* or is alone */
    STARTUP_WAS_WORKER,
    STARTUP_FAILED, /* the error is empty on all but the first process */
};

/* A helper returns only when the lead has called startup_stop_workers. */
enum startup_role startup_join(char *const *arguments, struct error *error);
void startup_stop_workers(void);

#endif
