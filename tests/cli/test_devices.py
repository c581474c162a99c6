"""The host and device factors, and replays with devices, with answers worked out from the definitions. Times are microseconds."""
import os
import random
import re

import pytest

from support import tools
from support.checks import assert_valid_archive, assert_values, assert_warns, close_to
from support.offload import Offload, repeated
from support.reports import WITHOUT_GNUPLOT, report, text_of
from support.tools import analyze, converted, document, poptrace, scripted_trace, succeed

COPIES = ["run.poppack", "run.prv", "again/traces.otf2"]

# Rank 0 is outside MPI for 100, of which 4 + 36 in the runtime, and rank 1 for 60, of which 40.
# Device 0 has K = 40 on two streams, and copies beside them for 15. Device 1 has K = 20, a memset of 30 and NCCL for 10.
TWO_DEVICES = """ranks 2; node 0 a; node 1 a
0 0 0 MPI_Init; 0 4 8 in:cudaLaunchKernel; 0 39 39 enter:cudaDeviceSynchronize; 0 40 70 in:cuCtxSynchronize
0 75 75 leave:cudaDeviceSynchronize; 0 100 100 MPI_Barrier coll; 0 100 100 MPI_Finalize
1 0 0 MPI_Init; 1 0 40 in:clFinish; 1 50 55 in:clover; 1 60 100 MPI_Barrier coll; 1 100 100 MPI_Finalize
work 0 a 10 30 kernel:k launch=4 ADDRESS_0; work 0 a 50 60 kernel:k; work 0 b 20 40 kernel:k ADDRESS_0; work 0 b 55 75 copy:c bytes=8
work 1 a 0 30 memset:m ADDRESS_1; work 1 a 30 45 kernel:ncclDevKernel_AllReduce; work 1 a 40 60 kernel:k"""


def two_devices(first="", second="", other_node=False):
    script = TWO_DEVICES.replace("ADDRESS_0", first).replace("ADDRESS_1", second)
    return scripted_trace("run", script.replace("node 1 a", "node 1 b") if other_node else script)


def predicted(*arguments):
    return round(1e6 * document("simulate", *arguments)["predicted_runtime_s"], 3)


@pytest.mark.parametrize("copy", [None, *COPIES])
def test_every_factor_in_every_format(copy):
    trace = two_devices()
    assert_values(analyze(converted(trace, copy) if copy else trace), devices=2, threads=2, kernels_total_s=60e-6,
                  device_parallel_efficiency=0.3, device_load_balance=30 / 40, device_communication_efficiency=40 / 60,
                  device_orchestration_efficiency=0.6, device_computation_scalability=1,
                  parallel_efficiency=0.8, offload_efficiency=0.5, host_parallel_efficiency=0.4)


def test_an_archive_with_overlapping_work_is_valid():
    assert_valid_archive(f"{two_devices()}/traces.otf2")


@pytest.mark.parametrize("copy", [None, *COPIES])
def test_ranks_that_share_a_device_have_one(copy):
    """Kernels cover 10 to 60, and all work 0 to 75."""
    trace = two_devices("address=0:1", "address=0:1")
    assert_values(analyze(converted(trace, copy) if copy else trace), devices=1, device_parallel_efficiency=0.5,
                  device_load_balance=1, device_orchestration_efficiency=0.75)


@pytest.mark.parametrize("second, other_node", [("address=0:2", False), ("address=0:1", True), ("", False)])
def test_other_devices_are_not_shared(second, other_node):
    assert analyze(two_devices("address=0:1", second, other_node))["devices"] == 2


def test_the_factors_are_in_the_table_and_the_verdict():
    table = poptrace("analyze", two_devices()).stdout
    assert re.search(r"\n  Device load balance +75.0%", table)
    assert re.search(r"\nHost parallel efficiency +40.0%\n  Offload efficiency +50.0%", table)
    words = text_of(report("run", env=WITHOUT_GNUPLOT))
    assert "Its 2 devices compute for 30% of the time, and the host for 40%" in words
    assert "The weakest factor is device orchestration efficiency" in words


def test_a_run_without_devices_has_none_of_their_factors():
    trace = scripted_trace("run", tools.SMALL_RUN)
    metrics = analyze(trace)
    assert [metrics[key] for key in ("offload_efficiency", "host_parallel_efficiency", "device_computation_scalability")] == [None] * 3
    assert not re.search("Offload|Device|kernel", poptrace("analyze", trace).stdout)


@pytest.mark.parametrize("cuts", [False, True])
def test_a_window_cuts_through_kernels(cuts):
    window = ["--window", "35us:55us"]
    metrics = analyze(converted(two_devices(), "cut.poppack", *window)) if cuts else analyze(*window, two_devices())
    assert_values(metrics, device_load_balance=12.5 / 15, device_orchestration_efficiency=1, offload_efficiency=19 / 40)


def test_the_additive_model():
    assert_values(analyze("--model", "additive", two_devices()), device_load_balance=0.9, device_communication_efficiency=0.8)


def test_device_computation_scalability():
    """One device needs 100, and two 70 each."""
    for ranks, length in (1, 100), (2, 70):
        scripted_trace(f"run{ranks}", repeated(lambda run, length=length: (run.launch(length), run.wait()), ranks))
    for scaling, expected in ("strong", 100 / 140), ("weak", 200 / 140):
        runs = document("analyze", "--scaling", scaling, "run1", "run2")["runs"]
        assert runs[1]["device_computation_scalability"] == close_to(expected)


def test_offload_counts_all_threads():
    """Of 100 + 60 that the threads compute, 20 + 20 are in the runtime."""
    trace = scripted_trace("run", "ranks 1; 0 0 0 MPI_Init; 0 10 30 in:hipMemcpy; 0 100 100 MPI_Finalize;"
                                  "0.1 0 40 idle; 0.1 50 70 in:hipDeviceSynchronize; 0.1 100 100 end; work 0 a 10 30 kernel:k")
    assert_values(analyze(trace), parallel_efficiency=0.8, offload_efficiency=0.75, host_parallel_efficiency=0.6)


@pytest.mark.parametrize("region, warns", [("clFinish", False), ("other", True)])
def test_sleeping_in_a_wait_for_the_device_is_no_cause_for_a_warning(region, warns):
    trace = scripted_trace("run", f"ranks 1; 0 0 0 MPI_Init; 0 10 10 enter:{region} cpu=10000; 0 90 90 leave:{region} cpu=100;"
                                  "0 100 100 MPI_Finalize cpu=10000; work 0 a 10 90 kernel:k")
    assert any("off the core" in line for line in analyze(trace)["warnings"]) == warns


@pytest.fixture
def score_p():
    """Without MPI, and so from 0 to 75. Device 0 has kernels for 40 and copies beside them for 15. Device 1 has 20 and 40."""
    succeed(tools.BUILD / "tests/streams", "run", input="CUDA[0:1] 10-30 50-60\nCUDA[1:1] 0~40 40-60\nCUDA[0:2] 20-40 55~75\n")
    return "run"


def test_without_mpi_the_window_is_that_of_the_devices(score_p):
    assert_values(analyze(score_p), devices=2, runtime_s=75e-6, device_parallel_efficiency=0.4, device_load_balance=30 / 40,
                  device_communication_efficiency=40 / 60, device_orchestration_efficiency=0.8)
    assert "from the first work on a device to the last" in text_of(report(score_p, env=WITHOUT_GNUPLOT))


def test_a_kernel_has_its_name_in_the_source(score_p):
    assert {kernel["name"] for kernel in tools.profile(score_p)["kernels"]} == {"step", "copy to the device"}


def test_without_calls_of_the_runtime_there_is_no_offload_efficiency(score_p):
    assert analyze(score_p)["offload_efficiency"] is None
    assert "n/a: the trace has no calls of the devices' runtime" in poptrace("analyze", score_p).stdout
    assert "does not say which calls launched" in poptrace("simulate", score_p).stderr


@pytest.mark.parametrize("kept", [None, 0, 30])
def test_a_damaged_stream_withholds_the_device_factors(score_p, kept):
    if kept is None:
        os.remove("run/traces/2.evt")
    else:
        os.truncate("run/traces/2.evt", kept)
    metrics = analyze(score_p)
    assert not metrics["complete"]
    assert metrics["device_load_balance"] is None
    assert_warns(metrics, "the devices are left out")


def overlapped(run):
    """A launch of 1 and a kernel of 100, beside which the host works for 20 and is in MPI for 30. Then it works for 10 alone."""
    run.launch(100)
    run.host("pack", 20)
    run.allreduce(cost=30)
    run.wait()
    run.host("check", 10)


def test_an_ideal_runtime_that_cannot_follow_the_devices_says_so():
    with_helper = f"{repeated(overlapped)}\n0.1 50 1110 idle:pthread_cond_wait"
    assert_warns(analyze(scripted_trace("run", with_helper)), "does not follow the devices")


def test_an_ideal_network_saves_nothing_that_a_kernel_hides():
    assert_values(analyze(scripted_trace("run", repeated(overlapped))), runtime_s=1110e-6, ideal_runtime_s=1110e-6,
                  transfer_efficiency=1)


@pytest.mark.parametrize("options, expected", [
    ([], 1110),
    (["--cpu-speed", 2], 1060),  # only the 10 after the wait
    (["--speedup", "region:update=2"], 610),  # 1 + 50 + 10, in step with the host
    (["--speedup", "region:update=10"], 610),  # the host is now the slower
    (["--speedup", "region:update=0.5"], 2110),
    (["--latency", 0, "--bandwidth", "inf", "--overhead", 0], 1110),
])
def test_the_replay_follows_launches_and_waits(options, expected):
    assert predicted(*options, scripted_trace("run", repeated(overlapped))) == expected


@pytest.mark.parametrize("call, blocks, expected", [("cudaMemcpy", True, 310), ("cudaMemcpyAsync", False, 360)])
def test_only_a_copy_that_blocked_waits(call, blocks, expected):
    """The kernel now runs from 1 to 201, and the copy to 211. The host works for 100 after the call, and then waits."""
    run = Offload(1)
    run.launch(100)
    run.launch(10, "copy:c", call=call, blocks=blocks)
    run.host("use", 99 if blocks else 358)
    run.wait()
    assert predicted("--speedup", "region:update=0.5", scripted_trace("run", run)) == expected


def test_work_waits_for_another_stream_of_its_device_only():
    """The second kernel began when the first had ended."""
    script = ("ranks 1; 0 0 0 MPI_Init; 0 0 1 in:cudaLaunchKernel; 0 1 2 in:cudaLaunchKernel; 0 2 101 in:cudaDeviceSynchronize;"
              "0 101 101 MPI_Finalize; work 0 a 1 51 kernel:first launch=0; work 0 b 51 101 kernel:second launch=1 ")
    assert predicted("--speedup", "region:first=0.5", scripted_trace("same", script)) == 151
    assert predicted("--speedup", "region:first=0.5", scripted_trace("other", script + "device=other")) == 101


def test_a_wait_that_returns_just_before_its_kernel_ends_still_follows_it():
    trace = scripted_trace("run", "ranks 1; 0 0 0 MPI_Init; 0 0 1 in:cudaLaunchKernel; 0 1 99 in:cudaDeviceSynchronize;"
                                  "0 120 120 MPI_Finalize; work 0 a 1 101 kernel:k launch=0")
    assert (predicted(trace), predicted("--speedup", "region:k=2", trace)) == (120, 70)


def test_the_window_does_not_end_before_the_device():
    trace = scripted_trace("run", "ranks 1; 0 0 0 MPI_Init; 0 0 1 in:cudaLaunchKernel; 0 100 100 MPI_Finalize;"
                                  "work 0 a 1 91 kernel:k launch=0")
    assert predicted("--cpu-speed", 10, trace) == 91


@pytest.mark.parametrize("seed", range(4))
def test_a_replay_without_changes_gives_the_recorded_time(seed):
    dice = random.Random(seed)
    run = Offload(3)
    run.launch(5)
    for _ in range(150):
        def length(_rank):
            return dice.randint(1, 60)
        dice.choice([lambda: run.launch(length, stream=dice.choice("abc")), lambda: run.host("f", length), run.wait,
                     lambda: run.launch(length, "copy:c", call="cudaMemcpy", blocks=True), lambda: run.allreduce(cost=7)])()
    trace = scripted_trace("run", run)
    for window in "all", "333us:1777us":
        metrics = analyze("--window", window, trace)
        assert predicted("--window", window, trace) == round(1e6 * metrics["runtime_s"], 3)
        assert metrics["useful_max_s"] <= metrics["ideal_runtime_s"] <= metrics["runtime_s"]


def test_a_queue_of_thousands():
    run = Offload(1)
    for _ in range(6000):
        run.launch(10)
    run.wait()
    assert predicted("--speedup", "region:update=2", scripted_trace("run", run)) == 30001


def test_a_launch_into_a_full_queue_waits():
    """The queue holds two kernels of 100."""
    lines = [f"work 0 a {1 + 100 * i} {101 + 100 * i} kernel:k launch={max(i, 100 * i - 198)}" for i in range(10)]
    lines += [f"0 {max(i, 100 * i - 198)} {max(i + 1, 100 * i - 98)} in:cudaLaunchKernel" for i in range(10)]
    trace = scripted_trace("run", ";".join(["ranks 1; 0 0 0 MPI_Init", *lines, "0 802 1001 in:clFinish; 0 1001 1001 MPI_Finalize"]))
    assert (predicted(trace), predicted("--speedup", "region:k=2", trace)) == (1001, 501)


def test_a_launch_within_a_burst_moves_with_it():
    trace = scripted_trace("run", "ranks 1; 0 0 0 MPI_Init; 0 100 100 MPI_Finalize; work 0 a 20 100 kernel:k launch=20")
    assert predicted("--cpu-speed", 2, trace) == 90


def test_nccl_does_not_keep_the_waiting_for_a_slower_host():
    def step(run):
        run.host("load", lambda rank: 0 if rank else 200)
        run.launch(100)
        run.launch(lambda rank: 210 if rank else 10, "kernel:ncclDevKernel_AllReduce")
        run.wait()
    trace = scripted_trace("run", repeated(step, launch_us=0))
    assert (predicted(trace), predicted("--cpu-speed", 2, trace)) == (3100, 2100)


def test_mpi_is_not_blamed_for_more_than_the_devices_rest():
    def step(run):
        run.launch(3000)
        run.allreduce(cost=2800)
        run.wait()
        run.host("check", 200)
    words = text_of(report(scripted_trace("run", repeated(step)), env=WITHOUT_GNUPLOT))
    assert "The weakest factor is device orchestration efficiency, at 94%" in words


def test_a_rank_that_gives_no_device_work_is_named_and_its_waiting_counts():
    def step(run):
        run.ranks = [0]
        run.launch(3000)
        run.wait()
        run.ranks = [0, 1]
        run.allreduce()
    trace = scripted_trace("run", repeated(step))
    assert any(note.startswith("rank 1 gives no work to a device") for note in analyze(trace)["notes"])
    words = text_of(report(trace, env=WITHOUT_GNUPLOT))
    assert "No device gets work from 1 of the ranks" in words
    assert "The weakest factor is load balance, at 50%" in words


def test_a_host_that_has_less_to_do_is_no_regression():
    def trace_with(host_us):
        return scripted_trace(f"host{host_us}", repeated(lambda run: (run.launch(3000), run.wait(), run.host("check", host_us))))
    old, new = trace_with(1000), trace_with(10)
    assert tools.exit_status("compare", "--fail-drop", "5%", old, new) == 0
    assert tools.exit_status("compare", "--fail-drop", "offload_efficiency=5%", old, new) == 3
    assert {change["figure"]: change["verdict"] for change in document("compare", old, new)["changes"]}["offload_efficiency"] == "changed"


def test_mpi_that_a_kernel_hides_is_not_the_weakest_factor():
    trace = scripted_trace("run", repeated(lambda run: (run.launch(1000), run.allreduce(cost=900), run.wait())))
    assert "No single factor costs more" in text_of(report(trace, env=WITHOUT_GNUPLOT))


def uneven(run):
    run.launch(lambda rank: 100 if rank else 300)
    run.wait()
    run.allreduce()


@pytest.mark.parametrize("models, step, factors", [(None, 200, [2 / 3, 2]), (["slow", "fast"], 150, [0.5, 1.5])])
def test_balance_gives_each_device_its_share(models, step, factors):
    """Like devices share 400. Of unlike ones, the second is three times as fast."""
    result = document("simulate", "--balance", scripted_trace("run", repeated(uneven, models=models)))
    assert result["predicted_runtime_s"] == close_to(10 * (1 + step) * 1e-6)
    for table in "shares", "device_shares":
        assert [row["share"] for row in result[table]] == close_to([0.25, 0.75])
        assert [row["factor"] for row in result[table]] == close_to(factors)


def test_balance_takes_the_name_of_a_kernel():
    def step(run):
        uneven(run)
        run.launch(lambda rank: 300 if rank else 100, "kernel:other")
        run.wait()
        run.allreduce()
    assert predicted("--balance=region:update", scripted_trace("run", repeated(step))) == 10 * (201 + 301)


def test_balance_leaves_a_rank_without_a_device_as_it_is():
    script = str(repeated(uneven)).replace("ranks 2", "ranks 3; comm 0,1").replace("coll ", "coll comm=1 ")
    result = document("simulate", "--balance", scripted_trace("run", script + "\n2 0 0 MPI_Init; 2 1500 1500 MPI_Finalize"))
    assert result["predicted_runtime_s"] == close_to(2010e-6)
    assert [row["share"] for row in result["shares"]] == close_to([0.25, 0.75, None])


@pytest.mark.parametrize("old, new, words", [
    ("launch=", "thread=1 launch=", "other threads"), ("cudaDeviceSynchronize", "cudaStreamQuery", "polls"),
    ("launch=", "unknown=", "does not say which calls")])
def test_what_the_replay_cannot_follow_is_said(old, new, words):
    trace = scripted_trace("run", str(repeated(uneven)).replace(old, new))
    assert_warns(document("simulate", "--speedup", "region:update=2", trace), "rough", words)
    balanced = document("simulate", "--balance", trace)
    assert_warns(balanced, "best case", words)
    assert balanced["predicted_runtime_s"] == close_to(2010e-6)
    (finding,) = [finding for finding in analyze(trace)["findings"] if finding["kind"] == "uneven_devices"]
    assert finding["saving_s"] == close_to(1000e-6)
    assert words in finding["message"]


def test_a_replay_of_a_shared_device_has_a_warning():
    script = str(repeated(uneven)).replace("ranks 2", "ranks 2; node 0 a; node 1 a").replace("launch=", "address=0:1 launch=")
    assert_warns(document("simulate", scripted_trace("run", script)), "rough", "share a device")


def test_the_simulated_run_has_the_new_kernels():
    poptrace("simulate", "--balance", scripted_trace("run", repeated(uneven)), "-o", "even.poppack")
    assert_values(analyze("even.poppack"), runtime_s=2010e-6, device_load_balance=1, kernels_total_s=4000e-6)


def test_work_moves_with_a_repaired_clock():
    """Rank 1's clock is 1000 ahead. Its kernel fills the time between the barriers."""
    trace = scripted_trace("run", "ranks 2; 0 0 1 MPI_Init; 0 101 102 MPI_Barrier coll; 0 102 102 MPI_Finalize; work 0 a 11 91 kernel:k;"
                                  "1 1000 1000 begin; 1 1000 1001 MPI_Init; 1 1101 1102 MPI_Barrier coll; 1 1102 1102 MPI_Finalize;"
                                  "work 1 a 1011 1091 kernel:k")
    assert_values(analyze(trace), kernels_total_s=160e-6)
