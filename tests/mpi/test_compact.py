"""`record --compact` and `--summary`. What the journal holds is the same for every MPI library, so most tests take one."""
import json
import os
import shutil
import signal
import time
from pathlib import Path

import pytest

from support import require, system_calls
from support.checks import assert_refused, assert_warns, pick
from support.tools import (POPTRACE, TIMEOUT_S, analyze, call_counts, document, fabricated_journals, info, poptrace, succeed, wait_until,
                           warnings_in)


def lines_of_sites(trace):
    return sorted(site["site"].split(":")[0] for site in info(trace)["sites"])


@pytest.mark.parametrize("around", [False, True], ids=["inside-the-launcher", "around-it"])
def test_a_compact_trace_has_source_lines_without_its_program(mpi, around):
    shutil.copy(mpi.build("process.c"), "app")
    done = (poptrace("record", "--compact", "-o", "trace", "--", *mpi.launcher(2), "./app", "plain") if around
            else mpi.record(2, "./app", "plain", options=["--compact"]))
    assert warnings_in(done) == []
    assert os.listdir("trace") == ["journal"]
    os.remove("app")
    shutil.copytree("trace", "copy")  # it follows links, as scp does
    assert lines_of_sites("copy") == ["ring (scenario.h"] + ["run_scenario (scenario.h"] * 2
    assert pick(analyze("trace"), ["complete", "messages", "unmatched_messages"]) == {
        "complete": True, "messages": 2, "unmatched_messages": 0}


def test_recover_stores_the_lines_that_a_compact_trace_lacks(any_mpi):
    shutil.copy(any_mpi.build("process.c"), "app")
    any_mpi.record(2, "./app", "plain", env={"POPTRACE_COMPACT": 1})
    for file in Path("trace/journal").glob("*.lines"):
        file.unlink()
    os.rename("app", "elsewhere")
    assert_warns(analyze("trace"), "no source lines", "poptrace recover")
    os.rename("elsewhere", "app")
    assert poptrace("recover", "trace").stdout == "trace\n"
    os.remove("app")
    assert "ring (scenario.h" in lines_of_sites("trace")
    assert os.listdir("trace") == ["journal"]


@pytest.mark.parametrize("ranks", [2, 8])
def test_a_rank_of_a_compact_run_makes_at_most_twelve_path_operations(any_mpi, ranks):
    require.success(["strace", "-f", "true"], "strace does not work here")
    require.no_sanitizer("LeakSanitizer cannot run under strace")
    command = any_mpi.record_command(ranks, any_mpi.build("process.c"), "plain", options=["--compact"])
    assert ranks <= len(system_calls.path_operations(command, "trace")) <= 12 * ranks


def test_ranks_share_the_work_of_replacing_a_compact_trace(any_mpi):
    require.success(["strace", "-f", "true"], "strace does not work here")
    require.no_sanitizer("LeakSanitizer cannot run under strace")
    old_ranks = 500
    fabricated_journals("trace", old_ranks, 1, "compact")
    command = any_mpi.record_command(6, any_mpi.build("process.c"), "plain", options=["--compact", "--force"])
    assert old_ranks <= [call.name for call in system_calls.path_operations(command, "trace")].count("openat") < 2 * old_ranks
    assert pick(analyze("trace"), ["complete", "ranks"]) == {"complete": True, "ranks": 6}


def start_hanging(mpi, start, options):
    """Returns the job when both ranks have written their process ids."""
    job = start(*mpi.record_command(2, mpi.build("process.c"), "dying", "hang", options=options))
    files = [Path(f"ready.{rank}") for rank in range(2)]
    wait_until(lambda: all(file.exists() and file.read_text() for file in files), while_running=job)
    return job


def kill_and_wait(job):
    os.kill(int(Path("ready.0").read_text()), signal.SIGKILL)
    job.wait(TIMEOUT_S)
    wait_until(lambda: not any("still running" in line for line in analyze("trace")["warnings"]))


@pytest.mark.parametrize("options", [["--compact"], ["--compact", "--journal", "write"], ["--summary"]], ids=" ".join)
def test_a_killed_run_keeps_its_calls(any_mpi, start, options):
    job = start_hanging(any_mpi, start, options)
    wait_until(lambda: [(rank["last_call"] or "")[:11] for rank in info("trace")["per_rank"]] == ["in MPI_Recv", "in MPI_Barr"],
               while_running=job)
    kill_and_wait(job)
    assert_warns(analyze("trace"), "did not finish")
    assert call_counts("trace")["MPI_Sendrecv"] == 200
    assert os.listdir("trace") == ["journal"]


def test_the_retry_of_a_killed_summary_is_not_taken_for_a_second_job(any_mpi, start):
    """A summary may be silent for seconds, so only its free lock shows so soon that the first run has died."""
    options = ["--summary", "--run-id", "same"]
    job = start_hanging(any_mpi, start, options)
    kill_and_wait(job)
    two_heartbeats_later = time.time() + 0.5
    wait_until(lambda: time.time() > two_heartbeats_later)
    any_mpi.record(2, any_mpi.build("process.c"), "plain", options=options)
    assert analyze("trace.2")["complete"]


def test_a_summary_doubts_ranks_that_shared_a_core(any_mpi):
    one_core = ["taskset", "-c", min(os.sched_getaffinity(0))]
    succeed(*any_mpi.launcher(2), *one_core, POPTRACE, "record", "--summary", "-o", "trace", "--", any_mpi.build("process.c"), "plain")
    assert any("2 ranks shared 1 core" in note for note in analyze("trace")["notes"])


@pytest.mark.parametrize("option", ["--compact", "--defer"])
def test_a_user_gets_events_where_a_centre_asks_for_summaries(any_mpi, option):
    any_mpi.record(2, any_mpi.build("process.c"), "plain", options=[option], env={"POPTRACE_SUMMARY": 1})
    assert analyze("trace")["messages"] == 2


def test_a_summary_does_not_grow_and_counts_as_a_trace_does(mpi):
    program = mpi.build("volume.c")
    mpi.record(2, program, "busy", 2500, options=["--summary"], folder="short")
    for option, folder in ("--summary", "long"), ("--compact", "events"):
        mpi.record(2, program, "busy", 20000, options=[option], folder=folder)
    assert info("long")["size_bytes"] < 2 * 4096
    assert info("long")["size_bytes"] == pytest.approx(info("short")["size_bytes"], abs=256)
    totals, events = ({call["name"]: (call["count"], call["bytes"]) for call in document("profile", trace)["runs"][0]["calls"]}
                      for trace in ("long", "events"))
    assert totals == events
    assert totals["MPI_Sendrecv"][0] == 40000


def test_a_summary_shows_an_imbalance(any_mpi):
    """Rank 0 sleeps for a second, and prints how long that took. All other time is short."""
    done = any_mpi.record(2, any_mpi.build("volume.c"), "late_imbalance", 10, options=["--summary"])
    slept_s = next(int(line.split()[-1]) for line in done.stdout.splitlines() if "microseconds" in line) / 1e6
    metrics = analyze("trace")
    assert metrics["complete"]
    assert slept_s * 0.999 <= metrics["useful_max_s"] <= metrics["runtime_s"]
    assert metrics["load_balance"] == pytest.approx(0.5, abs=0.05)
    assert metrics["transfer_efficiency"] is None


def test_a_summary_covers_only_the_time_in_which_measurement_is_on(any_mpi):
    any_mpi.record(2, any_mpi.build("volume.c"), "switched", options=["--summary"])
    assert call_counts("trace")["MPI_Sendrecv"] == 2 * 20


def test_a_summary_says_what_it_leaves_out(any_mpi):
    any_mpi.record(2, any_mpi.build("process.c"), "plain", options=["--summary", "--working-set", "1s"])
    assert_warns(analyze("trace"), "--working-set", "no effect with --summary")


@pytest.mark.parametrize("first, second", [("--compact", "--summary"), ("--compact", "--defer"), ("--summary", "--defer")])
def test_options_that_contradict_each_other_are_refused(first, second):
    assert_refused(["record", first, second, "--", "true"], first, second, status=2)


def test_several_processes_read_the_work_of_devices_from_a_compact_folder(any_mpi):
    command = [POPTRACE, "analyze", "--format", "json", fabricated_journals("trace", 5, 10, "compact", "devices")]
    together = succeed(*any_mpi.launcher(3), *command, env=any_mpi.tuning_variables()).stdout
    assert together == succeed(*command).stdout
    assert json.loads(together)["runs"][0]["device_load_balance"] == pytest.approx(11 / 20)
