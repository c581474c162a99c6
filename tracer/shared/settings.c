#include "tracer/shared/settings.h"

#include "common/quantity.h"
#include "formats/journal/folder.h"

#include <string.h>

/* Each of these stores a value, and gives NULL or what the value should have been. */
static const char *read_text(const char *value, void *text)
{
    *(const char **)text = value;
    return NULL;
}

static const char *read_label(const char *value, void *text)
{
    return strlen(value) > MOST_LABEL_BYTES ? "a text of at most 100 bytes"
                                            : read_text(value, text);
}

static const char *read_flag(const char *value, void *flag)
{
    *(bool *)flag = strcmp(value, "1") == 0;
    return *(bool *)flag || strcmp(value, "0") == 0 ? NULL : "0 or 1";
}

static const char *read_size(const char *value, void *bytes)
{
    return quantity_parse_size(value, bytes) && *(uint64_t *)bytes
               ? NULL
               : "a size such as 500MB or 20GiB";
}

static const char *read_time(const char *value, void *time_ns)
{
    return quantity_parse_time(value, time_ns) ? NULL
                                               : "a time such as 500us, 30s, 2min or 1:30:00";
}

static const char *read_duration(const char *value, void *time_ns)
{
    return read_time(value, time_ns) || !*(int64_t *)time_ns ? "a time above zero, such as 30s"
                                                             : NULL;
}

/* A whole number from 1 to `most`, with or without its unit. */
static bool parse_count(const char *value, const char *unit, unsigned most, unsigned *count)
{
    char *end;
    unsigned long number = strtoul(value, &end, 10);
    end += strspn(end, " ");
    bool valid = number >= 1 && number <= most && (!*end || strcasecmp(end, unit) == 0);
    *count = valid ? (unsigned)number : *count;
    return valid;
}

static const char *read_depth(const char *value, void *depth)
{
    return parse_count(value, "", MOST_CALL_DEPTH, depth) ? NULL : "a number from 1 to 64";
}

static const char *read_rate(const char *value, void *rate)
{
    if (strcasecmp(value, "off") == 0 || strcmp(value, "0") == 0) {
        *(unsigned *)rate = 0;
        return NULL;
    }
    return parse_count(value, "Hz", MOST_SAMPLE_RATE, rate) ? NULL
                                                            : "off, or a rate from 1 to 1000";
}

static bool choose(const char *value, const char *const words[3], unsigned *choice)
{
    for (unsigned i = 0; i < 3; i++) {
        if (strcmp(value, words[i]) == 0) {
            *choice = i;
            return true;
        }
    }
    return false;
}

static const char *read_pcontrol(const char *value, void *use)
{
    static const char *const words[] = {"switch", "regions", "ignore"};
    return choose(value, words, use) ? NULL : "switch, regions or ignore";
}

static const char *read_journal(const char *value, void *mode)
{
    static const char *const words[] = {"auto", "map", "write"};
    return choose(value, words, mode) ? NULL : "auto, map or write";
}

#define INTO(field) offsetof(struct settings, field)

const struct setting_name setting_names[SETTING_COUNT] = {
    {"output", "POPTRACE_OUTPUT", "DIR", read_text, INTO(output),
     "the trace's folder (" DEFAULT_FOLDER "); if taken, DIR.2, DIR.3, ..."},
    {"force", "POPTRACE_FORCE", NULL, read_flag, INTO(force), "replace an earlier trace in DIR"},
    {"defer", "POPTRACE_DEFER", NULL, read_flag, INTO(defer),
     "leave the journals, and write OTF2 later with any command"},
    {"compact", "POPTRACE_COMPACT", NULL, read_flag, INTO(compact),
     "keep the journals as the trace, a sixth of the size; write no OTF2"},
    {"summary", "POPTRACE_SUMMARY", NULL, read_flag, INTO(summary),
     "keep only totals, a few KiB a rank however long the run"},
    {"max-size", "POPTRACE_MAX_SIZE", "SIZE", read_size, INTO(max_bytes),
     "bound the trace of all ranks; past it only totals are kept"},
    {"start", "POPTRACE_START", "TIME", read_time, INTO(start_ns),
     "begin this long after MPI_Init"},
    {"duration", "POPTRACE_DURATION", "TIME", read_duration, INTO(duration_ns),
     "record for this long"},
    {"call-depth", "POPTRACE_CALL_DEPTH", "N", read_depth, INTO(call_depth),
     "how many callers each call keeps (8)"},
    {"sample", "POPTRACE_SAMPLE", "RATE", read_rate, INTO(sample_rate),
     "samples of each thread's stack in a CPU second (100), or off"},
    {"counters", "POPTRACE_COUNTERS", "LIST", read_text, INTO(counters),
     "PAPI events with commas between; flops, topdown, cache or none"},
    {"counter-threshold", "POPTRACE_COUNTER_THRESHOLD", "TIME", read_time,
     INTO(counter_threshold_ns), "count all bursts this long, and a sample of the rest (200us)"},
    {"functions", "POPTRACE_FUNCTIONS", "LIST", read_text, INTO(functions),
     "record -finstrument-functions that match, as in 'solve*,!*_helper'"},
    {"pcontrol", "POPTRACE_PCONTROL", "USE", read_pcontrol, INTO(pcontrol),
     "MPI_Pcontrol is a switch (default), names regions, or: ignore"},
    {"openmp", "POPTRACE_OPENMP", NULL, read_flag, INTO(openmp),
     "run a program of GCC on LLVM's OpenMP runtime, to see its threads"},
    {"no-threads", "POPTRACE_NO_THREADS", NULL, read_flag, INTO(no_threads),
     "follow neither OpenMP nor POSIX threads"},
    {"no-io", "POPTRACE_NO_IO", NULL, read_flag, INTO(no_io),
     "record no file I/O but MPI's; the rest then counts as useful"},
    {"no-devices", "POPTRACE_NO_DEVICES", NULL, read_flag, INTO(no_devices),
     "leave CUDA, OpenCL, NVTX and Kokkos alone"},
    {"serial", "POPTRACE_SERIAL", NULL, read_flag, INTO(serial),
     "record the program as one rank from its start, even without MPI"},
    {"working-set", "POPTRACE_WORKING_SET", "TIME", read_time, INTO(working_set_ns),
     "measure the memory touched in each such interval, as in 1s"},
    {"run-id", "POPTRACE_RUN_ID", "TEXT", read_text, INTO(run_id),
     "what tells this run's ranks from another's (default: the launcher's id)"},
    {"journal", "POPTRACE_JOURNAL", "HOW", read_journal, INTO(journal),
     "auto (default), map or write: how the latest events reach the file"},
    {"label", "POPTRACE_LABEL", "TEXT", read_label, INTO(label),
     "the name of the run's column in tables and reports"},
};

bool settings_read(struct settings *settings, bool as_options, struct error *error)
{
    *settings = (struct settings){.output = DEFAULT_FOLDER,
                                  .call_depth = 8,
                                  .sample_rate = 100,
                                  .counter_threshold_ns = 200000};
    bool valid = true;
    for (unsigned i = 0; i < SETTING_COUNT; i++) {
        const char *value = getenv(setting_names[i].variable);
        void *field = (char *)settings + setting_names[i].offset;
        const char *expected = value && *value ? setting_names[i].read(value, field) : NULL;
        if (expected && valid)
            valid = FAIL(error, "%s%s takes %s, not '%s'", as_options ? "--" : "",
                         as_options ? setting_names[i].option : setting_names[i].variable, expected,
                         value);
    }
    /* A centre may ask for a summary of every job, and a user for the events of one. */
    settings->summary &= !settings->compact && !settings->defer;
    return valid;
}

bool settings_has_flag(enum setting flag)
{
    const char *value = getenv(setting_names[flag].variable);
    return value && strcmp(value, "1") == 0;
}
