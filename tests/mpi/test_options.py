"""Bounds on size and time, counters, regions and clocks."""
import re
import shutil
import struct
from pathlib import Path

import pytest

from support import require
from support.checks import assert_complete_recording, assert_one_warning, assert_warns, pick
from support.mpi import EXAMPLES, PROGRAMS, compile_once
from support.reports import WITHOUT_GNUPLOT, opening_of, report, text_of
from support.tools import POPTRACE, analyze, converted, document, events, info, poptrace, run, succeed

HARDWARE_EVENTS = ("PAPI_TOT_INS", "PAPI_TOT_CYC")


@pytest.fixture
def volume(mpi):
    return mpi.build("volume.c")


def test_max_size_keeps_totals_of_the_whole_run(mpi, volume):
    """Rank 0 sleeps at the end of the run, long after the events have stopped."""
    done = mpi.record(2, volume, "late_imbalance", 50000, options=["--max-size", "1MB"])
    slept_s = int(re.search(r"microseconds (\d+)", done.stdout)[1]) / 1e6
    assert sum(file.stat().st_size for file in Path("trace").rglob("*.*")) <= 1e6
    metrics = analyze("trace")
    assert_warns(metrics, "cover the whole run", "cover its first")
    assert metrics["runtime_s"] > slept_s
    assert metrics["useful_max_s"] > slept_s
    before_the_sleep_s = metrics["runtime_s"] - slept_s
    assert metrics["useful_total_s"] - metrics["useful_max_s"] < before_the_sleep_s
    assert metrics["replayed_s"] < before_the_sleep_s
    markup = report("trace", env=WITHOUT_GNUPLOT)
    assert "The events stop there. So do the findings" in text_of(markup)
    assert [saving for saving in re.findall(r"would save about .*", opening_of(markup)) if "that have events" not in saving] == []

    # Its phases cover only a part of the run, so they are not compared with those of a whole one.
    mpi.record(2, volume, "late_imbalance", 50000, folder="whole")
    assert [phase for phase in document("clusters", "whole", "trace")["runs"][1]["clusters"]
            if phase["computation_scalability"] is not None] == []
    assert {change["phase"] for change in document("compare", "whole", "trace")["changes"]} == {None}


def test_start_and_duration(mpi, volume):
    """A step has two messages, and takes 10 ms or more."""
    mpi.record(2, volume, "slow", 150, options=["--start", "400ms", "--duration", "500ms"])
    metrics = assert_complete_recording()
    assert metrics["window_start_s"] >= 0.4
    assert metrics["runtime_s"] <= 0.501
    assert 0 < metrics["messages"] <= 102


def test_pcontrol_switches_off_and_on(mpi, volume):
    mpi.record(2, volume, "switched")
    assert_complete_recording(messages=40)


def test_polling_collapses(mpi):
    """One rank, untuned: a rank that yields its core in each poll leaves gaps that are no part of the wait."""
    succeed(*mpi.launcher(1, tuned=False), POPTRACE, "record", "-o", "trace", "--", mpi.build("volume.c", tuned=False), "polling", 3000000)
    summary = info("trace")
    assert summary["mpi_calls"] > 3000000
    assert summary["mpi_calls"] > 1000 * summary["call_records"]
    assert assert_complete_recording(messages=1)["poll_gaps_s"] > 0


def test_memory_is_bounded_and_flushes_are_recorded(mpi):
    volume = mpi.build("volume.c", tuned=False)
    bare_kib = int(succeed(*mpi.launcher(1), volume, "hungry", 1000000).stdout.split()[-1])
    recorded_kib = int(mpi.record(1, volume, "hungry", 1000000).stdout.split()[-1])
    assert recorded_kib - bare_kib < 32 << 10
    assert analyze("--no-findings", "trace")["flush_s"] > 0
    summary = info("trace")
    assert summary["growth_bytes_per_rank_s"] * summary["duration_s"] > 0.99 * summary["size_bytes"]


@pytest.mark.parametrize("requests", [0, 20000])
def test_malloc_places_large_blocks_as_in_an_unrecorded_run(mpi, volume, requests):
    mpi.record_unharmed(1, volume, "placing", requests)


def test_counters_that_cannot_be_had_cost_one_warning(mpi, volume):
    assert_one_warning(mpi.record(2, volume, "busy", 1, options=["--counters", "NO_SUCH_EVENT"]))


def test_papi_counts_the_events_that_it_knows_and_the_others_are_named(mpi, volume):
    require.counters("perf::TASK-CLOCK")
    done = mpi.record(2, volume, "computing", options=["--counters", "perf::TASK-CLOCK,NO_SUCH_EVENT"])
    assert_one_warning(done, "NO_SUCH_EVENT")
    assert "perf::TASK-CLOCK" in info("trace")["counters"]
    cpu_ns, _, task_ns = map(int, re.findall(r"UINT64; (\d+)\)", events("trace", 0, "METRIC")[-1]))
    assert cpu_ns > 1e6
    assert task_ns == pytest.approx(cpu_ns, rel=0.5)


def test_hardware_counters_are_read_unasked(mpi, volume):
    require.counters(*HARDWARE_EVENTS)
    assert mpi.record(2, volume, "computing").stderr == ""
    assert 0.01 < analyze("trace")["ipc"] < 10


def test_without_hardware_counters_the_trace_says_why(mpi, volume):
    if run(compile_once("cc", PROGRAMS / "clock_probe.c", "-DHARDWARE")).returncode == 0:
        pytest.skip("this machine has hardware counters")
    assert mpi.record(2, volume, "computing").stderr == ""
    metrics = analyze("trace")
    assert metrics["ipc"] is None
    assert "no counters of instructions and cycles: " in metrics["unavailable"]["ipc"]


def test_cpu_time_tells_a_sleeping_rank(mpi, volume):
    mpi.record(2, volume, "computing")
    metrics = assert_complete_recording()
    assert_warns(metrics, "off the core")
    assert metrics["uncounted_s"] < metrics["useful_total_s"] / 2


def test_regions_by_api_and_pcontrol(mpi, volume):
    """Three times, both ranks sleep for 50 ms in `even`, and rank 0 for 100 ms in `uneven`."""
    mpi.record_unharmed(2, volume, "regions", options=["--pcontrol", "regions"])
    even, uneven = analyze("--region", "even", "trace"), analyze("--region", "uneven", "trace")
    assert even["useful_avg_s"] >= 0.15
    assert uneven["useful_max_s"] >= 0.3
    assert uneven["load_balance"] < 0.6
    assert even["useful_total_s"] + uneven["useful_total_s"] < analyze("trace")["useful_total_s"]


def test_instrumented_functions_are_filtered(mpi):
    mpi.record_unharmed(2, mpi.build("volume.c", "-finstrument-functions"), "regions", options=["--functions", "pause_*,!*evenly"])
    assert {region["name"]: region["count"] for region in info("trace")["regions"]} == {"even": 6, "pause_on_one": 6}


@pytest.fixture
def with_later_clock():
    """A prefix for a command, which gets a monotonic clock that is 1000 s ahead."""
    for privilege in [], ["--map-root-user"]:
        prefix = ["unshare", *privilege, "--time", "--monotonic", "1000"]
        if run(*prefix, "true").returncode == 0:
            return prefix
    pytest.skip("there are no time namespaces here")


def test_monotonic_clocks_that_differ(mpi, volume, with_later_clock):
    rank = [POPTRACE, "record", "-o", "trace", "--run-id", "one", "--", volume, "slow", 50]
    succeed(*mpi.launcher(1), *rank, ":", "-n", 1, *with_later_clock, *rank)
    metrics = assert_complete_recording(messages=100)
    assert info("trace")["duration_s"] < 200
    assert [line for line in metrics["warnings"] if "clocks" in line] == []


def shift_wall_clock(journal, offset_ns, drift):
    """Rewrites a journal's anchors, which tie its ticks to the clocks, as a node with that wall clock would have set them."""
    anchor, chunk, anchor_chunk, header_bytes = struct.Struct("<Qqq"), struct.Struct("<4I"), 3, 512
    data = bytearray(journal.read_bytes())
    in_header, in_chunks, at = [40, 64], [], header_bytes
    while at < len(data):
        kind, _, size, _ = chunk.unpack_from(data, at)
        if kind == anchor_chunk:
            in_chunks.append(at + chunk.size)
        at += chunk.size + (size + 7) // 8 * 8
    _, start_ns, _ = anchor.unpack_from(data, in_chunks[0])
    for at in in_header + in_chunks:
        ticks, monotonic_ns, wall_ns = anchor.unpack_from(data, at)
        gain_ns = round(drift * (monotonic_ns - start_ns))
        anchor.pack_into(data, at, ticks, monotonic_ns + gain_ns, wall_ns + offset_ns + gain_ns)
    journal.write_bytes(data)


def test_wall_clocks_that_differ_and_drift(mpi, volume):
    mpi.record(3, volume, "slow", 100, options=["--defer"])
    shutil.copytree("trace", "skewed", symlinks=True)
    shift_wall_clock(Path("skewed/journal/1.journal"), 5000000, 50e-6)
    shift_wall_clock(Path("skewed/journal/2.journal"), -5000000, -50e-6)
    true, skewed = analyze("trace"), analyze("skewed")
    assert_warns(skewed, "clocks disagreed", "repaired")
    factors = "parallel_efficiency", "load_balance", "serialization_efficiency", "transfer_efficiency"
    assert pick(skewed, factors) == pytest.approx(pick(true, factors), abs=0.005)

    # Paraver's record of a message has the times of its send and its receive.
    messages = [line.split(":") for line in Path(converted("skewed", "skewed.prv")).read_text().splitlines() if line.startswith("3:")]
    assert len(messages) == 300
    received_before_sent = [fields for fields in messages if int(fields[12]) < int(fields[5])]
    assert received_before_sent == []


@pytest.mark.parametrize("form", [[], ["--compact"], ["--summary"]], ids=["archive", "compact", "summary"])
def test_the_label_and_the_preempted_time_are_kept(mpi, form):
    mpi.record(2, mpi.build(EXAMPLES / "imbalance.c", "-O2"), 1, 2, 10, options=["--label", "Größe <2>", *form])
    copies = [] if form == ["--summary"] else [converted("trace", name) for name in ("copy.poppack", "copy.prv")]
    for trace in "trace", *copies:
        metrics = analyze("--no-findings", trace)
        assert metrics["label"] == "Größe <2>"
        assert 0 <= metrics["preempted_s"] <= 2 * metrics["runtime_s"] + 1
    assert "Größe <2>" in poptrace("analyze", "trace").stdout.splitlines()[0]
