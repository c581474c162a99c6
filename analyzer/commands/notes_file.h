/* Reads the analyst's own text for a report. */
#ifndef ANALYZER_COMMANDS_NOTES_FILE_H
#define ANALYZER_COMMANDS_NOTES_FILE_H

#include "common/error.h"

/* The file must be UTF-8. Gives it without a byte-order mark, and with '\n' at the end of lines.
 * The caller frees it. NULL on an error. */
char *notes_file_read(const char *path, struct error *error);

#endif
