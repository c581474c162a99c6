"""Runs the programs under test, and makes synthetic traces. The benchmark and the fuzzer use it too, so it does without pytest."""
import json
import os
import pathlib
import subprocess
import sys
import time

SOURCE = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("BUILD", SOURCE / "build")).resolve()
POPTRACE = str(BUILD / "poptrace")
SYNTHESIZE = str(BUILD / "tests/synthesize")
STORED = SOURCE / "tests/stored"
# Real traces of other tools, which are too large for the repository.
CORPUS = SOURCE.parent / "shared/traces"
TIMEOUT_S = 240

ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("POPTRACE_", "NO_COLOR"))}
ENVIRONMENT.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1", OMP_NUM_THREADS="1")
# Or else MPI_Init loads PoCL into every program, where LLVM's signal handlers swallow a raised SIGSEGV.
ENVIRONMENT.update(HWLOC_COMPONENTS="-opencl")

FACTORS = ("runtime_s", "ideal_runtime_s", "useful_total_s", "parallel_efficiency", "load_balance", "communication_efficiency",
           "serialization_efficiency", "transfer_efficiency", "io_s", "flush_s", "instructions", "cycles")

# A sed script that leaves of our Paraver files what Extrae would have written.
WITHOUT_OWN_EVENTS = "/^#poptrace/d; /:97000011:/d; s/:97000001:.*//; /^2(:[0-9]+){5}$/d"

# Two ranks, with a load balance of 60/70, a serialization of 70/90 and a transfer of 90/100.
SMALL_RUN = """ranks 2; node 0 a; node 1 a
0 0 8 MPI_Init; 0 70 80 MPI_Send send:1 bytes=64 ins=620 cyc=310 site=main; 0 90 120 MPI_Finalize ins=100 cyc=100
1 2 10 MPI_Init; 1 30 80 MPI_Recv recv:0 bytes=64 ins=200 cyc=100; 1 110 120 MPI_Finalize ins=300 cyc=100"""

# A sanitizer checks the recorder only within a program that has that sanitizer too.
SANITIZER_FLAGS = [flag for mark, flag in ((b"__asan_init", "-fsanitize=address,undefined"), (b"__tsan_init", "-fsanitize=thread"))
                   if mark in pathlib.Path(POPTRACE).read_bytes()]
SANITIZED = bool(SANITIZER_FLAGS)


def environment(changes=None):
    """A variable whose value in `changes` is None is removed."""
    return {name: str(value) for name, value in {**ENVIRONMENT, **(changes or {})}.items() if value is not None}


def run(*command, env=None, **options):
    return subprocess.run([str(word) for word in command], capture_output=True, text=True, errors="replace", timeout=TIMEOUT_S,
                          env=environment(env), check=False, **options)


def succeed(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout[-2000:]}\n{done.stderr[-2000:]}"
    return done


def poptrace(*arguments, **options):
    """Runs a command of ours, which must succeed."""
    return succeed(POPTRACE, *arguments, **options)


def exit_status(*arguments):
    return run(POPTRACE, *arguments).returncode


def document(command, *arguments, **options):
    """What the command prints as JSON."""
    return json.loads(poptrace(command, "--format", "json", *arguments, **options).stdout)


def analyze(*arguments, **options):
    """The metrics of the first run."""
    return document("analyze", *arguments, **options)["runs"][0]


def info(trace):
    return document("info", trace)


def profile(*arguments):
    """Of the first run."""
    return document("profile", *arguments)["runs"][0]


def functions(*arguments):
    """The functions of a profile, by name."""
    return {function["name"]: function for function in profile(*arguments)["functions"]}


def names_of(path):
    """The functions of a call path, without their places."""
    return [frame.split(" (")[0] for frame in path.split(" > ")]


def call_counts(trace):
    return {call["name"]: call["count"] for call in info(trace)["calls"]}


def events(trace, location, *kinds):
    """The lines of otf2-print for those kinds of record, without location and time."""
    lines = succeed("otf2-print", "-L", location, f"{trace}/traces.otf2").stdout.splitlines()
    return [" ".join(words[:1] + words[3:]) for words in map(str.split, lines) if words and words[0] in kinds]


def warnings_in(done):
    """What poptrace wrote on a finished process's standard error."""
    return [line for line in done.stderr.splitlines() if line.startswith("poptrace:")]


def output_and_peak_mib(*arguments):
    """Of a command of ours, which must succeed. A small process starts it, as a child inherits the peak memory of its parent."""
    measure = ("import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
               "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)")
    done = succeed(sys.executable, "-c", measure, POPTRACE, *arguments)
    return done.stdout, int(done.stderr.split()[-1]) / 1024


def wait_until(condition, while_running=None):
    """Fails at once if the process `while_running` ends before the condition holds."""
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        assert not while_running or while_running.poll() is None, f"{while_running.args} ended before the condition held"
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)


def scripted_trace(folder, script):
    """The script is a text in the language of script.h, or a model.Run."""
    succeed(SYNTHESIZE, "script", f"{folder}/traces.otf2", input=str(script))
    return folder


def random_trace(folder, seed, actions, ranks=0, tick_us=1):
    """See random_program.h."""
    succeed(SYNTHESIZE, "random", seed, actions, ranks, tick_us, f"{folder}/traces.otf2")
    return folder


def shaped_trace(folder, shape, ranks, steps):
    """See shapes.h."""
    succeed(SYNTHESIZE, shape, ranks, steps, f"{folder}/traces.otf2")
    return folder


def halo_trace(folder, ranks, steps):
    """In each step every rank sends one message round a ring, and all take part in an MPI_Allreduce."""
    return shaped_trace(folder, "halo", ranks, steps)


def fabricated_journals(folder, ranks, steps, *purpose):
    """Of the run that journals.c describes. The purpose is "compact", or else they are to become an archive."""
    succeed(BUILD / "tests/journals", ranks, steps, folder, *purpose)
    return folder


def converted(trace, output, *options):
    poptrace("convert", *options, trace, "-o", output)
    return output


def remove_own_events(paraver_file):
    succeed("sed", "-i", "-E", WITHOUT_OWN_EVENTS, paraver_file, env={"LC_ALL": "C"})


def as_extrae(trace, name):
    """The trace as another tool's Paraver file, with its .pcf and .row."""
    remove_own_events(converted(trace, name))
    return pathlib.Path(name)
