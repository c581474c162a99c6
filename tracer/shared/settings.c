#include "tracer/shared/settings.h"

#include "common/quantity.h"
#include "formats/journal/folder.h"

#include <string.h>

const struct setting_name setting_names[SETTING_COUNT] = {
    {"output", "POPTRACE_OUTPUT", "DIR",
     "the trace's folder (" DEFAULT_FOLDER "); if taken, DIR.2, DIR.3, ..."},
    {"force", "POPTRACE_FORCE", NULL, "replace an earlier trace in DIR"},
    {"defer", "POPTRACE_DEFER", NULL, "leave the journals, and write OTF2 later with any command"},
    {"max-size", "POPTRACE_MAX_SIZE", "SIZE",
     "bound the trace of all ranks; past it only totals are kept"},
    {"start", "POPTRACE_START", "TIME", "begin this long after MPI_Init"},
    {"duration", "POPTRACE_DURATION", "TIME", "record for this long"},
    {"counters", "POPTRACE_COUNTERS", "LIST",
     "PAPI events with commas between; flops, topdown, cache or none"},
    {"counter-threshold", "POPTRACE_COUNTER_THRESHOLD", "TIME",
     "count only bursts at least this long (200us)"},
    {"functions", "POPTRACE_FUNCTIONS", "LIST",
     "record -finstrument-functions that match, as in 'solve*,!*_helper'"},
    {"pcontrol", "POPTRACE_PCONTROL", "USE",
     "MPI_Pcontrol is a switch (default), names regions, or: ignore"},
    {"openmp", "POPTRACE_OPENMP", NULL,
     "run a program of GCC on LLVM's OpenMP runtime, to see its threads"},
    {"no-threads", "POPTRACE_NO_THREADS", NULL, "follow neither OpenMP nor POSIX threads"},
    {"working-set", "POPTRACE_WORKING_SET", "TIME",
     "measure the memory touched in each such interval, as in 1s"},
    {"run-id", "POPTRACE_RUN_ID", "TEXT",
     "what tells this run's ranks from another's (default: the launcher's id)"},
    {"journal", "POPTRACE_JOURNAL", "HOW",
     "auto (default), map or write: how the latest events reach the file"},
};

static bool choose(const char *value, const char *first, const char *second, const char *third,
                   unsigned *choice)
{
    const char *const words[] = {first, second, third};
    for (unsigned i = 0; i < COUNT_OF(words); i++) {
        if (strcmp(value, words[i]) == 0) {
            *choice = i;
            return true;
        }
    }
    return false;
}

static const char *read_time(const char *value, int64_t *time_ns)
{
    return quantity_parse_time(value, time_ns) ? NULL
                                               : "a time such as 500us, 30s, 2min or 1:30:00";
}

static const char *read_flag(const char *value, bool *flag)
{
    *flag = strcmp(value, "1") == 0;
    return *flag || strcmp(value, "0") == 0 ? NULL : "0 or 1";
}

/* NULL, or what the value should have been. */
static const char *apply(struct settings *settings, enum setting which, const char *value)
{
    switch (which) {
    case SETTING_OUTPUT:
        settings->output = value;
        return NULL;
    case SETTING_FORCE:
        return read_flag(value, &settings->force);
    case SETTING_DEFER:
        return read_flag(value, &settings->defer);
    case SETTING_OPENMP:
        return read_flag(value, &settings->openmp);
    case SETTING_NO_THREADS:
        return read_flag(value, &settings->no_threads);
    case SETTING_WORKING_SET:
        return read_time(value, &settings->working_set_ns);
    case SETTING_MAX_SIZE:
        return quantity_parse_size(value, &settings->max_bytes) && settings->max_bytes
                   ? NULL
                   : "a size such as 500MB or 20GiB";
    case SETTING_START:
        return read_time(value, &settings->start_ns);
    case SETTING_DURATION:
        return read_time(value, &settings->duration_ns) || !settings->duration_ns
                   ? "a time above zero, such as 30s"
                   : NULL;
    case SETTING_COUNTER_THRESHOLD:
        return read_time(value, &settings->counter_threshold_ns);
    case SETTING_COUNTERS:
        settings->counters = value;
        return NULL;
    case SETTING_FUNCTIONS:
        settings->functions = value;
        return NULL;
    case SETTING_RUN_ID:
        settings->run_id = value;
        return NULL;
    case SETTING_PCONTROL:
        return choose(value, "switch", "regions", "ignore", &settings->pcontrol)
                   ? NULL
                   : "switch, regions or ignore";
    default:
        return choose(value, "auto", "map", "write", &settings->journal) ? NULL
                                                                         : "auto, map or write";
    }
}

bool settings_read(struct settings *settings, bool as_options, struct error *error)
{
    *settings = (struct settings){.output = DEFAULT_FOLDER, .counter_threshold_ns = 200000};
    bool valid = true;
    for (unsigned i = 0; i < SETTING_COUNT; i++) {
        const char *value = getenv(setting_names[i].variable);
        const char *expected = value && *value ? apply(settings, i, value) : NULL;
        if (expected && valid)
            valid = FAIL(error, "%s%s takes %s, not '%s'", as_options ? "--" : "",
                         as_options ? setting_names[i].option : setting_names[i].variable, expected,
                         value);
    }
    return valid;
}

bool settings_follow_threads(void)
{
    const char *value = getenv(setting_names[SETTING_NO_THREADS].variable);
    return !value || strcmp(value, "1") != 0;
}
