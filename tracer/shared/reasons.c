#include "tracer/shared/reasons.h"

#include "formats/journal/folder.h"

#include <stdlib.h>
#include <unistd.h>

/* Symbolic links whose target is the text: they appear whole, and only one of a name. */
static const char *const names[CAUSE_NONE] = {".cause-told", ".cause-likely", ".cause-possible"};

void cause_leave(enum cause_kind kind, const char *text)
{
    char path[PATH_MAX];
    const char *folder = getenv(EXPECTED_VARIABLE);
    if (folder && path_is_folder(folder) && !folder_is_taken(folder) &&
        path_join(path, folder, names[kind]))
        (void)!symlink(text, path);
}

void cause_leave_other_folder(const char *folder)
{
    struct error cause;
    error_set(&cause, "the command chose another output folder; look in %s", folder);
    cause_leave(CAUSE_LIKELY, cause.text);
}

enum cause_kind cause_take(int folder, struct error *text)
{
    enum cause_kind best = CAUSE_NONE;
    for (enum cause_kind kind = CAUSE_NONE; kind-- > 0;) {
        ssize_t length = readlinkat(folder, names[kind], text->text, sizeof text->text - 1);
        if (length < 0)
            continue;
        text->text[length] = '\0';
        unlinkat(folder, names[kind], 0);
        best = kind;
    }
    return best;
}
