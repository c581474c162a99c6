#include "analyzer/commands/command.h"
#include "analyzer/commands/console.h"
#include "formats/base/text.h"
#include "formats/model/excerpt.h"
#include "formats/otf2/write.h"
#include "formats/pack/write.h"
#include "formats/paraver/write.h"
#include "formats/perfetto/write.h"
#include "simulator/link.h"

#include <errno.h>
#include <string.h>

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
} targets[TARGET_COUNT] = {
    {".poppack", {NULL}},          {".otf2", {".def", ""}}, {".prv", {".pcf", ".row"}},
    {".prv.gz", {".pcf", ".row"}}, {".json", {NULL}},
};

/* `stem` is the output's path without its extension. Nothing of an earlier trace is replaced
 * unasked. */
static bool check_free(const struct options *options, enum target target, const char *stem,
                       struct error *error)
{
    bool replaces = path_exists(options->output);
    if (replaces && !options->force)
        return FAIL(error, "%s exists; --force replaces it", options->output);
    for (size_t i = 0; i < 2 && targets[target].companions[i]; i++) {
        char path[PATH_MAX];
        TEXT_PRINT(path, "%s%s", stem, targets[target].companions[i]);
        /* A folder is removed only as the part of an archive that is being replaced. */
        if (path_exists(path) && (!options->force || (path_is_folder(path) && !replaces)))
            return FAIL(error, "%s exists, and %s needs that name too", path, options->output);
    }
    return true;
}

static bool cut(struct trace *trace, const struct options *options, struct error *error)
{
    struct window window;
    if (!options->window_given || options->study.analysis.window.kind == WINDOW_ALL)
        return true;
    if (!window_choose(trace, &options->study.analysis.window, &window, error))
        return false;
    window_free(&window);
    return trace_excerpt(trace, window.focus.window, window.focus.ends_at_finalize, error) &&
           link_trace(trace, error);
}

static bool write_as(const struct trace *trace, enum target target, const struct staging *staging,
                     const char *name, const char *stem, struct error *error)
{
    switch (target) {
    case TARGET_PACK:
        return pack_write(trace, staging, name, error);
    case TARGET_OTF2:
        return otf2_write(trace, staging, stem, name, error);
    case TARGET_PERFETTO:
        return perfetto_write(trace, link_list_messages, staging, name, error);
    default:
        return paraver_write(trace, link_list_messages, staging, name, error);
    }
}

static bool convert(const struct options *options, enum target target, struct error *error)
{
    char folder[PATH_MAX], stem[PATH_MAX];
    struct staging staging;
    const char *path = options->operands[0];
    path_folder(folder, options->output);
    TEXT_PRINT(stem, "%.*s", (int)(strlen(options->output) - strlen(targets[target].extension)),
               options->output);
    if (!check_free(options, target, stem, error))
        return false;
    if (!folder_create(folder))
        return FAIL(error, "cannot write in %s: %s", folder, strerror(errno));
    struct trace *trace = study_open(path, options->study.resources, error);
    bool converted = trace && (cut(trace, options, error) || FAIL_IN(error, "%s", path)) &&
                     staging_begin(&staging, folder, error);
    if (converted) {
        console_warn_all(path, &trace->warnings);
        converted =
            write_as(trace, target, &staging, path_name(options->output), path_name(stem), error);
        staging_end(&staging);
    }
    trace_free(trace);
    return converted;
}

static enum exit_status run(struct options *options, struct error *error)
{
    const char *name = path_name(options->output);
    for (unsigned target = 0; target < TARGET_COUNT; target++)
        if (text_ends(name, targets[target].extension) &&
            strlen(name) > strlen(targets[target].extension))
            return convert(options, target, error) ? STATUS_DONE : STATUS_FAILED;
    error_set(error, "%s: convert writes .poppack, .otf2, .prv, .prv.gz or .json", options->output);
    return STATUS_USAGE;
}

const struct command convert_command = {
    .name = "convert",
    .operands = "TRACE -o FILE",
    .purpose = "Write a trace as a pack, or for Vampir, Paraver or Perfetto",
    .details = "FILE ends in .poppack, .otf2 (Vampir), .prv or .prv.gz (Paraver), or .json "
               "(Perfetto). Without\n"
               "--window the whole trace is written.\n\n"
               "Examples:\n  poptrace convert run512 -o run512.poppack\n  poptrace convert run512 "
               "--window 10s:10.2s -o step.json\n",
    .option_sets = TAKES_WINDOW | TAKES_OUTPUT | TAKES_FORCE,
    .single_operand = true,
    .run = run,
};
