"""The ways in which people start a recording, and what else may live in the process."""
import os
import re
import shlex
from pathlib import Path

import pytest

from support import require
from support.checks import assert_complete_recording, assert_one_warning, assert_refused, assert_scalasca_opens, assert_warns
from support.mpi import preload
from support.tools import POPTRACE, analyze, call_counts, converted, info, run, succeed


@pytest.fixture
def program(mpi):
    return mpi.build("process.c")


def record_around(*command, options=()):
    return run(POPTRACE, "record", "-o", "trace", *options, "--", *command)


def test_around_the_launcher(mpi, program):
    done = record_around(*mpi.launcher(2), program, "plain")
    assert done.stderr == ""
    assert done.returncode == 0
    assert sorted(done.stdout.splitlines()) == ["rank 0: got 1", "rank 1: got 0"]
    assert_complete_recording(messages=2)
    ranks = info("trace")["per_rank"]
    assert {rank["node"] for rank in ranks} == {os.uname().nodename}
    assert re.match(r"\d+", ranks[1]["binding"])


def test_scalasca_finds_the_program(mpi, program):
    mpi.record(2, program, "plain")
    assert_scalasca_opens("trace/traces.otf2", program)
    assert_scalasca_opens(converted("trace", "copy.otf2"), program)


def test_preloaded_by_hand_into_a_shell_script_with_bind_now(mpi, program):
    Path("job.sh").write_text(f"echo start | cat\n{program} plain\n")
    done = succeed(*mpi.launcher(2), "env", f"LD_PRELOAD={preload()}", "LD_BIND_NOW=1", "POPTRACE_OUTPUT=trace", "sh", "job.sh")
    assert done.stdout.count("start") == 2
    assert done.stderr == ""
    assert_complete_recording(messages=2)


def test_fork_system_and_popen(mpi, program):
    mpi.record_unharmed(2, program, "children")
    assert_complete_recording(messages=4)


def test_calls_from_within_finalize(mpi, program):
    mpi.record_unharmed(2, program, "callback")
    assert_complete_recording(messages=2)


@pytest.mark.parametrize("order", ["{ours}:{other}", "{other}:{ours}"], ids=["behind", "before"])
def test_a_second_tool_sees_the_calls_too(mpi, order):
    libraries = order.format(ours=preload(), other=mpi.build("other_tool.c", "-shared", "-fPIC"))
    done = succeed(*mpi.launcher(2), "env", f"LD_PRELOAD={libraries}", "POPTRACE_OUTPUT=trace", mpi.build("volume.c"), "computing")
    assert done.stdout.count("the other tool saw 20 barriers") == 2
    assert call_counts("trace") == {"MPI_Init_thread": 2, "MPI_Barrier": 40, "MPI_Finalize": 2}


def test_only_some_ranks_recorded(mpi, program):
    done = succeed(*mpi.record_command(2, program, "plain"), ":", "-n", 1, program, "plain")
    assert sorted(done.stdout.splitlines()) == ["rank 0: got 2", "rank 1: got 0", "rank 2: got 1"]
    metrics = analyze("trace")
    assert not metrics["complete"]
    assert_warns(metrics, "2 of the 3 ranks")


@pytest.mark.parametrize("options", [[], ["--defer"]], ids=["archive", "journals"])
def test_an_older_run_with_fewer_ranks_stays(mpi, program, options):
    mpi.record(2, program, "plain", options=options)
    assert_one_warning(mpi.record(3, program, "plain"), "trace.2")
    assert analyze("trace")["messages"] == 2
    assert_complete_recording("trace.2", messages=3)


def test_force_replaces_the_trace_alone(mpi, program):
    mpi.record(3, program, "plain")
    Path("trace/notes").touch()
    assert record_around(*mpi.launcher(2), program, "plain", options=["--force"]).stderr == ""
    assert os.path.exists("trace/notes")
    os.remove("trace/notes")
    assert_complete_recording(messages=2)


def test_two_launches_under_one_record(mpi, program):
    launch = shlex.join([*mpi.launcher(2), program, "plain"])
    assert record_around("sh", "-c", f"{launch} && {launch}").returncode == 0
    assert_complete_recording("trace", messages=2)
    assert_complete_recording("trace.2", messages=2)


def test_spawned_ranks_get_a_trace_of_their_own(mpi, program):
    launch = [*mpi.launcher(2), program, "spawn"]
    bare = require.success(launch, f"{mpi.name} cannot spawn here, even without the recorder")
    done = record_around(*launch)
    assert done.returncode == 0
    assert sorted(done.stdout.splitlines()) == sorted(bare.stdout.splitlines())
    assert_warns(assert_complete_recording(messages=2), "outside MPI_COMM_WORLD")
    assert analyze("trace")["ranks"] == 2
    assert analyze("trace.2")["ranks"] == 1


def test_the_status_of_a_rank_comes_through_within_the_launcher(mpi, program):
    mpi.record_unharmed(2, program, "failing", status=3)
    assert_complete_recording(messages=2)


def test_the_status_of_a_rank_comes_through_around_the_launcher(mpi, program):
    assert record_around(*mpi.launcher(2), program, "failing").returncode == 3


def test_a_failing_command_without_mpi():
    done = record_around("sh", "-c", "echo hello; exit 4")
    assert done.returncode == 4
    assert done.stdout == "hello\n"
    assert_one_warning(done, "the command failed, and no process was seen to start MPI")
    assert not os.path.exists("trace")


def test_ranks_without_mpi(mpi):
    done = mpi.record(2, "echo", "hello")
    assert "hello" in done.stdout
    assert_one_warning(done, "never started MPI")
    assert not os.path.exists("trace")


def test_a_folder_of_the_user_stays_when_nothing_is_recorded(mpi):
    os.mkdir("mine")
    mpi.record(1, "true", folder="mine")
    assert os.path.isdir("mine")


def test_a_command_that_is_not_found_has_the_status_that_a_shell_gives():
    assert record_around("no-such-program").returncode == 127


def test_a_wrong_option_starts_nothing():
    assert_refused(["record", "--max-size", "much", "--", "echo", "ran"], "--max-size", "much", status=2)


def test_record_needs_a_command():
    assert_refused(["record", "-o", "trace"], "needs a command", status=2)
