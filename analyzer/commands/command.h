/* The subcommands, and the options that they share. */
#ifndef ANALYZER_COMMANDS_COMMAND_H
#define ANALYZER_COMMANDS_COMMAND_H

#include "analyzer/commands/options.h"
#include "analyzer/report/writers/writers.h"
#include "analyzer/study/study.h"
#include "common/files.h"

enum exit_status { STATUS_DONE = 0, STATUS_FAILED = 1, STATUS_USAGE = 2, STATUS_CROSSED = 3 };

/* Which shared options a command takes, beside --jobs, --memory, --strict and --help. */
enum option_set {
    TAKES_FORMAT = 1,
    TAKES_WINDOW = 2,
    TAKES_REGION = 4,
    TAKES_REPLAY = 8,
    TAKES_SCALING = 16,
    TAKES_OUTPUT = 32,
    TAKES_FORCE = 64,
    TAKES_TABLE = 128,
    TAKES_PLOT = 256,
    TAKES_EAGER_LIMIT = 512,
    TAKES_FINDINGS = 1024,
    TAKES_SERIES = 2048,
    TAKES_SIDES = 4096, /* no options: its operands are lists of traces, which share one window */
    TAKES_ANALYSIS = TAKES_WINDOW | TAKES_REGION | TAKES_REPLAY | TAKES_EAGER_LIMIT | TAKES_SCALING,
};

struct options {
    const struct output_format *format, *plot_format;
    struct study_request study;
    const char *output, *table, *plot_folder;
    bool strict, force, window_given, no_findings, help;
    char **operands;
    size_t operand_count;
};

struct command {
    const char *name, *operands, *purpose;
    const char *details; /* for --help, with examples */
    unsigned option_sets;
    const struct option_spec *own_options; /* or NULL */
    bool single_operand;
    bool is_distributed; /* under a launcher, the processes share the work */
    /* Sets the error unless it returns STATUS_DONE. */
    enum exit_status (*run)(struct options *options, struct error *error);
};

extern const struct command recover_command, info_command, analyze_command, profile_command,
    waits_command, clusters_command, simulate_command, report_command, timeline_command,
    compare_command, convert_command;

/* The path of a program or module in poptrace's own library folder. It need not exist. */
bool installed_file_find(char path[PATH_MAX], const char *name, struct error *error);

/* `record` has options of its own, and is a program of its own. Returns only if that cannot run. */
void record_exec(char **arguments, struct error *error);

/* NULL for wrong usage. With --help the operands are not checked. */
struct options *command_parse(const struct command *command, int count, char **arguments,
                              struct error *error);
void command_print_help(const struct command *command);

#endif
