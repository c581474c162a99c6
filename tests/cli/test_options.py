"""Values as people type them are read as they were meant, or refused."""
import pytest

from support import tools
from support.checks import assert_refused, close_to
from support.tools import analyze, document, poptrace


@pytest.fixture
def trace():
    return tools.scripted_trace("run", tools.SMALL_RUN)


def test_a_bandwidth_in_bits(trace):
    network = document("simulate", "--bandwidth", "100Gb/s", trace)["network"]
    assert network[0]["bandwidth_bytes_per_s"] == pytest.approx(12.5e9, abs=1)


@pytest.mark.parametrize("option, value", [("--latency", "1,5us"), ("--overhead", "2us,5"), ("--bandwidth", "12,5GB/s")])
def test_a_decimal_comma_is_no_pair_of_values(trace, option, value):
    assert_refused(["simulate", option, value, trace], option, value, "a unit on each", status=2)


def test_a_bare_zero_beside_a_unit_is_a_warning(trace):
    assert "0 within nodes and 5us between" in poptrace("simulate", "--latency", "0,5us", trace).stderr


@pytest.mark.parametrize("option", ["--latency 0us,5us", "--latency ,5us", "--latency 1e-6,2e-6", "--bandwidth inf,5GB/s"])
def test_a_pair_that_leaves_no_doubt_gets_no_warning(trace, option):
    assert tools.exit_status("simulate", "--strict", *option.split(), trace) == 0


@pytest.mark.parametrize("window", ["1:2min", "50us:1", "0:30:40"])
def test_a_window_whose_units_are_in_doubt_is_refused(trace, window):
    assert_refused(["analyze", "--window", window, trace], "a unit on each", status=2)


@pytest.mark.parametrize("window", ["0:50us", "0.00001:0.00006s"])
def test_a_window_with_one_unit_that_leaves_no_doubt(trace, window):
    assert analyze("--strict", "--window", window, trace)["runtime_s"] == close_to(50e-6)
