"""Samples of call stacks. The programs work for a given CPU time, so their counts do not depend on how busy the machine is."""
import json
import os
import re
import shutil
import signal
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


@pytest.fixture
def torture(mpi):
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
    assert functions("stripped")[f"app+{start:#x}"]["samples"] == functions("trace")["advect"]["samples"]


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


def test_torture(mpi, torture):
    done = mpi.record_unharmed(2, torture, "everything", options=FASTEST)
    assert done.stdout.count("faults 0\n") == 2
    assert_complete_recording()
    found = functions("trace")
    for part in "sleep_briefly", "allocate", "load", "throw_and_catch", "wait_for_signals", "start_children":
        assert sum(function["inclusive_samples"] for name, function in found.items() if name.split("::")[-1] == part) > 0, part


@pytest.mark.parametrize("scenario, printed, goes_on", [("own_timers", "SIGURG 0", True), ("small_stack", "faults 0", True),
                                                        ("all_signals", "faults 0", False), ("blocked_signals", "faults 0", False),
                                                        ("tiny_signal_stack", "faults 0", False)])
def test_the_application_keeps_its_signals_and_its_stack(mpi, torture, scenario, printed, goes_on):
    assert printed in mpi.record(1, torture, scenario, options=FASTEST).stdout
    assert info("trace")["samples"] > 0
    assert ("Sampling stopped early" not in poptrace("profile", "trace").stdout) == goes_on
