"""Extrae's streams and calls of CUDA, HIP and OpenCL, and the same in the Paraver files that poptrace writes."""
import json
import re
from pathlib import Path

import pytest

from support.checks import assert_values, assert_warns, pick
from support.listing import Listing
from support.tools import POPTRACE, analyze, as_extrae, converted, run, scripted_trace

RUNNING, SYNCHRONIZING, OVERHEAD, TRANSFER = 1, 5, 7, 17
ROW = "LEVEL NODE SIZE 1\nn\n\nLEVEL THREAD SIZE 3\nTHREAD 1.1.1\nCUDA-D2.S1-n\nCUDA-D2.S2-n\n"
FACTORS = ("runtime_s", "parallel_efficiency", "offload_efficiency", "device_parallel_efficiency", "device_orchestration_efficiency")


def state(thread, start, end, number, *events):
    """Its events, as TYPE:VALUE, end with it."""
    ends = [event.split(":")[0] + ":0" for event in events]
    return [(start, 1, f"1:0:1:1:{thread}:{start}:{end}:{number}"),
            *((time, order, f"2:0:1:1:{thread}:{time}:{':'.join(texts)}")
              for time, order, texts in ((start, 2, events), (end, 0, ends)) if texts)]


def link(sender, sent, receiver, received, size=0):
    return [(sent, 3, f"3:0:1:1:{sender}:{sent}:{sent}:0:1:1:{receiver}:{received}:{received}:{size}:1")]


def write(records, threads=3, row=None, labels=None):
    header = f"#Paraver (01/01/2020 at 00:00):100_ns:1({threads}):1:1({threads}:1),0\n"
    Path("run.prv").write_text(header + "".join(line + "\n" for *_, line in sorted(records)))
    for name, text in ("run.row", row), ("run.pcf", labels):
        if text:
            Path(name).write_text(text)
    return "run.prv"


def program(call, launched, kernel, copy, size):
    """The host launches two kernels, copies to the device and back, and waits. Thread 2 is a stream, and thread 3 one that is not used."""
    return [*state(1, 0, 10, RUNNING), *state(1, 10, 12, OVERHEAD, f"{call}:1", f"{launched}:1"), *state(1, 12, 14, TRANSFER, f"{call}:7"),
            *state(1, 14, 16, OVERHEAD, f"{call}:1", f"{launched}:2"), *state(1, 16, 18, TRANSFER, f"{call}:7"), *state(1, 18, 40, RUNNING),
            *state(1, 40, 90, SYNCHRONIZING, f"{call}:4"), *state(1, 90, 100, RUNNING),
            *state(2, 20, 40, RUNNING, *kernel(1)), *state(2, 40, 50, TRANSFER, f"{copy}:7", f"{size}:64"),
            *state(2, 50, 70, RUNNING, *kernel(2)), *state(2, 80, 90, TRANSFER, f"{copy}:7", f"{size}:8"), *state(3, 0, 100, 0)]


LINKS = link(1, 10, 2, 20) + link(1, 12, 2, 50, 64) + link(1, 14, 2, 50) + link(2, 80, 1, 18, 8)
NEW = program(63000000, 63000006, lambda name: [f"63000009:{name}"], 63000014, 63000004)
OLD = program(63000001, 63000019, lambda name: ["63000001:1", f"63000019:{name}"], 63000001, 63000002)
HIP = program(63500000, 63500006, lambda name: [f"63500009:{name}"], 63500014, 63500004)


@pytest.mark.parametrize("records, prefix", [(NEW, "cuda"), (OLD, "cuda"), (HIP, "hip")])
def test_events_alone_show_the_streams_and_lines_their_launches(records, prefix):
    found = Listing(write(records + LINKS))
    assert found.streams == [(0, "stream 1", f"{prefix.upper()} 0", "", "")]
    assert found.work == [(0, 0, "kernel", "kernel 1", 20, 40, 10, 0, 0), (0, 0, "copy", "copy to the device", 40, 50, 12, 0, 64),
                          (0, 0, "kernel", "kernel 2", 50, 70, 14, 0, 0), (0, 0, "copy", "copy to the host", 80, 90, 16, 0, 8)]
    assert [region[2:] for region in found.regions] == [(prefix + name, start, end) for name, start, end in (
        ("Launch", 10, 12), ("MemcpyAsync", 12, 14), ("Launch", 14, 16), ("MemcpyAsync", 16, 18), ("DeviceSynchronize", 40, 90))]
    # The window is 20 to 90.
    metrics = analyze("run.prv")
    assert_values(metrics, parallel_efficiency=1, offload_efficiency=20 / 70, device_parallel_efficiency=40 / 70,
                  device_orchestration_efficiency=60 / 70, messages=0, omp_parallel_efficiency=None)
    assert metrics["warnings"] == []


def test_labels_name_the_streams_and_kernels_and_decide_what_a_type_is():
    labels = ("EVENT_TYPE\n0 63000000 CUDA library call\nVALUES\n4 cudaThreadSynchronize/cudaDeviceSynchronize\n\n"
              "EVENT_TYPE\n0 63000009 CUDA kernel source code line\n\n"
              "EVENT_TYPE\n0 63000008 CUDA kernel execution\n0 63000006 CUDA kernel instantiation\n"
              "VALUES\n1 _Z4fluxPd\n2 ad..ct [advect]\n")
    records = program(63000000, 63000006, lambda name: [f"63000008:{name}", "63000009:5"], 63000014, 63000004)
    found = Listing(write(records, row=ROW, labels=labels))
    assert [stream[1:3] for stream in found.streams] == [("stream 1", "CUDA 1"), ("stream 2", "CUDA 1")]
    assert [(work[3], work[6]) for work in found.work] == [("flux", 10), ("copy", 12), ("advect", 14), ("copy", 16)]
    assert found.regions[-1][2] == "cudaDeviceSynchronize"


def test_a_host_thread_after_a_stream_stays_a_thread():
    records = [*state(1, 0, 100, RUNNING), *state(2, 20, 40, RUNNING, "63000009:1"), *state(3, 0, 10, RUNNING),
               *state(3, 10, 12, OVERHEAD, "63000000:1", "63000006:1"), *state(3, 12, 100, RUNNING), *link(3, 11, 2, 20)]
    found = Listing(write(records))
    assert found.work == [(0, 0, "kernel", "kernel 1", 20, 40, 10, 1, 0)]
    assert found.regions == [(0, 1, "cudaLaunch", 10, 12)]


def test_states_serve_where_a_filter_has_removed_the_events():
    found = Listing(write([record for record in NEW if record[1] == 1], row=ROW))
    assert [work[3:6] for work in found.work] == [("kernel", 20, 40), ("copy", 40, 50), ("kernel", 50, 70), ("copy", 80, 90)]


def test_a_queue_of_opencl_is_a_stream():
    records = [*state(1, 0, 10, OVERHEAD, "64000000:15", "64200000:1"), *state(1, 10, 100, SYNCHRONIZING, "64000000:25"),
               *state(2, 20, 60, RUNNING, "64100000:15", "64200000:1"), *state(2, 60, 70, TRANSFER, "64100000:12", "64099999:32"),
               *state(2, 70, 80, SYNCHRONIZING, "64100000:34")]
    found = Listing(write(records, 2, labels="EVENT_TYPE\n0 64200000 OpenCL kernel name\nVALUES\n1 blur\n"))
    assert found.work == [(0, 0, "kernel", "blur", 20, 60, 0, 0, 0), (0, 0, "memset", "memset", 60, 70, None, 0, 32)]
    assert [region[2] for region in found.regions] == ["clEnqueueNDRangeKernel", "clFinish"]


IN_ORDER = """ranks 2; node 0 a; node 1 a
0 0 1 MPI_Init; 0 3 4 in:cudaLaunchKernel; 0 5 6 in:cudaMemcpyAsync; 0 7 60 in:cudaDeviceSynchronize; 0 90 100 MPI_Finalize
1 0 1 MPI_Init; 1 3 4 in:hipMemsetAsync; 1 5 6 in:hipLaunchKernel; 1 90 100 MPI_Finalize
work 0 a 10 40 kernel:step launch=3 site=main device=first model=A100 address=0000:03:00.0; work 0 a 40 50 copy:out launch=5 bytes=4096
work 1 a 10 20 memset:memset launch=3 bytes=8 device=first; work 1 b 20 80 kernel:flux launch=5 device=second"""

# Work that overlaps, lies within other work, takes no time, has no launch or a late one, or has another thread's.
TANGLED = IN_ORDER + """
0.1 10 10 enter:cudaMemcpy; 0.1 14 15 in:cuMemcpy; 0.1 16 16 leave:cudaMemcpy
work 0 a 30 45 kernel:late launch=31; work 0 a 12 14 copy:in launch=10 thread=1 bytes=1152921504606846977; work 0 c 95 120 kernel:last
work 0 c 20 20 kernel:empty"""


def test_a_written_file_gives_back_the_same_work_and_calls():
    trace = scripted_trace("run", TANGLED)
    assert vars(Listing(converted(trace, "run.prv"))) == vars(Listing(trace))
    assert len(Listing("run.prv").work) == 8
    window = "--window", "11us:42us"
    assert vars(Listing(converted(trace, "part.prv", *window))) == vars(Listing(converted(trace, "part.poppack", *window)))
    records = [line.split(":") for line in Path("run.prv").read_text().splitlines() if line[0] in "123"]
    times = [int(record[5]) for record in records]
    assert times == sorted(times)
    assert [record[5:] for record in records if record[0] == "1" and record[3:5] == ["1", "3"]] == [
        ["10000", "40000", "1"], ["40000", "45000", "1"], ["45000", "50000", "17"]]


def test_a_written_file_shows_its_streams_as_extrae_does():
    trace = scripted_trace("run", IN_ORDER)
    plain = as_extrae(trace, "run.prv")
    plain.write_text(re.sub(r"(?m)^.*:97000031:.*\n", "", plain.read_text()))
    assert Path("run.row").read_text().split("LEVEL THREAD SIZE 5\n")[1].split("\n")[:-1] == [
        "THREAD 1.1.1", "CUDA-D1.S1-a", "THREAD 1.2.1", "CUDA-D1.S1-a", "CUDA-D2.S2-a"]
    assert (Listing(plain).work, Listing(plain).regions) == (Listing(trace).work, Listing(trace).regions)
    assert pick(analyze(plain), FACTORS) == pick(analyze(trace), FACTORS)


def test_work_with_a_wrong_id_leaves_the_devices_out():
    file = Path(converted(scripted_trace("run", IN_ORDER), "run.prv"))
    file.write_text(re.sub(r":97000032:\d+", ":97000032:9999", file.read_text(), count=1))
    assert_warns(analyze(file), "devices are left out")


@pytest.mark.parametrize("own", [True, False])
def test_a_cut_file_is_incomplete_or_refused(own):
    file = Path(converted(scripted_trace("run", IN_ORDER), "run.prv") if own else write(OLD + LINKS))
    whole = file.read_text()
    start, end = whole.index("\n2:"), whole.rindex("\n1:")
    for length in range(start, end, (end - start) // 30):
        file.write_text(whole[:length])
        done = run(POPTRACE, "analyze", "--format", "json", file)
        assert done.returncode == 1 or not json.loads(done.stdout)["runs"][0]["complete"], length
