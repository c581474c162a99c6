"""What Extrae and Paraver's tools leave out of a file is made up for, or said."""
from pathlib import Path

import pytest

from support.checks import assert_same_factors, assert_values, assert_warns
from support.tools import analyze, converted, profile

HEADER = "#Paraver (01/01/2020 at 00:00):100_ns:1(2):1:2(1:1,1:1),1\nc:1:1:2:1:2\n"
CUTTER = "#20200101000000:CUTTER:ORIGINAL:whole.prv:0:100\n"

# Extrae's event types.
POINT_TO_POINT, COLLECTIVE = 50000001, 50000002

# A record is a time and its lines.
MESSAGE = (60, "3:1:1:1:1:60:60:2:1:2:1:20:70:8:0\n")


def rank(task, enter, call, counters=("", ""), kind=POINT_TO_POINT):
    """The records of a rank that computes from 0 to `enter`, is in a call until 70, and computes until 100."""
    who = f"{task}:1:{task}:1"
    return [(0, f"1:{who}:0:{enter}:1\n"), (enter, f"1:{who}:{enter}:70:3\n2:{who}:{enter}:{kind}:{call}{counters[0]}\n"),
            (70, f"1:{who}:70:100:1\n2:{who}:70:{kind}:0\n"), (100, f"2:{who}:100:40000001:0{counters[1]}\n")]


def body(*records):
    return "".join(text for _, text in sorted(records))


def analyze_text(text, labels=""):
    Path("run.prv").write_text(text)
    Path("run.pcf").write_text(labels)
    return analyze("run.prv")


SEND_AND_RECEIVE = rank(1, 60, 1) + rank(2, 20, 2)


def test_a_message_with_its_record_is_replayed():
    metrics = analyze_text(HEADER + body(*SEND_AND_RECEIVE, MESSAGE))
    assert metrics["warnings"] == []
    assert metrics["ideal_runtime_s"] == 90e-9


def test_messages_without_their_records_leave_no_replay():
    whole = analyze_text(HEADER + body(*SEND_AND_RECEIVE, MESSAGE))
    bare = analyze_text(HEADER + body(*SEND_AND_RECEIVE))
    assert bare["load_balance"] == whole["load_balance"]
    assert bare["serialization_efficiency"] is None
    assert_warns(bare, "no communication records")


def test_a_header_that_ends_early_loses_no_message():
    assert analyze_text(HEADER.replace("100_ns", "50_ns") + body(*SEND_AND_RECEIVE, MESSAGE))["messages"] == 1


def test_a_cutters_file_is_complete():
    assert analyze_text(HEADER + CUTTER + body(*SEND_AND_RECEIVE, MESSAGE))["complete"]


def test_a_cutters_file_that_is_cut_at_a_line_end_is_incomplete():
    metrics = analyze_text(HEADER + CUTTER + body(*(record for record in SEND_AND_RECEIVE if record[0] < 70)))
    assert not metrics["complete"]
    assert_warns(metrics, "cut short")


def test_collectives_that_cannot_be_followed_are_named():
    metrics = analyze_text(HEADER + body(*rank(1, 60, 200, kind=COLLECTIVE), *rank(2, 20, 200, kind=COLLECTIVE)),
                           f"EVENT_TYPE\n9 {COLLECTIVE} MPI\nVALUES\n200 MPI_Iallreduce\n")
    assert_warns(metrics, "in 2 such calls")


@pytest.mark.parametrize("first, last, ideal_runtime_s", [(8, 200, 70e-9), (8, 201, 70e-9), (200, 8, 90e-9), (201, 8, 90e-9)])
def test_of_two_calls_that_begin_on_a_line_the_last_one_counts(first, last, ideal_runtime_s):
    """Of these calls, only the barrier makes the ranks wait for each other."""
    labels = f"EVENT_TYPE\n9 {COLLECTIVE} MPI\nVALUES\n8 MPI_Barrier\n200 MPI_Neighbor_alltoall\n201 MPI_Ibarrier\n"
    calls = f"{first}:{COLLECTIVE}:{last}:50100004:1"
    text = body(*rank(1, 60, calls, kind=COLLECTIVE), *rank(2, 20, calls, kind=COLLECTIVE))
    # The first rank ends at 80.
    text = text.replace("1:1:1:1:1:70:100:1", "1:1:1:1:1:70:80:1").replace("2:1:1:1:1:100:40000001:0\n", "")
    assert analyze_text(HEADER + text, labels)["ideal_runtime_s"] == ideal_runtime_s


def counts(instructions, cycles):
    return f":42000050:{instructions}:42000059:{cycles}"


# The second rank starts with counter set 1, and its last burst has cycles but no instructions.
LACKING_A_COUNTER = [*rank(1, 60, 1, (counts(120, 60), counts(60, 30))), *rank(2, 20, 2, (counts(40, 20), ":42000059:30")), MESSAGE,
                     (0, "2:2:1:2:1:0:41999999:1\n")]


def test_a_missing_counter_is_zero():
    metrics = analyze_text(HEADER + body(*LACKING_A_COUNTER))
    assert metrics["instructions"] == 220
    assert metrics["warnings"] == []


def test_a_missing_counter_is_unknown_after_a_change_of_the_counter_set():
    metrics = analyze_text(HEADER + body(*LACKING_A_COUNTER, (70, "2:2:1:2:1:70:41999999:2\n")))
    assert metrics["ipc"] == 2
    assert metrics["instructions"] is None
    assert_warns(metrics, "some bursts lack these: PAPI_TOT_INS")


def test_calls_and_functions_stay_what_they_are_in_otf2():
    """Rank 0 starts inside a call that has no name, and rank 1 has a function that is named like one of MPI's."""
    original = analyze_text(HEADER + CUTTER + "1:1:1:1:1:0:40:13\n1:2:1:2:1:0:100:1\n2:2:1:2:1:10:60000019:1\n"
                            "1:1:1:1:1:40:100:1\n2:2:1:2:1:90:60000019:0\n", "EVENT_TYPE\n0 60000019 User\nVALUES\n1 MPI_halo\n")
    assert original["useful_total_s"] == 160e-9
    assert_same_factors(analyze(converted("run.prv", "copy.otf2")), original)


BURST_MODE_LABELS = "EVENT_TYPE\n1 54000009 Elapsed time in MPI\n"


def in_burst_mode(task, mpi_ns, burst_from):
    """Short bursts and calls until `burst_from`, and then a long burst."""
    who = f"{task}:1:{task}:1"
    return [(0, f"2:{who}:0:40000018:2\n1:{who}:0:{burst_from}:0\n"),
            (burst_from, f"2:{who}:{burst_from}:54000009:{mpi_ns}\n1:{who}:{burst_from}:100:1\n")]


def test_burst_mode_gives_the_factors_that_need_no_calls():
    metrics = analyze_text(HEADER + body(*in_burst_mode(1, 10, 40), *in_burst_mode(2, 50, 60)), BURST_MODE_LABELS)
    assert_values(metrics, parallel_efficiency=0.7, load_balance=70 / 90, communication_efficiency=0.9)
    assert "burst mode" in metrics["unavailable"]["serialization_efficiency"]
    assert metrics["complete"]


def test_burst_mode_without_its_times_in_mpi_is_incomplete():
    metrics = analyze_text(HEADER + body(*in_burst_mode(1, 10, 40), *in_burst_mode(2, 50, 60)))
    assert not metrics["complete"]
    assert_warns(metrics, "burst mode without MPI statistics")


def test_an_old_file_has_mpi_comm_self_as_the_member_minus_one():
    old = HEADER.replace("),1\n", "),2\n") + "c:1:2:1:-1\n"
    assert_same_factors(analyze_text(old + body(*SEND_AND_RECEIVE, MESSAGE)), analyze_text(HEADER + body(*SEND_AND_RECEIVE, MESSAGE)))


@pytest.mark.parametrize("labels, name", [("", "(descriptor 5)"), ("EVENT_TYPE\n0 40000059 Filename\nVALUES\n1 /out/a\n", "/out/a")])
def test_the_io_events_of_extrae(labels, name):
    who = "1:1:1:1"
    writes = [(0, f"1:{who}:0:20:1\n1:2:1:2:1:0:100:1\n"),
              (20, f"1:{who}:20:50:12\n2:{who}:20:40000004:2:40000010:5:40000011:800:40000059:1\n"),
              (50, f"1:{who}:50:100:1\n2:{who}:50:40000004:0\n")]
    assert_values(analyze_text(HEADER + body(*writes), labels), io_s=30e-9, useful_total_s=170e-9)
    file, = profile("run.prv")["files"]
    assert (file["name"], file["written_bytes"]) == (name, 800)


def test_a_phase_of_last_bursts_has_its_table():
    analyze_text(HEADER + body(*in_burst_mode(1, 40, 40), *in_burst_mode(2, 40, 40)), BURST_MODE_LABELS)
    scope, = analyze("--per", "phase", "run.prv")["scopes"]
    assert_values(scope, runtime_s=60e-9, parallel_efficiency=1)
