"""Recording memory, and energy from a stand-in for sysfs."""
import os
import pathlib

from support import mpi, tools


def files(folder, **contents):
    pathlib.Path(folder).mkdir(parents=True)
    for name, text in contents.items():
        pathlib.Path(folder, name).write_text(f"{text}\n")


class Node(mpi.Case):
    def run_node(self, *arguments, options=()):
        self.record(1, self.mpi.build("node.c"), *arguments, options=options, env={"POPTRACE_SYSFS": os.path.abspath("sys")})
        return self.analyze("trace")

    def test_the_working_set(self):
        figures = self.run_node(3, options=["--working-set", "500ms"])
        self.assertAlmostEqual(figures["working_set_bytes"] / 2 ** 20, 50, delta=5)
        self.assertGreater(figures["resident_bytes"], 200 << 20)
        largest = figures["allocations"][0]
        self.assertEqual(largest["use"], "partly hot")
        self.assertAlmostEqual(largest["touched_share"], 0.25, delta=0.025)
        self.assertIsNone(figures["energy_j"])

    def test_powercap_counters_that_wrap(self):
        for zone, name in ("0", "package-0"), ("0:0", "core"), ("0:1", "dram"):
            files(f"sys/class/powercap/intel-rapl:{zone}", name=name, energy_uj=0, max_energy_range_uj=4000000)
        figures = self.run_node(0, *(f"sys/class/powercap/intel-rapl:{zone}/energy_uj" for zone in ("0", "0:0", "0:1")))
        self.assertAlmostEqual(figures["package_energy_j"], 12)
        self.assertAlmostEqual(figures["energy_j"], 24)

    def test_hwmon_power(self):
        files("sys/class/hwmon/hwmon0", power1_input=40000000, power1_label="CPU Power Socket 0", power2_input=9000000, power2_label="fan")
        self.assertAlmostEqual(self.run_node(1)["power_w"], 40, delta=0.5)

    def test_a_named_set_of_counters(self):
        files("own", **{"any.formulas": "flops events = NO_SUCH_EVENT\nflops events = perf::TASK-CLOCK\nflop = 2 * perf::TASK-CLOCK"})
        done = self.record(1, self.mpi.build(tools.SOURCE / "examples/imbalance.c", "-O2"), options=["--counters", "flops"],
                           env={"POPTRACE_FORMULAS": os.path.abspath("own")})
        if "PAPI" in done.stderr or "no formula file" in done.stderr:
            self.skipTest(done.stderr)
        self.assertIn("perf::TASK-CLOCK", self.info("trace")["counters"])
        self.assertGreater(self.analyze("trace", env={"POPTRACE_FORMULAS": "own"})["flop"], 0)


tools.main()
