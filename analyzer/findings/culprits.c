#include "analyzer/findings/culprits.h"

#include "analyzer/phases/code.h"
#include "common/text.h"

#include <stdarg.h>
#include <stdio.h>

void blame_ranks_above(const struct diagnosis *diagnosis, struct finding *finding,
                       const double *values, size_t stride, double bar)
{
    id_array *ranks = &diagnosis->run->findings->ranks;
    const struct trace *trace = diagnosis->context->trace;
    finding->first_rank = ranks->count;
    for (uint32_t rank = 0; rank < trace->ranks.count; rank++)
        if (rank_is_present(trace, rank) && values[rank * stride] > bar)
            ARRAY_PUSH(ranks, rank);
    finding->rank_count = ranks->count - finding->first_rank;
}

void blame_ranks_with_most(const struct diagnosis *diagnosis, struct finding *finding,
                           const double *values, size_t stride)
{
    double most = 0;
    for (size_t rank = 0; rank < diagnosis->context->trace->ranks.count; rank++)
        most = fmax(most, values[rank * stride]);
    blame_ranks_above(diagnosis, finding, values, stride, most / 2);
}

void blame_all_ranks(const struct diagnosis *diagnosis, struct finding *finding)
{
    blame_ranks_above(diagnosis, finding, &(double){1}, 0, 0);
}

struct place_text ranks_text(const struct diagnosis *diagnosis, const struct finding *finding)
{
    enum { MOST_RANGES = 5 };
    const uint32_t *ranks = diagnosis->run->findings->ranks.items;
    struct place_text text;
    size_t first = finding->first_rank, end = first + finding->rank_count;
    TEXT_PRINT(text.text, "rank%s", plural(finding->rank_count));
    for (size_t ranges = 0, last; first < end; first = last + 1, ranges++) {
        char *rest = text.text + strlen(text.text);
        size_t room = sizeof text.text - strlen(text.text);
        if (ranges == MOST_RANGES) {
            text_print(rest, room, " and %zu more", end - first);
            break;
        }
        for (last = first; last + 1 < end && ranks[last + 1] == ranks[last] + 1;)
            last++;
        text_print(rest, room, last > first ? "%s %u-%u" : "%s %u", ranges ? "," : "", ranks[first],
                   ranks[last]);
    }
    return text;
}

#define GUESSED " (to judge by the calls around it)"

struct place_text blame_function(const struct diagnosis *diagnosis, struct finding *finding,
                                 struct blame blame)
{
    const struct code_profile *code = &diagnosis->run->findings->code;
    struct place_text text = code_text(&code->tree, blame.named);
    size_t length = strlen(text.text);
    TEXT_PRINT(finding->function, "%s", code_name(&code->tree, blame.named));
    if (blame.named && code->is_guessed)
        text_print(text.text + length, sizeof text.text - length, GUESSED);
    else if (blame.named && !code->tree.items[blame.named].has_symbol)
        text_print(text.text + length, sizeof text.text - length,
                   " (a function without a symbol; build with -g to see its name)");
    else if (blame.inner != blame.named && code->tree.items[blame.inner].has_symbol)
        text_print(text.text + length, sizeof text.text - length, " and its calls of %s",
                   code_name(&code->tree, blame.inner));
    return text;
}

struct place_text blame_phase(const struct diagnosis *diagnosis, struct finding *finding,
                              uint32_t label)
{
    struct place_text text = {""};
    if (!label)
        return text;
    const struct phase *phase = &diagnosis->run->phases->items[label - 1];
    TEXT_PRINT(finding->function, "%s", phase->name);
    TEXT_PRINT(text.text, "%s%s", phase->name,
               *phase->name && phase->is_named_by_places ? GUESSED : "");
    return text;
}

static uint32_t node_of_call(struct code_tree *code, const struct trace *trace, place_id place)
{
    return code_node_of_site(code, trace, site_beyond_wrappers(&trace->tree, place_site(place)));
}

place_id blame_calls(const struct trace *trace, const struct time_by_key *costs,
                     struct finding *finding)
{
    /* The tree has the paths of all calls, so that it shows which functions others call too. */
    struct code_tree code = code_tree_new();
    for (uint32_t site = 1; site < trace->tree.sites.count; site++)
        if (trace->tree.sites.items[site].makes_call)
            node_of_call(&code, trace, site);
    struct time_by_key places = {0};
    FOR_EACH (const struct keyed_time, cost, costs)
        time_by_key_add(&places, cost->a, node_of_call(&code, trace, cost->a), cost->time_ns);
    time_by_key_sort(&places);
    struct node_excess *nodes = allocate(code.count, sizeof *nodes);
    FOR_EACH (const struct keyed_time, cost, &places)
        nodes[cost->b].excess_ns += (double)cost->time_ns;
    for (size_t node = code.count; node-- > 1;)
        nodes[code.items[node].parent].excess_ns += nodes[node].excess_ns;
    uint32_t named = blame_caller(&code, nodes);
    place_id place = 0;
    FOR_EACH (const struct keyed_time, cost, &places)
        place = !place && code_is_within(&code, (uint32_t)cost->b, named) ? cost->a : place;
    TEXT_PRINT(finding->function, "%s", code_name(&code, named));
    TEXT_PRINT(finding->location, "%s", place_text(trace, place).text);
    TEXT_PRINT(finding->subject, "%s", names_text(&trace->routine_names, place_routine(place)));
    free(nodes);
    time_by_key_free(&places);
    code_tree_free(&code);
    return place;
}

struct place_text call_text(const struct trace *trace, place_id place,
                            const struct finding *finding)
{
    struct place_text text = place_brief(trace, place);
    size_t length = strlen(text.text);
    uint32_t site = site_beyond_wrappers(&trace->tree, place_site(place));
    if (*finding->function &&
        strcmp(finding->function,
               function_name_of(&trace->tree, site_function(&trace->tree, site))) != 0)
        text_print(text.text + length, sizeof text.text - length, ", called from %s",
                   finding->function);
    return text;
}

void finding_say(struct finding *finding, const char *format, ...)
{
    size_t length = strlen(finding->message);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(finding->message + length, sizeof finding->message - length, format, arguments);
    va_end(arguments);
}
