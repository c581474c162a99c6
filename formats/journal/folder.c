#include "formats/journal/folder.h"

#include "formats/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define CLAIM JOURNAL_FOLDER "/run"
#define WARNING_TOKEN JOURNAL_FOLDER "/unwarned"

bool folder_candidate(char path[PATH_MAX], const char *wanted, unsigned index)
{
    errno = ENAMETOOLONG;
    return index ? text_print(path, PATH_MAX, "%s.%u", wanted, index + 1)
                 : text_print(path, PATH_MAX, "%s", wanted);
}

static bool has_archive(const char *folder)
{
    return path_exists_in(folder, ARCHIVE_ANCHOR) || path_exists_in(folder, ARCHIVE_DEFINITIONS) ||
           path_exists_in(folder, ARCHIVE_NAME);
}

bool folder_has_journals(const char *folder)
{
    char path[PATH_MAX];
    return path_join(path, folder, JOURNAL_FOLDER) && path_is_folder(path);
}

bool folder_is_taken(const char *folder)
{
    return has_archive(folder) || path_exists_in(folder, JOURNAL_FOLDER);
}

bool folder_rank_path(char path[PATH_MAX], const char *folder, uint32_t rank, const char *extension)
{
    errno = ENAMETOOLONG;
    return text_print(path, PATH_MAX, "%s/" JOURNAL_FOLDER "/%u%s", folder, rank, extension);
}

enum claim { CLAIM_OURS, CLAIM_OTHERS, CLAIM_FAILED };

static enum claim read_claim(const char *path, const char *run)
{
    char owner[PATH_MAX];
    ssize_t length = readlink(path, owner, sizeof owner);
    if (length < 0)
        return CLAIM_FAILED;
    return (size_t)length == strlen(run) && memcmp(owner, run, (size_t)length) == 0 ? CLAIM_OURS
                                                                                    : CLAIM_OTHERS;
}

/* A journal folder that stays without a claim is somebody's own, or a copy that lost the link. */
static enum claim await_claim(const char *path, const char *run)
{
    enum claim claim = read_claim(path, run);
    for (int tries = 0; claim == CLAIM_FAILED && tries < 100; tries++) {
        /* Trying to remove what is not there makes an NFS client forget that it was not. */
        usleep(50000);
        rmdir(path);
        claim = read_claim(path, run);
    }
    return claim == CLAIM_OURS ? CLAIM_OURS : CLAIM_OTHERS;
}

static enum claim claim_folder(const char *folder, const char *run)
{
    char journals[PATH_MAX], claim[PATH_MAX], token[PATH_MAX];
    if (!path_join(journals, folder, JOURNAL_FOLDER) || !path_join(claim, folder, CLAIM) ||
        !path_join(token, folder, WARNING_TOKEN) || !folder_create(folder))
        return CLAIM_FAILED;
    if (has_archive(folder))
        return read_claim(claim, run) == CLAIM_OURS && !path_exists_in(folder, ARCHIVE_ANCHOR)
                   ? CLAIM_OURS
                   : CLAIM_OTHERS;
    if (mkdir(journals, 0777) != 0)
        return errno == EEXIST ? await_claim(claim, run) : CLAIM_FAILED;
    int fd = open(token, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (fd >= 0)
        close(fd);
    return symlink(run, claim) == 0 ? CLAIM_OURS : CLAIM_FAILED;
}

int folder_claim(const char *wanted, const char *run, uint32_t rank, char folder[PATH_MAX])
{
    for (unsigned index = 0; index < MOST_FOLDER_CANDIDATES; index++) {
        char path[PATH_MAX];
        enum claim claim =
            folder_candidate(folder, wanted, index) ? claim_folder(folder, run) : CLAIM_FAILED;
        if (claim == CLAIM_OTHERS)
            continue;
        if (claim == CLAIM_FAILED || !folder_rank_path(path, folder, rank, JOURNAL_EXTENSION))
            return -1;
        int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (fd >= 0 || errno != EEXIST)
            return fd;
    }
    errno = EEXIST;
    return -1;
}

enum warning_turn folder_take_warning(const char *folder)
{
    char path[PATH_MAX];
    if (path_join(path, folder, WARNING_TOKEN) && unlink(path) == 0)
        return WARNING_MINE;
    return errno == ENOENT && path_exists_in(folder, CLAIM) ? WARNING_GIVEN : WARNING_UNDECIDED;
}
