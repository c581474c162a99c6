"""Several processes analyze one trace, and say exactly what one would."""
import os
import pathlib
import re
import shutil

from support import model, mpi, tools

CORPUS = tools.SOURCE.parent / "shared/traces"


class Crew(mpi.Case):
    def together(self, processes, *arguments, **options):
        return tools.run(*self.mpi.launcher(processes), tools.POPTRACE, *arguments, **options)

    def assert_as_alone(self, counts, *arguments):
        alone = self.poptrace("analyze", "--format", "json", *arguments)
        for processes in counts:
            done = self.together(processes, "analyze", "--format", "json", *arguments)
            self.assertEqual((done.returncode, done.stdout, mpi.warnings_in(done)), (0, alone.stdout, mpi.warnings_in(alone)),
                             f"{processes} processes\n{done.stderr}")
        return alone.stdout

    def halo(self, ranks, steps):
        self.succeed(tools.SYNTHESIZE, "halo", ranks, steps, "halo/traces.otf2")
        return "halo"

    def test_random_traces(self):
        traces = [self.random(f"run{seed}", seed, 300) for seed in range(40)]
        self.assert_as_alone((1, 2, 3, 7), *traces)
        self.assert_as_alone((2, 7), "--no-findings", "--ideal", "dimemas", *traces)
        self.assert_as_alone((3,), "--no-findings", "--eager-limit", "1", "--window", "50us:", *traces)

    def test_the_table_has_no_colour_codes(self):
        self.assertEqual(self.together(2, "analyze", self.halo(4, 10), env={"TERM": "xterm"}).stdout,
                         self.poptrace("analyze", "halo").stdout)

    def test_iterations_and_little_memory(self):
        self.assert_as_alone((3,), "--window", "auto", "--memory", "64MiB", self.halo(300, 100))

    def test_a_sender_that_runs_far_ahead(self):
        run = model.Run(3)
        for _ in range(3000):
            run.compute(lambda rank: 1 + rank)
            run.message(0, 2)
        self.assertIn('"messages": 3000', self.assert_as_alone((3,), self.script("run", str(run))))

    def test_damage_and_clocks_that_disagree(self):
        for seed in range(8):
            events = pathlib.Path(self.random(f"cut{seed}", seed, 300), "traces/1.evt")
            os.truncate(events, events.stat().st_size * (seed + 6) // 14)
        pathlib.Path(self.random("missing", 3, 300), "traces/1.evt").unlink()
        self.script("skewed", "ranks 2; 0 50 60 MPI_Send send:1; 0 90 95 MPI_Finalize; 1 10 20 MPI_Recv recv:0; 1 60 65 MPI_Finalize")
        self.script("cycle", "ranks 2; 0 1 5 MPI_Recv recv:1; 0 6 7 MPI_Send send:1; 1 1 5 MPI_Recv recv:0; 1 6 7 MPI_Send send:0")
        self.script("unmatched", "ranks 2; 0 1 5 MPI_Send send:1 tag=1; 0 6 7 MPI_Barrier coll; 1 1 9 MPI_Recv recv:0 tag=2")
        said = self.assert_as_alone((2, 7), "--window", "all", *sorted(os.listdir()))
        for phrase in "cut short", "lacks its events", "clocks disagreed", "in a cycle", "without a receive", "without all members":
            self.assertIn(phrase, said)

    def test_traces_of_other_tools(self):
        if not CORPUS.is_dir():
            self.skipTest("there is no folder of real traces")
        readable = [anchor for anchor in sorted(CORPUS.rglob("*.otf2")) if tools.run(tools.POPTRACE, "analyze", anchor).returncode == 0]
        self.assertGreater(len(readable), 10)
        self.assert_as_alone((3,), *readable, *sorted(CORPUS.rglob("epoch_2proc.prv.gz")))

    def test_packs_are_the_same_bytes(self):
        for trace, window in (self.halo(5, 3000), "all"), (self.random("run", 5, 2000), "all"), ("run", "100us:900us"):
            self.poptrace("convert", trace, "--window", window, "--force", "-o", "alone.poppack")
            for processes in 2, 7:
                done = self.together(processes, "convert", trace, "--window", window, "--force", "-o", "crew.poppack")
                self.assertEqual(done.returncode, 0, done.stderr)
                self.assertEqual(pathlib.Path("crew.poppack").read_bytes(), pathlib.Path("alone.poppack").read_bytes())
            self.assert_as_alone((3,), "crew.poppack")

    def test_steps_stay_where_they_were_read_and_travel_in_batches(self):
        done = self.together(2, "analyze", "--no-findings", self.halo(400, 100), env={"POPTRACE_TRAFFIC": "1"})
        sent, exchanges = map(int, re.search(r"process 1: .* (\d+) bytes sent, (\d+) exchanges", done.stderr).groups())
        crossing = 2 * 100 * (200 + 2)  # in two replays: its ranks' seats in the Allreduce, and the ring's two ends
        self.assertLess(abs(sent / (48 * crossing) - 1), 0.15)
        self.assertLess(exchanges, 100 * 10)

    def test_an_error_on_one_process_ends_all_with_one_message(self):
        self.poptrace("convert", self.halo(3, 2000), "-o", "run.poppack")
        pack = bytearray(pathlib.Path("run.poppack").read_bytes())
        pack[len(pack) * 5 // 6] ^= 1
        pathlib.Path("run.poppack").write_bytes(pack)
        for arguments, status, phrase in ((["run.poppack"], 1, "run.poppack: process 2: it is damaged: the checksum"),
                                          (["nothing"], 1, "No such file"), (["--nonsense", "halo"], 2, "--nonsense")):
            done = self.together(3, "analyze", *arguments)
            self.assertEqual((done.returncode, len(mpi.warnings_in(done))), (status, 1), done.stderr)
            self.assertIn(phrase, done.stderr)
            self.assertNotIn("efficiency", done.stdout)

    def test_a_node_that_does_not_see_the_trace(self):
        os.mkdir("elsewhere")
        wander = 'test "${OMPI_COMM_WORLD_RANK:-$PMI_RANK}" = 1 && cd elsewhere; exec "$0" analyze halo'
        self.halo(3, 10)
        done = tools.run(*self.mpi.launcher(3), "sh", "-c", wander, tools.POPTRACE)
        self.assertEqual((done.returncode, len(mpi.warnings_in(done))), (1, 1), done.stderr)
        self.assertIn("process 1: ", done.stderr)

    def test_different_command_lines_are_separate_jobs(self):
        farm = 'exec "$0" convert halo -o "${OMPI_COMM_WORLD_RANK:-$PMI_RANK}.poppack"'
        self.halo(3, 10)
        self.succeed(*self.mpi.launcher(2), "sh", "-c", farm, tools.POPTRACE)
        self.assertEqual(sorted(os.listdir()), ["0.poppack", "1.poppack", "halo"])
        self.assertEqual(self.together(2, "analyze", "halo", env={"POPTRACE_ALONE": "1"}).stdout.count("Load balance"), 2)

    def test_two_network_namespaces_over_tcp(self):
        if self.mpi is not mpi.OPEN_MPI or not shutil.which("ip") or tools.run("unshare", "-rn", "true").returncode:
            self.skipTest("this needs Open MPI, ip and user namespaces")
        arguments = ["analyze", "--format", "json", self.halo(40, 500), self.random("run", 1, 1000)]
        done = self.succeed("unshare", "-rn", tools.SOURCE / "tests/support/two-nodes", *self.mpi.launcher(4), tools.POPTRACE, *arguments)
        self.assertEqual(done.stdout, self.poptrace(*arguments).stdout)
        self.assertGreater(int(done.stderr.split()[-1]), 48 * 40 * 500)


mpi.for_each_library(globals())
tools.main()
