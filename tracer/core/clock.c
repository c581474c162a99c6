#include "tracer/core/clock.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

bool clock_uses_counter;

/* The cycle counter is trusted if the kernel uses it too, having checked it across all cores. */
void clock_choose(void)
{
    char source[32] = "";
    int fd = open("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                  O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    clock_uses_counter =
        read(fd, source, sizeof source - 1) > 0 &&
        (strcmp(source, "tsc\n") == 0 || strcmp(source, "arch_sys_counter\n") == 0);
    close(fd);
}

/* The quickest of a few tries is one that nothing interrupted. Each clock is read between two
 * readings of the next, so that all three stand for the same instant. */
struct clock_reference clock_take_reference(void)
{
    struct clock_reference best = {0};
    uint64_t least_ticks = UINT64_MAX;
    for (int tries = 0; tries < 8; tries++) {
        uint64_t first_ticks = clock_ticks();
        int64_t first_ns = clock_read_ns(CLOCK_MONOTONIC);
        int64_t wall_ns = clock_read_ns(CLOCK_REALTIME);
        int64_t last_ns = clock_read_ns(CLOCK_MONOTONIC);
        uint64_t ticks = clock_ticks() - first_ticks;
        if (ticks < least_ticks) {
            least_ticks = ticks;
            best = (struct clock_reference){first_ticks + ticks / 2,
                                            first_ns + (last_ns - first_ns) / 2, wall_ns};
        }
    }
    return best;
}

struct clock_reference clock_calibrate(struct clock_reference earlier, double *ticks_per_ns)
{
    enum { LEAST_NS = 2000000 };
    struct clock_reference now = clock_take_reference();
    while (now.monotonic_ns - earlier.monotonic_ns < LEAST_NS) {
        usleep(LEAST_NS / 4000);
        now = clock_take_reference();
    }
    *ticks_per_ns =
        (double)(now.ticks - earlier.ticks) / (double)(now.monotonic_ns - earlier.monotonic_ns);
    return now;
}
