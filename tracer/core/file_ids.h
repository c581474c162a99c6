/* Numbers the files of a rank, and knows which file each descriptor is of. */
#ifndef TRACER_CORE_FILE_IDS_H
#define TRACER_CORE_FILE_IDS_H

#include "tracer/core/recorder.h"

/* In place of a file's number. JOURNAL_NONE is for a file that has none. */
#define NOT_A_FILE (JOURNAL_NONE - 1)

/* Whether I/O under that path is left out, as the kernel's own files and terminals are. */
bool files_path_is_special(const char *path);

/* False for an address in MPI, in the OpenMP runtime or in the recorder. */
bool files_caller_is_the_program(uintptr_t caller);

/* For the name that MPI_File_open was given. */
uint32_t files_id_of_path(const char *path);

/* NOT_A_FILE for a pipe, a socket or a special path, and for a descriptor whose first `caller` is
 * not the program. It keeps errno, and may be called in a signal handler, but only with
 * this_thread.inside set. */
uint32_t files_id_of_descriptor(int fd, uintptr_t caller);

/* What the last function has found, or NOT_A_FILE if it was never asked. It can be called at any
 * time, and so can the next, which is for a descriptor that has been closed or opened. */
uint32_t files_known_id(int fd);
void files_forget(int fd);

#endif
