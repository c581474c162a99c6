/* Joins the copies of poptrace that mpirun or srun started with the same command line, so that they
 * analyze one trace together. */
#ifndef ANALYZER_COMMANDS_STARTUP_H
#define ANALYZER_COMMANDS_STARTUP_H

#include "common/error.h"

enum startup_role {
    STARTUP_IS_ROOT,    /* run the command; also when there are no other processes */
    STARTUP_WAS_WORKER, /* the work is done: exit */
    STARTUP_FAILED,     /* only process 0 gets an error text, so that it is printed once */
};

/* On a worker this returns only after the root has called startup_stop_workers. */
enum startup_role startup_join(char *const *arguments, struct error *error);
void startup_stop_workers(void);

#endif
