"""The exports of Nsight Systems, from small files whose answers are worked out by hand."""
import contextlib
import os
import random
import sqlite3
from pathlib import Path

import pytest

from support import nsight
from support.checks import assert_refused, assert_values, assert_warns
from support.listing import Listing
from support.nsight import MARK, START_END, Export, mpi_rank
from support.tools import BUILD, POPTRACE, analyze, call_counts, document, functions, info, run

HAS_SQLITE = "#define HAVE_SQLITE 1" in (BUILD / "config.h").read_text()
needs_sqlite = pytest.mark.skipif(not HAS_SQLITE, reason="built without SQLite")


def listing(export, origin=0):
    return Listing(export.write("run.sqlite"), 1000, origin)


def folder_of(*exports, names=None):
    os.mkdir("run")
    for name, export in zip(names or range(len(exports)), exports):
        export.write(f"run/rank{name}.sqlite")
    return "run"


def test_an_export_is_read_or_the_missing_library_is_named():
    done = run(POPTRACE, "analyze", nsight.everything().write("odd ?#%41 name.sqlite"))
    assert (done.returncode, "built without SQLite" in done.stderr) == ((0, False) if HAS_SQLITE else (1, True))
    assert os.listdir() == ["odd ?#%41 name.sqlite"]


def test_a_report_gets_the_command_that_exports_it():
    os.mkdir("run")
    for name in "run/a.nsys-rep", "run/b.qdrep":
        Path(name).write_text("binary")
        assert_refused(["analyze", name], "nsys export --type sqlite")
    assert_refused(["analyze", "run"], "nsys export --type sqlite")


@needs_sqlite
def test_work_has_its_launch_bytes_and_stream():
    export = Export().row("TARGET_INFO_GPU", id=0, name="T4", busLocation="0000:01:00.0")
    export.row("TARGET_INFO_GPU", id=1, name="A100", busLocation="0000:03:00.0").row("TARGET_INFO_CUDA_DEVICE", pid=100, cudaId=0, gpuId=1)
    export.call(0, 4, "cudaLaunchKernel_ptsz_v7000", 1).call(1, 3, "cuLaunchKernel", 2)
    export.kernel(10, 50, "each", "void grid::each<Flux<2>>(int, T1)", correlation=2)
    export.call(5, 6, "cudaGraphLaunch_v10000", 3).kernel(50, 60, correlation=3).kernel(52, 70, "_Z4fluxPd", correlation=3, stream=9)
    export.call(7, 8, "cudaMemsetAsync_v3020", 4, thread=1).work("MEMSET", 70, 75, 4, bytes=16)
    export.call(20, 100, "cudaMemcpy_v3020", 5).work("MEMCPY", 75, 90, 5, bytes=4096, copyKind=2)
    export.work("MEMCPY", 95, 100, bytes=8, copyKind=11)
    found = listing(export)
    assert found.streams == [(0, f"stream {stream}", "CUDA 0", "A100", "0000:03:00.0") for stream in (7, 9)]
    assert found.work == [(0, 0, "kernel", "each<Flux<2>>", 10, 50, 0, 0, 0), (0, 0, "kernel", "step", 50, 60, 5, 0, 0),
                          (0, 1, "kernel", "flux", 52, 70, 5, 0, 0), (0, 0, "memset", "memset", 70, 75, 7, 1, 16),
                          (0, 0, "copy", "copy to the host", 75, 90, 20, 0, 4096),
                          (0, 0, "copy", "copy to the device", 95, 100, None, 0, 8)]
    assert found.regions == [(0, 0, "cudaLaunchKernel", 0, 4), (0, 0, "cudaGraphLaunch", 5, 6), (0, 0, "cudaMemcpy", 20, 100),
                             (0, 1, "cudaMemsetAsync", 7, 8)]
    # The window is 10 to 100, with 60 in kernels and 25 in copies. The host is in the runtime from 20 on.
    metrics = analyze("run.sqlite")
    assert_values(metrics, runtime_s=90e-6, parallel_efficiency=1, device_parallel_efficiency=60 / 90,
                  device_orchestration_efficiency=85 / 90, offload_efficiency=10 / 90)
    assert len(metrics["warnings"]) == 1
    assert_warns(metrics, "as the main threads saw it")


@needs_sqlite
def test_a_graph_that_was_traced_whole_is_one_kernel():
    assert listing(Export().call(0, 1, "cudaGraphLaunch", 1).work("GRAPH_TRACE", 2, 9, 1, graphId=4)).work == [
        (0, 0, "kernel", "graph 4", 2, 9, 0, 0, 0)]
    assert_warns(analyze("run.sqlite"), "--cuda-graph-trace=node")


@needs_sqlite
def test_ranges_nest_and_one_that_crosses_another_is_shortened():
    export = Export().range(0, None, "main").range(10, 20, "inner").range(10, 40, "step").range(12, 12, "a mark", MARK)
    export.range(30, 55, "late", START_END).range(45, 60, "early", START_END).range(50, 70, None, textId=export.string("solve"))
    export.range(72, 74, "MPI_Send").range(75, 76, "cudaMemcpy").call(80, 100, "cudaFree").range(85, 86, "within a call")
    assert [region[2:] for region in listing(export).regions] == [
        ("main", 0, 100), ("step", 10, 40), ("inner", 10, 20), ("late", 30, 40), ("early", 45, 50), ("solve", 50, 70),
        ("region MPI_Send", 72, 74), ("region cudaMemcpy", 75, 76), ("cudaFree", 80, 100)]
    assert_warns(analyze("run.sqlite"), "2 NVTX ranges crossed", "late")


def late_sender(sender, receiver):
    """Rank 0 computes for 60 and 30, and rank 1 for 20 and 30. The ideal run takes 90 of the 100."""
    return sender.message(70, 80, "MPI_Send", 1), receiver.message(30, 80, "MPI_Recv", 0)


@needs_sqlite
def test_a_folder_is_one_run_on_one_clock():
    sender, receiver = late_sender(mpi_rank(0), mpi_rank(1, late_us=4, node="b"))
    receiver.call(40, 41, "cuMemcpyAsync", 1).work("MEMCPY", 41, 42, 1).call(90, 104, "cudaEventSynchronize")
    metrics = analyze(folder_of(receiver, sender))
    assert_values(metrics, ranks=2, messages=1, runtime_s=100e-6, ideal_runtime_s=90e-6, load_balance=70 / 90, parallel_efficiency=0.7,
                  offload_efficiency=1 - 14 / 140)
    assert metrics["warnings"] == []
    assert Listing("run", 1000, 5).work == [(1, 0, "copy", "copy", 41, 42, 40, 0, 0)]


@needs_sqlite
def test_one_file_holds_several_ranks_that_share_a_device():
    export = nsight.everything().process(99).range(0, 120, "the launcher")
    metrics = analyze(export.write("run.sqlite"))
    assert_values(metrics, ranks=2, devices=1, messages=1, unmatched_messages=0, device_parallel_efficiency=15 / 90)
    assert metrics["warnings"] == []


@needs_sqlite
def test_ranks_whose_devices_are_not_identified_share_none():
    exports = [mpi_rank(rank).kernel(20, 30) for rank in (0, 1)]
    for export in exports:
        export.row("TARGET_INFO_GPU", id=0, cuDevice=1, name="T4", uuid="a").row("TARGET_INFO_GPU", id=1, cuDevice=0, name="A100", uuid="b")
    assert [stream[3:] for stream in Listing(folder_of(*exports)).streams] == [("A100", "")] * 2


@needs_sqlite
def test_files_without_mpi_are_ranks_in_their_natural_order():
    folder_of(Export().kernel(0, 9, "ten"), Export().kernel(0, 9, "nine"), names=(10, 9))
    assert [work[3] for work in Listing("run").work] == ["nine", "ten"]
    assert_warns(analyze("run"), "--trace=cuda,mpi")


@needs_sqlite
def test_requests_and_communicators_are_followed():
    """In the first communicator the ranks are reversed. Its handle is then used for another."""
    exports = [mpi_rank(rank).communicator(8 + rank, [1, 0], 1, 11).communicator(8 + rank, [0, 1], 2, 60) for rank in (0, 1)]
    for rank, export in enumerate(exports):
        export.message(20, 20, "MPI_Irecv", rank, 8 + rank, requestHandle=1)
        export.message(30 + 10 * rank, 30 + 10 * rank, "MPI_Isend", rank, 8 + rank, requestHandle=2)
        for request in 1, 2:
            export.mpi("START_WAIT", 31 + 10 * rank, 50, "MPI_Waitall", requestHandle=request)
        export.message(61, 61, ("MPI_Send_init", "MPI_Recv_init")[rank], 1 - rank, 8 + rank, requestHandle=3)
        for start in 62, 66:
            export.mpi("START_WAIT", start, start, "MPI_Start", requestHandle=3)
            export.mpi("START_WAIT", start + 1, start + 2, "MPI_Wait", requestHandle=3)
        export.message(70, 71, "MPI_Sendrecv", 1 - rank, tag=rank).message(70, 71, "MPI_Sendrecv", 1 - rank, tag=1 - rank)
        export.message(72, 72, "MPI_Recv", -2).mpi("COLLECTIVES", 90 - 10 * rank, 91, "MPI_Allreduce", commHandle=8 + rank, size=8)
    metrics = analyze(folder_of(*exports))
    # Rank 1 has worked for 49 at the MPI_Sendrecv. Rank 0 then works for 19 until the MPI_Allreduce, and both for 19 after it.
    assert_values(metrics, messages=6, unmatched_messages=0, ideal_runtime_s=87e-6)
    assert metrics["warnings"] == []
    assert call_counts("run")["MPI_Waitall"] == call_counts("run")["MPI_Sendrecv"] == 2


@needs_sqlite
@pytest.mark.parametrize("receive, reason", [
    (lambda export: export.message(30, 80, "MPI_Recv", -1), "any source"),
    (lambda export: export.message(30, 80, "MPI_Recv", None), "peers"),
    (lambda export: export.message(30, 80, "MPI_Sendrecv", 0), "one side"),
    (lambda export: export.communicator(9, [1, 0], 1).message(30, 80, "MPI_Recv", 1, 9), "members"),
    (lambda export: [export.mpi("START_WAIT", 30, 80, "MPI_Waitany", requestHandle=handle) for handle in (1, 2)], "MPI_Waitany")])
def test_what_the_columns_do_not_say_leaves_no_replay(receive, reason):
    receiver = mpi_rank(1)
    receive(receiver)
    metrics = analyze(folder_of(mpi_rank(0).message(70, 80, "MPI_Send", 1), receiver))
    assert_values(metrics, load_balance=70 / 90, serialization_efficiency=None)
    assert len(metrics["warnings"]) == 1
    assert_warns(metrics, "cannot be computed", reason)


@needs_sqlite
def test_older_exports_have_mpi_calls_as_ranges():
    exports = [Export().range(5, 10, "MPI_Init", domainId=1).range(enter, 80, "MPI_Barrier", domainId=1)
               .range(110, 115, "MPI_Finalize", domainId=1) for enter in (70, 30)]
    assert_values(analyze(folder_of(*exports)), load_balance=70 / 90, serialization_efficiency=None)


@needs_sqlite
def test_files_of_single_ranks_get_a_warning():
    folder_of(*late_sender(mpi_rank(0), mpi_rank(1)))
    runs = document("analyze", "run/rank0.sqlite", "run/rank1.sqlite")["runs"]
    for rank, metrics in enumerate(sorted(runs, key=lambda run: run["trace"])):
        assert not metrics["complete"]
        assert_warns(metrics, f"only rank {rank} of a run of 2", "name that folder")
    export = Export().kernel(0, 9).row("META_DATA_CAPTURE", name="PROCESS_0:ENVIRONMENT_VARIABLE", value='PMI_RANK="2"')
    export.row("TARGET_INFO_SYSTEM_ENV", name="DeviceEnvironment", value="HOME=/;PMI_SIZE=8")
    assert_warns(info(export.write("launched.sqlite")), "only rank 2 of a run of 8")


@needs_sqlite
@pytest.mark.parametrize("second, reason", [(mpi_rank(0), "have rank 0"), (Export().kernel(0, 9), "is not"),
                                            (Export(1, late_us=500).mpi("OTHER", 505, 510, "MPI_Init"), "ends before")])
def test_a_folder_with_several_runs_is_refused(second, reason):
    assert_refused(["analyze", folder_of(mpi_rank(0), second)], "different runs", reason)


@needs_sqlite
def test_impossible_times_are_damage():
    export = Export().kernel(0, 9).kernel(9, 5).row("CUPTI_ACTIVITY_KIND_KERNEL", start="soon", end=2**63 - 1)
    metrics = analyze(export.write("run.sqlite"))
    assert not metrics["complete"]
    assert_warns(metrics, "2 events with impossible times")


@needs_sqlite
def test_other_databases_are_refused_and_their_views_not_run():
    with contextlib.closing(sqlite3.connect("other.sqlite")) as database:
        database.execute("CREATE VIEW NVTX_EVENTS AS "
                         "WITH RECURSIVE n(start) AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT max(start) FROM n")
    assert_refused(["analyze", "other.sqlite"], "not an export of Nsight Systems")
    assert_refused(["analyze", Export().write("empty.sqlite")], "no CUDA, MPI or NVTX events")


@needs_sqlite
def test_cut_and_changed_files_end_in_a_message():
    whole = Path(nsight.everything().write("whole.sqlite")).read_bytes()
    for length in 1, 15, 16, 99, 100, *range(512, len(whole), 512), len(whole) - 1:
        Path("cut.sqlite").write_bytes(whole[:length])
        assert_refused(["analyze", "cut.sqlite"], "cut short")
    chance = random.Random(1)
    used = [at for at, byte in enumerate(whole) if byte]
    for _ in range(25):
        changed = bytearray(whole)
        for at in chance.sample(used, 3):
            changed[at] = chance.randrange(256)
        Path("changed.sqlite").write_bytes(changed)
        done = run(POPTRACE, "analyze", "changed.sqlite")
        assert done.returncode == 0 or (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr


def sampled():
    """Five steps of 10 ms. The host waits 4 ms for a kernel, and then computes for 6 ms. There is a sample every 100 us."""
    export = Export()
    start = ("__libc_start_main", "/lib64/libc-2.31.so"), ("NSYS_OSRT_start", "/opt/nsys/libToolsInjection64.so"), "main"
    driver = "0x7f72b44ce0d2", "/usr/lib64/libcuda.so.525.105.17"
    waiting = [(driver,), (*start, "cudaDeviceSynchronize", "__cudart1050", driver)]
    below = [(), (("memcpy", "/lib64/libc-2.31.so"),), ("0x4011d6",), ("void std::fill<double*>(double*, double*)",),
             (("0xffffffff8105da2c", "[kernel.kallsyms]"),), (("cuptiFlush", "/opt/nsys/libcupti.so.11.7"),)]
    for step in range(5):
        at = 10_000 * step
        export.call(at, at + 10, "cudaLaunchKernel", step + 1).kernel(at + 10, at + 4000, correlation=step + 1)
        export.call(at + 10, at + 4000, "cudaDeviceSynchronize")
        for i in range(100):
            path = waiting[i % 2] if i < 40 else (*start, "void mesh::refine<2>(std::pair<int, int>&) const", *below[i % 6])
            export.sample(at + 100 * i + 50, *path)
        export.sample(at + 5000, "main", "scheduled", cycles=0).sample(at + 5000, "main", "elsewhere", thread=1)
    return export.call(50_000, 50_010, "cudaFree")


@needs_sqlite
def test_samples_name_the_functions_of_the_application_and_the_calls_of_the_runtime():
    found = functions("--window", "all", sampled().write("run.sqlite"))
    assert {name: function["samples"] for name, function in found.items() if function["inclusive_samples"]} == {
        "__libc_start_main": 0, "main": 0, "cudaDeviceSynchronize": 200, "mesh::refine<2>": 50, "memcpy": 50, "(unresolved)": 50,
        "std::fill<double*>": 50, "(system)": 50, "(profiler)": 50}
    assert (found["main"]["inclusive_samples"], found["mesh::refine<2>"]["inclusive_samples"]) == (400, 300)
    idle, = [finding for finding in analyze("run.sqlite")["findings"] if finding["kind"] == "idle_device"]
    assert "mesh::refine<2>" in idle["message"]


@needs_sqlite
@pytest.mark.parametrize("table, column, samples", [("COMPOSITE_EVENTS", None, 0), ("SAMPLING_CALLCHAINS", None, 0),
                                                    ("SAMPLING_CALLCHAINS", "unresolved", 300), ("SAMPLING_CALLCHAINS", "symbol", 0)])
def test_samples_may_lack_tables_and_columns(table, column, samples):
    export = sampled()
    rows = export.tables.pop(table)
    if column:
        export.tables[table] = [{name: value for name, value in row.items() if name != column} for row in rows]
    found = functions("--window", "all", export.write("run.sqlite"))
    assert found.get("mesh::refine<2>", {"inclusive_samples": 0})["inclusive_samples"] == samples
    assert "cudaDeviceSynchronize" in found
