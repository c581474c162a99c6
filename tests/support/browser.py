"""Drives headless Chromium through its debugging pipe, and notes what the page logs and requests."""
import json
import os
import pathlib
import select
import shutil
import subprocess
import tempfile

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

    def mouse(self, kind, x, y, **options):
        """`kind` is Moved, Pressed, Released or Wheel."""
        self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", x=x, y=y, **options)

    def click_at(self, x, y, count=1):
        self.mouse("Moved", x, y)
        for number in range(1, count + 1):
            for kind in "Pressed", "Released":
                self.mouse(kind, x, y, button="left", clickCount=number)

    def drag(self, start, end, midway=lambda: None, **options):
        """Calls `midway` before it lets go."""
        self.mouse("Pressed", *start, button="left", clickCount=1, **options)
        self.mouse("Moved", *end, button="left", **options)
        midway()
        self.mouse("Released", *end, button="left", clickCount=1, **options)
        self.next_frame()

    def next_frame(self):
        self.call("Runtime.evaluate", expression="new Promise(requestAnimationFrame)", awaitPromise=True)

    def box_of(self, element):
        """Scrolls to the element, which is an expression, and gives its left, top, width and height on the screen."""
        return self.evaluate(f"(box => [box.x, box.y, box.width, box.height])(({element}.scrollIntoView({{block: 'center'}}), "
                             f"{element}.getClientRects()[0]))")

    def click(self, element):
        left, top, width, height = self.box_of(element)
        self.click_at(left + width / 2, top + height / 2)
        self.next_frame()

    def press(self, *keys):
        codes = {"Enter": 13, "Tab": 9, "ArrowDown": 40, "ArrowUp": 38, "Backspace": 8, "Home": 36, " ": 32}
        for key in keys:
            text = {"text": "\r"} if key == "Enter" else {"text": key} if len(key) == 1 else {}
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, windowsVirtualKeyCode=codes.get(key, 0), **text)
            self.call("Input.dispatchKeyEvent", type="keyUp", key=key, windowsVirtualKeyCode=codes.get(key, 0))

    def type(self, element, text):
        """Replaces the text of a field, and ends with Enter."""
        self.click(element)
        self.evaluate(f"{element}.select()")
        self.press("Backspace", *text, "Enter")

    def unfold_all(self):
        self.evaluate("document.querySelectorAll('details').forEach(fold => (fold.open = true))")
        self.evaluate("fitToScreen()")

    def complaints(self):
        return [event for event in self.events if event["method"] in (
            "Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded", "Page.javascriptDialogOpening")]

    def requests(self):
        addresses = [event["params"]["request"]["url"] for event in self.events if event["method"] == "Network.requestWillBeSent"]
        return [address for address in addresses if not address.startswith("data:")]


def assert_report_works(browser, path, *sections):
    """The page fits a phone and a laptop, has those sections, works, and loads nothing but itself."""
    for width in 320, 430, 1000:
        browser.open(path, width)
        browser.unfold_all()
        assert browser.evaluate("document.documentElement.scrollWidth") <= width
        assert_tables_can_be_read(browser, is_narrow=width < 1000)
    assert set(sections) <= set(browser.evaluate("[...document.querySelectorAll('section')].map(part => part.id)"))
    assert browser.evaluate("[...document.images].filter(image => !image.naturalWidth).map(image => image.alt)") == []
    assert browser.evaluate("[...document.links].map(link => link.hash).filter(hash => !document.getElementById(hash.slice(1)))") == []
    assert browser.evaluate("[...document.querySelectorAll('[data-widget]')].filter(figure => !figure.querySelector('div'))") == []
    assert browser.complaints() == []
    assert len(browser.requests()) == 1


def assert_tables_can_be_read(browser, is_narrow):
    """On a laptop nothing is clipped. On a phone the largest run and the names of the rows are in view, wherever a table is scrolled to."""
    faults = browser.evaluate("""[...document.querySelectorAll('.scroll')].flatMap(scroller => {
      const edges = cell => cell.getBoundingClientRect(), frame = edges(scroller), rows = scroller.firstChild.rows;
      const isInView = cell => edges(cell).left >= frame.left - 1 && edges(cell).right <= frame.right + 1;
      const numbers = [...rows[0].cells].filter(cell => edges(cell).width), last = numbers[numbers.length - 1], faults = [];
      if (scroller.querySelector('.pop') && !(isInView(last) && edges(last).left >= edges(numbers[0]).right - 1)) faults.push('last run');
      if (scroller.scrollWidth > scroller.clientWidth) faults.push('clipped');
      scroller.scrollLeft = scroller.scrollWidth;
      if (!isInView(rows[0].cells[0]) || (scroller.scrollLeft && edges(rows[0].cells[0]).width > 0.7 * innerWidth)) faults.push('names');
      if (rows[1] && numbers.some(cell => edges(cell).right !== edges(rows[1].cells[cell.cellIndex]).right)) faults.push('headers');
      return faults.map(fault => [fault, rows[0].textContent]);
    })""")
    assert [fault for fault in faults if not (is_narrow and fault[0] == "clipped")] == []
