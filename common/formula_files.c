#include "common/formula_files.h"

#include "common/text.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *trimmed(char *text)
{
    size_t length = strlen(text += strspn(text, " \t"));
    while (length && strchr(" \t\r\n", text[length - 1]))
        text[--length] = '\0';
    return text;
}

static bool read_file(const char *path, bool is_users, formula_visitor *visit, void *context,
                      struct error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return FAIL_ERRNO(error, "%s", path);
    struct formula_line line = {.path = path, .is_users = is_users};
    char *text = NULL;
    size_t size = 0;
    bool read = visit(context, &line, error);
    while (read && getline(&text, &size, file) >= 0) {
        char *start = text + (++line.number == 1 && text_starts(text, "\xEF\xBB\xBF") ? 3 : 0);
        start[strcspn(start, "#")] = '\0';
        char *equals = strchr(start, '=');
        if (equals) {
            *equals = '\0';
            line.name = trimmed(start);
            line.value = trimmed(equals + 1);
        }
        if (*trimmed(start) || equals)
            read = (equals && *line.name ? visit(context, &line, error)
                                         : FAIL(error, "a line is NAME = VALUE")) ||
                   FAIL_IN(error, "%s:%u", path, line.number);
    }
    free(text);
    fclose(file);
    return read;
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static bool read_folder(const char *folder, bool is_users, formula_visitor *visit, void *context,
                        struct error *error)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, by_name);
    bool read = count >= 0 || FAIL_ERRNO(error, "cannot read the formulas in %s", folder);
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX];
        if (read && *entries[i]->d_name != '.' && text_ends(entries[i]->d_name, ".formulas") &&
            path_join(path, folder, entries[i]->d_name))
            read = read_file(path, is_users, visit, context, error);
        free(entries[i]);
    }
    free(entries);
    return read;
}

bool formula_files_read(const char *own_folder, const char *own_installed, formula_visitor *visit,
                        void *context, struct error *error)
{
    char folder[PATH_MAX];
    const char *users = getenv(FORMULAS_VARIABLE);
    /* The first two places are those of a build tree. */
    if (!(path_join(folder, own_folder, "formulas") && path_is_folder(folder)) &&
        !(path_join(folder, own_folder, "../formulas") && path_is_folder(folder)))
        path_relocate(folder, own_folder, own_installed, PKGDATADIR "/formulas");
    return (!users || !*users || read_folder(users, true, visit, context, error)) &&
           read_folder(folder, false, visit, context, error);
}
