"""Values as people type them are read as they were meant, or refused."""
from support import tools


class Quantities(tools.Case):
    def setUp(self):
        super().setUp()
        self.script("run", tools.SMALL_RUN)

    def test_a_bandwidth_in_bits(self):
        network = self.document("simulate", "--bandwidth", "100Gb/s", "run")["network"]
        self.assertAlmostEqual(network[0]["bandwidth_bytes_per_s"], 12.5e9, delta=1)

    def test_a_decimal_comma_is_no_pair_of_values(self):
        for option, value in ("--latency", "1,5us"), ("--overhead", "2us,5"), ("--bandwidth", "12,5GB/s"):
            self.refuse(["simulate", option, value, "run"], option, value, "a unit on each", status=2)

    def test_a_bare_zero_beside_a_unit_is_a_warning(self):
        self.assertIn("0 within nodes and 5us between", self.poptrace("simulate", "--latency", "0,5us", "run").stderr)

    def test_pairs_that_leave_no_doubt(self):
        for option, value in ("--latency", "0us,5us"), ("--latency", ",5us"), ("--latency", "1e-6,2e-6"), ("--bandwidth", "inf,5GB/s"):
            self.poptrace("simulate", "--strict", option, value, "run")

    def test_a_window_with_one_unit(self):
        for window in "1:2min", "50us:1", "0:30:40":
            self.refuse(["analyze", "--window", window, "run"], "a unit on each", status=2)
        for window in "0:50us", "0.00001:0.00006s":
            self.assertAlmostEqual(self.analyze("--strict", "--window", window, "run")["runtime_s"], 50e-6)


tools.main()
