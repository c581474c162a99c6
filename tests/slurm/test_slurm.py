"""The manual's recipes on a real Slurm. `make check-slurm` runs this within with-cluster."""
import os
import re
import select
import shlex
from pathlib import Path

import pytest

from support import tools
from support.checks import assert_complete_recording, assert_valid_archive
from support.mpi import preload
from support.tools import analyze, info, poptrace, random_trace, run

OPEN_MPI_TUNING = {"OMPI_MCA_mpi_yield_when_idle": "1", "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader,tcp",
                   "OMPI_MCA_btl_tcp_if_include": "lo"}


@pytest.fixture(autouse=True)
def job_environment(monkeypatch):
    for name, value in {**OPEN_MPI_TUNING, "PATH": f"{tools.BUILD}:{os.environ['PATH']}"}.items():
        monkeypatch.setitem(tools.ENVIRONMENT, name, value)


@pytest.fixture
def program(mpi):
    return mpi.build("process.c")


@pytest.fixture
def plugin(mpi):
    """The process manager of Slurm that the library works with."""
    return {"openmpi": "pmix", "mpich": "pmi2"}[mpi.name]


@pytest.fixture
def srun(plugin):
    return f"srun --mpi={plugin}"


def batch(script, *options, **settings):
    """Runs a job of four tasks on both nodes. Returns what it printed, or all the jobs of an array."""
    Path("job.sh").write_text(f"#!/bin/sh\nset -e\n{script}\n")
    done = run("sbatch", "--wait", "--nodes", 2, "--ntasks", 4, *options, "job.sh", **settings)
    printed = "".join(file.read_text() for file in Path().glob("slurm-*.out"))
    assert done.returncode == 0, done.stderr + printed
    return printed


def assert_recorded_on_both_nodes(folder):
    assert_complete_recording(folder, messages=4)
    assert {rank["node"] for rank in info(folder)["per_rank"]} == {"one", "two"}


def test_the_recipe_of_the_manual(program, plugin):
    recipe = re.search(r"```\n#SBATCH.*?\n(.*?)```", (tools.SOURCE / "doc/launchers.md").read_text(), re.S)[1]
    printed = batch(recipe.replace("./app input", f"{program} plain"), env={"SCRATCH": os.getcwd(), "SLURM_MPI_TYPE": plugin})
    assert "poptrace:" not in printed
    assert_recorded_on_both_nodes("run512")
    assert analyze("run512.poppack")["messages"] == 4


@pytest.mark.parametrize("variable, option", [("", "--export=ALL"), ("", "--export=NONE"), ("", "--export=PATH"),
                                              ("", "--export=ALL,LD_PRELOAD=libm.so.6"), ("SLURM_EXPORT_ENV=NONE", "")])
def test_around_srun_whatever_it_exports(program, srun, variable, option):
    for_open_mpi = " ".join(f"{name}={value}" for name, value in tools.ENVIRONMENT.items() if name.startswith("OMPI_"))
    printed = batch(f"{variable} poptrace record -o trace -- {srun} {option} /usr/bin/env {for_open_mpi} {program} plain")
    assert "poptrace:" not in printed
    assert_recorded_on_both_nodes("trace")


def test_export_none_still_exports_nothing_of_the_users():
    printed = batch("MINE=1 LD_PRELOAD=libm.so.6 poptrace record -- srun --export=NONE --ntasks 2 /usr/bin/env")
    assert re.findall(r"(?m)^(?:MINE|LD_PRELOAD)=.*", printed) == [f"LD_PRELOAD={preload()}"] * 2


@pytest.mark.parametrize("others", ["ALL", "PATH"])
def test_a_preload_in_the_list_reaches_the_ranks(others):
    printed = batch(f"poptrace record -- srun --export={others},LD_PRELOAD=libm.so.6 --ntasks 2 /usr/bin/printenv LD_PRELOAD")
    assert printed.count(f"{preload()}:libm.so.6\n") == 2


def test_the_applications_own_export_option_stays():
    os.mkdir("sub")
    os.symlink("/bin/echo", "sub/shown")
    assert "--export out.vtk\n" in batch("poptrace record -- srun -n2 --chdir=sub -o slurm-a.out ./shown --export out.vtk")


def test_node_local_folders_are_joined(program, srun):
    batch(f"{srun} sh -c 'exec poptrace record -o $(hostname)/run -- {program} plain'\npoptrace recover one/run two/run")
    assert_recorded_on_both_nodes("one/run")


@pytest.mark.parametrize("launch", ["{srun} poptrace record -o trace --", "poptrace record -o trace -- {srun}"], ids=["within", "around"])
def test_a_job_array_gets_a_folder_for_each_job(program, srun, launch):
    batch(f"{launch.format(srun=srun)} {program} plain", "--array", "1-4", "--ntasks-per-node", 2)
    for folder in "trace", "trace.2", "trace.3", "trace.4":
        assert_recorded_on_both_nodes(folder)


def test_a_time_limit_and_then_recover(program, srun):
    printed = batch(f"{srun} --time 1 poptrace record -o trace -- {program} dying hang || echo killed\npoptrace recover trace")
    assert re.search(r"(?s)DUE TO TIME LIMIT.*killed.*trace/traces.otf2", printed)
    assert_valid_archive("trace/traces.otf2")
    metrics = analyze("trace")
    assert metrics["ranks"] == 4
    assert metrics["messages"] == 400
    assert not metrics["complete"]


@pytest.fixture
def table():
    """What one process prints for the trace `run`."""
    return poptrace("analyze", random_trace("run", 1, 300)).stdout


def test_analysis_on_both_nodes(srun, table):
    batch(f"{srun} --output table poptrace analyze run")
    assert Path("table").read_text() == table


def test_analysis_without_a_process_manager_gets_advice(table):
    assert "--mpi=pmix" in run("srun", "--ntasks", 2, "poptrace", "analyze", "run").stderr


@pytest.fixture
def start_on_terminal(start, terminal):
    _, theirs = terminal
    return lambda *command: start(*command, stdin=theirs, stdout=theirs, stderr=theirs)


def type_at_prompt(terminal, shell, line):
    screen, _ = terminal
    shown = bytearray()

    def shows_prompt():
        if select.select([screen], [], [], 0)[0]:
            shown.extend(os.read(screen, 4096))
        return b"ready>" in shown
    tools.wait_until(shows_prompt, while_running=shell)
    os.write(screen, f"{line}\n".encode())


@pytest.mark.parametrize("with_process_manager", [False, True])
def test_the_interactive_shell(mpi, program, srun, table, terminal, start_on_terminal, with_process_manager):
    mpirun = shlex.join(mpi.launcher(2) + (["-launcher", "fork"] if mpi.name == "mpich" else []))
    Path("typed").write_text(f"""set -e
        poptrace analyze run >alone
        echo "$(poptrace analyze run)" >substituted
        poptrace convert run -o run.poppack
        poptrace report run -o report.html
        poptrace record -o around -- printenv POPTRACE_LAUNCH
        poptrace record -o trace -- {mpirun} {program} plain </dev/null
        {mpirun} poptrace analyze run >together </dev/null
        {srun} --overlap --output nested poptrace analyze run </dev/null
        """)
    launcher = srun if with_process_manager else "srun --mpi=none"
    shell = start_on_terminal(*launcher.split(), "--ntasks", 2, "--pty", "env", "PS1=ready>", "bash", "--norc")
    type_at_prompt(terminal, shell, ". ./typed >log 2>&1; exit")
    assert shell.wait(tools.TIMEOUT_S) == 0, Path("log").read_text()
    for name in "alone", "substituted", "together", "nested":
        assert Path(name).read_text() == table, name
    assert_complete_recording(messages=2)


def test_tasks_with_a_terminal_still_work_together(srun, table, start_on_terminal):
    Path("job.sh").write_text("poptrace analyze run >>log\ntrue\n")
    assert start_on_terminal(*srun.split(), "--ntasks", 2, "--pty", "sh", "job.sh").wait(tools.TIMEOUT_S) == 0
    assert Path("log").read_text() == table
