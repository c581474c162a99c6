/* Reads the files that name each processor's counters and say what to compute from them.
 * doc/node.md gives their format. */
#ifndef COMMON_FORMULA_FILES_H
#define COMMON_FORMULA_FILES_H

#include "common/error.h"
#include "common/files.h"

#define FORMULAS_VARIABLE "POPTRACE_FORMULAS"

struct formula_line {
    const char *path;
    bool is_users;   /* the file is not one that poptrace brings along */
    unsigned number; /* 0 for a call without a line, before each file */
    const char *name, *value;
};

/* One that returns false has set the error, and ends the reading. */
typedef bool formula_visitor(void *context, const struct formula_line *line, struct error *error);

/* The user's folder comes first, and within a folder files come by name. `own_folder` is where the
 * calling program or library lies, and `own_installed` where `make install` meant it to. */
bool formula_files_read(const char *own_folder, const char *own_installed, formula_visitor *visit,
                        void *context, struct error *error);

#endif
