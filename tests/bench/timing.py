"""What the parts of the benchmark share: running commands in turn, and reporting against a target."""
import json
import os
import pathlib
import shutil
import statistics
import subprocess
import sys
import tempfile
import time

from support import mpi, tools
from support.tools import POPTRACE

HERE = pathlib.Path(__file__).resolve().parent
MELT = pathlib.Path("/usr/share/lammps/examples/melt/in.melt")
MPIRUN = mpi.OPEN_MPI.launcher(2, tuned=False)


class Outcome:
    """One run of a command: its wall time, its peak resident memory and its output."""

    def __init__(self, command, keep_output=True):
        start = time.perf_counter()
        with tempfile.TemporaryFile() as complaints, subprocess.Popen(
                command, stdout=subprocess.PIPE if keep_output else subprocess.DEVNULL, stderr=complaints,
                env=tools.ENVIRONMENT, text=True) as child:
            self.output = child.stdout.read() if keep_output else ""
            _, status, usage = os.wait4(child.pid, 0)
            self.seconds = time.perf_counter() - start
            self.peak_mib = usage.ru_maxrss / 1024
            if status:
                complaints.seek(0)
                sys.exit(f"{command} failed: {complaints.read().decode(errors='replace')}")


def in_turns(commands, rounds, keep_output=True):
    """The outcomes of each command. The order alternates, so that no command always comes first."""
    outcomes = [[] for _ in commands]
    for turn in range(rounds):
        for index in range(len(commands))[::-1 if turn % 2 else 1]:
            for left_over in pathlib.Path().glob("recorded*"):
                shutil.rmtree(left_over)
            outcomes[index].append(Outcome(commands[index], keep_output))
    return outcomes


def seconds(outcomes):
    return statistics.median(outcome.seconds for outcome in outcomes)


def best_seconds(outcomes):
    return min(outcome.seconds for outcome in outcomes)


def report(what, result, ratio=None, most=None, least=None):
    met = ratio is not None and (most is None or ratio <= most) and (least is None or ratio >= least)
    target = f"at most {most}" if most is not None else f"at least {least}"
    verdict = f"  ->  {ratio:.3f} ({target}: {'met' if met else 'MISSED'})" if ratio is not None else ""
    print(f"{what}: {result}{verdict}", flush=True)


def size_of(path):
    return sum(file.stat().st_size for file in pathlib.Path(path).rglob("*") if file.is_file())


def recorded(folder, *command, launcher=MPIRUN, options=()):
    shutil.rmtree(folder, ignore_errors=True)
    Outcome([*launcher, POPTRACE, "record", "-o", folder, *options, "--", *map(str, command)])
    return folder


def document(*arguments):
    return json.loads(Outcome([POPTRACE, *arguments, "--format", "json"]).output)
