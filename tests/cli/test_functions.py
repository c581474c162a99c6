"""Useful time by function, call paths, and their way through every format. Times in the scripts are microseconds."""
import json
from pathlib import Path

import pytest

from support.checks import assert_valid_archive, assert_values, pick
from support.tools import (BUILD, analyze, as_extrae, converted, document, functions, names_of, poptrace, profile, scripted_trace,
                           succeed)

MAIN, STEP = "main@app/main.c:5", "main@app/main.c:5^step@app/step.c:20"
PARTS = ("functions", "call_tree", "sites", "per_rank")


def two_kernels(steps=10):
    """In each step both ranks spend 600 us in advect, and rank 0 then 400 us in refine, against 100 on rank 1."""
    lines = ["ranks 2", "interval 20"]
    for start in range(0, 1100 * steps, 1100):
        for rank, end in (0, start + 1000), (1, start + 700):
            lines += [f"{rank} {start + 10} {start + 600} samples:20 site={STEP}^advect@app/step.c:7",
                      f"{rank} {start + 610} {end} samples:20 site={STEP}^refine@app/mesh.c:9",
                      f"{rank} {end} {start + 1100} MPI_Allreduce coll bytes=16 site={MAIN}^step@app/step.c:22^sum@app/comm.c:3"]
    return "\n".join(lines)


@pytest.fixture
def trace():
    return scripted_trace("trace", two_kernels())


def folded(trace, *options):
    lines = Path(converted(trace, "out.folded", "--force", *options)).read_text().splitlines()
    return {stack: int(time) for stack, time in (line.rsplit(" ", 1) for line in lines)}


def test_functions_have_their_times_and_balance(trace):
    found = functions(trace)
    assert list(found) == ["advect", "refine", "main", "step"]
    assert_values(found["advect"], exclusive_s=0.012, inclusive_s=0.012, share=12 / 17, samples=600, load_balance=1)
    assert_values(found["refine"], exclusive_s=0.005, load_balance=5 / 8)
    assert_values(found["step"], exclusive_s=0, inclusive_s=0.017, inclusive_samples=850, load_balance=0.85)
    assert found["refine"]["location"] == "mesh.c:1"


def test_the_call_tree_the_sites_and_the_ranks(trace):
    found = profile(trace)
    assert [(row["depth"], row["name"], row["inclusive_samples"]) for row in found["call_tree"]] == [
        (0, "main", 850), (1, "step", 850), (2, "advect", 600), (2, "refine", 250)]
    site, = found["sites"]
    assert pick(site, ["call", "path"]) == {"call": "MPI_Allreduce", "path": "main (main.c:5) > step (step.c:22) > sum (comm.c:3)"}
    assert_values(site, count=20, time_s=0.005, bytes=160)
    assert_values(found["per_rank"][1], rank=1, useful_s=0.007, mpi_s=0.004, calls=10, bytes=80, samples=350)
    assert [(source["name"], source["samples"]) for source in found["sources"]] == [("step.c", 600), ("mesh.c", 250)]
    text = poptrace("profile", trace).stdout
    assert "from 850 samples" in text and "main > step\n" in text and ". refine\n" in text


def test_a_window_takes_only_its_samples(trace):
    assert {name: function["samples"] for name, function in functions("--window", "0:600us", trace).items()} == {
        "advect": 60, "main": 0, "step": 0}


def test_runs_stand_side_by_side(trace):
    text = poptrace("profile", trace, scripted_trace("half", two_kernels(5))).stdout
    assert next(line for line in text.split("Across the runs")[1].splitlines() if "advect" in line).split() == [
        "advect", "12.0", "ms", "6.00", "ms"]


def test_a_recursive_function_counts_once():
    found = functions(scripted_trace("trace", "ranks 1; 0 0 100 samples:1 site=a^b^a^a^c; 0 100 100 end"))
    assert_values(found["a"], inclusive_s=100e-6, inclusive_samples=100)


def test_no_claim_is_made_from_a_handful():
    trace = scripted_trace("trace", "ranks 2; interval 10; 0 0 90 samples:10 site=rare; 0 90 90 end; 1 90 90 end")
    assert pick(functions(trace)["rare"], ["samples", "load_balance"]) == {"samples": 9, "load_balance": None}
    assert profile(trace)["per_rank"][0]["function"] is None
    assert "rare" not in poptrace("profile", trace).stdout + poptrace("clusters", trace).stdout


def test_bursts_between_two_calls_share_their_time_among_their_own_samples():
    """By their counts alone, `short` would have 20 of 110 parts."""
    found = functions(scripted_trace("trace", """ranks 1; interval 10
        0 0 100 samples:5 site=short; 0 100 101 MPI_Barrier coll site=first
        0 101 1001 samples:10 site=long; 0 1001 1002 MPI_Barrier coll site=second"""))
    assert (found["short"]["exclusive_s"], found["long"]["exclusive_s"]) == pytest.approx((100e-6, 900e-6))


def test_time_off_the_cpu_is_not_given_to_the_functions_around_it():
    trace = scripted_trace("trace", "ranks 1; interval 10; 0 0 400 samples:10 site=work; 0 1000 1000 end")
    assert {name: function["exclusive_s"] for name, function in functions(trace).items()} == pytest.approx(
        {"work": 400e-6, "(no samples)": 600e-6})
    assert "60.0% of useful time has no samples" in poptrace("profile", trace).stdout


def test_a_thread_that_lost_its_core_has_all_its_functions_treated_alike():
    """Both got half of the CPU. The second alone has too few samples to show that."""
    found = functions(scripted_trace("trace", """ranks 1; interval 10
        0 0 2000 samples:20 site=first; 0 2000 2001 MPI_Barrier coll site=one
        0 2001 2141 samples:20 site=second; 0 2141 2142 MPI_Barrier coll site=two"""))
    assert (found["first"]["exclusive_s"], found["second"]["exclusive_s"]) == pytest.approx((1000e-6, 70e-6))


def test_a_phase_that_mostly_sleeps_is_not_charged_to_its_one_function():
    script = ["ranks 1", "interval 10"]
    for start in range(0, 20000, 1000):
        script += [f"0 {start} {start + 99} samples:10 site=tiny", f"0 {start + 1000} {start + 1000} MPI_Barrier coll site=main"]
    phase = document("clusters", scripted_trace("trace", "\n".join(script)))["runs"][0]["clusters"][0]
    assert (phase["name"], phase["functions"][0]["share"]) == ("main", pytest.approx(0.1))


def test_a_long_function_with_few_samples_hides_no_other():
    trace = scripted_trace("trace", """ranks 1; 0 0 1000 samples:200 site=rare; 0 1000 1001 MPI_Barrier coll site=one
        0 1001 1101 samples:1 site=frequent; 0 1101 1101 end""")
    assert "100  " in next(line for line in poptrace("profile", trace).stdout.splitlines() if "100 us" in line and "frequent" in line)


def test_without_samples_regions_are_the_functions():
    found = profile(scripted_trace("trace", """ranks 1; 0 10 10 enter:main; 0 30 30 enter:solve; 0 80 90 MPI_Barrier coll
        0 90 90 leave:solve; 0 100 100 leave:main"""))
    assert [(function["name"], function["samples"]) for function in found["functions"]] == [
        ("solve", None), ("main", None), ("(outside all regions)", None)]
    assert_values(found["functions"][1], exclusive_s=30e-6, inclusive_s=80e-6)
    assert found["sites"][0]["path"] == "main > solve"
    assert folded("trace") == {"(outside all regions)": 10, "main": 30, "main;solve": 50, "main;solve;MPI_Barrier": 10}


def test_a_place_is_told_by_the_frames_at_which_paths_part():
    paths = ["main@m.c:1^chemistry@c.c:5^sum@w.c:9", "main@m.c:2^radiation@r.c:6^sum@w.c:9", "main@m.c:3^radiation@r.c:6^sum@w.c:9",
             "main@m.c:4^output@a/io.c:7", "main@m.c:5^output@b/io.c:7"]
    script = ["ranks 1", *(f"0 {10 * i} {11 * i + 1} MPI_Barrier coll site={path}" for i, path in enumerate(paths))]
    assert [site["location"] for site in profile(scripted_trace("trace", "\n".join(script)))["sites"]][::-1] == [
        "chemistry (c.c:5) via sum (w.c:9)", "radiation (r.c:6) via sum (w.c:9) under main (m.c:2)",
        "radiation (r.c:6) via sum (w.c:9) under main (m.c:3)", "output (a/io.c:7)", "output (b/io.c:7)"]
    assert "(c.c:5) via sum (w.c:9) to MPI_Barrier in radiation" in json.dumps(document("clusters", "--min-points", "1", "trace"))


def test_a_phase_has_its_functions(trace):
    phase, = document("clusters", "--radius", "50%", trace)["runs"][0]["clusters"]
    assert (phase["name"], phase["samples"]) == ("advect", 850)
    assert phase["functions"] == [{"name": "advect", "share": pytest.approx(12 / 17), "samples": 600},
                                  {"name": "refine", "share": pytest.approx(5 / 17), "samples": 250}]


def test_without_samples_a_phase_is_named_after_the_function_that_it_enters():
    script = ["ranks 1"]
    for start in range(0, 20000, 1000):
        script += [f"0 {start + 700} {start + 710} MPI_Barrier coll site=main^push^bounds^sum",
                   f"0 {start + 990} {start + 1000} MPI_Barrier coll site=main^fields^sum"]
    phases = document("clusters", scripted_trace("trace", "\n".join(script)))["runs"][0]["clusters"]
    assert [phase["name"] for phase in phases[:2]] == ["push", "fields"]


@pytest.mark.parametrize("output", ["out/traces.otf2", "out.poppack", "out.prv", "out.prv.gz"])
def test_paths_and_samples_survive_a_round_trip(trace, output):
    back = converted(converted(trace, output), "back/traces.otf2")
    assert pick(profile(output), PARTS) == pick(profile(back), PARTS) == pick(profile(trace), PARTS)
    assert_valid_archive(back)


def test_samples_survive_many_blocks_and_a_cut():
    trace = scripted_trace("trace", "ranks 1\n" + "\n".join(
        f"0 {start} {start + 50000} samples:1 site=f{start}; 0 {start + 50000} {start + 60000} MPI_Barrier coll"
        for start in range(0, 300000, 60000)))
    assert [function["samples"] for function in profile(converted(trace, "out.poppack"))["functions"]] == [50000] * 5
    cut = converted("out.poppack", "cut.poppack", "--window", "70ms:130ms")
    left = functions("--window", "all", cut)
    assert {name: function["samples"] for name, function in left.items()} == {"f60000": 40000, "f120000": 10000}


def test_samples_move_with_a_repaired_clock():
    trace = scripted_trace("trace", """ranks 2
        0 1000 1000 begin; 0 1000 1100 samples:5 site=early; 0 1100 1101 MPI_Send send:1
        1 0 100 samples:5 site=late; 1 100 110 MPI_Recv recv:0; 1 110 210 samples:5 site=later; 1 210 210 end""")
    assert {name: function["samples"] for name, function in functions("--window", "all", trace).items()} == {
        "early": 20, "late": 20, "later": 20}


def test_the_callers_and_samples_of_extrae(trace):
    """It does not tell where a function is defined."""
    found, expected = profile(as_extrae(trace, "extrae.prv")), profile(trace)
    assert "30000002:" in Path("extrae.prv").read_text() and "70000003:" in Path("extrae.prv").read_text()
    assert found["call_tree"] == expected["call_tree"]
    assert [site["path"] for site in found["sites"]] == [site["path"] for site in expected["sites"]]


def test_the_calling_contexts_of_score_p():
    succeed(BUILD / "tests/contexts", "trace")
    assert_values(analyze("trace"), parallel_efficiency=0.6)
    assert_values(functions("trace")["solve"], exclusive_s=1.2, samples=120, load_balance=0.75)
    assert [site["path"] for site in profile("trace")["sites"]] == ["main (app.c:12) > solve (app.c:22)"]


def test_perfetto_gets_paths_and_samples(trace):
    events = json.loads(Path(converted(trace, "out.json")).read_text())["traceEvents"]
    assert [names_of(event["args"]["path"]) for event in events if event.get("name") == "refine"] == [["main", "step", "refine"]] * 250
    assert {event["args"]["site"] for event in events if event.get("cat") == "mpi"} == {"sum (comm.c:3)"}


def test_folded_stacks(trace):
    assert folded(trace) == {"main;step;advect": 12000, "main;step;refine": 5000, "main;step;sum;MPI_Allreduce": 5000}
    assert folded(trace, "--window", "0:600us") == {"main;step;advect": 1200}


def test_a_path_that_was_cut_is_folded_under_the_callers_that_samples_found():
    trace = scripted_trace("trace", "ranks 1; 0 0 50 samples:1 site=main^step; 0 50 60 MPI_Barrier coll site=step^sum")
    assert folded(trace) == {"main;step": 50, "main;step;sum;MPI_Barrier": 10}
