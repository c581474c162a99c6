#include "tracer/node/sensors.h"

#include "tracer/core/core_pace.h"
#include "tracer/shared/launch.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static uint32_t track_count;
static int64_t first_ns, kept_ns, cleared_ns;

uint32_t sensors_add_track(enum track_kind kind, const char *name)
{
    return journal_append(&recorder.journal, CHUNK_TRACK, kind, NULL, 0, name) ? track_count++
                                                                               : JOURNAL_NONE;
}

void sensors_put(uint32_t track, uint64_t value)
{
    struct journal_sample sample = {clock_ticks(), value};
    if (track != JOURNAL_NONE)
        journal_append_later(&recorder.journal, CHUNK_SAMPLE, track, &sample, sizeof sample);
}

bool sensors_read_file(const char *path, char *text, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);
    if (fd >= 0)
        close(fd);
    text[MAXIMUM(length, 0)] = '\0';
    text[strcspn(text, "\n")] = '\0';
    return length > 0;
}

/* The second number of schedstat is how long the main thread could run and had no core. Unlike the
 * counters of bursts, it covers the time in MPI too, and costs the application nothing. */
static void sample_preemption(void)
{
    static uint32_t track = JOURNAL_NONE;
    char text[128];
    if (!sensors_read_file("/proc/self/schedstat", text, sizeof text) || !strchr(text, ' '))
        return;
    track = track == JOURNAL_NONE ? sensors_add_track(TRACK_PREEMPTED, "") : track;
    sensors_put(track, strtoull(strchr(text, ' '), NULL, 10));
}

static void sample_pace(void)
{
    static uint32_t track = JOURNAL_NONE;
    uint64_t pace_ps = core_pace_take();
    if (!pace_ps || recorder.settings.summary)
        return;
    track = track == JOURNAL_NONE ? sensors_add_track(TRACK_CORE_PACE, "") : track;
    sensors_put(track, pace_ps);
}

static void start(void)
{
    first_ns = kept_ns = cleared_ns = clock_read_ns(CLOCK_MONOTONIC);
    if (launcher_is_first_on_node(recorder.rank))
        energy_find_sensors();
    energy_read(true);
    memory_sample_resident();
    sample_preemption();
    if (recorder.settings.working_set_ns)
        memory_sample_working_set();
}

/* Samples get rarer with time, so that a run of days has a few thousand. */
static void take_samples(bool is_last)
{
    enum { SLACK_NS = 20000000 };
    int64_t now_ns = clock_read_ns(CLOCK_MONOTONIC), interval_ns = recorder.settings.working_set_ns;
    bool keeps = is_last || now_ns - kept_ns >= (kept_ns - first_ns) / 256;
    energy_read(keeps);
    if (keeps) {
        kept_ns = now_ns;
        memory_sample_resident();
        sample_preemption();
        sample_pace();
    }
    /* A run that is shorter than one interval still gets a sample. */
    if (interval_ns &&
        (is_last ? cleared_ns == first_ns : now_ns - cleared_ns + SLACK_NS >= interval_ns)) {
        cleared_ns = now_ns;
        memory_sample_working_set();
    }
}

static void sample(void)
{
    take_samples(false);
}

static void stop(void)
{
    take_samples(true);
}

const struct source node_source = {
    .before_start = start, .on_heartbeat = sample, .after_stop = stop};
