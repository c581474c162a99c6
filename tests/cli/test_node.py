"""Metrics from counters and sensors, on synthetic traces of one millisecond."""
import os
from pathlib import Path

import pytest

from support import require
from support.checks import assert_refused, assert_warns, pick
from support.tools import analyze, converted, document, poptrace, scripted_trace

# The kinds of track.
PACKAGE, DRAM, RESIDENT, WORKING_SET = 0, 1, 4, 5

OWN_FORMULAS = {"POPTRACE_FORMULAS": "own"}

# The counters of each processor, and the metrics that they give.
PROCESSORS = {
    "skylake": ({"FP_ARITH_INST_RETIRED.SCALAR_DOUBLE": 10, "FP_ARITH_INST_RETIRED.128B_PACKED_DOUBLE": 20,
                 "FP_ARITH_INST_RETIRED.256B_PACKED_DOUBLE": 30, "FP_ARITH_INST_RETIRED.512B_PACKED_DOUBLE": 40,
                 "UOPS_RETIRED.RETIRE_SLOTS": 2000, "IDQ_UOPS_NOT_DELIVERED.CORE": 400, "UOPS_ISSUED.ANY": 2100,
                 "INT_MISC.RECOVERY_CYCLES": 25},
                dict(flop=490, flop_per_s=490e3, vectorization_ratio=0.9, retiring=0.5, front_end_bound=0.1, bad_speculation=0.05,
                     back_end_bound=0.35)),
    "arm": (dict(VFP_SPEC=30, ASE_SPEC=10, STALL_FRONTEND=100, STALL_BACKEND=300, INST_SPEC=1100, INST_RETIRED=1000),
            dict(flop=50, vectorization_ratio=0.25, retiring=0.5)),
    "zen": (dict(RETIRED_SSE_AVX_FLOPS=70), dict(flop=70)),
    "power": (dict(PM_MATH_FLOP_CMPL=100, PM_DP_QP_FLOP_CMPL=3, PM_SP_FLOP_CMPL=1, PM_VECTOR_FLOP_CMPL=1, PM_SCALAR_FLOP_CMPL=1,
                   PM_FMA_CMPL=1, PM_NON_FMA_FLOP_CMPL=4),
              dict(flop=100 * 0.75 * 1.5 * 1.2))}


def counted(name, tracks="", instructions=1000, **counters):
    settings = " ".join(f"@{key}={value}" for key, value in counters.items())
    return scripted_trace(name, f"ranks 1; node 0 a; 0 1000 1000 end ins={instructions} cyc=1000 {settings}; {tracks}")


def assert_metrics(metrics, **expected):
    assert pick(metrics, expected) == pytest.approx(expected, rel=5e-10, abs=0)


@pytest.mark.parametrize("processor", PROCESSORS)
def test_the_formulas_of_a_processor(processor):
    counters, expected = PROCESSORS[processor]
    assert_metrics(analyze(counted("run", **counters)), **expected)


@pytest.mark.parametrize("key", ["flop", "retiring", "energy_j", "power_w", "working_set_bytes"])
def test_what_is_not_counted_is_unavailable(key):
    assert analyze(counted("run", VFP_SPEC=30))[key] is None


@pytest.fixture
def flops_and_cache():
    return counted("flops", PAPI_DP_OPS=640), counted("cache", instructions=1050, PAPI_L3_TCM=21)


def test_runs_with_different_counters_merge(flops_and_cache):
    merged, = document("analyze", "--merge", *flops_and_cache)["runs"]
    assert_metrics(merged, operational_intensity=640 / (64 * 20))


def test_merging_unlike_runs_gets_a_warning():
    assert_warns(analyze("--merge", counted("flops", PAPI_DP_OPS=640), counted("other", instructions=2000)), "may not be the same run")


def test_the_roofline_plot_has_its_roof(flops_and_cache):
    require.program("gnuplot")
    poptrace("analyze", "--merge", "--roof", "1e6,1MB/s", "--plot", "plots", *flops_and_cache)
    assert "# roof" in Path("plots/roofline.dat").read_text()


@pytest.fixture
def formula_file():
    """The path of a user's file, which is not written yet, beside a trace `run` that has the counter MINE."""
    os.mkdir("own")
    counted("run", PAPI_DP_OPS=640, MINE=5)
    return Path("own/chip.formulas")


def test_a_users_formula_comes_first(formula_file):
    formula_file.write_bytes(b"\xef\xbb\xbf# mine\r\n\r\nhalf = MINE / 2 # so\r\nflop = 2 * (half + 1.5) - 8 / 4 / 2")
    assert analyze("run", env=OWN_FORMULAS)["flop"] == 7


@pytest.mark.parametrize("formula", ["flop = 2 *", "flop = (2", "flop = 2)", "flop = 2*MINE", "flop = 2 3", "flop", "flop =", "flop = ()",
                                     "flop = 2,5 * MINE"])
def test_a_syntax_error_is_refused_with_its_line(formula_file, formula):
    formula_file.write_text(f"\n{formula}\n")
    assert_refused(["analyze", "run"], "chip.formulas:2", env=OWN_FORMULAS)


def test_a_folder_without_formula_files_gets_a_warning(formula_file):
    assert_warns(analyze("run", env=OWN_FORMULAS), "no file that ends in .formulas")


@pytest.mark.parametrize("text, phrases", [
    ("\nflops = 2 * MINE", ["chip.formulas:2", "'flops' is not a metric"]),
    ("half = MIEN / 2\nflop = half", ["chip.formulas:2", "lacks: MIEN", "presets.formulas"]),
    ("flop = width * MINE\nwidth = 4", ["chip.formulas:1", "lacks: width"]),
    ("# old line ends\rflop = MINE\r", ["chip.formulas has no effect"]),
    ("flop = MINE / 0", ["chip.formulas:1", "divides by zero"])])
def test_a_slip_in_a_users_file_does_not_give_our_value_silently(formula_file, text, phrases):
    formula_file.write_text(text)
    assert_warns(analyze("run", env=OWN_FORMULAS), *phrases)


def test_a_formula_that_fails_gets_no_warning_if_another_of_the_users_works(formula_file):
    formula_file.write_text("flop = MINE / 0")
    Path("own/other-chip.formulas").write_text("flop = 3 * MINE")
    metrics = analyze("run", env=OWN_FORMULAS)
    assert metrics["flop"] == 15
    assert metrics["warnings"] == []


def test_energy_in_the_window():
    counted("run", f"track 0 {PACKAGE} one 0:0 500:10000 1000:60000; track 0 {PACKAGE} two 0:5 1000:20005;"
            f"track 0 {DRAM} three 0:0 1000:4000", PAPI_DP_OPS=640)
    for trace in "run", converted("run", "run.poppack"):
        assert_metrics(analyze(trace), energy_j=0.084, package_energy_j=0.08, power_w=84, flop_per_s_per_w=8000)
    assert_metrics(analyze("--window", "250us:750us", "run"), package_energy_j=0.04)


def two_ranks(second_node="a", measured_until=1000, more=""):
    """Rank 0 is on node a, and measures 5 mJ."""
    return scripted_trace("run", f"ranks 2; node 0 a; node 1 {second_node}; 0 1000 1000 end; 1 1000 1000 end;"
                                 f"track 0 {PACKAGE} p 0:0 {measured_until}:5000; {more}")


def test_a_sensor_that_two_ranks_read_counts_once():
    assert_metrics(analyze(two_ranks(more=f"track 1 {PACKAGE} p 0:0 1000:5000")), power_w=5)


def test_energy_needs_every_node():
    assert "some nodes" in analyze(two_ranks(second_node="b"))["unavailable"]["energy_j"]


def test_energy_needs_nearly_the_whole_window():
    assert "too little" in analyze(two_ranks(measured_until=500))["unavailable"]["energy_j"]


def test_memory_in_the_window():
    counted("run", f"track 0 {RESIDENT} - 0:100 400:900 1000:300; track 0 {WORKING_SET} - 200:800 500:50 900:60")
    assert_metrics(analyze("run"), resident_bytes=900, working_set_bytes=60)
    assert_metrics(analyze("--window", "600us:", "run"), resident_bytes=300)
