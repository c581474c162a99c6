#include "tracer/launcher/exports.h"

#include "formats/base/names.h"
#include "formats/base/text.h"
#include "tracer/launcher/environment.h"
#include "tracer/launcher/open_mpi.h"
#include "tracer/launcher/programs.h"
#include "tracer/launcher/run.h"

#include <string.h>

#define PRELOAD "LD_PRELOAD"

/* The new command. It lives as long as the process. */
static struct {
    ARRAY(char *) words;
    struct names texts;
    char **command; /* the old one */
    const char *library;
    bool failed;
} output;

/* The options of one program: its words up to the next program. */
struct options {
    const char *program; /* its real path */
    char **words;
    size_t count;
};

static void put(const char *word)
{
    output.failed |= !ARRAY_PUSH(&output.words, (char *)word);
}

/* Takes over a text that was allocated, or NULL. */
static const char *keep(char *text)
{
    uint32_t id = text ? names_add(&output.texts, text) : NO_ID;
    free(text);
    output.failed |= id == NO_ID;
    return id == NO_ID ? "" : names_text(&output.texts, id);
}

/* Of a list with spaces around each. An option matches with one dash or two. */
static bool is_among(const char *word, const char *list)
{
    char padded[64];
    return TEXT_PRINT(padded, " %s ", word + text_starts(word, "--")) && strstr(list, padded);
}

static const char *with_our_library(const char *preloads)
{
    return strstr(preloads, output.library)
               ? preloads
               : keep(text_format("%s%s%s", output.library, *preloads ? ":" : "", preloads));
}

/* NAME=VALUE, or anything else, which stays as it is. */
static const char *extend_assignment(const char *word)
{
    return text_starts(word, PRELOAD "=")
               ? keep(text_format(PRELOAD "=%s", with_our_library(word + strlen(PRELOAD "="))))
               : word;
}

/* A list of NAME and NAME=VALUE gets those of ours that it lacks. Where the ranks are not meant to
 * `inherit` the environment, they do not get the user's LD_PRELOAD with ours. */
static const char *extend_list(const char *list, char delimiter, bool inherits)
{
    const char delimiters[] = {delimiter, '\0'}, *extended = "";
    struct names listed = {0};
    for (const char *rest = list; *rest; rest += strspn(rest, delimiters)) {
        size_t length = strcspn(rest, delimiters);
        const char *item = extend_assignment(keep(strndup(rest, length)));
        extended = keep(text_format("%s%s%s", extended, *extended ? delimiters : "", item));
        output.failed |= names_add_bytes(&listed, item, strcspn(item, "=")) == NO_ID;
        rest += length;
    }
    const char *name;
    for (size_t place = 0; (name = environment_next_variable(&place));)
        if (names_find(&listed, name) == NO_ID)
            extended = keep(text_format(
                "%s%s%s", extended, *extended ? delimiters : "",
                strcmp(name, PRELOAD) == 0 && !inherits ? extend_assignment(PRELOAD "=") : name));
    names_free(&listed);
    return extended;
}

static const char *extend_slurm_list(const char *list)
{
    bool has_none = strcasecmp(list, "NONE") == 0 || strcasecmp(list, "NIL") == 0;
    if (strcasecmp(list, "ALL") == 0)
        return list;
    return extend_list(has_none ? "" : list, ',', strncasecmp(list, "ALL,", 4) == 0);
}

static void put_unchanged(const struct options *options)
{
    for (size_t i = 0; i < options->count; i++)
        put(options->words[i]);
}

/* Another delimiter holds only up to Open MPI 4, and which one will be run is not known here. */
static const char *extend_open_mpi_list(const char *list)
{
    return getenv(OPEN_MPI_LIST_VARIABLE "_delimiter") ? list : extend_list(list, ';', true);
}

/* An empty LD_PRELOAD, like -u and -i, is taken as the wish to run this command unrecorded. */
static void put_for_env(const struct options *options)
{
    for (size_t i = 0; i < options->count; i++) {
        const char *word = options->words[i];
        if (text_starts(word, OPEN_MPI_LIST_VARIABLE "="))
            put(keep(text_format(OPEN_MPI_LIST_VARIABLE "=%s",
                                 extend_open_mpi_list(strchr(word, '=') + 1))));
        else
            put(strcmp(word, PRELOAD "=") == 0 ? word : extend_assignment(word));
    }
}

static void put_for_srun(const struct options *options)
{
    for (size_t i = 0; i < options->count; i++) {
        const char *word = options->words[i];
        if (text_starts(word, "--export="))
            put(keep(text_format("--export=%s", extend_slurm_list(strchr(word, '=') + 1))));
        else
            put(i && strcmp(options->words[i - 1], "--export") == 0 ? extend_slurm_list(word)
                                                                    : word);
    }
}

static void put_for_hydra(const struct options *options)
{
    bool is_limited = false, sets_preload = false;
    for (size_t i = 0; i < options->count; i++) {
        const char *word = options->words[i];
        bool is_preload = i > 1 && strcmp(options->words[i - 1], PRELOAD) == 0 &&
                          is_among(options->words[i - 2], " -genv -env ");
        is_limited |= is_among(word, " -genvnone -envnone -genvlist -envlist ");
        sets_preload |= is_preload || strstr(word, PRELOAD);
        put(is_preload ? with_our_library(word) : extend_assignment(word));
    }
    const char *name;
    for (size_t place = 0; is_limited && (name = environment_next_variable(&place));) {
        if (strcmp(name, PRELOAD) == 0 && sets_preload)
            continue;
        put("-genv");
        put(name);
        put(strcmp(name, PRELOAD) == 0 ? output.library : getenv(name));
    }
}

/* Of two -x for one variable, Open MPI 4 takes the last and Open MPI 5 the first. */
static bool user_exports(const struct options *options, const char *name)
{
    for (char **word = output.command; word + 1 < options->words + options->count; word++)
        if (strcmp(*word, "-x") == 0 && text_starts(word[1], name) && word[1][strlen(name)] == '=')
            return true;
    return false;
}

/* Open MPI 4 refuses -x beside a list of variables, so where there is one, that is extended. */
static void put_for_open_mpi(const struct options *options)
{
    static struct open_mpi_list known;
    static const char *list;
    if (!known.delimiter &&
        !open_mpi_ask(options->program, output.command,
                      (size_t)(options->words - output.command) + options->count, &known))
        say("warning: cannot ask the ompi_info beside %s how to pass variables on; only ranks on "
            "this node may be recorded, unless `poptrace record` stands after mpirun",
            options->program);
    if (known.text && *known.text && !list) {
        list = extend_list(known.text, known.delimiter, true);
        output.failed = output.failed || setenv(OPEN_MPI_LIST_VARIABLE, list, 1) != 0;
    }
    const char *name;
    for (size_t place = 0; known.text && !list && (name = environment_next_variable(&place));) {
        if (user_exports(options, name))
            continue;
        put("-x");
        put(name);
    }
    for (size_t i = 0; i < options->count; i++)
        put(list && i && strcmp(options->words[i - 1], OPEN_MPI_LIST) == 0
                ? list
                : extend_assignment(options->words[i]));
}

/* A program that starts another. */
struct starter {
    const char *names;
    void (*put_options)(const struct options *options);
    const char *with_value; /* options whose value might be taken for a program */
    bool has_parts;         /* a colon begins the options of a further program */
};

static const struct starter open_mpi = {"", put_for_open_mpi,
                                        " -hostfile -machinefile -host -H -x -tune -am ", true};

static const struct starter starters[] = {
    {" mpiexec.hydra mpiexec mpirun ", put_for_hydra,
     " -f -hostfile -machinefile -hosts -launcher -launcher-exec -bootstrap -bootstrap-exec ",
     true},
    {" srun ", put_for_srun, " -J -job-name -p -partition -A -account -q -qos -w -C ", true},
    {" env ", put_for_env, " -u "},
    {" time timeout nice nohup numactl taskset stdbuf ", put_unchanged, ""},
};

static const struct starter *identify(const char *word, char real[PATH_MAX])
{
    if (!program_find(word, real))
        return NULL;
    if (open_mpi_is_launcher(real))
        return &open_mpi;
    for (size_t i = 0; i < COUNT_OF(starters); i++)
        if (is_among(path_name(real), starters[i].names) ||
            is_among(path_name(word), starters[i].names))
            return &starters[i];
    return NULL;
}

/* The options end at the first word that names a program. */
static size_t count_options(const struct starter *starter, char **words)
{
    char real[PATH_MAX];
    size_t count = 0;
    for (size_t values = 0; words[count]; count++) {
        const char *word = words[count], *next = words[count + 1] ? words[count + 1] : "";
        if (values)
            values--;
        else if (is_among(word, " -mca -gmca -prtemca -pmixmca -genv -env "))
            values = strchr(next, '=') ? 1 : 2;
        else if (is_among(word, starter->with_value))
            values = 1;
        else if (strcmp(word, ":") == 0 || (*word != '-' && program_find(word, real)))
            break;
    }
    return count;
}

/* These hold for a launcher within a script too. */
static void extend_variables(void)
{
    static const char *const of_slurm[] = {"SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"};
    for (size_t i = 0; i < COUNT_OF(of_slurm); i++) {
        const char *list = getenv(of_slurm[i]);
        list = list && *list ? extend_slurm_list(list) : NULL;
        output.failed = output.failed || (list && setenv(of_slurm[i], list, 1) != 0);
    }
    const char *list = getenv(OPEN_MPI_LIST_VARIABLE);
    list = list && *list ? extend_open_mpi_list(list) : NULL;
    output.failed = output.failed || (list && setenv(OPEN_MPI_LIST_VARIABLE, list, 1) != 0);
}

/* Gives the word after the options. */
static char **put_options(const struct starter *starter, const char *program, char **words)
{
    struct options options = {program, words, count_options(starter, words)};
    starter->put_options(&options);
    return words + options.count;
}

char **exports_extend(char **command, const char *library)
{
    char program[PATH_MAX], launcher_program[PATH_MAX];
    const struct starter *launcher = NULL;
    output.command = command;
    output.library = library;
    bool expects_program = true;
    for (char **word = command; *word;) {
        const struct starter *starter = expects_program ? identify(*word, program) : NULL;
        bool begins_part = launcher && strcmp(*word, ":") == 0;
        put(*word++);
        if (starter && starter->has_parts) {
            launcher = starter;
            TEXT_PRINT(launcher_program, "%s", program);
        }
        if (begins_part)
            word = put_options(launcher, launcher_program, word);
        else if (starter)
            word = put_options(starter, program, word);
        expects_program = starter || begins_part;
    }
    put(NULL);
    extend_variables();
    return output.failed ? command : output.words.items;
}
