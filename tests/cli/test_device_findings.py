"""The findings about devices, on runs with a planted fault and savings worked out by hand. Times are microseconds."""
import itertools
from pathlib import Path

import pytest

from support.checks import assert_warns, close_to
from support.offload import repeated
from support.reports import assert_findings_have_evidence, evidence_of, text_of
from support.tools import analyze, document, scripted_trace


def findings_of(step, **options):
    """Each as its kind, its function and its saving in a step; and their messages."""
    found = analyze(scripted_trace("run", repeated(step, **options)))["findings"]
    return [(one["kind"], one["function"], round(1e5 * one["saving_s"], 1)) for one in found], [one["message"] for one in found]


def test_a_busy_device_has_no_finding_though_the_host_waits():
    def step(run):
        run.launch(1000)
        run.host("prepare", 500)
        run.wait()
        run.allreduce(cost=5)
    assert findings_of(step)[0] == []


def test_an_idle_device_names_what_runs_meanwhile():
    """The longer function runs beside the kernel, in the same burst."""
    def step(run):
        run.launch(1000)
        run.host("hidden", 1000)
        run.host("assemble", 400)
    found, messages = findings_of(step)
    assert found == [("idle_device", "assemble", 400)]
    assert "nothing to do for 4.00 ms per rank, while the host runs assemble" in messages[0]
    assert_findings_have_evidence("run")


def test_two_functions_that_keep_a_device_idle_have_a_finding_each():
    def step(run):
        run.host("boundaries^fill", 300)
        run.host("boundaries^copy", 200)
        run.host("diagnose", 200)
        run.launch(1000)
        run.wait()
        run.allreduce()
    assert findings_of(step)[0] == [("idle_device", "boundaries", 500), ("idle_device", "diagnose", 200)]


def test_idling_that_another_rank_hides_saves_nothing():
    def step(run):
        run.host("prepare", lambda rank: 500 if rank else 10)
        run.launch(lambda rank: 500 if rank else 990)
        run.wait()
        run.allreduce()
    assert "idle_device" not in [kind for kind, _, _ in findings_of(step)[0]]


def test_a_slow_call_of_the_runtime_is_named():
    def step(run):
        run.runtime("cudaMalloc", 300, caller="scratch")
        run.launch(1000)
        run.wait()
    found, messages = findings_of(step, ranks=1)
    assert found == [("idle_device", "scratch", 300)]
    assert "is in cudaMalloc, called from scratch" in messages[0]


def test_start_up_is_told_from_the_loop():
    run = repeated(lambda run: (run.launch(1000), run.wait(), run.host("check", 100)))
    run.host("write_results", 2000)
    once, each_step = analyze(scripted_trace("run", run))["findings"]
    assert (once["function"], each_step["function"]) == ("write_results", "check")
    assert "happens once" in once["message"]
    assert "Launch the next kernels" in each_step["message"]


def test_tiny_kernels():
    """Each of 20 costs a launch of 8, of which a tenth is left."""
    def step(run):
        for _ in range(20):
            run.launch(2, "kernel:axpy")
            run.wait()
    assert findings_of(step, launch_us=8)[0] == [("launch_cost", "axpy", 144)]
    assert_findings_have_evidence("run")
    assert "the framed work on the device of rank 0 takes 2.00 us" in text_of(evidence_of(Path("report.html").read_text(), 1))


def test_copies_that_nothing_overlaps():
    """A longer copy runs beside the kernel."""
    def step(run):
        run.launch(300, "copy:upload", call="cudaMemcpy", blocks=True, caller="refresh", settings="bytes=2048")
        run.launch(1000)
        run.launch(900, "copy:prefetch", stream="b", call="cudaMemcpyAsync")
        run.wait()
    found, messages = findings_of(step)
    assert found == [("exposed_copies", "refresh", 300)]
    assert "'upload', launched in refresh: 20 times, of 2.00 KiB on average" in messages[0]
    assert_findings_have_evidence("run")
    assert "the framed work on the device of rank 0 takes 300 us" in text_of(evidence_of(Path("report.html").read_text(), 1))


@pytest.mark.parametrize("models, saving, advice", [(None, 500, "more evenly"), (["slow", "fast"], 750, "different models")])
def test_uneven_devices_are_no_imbalance_of_the_hosts(models, saving, advice):
    def step(run):
        run.launch(lambda rank: 500 if rank else 1500, "kernel:forces")
        run.wait()
        run.allreduce()
    found, messages = findings_of(step, models=models)
    assert found == [("uneven_devices", "forces", saving)]
    assert "Device GPU 0 of rank 0 computes for 15.0 ms, and the average device for 10.0 ms" in messages[0]
    assert advice in messages[0]
    assert analyze("run")["findings"][0]["ranks"] == [0]
    assert_findings_have_evidence("run")


def test_a_message_leaves_out_the_parameters_in_a_kernels_name():
    name = "each<halo(int,array<int,(long)4>)::[lambda(int)]>"

    def step(run):
        run.launch(lambda rank: 500 if rank else 1500, f"kernel:{name}")
        run.wait()
    found, messages = findings_of(step)
    assert found == [("uneven_devices", name, 500)]
    assert "the kernel each<halo(...)::[lambda(int)]>, " in messages[0]


def test_the_uneven_kernel_is_named_and_not_the_longest():
    def step(run):
        run.launch(3000, "kernel:solve")
        run.launch(lambda rank: 500 if rank else 1500, "kernel:forces")
        run.wait()
        run.allreduce()
    assert findings_of(step)[0] == [("uneven_devices", "forces", 500)]


def test_waiting_in_nccl_is_imbalance_and_no_copy():
    def step(run):
        run.launch(lambda rank: 500 if rank else 1500, "kernel:forces")
        run.launch(lambda rank: 1010 if rank else 10, "kernel:ncclDevKernel_AllReduce")
        run.wait()
    (found,), _ = findings_of(step)
    assert found == ("uneven_devices", "forces", pytest.approx(500, abs=1))


def test_waiting_in_nccl_for_a_slow_host_is_idle_time():
    def step(run):
        run.host("load_batch", lambda rank: 0 if rank else 2000)
        run.launch(1000)
        run.launch(lambda rank: 2010 if rank else 10, "kernel:ncclDevKernel_AllReduce")
        run.wait()
    found, _ = findings_of(step, launch_us=0)
    assert found[0] == ("idle_device", "load_batch", 2000)
    assert "exposed_copies" not in [kind for kind, _, _ in found]


def test_a_call_of_the_runtime_is_not_blamed_for_the_code_around_it():
    def step(run):
        run.host("step", 200)
        run.runtime("cudaMalloc", 300)
        run.launch(1000)
        run.wait()
    found, messages = findings_of(step, ranks=1)
    assert found == [("idle_device", "step", 300), ("idle_device", "step", 200)]
    assert ["cudaMalloc, called from" in message for message in messages] == [True, False]


def test_the_thread_that_launches_is_the_one_to_blame():
    trace = scripted_trace("run", "ranks 1; interval 10; 0 0 0 MPI_Init; 0 5 1000 samples:10 site=main^spin; 0 1000 1000 MPI_Finalize;"
                                  "0.1 5 400 samples:10 site=worker^prepare; 0.1 400 1000 in:clEnqueueReadBuffer site=worker;"
                                  "work 0 a 400 1000 kernel:k launch=400 thread=1")
    (finding,) = [finding for finding in analyze(trace)["findings"] if finding["kind"] == "idle_device"]
    assert (finding["function"], finding["saving_s"]) == ("prepare", close_to(400e-6))


def test_missing_kernels_give_a_warning_and_no_advice():
    lines = str(repeated(lambda run: (run.launch(1000), run.wait()), ranks=1)).splitlines()
    kept = [line for line in lines if not line.startswith("work") or "launch=0 " in line]
    result = analyze(scripted_trace("run", "\n".join(kept)))
    assert_warns(result, "10 launches and only 1 kernel")
    assert result["findings"] == []


def test_an_imbalance_of_the_hosts_is_still_found():
    def step(run):
        run.launch(1000)
        run.wait()
        run.host("assemble", lambda rank: 200 if rank else 1000)
        run.allreduce()
    found = analyze(scripted_trace("run", repeated(step)))["findings"]
    assert {one["kind"]: one["saving_s"] for one in found} == close_to({"idle_device": 0.01, "load_imbalance": 0.004})
    assert {one["function"] for one in found} == {"assemble"}


def test_kernels_that_are_uneven_in_opposite_directions_are_no_chain():
    def step(run):
        for kernel, lengths in ("particles", (3000, 1000)), ("fields", (1000, 2000)), ("sort", (1000, 2000)):
            run.launch(lengths.__getitem__, f"kernel:{kernel}")
            run.wait()
            run.allreduce()
    found, messages = findings_of(step)
    assert found == [("serialization", "particles", 2000)]
    assert "takes 20.0 ms longer than the average one, and 10.0 ms of that lies in the kernel particles" in messages[0]
    assert_findings_have_evidence("run")


def test_ranks_whose_equal_kernels_run_in_turn_are_a_chain():
    def step(run):
        for rank in 0, 1:
            run.ranks = [rank]
            run.launch(1000)
            run.wait()
            run.ranks = [0, 1]
            run.allreduce()
    assert "The ranks work in turn" in findings_of(step)[1][0]


@pytest.mark.parametrize("waits_between, expected", [(True, [("idle_device", "step", 600)]), (False, [])])
def test_a_rank_that_drives_its_devices_in_turn(waits_between, expected):
    def step(run):
        run.launch(600, stream="a", settings="device=0")
        if waits_between:
            run.wait()
        run.launch(600, stream="b", settings="device=1")
        run.wait()
    found, messages = findings_of(step, ranks=1)
    assert found == expected
    if waits_between:
        assert "works for 12.0 ms, but none for more than 6.00 ms. The host waits longest in cudaDeviceSynchronize, called" in messages[0]
        assert_findings_have_evidence("run")


def test_a_launch_is_placed_at_its_line_in_the_users_code():
    def step(run):
        run.launch(300, "copy:upload", call="clEnqueueWriteBuffer", blocks=True,
                   caller="refresh@app.cpp:30^cl::CommandQueue::enqueueWriteBuffer@/usr/include/CL/opencl.hpp:7687")
        run.launch(1000)
        run.wait()
    assert "launched in refresh (app.cpp:30):" in findings_of(step)[1][0]
    locations = {kernel["name"]: kernel["location"] for kernel in document("profile", "run")["runs"][0]["kernels"]}
    assert locations["upload"] == "refresh (app.cpp:30)"


def test_a_single_rank_waits_for_no_other():
    """The table counts its flushes as serialization, and steadier work would hide behind its kernels."""
    lengths = itertools.cycle([600, 1400])

    def step(run):
        run.launch(1000)
        run.host("check", next(lengths))
        run.wait()
        run.lines.append(f"0 {run.now[0]} {run.now[0] + 300} flush")
        run.now[0] += 300
        run.allreduce()
    assert "serialization" not in [kind for kind, _, _ in findings_of(step, ranks=1)[0]]


@pytest.mark.parametrize("host_us, saving, words", [(1200, 800, "exceeds the 5.00 ms"), (1800, 200, "less than that time")])
def test_the_saving_of_copies_is_compared_with_the_time_that_the_finding_gives(host_us, saving, words):
    """Only one of two devices copies, and the other's host limits what that can save."""
    def step(run):
        run.launch(1000)
        run.ranks = [0]
        run.launch(1000, "copy:result", call="cudaMemcpy", blocks=True)
        run.ranks = [1]
        run.host("check", host_us)
        run.wait()
        run.ranks = [0, 1]
        run.allreduce()
    found, messages = findings_of(step, launch_us=0)
    message = messages[found.index(("exposed_copies", "step", saving))]
    assert [phrase for phrase in ("exceeds the 5.00 ms", "less than that time") if phrase in message] == [words]
