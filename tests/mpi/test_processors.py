"""Recording with the real PAPI and libpfm4 over a stand-in for the kernel's counters, under which every event counts nanoseconds."""
import ctypes
import itertools
import os
import re
from pathlib import Path

import pytest

from support import require, tools
from support.checks import assert_one_warning, assert_warns
from support.mpi import PROGRAMS, compile_once, preload
from support.tools import POPTRACE, analyze, info, succeed, warnings_in

HAS_PAPI = "#define HAVE_PAPI 1" in (tools.BUILD / "config.h").read_text()
BASICS = ["PAPI_TOT_INS", "PAPI_TOT_CYC"]
FIGURES = {"flops": "flop", "topdown": "retiring", "cache": "memory_bytes"}
ALL = tuple(FIGURES)

# The sets that give their figure, by libpfm4's name of the processor. Others may have presets.
SETS = {**dict.fromkeys(["snb", "snb_ep", "ivb", "ivb_ep", "hsw", "hsw_ep"], ("topdown", "cache")),
        **dict.fromkeys(["bdw", "bdw_ep", "skl", "skx", "clx", "icl", "icx", "spr", "emr", "gnr"], ALL),
        **dict.fromkeys(["amd64_fam17h_zen2", "amd64_fam19h_zen3", "arm_n1", "arm_n3", "arm_a64fx"], ("flops", "cache")),
        **dict.fromkeys(["amd64_fam19h_zen4", "amd64_fam1ah_zen5", "arm_v1", "arm_v2", "arm_v3"], ALL),
        "arm_thunderx2": ("flops", "topdown"), "power9": ("flops",), "power10": ("flops",)}

# libpfm4 then finds no processor, and PAPI starts no component for the core, as on one that is too new for them.
UNKNOWN_TO_PAPI = {"LIBPFM_FORCE_PMU": "perf_raw"}


def processors_of_libpfm4():
    class Pmu(ctypes.Structure):
        _fields_ = [("name", ctypes.c_char_p), ("description", ctypes.c_char_p), ("size", ctypes.c_size_t), ("id", ctypes.c_int),
                    ("type", ctypes.c_int), ("rest", ctypes.c_int * 6)]
    core, names = 1, []
    library = ctypes.CDLL(re.search(r'#define PAPI_LIBRARY "(.*)"', (tools.BUILD / "config.h").read_text())[1])
    assert library.pfm_initialize() == 0
    for number in range(4096):
        pmu = Pmu()
        if library.pfm_get_pmu_info(number, ctypes.byref(pmu)) == 0 and pmu.type == core:
            names.append(pmu.name.decode())
    assert names
    return names


KNOWN = processors_of_libpfm4() if HAS_PAPI else []
numbers = itertools.count()


@pytest.fixture(scope="module")
def program(any_mpi):
    return any_mpi.build("counted.c")


@pytest.fixture(scope="module")
def stand_in():
    """The value of LD_PRELOAD. The runtime of a sanitizer must come first."""
    library = compile_once("cc", PROGRAMS / "stand_in_pmu.c", "-shared", "-fPIC")
    require.success([compile_once("cc", PROGRAMS / "clock_probe.c")], "the kernel allows no perf events")
    return ":".join([*preload().split(":")[1:], library])


@pytest.fixture
def record(program, stand_in):
    """A function that records the program over the stand-in. It gives the trace and the finished process."""
    def recorded(wanted=None, arguments=("2ms",), **variables):
        trace = f"trace{next(numbers)}"
        options = ["--counters", wanted] if wanted else []
        return trace, succeed(POPTRACE, "record", "-o", trace, *options, "--", program, *arguments,
                              env={"LD_PRELOAD": stand_in, **variables})
    return recorded


def work_in(trace):
    """The metrics without the program's start, which has no counts and on a busy machine may be long."""
    return analyze("--region", "work", trace)


def events_of(trace):
    return [name for name in info(trace)["counters"] if not name.startswith("poptrace:")]


def events_in_turns(trace):
    return [name.split(":", 2)[2] for name in info(trace)["counters"] if name.startswith("poptrace:in_turns:")]


def sysfs(modalias=None, midr=None, siblings="0"):
    """The variables for a machine that has these files."""
    files = {"modalias": modalias, "cpu0/regs/identification/midr_el1": midr, "cpu0/topology/thread_siblings_list": siblings}
    for name, text in files.items():
        if text:
            path = Path("sys/devices/system/cpu", name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{text}\n")
    return {"POPTRACE_SYSFS": os.path.abspath("sys")}


def assert_figure_or_reason(trace, done, wanted, is_expected):
    metrics, key = work_in(trace), FIGURES[wanted]
    assert metrics["instructions"] > 0
    assert metrics["cycles"] > 0
    assert len(warnings_in(done)) <= (0 if is_expected else 1)
    assert metrics[key] is not None or (not is_expected and metrics["unavailable"][key])


@pytest.mark.parametrize("processor", KNOWN)
def test_each_set_gives_its_figure_or_a_reason_and_keeps_instructions_and_cycles(record, processor):
    for wanted in FIGURES:
        trace, done = record(wanted, LIBPFM_FORCE_PMU=processor, **sysfs())
        assert_figure_or_reason(trace, done, wanted, wanted in SETS.get(processor, ()))


@pytest.mark.parametrize("processor", [name for name in SETS if name not in KNOWN])
def test_sets_are_counted_on_a_processor_that_libpfm4_does_not_know(record, processor):
    for wanted in FIGURES:
        trace, done = record(wanted, POPTRACE_PROCESSOR=f"{processor} smt=0 vector_bits=128", **UNKNOWN_TO_PAPI)
        assert_figure_or_reason(trace, done, wanted, wanted in SETS[processor])


def codes_in(log):
    raw = "4"
    return {code for kind, code in map(str.split, Path(log).read_text().splitlines()) if kind == raw}


@pytest.mark.parametrize("processor", [name for name in SETS if name in KNOWN])
def test_the_codes_of_the_formula_files_are_those_of_libpfm4(record, processor):
    """But for events that libpfm4 gets wrong or lacks, whose codes here are those of Linux's tables."""
    names, others = set(), {"TOPDOWN_BACKEND_BOUND_SLOTS": "0x2a4"}
    if processor[:3] in ("snb", "ivb"):
        others = {"CPU_CLK_THREAD_UNHALTED:ONE_THREAD_ACTIVE": "0x23c", "CPU_CLK_THREAD_UNHALTED:REF_XCLK": "0x13c",
                  "LONGEST_LAT_CACHE:MISS": "0x412e"}
    for wanted in SETS[processor]:
        smt = int(processor != "arm_thunderx2")
        trace, _ = record(wanted, POPTRACE_PROCESSOR=f"{processor} smt={smt}", STAND_IN_LOG="ours", **UNKNOWN_TO_PAPI)
        names.update(events_of(trace))
    if processor == "amd64_fam1ah_zen5":
        others = {"L2_FILL_RESPONSE_SRC:DRAM_IO_NEAR:DRAM_IO_FAR": "0x100004865"}
    _, done = record(",".join(names - {*BASICS, *others}), LIBPFM_FORCE_PMU=processor, STAND_IN_LOG="theirs")
    assert warnings_in(done) == []
    assert codes_in("ours") == codes_in("theirs") | {code for name, code in others.items() if name in names}


@pytest.mark.parametrize("files, variables, description", [
    (dict(modalias="cpu:type:x86,ven0000fam0006mod008F:feature:,0000", siblings="0,56"), {}, "intel-06-8f smt=1"),
    (dict(modalias="cpu:type:x86,ven0002fam001Amod0002:feature:,0000"), {}, "amd-1a-02 smt=0"),
    (dict(modalias="cpu:type:aarch64:feature:,0000", midr="0x00000000411fd401"), {"STAND_IN_SVE": 256},
     "arm-41-d40-r1p1 smt=0 vector_bits=256"),
    (dict(modalias="cpu:type:power10:feature:,0001", siblings="0-7"), {}, "power10 smt=1"),
    (dict(siblings=None), {}, "unknown")])
def test_the_trace_names_its_processor(record, files, variables, description):
    trace, _ = record("flops", **sysfs(**files), **variables)
    assert f'"{description} asked=flops"' in succeed("otf2-print", "-A", f"{trace}/traces.otf2").stdout


@pytest.mark.parametrize("wanted, warnings", [(None, 0), ("PAPI_TOT_INS,PAPI_TOT_CYC", 0), ("no_such_set", 1), ("NO_SUCH_EVENT", 1)])
def test_the_kernel_counts_instructions_and_cycles_where_papi_cannot(record, wanted, warnings):
    trace, done = record(wanted, ["20ms", "thread"], STAND_IN_LOG="log", **UNKNOWN_TO_PAPI)
    assert len(warnings_in(done)) == warnings
    assert events_of(trace) == BASICS
    assert {"0 0", "0 0x1"} <= set(Path("log").read_text().splitlines())
    assert work_in(trace)["cycles"] >= 2 * 15e6


def test_a_faulty_formula_file_leaves_instructions_and_cycles(record):
    Path("own").mkdir()
    Path("own/mine.formulas").write_text("flops events\n")
    trace, done = record("flops", POPTRACE_FORMULAS=os.path.abspath("own"))
    assert_one_warning(done, "mine.formulas:1")
    assert events_of(trace) == BASICS


@pytest.mark.parametrize("variables", [{"LIBPFM_FORCE_PMU": "skx"}, {"POPTRACE_PROCESSOR": "skx", **UNKNOWN_TO_PAPI}])
def test_a_set_that_fits_is_counted_exactly(record, variables):
    trace, _ = record("flops", ["20ms", "thread"], STAND_IN_GROUP=6, **variables)
    assert events_in_turns(trace) == []
    metrics = work_in(trace)
    assert metrics["flop"] / metrics["cycles"] == pytest.approx(1 + 2 + 4 + 8, rel=0.02)
    assert metrics["cycles"] >= 2 * 15e6


@pytest.mark.parametrize("processor, limit, count, per_cycle", [
    ("skx", {"STAND_IN_GROUP": 5}, 4, 1 + 2 + 4 + 8), ("skx", {"STAND_IN_FREE": 5}, 4, 1 + 2 + 4 + 8),
    ("power9", {"STAND_IN_GROUP": 3}, 7, 0.5 * 1.5 * 1.5)])
def test_events_that_do_not_fit_take_turns(record, processor, limit, count, per_cycle):
    trace, done = record("flops", ["150ms", "thread"], LIBPFM_FORCE_PMU=processor, STAND_IN_TURNS=2, **limit)
    assert warnings_in(done) == []
    assert events_of(trace) == BASICS
    assert len(events_in_turns(trace)) == count
    metrics = work_in(trace)
    assert metrics["flop"] / metrics["cycles"] == pytest.approx(per_cycle, rel=0.1)


def test_of_a_list_that_does_not_fit_the_first_events_are_counted(record):
    trace, done = record("PAPI_TOT_CYC,PAPI_TOT_INS", STAND_IN_GROUP=1, **UNKNOWN_TO_PAPI)
    assert_one_warning(done, "cannot count PAPI_TOT_INS")
    assert events_of(trace) == ["PAPI_TOT_CYC"]


@pytest.mark.parametrize("group, count", [(4, 2), (3, 1)])
def test_a_users_set_without_codes_is_counted_as_far_as_it_fits(record, group, count):
    if "skx" not in KNOWN:
        pytest.skip("there is no PAPI, or its libpfm4 has no tables for x86")
    mine = ["UOPS_ISSUED:ANY", "BR_MISP_RETIRED"]
    Path("own").mkdir()
    Path("own/mine.formulas").write_text(f"flops events = NO_SUCH_EVENT\nflops events = {' '.join(mine)}\n")
    trace, done = record("flops", LIBPFM_FORCE_PMU="skx", STAND_IN_GROUP=group, POPTRACE_FORMULAS=os.path.abspath("own"))
    assert events_of(trace) == BASICS + mine[:count]
    assert ["cannot count BR_MISP_RETIRED" in line for line in warnings_in(done)] == [True] * (2 - count)


def test_an_event_that_libpfm4_cannot_encode_is_not_counted(record):
    """It needs a mask. PAPI refuses it only the first time that it is asked."""
    trace, done = record("PAPI_TOT_INS,FP_ARITH_INST_RETIRED", LIBPFM_FORCE_PMU="skx")
    assert_one_warning(done, "FP_ARITH_INST_RETIRED")
    assert events_of(trace) == ["PAPI_TOT_INS"]


def test_descriptors_that_the_program_has_taken_over_are_neither_read_nor_closed(record):
    _, done = record("flops", ["20ms", "takes"], POPTRACE_PROCESSOR="power9", STAND_IN_GROUP=3, **UNKNOWN_TO_PAPI)
    assert done.stdout == "9 9 0\n"


def test_the_kernels_events_leave_the_descriptors_to_the_program(stand_in):
    program = compile_once("cc", PROGRAMS / "descriptors.c", *tools.SANITIZER_FLAGS)
    done = succeed("sh", "-c", 'ulimit -n 128; exec "$@"', "sh", POPTRACE, "record", "-o", "trace", "--counters", "flops", "--", program,
                   env={"LD_PRELOAD": stand_in, "POPTRACE_PROCESSOR": "skx", **UNKNOWN_TO_PAPI})
    assert done.stdout == "96\n"
    assert_warns(analyze("trace"), "some threads have no counters", "ulimit -n")


@pytest.mark.parametrize("variables", [{}, UNKNOWN_TO_PAPI])
def test_real_counters_agree_with_perf(program, variables):
    def by_perf(millions):
        report = require.success(["perf", "stat", "-x,", "-e", "instructions:u", program, millions], "perf cannot count here").stderr
        counts = re.findall(r"(?m)^(\d+),.*instructions", report)
        if len(counts) != 1 or "cpu_core" in report:
            pytest.skip("the machine has no hardware counters, or cores of two kinds")
        return int(counts[0])
    start = by_perf(0)
    succeed(POPTRACE, "record", "-o", "trace", "--", program, 500, env=variables)
    assert work_in("trace")["instructions"] == pytest.approx(by_perf(500) - start, rel=0.01)


def counts_of_bursts(mpi, stand_in, scenario):
    """The instructions of each burst that has them. The table would withhold their total on a busy machine."""
    succeed(POPTRACE, "record", "-o", "trace", "--", mpi.build("bursts.c"), scenario, env={"LD_PRELOAD": stand_in})
    totals = [int(re.search(r'"PAPI_TOT_INS" <\d+>; \w+; (\d+)', line)[1]) for line in tools.events("trace", 0, "METRIC")]
    return [later - earlier for earlier, later in zip([0, *totals], totals) if later > earlier]


@pytest.mark.parametrize("scenario", ["first", "after_reads"])
def test_a_programs_only_long_burst_is_counted(any_mpi, stand_in, scenario):
    assert max(counts_of_bursts(any_mpi, stand_in, scenario)) > 45e6


def test_a_sample_of_short_bursts_is_counted(any_mpi, stand_in):
    """There are 15,000 of 20 us."""
    counts = sorted(counts_of_bursts(any_mpi, stand_in, "brief"))
    assert 100 < len(counts) < 3000
    assert counts[len(counts) // 2] == pytest.approx(20000, rel=0.2)


def test_long_bursts_that_come_unforeseen_are_counted(any_mpi, stand_in):
    """There are 30 of 8 ms. One is missed if the thread was preempted just before it."""
    counts = sorted(count for count in counts_of_bursts(any_mpi, stand_in, "unforeseen") if count > 4e6)
    assert len(counts) >= 24
    assert counts[len(counts) // 2] == pytest.approx(8e6, rel=0.1)
