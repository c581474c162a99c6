"""The hybrid factors, with answers worked out from the definitions. Times are microseconds."""
import re

import pytest

from support import tools
from support.checks import assert_valid_archive, assert_values
from support.reports import assert_findings_have_evidence
from support.tools import analyze, converted, document, poptrace, scripted_trace

COPIES = ["run.poppack", "run.prv", "again/traces.otf2"]

# Rank 0 has two threads and rank 1 one. Outside MPI they spend 80 and 50, so D = 210.
# Rank 0 works alone for 30 (S = 30). In the region of 50 its threads work for 45 and 25 (L = 20), which leaves 2 x 5.
HYBRID = """ranks 2
0 20 20 enter:$parallel site=loop.c:5; 0 20 22 idle:$fork; 0 67 70 idle:$barrier; 0 70 70 leave:$parallel
0 80 100 MPI_Barrier coll
0.1 0 25 idle:$idle; 0.1 25 25 enter:$parallel site=loop.c:5; 0.1 35 45 idle:$critical; 0.1 60 70 idle:$barrier
0.1 70 70 leave:$parallel; 0.1 70 100 idle:$idle
1 50 100 MPI_Barrier coll"""


def regions(main, worker, serial=0, steps=10):
    """One rank of two threads. Each does the listed tasks of a region of 1000, each followed by an equal wait."""
    lines = ["ranks 1"]
    for step in range(steps):
        start = step * (1000 + serial) + serial
        lines.append(f"0.1 {start - serial} {start} idle:$idle")
        for thread, tasks in ("0", main), ("0.1", worker):
            lines.append(f"{thread} {start} {start} enter:$parallel site=work.c:9")
            for number, length in enumerate(tasks):
                at, until = (start + 1000 * part / len(tasks) for part in (number, number + 1))
                lines += [f"{thread} {at} {at} enter:$task", f"{thread} {at + length} {at + length} leave:$task",
                          f"{thread} {at + length} {until} idle:$barrier"]
            lines.append(f"{thread} {start + 1000} {start + 1000} leave:$parallel")
    return "\n".join(lines)


@pytest.fixture
def hybrid():
    return scripted_trace("run", HYBRID)


def test_a_hybrid_trace_is_a_valid_archive(hybrid):
    assert_valid_archive(f"{hybrid}/traces.otf2")


@pytest.mark.parametrize("copy", [None, *COPIES])
def test_every_hybrid_factor_in_every_format(hybrid, copy):
    assert_values(analyze(converted(hybrid, copy) if copy else hybrid),
                  threads=3, parallel_efficiency=150 / 300, mpi_parallel_efficiency=210 / 300, load_balance=70 / 80,
                  communication_efficiency=0.8, serialization_efficiency=1, transfer_efficiency=0.8, omp_parallel_efficiency=150 / 210,
                  omp_serialization_efficiency=180 / 210, omp_load_balance=160 / 180, omp_scheduling_efficiency=150 / 160,
                  useful_total_s=150e-6, useful_max_s=75e-6, useful_avg_s=50e-6)


def test_the_additive_model_with_threads(hybrid):
    result = document("analyze", "--model", "additive", hybrid)
    assert result["model"] == "additive"
    assert_values(result["runs"][0], parallel_efficiency=0.5, mpi_parallel_efficiency=0.7, load_balance=0.9, communication_efficiency=0.8,
                  omp_parallel_efficiency=1 - 60 / 300, omp_serialization_efficiency=1 - 30 / 300, omp_load_balance=1 - 20 / 300,
                  omp_scheduling_efficiency=1 - 10 / 300)


def test_the_additive_model_without_threads():
    assert_values(analyze("--model", "additive", scripted_trace("small", tools.SMALL_RUN)),
                  load_balance=0.9, serialization_efficiency=0.8, transfer_efficiency=0.9, communication_efficiency=0.7)


def test_a_window_cuts_through_a_region(hybrid):
    assert_values(analyze("--window", "30us:50us", hybrid),
                  omp_serialization_efficiency=1, omp_load_balance=50 / 60, omp_scheduling_efficiency=1)


def test_a_flush_in_a_region_is_idle_time_of_that_thread():
    lines = ["ranks 1"]
    for start in range(0, 3000, 100):
        lines += [f"0 {start} {start} enter:$parallel site=loop.c:5; 0 {start + 60} {start + 80} flush",
                  f"0 {start + 80} {start + 80} leave:$parallel; 0 {start + 80} {start + 100} MPI_Barrier coll",
                  f"0.1 {start} {start} enter:$parallel site=loop.c:5; 0.1 {start + 80} {start + 80} leave:$parallel",
                  f"0.1 {start + 80} {start + 100} idle:$idle"]
    trace = scripted_trace("run", "\n".join(lines))
    assert_values(analyze(trace), mpi_parallel_efficiency=0.8, omp_parallel_efficiency=140 / 160, omp_serialization_efficiency=1)
    assert_values(analyze("--window", "auto", trace)["per_iteration"][1], parallel_efficiency=0.7, mpi_parallel_efficiency=0.8,
                  omp_parallel_efficiency=140 / 160)


def test_the_table_of_regions(hybrid):
    region, = analyze(hybrid)["parallel_regions"]
    assert region["location"] == "loop.c:5"
    assert_values(region, visits=1, efficiency=0.7, load_balance=0.8, scheduling_efficiency=70 / 80)


def test_ranks_and_threads_share_a_table():
    text = poptrace("analyze", scripted_trace("pure", tools.SMALL_RUN), scripted_trace("threads", regions([900], [450]))).stdout
    assert re.search(r"Ranks x threads +2 +1x2\n", text)
    assert re.search(r"OpenMP load balance +100.0% +77.5%", text)


def test_phases_cover_all_threads():
    phase, = document("clusters", scripted_trace("run", regions([900], [450])))["runs"][0]["clusters"]
    assert_values(phase, bursts=20, load_balance=0.75)


@pytest.mark.parametrize("kind, main, worker, serial, saving", [
    ("serial_section", [1000], [1000], 400, 2000),
    ("uneven_loop", [1000], [400], 0, 3000),
    ("fine_tasks", [6] * 100, [6] * 100, 0, 4000),
    ("thread_overhead", [400] * 2, [400] * 2, 0, 2000)])
def test_a_planted_fault_is_the_only_finding(kind, main, worker, serial, saving):
    finding, = analyze(scripted_trace("run", regions(main, worker, serial)))["findings"]
    assert finding["kind"] == kind
    assert 1e6 * finding["saving_s"] == pytest.approx(saving, abs=0.05)
    assert "work.c:9" in finding["location"]
    assert_findings_have_evidence("run")


def test_healthy_threads_have_no_finding():
    assert analyze(scripted_trace("run", regions([995], [990])))["findings"] == []
