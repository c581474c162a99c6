"""The manual's recipes on a real Slurm. `make check-slurm` runs this within with-cluster."""
import os
import pathlib
import pty
import re
import subprocess

from support import mpi, tools

tools.ENVIRONMENT.update(PATH=f"{tools.BUILD}:{os.environ['PATH']}", OMPI_MCA_mpi_yield_when_idle="1", OMPI_MCA_pml="ob1",
                         OMPI_MCA_btl="self,vader,tcp", OMPI_MCA_btl_tcp_if_include="lo")


class Slurm(mpi.Case):
    def setUp(self):
        super().setUp()
        self.program = self.mpi.build("process.c")
        self.plugin = "pmix" if self.mpi is mpi.OPEN_MPI else "pmi2"
        self.srun = f"srun --mpi={self.plugin}"

    def batch(self, script, *options, **settings):
        """Gives what the job printed, or all the jobs of an array."""
        pathlib.Path("job.sh").write_text(f"#!/bin/sh\nset -e\n{script}\n")
        done = tools.run("sbatch", "--wait", "--nodes", 2, "--ntasks", 4, *options, "job.sh", **settings)
        printed = "".join(file.read_text() for file in pathlib.Path().glob("slurm-*.out"))
        self.assertEqual(done.returncode, 0, done.stderr + printed)
        return printed

    def assert_on_both_nodes(self, folder):
        self.assert_whole(folder, messages=4)
        self.assertEqual({rank["node"] for rank in self.info(folder)["per_rank"]}, {"one", "two"})

    def test_the_recipe_of_the_manual(self):
        recipe = re.search(r"```\n#SBATCH.*?\n(.*?)```", (tools.SOURCE / "doc/launchers.md").read_text(), re.S)[1]
        printed = self.batch(recipe.replace("./app input", f"{self.program} plain"),
                             env={"SCRATCH": os.getcwd(), "SLURM_MPI_TYPE": self.plugin})
        self.assertNotIn("poptrace:", printed)
        self.assert_on_both_nodes("run512")
        self.assertEqual(self.analyze("run512.poppack")["messages"], 4)

    def test_around_srun_whatever_it_exports(self):
        exports = ["ALL", "NONE", "PATH", "ALL,LD_PRELOAD=libm.so.6"]
        tuning = " ".join(f"{name}={value}" for name, value in tools.ENVIRONMENT.items() if name.startswith("OMPI_"))
        command = f"/usr/bin/env {tuning} {self.program} plain"
        printed = self.batch("\n".join([*(f"poptrace record -o run{i} -- {self.srun} --export={export} {command}"
                                          for i, export in enumerate(exports)),
                                        f"SLURM_EXPORT_ENV=NONE poptrace record -o run4 -- {self.srun} {command}"]))
        self.assertNotIn("poptrace:", printed)
        for i in range(5):
            self.assert_on_both_nodes(f"run{i}")

    def test_export_none_still_exports_nothing_of_the_users(self):
        printed = self.batch("MINE=1 LD_PRELOAD=libm.so.6 poptrace record -- srun --export=NONE --ntasks 2 /usr/bin/env")
        self.assertEqual(re.findall(r"(?m)^(?:MINE|LD_PRELOAD)=.*", printed), [f"LD_PRELOAD={mpi.PRELOAD}"] * 2)

    def test_a_preload_in_the_list_reaches_the_ranks(self):
        printed = self.batch("for list in ALL PATH; do\n"
                             "poptrace record -- srun --export=$list,LD_PRELOAD=libm.so.6 --ntasks 2 /usr/bin/printenv LD_PRELOAD; done")
        self.assertEqual(printed.count(f"{mpi.PRELOAD}:libm.so.6\n"), 4, printed)

    def test_the_applications_own_export_option(self):
        os.mkdir("sub")
        os.symlink("/bin/echo", "sub/shown")
        self.assertIn("--export out.vtk\n", self.batch("poptrace record -- srun -n2 --chdir=sub -o slurm-a.out ./shown --export out.vtk"))

    def test_node_local_folders(self):
        self.batch(f"{self.srun} sh -c 'exec poptrace record -o $(hostname)/run -- {self.program} plain'\n"
                   "poptrace recover one/run two/run")
        self.assert_on_both_nodes("one/run")

    def test_a_job_array_gets_a_folder_for_each_job(self):
        for folder, line in (("within", f"{self.srun} poptrace record -o within --"),
                             ("around", f"poptrace record -o around -- {self.srun}")):
            self.batch(f"{line} {self.program} plain", "--array", "1-4", "--ntasks-per-node", 2)
            for suffix in "", ".2", ".3", ".4":
                self.assert_on_both_nodes(folder + suffix)

    def test_a_time_limit_and_then_recover(self):
        printed = self.batch(f"{self.srun} --time 1 poptrace record -o trace -- {self.program} dying hang || echo killed\n"
                             "poptrace recover trace")
        self.assertRegex(printed, r"(?s)DUE TO TIME LIMIT.*killed.*trace/traces.otf2")
        self.assert_valid_archive("trace/traces.otf2")
        figures = self.analyze("trace")
        self.assertEqual((figures["ranks"], figures["messages"], figures["complete"]), (4, 400, False))

    def test_analysis_on_both_nodes(self):
        self.random("run", 1, 300)
        self.batch(f"{self.srun} --output table poptrace analyze run")
        self.assertEqual(pathlib.Path("table").read_text(), self.poptrace("analyze", "run").stdout)
        self.assertIn("--mpi=pmix", tools.run("srun", "--ntasks", 2, "poptrace", "analyze", "run").stderr)

    def in_terminal(self, typed, *command):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=tools.ENVIRONMENT) as terminal:
            os.close(theirs)
            self.addCleanup(terminal.kill)
            if typed:
                shown = b""
                while b"ready>" not in shown:
                    shown += os.read(ours, 4096)
                os.write(ours, typed.encode())
            self.assertEqual(terminal.wait(tools.TIMEOUT_S), 0, pathlib.Path("log").read_text())

    def test_the_interactive_shell(self):
        self.random("run", 1, 300)
        local = " ".join(self.mpi.launcher(2) + (["-launcher", "fork"] if self.mpi is mpi.MPICH else []))
        pathlib.Path("typed").write_text(f"""set -e
            poptrace analyze run >alone
            echo "$(poptrace analyze run)" >substituted
            poptrace convert --force run -o run.poppack
            poptrace report run -o report.html
            poptrace record --force -o around -- printenv POPTRACE_LAUNCH
            poptrace record --force -o trace -- {local} {self.program} plain </dev/null
            {local} poptrace analyze run >together </dev/null
            {self.srun} --overlap --output nested poptrace analyze run </dev/null
            """)
        table = self.poptrace("analyze", "run").stdout
        for plugin in "none", self.plugin:
            self.in_terminal(". ./typed >log 2>&1; exit\n", "srun", f"--mpi={plugin}", "--ntasks", "2", "--pty",
                             "env", "PS1=ready>", "bash", "--norc")
            self.assertEqual([pathlib.Path(name).read_text() for name in ("alone", "substituted", "together", "nested")], [table] * 4)
            self.assert_whole(messages=2)

    def test_tasks_with_a_terminal_still_work_together(self):
        self.random("run", 1, 300)
        pathlib.Path("job.sh").write_text("poptrace analyze run >>log\ntrue\n")
        self.in_terminal("", *self.srun.split(), "--ntasks", "2", "--pty", "sh", "job.sh")
        self.assertEqual(pathlib.Path("log").read_text(), self.poptrace("analyze", "run").stdout)


mpi.for_each_library(globals())
tools.main()
