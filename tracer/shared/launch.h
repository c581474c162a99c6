/* What `record` and the processes that it starts agree on. */
#ifndef TRACER_SHARED_LAUNCH_H
#define TRACER_SHARED_LAUNCH_H

#include "common/launcher.h"

#define RECORDER_PROGRAM "poptrace-record"
#define RECORDER_LIBRARY "libpoptrace.so"

/* Beside those: what `record --openmp` has the loader take for GCC's OpenMP runtime. */
#define GOMP_FOLDER "gomp"
#define GOMP_LIBRARY "libgomp.so.1"

/* The first argument with which a rank runs RECORDER_PROGRAM, followed by its folder and rank. */
#define FINISH_ARGUMENT "--finish-rank"

/* A text that all ranks of this launch share, and no other launch is likely to have. */
void launch_name_run(char *text, size_t size, const char *chosen, uint32_t ranks, bool spawned);

/* False if a run of that name was started by another `record` than this. */
bool launch_may_be_ours(const char *run);

#endif
