"""Each write, rename and allocation of recording, finishing and converting fails in turn.

These operations are the same whatever the MPI library, and a sweep runs a command for each of them. So one sweep of recording and one of
finishing meet both libraries, and the others take any_mpi.
"""
import enum
import itertools
import json
import os
import shutil
import signal
import struct
from pathlib import Path

import pytest

from support import require, tools
from support.checks import assert_complete_recording, assert_one_warning, pick
from support.mpi import PROGRAMS, compile_once
from support.tools import POPTRACE, analyze, converted, poptrace, random_trace, run, scripted_trace, succeed, warnings_in


class Operation(enum.IntEnum):
    """As in faults.c."""
    WRITE = 0
    RENAME = 1
    ALLOCATION = 2


WRITE, RENAME, ALLOCATION = Operation
OUTPUTS = ["out.poppack", "out.otf2", "out.prv", "out.prv.gz", "out.json"]
# So many steps fill a tail of the journal.
RECORDED_STEPS = 15000
# The events of so many steps do not fit in the buffer of libotf2, which then writes them in parts.
MANY_STEPS = 100000


def name_of(value):
    return value.name.lower() if isinstance(value, Operation) else None


def require_own_malloc(kind):
    if kind is ALLOCATION:
        require.no_sanitizer("a sanitizer takes the place of malloc in poptrace's programs")


def in_turn(kind, command, given=None, lasting=False, kills=False):
    """Yields the finished command with its first operation of that kind failing, then its second, and so on.

    Each run has a new folder, `work`, with a copy of `given` as work/trace. With `lasting` all later operations fail too, and with
    `kills` the process dies instead.
    """
    plan, layout = Path("plan").resolve(), struct.Struct("5Q")
    settings = {"LD_PRELOAD": compile_once("cc", PROGRAMS / "faults.c", "-shared", "-fPIC"), "FAULT_PLAN": plan}
    for number in itertools.count(1):
        shutil.rmtree("work", ignore_errors=True)
        os.mkdir("work")
        if given:
            shutil.copytree(given, "work/trace", symlinks=True)
        plan.write_bytes(layout.pack(kind, number, 1 << 60 if lasting else number, kills, 0))
        done = run(*command, cwd="work", env=settings)
        *_, operations = layout.unpack(plan.read_bytes())
        if operations < number:
            assert number > 1, "nothing was made to fail"
            return
        # pytest shows what was printed if the test fails, and its last line is then the case.
        print(f"{kind.name} {number}: status {done.returncode}: {done.stderr[-300:].strip()}")
        yield done


def metrics_of(trace):
    return pick(analyze("--no-findings", trace), (*tools.FACTORS, "complete", "messages"))


def assert_recording_survives(mpi, kind, *options, lasting=False):
    command = [POPTRACE, "record", "-o", "trace", *options, "--", mpi.build("volume.c"), "busy", RECORDED_STEPS]
    for done in in_turn(kind, command, lasting=lasting):
        assert done.returncode == 0
        assert done.stdout == f"rank 0: sum {RECORDED_STEPS}\n"
        assert len(warnings_in(done)) <= 1
        assert_no_silent_loss(done)


def assert_no_silent_loss(recording):
    """A trace that lacks messages is marked incomplete, and a recording that leaves no trace to mark has given a warning."""
    analysis = run(POPTRACE, "analyze", "--no-findings", "--format", "json", "work/trace")
    if analysis.returncode == 0:
        metrics = json.loads(analysis.stdout)["runs"][0]
        is_summary = metrics["messages"] is None
        messages = tools.call_counts("work/trace").get("MPI_Sendrecv") if is_summary else metrics["messages"]
        assert messages == RECORDED_STEPS or not metrics["complete"]
    else:
        assert analysis.returncode == 1, analysis.stderr
        assert_one_warning(recording)


def test_finishing_the_streams_of_devices_is_undone_and_done_again():
    given = Path(tools.fabricated_journals("given", 2, 3, "devices")).resolve()
    for done in in_turn(RENAME, [POPTRACE, "recover", "trace"], given):
        if done.returncode != 0:
            assert os.listdir("work/trace") == ["journal"]
        assert analyze("--no-findings", "work/trace")["device_load_balance"] == 5 / 8


def test_writes_of_recording(mpi):
    assert_recording_survives(mpi, WRITE)


def test_a_disk_that_stays_full_during_recording(any_mpi):
    assert_recording_survives(any_mpi, WRITE, lasting=True)


def test_writes_of_recording_into_an_unmapped_journal(any_mpi):
    assert_recording_survives(any_mpi, WRITE, "--defer", "--journal", "write")


@pytest.mark.parametrize("option", ["--compact", "--summary"])
def test_writes_of_recording_without_an_archive(any_mpi, option):
    assert_recording_survives(any_mpi, WRITE, option)


def test_allocations_of_recording(any_mpi):
    assert_recording_survives(any_mpi, ALLOCATION, "--defer")


def record_journals(mpi, folder, steps):
    """Returns the metrics that a finished copy has."""
    # A short run has a sample only by chance. Looking up its lines can take 10,000 more allocations, each of which would be tried.
    sampling = [] if steps == MANY_STEPS else ["--sample", "off"]
    mpi.record(2, mpi.build("volume.c"), "busy", steps, options=["--defer", *sampling], folder=folder)
    finished = shutil.copytree(folder, f"{folder}-finished", symlinks=True)
    metrics = metrics_of(finished)
    assert metrics["complete"]
    assert metrics["messages"] == 2 * steps
    return metrics


def assert_finished_or_untouched(done, expected):
    """Either way the folder still gives the metrics of the whole run."""
    if os.path.exists("work/trace/traces.otf2"):
        # What fails after the archive is in place, such as removing the journals, may be reported.
        assert done.returncode in (0, 1)
    else:
        assert done.returncode == 1
        assert_one_warning(done)
        assert os.listdir("work/trace") == ["journal"]
    assert metrics_of("work/trace") == expected


RECOVER = [POPTRACE, "recover", "--jobs", 1, "trace"]


def test_renames_of_finishing(mpi):
    expected = record_journals(mpi, "given", 10)
    for done in in_turn(RENAME, RECOVER, "given"):
        assert_finished_or_untouched(done, expected)


def test_allocations_of_finishing(any_mpi):
    require_own_malloc(ALLOCATION)
    expected = record_journals(any_mpi, "given", 10)
    for done in in_turn(ALLOCATION, RECOVER, "given"):
        assert_finished_or_untouched(done, expected)


@pytest.fixture(scope="module")
def long_journals(any_mpi, module_folder):
    """Their folder, and the metrics that they give."""
    return module_folder / "long", record_journals(any_mpi, module_folder / "long", MANY_STEPS)


@pytest.mark.parametrize("lasting", [False, True], ids=["once", "lasting"])
def test_writes_of_finishing_an_archive_past_the_buffer_of_libotf2(long_journals, lasting):
    folder, expected = long_journals
    for done in in_turn(WRITE, RECOVER, folder, lasting=lasting):
        assert_finished_or_untouched(done, expected)


@pytest.mark.parametrize("kind", Operation, ids=name_of)
def test_the_last_rank_finishing_the_archive(any_mpi, kind):
    """A rank starts this program with an empty environment, so here it is started by hand."""
    require_own_malloc(kind)
    expected = record_journals(any_mpi, "given", 10)
    finish_rank = [tools.BUILD / "poptrace-record", "--finish-rank"]
    succeed(*finish_rank, "given", 0)
    for done in in_turn(kind, [*finish_rank, "trace", 1], "given"):
        assert_finished_or_untouched(done, expected)


def assert_recovery_can_be_killed(kind, folder, steps, most=None):
    for done in itertools.islice(in_turn(kind, [POPTRACE, "recover", "trace"], folder, kills=True), most):
        assert done.returncode == -signal.SIGKILL
        poptrace("recover", "work/trace")
        assert_complete_recording("work/trace", messages=2 * steps)


@pytest.mark.parametrize("kind", [WRITE, RENAME], ids=name_of)
def test_recovery_can_be_killed_and_run_again(mpi, kind):
    record_journals(mpi, "given", 10)
    assert_recovery_can_be_killed(kind, "given", 10)


@pytest.fixture
def source():
    return random_trace("random", 1, 12)


@pytest.mark.parametrize("kind, given, output", [
    *((kind, "in.poppack", output) for kind in (WRITE, RENAME) for output in OUTPUTS),
    *((ALLOCATION, "in.poppack", output) for output in ("out.otf2", "out.prv.gz", "out.json")),
    (ALLOCATION, "in.otf2", "out.poppack"),
    (ALLOCATION, "in.prv", "out.poppack")], ids=name_of)
def test_converting_writes_all_or_nothing(source, kind, given, output):
    require_own_malloc(kind)
    expected = metrics_of(converted(source, given))
    for done in in_turn(kind, [POPTRACE, "convert", "--jobs", 1, f"../{given}", "-o", output]):
        if done.returncode == 0:
            assert warnings_in(done) == []
            assert [name for name in os.listdir("work") if name.startswith(".")] == []
            if output.endswith(".json"):
                assert "traceEvents" in json.loads(Path("work", output).read_text())
            else:
                assert metrics_of(f"work/{output}") == expected
        else:
            assert done.returncode == 1
            assert_one_warning(done)
            assert os.listdir("work") == []


@pytest.mark.parametrize("name", ["run.otf2", "run.prv"])
def test_a_failed_replacement_leaves_the_old_trace(source, name):
    old = metrics_of(converted(scripted_trace("old", tools.SMALL_RUN), f"given/{name}"))
    new = metrics_of(source)
    for done in in_turn(RENAME, [POPTRACE, "convert", "--force", f"../{source}", "-o", f"trace/{name}"], "given"):
        assert metrics_of(f"work/trace/{name}") == (new if done.returncode == 0 else old)
