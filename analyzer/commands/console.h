/* Standard error and signals: warnings, the progress bar, and a tidy end on Ctrl-C. */
#ifndef ANALYZER_COMMANDS_CONSOLE_H
#define ANALYZER_COMMANDS_CONSOLE_H

#include "common/names.h"

/* Starts the thread that draws progress and takes the signals. Call it before any other starts. */
void console_start(void);

/* Takes the bar away until the next stage of work begins. */
void console_hide_progress(void);

void console_error(const char *text);
void console_warn_all(const char *subject, const struct names *warnings);
size_t console_warning_count(void);

/* Whether standard output is a terminal, and colour is not switched off. */
bool console_has_colour(void);

#endif
