#include "formats/journal/folder.h"

#include "common/text.h"
#include "formats/journal/format.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define CLAIM JOURNAL_FOLDER "/run"
#define UNWARNED_FILE JOURNAL_FOLDER "/unwarned"
#define MIXED_MARK JOURNAL_FOLDER "/mixed"

bool folder_candidate(char path[PATH_MAX], const char *wanted, unsigned index)
{
    const char *name = path_name(wanted);
    bool is_nameless = !*name || strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
    errno = ENAMETOOLONG;
    return index ? text_print(path, PATH_MAX, "%s%s.%u", wanted,
                              is_nameless ? "/" DEFAULT_FOLDER : "", index + 1)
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

/* Until the link `run` exists, ranks create nothing there but the file `unwarned`. */
static bool holds_more_than_unwarned(const char *journals)
{
    DIR *listing = opendir(journals);
    if (!listing)
        return errno == ENOTDIR || errno == EACCES;
    const struct dirent *entry = readdir(listing);
    while (entry && (strspn(entry->d_name, ".") == strlen(entry->d_name) ||
                     strcmp(entry->d_name, path_name(UNWARNED_FILE)) == 0))
        entry = readdir(listing);
    closedir(listing);
    return entry != NULL;
}

bool folder_is_taken(const char *folder)
{
    char journals[PATH_MAX];
    return (path_join(journals, folder, JOURNAL_FOLDER) && holds_more_than_unwarned(journals)) ||
           has_archive(folder);
}

bool folder_rank_path(char path[PATH_MAX], const char *folder, uint32_t rank, const char *extension)
{
    errno = ENAMETOOLONG;
    return text_print(path, PATH_MAX, "%s/" JOURNAL_FOLDER "/%u%s", folder, rank, extension);
}

enum claim { CLAIM_OURS, CLAIM_OTHERS, CLAIM_FAILED };

bool folder_read_claim(const char *folder, char run[PATH_MAX])
{
    char link[PATH_MAX];
    ssize_t length = path_join(link, folder, CLAIM) ? readlink(link, run, PATH_MAX - 1) : -1;
    if (length >= 0)
        run[length] = '\0';
    return length >= 0;
}

static enum claim read_claim(const char *folder, const char *run)
{
    char owner[PATH_MAX];
    if (!folder_read_claim(folder, owner))
        return CLAIM_FAILED;
    return strcmp(owner, run) == 0 ? CLAIM_OURS : CLAIM_OTHERS;
}

/* An NFS client remembers for a while that the link was not there. Trying to remove it as a folder
 * fails, and makes the client look again. */
static enum claim read_claim_afresh(const char *folder, const char *link, const char *run)
{
    enum claim claim = read_claim(folder, run);
    if (claim != CLAIM_FAILED)
        return claim;
    rmdir(link);
    return read_claim(folder, run);
}

static bool create_empty(const char *folder, const char *name)
{
    char path[PATH_MAX];
    int fd = path_join(path, folder, name) ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666) : -1;
    return fd >= 0 && close(fd) == 0;
}

/* Whoever makes the link first has the folder, so no rank waits for another, however slow. Every
 * rank comes here, and each path that it touches is a request to the file system's one metadata
 * server. So the usual cases are tried first. */
static enum claim claim_folder(const char *folder, const char *run)
{
    char journals[PATH_MAX], link[PATH_MAX];
    if (!path_join(journals, folder, JOURNAL_FOLDER) || !path_join(link, folder, CLAIM))
        return CLAIM_FAILED;
    enum claim claim = read_claim(folder, run);
    if (claim == CLAIM_FAILED && has_archive(folder) &&
        (claim = read_claim(folder, run)) == CLAIM_FAILED)
        return CLAIM_OTHERS;
    if (claim != CLAIM_FAILED)
        return claim == CLAIM_OURS && !path_exists_in(folder, ARCHIVE_ANCHOR) ? CLAIM_OURS
                                                                              : CLAIM_OTHERS;
    bool is_new = mkdir(journals, 0777) == 0;
    if (!is_new && errno != EEXIST &&
        !(folder_create(folder) && (mkdir(journals, 0777) == 0 || errno == EEXIST)))
        return CLAIM_FAILED;
    /* Files without the link: another rank has just claimed it, or it is the user's own folder, or
     * a copy that lost the link. */
    if (!is_new && holds_more_than_unwarned(journals))
        return read_claim_afresh(folder, link, run) == CLAIM_OURS ? CLAIM_OURS : CLAIM_OTHERS;
    if (!create_empty(folder, UNWARNED_FILE))
        return CLAIM_FAILED;
    if (symlink(run, link) != 0)
        return errno == EEXIST ? read_claim_afresh(folder, link, run) : CLAIM_FAILED;
    /* scp and other tools follow links, and fail on one that leads nowhere. */
    if (!strchr(run, '/'))
        create_empty(journals, run);
    return CLAIM_OURS;
}

/* Whether the process that writes that journal was still running at that time. */
static bool was_running_at(const char *path, int64_t wall_ns)
{
    struct journal_header header = {0};
    char host[sizeof header.host] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    gethostname(host, sizeof host - 1);
    bool has_begun = file_read_at(fd, &header, sizeof header, 0) && header.heartbeat_count,
         has_died = header.locked && strncmp(host, header.host, sizeof host) == 0 &&
                    flock(fd, LOCK_SH | LOCK_NB) == 0;
    close(fd);
    int64_t silence_ns = INT64_C(1000000) *
                         MAXIMUM(has_died ? 0 : header.silence_ms, (uint32_t)JOURNAL_HEARTBEAT_MS);
    return !has_begun || header.heartbeats[header.heartbeat_count % 2].wall_ns >
                             wall_ns - (header.sealed_bytes ? 0 : 2 * silence_ns);
}

int folder_claim(const char *wanted, const char *run, uint32_t rank, int64_t begin_wall_ns,
                 char folder[PATH_MAX])
{
    bool found_duplicate = false; /* another running process has this rank and run name */
    for (unsigned index = 0; index < MOST_FOLDER_CANDIDATES; index++) {
        char path[PATH_MAX];
        enum claim claim =
            folder_candidate(folder, wanted, index) ? claim_folder(folder, run) : CLAIM_FAILED;
        if (claim == CLAIM_OTHERS)
            continue;
        if (claim == CLAIM_FAILED || !folder_rank_path(path, folder, rank, JOURNAL_EXTENSION))
            return -1;
        int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (fd < 0 && errno != EEXIST)
            return -1;
        bool is_duplicate = fd < 0 && was_running_at(path, begin_wall_ns);
        if (is_duplicate || (fd >= 0 && found_duplicate))
            create_empty(folder, MIXED_MARK);
        found_duplicate |= is_duplicate;
        if (fd >= 0)
            return fd;
    }
    errno = EEXIST;
    return -1;
}

int folder_create_lines(const char *folder, uint64_t hash)
{
    char path[PATH_MAX];
    errno = ENAMETOOLONG;
    return TEXT_PRINT(path, "%s/" JOURNAL_FOLDER "/%016" PRIx64 LINES_EXTENSION, folder, hash)
               ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)
               : -1;
}

bool folder_has_lines(const char *folder)
{
    char journals[PATH_MAX];
    DIR *listing = path_join(journals, folder, JOURNAL_FOLDER) ? opendir(journals) : NULL;
    if (!listing)
        return false;
    const struct dirent *entry = readdir(listing);
    while (entry && !text_ends(entry->d_name, LINES_EXTENSION))
        entry = readdir(listing);
    closedir(listing);
    return entry != NULL;
}

bool folder_may_be_mixed(const char *folder)
{
    return path_exists_in(folder, MIXED_MARK);
}

bool folder_had_trouble(const char *folder)
{
    return path_exists_in(folder, CLAIM) && !path_exists_in(folder, UNWARNED_FILE);
}

enum warning_turn folder_take_warning(const char *folder)
{
    char path[PATH_MAX];
    if (path_join(path, folder, UNWARNED_FILE) && unlink(path) == 0)
        return WARNING_MINE;
    return errno == ENOENT && path_exists_in(folder, CLAIM) ? WARNING_GIVEN : WARNING_UNDECIDED;
}
