/* Waits for another thread or process to get somewhere, by what the kernel says of it. It makes no
 * call that the recorder sees. */
#ifndef TESTS_MPI_PROGRAMS_WAITING_H
#define TESTS_MPI_PROGRAMS_WAITING_H

#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The letters of /proc/ID/stat. */
enum task_state { BLOCKED = 'S', ENDED = 'Z' };

static inline int has_state(pid_t id, enum task_state state)
{
    char path[64], line[256] = "";
    snprintf(path, sizeof path, "/proc/%d/task/%d/stat", id, id);
    FILE *file = fopen(path, "r");
    if (!file)
        return 0;
    const char *name_end = fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    fclose(file);
    return name_end && name_end[2] == (char)state;
}

static inline void await_state(pid_t id, enum task_state state)
{
    while (!has_state(id, state))
        usleep(1000);
}

/* A thread calls this just before the call in which it is to block. */
static inline void publish_thread_id(pid_t *id)
{
    __atomic_store_n(id, (pid_t)syscall(SYS_gettid), __ATOMIC_RELEASE);
}

static inline void await_blocked(const pid_t *id)
{
    while (!__atomic_load_n(id, __ATOMIC_ACQUIRE))
        usleep(1000);
    await_state(*id, BLOCKED);
}

#endif
