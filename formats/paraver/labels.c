#include "formats/paraver/labels.h"

#include "common/files.h"
#include "common/text.h"
#include "formats/paraver/lines.h"
#include "formats/paraver/vocabulary.h"

#include <string.h>

struct parser {
    struct labels *labels;
    enum { ELSEWHERE, IN_TYPES, IN_VALUES, IN_NODES, IN_THREADS } place;
    ARRAY(uint64_t) types; /* of the last EVENT_TYPE section, to which VALUES then applies */
    uint64_t nodes, threads;
};

static void add(struct labels *labels, uint64_t type, uint64_t value, const char *text)
{
    uint32_t id = names_add(&labels->texts, text + strspn(text, " \t"));
    map_put(&labels->index, type, value, (uint64_t)id + 1);
}

static void note_type(struct labels *labels, uint64_t type, const char *text)
{
    text += strspn(text, " \t");
    if (strcasecmp(text, "Elapsed time in MPI") == 0)
        labels->mpi_time_type = type;
    if (strcasecmp(text, "Filename") == 0 || strcasecmp(text, "File name") == 0)
        labels->file_name_type = type;
    add(labels, type, TYPE_LABEL, text);
}

static bool values_matter(const struct labels *labels, uint64_t type)
{
    return type == TYPE_IO_CALL || (type && type == labels->file_name_type) ||
           (type >= TYPE_MPI_MESSAGE && type <= TYPE_MPI_FILE) || paraver_type_is_region(type) ||
           paraver_first_level(type) || paraver_type_is_of_devices(type);
}

static void parse_pcf(struct parser *parser, const char *text)
{
    char *rest;
    if (*text < '0' || *text > '9') {
        bool types = strcmp(text, "EVENT_TYPE") == 0,
             values = strcmp(text, "VALUES") == 0 && parser->place == IN_TYPES;
        parser->place = types ? IN_TYPES : values ? IN_VALUES : ELSEWHERE;
        parser->types.count = types ? 0 : parser->types.count;
        return;
    }
    uint64_t first = strtoull(text, &rest, 10);
    if (parser->place == IN_TYPES) {
        uint64_t type = strtoull(rest, &rest, 10);
        if (type != 0)
            note_type(parser->labels, type, rest);
        /* All levels of callers have the same values. */
        type = paraver_first_level(type) ? paraver_first_level(type) : type;
        if (values_matter(parser->labels, type) && parser->types.count < 8 &&
            !(parser->types.count && *ARRAY_LAST(&parser->types) == type))
            ARRAY_PUSH(&parser->types, type);
    }
    for (size_t i = 0; parser->place == IN_VALUES && i < parser->types.count; i++)
        add(parser->labels, parser->types.items[i], first, rest);
}

static void parse_row(struct parser *parser, const char *text)
{
    if (text_starts(text, "LEVEL "))
        parser->place = text_starts(text, "LEVEL NODE")     ? IN_NODES
                        : text_starts(text, "LEVEL THREAD") ? IN_THREADS
                                                            : ELSEWHERE;
    else if (parser->place == IN_NODES)
        add(parser->labels, 0, ++parser->nodes, text);
    else if (parser->place == IN_THREADS)
        add(parser->labels, THREAD_NAMES, ++parser->threads, text);
}

size_t paraver_stem_length(const char *path)
{
    char stem[PATH_MAX];
    TEXT_PRINT(stem, "%s", path);
    if (text_ends(stem, ".gz"))
        stem[strlen(stem) - 3] = '\0';
    return strlen(stem) - (text_ends(stem, ".prv") ? 4 : 0);
}

static bool read_label_file(struct labels *labels, const char *trace_path,
                            const char *const endings[3],
                            void (*parse)(struct parser *, const char *), struct error *error)
{
    char path[PATH_MAX];
    bool found = false;
    for (size_t i = 0; i < 3 && !found; i++)
        found = TEXT_PRINT(path, "%.*s%s", (int)paraver_stem_length(trace_path), trace_path,
                           endings[i]) &&
                path_exists(path);
    if (!found)
        return true;
    struct lines *lines = lines_open(path, 1 << 20, false, error);
    if (!lines)
        return FAIL_IN(error, "%s", path);
    struct parser parser = {.labels = labels};
    for (struct line line; lines_next(lines, &line);)
        if (*line.text != '#')
            parse(&parser, line.text);
    ARRAY_FREE(&parser.types);
    return lines_close(lines, error) != LINES_FAILED || FAIL_IN(error, "%s", path);
}

bool labels_read(struct labels *labels, const char *trace_path, struct error *error)
{
    return read_label_file(labels, trace_path, (const char *const[]){".pcf", ".PCF", ".pcf.gz"},
                           parse_pcf, error) &&
           read_label_file(labels, trace_path, (const char *const[]){".row", ".ROW", ".row.gz"},
                           parse_row, error);
}

const char *labels_find(const struct labels *labels, uint64_t type, uint64_t value)
{
    uint64_t id = map_get(&labels->index, type, value);
    return id ? names_text(&labels->texts, id - 1) : NULL;
}
