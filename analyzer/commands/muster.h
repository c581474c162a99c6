/* Makes a crew of the processes that mpirun or srun started with the same command line. */
#ifndef ANALYZER_COMMANDS_MUSTER_H
#define ANALYZER_COMMANDS_MUSTER_H

#include "formats/base/error.h"

enum muster_role {
    MUSTER_LEADS, /* or is alone */
    MUSTER_HELPED,
    MUSTER_FAILED, /* the error is empty on all but the first process */
};

/* A helper returns only when the lead has called muster_dismiss. */
enum muster_role muster(char *const *arguments, struct error *error);
void muster_dismiss(void);

#endif
