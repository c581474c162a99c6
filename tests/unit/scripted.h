/* The metrics of a script of tests/support/script.h. */
#ifndef TESTS_UNIT_SCRIPTED_H
#define TESTS_UNIT_SCRIPTED_H

#include "tests/unit/unit.h"

#include "analyzer/metrics/efficiency.h"
#include "simulator/matching/match.h"
#include "tests/support/script.h"

#include <string.h>

#define CAUSAL ((struct analysis_settings){.rules = {RULES_CAUSAL, DEFAULT_EAGER_LIMIT_BYTES}})
#define DIMEMAS ((struct analysis_settings){.rules = {RULES_DIMEMAS, DEFAULT_EAGER_LIMIT_BYTES}})

static inline struct trace *linked(const char *script, unsigned jobs)
{
    struct trace *trace = script_trace(script, (struct resources){jobs, DEFAULT_MEMORY_BYTES});
    assert_done(match_trace(trace, &error));
    return trace;
}

/* Adds a run to the series, and gives its metrics. */
static inline const double *analyse(struct series *series, const char *script,
                                    struct analysis_settings settings)
{
    struct trace *trace = linked(script, 1 + (unsigned)series->count);
    ARRAY_EXTEND(series, series->count + 1);
    run_init(ARRAY_LAST(series), "script");
    assert_done(efficiency_analyze(trace, &settings, ARRAY_LAST(series), &error));
    trace_free(trace);
    return ARRAY_LAST(series)->values;
}

static inline bool mentions(const struct names *lines, const char *phrase)
{
    for (size_t i = 0; i < lines->count; i++)
        if (strstr(names_text(lines, i), phrase))
            return true;
    return false;
}

#endif
