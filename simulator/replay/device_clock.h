/* Takes the devices of a rank along in a replay of its main thread.
 *
 * Work starts once it has been launched, and all the rank's work that had really ended on its
 * device by then has ended again. What it then still waited in the run, its delay, is kept. A call
 * that waits ends when all of the rank's work has that had really ended by its return. So with no
 * change, all comes out as recorded. Work whose launch is not known moves with the host, and
 * nothing waits for it. */
#ifndef SIMULATOR_REPLAY_DEVICE_CLOCK_H
#define SIMULATOR_REPLAY_DEVICE_CLOCK_H

#include "formats/model/device_work.h"
#include "simulator/replay/device_call_walk.h"
#include "simulator/replay/lanes.h"

/* Both callbacks may be NULL. */
struct work_changes {
    void *context;
    /* Gets, in each lane, the recorded delay and length within the window, and may change them. */
    void (*change)(void *context, const struct device_work *work, lane_pair *delays_ns,
                   lane_pair *lengths_ns);
    /* Sees all work with its new times in lane 0. */
    void (*observe)(void *context, const struct device_work *work);
};

struct device_clock;

/* NULL unless it is a main thread whose rank has work. The lanes count from the window's start. */
struct device_clock *device_clock_new(const struct trace *trace, const struct thread *thread,
                                      struct interval window, size_t pairs,
                                      struct work_changes changes);
void device_clock_free(struct device_clock *clock);

/* Call these two for every step. The first comes before the burst passes, while `now` stands for
 * the recorded time `real_ns`. If the thread waits for the device in that burst, it moves `now` on
 * by as much longer or shorter as the waiting now takes, and gives how long it was as recorded. The
 * caller then lets the whole burst pass, and changes only what was no waiting. */
int64_t device_clock_wait(struct device_clock *clock, const struct cursor *cursor, int64_t real_ns,
                          lane_pair *now);

/* `now` is the step's entry. */
void device_clock_enter(struct device_clock *clock, const struct cursor *cursor,
                        const lane_pair *now);

/* Whether work could not be read. The error of the cursor is then set. */
bool device_clock_failed(const struct device_clock *clock);

/* When the last work in the window ends, in that lane. */
double device_clock_end_ns(const struct device_clock *clock, size_t lane);

#endif
