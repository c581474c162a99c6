/* What `record` and the processes that it starts agree on. */
#ifndef TRACER_LAUNCH_H
#define TRACER_LAUNCH_H

#include "formats/base/launcher.h"

#define RECORDER_PROGRAM "poptrace-record"
#define RECORDER_LIBRARY "libpoptrace.so"

/* The first argument with which a rank runs RECORDER_PROGRAM, followed by its folder and rank. */
#define FINISH_ARGUMENT "--finish-rank"

/* A text that all ranks of this launch share, and no other launch is likely to have. */
void launch_name_run(char *text, size_t size, const char *chosen, uint32_t ranks, bool spawned);

#endif
