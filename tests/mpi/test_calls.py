"""Every family of MPI calls is recorded truly, and the application notices nothing."""
import re
from collections import namedtuple

import pytest

from support.checks import assert_complete_recording, pick
from support.tools import call_counts, document, events, info

Message = namedtuple("Message", "sender tag length")
Bytes = namedtuple("Bytes", "sent received")

# The OTF2 location of rank 0's second thread.
SECOND_THREAD = 1 << 32


@pytest.fixture
def scenario(mpi):
    """A function that records a scenario of a program into `trace`, checks the recording, and returns its metrics."""
    def record(source, name, messages, ranks=2):
        mpi.record_unharmed(ranks, mpi.build(source), name)
        return assert_complete_recording(messages=messages)
    return record


def received(rank):
    """In the order of completion."""
    return [Message(*map(int, re.search(r"Sender: (\d+).*Tag: (\d+), Length: (\d+)", line).groups()))
            for line in events("trace", rank, "MPI_RECV", "MPI_IRECV")]


def collectives(rank, kind="MPI_COLLECTIVE_END"):
    """The bytes of each operation."""
    found = (re.search(r"Operation: (\w+).*Sent: (\d+), Received: (\d+)", line) for line in events("trace", rank, kind))
    return {match[1]: Bytes(int(match[2]), int(match[3])) for match in found if match[1] != "CREATE_HANDLE"}


def test_a_request_ends_where_its_status_is_first_seen(scenario):
    scenario("messages.c", "status_only", messages=2)
    kinds = [line.split()[0] for line in events("trace", 0, "MPI_IRECV", "MPI_COLLECTIVE_END")]
    assert kinds[1:3] == ["MPI_IRECV", "MPI_COLLECTIVE_END"]
    assert received(0) == [Message(sender=1, tag=5, length=4)]


def test_wildcards_get_the_true_envelope(scenario):
    scenario("messages.c", "wildcards", messages=2)
    assert received(0) == [Message(sender=1, tag=7, length=12), Message(sender=1, tag=9, length=20)]


def test_every_wait_and_test_completes_its_requests(scenario):
    scenario("messages.c", "completions", messages=16)
    assert received(1) == [Message(sender=0, tag=kind, length=4 * kind + 4) for kind in range(8)]
    assert len(events("trace", 1, "MPI_ISEND_COMPLETE")) == 8


def test_every_send_mode(scenario):
    scenario("messages.c", "modes", messages=14)
    assert received(0)[-1] == Message(sender=1, tag=6, length=24)


def test_persistent_requests_count_once_per_start(scenario):
    scenario("messages.c", "persistent", messages=10)
    assert received(0) == [Message(sender=1, tag=3, length=8)] * 5


def test_every_kind_of_probe(scenario):
    scenario("messages.c", "probes", messages=4)
    assert received(0) == [Message(sender=1, tag=tag, length=4 * tag + 4) for tag in range(4)]


def test_a_cancelled_receive_takes_no_message_and_a_freed_send_arrives(scenario):
    scenario("messages.c", "cancel_and_free", messages=2)
    assert len(events("trace", 0, "MPI_REQUEST_CANCELLED")) == 1


def test_null_peers_and_requests_are_no_messages(scenario):
    scenario("messages.c", "nulls", messages=1)


def test_small_sends_that_share_a_handle_each_complete(scenario):
    scenario("messages.c", "shared_handle", messages=1000)
    assert len(events("trace", 0, "MPI_ISEND_COMPLETE")) == 500


def test_a_failed_call_returns_its_error_and_sends_nothing(scenario):
    scenario("messages.c", "errors", messages=2)


def test_large_counts_isendrecv_and_partitions(mpi, scenario):
    if not mpi.header_says("MPI_VERSION >= 4"):
        pytest.skip(f"this {mpi.name} has no MPI 4")
    scenario("messages.c", "version_four", messages=6)
    assert received(0) == [Message(sender=1, tag=1, length=12), Message(sender=1, tag=2, length=4), Message(sender=1, tag=3, length=32)]
    assert collectives(0) == {"ALLGATHERV": Bytes(sent=16, received=16)}


def test_every_collective_blocking_and_not(scenario):
    scenario("collectives.c", "every_kind", messages=0, ranks=4)
    at_root = {"BARRIER": Bytes(0, 0), "BCAST": Bytes(32, 8), "GATHER": Bytes(4, 16), "GATHERV": Bytes(4, 16), "SCATTER": Bytes(16, 4),
               "SCATTERV": Bytes(16, 4), "REDUCE": Bytes(4, 16), "SCAN": Bytes(12, 8), "EXSCAN": Bytes(8, 4)}
    for name in "ALLGATHER ALLGATHERV ALLTOALL ALLTOALLV ALLTOALLW ALLREDUCE REDUCE_SCATTER REDUCE_SCATTER_BLOCK".split():
        at_root[name] = Bytes(16, 16)
    assert collectives(1) == at_root
    assert collectives(1, "NON_BLOCKING_COLLECTIVE_COMPLETE") == at_root


def test_collectives_in_place_and_with_ignored_arguments(scenario):
    scenario("collectives.c", "ignored_arguments", messages=0, ranks=4)
    at_root = {"ALLGATHER": Bytes(16, 16), "ALLTOALLW": Bytes(16, 16), "GATHERV": Bytes(4, 16)}
    assert pick(collectives(0), at_root) == at_root
    elsewhere = {"GATHER": Bytes(4, 0), "SCATTERV": Bytes(0, 4)}
    assert pick(collectives(2), elsewhere) == elsewhere


def test_persistent_collectives_count_once_per_start(scenario):
    scenario("collectives.c", "persistent", messages=0, ranks=4)
    assert len(events("trace", 2, "NON_BLOCKING_COLLECTIVE_COMPLETE")) == 3


def test_neighbourhood_collectives(scenario):
    scenario("collectives.c", "neighbours", messages=0, ranks=4)
    assert call_counts("trace")["MPI_Ineighbor_allgather"] == 4
    assert info("trace")["collectives"] == 4 * 7
    alltoall, = (call for call in document("profile", "trace")["runs"][0]["calls"] if call["name"] == "MPI_Neighbor_alltoall")
    # The four ranks form a line, whose ends have one neighbour.
    assert alltoall["bytes"] == 6 * 4


def test_every_way_to_make_a_communicator(scenario):
    scenario("collectives.c", "creations", messages=4 + 4 + 3 + 2 + 2 + 4 + 4 + 4 + 4, ranks=4)


def test_a_communicator_handle_that_is_reused_after_free(scenario):
    scenario("collectives.c", "reuse", messages=24, ranks=4)


def test_a_communicator_in_reversed_rank_order(scenario):
    scenario("collectives.c", "reversed", messages=1, ranks=4)
    assert 'Sender: 0 ("Master thread" <3>)' in events("trace", 1, "MPI_RECV")[0]


def test_intercommunicators(scenario):
    scenario("collectives.c", "intercomm", messages=5, ranks=4)


def test_a_one_sided_epoch_waits_for_its_target(scenario):
    """The target works for 0.2 s before the epoch, and the origin for as long after it."""
    assert scenario("access.c", "windows", messages=0)["ideal_runtime_s"] >= 0.4


def test_file_calls_are_kept_but_not_useful(scenario):
    metrics = scenario("access.c", "files", messages=0)
    in_files_s = sum(call["time_s"] for call in info("trace")["calls"] if call["name"].startswith(("MPI_File", "MPI_Wait")))
    assert metrics["io_s"] == pytest.approx(in_files_s, abs=1e-6)


@pytest.mark.tsan
def test_threads_side_by_side(scenario):
    scenario("threads.c", "side_by_side", messages=300)


@pytest.mark.tsan
def test_requests_completed_on_another_thread(scenario):
    scenario("threads.c", "handed_over", messages=20)


@pytest.mark.tsan
def test_a_communicator_and_a_type_that_are_freed_during_a_send(scenario):
    scenario("threads.c", "freed_meanwhile", messages=1)
    assert "Length: 4" in events("trace", SECOND_THREAD, "MPI_SEND")[0]


@pytest.mark.tsan
def test_calls_from_a_threads_destructor(scenario):
    scenario("threads.c", "destructor", messages=2)


@pytest.mark.tsan
@pytest.mark.parametrize("state, threads_at_work", [("busy", 2), ("asleep", 1)])
def test_a_thread_that_outlasts_finalize_is_useful_only_if_busy(mpi, state, threads_at_work):
    mpi.record(1, mpi.build("threads.c"), "outlasting", state)
    assert round(2 * assert_complete_recording()["parallel_efficiency"]) == threads_at_work


@pytest.mark.tsan
def test_init_on_a_secondary_thread(scenario):
    scenario("threads.c", "secondary", messages=2)
