/* The recorder's options. `poptrace record` checks them and hands them to the library as POPTRACE_*
 * variables, which those who preload it themselves can set too. */
#ifndef TRACER_SHARED_SETTINGS_H
#define TRACER_SHARED_SETTINGS_H

#include "common/error.h"
#include "formats/journal/writer.h"

enum setting {
    SETTING_OUTPUT,
    SETTING_FORCE,
    SETTING_DEFER,
    SETTING_COMPACT,
    SETTING_SUMMARY,
    SETTING_MAX_SIZE,
    SETTING_START,
    SETTING_DURATION,
    SETTING_CALL_DEPTH,
    SETTING_SAMPLE,
    SETTING_COUNTERS,
    SETTING_COUNTER_THRESHOLD,
    SETTING_FUNCTIONS,
    SETTING_PCONTROL,
    SETTING_OPENMP,
    SETTING_NO_THREADS,
    SETTING_NO_IO,
    SETTING_NO_DEVICES,
    SETTING_SERIAL,
    SETTING_WORKING_SET,
    SETTING_RUN_ID,
    SETTING_JOURNAL,
    SETTING_LABEL,
    SETTING_COUNT
};

struct setting_name {
    const char *option, *variable;
    const char *value; /* NULL for a flag */
    const char *(*read)(const char *value, void *field);
    size_t offset; /* of its field in struct settings */
    const char *help;
};

extern const struct setting_name setting_names[SETTING_COUNT];

/* Set by a `record` that runs the launcher, to tell its ranks from those of any other. */
#define LAUNCH_VARIABLE "POPTRACE_LAUNCH"

/* Set by `record`: the names of the programs on its command line, each between two slashes. */
#define PROGRAMS_VARIABLE "POPTRACE_PROGRAMS"

enum { MOST_CALL_DEPTH = 64, MOST_SAMPLE_RATE = 1000, MOST_LABEL_BYTES = 100 };

enum pcontrol_use { PCONTROL_SWITCH, PCONTROL_REGIONS, PCONTROL_IGNORE };

/* The strings belong to the environment. */
struct settings {
    const char *output;
    bool force, defer, compact, summary, openmp, no_threads, no_io, no_devices, serial;
    int64_t working_set_ns;        /* the interval, or 0 */
    uint64_t max_bytes;            /* 0 for no limit */
    int64_t start_ns, duration_ns; /* a duration of 0 is to the end */
    unsigned call_depth;
    unsigned sample_rate; /* per CPU second; 0 for none */
    const char *counters; /* NULL for the default */
    int64_t counter_threshold_ns;
    const char *functions, *run_id, *label; /* or NULL */
    enum pcontrol_use pcontrol;
    enum journal_mode journal;
};

/* Reads the variables. A wrong value fails, but keeps its default, and the others are still read.
 * The error names the option if `as_options`, and else the variable. */
bool settings_read(struct settings *settings, bool as_options, struct error *error);

static inline enum journal_purpose settings_purpose(const struct settings *settings)
{
    return settings->compact   ? JOURNAL_COMPACT
           : settings->summary ? JOURNAL_SUMMARY
                               : JOURNAL_FOR_ARCHIVE;
}

/* Whether the run is to end with an OTF2 archive. */
static inline bool settings_want_archive(const struct settings *settings)
{
    return !settings->defer && settings_purpose(settings) == JOURNAL_FOR_ARCHIVE;
}

/* Whether that flag is set. It can be asked before settings_read. */
bool settings_has_flag(enum setting flag);

#endif
