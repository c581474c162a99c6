#include "analyzer/commands/output.h"

#include "common/text.h"
#include "formats/otf2/write.h"
#include "formats/pack/write.h"
#include "formats/paraver/write.h"
#include "formats/perfetto/write.h"
#include "simulator/matching/match.h"

#include <errno.h>

enum target {
    TARGET_PACK,
    TARGET_OTF2,
    TARGET_PARAVER,
    TARGET_GZIPPED_PARAVER,
    TARGET_PERFETTO,
    TARGET_COUNT
};

static const struct {
    const char *extension;
    const char *companions[2]; /* what else is written, after the same stem */
    const char *sharer;        /* another kind of trace whose companions have those names */
} targets[TARGET_COUNT] = {
    {".poppack", {NULL}, NULL},
    {".otf2", {".def", ""}, NULL},
    {".prv", {".pcf", ".row"}, ".prv.gz"},
    {".prv.gz", {".pcf", ".row"}, ".prv"},
    {".json", {NULL}, NULL},
};

/* `stem` gets the path without its extension. */
static enum target target_of(const char *path, char stem[PATH_MAX])
{
    enum target target = 0;
    while (target < TARGET_COUNT && !(text_ends(path, targets[target].extension) &&
                                      strlen(path_name(path)) > strlen(targets[target].extension)))
        target++;
    text_print(stem, PATH_MAX, "%.*s",
               target < TARGET_COUNT ? (int)(strlen(path) - strlen(targets[target].extension)) : 0,
               path);
    return target;
}

/* --force replaces one trace and its own parts, and nothing else. */
static bool check_free(const char *output, bool force, enum target target, const char *stem,
                       struct error *error)
{
    char sharer[PATH_MAX];
    bool replaces = path_exists(output);
    if (replaces && !force)
        return FAIL(error, "%s exists; --force replaces it", output);
    if (targets[target].sharer && TEXT_PRINT(sharer, "%s%s", stem, targets[target].sharer) &&
        path_exists(sharer))
        return FAIL(error, "%s would share its .pcf and .row with %s; choose another name", output,
                    sharer);
    for (size_t i = 0; i < 2 && targets[target].companions[i]; i++) {
        char path[PATH_MAX];
        TEXT_PRINT(path, "%s%s", stem, targets[target].companions[i]);
        if (path_exists(path) && !replaces)
            return FAIL(error, "%s exists, and %s needs that name too", path, output);
    }
    return target != TARGET_OTF2 || otf2_check_replaceable(stem, error);
}

enum exit_status output_prepare(const char *path, bool force, struct error *error)
{
    char folder[PATH_MAX], stem[PATH_MAX];
    enum target target = target_of(path, stem);
    if (target == TARGET_COUNT) {
        error_set(error, "%s: a trace is written as .poppack, .otf2, .prv, .prv.gz or .json", path);
        return STATUS_USAGE;
    }
    path_folder(folder, path);
    return check_free(path, force, target, stem, error) &&
                   (folder_create(folder) ||
                    FAIL(error, "cannot write in %s: %s", folder, strerror(errno)))
               ? STATUS_DONE
               : STATUS_FAILED;
}

static bool write_as(struct trace *trace, enum target target, const struct staging *staging,
                     const char *name, const char *stem, struct error *error)
{
    switch (target) {
    case TARGET_PACK:
        return pack_write(trace, staging, name, error);
    case TARGET_OTF2:
        return otf2_write(trace, staging, stem, name, error);
    case TARGET_PERFETTO:
        return perfetto_write(trace, match_list_messages, staging, name, error);
    default:
        return paraver_write(trace, match_list_messages, staging, name, error);
    }
}

bool output_write(struct trace *trace, const char *path, struct error *error)
{
    char folder[PATH_MAX], stem[PATH_MAX];
    struct staging staging;
    enum target target = target_of(path, stem);
    path_folder(folder, path);
    if (!staging_begin(&staging, folder, error))
        return false;
    bool written = write_as(trace, target, &staging, path_name(path), path_name(stem), error);
    staging_end(&staging);
    return written;
}
