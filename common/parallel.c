#include "common/parallel.h"

#include "common/array.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

struct pool {
    parallel_task *task;
    void *context;
    size_t count;
    atomic_size_t next;
    atomic_uint workers;
    pthread_mutex_t lock;
    size_t failed_index;
    struct error *error;
};

static void *work(void *argument)
{
    struct pool *pool = argument;
    unsigned worker = pool->workers++;
    struct error error;
    for (size_t index; (index = pool->next++) < pool->count;) {
        if (pool->task(pool->context, index, worker, &error))
            continue;
        pool->next = pool->count;
        pthread_mutex_lock(&pool->lock);
        if (index < pool->failed_index) {
            pool->failed_index = index;
            *pool->error = error;
        }
        pthread_mutex_unlock(&pool->lock);
    }
    return NULL;
}

bool parallel_for(size_t count, unsigned jobs, parallel_task *task, void *context,
                  struct error *error)
{
    struct pool pool = {.task = task,
                        .context = context,
                        .count = count,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .failed_index = SIZE_MAX,
                        .error = error};
    size_t wanted = MINIMUM(count, jobs), started = 0;
    pthread_t *threads = allocate(wanted, sizeof *threads);
    while (started + 1 < wanted && pthread_create(&threads[started], NULL, work, &pool) == 0)
        started++;
    work(&pool);
    while (started > 0)
        pthread_join(threads[--started], NULL);
    free(threads);
    return pool.failed_index == SIZE_MAX;
}

unsigned parallel_default_jobs(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (unsigned)CPU_COUNT(&allowed) : 1;
}
