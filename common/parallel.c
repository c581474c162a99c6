#include "common/parallel.h"

#include "common/array.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

struct team {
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
    struct team *team = argument;
    unsigned worker = team->workers++;
    struct error error;
    for (size_t index; (index = team->next++) < team->count;) {
        if (team->task(team->context, index, worker, &error))
            continue;
        team->next = team->count;
        pthread_mutex_lock(&team->lock);
        if (index < team->failed_index) {
            team->failed_index = index;
            *team->error = error;
        }
        pthread_mutex_unlock(&team->lock);
    }
    return NULL;
}

bool parallel_for(size_t count, unsigned jobs, parallel_task *task, void *context,
                  struct error *error)
{
    struct team team = {.task = task,
                        .context = context,
                        .count = count,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .failed_index = SIZE_MAX,
                        .error = error};
    size_t wanted = MINIMUM(count, jobs), started = 0;
    pthread_t *threads = wanted > 1 ? calloc(wanted, sizeof *threads) : NULL;
    while (threads && started + 1 < wanted &&
           pthread_create(&threads[started], NULL, work, &team) == 0)
        started++;
    work(&team);
    while (started > 0)
        pthread_join(threads[--started], NULL);
    free(threads);
    return team.failed_index == SIZE_MAX;
}

unsigned parallel_default_jobs(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (unsigned)CPU_COUNT(&allowed) : 1;
}
