"""Each planted fault is the first finding, at its line and with its saving. Times are microseconds."""
import re

import pytest

from support import model
from support.reports import assert_findings_have_evidence
from support.tools import analyze, document, poptrace, scripted_trace


def findings_of(step, sizes=(4,), placement=""):
    """Writes a run of 20 steps for each number of ranks, as run4 and so on. Returns the findings of the largest."""
    for ranks in sizes:
        run = model.Run(ranks)
        for number in range(20):
            step(run, number)
        scripted_trace(f"run{ranks}", f"{run}{placement}")
    traces = [f"run{ranks}" for ranks in sizes]
    assert_findings_have_evidence(*traces)
    return document("analyze", *traces)["runs"][-1]["findings"]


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
    assert_only_finding(findings_of(step, sizes=(2,)), "serialization", 20 * (400 - 250), "turn.c:4")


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
    assert_only_finding(findings_of_exchange(16, 5, 10), "small_messages", 20 * 90, "400 messages of only 16 B", "halo.c:9")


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


def costly_recorder_on_few_cores(run, number):
    step_with_io(run, number)
    for rank in run.ranks:
        run.call(rank, run.now[rank] + 50, "flush")


def test_no_limit_drops_a_doubt_about_the_measurement():
    findings_of(costly_recorder_on_few_cores, placement="".join(f"; node {rank} a; cpus {rank} 0" for rank in range(4)))
    for limit in 1, 2:
        assert [finding["kind"] for finding in analyze("--findings", limit, "run4")["findings"]] == ["measurement"] * 2


def test_opposite_imbalances_are_two_findings_and_no_moving_one():
    def step(run, number):
        for heavy, site in enumerate(["main^chemistry^sum", "main^radiation^sum"]):
            run.compute(lambda rank: 500 if rank == heavy else 200)
            run.collective(site=site)
    findings = findings_of(step, sizes=(2,))
    assert sorted((finding["function"], finding["ranks"]) for finding in findings) == [("chemistry", [0]), ("radiation", [1])]
    for finding in findings:
        assert_finding(finding, "load_imbalance", 20 * 150, "the table counts this waiting as serialization")
    assert document("simulate", "--balance", "run2")["saving_s"] == pytest.approx(20 * 300e-6)


def test_one_rank_with_extra_work_is_one_finding():
    """The ranks leave the even kernel through different calls, and only rank 0 has the stretch with the extra work."""
    def step(run, number):
        run.compute(1000)
        run.message(1, 0, "gather")
        run.compute(600, only=0)
        run.call(0, run.now[0], "MPI_Comm_rank", "log")
        run.collective(site="sum")
    assert_only_finding(findings_of(step, sizes=(2,)), "load_imbalance", 20 * 300, "rank 0")


def test_levels_of_work_with_counters_are_one_imbalance():
    def step(run, number):
        run.compute(lambda rank: 400 + 50 * rank, ipc=2)
        run.collective()
    findings = findings_of(step, sizes=(8,))
    assert_only_finding(findings, "load_imbalance", 20 * 175, "8.00 ms on rank 0")
    assert findings[0]["ranks"] == [6, 7]


def test_a_slower_rank_is_not_told_to_give_work_away():
    def step(run, number):
        run.compute(lambda rank: 400 if rank else 800, ipc=lambda rank: 2 if rank else 1)
        run.collective(site="main^step")
    finding, = findings_of(step, sizes=(2,))
    assert "more slowly" in finding["message"]
    assert "Divide" not in finding["message"]


def test_a_rank_with_more_visits_saves_its_excess_although_all_meet_after_the_first():
    def step(run, number):
        run.compute(1000)
        run.collective("MPI_Bcast", site="main^bands^check")
        run.compute(1000, only=0)
        run.call(0, run.now[0], "MPI_Comm_rank", "main^bands^check")
        run.collective(site="main^sum")
    first, *_ = findings_of(step, sizes=(2,))
    assert_finding(first, "load_imbalance", 20 * 500)


@pytest.mark.parametrize("heavy, ipc, is_doubted", [(1600, None, True), (2400, None, False), (1600, 2, False)])
def test_without_counters_a_slow_core_is_named_as_another_cause(heavy, ipc, is_doubted):
    def step(run, number):
        run.compute(lambda rank: heavy if rank else 1000, ipc=ipc)
        run.collective(site="main^sum")
    first, = findings_of(step, sizes=(2,))
    assert ("the cores differ in speed" in first["message"]) == is_doubted


@pytest.mark.parametrize("slower, kinds", [(1085, []), (1200, ["serialization"])])
def test_cores_that_are_slow_by_turns_have_to_cost_more_to_be_listed(slower, kinds):
    def step(run, number):
        for place in range(8):
            run.compute(lambda rank: slower if rank == number // 10 else 1000)
            run.collective(site=f"main^stage{place}")
    assert [finding["kind"] for finding in findings_of(step, sizes=(2,))] == kinds


@pytest.mark.parametrize("kind, heavy", [("load_imbalance", lambda number: 0), ("serialization", lambda number: number % 2)])
def test_the_wait_for_a_busy_ranks_progress_goes_with_the_imbalance(kind, heavy):
    def step(run, number):
        for rank in run.ranks:
            run.call(rank, run.now[rank], "MPI_Irecv irecv req=1", "main^post")
            run.call(rank, run.now[rank], f"MPI_Isend send:{1 - rank} bytes=8000 req=2", "main^post")
        run.compute(lambda rank: 1500 if rank == heavy(number) else 1000)
        end = max(run.now) + 10
        for rank in run.ranks:
            run.call(rank, end, f"MPI_Waitall recvd:{1 - rank} bytes=8000 req=1 sent req=2", "main^finish")
        run.collective(site="main^sum")
    assert_finding(findings_of(step, sizes=(2,))[0], kind, 20 * 250)
    if kind == "load_imbalance":
        assert document("simulate", "--balance", "run2")["predicted_runtime_s"] == pytest.approx(20 * 1261e-6)


def busy_step(run, number):
    """Another process takes rank 1's core in every second burst, and in the call of every step."""
    for turn in range(4):
        run.compute(lambda rank: 3000 if rank and turn % 2 else 1000, cpu=1000)
        run.message(0, 1, "halo.c:9", cost=3000 * (turn == 0))
        run.message(1, 0, "halo.c:9")


@pytest.mark.parametrize("track, phrase", [
    ("", "for at least 80.0 ms"), ("; track 1 8 x 0:0 220000:140000000", "60.0 ms of it within MPI")])
def test_a_busy_machine_is_not_the_programs_fault(track, phrase):
    finding, = findings_of(busy_step, sizes=(2,), placement=track)
    assert (finding["kind"], finding["ranks"]) == ("measurement", [1])
    assert phrase in finding["message"]
    assert analyze("run2")["preempted_s"] == (pytest.approx(0.14) if track else None)


@pytest.mark.parametrize("cpus, advises", [(lambda rank: rank, False), (lambda rank: "0-3", True)])
def test_bound_ranks_are_not_told_to_bind(cpus, advises):
    finding, = findings_of(noisy_step, placement="".join(f"; node {rank} a; cpus {rank} {cpus(rank)}" for rank in range(4)))
    assert (finding["kind"], finding["ranks"]) == ("noise", [1])
    assert ("is bound to a core" in finding["message"]) == advises


def test_a_region_has_its_own_findings():
    def step(run, number):
        for name, heavy, length in ("solve", 0, 600), ("output", 1, 1000):
            for rank in run.ranks:
                run.call(rank, run.now[rank], f"enter:{name}")
            run.compute(lambda rank: length if rank == heavy else 200)
            run.collective()
            for rank in run.ranks:
                run.call(rank, run.now[rank], f"leave:{name}")
    assert [finding["function"] for finding in findings_of(step, sizes=(2,))] == ["output", "solve"]
    findings = analyze("--region", "solve", "run2")["findings"]
    assert_only_finding(findings, "load_imbalance", 20 * 200)
    assert (findings[0]["function"], findings[0]["ranks"]) == ("solve", [0])


def test_a_rank_that_was_not_recorded_has_no_figure():
    lines = ["ranks 3", "comm 1 2"]
    lines += [f"{rank} {600 * step + 300 * rank} {600 * step + 600} MPI_Barrier coll comm=1 site=a"
              for step in range(20) for rank in (1, 2)]
    scripted_trace("run", "\n".join(lines))
    shares = document("simulate", "--balance", "run")["shares"]
    assert [share["share"] for share in shares] == [None, pytest.approx(2 / 3), pytest.approx(1 / 3)]
    assert (shares[0]["time_s"], shares[0]["factor"]) == (None, None)
    finding, = analyze("run")["findings"]
    assert_finding(finding, "load_imbalance", 20 * 150, "9.00 ms on average and 6.00 ms on rank 1")


@pytest.mark.parametrize("length, points", [(500, False), (580, True)])
def test_slower_computation_without_a_finding_points_to_the_phases(length, points):
    for ranks, time in (1, 1000), (2, length):
        run = model.Run(ranks)
        for _ in range(10):
            run.compute(time)
            run.collective(cost=1)
        scripted_trace(f"run{ranks}", run)
    printed = poptrace("analyze", "run1", "run2").stdout
    assert "No findings" in printed
    assert ("poptrace clusters" in printed) == points
