"""What is left when a job dies, hangs, or loses its folder."""
import ctypes
import fcntl
import itertools
import os
import re
import select
import shutil
import signal
import struct
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from support.checks import assert_complete_recording, assert_one_warning, assert_refused, assert_valid_archive, assert_warns
from support.reports import WITHOUT_GNUPLOT, opening_of, report
from support.tools import POPTRACE, TIMEOUT_S, analyze, info, poptrace, succeed, wait_until

# In struct journal_header. A live rank counts a heartbeat every quarter of a second.
HEARTBEAT_OFFSET, HOST_OFFSET = 32, 88

# The ranks of the scenario `dying` exchange this many messages before anything happens to them.
MESSAGES = 200


def wait_for_ranks(job):
    """Returns the process ids of the scenario `dying`, once both ranks have exchanged their messages."""
    files = [Path(f"ready.{rank}") for rank in range(2)]
    wait_until(lambda: all(file.exists() and file.read_text() for file in files), while_running=job)
    return [int(file.read_text()) for file in files]


def last_calls():
    return [rank["last_call"] for rank in info("trace")["per_rank"]]


@pytest.fixture
def start_dying(mpi, start):
    """A function that starts the scenario `dying`, and returns its launcher once rank 0 waits for a message."""
    def start_job(how, *options):
        job = start(*mpi.record_command(2, mpi.build("process.c"), "dying", how, options=options))
        wait_for_ranks(job)
        wait_until(lambda: last_calls()[0].startswith("in MPI_Recv"), while_running=job)
        return job
    return start_job


def release(job):
    """Lets rank 1 do what it was started for, and returns the job's status."""
    Path("go").touch()
    return job.wait(TIMEOUT_S)


def assert_last_calls(of_rank_1):
    first, second = last_calls()
    assert re.match(r"in MPI_Recv at dying \(process.c:\d+\)", first)
    assert of_rank_1 in second


def assert_recovered(last_call_of_rank_1):
    assert poptrace("recover", "trace").stdout == "trace/traces.otf2\n"
    assert_valid_archive("trace/traces.otf2")
    metrics = analyze("trace")
    assert not metrics["complete"]
    assert metrics["messages"] == MESSAGES
    assert_warns(metrics, "did not finish")
    assert_last_calls(last_call_of_rank_1)
    opening = opening_of(report("trace", env=WITHOUT_GNUPLOT))
    assert "did not finish" in opening and "The whole run" not in opening and "poptrace info" not in opening
    return metrics


def heartbeats(rank):
    with open(f"trace/journal/{rank}.journal", "rb") as journal:
        return struct.unpack("Q", os.pread(journal.fileno(), 8, HEARTBEAT_OFFSET))[0]


def send_signal(processes, number):
    """The launcher may have ended one of them already, on seeing the other die."""
    for process in processes:
        with suppress(ProcessLookupError):
            os.kill(process, number)


@pytest.mark.parametrize("number, options", [
    pytest.param(signal.SIGKILL, [], id="SIGKILL"),
    pytest.param(signal.SIGKILL, ["--journal", "write"], id="SIGKILL-unmapped-journal"),
    pytest.param(signal.SIGTERM, [], id="SIGTERM")])
def test_a_hanging_job_that_is_killed_lasts_until_its_last_heartbeat(start_dying, number, options):
    job = start_dying("hang", *options)
    ranks = wait_for_ranks(job)
    over_a_second_later = max(heartbeats(0), heartbeats(1)) + 6
    wait_until(lambda: min(heartbeats(0), heartbeats(1)) >= over_a_second_later, while_running=job)
    # Stopped first, so that neither rank sees the other die.
    for sent in signal.SIGSTOP, number, signal.SIGCONT:
        send_signal(ranks, sent)
    job.wait(TIMEOUT_S)
    assert assert_recovered("in MPI_Barrier")["runtime_s"] > 1


@pytest.mark.parametrize("how, last_call", [
    ("abort", "in MPI_Abort"), ("crash", "outside MPI, after MPI_Sendrecv"), ("exit", "outside MPI, after MPI_Sendrecv")])
def test_a_rank_that_ends_without_finalize(start_dying, how, last_call):
    release(start_dying(how))
    assert_recovered(last_call)


@pytest.fixture
def crashed(start_dying):
    """Leaves the journals of a job that crashed in `trace`."""
    release(start_dying("crash"))


@contextmanager
def watching(path):
    """Gives a function that says how often the file has been opened since."""
    in_close, in_open, libc = 0x18, 0x20, ctypes.CDLL(None)
    with open(libc.inotify_init1(os.O_CLOEXEC), "rb", buffering=0) as watcher:
        # Without the closes between them, inotify would merge the opens.
        assert libc.inotify_add_watch(watcher.fileno(), os.fsencode(path), in_open | in_close) >= 0
        masks = []

        def times_opened():
            if select.select([watcher], [], [], 0)[0]:
                masks.extend(mask for _, mask, _, _ in struct.iter_unpack("iIII", watcher.read(4096)))
            return masks.count(in_open)
        yield times_opened


@pytest.mark.parametrize("held, folders", [
    pytest.param("0.journal", ["trace"], id="dying-rank"),
    pytest.param("lock", ["trace"], id="other-recovery"),
    pytest.param("0.journal", ["other", "trace"], id="dying-rank-of-a-joined-folder")])
def test_recovery_waits_for_a_process_that_outlives_the_launcher(crashed, start, held, folders):
    if "other" in folders:
        os.renames("trace/journal/1.journal", "other/journal/1.journal")
    with open(f"trace/journal/{held}", "a") as file, watching(file.name) as times_opened:
        fcntl.flock(file, fcntl.LOCK_EX)
        recovery = start(POPTRACE, "recover", *folders)
        # It looks at the file once or twice in each attempt.
        wait_until(lambda: times_opened() >= 5, while_running=recovery)
    assert recovery.wait(TIMEOUT_S) == 0
    assert analyze(folders[0])["messages"] == MESSAGES


def write_into_header(rank, offset, data):
    with open(f"trace/journal/{rank}.journal", "r+b") as journal:
        os.pwrite(journal.fileno(), data, offset)


def test_a_silent_rank_on_another_node_is_taken_for_dead_and_its_journal_is_kept(crashed):
    write_into_header(1, HOST_OFFSET, b"another-node\0")
    assert poptrace("recover", "trace").stdout == "trace/traces.otf2\n"
    assert analyze("trace")["messages"] == MESSAGES
    assert os.path.exists("trace/journal/1.journal")


def test_a_rank_on_another_node_whose_heart_beats_is_left_alone(crashed, start):
    write_into_header(1, HOST_OFFSET, b"another-node\0")
    recovery = start(POPTRACE, "recover", "trace", stderr=subprocess.PIPE)
    counts = itertools.count(1000, 2)

    def beat_and_see_if_recovery_ended():
        write_into_header(1, HEARTBEAT_OFFSET, struct.pack("Q", next(counts)))
        return recovery.poll() is not None
    wait_until(beat_and_see_if_recovery_ended)
    assert "still running" in recovery.stderr.read()
    assert os.listdir("trace") == ["journal"]


def test_a_running_job_is_read_and_left_alone(start_dying):
    job = start_dying("pause")
    assert_last_calls("outside MPI")
    assert_warns(analyze("trace"), "still running")
    assert_refused(["recover", "trace"], "still running")
    assert os.listdir("trace") == ["journal"]
    assert release(job) == 0
    assert_complete_recording(messages=MESSAGES + 1)


@pytest.fixture
def journals(mpi):
    """Leaves the journals of a whole run of two ranks in `trace`."""
    mpi.record(2, mpi.build("volume.c"), "busy", 50000, options=["--defer"])


def test_a_journal_of_another_run_is_kept(journals):
    shutil.copy("trace/journal/1.journal", "trace/journal/2.journal")
    assert "another run" in poptrace("recover", "trace").stderr
    assert os.path.exists("trace/journal/2.journal")


def test_a_second_recovery_with_fewer_journals_does_not_spoil_the_archive(journals):
    journal, events = Path("trace/journal/1.journal"), Path("trace/traces/1.evt")
    os.truncate(journal, journal.stat().st_size // 2)
    assert poptrace("recover", "trace").stderr.count("cut short or damaged") == 1
    written = events.read_bytes()
    journal.unlink()
    assert_refused(["recover", "trace"], "rank 1 are written already")
    assert events.read_bytes() == written
    os.remove("trace/journal/0.journal")
    assert poptrace("recover", "trace").stdout == "trace/traces.otf2\n"


def test_node_local_folders_are_joined(mpi):
    program = [mpi.build("process.c"), "plain"]
    succeed(*mpi.record_command(1, *program, folder="one"), ":", "-n", 2, POPTRACE, "record", "-o", "two", "--", *program)
    # What an interrupted copy left.
    Path("one/journal/2.journal").write_bytes(Path("two/journal/2.journal").read_bytes()[:100])
    poptrace("recover", "one", "two")
    assert_complete_recording("one", messages=3)


def finish(job):
    """Like tools.succeed, for a job of the scenario `dying pause` whose standard error is a pipe."""
    Path("go").touch()
    _, stderr = job.communicate(timeout=TIMEOUT_S)
    assert job.returncode == 0, stderr
    return subprocess.CompletedProcess(job.args, job.returncode, None, stderr)


def test_a_folder_that_is_moved_during_the_run(mpi, start):
    job = start(POPTRACE, "record", "-o", "trace", "--", *mpi.launcher(2), mpi.build("process.c"), "dying", "pause", stderr=subprocess.PIPE)
    wait_for_ranks(job)
    os.rename("trace", "moved")
    assert re.fullmatch(r".*was moved during the run, and the trace is in .*/moved\n", finish(job).stderr)
    assert_complete_recording("moved", messages=MESSAGES + 1)


def test_a_folder_that_is_removed_during_the_run(mpi, start):
    job = start(*mpi.record_command(2, mpi.build("process.c"), "dying", "pause"), stderr=subprocess.PIPE)
    wait_for_ranks(job)
    shutil.rmtree("trace")
    assert_one_warning(finish(job))
