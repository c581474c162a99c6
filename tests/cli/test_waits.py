"""waits and profile, with answers worked out from the definitions. Times are microseconds."""
from support import model, tools

# Rank 0 computes for 50 and rank 1 for 10 more. Rank 2 waits through both.
CHAIN = """ranks 3
0 50 51 MPI_Send send:1 site=slow; 0 60 60 end
1 10 52 MPI_Recv recv:0 site=first; 1 62 63 MPI_Send send:2 site=relay; 1 70 70 end
2 20 64 MPI_Recv recv:1 site=second; 2 100 100 MPI_Wait site=last"""


def microseconds(rows, *keys, value="time_s"):
    return {tuple(row[key] for key in keys) if len(keys) > 1 else row[keys[0]]: round(1e6 * row[value], 6) for row in rows}


class Waits(tools.Case):
    def totals(self, script, *options):
        totals = self.document("waits", *options, self.script("run", script))["totals"]
        self.succeed("rm", "-r", "run")
        return {key[:-2]: round(1e6 * value, 6) for key, value in totals.items() if value and key not in ("waiting_s", "critical_path_s")}

    def test_calls_that_end_at_one_instant_whichever_rank_sends(self):
        for a, b in (0, 1), (1, 0):
            self.assertEqual(self.totals(f"""ranks 2; {a} 500 510 MPI_Send send:{b} tag=1 bytes=40000; {a} 510 511 MPI_Send send:{b} tag=2
                                         {b} 10 510 MPI_Recv recv:{a} tag=2; {b} 900 901 MPI_Recv recv:{a} tag=1 bytes=40000"""),
                             {"late_sender": 500})

    def test_each_state(self):
        def collective(name, settings=""):
            return "ranks 3;" + "".join(f"{rank} {enter} 40 {name} coll {settings};" for rank, enter in enumerate((10, 30, 15)))
        for script, expected in (
                ("ranks 2; 0 30 31 MPI_Send send:1; 1 10 35 MPI_Recv recv:0", {"late_sender": 20}),
                ("ranks 2; 0 10 35 MPI_Send send:1; 1 30 35 MPI_Recv recv:0", {"late_receiver": 20}),
                ("ranks 2; 0 10 12 MPI_Send send:1; 1 30 35 MPI_Recv recv:0", {}),
                ("ranks 3; 0 10 50 MPI_Sendrecv send:1 recv:2; 1 40 50 MPI_Recv recv:0; 2 25 26 MPI_Send send:0",
                 {"late_sender": 15, "late_receiver": 15}),
                (collective("MPI_Barrier"), {"wait_at_barrier": 35}), (collective("MPI_Alltoall"), {"wait_at_nxn": 35}),
                (collective("MPI_Bcast", "root=2"), {"late_broadcast": 5}), (collective("MPI_Reduce", "root=2"), {"early_reduce": 15}),
                (collective("MPI_Scan"), {"other_wait": 15})):
            self.assertEqual(self.totals(script), expected, script)

    def test_waits_are_clipped_to_the_window(self):
        self.assertEqual(self.totals(CHAIN, "--window", "30us:55us"), {"late_sender": 45})

    def test_a_chain_is_charged_to_its_head(self):
        waits = self.document("waits", self.script("run", CHAIN))
        self.assertEqual(microseconds(waits["sites"], "location"), {"MPI_Recv in first": 40, "MPI_Recv in second": 42})
        self.assertEqual(microseconds(waits["causes"], "location"), {
            "from the start to MPI_Send in slow": 40 + 30, "MPI_Recv in first": 2, "from MPI_Recv in first to MPI_Send in relay": 10})
        self.assertEqual(microseconds(waits["per_rank"], "rank", value="caused_s"), {0: 70, 1: 12, 2: 0})

    def test_the_critical_path(self):
        waits = self.document("waits", self.script("run", CHAIN))
        self.assertEqual(microseconds(waits["critical_path"], "location"), {
            "from the start to MPI_Send in slow": 50, "MPI_Recv in first": 2, "from MPI_Recv in first to MPI_Send in relay": 10,
            "MPI_Recv in second": 2, "from MPI_Recv in second to MPI_Wait in last": 36})
        self.assertEqual(microseconds(waits["per_rank"], "rank", value="critical_path_s"), {0: 50, 1: 12, 2: 38})

    def test_the_path_follows_the_slowest_rank_of_each_step(self):
        run = model.Run(3)
        for step in range(6):
            run.compute(lambda rank: 30 if rank == step % 2 else 10)
            run.collective(cost=0)
        waits = self.document("waits", self.script("run", str(run)))
        self.assertEqual(microseconds(waits["per_rank"], "rank", value="critical_path_s"), {0: 90, 1: 90, 2: 0})
        self.assertEqual(microseconds(waits["per_rank"], "rank", value="caused_s"), {0: 120, 1: 120, 2: 0})

    def test_in_random_programs_every_wait_is_charged_and_the_path_spans_the_run(self):
        for seed in range(12):
            waits = self.document("waits", self.random(f"run{seed}", seed, 300))
            self.assertAlmostEqual(sum(cause["time_s"] for cause in waits["causes"]), waits["totals"]["waiting_s"], places=12)
            self.assertAlmostEqual(waits["totals"]["critical_path_s"], waits["runtime_s"], places=12)

    def test_long_lists_of_waits(self):
        self.succeed(tools.SYNTHESIZE, "halo", 4, 20000, "halo/traces.otf2")
        waits = self.document("waits", "--memory", "64MiB", "halo")
        self.assertAlmostEqual(sum(cause["time_s"] for cause in waits["causes"]), waits["totals"]["waiting_s"], places=12)


class Profile(tools.Case):
    SCRIPT = """ranks 2
    0 0 0 enter:main; 0 10 10 enter:solve; 0 12 14 MPI_Isend send:1 req=1 bytes=100; 0 14 20 MPI_Wait sent req=1
    0 30 30 leave:solve; 0 30 40 MPI_Send send:1 bytes=5000; 0 40 40 enter:solve; 0 41 41 enter:solve; 0 45 45 leave:solve
    0 50 50 leave:solve; 0 50 83 MPI_Allreduce coll bytes=16; 0 90 90 leave:main; 0 95 95 end
    1 5 20 MPI_Recv recv:0 bytes=100; 1 35 40 MPI_Recv recv:0 bytes=5000; 1 80 84 MPI_Allreduce coll bytes=16; 1 95 95 end"""

    def test_everything_by_hand(self):
        profile = self.document("profile", self.script("run", self.SCRIPT))["runs"][0]
        self.assertEqual([(call["name"], call["count"], round(1e6 * call["time_s"]), call["bytes"]) for call in profile["calls"]], [
            ("MPI_Allreduce", 2, 37, 16), ("MPI_Recv", 2, 20, 5100), ("MPI_Send", 1, 10, 5000), ("MPI_Wait", 1, 6, 0),
            ("MPI_Isend", 1, 2, 100)])
        self.assertEqual([microseconds(profile["collectives"], "name", value=key)["MPI_Allreduce"] for key in ("transfer_s", "waiting_s")],
                         [4, 29])
        self.assertEqual(microseconds(profile["message_sizes"], "from_bytes", "count", "bytes", value="send_time_s"),
                         {(64, 1, 100): 8, (4096, 1, 5000): 10})
        self.assertEqual(profile["matrix"], [{"sender": 0, "receiver": 1, "ranks": 1, "messages": 2, "bytes": 5100}])
        self.assertEqual(microseconds(profile["regions"], "name", "count", value="inclusive_s"), {("main", 1): 90, ("solve", 3): 30})
        self.assertEqual(microseconds(profile["call_paths"], "name", value="exclusive_s"),
                         {"main": 17, "main > solve": 18, "main > solve > solve": 4})

    def test_runs_side_by_side(self):
        text = self.poptrace("profile", self.script("run", self.SCRIPT), self.script("small", tools.SMALL_RUN)).stdout
        self.assertRegex(text, r"Share of the ranks' time\n +Call +run +small\n +MPI_Recv +10.5% +25.0%")

    def test_many_ranks_are_grouped(self):
        self.succeed(tools.SYNTHESIZE, "halo", 600, 2, "halo/traces.otf2")
        matrix = self.document("profile", "halo")["runs"][0]["matrix"]
        self.assertEqual((matrix[0]["ranks"], sum(cell["messages"] for cell in matrix)), (3, 1200))


tools.main()
