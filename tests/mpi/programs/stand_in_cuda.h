/* What the stand-ins for CUDA's driver and for CUPTI share with each other and with their program.
 * The driver's stand-in has the few functions of the runtime too. Its device only keeps a
 * timetable.
 */
#ifndef TESTS_MPI_PROGRAMS_STAND_IN_CUDA_H
#define TESTS_MPI_PROGRAMS_STAND_IN_CUDA_H

#include <cupti_activity.h>
#include <time.h>

struct device_task {
    CUpti_ActivityKind kind;
    const char *kernel;
    uint8_t copy_kind;
    uint64_t bytes, length_ns;
    uint32_t device, stream;

    /* The driver sets these. The times are on the monotonic clock. */
    uint32_t correlation;
    uint64_t start_ns, end_ns;
};

/* CUPTI sets them, to hear from the driver. */
extern void (*driver_on_call)(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                              const CUpti_CallbackData *call);
extern void (*driver_on_task)(const struct device_task *task);
extern void (*driver_on_reset)(void);

/* Calls the runtime's function of that name, which calls the driver's, which launches the tasks. */
void stand_in_launch(const char *function, const char *of_driver, struct device_task *tasks,
                     int count);

/* Likewise for a function that waits for all tasks, and for one that does nothing. */
void stand_in_wait(const char *function);
void stand_in_call(const char *function);

/* And for one that destroys the context, and with it the times that CUPTI has not delivered. */
void stand_in_reset(const char *function);

static inline uint64_t now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

#endif
