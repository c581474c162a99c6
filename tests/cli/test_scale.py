"""Many ranks and many messages: the same results on any number of threads, within --memory."""
import os
import re
from pathlib import Path

import pytest

from support import model, require, tools
from support.checks import assert_refused, memory_named_in
from support.tools import POPTRACE, analyze, document, halo_trace, poptrace, random_trace, run, scripted_trace, shaped_trace

COMMANDS = ["analyze --findings 20", "analyze --ideal dimemas --window auto", "waits", "profile", "clusters"]
SIMULATIONS = ["--sweep --balance", "--latency 3us --bandwidth 1GB/s --eager-limit 1KiB"]


def assert_same_for_any_jobs(*arguments):
    alone = poptrace(*arguments, "--format", "json", "--jobs", 1).stdout
    for jobs in 2, 5:
        assert poptrace(*arguments, "--format", "json", "--jobs", jobs).stdout == alone


@pytest.fixture(scope="module")
def varied(module_folder):
    """With 50 ranks or more, each of five jobs replays a part. Coarse ticks make many times equal."""
    shapes = [("halo", 51, 40), ("cube", 64, 3), ("all-to-all", 50, 2), ("wavefront", 64, 20), ("master", 50, 10), ("eager", 60, 30),
              ("reduce", 50, 700)]
    return [*(shaped_trace(module_folder / shape, shape, ranks, steps) for shape, ranks, steps in shapes),
            *(random_trace(module_folder / f"random{seed}", seed, 200, 50 + seed, [1, 5, 40][seed % 3]) for seed in range(12))]


@pytest.mark.parametrize("command", COMMANDS)
def test_jobs_change_no_result(varied, command):
    for trace in varied:
        assert_same_for_any_jobs(*command.split(), trace)


@pytest.mark.parametrize("options", SIMULATIONS)
def test_jobs_change_no_simulation(varied, options):
    for trace in varied:
        assert_same_for_any_jobs("simulate", *options.split(), trace)


@pytest.mark.parametrize("shape, rank", [("halo", 0), ("halo", 63), ("cube", 20), ("wavefront", 31), ("reduce", 40)])
def test_jobs_change_no_result_of_a_cut_run(shape, rank):
    events = f"{shaped_trace('run', shape, 64, 20)}/traces/{rank}.evt"
    os.truncate(events, os.path.getsize(events) * 2 // 3)
    for command in "analyze --window all", "waits", "profile":
        assert_same_for_any_jobs(*command.split(), "run")


def test_jobs_change_nothing_where_clocks_disagree_and_a_send_is_missing():
    """Whether rank 1 waits for the send that rank 5 never makes depends on which is replayed first."""
    trace = scripted_trace("run", """ranks 8; 0 10 30 MPI_Recv recv:1; 1 5 8 MPI_Recv recv:4; 1 35 40 MPI_Recv recv:5
        1 41 42 MPI_Send send:0; 4 1 2 MPI_Send send:1; 5 1 4 MPI_Recv recv:6; 6 1 2 MPI_Send send:5
        2 1 2 MPI_Wtime; 3 1 2 MPI_Wtime; 7 1 2 MPI_Wtime""")
    assert_same_for_any_jobs("analyze", trace)


def test_of_members_that_come_last_together_the_lowest_is_to_blame():
    steps = model.Run(20)
    steps.compute(lambda rank: 50 if rank in (7, 18) else 10)
    steps.collective()
    for jobs in 1, 3:
        ranks = document("waits", "--jobs", jobs, scripted_trace(f"run{jobs}", steps))["per_rank"]
        assert [rank["rank"] for rank in ranks if rank["caused_s"] > 0] == [7]


def test_each_lane_of_a_sweep_is_its_own_simulation():
    """On a network that costs nothing but its latency, adding some is the same as having that much."""
    trace = random_trace("run", 3, 300, 20)
    points = document("simulate", "--latency", "0ns", "--sweep", trace)["sweep"]
    assert len(points) > 6
    for point in points:
        alone = document("simulate", "--latency", f"{point['added_latency_s'] * 1e9:.0f}ns", trace)
        assert point["runtime_s"] == alone["predicted_runtime_s"]


def test_a_report_that_shares_its_replay_has_the_same_waits(varied):
    trace = varied[-1]
    poptrace("report", "-o", "report.html", trace)
    shown = re.findall(r"\d[\d.]* [mun]?s\b", poptrace("waits", trace).stdout.split("Where ranks wait")[1])[:5]
    assert len(shown) == 5 and all(time in Path("report.html").read_text() for time in shown)


@pytest.mark.tsan
@pytest.mark.parametrize("ranks", [4, 40])
def test_jobs_change_no_report(ranks):
    """With few ranks, the jobs run different analyses side by side."""
    trace = random_trace("run", 1, 300, ranks)
    for jobs in 1, 4:
        poptrace("report", "--jobs", jobs, "-o", f"{jobs}.html", trace)
    assert Path("1.html").read_text() == Path("4.html").read_text()


def test_members_that_need_not_wait_do_not_run_ahead_of_the_memory():
    require.no_sanitizer("the sanitizers take memory of their own")
    printed, peak_mib = tools.output_and_peak_mib("analyze", "--strict", "--memory", "64MiB", shaped_trace("run", "reduce", 600, 600))
    assert "Transfer efficiency" in printed and peak_mib < 64


@pytest.fixture(scope="module")
def all_to_all(module_folder):
    return shaped_trace(module_folder / "all-to-all", "all-to-all", 500, 1)


def test_an_all_to_all_names_the_memory_that_it_needs(all_to_all):
    metrics = analyze("--memory", "64MiB", all_to_all)
    assert metrics["transfer_efficiency"] is None
    printed = poptrace("analyze", "--memory", "64MiB", all_to_all).stdout
    assert "no findings were sought, as matching its messages needs more memory" in printed and "trace lacks" not in printed
    assert analyze(*memory_named_in(metrics), all_to_all) == analyze(all_to_all)


def test_scenarios_take_several_replays_where_one_would_not_fit(all_to_all):
    """Its 125,000 operations in flight fit into 88 MiB with two lanes, and not with four."""
    metrics = analyze("--memory", "88MiB", all_to_all)
    assert len(metrics["findings"]) >= 2 and metrics == analyze(all_to_all)


def test_parts_that_overflow_stay_within_the_memory(all_to_all):
    require.no_sanitizer("the sanitizers take memory of their own")
    assert tools.output_and_peak_mib("simulate", "--sweep", "--jobs", 4, "--memory", "88MiB", all_to_all)[1] < 88


def test_a_sweep_takes_several_replays_where_one_would_not_fit(all_to_all):
    assert document("simulate", "--sweep", "--memory", "88MiB", all_to_all) == document("simulate", "--sweep", all_to_all)


def test_open_collectives_name_the_memory_that_they_need():
    ranks, count = 4, 20000
    script = [f"ranks {ranks}"]
    for rank in range(ranks):
        script += [f"{rank} {i} {i} MPI_Ibarrier icoll req={i}" for i in range(1, count)]
        script += [f"{rank} {count + i} {count + i} MPI_Wait coll_done:MPI_Barrier req={i}" for i in range(1, count)]
    command = ["simulate", "--sweep", "--latency", "1us", scripted_trace("run", "\n".join(script))]
    refused = run(POPTRACE, *command, "--memory", "64MiB")
    assert refused.returncode == 1
    poptrace(*command, *re.search(r"use (--memory) (\d+MiB)", refused.stderr).groups())


def test_too_many_threads_name_the_memory_that_they_need():
    os.mkdir("run")
    with open("run/wide.prv", "w") as trace:
        ranks = 30000
        trace.write(f"#Paraver (01/01/2026 at 00:00):100_ns:1({ranks}):1:{ranks}({','.join(['1:1'] * ranks)}),0\n")
        trace.writelines(f"1:{rank}:1:{rank}:1:0:100:1\n" for rank in range(1, ranks + 1))
    assert_refused(["analyze", "--memory", "64MiB", "run/wide.prv"], "threads need --memory")
    needed = re.search(r"--memory (\d+)MiB", run(POPTRACE, "analyze", "--memory", "64MiB", "run/wide.prv").stderr).group(1)
    assert int(needed) < 128
    assert analyze("--memory", f"{needed}MiB", "run/wide.prv")["ranks"] == ranks


def test_many_ranks_are_read_alike_with_and_without_a_temporary_folder():
    """With one, their definitions are read through a second anchor that is made there."""
    os.mkdir("scratch")
    trace = halo_trace("run", 300, 3)
    assert analyze(trace, env={"TMPDIR": os.path.abspath("scratch")}) == analyze(trace, env={"TMPDIR": "/nowhere"})
    assert os.listdir("scratch") == []


def test_the_ideal_replay_notices_a_barrier_that_ends_too_early():
    """The ideal replay need not wait here, as the call ended first. But no library can leave a barrier so."""
    steps = model.Run(20)
    steps.compute(10)
    steps.collective("MPI_Barrier")
    steps.compute(lambda rank: 10 if rank < 19 else 50)
    for rank in steps.ranks:
        steps.call(rank, steps.now[rank] + 1, "MPI_Barrier coll")
    for jobs in 1, 3:
        assert "clocks disagreed" in analyze("--jobs", jobs, scripted_trace(f"run{jobs}", steps))["warnings"][0]
