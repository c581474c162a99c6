#include "tracer/core/file_ids.h"

#include "common/names.h"
#include "common/text.h"
#include "tracer/core/call_path.h"

#include <sys/stat.h>
#include <unistd.h>

enum { MOST_FILES = 4096, MOST_DESCRIPTORS = 1 << 16 };

/* The file of each descriptor + 1, and 0 while it is unknown. */
static uint32_t descriptors[MOST_DESCRIPTORS];

/* These two are used under recorder.definitions. The second is here as stacks may be small. */
static struct names paths;
static char found_path[PATH_MAX];

bool files_path_is_special(const char *path)
{
    return text_starts(path, "/proc/") || text_starts(path, "/sys/") ||
           (text_starts(path, "/dev/") && !text_starts(path, "/dev/shm/"));
}

static uint32_t define(const char *path)
{
    if (recorder.settings.summary)
        return 0;
    size_t count = paths.count;
    if (count >= MOST_FILES && names_find(&paths, path) == NO_ID)
        path = "(further files)";
    uint32_t id = names_add(&paths, path);
    return id != count || journal_append(&recorder.journal, CHUNK_FILE, 0, NULL, 0, path)
               ? id
               : JOURNAL_NONE;
}

/* It gets the name that a descriptor of the same file would have. A name with a prefix for ROMIO,
 * such as "ufs:", is no path, and stays as it is. */
uint32_t files_id_of_path(const char *path)
{
    KEEPING_ERRNO;
    pthread_mutex_lock(&recorder.definitions);
    uint32_t id = define(realpath(path, found_path) ? found_path : path);
    pthread_mutex_unlock(&recorder.definitions);
    return id;
}

bool files_caller_is_the_program(uintptr_t caller)
{
    struct code_range range;
    return !code_map_find(caller, &range) ||
           (range.kind != CODE_MPI && range.kind != CODE_OPENMP && range.kind != CODE_RECORDER &&
            range.kind != CODE_DEVICE);
}

/* snprintf may not be called in a signal handler. */
static const char *link_of(int fd, char text[32])
{
    static const char folder[] = "/proc/self/fd/";
    char *at = text + 31;
    *at = '\0';
    do
        *--at = (char)('0' + fd % 10);
    while (fd /= 10);
    return memcpy(at - (sizeof folder - 1), folder, sizeof folder - 1);
}

/* malloc may read files under /proc and /sys, so nothing is allocated before those are ruled out.
 */
RARELY static uint32_t look_up(int fd, uintptr_t caller)
{
    KEEPING_ERRNO;
    struct stat status;
    char buffer[32], start[16] = "";
    const char *link = link_of(fd, buffer);
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) ||
        !files_caller_is_the_program(caller) ||
        (readlink(link, start, sizeof start - 1) > 0 && files_path_is_special(start)))
        return NOT_A_FILE;
    if (call_path_is_in_handler())
        return JOURNAL_NONE;
    pthread_mutex_lock(&recorder.definitions);
    ssize_t length = readlink(link, found_path, sizeof found_path - 1);
    found_path[MAXIMUM(length, 0)] = '\0';
    uint32_t id = length > 0 ? define(found_path) : JOURNAL_NONE;
    pthread_mutex_unlock(&recorder.definitions);
    return id;
}

uint32_t files_id_of_descriptor(int fd, uintptr_t caller)
{
    uint32_t *known = (unsigned)fd < MOST_DESCRIPTORS ? &descriptors[fd] : &(uint32_t){0},
             id = LOAD(*known) - 1;
    if (id != JOURNAL_NONE)
        return id;
    if (fd < 0 || !recorder_is_own_process())
        return NOT_A_FILE;
    id = look_up(fd, caller);
    STORE(*known, id + 1);
    return id;
}

uint32_t files_known_id(int fd)
{
    uint32_t known = (unsigned)fd < MOST_DESCRIPTORS ? LOAD(descriptors[fd]) : 0;
    return known ? known - 1 : NOT_A_FILE;
}

void files_forget(int fd)
{
    if ((unsigned)fd < MOST_DESCRIPTORS && LOAD(descriptors[fd]))
        STORE(descriptors[fd], 0);
}
