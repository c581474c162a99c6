"""An installed poptrace stands alone, wherever its prefix is moved, and can be removed again."""
import os
import pathlib
import re
import shutil

from support import mpi, tools

REGIONS = '#include <mpi.h>\n#include <poptrace.h>\nint main(void) { MPI_Init(0, 0); poptrace_begin("solver"); ' \
          'MPI_Barrier(MPI_COMM_WORLD); poptrace_end("solver"); return MPI_Finalize(); }\n'


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in pathlib.Path(folder).rglob("*") if path.is_symlink() or path.is_file())


class Installed(mpi.Case):
    mpi = mpi.OPEN_MPI if mpi.OPEN_MPI.compiler else mpi.MPICH

    def make(self, goal):
        self.succeed("make", "-s", "-C", tools.BUILD, goal, f"DESTDIR={os.getcwd()}/stage", env={"MAKEFLAGS": ""})

    def install_and_move(self):
        self.make("install")
        prefix = re.search(r"^prefix = (.*)", (tools.BUILD / "Makefile").read_text(), re.M)[1]
        return pathlib.Path(shutil.move(f"stage{prefix}", "moved")).resolve()

    def test_it_records_analyzes_and_reports_without_the_build(self):
        prefix = self.install_and_move()
        # Where namespaces allow it, empty folders cover the source and the build.
        cover = f'mount -t tmpfs none "{tools.BUILD}" && mount -t tmpfs none "{tools.SOURCE}" && exec "$@"'
        hidden = ["unshare", "-rm", "sh", "-c", cover, "sh"]
        hidden = hidden if tools.run(*hidden, "true").returncode == 0 else []
        flags = self.succeed("pkg-config", "--cflags", "--libs", next(prefix.rglob("poptrace.pc"))).stdout.split()
        pathlib.Path("app.c").write_text(REGIONS)
        self.succeed(*hidden, self.mpi.compiler, "app.c", *flags, "-o", "app")
        poptrace = prefix / "bin/poptrace"
        self.succeed(*hidden, poptrace, "record", "--counters", "flops", "-o", "run", "--", *self.mpi.launcher(2), "./app")
        table = self.succeed(*hidden, *self.mpi.launcher(2), poptrace, "analyze", "--region", "solver", "run").stdout
        self.assertEqual(table.count("Load balance"), 1)
        self.succeed(*hidden, poptrace, "report", "run", "-o", "report.html")
        self.assertIn("MPI_Barrier", pathlib.Path("report.html").read_text())

    def test_the_module_file_points_into_the_moved_prefix(self):
        prefix = self.install_and_move()
        module = next(prefix.glob("share/modulefiles/poptrace/*"))
        ways = dict(re.findall(r"prepend-path (\w+) \[file normalize \$here/(.*)\]", module.read_text()))
        for variable, file in (("PATH", "poptrace"), ("MANPATH", "man1/poptrace-analyze.1"), ("CPATH", "poptrace.f90"),
                               ("PKG_CONFIG_PATH", "poptrace.pc")):
            self.assertTrue((module.parent / ways[variable] / file).exists(), variable)

    def test_uninstall_removes_all_that_was_installed(self):
        self.make("install")
        installed = "\n".join(files_in("stage"))
        for file in "poptrace.h", "completions/poptrace", "presets.formulas", "poptrace-record.1", "tutorial.md":
            self.assertIn(file, installed)
        self.make("uninstall")
        self.assertEqual(files_in("stage"), [])


tools.main()
