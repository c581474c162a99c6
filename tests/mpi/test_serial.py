"""Programs that do not start MPI are recorded as one rank, and the tools on the way to a run are not."""
import os
import sys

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
