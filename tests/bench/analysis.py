"""The parts of the benchmark that analyse. Each time is a median."""
import os
import pathlib
import re
import shutil
import statistics
import subprocess
import sys
import time

from support import mpi, tools
from support.tools import POPTRACE, SYNTHESIZE
from timing import HERE, MELT, MPIRUN, Outcome, document, in_turns, recorded, report, seconds, size_of

DECODE = str(tools.BUILD / "tests/decode")
TABLE = [POPTRACE, "analyze", "--no-findings"]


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
