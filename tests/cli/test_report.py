"""The report as a file and in a browser, and text from a trace in every format."""
import base64
import csv
import html
import json
import os
import re
import urllib.parse
import xml.dom.minidom
from pathlib import Path

import pytest

from support import model, require, tools
from support.browser import LARGEST_REPORT_BYTES, assert_report_works
from support.checks import assert_refused
from support.reports import WITHOUT_GNUPLOT, report, seconds, section_of, text_of
from support.tools import POPTRACE, converted, halo_trace, poptrace, scripted_trace, shaped_trace, succeed
from support.viewer import Viewer, assert_viewer_works, rows_of

HOSTILE = "=1+1</script><script>alert(1)</script><img/src=//x>&#x;`touch\tpwned`'\"@a^b_{c}\\input{x}$%|*[a](b)\x1b[31m"


def uneven(ranks, site="solve.c:7"):
    run = model.Run(ranks)
    for _ in range(30):
        run.compute(lambda rank: 800 / ranks * (2 if rank == 0 else 1), ipc=2)
        for rank in range(1, ranks):
            run.message(0, rank, "halo.c:3", size=100 * rank)
        run.collective(site=site)
    return str(run)


@pytest.fixture
def series():
    return [scripted_trace(f"run{ranks}", uneven(ranks)) for ranks in (1, 2, 4)]


def test_sections_come_in_order_and_missing_ones_are_explained(series):
    text = report("--project", 64, *series)
    sections = re.findall(r"<section id=(\w+)", text)
    assert sections == ["background", "structure", "scaling", "efficiency", "load_balance", "findings", "phases", "profile", "waits",
                        "timeline", "recording", "terms"]
    assert re.findall(r"<section id=(\w+)><details", text) == sections[sections.index("phases"):]
    assert re.search(r"On 4 ranks, the run takes 12.1 ms.*\n.*weakest factor is load balance, at 62%", text_of(text))
    assert "EnergyNo energy sensor was recorded" in text_of(text)
    assert "(projected)" in text_of(text)
    assert not re.search(r"--[a-z]", text_of(text))


def test_without_gnuplot_the_tables_stay(series):
    text = report(*series, env=WITHOUT_GNUPLOT)
    assert "<img" not in text
    assert "Plots are missing" in text
    assert "62.5%" in text


def test_kept_scripts_draw(series):
    require.program("gnuplot")
    report("--keep", "kept", *series)
    for name in "heatmap", "speedup", "matrix-3", "timeline-3":
        succeed("gnuplot", f"{name}.gp", cwd="kept")
        assert Path(f"kept/{name}.pdf").read_bytes().startswith(b"%PDF")


def test_it_stays_small_for_many_ranks_and_runs():
    pack = converted(halo_trace("halo", 700, 60), "halo.poppack")
    markup = report(*[pack] * 12)
    assert len(markup) < LARGEST_REPORT_BYTES
    sizes = {int(run): len(data) for run, data in re.findall(r"id=events-(\d+)>(.*?)</script>", markup)}
    assert sorted(sizes) == list(range(3, 13)) and sizes[12] > sum(sizes.values()) / 2
    assert section_of(markup, "timeline").count("The timeline is left out") == 2
    data = json.loads(re.search(r"id=events-12>(.*?)</script>", markup)[1])
    assert any(start <= data["typical"][0] < data["typical"][1] <= end for start, end in data["held"])


def test_the_tables_of_very_many_runs_stay_within_their_share():
    markup = report(*[converted(halo_trace("halo", 32, 4), "halo.poppack")] * 150, "--no-findings", env=WITHOUT_GNUPLOT)
    assert sum(map(len, re.findall(r"<table.*?</table>", markup, re.S))) < 1.3e6
    assert "A table is left out" in markup


def test_markdown_has_its_figures_beside_it(series):
    require.program("gnuplot")
    os.mkdir("out")
    poptrace("report", *series, "-o", "out/my report.md")
    text = Path("out/my report.md").read_text()
    assert re.findall(r"(?m)^## (.*)", text) == ["Background", "Structure and focus of analysis", "Scalability", "Efficiency",
                                                 "Load balance: 62%", "Conclusions", "Details"]
    figures = {urllib.parse.unquote(target) for target in re.findall(r"!\[.*\]\((.*)\)", text)}
    assert figures == {str(file.relative_to("out")) for file in Path("out").rglob("*.png")}
    assert {f"my report-figures/{name}.png" for name in ("heatmap", "window", "flame", "rank-map", "finding-1-instance")} <= figures
    assert all(Path("out", figure).read_bytes().startswith(b"\x89PNG") for figure in figures)
    assert set(re.findall(r"\]\(#(.*?)\)", text)) <= set(re.findall(r'<a id="(.*?)"', text))


def test_markdown_without_gnuplot_says_so(series):
    assert "no plots" in poptrace("report", *series, "-o", "report.md", env=WITHOUT_GNUPLOT).stderr
    assert "![" not in Path("report.md").read_text()


NOTES = "For **ACME**, by Zoë.\n\n# Conclusions\nRun `a<b>`\nagain.\n\n- one\n- two\n\n```\n# Background\n```\n## background:\nA toy.\n"


@pytest.mark.parametrize("saved", [NOTES, "\ufeff" + NOTES.replace("\n", "\r\n"), NOTES.replace("\n", "\r").strip(),
                                   NOTES.replace("- ", "-\u00a0").replace("# ", "#\u00a0")], ids=["plain", "windows", "old-mac", "pasted"])
def test_notes_go_to_the_sections_that_their_headings_name(plain, saved):
    Path("notes.md").write_bytes(saved.encode())
    text = report(plain, "--notes", "notes.md", env=WITHOUT_GNUPLOT)
    assert "<p>For <b>ACME</b>, by Zoë.\n</p>" in section_of(text, "notes")
    assert "<p>A toy.\n</p>" in section_of(text, "background")
    assert re.search(r"<code>a&#60;b&#62;</code>\nagain.\n</p>\s*<ul><li>one\n<li>two\s*</ul>\s*<pre>\n# Background\n</pre>",
                     section_of(text, "findings"))
    poptrace("report", plain, "--notes", "notes.md", "-o", "report.md", env=WITHOUT_GNUPLOT)
    assert "## Conclusions\n\nRun `a<b>`\nagain.\n\n- one" in Path("report.md").read_text()


@pytest.mark.parametrize("saved, phrase", [(NOTES.encode("utf-16"), "line 1 is not UTF-8"), (b"a\nZo\xeb", "line 2 is not UTF-8"),
                                           (b"a" * 200000, "128 KiB"), (None, "No such file")],
                         ids=["utf-16", "latin-1", "long", "missing"])
def test_notes_that_cannot_be_read_are_refused(plain, saved, phrase):
    if saved:
        Path("notes.md").write_bytes(saved)
    assert_refused(["report", plain, "--notes", "notes.md", "-o", "report.html"], "--notes notes.md", phrase)
    assert not os.path.exists("report.html")


def test_a_heading_in_the_notes_does_not_take_the_reports_own_text(plain):
    Path("notes.md").write_text("# Conclusions\nIn short.\n## Next steps\nMeasure.\n## Costs\nNone.\n")
    conclusions = section_of(report(plain, "--notes", "notes.md", env=WITHOUT_GNUPLOT), "findings")
    assert re.search("In short.*takes for acceptable.*Next steps.*Measure.*Costs.*None", conclusions, re.S)
    assert conclusions.count("Measure.") == 1


def test_a_report_does_not_replace_its_notes(plain):
    Path("notes.md").write_text("3. three\n4. four\n")
    assert_refused(["report", plain, "--notes", "notes.md", "-o", "./notes.md"], "would replace them", status=2)
    assert "<ol><li value=3>three\n<li>four" in report(plain, "--notes", "notes.md", env=WITHOUT_GNUPLOT)


def test_a_series_in_a_browser(browser, series):
    report("--window", "auto", *series)
    assert_report_works(browser, "report.html", "findings", "iterations")


def test_links_open_what_is_folded_in_a_browser(browser, series):
    report(*series)
    browser.open("report.html")
    for link, text in (".verdict .term[href$=speedup]", "Speedup"), ("main > ul .more", "1. Load imbalance"):
        browser.click(f"document.querySelector('{link}')")
        assert browser.evaluate("document.querySelector(':target').innerText").startswith(text)
        assert -1 <= browser.evaluate("document.querySelector(':target').getBoundingClientRect().top") < 900


def test_a_printed_report_has_its_details_in_a_browser(browser, series):
    report(*series)
    browser.open("report.html", scheme="dark")
    browser.evaluate("addEventListener('beforeprint', () => (printed = [document.body.innerText, isDark()]))")
    assert base64.b64decode(browser.call("Page.printToPDF")["data"]).startswith(b"%PDF")
    text, is_dark = browser.evaluate("printed")
    assert "Where ranks wait" in text and not is_dark
    assert "Where ranks wait" not in browser.evaluate("document.body.innerText")


def test_print_says_how_many_rows_are_folded_in_a_browser(browser):
    report(halo_trace("halo", 40, 4))
    browser.open("report.html")
    browser.click("document.querySelector('#profile summary')")
    note = "The HTML file has 28 more rows here."
    assert note not in browser.evaluate("document.body.innerText")
    browser.call("Emulation.setEmulatedMedia", media="print")
    text = browser.evaluate("document.body.innerText")
    browser.call("Emulation.setEmulatedMedia", media="")
    assert note in text


@pytest.mark.parametrize("trace, sections", [
    ("paraver/epoch/*.prv.gz", ["scaling", "computation_scalability"]), ("otf2/tracer-stencil4d-64", ["transfer_efficiency"]),
    ("otf2/scorep-hybrid-4", ["threads", "omp_load_balance"])], ids=["epoch", "64-ranks", "hybrid"])
def test_a_real_trace_in_a_browser(browser, trace, sections):
    require.path(tools.CORPUS)
    traces = sorted(tools.CORPUS.glob(trace), key=lambda path: "16proc" in path.name)
    report(*traces)
    assert_report_works(browser, "report.html", "phases", "waits", *sections)
    assert_viewer_works(browser, "report.html", traces[-1])


@pytest.fixture(scope="module")
def wide_report(module_folder):
    """Of 1,024 ranks, each of which sends to the next."""
    poptrace("report", halo_trace(module_folder / "halo", 1024, 120), "-o", module_folder / "wide.html")
    assert os.path.getsize(module_folder / "wide.html") < LARGEST_REPORT_BYTES
    return module_folder / "wide.html"


def test_any_of_1024_ranks_is_in_the_timeline_in_a_browser(browser, wide_report):
    browser.open(wide_report)
    viewer = Viewer(browser)
    assert "1,024 ranks. Summed over slices" in viewer.text(".status")
    viewer.type("ranks", "1023")
    viewer.click("typical")
    assert re.search(r"1 rank. \d+ events, each at its own time", viewer.text(".status"))
    assert "on rank 1023" in viewer.point(sum(viewer.shown) / 2, 1023)


def test_tables_unfold_sort_and_find_in_a_browser(browser, wide_report):
    browser.open(wide_report)
    browser.click("document.querySelector('#profile summary')")
    browser.evaluate("var box = [...document.querySelectorAll('h4')].find(h4 => h4.innerText.startsWith('Ranks, each')).nextElementSibling")

    def column(index):
        return browser.evaluate(f"[...box.querySelectorAll('tbody tr:not([hidden])')].map(row => row.cells[{index}].innerText)")

    assert len(column(0)) == 12
    browser.type("box.nextElementSibling.querySelector('input')", "1001")
    assert column(0) == ["1001"]
    browser.click("box.nextElementSibling.querySelector('button')")
    assert column(0) == [str(rank) for rank in range(1024)]
    browser.click("box.querySelectorAll('th button')[1]")
    times = [seconds(text) for text in column(1)]
    assert times == sorted(times, reverse=True) and times[0] > times[-1]
    browser.press("Enter")
    assert [seconds(text) for text in column(1)] == sorted(times)


def test_any_of_1024_ranks_is_in_the_matrix_in_a_browser(browser, wide_report):
    browser.open(wide_report)
    browser.click("document.querySelector('#profile summary')")
    matrix = Viewer(browser, ".matrix")
    matrix.type("sender", "1023")
    assert re.search(r"rank 1023 sent, with 1 partner\s+To rank 0\s+.* in 120 messages", matrix.text(".readout"))
    matrix.type("receiver", "1")
    assert "nothing" in matrix.text(".readout")
    browser.evaluate(f"{matrix.part('canvas')}.focus()")
    browser.press("ArrowLeft")
    assert re.search(r"From rank 1023 to rank 0.*120 messages", matrix.text(".readout"), re.S)


def test_a_full_matrix_of_many_ranks_stays_small():
    require.no_sanitizer("a million messages at once take too long under it")
    assert "ranksPerCell\":1," in section_of(report(shaped_trace("run", "all-to-all", 1024, 1), env=WITHOUT_GNUPLOT), "profile")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_heaviest_traffic_stands_out_most_in_a_browser(browser, scheme):
    report(scripted_trace("run", uneven(4)))
    browser.open("report.html", scheme=scheme)
    browser.unfold_all()
    brightness = [sum(browser.evaluate(f"""(({{widget: grid}}) => [...grid.canvas.getContext('2d').getImageData(
        grid.left + {receiver + 0.5} * grid.rowHeight, grid.top + 5, 1, 1).data])(document.querySelector('.matrix'))""")[:3])
                  for receiver in (1, 2, 3)]
    assert len(set(brightness)) == 3 and brightness == sorted(brightness, reverse=scheme == "light")


def test_the_flame_graph_and_the_map_of_functions_in_a_browser(browser):
    run = model.Run(2)
    for _ in range(10):
        run.run("main^solve", lambda rank: 400 if rank else 200)
        run.run("main^output", 100)
        run.collective(site="main")
    report(scripted_trace("run", run))
    browser.open("report.html")
    browser.evaluate("var boxOf = name => [...document.querySelectorAll('.flame button')].find(box => box.textContent == name)")
    assert browser.evaluate("boxOf('solve').offsetWidth / boxOf('main').offsetWidth") == pytest.approx(0.75, abs=0.005)
    browser.click("boxOf('output')")
    assert "2.00 ms, 25% of all" in Viewer(browser, ".flame").text(".readout")
    assert browser.evaluate("[boxOf('solve').hidden, boxOf('output').offsetWidth == boxOf('main').offsetWidth]") == [True, True]
    rank_map = Viewer(browser, ".rank-map")
    rank_map.type("rank", "1")
    assert rank_map.text(".readout").split() == "On rank 1 4.00 ms solve 1.00 ms output".split()


@pytest.fixture
def plain():
    return scripted_trace("plain", uneven(1))


@pytest.fixture
def hostile():
    """A trace whose path, node, region and call site all have characters that mean something in some format."""
    name = HOSTILE.replace(";", "").replace("=", "")
    script = uneven(2, f"@{name}").replace("ranks 2", f"ranks 2; node 0 {name}; 0 0 0 enter:-{name}")
    path = "./" + HOSTILE.replace("/", "")
    os.rename(scripted_trace("other", script), path)
    return path


def all_outputs(form, plain, hostile):
    of_both = [poptrace(command, "--format", form, plain, hostile).stdout for command in ("analyze", "profile", "clusters", "compare")]
    of_one = [poptrace(command, "--format", form, hostile).stdout for command in ("waits", "simulate")]
    return "".join(of_both + of_one)


def test_hostile_text_on_a_terminal(plain, hostile):
    text = all_outputs("text", plain, hostile) + poptrace("info", hostile).stdout + tools.run(POPTRACE, "info", HOSTILE).stderr
    assert "?[31m" in text
    assert not re.search("[\x00-\x09\x0b-\x1f]", text)


def test_hostile_text_in_markdown(plain, hostile):
    text = all_outputs("markdown", plain, hostile)
    assert r"\<script\>" in text
    assert not re.search(r"(?<!\\)[<`\[$]", text)


def test_hostile_text_in_latex(plain, hostile):
    text = all_outputs("latex", plain, hostile)
    assert r"\textbackslash{}input" in text
    assert not re.search(r"\\input|(?<!\\)[$^_]", text)


@pytest.mark.parametrize("command", ["analyze", "profile --table regions", "waits --table sites"])
def test_hostile_text_in_csv_is_no_formula(hostile, command):
    os.rename(hostile, "+sum")
    header, *rows = csv.reader(poptrace(*command.split(), "--format", "csv", "+sum").stdout.splitlines())
    assert {len(row) for row in rows} == {len(header)}
    assert {row[0] for row in rows} == {"'+sum"}
    assert [cell for row in rows for cell in row if cell.startswith(tuple("=+-@"))] == []


def test_hostile_text_in_gnuplot_and_svg(plain, hostile):
    require.program("gnuplot")
    poptrace("report", plain, hostile, hostile + "/", "-o", "map.svg")
    picture = xml.dom.minidom.parse("map.svg")
    assert picture.getElementsByTagName("script") == []
    assert "`touch?pwned`'" in html.unescape(picture.toxml())
    assert "a^b_{c}" in picture.toxml()
    assert list(Path().glob("*pwned")) == []


def test_hostile_text_in_html_adds_no_script(plain, hostile):
    assert report(plain, hostile, "--title", HOSTILE).count("<script>") == 1


def test_hostile_text_in_a_browser_is_shown_as_it_is(browser, plain, hostile):
    report(plain, hostile, "--title", HOSTILE)
    assert_report_works(browser, "report.html")
    assert "<script>alert(1)</script>" in browser.evaluate("document.body.innerText")
    viewer = Viewer(browser)
    browser.evaluate(f"{viewer.part('canvas')}.focus()")
    browser.press("ArrowDown")
    browser.press("ArrowDown")
    readouts = [browser.press("n") or viewer.text(".readout") for _ in range(4)]
    assert any("MPI_Allreduce" in text and "</script><script>alert(1)</script><img/src//x>" in text for text in readouts)
    viewer.colour_by("function")
    assert any("</script>" in name for name in viewer.legend())
    assert browser.evaluate("document.querySelectorAll('script:not([type]), img:not([src^=data])').length") == 1
    assert browser.complaints() == []


def test_hostile_text_in_a_figure_and_in_tables_of_events(hostile):
    require.program("gnuplot")
    poptrace("timeline", hostile, "--colour", "function", "--title", HOSTILE, "-o", "timeline.svg")
    assert xml.dom.minidom.parse("timeline.svg").getElementsByTagName("script") == []
    poptrace("report", hostile, "-o", "report.md")
    assert not re.search(r"(?<!\\)<(?!a id=|/a>)", Path("report.md").read_text())
    assert list(Path().rglob("*pwned")) == []
    for table in "calls", "bursts":
        cells = [cell for row in rows_of(hostile, table) for cell in row.values()]
        assert any("<script>" in cell for cell in cells)
        assert [cell for cell in cells if cell.startswith(tuple("=+-@"))] == []
