"""The parts of the benchmark that analyse. Each time is a median."""
import os
import pathlib
import re
import shutil
import statistics
import subprocess
import sys
import tempfile

from support import mpi, tools
from support.tools import POPTRACE, SYNTHESIZE
from timing import HERE, MELT, MPIRUN, Outcome, document, in_turns, recorded, report, seconds, size_of

DECODE = str(tools.BUILD / "tests/decode")
TABLE = [POPTRACE, "analyze", "--no-findings"]


def against_decoding(what, folder, *targets, rounds=7):
    """A target is the highest ratio, and then the arguments of a command. Without a trace among them, it gets the folder."""
    commands = [[POPTRACE, *command, "--jobs", "2", *([] if os.path.exists(command[-1]) else [folder])] for _, *command in targets]
    bare, *outcomes = in_turns([[DECODE, f"{folder}/traces.otf2"], *commands], rounds)
    for (most, *command), ours in zip(targets, outcomes):
        report(f"{' '.join(command)}, {what}", f"{int(bare[0].output) / 1e6:.1f} million events in {seconds(ours):.2f} s and "
               f"{max(outcome.peak_mib for outcome in ours):.0f} MiB, bare decode {seconds(bare):.2f} s",
               seconds(ours) / seconds(bare), most=most)


def bench_analyze():
    loop = mpi.OPEN_MPI.build(HERE / "loop.c", "-O2")
    for ranks in 2, 8, 16:
        launcher = MPIRUN if ranks == 2 else mpi.OPEN_MPI.launcher(ranks)
        recorded("loop", loop, 1000000 // ranks, launcher=launcher)
        recorded("compact", loop, 1000000 // ranks, launcher=launcher, options=["--compact"])
        Outcome([POPTRACE, "convert", "loop", "--force", "-o", "loop.poppack"])
        against_decoding(f"the loop on {ranks} ranks", "loop", (1.5, "analyze", "--no-findings"), (2.5, "analyze"),
                         (1.5, "analyze", "loop.poppack"), (1.5, "analyze", "compact"), (4, "report", "--output=report.html"))


def bench_shapes():
    for shape, ranks, steps in ("cube", 512, 128), ("all-to-all", 700, 3), ("wavefront", 1024, 1000), ("master", 2000, 500), (
            "halo", 10000, 100):
        Outcome([SYNTHESIZE, shape, str(ranks), str(steps), f"{shape}/traces.otf2"])
        against_decoding(f"{shape} of {ranks} ranks", shape, (4, "analyze"))
        shutil.rmtree(shape)
    Outcome([SYNTHESIZE, "all-to-all", "1600", "1", "wide/traces.otf2"])
    wide = Outcome([POPTRACE, "analyze", "--strict", "wide"])
    report("analyze, all-to-all of 1600 ranks", f"{wide.seconds:.2f} s, {wide.peak_mib:.0f} MiB of 1024", wide.peak_mib / 1024, most=1)


def bench_clusters():
    Outcome([SYNTHESIZE, "halo", "16", "156250", "halo/traces.otf2"])
    against_decoding("10 million bursts", "halo", (3, "clusters", "--memory", "256MiB"))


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


def tenfold(what, small, large, rounds, little_memory="128MiB"):
    for name, (ranks, steps) in ("small", small), ("large", large):
        Outcome([SYNTHESIZE, "halo", str(ranks), str(steps), f"{name}/traces.otf2"])
    os.sync()
    limited = ["sh", "-c", 'ulimit -n 1024 && exec "$@"', "sh", POPTRACE, "analyze"]
    few, many = in_turns([limited + ["small"], limited + ["large"]], rounds)
    report(f"Ten times the {what}", f"{seconds(many):.2f} s, against {seconds(few):.2f} s", seconds(many) / seconds(few), most=12)
    peak_mib = max(outcome.peak_mib for outcome in many)
    report(f"Peak memory, {large[0]} ranks and {4 * large[0] * large[1] / 1e6:.0f} million calls under ulimit -n 1024",
           f"{peak_mib:.0f} MiB of 1024", peak_mib / 1024, most=1)
    report(f"The same with --memory {little_memory}", f"{Outcome(limited + ['--memory', little_memory, 'large']).peak_mib:.0f} MiB")
    shutil.rmtree("small")
    shutil.rmtree("large")


def bench_scale():
    tenfold("ranks", (1000, 250), (10000, 250), 5)
    tenfold("calls", (16, 156250), (16, 1562500), 3)


def bench_report():
    Outcome([SYNTHESIZE, "halo", "10000", "2500", "large/traces.otf2"])
    os.sync()
    against_decoding("10,000 ranks and 100 million calls", "large", (4, "report", "--output=report.html"), rounds=3)
    megabytes = os.path.getsize("report.html") / 1e6
    report("Size of that report", f"{megabytes:.2f} MB of 5", megabytes / 5, most=1)
    shutil.rmtree("large")


def bench_ranks():
    """In memory, as the time that a disk takes for so many files varies more than tenfold."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        os.chdir(scratch)
        tenfold("ranks", (10000, 50), (100000, 50), 5, "384MiB")
        os.chdir(tools.BUILD)


def traffic(processes, command):
    """What the command prints, the peak memory of the largest process in MiB, the bytes that all sent, and the exchanges."""
    done = tools.run(*mpi.OPEN_MPI.launcher(processes), *command, env={"POPTRACE_TRAFFIC": "1"})
    kib, sent, exchanges = zip(*(map(int, row) for row in re.findall(r"(\d+) KiB.* (\d+) bytes.* (\d+) exch", done.stderr)))
    return done.stdout, max(kib) / 1024, sum(sent), exchanges[0]


def bench_distributed():
    command, sent = [POPTRACE, "analyze", "--jobs", "1", "halo"], {}
    for ranks, steps in (1000, 100), (1000, 400), (10000, 100), (10000, 400):
        shutil.rmtree("halo", ignore_errors=True)
        Outcome([SYNTHESIZE, "halo", str(ranks), str(steps), "halo/traces.otf2"])
        alone = Outcome(command)
        report(f"{ranks} ranks, {steps} steps, 1 process", f"{alone.peak_mib:.0f} MiB")
        for processes in 2, 3, 7:
            output, peak_mib, sent[ranks, steps, processes], exchanges = traffic(processes, command)
            if output != alone.output:
                sys.exit(f"{processes} processes differ from one")
            report(f"{ranks} ranks, {steps} steps, {processes} processes", f"at most {peak_mib:.0f} MiB each, "
                   f"{sent[ranks, steps, processes] / 1e6:.1f} MB sent in all, {exchanges} exchanges")
    for processes in 2, 3, 7:
        few, many = ((sent[ranks, 400, processes] - sent[ranks, 100, processes]) / 300 for ranks in (1000, 10000))
        report(f"Bytes a step between {processes} processes, 10,000 ranks over 1,000",
               f"{many:.0f}, against {few:.0f}", many / few, most=1.1)
