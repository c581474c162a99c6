#include "analyzer/phases/features.h"

#include "analyzer/metrics/useful_time.h"
#include "common/text.h"

#include <string.h>

static bool find_counter(const struct trace *trace, const char *name, uint32_t *id,
                         struct error *error)
{
    *id = strcmp(name, "instructions") == 0 ? useful_time_counter(trace, USED_INSTRUCTIONS)
          : strcmp(name, "cycles") == 0     ? useful_time_counter(trace, USED_CYCLES)
                                            : names_find(&trace->counters, name);
    return *id != NO_ID || strcmp(name, "duration") == 0 ||
           FAIL(error, "it has no counter '%s' (`poptrace info` lists its counters)", name);
}

bool feature_parse(const struct trace *trace, const char *text, size_t length,
                   struct feature *feature, struct error *error)
{
    char top[sizeof feature->name];
    TEXT_PRINT(feature->name, "%.*s", (int)length, text);
    TEXT_PRINT(top, "%s",
               strcasecmp(feature->name, "ipc") == 0 ? "instructions/cycles" : feature->name);
    char *slash = strchr(top, '/');
    feature->is_ratio = slash != NULL;
    feature->bottom = NO_ID;
    if (slash)
        *slash = '\0';
    return find_counter(trace, top, &feature->top, error) &&
           (!slash || find_counter(trace, slash + 1, &feature->bottom, error));
}
