/* Finds the program that a word of a command names. */
#ifndef TRACER_LAUNCHER_PROGRAMS_H
#define TRACER_LAUNCHER_PROGRAMS_H

#include "common/files.h"

/* Its real path, as a shell or a launcher would find it. */
bool program_find(const char *word, char real[PATH_MAX]);

bool program_is_elf(const char *path);

#endif
