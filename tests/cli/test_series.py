"""How the runs of a series are related, and the tables of single phases and regions. Times are microseconds."""
import pytest

from support import model
from support.checks import assert_refused, assert_values
from support.tools import analyze, document, poptrace, scripted_trace


def even_run(ranks, length):
    run = model.Run(ranks)
    for _ in range(10):
        run.compute(length)
        run.collective(cost=0)
    return scripted_trace(f"run{ranks}", run)


def speedups(result):
    return pytest.approx([run["speedup"] for run in result["runs"]])


@pytest.mark.parametrize("lengths, scaling, speedup, warns", [
    ((800, 400, 200), "strong", 4, False), ((800, 600, 500), "strong", 1.6, True), ((800, 700, 800), "strong", 1, True),
    ((800, 730, 800), "weak", 4, True)])
def test_scaling_is_weak_only_if_every_run_keeps_the_work_of_a_rank(lengths, scaling, speedup, warns):
    result = document("analyze", *(even_run(ranks, length) for ranks, length in zip((1, 2, 4), lengths)))
    last = result["runs"][-1]
    assert (result["scaling"], last["speedup"]) == (scaling, pytest.approx(speedup))
    strong = lengths[0] / lengths[-1]
    assert any(f"{strong:.2f} if the problem is the same, and {4 * strong:.2f} if" in line for line in last["warnings"]) == warns


def test_workloads_follow_the_order_of_the_command_line():
    result = document("analyze", "--workload", "80, 10,20", even_run(4, 2000), even_run(1, 800), even_run(2, 800))
    assert [run["workload"] for run in result["runs"]] == [1, 2, 8]
    assert speedups(result) == [1, 2, 3.2]
    assert_values(result["runs"][2], computation_scalability=0.8)
    assert not any(run["warnings"] for run in result["runs"])


@pytest.mark.parametrize("options, phrase", [
    ("--workload 1,2,3", "3 sizes for 2 traces"), ("--workload 1,0", "above 0"), ("--workload 1,2,", "above 0"),
    ("--workload 1,2 --scaling strong", "without --scaling"), ("--phase 1 --per phase", "only one"), ("--per rank", "phase or region")])
def test_wrong_usage(options, phrase):
    assert_refused(["analyze", *options.split(), even_run(1, 800), even_run(2, 400)], phrase, status=2)


@pytest.mark.parametrize("arguments", [
    "--reference run2 run1 run2 run4", "--reference ./run2/ run4 run2 run1", "--reference run2 run1 run4"])
def test_the_reference_can_be_chosen(arguments):
    for ranks in 1, 2, 4:
        even_run(ranks, 800 / ranks)
    assert speedups(document("analyze", *arguments.split())) == [0.5, 1, 2]
    assert "relative to run2" in poptrace("analyze", *arguments.split()).stdout


def test_an_unknown_reference_is_refused():
    assert_refused(["analyze", "--reference", "run3", even_run(1, 800)], "run3")


def test_each_trace_can_have_its_own_window():
    traces = even_run(2, 400), even_run(1, 800)
    result = document("analyze", "--window", "400us:1200us", "--window", "800us:2400us", *traces)
    assert speedups(result) == [1, 2]
    assert not any(run["warnings"] for run in result["runs"])
    one_span = document("analyze", "--scaling", "strong", "--window", "800us:2400us", *traces)
    assert "a --window for each trace" in one_span["runs"][1]["warnings"][0]


def two_phases(ranks):
    """`solve` scales and is even, and its call takes 100. `output` is on rank 0 alone."""
    run = model.Run(ranks)
    for _ in range(10):
        for name, length, cost in ("solve", 4000 / ranks, 100), ("output", lambda rank: 10 if rank else 500, 0):
            for rank in run.ranks:
                run.call(rank, run.now[rank], f"enter:{name}")
            run.compute(length)
            run.collective(site=f"main^{name}", cost=cost)
            for rank in run.ranks:
                run.call(rank, run.now[rank], f"leave:{name}")
    return scripted_trace(f"run{ranks}", run)


SOLVE = dict(runtime_s=0.011, load_balance=1, serialization_efficiency=1, transfer_efficiency=10 / 11, computation_scalability=1,
             speedup=21 / 11)
OUTPUT = dict(runtime_s=0.005, load_balance=530 / 2000, transfer_efficiency=1, computation_scalability=510 / 530, speedup=1)


@pytest.mark.parametrize("number, expected", [(1, SOLVE), (2, OUTPUT)])
def test_the_table_of_one_phase(number, expected):
    assert_values(document("analyze", "--phase", number, two_phases(2), two_phases(4))["runs"][1], **expected)


def test_a_phase_has_only_its_own_findings():
    finding, = analyze("--phase", 2, two_phases(4))["findings"]
    assert (finding["kind"], finding["function"], finding["phase"]) == ("load_imbalance", "output", 2)
    assert_refused(["analyze", "--phase", 3, "run4"], "no phase 3")


@pytest.mark.parametrize("kind, heading", [("phase", "In phase 2 (output)"), ("region", "In the region output")])
def test_a_table_for_each(kind, heading):
    arguments = "--per", kind, two_phases(2), two_phases(4)
    solve, output = document("analyze", *arguments)["runs"][1]["scopes"]
    assert (solve["name"], output["name"]) == ("solve", "output")
    assert_values(solve, **SOLVE)
    assert_values(output, **OUTPUT)
    assert heading in poptrace("analyze", *arguments).stdout
    poptrace("report", "-o", "report.html", *arguments)
    assert heading in open("report.html", encoding="utf-8").read()


def test_a_region_that_one_run_lacks_costs_no_other_table():
    last = document("analyze", "--per", "region", even_run(1, 4000), two_phases(2))["runs"][1]
    assert last["scopes"] == []
    assert "the region solve gets no table, as not all runs have it" in last["notes"]
