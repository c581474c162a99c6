#include "common/staging.h"

#include "common/text.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Recursive, because an allocation that fails while it is held leads to staging_abandon. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static const struct staging *current; /* whose folder is to be removed */

bool staging_begin(struct staging *staging, const char *destination, struct error *error)
{
    TEXT_PRINT(staging->destination, "%s", destination);
    pthread_mutex_lock(&lock);
    bool made =
        path_join(staging->folder, destination, ".poptrace-XXXXXX") && mkdtemp(staging->folder);
    int cause = errno;
    current = made ? staging : NULL;
    pthread_mutex_unlock(&lock);
    return made || FAIL(error, "cannot write in %s: %s", destination, strerror(cause));
}

FILE *staging_open(const struct staging *staging, const char *name, struct error *error)
{
    char path[PATH_MAX];
    FILE *file = path_join(path, staging->folder, name) ? fopen(path, "we") : NULL;
    if (!file)
        error_set(error, "cannot write %s: %s", name, strerror(errno));
    return file;
}

bool staging_close(FILE *file, const char *name, struct error *error)
{
    bool written = fflush(file) == 0 && !ferror(file);
    int cause = errno;
    if (fclose(file) != 0 && written)
        return FAIL_ERRNO(error, "cannot write %s", name);
    return written || FAIL(error, "cannot write %s: %s", name, strerror(cause));
}

bool staging_publish(const struct staging *staging, const char *name, struct error *error)
{
    char from[PATH_MAX], to[PATH_MAX];
    if (path_join(from, staging->folder, name) && path_join(to, staging->destination, name) &&
        path_sync(from) && rename(from, to) == 0)
        return true;
    return FAIL_ERRNO(error, "cannot write %s/%s", staging->destination, name);
}

enum { MOST_PARTS = 3 };

struct move {
    char from[PATH_MAX], to[PATH_MAX];
};

/* Lists the renames: the existing files move into the temporary folder, last name first, and then
 * the new ones move out of it, last name last. Gives their number, or 0 on failure. */
static size_t plan_moves(const struct staging *staging, const char *const *names, size_t count,
                         struct move *moves)
{
    size_t planned = 0;
    for (size_t i = count; i-- > 0;) {
        struct move *move = &moves[planned];
        if (!path_join(move->from, staging->destination, names[i]) ||
            !TEXT_PRINT(move->to, "%s/.old-%zu", staging->folder, i))
            return 0;
        planned += path_exists(move->from);
    }
    for (size_t i = 0; i < count; i++, planned++)
        if (!path_join(moves[planned].from, staging->folder, names[i]) ||
            !path_join(moves[planned].to, staging->destination, names[i]) ||
            !path_sync(moves[planned].from))
            return 0;
    return planned;
}

bool staging_publish_all(const struct staging *staging, const char *const *names, size_t count,
                         struct error *error)
{
    struct move moves[2 * MOST_PARTS];
    size_t planned = count <= MOST_PARTS ? plan_moves(staging, names, count, moves) : 0, done = 0;
    pthread_mutex_lock(&lock);
    while (done < planned && rename(moves[done].from, moves[done].to) == 0)
        done++;
    bool published =
        (planned && done == planned) ||
        FAIL_ERRNO(error, "cannot write %s/%s", staging->destination, names[count - 1]);
    while (!published && done > 0 && rename(moves[done - 1].to, moves[done - 1].from) == 0)
        done--;
    if (!published && done > 0) {
        current = NULL;
        error_prefix(error, "old and new parts are left in %s", staging->folder);
    }
    pthread_mutex_unlock(&lock);
    return published;
}

void staging_end(struct staging *staging)
{
    pthread_mutex_lock(&lock);
    /* After a success it is empty. rmdir allocates nothing, so it cannot end the program then. */
    if (current && rmdir(staging->folder) != 0)
        path_remove(staging->folder);
    current = NULL;
    pthread_mutex_unlock(&lock);
}

void staging_abandon(void)
{
    pthread_mutex_lock(&lock);
    /* Other threads may still be creating files in it. */
    for (int tries = 0; current && tries < 1000 && path_exists(current->folder); tries++)
        path_remove(current->folder);
}
