"""The MPI libraries that the recorder was built for, and how to build, start and record programs with each."""
import fcntl
import functools
import os
import re
import shutil

from support import tools

PROGRAMS = tools.SOURCE / "tests/mpi/programs"
EXAMPLES = tools.SOURCE / "examples"
RECORDER = str(tools.BUILD / ".libs/libpoptrace.so")


@functools.lru_cache(maxsize=None)
def preload():
    """What `record` preloads: the recorder, and the runtime of its sanitizer if it has one."""
    return ":".join([RECORDER, *re.findall(r"(lib[at]san\S+) =>", tools.succeed("ldd", RECORDER).stdout)])


@functools.lru_cache(maxsize=None)
def python_with_mpi4py():
    return next((python for python in ("python3", "/usr/bin/python3")
                 if shutil.which(python) and tools.run(python, "-c", "import mpi4py").returncode == 0), None)


def compile_once(compiler, source, *flags, base=None):
    """Returns the path of the result, which is kept in the build folder. `base` is the compiler behind an MPI wrapper."""
    # `env` would take a path with an equals sign for a variable.
    variant = f"{source.name}{base or ''}{''.join(os.path.basename(flag) for flag in flags)}".replace("=", "-")
    folder = tools.BUILD / "tests/built" / compiler.replace("/", "_") / variant
    result = folder / (source.stem + (".o" if "-c" in flags else ""))
    inputs = [source, *source.parent.glob("*.h"), *(tools.SOURCE / "tracer").glob("poptrace.*"), PROGRAMS / "yielding.c"]
    folder.mkdir(parents=True, exist_ok=True)
    # Test files run side by side, and none may replace a program that another is running.
    with open(folder / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not result.exists() or result.stat().st_mtime < max(file.stat().st_mtime for file in inputs):
            tools.succeed(compiler, "-g", "-pthread", f"-I{tools.SOURCE / 'tracer'}", *flags, source, "-o", ".draft",
                          cwd=folder, env={"OMPI_CC": base, "MPICH_CC": base} if base else None)
            (folder / ".draft").replace(result)
    return str(result)


class Library:
    """Programs and launchers are tuned for tests by default: a rank that waits gives up its core, so that ranks can outnumber cores."""

    def __init__(self, name, compiler):
        self.name = name
        self.compiler = shutil.which(compiler) if compiler else None

    def tool(self, name):
        """mpifort.mpich beside mpicc.mpich, for instance."""
        folder, compiler = os.path.split(self.compiler)
        return os.path.join(folder, compiler.replace("mpicc", name))

    def launcher(self, ranks, tuned=True):
        tuning = ["--oversubscribe", "--bind-to", "none", "--mca", "mpi_yield_when_idle", "1", "--mca", "pml", "ob1"]
        return [self.tool("mpirun"), *(tuning if tuned and self.name == "openmpi" else []), "-n", str(ranks)]

    def tuning_objects(self):
        """What to link into a program. MPICH has no option that makes it yield."""
        return [compile_once("cc", PROGRAMS / "yielding.c", "-c", "-fPIC")] if self.name == "mpich" else []

    def tuning_variables(self):
        """The same for the analysis processes of poptrace, which are built already, and which poll more slowly."""
        if self.name != "mpich":
            return {}
        return {"LD_PRELOAD": compile_once("cc", PROGRAMS / "yielding.c", "-shared", "-fPIC", "-DPOLLS_BEFORE_YIELD=5")}

    def compiler_for(self, source):
        return self.tool({".c": "mpicc", ".cpp": "mpicxx"}.get(os.path.splitext(source)[1], "mpifort"))

    def build(self, source, *flags, base=None, tuned=True):
        """The source is a path, or the name of a file in tests/mpi/programs."""
        objects = self.tuning_objects() if tuned and "-shared" not in flags else []
        return compile_once(self.compiler_for(source), PROGRAMS / source, *objects, *tools.SANITIZER_FLAGS, *flags, base=base)

    def preprocess(self, text):
        return tools.succeed(self.compiler, "-E", "-x", "c", "-", input=text).stdout

    def header_says(self, condition):
        """Whether that condition of the preprocessor holds after mpi.h."""
        return "condition_holds" in self.preprocess(f"#include <mpi.h>\n#if {condition}\ncondition_holds\n#endif\n")

    def record_command(self, ranks, *command, options=(), folder="trace"):
        """The command line, with `record` inside the launcher."""
        return [*self.launcher(ranks), tools.POPTRACE, "record", "-o", folder, *options, "--", *command]

    def record(self, ranks, *command, options=(), folder="trace", **settings):
        return tools.succeed(*self.record_command(ranks, *command, options=options, folder=folder), **settings)

    def record_unharmed(self, ranks, *command, options=(), status=0):
        """Runs the command with and without the recorder, which must show neither in its output nor in its status."""
        bare = tools.run(*self.launcher(ranks), *command)
        assert bare.returncode == status, bare.stderr
        assert bare.stdout != "", bare.stderr
        recorded = tools.run(*self.record_command(ranks, *command, options=options))
        assert recorded.returncode == status, recorded.stderr
        assert sorted(recorded.stdout.splitlines()) == sorted(bare.stdout.splitlines()), recorded.stderr
        assert tools.warnings_in(recorded) == []
        return recorded


def shared_mpi_of(binary):
    """The path of the MPI library that a program or a plug-in loads."""
    return re.search(r"lib(?:mpi|mpich)\.so\S* => (\S+)", tools.succeed("ldd", binary).stdout)[1]


OPEN_MPI = Library("openmpi", os.environ.get("MPICC_OF_OPENMPI", "mpicc.openmpi"))
MPICH = Library("mpich", os.environ.get("MPICC_OF_MPICH", "mpicc.mpich"))
LIBRARIES = {library.name: library for library in (OPEN_MPI, MPICH)}
