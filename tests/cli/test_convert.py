"""Round trips, windows, bounded memory and interruption."""
import json
import os
import select
import signal
from pathlib import Path

import pytest

from support import model, require, tools
from support.checks import (assert_refused, assert_same_factors, assert_scalasca_opens, assert_valid_archive, memory_named_in, pick,
                            without_path)
from support.tools import POPTRACE, analyze, converted, document, halo_trace, poptrace, random_trace, run, scripted_trace, succeed

EVERYTHING = """ranks 3; comm 0 / 1 2; node 0 a; node 1 a; node 2 b
0 0 5 MPI_Init; 0 6 6 enter:solve; 0 10 11 MPI_Test; 0 11.5 12 MPI_Test; 0 20 30 MPI_File_write ins=5 cyc=4; 0 31 35 flush
0 40 50 MPI_Ssend send:1 comm=1 flush:41:43 site=here; 0 51 51 leave:solve; 0 60 70 MPI_Win_fence coll as=sync; 0 99 100 MPI_Finalize
1 0 5 MPI_Init; 1 45 46 MPI_Irecv irecv req=1; 1.1 47 52 MPI_Wait recvd:0 comm=1 req=1; 1 65 70 MPI_Win_fence coll as=sync
1 80 100 MPI_Finalize; 2 0 5 MPI_Init; 2 9 19 io; 2 20 70 MPI_Win_fence coll as=sync; 2 90 100 MPI_Finalize"""

LITTLE_MEMORY = ["--memory", "64MiB"]


def results(trace):
    """What a round trip must keep."""
    return {"default": without_path(analyze(trace)), "dimemas": without_path(analyze("--ideal", "dimemas", "--window", "all", trace))}


@pytest.fixture(scope="module", params=["random", "everything", "small"])
def original(request, module_folder):
    folder = module_folder / request.param
    if request.param == "random":
        return random_trace(folder, 7, 3000)
    return scripted_trace(folder, EVERYTHING if request.param == "everything" else tools.SMALL_RUN)


@pytest.fixture(scope="module")
def original_results(original):
    return results(original)


@pytest.mark.parametrize("extension", ["poppack", "otf2", "prv", "prv.gz"])
def test_a_round_trip_keeps_every_metric(original, original_results, extension):
    copy = converted(original, f"copy/run.{extension}")
    assert results(copy) == original_results
    assert document("waits", copy)["sites"] == document("waits", original)["sites"]
    back = converted(copy, "back/traces.otf2")
    assert_valid_archive(back)
    assert results(back) == original_results


def test_scalasca_opens_a_trace_without_a_command_line():
    scripted_trace("run", EVERYTHING)
    assert_scalasca_opens("run/traces.otf2", "program")


@pytest.mark.parametrize("name", ["part.poppack", "part.otf2", "part.prv"])
def test_a_cut_has_the_factors_of_its_window(name):
    random_trace("run", 3, 500)
    metrics = analyze(converted("run", name, "--window", "2ms:5ms"))
    assert metrics["complete"], metrics["warnings"]
    keys = "runtime_s", "useful_total_s", "load_balance"
    assert pick(metrics, keys) == pick(analyze("--window", "2ms:5ms", "run"), keys)


@pytest.mark.parametrize("seed", range(1, 9))
def test_a_cut_is_matched_alike_in_every_format(seed):
    random_trace("run", seed, 200)
    from_pack = analyze(converted("run", "part.poppack", "--window", "1ms:2ms"))
    from_otf2 = analyze(converted("run", "part.otf2", "--window", "1ms:2ms"))
    assert without_path(from_otf2) == without_path(from_pack)


@pytest.fixture
def small():
    return scripted_trace("run", tools.SMALL_RUN)


def test_perfetto_gets_calls_and_arrows(small):
    events = json.loads(Path(converted(small, "run.json")).read_text())["traceEvents"]
    receive, = (event for event in events if event.get("name") == "MPI_Recv")
    assert receive["ts"] == 30
    assert receive["dur"] == 50
    assert sorted(event["ph"] for event in events if event["ph"] in "sf") == ["f", "s"]


def test_a_file_beside_the_output_is_not_replaced_unasked(small):
    Path("old.pcf").write_text("mine")
    assert_refused(["convert", small, "-o", "old.prv"], "old.pcf exists")


def test_an_output_is_not_replaced_unasked(small):
    converted(small, "run.poppack")
    assert_refused(["convert", small, "-o", "run.poppack"], "--force")


def test_force_can_replace_the_input(small):
    pack = converted(small, "run.poppack")
    poptrace("convert", pack, "-o", pack, "--force")
    assert_same_factors(analyze(pack), analyze(small))


def test_force_spares_the_labels_of_another_paraver_file(small):
    converted(small, "a.prv.gz")
    assert_refused(["convert", "a.prv.gz", "-o", "a.prv", "--force"], "share its .pcf and .row with a.prv.gz")


def test_force_spares_a_file_that_belongs_to_no_archive(small):
    Path("b.def").write_text("mine")
    assert_refused(["convert", small, "-o", "b.otf2", "--force"], "b.def exists")


def test_force_replaces_an_archive_only_while_it_holds_nothing_else(small):
    converted(small, "c.otf2", "--force")
    converted(small, "c.otf2", "--force")
    Path("c/notes.txt").write_text("mine")
    assert_refused(["convert", small, "-o", "c.otf2", "--force"], "it holds notes.txt")


@pytest.mark.parametrize("name", ["out.poppack", "out.otf2", "out.prv", "out.prv.gz", "out.json"])
def test_a_failed_write_leaves_nothing(name):
    random_trace("run", 1, 3000)
    done = run("sh", "-c", 'ulimit -f 8; exec "$@"', "sh", POPTRACE, "convert", "run", "-o", name)
    assert done.returncode == 1, done.stderr
    assert os.listdir() == ["run"]


def test_progress_shows_on_a_terminal_and_ctrl_c_leaves_nothing(start, terminal):
    halo_trace("run", 16, 40000)
    screen, output = terminal
    child = start(POPTRACE, "convert", "run", "-o", "out.prv.gz", stderr=output, env={"TERM": "xterm"},
                  preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    shown = bytearray()

    def is_writing_and_shows_progress():
        if select.select([screen], [], [], 0)[0]:
            shown.extend(os.read(screen, 4096))
        return b"%" in shown and len(os.listdir()) > 1
    tools.wait_until(is_writing_and_shows_progress, while_running=child)
    child.send_signal(signal.SIGINT)
    assert child.wait(tools.TIMEOUT_S) == -signal.SIGINT
    assert os.listdir() == ["run"]


@pytest.fixture(scope="module")
def large(module_folder):
    """A trace that does not fit in 64 MiB."""
    require.no_sanitizer("the sanitizers take memory of their own")
    return halo_trace(module_folder / "large", 16, 200000)


def run_within_64_mib(*arguments):
    """Returns what the command prints."""
    printed, peak_mib = tools.output_and_peak_mib(*arguments, *LITTLE_MEMORY)
    assert peak_mib < 64
    return printed


def test_memory_is_bounded_for_otf2_and_packs_and_changes_no_factor(large):
    run_within_64_mib("analyze", large)
    run_within_64_mib("info", large)
    run_within_64_mib("convert", large, "-o", "run.poppack")
    bounded = json.loads(run_within_64_mib("analyze", "--no-findings", "--format", "json", "run.poppack"))["runs"][0]
    assert_same_factors(bounded, analyze("--no-findings", large))


def test_memory_is_bounded_for_paraver():
    require.no_sanitizer("the sanitizers take memory of their own")
    run_within_64_mib("convert", halo_trace("run", 16, 20000), "-o", "run.prv")
    tools.remove_own_events("run.prv")
    run_within_64_mib("analyze", "run.prv")


def test_bounded_memory_needs_a_temporary_folder(large):
    assert_refused(["analyze", *LITTLE_MEMORY, large], "temporary file", "TMPDIR", env={"TMPDIR": "/nowhere"})


@pytest.fixture(scope="module")
def backlog(module_folder):
    """A trace with more messages in flight than 64 MiB can match."""
    return scripted_trace(module_folder / "backlog", model.backlog(150000))


def test_too_little_memory_for_matching_withholds_the_replay_and_names_enough(backlog):
    metrics = analyze(*LITTLE_MEMORY, backlog)
    assert metrics["transfer_efficiency"] is None
    assert analyze(*memory_named_in(metrics), backlog) == analyze(backlog)


@pytest.mark.parametrize("name", ["copy.poppack", "copy.otf2"])
def test_a_file_written_with_little_memory_holds_everything(backlog, name):
    converted(backlog, name, "--strict", *LITTLE_MEMORY)
    assert without_path(analyze("--no-findings", name)) == without_path(analyze("--no-findings", backlog))


@pytest.mark.parametrize("options", ["-o copy.prv", "--window 1ms:2ms -o part.poppack"])
def test_an_output_that_needs_matching_is_refused_with_little_memory(backlog, options):
    assert_refused(["convert", *LITTLE_MEMORY, backlog, *options.split()], "--memory")
    assert os.listdir() == []


def test_more_ranks_than_descriptors():
    halo_trace("run", 300, 5)
    done = succeed("sh", "-c", 'ulimit -n 64; exec "$@"', "sh", POPTRACE, "analyze", "--format", "json", "--jobs", 4, "run")
    assert json.loads(done.stdout)["runs"][0]["messages"] == 1500
