"""The back end for CUDA, against stand-ins for the driver and for CUPTI."""
import os
import re
import signal
import subprocess

import pytest

from support import tools
from support.checks import assert_complete_recording, assert_one_warning, assert_warns
from support.device_events import Events, flags_of, kill_once_saved, require_back_end
from support.mpi import PROGRAMS, compile_once
from support.tools import analyze, converted, poptrace, wait_until

# Of the scenario `everything`, in the order of the launches: the call, its work, the bytes, the microseconds, the device and stream.
WORK = [("cudaMemcpyAsync", "copy to the device", 1000, 100, ("CUDA 0", "stream 7")),
        ("cudaLaunchKernel", "solver::relax<double>", 0, 30000, ("CUDA 0", "stream 7")),
        ("cudaLaunchKernel", "halo", 0, 20000, ("CUDA 0", "stream 8")),
        ("cudaGraphLaunch", "first_node", 0, 300, ("CUDA 0", "stream 9")),
        ("cudaGraphLaunch", "second_node", 0, 400, ("CUDA 0", "stream 9")),
        ("cudaMemsetAsync", "memset", 2000, 100, ("CUDA 0", "stream 7")),
        ("cudaMemcpyAsync", "copy between devices", 3000, 100, ("CUDA 1", "stream 7")),
        ("cudaMemcpyAsync", "copy to the host", 4000, 100, ("CUDA 0", "stream 7"))]


def stand_in(source, name, *flags):
    """Puts the library into the working folder, under that name."""
    built = compile_once("cc", PROGRAMS / source, "-shared", "-fPIC", *flags_of("CUPTI_CFLAGS"), *flags, f"-Wl,-soname,{name}")
    os.symlink(built, name)
    return built


@pytest.fixture
def program(any_mpi, monkeypatch):
    require_back_end("CUPTI")
    monkeypatch.setitem(tools.ENVIRONMENT, "LD_LIBRARY_PATH", os.getcwd())
    return any_mpi.build("cuda.c", *flags_of("CUPTI_CFLAGS"), "-Wl,--no-as-needed", stand_in("stand_in_cuda.c", "libcuda.so.1"))


@pytest.fixture
def cupti(program):
    stand_in("stand_in_cupti.c", "libcupti.so.12")


def assert_all_work(rank=0):
    events = Events("trace", rank)
    launched = sorted(events.work, key=lambda work: work.launch)
    assert [(events.launcher_of(work).name, work.name, work.bytes, pytest.approx((work.end - work.start) / 1000, rel=0.002), work.stream)
            for work in launched] == WORK
    (wait,) = events.named("cudaDeviceSynchronize")
    for work in launched:
        # The stand-in's device starts 20 us after a launch at the soonest, and a wait ends 20 us after the work.
        assert work.launch + 10_000 <= work.start < work.end <= wait.end - 10_000
        assert work.site == events.launcher_of(work).site
    assert launched[1].site.startswith("launch_kernel (cuda.c:") and wait.site.startswith("everything (cuda.c:")
    return events


def test_calls_and_work_are_recorded(any_mpi, program, cupti):
    any_mpi.record_unharmed(2, program, "everything")
    metrics = assert_complete_recording()
    assert_all_work(1)
    events = assert_all_work(0)
    assert [name for name in events.names() if not name.startswith(("MPI_", "I/O"))] == [
        "cuInit", "cudaMalloc", "cudaMemcpyAsync", "cudaLaunchKernel", "cudaLaunchKernel", "cudaGraphLaunch", "cudaMemsetAsync",
        "cudaMemcpyAsync", "cudaMemcpyAsync", "cudaDeviceSynchronize", "cudaFree"]
    assert list(events.regions) == [0]
    assert set(re.findall(r':device_(?:model|address)".* Value: "(.*?)"', events.definitions)) == {
        "Stand-in 100", "0000:3a:00.0", "Stand-in 101", "0000:3b:00.0"}
    # Both ranks use the same two devices, and the second has no kernel.
    assert metrics["device_load_balance"] == pytest.approx(0.5)


def test_an_old_cupti_that_starts_before_mpi(any_mpi, program):
    stand_in("stand_in_cupti.c", "libcupti.so.12", "-DOLD")
    any_mpi.record(1, program, "everything", "early")
    assert_complete_recording()
    assert_all_work()


def test_a_program_without_mpi_is_recorded_from_when_cuda_starts(cupti):
    alone = compile_once("cc", PROGRAMS / "cuda_alone.c", *flags_of("CUPTI_CFLAGS"), *tools.SANITIZER_FLAGS, "-Wl,--no-as-needed",
                         os.readlink("libcuda.so.1"))
    poptrace("record", "-o", "trace", "--", alone)
    assert_complete_recording()
    events = Events("trace")
    assert [(work.name, events.launcher_of(work).name) for work in events.work] == [("alone", "cudaLaunchKernel")]


def test_a_killed_job_keeps_its_kernels(any_mpi, program, cupti, start):
    job = start(*any_mpi.record_command(1, program, "many"), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    kill_once_saved(job, 3000)
    events = Events("trace")
    assert [work.launch for work in events.work] == [call.start for call in events.named("cudaLaunchKernel")]
    assert len(events.work) == 3000


def test_a_job_that_keeps_its_device_busy_saves_kernels_as_it_runs(any_mpi, program, cupti, start):
    job = start(*any_mpi.record_command(1, program, "busy"), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    process = int(job.stdout.readline().split()[-1])

    def has_gone_on():
        converted("trace", "so_far/traces.otf2", "--force")
        events = Events("so_far")
        assert len(events.named("cudaLaunchKernel")) < 100
        return len(events.work) >= 2
    try:
        wait_until(has_gone_on, while_running=job)
    finally:
        os.kill(process, signal.SIGKILL)
    job.wait(tools.TIMEOUT_S)


def status_of_an_abort(program, **options):
    """There is no launcher, as that of MPICH sometimes sees a lone rank hang up before it has its status."""
    return tools.run(tools.POPTRACE, "record", "-o", "trace", "--", program, "aborted", **options).returncode


def test_an_abort_keeps_what_has_finished_and_counts_the_rest(program, cupti):
    assert status_of_an_abort(program) == 3
    poptrace("recover", "trace")
    assert [work.name for work in Events("trace").work] == ["short"]
    assert_warns(analyze("trace"), ": 1 of their kernels")


def test_an_abort_does_not_hang_with_cupti(program, cupti):
    assert status_of_an_abort(program, env={"CUPTI_TROUBLE": "stuck"}) == 3


def test_work_is_fetched_before_its_context_ends(any_mpi, program, cupti):
    any_mpi.record(1, program, "reset")
    assert [work.name for work in Events("trace").work] == ["short"] * 3


def test_slices_of_one_gpu_and_records_that_have_the_date(any_mpi, program, cupti):
    any_mpi.record(1, program, "everything", env={"CUDA_SLICED": 1, "CUPTI_TROUBLE": "dated"})
    assert set(re.findall(r':device_address".* Value: "(.*?)"', assert_all_work().definitions)) == {
        f"0000:3a:00.0/{device:x}{'00' * 14}ff" for device in (100, 101)}


@pytest.mark.parametrize("scenario, trouble, kept, lost", [("everything", "dropping", 4, 4), ("unfinished", None, 1, 1)])
def test_lost_work_is_counted(any_mpi, program, cupti, scenario, trouble, kept, lost):
    any_mpi.record(2, program, scenario, env={"CUPTI_TROUBLE": trouble})
    metrics = analyze("trace")
    assert not metrics["complete"]
    assert_warns(metrics, f": {2 * lost} of their kernels, copies and memsets are missing")
    assert len(Events("trace").work) == kept


@pytest.mark.parametrize("variables, reason", [
    ({"CUPTI_TROUBLE": "taken"}, "another tool is using CUPTI"),
    ({"CUPTI_TROUBLE": "unusable"}, "CUPTI did not start"),
    ({"CUPTI_TROUBLE": "ancient"}, "no libcupti of CUDA 11 or later"),
    ({"CUDA_INJECTION64_PATH": "libm.so.6"}, "CUDA_INJECTION64_PATH names another tool")], ids=["taken", "unusable", "ancient", "injected"])
def test_it_steps_aside_with_a_warning(any_mpi, program, cupti, variables, reason):
    assert_one_warning(any_mpi.record(2, program, "everything", env=variables), "CUDA is not recorded", reason)
    assert_warns(assert_complete_recording(), reason)
    events = Events("trace")
    assert events.work == [] and events.named("cudaLaunchKernel") == []


@pytest.mark.parametrize("option, notes", [("--no-devices", 0), ("--summary", 1)])
def test_cupti_is_not_loaded_where_devices_are_not_recorded(any_mpi, program, cupti, option, notes):
    done = any_mpi.record(1, program, "everything", options=[option], env={"LD_DEBUG": "files"})
    assert "libcuda.so.1" in done.stderr and "libcupti" not in done.stderr
    assert sum("used a device" in warning for warning in analyze("trace")["warnings"]) == notes
