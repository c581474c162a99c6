"""Records OpenCL for real, on PoCL, which runs kernels on the processor."""
import collections
import re
import subprocess
from pathlib import Path

import pytest

from support import tools
from support.checks import assert_complete_recording, assert_one_warning, assert_valid_archive, assert_warns, pick
from support.device_events import POCL, Events, kill_once_saved, opencl_program
from support.mpi import EXAMPLES
from support.tools import analyze, converted, info, poptrace

DEVICE_FACTORS = ("device_parallel_efficiency", "device_load_balance", "device_orchestration_efficiency", "offload_efficiency")

# Of the scenario `commands`: the call, its work, the bytes, and the call that waits for it.
COMMANDS = [("clEnqueueWriteBuffer", "copy to the device", 1024, "clFinish"),
            ("clEnqueueNDRangeKernel", "relax", 0, "clFinish"),
            ("clEnqueueNDRangeKernel", "relax", 0, "clFinish"),
            ("clEnqueueFillBuffer", "memset", 512, "clFinish"),
            ("clEnqueueCopyBuffer", "copy on the device", 256, "clFinish"),
            ("clEnqueueReadBuffer", "copy to the host", 128, "clEnqueueReadBuffer"),
            ("clEnqueueReadBufferRect", "copy to the host", 64, "clEnqueueReadBufferRect"),
            ("clEnqueueMapBuffer", "copy to the host", 32, "clEnqueueMapBuffer"),
            ("clEnqueueUnmapMemObject", "copy to the device", 0, "clWaitForEvents")]


@pytest.fixture(autouse=True)
def on_pocl(monkeypatch):
    for name, value in POCL.items():
        monkeypatch.setitem(tools.ENVIRONMENT, name, value)


@pytest.fixture
def program(any_mpi):
    return opencl_program(any_mpi, "opencl.c")


def assert_commands(folder, printed):
    events = Events(folder)
    times = [tuple(map(int, line.split())) for line in printed.splitlines()]
    assert [(events.launcher_of(work).name, work.name, work.bytes) for work in events.work] == [row[:3] for row in COMMANDS]
    for work, (start, end), (*_, waiter) in zip(events.work, times, COMMANDS):
        assert work.end - work.start == pytest.approx(end - start, rel=0.002, abs=100)
        assert work.launch <= work.start <= work.end <= events.named(waiter)[0].end
        assert work.site == events.launcher_of(work).site
        assert re.match(r"launch \(opencl.c:" if work.name == "relax" else r"commands \(opencl.c:", work.site)
        assert work.stream == ("OpenCL 0", "queue 0")
        # Each is placed to within the length of the call that launched it.
        slack = sum(call.end - call.start for call in map(events.launcher_of, (work, events.work[0])))
        assert work.start - events.work[0].start == pytest.approx(start - times[0][0], rel=0.002, abs=slack)
    return events


def test_work_has_the_times_of_the_programs_own_events(mpi):
    done = mpi.record(1, opencl_program(mpi, "opencl.c"), "commands")
    assert not any("threads" in warning for warning in assert_complete_recording()["warnings"])
    events = assert_commands("trace", done.stdout)
    assert {"clCreateContext", "clBuildProgram", "clCreateBuffer", "clCreateCommandQueue"} <= set(events.names())
    # PoCL has threads, and reads and writes files. None of that is the program's.
    assert list(events.regions) == [0]
    assert [name for name in events.names() if not name.startswith(("cl", "MPI_"))] == []
    assert re.search(r'"poptrace:v\d:device_model".*"(pthread|cpu)', events.definitions)


def test_a_program_that_loads_opencl_itself_is_recorded(any_mpi, program):
    assert_commands("trace", any_mpi.record(1, any_mpi.build("opencl.c", "-DWITH_DLOPEN"), "commands").stdout)


def test_a_compact_folder_has_the_work(any_mpi, program):
    done = any_mpi.record(1, program, "commands", options=["--compact"])
    converted("trace", "archive/traces.otf2")
    assert_commands("archive", done.stdout)


def test_the_program_sees_no_difference(any_mpi, program):
    assert "its time -7" in any_mpi.record_unharmed(1, program, "queries").stdout
    assert_complete_recording()
    assert [(work.name, work.stream[1]) for work in Events("trace").work] == [("relax", f"queue {i // 20}") for i in range(80)]


def test_each_thread_has_its_launches(any_mpi, program):
    any_mpi.record(1, program, "threads")
    assert_complete_recording()
    events = Events("trace")
    assert sorted(collections.Counter((work.stream, work.thread) for work in events.work).values()) == [700] * 3
    launches = [(thread, call.start) for thread in events.regions for call in events.named("clEnqueueNDRangeKernel", thread)]
    assert sorted((work.thread, work.launch) for work in events.work) == sorted(launches)


def test_a_queue_out_of_order_and_a_launch_from_a_callback(any_mpi, program):
    any_mpi.record(1, program, "out_of_order")
    assert_complete_recording()
    events = Events("trace")
    first, second = [work for work in events.work if work.name == "relax"]
    assert second.launch < first.launch
    assert second.end <= events.named("clFinish")[0].end
    assert [(work.launch, work.bytes) for work in events.work if work.name == "memset"] == [(None, 64)]
    assert list(events.regions) == [0]


def test_the_streams_of_a_rank_are_bounded(any_mpi, program):
    any_mpi.record(1, program, "many_queues")
    assert [work.stream[1] for work in Events("trace").work] == [f"queue {i}" for i in range(128)] + ["other streams"] * 12


def test_a_loader_without_layers_is_named(any_mpi, program):
    functions = re.findall(r" U (cl[A-Z]\w+)", tools.succeed("nm", "-D", program).stdout)
    Path("old.c").write_text("".join(f"int {name}(void) {{ return 0; }}\n" for name in functions))
    tools.succeed("cc", "-shared", "-fPIC", "old.c", "-o", "libOpenCL.so.1")
    assert_one_warning(any_mpi.record(1, program, "copies", 1, env={"LD_PRELOAD": Path("libOpenCL.so.1").resolve()}), "knows no layers")
    assert_warns(assert_complete_recording(), "OpenCL is not recorded")


def test_work_follows_the_switch_and_a_fork_adds_none(any_mpi, program):
    any_mpi.record(1, program, "switched")
    assert_complete_recording()
    assert [work.bytes for work in Events("trace").work] == [1, 3]


def test_a_killed_job_keeps_its_work(any_mpi, program, start):
    job = start(*any_mpi.record_command(1, program, "copies", 50, "for ever"), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    kill_once_saved(job, 50)
    assert_valid_archive("trace/traces.otf2")
    assert len(Events("trace").work) == 50
    assert_warns(analyze("trace"), "did not finish")


def test_work_from_before_mpi_is_kept_and_all_that_is_unfinished_is_counted(any_mpi, program):
    any_mpi.record(1, program, "early")
    events = Events("trace")
    assert [(work.name, work.launch) for work in events.work] == [("relax", None)] * 3
    for work in events.work:
        assert events.named("MPI_Init_thread")[0].start < work.start < work.end <= events.named("clFinish")[0].end
    assert_warns(analyze("trace"), ": 10 of their kernels")


@pytest.mark.parametrize("scenario, warning", [("aborted", "did not finish"), ("interrupted", "ended within a call")])
def test_a_sudden_end_keeps_finished_work(program, scenario, warning):
    # A launcher would put a status of its own in place of the program's.
    assert tools.run(tools.POPTRACE, "record", "-o", "trace", "--", program, scenario).returncode == 3
    poptrace("recover", "trace")
    assert len(Events("trace").work) == 5
    assert_warns(analyze("trace"), warning)


@pytest.mark.parametrize("words, count", [([], 0), (["in parallel"], 1)])
def test_unobserved_openmp_is_told_from_the_threads_of_the_runtime(any_mpi, words, count):
    any_mpi.record(1, opencl_program(any_mpi, "opencl.c", "-fopenmp"), "with_openmp", *words)
    assert sum("record --openmp" in warning for warning in info("trace")["warnings"]) == count


def test_max_size_bounds_the_work_too_and_says_what_is_missing(any_mpi, program):
    any_mpi.record(1, program, "copies", 20000, options=["--max-size", "1MB"])
    assert sum(file.stat().st_size for file in Path("trace").rglob("*")) < 1_000_000
    events, metrics = Events("trace"), analyze("trace")
    assert_warns(metrics, "--max-size")
    lost = sum(int(count) for count in re.findall(r"(\d+) of their kernels", " ".join(metrics["warnings"])))
    assert 1000 < len(events.work) < 20000
    assert len(events.work) + lost == pytest.approx(len(events.named("clEnqueueCopyBuffer")), abs=1)


def test_a_summary_says_that_it_lacks_the_device(any_mpi, program):
    any_mpi.record(1, program, "copies", 5, options=["--summary"])
    (warning,) = info("trace")["warnings"]
    assert "used a device, which --summary does not record" in warning


def test_no_devices_leaves_opencl_alone(any_mpi, program):
    any_mpi.record(1, program, "copies", 5, options=["--no-devices"])
    events = Events("trace")
    assert events.work == [] and not any(name.startswith("cl") for name in events.names())


@pytest.mark.parametrize("name, factor, fault, function", [("idle_device", "device_orchestration_efficiency", 0.75, "prepare_step"),
                                                           ("uneven_devices", "device_load_balance", 7, "relax")])
def test_an_example_gets_its_own_factors_and_its_finding(any_mpi, name, factor, fault, function):
    done = any_mpi.record(2, opencl_program(any_mpi, EXAMPLES / f"{name}.c"), fault, 15, 100, options=["--defer"])
    measured = {key.replace(" ", "_"): float(value) for key, value in re.findall(r"(?m)^(device .*) ([\d.]+)$", done.stdout)}
    metrics = analyze("trace")
    assert len(measured) == 2 and measured[factor] < 0.85
    assert pick(metrics, measured) == pytest.approx(measured, abs=0.03)
    assert pick(assert_complete_recording(), DEVICE_FACTORS) == pick(metrics, DEVICE_FACTORS)
    first, *_ = [finding for finding in metrics["findings"] if finding["kind"] not in ("measurement", "noise")]
    assert (first["kind"], first["function"]) == (name, function)
