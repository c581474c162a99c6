/* Finds the program that a word of a command names. */
#ifndef TRACER_LAUNCHER_PROGRAMS_H
#define TRACER_LAUNCHER_PROGRAMS_H

#include "common/files.h"

/* Its real path, as a shell or a launcher would find it. */
bool program_find(const char *word, char real[PATH_MAX]);

bool program_is_elf(const char *path);

/* Sets PROGRAMS_VARIABLE, by which the library tells the user's program from a script's tools.
 * That is the first word after any prefix commands, or with `takes_any` every later word too. False
 * if memory runs out. */
bool programs_export(char *const *command, bool takes_any);

#endif
