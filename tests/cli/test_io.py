"""File I/O in the table, the findings and the profile. Times are microseconds."""
import re

import pytest

from support import model
from support.checks import assert_valid_archive, assert_values
from support.tools import SMALL_RUN, analyze, converted, poptrace, profile, scripted_trace

# Both ranks work for 30, one after the other. In between rank 0 writes for 20, while rank 1 has read for 10.
IN_TURN = """ranks 2
0 30 32 io:open file:/out/a; 0 32 48 io:write writes:/out/a bytes=4000 calls=5; 0 48 50 io:close file:/out/a
0 50 51 MPI_Send send:1; 0 51 100 MPI_Barrier coll
1 0 4 io:read reads:/in/<b>&"; 1 4 10 io:read reads:/out/a bytes=1000; 1 10 60 MPI_Recv recv:0; 1 90 100 MPI_Barrier coll"""


@pytest.fixture(params=[None, "run.poppack", "run.prv", "again/traces.otf2"])
def in_turn(request):
    trace = scripted_trace("run", IN_TURN)
    assert_valid_archive("run/traces.otf2")
    return converted(trace, request.param) if request.param else trace


def test_serialization_splits_into_dependencies_and_files(in_turn):
    assert_values(analyze(in_turn), io_s=30e-6, useful_total_s=60e-6, serialization_efficiency=30 / 80, dependency_efficiency=30 / 60,
                  file_io_efficiency=60 / 80, transfer_efficiency=0.8)


def test_the_profile_lists_files(in_turn):
    result = profile(in_turn)
    shared, other = result["files"]
    assert (shared["name"], other["name"]) == ("/out/a", '/in/<b>&"')
    assert_values(shared, time_s=26e-6, count=8, written_bytes=4000, read_bytes=1000, bytes_per_s=250e6, ranks=2, first_rank=0)
    assert_values(other, time_s=4e-6, count=1, bytes=0, ranks=1, first_rank=1)
    assert_values(result["per_rank"][0], io_s=20e-6, mpi_s=50e-6)


def test_the_losses_of_the_split_add_up():
    assert_values(analyze("--model", "additive", scripted_trace("run", IN_TURN)),
                  serialization_efficiency=0.5, dependency_efficiency=0.7, file_io_efficiency=0.8)


def test_without_files_there_is_no_split():
    trace = scripted_trace("run", SMALL_RUN)
    assert analyze(trace)["file_io_efficiency"] is None
    assert "I/O" not in poptrace("analyze", trace).stdout
    assert re.search(r"File I/O efficiency +75.0%", poptrace("analyze", scripted_trace("files", IN_TURN)).stdout)


def test_a_lone_writer_is_told_of_its_io_and_not_of_imbalance():
    run = model.Run(4)
    for _ in range(20):
        run.compute(1000)
        run.call(0, run.now[0] + 500, "io:write writes:/out/dump bytes=9000", "main^dump@out.c:12")
        run.collective()
    finding, = analyze(scripted_trace("run", run))["findings"]
    assert (finding["kind"], finding["ranks"], finding["function"]) == ("io", [0], "dump")
    assert finding["saving_s"] == pytest.approx(20 * 500e-6)
    assert "rank 0" in finding["message"]
