"""Recording OpenMP and POSIX threads. The programs sleep through their work, so they need no idle cores."""
import os
import shutil
import unittest

from support import mpi, tools

PASSIVE = {"OMP_WAIT_POLICY": "passive", "KMP_BLOCKTIME": "0", "EXAMPLE_SLEEPS": "1"}


@unittest.skipUnless((tools.BUILD / "gomp/libgomp.so.1").exists(), "built without libomp")
class OpenMp(mpi.Case):
    def compile(self, compiler, source=mpi.PROGRAMS / "openmp.c"):
        if not shutil.which(compiler):
            self.skipTest(f"there is no {compiler}")
        self.succeed(compiler, "-g", "-fopenmp", source, "-o", "program")
        return "./program"

    def check_constructs(self, compiler, *options):
        done = tools.run(tools.POPTRACE, "record", "-o", "trace", *options, "--", self.compile(compiler), 3, env=PASSIVE)
        self.assertEqual((done.returncode, done.stdout, done.stderr), (3, "19\n", ""))
        self.assert_valid_archive("trace/traces.otf2")
        figures = self.analyze("trace")
        self.assertEqual((figures["complete"], figures["threads"]), (True, 4))
        regions = sorted(figures["parallel_regions"], key=lambda region: int(region["location"].split(":")[-1][:-1]))
        self.assertEqual([region["location"].split(" (openmp.c")[0] for region in regions], ["tasks", "locks", "nested"])
        self.assertGreaterEqual(regions[0]["tasks"], 12)
        # Only one thread at a time holds the lock, and one of four has no part in that region.
        self.assertLess(regions[1]["efficiency"], 0.4)
        self.assertGreater(figures["useful_total_s"], 21 * 0.02)
        kinds = {line.split()[0] for line in self.succeed("otf2-print", "trace/traces.otf2").stdout.splitlines()
                 if line.startswith("THREAD")}
        self.assertLessEqual({"THREAD_FORK", "THREAD_JOIN", "THREAD_TEAM_BEGIN", "THREAD_TASK_SWITCH", "THREAD_TASK_COMPLETE"}, kinds)
        return figures

    def test_clang_without_mpi(self):
        self.check_constructs("clang")

    def test_gcc_on_libomp(self):
        self.assertIn("in place of GCC's", " ".join(self.check_constructs("gcc", "--openmp")["notes"]))

    def test_untied_tasks_of_gcc_do_not_hang_on_libomp(self):
        program = self.compile("gcc", mpi.PROGRAMS / "tasks.c")
        done = self.poptrace("record", "--openmp", "-o", "trace", "--", "timeout", 60, program, env=PASSIVE)
        self.assertEqual((done.stdout, done.stderr), ("5120\n", ""))
        self.assertEqual(self.analyze("trace")["parallel_regions"][0]["tasks"], 40 * 254)

    def test_a_symbol_that_libomp_lacks_keeps_libgomp(self):
        with open("offload.c", "w") as source:
            source.write("#include <stdio.h>\nint acc_get_num_devices(int);\n"
                         "int main(void) { return !printf(\"%d\", acc_get_num_devices(2)); }")
        done = self.poptrace("record", "--openmp", "--", self.compile("gcc", "offload.c"))
        self.assertEqual(done.stdout, "1")
        self.assertRegex(done.stderr, "--openmp has no effect.*lacks.*(acc_get_num_devices|OACC)")

    def hybrid(self, ranks, threads, fault, *options, folder="trace", **variables):
        program = self.mpi.build(tools.SOURCE / "examples/threads.c", "-O2", "-fopenmp", base="gcc")
        self.record(ranks, program, fault, 0.5 if fault == "serial" else 4, 4, 200, options=options, folder=folder,
                    env={**PASSIVE, "OMP_NUM_THREADS": str(threads), **variables})
        return folder

    def test_planted_faults_lower_their_factors(self):
        factors = ["omp_serialization_efficiency", "omp_load_balance", "omp_scheduling_efficiency"]
        for fault, factor in ("serial", factors[0]), ("uneven", factors[1]):
            figures = self.analyze(self.hybrid(2, 2, fault, "--openmp", folder=fault))
            self.assertEqual((figures["threads"], min(factors, key=figures.get)), (4, factor))
            self.assertLess(figures[factor], 0.8)

    def test_three_layouts_in_one_table(self):
        runs = [self.hybrid(ranks, 4 // ranks, "serial", "--openmp", folder=f"run{ranks}") for ranks in (4, 2, 1)]
        self.assertRegex(self.poptrace("analyze", *runs).stdout, r"Ranks x threads +4x1 +2x2 +1x4\n")

    def test_counters_on_every_thread(self):
        self.hybrid(1, 2, "uneven", "--openmp", "--counters", "perf::TASK-CLOCK")
        for location in 0, 1 << 32:
            self.assertTrue(any("poptrace:cpu_time_ns" in line for line in self.events(location, "METRIC")))

    def test_unobserved_threads_are_named(self):
        program = self.mpi.build(tools.SOURCE / "examples/threads.c", "-O2", "-fopenmp", base="gcc")
        self.record(1, program, "tasks", 50, 10, 200, env={"OMP_NUM_THREADS": "8"})
        figures = self.analyze("trace")
        self.assertIsNone(figures["omp_parallel_efficiency"])
        self.assert_warns(figures, "describe MPI alone", "--openmp")


class Posix(mpi.Case):
    def check(self):
        self.assert_valid_archive("trace/traces.otf2")
        figures = self.analyze("trace")
        self.assertEqual((figures["complete"], figures["threads"]), (True, 4))
        # Three naps, one after another, while the other threads wait.
        self.assertGreater(figures["useful_total_s"], 0.29)
        self.assertLess(figures["useful_total_s"], 1.6 * figures["runtime_s"])
        for name in "pthread_join", "pthread_mutex_lock", "pthread_cond_wait":
            self.assertRegex(self.succeed("otf2-print", "trace/traces.otf2").stdout, f'ENTER.*"{name}"')

    def test_waits_are_not_useful(self):
        self.record_unharmed(1, self.mpi.build("posix.c"))
        self.check()

    def test_without_mpi(self):
        self.succeed("cc", "-pthread", "-DALONE", mpi.PROGRAMS / "posix.c", "-o", "program")
        self.assertEqual(self.poptrace("record", "-o", "trace", "--", "./program").stdout, "1 1\n")
        self.check()
        self.poptrace("record", "-o", "script", "--", "sh", "-c", "./program; true")
        self.assertFalse(os.path.exists("script"))

    def test_they_can_be_left_alone(self):
        self.record_unharmed(1, self.mpi.build("posix.c"), options=["--no-threads"])
        self.assertEqual(self.analyze("trace")["threads"], 1)


tools.main()
