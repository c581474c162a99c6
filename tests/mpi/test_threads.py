"""Recording OpenMP and POSIX threads. The programs sleep through their work, so that threads can outnumber cores."""
import os
import re
from pathlib import Path

import pytest

from support import require
from support.checks import assert_valid_archive, assert_warns
from support.mpi import EXAMPLES, PROGRAMS
from support.tools import POPTRACE, analyze, events, poptrace, run, succeed

PASSIVE = {"OMP_WAIT_POLICY": "passive", "KMP_BLOCKTIME": "0", "EXAMPLE_SLEEPS": "1"}
OPENMP_FACTORS = ("omp_serialization_efficiency", "omp_load_balance", "omp_scheduling_efficiency")

# The OTF2 location of rank 0's second thread.
SECOND_THREAD = 1 << 32


def openmp_program(compiler, source):
    require.libomp()
    require.program(compiler)
    succeed(compiler, "-g", "-fopenmp", source, "-o", "program")
    return "./program"


def assert_every_construct_is_recorded(compiler, *options):
    """Records openmp.c, which has no MPI, and returns its metrics."""
    done = run(POPTRACE, "record", "-o", "trace", *options, "--", openmp_program(compiler, PROGRAMS / "openmp.c"), 3, env=PASSIVE)
    assert done.stderr == ""
    assert done.stdout == "19\n"
    assert done.returncode == 3
    assert_valid_archive("trace/traces.otf2")
    metrics = analyze("trace")
    assert metrics["complete"]
    assert metrics["threads"] == 4
    assert metrics["useful_total_s"] > 21 * 0.02

    by_line = sorted(metrics["parallel_regions"], key=lambda region: int(re.search(r":(\d+)\)$", region["location"])[1]))
    assert [region["location"].split(" (openmp.c")[0] for region in by_line] == ["tasks", "locks", "nested"]
    tasks, locks, _ = by_line
    assert tasks["tasks"] >= 12
    # Only one thread at a time holds the lock, and one of four has no part in that region.
    assert locks["efficiency"] < 0.4

    kinds = set(re.findall(r"(?m)^THREAD\w+", succeed("otf2-print", "trace/traces.otf2").stdout))
    assert {"THREAD_FORK", "THREAD_JOIN", "THREAD_TEAM_BEGIN", "THREAD_TASK_SWITCH", "THREAD_TASK_COMPLETE"} <= kinds
    return metrics


@pytest.mark.tsan
def test_openmp_of_clang():
    assert_every_construct_is_recorded("clang")


@pytest.mark.tsan
def test_openmp_of_gcc_on_libomp():
    metrics = assert_every_construct_is_recorded("gcc", "--openmp")
    assert "in place of GCC's" in " ".join(metrics["notes"])


def test_untied_tasks_of_gcc_do_not_hang_on_libomp():
    done = poptrace("record", "--openmp", "-o", "trace", "--", "timeout", 60, openmp_program("gcc", PROGRAMS / "tasks.c"), env=PASSIVE)
    assert done.stdout == "5120\n"
    assert done.stderr == ""
    assert analyze("trace")["parallel_regions"][0]["tasks"] == 40 * 254


def test_a_symbol_that_libomp_lacks_keeps_libgomp():
    Path("offload.c").write_text('#include <stdio.h>\nint acc_get_num_devices(int);\n'
                                 'int main(void) { return !printf("%d", acc_get_num_devices(2)); }')
    done = poptrace("record", "--openmp", "--", openmp_program("gcc", "offload.c"))
    assert done.stdout == "1"
    assert re.search("--openmp has no effect.*lacks.*(acc_get_num_devices|OACC)", done.stderr)


@pytest.fixture
def hybrid(mpi):
    require.libomp()
    require.program("gcc")
    return mpi.build(EXAMPLES / "threads.c", "-O2", "-fopenmp", base="gcc")


@pytest.fixture
def record_hybrid(mpi, hybrid):
    """A function that records four steps of examples/threads.c with that fault, and returns the folder."""
    def record(ranks, threads, fault, *options):
        folder, amount = f"run{ranks}x{threads}", {"serial": 0.5, "uneven": 4}[fault]
        mpi.record(ranks, hybrid, fault, amount, 4, 200, options=["--openmp", *options], folder=folder,
                   env={**PASSIVE, "OMP_NUM_THREADS": threads})
        return folder
    return record


@pytest.mark.parametrize("fault, factor", [("serial", "omp_serialization_efficiency"), ("uneven", "omp_load_balance")])
def test_a_planted_fault_lowers_its_factor(record_hybrid, fault, factor):
    metrics = analyze(record_hybrid(2, 2, fault))
    assert metrics["threads"] == 4
    assert min(OPENMP_FACTORS, key=metrics.get) == factor
    assert metrics[factor] < 0.8


def test_three_layouts_in_one_table(record_hybrid):
    runs = [record_hybrid(ranks, 4 // ranks, "serial") for ranks in (4, 2, 1)]
    assert re.search(r"Ranks x threads +4x1 +2x2 +1x4\n", poptrace("analyze", *runs).stdout)


def test_counters_on_every_thread(record_hybrid):
    trace = record_hybrid(1, 2, "uneven", "--counters", "perf::TASK-CLOCK")
    for location in 0, SECOND_THREAD:
        assert any("poptrace:cpu_time_ns" in line for line in events(trace, location, "METRIC"))


def test_unobserved_threads_are_named(mpi, hybrid):
    mpi.record(1, hybrid, "tasks", 50, 10, 200, env={"OMP_NUM_THREADS": "8"})
    metrics = analyze("trace")
    assert metrics["omp_parallel_efficiency"] is None
    assert_warns(metrics, "describe MPI alone", "--openmp")


def assert_posix_waits_are_not_useful():
    """posix.c has three naps of 0.1 s, one after another, while its other threads wait."""
    assert_valid_archive("trace/traces.otf2")
    metrics = analyze("trace")
    assert metrics["complete"]
    assert metrics["threads"] == 4
    assert 0.29 < metrics["useful_total_s"] < 1.6 * metrics["runtime_s"]
    entered = set(re.findall(r'ENTER.*"(\w+)"', succeed("otf2-print", "trace/traces.otf2").stdout))
    assert {"pthread_join", "pthread_mutex_lock", "pthread_cond_wait"} <= entered


@pytest.mark.tsan
def test_posix_threads_beside_mpi(mpi):
    mpi.record_unharmed(1, mpi.build("posix.c"))
    assert_posix_waits_are_not_useful()


@pytest.mark.tsan
def test_posix_threads_can_be_left_alone(mpi):
    mpi.record_unharmed(1, mpi.build("posix.c"), options=["--no-threads"])
    assert analyze("trace")["threads"] == 1


@pytest.fixture
def posix_alone():
    succeed("cc", "-pthread", "-DALONE", PROGRAMS / "posix.c", "-o", "program")
    return "./program"


@pytest.mark.tsan
def test_posix_threads_without_mpi(posix_alone):
    assert poptrace("record", "-o", "trace", "--", posix_alone).stdout == "1 1\n"
    assert_posix_waits_are_not_useful()


@pytest.mark.tsan
def test_threads_without_mpi_are_not_recorded_in_a_child_of_the_command(posix_alone):
    poptrace("record", "-o", "trace", "--", "sh", "-c", f"{posix_alone}; true")
    assert not os.path.exists("trace")
