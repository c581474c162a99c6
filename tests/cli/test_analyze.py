"""The table in each of its forms, and what wrong input and usage get."""
import csv
import os
import re
import subprocess
import xml.dom.minidom
from pathlib import Path

import pytest

from support import require, tools
from support.checks import assert_refused, assert_values, assert_warns, close_to
from support.tools import POPTRACE, analyze, document, exit_status, info, poptrace, run, scripted_trace

COLOUR_CODE = "\033["


@pytest.fixture(autouse=True)
def traces_of_one_and_two_ranks():
    scripted_trace("two", tools.SMALL_RUN)
    scripted_trace("one", "ranks 1; 0 108 108 end")


def table(form):
    return poptrace("analyze", "--format", form, "one", "two").stdout


def table_on_terminal(terminal, **variables):
    screen, output = terminal
    subprocess.run([POPTRACE, "analyze", "two"], stdout=output, env=tools.environment({"TERM": "xterm", **variables}), check=True)
    return os.read(screen, 65536).decode(errors="replace")


def test_json_names_its_schema_and_sorts_its_runs():
    result = document("analyze", "two", "one")
    assert result["schema"] == 1
    assert result["scaling"] == "strong"
    assert [entry["trace"] for entry in result["runs"]] == ["one", "two"]


def test_json_has_the_metrics():
    two = document("analyze", "two", "one")["runs"][1]
    assert two["complete"]
    assert_values(two, ranks=2, messages=1, unmatched_messages=0, window_start_s=10e-6, runtime_s=100e-6, ideal_runtime_s=90e-6,
                  useful_avg_s=60e-6, useful_max_s=70e-6, useful_total_s=120e-6, io_s=0, flush_s=0, instructions=1200, cycles=600, ipc=2,
                  speedup=1.08, global_efficiency=0.54, parallel_efficiency=0.6, computation_scalability=0.9)


def test_json_says_why_a_metric_is_missing():
    two = document("analyze", "two", "one")["runs"][1]
    assert two["ipc_scalability"] is None
    assert "no counters" in two["unavailable"]["ipc_scalability"]


def test_text_markdown_latex_and_csv_agree():
    assert re.search(r"\n    Load balance +100.0% +85.7%\n", table("text"))
    assert "Load balance | 100.0% | 85.7% |" in table("markdown")
    assert re.search(r"Load balance & \S+100.0\\% & \S+85.7\\% \\\\", table("latex"))
    rows = list(csv.DictReader(table("csv").splitlines()))
    assert float(rows[1]["load_balance"]) == pytest.approx(6 / 7, abs=5e-8)


def test_a_terminal_gets_colour(terminal):
    assert COLOUR_CODE in table_on_terminal(terminal)


def test_no_color_is_respected(terminal):
    assert COLOUR_CODE not in table_on_terminal(terminal, NO_COLOR="1")


def test_a_pipe_gets_no_colour():
    assert COLOUR_CODE not in poptrace("analyze", "two").stdout


def test_the_window_can_be_chosen():
    assert analyze("--window", "20us:50us", "two")["useful_total_s"] == close_to(40e-6)
    assert analyze("--window", "all", "two")["runtime_s"] == close_to(120e-6)


def test_weak_scaling_multiplies_the_speedup():
    assert document("analyze", "--scaling", "weak", "one", "two")["runs"][1]["speedup"] == close_to(2.16)


@pytest.mark.parametrize("limit, ideal_runtime_s", [(64, 80e-6), (65, 60e-6)])
def test_only_a_message_below_the_eager_limit_leaves_without_its_receiver(limit, ideal_runtime_s):
    scripted_trace("late", "ranks 2; 0 10 40 MPI_Send send:1 bytes=64; 0 90 90 end; 1 30 40 MPI_Recv recv:0 bytes=64")
    assert analyze("--eager-limit", limit, "late")["ideal_runtime_s"] == close_to(ideal_runtime_s)


def analyze_with_one_and_two_jobs(calls):
    scripted_trace("run", f"ranks 2; {calls}; 0 20 21 MPI_Finalize; 1 20 21 MPI_Finalize")
    metrics = analyze("--jobs", 2, "run")
    assert metrics == analyze("--jobs", 1, "run")
    return metrics


def test_a_matched_message_gets_no_warning():
    metrics = analyze_with_one_and_two_jobs("0 10 11 MPI_Send send:1; 1 2 12 MPI_Recv recv:0")
    assert metrics["messages"] == 1
    assert metrics["warnings"] == []


@pytest.mark.parametrize("calls, warning", [
    ("0 10 11 MPI_Send send:1; 1 2 4 MPI_Recv recv:0", "clocks disagreed"),
    ("0 10 11 MPI_Send send:1; 1 2 12 MPI_Mrecv", "without a receive"),
    ("1 2 12 MPI_Recv recv:0", "without a send"),
    ("0 10 11 MPI_Barrier coll", "without all members"),
    ("0 10 11 MPI_Barrier coll; 1 10 11 MPI_Allreduce coll", "disagree")])
def test_what_does_not_match_gets_a_warning(calls, warning):
    assert_warns(analyze_with_one_and_two_jobs(calls), warning)


@pytest.mark.parametrize("name, magic", [("map.png", b"\x89PNG"), ("map.PDF", b"%PDF"), ("map.svg", b"<?xml")])
def test_a_heat_map_has_the_format_of_its_extension(name, magic):
    require.program("gnuplot")
    poptrace("report", "one", "two", "-o", name)
    assert Path(name).read_bytes().startswith(magic)


def test_a_heat_map_shows_the_factors():
    require.program("gnuplot")
    poptrace("report", "one", "two", "-o", "map.svg")
    assert ">85.7%<" in xml.dom.minidom.parse("map.svg").toxml()


def test_a_missing_gnuplot_is_named():
    assert_refused(["report", "two", "-o", "map.png"], "gnuplot", env={"PATH": "/nowhere"})
    assert sorted(os.listdir()) == ["one", "two"]


def test_info_counts_what_is_in_a_trace():
    summary = info("two")
    assert_values(summary, ranks=2, mpi_calls=6, messages=1)
    assert summary["sites"] == [{"site": "main", "count": 1}]
    assert re.search(r"Messages +1 matched, 0 unmatched", poptrace("info", "two").stdout)


@pytest.mark.parametrize("path, cause", [("absent", "No such file"), ("notes.txt", "not a trace"), ("empty.prv", "empty"),
                                         ("hollow", "no trace"), ("pipe", "not a regular file"), ("two/traces.def", "anchor")])
def test_what_is_no_trace_gets_one_line(path, cause):
    Path("notes.txt").write_text("some words")
    Path("empty.prv").touch()
    os.mkdir("hollow")
    os.mkfifo("pipe")
    for command in ["analyze", "one"], ["info"], ["convert", "-o", "out.poppack"]:
        assert_refused([*command, path], path, cause)


@pytest.mark.parametrize("line", ["analyse", "analyze", "analyze --window 2s:1s two", "analyze --jobs 0 two", "analyze --fast two",
                                  "report two", "report two -o x.gif", "info one two"])
def test_wrong_usage_has_status_2(line):
    assert_refused(line.split(), status=2)


def test_a_window_after_the_end_is_refused():
    assert_refused(["analyze", "--window", "5s:6s", "two"], "lasts only")


def test_an_unknown_region_is_refused():
    assert_refused(["analyze", "--region", "solver", "two"], "no region named")


def test_strict_fails_on_a_warning():
    scripted_trace("lost", "ranks 2; 0 10 20 MPI_Recv recv:1; 1 50 50 end")
    assert "without a send" in poptrace("analyze", "lost").stderr
    assert exit_status("analyze", "--strict", "lost") == 1
    assert exit_status("analyze", "--strict", "two") == 0


def test_a_full_output_is_an_error():
    assert run("sh", "-c", '"$0" analyze two >/dev/full', POPTRACE).returncode == 1
