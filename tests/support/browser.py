"""Drives headless Chromium through its debugging pipe, and notes what the page logs and requests."""
import json
import os
import pathlib
import select
import shutil
import subprocess
import tempfile

import pytest

from support import tools

CHROMIUM = next(filter(shutil.which, ("chromium", "chromium-browser", "google-chrome")), "chromium")
LARGEST_REPORT_BYTES = 5e6


class Browser:
    def __init__(self):
        (theirs_in, self.ours_out), (self.ours_in, theirs_out) = os.pipe(), os.pipe()
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.child = subprocess.Popen(
            ["bash", "-c", f'exec "$@" 3<&{theirs_in} 4>&{theirs_out}', "bash", CHROMIUM, "--headless", "--no-sandbox", "--disable-gpu",
             "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe", "--hide-scrollbars",
             f"--user-data-dir={self.profile.name}"], pass_fds=(theirs_in, theirs_out), stderr=subprocess.DEVNULL, cwd=self.profile.name)
        os.close(theirs_in)
        os.close(theirs_out)
        self.pending, self.events, self.session = b"", [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")

    def close(self):
        self.session = {}
        os.write(self.ours_out, b'{"id": 2, "method": "Browser.close"}\0')
        self.child.wait(tools.TIMEOUT_S)
        os.close(self.ours_in)
        os.close(self.ours_out)
        self.profile.cleanup()

    def receive(self):
        while b"\0" not in self.pending:
            more = os.read(self.ours_in, 1 << 20) if select.select([self.ours_in], [], [], tools.TIMEOUT_S)[0] else b""
            assert more, "the browser does not answer"
            self.pending += more
        text, self.pending = self.pending.split(b"\0", 1)
        self.events.append(json.loads(text))
        return self.events[-1]

    def call(self, method, **parameters):
        os.write(self.ours_out, json.dumps({"id": 1, "method": method, "params": parameters, **self.session}).encode() + b"\0")
        while "id" not in self.receive():
            pass
        return self.events.pop()["result"]

    def open(self, path, width=1200, scheme="light"):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=900, deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.events = []
        self.call("Page.navigate", url=pathlib.Path(path).resolve().as_uri())
        while not any(event["method"] == "Page.loadEventFired" for event in self.events):
            self.receive()

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def drag(self, *points):
        for kind, (x, y) in zip(("mousePressed", "mouseReleased"), points):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def complaints(self):
        return [event for event in self.events if event["method"] in (
            "Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded", "Page.javascriptDialogOpening")]

    def requests(self):
        addresses = [event["params"]["request"]["url"] for event in self.events if event["method"] == "Network.requestWillBeSent"]
        return [address for address in addresses if not address.startswith("data:")]


def assert_report_works(browser, path, *sections):
    """The page fits a phone and a laptop, has those sections, works, and loads nothing but itself."""
    for width in 380, 1200:
        browser.open(path, width)
        assert browser.evaluate("document.documentElement.scrollWidth") <= width
    assert set(sections) <= set(browser.evaluate("[...document.querySelectorAll('section')].map(part => part.id)"))
    broken_images = browser.evaluate("[...document.images].filter(image => !image.naturalWidth).map(image => image.alt)")
    assert broken_images == []
    broken_links = browser.evaluate(
        "[...document.links].filter(link => (link.click(), !document.querySelector(':target'))).map(link => link.hash)")
    assert broken_links == []
    assert_timeline_zooms(browser)
    assert browser.complaints() == []
    assert len(browser.requests()) == 1


def assert_timeline_zooms(browser):
    def span():
        start, end = map(float, browser.evaluate("plot.dataset.shown").split())
        return end - start

    browser.evaluate("var plot = [...document.querySelectorAll('.timeline')].pop(), canvas = plot.querySelector('canvas')")
    whole_span, whole_picture = span(), browser.evaluate("canvas.toDataURL()")
    browser.evaluate("plot.querySelector('[data-do=in]').click()")
    assert span() / whole_span == pytest.approx(0.5, abs=5e-8)
    assert browser.evaluate("canvas.toDataURL()") != whole_picture

    browser.evaluate("plot.querySelector('[data-do=all]').click(), canvas.scrollIntoView()")
    height = browser.evaluate("canvas.getBoundingClientRect().top + 25")
    browser.drag((400, height), (500, height))
    assert span() / whole_span == pytest.approx(0.09, abs=0.02)
