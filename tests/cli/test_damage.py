"""A damaged trace gives metrics that are marked incomplete, or a refusal. Never a table that looks whole."""
import gzip
import json
import os
import re
from pathlib import Path

import pytest

from support import tools
from support.checks import assert_refused, assert_warns
from support.tools import POPTRACE, analyze, as_extrae, converted, random_trace, run, scripted_trace


@pytest.fixture
def trace():
    return random_trace("run", 5, 150)


def outcome(trace, culprit):
    """Whether the analysis is "refused", "incomplete" or "complete". It is "unexplained" if it does not name the culprit."""
    done = run(POPTRACE, "analyze", "--format", "json", trace)
    if culprit not in done.stderr:
        return f"unexplained: {done.stderr}"
    if done.returncode == 0:
        return "complete" if json.loads(done.stdout)["runs"][0]["complete"] else "incomplete"
    return "refused" if done.returncode == 1 else f"status {done.returncode}: {done.stderr}"


def outcomes_of_cuts(file, trace, spare=0):
    """By the size to which the file is cut, in rising order. The last `spare` bytes are never the only ones to go."""
    whole = file.read_bytes()
    sizes = {*range(0, 24), *range(0, len(whole), 1 + len(whole) // 60), *range(max(len(whole) - 12, 0), len(whole))}
    outcomes = {}
    for size in sorted(size for size in sizes if size < len(whole) - spare):
        file.write_bytes(whole[:size])
        outcomes[size] = outcome(trace, file.name)
    return outcomes


def assert_refused_until_readable(outcomes, least_readable):
    """Cuts that leave too little are refused, and all longer ones give incomplete metrics."""
    readable = [size for size, result in outcomes.items() if result == "incomplete"]
    assert len(readable) >= least_readable, outcomes
    assert outcomes == {size: "refused" if size < readable[0] else "incomplete" for size in outcomes}


def test_a_missing_rank(trace):
    os.remove("run/traces/1.evt")
    assert outcome(trace, "1.evt") == "incomplete"
    assert_warns(analyze(trace), "the metrics cover", "ranks")


def test_missing_local_definitions(trace):
    os.remove("run/traces/1.def")
    assert outcome(trace, "1.def") == "incomplete"


def test_an_archive_without_definitions_is_not_taken_for_its_neighbour(trace):
    converted(scripted_trace("small", tools.SMALL_RUN), "run/other.otf2")
    os.remove("run/other.def")
    assert_refused(["analyze", "run/other.otf2"], "other.def")


def test_an_event_file_cut_anywhere(trace):
    assert set(outcomes_of_cuts(Path("run/traces/1.evt"), trace).values()) == {"incomplete"}


def test_a_cut_event_file_says_how_much_is_covered(trace):
    os.truncate("run/traces/1.evt", 1000)
    assert_warns(analyze(trace), "the metrics cover", "% of")


def test_global_definitions_cut_anywhere(trace):
    assert set(outcomes_of_cuts(Path("run/traces.def"), trace).values()) == {"refused"}


def test_local_definitions_cut_anywhere(trace):
    assert set(outcomes_of_cuts(Path("run/traces/0.def"), trace).values()) == {"incomplete"}


def test_our_paraver_file_cut_anywhere(trace):
    file = Path(converted(trace, "own.prv"))
    # The last line only tells viewers that the program ends, which the line before has said.
    last_line = file.read_bytes().splitlines()[-1]
    assert_refused_until_readable(outcomes_of_cuts(file, file, spare=len(last_line) + 2), least_readable=21)


def test_a_compressed_paraver_file_of_extrae_cut_anywhere(trace):
    file = Path("other.prv.gz")
    file.write_bytes(gzip.compress(as_extrae(trace, "other.prv").read_bytes()))
    assert_refused_until_readable(outcomes_of_cuts(file, file), least_readable=21)


def test_a_pack_cut_anywhere(trace):
    pack = Path(converted(trace, "run.poppack"))
    assert set(outcomes_of_cuts(pack, pack).values()) == {"refused"}


def test_a_pack_with_a_flipped_bit(trace):
    pack = Path(converted(trace, "run.poppack"))
    whole = pack.read_bytes()
    for at in *range(48), *range(48, len(whole), 53):
        pack.write_bytes(whole[:at] + bytes([whole[at] ^ 16]) + whole[at + 1:])
        assert_refused(["analyze", pack], "run.poppack", "damaged")


# OTF2 stores a small number as its length and its byte. A send has a peer, a communicator and a tag (77, or M), and an Enter a region.
@pytest.mark.parametrize("what, pattern, replacement", [
    pytest.param("peer", rb"\x01\x01(\x01\x01\x01M)", b"\x01\x09\\1", id="peer"),
    pytest.param("communicator", rb"\x01\x01(\x01M)", b"\x01\x09\\1", id="communicator"),
    pytest.param("region", rb"(?s)(\x0c\x01).(?=\x0e)", b"\\1\x63", id="region")])
def test_an_id_that_is_not_defined(what, pattern, replacement):
    scripted_trace("small", "ranks 2; comm 0 1; 0 10 20 MPI_Send send:1 comm=1 tag=77; 1 5 30 MPI_Recv recv:0 comm=1 tag=77")
    events = Path("small/traces/0.evt")
    changed, count = re.subn(pattern, replacement, events.read_bytes())
    assert count == 1
    events.write_bytes(changed)
    assert outcome("small", f"0.evt uses {what}") == "incomplete"


def test_a_missing_collective_is_not_blamed_on_the_clocks():
    calls = [f"{rank} {at}900 {at + 1}000 MPI_Barrier coll" for rank in (0, 1) for at in range(1, 9) if (rank, at) != (1, 4)]
    metrics = analyze(scripted_trace("lacking", ";".join(["ranks 2", *calls])))
    assert metrics["runtime_s"] == 9e-3
    assert metrics["serialization_efficiency"] is None
    assert "repaired" not in " ".join(metrics["warnings"])


@pytest.mark.parametrize("layout", [pytest.param("2000000000(1:1)", id="ranks"), pytest.param("1(2000000000:1)", id="threads")])
def test_a_paraver_header_beyond_the_limits_is_refused(layout):
    Path("run.prv").write_text(f"#Paraver (01/01/2020 at 00:00):100_ns:0:1:{layout}\n")
    assert_refused(["analyze", "run.prv"], "run.prv", "limit")


def test_an_endless_line_is_refused():
    Path("run.prv").write_text("#Paraver (01/01/2020 at 00:00):100_ns:0:1:1(1:1)\n2" + ":1" * (40 << 20))
    assert_refused(["analyze", "run.prv"], "run.prv", "line")


def test_endless_nesting_is_refused():
    scripted_trace("deep", "ranks 1;" + "0 1 1 enter:down;" * 70000)
    assert_refused(["analyze", "deep"], "nests regions deeper")
