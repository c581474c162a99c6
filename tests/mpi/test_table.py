"""Holds the recorder's table of functions against each library, so that no call passes as computation."""
import pathlib
import re

from support import mpi, tools


def exported(library):
    """Without the names of versions, which are of type A."""
    symbols = map(str.split, tools.run("nm", "-D", "--defined-only", library).stdout.splitlines())
    return {name.split("@")[0] for _, kind, name in symbols if kind != "A"}


class Table(mpi.Case):
    def test_every_function_is_recorded_or_listed_as_local(self):
        needed = self.succeed("ldd", self.mpi.build("process.c")).stdout
        theirs = exported(re.search(r"lib(?:mpi|mpich)\.so\S* => (\S+)", needed)[1])
        functions = {name[1:] for name in theirs if re.match(r"PMPIX?_[A-Z]([a-z]|_[a-z])", name)}
        self.assertGreater(len(functions), 400)
        lines = (tools.SOURCE / "tracer/mpi/unrecorded.txt").read_text().splitlines()
        local = re.compile("MPIX?_(%s)(_c)?" % "|".join(line for line in lines if line and not line.startswith("#")))
        ours = exported(mpi.LIBRARY)
        self.assertEqual(sorted(name for name in functions if (name in ours) == bool(local.fullmatch(name))), [])
        self.assertEqual([name for name in ours if name.startswith("MPI") and f"P{name}" not in ours], [])

    def test_argument_counts_and_widths_are_those_of_mpi_h(self):
        pathlib.Path("header.c").write_text("#include <mpi.h>\n#ifdef OPEN_MPI\n#include <mpi-ext.h>\n#endif\n")
        declared = dict(re.findall(r"\bint (MPIX?_\w+)\s*\(([^)]*)\)", self.succeed(self.mpi.compiler, "-E", "header.c").stdout))
        expanded = self.succeed(self.mpi.compiler, "-E", "-P", "-xc", tools.SOURCE / "tracer/mpi/functions.def").stdout
        ours = [row for row in re.findall(r"(?:FUNCTION|FREQUENT)\((\w+), (\d+), (\w+), ([^,]*),", expanded) if row[0] in declared]
        self.assertGreater(len(ours), 190)
        for name, count, handler, flags in ours:
            parameters = [] if declared[name] == "void" else declared[name].split(",")
            if name != "MPI_Pcontrol":
                self.assertEqual(int(count), len(parameters), name)
            if "IMMEDIATE" in flags or "PERSISTENT" in flags:
                self.assertRegex(parameters[-1], r"MPIO?_Request", name)
            if handler in ("on_send", "on_recv", "on_sendrecv", "on_collective", "on_one_sided"):
                self.assertEqual("WIDE" in flags, "MPI_Count" in declared[name], name)

    def test_nothing_else_is_exported(self):
        self.assertEqual({name for name in exported(mpi.LIBRARY)
                          if not re.match("P?MPIX?_|pthread_|ompt_start_tool$|__gmon_start__$", name)},
                         {"poptrace_region_v1", "__cyg_profile_func_enter", "__cyg_profile_func_exit"})


mpi.for_each_library(globals())
tools.main()
