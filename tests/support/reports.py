"""Reads an HTML report without a browser."""
import html
import json
import os
import re
from pathlib import Path

from support.browser import LARGEST_REPORT_BYTES
from support.tools import document, poptrace

WITHOUT_GNUPLOT = {"PATH": "/nowhere"}
SECONDS = {"s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}


def report(*arguments, **options):
    """Writes report.html, and returns its markup."""
    poptrace("report", "-o", "report.html", *arguments, **options)
    assert os.path.getsize("report.html") < LARGEST_REPORT_BYTES
    return Path("report.html").read_text()


def text_of(markup):
    return html.unescape(re.sub(r"<(script|style)\b.*?</\1>|<[^>]*>", "", markup, flags=re.S))


def opening_of(markup):
    """The text between the title and the contents."""
    return text_of(markup.split("</h1>")[1].split("<nav")[0]).strip()


def section_of(markup, key):
    return markup.split(f"<section id={key}>")[1].split("</section>")[0]


def table_in(markup, title=""):
    """The rows of the first table whose title begins so, as lists of texts."""
    pattern = r"<h4>((?:(?!</h4>).)*)</h4>\n<div[^>]*><table(.*?)</table>" if title else r"()<table(.*?)</table>"
    table = next(body for heading, body in re.findall(pattern, markup, re.S) if text_of(heading).startswith(title))
    return [[text_of(cell).rstrip("?\n") for cell in re.split(r"<t[hd]\b[^>]*>", row)[1:]] for row in re.split(r"<tr\b[^>]*>", table)[1:]]


def seconds(text):
    number, unit = text.split()
    return float(number) * SECONDS[unit]


def widgets_in(markup, kind):
    return [json.loads(data) for data in re.findall(rf"<figure class={kind} data-widget><script[^>]*>(.*?)</script>", markup)]


def evidence_of(markup, number):
    return re.split(r"<p class=finding|<h3|</section>", markup.split(f"id=finding-{number}>")[1])[0]


def assert_findings_have_evidence(*traces):
    """Each finding of the largest run has a table with numbers of its sentence, and one about calls or bursts an instance too."""
    markup = report(*traces, env=WITHOUT_GNUPLOT)
    for number, finding in enumerate(document("analyze", *traces)["runs"][-1]["findings"], 1):
        evidence = evidence_of(markup, number)
        assert finding["message"] in text_of(evidence)
        assert f'href="#finding-{number}"' in markup
        assert [value for _, value in table_in(evidence) if re.search(rf" {re.escape(value)}(?!\w)", finding["message"])], evidence
        if finding["kind"] not in ("measurement", "noise", "replicated_work", "ipc_drop") and "yet its share" not in finding["message"]:
            viewer, = widgets_in(evidence, "timeline")
            assert viewer["time"][0] <= viewer["marked"][0] < viewer["marked"][1] <= viewer["time"][1]
