"""Totals of counters from a sample of the short bursts. Times are microseconds."""
import random

import pytest

from support.checks import assert_values, assert_warns
from support.tools import analyze, converted, scripted_trace


def sampled_trace(folder, bursts):
    """A burst is its length, its instructions, and whether it was counted. The clock runs at 1 GHz."""
    lines, now = ["ranks 1; short 200"], 0
    for length, instructions, is_counted in bursts:
        counts = f"ins={instructions} cyc={1000 * length}" if is_counted else ""
        lines.append(f"0 {now + length} {now + length + 1} MPI_Barrier coll {counts}")
        now += length + 1
    return scripted_trace(folder, "\n".join(lines))


@pytest.mark.parametrize("copy", [None, "run.poppack", "run.prv"])
def test_short_bursts_are_like_their_sample_and_not_like_the_long_ones(copy):
    """The sample does not vary, so the error is only the allowance for the recorder's own work."""
    trace = sampled_trace("run", [(1000, 3000000, True)] + [(10, 5000, number % 10 == 9) for number in range(300)])
    metrics = analyze(converted(trace, copy) if copy else trace)
    assert_values(metrics, instructions=3000000 + 300 * 5000, cycles=4000000, uncounted_s=2700e-6)
    assert metrics["counter_error"] == pytest.approx(300 * 0.1 / 4000, abs=1e-6)
    assert any("random sample" in note for note in metrics["notes"])


def test_a_counted_burst_stands_for_those_since_the_one_before():
    """The slow half is sampled ten times as densely. Unweighted, the total would be under half of what it is."""
    bursts = [(10, 1000, number % 2 == 1) for number in range(200)] + [(10, 20000, number % 20 == 19) for number in range(200)]
    assert analyze(sampled_trace("run", bursts))["instructions"] == pytest.approx(200 * 21000, rel=0.25)


def test_the_stated_error_covers_the_truth():
    covered = 0
    for seed in range(40):
        chance = random.Random(seed)
        bursts = [(*chance.choice([(5, 2000), (20, 60000), (50, 50000)]), chance.random() < 0.1) for _ in range(1000)]
        metrics = analyze("--no-findings", sampled_trace(f"run{seed}", bursts))
        assert 0.03 < metrics["counter_error"] < 0.3
        covered += abs(metrics["instructions"] - sum(burst[1] for burst in bursts)) <= metrics["counter_error"] * metrics["instructions"]
    assert covered >= 35


def test_a_sample_of_one_is_a_warning():
    assert_warns(analyze(sampled_trace("run", [(10, 5000, number == 50) for number in range(100)])), "random sample")
