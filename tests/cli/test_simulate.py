"""simulate and --project, with answers worked out from the definitions. Times are microseconds."""
from support import model, tools

PING = "ranks 2; node 0 a; node 1 {}; 0 10 30 MPI_Send send:1 bytes={size}; 1 5 30 MPI_Recv recv:0 bytes={size}; 1 40 40 end"


def two_phases(ranks=2):
    run = model.Run(ranks)
    for step in range(10):
        for rank in run.ranks:
            run.call(rank, run.now[rank], "enter:heavy")
        run.compute(lambda rank: 100 if rank else 300, ipc=lambda rank: 2 if rank else 2 / 3)
        for rank in run.ranks:
            run.call(rank, run.now[rank], "leave:heavy")
        run.collective(site="a", cost=5)
        run.compute(40, ipc=1)
        run.collective(site="b", cost=5)
    return str(run)


class Simulate(tools.Case):
    def predicted(self, *arguments):
        return round(1e6 * self.document("simulate", *arguments)["predicted_runtime_s"], 3)

    def test_no_change_gives_the_runtime_and_no_costs_the_ideal_one(self):
        for seed in range(12):
            run = self.random(f"run{seed}", seed, 200)
            for window in "default", "all", "100us:900us":
                figures = self.analyze("--no-findings", "--window", window, run)
                self.assertEqual(self.predicted("--window", window, run), round(1e6 * figures["runtime_s"], 3))
            self.assertEqual(self.predicted("--latency", "0", run), round(1e6 * self.analyze(run)["ideal_runtime_s"], 3))

    def test_a_message(self):
        near, far = self.script("near", PING.format("a", size=1000)), self.script("far", PING.format("b", size=1000))
        self.assertEqual(self.predicted("--latency", "7us", "--bandwidth", "500MB/s", near), 10 + 7 + 2 + 10)
        self.assertEqual(self.predicted("--overhead", "3us", near), 10 + 3 + 3 + 10)
        self.assertEqual([self.predicted("--latency", "1us,20us", "--bandwidth", "inf,8Gbit/s", run) for run in (near, far)], [21, 41])

    def test_a_large_message_waits_for_its_receiver(self):
        self.script("run", "ranks 2; 0 10 60 MPI_Send send:1 bytes=40000; 0 160 160 end; 1 50 60 MPI_Recv recv:0 bytes=40000")
        self.assertEqual(self.predicted("--bandwidth", "1GB/s", "run"), 50 + 40 + 100)
        self.assertEqual(self.predicted("--bandwidth", "1GB/s", "--eager-limit", "1MiB", "run"), 10 + 100)

    def test_collectives_follow_their_algorithms(self):
        for name, expected in ("MPI_Barrier", 3 * 10), ("MPI_Allreduce", 3 * (10 + 8)), ("MPI_Alltoall", 4 * (10 + 8)):
            run = model.Run(5)
            run.compute(lambda rank: rank)
            run.collective(name, size=0 if name == "MPI_Barrier" else 8000)
            self.assertEqual(self.predicted("--latency", "10us", "--bandwidth", "1GB/s", self.script(name, str(run))), 4 + expected)

    def test_faster_code(self):
        self.script("run", two_phases())
        self.assertEqual(self.predicted("--cpu-speed", "2", "run"), 10 * (170 + 10))
        self.assertEqual(self.predicted("--speedup", "region:heavy=4", "run"), 10 * (75 + 40 + 10))
        self.assertEqual(self.predicted("--speedup", "cluster:1=6", "--speedup", "cluster:3=2", "run"), 10 * (100 + 20 + 10))
        self.refuse(["simulate", "--speedup", "cluster:9=2", "run"], "none with the number 9")
        self.refuse(["simulate", "--speedup", "region:light=2", "run"], "no region named")
        for option in "--speedup=heavy=2", "--speedup=cluster:1=0", "--latency=fast", "--bandwidth=0", "--balance=some":
            self.refuse(["simulate", option, "run"], status=2)

    def test_slow_ranks_get_less_work(self):
        simulated = self.document("simulate", "--balance=region:heavy", self.script("run", two_phases()))
        self.assertEqual([round(rank["share"], 6) for rank in simulated["shares"]], [0.25, 0.75])
        self.assertAlmostEqual(simulated["predicted_runtime_s"], 10 * (150 + 40 + 10) * 1e-6)

    def test_without_counters_times_are_evened_out(self):
        self.script("run", "ranks 2; 0 30 32 MPI_Barrier coll; 1 10 32 MPI_Barrier coll")
        self.assertEqual(self.predicted("--balance", "run"), 22)

    def test_polling_is_waiting(self):
        self.script("run", "ranks 2; 0 80 80 MPI_Send send:1; 1 0 0 MPI_Irecv irecv req=1; 1 0 81 MPI_Test; 1 81 82 MPI_Test recvd:0 req=1")
        self.assertEqual([self.predicted(*options, "run") for options in ([], ["--cpu-speed", "2"])], [82, 42])

    def test_calibration_finds_the_planted_network(self):
        run = model.Run(2)
        for size in [100, 20000] * 5:
            for sender in 0, 1:
                run.compute(20, only=sender)
                run.message(sender, 1 - sender, cost=1 + 4 + size / 2000 + 1, size=size, overhead=1)
        simulated = self.document("simulate", "--calibrate", self.script("run", str(run)))
        for key, value in ("latency_s", 4e-6), ("overhead_s", 1e-6), ("bandwidth_bytes_per_s", 2e9):
            self.assertAlmostEqual(simulated["network"][0][key] / value, 1, places=6)
        self.assertAlmostEqual(simulated["predicted_runtime_s"], simulated["runtime_s"], places=9)
        self.assertEqual(self.predicted("--calibrate=run", self.script("ping", PING.format("a", size=2000))), 10 + 7 + 10)
        self.refuse(["simulate", "--calibrate", self.script("alone", "ranks 1; 0 5 5 end")], "no messages")

    def test_calibration_finds_the_eager_limit(self):
        self.script("run", """ranks 2; 0 0 1 MPI_Send send:1 bytes=2000; 0 2 52 MPI_Send send:1 bytes=9000
                           1 20 21 MPI_Recv recv:0 bytes=2000; 1 50 52 MPI_Recv recv:0 bytes=9000""")
        self.assertEqual(self.document("simulate", "--calibrate", "run")["network"][0]["eager_limit_bytes"], 9000)
        given = self.document("simulate", "--calibrate", "--eager-limit", "32KiB", "run")
        self.assertEqual(given["network"][0]["eager_limit_bytes"], 32768)

    def test_the_error_of_a_calibration_is_no_saving(self):
        run = model.Run(2)
        for sender in [0, 1] * 10:
            run.message(sender, 1 - sender, cost=1)
        # One slow message, which delays nobody, raises the fitted latency.
        run.message(0, 1, cost=400)
        run.compute(500, only=0)
        simulated = self.document("simulate", "--calibrate", self.script("run", str(run)))
        self.assertEqual((simulated["saving_s"], simulated["calibrated_runtime_s"]), (0, simulated["predicted_runtime_s"]))
        self.assert_warns(simulated, "misses the measured runtime")

    def test_ranks_without_work_get_their_share(self):
        self.script("run", "ranks 2; 0 100 100 MPI_Barrier coll; 1 0 100 MPI_Barrier coll")
        self.assertEqual([(share["factor"], share["share"]) for share in self.document("simulate", "--balance", "run")["shares"]],
                         [(0.5, 0.5), (None, 0.5)])

    def test_a_sweep_gives_the_latency_that_is_tolerated(self):
        tolerance = self.document("simulate", "--sweep", self.script("run", two_phases()))["tolerance"]
        self.assertAlmostEqual(tolerance["latency_for_5_percent_s"], 0.05 * 3500e-6 / 20, places=12)

    def test_the_simulated_run_is_a_trace(self):
        self.script("run", two_phases())
        for name in "out.poppack", "out/traces.otf2":
            predicted = self.predicted("--balance", "--latency", "2us", "-o", name, "run")
            figures = self.analyze("--strict", name)
            self.assertEqual((round(1e6 * figures["runtime_s"], 3), round(figures["load_balance"], 4)), (predicted, 1))
        self.refuse(["simulate", "-o", "out.poppack", "run"], "exists")


class Projection(tools.Case):
    def run_of(self, ranks):
        """1 / load balance is 1 + (ranks - 1) / 100, and transfer is constant."""
        run = model.Run(ranks)
        run.compute(lambda rank: 8000 / ranks * (1 - 0.01 + 0.01 * ranks * (rank == 0)))
        run.collective(cost=max(run.now) / 9)
        return self.script(f"run{ranks}", str(run))

    def test_the_planted_trend_is_extended(self):
        series = [self.run_of(ranks) for ranks in (2, 4, 8, 16)]
        document = self.document("analyze", "--project", "101", *series)
        self.assertEqual((len(document["runs"]), document["projection"]["limit"], document["fits"][0]["model"]),
                         (4, "load_balance", "linear"))
        for key, value in (("load_balance", 0.5), ("transfer_efficiency", 0.9), ("global_efficiency", 0.45),
                           ("runtime_s", 0.008 / 101 / 0.45)):
            self.assertAlmostEqual(document["projection"][key] / value, 1, places=3)
        self.assertLess(document["fits"][0]["fit_error"], 1e-4)
        self.assertRegex(self.poptrace("analyze", "--project", "101", *series).stdout, r"\(projected\)\nRanks.* 101\?\n")
        self.refuse(["analyze", "--project", "101", *series[:2]], "three or more")
        self.refuse(["analyze", "--project", "16", *series], "more ranks")


tools.main()
