"""The eager limit that a trace shows. Times are microseconds."""
import pytest

from support.checks import assert_values
from support.tools import analyze, scripted_trace


def sends(*messages, call="MPI_Send"):
    """A message is its size, and whether its send waits. It is sent at 10 and received at 50; then the sender works for 40."""
    lines = ["ranks 2"]
    for number, (size, waits) in enumerate(messages):
        start = 100 * number
        end = start + (52 if waits else 11)
        lines += [f"0 {start + 10} {end} {call} send:1 bytes={size}; 0 {end + 40} {start + 100} MPI_Barrier coll",
                  f"1 {start + 50} {start + 52} MPI_Recv recv:0 bytes={size}; 1 {start + 52} {start + 100} MPI_Barrier coll"]
    return scripted_trace("run", "\n".join(lines))


@pytest.mark.parametrize("messages, limit", [
    ([(8192, True), (4096, True), (2048, False)], 4096),
    ([(4096, False)], 32768),
    ([(2048, True), (4096, False), (16384, True)], 16384),
    ([(256, True)], 32768),
    ([(512, True)], 512),
    ([(512, True)] * 4 + [(512, False)], 512),
    ([(512, True)] * 3 + [(512, False)], 32768),
    ([(1 << 20, True), (65536, False)], 32768)])
def test_it_is_the_least_size_that_waits_above_all_that_do_not(messages, limit):
    assert analyze(sends(*messages))["eager_limit_bytes"] == limit


def test_a_synchronous_send_shows_nothing():
    assert analyze(sends((4096, True), call="MPI_Ssend"))["eager_limit_bytes"] == 32768


def test_a_call_that_also_receives_shows_nothing():
    trace = scripted_trace("run", """ranks 2
        0 10 52 MPI_Sendrecv send:1 bytes=4096 recv:1 bytes=4096; 1 50 52 MPI_Sendrecv send:0 bytes=4096 recv:0 bytes=4096""")
    assert analyze(trace)["eager_limit_bytes"] == 32768


@pytest.mark.parametrize("sent_at, end, limit", [(5, 52, 4096), (51, 52, 32768), (5, 90, 32768)])
def test_a_waitall_shows_it_if_the_receive_was_the_last_that_it_waited_for(sent_at, end, limit):
    """Rank 1 posts its receive at 50, and its send before or after. A call that ends much later waited for something else."""
    posts = sorted([(sent_at, "MPI_Isend send:0 bytes=8 req=1"), (50, "MPI_Irecv irecv req=2")])
    trace = scripted_trace("run", f"""ranks 2
        0 8 9 MPI_Irecv irecv req=1; 0 9 10 MPI_Isend send:1 bytes=4096 req=2; 0 10 {end} MPI_Waitall recvd:1 bytes=8 req=1 sent req=2
        {"; ".join(f"1 {at} {at + 0.5} {call}" for at, call in posts)}; 1 52 53 MPI_Waitall sent req=1 recvd:0 bytes=4096 req=2""")
    assert analyze(trace)["eager_limit_bytes"] == limit


@pytest.mark.parametrize("node, limit", [("a", 32768), ("b", 8000)])
def test_an_eager_send_to_another_node_says_nothing_of_those_within(node, limit):
    trace = scripted_trace("run", f"""ranks 3; node 0 a; node 1 a; node 2 {node}
        0 5 6 MPI_Send send:2 bytes=8000; 0 10 52 MPI_Send send:1 bytes=8000
        1 50 52 MPI_Recv recv:0 bytes=8000; 2 50 52 MPI_Recv recv:0 bytes=8000""")
    assert analyze(trace)["eager_limit_bytes"] == limit


def test_a_send_that_waits_is_serialization_and_not_transfer():
    assert_values(analyze(sends((4096, True))), serialization_efficiency=50 / 90, transfer_efficiency=0.9)


@pytest.mark.parametrize("options, limit", [(["--eager-limit", "8KiB"], 8192), (["--ideal", "dimemas"], 32768)])
def test_options_override_it(options, limit):
    assert_values(analyze(*options, sends((4096, True))), eager_limit_bytes=limit, serialization_efficiency=1, transfer_efficiency=0.5)
