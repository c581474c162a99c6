#include "analyzer/study/titles.h"

#include "common/files.h"
#include "common/text.h"

/* The last part of the path that tells a trace from others. */
static void short_name(char name[PATH_MAX], const char *path)
{
    static const char *const endings[] = {"/traces.otf2", "/eztrace_log.otf2", ".otf2", ".gz",
                                          ".prv",         ".poppack"};
    char trimmed[PATH_MAX];
    TEXT_PRINT(trimmed, "%s", path);
    path_trim_slashes(trimmed);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends(trimmed, endings[i]) && strlen(trimmed) > strlen(endings[i]))
            trimmed[strlen(trimmed) - strlen(endings[i])] = '\0';
    text_print(name, PATH_MAX, "%s", path_name(trimmed));
}

/* Tries short names, then whole paths, then numbered paths, until no two are the same. */
void titles_choose(struct series *series)
{
    for (int attempt = 0; attempt < 3 && series->titles.count < series->count; attempt++) {
        names_free(&series->titles);
        for (size_t i = 0; i < series->count; i++) {
            char title[PATH_MAX];
            if (attempt == 0)
                short_name(title, series->items[i].trace);
            else if (attempt == 1)
                TEXT_PRINT(title, "%s", series->items[i].trace);
            else
                TEXT_PRINT(title, "%zu: %s", i + 1, series->items[i].trace);
            names_add(&series->titles, title);
        }
    }
}
