"""The parts of the benchmark that record. A time is the best of several runs in turn, as noise only ever adds."""
import os
import pathlib
import re
import shutil
import tempfile

from support import mpi, system_calls, tools
from support.tools import POPTRACE
from timing import HERE, MELT, MPIRUN, Outcome, best_seconds, document, in_turns, recorded, report, size_of

ROUNDS = 11
ONE_RANK = mpi.OPEN_MPI.launcher(1, tuned=False)
EZTRACE = ["eztrace", "-t", "openmpi", "-o", "recorded-eztrace"]


def record(*options):
    return [POPTRACE, "record", "-o", "recorded", *options, "--"]


def built(source):
    return mpi.OPEN_MPI.build(HERE / source, "-O2")


def added(bare, other):
    """By how much the number that the program prints has grown. It is alone on its line, and EZTrace prints other lines."""
    bare_best, other_best = (min(float(re.search(r"(?m)^\d+\.\d+$", outcome.output)[0]) for outcome in runs) for runs in (bare, other))
    return other_best - bare_best


def bench_calls():
    loop, distinct = [built("loop.c"), "500000"], [built("distinct.c"), "1000000"]
    deep = [mpi.OPEN_MPI.build(HERE / "loop.c", "-O2", "-DCALLERS=10"), "500000"]
    for what, mpirun, program, most in (("1 rank", ONE_RANK, loop, 0.25), ("2 ranks", MPIRUN, loop, 0.25),
                                        ("1 rank, under 10 callers", ONE_RANK, deep, 0.25),
                                        ("1 rank, calls that never repeat", ONE_RANK, distinct, None)):
        recorders = [], record(), record("--compact"), record("--summary"), record("--call-depth", "1"), EZTRACE
        bare, ours, compact, summary, shallow, theirs = in_turns([mpirun + tool + program for tool in recorders], ROUNDS)
        report(f"Added per call, C, {what}", f"{added(bare, ours):.0f} ns (--summary {added(bare, summary):.0f} ns, "
               f"--call-depth 1 {added(bare, shallow):.0f} ns), EZTrace {added(bare, theirs):.0f} ns",
               most and added(bare, ours) / added(bare, theirs), most=most)
        report(f"Whole process, {what}", f"{best_seconds(ours):.2f} s (--compact {best_seconds(compact):.2f} s), "
               f"EZTrace {best_seconds(theirs):.2f} s, unrecorded {best_seconds(bare):.2f} s",
               most and best_seconds(ours) / best_seconds(theirs), most=1)
    for language, command in (("Fortran (mpi_f08)", [built("loop.f90"), "500000"]),
                              ("Python", [mpi.python_with_mpi4py(), str(HERE / "loop.py"), "200000"])):
        bare, ours = in_turns([MPIRUN + command, MPIRUN + record() + command], ROUNDS)
        report(f"Added per call, {language}, 2 ranks", f"{added(bare, ours):.0f} ns")


def bench_sizes():
    pathlib.Path("in.long").write_text(MELT.read_text().replace("run\t\t250", "run 6000"))
    for what, command, most in (("the loop", [built("loop.c"), 500000], 8),
                                ("calls that never repeat", [built("distinct.c"), 1000000], None),
                                ("LAMMPS melt, 6,000 steps", ["lmp", "-log", "none", "-in", "in.long"], 16)):
        calls = document("info", recorded("compact", *command, options=["--compact"]))["mpi_calls"]
        Outcome([POPTRACE, "convert", "--force", "compact", "-o", "archive/traces.otf2"])
        each = size_of("compact") / calls
        report(f"Bytes a call with --compact, {what}", f"{each:.1f} for {calls} calls, OTF2 {size_of('archive') / calls:.1f}",
               most and each, most=most)
        report(f"Bytes a rank with --summary, {what}", f"{size_of(recorded('summary', *command, options=['--summary'])) / 2:.0f}")


def bench_compact():
    for ranks in 2, 16:
        shutil.rmtree("recorded", ignore_errors=True)
        calls = system_calls.path_operations([*mpi.OPEN_MPI.launcher(ranks), *record("--compact"), built("loop.c"), 10], "recorded")
        report(f"Path operations with --compact, {ranks} ranks", f"{len(calls)} in all", len(calls) / ranks, most=12)
    idle = [mpi.python_with_mpi4py(), "-c", "from mpi4py import MPI; import time; time.sleep(42)"]
    for option in "--compact", "--summary":
        shutil.rmtree("recorded")
        times = [call.seconds for call in
                 system_calls.writes([*ONE_RANK, *record(option, "--journal", "write"), *idle], "recorded/journal/0.journal")]
        # The first and last seconds have the writes of MPI_Init and MPI_Finalize.
        times = [time for time in times if times[0] + 2 < time < times[-1] - 2]
        report(f"Shortest time between two writes of an idle rank, {option} on a network file system", f"{len(times)} writes",
               min(later - earlier for earlier, later in zip(times, times[1:])), least=5)
    loop = [built("loop.c"), "5000000", "finalize"]
    bare, ours = in_turns([ONE_RANK + loop, ONE_RANK + record("--compact") + loop], ROUNDS)
    report("Added to MPI_Finalize with --compact, in ms", "20 million calls", added(bare, ours), most=50)


def bench_finishing():
    """In memory, as the time that a disk takes for so many files varies more than tenfold."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        os.chdir(scratch)
        sizes, outcomes = (10000, 100000), {}
        for ranks in sizes:
            tools.fabricated_journals(f"compact{ranks}", ranks, 10, "compact")
            tools.fabricated_journals(f"deferred{ranks}", ranks, 10)
        for _ in range(ROUNDS):
            for ranks in sizes:
                shutil.copytree(f"deferred{ranks}", "archive", copy_function=os.link)
                for what, command in (("Finishing", ["recover", "archive"]), ("analyze of the archive", ["analyze", "archive"]),
                                      ("analyze of a compact folder", ["analyze", f"compact{ranks}"])):
                    outcomes.setdefault(what, {}).setdefault(ranks, []).append(Outcome([POPTRACE, *command]))
                shutil.rmtree("archive")
        os.chdir(tools.BUILD)
    for what, by_ranks in outcomes.items():
        few, many = (best_seconds(by_ranks[ranks]) for ranks in sizes)
        report(f"{what}, 100,000 ranks over 10,000", f"{many:.1f} s, against {few:.2f} s", many / few, most=12)


def loop_time(outcome):
    return float(outcome.output.split("Loop time of")[1].split()[0])


def report_pairs(what, others, ours, time_of, most):
    """The median ratio of runs that took turns."""
    ratios = sorted(time_of(b) / time_of(a) for a, b in zip(others, ours))
    # The rank of a median has a standard deviation of half the root of the count.
    middle, reach = len(ratios) // 2, round(len(ratios) ** 0.5)
    report(what, f"{len(ratios)} pairs, 95% interval of the median {ratios[middle - reach]:.3f} to {ratios[middle + reach]:.3f}",
           ratios[middle], most=most)


def bench_lammps():
    lammps = ["lmp", "-log", "none", "-in", str(MELT)]
    bare, ours, unsampled = in_turns([MPIRUN + tool + lammps for tool in ([], record(), record("--sample", "off"))], 201)
    for what, others in ("recorded over unrecorded", bare), ("sampled over unsampled", unsampled):
        report_pairs(f"LAMMPS loop time, {what}", others, ours, loop_time, 1.01)


def bench_files():
    """With MPICH and no launcher, as its processes start fastest."""
    for what, flags in ("a whole and a real number", []), ("a whole number", ["-DWHOLE"]):
        lines = [mpi.MPICH.build(HERE / "lines.c", "-O2", *flags, tuned=False)]
        bare, ours, without = in_turns([tool + lines for tool in ([], record(), record("--no-io"))], 201)
        for over, others in ("unrecorded", bare), ("--no-io", without):
            report_pairs(f"A million lines of {what} with fprintf, over {over}", others, ours, lambda outcome: float(outcome.output), 1.02)


def bench_samples():
    """The first samples cost most, as they define their paths, so this errs on the high side."""
    pathlib.Path("in.long").write_text(MELT.read_text() + "run 20000\n")
    sizes = {}
    for rate in "off", "1000":
        trace = recorded(f"rate-{rate}", "lmp", "-log", "none", "-in", "in.long", launcher=ONE_RANK,
                         options=["--compact", "--sample", rate])
        Outcome([POPTRACE, "convert", trace, "-o", f"{trace}.archive/traces.otf2"])
        sizes[rate] = size_of(trace), size_of(f"{trace}.archive")
    samples = document("info", "rate-1000")["samples"]
    compact, archive = ((sampled - plain) / samples * 100 * 3600 / 1e6 for plain, sampled in zip(sizes["off"], sizes["1000"]))
    report("MB of samples in an hour of a thread, LAMMPS", f"{compact:.1f} with --compact, OTF2 {archive:.1f}, from {samples} samples")


def least_disturbed(runs):
    """Of pairs of what examples/threads printed and anything else: the one that spent least time outside MPI."""
    return min(runs, key=lambda run: float(run[0].split()[0]))


def bench_threads():
    launcher = [*ONE_RANK, "--bind-to", "none", "-x", "OMP_NUM_THREADS=2"]
    on_libomp = [*launcher, "-x", f"LD_LIBRARY_PATH={tools.BUILD}/gomp"]
    for compiler in "gcc", "clang":
        program = mpi.OPEN_MPI.build(tools.SOURCE / "examples/threads.c", "-O2", "-fopenmp", base=compiler)
        for fault, key, planted in (("serial", "omp_serialization_efficiency", 1 / 1.3), ("uneven", "omp_load_balance", 0.75),
                                    ("tasks 5", "omp_parallel_efficiency", None), ("tasks 2", "omp_parallel_efficiency", None)):
            runs, bare_runs = [], []
            for _ in range(ROUNDS):
                outcome, = in_turns([[*launcher, *record("--openmp"), program, *fault.split()]], 1)[0]
                runs.append((outcome.output, document("analyze", "recorded")["runs"][0][key]))
                if not planted:
                    bare_runs.append((Outcome([*on_libomp, program, *fault.split()]).output,))
            printed, measured = least_disturbed(runs)
            miss = 100 * (measured - (planted or float(printed.split()[-1])))
            report(f"Planted OpenMP fault '{fault}', {compiler}", f"{key} {measured:.3f}, off by {miss:+.1f} points", abs(miss), most=3)
            if bare_runs:
                report("The same against an unrecorded run's own clock",
                       f"off by {100 * (measured - float(least_disturbed(bare_runs)[0].split()[-1])):+.1f} points")
    for length_us, most in (100, 1.01), (1, 1.25):
        tasks = [program, "tasks", str(length_us)]
        bare, ours = (min(float(outcome.output.split()[0]) for outcome in runs)
                      for runs in in_turns([on_libomp + tasks, launcher + record("--openmp") + tasks], ROUNDS))
        report(f"Recorded over unrecorded, tasks of {length_us} us", f"{ours:.3f} s, against {bare:.3f} s", ours / bare, most=most)
