"""`convert -o FILE.csv`, and the phases in Perfetto's file. Times of scripts are microseconds."""
import json
import re
import sys
from pathlib import Path

import pytest

from support import model, require, tools
from support.checks import assert_refused
from support.tools import converted, document, random_trace, scripted_trace, succeed
from support.viewer import rows_of

SCRIPT = """ranks 2; interval 10; 0 0 0 enter:step
0 5 20 samples:10 site=main^solve@a.c:7; 0 20 22 MPI_Send send:1 bytes=64 tag=5 ins=40 cyc=20 site=main^halo@a.c:9; 0 22 22 leave:step
0 30 34 io:write writes:out bytes=100 calls=3; 0 40 50 MPI_Allreduce coll bytes=16
1 1 2 MPI_Irecv irecv req=1; 1 10 23 MPI_Wait recvd:0 req=1 bytes=64 tag=5; 1 45 50 MPI_Allreduce coll bytes=16"""


@pytest.fixture
def trace():
    return scripted_trace("run", SCRIPT)


@pytest.fixture
def two_phases():
    run = model.Run(2)
    for _ in range(10):
        run.run("main^solve", lambda rank: 300 + 100 * rank)
        run.collective(site="main@a.c:1")
        run.run("main^output", 99)
        run.collective("MPI_Barrier", site="main@a.c:2", cost=0)
    return scripted_trace("run16", run)


def cells(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


def test_calls(trace):
    rows = rows_of(trace, "calls")
    assert rows[0] == {"rank": "0", "thread": "0", "start_s": "0.000020000", "end_s": "0.000022000", "duration_s": "0.000002000",
                       "kind": "mpi", "name": "MPI_Send", "count": "1", "peer": "1", "bytes": "64", "region": "step", "function": "halo",
                       "location": "halo (a.c:9)", "path": "main > halo (a.c:9)"}
    assert cells(rows[1:], "rank", "kind", "name", "count", "peer", "bytes") == [
        ("0", "io", "I/O write", "3", "", "100"), ("0", "mpi", "MPI_Allreduce", "1", "", "8"), ("1", "mpi", "MPI_Irecv", "1", "0", "64"),
        ("1", "mpi", "MPI_Wait", "1", "0", ""), ("1", "mpi", "MPI_Allreduce", "1", "", "8")]


def test_a_completion_has_the_peer_of_what_it_completes():
    trace = scripted_trace("run", """ranks 3; 0 1 2 MPI_Isend send:1 req=1; 0 3 4 MPI_Wait sent req=1; 0 5 6 MPI_Isend send:1 req=1
        0 7 8 MPI_Irecv irecv req=2; 0 9 10 MPI_Waitall sent req=1 recvd:2 req=2
        1 1 4 MPI_Recv recv:0; 1 5 7 MPI_Recv recv:0; 2 1 2 MPI_Send send:0""")
    assert cells(rows_of(trace, "calls", "--window", "2.5us:")[:4], "name", "peer") == [
        ("MPI_Wait", "1"), ("MPI_Isend", "1"), ("MPI_Irecv", "2"), ("MPI_Waitall", "")]


def test_bursts_have_their_counters(trace):
    assert cells(rows_of(trace, "bursts")[:2], "start_s", "end_s", "region", "precedes", "PAPI_TOT_INS") == [
        ("0.000000000", "0.000020000", "step", "MPI_Send in halo (a.c:9)", "40"), ("0.000022000", "0.000030000", "", "I/O write", "")]


def test_messages(trace):
    assert [list(row.values()) for row in rows_of(trace, "messages")] == [
        ["0", "0", "1", "0", "0.000020000", "0.000001000", "0.000023000", "5", "64"]]


def test_samples(trace):
    assert cells(rows_of(trace, "samples"), "time_s", "function", "path") == [
        (time, "solve", "main > solve (a.c:7)") for time in ("0.000005000", "0.000015000")]


def test_a_window_has_whole_events_at_their_times_in_the_trace(trace):
    assert cells(rows_of(trace, "calls", "--window", "22us:31us"), "name", "start_s", "end_s") == [
        ("I/O write", "0.000030000", "0.000034000"), ("MPI_Wait", "0.000010000", "0.000023000")]


def test_the_rows_add_up_to_what_the_analyses_give():
    trace = random_trace("run", 2, 400, 6)
    whole = tools.analyze("--window", "all", trace)
    assert sum(float(row["duration_s"]) for row in rows_of(trace, "bursts")) == pytest.approx(whole["useful_total_s"])
    assert len(rows_of(trace, "messages")) == whole["messages"]
    calls = rows_of(trace, "calls")
    for call in tools.profile("--window", "all", trace)["calls"]:
        assert sum(int(row["bytes"] or 0) for row in calls if row["name"] == call["name"]) == call["bytes"]


def test_bursts_have_the_phases_of_clusters(two_phases):
    rows = rows_of(two_phases, "bursts")
    for phase in document("clusters", two_phases)["runs"][0]["clusters"]:
        assert sum(float(row["duration_s"]) for row in rows if row["phase"] == str(phase["id"])) == pytest.approx(phase["time_s"])


def test_wrong_uses_are_refused(trace):
    assert_refused(["convert", trace, "--table", "calls", "-o", "run.json"], ".csv", status=2)
    assert_refused(["convert", trace, "--table", "ranks", "-o", "run.csv"], "calls|bursts|messages|samples", status=2)
    Path("mine.csv").write_text("mine")
    assert_refused(["convert", trace, "-o", "mine.csv"], "--force")
    assert Path("mine.csv").read_text() == "mine"


def test_the_manuals_example_for_pandas(two_phases):
    require.success([sys.executable, "-c", "import pandas"], "there is no pandas")
    section = (tools.SOURCE / "doc/timeline.md").read_text().split("## Notebooks")[1]
    succeed("sh", "-ec", re.search(r"```sh\n(.*?)```", section, re.S)[1], env={"PATH": f"{tools.BUILD}:/usr/bin:/bin"})
    printed = succeed(sys.executable, "-c", re.search(r"```python\n(.*?)```", section, re.S)[1]).stdout
    assert re.search(r"(?m)^1 +0\.875\d*\n2 +1\.0", printed)
    assert re.search(r"MPI_Allreduce +main \(a.c:1\) +0\.00102\n", printed)


@pytest.mark.parametrize("window, first", [([], (0, 300)), (["--window", "600us:"], (0, 200))])
def test_perfetto_gets_the_phases(two_phases, window, first):
    events = json.loads(Path(converted(two_phases, "run.json", *window)).read_text())["traceEvents"]
    slices = [event for event in events if event.get("cat") == "phase" and event["pid"] == 1]
    assert [event["name"] for event in slices[:3]] == ["phase 1: solve", "phase 2: output", "phase 1: solve"]
    assert (slices[0]["ts"], slices[0]["dur"]) == first
