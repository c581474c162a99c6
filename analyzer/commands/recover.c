/* poptrace recover: turns the journals that a run left into an OTF2 archive. */
#include "analyzer/commands/command.h"
#include "analyzer/commands/console.h"
#include "formats/finishing/finish.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* The folder that this one is to be joined into: the first that holds other ranks of the same run,
 * or else itself. Runs whose launcher gave them no id cannot be told apart, so a folder that has
 * all its ranks is never joined. */
static size_t home_of(const struct journal_scan *scans, size_t index)
{
    const struct journal_scan *scan = &scans[index];
    for (size_t i = 0; i < index && scan->present && scan->present < scan->run.ranks; i++)
        if (scans[i].present && scans[i].present < scan->run.ranks &&
            journal_scan_same_run(&scans[i].run, &scan->run))
            return i;
    return index;
}

static bool finish(const char *folder, const struct options *options, struct error *error)
{
    struct names warnings = {0};
    enum finish_outcome outcome = finish_folder(folder, options->study.resources, &warnings, error);
    console_warn_all(folder, &warnings);
    names_free(&warnings);
    if (outcome == FINISH_RUNNING)
        return FAIL(error, "its job, or another recovery, is still running, and was left alone "
                           "(info and analyze can read it as it is)");
    if (outcome == FINISH_FAILED && folder_has_journals(folder)) {
        struct error cause = *error;
        return FAIL(error, "%s; the journals stay, and any command can read them", cause.text);
    }
    if (outcome == FINISH_DONE)
        printf("%s%s\n", folder, path_exists_in(folder, ARCHIVE_ANCHOR) ? "/" ARCHIVE_ANCHOR : "");
    return outcome == FINISH_DONE;
}

static bool recover(const struct options *options, struct journal_scan *scans, struct error *error)
{
    for (size_t i = 0; i < options->operand_count; i++) {
        char *folder = options->operands[i];
        path_trim_slashes(folder);
        if (!path_is_folder(folder))
            return FAIL(error, "%s: %s", folder, strerror(path_exists(folder) ? ENOTDIR : errno));
        if (folder_has_journals(folder) && !journals_scan(folder, &scans[i], error) &&
            !journal_scan_is_spent(&scans[i]))
            return false;
        size_t home = home_of(scans, i);
        if (home != i && !finish_join(options->operands[home], folder, error))
            return FAIL_IN(error, "%s", folder);
    }
    for (size_t i = 0; i < options->operand_count; i++)
        if (home_of(scans, i) == i && !finish(options->operands[i], options, error))
            return FAIL_IN(error, "%s", options->operands[i]);
    return true;
}

static enum exit_status run(struct options *options, struct error *error)
{
    struct journal_scan *scans = allocate(options->operand_count, sizeof *scans);
    bool done = recover(options, scans, error);
    free(scans);
    return done ? STATUS_DONE : STATUS_FAILED;
}

const struct command recover_command = {
    .name = "recover",
    .operands = "DIR...",
    .purpose = "Finish what a killed or deferred run left, and join node-local folders",
    .details = "Folders that hold different ranks of one run are joined in the first of them. It "
               "prints the\n"
               "path of each trace. It can be interrupted and run again. A compact folder gets no "
               "archive, only\nthe source lines that it lacks.\n\n"
               "Examples:\n  poptrace recover run16\n  poptrace recover node1/run16 node2/run16\n",
    .run = run,
};
