/* Writes synthetic traces for the command-line tests and the benchmarks.
 *
 *     synthesize script FILE < SCRIPT        see script.h
 *     synthesize random SEED ACTIONS RANKS TICK FILE     see random_program.h
 *     synthesize SHAPE RANKS STEPS FILE      see shapes.h
 *
 * FILE ends in .otf2, and is written without matching, so that faults stay in it. */
#include "common/parallel.h"
#include "common/text.h"
#include "formats/otf2/otf2.h"
#include "tests/support/random_program.h"
#include "tests/support/script.h"
#include "tests/support/shapes.h"

#include <stdio.h>
#include <string.h>

static struct trace *make(int count, char **arguments, struct error *error)
{
    struct resources resources = {parallel_default_jobs(), DEFAULT_MEMORY_BYTES};
    long numbers[4] = {0};
    char *script = NULL;
    size_t size = 0;
    error_set(error, "wrong arguments");
    for (int i = 2; i + 1 < count && i < 2 + (int)COUNT_OF(numbers); i++)
        numbers[i - 2] = strtol(arguments[i], NULL, 10);
    if (count == 5)
        return shape_trace(arguments[1], (size_t)numbers[0], numbers[1], resources, error);
    bool made = count == 7 && strcmp(arguments[1], "random") == 0;
    if (made)
        script =
            random_program((uint64_t)numbers[0], (int)numbers[1], (int)numbers[2], (int)numbers[3])
                .script;
    made = made || (count == 3 && getdelim(&script, &size, '\0', stdin) > 0);
    struct trace *trace = made ? script_trace(script, resources) : NULL;
    free(script);
    return trace;
}

int main(int count, char **arguments)
{
    struct error error;
    struct staging staging;
    char folder[PATH_MAX], stem[PATH_MAX];
    const char *name = path_name(arguments[count - 1]);
    path_folder(folder, arguments[count - 1]);
    TEXT_PRINT(stem, "%.*s", (int)strcspn(name, "."), name);
    struct trace *trace = make(count, arguments, &error);
    bool written = trace && folder_create(folder) && staging_begin(&staging, folder, &error);
    if (written) {
        written = otf2_write(trace, &staging, stem, name, &error);
        staging_end(&staging);
    }
    trace_free(trace);
    if (!written)
        fprintf(stderr, "synthesize: %s\n", error.text);
    return !written;
}
