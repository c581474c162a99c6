"""Each write, rename and allocation of recording, finishing and converting fails in turn."""
import itertools
import json
import os
import pathlib
import shutil
import struct
import unittest

from support import mpi, tools

WRITE, RENAME, ALLOCATION = range(3)
OWN_ALLOCATOR = unittest.skipIf(tools.SANITIZED, "a sanitizer takes the place of the programs' malloc")


class Faults(mpi.Case):
    # A process of MPICH starts faster, and what fails here is the same for both.
    mpi = mpi.MPICH if mpi.MPICH.compiler else mpi.OPEN_MPI

    def setUp(self):
        super().setUp()
        self.succeed("cc", "-shared", "-fPIC", mpi.PROGRAMS / "faults.c", "-o", "faults.so")

    def in_turn(self, kind, command, lasting=False):
        """Yields the outcome with the first operation failing, then the second, and so on. Each has a new folder, `work`."""
        plan = pathlib.Path("plan").resolve()
        for number in itertools.count(1):
            shutil.rmtree("work", ignore_errors=True)
            os.mkdir("work")
            if os.path.exists("given"):
                shutil.copytree("given", "work/trace", symlinks=True)
            plan.write_bytes(struct.pack("4Q", kind, number, 1 << 60 if lasting else number, 0))
            done = tools.run(*command, cwd="work", env={"LD_PRELOAD": os.path.abspath("faults.so"), "FAULT_PLAN": str(plan)})
            if struct.unpack("4Q", plan.read_bytes())[3] < number:
                self.assertGreater(number, 1, "nothing was made to fail")
                print(f"{number - 1} faults", end=" ", flush=True)
                return
            yield f"operation {number} of kind {kind}{' and all later' * lasting}: {done.stderr[-1500:]}", done

    def figures(self, trace):
        done = tools.run(tools.POPTRACE, "analyze", "--no-findings", "--format", "json", trace)
        self.assertIn(done.returncode, (0, 1), done.stderr)
        figures = json.loads(done.stdout)["runs"][0] if done.returncode == 0 else {}
        return {key: figures[key] for key in (*tools.FACTORS, "complete", "messages")} if figures else None

    def check_recording(self, kind, *options, lasting=False):
        program = self.mpi.build("volume.c")
        for case, done in self.in_turn(kind, [tools.POPTRACE, "record", "-o", "trace", *options, "--", program, "busy", 5000], lasting):
            self.assertEqual((done.returncode, done.stdout), (0, "rank 0: sum 5000\n"), case)
            self.assertLessEqual(len(mpi.warnings_in(done)), 1, case)
            figures = self.figures("work/trace")
            # A loss shows in the trace, and one that leaves no trace to show it has had a warning.
            if figures is None:
                self.assertEqual(len(mpi.warnings_in(done)), 1, case)
            elif figures["complete"]:
                self.assertEqual(figures["messages"], 5000, case)

    def record_given(self, actions):
        for folder in "given", "finished":
            shutil.rmtree(folder, ignore_errors=True)
        self.record(2, self.mpi.build("volume.c"), "busy", actions, options=["--defer"], folder="given")
        shutil.copytree("given", "finished", symlinks=True)
        return self.figures("finished")

    def assert_finished_or_untouched(self, done, expected, case):
        self.assertIn(done.returncode, (0, 1), case)
        if not os.path.exists("work/trace/traces.otf2"):
            self.assertEqual((done.returncode, len(mpi.warnings_in(done)), os.listdir("work/trace")), (1, 1, ["journal"]), case)
        self.assertEqual(self.figures("work/trace"), expected, case)

    def check_finishing(self, kind, actions, lasting=False):
        expected = self.record_given(actions)
        for case, done in self.in_turn(kind, [tools.POPTRACE, "recover", "--jobs", 1, "trace"], lasting):
            self.assert_finished_or_untouched(done, expected, case)

    def check_encoder(self, kind):
        """A rank starts this program with an empty environment, so here it is started by hand."""
        expected, encoder = self.record_given(10), [tools.BUILD / "poptrace-record", "--finish-rank"]
        self.succeed(*encoder, "given", 0)
        for case, done in self.in_turn(kind, [*encoder, "trace", 1]):
            self.assert_finished_or_untouched(done, expected, case)

    def check_converting(self, kind, source, *outputs):
        self.random("random", 1, 12)
        self.poptrace("convert", "random", "-o", source)
        expected = self.figures(source)
        for output in outputs:
            for case, done in self.in_turn(kind, [tools.POPTRACE, "convert", "--jobs", 1, f"../{source}", "-o", output]):
                self.assertIn((done.returncode, len(mpi.warnings_in(done))), [(0, 0), (1, 1)], case)
                self.assertEqual([name for name in os.listdir("work") if name.startswith(".")], [], case)
                if not os.path.exists(f"work/{output}"):
                    self.assertEqual((done.returncode, os.listdir("work")), (1, []), case)
                elif output.endswith(".json"):
                    self.assertIn("traceEvents", json.loads(pathlib.Path("work", output).read_text()), case)
                else:
                    self.assertEqual(self.figures(f"work/{output}"), expected, case)

    def test_writes_of_recording(self):
        self.check_recording(WRITE)
        self.check_recording(WRITE, lasting=True)
        self.check_recording(WRITE, "--defer", "--journal", "write")

    def test_the_encoder_of_the_last_rank(self):
        for kind in WRITE, RENAME, *([] if tools.SANITIZED else [ALLOCATION]):
            self.check_encoder(kind)

    def test_allocations_of_recording(self):
        self.check_recording(ALLOCATION, "--defer")

    def test_writes_of_finishing_an_archive_past_the_buffer_of_libotf2(self):
        self.check_finishing(WRITE, 100000)

    def test_a_disk_that_stays_full_during_finishing(self):
        self.check_finishing(WRITE, 100000, lasting=True)

    def test_renames_of_finishing(self):
        self.check_finishing(RENAME, 10)

    @OWN_ALLOCATOR
    def test_allocations_of_finishing(self):
        self.check_finishing(ALLOCATION, 10)

    def test_writes_of_converting(self):
        self.check_converting(WRITE, "in.poppack", "out.poppack", "out.otf2", "out.prv", "out.prv.gz", "out.json")

    def test_renames_of_converting(self):
        self.check_converting(RENAME, "in.poppack", "out.poppack", "out.otf2", "out.prv", "out.prv.gz", "out.json")

    def test_a_failed_replacement_leaves_the_old_trace(self):
        self.random("new", 1, 12)
        for name in "run.otf2", "run.prv":
            self.poptrace("convert", self.script(f"old-{name}", tools.SMALL_RUN), "-o", f"given/{name}")
            old, new = self.figures(f"given/{name}"), self.figures("new")
            for case, done in self.in_turn(RENAME, [tools.POPTRACE, "convert", "--force", "../new", "-o", f"trace/{name}"]):
                self.assertEqual(self.figures(f"work/trace/{name}"), old if done.returncode else new, case)

    @OWN_ALLOCATOR
    def test_allocations_of_converting_from_otf2(self):
        self.check_converting(ALLOCATION, "in.otf2", "out.poppack")

    @OWN_ALLOCATOR
    def test_allocations_of_converting_from_a_pack(self):
        self.check_converting(ALLOCATION, "in.poppack", "out.otf2", "out.prv.gz", "out.json")

    @OWN_ALLOCATOR
    def test_allocations_of_converting_from_paraver(self):
        self.check_converting(ALLOCATION, "in.prv", "out.poppack")


tools.main()
