#include "simulator/replay/burst.h"

#include "common/text.h"
#include "formats/model/own_code.h"
#include "formats/model/site_text.h"

char *name_without_parameters(const char *name)
{
    static const char dots[] = "(...)";
    char *brief = allocate(2 * strlen(name) + 1, 1); /* "(,)" grows */
    for (size_t span, length = 0; *name; name += span) {
        span = 1;
        for (int depth = *name == '('; depth > 0 && name[span]; span++)
            depth += (name[span] == '(') - (name[span] == ')');
        bool is_list = span > 2 && memchr(name, ',', span);
        memcpy(brief + length, is_list ? dots : name, is_list ? strlen(dots) : span);
        length += is_list ? strlen(dots) : span;
    }
    return brief;
}

struct place_text routine_brief(const struct trace *trace, uint64_t routine)
{
    enum { MOST_BYTES = 100 };
    char *name = name_without_parameters(names_text(&trace->routine_names, routine));
    size_t length = strnlen(name, MOST_BYTES);
    while (length && (name[length] & 0xC0) == 0x80) /* within a character of UTF-8 */
        length--;
    struct place_text text;
    TEXT_PRINT(text.text, "%.*s%s", (int)length, name, name[length] ? "..." : "");
    free(name);
    return text;
}

struct place_text place_text(const struct trace *trace, place_id place)
{
    static const char *const kinds[STEP_KIND_COUNT + 1] = {
        "the start", "", "the start of ", "the end of ", "a flush", "a gap", "file I/O",
        "the start", "", "the end"};
    struct site_text site = site_text(&trace->tree, place_site(place));
    const char *name = names_text(&trace->routine_names, place_routine(place));
    const char *kind = place_kind(place) == STEP_IO && *name ? "" : kinds[place >> 60];
    struct place_text result;
    TEXT_PRINT(result.text, "%s%.160s%s%.380s", *kind || *name ? kind : "a wait",
               strlen(name) > 100 ? routine_brief(trace, place_routine(place)).text : name,
               *site.text ? " in " : "", site.text);
    return result;
}

uint64_t place_hash(const struct trace *trace, place_id place)
{
    return hash_pair(text_hash(names_text(&trace->routine_names, place_routine(place))) +
                         (place >> 60),
                     site_hash(&trace->tree, place_site(place)));
}

struct place_text stretch_text(const struct trace *trace, place_id before, place_id after)
{
    struct place_text result;
    TEXT_PRINT(result.text, "from %s to %s", place_text(trace, before).text,
               place_text(trace, after).text);
    return result;
}

struct place_text place_brief(const struct trace *trace, place_id place)
{
    const struct call_tree *tree = &trace->tree;
    uint32_t site = site_beyond_wrappers(tree, place_site(place));
    struct site_text frame = frame_text(tree, tree->sites.items[site].frame);
    struct place_text text = place_text(trace, place - place_site(place));
    size_t length = strlen(text.text);
    if (site)
        text_print(text.text + length, sizeof text.text - length, " in %.380s",
                   strstr(frame.text, "+0x") ? function_name_of(tree, site_function(tree, site))
                                             : frame.text);
    return text;
}

static uint32_t function_at(const struct trace *trace, place_id place)
{
    return site_function(&trace->tree, site_beyond_wrappers(&trace->tree, place_site(place)));
}

struct place_text place_with_caller(const struct trace *trace, place_id place)
{
    const struct call_tree *tree = &trace->tree;
    struct place_text text = place_brief(trace, place);
    size_t length = strlen(text.text);
    uint32_t parting = site_first_parting(tree, place_site(place));
    if (parting && parting < site_beyond_wrappers(tree, place_site(place)) &&
        site_function(tree, parting) != function_at(trace, place))
        text_print(text.text + length, sizeof text.text - length, " under %.200s",
                   function_name_of(tree, site_function(tree, parting)));
    return text;
}

/* Two calls of one function say nothing of the code between them, and their callers do. */
struct place_text stretch_brief(const struct trace *trace, place_id before, place_id after)
{
    struct place_text (*describe)(const struct trace *, place_id) =
        function_at(trace, before) == function_at(trace, after) ? place_with_caller : place_brief;
    struct place_text result;
    TEXT_PRINT(result.text, "from %s to %s", describe(trace, before).text,
               describe(trace, after).text);
    return result;
}
