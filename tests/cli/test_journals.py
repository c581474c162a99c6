"""Folders of journals, fabricated or stored: compact ones, summaries, and those that become an archive."""
import json
import os
import shutil
import struct
from pathlib import Path

import pytest

from support import require, system_calls
from support.checks import (assert_complete_recording, assert_refused, assert_same_factors, assert_valid_archive, assert_values,
                            assert_warns, pick)
from support.tools import POPTRACE, STORED, analyze, converted, document, fabricated_journals, info, poptrace, succeed

READERS = [["info"], ["analyze"], ["profile"], ["report", "-o", "out.html"], ["compare", "trace"]]
READERS_OF_EVENTS = [["waits"], ["clusters"], ["simulate"], ["convert", "-o", "out.poppack"], ["timeline", "-o", "out.html"]]


def contents(folder):
    return {file: (file.stat().st_mtime_ns, file.is_file() and file.read_bytes()) for file in [Path(folder), *Path(folder).rglob("*")]}


@pytest.fixture
def compact():
    return fabricated_journals("trace", 4, 10, "compact")


@pytest.fixture
def summary():
    shutil.copytree(STORED / "journal-2-summary", "trace", copy_function=shutil.copyfile)
    succeed("chmod", "-R", "u+w", "trace")
    return "trace"


def test_a_compact_folder_gives_the_factors_of_its_run(compact):
    assert_values(analyze(compact), runtime_s=200e-6, load_balance=5 / 8, communication_efficiency=8 / 20, transfer_efficiency=8 / 20,
                  messages=40, unmatched_messages=0)
    assert info(compact)["format"] == "compact"


def test_no_command_changes_a_compact_folder(compact):
    before = contents(compact)
    for command in [*READERS, *READERS_OF_EVENTS, ["recover"]]:
        assert poptrace(*command, compact).stderr == ""
    assert contents(compact) == before


def test_a_compact_folder_may_be_read_only(compact):
    read_only = [*require.OWN_MOUNTS, "sh", "-c", 'mount --bind trace trace && mount -o remount,ro,bind trace && exec "$@"', "sh"]
    require.success([*read_only, "true"], "no folder can be made read-only here")
    assert json.loads(succeed(*read_only, POPTRACE, "analyze", "--format", "json", compact).stdout)["runs"][0] == analyze(compact)


@pytest.mark.parametrize("output", ["out.otf2", "out.poppack"])
def test_a_compact_folder_is_converted_with_its_lines(output):
    trace = STORED / "journal-2-compact"
    assert_same_factors(analyze(converted(trace, output)), analyze(trace))
    assert info(output)["sites"] == info(trace)["sites"]
    assert "ring (scenario.h" in {site["site"].split(":")[0] for site in info(output)["sites"]}


def test_an_archive_of_more_ranks_than_go_in_one_part():
    expected = analyze(fabricated_journals("compact", 260, 3, "compact"))
    assert_valid_archive(converted("compact", "out/traces.otf2"))
    assert sorted(os.listdir("out")) == ["traces", "traces.def", "traces.otf2"]
    assert_same_factors(analyze("out"), expected)
    poptrace("recover", fabricated_journals("deferred", 260, 3))
    assert_same_factors(assert_complete_recording("deferred", messages=3 * 260), expected)


def test_a_header_that_declares_millions_of_ranks_is_refused_without_a_search_for_each(compact):
    for file in Path(compact).glob("journal/*.journal"):
        with file.open("r+b") as journal:
            journal.seek(16)  # to `ranks` in struct journal_header
            journal.write(struct.pack("<I", 3_000_000))
    command = ["info", "--memory", "64MiB", Path(compact).resolve()]
    assert_refused(command, "3000000 threads need --memory")
    require.success(["strace", "-f", "true"], "strace does not work here")
    require.no_sanitizer("LeakSanitizer cannot run under strace")
    assert 4 <= len(system_calls.path_operations(["sh", "-c", '! "$@"', "sh", POPTRACE, *command], compact)) < 30_000


def test_a_journal_is_found_after_thousands_that_are_missing():
    fabricated_journals("trace", 4200, 1, "compact")
    for rank in range(1, 4199):
        Path(f"trace/journal/{rank}.journal").unlink()
    assert info("trace")["size_bytes"] == sum(file.stat().st_size for file in Path("trace").glob("journal/*.journal"))


DEVICE_FACTORS = {"device_load_balance": 5 / 8, "device_communication_efficiency": 1 / 2, "device_orchestration_efficiency": 8 / 20}
CHUNK_DEVICE_WORK = 24


def chunks_of(journal):
    """Yields the type of each chunk, and where its data lie. See formats/journal/format.h."""
    offset = 512
    while offset < len(journal):
        kind, _, size, _ = struct.unpack_from("<4I", journal, offset)
        yield kind, offset + 16
        offset += 16 + (size + 7) // 8 * 8


def test_the_work_of_devices_is_the_same_in_a_compact_folder_and_in_an_archive():
    assert_values(analyze(fabricated_journals("compact", 4, 10, "compact", "devices")), **DEVICE_FACTORS)
    poptrace("recover", fabricated_journals("deferred", 4, 10, "devices"))
    assert_values(assert_complete_recording("deferred"), **DEVICE_FACTORS)


def test_a_cut_journal_keeps_the_work_before_the_cut():
    file = Path(fabricated_journals("trace", 2, 10, "devices"), "journal/1.journal")
    whole = file.read_bytes()
    file.write_bytes(whole[:[offset for kind, offset in chunks_of(whole) if kind == CHUNK_DEVICE_WORK][5] + 3])
    poptrace("recover", "trace")
    assert_valid_archive("trace/traces.otf2")
    metrics = analyze("trace")
    assert_warns(metrics, "1.journal is cut short")
    assert_values(metrics, device_load_balance=(10 + 20) / 2 / 20)


@pytest.mark.parametrize("purpose, warning", [(["compact"], "the devices are left out"), ([], "1.journal is cut short or damaged")])
def test_work_that_makes_no_sense_is_damage(purpose, warning):
    file = Path(fabricated_journals("trace", 2, 10, *purpose, "devices"), "journal/1.journal")
    journal = bytearray(file.read_bytes())
    journal[next(offset for kind, offset in chunks_of(journal) if kind == CHUNK_DEVICE_WORK)] = 0x7F
    file.write_bytes(journal)
    metrics = analyze("trace")
    assert not metrics["complete"]
    assert_warns(metrics, warning)


def test_a_summary_is_read_by_the_commands_that_totals_can_serve(summary):
    before = contents(summary)
    for command in READERS:
        poptrace(*command, summary)
    for command in READERS_OF_EVENTS:
        assert_refused([*command, summary], "needs events", "only totals")
    assert_refused(["analyze", "--window", "auto", summary], "--window", "only totals")
    assert contents(summary) == before


def test_a_summary_stands_in_a_series_beside_a_trace(summary):
    fabricated_journals("events", 4, 10, "compact")
    totals, events = document("analyze", summary, "events")["runs"]
    assert (totals["serialization_efficiency"], events["serialization_efficiency"]) == (None, 1)
    assert events["computation_scalability"] == pytest.approx(totals["useful_total_s"] / events["useful_total_s"])
    poptrace("report", summary, "events", "-o", "out.html")
    assert "only totals" in Path("out.html").read_text()


def test_what_a_summary_lacks_is_called_unknown(summary):
    assert pick(info(summary), ["collectives", "messages"]) == {"collectives": None, "messages": None}
    assert "--plot has nothing to draw" in poptrace("profile", "--plot", "plots", summary).stderr
    poptrace("report", summary, "-o", "out.html")
    assert "not with --summary" in Path("out.html").read_text()
    rows = poptrace("compare", fabricated_journals("events", 2, 10, "compact"), summary).stdout.splitlines()
    assert next(row for row in rows if "Transfer efficiency" in row).endswith("not measured")


def test_totals_that_were_half_rewritten_are_not_believed(summary):
    file = Path(summary, "journal/1.journal")
    file.write_bytes(file.read_bytes()[:-8] + b"\1" * 8)
    metrics = analyze(summary)
    assert not metrics["complete"]
    assert_warns(metrics, "1.journal has no totals that are whole")
