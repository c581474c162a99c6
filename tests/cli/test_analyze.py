"""The table in each of its forms, and what wrong input and usage get."""
import csv
import os
import pathlib
import pty
import shutil
import subprocess
import xml.dom.minidom

from support import tools


def on_terminal(*arguments, **variables):
    ours, theirs = pty.openpty()
    subprocess.run([tools.POPTRACE, *arguments], stdout=theirs, env={**tools.ENVIRONMENT, "TERM": "xterm", **variables}, check=True)
    os.close(theirs)
    with open(ours, "rb", buffering=0) as screen:
        return screen.read(65536)


class Table(tools.Case):
    def setUp(self):
        super().setUp()
        self.script("two", tools.SMALL_RUN)
        self.script("one", "ranks 1; 0 108 108 end")

    def test_json_has_the_contract_and_sorts_its_runs(self):
        document = self.document("analyze", "two", "one")
        self.assertEqual((document["schema"], document["scaling"]), (1, "strong"))
        one, two = document["runs"]
        self.assertEqual((one["trace"], two["ranks"], two["messages"], two["complete"]), ("one", 2, 1, True))
        expected = dict(window_start_s=10e-6, runtime_s=100e-6, ideal_runtime_s=90e-6, useful_avg_s=60e-6, useful_max_s=70e-6,
                        useful_total_s=120e-6, io_s=0, flush_s=0, instructions=1200, cycles=600, ipc=2, speedup=1.08,
                        global_efficiency=0.54, parallel_efficiency=0.6, computation_scalability=0.9, unmatched_messages=0)
        for key, value in expected.items():
            self.assertAlmostEqual(two[key], value, places=12, msg=key)
        self.assertIsNone(two["ipc_scalability"])
        self.assertIn("no counters", two["unavailable"]["ipc_scalability"])

    def test_text_markdown_latex_and_csv_agree(self):
        def table(form):
            return self.poptrace("analyze", "--format", form, "one", "two").stdout
        self.assertRegex(table("text"), r"\n    Load balance +100.0% +85.7%\n")
        self.assertIn("Load balance | 100.0% | 85.7% |", table("markdown"))
        self.assertRegex(table("latex"), r"Load balance & \S+100.0\\% & \S+85.7\\% \\\\")
        self.assertAlmostEqual(float(list(csv.DictReader(table("csv").splitlines()))[1]["load_balance"]), 6 / 7)

    def test_colour_only_on_a_terminal_that_wants_it(self):
        self.assertIn(b"\033[", on_terminal("analyze", "two"))
        self.assertNotIn(b"\033[", on_terminal("analyze", "two", NO_COLOR="1"))
        self.assertNotIn("\033[", self.poptrace("analyze", "two").stdout)

    def test_options_reach_the_analysis(self):
        self.assertAlmostEqual(self.analyze("--window", "20us:50us", "two")["useful_total_s"], 40e-6, places=12)
        self.assertAlmostEqual(self.analyze("--window", "all", "two")["runtime_s"], 120e-6, places=12)
        self.assertAlmostEqual(self.document("analyze", "--scaling", "weak", "one", "two")["runs"][1]["speedup"], 2.16)
        self.script("late", "ranks 2; 0 10 40 MPI_Send send:1 bytes=64; 0 90 90 end; 1 30 40 MPI_Recv recv:0 bytes=64")
        self.assertEqual([round(1e6 * self.analyze("--eager-limit", limit, "late")["ideal_runtime_s"]) for limit in (64, 65)], [80, 60])

    def test_what_matching_finds_reaches_the_table_with_any_jobs(self):
        for name, calls, warning in (
                ("sound", "0 10 11 MPI_Send send:1; 1 2 12 MPI_Recv recv:0", None),
                ("early", "0 10 11 MPI_Send send:1; 1 2 4 MPI_Recv recv:0", "clocks disagreed"),
                ("unreceived", "0 10 11 MPI_Send send:1", "without a receive"),
                ("unsent", "1 2 12 MPI_Recv recv:0", "without a send"),
                ("lacking", "0 10 11 MPI_Barrier coll", "without all members"),
                ("mismatched", "0 10 11 MPI_Barrier coll; 1 10 11 MPI_Allreduce coll", "disagree")):
            self.script(name, f"ranks 2; {calls}; 0 20 21 MPI_Finalize; 1 20 21 MPI_Finalize")
            alone, beside = (self.analyze("--jobs", jobs, name) for jobs in (1, 2))
            self.assertEqual(beside, alone)
            self.assert_warns(beside, warning) if warning else self.assertEqual((beside["messages"], beside["warnings"]), (1, []))

    def test_heat_maps(self):
        if not shutil.which("gnuplot"):
            self.skipTest("there is no gnuplot")
        for name, magic in ("map.png", b"\x89PNG"), ("map.PDF", b"%PDF"), ("map.svg", b"<?xml"):
            self.poptrace("report", "one", "two", "-o", name)
            self.assertTrue(pathlib.Path(name).read_bytes().startswith(magic))
        self.assertIn(">85.7%<", xml.dom.minidom.parse("map.svg").toxml())

    def test_a_missing_gnuplot_is_named(self):
        self.refuse(["report", "two", "-o", "map.png"], "gnuplot", env={"PATH": "/nowhere"})
        self.assertEqual(sorted(os.listdir()), ["one", "two"])

    def test_info(self):
        info = self.info("two")
        self.assertEqual((info["ranks"], info["mpi_calls"], info["messages"], info["sites"]), (2, 6, 1, [{"site": "main", "count": 1}]))
        self.assertRegex(self.poptrace("info", "two").stdout, r"Messages +1 matched, 0 unmatched")

    def test_what_is_no_trace_gets_one_line(self):
        pathlib.Path("notes.txt").write_text("some words")
        pathlib.Path("empty.prv").touch()
        os.mkdir("hollow")
        os.mkfifo("pipe")
        for path, cause in (("absent", "No such file"), ("notes.txt", "not a trace"), ("empty.prv", "empty"), ("hollow", "no trace"),
                            ("pipe", "not a regular file"), ("two/traces.def", "anchor")):
            for command in ["analyze", "one"], ["info"], ["convert", "-o", "out.poppack"]:
                self.refuse([*command, path], path, cause)

    def test_wrong_usage(self):
        for arguments in (["analyse"], ["analyze"], ["analyze", "--window", "2s:1s", "two"], ["analyze", "--jobs", "0", "two"],
                          ["analyze", "--fast", "two"], ["report", "two"], ["report", "two", "-o", "x.gif"], ["info", "one", "two"]):
            self.refuse(arguments, status=2)
        self.refuse(["analyze", "--window", "5s:6s", "two"], "lasts only")
        self.refuse(["analyze", "--region", "solver", "two"], "no region named")

    def test_strict_fails_on_a_warning(self):
        self.script("lost", "ranks 2; 0 10 20 MPI_Send send:1; 1 50 50 end")
        self.assertIn("without a receive", self.poptrace("analyze", "lost").stderr)
        self.assertEqual([tools.run(tools.POPTRACE, "analyze", "--strict", trace).returncode for trace in ("two", "lost")], [0, 1])

    def test_a_full_output_is_an_error(self):
        self.assertEqual(tools.run("sh", "-c", '"$0" analyze two >/dev/full', tools.POPTRACE).returncode, 1)


tools.main()
