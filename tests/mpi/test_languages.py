"""One program gives the same calls in every language, each at its own source line."""
import re

import pytest

from support import require
from support.checks import assert_complete_recording
from support.mpi import PROGRAMS, python_with_mpi4py
from support.tools import call_counts, info, succeed

CALLS = {"MPI_Init": 2, "MPI_Comm_dup": 2, "MPI_Irecv": 6, "MPI_Isend": 6, "MPI_Waitall": 6, "MPI_Allreduce": 12,
         "MPI_Barrier": 6, "MPI_Comm_free": 2, "MPI_Finalize": 2}


def assert_same_calls(mpi, source, *command):
    assert mpi.record_unharmed(2, *command).stdout.split() == ["2", "2"]
    assert_complete_recording(messages=6)
    assert {name.replace("Init_thread", "Init"): count for name, count in call_counts("trace").items()} == CALLS

    lines = (PROGRAMS / source).read_text().splitlines()
    in_loop = [number for number, line in enumerate(lines, 1) if re.search(r"(Irecv|Isend|Waitall|Allreduce|Barrier)\(", line)]
    visits = {site["site"].split("(")[-1].rstrip(")"): site["count"] for site in info("trace")["sites"]}
    assert [visits.get(f"{source}:{number}") for number in in_loop] == [6] * 6, visits


@pytest.mark.parametrize("source, flags", [
    pytest.param("same.cpp", "-xc", id="c"),
    pytest.param("same.cpp", "", id="c++"),
    pytest.param("same.F90", "-DBINDING=77 -fallow-argument-mismatch -w", id="mpif.h"),
    pytest.param("same.F90", "-DBINDING=90", id="use-mpi"),
    pytest.param("same.F90", "-DBINDING=8", id="use-mpi_f08")])
def test_a_compiled_language(mpi, source, flags):
    require.program(mpi.compiler_for(source))
    assert_same_calls(mpi, source, mpi.build(source, *flags.split()))
    assert info("trace")["regions"] == [{"name": "step", "count": 6}]


def test_python(mpi):
    python = python_with_mpi4py()
    if not python:
        pytest.skip("there is no mpi4py")
    vendor = succeed(python, "-c", "import mpi4py; mpi4py.rc.initialize = False; from mpi4py import MPI; print(MPI.get_vendor()[0])").stdout
    if vendor.strip().lower().replace(" ", "") != mpi.name:
        pytest.skip(f"mpi4py is built for {vendor.strip()}")
    assert_same_calls(mpi, "same.py", python, PROGRAMS / "same.py")
    assert info("trace")["regions"] == []
