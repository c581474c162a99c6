#include "analyzer/commands/command.h"

#include "formats/base/parallel.h"
#include "formats/base/quantity.h"
#include "formats/base/text.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

enum {
    FORMAT = 256,
    WINDOW,
    REGION,
    IDEAL,
    EAGER_LIMIT,
    SCALING,
    MEMORY,
    STRICT,
    OUTPUT = 'o',
    FORCE = 'f',
    JOBS = 'j',
    HELP = 'h'
};

static const struct option_help {
    int code;
    unsigned set; /* 0 for all commands */
    const char *name, *value, *help;
} known[] = {
    {OUTPUT, TAKES_OUTPUT, "output", "FILE", "where to write; the extension chooses the format"},
    {FORCE, TAKES_FORCE, "force", NULL, "replace FILE if it exists"},
    {FORMAT, TAKES_FORMAT, "format", "NAME", "text (default), json, csv, markdown or latex"},
    {WINDOW, TAKES_WINDOW, "window", "SPAN",
     "default (MPI_Init to MPI_Finalize), all, or FROM:TO as in 2s:3.5s"},
    {REGION, TAKES_ANALYSIS, "region", "NAME", "only the time inside this named region"},
    {IDEAL, TAKES_ANALYSIS, "ideal", "RULES",
     "causal (default), or dimemas to line up with published tables"},
    {EAGER_LIMIT, TAKES_ANALYSIS, "eager-limit", "SIZE",
     "sends of this size or more wait for the receiver (32KiB)"},
    {SCALING, TAKES_ANALYSIS, "scaling", "KIND", "auto (default), strong or weak"},
    {JOBS, 0, "jobs", "N", "threads to use (default: one per processor)"},
    {MEMORY, 0, "memory", "SIZE",
     "memory to stay within (1GiB); the rest goes to a temporary file"},
    {STRICT, 0, "strict", NULL, "exit with status 1 after any warning"},
    {HELP, 0, "help", NULL, "show this text"},
};

static bool applies(const struct option_help *option, const struct command *command)
{
    return !option->set || option->set & command->option_sets;
}

void options_print_help(const struct command *command)
{
    printf("Usage: poptrace %s [OPTIONS] %s\n\n%s.\n\nOptions:\n", command->name, command->operands,
           command->purpose);
    for (const struct option_help *option = known; option < known + COUNT_OF(known); option++) {
        char letter[8] = "", usage[64];
        if (option->code < FORMAT)
            TEXT_PRINT(letter, "-%c,", option->code);
        TEXT_PRINT(usage, "%-3s --%s %s", letter, option->name, option->value ? option->value : "");
        if (applies(option, command))
            printf("  %-24s %s\n", usage, option->help);
    }
    printf("\n%s", command->details);
}

/* `words` is a list with spaces between. */
static bool choose(const char *value, const char *words, unsigned *choice)
{
    for (*choice = 0; *words; ++*choice) {
        size_t length = strcspn(words, " ");
        if (length == strlen(value) && strncmp(words, value, length) == 0)
            return true;
        words += length + (words[length] == ' ');
    }
    return false;
}

static bool parse_window(const char *value, struct window_request *window)
{
    const char *colon = strchr(value, ':');
    if (!colon)
        return choose(value, "default all", &window->kind);
    char from[64];
    window->kind = WINDOW_RANGE;
    window->range = (struct interval){0, INT64_MAX};
    return TEXT_PRINT(from, "%.*s", (int)(colon - value), value) &&
           (!*from || quantity_parse_time(from, &window->range.from_ns)) &&
           (!colon[1] || quantity_parse_time(colon + 1, &window->range.to_ns)) &&
           window->range.from_ns < window->range.to_ns;
}

/* NULL, or what the value should have been. */
static const char *apply(int code, const char *value, struct options *options)
{
    uint64_t jobs;
    switch (code) {
    case OUTPUT:
        options->output = value;
        return *value ? NULL : "a file name";
    case FORMAT:
        return choose(value, "text json csv markdown latex", &options->format)
                   ? NULL
                   : "text, json, csv, markdown or latex";
    case WINDOW:
        options->window_given = true;
        return parse_window(value, &options->analysis.window)
                   ? NULL
                   : "default, all, or FROM:TO with FROM before TO, as in 500ms:2s";
    case REGION:
        options->analysis.window.region = value;
        return *value ? NULL : "a name";
    case IDEAL:
        return choose(value, "causal dimemas", &options->analysis.rules.set) ? NULL
                                                                             : "causal or dimemas";
    case EAGER_LIMIT:
        return quantity_parse_size(value, &options->analysis.rules.eager_limit_bytes)
                   ? NULL
                   : "a size such as 32KiB";
    case SCALING:
        return choose(value, "auto strong weak", &options->scaling) ? NULL : "auto, strong or weak";
    case JOBS:
        if (!quantity_parse_count(value, &jobs) || jobs < 1 || jobs > 1024)
            return "a number from 1 to 1024";
        options->resources.jobs = (unsigned)jobs;
        return NULL;
    case MEMORY:
        return quantity_parse_size(value, &options->resources.memory_bytes) &&
                       options->resources.memory_bytes >= MIN_MEMORY_BYTES
                   ? NULL
                   : "a size of at least 64MiB";
    default:
        *(code == FORCE ? &options->force : &options->strict) = true;
        return NULL;
    }
}

static bool check_operands(const struct command *command, const struct options *options,
                           struct error *error)
{
    if (options->operand_count == 0)
        return FAIL(error, "%s needs %s", command->name, command->operands);
    if (options->operand_count > 1 && command->single_operand)
        return FAIL(error, "%s takes one trace, not %zu", command->name, options->operand_count);
    if (command->option_sets & TAKES_OUTPUT && !options->output)
        return FAIL(error, "%s needs -o FILE", command->name);
    return true;
}

bool options_parse(const struct command *command, int count, char **arguments,
                   struct options *options, bool *wants_help, struct error *error)
{
    *options = (struct options){.analysis.rules = {RULES_CAUSAL, DEFAULT_EAGER_LIMIT_BYTES},
                                .resources = {parallel_default_jobs(), DEFAULT_MEMORY_BYTES}};
    struct option table[COUNT_OF(known) + 1] = {{0}};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        table[i] = (struct option){known[i].name, known[i].value ? required_argument : no_argument,
                                   NULL, known[i].code};
    *wants_help = false;
    for (int code; (code = getopt_long(count, arguments, ":o:fj:h", table, NULL)) != -1;) {
        const struct option_help *option = known;
        while (option < known + COUNT_OF(known) && option->code != code)
            option++;
        if (code == ':' || code == '?')
            return FAIL(error, code == ':' ? "%s needs a value" : "unknown option %s",
                        arguments[optind - 1]);
        if (!applies(option, command))
            return FAIL(error, "%s has no option --%s", command->name, option->name);
        if (code == HELP)
            return *wants_help = true;
        const char *expected = apply(code, optarg, options);
        if (expected)
            return FAIL(error, "--%s takes %s, not '%s'", option->name, expected, optarg);
    }
    options->operands = arguments + optind;
    options->operand_count = (size_t)(count - optind);
    /* Each thread needs buffers of a few MiB. */
    options->resources.jobs =
        (unsigned)MINIMUM(options->resources.jobs, options->resources.memory_bytes >> 25);
    return check_operands(command, options, error);
}
