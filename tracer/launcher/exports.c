/* Gets the recorder's variables past a launcher. Some pass no variable to other nodes unless they
 * are told to, and all let the user limit what is passed, or set an LD_PRELOAD that would replace
 * ours. */
#include "tracer/launcher/run.h"

#include "common/names.h"
#include "common/text.h"
#include "tracer/launcher/environment.h"
#include "tracer/launcher/open_mpi.h"
#include "tracer/launcher/prefix_commands.h"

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

/* The value of a variable that the user gives the ranks, with what the recorder needs in it. */
static const char *extend_value(const char *name, const char *value)
{
    const char *ours = strcmp(name, PRELOAD) == 0          ? output.library
                       : strcmp(name, "ASAN_OPTIONS") == 0 ? ASAN_BEHIND_PRELOAD
                                                           : "";
    return strstr(value, ours) ? value
                               : keep(text_format("%s%s%s", ours, *value ? ":" : "", value));
}

/* NAME=VALUE, or anything else, which stays as it is. */
static const char *extend_assignment(const char *word)
{
    const char *equals = strchr(word, '=');
    if (!equals)
        return word;
    const char *name = keep(strndup(word, (size_t)(equals - word)));
    return keep(text_format("%s=%s", name, extend_value(name, equals + 1)));
}

/* Adds the recorder's variables to a list of NAME and NAME=VALUE. Unless the ranks are meant to
 * inherit the environment, LD_PRELOAD is added with our library alone as its value. */
static const char *extend_list(const char *list, char delimiter, bool inherits)
{
    const char delimiters[] = {delimiter, '\0'}, *extended = "";
    struct names listed = {0};
    for (const char *rest = list; *rest;) {
        size_t length = strcspn(rest, delimiters);
        const char *item = extend_assignment(keep(strndup(rest, length)));
        extended = keep(text_format("%s%s%s", extended, rest == list ? "" : delimiters, item));
        output.failed |= names_add_bytes(&listed, item, strcspn(item, "=")) == NO_ID;
        rest += length + (rest[length] == delimiter);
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

/* With --export=ALL,NAME=VALUE, Slurm prefers the environment's value to the list's. So if only we
 * have set the variable, it is unset again, and the list's extended value applies. */
static void yield_to_list(const char *list, const char *name)
{
    const char *value = getenv(name), *ours = extend_value(name, "");
    if (value && text_starts(value, ours) && !value[strlen(ours) + (value[strlen(ours)] == ':')] &&
        strstr(list, keep(text_format(",%s=", name))))
        unsetenv(name);
}

static const char *extend_slurm_list(const char *list)
{
    bool has_none = strcasecmp(list, "NONE") == 0 || strcasecmp(list, "NIL") == 0,
         has_all = strncasecmp(list, "ALL,", 4) == 0;
    if (strcasecmp(list, "ALL") == 0)
        return list;
    if (has_all) {
        yield_to_list(list, PRELOAD);
        yield_to_list(list, "ASAN_OPTIONS");
    }
    return extend_list(has_none ? "" : list, ',', has_all);
}

static void put_unchanged(const struct options *options)
{
    for (size_t i = 0; i < options->count; i++)
        put(options->words[i]);
}

/* A list with a delimiter of its own is left alone: only Open MPI 4 honours that, and the version
 * is not known here. */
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

/* Whether the user gives the variable a value with one of the `setters`, here or earlier in the
 * command. Launchers differ in which of two values they take, so we then add no second one. */
static bool user_sets(const struct options *options, const char *setters, const char *name)
{
    size_t length = strlen(name);
    for (char **word = output.command; word + 1 < options->words + options->count; word++)
        if (word_is_among(*word, setters) && text_starts(word[1], name) &&
            (word[1][length] == '=' || (!word[1][length] && strcmp(*word, "-x") != 0)))
            return true;
    return false;
}

static void put_for_hydra(const struct options *options)
{
    bool is_limited = false;
    for (size_t i = 0; i < options->count; i++)
        is_limited |= word_is_among(options->words[i], " -genvnone -envnone -genvlist -envlist ");
    const char *name;
    for (size_t place = 0; is_limited && (name = environment_next_variable(&place));) {
        if (user_sets(options, " -genv -env ", name))
            continue;
        put("-genv");
        put(name);
        put(strcmp(name, PRELOAD) == 0 ? output.library : getenv(name));
    }
    for (size_t i = 0; i < options->count; i++) {
        const char *word = options->words[i];
        if (i > 0 && word_is_among(options->words[i - 1], " -genv -env "))
            word = extend_assignment(word);
        else if (i > 1 && word_is_among(options->words[i - 2], " -genv -env "))
            word = extend_value(options->words[i - 1], word);
        put(word);
    }
}

/* Open MPI 4 takes its parameters from the whole command, even from the application's arguments. */
static bool list_is_named_later(const struct options *options)
{
    char **word = options->words + options->count;
    while (*word && strcmp(*word, OPEN_MPI_LIST) != 0)
        word++;
    return *word != NULL;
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
    if (known.text && known.is_set && !list) {
        list = extend_list(known.text, known.delimiter, true);
        output.failed = output.failed || setenv(OPEN_MPI_LIST_VARIABLE, list, 1) != 0;
    }
    static bool refuses_exports;
    refuses_exports |= !known.text || list || list_is_named_later(options);
    const char *name;
    for (size_t place = 0; !refuses_exports && (name = environment_next_variable(&place));) {
        if (user_sets(options, " -x ", name))
            continue;
        put("-x");
        put(name);
    }
    for (size_t i = 0; i < options->count; i++) {
        const char *before = i ? options->words[i - 1] : "", *word = options->words[i];
        put(list && strcmp(before, OPEN_MPI_LIST) == 0 ? list
            : word_is_among(before, " -x ")            ? extend_assignment(word)
                                                       : word);
    }
}

/* Extends the lists that launchers read from variables, which reach one within a script too. */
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
static char **put_options(enum prefix prefix, const char *program, char **words)
{
    static void (*const put_for[PREFIX_NONE])(const struct options *) = {
        [PREFIX_OPEN_MPI] = put_for_open_mpi, [PREFIX_HYDRA] = put_for_hydra,
        [PREFIX_SRUN] = put_for_srun,         [PREFIX_SALLOC] = put_unchanged,
        [PREFIX_ENV] = put_for_env,           [PREFIX_WRAPPER] = put_unchanged};
    struct options options = {program, words, prefix_count_options(prefix, words)};
    put_for[prefix](&options);
    return words + options.count;
}

char **exports_extend(char **command, const char *library)
{
    char program[PATH_MAX], launcher_program[PATH_MAX];
    enum prefix launcher = PREFIX_NONE;
    output.command = command;
    output.library = library;
    bool expects_program = true;
    for (char **word = command; *word;) {
        enum prefix prefix = expects_program ? prefix_identify(*word, program) : PREFIX_NONE;
        bool begins_part = launcher != PREFIX_NONE && strcmp(*word, ":") == 0;
        put(*word++);
        if (prefix_has_parts(prefix)) {
            launcher = prefix;
            TEXT_PRINT(launcher_program, "%s", program);
        }
        if (begins_part)
            word = put_options(launcher, launcher_program, word);
        else if (prefix != PREFIX_NONE)
            word = put_options(prefix, program, word);
        expects_program = prefix != PREFIX_NONE || begins_part;
    }
    put(NULL);
    extend_variables();
    return output.failed ? command : output.words.items;
}
