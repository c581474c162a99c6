"""Runs the commands that the README and the tutorial give, and opens real reports in a browser."""
import os
import re
import shutil
from pathlib import Path

import pytest

from support import require
from support.browser import LARGEST_REPORT_BYTES, assert_report_works
from support.mpi import EXAMPLES, shared_mpi_of
from support.reports import section_of, table_in
from support.tools import BUILD, POPTRACE, SOURCE, poptrace, succeed
from support.viewer import assert_viewer_works


def follow(page, mpi, folder):
    """Runs the page's shell blocks, but not those of quickstart, which is what runs the tests. Returns what they print."""
    blocks = [block for block in re.findall(r"```sh\n(.*?)```", (SOURCE / page).read_text(), re.S) if "quickstart" not in block]
    commands = folder / "bin"
    commands.mkdir()
    for name, words in ("mpirun", [mpi.tool("mpirun")]), ("mpicc", [mpi.compiler, *mpi.tuning_objects()]):
        (commands / name).write_text(f'#!/bin/sh\nexec {" ".join(words)} "$@"\n')
        (commands / name).chmod(0o755)
    return succeed("sh", "-ec", "".join(blocks), cwd=folder, env={
        "PATH": f"{commands}:{BUILD}:{os.environ['PATH']}", "EXAMPLE_SLEEPS": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1", "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe"}).stdout


@pytest.fixture(scope="module")
def readme_folder(mpi, module_folder):
    """Where the README was followed. What that printed is in the file `printed`."""
    require.program("lmp")
    if shared_mpi_of(mpi.build("process.c")) not in succeed("ldd", shutil.which("lmp")).stdout:
        pytest.skip(f"LAMMPS is not built for {mpi.name}")
    folder = module_folder / f"readme-{mpi.name}"
    folder.mkdir()
    os.symlink(EXAMPLES, folder / "examples")
    (folder / "printed").write_text(follow("README.md", mpi, folder))
    return folder


def test_the_readme_gives_a_table_and_a_small_report(readme_folder):
    assert "Load balance" in (readme_folder / "printed").read_text()
    assert os.path.getsize(readme_folder / "report.html") < LARGEST_REPORT_BYTES


def test_the_readmes_report_says_what_was_run_and_on_what(readme_folder, mpi):
    background = section_of((readme_folder / "report.html").read_text(), "background")
    facts = dict(table_in(background))
    assert (facts["Application"], facts["Command"]) == ("lmp", "lmp -in examples/in.slab")
    assert re.search(r"20\d\d-\d\d-\d\d \d\d:\d\d UTC", background)
    assert facts["Processor"] in Path("/proc/cpuinfo").read_text() + os.uname().machine
    assert re.match(r"(Open MPI v|MPICH Version: +)\d", facts["MPI library"])


def test_the_readmes_report_in_a_browser(readme_folder, browser):
    assert_report_works(browser, readme_folder / "report.html", "scaling", "profile", "memory")
    assert_viewer_works(browser, readme_folder / "report.html", readme_folder / "slab2")


def test_the_tutorial_finds_and_fixes_the_imbalance(mpi):
    os.symlink(EXAMPLES, "examples")
    printed = follow("doc/tutorial.md", mpi, Path.cwd())
    assert re.search(r"\d\. Load imbalance: ", printed)
    assert re.search(r"Load balance .* better", printed)


@pytest.fixture(scope="module")
def hybrid_report(mpi, module_folder):
    require.libomp()
    require.program("gcc")
    trace, report = module_folder / f"hybrid-{mpi.name}", module_folder / f"hybrid-{mpi.name}.html"
    mpi.record(2, mpi.build(EXAMPLES / "threads.c", "-O2", "-fopenmp", base="gcc"), "uneven", options=["--openmp"], folder=trace,
               env={"OMP_NUM_THREADS": "2", "EXAMPLE_SLEEPS": "1", "KMP_BLOCKTIME": "0"})
    poptrace("report", trace, "-o", report)
    return report


def test_a_hybrid_report_is_small(hybrid_report):
    assert os.path.getsize(hybrid_report) < LARGEST_REPORT_BYTES


def test_a_hybrid_report_in_a_browser(hybrid_report, browser):
    assert_report_works(browser, hybrid_report, "threads")
    assert_viewer_works(browser, hybrid_report, hybrid_report.with_suffix(""))


def completions(*words):
    """What bash offers for the last of these words after `poptrace`."""
    return succeed("bash", "-c", '. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _poptrace "$1"; echo "${COMPREPLY[@]}"',
                   SOURCE / "data/completion/poptrace", POPTRACE, *words).stdout.split()


@pytest.fixture
def commands():
    names = [word for word in completions("") if not word.startswith("-")]
    assert len(names) == 12
    return names


def test_the_help_of_each_command_has_examples(commands):
    for command in commands:
        assert re.search(rf"Examples?:\n +poptrace {command} ", poptrace(command, "--help").stdout)


def test_the_man_page_and_the_completion_of_each_command_have_the_same_options(commands):
    for command in commands:
        page = (BUILD / f"man/poptrace-{command}.1").read_text().replace("\\-", "-")
        assert re.findall(r"(?m)^\.B (?:-., )?(--[a-z-]+)", page) == completions(command, "-")


def test_the_value_of_an_option_is_completed():
    assert completions("analyze", "--format", "ma") == ["markdown"]


def test_links_of_the_manual_lead_somewhere():
    for page in *SOURCE.glob("*.md"), *SOURCE.glob("doc/*.md"):
        for target in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page}: {target}"
