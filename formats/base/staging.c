#include "formats/base/staging.h"

#include "formats/base/text.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const struct staging *current;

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
        return FAIL(error, "cannot write %s: %s", name, strerror(errno));
    return written || FAIL(error, "cannot write %s: %s", name, strerror(cause));
}

bool staging_publish(const struct staging *staging, const char *name, struct error *error)
{
    char from[PATH_MAX], to[PATH_MAX];
    if (path_join(from, staging->folder, name) && path_join(to, staging->destination, name) &&
        path_sync(from) && rename(from, to) == 0)
        return true;
    return FAIL(error, "cannot write %s/%s: %s", staging->destination, name, strerror(errno));
}

void staging_end(struct staging *staging)
{
    pthread_mutex_lock(&lock);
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
