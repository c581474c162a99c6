#include "analyzer/metrics/event_totals.h"

#include "common/text.h"
#include "formats/model/counter_names.h"
#include "formats/model/turn_names.h"

#include <ctype.h>
#include <math.h>

/* A turn lasts some milliseconds, and it takes dozens of them to stand for the whole. */
#define LEAST_COUNTED_NS 100e6

/* Tools spell one event differently: in upper or lower case, with : or . before its mask, and with
 * or without a prefix such as skx::. */
static bool same_event(const char *a, const char *b)
{
    a = strstr(a, "::") && !strstr(b, "::") ? strstr(a, "::") + 2 : a;
    for (; *a && *b; a++, b++)
        if (tolower((unsigned char)*a) != tolower((unsigned char)*b) &&
            !(strchr(".:", *a) && strchr(".:", *b)))
            return false;
    return *a == *b;
}

static bool is_of_turns(const char *counter)
{
    return text_starts(counter, TURN_COUNT) || text_starts(counter, TURN_WANTED_NS) ||
           text_starts(counter, TURN_COUNTED_NS);
}

static const double *find(const struct run *run, const char *prefix, const char *name)
{
    for (size_t i = 0; i < run->counter_names.count; i++) {
        const char *counter = names_text(&run->counter_names, i);
        if (text_starts(counter, prefix) && same_event(counter + strlen(prefix), name) &&
            (*prefix || !is_of_turns(counter)))
            return &run->counter_totals.items[i];
    }
    return NULL;
}

struct event_total event_total(const struct run *run, const char *name)
{
    static const char too_little[] = "counters cover too little of useful time";
    if (strcmp(name, "cycles") == 0 || strcmp(name, "instructions") == 0)
        return (struct event_total){
            .count = run->values[*name == 'c' ? METRIC_CYCLES : METRIC_INSTRUCTIONS], .share = 1};
    const double *whole = find(run, "", name), *part = find(run, TURN_COUNT, name),
                 *wanted_ns = find(run, TURN_WANTED_NS, name),
                 *counted_ns = find(run, TURN_COUNTED_NS, name);
    if (whole)
        return (struct event_total){true, *whole, 1, too_little};
    if (!part || !wanted_ns || !counted_ns)
        return (struct event_total){.count = NAN, .share = 1};
    double share = *counted_ns / *wanted_ns;
    if (share > 0.999 || isnan(*part))
        return (struct event_total){true, *part, 1, too_little};
    return (struct event_total){
        true, *counted_ns >= LEAST_COUNTED_NS ? *part / share : NAN, share,
        "its events took turns on the counters, and one had less than 0.1 s of useful time"};
}

bool has_special_events(const struct run *run)
{
    for (size_t i = 0; i < run->counter_names.count; i++) {
        const char *name = names_text(&run->counter_names, i);
        if (is_of_turns(name) ||
            (!text_starts(name, "poptrace:") && strcmp(name, COUNTER_INSTRUCTIONS) != 0 &&
             strcmp(name, COUNTER_CYCLES) != 0))
            return true;
    }
    return false;
}
