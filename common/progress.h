/* Counts how much of the current stage of work is done. The code that works only counts, and the
 * program may draw a progress bar from another thread. A process has one stage at a time. */
#ifndef COMMON_PROGRESS_H
#define COMMON_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

/* Begins a stage that is done when progress_add has added `total`. `label` is not copied, and NULL
 * means that no stage is running. */
void progress_stage(const char *label, uint64_t total);
void progress_add(uint64_t amount);

/* The totals that the calling thread gives from now on are divided by `parts`, because this process
 * does only one of that many equal parts of the work. */
void progress_divide(unsigned parts);

/* While muted, progress_stage and progress_add do nothing on the calling thread. For work that runs
 * at the same time as the stage but is not part of its total. */
void progress_mute(bool mute);

/* The label, or NULL between stages. */
const char *progress_peek(double *fraction);

#endif
