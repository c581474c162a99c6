/* The source of events for devices. It fills in interface.h, and has the back ends collect. */
#include "tracer/core/thread.h"
#include "tracer/devices/batch.h"
#include "tracer/devices/calls.h"
#include "tracer/devices/offering.h"

#include <unistd.h>

enum { MOST_COLLECTORS = 2, MOST_WARNINGS = 4 };

/* Held while the collectors run, so that none does after its last call. */
static pthread_mutex_t collecting = PTHREAD_MUTEX_INITIALIZER;
static work_collector *collectors[MOST_COLLECTORS];
static unsigned collector_count;
static bool has_begun, has_ended, is_aborting;
static bool is_awaited; /* a thread waits for the next heartbeat */

/* A runtime may start before MPI does, so its warnings wait for the journal. */
static pthread_mutex_t warning = PTHREAD_MUTEX_INITIALIZER;
static struct error warnings[MOST_WARNINGS];
static size_t warning_count, given_warnings;
static bool is_left_out; /* of a summary */

static struct clock_reference first_reference;
static uint64_t ticks_per_second;

static void warn(const char *text)
{
    pthread_mutex_lock(&warning);
    if (text && warning_count < MOST_WARNINGS)
        error_set(&warnings[warning_count++], "%s", text);
    pthread_mutex_unlock(&warning);
}

static void give_warnings(void)
{
    if (__atomic_exchange_n(&is_left_out, false, __ATOMIC_RELAXED))
        recorder_note(JOURNAL_WARNING,
                      "the program used a device, which --summary does not record; the time in "
                      "which the host waits for it counts as useful");
    pthread_mutex_lock(&warning);
    for (; given_warnings < warning_count; given_warnings++) {
        recorder_note(JOURNAL_WARNING, "%s", warnings[given_warnings].text);
        if (recorder.rank == 0)
            recorder_warn("%s", warnings[given_warnings].text);
    }
    pthread_mutex_unlock(&warning);
}

static bool wants_work(void)
{
    static bool has_noted;
    struct settings settings;
    without_mpi_consider(USES_DEVICE);
    settings_read(&settings, false, &(struct error){""});
    if (settings.summary && !__atomic_exchange_n(&has_noted, true, __ATOMIC_RELAXED))
        STORE(is_left_out, true);
    return !settings.summary;
}

static bool is_ahead(void)
{
    return !__atomic_load_n(&has_begun, __ATOMIC_ACQUIRE);
}

static bool is_active(void)
{
    return __atomic_load_n(&recorder.active, __ATOMIC_ACQUIRE) && !LOAD(has_ended);
}

static bool is_recording(void)
{
    return is_active() && !LOAD(recorder.journal.failure) && clock_ticks() < recorder.stop_ticks;
}

static void collect(bool is_last)
{
    if (!LOAD(collector_count) || !LOAD(recorder.active))
        return;
    pthread_mutex_lock(&collecting);
    for (size_t i = 0; !has_ended && i < MOST_COLLECTORS; i++) {
        work_collector *collector = __atomic_load_n(&collectors[i], __ATOMIC_ACQUIRE);
        if (collector)
            collector(is_last);
    }
    STORE(has_ended, has_ended || is_last);
    batch_write();
    pthread_mutex_unlock(&collecting);
}

/* A signal handler may have interrupted malloc or the runtime, and a failed device may block a
 * flush. So a dying process leaves the work to the heartbeat's thread, and gives up on that after a
 * while. */
static void await_heartbeat(void)
{
    enum { NAP_NS = 1000000, MOST_NAPS = 2000 };
    KEEPING_ERRNO;
    __atomic_store_n(&is_awaited, true, __ATOMIC_RELEASE);
    for (int naps = 0; naps < MOST_NAPS && __atomic_load_n(&is_awaited, __ATOMIC_ACQUIRE); naps++) {
        heartbeat_hurry();
        nanosleep(&(struct timespec){0, NAP_NS}, NULL);
    }
}

static bool has_collections_left(void)
{
    return LOAD(collector_count) && is_active() && !LOAD(is_aborting) && recorder_is_own_process();
}

static void before_abort(void)
{
    if (!has_collections_left() || journal_is_interrupted())
        return;
    bool was_inside = this_thread.inside;
    this_thread.inside = true;
    STORE(is_aborting, true);
    await_heartbeat();
    this_thread.inside = was_inside;
}

/* A signal handler that has interrupted the runtime must not have it called, as it is about to be
 * taken down. Only what the back ends have already reported is saved. */
static void end_interrupted(void)
{
    STORE(has_ended, true);
    if (!batch_can_be_written())
        return;
    warn("the program ended within a call of CUDA or OpenCL; the latest work of its devices may be "
         "missing");
    await_heartbeat();
}

static void collect_last(void)
{
    if (!has_collections_left())
        return;
    bool was_inside = this_thread.inside;
    this_thread.inside = true;
    if (calls_is_in_runtime() || journal_is_interrupted())
        end_interrupted();
    else
        collect(true);
    this_thread.inside = was_inside;
}

/* The runtime has started, so the handler for the exit runs before those that take it down. */
static void add_collector(work_collector *collector)
{
    unsigned place = __atomic_fetch_add(&collector_count, 1, __ATOMIC_RELAXED);
    if (place < MOST_COLLECTORS)
        __atomic_store_n(&collectors[place], collector, __ATOMIC_RELEASE);
    atexit(collect_last);
}

static void note_cpu_device(void)
{
    STORE(recorder.has_cpu_device, true);
}

static uint64_t ticks(void)
{
    return clock_ticks();
}

static double ticks_per_ns(void)
{
    return (double)LOAD(ticks_per_second) * 1e-9;
}

const struct device_host *poptrace_device_host_v1(void)
{
    static const struct device_host host = {.wants_work = wants_work,
                                            .add_collector = add_collector,
                                            .is_ahead = is_ahead,
                                            .is_active = is_active,
                                            .is_recording = is_recording,
                                            .begin_call = calls_begin,
                                            .end_call = calls_end,
                                            .add_stream = batch_add_stream,
                                            .add_name = batch_add_name,
                                            .add_work = batch_add_work,
                                            .lose_work = batch_lose_work,
                                            .note_cpu_device = note_cpu_device,
                                            .ticks = ticks,
                                            .ticks_per_ns = ticks_per_ns,
                                            .begin_region = calls_begin_region,
                                            .end_region = calls_end_region,
                                            .warn = warn};
    return settings_has_flag(SETTING_NO_DEVICES) ? NULL : &host;
}

static void start(void)
{
    first_reference = clock_take_reference();
    STORE(ticks_per_second, recorder_ticks(1000000000));
}

static void note_beginning(void)
{
    __atomic_store_n(&has_begun, true, __ATOMIC_RELEASE);
}

/* The recorder's own rate is from its first milliseconds, which is too rough for a long kernel. */
static void refine_rate(void)
{
    struct clock_reference now = clock_take_reference();
    STORE(ticks_per_second, (uint64_t)((double)(now.ticks - first_reference.ticks) * 1e9 /
                                       (double)(now.monotonic_ns - first_reference.monotonic_ns)));
}

static void on_heartbeat(void)
{
    bool was_awaited = __atomic_load_n(&is_awaited, __ATOMIC_ACQUIRE);
    if (LOAD(collector_count))
        refine_rate();
    if (was_awaited)
        batch_write(); /* ahead of the collectors, which may block */
    collect(was_awaited);
    give_warnings();
    if (was_awaited) {
        recorder_heartbeat();
        __atomic_store_n(&is_awaited, false, __ATOMIC_RELEASE);
    }
}

static void stop(void)
{
    collect_last();
    STORE(has_ended, true);
    if (LOAD(is_aborting))
        warn("the program went on after MPI_Abort; its devices were not recorded from then on");
    if (!recorder.settings.no_devices) {
        warn(offering_missed_cuda());
        warn(offering_missed_opencl());
    }
    give_warnings();
}

const struct source devices_source = {.before_start = start,
                                      .after_start = note_beginning,
                                      .before_abort = before_abort,
                                      .on_heartbeat = on_heartbeat,
                                      .before_stop = stop};
