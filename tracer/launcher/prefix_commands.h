/* Recognizes prefix commands, which run the rest of their command line (mpirun, srun, env, time),
 * and finds where their own options end. What follows is the application's, and must never be
 * changed. */
#ifndef TRACER_LAUNCHER_PREFIX_COMMANDS_H
#define TRACER_LAUNCHER_PREFIX_COMMANDS_H

#include "common/files.h"

enum prefix {
    PREFIX_OPEN_MPI,
    PREFIX_HYDRA, /* of MPICH and Intel MPI */
    PREFIX_SRUN,
    PREFIX_SALLOC,
    PREFIX_ENV,
    PREFIX_WRAPPER, /* such as time or numactl */
    PREFIX_NONE,
};

/* `real` gets the program's real path. */
enum prefix prefix_identify(const char *word, char real[PATH_MAX]);

/* Whether a colon in its command begins the options of a further program. */
static inline bool prefix_has_parts(enum prefix prefix)
{
    return prefix <= PREFIX_SRUN;
}

/* How many of the words after its name, or after such a colon, are its own. */
size_t prefix_count_options(enum prefix prefix, char *const *words);

/* The list has a space before and after each word. An option matches with one dash or two. */
bool word_is_among(const char *word, const char *list);

#endif
