#include "analyzer/commands/output.h"

#include "common/text.h"
#include "formats/table.h"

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

bool output_make_folder(const char *path, struct error *error)
{
    char folder[PATH_MAX];
    path_folder(folder, path);
    return folder_create(folder) || FAIL_ERRNO(error, "cannot write in %s", folder);
}

enum exit_status output_prepare(const char *path, bool force, struct error *error)
{
    char stem[PATH_MAX];
    const struct trace_format *format = trace_format_by_ending(path, stem);
    if (!format || !format->write) {
        error_set(error, "%s: a trace is written as %s", path, trace_formats_list(true).text);
        return STATUS_USAGE;
    }
    return check_free(path, force, format, stem, error) && output_make_folder(path, error)
               ? STATUS_DONE
               : STATUS_FAILED;
}

bool output_write(struct trace *trace, const struct derived *derived, const char *path,
                  struct error *error)
{
    char folder[PATH_MAX], stem[PATH_MAX];
    struct staging staging;
    const struct trace_format *format = trace_format_by_ending(path, stem);
    path_folder(folder, path);
    if (!staging_begin(&staging, folder, error))
        return false;
    bool written = format->write(trace, derived, &staging, path_name(path), error);
    staging_end(&staging);
    return written;
}

bool output_fill(const char *path, bool (*fill)(FILE *out, void *context, struct error *error),
                 void *context, struct error *error)
{
    char folder[PATH_MAX];
    const char *name = path_name(path);
    struct staging staging;
    path_folder(folder, path);
    if (!staging_begin(&staging, folder, error))
        return false;
    FILE *out = staging_open(&staging, name, error);
    bool filled = out && fill(out, context, error);
    bool written =
        out && staging_close(out, name, error) && filled && staging_publish(&staging, name, error);
    staging_end(&staging);
    return written;
}
