"""Findings name the function to change, from samples and call paths. Times are microseconds."""
import pytest

from support import model
from support.tools import analyze, document, scripted_trace

STEPS = 20


def findings_of(step, sizes=(4,), jobs=2):
    """The kind, function, ranks and saving in one step of each finding of the largest run."""
    for ranks in sizes:
        run = model.Run(ranks)
        for number in range(STEPS):
            step(run, number)
            run.collective(site="main^step^global_sum")
        scripted_trace(f"run{ranks}", run)
    findings = document("analyze", "--jobs", jobs, *(f"run{ranks}" for ranks in sizes))["runs"][-1]["findings"]
    return [(found["kind"], found["function"], found["ranks"], round(1e6 * found["saving_s"] / STEPS)) for found in findings]


def on(heavy, much, little):
    return lambda rank: much if rank == heavy else little


def test_it_is_the_uneven_function_and_not_the_largest():
    def step(run, number):
        run.run("main^step^advect", 900)
        run.run("main^step^refine", on(2, 500, 100))
    assert findings_of(step) == [("load_imbalance", "refine", [2], 300)]


def test_of_a_shared_leaf_it_is_the_caller():
    def step(run, number):
        run.run("main^step^momentum^solve^smooth", 900)
        run.run("main^step^pressure^solve^smooth", on(1, 700, 300))
    assert findings_of(step) == [("load_imbalance", "pressure", [1], 300)]


def test_a_library_function_is_not_the_users():
    def step(run, number):
        run.run("main^step^advect", 900)
        run.run("main^step^rates^exp@/sysdeps/e_exp.c:3", on(1, 700, 300))
    assert findings_of(step) == [("load_imbalance", "rates", [1], 300)]


@pytest.mark.parametrize("construct, blamed", [("$for", "refine"), ("$single", "refine"), ("$for@mesh.c:7", "!$omp for@mesh.c:7")])
def test_without_samples_an_openmp_construct_is_named_only_with_its_place(construct, blamed):
    def step(run, number):
        def mark(text):
            for rank in run.ranks:
                run.call(rank, run.now[rank], text)
        mark("enter:refine")
        mark(f"enter:{construct}")
        run.compute(on(2, 500, 100))
        mark(f"leave:{construct}")
        mark("leave:refine")
    assert findings_of(step) == [("load_imbalance", blamed, [2], 300)]


def test_a_function_that_is_uneven_as_a_whole_is_named_and_not_its_parts():
    def step(run, number):
        run.run("main^step^advect", 1500)
        run.run("main^step^chemistry^rates", on(0, 360, 120))
        run.run("main^step^chemistry^jacobian", on(0, 240, 80))
    assert findings_of(step) == [("load_imbalance", "chemistry", [0], 300)]


def test_a_function_with_most_of_the_run_gives_way_to_its_main_callee():
    def step(run, number):
        run.run("main^setup", 250)
        run.run("main^solve^bands", on(0, 900, 300))
        run.run("main^solve^density", on(0, 450, 150))
    assert findings_of(step) == [("load_imbalance", "bands", [0], 675)]


@pytest.mark.parametrize("jobs", [1, 3])
def test_two_uneven_functions_in_one_burst_have_their_own_savings(jobs):
    def step(run, number):
        run.run("main^step^advect", 2000)
        run.run("main^step^refine", on(0, 500, 100))
        run.run("main^step^sort", on(0, 300, 100))
    assert findings_of(step, jobs=jobs) == [("load_imbalance", "refine", [0], 300), ("load_imbalance", "sort", [0], 150)]


def test_one_function_in_several_phases_is_one_finding():
    def step(run, number):
        for stage in range(3):
            run.run("main^step^advect", 500)
            run.run("main^step^flux", on(3, 300, 100))
            run.collective(site=f"main^step@step.c:{stage + 1}^global_sum")
    assert findings_of(step) == [("load_imbalance", "flux", [3], 450)]


def test_uneven_data_is_one_finding():
    def step(run, number):
        run.run("main^step^forces", on(0, 1600, 800))
        run.collective(site="main^step^exchange")
        run.run("main^step^neighbours", on(0, 800, 400))
    assert findings_of(step) == [("load_imbalance", "forces", [0], 900)]


def test_a_moving_imbalance_names_its_function():
    def step(run, number):
        run.run("main^step^advect", 900)
        run.run("main^step^collide", on(number % 4, 500, 100))
    assert findings_of(step) == [("serialization", "collide", [0, 1, 2, 3], 300)]


def test_extra_visits_are_the_fault_although_the_other_rank_has_a_slower_core():
    def step(run, number):
        run.run("main^step^mix", on(1, 120, 80))
        run.collective(site="main^step^mix")
        run.run("main^step^bands", on(1, 1500, 1000))
        for rank in run.ranks:
            run.call(rank, run.now[rank], "MPI_Type_commit", "main^step^bands")
        run.collective(site="main^step^check_stop")
        run.run("main^step^bands", 1000, only=0)
        run.call(0, run.now[0], "MPI_Type_commit", "main^step^bands")
    assert findings_of(step, sizes=(2,)) == [("load_imbalance", "bands", [0], 500)]


def test_more_but_smaller_pieces_of_work_are_no_imbalance():
    def step(run, number):
        for rank, length in (0, 500), (0, 500), (0, 520), (1, 1500):
            run.run("main^step^block", length, only=rank)
            run.call(rank, run.now[rank], "MPI_Type_commit", "main^step^block")
    assert findings_of(step, sizes=(2,)) == []


def with_paces(forces, neighbours, pace):
    """The analysis of two ranks. Rank 1 takes so many times as long in each function, and for the recorder's test of its core."""
    run = model.Run(2)
    for _ in range(STEPS):
        for name, length, times in ("forces", 1000, forces), ("neighbours", 400, neighbours):
            run.run(f"main^{name}", on(1, length * times, length))
            run.collective(site=f"main^{name}")
    return analyze(scripted_trace("run", f"{run}; track 0 9 x 99000:700000; track 1 9 x 99000:{round(700000 * pace)}"))


def test_a_slow_core_is_not_the_programs_imbalance():
    metrics = with_paces(1.5, 1.5, 1.5)
    assert metrics["findings"] == []
    assert "the core of rank 1 was 20% slower" in " ".join(metrics["notes"])


@pytest.mark.parametrize("forces, neighbours, pace, remark", [
    (1.5, 1.5, 1, None), (3, 1.5, 1.5, "a part"), (1.5, 1, 1.5, "all")], ids=["equal cores", "more work too", "unaffected code"])
def test_an_imbalance_that_no_slow_core_explains_is_listed(forces, neighbours, pace, remark):
    first = with_paces(forces, neighbours, pace)["findings"][0]
    assert (first["kind"], first["function"]) == ("load_imbalance", "forces")
    assert "differ in speed" not in first["message"]
    assert f"which may be {remark} of the difference" in first["message"] if remark else "core" not in first["message"]


def test_a_chain_names_the_function_that_ranks_run_in_turn():
    def step(run, number):
        run.run("main^step^advect", 900)
        for rank in run.ranks:
            run.run("main^step^sweep", 200, only=rank)
            if rank < 3:
                run.message(rank, rank + 1, "main^step^sweep^comm_send", cost=0)
    assert findings_of(step) == [("serialization", "sweep", [0, 1, 2, 3], 600)]


@pytest.mark.parametrize("ranks", [2, 4])
def test_a_chain_between_other_work_is_no_imbalance(ranks):
    def step(run, number):
        run.run("main^step^advect", 600)
        for rank in run.ranks:
            run.run("main^step^sweep", 400, only=rank)
            if rank + 1 < ranks:
                run.message(rank, rank + 1, "main^step^sweep^comm_send", cost=0)
        run.run("main^step^diffuse", 300)
    assert findings_of(step, sizes=(ranks,)) == [("serialization", "sweep", list(range(ranks)), 400 * (ranks - 1))]


def test_an_imbalance_just_before_a_chain_is_its_own_fault():
    def step(run, number):
        run.run("main^step^advect", 900)
        run.run("main^step^refine", on(0, 500, 100))
        run.run("main^step^sweep", 600, only=0)
        run.message(0, 1, "main^step^sweep^comm_send", cost=0)
        run.run("main^step^sweep", 600, only=1)
        run.run("main^step^diffuse", 300)
    assert [found[:2] for found in findings_of(step, sizes=(2,))] == [("serialization", "sweep"), ("load_imbalance", "refine")]


def test_one_function_on_opposite_ranks_is_no_chain_without_a_message():
    def step(run, number):
        run.run("main^step^advect", 1200)
        run.run("main^step^boundary", 500, only=0)
        run.collective(site="main^step^couple")
        run.run("main^step^diffuse", 1200)
        run.run("main^step^boundary", 400, only=1)
    assert findings_of(step, sizes=(2,)) == [("load_imbalance", "boundary", [0], 250), ("load_imbalance", "boundary", [1], 200)]


def test_turns_between_collectives_name_the_work_and_not_the_wait():
    def step(run, number):
        run.run("main^step^advect", 600)
        run.run("main^step^solve", 800, only=0)
        run.collective(site="main^step^couple")
        run.run("main^step^solve", 800, only=1)
    assert findings_of(step, sizes=(2,)) == [("serialization", "solve", [0, 1], 800)]


def test_a_replicated_function_is_found_among_divided_ones():
    def step(run, number):
        run.run("main^step^solve", 4000 / len(run.ranks))
        run.run("main^step^build_tables", 400)
    assert findings_of(step, sizes=(1, 4)) == [("replicated_work", "build_tables", [0, 1, 2, 3], 300)]


@pytest.mark.parametrize("callers, named", [(["particles"] * 10 + ["fields"], "particles"), (["particles", "fields"] * 5, "halo")])
def test_costly_calls_name_the_caller_of_a_wrapper_unless_all_callers_pay(callers, named):
    def step(run, number):
        run.compute(100)
        for caller in callers:
            run.message(0, 1, f"main^step^{caller}^halo", cost=10, overhead=10)
    assert [finding[:3] for finding in findings_of(step, sizes=(2,))] == [("small_messages", named, [0])]


def test_a_function_saves_only_what_others_on_other_ranks_leave():
    def step(run, number):
        run.run("main^step^advect", 2000)
        run.run("main^step^refine", on(0, 900, 100))
        run.run("main^step^sort", on(1, 300, 100))
    (kind, function, ranks, saving), = findings_of(step)
    assert (kind, function, ranks, saving) == ("load_imbalance", "refine", [0], pytest.approx(400, rel=0.1))


def test_functions_that_save_only_together_are_one_finding():
    def step(run, number):
        run.run("main^step^advect", 2000)
        run.run("main^step^refine", on(0, 500, 100))
        run.run("main^step^sort", on(1, 450, 100))
    assert findings_of(step) == [("load_imbalance", "refine", [0, 1], pytest.approx(212.5, abs=1))]


@pytest.mark.parametrize("name", ["(anonymous)::kernel", "particle_scatter", "checksum"])
def test_names_that_are_neither_foreign_nor_wrappers(name):
    def step(run, number):
        run.compute(100)
        for _ in range(10):
            run.message(0, 1, f"main^step^{name}", cost=10, overhead=10)
    assert findings_of(step, sizes=(2,))[0][1] == name


def test_replicated_work_through_two_shared_leaves_is_one_finding():
    def step(run, number):
        for leaf in "multiply", "transpose":
            run.run(f"main^step^solve^{leaf}", 4000 / len(run.ranks))
            run.run(f"main^step^build_tables^{leaf}", 400)
    assert findings_of(step, sizes=(1, 4)) == [("replicated_work", "build_tables", [0, 1, 2, 3], 600)]


def test_a_moving_imbalance_blames_the_ranks_that_have_it():
    def step(run, number):
        run.run("main^step^collide", on(number % 2, 900, 300))
    assert ("serialization", "collide", [0, 1]) in [finding[:3] for finding in findings_of(step)]


@pytest.mark.parametrize("has_extra", [lambda number: number % 5 == 0, lambda number: number >= 16], ids=["now and then", "late"])
def test_an_imbalance_in_only_some_steps(has_extra):
    def step(run, number):
        run.run("main^step^advect", 1000)
        run.run("main^step^analyse", on(0, 2000 * has_extra(number), 0))
    assert findings_of(step) == [("load_imbalance", "analyse", [0], pytest.approx(300, abs=1))]
    assert document("simulate", "--balance", "run4")["saving_s"] == pytest.approx(STEPS * 300e-6, abs=STEPS * 1e-6)
