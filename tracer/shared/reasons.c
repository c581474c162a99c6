#include "tracer/shared/reasons.h"

#include "formats/journal/folder.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A reason is a symbolic link whose target is the text, since creating one is atomic. */
static const char *const names[REASON_NONE] = {".cause-told", ".cause-likely", ".cause-possible"};

void reason_leave(enum reason_kind kind, const char *text)
{
    char path[PATH_MAX];
    const char *folder = getenv(EXPECTED_VARIABLE);
    if (folder && path_is_folder(folder) && !folder_is_taken(folder) &&
        path_join(path, folder, names[kind]))
        (void)!symlink(text, path);
}

void reason_leave_other_folder(const char *folder)
{
    struct error reason;
    const char *expected = getenv(EXPECTED_VARIABLE);
    if (expected && strcmp(expected, folder) == 0)
        return;
    error_set(&reason, "the command chose another output folder; look in %s", folder);
    reason_leave(REASON_LIKELY, reason.text);
}

/* There is usually none, which one listing tells. */
enum reason_kind reason_take(int folder, struct error *text)
{
    enum reason_kind best = REASON_NONE;
    int fd = dup(folder);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing) {
        close(fd);
        return best;
    }
    rewinddir(listing);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        for (enum reason_kind kind = 0; kind < REASON_NONE; kind++) {
            if (strcmp(entry->d_name, names[kind]) != 0)
                continue;
            ssize_t length =
                kind < best ? readlinkat(folder, names[kind], text->text, sizeof text->text - 1)
                            : -1;
            if (length >= 0) {
                text->text[length] = '\0';
                best = kind;
            }
            unlinkat(folder, names[kind], 0);
        }
    }
    closedir(listing);
    return best;
}
