"""Round trips, excerpts, bounded memory and interruption."""
import json
import os
import pathlib
import pty
import select
import signal
import subprocess

from support import model, tools

EVERYTHING = """ranks 3; comm 0 / 1 2; node 0 a; node 1 a; node 2 b
0 0 5 MPI_Init; 0 6 6 enter:solve; 0 10 11 MPI_Test; 0 11.5 12 MPI_Test; 0 20 30 MPI_File_write ins=5 cyc=4; 0 31 35 flush
0 40 50 MPI_Ssend send:1 comm=1 flush:41:43 site=here; 0 51 51 leave:solve; 0 60 70 MPI_Win_fence coll as=sync; 0 99 100 MPI_Finalize
1 0 5 MPI_Init; 1 45 46 MPI_Irecv irecv req=1; 1.1 47 52 MPI_Wait recvd:0 comm=1 req=1; 1 65 70 MPI_Win_fence coll as=sync
1 80 100 MPI_Finalize; 2 0 5 MPI_Init; 2 9 19 io; 2 20 70 MPI_Win_fence coll as=sync; 2 90 100 MPI_Finalize"""


class Convert(tools.Case):
    def test_a_round_trip_keeps_every_figure(self):
        for trace in self.random("random", 7, 3000), self.script("all", EVERYTHING), self.script("small", tools.SMALL_RUN):
            for extension in ".poppack", ".otf2", ".prv", ".prv.gz":
                copy, back = f"{trace}{extension.replace('.', '-')}/run{extension}", f"{trace}{extension}.back/traces.otf2"
                self.poptrace("convert", trace, "-o", copy)
                self.poptrace("convert", copy, "-o", back)
                self.assert_valid_archive(back)
                for options in [], ["--ideal", "dimemas", "--window", "all"]:
                    original = self.analyze(*options, trace)
                    for path in copy, back:
                        self.assertEqual({**self.analyze(*options, path), "trace": trace}, original, path)
                self.assertEqual(self.document("waits", copy)["sites"], self.document("waits", trace)["sites"])

    def test_scalasca_opens_a_trace_without_a_command_line(self):
        self.assert_scalasca_opens(f"{self.script('run', EVERYTHING)}/traces.otf2", "program")

    def test_an_excerpt_has_the_factors_of_its_window(self):
        self.random("run", 3, 500)
        expected = self.analyze("--window", "2ms:5ms", "run")
        for name in "part.poppack", "part.otf2", "part.prv":
            self.poptrace("convert", "run", "--window", "2ms:5ms", "-o", name)
            figures = self.analyze(name)
            self.assertTrue(figures["complete"], figures["warnings"])
            for key in "runtime_s", "useful_total_s", "load_balance":
                self.assertEqual(figures[key], expected[key])

    def test_an_excerpt_is_matched_alike_in_every_format(self):
        for seed in range(1, 9):
            self.random(f"run{seed}", seed, 200)
            for extension in "poppack", "otf2":
                self.poptrace("convert", f"run{seed}", "--window", "1ms:2ms", "-o", f"part{seed}.{extension}")
            self.assertEqual({**self.analyze(f"part{seed}.otf2"), "trace": ""}, {**self.analyze(f"part{seed}.poppack"), "trace": ""})

    def test_perfetto_gets_calls_and_arrows(self):
        self.poptrace("convert", self.script("run", tools.SMALL_RUN), "-o", "run.json")
        events = json.loads(pathlib.Path("run.json").read_text())["traceEvents"]
        self.assertEqual([(event["ts"], event["dur"]) for event in events if event.get("name") == "MPI_Recv"], [(30, 50)])
        self.assertEqual(sorted(event["ph"] for event in events if event["ph"] in "sf"), ["f", "s"])

    def test_nothing_is_replaced_unasked(self):
        self.script("run", tools.SMALL_RUN)
        pathlib.Path("old.pcf").write_text("mine")
        self.refuse(["convert", "run", "-o", "old.prv"], "old.pcf exists")
        self.poptrace("convert", "run", "-o", "run.poppack")
        self.refuse(["convert", "run", "-o", "run.poppack"], "--force")
        self.poptrace("convert", "run.poppack", "-o", "run.poppack", "--force")
        self.assert_same_factors(self.analyze("run.poppack"), self.analyze("run"))

    def test_force_replaces_one_trace_and_nothing_else(self):
        self.script("run", tools.SMALL_RUN)
        self.poptrace("convert", "run", "-o", "a.prv.gz")
        self.refuse(["convert", "a.prv.gz", "-o", "a.prv", "--force"], "share its .pcf and .row with a.prv.gz")
        pathlib.Path("b.def").write_text("mine")
        self.refuse(["convert", "run", "-o", "b.otf2", "--force"], "b.def exists")
        for _ in range(2):
            self.poptrace("convert", "run", "-o", "c.otf2", "--force")
        pathlib.Path("c/notes.txt").write_text("mine")
        self.refuse(["convert", "run", "-o", "c.otf2", "--force"], "it holds notes.txt")

    def test_a_failed_write_leaves_nothing(self):
        self.random("run", 1, 3000)
        for name in "out.poppack", "out.otf2", "out.prv", "out.prv.gz", "out.json":
            done = tools.run("sh", "-c", 'ulimit -f 8; exec "$@"', "sh", tools.POPTRACE, "convert", "run", "-o", name)
            self.assertEqual((done.returncode, os.listdir()), (1, ["run"]), done.stderr)


class LargeTraces(tools.Case):
    def test_progress_shows_on_a_terminal_and_ctrl_c_leaves_nothing(self):
        self.succeed(tools.SYNTHESIZE, "halo", 16, 40000, "run/traces.otf2")
        ours, theirs = pty.openpty()
        with subprocess.Popen([tools.POPTRACE, "convert", "run", "-o", "out.prv.gz"], stderr=theirs, env={"TERM": "xterm"},
                              preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as child:
            shown = b""
            while b"%" not in shown or len(os.listdir()) < 2:
                self.assertIsNone(child.poll())
                shown += os.read(ours, 4096) if select.select([ours], [], [], 0.05)[0] else b""
            child.send_signal(signal.SIGINT)
        self.assertEqual((child.returncode, os.listdir()), (-signal.SIGINT, ["run"]))

    def test_memory_holds_and_changes_no_figure(self):
        if tools.SANITIZED:
            self.skipTest("the sanitizers take memory of their own")
        self.succeed(tools.SYNTHESIZE, "halo", 16, 200000, "run/traces.otf2")
        self.succeed(tools.SYNTHESIZE, "halo", 16, 20000, "short/traces.otf2")
        self.as_extrae("short", "short.prv")
        for command in (["analyze", "run"], ["info", "run"], ["convert", "run", "-o", "run.poppack"], ["analyze", "run.poppack"],
                        ["analyze", "short.prv"], ["convert", "short", "-o", "own.prv"]):
            self.assertLess(tools.peak_mib(*command, "--memory", "64MiB"), 64, command)
        self.assert_same_factors(self.analyze("--memory", "64MiB", "run.poppack"), self.analyze("run"))
        self.refuse(["analyze", "--memory", "64MiB", "run"], "temporary file", "TMPDIR", env={"TMPDIR": "/nowhere"})

    def test_a_file_written_with_little_memory_holds_everything(self):
        whole = self.analyze("--no-findings", self.script("run", model.backlog(100000)))
        self.assertIsNone(self.analyze("--no-findings", "--memory", "64MiB", "run")["transfer_efficiency"])
        for name in "short.poppack", "short.otf2":
            self.poptrace("convert", "--strict", "--memory", "64MiB", "run", "-o", name)
            self.assertEqual({**self.analyze("--no-findings", name), "trace": "run"}, whole)
        for arguments in ["-o", "short.prv"], ["--window", "1ms:2ms", "-o", "part.poppack"]:
            self.refuse(["convert", "--memory", "64MiB", "run", *arguments], "--memory")
            self.assertFalse(os.path.exists(arguments[-1]))

    def test_more_ranks_than_descriptors(self):
        self.succeed(tools.SYNTHESIZE, "halo", 300, 5, "run/traces.otf2")
        done = self.succeed("sh", "-c", 'ulimit -n 64; exec "$@"', "sh", tools.POPTRACE, "analyze", "--format", "json", "--jobs", 4, "run")
        self.assertEqual(json.loads(done.stdout)["runs"][0]["messages"], 1500)


tools.main()
