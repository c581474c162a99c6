"""Each planted fault is the first finding, at its line and with its saving. Times are microseconds."""
import re

import pytest

from support import model
from support.tools import analyze, document, poptrace, scripted_trace


def findings_of(step, sizes=(4,), placement=""):
    """Writes a run of 20 steps for each number of ranks, as run4 and so on. Returns the findings of the largest."""
    for ranks in sizes:
        run = model.Run(ranks)
        for number in range(20):
            step(run, number)
        scripted_trace(f"run{ranks}", f"{run}{placement}")
    return document("analyze", *(f"run{ranks}" for ranks in sizes))["runs"][-1]["findings"]


def assert_finding(finding, kind, saving, *phrases):
    assert finding["kind"] == kind
    assert 1e6 * finding["saving_s"] == pytest.approx(saving, rel=5e-4)
    for phrase in phrases:
        assert phrase in finding["message"]


def assert_only_finding(findings, kind, saving, *phrases):
    assert len(findings) == 1, findings
    assert_finding(findings[0], kind, saving, *phrases)


def test_a_healthy_run_has_none():
    def step(run, number):
        run.compute(lambda rank: 4000 / len(run.ranks) + (rank + number) % 3, ipc=2)
        run.collective(site="a.c:1", cost=3)
    assert findings_of(step, sizes=(1, 2, 4)) == []
    assert "No findings" in poptrace("analyze", "run4").stdout


def test_load_imbalance():
    def step(run, number):
        run.compute(500)
        run.collective(site="even.c:1")
        run.compute(lambda rank: 400 if rank in (1, 2) else 200)
        run.collective(site="uneven.c:2")
    assert_only_finding(findings_of(step), "load_imbalance", 20 * 100, "Phase 2 ", "ranks 1-2", "to MPI_Allreduce in uneven.c:2")
    assert analyze("--no-findings", "run4")["findings"] == []


def test_work_that_one_rank_does_alone():
    def step(run, number):
        run.compute(100)
        run.collective(site="all.c:1")
        run.compute(200, only=0)
        run.collective(site="one.c:2")
    assert_only_finding(findings_of(step), "load_imbalance", 20 * 150, "rank 0", "one.c:2")


def test_a_chain():
    def step(run, number):
        for rank in run.ranks:
            run.compute(100, only=rank)
            if rank < 3:
                run.message(rank, rank + 1, "chain.c:7", cost=0)
        run.collective("MPI_Barrier", cost=0)
    findings = findings_of(step)
    assert_only_finding(findings, "serialization", 20 * 300, "chain")
    assert "chain.c:7" in findings[0]["location"]


def test_uneven_turns_gain_nothing_from_balance():
    def step(run, number):
        for rank in run.ranks:
            run.compute(150 + 100 * rank, only=rank)
            run.message(rank, 1 - rank, "turn.c:4", cost=0)
    assert_only_finding(findings_of(step, sizes=(2,)), "serialization", 20 * 200, "turn.c:4")


def test_an_imbalance_that_moves():
    def step(run, number):
        run.compute(lambda rank: 300 if rank == number % 4 else 100)
        run.collective(site="sum.c:3")
    assert_only_finding(findings_of(step), "serialization", 20 * 150, "changes between iterations", "sum.c:3")


def findings_of_exchange(size, cost, count):
    def step(run, number):
        run.compute(100)
        for sender in [0, 1] * count:
            run.message(sender, 1 - sender, "halo.c:9", cost=cost, size=size, overhead=cost)
    return findings_of(step, sizes=(2,))


def test_small_messages():
    assert_only_finding(findings_of_exchange(16, 5, 10), "small_messages", 20 * 90, "100% of the sends", "halo.c:9")


def test_large_messages():
    assert_only_finding(findings_of_exchange(1 << 20, 200, 1), "transfer", 20 * 200, "1.00 MiB", "halo.c:9")


def test_collective_cost():
    def step(run, number):
        ranks = len(run.ranks)
        run.compute(8000 / ranks)
        run.collective("MPI_Alltoall", "fft.c:4", cost=1000 / 9 * (4 if ranks == 2 else 9), size=6400 // ranks ** 2)
    assert_only_finding(findings_of(step, sizes=(2, 8)), "collective_cost", 20 * 800, "shrink from 1.56 KiB to 100 B", "fft.c:4")


def test_late_exit():
    def step(run, number):
        run.compute(1000)
        run.collective("MPI_Barrier", "sync.c:5", cost=lambda rank: 2040 if rank == 2 and number % 4 == 0 else 2, size=0)
        run.collective("MPI_Barrier", cost=0, size=0)
    assert_only_finding(findings_of(step), "late_exit", 5 * 2000, "sync.c:5", "5 times")


def noisy_step(run, number):
    run.compute(lambda rank: 4000 if rank == 1 and number % 5 == 0 else 1000, cpu=1000)
    run.collective(site="step.c:6")


def test_noise_is_not_taken_for_imbalance():
    assert_only_finding(findings_of(noisy_step), "noise", 4 * 3000, "4 bursts", "step.c:6")


def test_too_few_cores():
    placement = "".join(f"; node {rank} a; cpus {rank} 0-1,5" for rank in range(4))
    assert_only_finding(findings_of(noisy_step, placement=placement), "measurement", 4 * 3000, "4 ranks shared 3 cores")


def test_a_costly_recorder():
    def step(run, number):
        run.compute(1000)
        for rank in run.ranks:
            run.call(rank, run.now[rank] + 25, "flush")
        run.collective()
    assert_only_finding(findings_of(step), "measurement", 20 * 25, "2.4%")


def test_replicated_work():
    def step(run, number):
        run.compute(4000 / len(run.ranks))
        run.collective(site="split.c:1")
        run.compute(400)
        run.collective(site="whole.c:2")
    assert_only_finding(findings_of(step, sizes=(1, 4)), "replicated_work", 20 * 300, "Phase 2 ", "to MPI_Allreduce in whole.c:2")


def test_ipc_drop():
    def step(run, number):
        ranks = len(run.ranks)
        run.compute(4000 / ranks * (2 if ranks > 1 else 1), ipc=1 if ranks > 1 else 2)
        run.counts = [f"{counts} @PAPI_L3_TCM=1000 @PAPI_BR_MSP={1000 // ranks}" for counts in run.counts]
        run.collective(site="stream.c:8")
    findings = findings_of(step, sizes=(1, 4))
    assert_only_finding(findings, "ipc_drop", 20 * 1000, "2.00 to 1.00", "PAPI_L3_TCM by a factor of 4.0", "stream.c:8")
    assert "PAPI_BR_MSP" not in findings[0]["message"]


def step_with_io(run, number):
    run.compute(lambda rank: 1000 + 400 * (rank == 0))
    run.collective()
    for rank in run.ranks:
        run.call(rank, run.now[rank] + 500, "MPI_File_write_at", "dump.c:3")


def test_findings_come_in_the_order_of_their_savings():
    io, imbalance = findings_of(step_with_io)
    assert_finding(io, "io", 20 * 500, "dump.c:3")
    assert_finding(imbalance, "load_imbalance", 20 * 300)
    assert re.search(r"\n1\. File I/O: 10.0 ms \(26%\) to save\. File calls", poptrace("analyze", "run4").stdout)


def test_the_number_of_findings_can_be_limited():
    findings = findings_of(step_with_io)
    assert analyze("--findings", "1", "run4")["findings"] == findings[:1]


def test_one_job_finds_the_same():
    findings = findings_of(step_with_io)
    assert analyze("--jobs", "1", "run4")["findings"] == findings
