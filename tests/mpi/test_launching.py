"""The ways in which people start a recording, and what else may live in the process."""
import os
import pathlib

from support import mpi, tools


class Launching(mpi.Case):
    def setUp(self):
        super().setUp()
        self.program = self.mpi.build("process.c")

    def around(self, *command, options=(), **settings):
        return tools.run(tools.POPTRACE, "record", "-o", "trace", *options, "--", *command, **settings)

    def test_around_the_launcher(self):
        done = self.around(*self.mpi.launcher(2), self.program, "plain")
        self.assertEqual((done.returncode, sorted(done.stdout.splitlines()), done.stderr), (0, ["rank 0: got 1", "rank 1: got 0"], ""))
        self.assert_whole(messages=2)
        self.assertEqual({rank["node"] for rank in self.info("trace")["per_rank"]}, {os.uname().nodename})
        self.assertRegex(self.info("trace")["per_rank"][1]["binding"], r"^\d+")

    def test_scalasca_finds_the_program(self):
        self.record(2, self.program, "plain")
        self.assert_scalasca_opens("trace/traces.otf2", self.program)
        self.poptrace("convert", "trace", "-o", "copy.otf2")
        self.assert_scalasca_opens("copy.otf2", self.program)

    def test_preloaded_by_hand_into_a_shell_script_with_bind_now(self):
        pathlib.Path("job.sh").write_text(f"echo start | cat\n{self.program} plain\n")
        done = self.succeed(*self.mpi.launcher(2), "env", f"LD_PRELOAD={mpi.PRELOAD}", "LD_BIND_NOW=1", "POPTRACE_OUTPUT=trace",
                            "sh", "job.sh")
        self.assertEqual((done.stdout.count("start"), done.stderr), (2, ""))
        self.assert_whole(messages=2)

    def test_fork_system_and_popen(self):
        self.record_unharmed(2, self.program, "children")
        self.assert_whole(messages=4)

    def test_calls_from_within_finalize(self):
        self.record_unharmed(2, self.program, "callback")
        self.assert_whole(messages=2)

    def test_a_second_tool_before_or_behind(self):
        tool, program = self.mpi.build("other_tool.c", "-shared", "-fPIC"), self.mpi.build("volume.c")
        for folder, order in ("behind", f"{mpi.PRELOAD}:{tool}"), ("before", f"{tool}:{mpi.PRELOAD}"):
            done = self.succeed(*self.mpi.launcher(2), "env", f"LD_PRELOAD={order}", f"POPTRACE_OUTPUT={folder}", program, "computing")
            self.assertEqual(done.stdout.count("the other tool saw 20 barriers"), 2)
            self.assertEqual(self.calls(folder), {"MPI_Init_thread": 2, "MPI_Barrier": 40, "MPI_Finalize": 2})

    def test_only_some_ranks_recorded(self):
        done = self.succeed(*self.recorded(2, self.program, "plain"), ":", "-n", 1, self.program, "plain")
        self.assertEqual(sorted(done.stdout.splitlines()), ["rank 0: got 2", "rank 1: got 0", "rank 2: got 1"])
        figures = self.analyze("trace")
        self.assertFalse(figures["complete"])
        self.assert_warns(figures, "2 of the 3 ranks")

    def test_an_older_run_with_fewer_ranks_stays(self):
        for options in (), ("--defer",):
            folder = f"trace{len(options)}"
            self.record(2, self.program, "plain", options=options, folder=folder)
            done = self.record(3, self.program, "plain", folder=folder)
            self.assertEqual(len(mpi.warnings_in(done)), 1)
            self.assertIn(f"{folder}.2", done.stderr)
            self.assertEqual(self.analyze(folder)["messages"], 2)
            self.assert_whole(f"{folder}.2", messages=3)

    def test_force_replaces_the_trace_alone(self):
        self.record(3, self.program, "plain")
        pathlib.Path("trace/notes").touch()
        self.assertEqual(self.around(*self.mpi.launcher(2), self.program, "plain", options=["--force"]).stderr, "")
        os.remove("trace/notes")
        self.assert_whole(messages=2)

    def test_two_launches_under_one_record(self):
        launch = " ".join([*self.mpi.launcher(2), self.program, "plain"])
        self.assertEqual(self.around("sh", "-c", f"{launch} && {launch}").returncode, 0)
        self.assert_whole("trace", messages=2)
        self.assert_whole("trace.2", messages=2)

    def test_spawn(self):
        bare = tools.run(*self.mpi.launcher(2), self.program, "spawn")
        if bare.returncode:
            self.skipTest("the library cannot spawn here")
        done = self.around(*self.mpi.launcher(2), self.program, "spawn")
        self.assertEqual((done.returncode, sorted(done.stdout.splitlines())), (0, sorted(bare.stdout.splitlines())))
        self.assertEqual(sorted(self.analyze(folder)["ranks"] for folder in ("trace", "trace.2")), [1, 2])
        self.assert_warns(self.assert_whole(messages=2), "outside MPI_COMM_WORLD")

    def test_a_rank_that_exits_with_an_error(self):
        self.assertEqual(self.record_unharmed(2, self.program, "failing").returncode, 3)
        self.assert_whole(messages=2)
        self.assertEqual(self.around(*self.mpi.launcher(2), self.program, "failing").returncode, 3)

    def test_a_program_without_mpi(self):
        for done, cause in ((self.around("sh", "-c", "echo hello; exit 4"), "the command failed, and no process was seen to start MPI"),
                            (tools.run(*self.recorded(2, "echo", "hello")), "never started MPI")):
            self.assertIn("hello", done.stdout)
            self.assertEqual(len(mpi.warnings_in(done)), 1, done.stderr)
            self.assertIn(cause, done.stderr)
            self.assertFalse(os.path.exists("trace"))
        os.mkdir("mine")
        self.record(1, "true", folder="mine")
        self.assertTrue(os.path.isdir("mine"))
        self.assertEqual(self.around("sh", "-c", "exit 4").returncode, 4)
        self.assertEqual(self.around("no-such-program").returncode, 127)

    def test_an_unknown_library_is_passed_through(self):
        source = mpi.PROGRAMS / "unknown_mpi.c"
        self.succeed("cc", "-shared", "-fPIC", source, "-o", "libmpi_odd.so")
        self.succeed("cc", "-DPROGRAM", source, "./libmpi_odd.so", "-o", "odd")
        done = self.succeed("./odd", env={"LD_PRELOAD": mpi.PRELOAD})
        self.assertEqual((done.stdout, len(mpi.warnings_in(done))), ("21\n", 1))

    def test_wrong_options_start_nothing(self):
        self.refuse(["record", "--max-size", "much", "--", "echo", "ran"], "--max-size", "much", status=2)
        self.refuse(["record", "-o", "trace"], "needs a command", status=2)


mpi.for_each_library(globals())
tools.main()
