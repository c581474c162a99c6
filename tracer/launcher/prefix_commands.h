/* The programs that start another, and where their own options end. What follows those is the
 * application's, and must never be changed. */
#ifndef TRACER_LAUNCHER_PREFIX_COMMANDS_H
#define TRACER_LAUNCHER_PREFIX_COMMANDS_H

#include "common/files.h"

enum starter {
    STARTER_OPEN_MPI,
    STARTER_HYDRA, /* of MPICH and Intel MPI */
    STARTER_SRUN,
    STARTER_SALLOC,
    STARTER_ENV,
    STARTER_WRAPPER, /* such as time or numactl */
    STARTER_NONE,
};

/* `real` gets the program's real path. */
enum starter starter_identify(const char *word, char real[PATH_MAX]);

/* Whether a colon in its command begins the options of a further program. */
static inline bool starter_has_parts(enum starter starter)
{
    return starter <= STARTER_SRUN;
}

/* How many of the words after its name, or after such a colon, are its own. */
size_t starter_count_options(enum starter starter, char *const *words);

/* The list has a space before and after each word. An option matches with one dash or two. */
bool word_is_among(const char *word, const char *list);

#endif
