"""The callers of MPI calls and OpenMP constructs."""
import collections
import json
import shutil

import pytest

from support import require
from support.checks import assert_refused
from support.mpi import PROGRAMS, python_with_mpi4py
from support.tools import analyze, converted, functions, info, names_of, profile, succeed

START = ("main", "run_scenario")


def paths_program(mpi, *flags, **settings):
    return mpi.build("paths.c", "-O2", *flags, **settings)


def barriers(trace="trace"):
    counts = collections.Counter()
    for site in profile(trace)["sites"]:
        counts[tuple(names_of(site["path"]))] += site["count"]
    return counts


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_call_has_its_callers_and_what_was_inlined(mpi, compiler):
    require.program(compiler)
    if compiler == "clang":
        require.no_sanitizer("clang's runtime is not that of the build")
    mpi.record(2, paths_program(mpi, base=compiler), "wrapper")
    assert barriers() == {(*START, "wrapper", "chemistry", "global_sum"): 6, (*START, "wrapper", "radiation", "absorb", "global_sum"): 14}
    assert sorted(site["location"].split(" (paths.c:")[0] for site in profile("trace")["sites"]) == ["absorb", "chemistry"]
    assert [site["count"] for site in info("trace")["sites"] if site["site"].startswith("global_sum (paths.c:")] == [20]


@pytest.mark.parametrize("options, depth", [([], 8), (["--call-depth", "1"], 1), (["--call-depth", "12"], 12)])
def test_a_path_stops_at_the_depth(any_mpi, options, depth):
    any_mpi.record(1, any_mpi.build("paths.c"), "recursion", options=options)
    assert barriers() == collections.Counter((*START, "recursion", *["descend"] * levels, "global_sum")[-depth:] for levels in range(1, 21))


def test_frames_that_change_their_size_do_not_mix_paths_up(any_mpi):
    any_mpi.record(1, paths_program(any_mpi), "arrays")
    assert {path[-3]: count for path, count in barriers().items()} == {"left": 200, "right": 100}


def test_a_program_is_not_taken_for_python_by_its_name(any_mpi):
    shutil.copy(paths_program(any_mpi), "python_like")
    any_mpi.record(1, "./python_like", "wrapper")
    assert barriers()[(*START, "wrapper", "chemistry", "global_sum")] == 3


def test_files_with_one_base_name_stay_apart(any_mpi):
    any_mpi.record(1, paths_program(any_mpi), "namesakes")
    assert sorted(site["location"] for site in profile("trace")["sites"]) == ["namesakes (ice/util.c:10)", "namesakes (ocean/util.c:10)"]


def test_a_plug_in_where_another_lay_has_its_own_name(any_mpi):
    require.sampling()
    for name in "alpha", "omega":
        shutil.copy(paths_program(any_mpi, "-shared", "-fPIC", f"-DPLUGIN={name}"), f"lib{name}.so")
    any_mpi.record(1, paths_program(any_mpi), "plugins", options=["--sample", "1000"])
    counts = collections.Counter()
    for path, count in barriers().items():
        counts[path[-1]] += count
    assert counts == {"alpha": 2, "omega": 8}
    found = functions("trace")
    assert 0 < found["alpha"]["samples"] < found["omega"]["samples"]


def test_a_fortran_path_leaves_out_the_binding(mpi):
    require.program(mpi.compiler_for("same.F90"))
    mpi.record(2, mpi.build("same.F90"))
    paths = [site["path"] for site in profile("trace")["sites"]]
    assert paths and [frame for path in paths for frame in path.split(" > ") if "(same.F90:" not in frame] == []


@pytest.mark.tsan
@pytest.mark.parametrize("compiler, options", [("gcc", ["--openmp"]), ("clang", [])])
def test_a_worker_has_the_path_of_its_parallel_region(any_mpi, compiler, options):
    require.libomp()
    require.sampling()
    require.program(compiler)
    if compiler == "clang":
        require.no_sanitizer("clang's runtime is not that of the build")
    any_mpi.record(1, paths_program(any_mpi, "-fopenmp", base=compiler), "team", options=options, env={"OMP_WAIT_POLICY": "passive"})
    assert [region["location"].split(" (")[0] for region in analyze("trace")["parallel_regions"]] == ["forces"]
    with open(converted("trace", "out.json")) as file:
        events = json.load(file)["traceEvents"]
    paths = {(event["tid"], event["args"]["path"]) for event in events
             if event.get("name") == "!$omp barrier" and "in_team" in event["args"].get("path", "")}
    (_, path), (_, of_worker) = sorted(paths)
    assert of_worker == path
    assert list(dict.fromkeys(names_of(path))) == [*START, "team", "forces", "in_team"]
    sampled = {(event["tid"], *dict.fromkeys(names_of(event["args"]["path"]))) for event in events if event.get("name") == "in_team"}
    assert sampled == {(thread, *START, "team", "forces", "in_team") for thread in (1, 2)}


def test_an_inlined_parallel_region_is_not_named_after_the_statement_before(any_mpi):
    require.libomp()
    require.program(any_mpi.compiler_for("inlined_teams.f90"))
    program = any_mpi.build("inlined_teams.f90", "-O2", "-fopenmp")
    any_mpi.record(1, program, options=["--openmp"], env={"OMP_WAIT_POLICY": "passive"})
    regions = analyze("trace")["parallel_regions"]
    assert sorted(region["location"].split(" (")[0] for region in regions) == ["stages::scale", "stages::shift"]


def test_python_frames_stand_among_the_native_ones(openmpi):
    """Debian builds mpi4py for Open MPI."""
    require.sampling()
    require.no_sanitizer("Python is not built with it")
    if not python_with_mpi4py():
        pytest.skip("there is no mpi4py")
    openmpi.record(1, python_with_mpi4py(), PROGRAMS / "paths.py")
    assert {site["path"] for site in profile("trace")["sites"] if site["call"] == "MPI_Barrier"} == {
        "<module> (paths.py:29) > step (paths.py:26) > exchange (paths.py:20)", "<module> (paths.py:30) > exchange (paths.py:20)"}
    assert functions("trace")["source_term"]["location"] == "paths.py:8"
    stacks = [line.split()[0] for line in succeed("grep", "source_term ", converted("trace", "out.folded")).stdout.splitlines()]
    direct, called_back = sorted(stacks, key=len)
    assert direct == "<module>;step;source_term"
    assert called_back.startswith("<module>;step;") and called_back.endswith(";compare;source_term") and ";ffi_call;" in called_back


@pytest.mark.parametrize("option, value", [("--call-depth", "0"), ("--call-depth", "65"), ("--call-depth", "8x"), ("--sample", "-1"),
                                           ("--sample", "1001"), ("--sample", "2,5"), ("--sample", "10ms")])
def test_a_wrong_depth_or_rate_is_refused(option, value):
    assert_refused(["record", option, value, "--", "true"], option, value, status=2)
