"""waits and profile, with answers worked out from the definitions. Times are microseconds."""
import re

import pytest

from support import model, tools
from support.checks import close_to
from support.tools import document, halo_trace, poptrace, random_trace, scripted_trace

# Rank 0 computes for 50 and rank 1 for 10 more. Rank 2 waits through both.
CHAIN = """ranks 3
0 50 51 MPI_Send send:1 site=slow; 0 60 60 end
1 10 52 MPI_Recv recv:0 site=first; 1 62 63 MPI_Send send:2 site=relay; 1 70 70 end
2 20 64 MPI_Recv recv:1 site=second; 2 100 100 MPI_Wait site=last"""

PROFILED = """ranks 2
0 0 0 enter:main; 0 10 10 enter:solve; 0 12 14 MPI_Isend send:1 req=1 bytes=100; 0 14 20 MPI_Wait sent req=1
0 30 30 leave:solve; 0 30 40 MPI_Send send:1 bytes=5000; 0 40 40 enter:solve; 0 41 41 enter:solve; 0 45 45 leave:solve
0 50 50 leave:solve; 0 50 83 MPI_Allreduce coll bytes=16; 0 90 90 leave:main; 0 95 95 end
1 5 20 MPI_Recv recv:0 bytes=100; 1 35 40 MPI_Recv recv:0 bytes=5000; 1 80 84 MPI_Allreduce coll bytes=16; 1 95 95 end"""


def column(rows, key, value):
    """One column of a table by another. Seconds become microseconds."""
    return {row[key]: round(1e6 * row[value], 6) if value.endswith("_s") else row[value] for row in rows}


def waits_of(script, *options):
    return document("waits", *options, scripted_trace("run", script))


def wait_states(script, *options):
    """The total of each state that occurs."""
    totals = waits_of(script, *options)["totals"]
    return {key[:-2]: round(1e6 * value, 6) for key, value in totals.items() if value and key not in ("waiting_s", "critical_path_s")}


@pytest.mark.parametrize("sender, receiver", [(0, 1), (1, 0)])
def test_calls_that_end_at_one_instant_whichever_rank_sends(sender, receiver):
    script = f"""ranks 2
    {sender} 500 510 MPI_Send send:{receiver} tag=1 bytes=40000; {sender} 510 511 MPI_Send send:{receiver} tag=2
    {receiver} 10 510 MPI_Recv recv:{sender} tag=2; {receiver} 900 901 MPI_Recv recv:{sender} tag=1 bytes=40000"""
    assert wait_states(script) == {"late_sender": 500}


@pytest.mark.parametrize("script, expected", [
    ("ranks 2; 0 30 31 MPI_Send send:1; 1 10 35 MPI_Recv recv:0", {"late_sender": 20}),
    ("ranks 2; 0 10 35 MPI_Send send:1; 1 30 35 MPI_Recv recv:0", {"late_receiver": 20}),
    ("ranks 2; 0 10 12 MPI_Send send:1; 1 30 35 MPI_Recv recv:0", {}),
    ("ranks 3; 0 10 50 MPI_Sendrecv send:1 recv:2; 1 40 50 MPI_Recv recv:0; 2 25 26 MPI_Send send:0",
     {"late_sender": 15, "late_receiver": 15})], ids=["late-sender", "late-receiver", "eager", "sendrecv"])
def test_the_wait_states_of_messages(script, expected):
    assert wait_states(script) == expected


@pytest.mark.parametrize("call, expected", [
    ("MPI_Barrier coll", {"wait_at_barrier": 35}),
    ("MPI_Alltoall coll", {"wait_at_nxn": 35}),
    ("MPI_Bcast coll root=2", {"late_broadcast": 5}),
    ("MPI_Reduce coll root=2", {"early_reduce": 15}),
    ("MPI_Scan coll", {"other_wait": 15})])
def test_the_wait_states_of_collectives(call, expected):
    assert wait_states(f"ranks 3; 0 10 40 {call}; 1 30 40 {call}; 2 15 40 {call}") == expected


def test_waits_are_clipped_to_the_window():
    assert wait_states(CHAIN, "--window", "30us:55us") == {"late_sender": 45}


def test_a_chain_is_charged_to_its_head():
    waits = waits_of(CHAIN)
    assert column(waits["sites"], "location", "time_s") == {"MPI_Recv in first": 40, "MPI_Recv in second": 42}
    assert column(waits["causes"], "location", "time_s") == {
        "from the start to MPI_Send in slow": 40 + 30, "MPI_Recv in first": 2, "from MPI_Recv in first to MPI_Send in relay": 10}
    assert column(waits["per_rank"], "rank", "caused_s") == {0: 70, 1: 12, 2: 0}


def test_the_critical_path():
    waits = waits_of(CHAIN)
    assert column(waits["critical_path"], "location", "time_s") == {
        "from the start to MPI_Send in slow": 50, "MPI_Recv in first": 2, "from MPI_Recv in first to MPI_Send in relay": 10,
        "MPI_Recv in second": 2, "from MPI_Recv in second to MPI_Wait in last": 36}
    assert column(waits["per_rank"], "rank", "critical_path_s") == {0: 50, 1: 12, 2: 38}


def test_the_path_follows_the_slowest_rank_of_each_step():
    run = model.Run(3)
    for step in range(6):
        run.compute(lambda rank: 30 if rank == step % 2 else 10)
        run.collective(cost=0)
    ranks = waits_of(run)["per_rank"]
    assert column(ranks, "rank", "critical_path_s") == {0: 90, 1: 90, 2: 0}
    assert column(ranks, "rank", "caused_s") == {0: 120, 1: 120, 2: 0}


@pytest.mark.parametrize("seed", range(12))
def test_in_a_random_program_every_wait_is_charged_and_the_path_spans_the_run(seed):
    waits = document("waits", random_trace("run", seed, 300))
    assert sum(cause["time_s"] for cause in waits["causes"]) == close_to(waits["totals"]["waiting_s"])
    assert waits["totals"]["critical_path_s"] == close_to(waits["runtime_s"])


def test_every_wait_of_a_long_run_is_charged_with_little_memory():
    waits = document("waits", "--memory", "64MiB", halo_trace("halo", 4, 20000))
    assert sum(cause["time_s"] for cause in waits["causes"]) == close_to(waits["totals"]["waiting_s"])


@pytest.fixture
def profile():
    return document("profile", scripted_trace("run", PROFILED))["runs"][0]


def test_the_profile_lists_calls_by_their_time(profile):
    calls = profile["calls"]
    assert [call["name"] for call in calls] == ["MPI_Allreduce", "MPI_Recv", "MPI_Send", "MPI_Wait", "MPI_Isend"]
    assert [call["count"] for call in calls] == [2, 2, 1, 1, 1]
    assert [1e6 * call["time_s"] for call in calls] == pytest.approx([37, 20, 10, 6, 2])
    assert [call["bytes"] for call in calls] == [16, 5100, 5000, 0, 100]


def test_the_profile_splits_a_collective_into_transfer_and_waiting(profile):
    assert column(profile["collectives"], "name", "transfer_s") == {"MPI_Allreduce": 4}
    assert column(profile["collectives"], "name", "waiting_s") == {"MPI_Allreduce": 29}


def test_the_profile_groups_messages_by_size(profile):
    sizes = profile["message_sizes"]
    assert column(sizes, "from_bytes", "count") == {64: 1, 4096: 1}
    assert column(sizes, "from_bytes", "bytes") == {64: 100, 4096: 5000}
    assert column(sizes, "from_bytes", "send_time_s") == {64: 8, 4096: 10}


def test_a_send_keeps_its_size_if_it_was_posted_before_the_window():
    trace = scripted_trace("run", "ranks 2; 0 1 2 MPI_Isend send:1 bytes=5000 req=1; 0 20 30 MPI_Wait sent req=1; "
                           "1 20 30 MPI_Recv recv:0 bytes=5000; 1 31 32 MPI_Send send:0 bytes=4096; 0 32 33 MPI_Recv recv:1 bytes=4096")
    sizes = document("profile", "--window", "10us:", trace)["runs"][0]["message_sizes"]
    assert column(sizes, "from_bytes", "send_time_s") == {4096: 11}


def test_the_profile_has_the_communication_matrix(profile):
    assert profile["matrix"] == [{"sender": 0, "receiver": 1, "ranks": 1, "messages": 2, "bytes": 5100}]


def test_the_profile_counts_the_time_of_a_recursive_region_once(profile):
    assert column(profile["regions"], "name", "count") == {"main": 1, "solve": 3}
    assert column(profile["regions"], "name", "inclusive_s") == {"main": 90, "solve": 30}
    assert column(profile["call_paths"], "name", "exclusive_s") == {"main": 17, "main > solve": 18, "main > solve > solve": 4}


def test_profiles_side_by_side():
    text = poptrace("profile", scripted_trace("run", PROFILED), scripted_trace("small", tools.SMALL_RUN)).stdout
    assert re.search(r"Share of the ranks' time\n +Call +run +small\n +MPI_Recv +10.5% +25.0%", text)


def test_the_matrix_groups_many_ranks():
    matrix = document("profile", halo_trace("halo", 600, 2))["runs"][0]["matrix"]
    assert matrix[0]["ranks"] == 3
    assert sum(cell["messages"] for cell in matrix) == 1200
