/* Writes a trace in the format that the ending of the file's name asks for (formats/table.h). */
#ifndef ANALYZER_COMMANDS_OUTPUT_H
#define ANALYZER_COMMANDS_OUTPUT_H

#include "analyzer/commands/command.h"

/* Call it before any long work. Checks the name, refuses to replace files without `force`, and
 * creates the folder. */
enum exit_status output_prepare(const char *path, bool force, struct error *error);

/* For a path that output_prepare has accepted. The trace can afterwards only be freed. */
bool output_write(struct trace *trace, const char *path, struct error *error);

#endif
