/* Removes the earlier trace for --force. Inside a launcher every rank comes here, and if each went
 * through all the files, their requests to the file system would grow as the square of the ranks.
 * So a rank that finds another at work, by a lock that reaches at least across their node, leaves
 * it to that one. */
#include "tracer/launcher/run.h"

#include "formats/finishing/finish.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

static bool is_held_by_another(int fd, int operation)
{
    return flock(fd, operation | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

/* False if it is held for so long that the holder may be no rank, but flock(1) in a job script. */
static bool wait_for_holder(int fd)
{
    enum { PAUSE_US = 10000, MOST_PAUSES = 1000 };
    for (unsigned pauses = 0; pauses < MOST_PAUSES; pauses++) {
        if (!is_held_by_another(fd, LOCK_SH))
            return true;
        usleep(PAUSE_US);
    }
    return false;
}

void force_remove_trace(const char *folder, long rank)
{
    struct error error;
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 && (errno == ENOENT || errno == ENOTDIR))
        return;
    bool is_done = rank >= 0 && is_held_by_another(fd, LOCK_EX) && wait_for_holder(fd);
    /* Only rank 0 tells of a failure, so it always looks for itself. */
    if ((!is_done || rank == 0) && !finish_discard(folder, &error) && rank <= 0)
        say("warning: cannot replace the trace in %s: %s", folder, error.text);
    if (fd >= 0)
        close(fd);
}
