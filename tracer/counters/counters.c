/* The counters of the main thread and of each followed worker: CPU time, preemptions, and PAPI's
 * events. core/counting.h decides when they are read. */
#include "formats/model/counter_names.h"
#include "tracer/core/thread.h"
#include "tracer/counters/events.h"

#include <sys/resource.h>

enum { CPU_TIME, PREEMPTIONS, OWN_COUNTERS };

struct thread_counters {
    struct counting counting;
    struct event_set event_set;
    bool closes_at_end;
};

static struct thread_counters of_main;

static bool read_counters(struct counting *counting)
{
    struct rusage usage;
    if (getrusage(RUSAGE_THREAD, &usage) == 0)
        counting->reading[PREEMPTIONS] = (uint64_t)usage.ru_nivcsw;
    counting->reading[CPU_TIME] = (uint64_t)clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    return counting->count == OWN_COUNTERS ||
           events_read(&((struct thread_counters *)counting)->event_set,
                       counting->reading + OWN_COUNTERS);
}

/* Also names them in the journal. */
static struct counting *open_for_main(void)
{
    const char *wanted = recorder.settings.counters;
    if (wanted && strcmp(wanted, "none") == 0) {
        recorder_note(JOURNAL_NO_COUNTERS, "it was recorded with --counters none");
        return NULL;
    }
    journal_append(&recorder.journal, CHUNK_COUNTER, 0, NULL, 0, COUNTER_CPU_TIME);
    journal_append(&recorder.journal, CHUNK_COUNTER, 0, NULL, 0, COUNTER_PREEMPTIONS);
    size_t events = events_open(wanted, MAX_COUNTERS - OWN_COUNTERS, &of_main.event_set);
    counting_init(&of_main.counting, OWN_COUNTERS + events, read_counters);
    return &of_main.counting;
}

static struct counting *open_for_worker(struct recording_thread *thread)
{
    if (!of_main.counting.count || thread->stream.tail->overflowed ||
        (!thread->counters && !(thread->counters = malloc(sizeof *thread->counters))))
        return NULL;
    struct counting *counting = &thread->counters->counting;
    counting_init(counting, of_main.counting.count, read_counters);
    thread->counters->closes_at_end = counting->count > OWN_COUNTERS;
    if (counting->count > OWN_COUNTERS && !events_open_again(&thread->counters->event_set))
        return NULL;
    counting_read(counting);
    /* If its first burst began long ago, this reading would miss most of it. */
    if (counting->read_ticks > thread->leave_ticks + 10 * recorder.counter_ticks)
        counting->read_ticks = 0;
    return counting;
}

static void open_counters(struct recording_thread *thread)
{
    thread->counting = thread == recorder.main_thread ? open_for_main() : open_for_worker(thread);
    if (!thread->counting || thread->counting->count == OWN_COUNTERS)
        return;
    counting_start_sampling(thread->counting);
    if (thread == recorder.main_thread)
        journal_append(&recorder.journal, CHUNK_SHORT_BURSTS,
                       (uint32_t)MINIMUM(recorder.settings.counter_threshold_ns, UINT32_MAX), NULL,
                       0, "");
}

static void close_counters(struct recording_thread *thread)
{
    struct thread_counters *counters = (struct thread_counters *)thread->counting;
    if (counters && counters->closes_at_end) {
        counters->closes_at_end = false;
        events_close(&counters->event_set);
    }
}

const struct source counters_source = {.thread_start = open_counters, .thread_end = close_counters};
