/* Writes a trace in the format that the ending of the file's name asks for (formats/table.h). */
#ifndef ANALYZER_COMMANDS_OUTPUT_H
#define ANALYZER_COMMANDS_OUTPUT_H

#include "analyzer/commands/command.h"
#include "formats/model/derived.h"

/* Call it before any long work. Checks the name, refuses to replace files without `force`, and
 * creates the folder. */
enum exit_status output_prepare(const char *path, bool force, struct error *error);

/* For a path that output_prepare has accepted. The trace can afterwards only be freed. */
bool output_write(struct trace *trace, const struct derived *derived, const char *path,
                  struct error *error);

/* Creates the folder that the file is to be in. */
bool output_make_folder(const char *path, struct error *error);

/* Writes any other file, whole or not at all. */
bool output_fill(const char *path, bool (*fill)(FILE *out, void *context, struct error *error),
                 void *context, struct error *error);

#endif
