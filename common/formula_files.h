/* Reads the files that name each processor's counters and say what to compute from them.
 * doc/node.md gives their format. */
#ifndef COMMON_FORMULA_FILES_H
#define COMMON_FORMULA_FILES_H

#include "common/error.h"
#include "common/files.h"

#define FORMULAS_VARIABLE "POPTRACE_FORMULAS"

struct formula_line {
    const char *path;
    bool is_users;   /* the file is from POPTRACE_FORMULAS, not from the installation */
    unsigned number; /* of the line. Each file begins with a call with 0, and no name or value */
    const char *name, *value;
};

/* A visitor that returns false has set the error, and ends the reading. */
typedef bool formula_visitor(void *context, const struct formula_line *line, struct error *error);

/* Visits every NAME = VALUE line: first the user's files and then the installed ones, each in the
 * order of their names. To find the latter it needs `own_folder`, where the calling program or
 * library is now, and `own_installed`, where `make install` put it. */
bool formula_files_read(const char *own_folder, const char *own_installed, formula_visitor *visit,
                        void *context, struct error *error);

#endif
