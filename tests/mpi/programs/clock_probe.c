/* Succeeds if the kernel lets a thread open its task clock, on which stand_in_pmu.c rests; or with
 * HARDWARE, its counter of instructions. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
    struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof event,
                                    .config = PERF_COUNT_SW_TASK_CLOCK,
                                    .exclude_kernel = 1};
#ifdef HARDWARE
    event.type = PERF_TYPE_HARDWARE;
    event.config = PERF_COUNT_HW_INSTRUCTIONS;
#endif
    return syscall(SYS_perf_event_open, &event, 0, -1, -1, 0) < 0;
}
