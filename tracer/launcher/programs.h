/* The programs that the words of a command name. */
#ifndef TRACER_LAUNCHER_PROGRAMS_H
#define TRACER_LAUNCHER_PROGRAMS_H

#include "common/files.h"

/* Its real path, as a shell or a launcher would find it. */
bool program_find(const char *word, char real[PATH_MAX]);

bool program_is_elf(const char *path);

#endif
