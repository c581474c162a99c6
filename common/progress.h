/* How far the current stage of long work has come. The library only counts; a program may watch
 * from another thread and draw. There is one stage at a time in a process. */
#ifndef COMMON_PROGRESS_H
#define COMMON_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

/* `label` must outlive the stage; NULL ends it. */
void progress_stage(const char *label, uint64_t total);
void progress_add(uint64_t amount);

/* The totals that the calling thread gives from now on are divided by `parts`, because this process
 * does only one of that many equal parts of the work. */
void progress_divide(unsigned parts);

/* While muted, progress_add does nothing on the calling thread. For work that runs at the same time
 * as the stage but is not part of its total. */
void progress_mute(bool mute);

/* The label, or NULL between stages. */
const char *progress_peek(double *fraction);

#endif
