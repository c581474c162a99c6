/* `poptrace record`, and the child that a rank starts to finish its journal. */
#include "common/out_of_memory.h"
#include "common/text.h"
#include "formats/finishing/finish.h"
#include "formats/finishing/source_lines.h"
#include "tracer/launcher/environment.h"
#include "tracer/launcher/gomp.h"
#include "tracer/launcher/programs.h"
#include "tracer/launcher/run.h"
#include "tracer/shared/launch.h"

#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { STATUS_FAILED = 1, STATUS_USAGE = 2 };

static void print_help(void)
{
    puts("Usage: poptrace record [OPTIONS] -- mpirun -n 4 ./app\n"
         "   or: mpirun -n 4 poptrace record [OPTIONS] -- ./app\n\n"
         "Run a program and record its trace into a folder, by default as DIR/traces.otf2.\n"
         "The exit status is the program's.\n\nOptions:");
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        char usage[64];
        TEXT_PRINT(usage, "%-3s --%s %s",
                   i == SETTING_OUTPUT  ? "-o,"
                   : i == SETTING_FORCE ? "-f,"
                                        : "",
                   setting_names[i].option, setting_names[i].value ? setting_names[i].value : "");
        printf("  %-29s  %s\n", usage, setting_names[i].help);
    }
    puts("  -h, --help                     show this text\n\n"
         "Each option is also a variable: --max-size is POPTRACE_MAX_SIZE, and a flag is set by "
         "1.\n\n"
         "Examples:\n  poptrace record -o run4 -- mpirun -n 4 ./app input\n"
         "  srun poptrace record -o run512 --max-size 50GB --start 2min -- ./app input");
}

/* The options go into the environment, where the library will look for them. */
static bool parse_options(int count, char **arguments, bool *wants_help, bool *lacks_memory,
                          struct error *error)
{
    enum { FIRST_CODE = 256 };
    struct option table[SETTING_COUNT + 2] = {[SETTING_COUNT] = {"help", no_argument, NULL, 'h'}};
    for (int i = 0; i < SETTING_COUNT; i++)
        table[i] = (struct option){setting_names[i].option,
                                   setting_names[i].value ? required_argument : no_argument, NULL,
                                   FIRST_CODE + i};
    bool given[SETTING_COUNT] = {false};
    for (int code; (code = getopt_long(count, arguments, "+:o:fh", table, NULL)) != -1;) {
        if (code == 'h')
            return *wants_help = true;
        if (code == ':' || code == '?')
            return FAIL(error, code == ':' ? "%s needs a value" : "unknown option %s",
                        arguments[optind - 1]);
        const struct setting_name *name = &setting_names[code == 'o'   ? SETTING_OUTPUT
                                                         : code == 'f' ? SETTING_FORCE
                                                                       : code - FIRST_CODE];
        if (name->value && !*optarg)
            return FAIL(error, "--%s needs a value", name->option);
        *lacks_memory |= setenv(name->variable, name->value ? optarg : "1", 1) != 0;
        given[name - setting_names] = true;
    }
    if (given[SETTING_COMPACT] + given[SETTING_SUMMARY] + given[SETTING_DEFER] > 1)
        return FAIL(error, "give only one of --compact, --summary and --defer");
    /* An option counts for more than a variable. */
    for (int i = SETTING_COMPACT; i <= SETTING_SUMMARY; i++)
        if (!given[i] && (given[SETTING_COMPACT] || given[SETTING_SUMMARY] || given[SETTING_DEFER]))
            unsetenv(setting_names[i].variable);
    return optind < count ||
           FAIL(error,
                "record needs a command, as in: poptrace record -o DIR -- mpirun -n 4 ./app");
}

/* The rank whose journal this process finishes. */
static struct {
    const char *folder;
    uint32_t rank;
} finishing;

static void give_up_finishing(const char *cause)
{
    enum warning_turn turn = folder_take_warning(finishing.folder);
    if (!path_exists_in(finishing.folder, ARCHIVE_ANCHOR) &&
        (turn == WARNING_MINE || (turn == WARNING_UNDECIDED && finishing.rank == 0)))
        say("warning: %s; %s", cause,
            folder_has_journals(finishing.folder)
                ? "the journals stay, and any command can read them"
                : "the trace is lost");
    if (turn != WARNING_GIVEN)
        finish_undo(finishing.folder);
}

static void give_up_for_memory(void)
{
    give_up_finishing("out of memory");
}

static int finish_one_rank(const char *folder, const char *rank)
{
    struct error error;
    finishing.folder = folder;
    finishing.rank = (uint32_t)strtoul(rank, NULL, 10);
    signal(SIGXFSZ, SIG_IGN);
    out_of_memory_exits(give_up_for_memory);
    if (finish_rank(folder, finishing.rank, &error))
        return 0;
    give_up_finishing(error.text);
    return STATUS_FAILED;
}

static void give_up_lines(const char *cause)
{
    if (folder_take_warning(finishing.folder) == WARNING_MINE)
        say("warning: %s; " LINES_ADVICE, cause);
}

static void give_up_lines_for_memory(void)
{
    give_up_lines("out of memory for the trace's source lines");
}

static int write_source_lines(const char *folder, const char *rank, bool of_all)
{
    struct error error;
    signal(SIGXFSZ, SIG_IGN);
    finishing.folder = folder;
    out_of_memory_exits(give_up_lines_for_memory);
    uint32_t own = (uint32_t)strtoul(rank, NULL, 10);
    if (of_all ? source_lines_store_all(folder, own, &error)
               : source_lines_write_of_rank(folder, own, STDOUT_FILENO, &error))
        return 0;
    give_up_lines(error.text);
    return STATUS_FAILED;
}

int main(int count, char **arguments)
{
    if (count == 4 && strcmp(arguments[1], FINISH_ARGUMENT) == 0)
        return finish_one_rank(arguments[2], arguments[3]);
    if (count == 4 && strcmp(arguments[1], LINES_ARGUMENT) == 0)
        return write_source_lines(arguments[2], arguments[3], false);
    if (count == 4 && strcmp(arguments[1], ALL_LINES_ARGUMENT) == 0)
        return write_source_lines(arguments[2], arguments[3], true);
    struct error error;
    struct settings settings;
    bool wants_help = false, lacks_memory = false;
    if (!parse_options(count, arguments, &wants_help, &lacks_memory, &error) ||
        (!wants_help && !settings_read(&settings, true, &error))) {
        say("%s", error.text);
        return STATUS_USAGE;
    }
    if (wants_help) {
        print_help();
        return 0;
    }
    char folder[PATH_MAX], library[PATH_MAX];
    path_make_absolute(folder, settings.output);
    lacks_memory = lacks_memory || !programs_export(arguments + optind, settings.serial);
    if (lacks_memory || !environment_find_library(library, &error))
        return run_unrecorded(arguments + optind, lacks_memory ? "out of memory" : error.text);
    long rank = launcher_rank();
    /* A mistyped command must not cost the old trace. */
    char program[PATH_MAX];
    if (settings.force && program_find(arguments[optind], program))
        force_remove_trace(folder, rank);
    if (settings.openmp && !gomp_swap(arguments + optind, library, &error) && rank <= 0)
        say("warning: --openmp has no effect: %s", error.text);
    if (rank >= 0)
        return run_as_rank(arguments + optind, folder, library, rank);
    return run_launcher(arguments + optind, folder, library, &settings);
}
