#include "simulator/replay/burst.h"

#include "common/text.h"
#include "formats/model/own_code.h"
#include "formats/model/site_text.h"

struct place_text routine_brief(const struct trace *trace, uint64_t routine)
{
    enum { MOST_BYTES = 100 };
    struct place_text text = {""};
    size_t length = 0;
    const char *at = names_text(&trace->routine_names, routine);
    /* It is not cut within a character of UTF-8. */
    while (*at && (length < MOST_BYTES || (length < MOST_BYTES + 4 && (*at & 0xC0) == 0x80))) {
        size_t span = 1;
        for (int depth = *at == '('; depth > 0 && at[span]; span++)
            depth += (at[span] == '(') - (at[span] == ')');
        bool is_list = span > 1 && (span > MOST_BYTES / 2 || memchr(at, ',', span));
        text_print(text.text + length, sizeof text.text - length, "%.*s", is_list ? 5 : (int)span,
                   is_list ? "(...)" : at);
        length += strlen(text.text + length);
        at += span;
    }
    text_print(text.text + length, sizeof text.text - length, "%s", *at ? "..." : "");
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
