/* The program's entry: chooses the subcommand, prints its error and gives the exit status. */
#include "analyzer/commands/command.h"
#include "analyzer/commands/console.h"
#include "analyzer/commands/startup.h"
#include "common/out_of_memory.h"
#include "common/staging.h"
#include "formats/finishing/finish.h"

#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <string.h>

static const struct command *const commands[] = {
    &recover_command, &info_command,     &analyze_command,  &profile_command,
    &waits_command,   &clusters_command, &simulate_command, &timeline_command,
    &report_command,  &compare_command,  &convert_command,
};

static void print_overview(FILE *out)
{
    fputs("Usage: poptrace COMMAND [OPTIONS] ...\n\nRecords MPI programs and says why they do not "
          "scale.\n\nCommands:\n"
          "  record     Run a program and record its trace\n",
          out);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-10s %s\n", commands[i]->name, commands[i]->purpose);
    fputs("\nExample:\n  poptrace record -o run4 -- mpirun -n 4 ./app\n  poptrace record -o run8 "
          "-- mpirun -n 8 ./app\n"
          "  poptrace analyze run4 run8\n\n`poptrace COMMAND --help` says more, and `poptrace "
          "--version` which release this is.\n",
          out);
}

static void give_up(void)
{
    fputs("poptrace: out of memory\n", stderr);
    staging_abandon();
    finish_abandon();
}

static enum exit_status run_command(const struct command *command, int count, char **arguments,
                                    struct error *error)
{
    enum startup_role role =
        command->is_distributed ? startup_join(arguments, error) : STARTUP_IS_ROOT;
    if (role != STARTUP_IS_ROOT)
        return role == STARTUP_WAS_WORKER ? STATUS_DONE : STATUS_FAILED;
    struct options *options = command_parse(command, count, arguments, error);
    if (!options)
        return STATUS_USAGE;
    if (options->help) {
        command_print_help(command);
        return STATUS_DONE;
    }
    out_of_memory_exits(give_up);
    console_start();
    enum exit_status status = command->run(options, error);
    console_hide_progress();
    if (status == STATUS_DONE && options->strict && console_warning_count()) {
        error_set(error, "there were warnings, and --strict is given");
        return STATUS_FAILED;
    }
    return status;
}

static enum exit_status dispatch(int count, char **arguments, struct error *error)
{
    const char *word = arguments[0];
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0) {
        print_overview(stdout);
        return STATUS_DONE;
    }
    if (strcmp(word, "--version") == 0) {
        puts(PACKAGE_STRING);
        return STATUS_DONE;
    }
    if (strcmp(word, "record") == 0) {
        record_exec(arguments, error);
        return STATUS_FAILED;
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(word, commands[i]->name) == 0)
            return run_command(commands[i], count, arguments, error);
    error_set(error, "unknown command '%s' (`poptrace --help` lists them)", word);
    return STATUS_USAGE;
}

/* glibc would raise these limits whenever a large block is freed. Each thread's heap then keeps
 * tens of megabytes that no other can use, beyond --memory. libotf2's usual chunks stay below. */
static void return_freed_memory(void)
{
    mallopt(M_MMAP_THRESHOLD, 5 << 20);
    mallopt(M_TRIM_THRESHOLD, 8 << 20);
}

int main(int count, char **arguments)
{
    /* A launcher mixes up the parts of lines that come in several writes. */
    static char line[BUFSIZ];
    setvbuf(stderr, line, _IOLBF, sizeof line);
    return_freed_memory();
    if (count < 2) {
        print_overview(stderr);
        return STATUS_USAGE;
    }
    struct error error;
    enum exit_status status = dispatch(count - 1, arguments + 1, &error);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == STATUS_DONE) {
        error_set(&error, "cannot write the output: %s", strerror(errno));
        status = STATUS_FAILED;
    }
    if (status != STATUS_DONE && *error.text)
        console_error(error.text);
    startup_stop_workers();
    return (int)status;
}
