"""The MPI libraries that the recorder was built for, and how to build and start programs with each."""
import fcntl
import os
import re
import shutil
import subprocess
import unittest

from support import tools

PROGRAMS = tools.SOURCE / "tests/mpi/programs"
LIBRARY = str(tools.BUILD / ".libs/libpoptrace.so")
# What `record` preloads: the library, and the runtime of its sanitizer if it has one.
PRELOAD = ":".join([LIBRARY, *re.findall(r"(lib[at]san\S+) =>", tools.run("ldd", LIBRARY).stdout)])
PYTHON = next((python for python in ("python3", "/usr/bin/python3") if shutil.which(python)
               and tools.run(python, "-c", "import mpi4py").returncode == 0), None)


class Library:
    def __init__(self, name, compiler):
        self.name = name
        self.compiler = shutil.which(compiler) if compiler else None

    def tool(self, name):
        """mpifort.mpich beside mpicc.mpich, for instance."""
        folder, compiler = os.path.split(self.compiler)
        return os.path.join(folder, compiler.replace("mpicc", name))

    def launcher(self, ranks, tuned=True):
        """Tuned for tests, ranks share cores politely and start without looking for a network."""
        tuning = ["--oversubscribe", "--bind-to", "none", "--mca", "mpi_yield_when_idle", "1", "--mca", "pml", "ob1"]
        return [self.tool("mpirun"), *(tuning if tuned and self.name == "openmpi" else []), "-n", str(ranks)]

    def build(self, source, *flags, base=None):
        """`base` is the compiler behind MPI's, if not the usual one."""
        source = PROGRAMS / source
        compiler = self.tool({".c": "mpicc", ".cpp": "mpicxx"}.get(source.suffix, "mpifort"))
        variant = f"{source.name}{base or ''}{''.join(flags).replace('/', '_')}"[-120:]
        folder = tools.BUILD / "tests/built" / self.compiler.replace("/", "_") / variant
        program = folder / source.stem
        inputs = [source, *source.parent.glob("*.h"), *(tools.SOURCE / "tracer").glob("poptrace.*")]
        if not shutil.which(compiler) or (base and not shutil.which(base)):
            raise unittest.SkipTest(f"there is no {base or compiler}")
        folder.mkdir(parents=True, exist_ok=True)
        # Test files run side by side, and none may replace a program that another is running.
        with open(folder / ".lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not program.exists() or program.stat().st_mtime < max(file.stat().st_mtime for file in inputs):
                subprocess.run([compiler, "-g", "-pthread", *tools.SANITIZER_FLAGS,
                                f"-I{tools.SOURCE / 'tracer'}", *flags, str(source), "-o", ".draft"],
                               cwd=folder, check=True, env={**os.environ, **({"OMPI_CC": base, "MPICH_CC": base} if base else {})})
                (folder / ".draft").replace(program)
        return str(program)


OPEN_MPI = Library("openmpi", os.environ.get("MPICC_OF_OPENMPI", "mpicc.openmpi"))
MPICH = Library("mpich", os.environ.get("MPICC_OF_MPICH", "mpicc.mpich"))


class Case(tools.Case):
    """Subclasses are run once for each library: see for_each_library."""
    mpi = OPEN_MPI

    def setUp(self):
        if not self.mpi.compiler:
            self.skipTest(f"built without {self.mpi.name}")
        super().setUp()

    def recorded(self, ranks, *command, options=(), folder="trace"):
        """The command line, with `record` inside the launcher."""
        return [*self.mpi.launcher(ranks), tools.POPTRACE, "record", "-o", folder, *options, "--", *command]

    def record(self, ranks, *command, options=(), folder="trace", **settings):
        return self.succeed(*self.recorded(ranks, *command, options=options, folder=folder), **settings)

    def record_unharmed(self, ranks, *command, options=(), **settings):
        """Records it, and checks that nothing shows in its output or its status."""
        bare = tools.run(*self.mpi.launcher(ranks), *command, **settings)
        recorded = tools.run(*self.recorded(ranks, *command, options=options), **settings)
        self.assertNotEqual(bare.stdout, "", bare.stderr)
        self.assertEqual((recorded.returncode, sorted(recorded.stdout.splitlines())),
                         (bare.returncode, sorted(bare.stdout.splitlines())), recorded.stderr)
        self.assertEqual(warnings_in(recorded), [])
        return recorded

    def assert_whole(self, folder="trace", messages=None):
        self.assertEqual(sorted(os.listdir(folder)), ["traces", "traces.def", "traces.otf2"])
        self.assert_valid_archive(f"{folder}/traces.otf2")
        figures = self.analyze(folder)
        self.assertEqual((figures["complete"], figures["unmatched_messages"]), (True, 0), figures["warnings"])
        self.assertLessEqual(figures["useful_max_s"], figures["ideal_runtime_s"])
        self.assertLessEqual(figures["ideal_runtime_s"], figures["runtime_s"])
        if messages is not None:
            self.assertEqual(figures["messages"], messages)
        return figures

    def events(self, rank, *kinds, folder="trace"):
        """The lines of otf2-print for those kinds of record, without location and time."""
        lines = self.succeed("otf2-print", "-L", rank, f"{folder}/traces.otf2").stdout.splitlines()
        return [" ".join(words[:1] + words[3:]) for words in map(str.split, lines) if words and words[0] in kinds]


def warnings_in(done):
    return [line for line in done.stderr.splitlines() if line.startswith("poptrace:")]


def for_each_library(names):
    """Adds an MPICH twin of each test class in a module's globals."""
    for name, case in list(names.items()):
        if isinstance(case, type) and issubclass(case, Case) and case is not Case and case.__module__ == "__main__":
            names[f"{name}WithMpich"] = type(f"{name}WithMpich", (case,), {"mpi": MPICH, "__module__": case.__module__})
