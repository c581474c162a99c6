"""Runs whose main thread is not the only one that works or calls MPI. Times are microseconds."""
import pathlib
import random
import re

import pytest

from support.checks import assert_refused, assert_values, assert_warns, without_path
from support.tools import analyze, converted, document, poptrace, scripted_trace

# The main threads wait in MPI while their workers compute for 80 and 40.
WORKER = """ranks 2
0 0 80 idle:pthread_join; 0 80 100 MPI_Barrier coll; 0.1 80 100 idle:pthread_exit
1 0 100 MPI_Barrier coll; 1.1 40 100 idle:pthread_exit"""

REGION = """ranks 1
0 20 20 enter:$parallel site=loop.c:5; 0 65 70 idle:$barrier; 0 70 70 leave:$parallel; 0 80 100 MPI_Barrier coll
0.1 0 20 idle:$idle; 0.1 20 20 enter:$parallel site=loop.c:5; 0.1 50 70 idle:$barrier; 0.1 70 70 leave:$parallel
0.1 70 100 idle:$idle"""


@pytest.mark.parametrize("copy", [None, "run.poppack", "run.prv"])
def test_a_rank_is_outside_mpi_while_any_thread_computes(copy):
    trace = scripted_trace("run", WORKER)
    metrics = analyze(converted(trace, copy) if copy else trace)
    assert_values(metrics, useful_total_s=120e-6, parallel_efficiency=0.3, load_balance=0.75, serialization_efficiency=1,
                  transfer_efficiency=0.8, omp_parallel_efficiency=0.5)
    assert any("no findings were sought" in note for note in metrics["notes"])


def test_a_background_thread_makes_the_calls():
    metrics = analyze(scripted_trace("run", """ranks 2
        0 90 100 idle:pthread_join; 0.1 0 100 MPI_Barrier coll
        1 30 100 idle:pthread_join; 1.1 0 100 MPI_Barrier coll"""))
    assert_values(metrics, parallel_efficiency=0.3, load_balance=60 / 90, communication_efficiency=0.9, omp_parallel_efficiency=0.5)


def test_what_follows_the_main_threads_says_so():
    trace = scripted_trace("run", WORKER)
    assert_refused(["simulate", "--balance", trace], "main thread")
    assert_warns(document("simulate", "--latency", "1us", trace), "main thread")
    assert_warns(document("waits", trace), "critical path", "main thread")
    assert_warns(analyze("--per", "phase", trace), "--per", "main thread")


def test_a_region_that_workers_enter_on_their_own_gets_a_warning():
    trace = scripted_trace("run", "ranks 1; 0 0 0 enter:step; 0 30 30 leave:step; 0 30 90 idle; 0.1 40 40 enter:step; 0.1 90 90 leave:step")
    assert_warns(analyze("--region", "step", trace), "other threads enter the region")


def test_rows_say_openmp_only_for_openmp():
    text = poptrace("analyze", scripted_trace("run", WORKER)).stdout
    assert re.search(r"Thread parallel efficiency +50.0%", text)
    assert "OpenMP" not in text


@pytest.mark.parametrize("script, word, other", [(WORKER, "Thread", "OpenMP"), (REGION, "OpenMP", "Thread")], ids=["posix", "openmp"])
def test_compare_names_threads_alike_from_a_trace_and_from_saved_results(script, word, other):
    trace = scripted_trace("run", script)
    pathlib.Path("saved.json").write_text(poptrace("analyze", "--format", "json", trace).stdout)
    for side in trace, "saved.json":
        text = poptrace("compare", side, side).stdout
        assert f"{word} load balance" in text
        assert f"{other} load balance" not in text


@pytest.mark.parametrize("model", ["talp", "basicanalysis"])
def test_the_formulas_of_talp_count_threads_that_idle_beside_mpi(model):
    """Active for 125 of 200. The worker idles for 50 outside the region, and for 15 more than the main thread's 5 in it."""
    result = document("analyze", "--model", model, scripted_trace("run", REGION))
    assert result["model"] == model
    assert_values(result["runs"][0], omp_parallel_efficiency=125 / 200, omp_serialization_efficiency=125 / 175,
                  omp_load_balance=175 / 190, omp_scheduling_efficiency=190 / 200, parallel_efficiency=105 / 200)


class RandomThreads:
    """Rounds that end in a barrier, which any thread of a rank may call. It keeps what each thread does in each microsecond."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.doing = [[[] for _ in range(self.random.randint(1, 4))] for _ in range(self.random.randint(1, 4))]
        self.doing[0].append([])
        self.lines = [f"ranks {len(self.doing)}"]
        for _ in range(self.random.randint(1, 8)):
            self.add_round()

    def add(self, rank, thread, length, doing, step=None):
        past = self.doing[rank][thread]
        if step:
            self.lines.append(f"{rank}.{thread} {len(past)} {len(past) + length} {step}")
        past += [doing] * length

    def fill(self, rank, thread, until):
        past, laziness = self.doing[rank][thread], self.random.choice([0, 1, 20])
        in_region = not thread and self.random.random() < 0.3
        if in_region:
            self.add(rank, thread, 0, None, "enter:$parallel site=loop.c:1")
        while len(past) < until:
            doing, step = self.random.choices([("work", None), ("idle", "idle:pthread_cond_wait"), ("call", "io")], [2, laziness, 0.2])[0]
            self.add(rank, thread, min(self.random.randint(1, 30), until - len(past)), doing, step)
        if in_region:
            self.add(rank, thread, 0, None, "leave:$parallel")

    def add_round(self):
        entries = [len(self.doing[0][0]) + self.random.randint(1, 100) for _ in self.doing]
        end = max(entries) + self.random.randint(1, 20)
        for rank, threads in enumerate(self.doing):
            caller = self.random.randrange(len(threads))
            self.fill(rank, caller, entries[rank])
            self.add(rank, caller, end - entries[rank], "call", "MPI_Barrier coll")
            for thread in range(len(threads)):
                self.fill(rank, thread, end)
                self.add(rank, thread, 1, "work")

    def __str__(self):
        end = len(self.doing[0][0])
        ends = [f"{rank}.{thread} {end} {end} end" for rank, threads in enumerate(self.doing) for thread in range(len(threads))]
        return "\n".join(self.lines + ends)

    def factors(self):
        """From the definitions."""
        runtime, sizes = len(self.doing[0][0]), [len(threads) for threads in self.doing]
        outside = [sum("work" in moment or "call" not in moment for moment in zip(*threads)) for threads in self.doing]
        useful = sum(past.count("work") for threads in self.doing for past in threads)
        weighted = sum(time * size for time, size in zip(outside, sizes))
        return {"parallel_efficiency": useful / runtime / sum(sizes), "load_balance": weighted / sum(sizes) / max(outside),
                "communication_efficiency": max(outside) / runtime, "omp_parallel_efficiency": useful / weighted}


@pytest.mark.parametrize("seed", range(60))
def test_with_random_threads_the_factors_follow_their_definitions_and_stay_in_bounds(seed):
    run = RandomThreads(seed)
    trace = scripted_trace("run", run)
    metrics = analyze("--jobs", 1, trace)
    assert metrics["complete"], metrics["warnings"]
    assert_values(metrics, **run.factors())
    assert metrics["communication_efficiency"] * metrics["runtime_s"] <= metrics["ideal_runtime_s"] + 1e-12
    assert metrics["ideal_runtime_s"] <= metrics["runtime_s"]
    assert without_path(analyze("--jobs", 3, converted(trace, "run.poppack"))) == without_path(metrics)

    start = run.random.randrange(len(run.doing[0][0]) - 1)
    for result in metrics, analyze("--window", f"{start}us:{start + run.random.randint(1, 100)}us", trace):
        for key, value in result.items():
            if key.endswith(("_efficiency", "_balance")) and value is not None:
                assert 0 <= value <= 1 + 1e-12, key
