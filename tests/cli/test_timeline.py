"""`poptrace timeline`: its figures, and its page in a browser. Times of scripts are microseconds."""
import re
import xml.dom.minidom
from pathlib import Path

import pytest

from support import model, require, tools
from support.checks import assert_refused
from support.reports import report
from support.tools import halo_trace, poptrace, random_trace, scripted_trace
from support.viewer import Viewer, areas_of, assert_shows_call, assert_viewer_works, boxes_of, rows_of, spans_in, times_in, viewer_of

EPOCH = tools.CORPUS / "paraver/epoch/epoch_16proc.prv.gz"
SHIFT, CONTROL = 8, 2


@pytest.fixture
def steps():
    """Ten steps of 1,000. Rank R solves for 200 + 100 R, and all pack for 100; rank 3 then sends to rank 0, and all meet."""
    run = model.Run(4)
    for _ in range(10):
        run.run("main^solve", lambda rank: 200 + 100 * rank)
        run.run("main^pack", 100)
        run.message(3, 0, "main^halo@halo.c:3", cost=100, size=2048, overhead=50)
        run.collective(site="main^total@sum.c:9", cost=300)
    return scripted_trace("steps", run)


def test_a_figure_has_exactly_the_window_and_the_ranks(steps):
    boxes = boxes_of(steps, "--window", "1.25ms:2.1ms", "--ranks", "0,3", "--messages", "--critical-path")
    assert spans_in(boxes["computation"], 0) == [(1250, 1300), (2000, 2100)]
    assert spans_in(boxes["MPI_Recv"], 0) == [(1300, 1700)]
    assert spans_in(boxes["MPI_Allreduce"], 1) == [(1650, 2000)]
    assert boxes["message"] == [(0.0016, 1, 0.0017, 0)]
    assert (0.00125, 1, 0.0016, 1) in boxes["critical path"]
    assert re.findall(r"set label '(\d)'", Path("kept/timeline.gp").read_text()) == ["0", "3"]
    assert xml.dom.minidom.parse("timeline.svg").documentElement.tagName == "svg"


def test_a_figure_by_function_by_phase_and_by_length(steps):
    window = "--window", "0:1ms"
    by_function = boxes_of(steps, *window, "--colour", "function")
    assert (spans_in(by_function["solve"], 2), spans_in(by_function["pack"], 2)) == ([(0, 400)], [(400, 500)])
    assert spans_in(boxes_of(steps, *window, "--color", "phase")["phase 1: solve"], 1) == [(0, 400)]
    assert spans_in(boxes_of(steps, *window, "--colour", "length")["524 us to 1.05 ms"], 3) == [(0, 600)]


@pytest.mark.parametrize("ending, start", [("png", b"\x89PNG"), ("PDF", b"%PDF")])
def test_the_formats_of_a_figure(steps, ending, start):
    require.program("gnuplot")
    poptrace("timeline", steps, "--iterations", "2:3", "-o", f"timeline.{ending}")
    assert Path(f"timeline.{ending}").read_bytes().startswith(start)


def test_a_figure_of_too_many_events_sums_them_and_says_so():
    trace = halo_trace("halo", 4, 8000)
    boxes = boxes_of(trace)
    assert "summed over each" in Path("timeline.svg").read_text()
    area = areas_of(boxes)
    assert area["computation"] / sum(area.values()) == pytest.approx(tools.analyze(trace)["parallel_efficiency"], abs=0.02)


def test_a_long_legend_stays_within_a_low_figure():
    require.program("gnuplot")
    run = model.Run(1)
    for number in range(12):
        run.run(f"main^{'long_name_' * 4}{number}", 100)
    run.collective()
    poptrace("timeline", scripted_trace("run", run), "--colour", "function", "-o", "timeline.svg")
    lefts = re.findall(r'translate\(([-\d.]+),[^>]*>\s*<text>(?:<tspan[^>]*>)?long_name', Path("timeline.svg").read_text())
    assert len(lefts) == 12 and len(set(lefts)) == 1 and float(lefts[0]) > 30


@pytest.mark.parametrize("ranks, steps, cost", [(256, 100, 100), (16, 1500, 18)])
def test_a_slight_but_steady_share_keeps_its_area_in_a_summed_figure(ranks, steps, cost):
    run = model.Run(ranks)
    for _ in range(steps):
        run.compute(1000 - cost)
        run.collective(cost=cost)
    area = areas_of(boxes_of(scripted_trace("run", run)))
    assert area["MPI_Allreduce"] / sum(area.values()) == pytest.approx(cost / 1000, rel=0.05)


@pytest.mark.parametrize("options, status, phrase", [
    (["--ranks", "2-4"], 1, "it has no rank 4; its last is 3"), (["--ranks", "3-1"], 2, "as in 0-3,8"),
    (["--ranks", "0,,1"], 2, "as in 0-3,8"), (["--window", "1s:2s"], 1, "window"), (["--colour", "red"], 2, "call|phase"),
    (["--keep", "kept"], 2, "goes with a figure"), (["-o", "timeline.txt"], 2, ".html, .svg, .png or .pdf")])
def test_wrong_options_are_refused(steps, options, status, phrase):
    assert_refused(["timeline", steps, "-o", "timeline.html", *options], phrase, status=status)
    assert list(Path().glob("timeline.*")) == []


def test_jobs_change_no_page():
    trace = random_trace("run", 5, 400, 40)
    for jobs in 1, 4:
        poptrace("timeline", "--jobs", jobs, "--window", "1ms:3ms", "-o", f"{jobs}.html", trace)
    assert Path("1.html").read_text() == Path("4.html").read_text()


def test_a_request_that_one_call_posts_and_completes_is_one_message_in_a_browser(browser):
    trace = scripted_trace("run", "ranks 2; 0 10 90 MPI_Recv irecv req=1 recvd:1 req=1 bytes=64; 1 20 100 MPI_Send send:0 bytes=64")
    assert viewer_of(browser, trace).point(0.00005, 0).count("Receives") == 1


def test_pointing_tells_all_of_a_call_in_a_browser(browser, steps):
    viewer = viewer_of(browser, steps, "--window", "1ms:2ms")
    assert viewer.shown == (0.001, 0.002)
    assert " ".join(viewer.point(0.0014, 0).split()) == (
        "MPI_Recv on rank 0 Time 0.001300 s to 0.001700 s (400 us) Receives 2.00 KiB (2048 bytes) from rank 3 "
        "Last sender rank 3, at 0.001600 s, 300 us after this rank Call path main halo (halo.c:3)")
    assert " ".join(viewer.point(0.0018, 1).split()) == (
        "MPI_Allreduce on rank 1 Time 0.001400 s to 0.002000 s (600 us) Size 8 B On all 4 ranks 0.001400 s to 0.002000 s (600 us) "
        "Arrived last rank 0, at 0.001700 s, 300 us after this rank Call path main total (sum.c:9)")
    assert re.search(r"Computation on rank 2.*0.001000 s to 0.001500 s.*Function\s+pack.*0.001400 s to 0.001500 s",
                     viewer.point(0.00145, 2), re.S)
    assert viewer.point(0.0016 + 0.0001 / 3, 2).startswith("Message from rank 3 to rank 0")


def test_the_last_to_arrive_need_not_be_shown_in_a_browser(browser, steps):
    viewer = viewer_of(browser, steps, "--ranks", "1-2")
    assert re.search(r"On all 4 ranks.*Arrived last\s+rank 0,", viewer.point(0.0018, 0), re.S)


@pytest.mark.parametrize("options", [[], ["--ranks", "0-1"], ["--window", "0:100us"]])
def test_the_last_sender_need_not_be_shown_in_a_browser(browser, options):
    trace = scripted_trace("run", """ranks 3; 0 11 12 MPI_Irecv irecv req=1; 0 13 14 MPI_Irecv irecv req=2
        0 20 1000 MPI_Waitall recvd:1 req=1 recvd:2 req=2; 1 30 35 MPI_Send send:0; 2 990 995 MPI_Send send:0""")
    assert re.search(r"Last sender\s+rank 2, .* 970 us after this rank", viewer_of(browser, trace, *options).point(80e-6, 0))


def test_a_probe_tells_what_it_waited_for_in_a_browser(browser):
    trace = scripted_trace("run", "ranks 2; 0 10 100 MPI_Probe probe:1 probed; 0 110 120 MPI_Recv recv:1; 1 90 95 MPI_Send send:0")
    assert re.search(r"Finds\s+a message from rank 1\s+Last sender\s+rank 1, .* 80.0 us after", viewer_of(browser, trace).point(50e-6, 0))


def test_dragging_over_ranks_adds_none_in_a_browser(browser, steps):
    viewer = viewer_of(browser, steps)
    viewer.type("ranks", "0 1 3")
    (x, top), (_, bottom) = (viewer.on_screen(0, row) for row in (1, 3))
    browser.drag((x - 10, top), (x - 10, bottom))
    assert browser.evaluate(f"{viewer.part('[name=ranks]')}.value") == "1,3"


def test_a_typed_time_may_be_open_in_a_browser(browser, steps):
    viewer = viewer_of(browser, steps)
    for text, shown in ("4ms:", (0.004, 0.01)), (":2ms", (0, 0.002)):
        viewer.type("time", text)
        assert viewer.shown == shown


def test_zooming_panning_and_choosing_ranks_by_mouse_in_a_browser(browser, steps):
    viewer, seen = viewer_of(browser, steps), []
    browser.drag(viewer.on_screen(0.002, 0), viewer.on_screen(0.004, 1), midway=lambda: seen.extend([
        browser.evaluate(f"{viewer.part('.dragged')}.offsetWidth"), times_in(viewer.text(".tip")), viewer.shown]))
    assert seen[0] == pytest.approx(226, abs=3) and seen[1] == pytest.approx((0.002, 0.004), abs=1e-5) and seen[2] == (0, 0.01)
    assert viewer.shown == pytest.approx((0.002, 0.004), abs=1e-5)
    browser.drag(viewer.on_screen(0.0035, 0), viewer.on_screen(0.0025, 0), modifiers=SHIFT)
    assert viewer.shown == pytest.approx((0.003, 0.005), abs=2e-5)
    browser.mouse("Wheel", *viewer.on_screen(0.0045, 0), deltaX=0, deltaY=-200, modifiers=CONTROL)
    tools.wait_until(lambda: viewer.shown[0] > 0.0031)
    assert viewer.shown == pytest.approx((0.00375, 0.00475), abs=2e-5)
    viewer.click("back")
    browser.click_at(*viewer.on_screen(0.0038, 2), count=2)
    assert viewer.shown == pytest.approx((0.00325, 0.00415))
    (x, top), (_, bottom) = (viewer.on_screen(viewer.shown[0], row) for row in (1, 2))
    browser.drag((x - 10, top), (x - 10, bottom))
    assert "2 ranks" in viewer.text(".status") and browser.evaluate(f"{viewer.part('[name=ranks]')}.value") == "1-2"
    viewer.click("all")
    assert viewer.shown == (0, 0.01) and "4 ranks" in viewer.text(".status")


@pytest.mark.parametrize("width", [1200, 320])
def test_the_same_by_keyboard_in_a_browser(browser, steps, width):
    viewer = viewer_of(browser, steps, width=width)
    assert browser.evaluate("document.documentElement.scrollWidth") <= width
    for _ in range(20):
        if browser.evaluate("document.activeElement.tagName") != "CANVAS":
            browser.press("Tab")
    browser.press("+", "+", "ArrowRight")
    assert viewer.shown == pytest.approx((0.00425, 0.00675))
    browser.press("ArrowDown", "ArrowDown", "ArrowDown", "ArrowDown", "n")
    assert viewer.text(".readout").startswith("MPI_Send on rank 3")
    browser.press("Enter")
    assert viewer.shown == pytest.approx((0.0055875, 0.0056625))
    browser.press("Backspace", "Escape")
    assert (viewer.shown, viewer.text(".readout")) == (pytest.approx((0.00425, 0.00675)), "")
    browser.press(*"+" * 30)
    assert viewer.shown[1] - viewer.shown[0] == pytest.approx(2e-8)
    browser.press("Home")
    assert viewer.shown == (0, 0.01)


@pytest.mark.parametrize("field, text, phrase", [("ranks", "7", "no rank 7"), ("ranks", "a-b", "as in 0-3,8"), ("time", "3:2", "FROM:TO"),
                                                 ("time", "5s:6s", "This timeline is of")])
def test_what_is_typed_wrongly_is_explained_in_a_browser(browser, steps, field, text, phrase):
    viewer = viewer_of(browser, steps)
    viewer.type(field, text)
    assert phrase in viewer.text(".status") and viewer.shown == (0, 0.01)


def test_colours_and_lines_in_a_browser(browser, steps):
    viewer = viewer_of(browser, steps, "--window", "1ms:2ms")
    for colouring, name in ("call", "computation"), ("phase", "phase 1: solve"), ("function", "pack"), ("length", "524 us to 1.05 ms"):
        viewer.colour_by(colouring)
        assert set(viewer.colours_at(0.00158, 3)) == {viewer.legend()[name]}
    assert len(set(viewer.colours_at(0.00163, 2))) > 1
    viewer.click("messages")
    assert len(set(viewer.colours_at(0.00163, 2))) == 1
    viewer.click("critical")
    assert [row for row in range(4) if (215, 25, 28) in viewer.colours_at(0.00129, row)] == [3]


def test_threads_and_devices_have_rows_in_a_browser(browser):
    viewer = viewer_of(browser, scripted_trace("run", "ranks 1; 0 90 100 MPI_Finalize; 0.1 20 60 idle:$barrier; 0.1 80 80 end;"
                                                      "track 0 2 gpu 10:0 30:20000 70:20000; track 0 3 gpu 10:0 50:40000 70:40000"))
    assert viewer.point(40e-6, 1).startswith("!$omp barrier on rank 0, thread 1")
    assert [viewer.point(time, 2).split("\n")[0] for time in (20e-6, 40e-6, 60e-6)] == [
        "kernel on rank 0, all streams", "copy on rank 0, all streams", ""]
    assert "Device\ngpu" in viewer.point(20e-6, 2)
    viewer.click("threads")
    assert browser.evaluate(f"{viewer.figure}.widget.picture.rows") == [0]


def test_a_random_program_equals_its_trace_in_a_browser(browser):
    trace = random_trace("run", 3, 300, 12)
    poptrace("timeline", trace, "-o", "timeline.html")
    assert_viewer_works(browser, "timeline.html", trace)


def test_a_million_events_are_summed_until_they_have_room_in_a_browser(browser):
    trace = halo_trace("halo", 8, 16000)
    viewer = viewer_of(browser, trace)
    assert "Of 1,024,000 events, those within one pixel are summed" in viewer.text(".status")
    assert_shows_call(viewer, rows_of(trace, "calls", "--window", "200ms:200.1ms")[-3])
    assert "each at its own time" in viewer.text(".status")


def test_sums_have_work_only_when_it_ran_in_a_browser(browser):
    """The run has too many events for a report. Its Barriers take a tenth of the time, but only in its first half."""
    run = model.Run(2)
    for step in range(100000):
        run.compute(9)
        run.collective("MPI_Barrier" if step < 50000 else "MPI_Allreduce")
    report(scripted_trace("run", run))
    browser.open("report.html")
    viewer = Viewer(browser)
    viewer.colour_by("call")
    barrier = viewer.legend()["MPI_Barrier"]
    assert "Summed over slices" in viewer.text(".status")
    assert viewer.colours_at(0.49, 0).count(barrier) == 4
    assert re.search(r"90%\s+computation\s+10%\s+MPI_Barrier", viewer.point(0.01, 0))
    viewer.show(0.5005, 1)
    assert "MPI_Barrier" not in viewer.legend()
    viewer.click("typical")
    assert "each at its own time" in viewer.text(".status")
    start, end = (time / 1e9 for time in browser.evaluate(f"{viewer.figure}.widget.data.held[0]"))
    for edge, step, outward, inward in (start, 1e-6, "p", "n"), (end, -1e-6, "n", "p"):
        viewer.show(edge - 1e-4, edge + 1e-4)
        browser.click_at(*viewer.on_screen(edge + step, 0))
        browser.press(*outward * 3)
        assert viewer.text(".readout").startswith("Sums")
        browser.press(*inward * 4)
        assert not viewer.text(".readout").startswith("Sums")


def test_epochs_allreduce_in_a_browser(browser):
    require.path(EPOCH)
    report(EPOCH)
    browser.open("report.html")
    viewer, run = Viewer(browser), tools.analyze(EPOCH)
    assert viewer.shown == pytest.approx((run["window_start_s"], run["window_start_s"] + run["runtime_s"]))
    viewer.type("time", "1.1:1.12")
    tip = viewer.point(1.107, 4)
    assert tip.startswith("MPI_Allreduce on rank 4") and "setup.F90:668" in tip
    assert times_in(tip.split("On all 16 ranks")[1]) == pytest.approx((1.1048, 1.1096), abs=5e-5)
    assert re.search(r"Arrived last\s+rank 1,", tip)
    end = max(float(row["end_s"]) for row in rows_of(EPOCH, "bursts") if row["phase"] == "11")
    viewer.show(end - 0.005, end + 0.05)
    assert [name for name in viewer.legend() if re.match(r"phase 11\b", name)]
    viewer.show(end, end + 0.05)
    assert not [name for name in viewer.legend() if re.match(r"phase 11\b", name)]
