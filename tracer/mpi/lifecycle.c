/* The handlers that start, stop and switch the recording: MPI_Init, MPI_Finalize, sessions,
 * MPI_Abort and MPI_Pcontrol. */
#include "tracer/core/imports.h"
#include "tracer/mpi/comms.h"
#include "tracer/mpi/unrecorded.h"
#include "tracer/regions/regions.h"

#include <errno.h>

/* Taken even without calls_overlap, as several threads may start sessions before that is set. It is
 * error-checking, so a signal handler that interrupts its holder does not wait for ever. */
static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static enum { BEFORE, RECORDING, PAUSED, AFTER, GIVEN_UP } phase;
static int open_initializations; /* by MPI_Init and MPI_Session_init */
static bool finalizing, may_restart;

/* `session` is NULL after MPI_Init, which may have reached a serial stand-in and left the real
 * library uninitialized. */
static bool get_world_group(const void *session, word *group)
{
    int initialized = 0;
    if (session)
        return mpi.Group_from_session_pset &&
               mpi.Group_from_session_pset(handle_at(session, 0), "mpi://WORLD", group) == 0;
    return mpi.Initialized(&initialized) == 0 && initialized &&
           mpi.Comm_group(abi.comm_world, group) == 0;
}

/* A recording of one rank that has begun cannot become that of a larger run. False if there is
 * none. */
static bool end_recording_without_mpi(void)
{
    if (!recorder.without_mpi)
        return false;
    recorder_warn("MPI was started after a recording had begun without it, which ends here; start "
                  "the program through mpirun, or record with --no-threads");
    recorder_note(JOURNAL_DAMAGE, "the recording ends where the program started MPI");
    recorder_finish();
    return true;
}

static bool start(const struct call *call, const void *session, struct clock_reference begin)
{
    struct error error;
    word group = 0, parent = 0;
    int rank = 0, size = 0, level = 0;
    bool is_known = library_identify(call->next, &error) &&
                    (get_world_group(session, &group) ||
                     FAIL(&error,
                          "%s did not start the MPI library; is a serial stand-in linked "
                          "before it?",
                          call->function->name + 1));
    unrecorded_note_start(is_known ? NULL : error.text);
    if (!is_known) {
        end_recording_without_mpi();
        return false;
    }
    if (!session) {
        mpi.Comm_get_parent(&parent);
        mpi.Query_thread(&level);
    }
    mpi.Group_rank(group, &rank);
    mpi.Group_size(group, &size);
    calls_overlap = session || level == abi.thread_multiple;
    bool is_spawned = !session && parent != abi.comm_null;
    if (recorder.without_mpi && size == 1 && !is_spawned &&
        this_thread.self == recorder.main_thread && LOAD(recorder.active)) {
        recorder_go_on_with_mpi();
    } else if (end_recording_without_mpi() ||
               !recorder_start((uint32_t)rank, (uint32_t)size, is_spawned, begin)) {
        mpi.Group_free(&group);
        return false;
    }
    if (rank == 0)
        recorder_note(JOURNAL_MPI_LIBRARY, "%s", library_name());
    comms_start(group, rank, size);
    return true;
}

static bool restart(const void *session)
{
    word group = 0;
    if (!get_world_group(session, &group)) {
        recorder_note(JOURNAL_DAMAGE, "the recording ends where MPI was started again");
        recorder_finish();
        return false;
    }
    calls_overlap = true;
    comms_restart(group);
    recorder_pause(false);
    return true;
}

/* Case is ignored, to find the Fortran name too. */
static bool is_session_init(void *unused UNUSED, const struct import *import)
{
    return strncasecmp(import->name, "MPI_Session_init", strlen("MPI_Session_init")) == 0;
}

static bool starts_sessions(void *unused, const struct module *module)
{
    return !module_is_of_mpi(module) && imports_visit(module, is_session_init, unused);
}

static void end_initialization(void)
{
    if (pthread_mutex_lock(&lock) != 0)
        return;
    bool was_inside = this_thread.inside;
    this_thread.inside = true;
    if (--open_initializations == 0 && phase == RECORDING) {
        phase = may_restart ? PAUSED : AFTER;
        if (may_restart)
            recorder_pause(true);
        else
            recorder_finish();
        comms_stop();
    }
    pthread_mutex_unlock(&lock);
    this_thread.inside = was_inside;
}

static bool begin_finalize_call(struct call *call)
{
    this_thread.inside = true;
    return call_begin(call, clock_ticks(), LOAD(open_initializations) == 1 ? TRAIT_FINALIZE : 0);
}

/* If a session may follow MPI_Finalize, the recording only pauses. That call is then recorded from
 * on_last_attribute, when the calls that libraries make within it are over, to its return. */
static struct call *pending_finalize;
static bool world_is_open;

static int copy_nothing(word comm UNUSED, int key UNUSED, void *extra UNUSED, void *value UNUSED,
                        void *copy UNUSED, int *copied)
{
    return *copied = 0;
}

static int on_last_attribute(word comm UNUSED, int key UNUSED, void *value UNUSED,
                             void *extra UNUSED)
{
    if (pending_finalize)
        begin_finalize_call(pending_finalize);
    if (world_is_open)
        end_initialization();
    world_is_open = false;
    return 0;
}

/* MPI_Finalize first deletes the attributes of MPI_COMM_SELF, newest first, and libraries make real
 * calls from there. Ours is the oldest, so the journal is sealed after those calls, and still
 * before any rank can exit and have the launcher kill the others. */
static void arrange_finish(void)
{
    int key;
    world_is_open = true;
    if (mpi.Comm_create_keyval(copy_nothing, on_last_attribute, &key, NULL) == 0)
        mpi.Comm_set_attr(abi.comm_self, key, NULL);
}

int on_init(struct call *call)
{
    bool is_session = call->function->variant == INIT_SESSION;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (this_thread.inside)
        return call_forward(call);
    this_thread.inside = true;
    STORE(recorder.has_met_mpi, true);
    if (!recorder.without_mpi)
        pthread_once(&once, clock_choose);
    struct clock_reference begin = clock_take_reference();
    int result = call_forward(call), saved_errno = errno;
    pthread_mutex_lock(&lock);
    const void *session = is_session ? pointer_at(call, 2) : NULL;
    if (result == 0 && phase == AFTER && recorder.rank == 0)
        recorder_warn(
            "a plug-in started MPI again after MPI_Finalize; only its first use is recorded");
    if (result == 0 && phase == RECORDING && is_session)
        calls_overlap = true;
    else if (result == 0 && phase == PAUSED)
        phase = restart(session) ? RECORDING : GIVEN_UP;
    else if (result == 0 && phase != RECORDING)
        phase = phase == BEFORE && start(call, session, begin) ? RECORDING : GIVEN_UP;
    if (result == 0 && phase == RECORDING) {
        may_restart |= is_session;
        open_initializations++;
        if (!is_session)
            arrange_finish();
        const struct known_comm *world =
            is_session ? NULL : comms_find(HANDLE_COMM, abi.comm_world);
        if (call_begin(call, begin.ticks, TRAIT_INIT)) {
            comm_record(call, world, COLLECTIVE_INIT);
            thread_leave(call->thread);
        }
        recorder_heartbeat();
    }
    pthread_mutex_unlock(&lock);
    this_thread.inside = false;
    errno = saved_errno;
    return result;
}

int on_finalize(struct call *call)
{
    if (finalizing || !LOAD(recorder.active))
        return call_forward(call);
    finalizing = true;
    bool interrupts = this_thread.inside;
    /* The interrupted call's record is in an unknown state, and is left as it is. */
    if (interrupts)
        recorder_note(JOURNAL_DAMAGE,
                      "MPI_Finalize was called by a signal or error handler, or after "
                      "one had jumped out of a call; the rank's events end in that call");
    may_restart |= mpi.Group_from_session_pset && modules_visit(starts_sessions, NULL);
    bool is_pending = may_restart && !interrupts;
    pending_finalize = is_pending ? call : NULL;
    /* Usually MPI_Finalize is recorded without length, as the journal is sealed early within it. */
    if (!is_pending && !interrupts && begin_finalize_call(call))
        thread_leave(call->thread);
    this_thread.inside = interrupts;
    int result = call_forward(call);
    if (is_pending && call->thread)
        thread_leave(call->thread);
    pending_finalize = NULL;
    this_thread.inside = interrupts;
    /* If on_last_attribute was never called, finish here, without comms_stop: MPI has ended. */
    if (world_is_open && LOAD(open_initializations) == 1)
        recorder_finish();
    return result;
}

int on_session_finalize(struct call *call)
{
    if (this_thread.inside || !LOAD(recorder.active))
        return call_forward(call);
    bool is_recorded = begin_finalize_call(call);
    end_initialization();
    int result = call_forward(call);
    if (is_recorded)
        thread_leave(call->thread);
    this_thread.inside = false;
    return result;
}

int on_abort(struct call *call)
{
    recorder_heartbeat();
    SOURCES_CALL(before_abort);
    return call_forward(call);
}

/* (level, ...). The standard's meaning is 0 for off, 1 for on and 2 for a flush. Some tools read
 * (1, "name") and (-1, "name") as a region, but only the user can know that the name is there. */
int on_pcontrol(struct call *call)
{
    int level = int_at(call, 0);
    bool ours = !this_thread.inside && LOAD(recorder.active);
    if (ours && recorder.settings.pcontrol == PCONTROL_REGIONS && (level == 1 || level == -1))
        poptrace_region_v1(pointer_at(call, 1), level == 1);
    if (ours && recorder.settings.pcontrol == PCONTROL_SWITCH && level == 2)
        recorder_heartbeat();
    int result = call_record(call, on_plain);
    if (ours && recorder.settings.pcontrol == PCONTROL_SWITCH && (level == 0 || level == 1))
        recorder_switch(level == 1);
    return result;
}
