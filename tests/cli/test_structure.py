"""Iterations, phases and their tracking, on synthetic runs."""
import csv
import random
import re
import xml.dom.minidom
from pathlib import Path

import pytest

from support import model, require, tools
from support.checks import assert_refused, assert_same_factors, assert_values, assert_warns, close_to, pick
from support.nsight import Export
from support.tools import analyze, document, poptrace, scripted_trace, succeed


def looping(ranks, steps, setup=0, uneven_from=None):
    """A loop between a set-up on rank 0 and an ending. From the step `uneven_from` on, the other ranks take twice as long."""
    run = model.Run(ranks)
    run.compute(lambda rank: setup * (rank == 0))
    run.collective("MPI_Bcast", "read")
    for step in range(1, steps + 1):
        run.compute(lambda rank: 400 / ranks * (2 if rank and uneven_from and step >= uneven_from else 1))
        run.collective(site="solve")
        run.compute(20)
        run.collective("MPI_Barrier", "check")
    run.compute(setup / 2)
    run.collective("MPI_Barrier", "write")
    return str(run)


def three_phases(ranks, split=False):
    """One scales, one is repeated on every rank, and one loses IPC."""
    run = model.Run(ranks)
    for step in range(12):
        run.compute(8000 / ranks, ipc=2)
        run.collective(site="a.c:1")
        run.compute(500, ipc=1)
        run.collective(site="b.c:2")
        run.compute(4000 / ranks * (1 + ranks / 8) * (3 if split and step % 2 else 1),
                    ipc=1 if split and step % 2 else 3 / (1 + ranks / 8))
        run.collective(site="c.c:3")
    return str(run)


def series(split=False):
    """Not in the order of their sizes. With `split`, the third phase of the largest has two IPCs, between calls that may be wrappers."""
    return [scripted_trace(f"run{ranks}", three_phases(ranks, split and ranks == 8)) for ranks in (8, 1, 2)]


def clusters(*arguments):
    return document("clusters", *arguments)["runs"]


def test_the_loop_is_cut_out():
    metrics = analyze("--window", "auto", scripted_trace("run", looping(2, 30, setup=5000)))
    assert metrics["iterations"] == 30
    assert len(metrics["per_iteration"]) == 30
    assert metrics["load_balance"] == 1
    assert metrics["period_s"] == close_to(222e-6)
    assert metrics["window_start_s"] == close_to(5001e-6)


@pytest.fixture
def uneven_from_11():
    return scripted_trace("run", looping(2, 20, uneven_from=11))


def test_iterations_have_their_own_factors(uneven_from_11):
    balances = [entry["load_balance"] for entry in analyze("--window", "auto", uneven_from_11)["per_iteration"]]
    assert balances == pytest.approx([1] * 10 + [320 / 420] * 10, abs=5e-7)


def test_iterations_can_be_picked(uneven_from_11):
    metrics = analyze("--iterations", "11:14", uneven_from_11)
    assert metrics["iterations"] == 4
    assert metrics["load_balance"] == close_to(320 / 420)


def test_iterations_that_the_run_lacks_are_refused(uneven_from_11):
    assert_refused(["analyze", "--iterations", "5:21", uneven_from_11], "has 20 iterations")


@pytest.mark.parametrize("options", ["--iterations 5:4", "--iterations 0:4", "--iterations 1:2 --window all"])
def test_a_wrong_range_of_iterations_is_wrong_usage(uneven_from_11, options):
    assert_refused(["analyze", *options.split(), uneven_from_11], status=2)


def test_noise_does_not_upset_the_count():
    run, lengths = model.Run(2), random.Random(1)
    for _ in range(100):
        for site, length in ("forward", 2), ("back", 500), ("back", 2):
            run.compute(length * lengths.choice([1, 1, 3]) + lengths.choice([0] * 9 + [900]))
            run.collective(site=site)
    assert analyze("--window", "auto", scripted_trace("run", run))["iterations"] == 100


@pytest.mark.parametrize("late, synchronous, start", [(0, True, 0), (30, True, 30), (70, True, 70), (30, False, 30), (130, False, 0)])
def test_a_rank_that_leaves_init_late_costs_no_iteration(late, synchronous, start):
    run = model.Run(2)
    run.call(0, 0, "MPI_Init")
    run.call(1, late, "MPI_Init")
    for _ in range(13):
        run.compute(40)
        if synchronous:
            run.collective(site="step")
        else:
            run.message(0, 1, site="step")
    metrics = analyze("--window", "auto", scripted_trace("run", run))
    assert metrics["iterations"] == 13
    assert metrics["window_start_s"] == close_to(start * 1e-6)


def test_a_series_gets_the_same_iterations():
    runs = document("analyze", "--window", "auto", scripted_trace("a", looping(2, 12)), scripted_trace("b", looping(4, 40)))["runs"]
    assert [run["iterations"] for run in runs] == [12, 12]
    assert runs[1]["computation_scalability"] == close_to(440 / 480)


def test_no_period_means_the_default_window():
    scripted_trace("small", tools.SMALL_RUN)
    metrics = analyze("--window", "auto", "small")
    assert_warns(metrics, "no period")
    assert_same_factors(metrics, analyze("small"))
    assert_refused(["analyze", "--iterations", "1:2", "small"], "no period")


def test_one_run_without_a_period_means_the_default_window_for_all():
    runs = document("analyze", "--window", "auto", scripted_trace("small", tools.SMALL_RUN), scripted_trace("run", looping(4, 9)))["runs"]
    assert [run["iterations"] for run in runs] == [None, None]


def test_only_a_long_setup_is_pointed_out():
    assert "--window auto" in poptrace("analyze", scripted_trace("slow", looping(2, 30, setup=5000))).stdout
    assert "--window auto" not in poptrace("analyze", scripted_trace("quick", looping(2, 30))).stdout


def test_phases_keep_their_ids_through_a_series():
    for run in clusters(*series()):
        assert {phase["id"]: phase["location"].split()[-1] for phase in run["clusters"]} == {1: "a.c:1", 2: "c.c:3", 3: "b.c:2"}
        assert run["coverage"] == close_to(1)


@pytest.mark.parametrize("number, expected", [
    (1, dict(computation_scalability=1, bursts=96, ipc=2, instructions=192e6, alikeness=1)),
    (2, dict(ipc_scalability=9 / 16, instruction_scalability=1)),
    (3, dict(instruction_scalability=1 / 8, loss_share=0.5, time_s=0.048))])
def test_each_phase_has_its_own_scalability(number, expected):
    phase, = (phase for phase in clusters(*series())[2]["clusters"] if phase["id"] == number)
    assert pick(phase, expected) == pytest.approx(expected, abs=5e-6)


def test_the_phase_with_the_loss_is_named():
    series()
    assert re.search(r"Phase 3 has 50% of the loss[^=]*b\.c:2", poptrace("clusters", "run1", "run8").stdout)


def test_work_before_the_window_is_named():
    for ranks in 1, 4:
        scripted_trace(f"run{ranks}", f"ranks {ranks};" + "".join(
            f"{rank} 100 100 MPI_Init site=main.c:3; {rank} {100 + 100 / ranks} 200 MPI_Finalize;" for rank in range(ranks)))
    assert re.search(r"falls to 40\.0%[^=]*main\.c:3", poptrace("clusters", "run1", "run4").stdout)


def test_a_split_is_reported():
    phases = clusters(*series(split=True))[2]["clusters"]
    assert [phase["split_from"] for phase in phases if phase["id"] == 4] == [2]


def test_without_counters_sites_tell_phases_apart():
    run = model.Run(2)
    for site in ["here", "there"] * 10:
        run.compute(lambda rank: 100 + 100 * rank * (site == "here"))
        run.collective(site=site)
    found, = clusters(scripted_trace("run", run))
    assert found["features"] == "duration"
    uneven, even = found["clusters"]
    assert uneven["load_balance"] == close_to(0.75)
    assert even["load_balance"] == 1
    assert even["ipc"] is None


def test_a_kernel_is_one_phase_however_ranks_leave_it():
    run = model.Run(2)
    for _ in range(20):
        run.compute(400)
        run.call(0, run.now[0] + 1, "MPI_Recv recv:1", "main@a.c:12")
        run.call(1, run.now[1] + 1, "MPI_Send send:0", "main@a.c:14")
        run.collective(site="main@a.c:9")
    phase, = clusters(scripted_trace("run", run))[0]["clusters"]
    assert pick(phase, ["share", "load_balance"]) == {"share": 1, "load_balance": 1}


@pytest.mark.parametrize("site", ["main^push", None])
def test_slow_bursts_stay_in_their_phase(site):
    run = model.Run(4)
    run.collective(site=site)
    for step in range(100):
        run.compute(lambda rank: 400 * (1 + 0.5 * (rank == step)), ipc=lambda rank: 2 - (rank == step))
        run.collective(site=site)
    phase, = clusters(scripted_trace("run", run))[0]["clusters"]
    assert pick(phase, ["bursts", "load_balance"]) == {"bursts": 400, "load_balance": 1}


def test_counters_describe_what_varies_within_a_phase():
    run = model.Run(2)
    run.collective(site="main^push")
    for step in range(20):
        run.compute(400 + 400 * (step % 2), ipc=2)
        run.collective(site="main^push")
    phase, = clusters(scripted_trace("run", run))[0]["clusters"]
    assert {entry["feature"]: (entry["low"], entry["high"]) for entry in phase["ranges"]} == {
        "instructions": pytest.approx((0.8e6, 1.6e6), rel=0.02), "IPC": pytest.approx((2, 2), rel=0.02)}


def test_slight_phases_share_a_row():
    run = model.Run(2)
    for _ in range(20):
        for name, length in ("heavy", 1000), ("one", 5), ("other", 5):
            run.compute(length)
            run.collective(site=f"main^{name}")
    text = poptrace("clusters", scripted_trace("run", run)).stdout
    assert "2 phases under 1%" in text
    assert "one: " not in text
    assert [phase["name"] for phase in clusters("run")[0]["clusters"]][0] == "heavy"


def nested(steps, rounds, first="main^choose_step^global_sum", last=None, inner="main^solve^global_sum"):
    """Time steps around an inner loop. `rounds` gives the number of those in each step."""
    run = model.Run(2)
    for step in range(steps):
        for site in [first] * bool(first) + [inner] * rounds(step) + [last] * bool(last):
            run.compute(100)
            run.collective(site=site)
    return scripted_trace("run", run)


def varying(step):
    return 20 + step * 7 % 13


@pytest.mark.parametrize("shape", [
    dict(rounds=varying), dict(rounds=lambda step: 20), dict(rounds=varying, first=None, last="main^update^global_sum"),
    dict(rounds=varying, first="main@a.c:5", inner="main@a.c:9")], ids=["varying", "fixed", "trailing", "inline"])
def test_the_time_steps_are_counted_and_not_a_solvers_rounds(shape):
    trace = nested(12, **shape)
    metrics = analyze("--window", "auto", trace)
    lengths = [round(1e6 * entry["runtime_s"]) for entry in metrics["per_iteration"]]
    assert lengths == [101 * (shape["rounds"](step) + 1) for step in range(12)]
    assert "inner loop" in " ".join(metrics["notes"])


@pytest.mark.parametrize("steps, site", [(lambda step: 10, "main^statistics"), (varying, "main^write_output")])
def test_something_done_now_and_then_is_no_outer_loop(steps, site):
    trace = nested(12, steps, first=site, inner="main^advance^exchange")
    assert analyze("--window", "auto", trace)["iterations"] == sum(map(steps, range(12)))


@pytest.mark.parametrize("length", [lambda step: 300 if step % 2 else 100, lambda step: 100 + 2000 * (step % 5 == 0),
                                    lambda step: 100 + 5 * step * step], ids=["alternating", "output", "growing"])
def test_with_paths_the_lengths_of_steps_do_not_change_their_count(length):
    run = model.Run(2)
    for step in range(30):
        run.compute(length(step))
        run.collective(site="main^advance^global_sum")
    assert analyze("--window", "auto", scripted_trace("run", run))["iterations"] == 30


@pytest.mark.parametrize("work, count", [("main@a.c:5^field^kernel", 12), ("main@a.c:3^kernel", 12 * 10)])
def test_samples_tell_an_inner_loop_from_steps_between_two_checks(work, count):
    run = model.Run(2)
    for _ in range(12):
        run.collective(site="main@a.c:9^energy^global_sum")
        for _ in range(10):
            run.run(work, 100)
            run.collective(site="main@a.c:5^field^global_sum")
    metrics = analyze("--window", "auto", scripted_trace("run", run))
    assert metrics["iterations"] == count
    assert any("comes once in 10 iterations" in note for note in metrics["notes"]) == (count == 120)


def test_paths_may_part_within_one_line():
    run = model.Run(2)
    for _ in range(12):
        run.collective(site="main@a.c:5^energy^global_sum")
        for _ in range(10):
            run.run("main@a.c:5^field^kernel", 100)
            run.collective(site="main@a.c:5^field^global_sum")
    assert analyze("--window", "auto", scripted_trace("run", run))["iterations"] == 12


@pytest.mark.parametrize("count, length, is_noted", [(300, 10, False), (10, 1000, True)])
@pytest.mark.parametrize("order", [1, -1])
def test_a_loop_of_the_setup_or_the_output_is_not_the_main_one(count, length, is_noted, order):
    run = model.Run(2)
    for sites, rounds, each in [(["main^files"], count, length), ([f"main^stage{i}" for i in range(4)], 40, 100)][::order]:
        for site in sites * rounds:
            run.compute(each)
            run.collective(site=site)
    metrics = analyze("--window", "auto", scripted_trace("run", run))
    assert metrics["iterations"] == 40
    assert any("another long loop, at MPI_Allreduce in files" in note for note in metrics["notes"]) == is_noted


def test_steps_that_lack_the_inner_loop_are_noted_and_can_be_counted():
    trace = nested(40, lambda step: varying(step) * (step % 4 == 0))
    assert any("is made 40 times" in note for note in analyze("--window", "auto", trace)["notes"])
    assert analyze("--iteration-marker", "choose_step", trace)["iterations"] == 40


def test_a_check_every_few_steps_is_no_loop_though_the_setup_makes_it_too():
    run = model.Run(2)
    for rounds in 2, 10, 10, 11, 10, 11, 10, 11, 11, 10, 10:
        run.collective(site="global_stat")
        for _ in range(rounds):
            run.compute(100)
            run.collective("MPI_Barrier", site="forces")
    run.collective(site="global_stat")
    assert analyze("--window", "auto", scripted_trace("run", run))["iterations"] == 106


def test_waits_for_a_lock_are_no_loop():
    lines = ["ranks 1"]
    for start in range(0, 30000, 1000):
        for at in range(start + 100, start + 300 + start // 1000 * 7 % 6 * 100, 100):
            lines += [f"0 {at} {at} enter:omp_set_lock site=main^tally", f"0 {at + 1} {at + 1} leave:omp_set_lock"]
        lines.append(f"0 {start + 999} {start + 1000} MPI_Allreduce coll site=main^global_sum")
    metrics = analyze("--window", "auto", scripted_trace("run", "\n".join(lines)))
    assert metrics["iterations"] == 30
    assert "omp_set_lock" not in " ".join(metrics["notes"])


def test_one_call_after_several_operators_in_turn():
    run = model.Run(2)
    for _ in range(14):
        for operator in "hydro", "cooling", "gravity":
            run.run(f"main^{operator}", 100)
            run.collective(site="main")
    assert analyze("--window", "auto", scripted_trace("run", run))["iterations"] == 14


def test_a_call_just_before_the_marker_costs_no_iteration():
    run = model.Run(2)
    for step in range(20):
        run.compute(100)
        if step % 4 == 1:
            run.collective(site="main^norm")
        run.collective(site="main^exchange")
    assert analyze("--window", "auto", scripted_trace("run", run))["iterations"] == 20


@pytest.mark.parametrize("pattern, count", [("solve", 240), ("SOL*", 240), ("choose_step", 12), ("a.c:7", 240), ("MPI_Allreduce", 252)])
def test_the_user_can_name_the_loop(pattern, count):
    trace = nested(12, lambda step: 20, inner="main^model::solve@src/a.c:7^global_sum")
    assert analyze("--iteration-marker", pattern, trace)["iterations"] == count


def test_a_region_can_mark_iterations():
    lines = [f"0 {100 * step} {100 * step} enter:step; 0 {100 * step + 90} {100 * step + 90} leave:step" for step in range(1, 8)]
    assert analyze("--iteration-marker", "step", scripted_trace("run", ";".join(["ranks 1", *lines])))["iterations"] == 7


def test_a_marker_that_matches_nothing_is_refused():
    assert_refused(["analyze", "--iteration-marker", "solver", nested(12, varying)], "'solver' is no region")


def test_options_override_the_choices():
    found, = clusters("--features", "ipc", "--min-duration", "1ms", "--radius", "3%", scripted_trace("run", three_phases(2)))
    assert found["features"] == "ipc"
    assert found["min_duration_s"] == 0.001
    assert len(found["clusters"]) == 2


def test_too_few_bursts_make_no_phase():
    assert clusters("--min-points", "25", scripted_trace("run", three_phases(2)))[0]["clusters"] == []


def test_a_feature_that_was_not_counted_is_refused():
    assert_refused(["clusters", "--features", "PAPI_L2_DCM", scripted_trace("run", three_phases(2))], "no counter 'PAPI_L2_DCM'")


def test_a_histogram_is_weighted_by_time():
    bins = clusters("--histogram", "instructions/cycles", scripted_trace("run", three_phases(8)))[0]["histogram"]
    assert [entry["share"] for entry in bins] == pytest.approx([0.2, 0.4, 0.4], abs=5e-7)
    for entry, ipc in zip(bins, (1, 1.5, 2)):
        assert entry["from"] <= ipc < entry["to"]


def test_phases_in_every_format():
    traces = series()
    assert len(list(csv.DictReader(poptrace("clusters", "--format", "csv", *traces).stdout.splitlines()))) == 9
    assert "| Phase | Share |" in poptrace("clusters", "--format", "markdown", *traces).stdout
    assert r"MPI\_Allreduce" in poptrace("clusters", "--format", "latex", *traces).stdout
    assert_refused(["clusters", "--format", "csv", "--table", "nothing", "run1"], "clusters")


def test_the_script_of_each_plot_draws_it_again():
    require.program("gnuplot")
    poptrace("clusters", "--plot", "plots", "--histogram", "ipc", *series())
    for name in "scatter-1", "duration", "instructions", "centroids", "timeline-3", "counters", "histogram-2":
        picture = Path(f"plots/{name}.svg")
        drawn = xml.dom.minidom.parse(str(picture)).toxml()
        picture.unlink()
        succeed("gnuplot", f"{name}.gp", cwd="plots")
        assert xml.dom.minidom.parse(str(picture)).toxml() == drawn


needs_sqlite = pytest.mark.skipif("#define HAVE_SQLITE 1" not in (tools.BUILD / "config.h").read_text(), reason="built without SQLite")


def launching(names, streams=1):
    """The host launches them all at once. A kernel starts every 100 us, and lasts 90."""
    export = Export()
    for i, name in enumerate(names):
        export.call(i, i + 1, "cudaLaunchKernel", i + 1)
        export.kernel(1000 + 100 * i, 1090 + 100 * i, name, correlation=i + 1, stream=i % streams)
    return export.call(len(names), 1000 + 100 * len(names), "cudaDeviceSynchronize").write("run.sqlite")


@needs_sqlite
@pytest.mark.parametrize("names, count, kernels", [
    ("s" + "a" * 30 + "z", 30, 1),
    ("shh" + "habhc" * 10 + "z", 10, 5),  # the set-up uses a kernel of the loop, which begins before its marker
    ("s" + "abcxabcy" * 5 + "z", 10, 4),  # sweeps that take turns
    (("ab" * 10 + "o") * 4, 40, 2 + 3 / 40),  # output, of which the last is left out
    ("o" + ("ab" * 10 + "o") * 4, 40, 2 + 3 / 40),
    ("s" + ("abcd" + "i" * 6) * 5 + "z", 5, 10)])  # an inner loop
def test_launches_give_the_iterations(names, count, kernels):
    assert_values(analyze("--window", "auto", launching(names)), iterations=count, period_s=kernels * 100e-6)


@needs_sqlite
@pytest.mark.parametrize("names, streams", [
    ("".join("t" + "abc" * rounds for rounds in (7, 9, 6, 12, 8)), 1),  # a solver, or steps between the rebuilding of lists
    (("t" + "abc" * 8) * 5, 1),
    (("t" + "abc" * 3) * 8, 1),  # stages
    (("a" * 10 + "o") * 5, 1),
    ("aaabcdefghij", 1),  # a loop in the set-up
    ("a" * 12, 4)])  # parts of a step
def test_launches_that_could_be_of_another_loop_give_no_period(names, streams):
    assert_warns(analyze("--window", "auto", launching(names, streams)), "no period was found")


@needs_sqlite
def test_a_kernel_is_a_marker():
    trace = launching(["start"] + (["calc_dt_kernel_100_gpu"] + ["dot_kernel", "axpy"] * 3) * 8 + ["end"])
    for pattern in "calc_dt_kernel_100_gpu", "CALC*", "calc_dt":
        assert_values(analyze("--iteration-marker", pattern, trace), iterations=8, period_s=700e-6)
    assert analyze("--iteration-marker", "axpy", trace)["iterations"] == 24
    assert_refused(["analyze", "--iteration-marker", "_kernel", trace], "matches both calc_dt_kernel_100_gpu and dot_kernel")
    assert_refused(["analyze", "--iteration-marker", "start", trace], "do not recur")
    assert_refused(["analyze", "--iteration-marker", "flux", trace], "is no region, no kernel")
