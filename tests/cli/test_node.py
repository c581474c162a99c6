"""Figures from counters and sensors, on synthetic traces of one millisecond."""
import os
import pathlib
import shutil

from support import tools

PACKAGE, DRAM, RESIDENT, WORKING_SET = 0, 1, 4, 5


class Case(tools.Case):
    def counted(self, name, more="", instructions=1000, **counters):
        settings = " ".join(f"@{key.replace('__', '.')}={value}" for key, value in counters.items())
        return self.script(name, f"ranks 1; node 0 a; 0 1000 1000 end ins={instructions} cyc=1000 {settings}; {more}")

    def assert_figures(self, figures, **expected):
        for key, value in expected.items():
            self.assertAlmostEqual(figures[key] / value, 1, places=9, msg=key)


class Formulas(Case):
    def test_each_processor(self):
        self.assert_figures(self.analyze(self.counted(
            "skylake", FP_ARITH_INST_RETIRED__SCALAR_DOUBLE=10, FP_ARITH_INST_RETIRED__128B_PACKED_DOUBLE=20,
            FP_ARITH_INST_RETIRED__256B_PACKED_DOUBLE=30, FP_ARITH_INST_RETIRED__512B_PACKED_DOUBLE=40, UOPS_RETIRED__RETIRE_SLOTS=2000,
            IDQ_UOPS_NOT_DELIVERED__CORE=400, UOPS_ISSUED__ANY=2100, INT_MISC__RECOVERY_CYCLES=25)),
            flop=490, flop_per_s=490e3, vectorization_ratio=0.9, retiring=0.5, front_end_bound=0.1, bad_speculation=0.05,
            back_end_bound=0.35)
        self.assert_figures(self.analyze(self.counted(
            "arm", VFP_SPEC=30, ASE_SPEC=10, STALL_FRONTEND=100, STALL_BACKEND=300, INST_SPEC=1100, INST_RETIRED=1000)),
            flop=50, vectorization_ratio=0.25, retiring=0.5)
        self.assert_figures(self.analyze(self.counted("zen", RETIRED_SSE_AVX_FLOPS=70)), flop=70)
        self.assert_figures(self.analyze(self.counted(
            "power", PM_MATH_FLOP_CMPL=100, PM_DP_QP_FLOP_CMPL=3, PM_SP_FLOP_CMPL=1, PM_VECTOR_FLOP_CMPL=1, PM_SCALAR_FLOP_CMPL=1,
            PM_FMA_CMPL=1, PM_NON_FMA_FLOP_CMPL=4)), flop=100 * 0.75 * 1.5 * 1.2)

    def test_what_is_not_counted_is_unavailable(self):
        figures = self.analyze(self.counted("run", VFP_SPEC=30))
        self.assertEqual([figures[key] for key in ("flop", "retiring", "energy_j", "power_w", "working_set_bytes")], [None] * 5)

    def test_runs_with_different_counters_merge(self):
        runs = self.document("analyze", "--merge", self.counted("flops", PAPI_DP_OPS=640),
                             self.counted("cache", instructions=1050, PAPI_L3_TCM=21))["runs"]
        self.assertEqual(len(runs), 1)
        self.assert_figures(runs[0], operational_intensity=640 / (64 * 20))
        self.assert_warns(self.analyze("--merge", "flops", self.counted("other", instructions=2000)), "may not be the same run")
        if shutil.which("gnuplot"):
            self.poptrace("analyze", "--merge", "--roof", "1e6,1MB/s", "--plot", "figures", "flops", "cache")
            self.assertIn("# roof", pathlib.Path("figures/roofline.dat").read_text())

    def test_a_users_file_comes_first(self):
        os.mkdir("own")
        self.counted("run", PAPI_DP_OPS=640, MINE=5)
        file, settings = pathlib.Path("own/chip.formulas"), {"POPTRACE_FORMULAS": "own"}
        file.write_bytes(b"\xef\xbb\xbf# mine\r\n\r\nhalf = MINE / 2 # so\r\nflop = 2 * (half + 1.5) - 8 / 4 / 2")
        self.assertEqual(self.analyze("run", env=settings)["flop"], 7)
        for formula in ("flop = 2 *", "flop = (2", "flop = 2)", "flop = 2*MINE", "flop = 2 3", "flop", "flop =", "flop = ()",
                        "flop = 2,5 * MINE"):
            file.write_text(f"\n{formula}\n")
            self.refuse(["analyze", "run"], "chip.formulas:2", env=settings)

    def test_a_slip_in_a_users_file_does_not_give_our_figure_silently(self):
        os.mkdir("own")
        self.counted("run", PAPI_DP_OPS=640, MINE=5)
        settings = {"POPTRACE_FORMULAS": "own"}
        self.assert_warns(self.analyze("run", env=settings), "no file that ends in .formulas")
        for text, phrases in (("\nflops = 2 * MINE", ("chip.formulas:2", "'flops' is no figure")),
                              ("half = MIEN / 2\nflop = half", ("chip.formulas:2", "lacks: MIEN", "presets.formulas")),
                              ("flop = width * MINE\nwidth = 4", ("chip.formulas:1", "lacks: width")),
                              ("# old line ends\rflop = MINE\r", ("chip.formulas has no effect",)),
                              ("flop = MINE / 0", ("chip.formulas:1", "divides by zero"))):
            pathlib.Path("own/chip.formulas").write_text(text)
            self.assert_warns(self.analyze("run", env=settings), *phrases)
        pathlib.Path("own/other-chip.formulas").write_text("flop = 3 * MINE")
        figures = self.analyze("run", env=settings)
        self.assertEqual((figures["flop"], figures["warnings"]), (15, []))


class Sensors(Case):
    def test_energy_in_the_window(self):
        self.counted("run", f"track 0 {PACKAGE} one 0:0 500:10000 1000:60000; track 0 {PACKAGE} two 0:5 1000:20005;"
                     f"track 0 {DRAM} three 0:0 1000:4000", PAPI_DP_OPS=640)
        self.poptrace("convert", "run", "-o", "run.poppack")
        for trace in "run", "run.poppack":
            self.assert_figures(self.analyze(trace), energy_j=0.084, package_energy_j=0.08, power_w=84, flop_per_s_per_w=8000)
        self.assert_figures(self.analyze("--window", "250us:750us", "run"), package_energy_j=0.04)

    def test_energy_needs_every_node_and_nearly_the_whole_window(self):
        both = f"ranks 2; node 0 a; node 1 %s; 0 1000 1000 end; 1 1000 1000 end; track 0 {PACKAGE} p 0:0 %d:5000;"
        self.assert_figures(self.analyze(self.script("twice", both % ("a", 1000) + f"track 1 {PACKAGE} p 0:0 1000:5000")), power_w=5)
        for name, script, reason in ("nodes", both % ("b", 1000), "some nodes"), ("short", both % ("a", 500), "too little"):
            self.assertIn(reason, self.analyze(self.script(name, script))["unavailable"]["energy_j"])

    def test_memory(self):
        self.counted("run", f"track 0 {RESIDENT} - 0:100 400:900 1000:300; track 0 {WORKING_SET} - 200:800 500:50 900:60")
        self.assert_figures(self.analyze("run"), resident_bytes=900, working_set_bytes=60)
        self.assert_figures(self.analyze("--window", "600us:", "run"), resident_bytes=300)


tools.main()
