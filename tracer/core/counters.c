#include "tracer/core/counters.h"

#include "formats/model/counter_names.h"
#include "tracer/core/clock.h"
#include "tracer/core/papi_events.h"
#include "tracer/core/thread.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>

enum { CPU_TIME, PREEMPTIONS, OWN_COUNTERS };

static struct counting counting_of_main;

struct counting *counting_start(void)
{
    struct counting *counting = &counting_of_main;
    const char *wanted = recorder.settings.counters;
    if (wanted && strcmp(wanted, "none") == 0) {
        recorder_note(JOURNAL_NO_COUNTERS, "it was recorded with --counters none");
        return NULL;
    }
    journal_append(&recorder.journal, CHUNK_COUNTER, 0, NULL, 0, COUNTER_CPU_TIME);
    journal_append(&recorder.journal, CHUNK_COUNTER, 0, NULL, 0, COUNTER_PREEMPTIONS);
    counting->count =
        OWN_COUNTERS + papi_events_open(wanted, MAX_COUNTERS - OWN_COUNTERS, &counting->event_set);
    memset(counting->expects_long, 1, sizeof counting->expects_long);
    return counting;
}

/* The memory stays with the stream, for the next thread. */
struct counting *counting_start_worker(struct recording_thread *thread)
{
    if (!counting_of_main.count || thread->stream.tail->overflowed ||
        (!thread->own_counting && !(thread->own_counting = malloc(sizeof *thread->own_counting))))
        return NULL;
    struct counting *counting = thread->own_counting;
    *counting = (struct counting){.count = counting_of_main.count};
    memset(counting->expects_long, 1, sizeof counting->expects_long);
    if (counting->count > OWN_COUNTERS && !papi_events_open_again(&counting->event_set))
        return NULL;
    counting_read(counting);
    /* A thread that is met late has worked for a while already. */
    if (counting->read_ticks > thread->leave_ticks + 10 * recorder.counter_ticks)
        counting_forget(counting);
    return counting;
}

void counting_stop_worker(struct recording_thread *thread)
{
    if (thread->counting && thread->counting->count > OWN_COUNTERS)
        papi_events_close(thread->counting->event_set);
}

RARELY uint64_t counting_read(struct counting *counting)
{
    WITHOUT_CANCELLING;
    int cause = errno;
    struct rusage usage;
    if (getrusage(RUSAGE_THREAD, &usage) == 0)
        counting->reading[PREEMPTIONS] = (uint64_t)usage.ru_nivcsw;
    counting->reading[CPU_TIME] = (uint64_t)clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    bool read = counting->count == OWN_COUNTERS ||
                papi_events_read(counting->event_set, counting->reading + OWN_COUNTERS);
    uint64_t now = clock_ticks();
    counting->read_ticks = read ? now : 0;
    errno = cause;
    return now;
}

RARELY const uint64_t *counting_end_long_burst(struct counting *counting, uint64_t from_ticks,
                                               uint64_t now)
{
    /* A reading from a little before the burst will do: it adds at most this part of its length. */
    enum { STALENESS = 64, TRIES = 3 };
    uint64_t length_ticks = now - from_ticks;
    bool counted =
        counting->read_ticks && counting->read_ticks + length_ticks / STALENESS >= from_ticks;
    counting->expects_long[counting->guess] = (1 << TRIES) - 1;
    counting->calls_since_long = 0;
    if (!counted) {
        counting->site_credit[counting->site_guess] =
            (uint16_t)MINIMUM(length_ticks / recorder.counter_ticks, UINT16_MAX);
        return NULL;
    }
    memcpy(counting->burst, counting->reading, sizeof counting->burst);
    counting_read(counting);
    for (size_t i = 0; i < counting->count; i++)
        counting->burst[i] = counting->reading[i] > counting->burst[i]
                                 ? counting->reading[i] - counting->burst[i]
                                 : 0;
    return counting->read_ticks ? counting->burst : NULL;
}
