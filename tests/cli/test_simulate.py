"""simulate and --project, with answers worked out from the definitions. Times are microseconds."""
import re

import pytest

from support import model
from support.checks import assert_refused, assert_warns, close_to, pick
from support.tools import analyze, document, poptrace, random_trace, scripted_trace


def microseconds(seconds):
    """To the nearest nanosecond."""
    return round(1e6 * seconds, 3)


def predicted(*arguments):
    return microseconds(document("simulate", *arguments)["predicted_runtime_s"])


def one_message(size, receiver_node="a"):
    """Rank 0, on node a, sends at 10. Rank 1 computes for 10 after it has the message."""
    return scripted_trace("ping", f"ranks 2; node 0 a; node 1 {receiver_node}; 0 10 30 MPI_Send send:1 bytes={size};"
                                  f"1 5 30 MPI_Recv recv:0 bytes={size}; 1 40 40 end")


@pytest.fixture
def two_phases():
    """Ten steps. In the region `heavy` both ranks run the same instructions, rank 0 in 300 and rank 1 in 100. Then both work for 40."""
    run = model.Run(2)
    for _ in range(10):
        for rank in run.ranks:
            run.call(rank, run.now[rank], "enter:heavy")
        run.compute(lambda rank: 100 if rank else 300, ipc=lambda rank: 2 if rank else 2 / 3)
        for rank in run.ranks:
            run.call(rank, run.now[rank], "leave:heavy")
        run.collective(site="a", cost=5)
        run.compute(40, ipc=1)
        run.collective(site="b", cost=5)
    return scripted_trace("run", run)


@pytest.mark.parametrize("seed", range(12))
def test_no_change_gives_the_runtime_and_no_costs_the_ideal_one(seed):
    random_trace("run", seed, 200)
    for window in "default", "all", "100us:900us":
        assert predicted("--window", window, "run") == microseconds(analyze("--no-findings", "--window", window, "run")["runtime_s"])
    assert predicted("--latency", "0", "run") == microseconds(analyze("run")["ideal_runtime_s"])


def test_a_message_takes_its_latency_and_its_transfer():
    assert predicted("--latency", "7us", "--bandwidth", "500MB/s", one_message(1000)) == 10 + 7 + 2 + 10


def test_sender_and_receiver_both_pay_the_overhead():
    assert predicted("--overhead", "3us", one_message(1000)) == 10 + 3 + 3 + 10


@pytest.mark.parametrize("receiver_node, cost", [("a", 1), ("b", 20 + 1)])
def test_costs_differ_within_and_between_nodes(receiver_node, cost):
    assert predicted("--latency", "1us,20us", "--bandwidth", "inf,8Gbit/s", one_message(1000, receiver_node)) == 10 + cost + 10


def test_a_large_message_waits_for_its_receiver():
    scripted_trace("run", "ranks 2; 0 10 60 MPI_Send send:1 bytes=40000; 0 160 160 end; 1 50 60 MPI_Recv recv:0 bytes=40000")
    assert predicted("--bandwidth", "1GB/s", "run") == 50 + 40 + 100
    assert predicted("--bandwidth", "1GB/s", "--eager-limit", "1MiB", "run") == 10 + 100


@pytest.mark.parametrize("name, size, cost", [
    ("MPI_Barrier", 0, 3 * 10), ("MPI_Allreduce", 8000, 3 * (10 + 8)), ("MPI_Alltoall", 8000, 4 * (10 + 8))])
def test_collectives_follow_their_algorithms(name, size, cost):
    run = model.Run(5)
    run.compute(lambda rank: rank)
    run.collective(name, size=size)
    assert predicted("--latency", "10us", "--bandwidth", "1GB/s", scripted_trace("run", run)) == 4 + cost


@pytest.mark.parametrize("options, step", [
    ("--cpu-speed 2", 170 + 10),
    ("--speedup region:heavy=4", 75 + 40 + 10),
    ("--speedup cluster:1=6 --speedup cluster:2=2", 50 + 20 + 10)])
def test_faster_code(two_phases, options, step):
    assert predicted(*options.split(), two_phases) == 10 * step


@pytest.mark.parametrize("speedup, cause", [("cluster:9=2", "none with the number 9"), ("region:light=2", "no region named")])
def test_a_speedup_of_what_the_run_lacks_is_refused(two_phases, speedup, cause):
    assert_refused(["simulate", "--speedup", speedup, two_phases], cause)


@pytest.mark.parametrize("option", ["--speedup=heavy=2", "--speedup=cluster:1=0", "--latency=fast", "--bandwidth=0", "--balance=some"])
def test_a_wrong_value_is_wrong_usage(two_phases, option):
    assert_refused(["simulate", option, two_phases], status=2)


def test_slow_ranks_get_less_work(two_phases):
    simulated = document("simulate", "--balance=region:heavy", two_phases)
    assert [rank["share"] for rank in simulated["shares"]] == pytest.approx([0.25, 0.75], abs=5e-7)
    assert microseconds(simulated["predicted_runtime_s"]) == 10 * (150 + 40 + 10)


def test_without_counters_times_are_evened_out():
    scripted_trace("run", "ranks 2; 0 30 32 MPI_Barrier coll; 1 10 32 MPI_Barrier coll")
    assert predicted("--balance", "run") == 22


def test_ranks_without_work_get_their_share():
    scripted_trace("run", "ranks 2; 0 100 100 MPI_Barrier coll; 1 0 100 MPI_Barrier coll")
    shares = document("simulate", "--balance", "run")["shares"]
    assert [rank["share"] for rank in shares] == [0.5, 0.5]
    assert [rank["factor"] for rank in shares] == [0.5, None]


def test_polling_is_waiting():
    scripted_trace("run", "ranks 2; 0 80 80 MPI_Send send:1; 1 0 0 MPI_Irecv irecv req=1; 1 0 81 MPI_Test; 1 81 82 MPI_Test recvd:0 req=1")
    assert predicted("run") == 82
    assert predicted("--cpu-speed", "2", "run") == 42


@pytest.fixture
def ping_pong():
    """On a network with a latency of 4, an overhead of 1 and 2 GB/s."""
    run = model.Run(2)
    for size in [100, 20000] * 5:
        for sender in 0, 1:
            run.compute(20, only=sender)
            run.message(sender, 1 - sender, cost=1 + 4 + size / 2000 + 1, size=size, overhead=1)
    return scripted_trace("run", run)


def test_calibration_finds_the_planted_network(ping_pong):
    simulated = document("simulate", "--calibrate", ping_pong)
    planted = {"latency_s": 4e-6, "overhead_s": 1e-6, "bandwidth_bytes_per_s": 2e9}
    assert pick(simulated["network"][0], planted) == pytest.approx(planted, rel=5e-7, abs=0)
    assert simulated["predicted_runtime_s"] == pytest.approx(simulated["runtime_s"], abs=5e-10)


def test_calibration_on_another_trace(ping_pong):
    assert predicted(f"--calibrate={ping_pong}", one_message(2000)) == 10 + 7 + 10


def test_calibration_needs_messages():
    assert_refused(["simulate", "--calibrate", scripted_trace("alone", "ranks 1; 0 5 5 end")], "no messages")


@pytest.mark.parametrize("options, limit", [("", 9000), ("--eager-limit 32KiB", 32768)])
def test_calibration_finds_the_eager_limit_unless_it_is_given(options, limit):
    scripted_trace("run", """ranks 2; 0 0 1 MPI_Send send:1 bytes=2000; 0 2 52 MPI_Send send:1 bytes=9000
                          1 20 21 MPI_Recv recv:0 bytes=2000; 1 50 52 MPI_Recv recv:0 bytes=9000""")
    assert document("simulate", "--calibrate", *options.split(), "run")["network"][0]["eager_limit_bytes"] == limit


def test_the_error_of_a_calibration_is_no_saving():
    run = model.Run(2)
    for sender in [0, 1] * 10:
        run.message(sender, 1 - sender, cost=1)
    # One slow message, which delays nobody, raises the fitted latency.
    run.message(0, 1, cost=400)
    run.compute(500, only=0)
    simulated = document("simulate", "--calibrate", scripted_trace("run", run))
    assert simulated["saving_s"] == 0
    assert simulated["calibrated_runtime_s"] == simulated["predicted_runtime_s"]
    assert_warns(simulated, "misses the measured runtime")


def test_a_sweep_gives_the_latency_that_is_tolerated(two_phases):
    tolerance = document("simulate", "--sweep", two_phases)["tolerance"]
    assert tolerance["latency_for_5_percent_s"] == close_to(0.05 * 3500e-6 / 20)


@pytest.mark.parametrize("output", ["out.poppack", "out/traces.otf2"])
def test_the_simulated_run_is_a_trace(two_phases, output):
    runtime = predicted("--balance", "--latency", "2us", "-o", output, two_phases)
    metrics = analyze("--strict", output)
    assert microseconds(metrics["runtime_s"]) == runtime
    assert metrics["load_balance"] == pytest.approx(1, abs=5e-5)
    assert_refused(["simulate", "-o", output, two_phases], "exists")


@pytest.fixture
def series():
    """Runs on 2 to 16 ranks. 1 / load balance is 1 + (ranks - 1) / 100, and transfer is constant."""
    traces = []
    for ranks in 2, 4, 8, 16:
        run = model.Run(ranks)
        run.compute(lambda rank: 8000 / ranks * (1 - 0.01 + 0.01 * ranks * (rank == 0)))
        run.collective(cost=max(run.now) / 9)
        traces.append(scripted_trace(f"run{ranks}", run))
    return traces


def test_a_projection_extends_the_planted_trend(series):
    result = document("analyze", "--project", "101", *series)
    assert len(result["runs"]) == 4
    assert result["fits"][0]["model"] == "linear"
    assert result["fits"][0]["fit_error"] < 1e-4
    assert result["projection"]["limit"] == "load_balance"
    expected = {"load_balance": 0.5, "transfer_efficiency": 0.9, "global_efficiency": 0.45, "runtime_s": 0.008 / 101 / 0.45}
    assert pick(result["projection"], expected) == pytest.approx(expected, rel=5e-4)


def test_a_projection_is_marked_in_the_table(series):
    assert re.search(r"\(projected\)\nRanks.* 101\?\n", poptrace("analyze", "--project", "101", *series).stdout)


def test_a_projection_needs_three_runs(series):
    assert_refused(["analyze", "--project", "101", *series[:2]], "three or more")


def test_a_projection_needs_more_ranks_than_were_run(series):
    assert_refused(["analyze", "--project", "16", *series], "more ranks")
