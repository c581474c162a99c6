#include "formats/model/diagnostics.h"

#include "formats/model/trace.h"

#include <stdarg.h>
#include <stdio.h>

void trace_warn(struct trace *trace, const char *format, ...)
{
    enum { MAX_WARNINGS = 20 };
    struct error line;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line.text, sizeof line.text, format, arguments);
    va_end(arguments);
    if (trace->diagnostics.warnings.count < MAX_WARNINGS)
        names_add(&trace->diagnostics.warnings, line.text);
    else if (names_find(&trace->diagnostics.warnings, line.text) == NO_ID)
        names_add(&trace->diagnostics.warnings, "further warnings are not shown");
}
