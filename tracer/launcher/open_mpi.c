#include "tracer/launcher/open_mpi.h"

#include "common/array.h"
#include "common/files.h"
#include "common/text.h"
#include "tracer/launcher/child.h"

#include <string.h>

#define PARAMETER "mca:mca:base:param:" OPEN_MPI_LIST

/* mpirun and mpiexec are links to orterun or prterun, or in Open MPI 5 lie beside ompi_info. */
bool open_mpi_is_launcher(const char *program)
{
    char folder[PATH_MAX];
    const char *name = path_name(program);
    path_folder(folder, program);
    return strcmp(name, "orterun") == 0 || strcmp(name, "prterun") == 0 ||
           (strcmp(name, "mpirun") == 0 && path_exists_in(folder, "ompi_info"));
}

/* A value with a colon comes in quotes. */
static char *value_in(char *line, const char *prefix)
{
    if (!text_starts(line, prefix))
        return NULL;
    char *value = line + strlen(prefix);
    if (!strchr(value, ':') || *value != '"')
        return value;
    value[strlen(value) - 1] = '\0';
    return value + 1;
}

static void take_line(void *context, char *line)
{
    struct open_mpi_list *list = context;
    const char *text = value_in(line, PARAMETER ":value:"),
               *delimiter = value_in(line, PARAMETER "_delimiter:value:");
    const char *source = value_in(line, PARAMETER ":source:");
    if (source)
        list->is_set = strcmp(source, "default") != 0;
    if (text)
        text_replace(&list->text, text);
    if (delimiter && *delimiter)
        list->delimiter = *delimiter;
}

/* The parameter that an option sets to the word after it, if that may bear on the list. */
static const char *parameter_of(const char *option)
{
    const char *name = option + strspn(option, "-");
    if (name == option)
        return text_starts(option, "mca_") ? option : NULL;
    return strcmp(name, "tune") == 0 ? "mca_base_envar_file_prefix"
           : strcmp(name, "am") == 0 ? "mca_base_param_file_prefix"
                                     : NULL;
}

typedef ARRAY(char *) word_list;

static bool add_word(word_list *words, char *allocated)
{
    bool added = allocated && ARRAY_PUSH(words, allocated);
    if (!added)
        free(allocated);
    return added;
}

/* The component path is emptied, which takes Open MPI 4's ompi_info from a third of a second to
 * milliseconds. */
bool open_mpi_ask(const char *program, char *const *command, size_t count,
                  struct open_mpi_list *list)
{
    static const char *const before[] = {
        "env", "LD_PRELOAD=", "OMPI_MCA_mca_base_component_path=/dev/null"};
    static const char *const after[] = {"--param", "mca", "base", "--level", "9", "--parsable"};
    char folder[PATH_MAX];
    word_list words = {0};
    bool built = true;
    *list = (struct open_mpi_list){NULL, ';'};
    path_folder(folder, program);
    for (size_t i = 0; built && i < COUNT_OF(before); i++)
        built = add_word(&words, strdup(before[i]));
    for (size_t i = 0; built && i < count; i++) {
        if (i && parameter_of(command[i - 1]))
            built = add_word(
                &words, text_format("OMPI_MCA_%s=%s", parameter_of(command[i - 1]), command[i]));
        else if (text_starts(command[i], "HOME=") || text_starts(command[i], "OMPI_MCA_mca_"))
            built = !strchr(command[i], '=') || (i && strcmp(command[i - 1], "-x") == 0) ||
                    add_word(&words, strdup(command[i]));
    }
    built = built && add_word(&words, text_format("%s/ompi_info", folder));
    for (size_t i = 0; built && i < COUNT_OF(after); i++)
        built = add_word(&words, strdup(after[i]));
    if (!(built && ARRAY_PUSH(&words, NULL) && child_read_lines(words.items, take_line, list))) {
        free(list->text);
        list->text = NULL;
    }
    /* Open MPI 5 has the parameter for the delimiter, and ignores it. */
    if (strcmp(path_name(program), "orterun") != 0)
        list->delimiter = ';';
    for (size_t i = 0; i < words.count; i++)
        free(words.items[i]);
    ARRAY_FREE(&words);
    return list->text != NULL;
}
