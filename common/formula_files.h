/* Reads the files that name each processor's counters and say what to compute from them.
 * doc/node.md gives their format. */
#ifndef COMMON_FORMULA_FILES_H
#define COMMON_FORMULA_FILES_H

#include "common/error.h"
#include "common/files.h"

#define FORMULAS_VARIABLE "POPTRACE_FORMULAS"

/* Describes the processor where the recorder or a trace cannot, as a trace's note would. */
#define PROCESSOR_VARIABLE "POPTRACE_PROCESSOR"

/* A processor's description is its name and then facts, such as "intel-06-55 smt=1 asked=flops".
 * This is the name of the processor of a trace that has none. */
#define PROCESSOR_UNNAMED "unnamed"
#define FACT_ASKED "asked=" /* the set that `record --counters` named */

/* Why the recorder could not count a set begins with this and a colon. */
#define SET_FAILURE "--counters %s"

enum formula_kind {
    FORMULA_FILE,        /* no line, but the start of a file */
    FORMULA_CONDITION,   /* for processors = PATTERNS, or only if = PATTERNS */
    FORMULA_VALUE,       /* NAME = EXPRESSION */
    FORMULA_EVENTS,      /* SET events = EVENTS */
    FORMULA_CODE,        /* EVENT code = NUMBER */
    FORMULA_UNAVAILABLE, /* SET unavailable = REASON, or the same of a metric */
    FORMULA_NOTE,        /* METRIC note = TEXT */
    FORMULA_WARNING,     /* METRIC warning = TEXT */
};

struct formula_line {
    const char *path;
    bool is_users; /* the file is from POPTRACE_FORMULAS, not from the installation */
    unsigned number;
    enum formula_kind kind;
    bool applies;             /* the conditions above it hold for the processor */
    const char *name, *value; /* the name lacks the word that tells the kind */
    uint64_t code;            /* of FORMULA_CODE */
};

/* A visitor that returns false has set the error, and ends the reading. */
typedef bool formula_visitor(void *context, const struct formula_line *line, struct error *error);

struct formula_reader {
    const char *processor; /* its description */
    formula_visitor *visit;
    void *context;
};

/* Visits every NAME = VALUE line: first the user's files and then the installed ones, each in the
 * order of their names. To find the latter it needs `own_folder`, where the calling program or
 * library is now, and `own_installed`, where `make install` put it. */
bool formula_files_read(const char *own_folder, const char *own_installed,
                        const struct formula_reader *reader, struct error *error);

/* Whether a processor's description has one of the names among the patterns (if there are any),
 * each FACT=VALUE, and none of what follows an exclamation mark. Patterns are those of a shell. */
bool processor_matches(const char *processor, const char *patterns);

#endif
