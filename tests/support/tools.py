"""What the command-line and MPI tests share: the programs under test, and a scratch folder per test."""
import json
import os
import pathlib
import re
import subprocess
import sys
import tempfile
import time
import unittest

SOURCE = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("BUILD", SOURCE / "build")).resolve()
POPTRACE = str(BUILD / "poptrace")
SYNTHESIZE = str(BUILD / "tests/synthesize")
TIMEOUT_S = 240

ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("POPTRACE_", "NO_COLOR"))}
ENVIRONMENT.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1", OMP_NUM_THREADS="1")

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


def run(*command, env=None, **options):
    """A variable of `env` that is None is removed."""
    return subprocess.run([str(word) for word in command], capture_output=True, text=True, errors="replace", timeout=TIMEOUT_S,
                          env={name: value for name, value in {**ENVIRONMENT, **(env or {})}.items() if value is not None},
                          check=False, **options)


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("the condition never held")
        time.sleep(0.02)


def peak_mib(*arguments):
    """The peak resident memory of a command of ours, which must succeed."""
    measure = ("import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True); "
               "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)")
    return int(run(sys.executable, "-c", measure, POPTRACE, *arguments).stdout) / 1024


class Case(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="poptrace-test-")
        self.addCleanup(scratch.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(scratch.name)

    def succeed(self, *command, **options):
        done = run(*command, **options)
        self.assertEqual(done.returncode, 0, f"{command}\n{done.stdout[-2000:]}\n{done.stderr[-2000:]}")
        return done

    def poptrace(self, *arguments, **options):
        return self.succeed(POPTRACE, *arguments, **options)

    def refuse(self, arguments, *phrases, status=1, **options):
        """The command fails with one line that has all the phrases, and prints no result."""
        done = run(POPTRACE, *arguments, **options)
        self.assertEqual((done.returncode, done.stdout, done.stderr.count("\n")), (status, "", 1), done.stderr)
        for phrase in phrases:
            self.assertIn(phrase, done.stderr)

    def document(self, command, *arguments, **options):
        return json.loads(self.poptrace(command, "--format", "json", *arguments, **options).stdout)

    def analyze(self, *arguments, **options):
        return self.document("analyze", *arguments, **options)["runs"][0]

    def info(self, trace):
        return self.document("info", trace)

    def calls(self, trace):
        return {call["name"]: call["count"] for call in self.info(trace)["calls"]}

    def script(self, folder, text):
        self.succeed(SYNTHESIZE, "script", f"{folder}/traces.otf2", input=text)
        return folder

    def random(self, folder, seed, actions):
        self.succeed(SYNTHESIZE, "random", seed, actions, f"{folder}/traces.otf2")
        return folder

    def as_extrae(self, trace, name):
        """The trace as another tool's Paraver file, with its .pcf and .row."""
        self.poptrace("convert", trace, "-o", name)
        self.succeed("sed", "-i", "-E", WITHOUT_OWN_EVENTS, name, env={"LC_ALL": "C"})
        return pathlib.Path(name)

    def assert_same_factors(self, first, second):
        self.assertEqual({key: first[key] for key in FACTORS}, {key: second[key] for key in FACTORS})

    def assert_warns(self, figures, *phrases):
        self.assertTrue(any(all(phrase in line for phrase in phrases) for line in figures["warnings"]), figures["warnings"])

    def assert_valid_archive(self, anchor):
        printed = self.succeed("otf2-print", "-Werror", "--silent", anchor)
        self.assertEqual(printed.stderr, "")

    def assert_scalasca_opens(self, anchor, program):
        """What Scalasca 2.6 demands: it cuts MPI_ off each call's name, and looks the program up among the regions."""
        printed = self.succeed("otf2-print", "-A", anchor).stdout
        regions = re.findall(r'(?m)^REGION .* Name: "(.*)" <\d+> \(Aka. "(.*?)" <.*Role: (\w+), Paradigm: "?(\w+)', printed)
        self.assertEqual([name for name, _, _, paradigm in regions if paradigm == "MPI" and not name.startswith("MPI_")], [])
        self.assertEqual(set(re.findall(r'(?m)^PROGRAM_BEGIN .* Name: "(.*)" <\d+>, 0 Arg', printed)), {program})
        self.assertIn((os.path.basename(program), program, "ARTIFICIAL", "MEASUREMENT_SYSTEM"), regions)


def main():
    """Runs a file's tests, and ends as automake expects: 77 if all were skipped."""
    result = unittest.main(exit=False, verbosity=2, warnings="ignore").result
    failed = len({getattr(test, "test_case", test).id() for test, _ in result.failures + result.errors})
    passed = result.testsRun - failed - len(result.skipped)
    print(f"{passed} passed, {failed} failed, {len(result.skipped)} skipped")
    sys.exit(1 if failed else 0 if passed > 0 else 77)
