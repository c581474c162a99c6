"""The part of the benchmark that scores findings on programs with a planted fault. SEEDS=FIRST:END picks other programs."""
import os
import pathlib
import statistics

import planted
from support import mpi
from timing import Outcome, document, recorded, report

# Faults whose cost is that of real MPI calls vary from run to run, and get the median of three.
MEASURED = ("small", "large", "collectives", "io")


def build(program):
    source = pathlib.Path(f"model.{program.language}")
    source.write_text(program.source())
    if program.language == "py":
        return [mpi.python_with_mpi4py(), str(source)]
    flags = ["-ffree-line-length-none"] if program.language == "f90" else []
    # A tail call leaves no frame, and so no tool could name its function.
    Outcome([mpi.OPEN_MPI.compiler_for(source.name), "-g", "-O2", "-fno-optimize-sibling-calls", "-fopenmp", *flags, source, "-o", "model"])
    return ["./model"]


def record(program, command, folder, fixed, ranks):
    launcher = mpi.OPEN_MPI.launcher(ranks, tuned=False) + (["--bind-to", "none"] if ranks == 1 else [])
    options = ["--compact", *(["--openmp"] if program.has_threads else [])]
    return recorded(folder, *command, fixed, launcher=launcher, options=options)


def diagnose(program, command):
    """The first finding or None, and what taking the fault out really saves."""
    smaller = [record(program, command, "one", 0, 1)] if program.fault == "replicated" else []
    faulty = document("analyze", *smaller, record(program, command, "faulty", 0, program.ranks))["runs"][-1]
    first = (faulty["findings"] or [None])[0]
    if not program.kind:
        return first, 0
    fixed = document("analyze", "--no-findings", record(program, command, "fixed", 1, program.ranks))["runs"][0]
    return first, faulty["runtime_s"] - fixed["runtime_s"]


def judge(seed):
    """Whether the first finding has the right kind and function, and the error of its saving."""
    program = planted.Program(seed)
    command = build(program)
    trials = [diagnose(program, command) for _ in range(3 if program.fault in MEASURED else 1)]
    first = trials[0][0] or {"kind": None, "function": None}
    function = first["function"] and first["function"].split("::")[-1]
    is_right = (first["kind"], function) == (program.kind, program.function)
    error = None
    if program.kind:
        promised = statistics.median(found["saving_s"] if found else 0 for found, _ in trials)
        error = promised / statistics.median(real for _, real in trials) - 1
    print(f"  seed {seed}, {program.language}{' with threads' if program.has_threads else ''}, {program.fault} in {program.function}: "
          f"{'right' if is_right else 'WRONG'}, {first['kind']} in {function}" + (f", saving {error:+.0%}" if program.kind else ""),
          flush=True)
    return is_right, error


def bench_diagnosis():
    outcomes = [judge(seed) for seed in range(*map(int, os.environ.get("SEEDS", "1040:1092").split(":")))]
    faulty = [(is_right, abs(error)) for is_right, error in outcomes if error is not None]
    right, close = sum(is_right for is_right, _ in faulty), sum(error <= 0.15 for _, error in faulty)
    alarms = sum(not is_right for is_right, error in outcomes if error is None)
    report("right kind and function", f"{right} of {len(faulty)}", right / len(faulty), least=0.95)
    report("saving within 15%", f"{close} of {len(faulty)}, median error {statistics.median(error for _, error in faulty):.1%}",
           close / len(faulty), least=0.95)
    report("healthy programs with a finding", f"{alarms} of {len(outcomes) - len(faulty)}", alarms, most=0)
