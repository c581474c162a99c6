"""The part of the benchmark that scores findings on programs with a planted fault. SEEDS=FIRST:END picks other programs."""
import os
import pathlib
import statistics

import planted
from support import mpi
from timing import Outcome, document, recorded, report

# Faults whose cost is that of real calls vary from run to run, and get the median of five.
MEASURED = ("small", "large", "collectives", "io", "tasks")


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
    """The first finding or None, what taking the fault out really saves, and the findings of the program without it."""
    def analyze(name, fixed):
        smaller = [record(program, command, "one", fixed, 1)] if program.fault == "replicated" else []
        return document("analyze", *smaller, record(program, command, name, fixed, program.ranks))["runs"][-1]
    faulty = analyze("faulty", 0)
    fixed = analyze("fixed", 1) if program.kind else faulty
    return (faulty["findings"] or [None])[0], faulty["runtime_s"] - fixed["runtime_s"], fixed["findings"]


def judge(seed):
    """Whether the first finding has the right kind and function, the error of its saving, and whether the healthy program has a
    finding. Each is None where it does not apply."""
    program = planted.Program(seed)
    command = build(program)
    firsts, savings, alarms = zip(*(diagnose(program, command) for _ in range(5 if program.fault in MEASURED else 1)))
    line = f"  seed {seed}, {program.language}{' with threads' if program.has_threads else ''}, {program.fault}"
    is_right = error = None
    if program.kind:
        first = firsts[0] or {"kind": None, "function": None}
        function = first["function"] and first["function"].split("::")[-1]
        is_right = (first["kind"], function) == (program.kind, program.function)
        error = statistics.median(found["saving_s"] if found else 0 for found in firsts) / statistics.median(savings) - 1
        line += f" in {program.function}: {'right' if is_right else 'WRONG'}, {first['kind']} in {function}, saving {error:+.0%}"
    has_alarm = None if program.fault in planted.ONLY_REDUCED else bool(alarms[0])
    print(line + (f"; FALSE ALARM {alarms[0][0]['kind']}" if has_alarm else ""), flush=True)
    return is_right, error, has_alarm


def bench_diagnosis():
    outcomes = [judge(seed) for seed in range(*map(int, os.environ.get("SEEDS", "4200:4256").split(":")))]
    rights, errors, alarms = ([value for value in column if value is not None] for column in zip(*outcomes))
    close = sum(abs(error) <= 0.15 for error in errors)
    report("right kind and function", f"{sum(rights)} of {len(rights)}", sum(rights) / len(rights), least=0.95)
    report("saving within 15%", f"{close} of {len(errors)}, median error {statistics.median(map(abs, errors)):.1%}",
           close / len(errors), least=0.95)
    report("healthy programs with a finding", f"{sum(alarms)} of {len(alarms)}", sum(alarms), most=0)
