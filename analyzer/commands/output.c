#include "analyzer/commands/output.h"

#include "common/text.h"
#include "formats/table.h"
#include "simulator/matching/match.h"

/* --force replaces one trace with its side files, and nothing else. So it is an error if a side
 * file exists without that trace, or belongs to a trace with the format's other ending. */
static bool check_free(const char *output, bool force, const struct trace_format *format,
                       const char *stem, struct error *error)
{
    char path[PATH_MAX];
    const char *const *sides = format->side_endings;
    bool replaces = path_exists(output);
    if (replaces && !force)
        return FAIL(error, "%s exists; --force replaces it", output);
    for (size_t i = 0; sides[0] && i < MAX_ENDINGS && format->endings[i]; i++)
        if (!text_ends(output, format->endings[i]) &&
            TEXT_PRINT(path, "%s%s", stem, format->endings[i]) && path_exists(path))
            return FAIL(error, "%s would share its %s%s%s with %s; choose another name", output,
                        sides[0], sides[1] ? " and " : "", sides[1] ? sides[1] : "", path);
    for (size_t i = 0; i < MAX_ENDINGS && sides[i]; i++) {
        TEXT_PRINT(path, "%s%s", stem, sides[i]);
        if (path_exists(path) && !replaces)
            return FAIL(error, "%s exists, and %s needs that name too", path, output);
    }
    return !format->check_replaceable || format->check_replaceable(stem, error);
}

enum exit_status output_prepare(const char *path, bool force, struct error *error)
{
    char folder[PATH_MAX], stem[PATH_MAX];
    const struct trace_format *format = trace_format_by_ending(path, stem);
    if (!format || !format->write) {
        error_set(error, "%s: a trace is written as %s", path, trace_formats_list(true).text);
        return STATUS_USAGE;
    }
    path_folder(folder, path);
    return check_free(path, force, format, stem, error) &&
                   (folder_create(folder) || FAIL_ERRNO(error, "cannot write in %s", folder))
               ? STATUS_DONE
               : STATUS_FAILED;
}

bool output_write(struct trace *trace, const char *path, struct error *error)
{
    char folder[PATH_MAX], stem[PATH_MAX];
    struct staging staging;
    const struct trace_format *format = trace_format_by_ending(path, stem);
    path_folder(folder, path);
    if (!staging_begin(&staging, folder, error))
        return false;
    bool written = format->write(trace, match_list_messages, &staging, path_name(path), error);
    staging_end(&staging);
    return written;
}
