/* Says why a command that has ended left no recording. */
#include "tracer/launcher/run.h"

#include "common/array.h"
#include "common/text.h"
#include "tracer/launcher/child.h"
#include "tracer/launcher/programs.h"
#include "tracer/shared/launch.h"
#include "tracer/shared/reasons.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define MOVE_RECORD "put `poptrace record --` directly before the program"

static bool drops_preload(const char *line)
{
    static const char *const clearing[] = {
        "env -i",        "env - ",    "--ignore-environment", "--export=NONE", "unset LD_PRELOAD",
        "-u LD_PRELOAD", "--cleanenv"};
    static const char *const setting[] = {"LD_PRELOAD=", "env LD_PRELOAD "};
    bool keeps = strstr(line, "$LD_PRELOAD") || strstr(line, "${LD_PRELOAD") ||
                 strstr(line, RECORDER_LIBRARY),
         drops = false;
    for (size_t i = 0; i < COUNT_OF(clearing); i++)
        drops |= strstr(line, clearing[i]) != NULL;
    for (size_t i = 0; i < COUNT_OF(setting); i++)
        drops |= !keeps && strstr(line, setting[i]);
    return drops && line[strspn(line, " \t")] != '#';
}

/* The number of a script's first line that removes or replaces LD_PRELOAD, or 0. */
static unsigned find_dropping_line(const char *path)
{
    enum { LARGEST_SCRIPT_BYTES = 1 << 20 };
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
                         status.st_size <= LARGEST_SCRIPT_BYTES && !program_is_elf(path)
                     ? fopen(path, "re")
                     : NULL;
    char *line = NULL;
    size_t size = 0;
    unsigned found = 0;
    for (unsigned number = 1; file && !found && getline(&line, &size, file) > 0; number++)
        found = drops_preload(line) ? number : 0;
    free(line);
    if (file)
        fclose(file);
    return found;
}

static bool explain_by_preload(char *const *command, struct error *reason)
{
    char pair[PATH_MAX], real[PATH_MAX], place[PATH_MAX] = "";
    for (; *command && !*place; command++) {
        unsigned line = find_dropping_line(program_find(*command, real) ? real : *command);
        /* An option and its value are two words. */
        TEXT_PRINT(pair, "%s %s", *command, command[1] ? command[1] : "");
        if (line)
            TEXT_PRINT(place, "line %u of %s", line, *command);
        else if (drops_preload(pair))
            TEXT_PRINT(place, "the command");
    }
    error_set(reason,
              "%s replaces or removes LD_PRELOAD, which loads the recorder; extend it, as in "
              "LD_PRELOAD=\"$LD_PRELOAD:yours.so\", or " MOVE_RECORD,
              place);
    return *place;
}

/* For each property, the last of the command's words that names such a program, or NULL. */
struct program_checks {
    const char *word; /* the one at hand */
    const char *is_static, *is_privileged, *has_mpi;
};

static void take_ldd_line(void *context, char *line)
{
    struct program_checks *program_checks = context;
    if (strstr(line, "not a dynamic executable") || strstr(line, "statically linked"))
        program_checks->is_static = program_checks->word;
    if (text_starts(line + strspn(line, " \t"), "libmpi"))
        program_checks->has_mpi = program_checks->word;
}

static struct program_checks check_programs(char *const *command)
{
    struct program_checks program_checks = {0};
    for (char real[PATH_MAX]; *command; command++) {
        struct stat status;
        if (!program_find(*command, real) || !program_is_elf(real))
            continue;
        program_checks.word = *command;
        child_read_lines((char *[]){"env", "LC_ALL=C", "LD_PRELOAD=", "ldd", real, NULL},
                         take_ldd_line, &program_checks);
        if (stat(real, &status) == 0 && status.st_mode & (S_ISUID | S_ISGID))
            program_checks.is_privileged = *command;
    }
    return program_checks;
}

static void explain_by_programs(char *const *command, bool command_failed, struct error *reason)
{
    struct program_checks program_checks = check_programs(command);
    if (program_checks.is_static && !program_checks.has_mpi)
        error_set(reason,
                  "%s is linked statically, so no library can be preloaded; link it with a "
                  "shared MPI library",
                  program_checks.is_static);
    else if (program_checks.is_privileged)
        error_set(reason,
                  "%s is setuid or setgid, so the loader ignores LD_PRELOAD; " MOVE_RECORD
                  ", and give that no such bit",
                  program_checks.is_privileged);
    else if (command_failed)
        error_set(reason, "the command failed, and no process was seen to start MPI");
    else if (program_checks.has_mpi)
        error_set(reason,
                  "LD_PRELOAD, which loads the recorder, did not reach %s (or its nodes have "
                  "an output folder of their own); " MOVE_RECORD,
                  program_checks.has_mpi);
    else
        error_set(reason,
                  "the program never started MPI, or an OpenMP runtime that can be followed "
                  "(see --openmp and --serial); if a script starts it, " MOVE_RECORD);
}

void explain_nothing_recorded(char *const *command, int folder, bool command_failed)
{
    struct error left, reason;
    enum reason_kind kind = reason_take(folder, &left);
    if (kind == REASON_TOLD)
        return;
    bool is_known = kind != REASON_LIKELY && explain_by_preload(command, &reason);
    if (!is_known && kind != REASON_NONE)
        reason = left;
    else if (!is_known)
        explain_by_programs(command, command_failed, &reason);
    say("warning: nothing was recorded: %s", reason.text);
}
