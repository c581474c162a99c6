"""Waiting does not pass as work, and lawful uses of MPI do not pass as damage."""
from pathlib import Path

import pytest

from support import require
from support.checks import assert_complete_recording, assert_warns
from support.mpi import PROGRAMS, compile_once, python_with_mpi4py, shared_mpi_of
from support.tools import analyze, poptrace, profile


@pytest.fixture
def program(any_mpi):
    return any_mpi.build("waits.c", "-Wl,--no-as-needed", "-ldl")


@pytest.mark.parametrize("scenario, options", [("naps", []), ("naps", ["--summary"]), ("naps", ["--counters", "none"]),
                                               ("unseen_naps", []), ("naps_and_files", []), ("naps_and_files", ["--summary"])])
def test_naps_between_polls_are_part_of_the_wait(any_mpi, program, scenario, options):
    any_mpi.record(2, program, scenario, options=options)
    assert 0.5 <= analyze("trace")["load_balance"] < 0.7


@pytest.mark.tsan
def test_blocked_helper_threads_are_idle(any_mpi, program):
    """Each of the four would add as much as the main thread has."""
    any_mpi.record(1, program, "helpers")
    metrics = assert_complete_recording()
    assert metrics["threads"] == 5
    assert metrics["useful_total_s"] < 1.7 * metrics["runtime_s"]


def test_a_summary_cannot_follow_calls_that_a_background_thread_makes(any_mpi, program):
    any_mpi.record(2, program, "in_background", options=["--summary"])
    metrics = analyze("trace")
    assert metrics["load_balance"] is None
    assert "beside the main one" in metrics["unavailable"]["load_balance"]
    assert metrics["parallel_efficiency"] < 0.4


def test_a_message_that_is_never_received_is_a_note(mpi):
    mpi.record(2, mpi.build("waits.c", "-Wl,--no-as-needed", "-ldl"), "never_received")
    metrics = analyze("trace")
    assert metrics["complete"]
    assert metrics["serialization_efficiency"] is not None
    assert "the program sent 1 message that it never received" in metrics["notes"]


def test_a_truncated_receive_has_its_message(mpi):
    mpi.record_unharmed(2, mpi.build("waits.c", "-Wl,--no-as-needed", "-ldl"), "truncated")
    assert_complete_recording(messages=2)


@pytest.fixture
def mpi4_program(mpi):
    if not mpi.header_says("MPI_VERSION >= 4"):
        pytest.skip("this library is older than MPI 4")
    return mpi.build("waits.c", "-Wl,--no-as-needed", "-ldl")


def test_persistent_collectives_may_start_in_any_order(mpi, mpi4_program):
    mpi.record_unharmed(2, mpi4_program, "persistent_order")
    assert_complete_recording()


def test_a_partitioned_message_leaves_at_its_last_partition(mpi, mpi4_program):
    """The ranks work for 0.3 s, one after the other."""
    mpi.record(2, mpi4_program, "partitioned")
    assert assert_complete_recording(messages=1)["ideal_runtime_s"] >= 0.599


def test_calls_through_a_dlopen_handle_get_a_warning(mpich):
    """Open MPI leaves its own frame by a tail call."""
    require.sampling()
    program = mpich.build("waits.c", "-Wl,--no-as-needed", "-ldl")
    mpich.record(1, program, "through_handle", shared_mpi_of(program))
    assert_warns(analyze("trace"), "MPI_Allreduce", "dlopen handle")


def test_the_idle_workers_of_mpi4py_futures_wait(openmpi):
    """mpi4py is built for Open MPI. Its worker polls with naps while the main rank sleeps."""
    if not python_with_mpi4py():
        pytest.skip("there is no mpi4py")
    Path("pool.py").write_text("""if __name__ == "__main__":
        import time, mpi4py.futures
        with mpi4py.futures.MPIPoolExecutor() as pool:
            pool.submit(abs, 1).result()
            time.sleep(2)""")
    openmpi.record(2, python_with_mpi4py(), "-m", "mpi4py.futures", "pool.py")
    main, worker = profile("trace")["per_rank"]
    assert worker["useful_s"] < 0.6 * main["useful_s"]


def record_openmp(scenario):
    require.libomp()
    require.program("clang")
    poptrace("record", "-o", "trace", "--", compile_once("clang", PROGRAMS / "dependences.c", "-fopenmp"), scenario,
             env={"OMP_WAIT_POLICY": "passive", "KMP_BLOCKTIME": "0"})
    return analyze("trace")


def test_taskwait_depend_is_a_wait():
    region, = record_openmp("taskwait")["parallel_regions"]
    assert region["efficiency"] < 0.7
    assert region["tasks"] == 1


def test_ordered_depend_gets_a_warning():
    assert_warns(record_openmp("ordered"), "ordered depend")


def test_an_untied_task_counts_once():
    assert record_openmp("untied")["parallel_regions"][0]["tasks"] == 20
