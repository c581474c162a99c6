/* What the launcher's variables say about this process. */
#ifndef TRACER_LAUNCH_H
#define TRACER_LAUNCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RECORDER_PROGRAM "poptrace-record"
#define RECORDER_LIBRARY "libpoptrace.so"

/* The first argument with which a rank runs RECORDER_PROGRAM, followed by its folder and rank. */
#define FINISH_ARGUMENT "--finish-rank"

/* Its rank, or -1 if no launcher started it. */
long launch_rank(void);

/* Whether it should speak for its node. `rank` decides where the launcher does not say. */
bool launch_is_first_on_node(uint32_t rank);

/* A text that all ranks of this launch share, and no other launch is likely to have. */
void launch_name_run(char *text, size_t size, const char *chosen, uint32_t ranks, bool spawned);

#endif
