"""Each planted fault is the first finding, at its line and with its saving. Times are microseconds."""
from support import model, tools


class Findings(tools.Case):
    def found(self, step, sizes=(4,), steps=20, header="", options=()):
        for ranks in sizes:
            run = model.Run(ranks)
            for number in range(steps):
                step(run, number)
            self.script(f"run{ranks}", str(run) + header)
        return self.document("analyze", *options, *(f"run{ranks}" for ranks in sizes))["runs"][-1]["findings"]

    def check(self, findings, kind, saving, *phrases, alone=True):
        self.assertEqual([finding["kind"] for finding in findings][:None if alone else 1], [kind], findings)
        self.assertAlmostEqual(1e6 * findings[0]["saving_s"] / saving, 1, places=3)
        for phrase in phrases:
            self.assertIn(phrase, findings[0]["message"])

    def test_a_healthy_run_has_none(self):
        def step(run, number):
            run.compute(lambda rank: 4000 / len(run.ranks) + (rank + number) % 3, ipc=2)
            run.collective(site="a.c:1", cost=3)
        self.assertEqual(self.found(step, sizes=(1, 2, 4)), [])
        self.assertIn("No findings", self.poptrace("analyze", "run4").stdout)

    def test_load_imbalance(self):
        def step(run, number):
            run.compute(500)
            run.collective(site="even.c:1")
            run.compute(lambda rank: 400 if rank in (1, 2) else 200)
            run.collective(site="uneven.c:2")
        self.check(self.found(step), "load_imbalance", 20 * 100, "Phase 2 ", "ranks 1-2", "to MPI_Allreduce in uneven.c:2")
        self.assertEqual(self.analyze("--no-findings", "run4")["findings"], [])

    def test_work_that_one_rank_does_alone(self):
        def step(run, number):
            run.compute(100)
            run.collective(site="all.c:1")
            run.compute(200, only=0)
            run.collective(site="one.c:2")
        self.check(self.found(step), "load_imbalance", 20 * 150, "rank 0", "one.c:2")

    def test_a_chain(self):
        def step(run, number):
            for rank in run.ranks:
                run.compute(100, only=rank)
                if rank < 3:
                    run.message(rank, rank + 1, "chain.c:7", cost=0)
            run.collective("MPI_Barrier", cost=0)
        findings = self.found(step)
        self.check(findings, "serialization", 20 * 300, "chain")
        self.assertIn("chain.c:7", findings[0]["location"])

    def test_uneven_turns_gain_nothing_from_balance(self):
        def step(run, number):
            for rank in run.ranks:
                run.compute(150 + 100 * rank, only=rank)
                run.message(rank, 1 - rank, "turn.c:4", cost=0)
        self.check(self.found(step, sizes=(2,)), "serialization", 20 * 200, "turn.c:4")

    def test_an_imbalance_that_moves(self):
        def step(run, number):
            run.compute(lambda rank: 300 if rank == number % 4 else 100)
            run.collective(site="sum.c:3")
        self.check(self.found(step), "serialization", 20 * 150, "changes from step to step", "sum.c:3")

    def exchange(self, size, cost, count):
        def step(run, number):
            run.compute(100)
            for sender in [0, 1] * count:
                run.message(sender, 1 - sender, "halo.c:9", cost=cost, size=size, overhead=cost)
        return self.found(step, sizes=(2,))

    def test_small_messages(self):
        self.check(self.exchange(16, 5, 10), "small_messages", 20 * 90, "100% of the sends", "halo.c:9")

    def test_large_messages(self):
        self.check(self.exchange(1 << 20, 200, 1), "transfer", 20 * 200, "1.00 MiB", "halo.c:9")

    def test_collective_cost(self):
        def step(run, number):
            ranks = len(run.ranks)
            run.compute(8000 / ranks)
            run.collective("MPI_Alltoall", "fft.c:4", cost=1000 / 9 * (4 if ranks == 2 else 9), size=6400 // ranks ** 2)
        self.check(self.found(step, sizes=(2, 8)), "collective_cost", 20 * 800, "shrink from 1.56 KiB to 100 B", "fft.c:4")

    def test_late_exit(self):
        def step(run, number):
            run.compute(1000)
            run.collective("MPI_Barrier", "sync.c:5", cost=lambda rank: 2040 if rank == 2 and number % 4 == 0 else 2, size=0)
            run.collective("MPI_Barrier", cost=0, size=0)
        self.check(self.found(step), "late_exit", 5 * 2000, "sync.c:5", "5 times")

    def noisy(self, run, number):
        run.compute(lambda rank: 4000 if rank == 1 and number % 5 == 0 else 1000, cpu=1000)
        run.collective(site="step.c:6")

    def test_noise_is_not_taken_for_imbalance(self):
        self.check(self.found(self.noisy), "noise", 4 * 3000, "4 bursts", "step.c:6")

    def test_too_few_cores(self):
        header = "".join(f"; node {rank} a; cpus {rank} 0-1,5" for rank in range(4))
        self.check(self.found(self.noisy, header=header), "measurement", 4 * 3000, "4 ranks shared 3 cores")

    def test_a_costly_recorder(self):
        def step(run, number):
            run.compute(1000)
            for rank in run.ranks:
                run.call(rank, run.now[rank] + 25, "flush")
            run.collective()
        self.check(self.found(step), "measurement", 20 * 25, "2.4%")

    def test_replicated_work(self):
        def step(run, number):
            run.compute(4000 / len(run.ranks))
            run.collective(site="split.c:1")
            run.compute(400)
            run.collective(site="whole.c:2")
        self.check(self.found(step, sizes=(1, 4)), "replicated_work", 20 * 300, "Phase 2 ", "to MPI_Allreduce in whole.c:2")

    def test_ipc_drop(self):
        def step(run, number):
            ranks = len(run.ranks)
            run.compute(4000 / ranks * (2 if ranks > 1 else 1), ipc=1 if ranks > 1 else 2)
            run.counts = [f"{counts} @PAPI_L3_TCM=1000 @PAPI_BR_MSP={1000 // ranks}" for counts in run.counts]
            run.collective(site="stream.c:8")
        findings = self.found(step, sizes=(1, 4))
        self.check(findings, "ipc_drop", 20 * 1000, "2.00 to 1.00", "PAPI_L3_TCM by a factor of 4.0", "stream.c:8")
        self.assertNotIn("PAPI_BR_MSP", findings[0]["message"])

    def with_io(self, run, number):
        run.compute(lambda rank: 1000 + 400 * (rank == 0))
        run.collective()
        for rank in run.ranks:
            run.call(rank, run.now[rank] + 500, "MPI_File_write_at", "dump.c:3")

    def test_io_and_the_order_of_findings(self):
        findings = self.found(self.with_io)
        self.check(findings, "io", 20 * 500, "dump.c:3", alone=False)
        self.check(findings[1:], "load_imbalance", 20 * 300)
        self.assertEqual(self.analyze("--findings", "1", "run4")["findings"], findings[:1])
        self.assertEqual(self.analyze("--jobs", "1", "run4")["findings"], findings)
        self.assertRegex(self.poptrace("analyze", "run4").stdout, r"\n1\. File I/O: 10.0 ms \(26%\) to save\. File calls")


tools.main()
