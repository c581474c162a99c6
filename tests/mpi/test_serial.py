"""Programs that do not start MPI are recorded as one rank, and the tools on the way to a run are not."""
import os
import sys
from pathlib import Path

import pytest

from support import require
from support.checks import assert_complete_recording
from support.mpi import PROGRAMS, compile_once
from support.tools import POPTRACE, SMALL_RUN, call_counts, document, poptrace, run, scripted_trace

SOURCE = PROGRAMS / "serial.c"


def record(*command, options=()):
    done = poptrace("record", "-o", "trace", *options, "--", *command)
    assert done.stderr == ""
    return assert_complete_recording()


@pytest.mark.parametrize("before", [[], ["env", "A=1"], ["timeout", "200"]])
def test_a_serial_program_is_a_run_of_one_rank(before):
    metrics = record(*before, compile_once("cc", SOURCE))
    assert (metrics["ranks"], metrics["threads"]) == (1, 1)
    assert metrics["useful_total_s"] >= 0.05
    assert document("analyze", scripted_trace("two", SMALL_RUN), "trace")["reference"] == "trace"


def test_a_program_that_can_start_others_needs_the_option():
    program = compile_once("cc", SOURCE, "-DSPAWNS")
    assert "--serial" in run(POPTRACE, "record", "-o", "trace", "--", program).stderr
    assert not os.path.exists("trace")
    assert record("env", program, options=["--serial"])["useful_total_s"] >= 0.05


def test_python_needs_the_option():
    require.no_sanitizer("Python is not built with the sanitizer")
    assert record(sys.executable, "-c", "import time; time.sleep(0.1)", options=["--serial"])["useful_total_s"] >= 0.1


def test_a_driver_leaves_the_folder_to_the_run_that_it_starts(any_mpi):
    command = " ".join([*any_mpi.launcher(2), any_mpi.build(SOURCE, "-DLINKED"), "start"])
    assert record(compile_once("cc", SOURCE, "-DSPAWNS"), command)["ranks"] == 2


def test_a_tool_of_a_script_is_not_taken_for_the_program(any_mpi):
    Path("job").write_text('#!/bin/sh\n"$1"\nshift\nexec "$@"\n')
    os.chmod("job", 0o755)
    assert record("./job", compile_once("cc", SOURCE), *any_mpi.launcher(2), any_mpi.build(SOURCE, "-DLINKED"), "start")["ranks"] == 2


def test_the_option_passes_a_shell_by():
    assert record("sh", "-c", compile_once("cc", SOURCE), options=["--serial"])["useful_total_s"] >= 0.05


def test_closed_standard_descriptors_stay_closed():
    """The program fails if it cannot print."""
    program = compile_once("cc", SOURCE)
    assert run("sh", "-c", '"$@" <&- >&-', "sh", POPTRACE, "record", "-o", "trace", "--", program).returncode == 1
    assert_complete_recording()


def test_a_program_that_is_linked_with_mpi_needs_the_option(any_mpi):
    program = any_mpi.build(SOURCE, "-DLINKED")
    assert "--serial" in run(POPTRACE, "record", "-o", "trace", "--", program).stderr
    assert record(program, options=["--serial"])["useful_total_s"] >= 0.05


@pytest.fixture
def linked_openmp(mpi):
    require.libomp()
    require.program("gcc")
    return mpi.build(SOURCE, "-DLINKED", "-fopenmp", base="gcc")


def test_openmp_that_is_linked_with_mpi_and_never_starts_it(linked_openmp):
    metrics = record(linked_openmp, options=["--openmp"])
    assert metrics["threads"] == 2
    assert metrics["useful_total_s"] >= 0.1


@pytest.mark.parametrize("ranks", [1, 2])
def test_mpi_may_start_after_the_first_parallel_region(mpi, linked_openmp, ranks):
    assert mpi.record(ranks, linked_openmp, "start", options=["--openmp"]).stderr == ""
    assert assert_complete_recording()["ranks"] == ranks
    assert call_counts("trace")["MPI_Barrier"] == ranks
