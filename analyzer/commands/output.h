/* Writes a trace in the format that the file's extension names. */
#ifndef ANALYZER_COMMANDS_OUTPUT_H
#define ANALYZER_COMMANDS_OUTPUT_H

#include "analyzer/commands/command.h"

/* Before any long work: checks the name, and that nothing would be replaced unasked. */
enum exit_status output_prepare(const char *path, bool force, struct error *error);
bool output_write(struct trace *trace, const char *path, struct error *error);

#endif
