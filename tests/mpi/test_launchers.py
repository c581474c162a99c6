"""What real launchers do to variables, how runs are told apart, and why nothing was recorded."""
import os
import pathlib
import shutil
import subprocess

from support import mpi, tools

SLURM_SHELL = {"SLURM_JOB_ID": "7", "SLURM_STEP_ID": "0", "SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "2", "SLURM_PTY_PORT": "1"}


class Case(mpi.Case):
    def setUp(self):
        super().setUp()
        self.program = self.mpi.build("process.c")

    def around(self, *command, **settings):
        return self.poptrace("record", "--force", "-o", "trace", "--", *command, **settings)


class Variables(Case):
    def check(self, *options, shows="", **settings):
        """The ranks are recorded, and have the variables that the user gave them."""
        done = self.around(*self.mpi.launcher(2), *options, "/bin/sh", "-c", f'echo "$MINE,$LD_PRELOAD"; exec {self.program} plain',
                           **settings)
        self.assertEqual(mpi.warnings_in(done), [])
        self.assertEqual(done.stdout.count(shows.replace("OURS", mpi.PRELOAD) + "\n"), 2, done.stdout)
        self.assert_whole(messages=2)

    def test_a_preload_of_the_user(self):
        ways = ([["-x", "LD_PRELOAD=libm.so.6"], ["--mca", "mca_base_env_list", "LD_PRELOAD=libm.so.6"]] if self.mpi is mpi.OPEN_MPI else
                [["-genv", "LD_PRELOAD", "libm.so.6"], ["-env", "LD_PRELOAD", "libm.so.6"], ["-genv", "LD_PRELOAD=libm.so.6"]])
        for options in *ways, ["env", "LD_PRELOAD=libm.so.6"]:
            self.check(*options, shows=",OURS:libm.so.6")

    def test_a_list_of_the_variables_to_pass(self):
        if self.mpi is mpi.MPICH:
            self.check("-genvnone", shows=",OURS")
            self.check("-genvlist", "MINE", shows="a:b,OURS", env={"MINE": "a:b"})
            return
        os.mkdir(".openmpi")
        pathlib.Path(".openmpi/mca-params.conf").write_text("mca_base_env_list = MINE=a:b\n")
        self.check(shows="a:b,OURS", env={"HOME": os.getcwd()})
        self.check("--mca", "mca_base_env_list", "", shows=",OURS")
        self.check("--mca", "mca_param_files", os.path.abspath(".openmpi/mca-params.conf"), shows=",OURS")
        self.check("--mca", "mca_base_env_list", "MINE=c", shows="c,OURS")
        self.check(shows="d,OURS", env={"OMPI_MCA_mca_base_env_list": "MINE=d", "OMPI_MCA_mca_base_env_list_delimiter": "+"})

    def test_the_arguments_of_the_application_stay_as_they_are(self):
        words = ["-x", "LD_PRELOAD=a", "--export=NONE", "-genv", "LD_PRELOAD", "b", "env", "LD_PRELOAD=c", self.mpi.tool("mpirun")]
        self.assertEqual(self.around(*self.mpi.launcher(1), "echo", *words).stdout.split(), words)

    def test_nor_those_of_a_program_that_only_the_ranks_can_find(self):
        os.mkdir("sub")
        shutil.copy("/bin/echo", "sub/shown")
        words = ["in", "-x", "LD_PRELOAD=a", "--mca", "mca_base_env_list", "b=1", "-genv", "LD_PRELOAD", "c"]
        limit = ["-genvnone"] if self.mpi is mpi.MPICH else ["--oversubscribe"]
        done = self.around(*self.mpi.launcher(1), "-wdir", os.path.abspath("sub"), *limit, "./shown", *words)
        self.assertEqual(done.stdout.split(), words)

    def test_a_value_that_is_also_the_name_of_a_program(self):
        os.mkdir("bin")
        shutil.copy("/bin/false", "bin/node")
        settings = {"shows": ",OURS:libm.so.6", "env": {"PATH": f"{os.path.abspath('bin')}:{os.environ['PATH']}"}}
        if self.mpi is mpi.OPEN_MPI:
            self.check("--map-by", "node", "-x", "LD_PRELOAD=libm.so.6", **settings)
        else:
            self.check("-genvlist", "node", "-genv", "LD_PRELOAD", "libm.so.6", **settings)

    def test_a_launcher_in_the_interactive_shell_of_slurm(self):
        with_pmix = {**SLURM_SHELL, "PMIX_RANK": "0"}
        self.script("run", tools.SMALL_RUN)
        for variables in SLURM_SHELL, with_pmix, {**SLURM_SHELL, "PMI_RANK": "0", "PMI_SIZE": "2"}:
            self.assertEqual(self.analyze("run", env=variables)["ranks"], 2)
            self.assertRegex(self.around("printenv", "POPTRACE_LAUNCH", env=variables).stdout, r"^\d+-")

    def test_srun_without_a_process_manager(self):
        self.script("run", tools.SMALL_RUN)
        done = tools.run(tools.POPTRACE, "analyze", "run", env={**SLURM_SHELL, "SLURM_PTY_PORT": None})
        self.assertEqual(done.returncode, 1)
        self.assertIn("--mpi=pmix", done.stderr)


class Identities(Case):
    def claim_of(self, **variables):
        self.succeed("env", f"LD_PRELOAD={mpi.PRELOAD}", self.program, "plain", env={"POPTRACE_DEFER": "1", **variables})
        claim = os.readlink("poptrace-trace/journal/run")
        shutil.rmtree("poptrace-trace")
        return claim

    def test_the_ids_of_intel_mpi_and_flux(self):
        for name in "I_MPI_HYDRA_UUID", *(["FLUX_JOB_ID_PATH"] if self.mpi is mpi.MPICH else []):
            self.assertIn("the-job", self.claim_of(**{name: "the-job"}))

    def test_jobs_that_cannot_be_told_apart_say_so(self):
        command = self.recorded(2, self.program, "dying", "pause", options=["--run-id", "same"], folder="../trace")
        jobs = []
        for folder in "one", "two":
            os.mkdir(folder)
            jobs.append(subprocess.Popen(command, cwd=folder, env=tools.ENVIRONMENT, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
            self.addCleanup(jobs[-1].kill)
            tools.wait_until(lambda: len(os.listdir(folder)) == 2 or jobs[-1].poll() is not None)
        for folder, job in zip(("one", "two"), jobs):
            pathlib.Path(folder, "go").touch()
            self.assertEqual(job.wait(), 0)
        for trace in "trace", "trace.2":
            figures = self.analyze(trace)
            self.assertEqual((figures["complete"], figures["transfer_efficiency"]), (False, None))
            self.assert_warns(figures, "may mix ranks of different runs")

    def test_runs_of_one_rank_cannot_be_mixed(self):
        self.record(1, self.program, "plain", options=["--defer"])
        pathlib.Path("trace/journal/mixed").touch()
        self.assertTrue(self.analyze("trace")["complete"])

    def test_runs_of_one_name_that_follow_each_other_stay_apart(self):
        for _ in range(2):
            self.record(2, self.program, "plain", options=["--defer", "--run-id", "same"])
        shutil.copytree("trace", "mixed", symlinks=True)
        shutil.copy("trace.2/journal/1.journal", "mixed/journal")
        self.assertEqual([self.analyze(trace)["complete"] for trace in ("trace", "trace.2")], [True, True])
        self.assertIn("mixes ranks of different runs", self.poptrace("recover", "mixed").stderr)

    def test_a_claim_that_takes_long_scatters_nothing(self):
        """This is what a slow rank has done of its claim when the others come."""
        os.makedirs("trace/journal")
        pathlib.Path("trace/journal/unwarned").touch()
        self.assertEqual(mpi.warnings_in(self.record(2, self.program, "plain")), [])
        self.assert_whole(messages=2)

    def test_a_folder_called_journal_that_is_somebodys_own(self):
        os.makedirs("trace/journal")
        pathlib.Path("trace/journal/diary").touch()
        self.record(2, self.program, "plain")
        self.assertEqual(os.listdir("trace/journal"), ["diary"])
        self.assert_whole("trace.2", messages=2)

    def test_a_second_recording_in_the_current_folder(self):
        for _ in range(2):
            self.record(2, self.program, "plain", folder=".")
        self.assertEqual(sorted(os.listdir()), ["poptrace-trace.2", "traces", "traces.def", "traces.otf2"])


class Causes(Case):
    def cause(self, *command):
        done = tools.run(tools.POPTRACE, "record", "-o", "trace", "--", *command)
        self.assertEqual(len(mpi.warnings_in(done)), 1, done.stderr)
        self.assertFalse(os.path.exists("trace"))
        return done.stderr

    def test_a_script_that_replaces_the_preload(self):
        pathlib.Path("job.sh").write_text(f"# LD_PRELOAD=old\nexport LD_PRELOAD=libm.so.6\n{self.program} plain\n")
        self.assertIn("line 2 of job.sh replaces or removes LD_PRELOAD", self.cause(*self.mpi.launcher(2), "sh", "job.sh"))

    def test_a_command_that_removes_the_preload(self):
        self.assertIn("the command replaces or removes",
                      self.cause(*self.mpi.launcher(2), "env", "-u", "LD_PRELOAD", self.program, "plain"))

    def test_a_wrapper_that_loses_the_preload(self):
        pathlib.Path("wrapper.c").write_text('#include <stdlib.h>\n#include <unistd.h>\n'
                                             'int main(int c, char **v) { unsetenv("LD_PRELOAD"); return execv(v[1], v + 1); }')
        self.succeed("cc", "wrapper.c", "-o", "wrapper")
        self.assertIn(f"did not reach {self.program}", self.cause(*self.mpi.launcher(2), "./wrapper", self.program, "plain"))

    def test_programs_that_start_no_mpi(self):
        pathlib.Path("empty.c").write_text("int main(void) { return 0; }")
        self.succeed("cc", "-static", "empty.c", "-o", "static")
        self.succeed(self.mpi.compiler, "-Wl,--no-as-needed", "empty.c", "-o", "linked")
        self.assertIn("./static is linked statically", self.cause(*self.mpi.launcher(2), "./static"))
        self.assertIn("loaded the MPI library, but never started MPI", self.cause(*self.mpi.launcher(2), "./linked"))
        self.assertIn("the command failed", self.cause("false"))

    def test_an_unknown_library(self):
        source = mpi.PROGRAMS / "unknown_mpi.c"
        self.succeed("cc", "-shared", "-fPIC", source, "-o", "libmpi_odd.so")
        self.succeed("cc", "-DPROGRAM", source, "./libmpi_odd.so", "-o", "odd")
        self.assertIn("libmpi_odd.so is of an unknown kind", self.cause("./odd"))

    def test_another_output_folder(self):
        self.assertRegex(self.cause("env", "POPTRACE_OUTPUT=other", *self.mpi.launcher(2), self.program, "plain"), "look in .*/other")


mpi.for_each_library(globals())
tools.main()
