#include "tracer/counters/event_lists.h"

#include "common/formula_files.h"
#include "common/names.h"
#include "common/text.h"
#include "formats/model/counter_names.h"
#include "tracer/core/recorder.h"

#include <dlfcn.h>
#include <linux/perf_event.h>

/* A lasting copy, and the same one for the same name. NULL without memory. */
static const char *kept(const char *name, size_t length)
{
    static struct names names;
    uint32_t id = names_add_bytes(&names, name, length);
    return id == NO_ID ? NULL : names_text(&names, id);
}

void event_list_parse(const char *names, struct event_list *list)
{
    list->count = 0;
    while (*(names += strspn(names, ", \t")) && list->count < COUNT_OF(list->items)) {
        size_t length = strcspn(names, ", \t");
        const char *name = kept(names, length);
        names += length;
        if (!name)
            continue;
        bool is_cycles = strcmp(name, COUNTER_CYCLES) == 0,
             is_generic = is_cycles || strcmp(name, COUNTER_INSTRUCTIONS) == 0;
        list->items[list->count++] = (struct event){.name = name,
                                                    .has_code = is_generic,
                                                    .is_generic = is_generic,
                                                    .code = is_cycles ? PERF_COUNT_HW_CPU_CYCLES
                                                                      : PERF_COUNT_HW_INSTRUCTIONS};
    }
}

bool event_list_has_codes(const struct event_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (!list->items[i].has_code)
            return false;
    return true;
}

struct search {
    const char *set;
    bool (*can_count)(const struct event_list *);
    struct event_choices *choices;
    struct event_list coded; /* the events to which the file being read has given a code */
    bool found;
    char why_not[256];
};

/* A code may follow its set, so the lists are judged only at the end of their file. */
static void close_file(struct search *search)
{
    struct event_choices *choices = search->choices;
    size_t countable = 0;
    if (search->found)
        return;
    for (size_t i = 0; i < choices->count; i++) {
        struct event_list *list = &choices->lists[i];
        for (size_t event = 0; event < list->count; event++)
            for (size_t coded = 0; coded < search->coded.count; coded++)
                if (list->items[event].name == search->coded.items[coded].name)
                    list->items[event] = search->coded.items[coded];
        if (list->count && search->can_count(list))
            memmove(&choices->lists[countable++], list, sizeof *list);
    }
    choices->count = countable;
    search->found = countable > 0;
    search->coded.count = 0;
}

static bool take_line(void *context, const struct formula_line *line, struct error *error)
{
    struct search *search = context;
    struct event_choices *choices = search->choices;
    if (line->kind == FORMULA_FILE)
        close_file(search);
    if (line->kind == FORMULA_FILE || search->found || !line->applies)
        return true;
    bool is_of_set = strcmp(line->name, search->set) == 0;
    if (line->kind == FORMULA_CODE) {
        if (search->coded.count == COUNT_OF(search->coded.items))
            return FAIL(error, "the file has too many codes for one processor");
        search->coded.items[search->coded.count++] = (struct event){
            .name = kept(line->name, strlen(line->name)), .has_code = true, .code = line->code};
    } else if (line->kind == FORMULA_EVENTS && is_of_set) {
        if (choices->count == COUNT_OF(choices->lists))
            close_file(search);
        if (!search->found)
            event_list_parse(line->value, &choices->lists[choices->count++]);
    } else if (line->kind == FORMULA_UNAVAILABLE && is_of_set && !*search->why_not) {
        TEXT_PRINT(search->why_not, "%s", line->value);
    }
    return true;
}

bool event_choices_find(const char *set, const char *processor,
                        bool (*can_count)(const struct event_list *), struct event_choices *choices,
                        struct error *error)
{
    Dl_info library;
    char folder[PATH_MAX];
    struct search search = {.set = set, .can_count = can_count, .choices = choices};
    choices->count = 0;
    path_folder(folder, dladdr(&recorder, &library) ? library.dli_fname : PKGLIBDIR "/.");
    if (!formula_files_read(folder, PKGLIBDIR,
                            &(struct formula_reader){processor, take_line, &search}, error))
        return false;
    close_file(&search);
    if (!search.found && *search.why_not)
        error_set(error, "%s", search.why_not);
    else if (!search.found)
        error_set(error, "no formula file has %s events that can be counted on %.*s", set,
                  (int)strcspn(processor, " "), processor);
    return true;
}
