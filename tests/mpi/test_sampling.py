"""Samples of call stacks. The programs work for a given CPU time, so their counts do not depend on how busy the machine is."""
import json
import os
import re
import shutil
import signal
import time
from pathlib import Path

import pytest

from support import require
from support.checks import assert_complete_recording
from support.tools import POPTRACE, analyze, functions, info, poptrace, profile, run, succeed, wait_until

FASTEST = ["--sample", "1000"]


@pytest.fixture(autouse=True)
def sampling():
    require.sampling()


@pytest.fixture
def program(any_mpi):
    return any_mpi.build("paths.c", "-O2")


def torture_program(mpi):
    require.no_sanitizer("a sanitizer has its own uses for signals and stacks")
    require.program(mpi.compiler_for("torture.cpp"))
    return mpi.build("torture.cpp", "-O2", "-Wl,-z,now")


def assert_kernels(trace, ranks):
    """Each rank has worked 240 ms in advect and 120 ms in refine, which is inlined."""
    found = functions(trace)
    assert found["advect"]["inclusive_samples"] == pytest.approx(24 * ranks, rel=0.4)
    assert found["refine"]["inclusive_samples"] == pytest.approx(12 * ranks, rel=0.5)
    assert found["main"]["inclusive_samples"] >= found["advect"]["samples"] + found["refine"]["samples"]
    assert re.fullmatch(r"paths.c:\d+", found["advect"]["location"])


def test_samples_name_the_functions_within_a_burst(mpi):
    mpi.record(2, mpi.build("paths.c", "-O2"), "kernels")
    assert_kernels("trace", 2)
    assert sum(function["exclusive_s"] for function in profile("trace")["functions"]) == pytest.approx(
        assert_complete_recording()["useful_total_s"])
    assert profile("trace")["call_tree"][0]["name"] == "main"


def test_a_sleep_is_not_charged_to_functions_that_work(any_mpi, program):
    any_mpi.record(1, program, "kernels", "nap")
    assert functions("trace")["(no samples)"]["exclusive_s"] > 0.28
    assert "has no samples" in poptrace("profile", "trace").stdout


@pytest.mark.parametrize("options, count", [([], 2), (["--sample", "off"], 0)])
def test_the_pace_of_each_ranks_core_is_measured_with_its_samples(any_mpi, program, options, count):
    require.no_sanitizer("the loop then takes so long that it counts as interrupted")
    require.program("otf2-print")
    any_mpi.record(2, program, "kernels", options=options)
    definitions = succeed("otf2-print", "-G", "trace/traces.otf2").stdout
    paces_ps = re.findall(r'poptrace:v1:track.*"9 0 -?\d+ (\d+)', definitions)
    assert len(paces_ps) == count
    assert all(100_000 < int(pace) < 10_000_000 for pace in paces_ps)


def test_a_compact_trace_has_the_names_of_all_ranks_without_its_program(any_mpi, program):
    shutil.copy(program, "app")
    any_mpi.record(2, "./app", "kernels", options=["--compact"])
    os.remove("app")
    assert_kernels("trace", 2)
    assert len(list(Path("trace/journal").glob("*.lines"))) == 1
    assert [line for line in analyze("trace")["warnings"] if "source lines" in line] == []


def test_a_summary_has_totals_by_function(any_mpi, program):
    """It has no inlined functions."""
    shutil.copy(program, "app")
    any_mpi.record(2, "./app", "kernels", options=["--summary"])
    os.remove("app")
    found = functions("trace")
    assert found["advect"]["samples"] == pytest.approx(48, rel=0.4)
    assert found["kernels"]["samples"] == pytest.approx(24, rel=0.5)
    assert found["kernels"]["inclusive_samples"] >= found["advect"]["samples"] + found["kernels"]["samples"]
    assert sum(function["exclusive_s"] for function in found.values()) == pytest.approx(analyze("trace")["useful_total_s"], rel=0.01)
    assert Path("trace/journal/1.journal").stat().st_size < 4096


def test_a_stripped_function_is_known_by_its_start_until_its_debug_file_is_there(any_mpi, program):
    succeed("objcopy", "--only-keep-debug", program, "app.debug")
    succeed("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", program, "app")
    any_mpi.record(1, "./app", "kernels", options=["--defer"])
    shutil.copytree("trace", "stripped", symlinks=True)
    assert_kernels("trace", 1)
    os.remove("app.debug")
    start = int(re.search(r"(?m)^(\w+) t advect$", succeed("nm", program).stdout)[1], 16)
    # Only the debug file tells advect's own samples from those in what is inlined there.
    assert functions("stripped")[f"app+{start:#x}"]["inclusive_samples"] == functions("trace")["advect"]["inclusive_samples"]


@pytest.mark.parametrize("options", [["--compact"], ["--compact", "--journal", "write"], ["--summary"]], ids=" ".join)
def test_a_killed_job_keeps_its_samples(program, start, options):
    def samples():
        done = run(POPTRACE, "info", "--format", "json", "trace")
        return json.loads(done.stdout)["samples"] if done.returncode == 0 else 0
    job = start(POPTRACE, "record", "-o", "trace", *options, "--", program, "kernels", "for-ever", start_new_session=True)
    wait_until(lambda: samples() > 50, job)
    os.killpg(job.pid, signal.SIGKILL)
    job.wait()
    assert functions("trace")["advect"]["samples"] > 25


@pytest.mark.parametrize("options", [[], ["--summary"]], ids=" ".join)
def test_nothing_is_sampled_while_measurement_is_off(any_mpi, program, options):
    any_mpi.record(1, program, "switched", options=[*FASTEST, *options])
    found = functions("trace")
    assert found["advect"]["samples"] > 0
    assert found.get("refine", found.get("switched", {"samples": 0}))["samples"] == 0
    any_mpi.record(1, program, "kernels", options=["--start", "1h", *options], folder="late")
    assert info("late")["samples"] == 0


def test_the_recorder_keeps_its_own_source_files_out_of_the_trace(any_mpi, program):
    """One of them could have the name of the user's."""
    any_mpi.record(1, program, "cheap_calls", options=[*FASTEST, "--compact"])
    locations = {function["location"].split(":")[0] for function in profile("trace")["functions"] if function["location"]}
    assert locations.isdisjoint(path.name for path in (Path(__file__).parents[2] / "tracer").rglob("*.[ch]"))


def test_sampling_can_be_off(any_mpi, program):
    any_mpi.record(1, program, "kernels", options=["--sample", "off"])
    assert (info("trace")["samples"], profile("trace")["functions"]) == (0, [])
    assert "--sample off" in poptrace("profile", "trace").stdout


def test_sampling_stays_off_on_a_kernel_that_would_interrupt_system_calls(any_mpi, program):
    old_kernel = ["setarch", "--uname-2.6"]
    require.success([*old_kernel, "true"], "the kernel's version cannot be hidden here")
    any_mpi.record(1, *old_kernel, program, "kernels")
    assert info("trace")["samples"] == 0
    assert "system calls" in " ".join(poptrace("profile", "trace").stdout.split())


def test_torture(mpi):
    done = mpi.record_unharmed(2, torture_program(mpi), "everything", options=FASTEST)
    assert done.stdout.count("faults 0\n") == 2
    assert_complete_recording()
    found = functions("trace")
    for part in "sleep_briefly", "allocate", "load", "throw_and_catch", "start_children":
        assert sum(function["inclusive_samples"] for name, function in found.items() if name.split("::")[-1] == part) > 0, part


@pytest.mark.parametrize("scenario, note", [
    ("own_timers", None), ("small_stack", None), ("reset_signals", None), ("handlers", None), ("loader_lock", None),
    ("all_signals", "stopped early"), ("tiny_signal_stack", "stopped early"), ("blocked_signals", "left out the time")])
def test_the_application_keeps_its_signals_and_its_stack(any_mpi, scenario, note):
    assert "faults 0" in any_mpi.record_unharmed(1, torture_program(any_mpi), scenario, options=FASTEST).stdout
    assert info("trace")["samples"] > 0
    printed = poptrace("profile", "trace").stdout
    assert f"Sampling {note}" in printed if note else "Sampling" not in printed


def test_a_sample_does_not_pass_the_applications_signal_to_a_thread_of_mpi(any_mpi):
    assert "faults 0" in any_mpi.record(1, torture_program(any_mpi), "cpu_timer", options=FASTEST).stdout


def test_a_thread_from_before_mpi_init_that_was_not_sampled_is_noted(any_mpi, program):
    any_mpi.record(1, program, "early")
    assert "created before MPI_Init" in poptrace("profile", "trace").stdout


def test_threads_that_live_for_less_than_a_tick_get_their_share(any_mpi, program):
    """400 threads each meet one tick, which at 100 samples a second is worth a tick / 10 ms of a sample."""
    coarse_clock = 6
    expected = 400 * time.clock_getres(coarse_clock) / 0.01
    any_mpi.record(1, program, "short_threads")
    assert functions("trace")["brief"]["inclusive_samples"] > expected - 5 * expected ** 0.5


def test_functions_with_one_name_stay_apart(any_mpi):
    require.program(any_mpi.compiler_for("namesakes.cpp"))
    any_mpi.record(1, any_mpi.build("namesakes.cpp", "-O2"), options=FASTEST)
    assert {(function["name"], function["location"]) for function in profile("trace")["functions"] if function["samples"] >= 3} >= {
        ("kernel", "namesakes.cpp:6"), ("kernel", "namesakes.cpp:11"), ("lambda", "namesakes.cpp:21"), ("lambda", "namesakes.cpp:22")}
