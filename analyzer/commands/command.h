/* The subcommands, and the options that they share. */
#ifndef ANALYZER_COMMANDS_COMMAND_H
#define ANALYZER_COMMANDS_COMMAND_H

#include "analyzer/efficiency.h"

enum exit_status { STATUS_DONE = 0, STATUS_FAILED = 1, STATUS_USAGE = 2 };

enum output_format { FORMAT_TEXT, FORMAT_JSON, FORMAT_CSV, FORMAT_MARKDOWN, FORMAT_LATEX };

/* Which options a command takes, beside --jobs, --memory, --strict and --help. */
enum option_set {
    TAKES_FORMAT = 1,
    TAKES_WINDOW = 2,
    TAKES_ANALYSIS = 4,
    TAKES_OUTPUT = 8,
    TAKES_FORCE = 16,
};

struct options {
    enum output_format format;
    struct analysis_settings analysis;
    enum scaling scaling;
    struct resources resources;
    const char *output;
    bool strict, force, window_given;
    char **operands;
    size_t operand_count;
};

struct command {
    const char *name, *operands, *purpose;
    const char *details; /* for --help, with examples */
    unsigned option_sets;
    bool single_operand;
    /* An error goes with any status but STATUS_DONE. */
    enum exit_status (*run)(const struct options *options, struct error *error);
};

extern const struct command analyze_command, info_command, report_command, convert_command,
    recover_command;

/* `record` has options of its own, and is a program of its own. Returns only if that cannot run. */
void record_exec(char **arguments, struct error *error);

/* Sets *wants_help instead of checking the operands if --help is given. */
bool options_parse(const struct command *command, int count, char **arguments,
                   struct options *options, bool *wants_help, struct error *error);
void options_print_help(const struct command *command);

/* Reads and links a trace. The error names it. */
struct trace *command_open_trace(const char *path, const struct options *options,
                                 struct error *error);

/* Analyses the operands, one in memory at a time, and prints their warnings. */
bool command_analyze_series(const struct options *options, struct series *series,
                            struct error *error);

#endif
