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


tools.main()
