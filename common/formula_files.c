#include "common/formula_files.h"

#include "common/text.h"

#include <dirent.h>
#include <fnmatch.h>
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

enum { WORD_SIZE = 128 };

/* Copies the next word and moves past it. False if there is none. */
static bool take_word(const char **text, char word[WORD_SIZE])
{
    *text += strspn(*text, " \t");
    size_t length = strcspn(*text, " \t");
    text_print(word, WORD_SIZE, "%.*s", (int)length, *text);
    *text += length;
    return length > 0;
}

static bool has_word(const char *processor, const char *pattern)
{
    for (char word[WORD_SIZE]; take_word(&processor, word);)
        if (!strchr(word, '=') == !strchr(pattern, '=') &&
            fnmatch(pattern, word, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

bool processor_matches(const char *processor, const char *patterns)
{
    bool has_names = false, is_named = false;
    for (char pattern[WORD_SIZE]; take_word(&patterns, pattern);) {
        bool excludes = *pattern == '!', found = has_word(processor, pattern + excludes);
        if (!excludes && !strchr(pattern, '=')) {
            has_names = true;
            is_named |= found;
        } else if (found == excludes) {
            return false;
        }
    }
    return is_named || !has_names;
}

/* Takes the word that tells the kind off the name. */
static enum formula_kind kind_of(char *name)
{
    static const char *const endings[] = {[FORMULA_EVENTS] = " events",
                                          [FORMULA_CODE] = " code",
                                          [FORMULA_UNAVAILABLE] = " unavailable",
                                          [FORMULA_NOTE] = " note",
                                          [FORMULA_WARNING] = " warning"};
    if (strcmp(name, "for processors") == 0 || strcmp(name, "only if") == 0)
        return FORMULA_CONDITION;
    for (enum formula_kind kind = FORMULA_EVENTS; kind <= FORMULA_WARNING; kind++)
        if (text_ends(name, endings[kind])) {
            name[strlen(name) - strlen(endings[kind])] = '\0';
            trimmed(name);
            return kind;
        }
    return FORMULA_VALUE;
}

/* `in_section` says whether the last `for processors` holds, which an `only if` narrows. */
static bool take_line(const struct formula_reader *reader, struct formula_line *line, char *name,
                      bool *in_section, struct error *error)
{
    char *end;
    line->kind = kind_of(name);
    line->name = name;
    if (line->kind == FORMULA_CONDITION) {
        bool holds = processor_matches(reader->processor, line->value);
        if (text_starts(name, "for"))
            *in_section = holds;
        line->applies = *in_section && holds;
    } else if (line->kind == FORMULA_CODE) {
        line->code = strtoull(line->value, &end, 16);
        if (*end || !text_starts(line->value, "0x"))
            return FAIL(error, "a code is a hexadecimal number, such as 0x01c7");
    }
    return reader->visit(reader->context, line, error);
}

static bool read_file(const char *path, bool is_users, const struct formula_reader *reader,
                      struct error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return FAIL_ERRNO(error, "%s", path);
    struct formula_line line = {.path = path, .is_users = is_users, .applies = true};
    bool in_section = true;
    char *text = NULL;
    size_t size = 0;
    bool read = reader->visit(reader->context, &line, error);
    while (read && getline(&text, &size, file) >= 0) {
        char *start = text + (++line.number == 1 && text_starts(text, "\xEF\xBB\xBF") ? 3 : 0);
        start[strcspn(start, "#")] = '\0';
        char *equals = strchr(start, '=');
        if (equals) {
            *equals = '\0';
            line.value = trimmed(equals + 1);
        }
        start = trimmed(start);
        if (*start || equals)
            read = (equals && *start ? take_line(reader, &line, start, &in_section, error)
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

static bool read_folder(const char *folder, bool is_users, const struct formula_reader *reader,
                        struct error *error)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, by_name);
    bool read = count >= 0 || FAIL_ERRNO(error, "cannot read the formulas in %s", folder);
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX];
        if (read && *entries[i]->d_name != '.' && text_ends(entries[i]->d_name, ".formulas") &&
            path_join(path, folder, entries[i]->d_name))
            read = read_file(path, is_users, reader, error);
        free(entries[i]);
    }
    free(entries);
    return read;
}

bool formula_files_read(const char *own_folder, const char *own_installed,
                        const struct formula_reader *reader, struct error *error)
{
    char folder[PATH_MAX];
    const char *users = getenv(FORMULAS_VARIABLE);
    /* The first two places are those of a build tree. */
    if (!(path_join(folder, own_folder, "formulas") && path_is_folder(folder)) &&
        !(path_join(folder, own_folder, "../formulas") && path_is_folder(folder)))
        path_relocate(folder, own_folder, own_installed, PKGDATADIR "/formulas");
    return (!users || !*users || read_folder(users, true, reader, error)) &&
           read_folder(folder, false, reader, error);
}
