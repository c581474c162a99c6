"""Each example lowers the factor that it should. They sleep through their work, so they need no idle cores."""
from support import mpi, tools

FACTORS = ("load_balance", "serialization_efficiency", "transfer_efficiency")


class Examples(mpi.Case):
    def check(self, name, factor, *arguments):
        self.record(4, self.mpi.build(tools.SOURCE / f"examples/{name}.c", "-O2"), *arguments, env={"EXAMPLE_SLEEPS": "1"})
        figures = self.assert_whole()
        self.assertEqual(min(FACTORS, key=figures.get), factor, figures)
        self.assertLess(figures[factor], 0.7)

    def test_imbalance(self):
        self.check("imbalance", "load_balance", 3, 5, 200)

    def test_pipeline(self):
        self.check("pipeline", "serialization_efficiency", 1, 5, 200)

    def test_transfer(self):
        self.check("transfer", "transfer_efficiency", 16, 150, 0.1)


class Structure(mpi.Case):
    def example(self, name, ranks, *arguments):
        folder = f"{name}{ranks}"
        self.record(ranks, self.mpi.build(tools.SOURCE / f"examples/{name}.c", "-O2"), *arguments, folder=folder,
                    env={"EXAMPLE_SLEEPS": "1"})
        return folder

    def test_each_example_has_the_iterations_that_it_was_given(self):
        for name, fault in ("imbalance", 1), ("pipeline", 1), ("transfer", 1), ("replicated", 0.25), ("twins", 1):
            self.assertEqual(self.analyze("--window", "auto", self.example(name, 2, fault, 13, 60))["iterations"], 13, name)

    def test_twins_are_two_phases(self):
        phases = self.document("clusters", self.example("twins", 2, 1, 10, 200))["runs"][0]["clusters"]
        self.assertEqual(len({phase["location"] for phase in phases[:2]}), 2)
        self.assertTrue(all("twins.c:" in phase["location"] and phase["share"] > 0.3 for phase in phases[:2]), phases)

    def test_the_replicated_phase_has_the_loss(self):
        runs = self.document("clusters", *(self.example("replicated", ranks, 0.25, 8, 200) for ranks in (1, 4)))["runs"]
        worst = max(runs[1]["clusters"], key=lambda phase: phase["loss_share"])
        self.assertRegex(worst["location"], "from MPI_Allreduce .* to MPI_Barrier")
        self.assertLess(worst["computation_scalability"], 0.4)


tools.main()
