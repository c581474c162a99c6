"""What is left when a job dies, hangs, or cannot write."""
import fcntl
import itertools
import os
import pathlib
import shutil
import signal
import struct
import subprocess
import time

from support import mpi, tools

# In struct journal_header.
BEAT_OFFSET, HOST_OFFSET = 32, 88


class Death(mpi.Case):
    def start(self, how, *options):
        """Gives the job once both ranks have exchanged their 200 messages, with their process ids."""
        job = subprocess.Popen(self.recorded(2, self.mpi.build("process.c"), "dying", how, options=options), env=tools.ENVIRONMENT,
                               stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.addCleanup(job.wait)
        self.addCleanup(job.terminate)
        files = [pathlib.Path(f"ready.{rank}") for rank in range(2)]
        while not all(file.exists() and file.read_text() for file in files):
            self.assertIsNone(job.poll())
            time.sleep(0.02)
        return job, [int(file.read_text()) for file in files]

    def recover(self, job, second_call):
        job.wait()
        self.assertEqual(self.poptrace("recover", "trace").stdout, "trace/traces.otf2\n")
        self.assert_valid_archive("trace/traces.otf2")
        figures = self.analyze("trace")
        self.assertEqual((figures["complete"], figures["messages"]), (False, 200))
        self.assert_warns(figures, "did not finish")
        self.assert_last_calls(second_call)
        return figures

    def assert_last_calls(self, second_call):
        first, second = (rank["last_call"] for rank in self.info("trace")["per_rank"])
        self.assertRegex(first, r"^in MPI_Recv at dying \(process.c:\d+\)")
        self.assertIn(second_call, second)

    def killed_by(self, number, *options):
        job, ranks = self.start("hang", *options)
        time.sleep(2)
        for rank in ranks:
            os.kill(rank, signal.SIGSTOP)
        for rank in ranks:
            os.kill(rank, number)
        for rank in ranks if number != signal.SIGKILL else ():
            tools.run("kill", "-CONT", rank)
        self.assertGreater(self.recover(job, "in MPI_Barrier")["runtime_s"], 1)

    def test_sigkill(self):
        self.killed_by(signal.SIGKILL)

    def test_sigkill_where_the_journal_cannot_be_mapped(self):
        self.killed_by(signal.SIGKILL, "--journal", "write")

    def test_sigterm(self):
        self.killed_by(signal.SIGTERM)

    def test_abort(self):
        self.recover(self.start("abort")[0], "in MPI_Abort")

    def test_crash(self):
        self.recover(self.start("crash")[0], "outside MPI, after MPI_Sendrecv")

    def test_exit_without_finalize(self):
        self.recover(self.start("exit")[0], "outside MPI, after MPI_Sendrecv")

    def test_recovery_waits_for_a_rank_that_outlives_its_launcher(self):
        self.start("crash")[0].wait()
        for held, folders in ("0.journal", ["one"]), ("lock", ["one"]), ("0.journal", ["two", "one"]):
            shutil.copytree("trace", "one", symlinks=True)
            if "two" in folders:
                os.renames("one/journal/1.journal", "two/journal/1.journal")
            with open(f"one/journal/{held}", "a") as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                recovery = subprocess.Popen([tools.POPTRACE, "recover", *folders], stdout=subprocess.DEVNULL)
                time.sleep(0.3)
            self.assertEqual(recovery.wait(), 0, (held, folders))
            self.assertEqual(self.analyze(folders[0])["messages"], 200)
            shutil.rmtree("one")

    def test_recovery_of_a_job_that_was_killed_on_another_node(self):
        self.start("crash")[0].wait()
        with open("trace/journal/1.journal", "r+b") as journal:
            journal.seek(HOST_OFFSET)
            journal.write(b"another-node\0")
        self.assertEqual(self.poptrace("recover", "trace").stdout, "trace/traces.otf2\n")
        self.assertEqual(self.analyze("trace")["messages"], 200)
        self.assertTrue(os.path.exists("trace/journal/1.journal"))

    def test_a_job_on_another_node_that_gives_signs_of_life_is_left_alone(self):
        self.start("crash")[0].wait()
        with open("trace/journal/1.journal", "r+b", buffering=0) as journal:
            os.pwrite(journal.fileno(), b"another-node\0", HOST_OFFSET)
            with subprocess.Popen([tools.POPTRACE, "recover", "trace"], stderr=subprocess.PIPE, text=True) as recovery:
                for beat in itertools.takewhile(lambda _: recovery.poll() is None, itertools.count(1000, 2)):
                    os.pwrite(journal.fileno(), struct.pack("Q", beat), BEAT_OFFSET)
                    time.sleep(0.05)
                self.assertIn("still running", recovery.stderr.read())
        self.assertEqual(os.listdir("trace"), ["journal"])

    def test_a_running_job_is_read_and_left_alone(self):
        job, _ = self.start("pause")
        time.sleep(0.6)
        self.assert_last_calls("outside MPI")
        self.assert_warns(self.analyze("trace"), "still running")
        self.refuse(["recover", "trace"], "still running")
        self.assertEqual(os.listdir("trace"), ["journal"])
        pathlib.Path("go").touch()
        self.assertEqual(job.wait(), 0)
        self.assert_whole(messages=201)

    def test_recovery_can_be_killed_and_run_again(self):
        self.record(2, self.mpi.build("volume.c"), "busy", 100000, options=["--defer"], folder="original")
        for delay_s in 0.005, 0.02, 0.05, 0.1:
            shutil.copytree("original", "trace", symlinks=True)
            with subprocess.Popen([tools.POPTRACE, "recover", "trace"], stdout=subprocess.DEVNULL) as recovery:
                time.sleep(delay_s)
                recovery.kill()
            self.poptrace("recover", "trace")
            self.assert_whole(messages=200000)
            shutil.rmtree("trace")

    def test_journals_stay_until_the_archive_has_all_of_them(self):
        self.record(2, self.mpi.build("volume.c"), "busy", 20000, options=["--defer"])
        shutil.copytree("trace", "mixed", symlinks=True)
        shutil.copy("mixed/journal/1.journal", "mixed/journal/2.journal")
        self.assertIn("another run", self.poptrace("recover", "mixed").stderr)
        self.assertTrue(os.path.exists("mixed/journal/2.journal"))
        journal, events = pathlib.Path("trace/journal/1.journal"), pathlib.Path("trace/traces/1.evt")
        os.truncate(journal, journal.stat().st_size // 2)
        self.assertEqual(self.poptrace("recover", "trace").stderr.count("cut short or damaged"), 1)
        written = events.read_bytes()
        journal.unlink()
        self.refuse(["recover", "trace"], "rank 1 are written already")
        self.assertEqual(events.read_bytes(), written)
        os.remove("trace/journal/0.journal")
        self.assertEqual(self.poptrace("recover", "trace").stdout, "trace/traces.otf2\n")

    def test_node_local_folders_are_joined(self):
        command = [self.mpi.build("process.c"), "plain"]
        self.succeed(*self.recorded(1, *command, folder="one"), ":", "-n", 2, tools.POPTRACE, "record", "-o", "two", "--", *command)
        pathlib.Path("one/journal/2.journal").write_bytes(pathlib.Path("two/journal/2.journal").read_bytes()[:100])
        self.poptrace("recover", "one", "two")
        self.assert_whole("one", messages=3)


class Folders(mpi.Case):
    def run_with_one_warning(self, command, phrase):
        done = self.succeed(*command)
        self.assertEqual(sorted(done.stdout.splitlines()), ["rank 0: sum 100000", "rank 1: sum 100000"])
        self.assertEqual(len(mpi.warnings_in(done)), 1, done.stderr)
        self.assertIn(phrase, done.stderr)

    def busy(self, **settings):
        return self.recorded(2, self.mpi.build("volume.c"), "busy", 100000, **settings)

    def on_own_disk(self, options, command):
        """The command with a small file system at disk/, whose contents end up in kept/."""
        os.mkdir("disk")
        isolated = ["unshare", "--map-root-user", "--mount"]
        if tools.run(*isolated, "mount", "-t", "tmpfs", "none", "disk").returncode:
            self.skipTest("no file system can be mounted here")
        return [*isolated, "sh", "-c", f'mount -t tmpfs -o {options} none disk && "$@" && cp -a disk kept', "sh", *command]

    def test_a_folder_that_cannot_be_made(self):
        pathlib.Path("file").touch()
        self.run_with_one_warning(self.busy(folder="file/trace"), "Not a directory")

    def test_a_read_only_disk(self):
        self.run_with_one_warning(self.on_own_disk("ro", self.busy(folder="disk/trace")), "Read-only")

    def test_a_full_disk(self):
        self.run_with_one_warning(self.on_own_disk("size=4m", self.busy(folder="disk/trace")), "No space")
        figures = self.analyze("kept/trace")
        self.assertFalse(figures["complete"])
        self.assertGreater(figures["messages"], 10000)

    def test_a_folder_that_is_moved_during_the_run(self):
        command = [tools.POPTRACE, "record", "-o", "trace", "--", *self.mpi.launcher(2), self.mpi.build("process.c"), "dying", "pause"]
        done = self.succeed("sh", "-c", '"$@" & until [ -s ready.0 ] && [ -s ready.1 ]; do sleep 0.05; done; '
                            "mv trace moved; touch go; wait $!", "sh", *command)
        self.assertRegex(done.stderr, "^[^\n]*was moved during the run, and the trace is in .*/moved\n$")
        self.assert_whole("moved", messages=201)

    def test_a_folder_that_goes_during_the_run(self):
        command = self.recorded(2, self.mpi.build("process.c"), "dying", "pause")
        done = self.succeed("sh", "-c", '"$@" & until [ -s ready.0 ] && [ -s ready.1 ]; do sleep 0.05; done; '
                            "rm -r trace; touch go; wait $!", "sh", *command)
        self.assertEqual(len(mpi.warnings_in(done)), 1, done.stderr)


mpi.for_each_library(globals())
tools.main()
