/* Spreads independent tasks over threads. */
#ifndef COMMON_PARALLEL_H
#define COMMON_PARALLEL_H

#include "common/error.h"

#include <stddef.h>

/* `worker` is below the job count, and no two tasks with the same one run at once. */
typedef bool parallel_task(void *context, size_t index, unsigned worker, struct error *error);

/* Runs tasks 0 to count - 1, the caller's thread among the workers. After a failure no new task
 * starts, and the error is that of the lowest index, whatever the number of jobs. */
bool parallel_for(size_t count, unsigned jobs, parallel_task *task, void *context,
                  struct error *error);

/* The processors that this process may use. */
unsigned parallel_default_jobs(void);

#endif
