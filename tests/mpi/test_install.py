"""An installed poptrace stands alone, wherever its prefix is moved, and can be removed again."""
import re
import shutil
from pathlib import Path

import pytest

from support.tools import BUILD, SOURCE, run, succeed

APPLICATION = """#include <mpi.h>
#include <poptrace.h>

int main(void)
{
    MPI_Init(0, 0);
    poptrace_begin("solver");
    MPI_Barrier(MPI_COMM_WORLD);
    poptrace_end("solver");
    return MPI_Finalize();
}
"""


def make(goal, destination):
    succeed("make", "-s", "-C", BUILD, goal, f"DESTDIR={destination}", env={"MAKEFLAGS": ""})


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_symlink() or path.is_file())


@pytest.fixture(scope="module")
def staged(module_folder):
    make("install", module_folder / "stage")
    return module_folder / "stage"


@pytest.fixture
def prefix(staged):
    """A copy of the installation, in another place than it was configured for."""
    configured = re.search(r"^prefix = (.*)", (BUILD / "Makefile").read_text(), re.M)[1]
    return shutil.copytree(f"{staged}{configured}", Path("moved").resolve(), symlinks=True)


@pytest.fixture
def without_the_build():
    """A prefix for commands, under which empty folders cover the source and the build. It is empty where nothing can be mounted."""
    words = ["unshare", "-rm", "sh", "-c", f'mount -t tmpfs none "{BUILD}" && mount -t tmpfs none "{SOURCE}" && exec "$@"', "sh"]
    return words if run(*words, "true").returncode == 0 else []


def test_it_records_analyzes_and_reports_without_the_build(mpi, prefix, without_the_build):
    poptrace = prefix / "bin/poptrace"
    flags = succeed("pkg-config", "--cflags", "--libs", next(prefix.rglob("poptrace.pc"))).stdout.split()
    Path("app.c").write_text(APPLICATION)
    succeed(*without_the_build, mpi.compiler, "app.c", *flags, "-o", "app")
    succeed(*without_the_build, poptrace, "record", "--counters", "flops", "-o", "run", "--", *mpi.launcher(2), "./app")
    table = succeed(*without_the_build, *mpi.launcher(2), poptrace, "analyze", "--region", "solver", "run").stdout
    assert table.count("Load balance") == 1
    succeed(*without_the_build, poptrace, "report", "run", "-o", "report.html")
    assert "MPI_Barrier" in Path("report.html").read_text()


@pytest.mark.parametrize("variable, file", [
    ("PATH", "poptrace"), ("MANPATH", "man1/poptrace-analyze.1"), ("CPATH", "poptrace.f90"), ("PKG_CONFIG_PATH", "poptrace.pc")])
def test_the_module_file_points_into_the_moved_prefix(prefix, variable, file):
    module = next(prefix.glob("share/modulefiles/poptrace/*"))
    folders = dict(re.findall(r"prepend-path (\w+) \[file normalize \$here/(.*)\]", module.read_text()))
    assert (module.parent / folders[variable] / file).exists()


@pytest.mark.parametrize("file", ["poptrace.h", "completions/poptrace", "presets.formulas", "poptrace-record.1", "tutorial.md"])
def test_headers_data_and_the_manual_are_installed(staged, file):
    assert any(path.endswith(file) for path in files_in(staged))


def test_uninstall_removes_all_that_was_installed(staged):
    copy = shutil.copytree(staged, Path("stage").resolve(), symlinks=True)
    make("uninstall", copy)
    assert files_in(copy) == []
