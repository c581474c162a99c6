"""make bench: the numbers of doc/performance.md, as ratios taken in one run.

The commands of a comparison take turns, and each number is a median. BENCH names the parts to run.
"""
import json
import os
import pathlib
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time

from support import mpi, tools

POPTRACE, SYNTHESIZE, DECODE = tools.POPTRACE, tools.SYNTHESIZE, str(tools.BUILD / "tests/decode")
HERE = pathlib.Path(__file__).resolve().parent
MELT = pathlib.Path("/usr/share/lammps/examples/melt/in.melt")
MPIRUN = mpi.OPEN_MPI.launcher(2, tuned=False)
TABLE = [POPTRACE, "analyze", "--no-findings"]
RECORD = [POPTRACE, "record", "-o", "recorded", "--"]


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


def added_ns(bare, other):
    return statistics.median(float(b.output.split()[-1]) - float(a.output.split()[-1]) for a, b in zip(bare, other))


def report(what, result, ratio=None, most=None, least=None):
    met = ratio is not None and (most is None or ratio <= most) and (least is None or ratio >= least)
    target = f"at most {most}" if most is not None else f"at least {least}"
    verdict = f"  ->  {ratio:.3f} ({target}: {'met' if met else 'MISSED'})" if ratio is not None else ""
    print(f"{what}: {result}{verdict}", flush=True)


def size_of(path):
    return sum(file.stat().st_size for file in pathlib.Path(path).rglob("*") if file.is_file())


def bench_calls():
    loop = [mpi.OPEN_MPI.build(HERE / "loop.c", "-O2"), "500000"]
    for ranks in 2, 1:
        mpirun = mpi.OPEN_MPI.launcher(ranks, tuned=False)
        bare, ours, theirs = in_turns([mpirun + loop, mpirun + RECORD + loop,
                                       mpirun + ["eztrace", "-t", "openmpi", "-o", "recorded-eztrace"] + loop], 11)
        theirs_ns = statistics.median(float(next(word for word in b.output.split() if word[0].isdigit() and "." in word))
                                      - float(a.output) for a, b in zip(bare, theirs))
        report(f"Added per call, C, {ranks} rank(s)", f"{added_ns(bare, ours):.0f} ns, EZTrace {theirs_ns:.0f} ns",
               added_ns(bare, ours) / theirs_ns, most=0.25)
        report(f"Whole process, {ranks} rank(s)",
               f"{seconds(ours):.2f} s, EZTrace {seconds(theirs):.2f} s, unrecorded {seconds(bare):.2f} s",
               seconds(ours) / seconds(theirs), most=1)
    for language, command in (("Fortran (mpi_f08)", [mpi.OPEN_MPI.build(HERE / "loop.f90", "-O2"), "500000"]),
                              ("Python", [mpi.python_with_mpi4py(), str(HERE / "loop.py"), "200000"])):
        bare, ours = in_turns([MPIRUN + command, MPIRUN + RECORD + command], 7)
        report(f"Added per call, {language}, 2 ranks", f"{added_ns(bare, ours):.0f} ns")


def loop_time(outcome):
    return float(outcome.output.split("Loop time of")[1].split()[0])


def bench_lammps():
    lammps = ["lmp", "-log", "none", "-in", str(MELT)]
    bare, ours = in_turns([MPIRUN + lammps, MPIRUN + RECORD + lammps], 201)
    ratios = sorted(loop_time(b) / loop_time(a) for a, b in zip(bare, ours))
    # The rank of a median has a standard deviation of half the root of the count.
    middle, reach = len(ratios) // 2, round(len(ratios) ** 0.5)
    report("LAMMPS loop time, recorded over unrecorded",
           f"{len(ratios)} pairs, 95% interval of the median {ratios[middle - reach]:.3f} to {ratios[middle + reach]:.3f}",
           ratios[middle], most=1.01)


def against_decoding(what, folder, most, *command):
    bare, ours = in_turns([[DECODE, f"{folder}/traces.otf2"], [POPTRACE, *command, "--jobs", "2", folder]], 7)
    report(f"{' '.join(command)}, {what}", f"{int(bare[0].output) / 1e6:.1f} million events in {seconds(ours):.2f} s and "
           f"{max(outcome.peak_mib for outcome in ours):.0f} MiB, bare decode {seconds(bare):.2f} s",
           seconds(ours) / seconds(bare), most=most)


def bench_analyze():
    Outcome(MPIRUN + [POPTRACE, "record", "-o", "loop", "--", mpi.OPEN_MPI.build(HERE / "loop.c", "-O2"), "500000"])
    Outcome([SYNTHESIZE, "halo", "16", "62500", "halo/traces.otf2"])
    for what, folder in ("the recorded loop", "loop"), ("16 synthetic ranks", "halo"):
        against_decoding(what, folder, 1.5, "analyze", "--no-findings")
        against_decoding(what, folder, 3, "analyze")
        against_decoding(what, folder, 8, "report", "-o", "report.html")


def bench_clusters():
    Outcome([SYNTHESIZE, "halo", "16", "156250", "halo/traces.otf2"])
    against_decoding("10 million bursts", "halo", 3, "clusters", "--memory", "256MiB")


def bench_pack():
    small = MELT.read_text().replace("0 10 0 10 0 10", "0 4 0 4 0 4").replace("run\t\t250", "run 100000")
    pathlib.Path("in.small").write_text(small.replace("thermo\t\t50", "thermo 1000"))
    Outcome(MPIRUN + [POPTRACE, "record", "-o", "melt", "--", "lmp", "-log", "none", "-in", "in.small"])
    Outcome([POPTRACE, "convert", "melt", "-o", "melt.poppack"])
    packed = os.path.getsize("melt.poppack")
    report("Pack of LAMMPS, size", f"{packed / 1e6:.1f} MB, OTF2 {size_of('melt') / 1e6:.1f} MB",
           size_of("melt") / packed, least=8)
    archive, pack = in_turns([[*TABLE, "melt"], [*TABLE, "melt.poppack"]], 15)
    report("Pack of LAMMPS, analyze", f"{seconds(pack):.3f} s, OTF2 {seconds(archive):.3f} s",
           seconds(archive) / seconds(pack), least=3)


def bench_paraver():
    Outcome([SYNTHESIZE, "halo", "16", "16000", "ring/traces.otf2"])
    Outcome([POPTRACE, "convert", "ring", "-o", "own.prv"])
    subprocess.run(f"sed -E '{tools.WITHOUT_OWN_EVENTS}' own.prv | gzip > ring.prv.gz", shell=True, check=True,
                   env={**os.environ, "LC_ALL": "C"})
    gzip, ours = in_turns([["gzip", "-dc", "ring.prv.gz"], [*TABLE, "ring.prv.gz"]], 9, keep_output=False)
    report("analyze, a .prv.gz of a million calls", f"{seconds(ours):.2f} s, gzip -dc {seconds(gzip):.2f} s",
           seconds(ours) / seconds(gzip), most=1.5)


def recorded(folder, *command, launcher=MPIRUN):
    shutil.rmtree(folder, ignore_errors=True)
    Outcome([*launcher, POPTRACE, "record", "-o", folder, "--", *map(str, command)])
    return folder


def document(*arguments):
    return json.loads(Outcome([POPTRACE, *arguments, "--format", "json"]).output)


def runtime(trace):
    return document("analyze", trace)["runs"][0]["runtime_s"]


def bench_predictions():
    imbalance = mpi.OPEN_MPI.build(tools.SOURCE / "examples/imbalance.c", "-O2")
    errors = []
    for _ in range(5):
        uneven = document("analyze", recorded("uneven", imbalance, 1, 50))["runs"][0]
        predicted = next(finding["saving_s"] for finding in uneven["findings"] if finding["kind"] == "load_imbalance")
        errors.append(predicted / (uneven["runtime_s"] - runtime(recorded("even", imbalance, 0, 50))) - 1)
    report("Saving of the imbalance example, predicted against rerun", f"errors from {min(errors):+.1%} to {max(errors):+.1%}",
           abs(statistics.median(errors)), most=0.1)
    tcp = [*MPIRUN, "--mca", "pml", "ob1", "--mca", "btl", "tcp,self", "--mca", "btl_tcp_if_include", "lo"]
    pathlib.Path("in.small").write_text(MELT.read_text().replace("0 10 0 10 0 10", "0 6 0 6 0 6").replace("run\t\t250", "run 3000"))
    lammps, errors, slowdowns = ["lmp", "-log", "none", "-in", "in.small"], [], []
    for _ in range(9):
        recorded("probe", mpi.OPEN_MPI.build(HERE / "sizes.c", "-O2"), launcher=tcp)
        simulated = document("simulate", "--calibrate=probe", recorded("shared", *lammps))
        measured = runtime(recorded("tcp", *lammps, launcher=tcp))
        errors.append(simulated["predicted_runtime_s"] / measured - 1)
        slowdowns.append(measured / simulated["runtime_s"] - 1)
    report("LAMMPS over TCP, predicted from shared memory", f"median error {statistics.median(errors):+.1%}, from {min(errors):+.1%} to "
           f"{max(errors):+.1%}; TCP is {statistics.median(slowdowns):.1%} slower")


def bench_threads():
    launcher = [*mpi.OPEN_MPI.launcher(1, tuned=False), "--bind-to", "none", "-x", "OMP_NUM_THREADS=2"]
    on_libomp = [*launcher, "-x", f"LD_LIBRARY_PATH={tools.BUILD}/gomp"]
    record = [POPTRACE, "record", "--openmp", "-o", "recorded", "--"]
    for compiler in "gcc", "clang":
        program = mpi.OPEN_MPI.build(tools.SOURCE / "examples/threads.c", "-O2", "-fopenmp", base=compiler)
        for fault, key, planted in (("serial", "omp_serialization_efficiency", 1 / 1.3), ("uneven", "omp_load_balance", 0.75),
                                    ("tasks 5", "omp_parallel_efficiency", None), ("tasks 2", "omp_parallel_efficiency", None)):
            misses, against_bare = [], []
            for _ in range(5):
                outcome, = in_turns([[*launcher, *record, program, *fault.split()]], 1)[0]
                measured = document("analyze", "recorded")["runs"][0][key]
                misses.append(100 * (measured - (planted or float(outcome.output.split()[-1]))))
                if not planted:
                    against_bare.append(100 * (measured - float(Outcome([*on_libomp, program, *fault.split()]).output.split()[-1])))
            report(f"Planted OpenMP fault '{fault}', {compiler}", f"{key} {measured:.3f}, off by {statistics.median(misses):+.1f} points",
                   abs(statistics.median(misses)), most=3)
            if against_bare:
                report("The same against an unrecorded run's own clock", f"off by {statistics.median(against_bare):+.1f} points")
    for length_us, most in (100, 1.01), (1, 1.25):
        tasks = [program, "tasks", str(length_us)]
        bare, ours = in_turns([on_libomp + tasks, launcher + record + tasks], 15)
        report(f"Recorded over unrecorded, tasks of {length_us} us", "15 pairs",
               statistics.median(float(b.output.split()[0]) / float(a.output.split()[0]) for a, b in zip(bare, ours)), most=most)


def tenfold(what, small, large, rounds):
    for name, (ranks, steps) in ("small", small), ("large", large):
        Outcome([SYNTHESIZE, "halo", str(ranks), str(steps), f"{name}/traces.otf2"])
    os.sync()
    limited = ["sh", "-c", 'ulimit -n 1024 && exec "$@"', "sh", *TABLE]
    few, many = in_turns([limited + ["small"], limited + ["large"]], rounds)
    report(f"Ten times the {what}", f"{seconds(many):.2f} s, against {seconds(few):.2f} s", seconds(many) / seconds(few), most=12)
    peak_mib = max(outcome.peak_mib for outcome in many)
    report(f"Peak memory, {large[0]} ranks and {4 * large[0] * large[1] / 1e6:.0f} million calls under ulimit -n 1024",
           f"{peak_mib:.0f} MiB of 1024", peak_mib / 1024, most=1)
    report("The same with --memory 128MiB", f"{Outcome(limited + ['--memory', '128MiB', 'large']).peak_mib:.0f} MiB")
    shutil.rmtree("small")
    shutil.rmtree("large")


def bench_scale():
    tenfold("ranks", (1000, 250), (10000, 250), 5)
    tenfold("calls", (16, 156250), (16, 1562500), 3)


def bench_distributed():
    for ranks, steps in (1000, 1000), (10000, 100), (10000, 400):
        shutil.rmtree("halo", ignore_errors=True)
        Outcome([SYNTHESIZE, "halo", str(ranks), str(steps), "halo/traces.otf2"])
        alone = Outcome([*TABLE, "--jobs", "1", "halo"])
        report(f"{ranks} ranks, {steps} steps, 1 process", f"{alone.seconds:.2f} s, {alone.peak_mib:.0f} MiB")
        for processes in 2, 3, 7:
            start = time.perf_counter()
            done = tools.run(*mpi.OPEN_MPI.launcher(processes), *TABLE, "--jobs", "1", "halo", env={"POPTRACE_TRAFFIC": "1"})
            if done.stdout != alone.output:
                sys.exit(f"{processes} processes differ from one: {done.stderr}")
            kib, sent, exchanges = zip(*(map(int, row) for row in re.findall(r"(\d+) KiB.* (\d+) bytes.* (\d+) exch", done.stderr)))
            report(f"{ranks} ranks, {steps} steps, {processes} processes", f"{time.perf_counter() - start:.2f} s, at most "
                   f"{max(kib) / 1024:.0f} MiB each, {sum(sent) / 1e6:.0f} MB sent in all, {exchanges[0]} exchanges")


PARTS = {name[6:]: part for name, part in list(globals().items()) if name.startswith("bench_")}

if __name__ == "__main__":
    for part in os.environ.get("BENCH", "").split() or PARTS:
        with tempfile.TemporaryDirectory(dir=tools.BUILD) as scratch:
            os.chdir(scratch)
            PARTS[part]()
            os.chdir(tools.BUILD)
