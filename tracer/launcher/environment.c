#include "tracer/launcher/environment.h"

#include "common/formula_files.h"
#include "common/text.h"
#include "tracer/shared/launch.h"
#include "tracer/shared/reasons.h"

#include <dlfcn.h>
#include <string.h>

/* A recorder that is built with a sanitizer needs its runtime to come before the C library. */
static void add_sanitizer(char library[PATH_MAX])
{
    Dl_info runtime;
    void *start = dlsym(RTLD_DEFAULT, "__asan_init");
    start = start ? start : dlsym(RTLD_DEFAULT, "__tsan_init");
    size_t length = strlen(library);
    if (start && dladdr(start, &runtime) && strstr(path_name(runtime.dli_fname), ".so"))
        text_print(library + length, PATH_MAX - length, ":%s", path_name(runtime.dli_fname));
}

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
    if (strpbrk(library, " :"))
        return FAIL(error,
                    "%s cannot be preloaded from a path with a space or a colon; install poptrace "
                    "elsewhere",
                    library);
    add_sanitizer(library);
    return true;
}

static bool extend(const char *name, const char *before, const char *after)
{
    const char *old = getenv(name);
    char *value = text_format("%s%s%s", before, old ? old : "", after);
    bool set = value && setenv(name, value, 1) == 0;
    free(value);
    return set;
}

bool environment_prepare(const char *folder, const char *expected, const char *library)
{
    const char *preloads = getenv("LD_PRELOAD");
    bool has_others = preloads && *preloads, has_ours = has_others && strstr(preloads, library);
    return setenv(setting_names[SETTING_OUTPUT].variable, folder, 1) == 0 &&
           (!expected || setenv(EXPECTED_VARIABLE, expected, 1) == 0) &&
           (has_ours || extend("ASAN_OPTIONS", ASAN_BEHIND_PRELOAD ":", "")) &&
           (has_ours ||
            (extend("LD_PRELOAD", has_others ? ":" : "", "") && extend("LD_PRELOAD", library, "")));
}

const char *environment_next_variable(size_t *place)
{
    static const char *const others[] = {LAUNCH_VARIABLE,   EXPECTED_VARIABLE, FORMULAS_VARIABLE,
                                         PROGRAMS_VARIABLE, "ASAN_OPTIONS",    "LD_PRELOAD",
                                         "LD_LIBRARY_PATH"};
    size_t count =
        SETTING_COUNT + COUNT_OF(others) - !getenv(setting_names[SETTING_OPENMP].variable);
    while (*place < count) {
        size_t i = (*place)++;
        const char *name =
            i < SETTING_COUNT ? setting_names[i].variable : others[i - SETTING_COUNT];
        if (getenv(name))
            return name;
    }
    return NULL;
}
