#include "simulator/burst.h"

#include "formats/base/text.h"

void place_describe(const struct trace *trace, place_id place, char *text, size_t size)
{
    static const char *const kinds[STEP_KIND_COUNT + 1] = {
        "the start", "", "the start of ", "the end of ", "a flush", "a gap", "file I/O",
        "the start", "", "the end"};
    const char *site = names_text(&trace->sites, place_site(place)),
               *name = names_text(&trace->routine_names, place_routine(place));
    const char *kind = kinds[place >> 60];
    text_print(text, size, "%s%s%s%s", *kind || *name ? kind : "a wait", name, *site ? " in " : "",
               site);
}
