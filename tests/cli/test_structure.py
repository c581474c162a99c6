"""Iterations, phases and their tracking, on synthetic runs."""
import csv
import pathlib
import random
import shutil
import xml.dom.minidom

from support import model, tools


def looping(ranks, steps, setup=0, uneven_from=None):
    run = model.Run(ranks)
    run.compute(lambda rank: setup * (rank == 0))
    run.collective("MPI_Bcast", "read")
    for step in range(1, steps + 1):
        run.compute(lambda rank: 400 / ranks * (2 if rank and uneven_from and step >= uneven_from else 1))
        run.collective(site="solve")
        run.compute(20)
        run.collective("MPI_Barrier", "check")
    run.compute(setup / 2)
    run.collective("MPI_Barrier", "write")
    return str(run)


def three_phases(ranks, split=False):
    """One scales, one is repeated on every rank, and one loses IPC."""
    run = model.Run(ranks)
    for step in range(12):
        run.compute(8000 / ranks, ipc=2)
        run.collective(site="a.c:1")
        run.compute(500, ipc=1)
        run.collective(site="b.c:2")
        run.compute(4000 / ranks * (1 + ranks / 8) * (3 if split and step % 2 else 1), ipc=3 / (1 + ranks / 8))
        run.collective(site="c.c:3")
    return str(run)


class Iterations(tools.Case):
    def test_the_loop_is_cut_out(self):
        figures = self.analyze("--window", "auto", self.script("run", looping(2, 30, setup=5000)))
        self.assertEqual((figures["iterations"], len(figures["per_iteration"]), figures["load_balance"]), (30, 30, 1))
        self.assertAlmostEqual(figures["period_s"], 222e-6, places=12)
        self.assertAlmostEqual(figures["window_start_s"], 5001e-6, places=12)

    def test_iterations_have_their_own_factors_and_can_be_picked(self):
        self.script("run", looping(2, 20, uneven_from=11))
        balances = [entry["load_balance"] for entry in self.analyze("--window", "auto", "run")["per_iteration"]]
        self.assertEqual([round(value, 6) for value in balances], [1] * 10 + [round(320 / 420, 6)] * 10)
        picked = self.analyze("--iterations", "11:14", "run")
        self.assertEqual((picked["iterations"], round(picked["load_balance"], 6)), (4, round(320 / 420, 6)))
        self.refuse(["analyze", "--iterations", "5:21", "run"], "has 20 iterations")
        for arguments in ["--iterations", "5:4"], ["--iterations", "0:4"], ["--iterations", "1:2", "--window", "all"]:
            self.refuse(["analyze", *arguments, "run"], status=2)

    def test_noise_does_not_upset_the_count(self):
        run, lengths = model.Run(2), random.Random(1)
        for step in range(100):
            for site, length in ("forward", 2), ("back", 500), ("back", 2):
                run.compute(length * lengths.choice([1, 1, 3]) + lengths.choice([0] * 9 + [900]))
                run.collective(site=site)
        self.assertEqual(self.analyze("--window", "auto", self.script("run", str(run)))["iterations"], 100)

    def test_a_rank_that_leaves_init_late_costs_no_iteration(self):
        for late, synchronous, start in (0, True, 0), (30, True, 30), (70, True, 70), (30, False, 30), (130, False, 0):
            run = model.Run(2)
            run.call(0, 0, "MPI_Init")
            run.call(1, late, "MPI_Init")
            for step in range(13):
                run.compute(40)
                run.collective(site="step") if synchronous else run.message(0, 1, site="step")
            figures = self.analyze("--window", "auto", self.script(f"run{late}{synchronous}", str(run)))
            self.assertEqual((figures["iterations"], round(1e6 * figures["window_start_s"])), (13, start), (late, synchronous))

    def test_a_series_gets_the_same_iterations(self):
        runs = self.document("analyze", "--window", "auto", self.script("a", looping(2, 12)), self.script("b", looping(4, 40)))["runs"]
        self.assertEqual([run["iterations"] for run in runs], [12, 12])
        self.assertAlmostEqual(runs[1]["computation_scalability"], 440 / 480)

    def test_no_period_means_the_default_window(self):
        self.script("small", tools.SMALL_RUN)
        figures = self.analyze("--window", "auto", "small")
        self.assert_warns(figures, "no period")
        self.assert_same_factors(figures, self.analyze("small"))
        self.refuse(["analyze", "--iterations", "1:2", "small"], "no period")
        for run in self.document("analyze", "--window", "auto", "small", self.script("run", looping(4, 9)))["runs"]:
            self.assertIsNone(run["iterations"])

    def test_long_setup_is_pointed_out(self):
        self.assertIn("--window auto", self.poptrace("analyze", self.script("slow", looping(2, 30, setup=5000))).stdout)
        self.assertNotIn("--window auto", self.poptrace("analyze", self.script("quick", looping(2, 30))).stdout)


class Phases(tools.Case):
    def series(self, **settings):
        return [self.script(f"run{ranks}", three_phases(ranks, **settings if ranks == 8 else {})) for ranks in (8, 1, 2)]

    def test_phases_keep_their_ids_and_share_the_loss(self):
        runs = self.document("clusters", *self.series())["runs"]
        for run in runs:
            self.assertEqual({phase["id"]: phase["location"][-5:] for phase in run["clusters"]}, {1: "a.c:1", 2: "c.c:3", 3: "b.c:2"})
            self.assertAlmostEqual(run["coverage"], 1)
        last = {phase["id"]: phase for phase in runs[2]["clusters"]}
        for number, key, value in ((1, "computation_scalability", 1), (3, "instruction_scalability", 1 / 8), (3, "loss_share", 0.5),
                                   (2, "ipc_scalability", 9 / 16), (2, "instruction_scalability", 1), (3, "time_s", 0.048),
                                   (1, "bursts", 96), (1, "ipc", 2), (1, "instructions", 192e6), (1, "alikeness", 1)):
            self.assertAlmostEqual(last[number][key], value, places=5, msg=key)
        self.assertRegex(self.poptrace("clusters", "run1", "run8").stdout, r"Phase 3 has 50% of the loss[^=]*b\.c:2")

    def test_work_before_the_window_is_named(self):
        for ranks in 1, 4:
            self.script(f"run{ranks}", f"ranks {ranks};" + "".join(
                f"{rank} 100 100 MPI_Init site=main.c:3; {rank} {100 + 100 / ranks} 200 MPI_Finalize;" for rank in range(ranks)))
        self.assertRegex(self.poptrace("clusters", "run1", "run4").stdout, r"falls to 40\.0%[^=]*main\.c:3")

    def test_a_split_is_reported(self):
        phases = self.document("clusters", *self.series(split=True))["runs"][2]["clusters"]
        self.assertEqual([phase["split_from"] for phase in phases if phase["id"] == 4], [2])

    def test_without_counters_sites_tell_phases_apart(self):
        run = model.Run(2)
        for site in ["here", "there"] * 10:
            run.compute(lambda rank: 100 + 100 * rank * (site == "here"))
            run.collective(site=site)
        found = self.document("clusters", self.script("run", str(run)))["runs"][0]
        self.assertEqual((found["features"], [(phase["load_balance"], phase["ipc"]) for phase in found["clusters"]][1]),
                         ("duration", (1, None)))
        self.assertAlmostEqual(found["clusters"][0]["load_balance"], 0.75)

    def test_options_override_the_choices(self):
        self.script("run", three_phases(2))
        found = self.document("clusters", "--features", "ipc", "--min-duration", "1ms", "--radius", "3%", "run")["runs"][0]
        self.assertEqual((found["features"], found["min_duration_s"], len(found["clusters"])), ("ipc", 0.001, 2))
        self.assertEqual(self.document("clusters", "--min-points", "25", "run")["runs"][0]["clusters"], [])
        self.refuse(["clusters", "--features", "PAPI_L2_DCM", "run"], "no counter 'PAPI_L2_DCM'")

    def test_a_histogram_is_weighted_by_time(self):
        bins = self.document("clusters", "--histogram", "instructions/cycles", self.script("run", three_phases(8)))["runs"][0]["histogram"]
        self.assertEqual([round(entry["share"], 6) for entry in bins], [0.2, 0.4, 0.4])
        self.assertTrue(all(entry["from"] <= ipc < entry["to"] for entry, ipc in zip(bins, (1, 1.5, 2))))

    def test_every_format(self):
        series = self.series()
        self.assertEqual(len(list(csv.DictReader(self.poptrace("clusters", "--format", "csv", *series).stdout.splitlines()))), 9)
        self.assertIn("| Phase | Share |", self.poptrace("clusters", "--format", "markdown", *series).stdout)
        self.assertIn(r"MPI\_Allreduce", self.poptrace("clusters", "--format", "latex", *series).stdout)
        self.refuse(["clusters", "--format", "csv", "--table", "nothing", "run1"], "clusters")

    def test_figures_and_their_scripts(self):
        if not shutil.which("gnuplot"):
            self.skipTest("there is no gnuplot")
        self.poptrace("clusters", "--plot", "figures", "--histogram", "ipc", *self.series())
        for name in "scatter-1", "duration", "instructions", "centroids", "timeline-3", "counters", "histogram-2":
            picture = pathlib.Path(f"figures/{name}.svg")
            drawn = xml.dom.minidom.parse(str(picture)).toxml()
            picture.unlink()
            self.succeed("gnuplot", f"{name}.gp", cwd="figures")
            self.assertEqual(xml.dom.minidom.parse(str(picture)).toxml(), drawn)


tools.main()
