"""Bounds on size and time, counters, regions and clocks."""
import pathlib
import re
import shutil
import struct

from support import mpi, tools


def shift_wall_clock(path, offset_ns, drift):
    """Rewrites a journal's anchors as a node with that wall clock would have set them."""
    data = bytearray(path.read_bytes())
    places, at = [40, 64], 512
    while at < len(data):
        kind, _, size, _ = struct.unpack_from("<4I", data, at)
        places += [at + 16] if kind == 3 else []
        at += 16 + (size + 7) // 8 * 8
    start_ns = struct.unpack_from("<Qqq", data, places[2])[1]
    for at in places:
        ticks, monotonic_ns, wall_ns = struct.unpack_from("<Qqq", data, at)
        gain_ns = round(drift * (monotonic_ns - start_ns))
        struct.pack_into("<Qqq", data, at, ticks, monotonic_ns + gain_ns, wall_ns + offset_ns + gain_ns)
    path.write_bytes(data)


class Options(mpi.Case):
    def volume(self, *words, options=(), ranks=2, folder="trace"):
        return self.record(ranks, self.mpi.build("volume.c"), *words, options=options, folder=folder)

    def test_max_size_keeps_totals_of_the_whole_run(self):
        done = self.volume("late_imbalance", 50000, options=["--max-size", "1MB"])
        slept_s = int(re.search(r"microseconds (\d+)", done.stdout)[1]) / 1e6
        self.assertLessEqual(sum(file.stat().st_size for file in pathlib.Path("trace").rglob("*.*")), 1e6)
        figures = self.analyze("trace")
        self.assert_warns(figures, "cover the whole run", "cover its first")
        self.assertGreater(figures["runtime_s"], slept_s)
        self.assertGreater(figures["useful_max_s"], slept_s)
        self.assertLess(figures["useful_total_s"] - figures["useful_max_s"], figures["runtime_s"] - slept_s)
        self.assertLess(figures["replayed_s"], figures["runtime_s"] - slept_s)
        self.volume("late_imbalance", 50000, folder="whole")
        self.assertEqual({phase["computation_scalability"] for phase in self.document("clusters", "whole", "trace")["runs"][1]["clusters"]}
                         | {change["phase"] for change in self.document("compare", "whole", "trace")["changes"]}, {None})

    def test_start_and_duration(self):
        self.volume("slow", 150, options=["--start", "400ms", "--duration", "500ms"])
        figures = self.assert_whole()
        self.assertLessEqual(figures["runtime_s"], 0.501)
        self.assertTrue(0 < figures["messages"] <= 102, figures["messages"])
        self.assertGreaterEqual(figures["window_start_s"], 0.4)

    def test_pcontrol_switches_off_and_on(self):
        self.volume("switched")
        self.assert_whole(messages=40)

    def test_polling_collapses(self):
        """One rank, untuned: a rank that yields its core in each poll leaves gaps that are no part of the wait."""
        self.succeed(*self.mpi.launcher(1, tuned=False), tools.POPTRACE, "record", "-o", "trace", "--",
                     self.mpi.build("volume.c"), "polling", 3000000)
        info = self.info("trace")
        self.assertGreater(info["mpi_calls"], 3000000)
        self.assertGreater(info["mpi_calls"], 1000 * info["call_records"])
        self.assertGreater(self.assert_whole(messages=1)["poll_gaps_s"], 0)

    def test_memory_is_bounded_and_flushes_are_recorded(self):
        bare = self.succeed(*self.mpi.launcher(1), self.mpi.build("volume.c"), "hungry", 1000000)
        recorded = self.volume("hungry", 1000000, ranks=1)
        self.assertLess(int(recorded.stdout.split()[-1]) - int(bare.stdout.split()[-1]), 32 << 10)
        self.assertGreater(self.analyze("trace")["flush_s"], 0)
        info = self.info("trace")
        self.assertGreater(info["growth_bytes_per_rank_s"] * info["duration_s"], 0.99 * info["size_bytes"])

    def test_malloc_places_large_blocks_as_in_an_unrecorded_run(self):
        for requests in 0, 20000:
            self.record_unharmed(1, self.mpi.build("volume.c"), "placing", requests, options=["--force"])

    def test_papi_counts_and_a_missing_event_is_one_warning(self):
        done = self.volume("computing", options=["--counters", "perf::TASK-CLOCK,NO_SUCH_EVENT"])
        self.assertEqual(len(mpi.warnings_in(done)), 1, done.stderr)
        if "perf::TASK-CLOCK" not in self.info("trace")["counters"]:
            self.skipTest(done.stderr)
        self.assertIn("NO_SUCH_EVENT", done.stderr)
        cpu_ns, _, task_ns = map(int, re.findall(r"UINT64; (\d+)\)", self.events(0, "METRIC")[-1]))
        self.assertGreater(cpu_ns, 1e6)
        self.assertAlmostEqual(task_ns / cpu_ns, 1, delta=0.5)

    def test_hardware_counters_where_there_are_any(self):
        self.assertEqual(self.volume("computing").stderr, "")
        figures = self.analyze("trace")
        if figures["ipc"] is None:
            self.assertIn("no counters of instructions and cycles: ", figures["unavailable"]["ipc"])
        else:
            self.assertTrue(0.01 < figures["ipc"] < 10)

    def test_cpu_time_tells_a_sleeping_rank(self):
        self.volume("computing")
        figures = self.assert_whole()
        self.assert_warns(figures, "off the core")
        self.assertLess(figures["uncounted_s"], figures["useful_total_s"] / 2)

    def test_regions_by_api_and_pcontrol(self):
        self.record_unharmed(2, self.mpi.build("volume.c"), "regions", options=["--pcontrol", "regions"])
        even, uneven = (self.analyze("--region", name, "trace") for name in ("even", "uneven"))
        self.assertGreaterEqual(even["useful_avg_s"], 0.15)
        self.assertGreaterEqual(uneven["useful_max_s"], 0.3)
        self.assertLess(uneven["load_balance"], 0.6)
        self.assertLess(even["useful_total_s"] + uneven["useful_total_s"], self.analyze("trace")["useful_total_s"])

    def test_instrumented_functions_are_filtered(self):
        program = self.mpi.build("volume.c", "-finstrument-functions")
        self.record_unharmed(2, program, "regions", options=["--functions", "pause_*,!*evenly"])
        self.assertEqual({region["name"]: region["count"] for region in self.info("trace")["regions"]}, {"even": 6, "pause_on_one": 6})

    def test_monotonic_clocks_that_differ(self):
        shifted = ["unshare", "--map-root-user", "--time", "--monotonic", "1000"]
        shifted = next((way for way in (shifted[:1] + shifted[2:], shifted) if not tools.run(*way, "true").returncode), None)
        if not shifted:
            self.skipTest("there are no time namespaces here")
        command = self.recorded(1, self.mpi.build("volume.c"), "slow", 50, options=["--run-id", "one"])
        own = command[command.index(tools.POPTRACE):]
        self.succeed(*command, ":", "-n", 1, *shifted, *own)
        figures = self.assert_whole(messages=100)
        self.assertLess(self.info("trace")["duration_s"], 200)
        self.assertFalse([line for line in figures["warnings"] if "clocks" in line])

    def test_wall_clocks_that_differ_and_drift(self):
        self.volume("slow", 100, options=["--defer"], ranks=3)
        shutil.copytree("trace", "skewed", symlinks=True)
        shift_wall_clock(pathlib.Path("skewed/journal/1.journal"), 5000000, 50e-6)
        shift_wall_clock(pathlib.Path("skewed/journal/2.journal"), -5000000, -50e-6)
        true, skewed = self.analyze("trace"), self.analyze("skewed")
        self.assert_warns(skewed, "clocks disagreed", "repaired")
        for key in "parallel_efficiency", "load_balance", "serialization_efficiency", "transfer_efficiency":
            self.assertAlmostEqual(skewed[key], true[key], delta=0.005, msg=key)
        self.poptrace("convert", "skewed", "-o", "skewed.prv")
        messages = [line.split(":") for line in pathlib.Path("skewed.prv").read_text().splitlines() if line.startswith("3:")]
        self.assertEqual((len(messages), [fields for fields in messages if int(fields[5]) > int(fields[12])]), (300, []))


mpi.for_each_library(globals())
tools.main()
