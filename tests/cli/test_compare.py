"""compare: its metrics, its sense of noise, and its thresholds."""
import os
from pathlib import Path

import pytest

from support import model, tools
from support.checks import assert_refused, close_to
from support.tools import document, exit_status, poptrace, scripted_trace

PASSED, ERROR, WRONG_USAGE, THRESHOLD_MISSED = range(4)


def version(name, slow=100, line=7, ranks=2, steps=10, scale=1):
    """A run with two phases. In the first, rank 0 computes for `slow` microseconds and the others for 100."""
    run = model.Run(ranks)
    for _ in range(steps):
        run.compute(lambda rank: scale * (slow if rank == 0 else 100))
        run.collective(site=f"solve.c:{line}", cost=0)
        run.compute(scale * 50)
        run.collective("MPI_Barrier", f"check.c:{line + 1}", cost=0)
    return scripted_trace(name, f"{run}; node 0 a; node 1 a; track 0 0 package 0:0 10000:1000000")


def repetitions(name, *lengths):
    return ",".join(version(f"{name}{slow}", slow) for slow in lengths)


def saved(name, *arguments):
    Path(name).write_text(poptrace("analyze", "--format", "json", *arguments).stdout)
    return name


def changes(*arguments):
    """By the name of the phase, or by the key of the metric."""
    return {change["phase"] or change["figure"]: change for change in document("compare", *arguments)["changes"]}


@pytest.mark.parametrize("key, before, after, verdict", [
    ("runtime_s", 1.5e-3, 2e-3, "worse"),
    ("load_balance", 1, 0.875, "worse"),
    ("transfer_efficiency", 1, 1, "same"),
    ("energy_j", 0.15, 0.2, "worse"),
    ("core_hours", 3e-3 / 3600, 4e-3 / 3600, "worse"),
    ("from MPI_Barrier in check.c to MPI_Allreduce in solve.c", 1e-3, 1.25e-3, "worse"),
    ("from MPI_Allreduce in solve.c to MPI_Barrier in check.c", 5e-4, 5e-4, "same")])
def test_what_changed_although_lines_moved(key, before, after, verdict):
    change = changes(version("old"), version("new", slow=150, line=20))[key]
    assert change["old"] == pytest.approx(before, rel=5e-10, abs=0)
    assert change["new"] == pytest.approx(after, rel=5e-10, abs=0)
    assert change["verdict"] == verdict


def test_saved_results_compare_as_their_traces_do():
    old, new = version("old"), version("new", slow=150, line=20)
    assert changes(saved("old.json", old), saved("new.json", new)) == changes(old, new)


def test_markdown_gives_a_change_in_points():
    text = poptrace("compare", "--format", "markdown", version("old"), version("new", slow=150, line=20)).stdout
    assert "| Load balance | 100.0% | 87.5% | -12.5 points | worse |" in text


@pytest.mark.parametrize("options, status", [
    ("--fail-below parallel_efficiency=0.8", PASSED),
    ("--fail-below parallel_efficiency=90%", THRESHOLD_MISSED),
    ("--fail-drop 5%", THRESHOLD_MISSED),
    ("--fail-drop 40%", PASSED),
    ("--fail-drop transfer_efficiency=1%", PASSED),
    ("--fail-below parallel_efficiency=80", WRONG_USAGE),
    ("--fail-below speed=1", WRONG_USAGE),
    ("--fail-below ipc=1", ERROR),
    ("--fail-below flop_per_s=2e9", ERROR),
    ("--fail-drop io_s=5%", WRONG_USAGE),
    ("--fail-below runtime_s=1", WRONG_USAGE)])
def test_thresholds_set_the_status(options, status):
    assert exit_status("compare", *options.split(), version("old"), version("new", slow=150)) == status


def test_an_improvement_is_no_drop():
    assert exit_status("compare", "--fail-drop", "5%", version("old", slow=150), version("new")) == PASSED


def test_a_change_within_the_scatter_is_noise():
    old, new = repetitions("old", 100, 130, 160), repetitions("new", 120, 150, 165)
    runtime = changes(old, new)["runtime_s"]
    assert runtime["verdict"] == "noise"
    assert runtime["old_runs"] == 3
    assert runtime["old_deviation"] == close_to(300e-6)
    assert "scatter too much" in poptrace("compare", "--fail-drop", "5%", old, new).stderr


@pytest.mark.parametrize("lengths, status", [((120, 150, 165), PASSED), ((165,), PASSED), ((300, 310, 330), THRESHOLD_MISSED)])
def test_only_a_drop_beyond_the_scatter_fails(lengths, status):
    saved("old.json", *repetitions("old", 100, 130, 160).split(","))
    assert exit_status("compare", "--fail-drop", "5%", "old.json", repetitions("new", *lengths)) == status


def series(name, *sizes):
    return ",".join(version(f"{name}{ranks}", ranks=ranks) for ranks in sizes)


def test_runs_of_the_same_size_are_paired():
    result = document("compare", "--scaling", "weak", series("a", 2, 4), series("b", 4, 8))
    assert {change["ranks"] for change in result["changes"]} == {4}
    assert len(result["warnings"]) == 2


def test_two_single_runs_may_differ_in_size():
    old, new = series("a", 2), series("b", 8)
    assert changes(old, new)["core_hours"]["change"] == close_to(3)
    assert "From 2 ranks to 8 ranks" in poptrace("compare", old, new).stdout


def test_series_without_a_common_size_are_refused():
    assert_refused(["compare", series("a", 2, 4), series("b", 8, 16)], "no size in common")


def test_a_run_that_was_cut_passes_no_threshold():
    old, new = version("old"), version("new", slow=300, steps=100)
    os.truncate("new/traces/0.evt", 200)
    for cut in new, saved("new.json", new):
        assert "runtime_s" not in changes(old, cut)
        assert_refused(["compare", "--fail-drop", "5%", old, cut], "lacks a part of its run")


def test_scalability_has_one_reference_and_one_scaling():
    """At 4 ranks the new version takes as long as at 2, which alone would pass for perfect weak scaling."""
    for name, ranks, scale in ("old1", 1, 3), ("old2", 2, 1), ("old4", 4, 0.5), ("new2", 2, 1), ("new4", 4, 1):
        saved(f"{name}.json", version(name, ranks=ranks, scale=scale))
    for old, new in ("old1,old2,old4", "new2,new4"), ("old2.json,old4.json", "new2.json,new4.json"):
        scalability = [change for change in document("compare", old, new)["changes"] if change["figure"] == "computation_scalability"]
        assert [change["old"] for change in scalability] == [1, 1]
        assert [change["new"] for change in scalability] == [1, 0.5]
    assert_refused(["compare", "--fail-drop", "computation_scalability=5%", "old4", "new4"], "two sizes")


def test_the_order_of_repetitions_does_not_matter():
    for name, ranks, scale in ("a", 2, 1), ("b", 2, 1.1), ("c", 4, 0.5), ("d", 4, 0.501):
        version(name, ranks=ranks, scale=scale)
    assert {change["verdict"] for change in document("compare", "a,b,c,d", "b,a,c,d")["changes"]} == {"same"}


def test_a_saved_result_must_have_the_same_window():
    old, new = version("old", steps=40), version("new", scale=2, steps=10)
    assert_refused(["compare", "--window", "auto", saved("old.json", old), new], "the default options", "--window auto")
    assert_refused(["compare", "--window", "0:1ms", saved("part.json", "--window", "0:2ms", old), new], "0s:0.002s", "0s:0.001s")


def test_iterations_are_compared_by_period_and_not_by_runtime():
    old, new = version("old", steps=40), version("new", scale=2, steps=10)
    found = changes("--window", "auto", old, new)
    assert "runtime_s" not in found
    assert found["period_s"]["verdict"] == "worse"
    assert found["period_s"]["change"] == pytest.approx(1, abs=0.1)
    assert exit_status("compare", "--window", "auto", "--fail-drop", "5%", old, new) == THRESHOLD_MISSED
    assert exit_status("compare", "--window", "auto", "--fail-drop", "runtime_s=5%", old, new) == ERROR


def test_a_floor_holds_for_sizes_that_are_new():
    old, new = version("a2"), "a2," + version("b4", slow=900, ranks=4)
    assert exit_status("compare", "--fail-below", "load_balance=0.8", old, new) == THRESHOLD_MISSED
    assert exit_status("compare", "--fail-drop", "1%", old, new) == PASSED


def test_a_result_of_the_first_release_is_read():
    assert "runtime_s" in changes(tools.STORED / "analyze-1.json", version("new"))


def test_a_result_that_passed_through_windows_is_read():
    file = Path(saved("saved.json", version("new")))
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert {change["verdict"] for change in changes(file, "new").values()} == {"same"}


def test_a_result_that_is_cut_is_refused():
    os.truncate(saved("saved.json", version("new")), 200)
    assert_refused(["compare", "saved.json", "new"], "saved.json", "line")


@pytest.mark.parametrize("content, cause", [('{"schema": 1}', "not what"), ('{"schema": 2}', "later poptrace")])
def test_other_json_is_refused(content, cause):
    Path("saved.json").write_text(content)
    assert_refused(["compare", "saved.json", version("new")], "saved.json", cause)


def test_a_result_of_the_additive_model_is_refused():
    assert_refused(["compare", saved("saved.json", "--model", "additive", version("new")), "new"], "additive")
