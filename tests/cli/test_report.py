"""The HTML report, and text from a trace in every format."""
import csv
import html
import os
import re
import xml.dom.minidom
from pathlib import Path

import pytest

from support import model, require, tools
from support.browser import LARGEST_REPORT_BYTES, assert_report_works
from support.tools import POPTRACE, converted, halo_trace, poptrace, scripted_trace, succeed

EPOCH = tools.CORPUS / "paraver/epoch"
HOSTILE = "=1+1</script><script>alert(1)</script><img/src=//x>&#x;`touch\tpwned`'\"@a^b_{c}\\input{x}$%|*[a](b)\x1b[31m"


def uneven(ranks, site="solve.c:7"):
    run = model.Run(ranks)
    for _ in range(30):
        run.compute(lambda rank: 800 / ranks * (2 if rank == 0 else 1), ipc=2)
        for rank in range(1, ranks):
            run.message(0, rank, "halo.c:3", size=100 * rank)
        run.collective(site=site)
    return str(run)


def report(*arguments, **options):
    """Writes report.html, and returns its text."""
    poptrace("report", "-o", "report.html", *arguments, **options)
    assert os.path.getsize("report.html") < LARGEST_REPORT_BYTES
    return Path("report.html").read_text()


@pytest.fixture
def series():
    return [scripted_trace(f"run{ranks}", uneven(ranks)) for ranks in (1, 2, 4)]


def test_sections_come_in_order_and_missing_ones_are_explained(series):
    text = report("--project", 64, *series)
    sections = re.findall(r"<section id=(\w+)", text)
    assert sections == ["efficiency", "findings", "scaling", "phases", "profile", "waits", "timeline", "recording"]
    assert re.search(r"<p class=verdict>On 4 cores the run takes 12.1 ms.*weakest factor is load balance, at 62%", text)
    assert re.search(r"Energy<td[^>]*>record with poptrace", text)
    assert "(projected)" in text


def test_without_gnuplot_the_tables_stay(series):
    text = report(*series, env={"PATH": "/nowhere"})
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
    assert len(report(*[pack] * 12)) < LARGEST_REPORT_BYTES


def test_a_series_in_a_browser(browser, series):
    report("--window", "auto", *series)
    assert_report_works(browser, "report.html", "findings", "iterations")


def test_epoch_in_a_browser(browser):
    require.path(EPOCH)
    report(*EPOCH.glob("*.prv.gz"))
    assert_report_works(browser, "report.html", "scaling", "phases", "waits")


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
