/* How far the current stage of long work has come. The library only counts; a program may watch
 * from another thread and draw. There is one stage at a time in a process. */
#ifndef COMMON_PROGRESS_H
#define COMMON_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

/* `label` must outlive the stage; NULL ends it. */
void progress_stage(const char *label, uint64_t total);
void progress_add(uint64_t amount);

/* While muted, the calling thread adds nothing: it works beside the stage. */
void progress_mute(bool mute);

/* The label, or NULL between stages. */
const char *progress_peek(double *fraction);

#endif
