"""The HTML report, and text from a trace in every format."""
import csv
import html
import os
import pathlib
import re
import shutil
import xml.dom.minidom

from support import browser, model, tools

EPOCH = tools.SOURCE.parent / "shared/traces/paraver/epoch"
HOSTILE = "=1+1</script><script>alert(1)</script><img/src=//x>&#x;`touch\tpwned`'\"@a^b_{c}\\input{x}$%|*[a](b)\x1b[31m"


def uneven(ranks, site="solve.c:7"):
    run = model.Run(ranks)
    for step in range(30):
        run.compute(lambda rank: 800 / ranks * (2 if rank == 0 else 1), ipc=2)
        for rank in range(1, ranks):
            run.message(0, rank, "halo.c:3", size=100 * rank)
        run.collective(site=site)
    return str(run)


class Report(tools.Case):
    def report(self, *arguments, **options):
        self.poptrace("report", "-o", "report.html", *arguments, **options)
        return pathlib.Path("report.html").read_text()

    def series(self):
        return [self.script(f"run{ranks}", uneven(ranks)) for ranks in (1, 2, 4)]

    def test_sections_come_in_order_and_missing_ones_are_explained(self):
        text = self.report("--project", 64, *self.series())
        self.assertEqual(re.findall(r"<section id=(\w+)", text),
                         ["efficiency", "findings", "scaling", "phases", "profile", "waits", "timeline", "recording"])
        self.assertRegex(text, r"<p class=verdict>On 4 cores the run takes 12.1 ms.*weakest factor is load balance, at 62%")
        self.assertRegex(text, r"Energy<td[^>]*>record with poptrace")
        self.assertIn("(projected)", text)

    def test_without_gnuplot_the_tables_stay(self):
        text = self.report(*self.series(), env={"PATH": "/nowhere"})
        self.assertEqual(("<img" in text, "Plots are missing" in text, "62.5%" in text), (False, True, True))

    def test_kept_scripts_draw(self):
        if not shutil.which("gnuplot"):
            self.skipTest("there is no gnuplot")
        self.report("--keep", "kept", *self.series())
        for name in "heatmap", "speedup", "matrix-3", "timeline-3":
            self.succeed("gnuplot", f"{name}.gp", cwd="kept")
            self.assertTrue(pathlib.Path(f"kept/{name}.pdf").read_bytes().startswith(b"%PDF"))

    def test_it_stays_small_for_many_ranks_and_runs(self):
        self.succeed(tools.SYNTHESIZE, "halo", 700, 60, "halo/traces.otf2")
        self.poptrace("convert", "halo", "-o", "halo.poppack")
        self.assertLess(len(self.report(*["halo.poppack"] * 12)), 5e6)

    def test_a_series_in_a_browser(self):
        self.report("--window", "auto", *self.series())
        browser.check_report(self, "report.html", "findings", "iterations")

    def test_epoch_in_a_browser(self):
        if not EPOCH.exists():
            self.skipTest("the EPOCH traces are not here")
        self.report(*EPOCH.glob("*.prv.gz"))
        browser.check_report(self, "report.html", "scaling", "phases", "waits")


class HostileText(tools.Case):
    def setUp(self):
        super().setUp()
        name = HOSTILE.replace(";", "").replace("=", "")
        script = uneven(2, f"@{name}").replace("ranks 2", f"ranks 2; node 0 {name}; 0 0 0 enter:-{name}")
        self.traces = [self.script("plain", uneven(1)), "./" + HOSTILE.replace("/", "")]
        os.rename(self.script("other", script), self.traces[1])

    def outputs(self, form):
        return "".join(self.poptrace(command, "--format", form, *self.traces[command in ("waits", "simulate"):]).stdout
                       for command in ("analyze", "profile", "clusters", "waits", "simulate", "compare"))

    def test_on_a_terminal(self):
        text = self.outputs("text") + self.poptrace("info", self.traces[1]).stdout + tools.run(tools.POPTRACE, "info", HOSTILE).stderr
        self.assertIn("?[31m", text)
        self.assertNotRegex(text, "[\x00-\x09\x0b-\x1f]")

    def test_in_markdown_and_latex(self):
        self.assertIn(r"\<script\>", self.outputs("markdown"))
        self.assertNotRegex(self.outputs("markdown"), r"(?<!\\)[<`\[$]")
        self.assertIn(r"\textbackslash{}input", self.outputs("latex"))
        self.assertNotRegex(self.outputs("latex"), r"\\input|(?<!\\)[$^_]")

    def test_in_csv(self):
        os.rename(self.traces[1], "+sum")
        for arguments in ["analyze"], ["profile", "--table", "regions"], ["waits", "--table", "sites"]:
            header, *rows = csv.reader(self.poptrace(*arguments, "--format", "csv", "+sum").stdout.splitlines())
            self.assertEqual({(len(row), row[0]) for row in rows}, {(len(header), "'+sum")})
            self.assertEqual([cell for row in rows for cell in row if cell[:1] in tuple("=+-@")], [])

    def test_in_gnuplot_and_svg(self):
        if not shutil.which("gnuplot"):
            self.skipTest("there is no gnuplot")
        self.poptrace("report", *self.traces, self.traces[1] + "/", "-o", "map.svg")
        picture = xml.dom.minidom.parse("map.svg")
        self.assertEqual(picture.getElementsByTagName("script"), [])
        self.assertIn("`touch?pwned`'", html.unescape(picture.toxml()))
        self.assertIn("a^b_{c}", picture.toxml())
        self.assertFalse(list(pathlib.Path().glob("*pwned")))

    def test_in_html(self):
        self.poptrace("report", *self.traces, "--title", HOSTILE, "-o", "report.html")
        self.assertEqual(pathlib.Path("report.html").read_text().count("<script>"), 1)
        self.assertIn("<script>alert(1)</script>", browser.check_report(self, "report.html").evaluate("document.body.innerText"))


tools.main()
