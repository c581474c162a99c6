"""The hybrid and device factors, with answers worked out from the definitions. Times are microseconds."""
import pathlib

from support import tools

# Rank 0 has two threads and rank 1 one. Outside MPI they spend 80 and 50, so D = 210.
# Rank 0 works alone for 30 (S = 30). In the region of 50 its threads work for 45 and 25 (L = 20), which leaves 2 x 5.
HYBRID = """ranks 2
0 20 20 enter:$parallel site=loop.c:5; 0 20 22 idle:$fork; 0 67 70 idle:$barrier; 0 70 70 leave:$parallel
0 80 100 MPI_Barrier coll
0.1 0 25 idle:$idle; 0.1 25 25 enter:$parallel site=loop.c:5; 0.1 35 45 idle:$critical; 0.1 60 70 idle:$barrier
0.1 70 70 leave:$parallel; 0.1 70 100 idle:$idle
1 50 100 MPI_Barrier coll"""


def regions(main, worker, serial=0, steps=10):
    """One rank of two threads. Each does the listed tasks of a region of 1000, each followed by an equal wait."""
    lines = ["ranks 1"]
    for step in range(steps):
        start = step * (1000 + serial) + serial
        lines.append(f"0.1 {start - serial} {start} idle:$idle")
        for thread, tasks in ("0", main), ("0.1", worker):
            lines.append(f"{thread} {start} {start} enter:$parallel site=work.c:9")
            for number, length in enumerate(tasks):
                at, until = (start + 1000 * part / len(tasks) for part in (number, number + 1))
                lines += [f"{thread} {at} {at} enter:$task", f"{thread} {at + length} {at + length} leave:$task",
                          f"{thread} {at + length} {until} idle:$barrier"]
            lines.append(f"{thread} {start + 1000} {start + 1000} leave:$parallel")
    return "\n".join(lines)


class Case(tools.Case):
    def assert_figures(self, figures, **expected):
        for key, value in expected.items():
            self.assertAlmostEqual(figures[key], value, places=12, msg=key)


class Hybrid(Case):
    def test_every_factor_in_every_format(self):
        self.script("run", HYBRID)
        self.assert_valid_archive("run/traces.otf2")
        for name in "run.poppack", "run.prv", "again/traces.otf2":
            self.poptrace("convert", "run", "-o", name)
        for trace in "run", "run.poppack", "run.prv", "again":
            self.assert_figures(
                self.analyze(trace), threads=3, parallel_efficiency=150 / 300, mpi_parallel_efficiency=210 / 300, load_balance=70 / 80,
                communication_efficiency=0.8, serialization_efficiency=1, transfer_efficiency=0.8, omp_parallel_efficiency=150 / 210,
                omp_serialization_efficiency=180 / 210, omp_load_balance=160 / 180, omp_scheduling_efficiency=150 / 160,
                useful_total_s=150e-6, useful_max_s=75e-6, useful_avg_s=50e-6)

    def test_the_additive_model(self):
        document = self.document("analyze", "--model", "additive", self.script("run", HYBRID))
        self.assertEqual(document["model"], "additive")
        self.assert_figures(
            document["runs"][0], parallel_efficiency=0.5, mpi_parallel_efficiency=0.7, load_balance=0.9, communication_efficiency=0.8,
            omp_parallel_efficiency=1 - 60 / 300, omp_serialization_efficiency=1 - 30 / 300, omp_load_balance=1 - 20 / 300,
            omp_scheduling_efficiency=1 - 10 / 300)
        self.assert_figures(self.analyze("--model", "additive", self.script("small", tools.SMALL_RUN)), load_balance=0.9,
                            serialization_efficiency=0.8, transfer_efficiency=0.9, communication_efficiency=0.7)

    def test_a_window_cuts_through_a_region(self):
        self.assert_figures(self.analyze("--window", "30us:50us", self.script("run", HYBRID)), omp_serialization_efficiency=1,
                            omp_load_balance=50 / 60, omp_scheduling_efficiency=1)

    def test_the_table_of_regions(self):
        region, = self.analyze(self.script("run", HYBRID))["parallel_regions"]
        self.assertEqual(region["location"], "loop.c:5")
        self.assert_figures(region, visits=1, efficiency=0.7, load_balance=0.8, scheduling_efficiency=70 / 80)

    def test_ranks_and_threads_share_a_table(self):
        text = self.poptrace("analyze", self.script("pure", tools.SMALL_RUN), self.script("threads", regions([900], [450]))).stdout
        self.assertRegex(text, r"Ranks x threads +2 +1x2\n")
        self.assertRegex(text, r"OpenMP load balance +100.0% +77.5%")

    def test_phases_cover_all_threads(self):
        phases = self.document("clusters", self.script("run", regions([900], [450])))["runs"][0]["clusters"]
        self.assertEqual([(phase["bursts"], round(phase["load_balance"], 6)) for phase in phases], [(20, 0.75)])

    def test_findings(self):
        for kind, script, saving, place in (("serial_section", regions([1000], [1000], serial=400), 2000, "work.c:9"),
                                            ("uneven_loop", regions([1000], [400]), 3000, "work.c:9"),
                                            ("fine_tasks", regions([6] * 100, [6] * 100), 4000, "work.c:9"),
                                            ("thread_overhead", regions([400] * 2, [400] * 2), 2000, "work.c:9")):
            finding, = self.analyze(self.script(kind, script))["findings"]
            self.assertEqual((finding["kind"], round(1e6 * finding["saving_s"], 1)), (kind, saving))
            self.assertIn(place, finding["location"])
        self.assertEqual(self.analyze(self.script("healthy", regions([995], [990])))["findings"], [])


class Devices(Case):
    def setUp(self):
        super().setUp()
        # Device 0 has kernels for 40 and copies beside them for 15. Device 1 has 20 and 40.
        self.succeed(tools.BUILD / "tests/streams", "run", input="CUDA[0:1] 10-30 50-60\nCUDA[1:1] 0~40 40-60\nCUDA[0:2] 20-40 55~75\n")

    def test_every_factor_in_every_format(self):
        for name in "run.poppack", "run.prv", "again/traces.otf2":
            self.poptrace("convert", "run", "-o", name)
        for trace in "run", "run.poppack", "run.prv", "again":
            self.assert_figures(self.analyze(trace), devices=2, device_parallel_efficiency=0.3, device_load_balance=30 / 40,
                                device_communication_efficiency=40 / 60, device_orchestration_efficiency=0.6)
        self.assertRegex(self.poptrace("analyze", "run").stdout, r"\n  Device load balance +75.0%")

    def test_a_window_and_the_additive_model(self):
        self.assert_figures(self.analyze("--window", "35us:55us", "run"), device_load_balance=12.5 / 15, device_orchestration_efficiency=1)
        self.assert_figures(self.analyze("--model", "additive", "run"), device_load_balance=0.9, device_communication_efficiency=0.8)

    def test_a_damaged_stream_withholds_them(self):
        pathlib.Path("run/traces/2.evt").unlink()
        figures = self.analyze("run")
        self.assertEqual((figures["complete"], figures["device_load_balance"]), (False, None))


tools.main()
