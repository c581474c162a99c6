"""Recording memory, named sets of counters, and energy from a folder that imitates sysfs."""
import os
from pathlib import Path

import pytest

from support import require
from support.mpi import EXAMPLES
from support.tools import analyze, info, warnings_in

MIB = 1 << 20


def write_files(folder, contents):
    Path(folder).mkdir(parents=True)
    for name, text in contents.items():
        Path(folder, name).write_text(f"{text}\n")


def record_node(mpi, seconds, *energy_files, options=()):
    """The metrics of node.c, with sys/ in place of sysfs."""
    mpi.record(1, mpi.build("node.c"), seconds, *energy_files, options=options, env={"POPTRACE_SYSFS": os.path.abspath("sys")})
    return analyze("trace")


def test_the_working_set_is_the_quarter_that_is_touched(mpi):
    metrics = record_node(mpi, 3, options=["--working-set", "500ms"])
    assert metrics["working_set_bytes"] == pytest.approx(50 * MIB, abs=5 * MIB)
    assert metrics["resident_bytes"] > 200 * MIB
    largest = metrics["allocations"][0]
    assert largest["use"] == "partly hot"
    assert largest["touched_share"] == pytest.approx(0.25, abs=0.025)
    assert metrics["energy_j"] is None


def test_powercap_counters_that_wrap(mpi):
    """Each zone counts 12 J. The cores are a part of the package, and the memory is not."""
    zones = {f"sys/class/powercap/intel-rapl:{zone}": name for zone, name in (("0", "package-0"), ("0:0", "core"), ("0:1", "dram"))}
    for folder, name in zones.items():
        write_files(folder, {"name": name, "energy_uj": 0, "max_energy_range_uj": 4000000})
    metrics = record_node(mpi, 0, *(f"{folder}/energy_uj" for folder in zones))
    assert metrics["package_energy_j"] == pytest.approx(12, abs=5e-8)
    assert metrics["energy_j"] == pytest.approx(24, abs=5e-8)


def test_hwmon_gives_the_power_of_the_processor_alone(mpi):
    write_files("sys/class/hwmon/hwmon0",
                {"power1_input": 40000000, "power1_label": "CPU Power Socket 0", "power2_input": 9000000, "power2_label": "fan"})
    assert record_node(mpi, 1)["power_w"] == pytest.approx(40, abs=0.5)


def test_the_power_meter_of_grace_lies_under_its_device(mpi):
    """Each rail is a meter of its own, and those of the module and the socket include the others."""
    for number, (rail, watts) in enumerate({"Module": 300, "Grace": 90, "CPU": 60, "SysIO": 5}.items()):
        write_files(f"sys/class/hwmon/hwmon{number}/device", {"power1_average": watts * 1000000, "power1_average_interval": 50,
                                                              "power1_oem_info": f"{rail} Power Socket 0"})
    assert record_node(mpi, 1)["power_w"] == pytest.approx(60, abs=0.5)


def test_a_named_set_of_counters_is_the_first_list_that_papi_knows(mpi):
    require.counters("perf::TASK-CLOCK")
    write_files("own", {"any.formulas": "flops events = NO_SUCH_EVENT\nflops events = perf::TASK-CLOCK\nflop = 2 * perf::TASK-CLOCK"})
    formulas = {"POPTRACE_FORMULAS": os.path.abspath("own")}
    done = mpi.record(1, mpi.build(EXAMPLES / "imbalance.c", "-O2"), options=["--counters", "flops"], env=formulas)
    assert warnings_in(done) == []
    assert "perf::TASK-CLOCK" in info("trace")["counters"]
    assert analyze("trace", env=formulas)["flop"] > 0
