"""Recording POSIX and stdio calls."""
import os
import resource
from pathlib import Path

import pytest

from support import require, system_calls
from support.checks import assert_complete_recording
from support.mpi import PROGRAMS, compile_once
from support.tools import analyze, events, poptrace, profile, succeed


def bytes_by_file():
    return {file["name"]: (file["read_bytes"], file["written_bytes"]) for file in profile("--window", "all", "trace")["files"]}


def here(name):
    return os.path.realpath(name)


@pytest.mark.parametrize("options", [[], ["--compact"]])
def test_the_programs_files_are_recorded_and_nothing_else(mpi, options):
    mpi.record_unharmed(2, mpi.build("files.c"), "calls", options=options)
    assert bytes_by_file() == {**{here(f"posix.{rank}"): (131112, 131180) for rank in (0, 1)},
                               **{here(f"stdio.{rank}"): (5000, 5000) for rank in (0, 1)}}
    assert analyze("trace")["io_s"] > 0


def test_a_summary_has_the_time(any_mpi):
    any_mpi.record(1, any_mpi.build("files.c"), "small_writes", options=["--summary"])
    metrics = analyze("trace")
    assert metrics["io_s"] > 0
    assert profile("trace")["per_rank"][0]["mpi_s"] < metrics["io_s"]


def test_io_can_be_left_alone(any_mpi):
    any_mpi.record_unharmed(1, any_mpi.build("files.c"), "calls", options=["--no-io"])
    assert bytes_by_file() == {}
    assert analyze("trace")["io_s"] == 0


def test_small_writes_are_merged(any_mpi):
    any_mpi.record(1, any_mpi.build("files.c"), "small_writes")
    assert_complete_recording()
    file, = profile("trace")["files"]
    assert (file["count"], file["written_bytes"]) == (20002, 60000)
    assert len(events("trace", 0, "IO_OPERATION_COMPLETE")) < 2000


def test_what_the_mpi_library_writes_counts_once(mpi):
    mpi.record(2, mpi.build("files.c"), "shared_file")
    assert bytes_by_file() == {here("shared"): (0, 2000)}


@pytest.mark.tsan
def test_a_signal_handler_may_use_files(any_mpi):
    any_mpi.record_unharmed(1, any_mpi.build("files.c"), "in_handler")
    assert_complete_recording()
    assert bytes_by_file()[here("main")] == (0, os.path.getsize("main"))


def test_the_formatting_of_a_lone_writer_is_io(any_mpi):
    """Its system calls alone take under a tenth of the time."""
    any_mpi.record(2, any_mpi.build("files.c"), "lone_writer")
    writer, other = profile("trace")["per_rank"]
    assert writer["io_s"] > 0.25 * (writer["io_s"] + writer["useful_s"] - other["useful_s"])
    finding, = (finding for finding in analyze("trace")["findings"] if finding["kind"] == "io")
    assert (finding["function"], finding["ranks"]) == ("dump", [0])


@pytest.mark.parametrize("compiler, source, mode, is_io", [
    *(("gfortran", "formats.f90", mode, mode not in ("functions", "strings"))
      for mode in ("rows", "items", "namelist", "functions", "strings")),
    *(("c++", "formats.cpp", mode, mode != "strings") for mode in ("ints", "floats", "doubles", "strings"))])
def test_formatting_is_io_if_it_is_for_a_file(compiler, source, mode, is_io):
    """Against the CPU time, as the time that the thread was preempted for stays useful."""
    require.program(compiler)
    require.no_sanitizer("the sanitizer's runtime is slow, and starts programs")
    Path("in").write_text("1234567 " * 500000)
    program = compile_once(compiler, PROGRAMS / source, "-O1")
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    succeed(program, mode)
    work_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])
    shares = []
    for trace in "first", "second", "third":
        poptrace("record", "-o", trace, "--", program, mode)
        shares.append(analyze(trace)["io_s"] / work_s)
    assert (min(shares) > 0.35) == is_io, shares


def assert_bytes_are_those_of_strace(library, program, files):
    require.program("strace")
    require.no_sanitizer("a sanitizer does not run under strace")
    os.mkdir("data")
    theirs = system_calls.bytes_by_file(library.record_command(2, program), "data")
    assert len(theirs) == files
    assert bytes_by_file() == theirs


def test_the_bytes_of_fortran(mpi):
    require.program(mpi.tool("mpifort"))
    assert_bytes_are_those_of_strace(mpi, mpi.build("files.f90"), 6)


def test_the_bytes_of_parallel_hdf5(openmpi):
    """Debian's package for MPICH would be a second one to install."""
    flags = require.success(["pkg-config", "--cflags", "--libs", "hdf5-openmpi"], "there is no parallel HDF5").stdout.split()
    assert_bytes_are_those_of_strace(openmpi, openmpi.build("files_hdf5.c", "-Wl,--no-as-needed", *flags), 3)
