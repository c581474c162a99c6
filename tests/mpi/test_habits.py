"""What threaded programs lawfully do goes on working when they are recorded."""
import os

from support import mpi, tools

SOURCE = mpi.PROGRAMS / "habits.c"


class Habits(tools.Case):
    def setUp(self):
        super().setUp()
        self.succeed("cc", "-pthread", SOURCE, "-o", "pruner", "-ldl")

    def recorded(self, *command, options=(), **settings):
        return self.poptrace("record", "-o", "trace", *options, "--", *command, **settings).stdout

    def check(self, habit, *options):
        self.assertEqual(self.recorded("./pruner", habit, options=options), self.succeed("./pruner", habit).stdout)

    def plugin(self):
        self.succeed("cc", "-pthread", "-shared", "-fPIC", "-DPLUGIN", SOURCE, "-o", "plugin.so")
        return "./plugin.so"

    def test_main_ends_before_its_threads(self):
        self.check("main_exits")
        self.assertEqual(self.analyze("trace")["threads"], 2)

    def test_a_constructor_waits_for_a_thread(self):
        self.plugin()
        self.check("plugin")

    def test_a_small_stack(self):
        self.check("small_stack")

    def test_all_descriptors_are_closed_and_used_again(self):
        self.check("closes")
        self.assertEqual(os.path.getsize("result"), 0)

    def test_counters_leave_the_descriptors_to_the_program(self):
        self.succeed("cc", *tools.SANITIZER_FLAGS, "-pthread", mpi.PROGRAMS / "descriptors.c", "-o", "program")
        done = self.succeed("sh", "-c", 'ulimit -n 128; exec "$@"', "sh", tools.POPTRACE, "record", "-o", "trace",
                            "--counters", "perf::TASK-CLOCK", "--", "./program")
        self.assertEqual(done.stdout, "96\n")
        if "perf::TASK-CLOCK" in self.info("trace")["counters"]:
            self.assert_warns(self.analyze("trace"), "some threads have no counters", "ulimit -n")

    def test_a_robust_mutex_that_cannot_be_recovered(self):
        self.check("robust")

    def test_a_lock_is_no_cancellation_point(self):
        self.check("cancels", "--counters", "perf::TASK-CLOCK")

    def test_a_signal_arrives_once(self):
        for habit in "signals_group", "signals_parent":
            self.assertEqual(self.recorded("./pruner", habit, start_new_session=True), "1\ndone\n", habit)

    def test_the_address_sanitizer(self):
        if tools.run("gcc", "-fsanitize=address", SOURCE, "-o", "sanitized").returncode or \
                tools.run("./sanitized", env={"ASAN_OPTIONS": "detect_leaks=0"}).returncode:
            self.skipTest("gcc's AddressSanitizer does not work here")
        self.assertEqual(self.recorded("./sanitized", env={"ASAN_OPTIONS": "detect_leaks=0"}), "done\n")

    def test_an_openmp_tool_of_the_programs_own(self):
        if not (tools.BUILD / "gomp/libgomp.so.1").exists():
            self.skipTest("built without libomp")
        self.succeed("gcc", "-fopenmp", mpi.PROGRAMS / "openmp.c", "-Wl,--no-as-needed", self.plugin(), "-o", "program")
        self.assertIn("own tool", self.recorded("./program", 0, options=["--openmp"], env={"OMP_WAIT_POLICY": "passive"}))

    def test_a_mistyped_command_costs_no_trace(self):
        self.check("small_stack")
        self.assertEqual(tools.run(tools.POPTRACE, "record", "--force", "-o", "trace", "--", "./typo").returncode, 127)
        self.assertTrue(self.analyze("trace")["complete"])


tools.main()
