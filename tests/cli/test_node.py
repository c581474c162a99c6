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

SHARES = ("retiring", "front_end_bound", "bad_speculation", "back_end_bound")


def shares(*values):
    return dict(zip(SHARES, values))


INTEL_FLOPS = {"FP_ARITH_INST_RETIRED.SCALAR_DOUBLE": 10, "FP_ARITH_INST_RETIRED.128B_PACKED_DOUBLE": 20,
               "FP_ARITH_INST_RETIRED.256B_PACKED_DOUBLE": 30, "FP_ARITH_INST_RETIRED.512B_PACKED_DOUBLE": 40}
WITHOUT_AVX512 = dict(list(INTEL_FLOPS.items())[:3])
SKYLAKE = {"UOPS_RETIRED.RETIRE_SLOTS": 2000, "IDQ_UOPS_NOT_DELIVERED.CORE": 400, "UOPS_ISSUED.ANY": 2100, "INT_MISC.RECOVERY_CYCLES": 25}
ICE_LAKE = {"TOPDOWN:SLOTS_P": 5000, "TOPDOWN_BACKEND_BOUND_SLOTS": 1500, "UOPS_RETIRED:SLOTS": 2000, "IDQ_UOPS_NOT_DELIVERED:CORE": 600,
            "INT_MISC:UOP_DROPPING": 100, "INT_MISC:CLEARS_COUNT": 50}
ZEN = {"RETIRED_SSE_AVX_FLOPS": 70, "RETIRED_FP_OPS_BY_TYPE:SCALAR_ALL": 6, "RETIRED_FP_OPS_BY_TYPE:VECTOR_ALL": 18, "RETIRED_OPS": 1600,
       "DISPATCH_STALLS_1:FE_NO_OPS": 600, "DISPATCH_STALLS_1:BE_STALLS": 1400}
ZEN_METRICS = dict(flop=70, vectorization_ratio=0.75, **shares(0.4, 0.15, 0.1, 0.35))
THUNDERX2 = dict(VFP_SPEC=30, ASE_SPEC=10, STALL_FRONTEND=100, STALL_BACKEND=300, INST_SPEC=1100, INST_RETIRED=1000)
SVE = dict(VFP_SPEC=30, ASE_SPEC=10, FP_FIXED_OPS_SPEC=50, FP_SCALE_OPS_SPEC=200)
NEOVERSE = dict(STALL_SLOT_FRONTEND=1600, STALL_SLOT_BACKEND=2400, OP_SPEC=4000, OP_RETIRED=3600, BR_MIS_PRED=10, LL_CACHE_MISS_RD=3)
POWER9 = dict(PM_MATH_FLOP_CMPL=100, PM_DP_QP_FLOP_CMPL=3, PM_SP_FLOP_CMPL=1, PM_VECTOR_FLOP_CMPL=1, PM_SCALAR_FLOP_CMPL=1, PM_FMA_CMPL=1,
              PM_NON_FMA_FLOP_CMPL=4)
POWER10 = dict(PM_1FLOP_CMPL=1, PM_2FLOP_CMPL=10, PM_4FLOP_CMPL=100, PM_8FLOP_CMPL=1000, PM_VECTOR_FLOP_CMPL=3, PM_SCALAR_FLOP_CMPL=1,
               PAPI_DP_OPS=7)

# What a trace says of its processor, its counters in 1000 cycles, and the metrics that they give.
PROCESSORS = {
    "broadwell": ("intel-06-4f smt=0", {**WITHOUT_AVX512, **SKYLAKE}, dict(flop=170, vectorization_ratio=5 / 6, retiring=0.5)),
    "skylake": ("intel-06-55 smt=0", {**INTEL_FLOPS, **SKYLAKE, "LONGEST_LAT_CACHE:MISS": 5},
                dict(flop=490, flop_per_s=490e3, vectorization_ratio=0.9, memory_bytes=320, **shares(0.5, 0.1, 0.05, 0.35))),
    # The thread is alone for a quarter of the time, so it has 2500 of the core's 4000 slots.
    "skylake with smt": ("intel-06-55 smt=1",
                         {**SKYLAKE, "CPU_CLK_THREAD_UNHALTED:ONE_THREAD_ACTIVE": 10, "CPU_CLK_THREAD_UNHALTED:REF_XCLK": 40,
                          "UOPS_RETIRED.RETIRE_SLOTS": 1000, "UOPS_ISSUED.ANY": 1100}, shares(0.4, 0.16, 0.08, 0.36)),
    "ice lake": ("intel-06-6a smt=1", {**INTEL_FLOPS, **ICE_LAKE}, dict(flop=490, **shares(0.4, 0.1, 0.15, 0.35))),
    "sapphire rapids": ("intel-06-8f smt=1", ICE_LAKE, shares(0.4, 0.1, 0.2, 0.3)),
    "granite rapids": ("intel-06-ad smt=0", {**INTEL_FLOPS, **ICE_LAKE}, dict(flop=490, **shares(0.4, 0.1, 0.2, 0.3))),
    "zen 2": ("amd-17-31 smt=1", {"RETIRED_SSE_AVX_FLOPS": 70, "L2_PREFETCH_MISS_L3:ANY": 4,
                                  "DATA_CACHE_REFILLS_FROM_SYSTEM:LS_MABRESP_LCL_DRAM:LS_MABRESP_RMT_DRAM": 1,
                                  "HARDWARE_PREFETCH_DATA_CACHE_FILLS:LS_MABRESP_LCL_DRAM:LS_MABRESP_RMT_DRAM": 2},
              dict(flop=70, memory_bytes=448)),
    "zen 3": ("amd-19-01 smt=1", {"RETIRED_SSE_AVX_FLOPS:ANY": 70, "ANY_DATA_CACHE_FILLS_FROM_SYSTEM:MEM_IO_LCL:MEM_IO_RMT": 1,
                                  "L2_PREFETCH_MISS_L3:L2_HW_PREFETCHER": 4}, dict(flop=70, memory_bytes=320)),
    # The other thread had 2000 of the core's 6000 slots.
    "zen 4": ("amd-19-11 smt=1", {**ZEN, "OPS_SOURCE_DISPATCHED_FROM_DECODER:DECODER:OPCACHE:LOOP_BUFFER": 2000,
                                  "ANY_DATA_CACHE_FILLS_FROM_SYSTEM:DRAM_IO_NEAR:DRAM_IO_FAR": 1,
                                  "L2_PREFETCH_MISS_L3:L2_STREAM:L2_NEXT_LINE:L2_UP_DOWN:L2_BURST:L2_STRIDE": 4},
              dict(ZEN_METRICS, memory_bytes=320)),
    "zen 5": ("amd-1a-02 smt=1", {**ZEN, "OPS_SOURCE_DISPATCHED_FROM_DECODER:DECODER:OPCACHE": 2000,
                                  "L2_FILL_RESPONSE_SRC:DRAM_IO_NEAR:DRAM_IO_FAR": 2}, dict(ZEN_METRICS, memory_bytes=128)),
    "thunderx2": ("arm-43-0af-r1p1 smt=0", THUNDERX2, dict(flop=50, vectorization_ratio=0.25, **shares(0.5, 0.1, 0.1, 0.3))),
    "neoverse v1": ("arm-41-d40-r1p1 smt=0 vector_bits=256", {**SVE, **NEOVERSE},
                    dict(flop=450, vectorization_ratio=None, memory_bytes=192, **shares(0.45, 0.16, 0.09, 0.3))),
    "grace": ("arm-41-d4f-r0p0 smt=0 vector_bits=128", {**SVE, **NEOVERSE}, dict(flop=250, **shares(0.45, 0.19, 0.09, 0.27))),
    "neoverse n2": ("arm-41-d49-r0p3 smt=0 vector_bits=128", NEOVERSE, shares(0.18, 0.31, 0.06, 0.45)),
    "early neoverse n2": ("arm-41-d49-r0p0 smt=0 vector_bits=128", NEOVERSE, shares(0.36, 0.11, 0.08, 0.45)),
    "neoverse v3": ("arm-41-d84-r0p1 smt=0 vector_bits=128", dict(NEOVERSE, STALL_FRONTEND_FLUSH=20), shares(0.54, 0.14, 0.08, 0.24)),
    "a64fx": ("arm-46-001-r1p0 smt=0 vector_bits=512",
              dict(SVE, L2D_CACHE_REFILL=10, L2D_SWAP_DM=2, L2D_CACHE_MIBMCH_PRF=1, L2D_CACHE_WB=3), dict(flop=850, memory_bytes=2560)),
    "power9": ("power9 smt=1", POWER9, dict(flop=100 * 0.75 * 1.5 * 1.2)),
    "power10": ("power10 smt=1", POWER10, dict(flop=8421, vectorization_ratio=0.75))}


def counted(name, tracks="", instructions=1000, processor="", **counters):
    settings = " ".join(f"@{key}={value}" for key, value in counters.items())
    note = f"processor {processor};" if processor else ""
    return scripted_trace(name, f"ranks 1; node 0 a; {note} 0 1000 1000 end ins={instructions} cyc=1000 {settings}; {tracks}")


def assert_metrics(metrics, **expected):
    assert pick(metrics, expected) == pytest.approx(expected, rel=5e-10, abs=0)


@pytest.mark.parametrize("processor", PROCESSORS)
def test_the_formulas_of_a_processor(processor):
    note, counters, expected = PROCESSORS[processor]
    metrics = analyze(counted("run", processor=note, **counters))
    assert_metrics(metrics, **expected)
    assert metrics["warnings"] == []


@pytest.mark.parametrize("counters, expected", [(INTEL_FLOPS, dict(flop=490, vectorization_ratio=0.9)),
                                                PROCESSORS["zen 4"][1:], PROCESSORS["power9"][1:]])
def test_events_that_leave_no_doubt_need_no_processor(counters, expected):
    metrics = analyze(counted("run", **counters))
    assert_metrics(metrics, **expected)
    assert metrics["warnings"] == []


@pytest.mark.parametrize("counters, expected, doubt", [(SKYLAKE, shares(0.5, 0.1, 0.05, 0.35), "two threads"),
                                                       (dict(PAPI_DP_OPS=7), dict(flop=7), "instructions on IBM Power")])
def test_a_figure_that_holds_on_most_machines_has_a_warning_without_a_processor(counters, expected, doubt):
    metrics = analyze(counted("run", **counters))
    assert_metrics(metrics, **expected)
    assert_warns(metrics, doubt)


@pytest.mark.parametrize("processor, counters, key, reason", [
    ("", THUNDERX2, "flop", "POPTRACE_PROCESSOR"),
    ("", SVE, "flop_per_s", "POPTRACE_PROCESSOR"),
    ("", WITHOUT_AVX512, "flop", "POPTRACE_PROCESSOR"),
    ("intel-06-55 smt=0", WITHOUT_AVX512, "flop", "lacks: FP_ARITH_INST_RETIRED:512B_PACKED_DOUBLE"),
    ("intel-06-55 smt=1", SKYLAKE, "retiring", "lacks: CPU_CLK_THREAD_UNHALTED:ONE_THREAD_ACTIVE"),
    ("intel-06-55 smt=0 asked=flops", dict.fromkeys(INTEL_FLOPS, 0), "vectorization_ratio", "divides by zero"),
    ("intel-06-3f smt=0 asked=flops", {}, "flop_per_s", "Haswell does not count"),
    ("intel-06-97 smt=1 asked=topdown", {}, "retiring", "no formula file gives it for intel-06-97"),
    ("amd-19-01 smt=1 asked=topdown", {}, "back_end_bound", "before Zen 4"),
    ("arm-41-d4f-r0p0 smt=0 vector_bits=128", THUNDERX2, "flop", "lacks: FP_FIXED_OPS_SPEC"),
    ("arm-46-001-r1p0 smt=0 vector_bits=512", THUNDERX2, "retiring", "A64FX does not count slots"),
    ("arm-43-0af-r1p1 smt=1", THUNDERX2, "retiring", "threads share a core"),
    ("arm_v1", SVE, "flop", "must give: vector_bits"),
    ("power10 smt=1", dict(PAPI_DP_OPS=7), "flop", "counts instructions on Power"),
    ("power9 smt=1 asked=cache", {}, "operational_intensity", "no formula for Power")])
def test_a_figure_that_was_wanted_and_would_be_wrong_has_a_reason(processor, counters, key, reason):
    metrics = analyze(counted("run", processor=processor, **counters))
    assert metrics[key] is None
    assert reason in metrics["unavailable"][key]


def test_a_figure_that_was_not_wanted_has_no_reason():
    unavailable = analyze(counted("run", processor="amd-19-01 smt=1 asked=flops", RETIRED_SSE_AVX_FLOPS=70))["unavailable"]
    assert not {*SHARES, "flop", "memory_bytes", "operational_intensity"} & set(unavailable)


def test_the_user_names_the_processor_only_of_a_trace_that_does_not():
    a64fx = {"POPTRACE_PROCESSOR": "arm_a64fx vector_bits=512"}
    assert analyze(counted("foreign", **SVE), env=a64fx)["flop"] == 850
    assert analyze(counted("own", processor="arm_v2 vector_bits=128", **SVE), env=a64fx)["flop"] == 250


def test_a_share_is_not_negative_without_a_warning():
    def with_stalls(slots):
        return analyze(counted(str(slots), processor="spr", **dict(ICE_LAKE, TOPDOWN_BACKEND_BOUND_SLOTS=slots)))
    assert pick(with_stalls(2550), ["bad_speculation", "warnings"]) == dict(bad_speculation=0, warnings=[])
    assert_warns(with_stalls(3500), "bad_speculation is not between 0 and 1")


def in_turns(name, counted_ms, processor="amd-19-01 smt=1 asked=flops"):
    """70 FLOP were counted in a part of a second."""
    values = {"in_turns": 70, "wanted_ns": 10**9, "counted_ns": counted_ms * 10**6}
    return counted(name, processor=processor, **{f"poptrace:{kind}:RETIRED_SSE_AVX_FLOPS": value for kind, value in values.items()})


def test_an_event_that_took_turns_is_scaled_to_the_whole():
    for trace in in_turns("run", 250), converted("run", "run.poppack"):
        metrics = analyze(trace)
        assert metrics["flop"] == 280
        assert any("took turns" in note for note in metrics["notes"])


@pytest.mark.parametrize("counted_ms", [0, 99])
def test_too_few_turns_give_no_figure(counted_ms):
    assert "less than 0.1 s" in analyze(in_turns("run", counted_ms))["unavailable"]["flop"]


def test_merged_runs_keep_their_turns_and_what_each_was_for():
    runs = counted("plain"), counted("topdown", processor="amd-19-01 smt=1 asked=topdown"), in_turns("flops", 500)
    metrics = analyze("--merge", *runs)
    assert metrics["flop"] == 140
    assert "before Zen 4" in metrics["unavailable"]["retiring"]


def test_counters_of_another_processor_are_not_merged():
    metrics = analyze("--merge", counted("first", processor="amd-19-11 smt=1 asked=cache"), in_turns("second", 500))
    assert metrics["flop"] is None
    assert_warns(metrics, "left out", "amd-19-01")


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
                                     "flop = 2,5 * MINE", "MINE code = 17", "MINE code = 0x1g"])
def test_a_syntax_error_is_refused_with_its_line(formula_file, formula):
    formula_file.write_text(f"\n{formula}\n")
    assert_refused(["analyze", "run"], "chip.formulas:2", env=OWN_FORMULAS)


@pytest.mark.parametrize("processor, flop", [("chip-1 smt=0", 5), ("chip-2 smt=1", 10), ("chip-3 smt=1", 15), ("other smt=1", 15)])
def test_a_users_file_selects_by_processor_and_by_fact(formula_file, processor, flop):
    formula_file.write_text("weight = 3\nfor processors = chip-* !chip-3\nweight = 1\nonly if = smt=1\nweight = 1 + smt\n"
                            "for processors = *\nflop = weight * MINE\nflop note = as I say")
    metrics = analyze("run", env={**OWN_FORMULAS, "POPTRACE_PROCESSOR": processor})
    assert pick(metrics, ["flop", "warnings"]) == dict(flop=flop, warnings=[])
    assert "as I say" in metrics["notes"]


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
