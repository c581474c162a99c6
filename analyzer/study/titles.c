/* Short names that tell the runs of a series apart. */
#include "analyzer/study/study.h"

#include "common/text.h"
#include "formats/table.h"

/* The file's name without its ending; or the folder's, as tools give all anchor files one name. */
static void short_name(char name[PATH_MAX], const char *path)
{
    char trimmed[PATH_MAX], stem[PATH_MAX];
    TEXT_PRINT(trimmed, "%s", path);
    path_trim_slashes(trimmed);
    if (text_ends(trimmed, "/traces.otf2") || text_ends(trimmed, "/eztrace_log.otf2"))
        *strrchr(trimmed, '/') = '\0';
    text_print(name, PATH_MAX, "%s",
               path_name(trace_format_by_ending(trimmed, stem) ? stem : trimmed));
}

/* Tries labels or short names, then labels with short names, then whole paths, then numbered paths,
 * until no two are the same. */
void titles_choose(struct series *series)
{
    for (int attempt = 0; attempt < 4 && series->titles.count < series->count; attempt++) {
        names_free(&series->titles);
        for (size_t i = 0; i < series->count; i++) {
            char title[PATH_MAX], name[PATH_MAX];
            const char *label = series->items[i].label;
            short_name(name, series->items[i].trace);
            if (attempt == 0 || (attempt == 1 && !*label))
                TEXT_PRINT(title, "%s", *label ? label : name);
            else if (attempt == 1)
                TEXT_PRINT(title, "%s (%s)", label, name);
            else if (attempt == 2)
                TEXT_PRINT(title, "%s", series->items[i].trace);
            else
                TEXT_PRINT(title, "%zu: %s", i + 1, series->items[i].trace);
            names_add(&series->titles, title);
        }
    }
}
