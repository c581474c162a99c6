/* The names of files, arguments and runs that `record` and the library must agree on. */
#ifndef TRACER_SHARED_LAUNCH_H
#define TRACER_SHARED_LAUNCH_H

#include "common/launcher.h"

#define RECORDER_PROGRAM "poptrace-record"
#define RECORDER_LIBRARY "libpoptrace.so"

/* In the folder of those two: our replacement for GCC's OpenMP runtime, for `record --openmp`. */
#define GOMP_FOLDER "gomp"
#define GOMP_LIBRARY "libgomp.so.1"

/* The first arguments with which a rank runs RECORDER_PROGRAM, followed by its folder and rank: to
 * write its part of the archive, its source lines to standard output, or those of all ranks. */
#define FINISH_ARGUMENT "--finish-rank"
#define LINES_ARGUMENT "--lines-of-rank"
#define ALL_LINES_ARGUMENT "--lines-of-all"

#define LINES_ADVICE "run `poptrace recover` on it before it leaves its binaries"

/* The run's name: a text that all ranks of this launch share, and no other launch is likely to
 * have. `chosen` is --run-id, or NULL. */
void launch_name_run(char *text, size_t size, const char *chosen, uint32_t ranks, bool spawned);

/* False if a run of that name was started by another `record` than this. */
bool launch_may_be_ours(const char *run);

#endif
