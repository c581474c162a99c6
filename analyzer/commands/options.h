/* Options are described in tables, from which both the parser and --help work. */
#ifndef ANALYZER_COMMANDS_OPTIONS_H
#define ANALYZER_COMMANDS_OPTIONS_H

#include "common/error.h"

#include <stddef.h>

/* A kind of value: what it looks like, for an error, and how it is read into a variable. */
struct option_kind {
    const char *expected;
    bool (*parse)(const char *text, void *target);
};

extern const struct option_kind flag_option;   /* bool */
extern const struct option_kind text_option;   /* const char * */
extern const struct option_kind time_option;   /* int64_t, in nanoseconds */
extern const struct option_kind size_option;   /* uint64_t */
extern const struct option_kind count_option;  /* uint64_t, from 1 */
extern const struct option_kind share_option;  /* double, from "5%" or "0.05" */
extern const struct option_kind factor_option; /* double, above 0 */

struct option_spec {
    const char *name;
    const char *value; /* its name in --help; NULL for a flag, "a|b" for an enum, and in [] if it
                          may be left out */
    const char *help;
    const struct option_kind *kind; /* NULL for an enum */
    void *target;
    char letter;
};

/* The specs end with one that has no name. Leaves optind at the first operand. */
bool options_parse(const struct option_spec *specs, int count, char **arguments,
                   struct error *error);
void options_print(const struct option_spec *specs);

/* Copies what comes before the last `separator`, and gives what follows. NULL without one. */
const char *option_split(const char *text, char separator, char *head, size_t size);

#endif
