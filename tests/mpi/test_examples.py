"""Each example shows the fault that it plants. They sleep through their work, so that ranks can outnumber cores."""
import re

import pytest

from support.checks import assert_complete_recording
from support.mpi import EXAMPLES
from support.tools import analyze, document

FACTORS = ("load_balance", "serialization_efficiency", "transfer_efficiency")


def record_example(mpi, name, ranks, fault, steps, step_ms):
    """`fault` is the size of the fault, in the example's own unit."""
    folder = f"{name}{ranks}"
    mpi.record(ranks, mpi.build(EXAMPLES / f"{name}.c", "-O2"), fault, steps, step_ms, folder=folder, env={"EXAMPLE_SLEEPS": "1"})
    return folder


@pytest.mark.parametrize("name, factor, fault, steps, step_ms", [
    ("imbalance", "load_balance", 3, 5, 200),
    ("pipeline", "serialization_efficiency", 1, 5, 200),
    ("transfer", "transfer_efficiency", 16, 150, 0.1)], ids=["imbalance", "pipeline", "transfer"])
def test_an_example_lowers_its_factor(mpi, name, factor, fault, steps, step_ms):
    metrics = assert_complete_recording(record_example(mpi, name, 4, fault, steps, step_ms))
    assert min(FACTORS, key=metrics.get) == factor, metrics
    assert metrics[factor] < 0.7


@pytest.mark.parametrize("name, fault", [("imbalance", 1), ("pipeline", 1), ("transfer", 1), ("replicated", 0.25), ("twins", 1)])
def test_an_example_has_the_iterations_that_it_was_given(mpi, name, fault):
    assert analyze("--window", "auto", record_example(mpi, name, 2, fault, steps=13, step_ms=60))["iterations"] == 13


def test_twins_are_two_phases(mpi):
    first, second, *_ = document("clusters", record_example(mpi, "twins", 2, 1, steps=10, step_ms=200))["runs"][0]["clusters"]
    assert first["location"] != second["location"]
    for phase in first, second:
        assert "twins.c:" in phase["location"]
        assert phase["share"] > 0.3


def test_the_replicated_phase_has_the_loss(mpi):
    series = [record_example(mpi, "replicated", ranks, 0.25, steps=8, step_ms=200) for ranks in (1, 4)]
    worst = max(document("clusters", *series)["runs"][1]["clusters"], key=lambda phase: phase["loss_share"])
    assert re.search("from MPI_Allreduce .* to MPI_Barrier", worst["location"])
    assert worst["computation_scalability"] < 0.4
