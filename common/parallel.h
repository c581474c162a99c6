/* Runs independent tasks on several threads. */
#ifndef COMMON_PARALLEL_H
#define COMMON_PARALLEL_H

#include "common/error.h"

#include <stddef.h>

/* `worker` is the number of the thread that runs the task, from 0 to jobs - 1. A task can use it to
 * index scratch space without a lock. */
typedef bool parallel_task(void *context, size_t index, unsigned worker, struct error *error);

/* Runs tasks 0 to count - 1 on up to `jobs` threads, of which the caller's is one. After a failure
 * no new task starts. The error is that of the lowest index, so it does not depend on `jobs`. */
bool parallel_for(size_t count, unsigned jobs, parallel_task *task, void *context,
                  struct error *error);

/* The number of processors that this process may use. */
unsigned parallel_default_jobs(void);

#endif
