"""Binaries that are built again while they run, or before their journals are read."""
import os
import shutil

import pytest

from support.checks import assert_warns
from support.tools import SANITIZER_FLAGS, analyze, info, succeed

NO_BUILD_ID = "-Wl,--build-id=none"
INSTRUMENTED = "-finstrument-functions"
RENAMED = "-Dring=renamed"
FUNCTIONS = ["--functions", "ring,renamed"]


def place_two_builds(mpi, name, *flags, change=RENAMED):
    """Puts one build of process.c at `name`, and one with that further flag at `newer`."""
    shutil.copy(mpi.build("process.c", *flags), name)
    shutil.copy(mpi.build("process.c", *flags, change), "newer")


def sites(trace):
    return [site["site"] for site in info(trace)["sites"]]


def assert_sites_have_lines(trace):
    assert sorted(site.split(":")[0] for site in sites(trace)) == ["ring (scenario.h"] + ["run_scenario (scenario.h"] * 2
    assert [line for line in analyze(trace)["warnings"] if "rebuilt" in line] == []


def assert_sites_are_addresses(trace, binary):
    assert [site.split("+0x")[0] for site in sites(trace)] == [binary] * 3
    assert_warns(analyze(trace), os.path.realpath(binary), "no source lines", "rebuilt")


@pytest.mark.parametrize("flags, change", [([], RENAMED), ([NO_BUILD_ID], "-O2")], ids=["build-id", "no-build-id"])
def test_a_program_that_is_replaced_while_it_runs_keeps_its_names(mpi, flags, change):
    place_two_builds(mpi, "app", INSTRUMENTED, *flags, change=change)
    mpi.record(1, "./app", "replaced", "newer", "app", options=FUNCTIONS)
    assert_sites_have_lines("trace")
    assert info("trace")["regions"] == [{"name": "ring", "count": 1}]


def test_a_program_that_is_gone_is_still_named(mpi):
    place_two_builds(mpi, "app")
    mpi.record(1, "./app", "replaced", "newer", "app", options=["--defer"])
    os.remove("app")
    assert_sites_are_addresses("trace", "app")


@pytest.mark.parametrize("flags", [[], [NO_BUILD_ID]], ids=["build-id", "no-build-id"])
def test_another_build_lends_no_lines(mpi, flags):
    place_two_builds(mpi, "app", *flags, change="-O2")
    mpi.record(1, "./app", "plain", options=["--defer"])
    shutil.copytree("trace", "read-later", symlinks=True)
    assert_sites_have_lines("trace")
    os.rename("newer", "app")
    assert_sites_are_addresses("read-later", "app")


def test_a_library_that_is_replaced_lends_no_names(mpi):
    place_two_builds(mpi, "libapp.so", INSTRUMENTED, "-shared", "-fPIC")
    succeed(mpi.compiler, *SANITIZER_FLAGS, "-o", "app", "-L.", "-lapp", f"-Wl,-rpath,{os.getcwd()}", "-Wl,--no-as-needed")
    mpi.record(1, "./app", "replaced", "newer", "libapp.so", options=FUNCTIONS)
    assert_sites_are_addresses("trace", "libapp.so")
    assert info("trace")["regions"] == []
    assert_warns(analyze("trace"), "--functions", "libapp.so", "rebuilt")
