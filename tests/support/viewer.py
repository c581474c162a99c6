"""Operates a timeline in a page as a user does, reads a figure's data, and compares them with the trace. Times are seconds."""
import csv
import re
from pathlib import Path

import pytest

from support import require
from support.tools import converted, poptrace


class Viewer:
    def __init__(self, browser, selector=".timeline"):
        self.browser, self.figure = browser, f"document.querySelector('{selector}')"

    def part(self, selector):
        return f"{self.figure}.querySelector('{selector}')"

    def text(self, selector):
        return self.browser.evaluate(f"{self.part(selector)}.hidden ? '' : {self.part(selector)}.innerText")

    @property
    def shown(self):
        return tuple(map(float, self.browser.evaluate(f"{self.figure}.dataset.shown").split()))

    def click(self, name):
        self.browser.click(self.part(f"[name={name}]"))

    def type(self, name, text):
        self.browser.type(self.part(f"[name={name}]"), text)

    def show(self, start, end):
        self.type("time", f"{start:.9f}:{end:.9f}")

    def colour_by(self, name):
        self.browser.evaluate(f"{self.part('select')}.focus()")
        self.browser.press("Home", *["ArrowDown"] * ["call", "phase", "function", "length"].index(name))

    def on_canvas(self, time, row):
        return self.browser.evaluate(f"(picture => [picture.x({1e9 * time}), picture.middle({row})])({self.figure}.widget.picture)")

    def on_screen(self, time, row):
        left, top, *_ = self.browser.box_of(self.part("canvas"))
        x, y = self.on_canvas(time, row)
        return left + x, top + y

    def point(self, time, row):
        """What the tip says there."""
        self.browser.mouse("Moved", *self.on_screen(time, row))
        return self.text(".tip")

    def legend(self):
        """The colour of each entry, by its name."""
        entries = self.browser.evaluate(f"[...{self.part('.legend')}.children].map(entry => "
                                        "[entry.childNodes[1].textContent.trim(), entry.firstChild.style.background])")
        return {name: tuple(map(int, re.findall(r"\d+", colour))) for name, colour in entries}

    def colours_at(self, time, row):
        """Of the pixels of the row at that time, from its top down."""
        x, _ = self.on_canvas(time, row)
        values = self.browser.evaluate(f"""(({{picture, canvas}}) => {{
          const copy = new OffscreenCanvas(1, picture.barHeight).getContext('2d');
          copy.drawImage(canvas, -{int(x)}, -picture.top({row}));
          return [...copy.getImageData(0, 0, 1, picture.barHeight).data];
        }})({self.figure}.widget)""")
        return [tuple(values[at:at + 3]) for at in range(0, len(values), 4) if values[at + 3]]

    def row_of(self, rank, thread=0):
        return self.browser.evaluate(f"{self.figure}.widget.data.rows.findIndex(row => row.rank == {rank} && row.thread == {thread})")


def viewer_of(browser, trace, *options, width=1200):
    poptrace("timeline", trace, "-o", "timeline.html", *options)
    browser.open("timeline.html", width)
    return Viewer(browser)


def boxes_of(trace, *options):
    """What a figure draws, as rows of numbers by the entry of its legend."""
    require.program("gnuplot")
    poptrace("timeline", trace, "-o", "timeline.svg", "--keep", "kept", *options)
    parts = re.findall(r"# (.*):\n((?:.+\n)+)", Path("kept/timeline.dat").read_text())
    return {name: [tuple(map(float, line.split())) for line in lines.splitlines()] for name, lines in parts}


def areas_of(boxes):
    return {name: sum((end - start) * (bottom - top) for start, top, end, bottom in rows) for name, rows in boxes.items()}


def spans_in(boxes, row):
    return [(round(1e6 * start, 3), round(1e6 * end, 3)) for start, top, end, bottom in boxes if top < row < bottom]


def rows_of(trace, table, *options):
    with open(converted(trace, f"{table}.csv", "--force", "--table", table, *options), newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def times_in(text):
    """The two ends of the first span in the text."""
    return tuple(map(float, re.search(r"([\d.]+) s to ([\d.]+) s", text).groups()))


def assert_shows_call(viewer, call):
    """`call` is a row of the table of calls."""
    start, end, row = float(call["start_s"]), float(call["end_s"]), viewer.row_of(call["rank"], call["thread"])
    viewer.show(max(2 * start - end, 0), 2 * end - start)
    tip = viewer.point((start + end) / 2, row)
    assert tip.startswith(f"{call['name']} on rank {call['rank']}")
    assert times_in(tip) == pytest.approx((start, end), abs=min((end - start) / 50, 1e-6))
    assert call["location"] in tip
    assert not call["peer"] or f"rank {call['peer']}" in tip
    legend = viewer.legend()
    assert legend.get(call["name"], legend.get("other MPI calls")) in viewer.colours_at(start + 0.97 * (end - start), row)


def assert_viewer_works(browser, page, trace):
    """The page's first timeline has every call of the trace. Some are looked up by mouse and by keyboard, on a laptop and a phone."""
    calls = [call for call in rows_of(trace, "calls") if call["kind"] == "mpi"]
    for width in 1200, 360:
        browser.open(page, width)
        viewer = Viewer(browser)
        viewer.colour_by("call")
        long_enough = [call for call in calls if float(call["duration_s"]) > 1e-7]
        for call in long_enough[width % 7::len(long_enough) // 3 + 1]:
            assert_shows_call(viewer, call)
        browser.click_at(*viewer.on_screen(sum(viewer.shown) / 2, viewer.row_of(call["rank"], call["thread"])))
        chosen = viewer.text(".readout")
        assert chosen.startswith(call["name"])
        browser.press("p")
        assert times_in(viewer.text(".readout"))[1] <= float(call["start_s"]) + 1e-6
        browser.press("n")
        assert viewer.text(".readout") == chosen
        assert browser.complaints() == []
    held = browser.evaluate(f"""(data => data.rows.flatMap(row => [...row.shape.keys()].flatMap(i => {{
      const {{name, kind}} = data.shapes[row.shape[i]].activity;
      return kind && name.startsWith('MPI_') ? [[row.rank, row.thread, name, row.from[i], row.to[i]]] : [];
    }})))({viewer.figure}.widget.data)""")
    assert held == [[int(call["rank"]), int(call["thread"]), call["name"], int(call["start_s"].replace(".", "")),
                     int(call["end_s"].replace(".", ""))] for call in calls]
