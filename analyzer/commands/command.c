#include "analyzer/commands/command.h"

#include "analyzer/commands/console.h"
#include "analyzer/scaling.h"
#include "formats/open.h"
#include "simulator/link.h"

struct trace *command_open_trace(const char *path, const struct options *options,
                                 struct error *error)
{
    struct trace *trace = trace_open(path, options->resources, error);
    if (trace && link_trace(trace, error))
        return trace;
    trace_free(trace);
    error_prefix(error, "%s", path);
    return NULL;
}

static bool analyze_trace(const char *path, const struct options *options, struct series *series,
                          struct error *error)
{
    if (!ARRAY_EXTEND(series, series->count + 1) || !run_init(ARRAY_LAST(series), path))
        return FAIL_MEMORY(error);
    struct trace *trace = command_open_trace(path, options, error);
    if (!trace)
        return false;
    bool analyzed = efficiency_analyze(trace, &options->analysis, ARRAY_LAST(series), error) ||
                    FAIL_IN(error, "%s", path);
    trace_free(trace);
    if (analyzed)
        console_warn_all(path, &ARRAY_LAST(series)->warnings);
    return analyzed;
}

bool command_analyze_series(const struct options *options, struct series *series,
                            struct error *error)
{
    for (size_t i = 0; i < options->operand_count; i++)
        if (!analyze_trace(options->operands[i], options, series, error))
            return false;
    scaling_analyze(series, options->scaling);
    console_rest();
    return true;
}
