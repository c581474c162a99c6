#include "tracer/launcher/environment.h"

#include "formats/base/formula_files.h"
#include "formats/base/text.h"
#include "tracer/launch.h"

#include <string.h>
#include <unistd.h>

#define FORWARD_LIST "OMPI_MCA_mca_base_env_list"

bool environment_find_library(char library[PATH_MAX], struct error *error)
{
    char folder[PATH_MAX];
    folder_of_program(folder, PKGLIBDIR);
    /* The second place is that of a build tree. */
    if (!path_join(library, folder,
                   path_exists_in(folder, RECORDER_LIBRARY) ? RECORDER_LIBRARY
                                                            : ".libs/" RECORDER_LIBRARY) ||
        !path_exists(library))
        return FAIL(error, "%s is missing from %s", RECORDER_LIBRARY, folder);
    return !strpbrk(library, " :") || FAIL(error,
                                           "%s cannot be preloaded from a path with a space or a "
                                           "colon; install poptrace elsewhere",
                                           library);
}

static bool extend(const char *name, const char *before, const char *after)
{
    const char *old = getenv(name);
    char *value = text_format("%s%s%s", before, old ? old : "", after);
    bool set = value && setenv(name, value, 1) == 0;
    free(value);
    return set;
}

bool environment_prepare(const char *folder, const char *library)
{
    const char *preloads = getenv("LD_PRELOAD");
    bool has_others = preloads && *preloads, has_ours = has_others && strstr(preloads, library);
    /* GCC's AddressSanitizer refuses to start behind a preloaded library, unless it is told to. */
    return setenv(setting_names[SETTING_OUTPUT].variable, folder, 1) == 0 &&
           (has_ours || extend("ASAN_OPTIONS", "verify_asan_link_order=0:", "")) &&
           (has_ours ||
            (extend("LD_PRELOAD", has_others ? ":" : "", "") && extend("LD_PRELOAD", library, "")));
}

bool environment_find_program(const char *command, char real[PATH_MAX])
{
    char path[PATH_MAX];
    const char *search = getenv("PATH");
    search = search && !strchr(command, '/') ? search : "";
    bool found = !*search && access(command, X_OK) == 0 && realpath(command, real);
    while (!found && *search) {
        size_t length = strcspn(search, ":");
        found = TEXT_PRINT(path, "%.*s/%s", (int)length, search, command) &&
                access(path, X_OK) == 0 && realpath(path, real);
        search += length + (search[length] == ':');
    }
    /* A launcher also looks in the current folder. */
    return found || (access(command, X_OK) == 0 && realpath(command, real));
}

/* It goes by several names, which all lead to one of these, or in Open MPI 5 lie beside prterun. */
static bool is_open_mpi_launcher(const char *command)
{
    char real[PATH_MAX], folder[PATH_MAX];
    if (!environment_find_program(command, real))
        return false;
    const char *name = path_name(real);
    path_folder(folder, real);
    return strcmp(name, "orterun") == 0 || strcmp(name, "prterun") == 0 ||
           (strcmp(name, "mpirun") == 0 && path_exists_in(folder, "ompi_info"));
}

typedef ARRAY(char *) word_list;

static bool add_exports(word_list *words)
{
    static char flag[] = "-x";
    bool added = true;
    const char *const others[] = {LAUNCH_VARIABLE, "LD_PRELOAD", "ASAN_OPTIONS", FORMULAS_VARIABLE,
                                  "LD_LIBRARY_PATH"};
    size_t count =
        SETTING_COUNT + COUNT_OF(others) - !getenv(setting_names[SETTING_OPENMP].variable);
    for (size_t i = 0; added && i < count; i++) {
        const char *name =
            i < SETTING_COUNT ? setting_names[i].variable : others[i - SETTING_COUNT];
        if (!getenv(name))
            continue;
        if (words)
            added = ARRAY_PUSH(words, flag) && ARRAY_PUSH(words, (char *)name);
        else
            added = extend(FORWARD_LIST, "", ";") && extend(FORWARD_LIST, "", name);
    }
    return added;
}

char **environment_forward(char **command)
{
    /* Open MPI refuses -x beside a list of variables, so such a list is extended or left alone. */
    bool exports = is_open_mpi_launcher(command[0]);
    for (char **word = command; *word; word++)
        exports = exports && !strstr(*word, "mca_base_env_list");
    bool built = true;
    if (getenv(FORWARD_LIST)) {
        built = getenv(FORWARD_LIST "_delimiter") || add_exports(NULL);
        exports = false;
    }
    word_list words = {0};
    for (char **word = command; built && *word; word++)
        built = ARRAY_PUSH(&words, *word) &&
                (!exports || (word != command && strcmp(*word, ":") != 0) || add_exports(&words));
    if (built && ARRAY_PUSH(&words, NULL))
        return words.items;
    ARRAY_FREE(&words);
    return NULL;
}
