"""A disk that is too small for the trace costs one warning, and keeps its reserve for the application."""
import fcntl
import json
import os
import pathlib
import subprocess

from support import mpi, tools

RESULT = "head -c {} /dev/zero >disk/result"


class SmallDisk(mpi.Case):
    def on_disk(self, size_mib, *lines):
        """Runs the lines of shell with a file system at disk/, whose contents end up in kept/."""
        os.mkdir("disk")
        isolated = ["unshare", "--map-root-user", "--mount"]
        if tools.run(*isolated, "mount", "-t", "tmpfs", "none", "disk").returncode:
            self.skipTest("no file system can be mounted here")
        script = "\n".join([f"mount -t tmpfs -o size={size_mib}m none disk", *lines, "cp -a disk kept"])
        return self.succeed(*isolated, "sh", "-ec", script)

    def busy(self, ranks, steps):
        return " ".join([*self.mpi.launcher(ranks), self.mpi.build("volume.c"), "busy", str(steps)])

    def check_archive_that_does_not_fit(self, recording):
        """Two journals of 100,000 steps take 17 MiB, and their archive 11 more."""
        done = self.on_disk(24, recording, RESULT.format(6 << 20))
        self.assertEqual(len(mpi.warnings_in(done)), 1, done.stderr)
        self.assertRegex(done.stderr, "No space.*the journals stay")
        self.assertEqual(os.listdir("kept/trace"), ["journal"])
        self.assertEqual([name for name in os.listdir("kept/trace/journal") if name.endswith((".part", ".done"))], [])
        self.poptrace("recover", "kept/trace")
        self.assert_whole("kept/trace", messages=200000)

    def test_an_archive_that_does_not_fit_around_the_launcher(self):
        self.check_archive_that_does_not_fit(f"{tools.POPTRACE} record -o disk/trace -- {self.busy(2, 100000)}")

    def test_an_archive_that_does_not_fit_within_the_launcher(self):
        self.check_archive_that_does_not_fit(" ".join(self.recorded(2, self.mpi.build("volume.c"), "busy", "100000", folder="disk/trace")))

    def test_commands_read_journals_whose_archive_does_not_fit(self):
        done = self.on_disk(24, f"{tools.POPTRACE} record --defer -o disk/trace -- {self.busy(2, 100000)} >/dev/null",
                            f"{tools.POPTRACE} info disk/trace >/dev/null", f"{tools.POPTRACE} convert disk/trace -o run.poppack",
                            f"{tools.POPTRACE} recover disk/trace || [ $? = 1 ]",
                            f"{tools.POPTRACE} convert disk/trace -o disk/copy.otf2 || [ $? = 1 ]",
                            f"{tools.POPTRACE} analyze --format json disk/trace")
        self.assertEqual(done.stderr.count("No space"), 2, done.stderr)
        self.assertEqual((os.listdir("kept"), os.listdir("kept/trace")), (["trace"], ["journal"]))
        self.assertEqual(json.loads(done.stdout)["runs"][0]["messages"], 200000)

    def test_the_reserve_holds_against_many_ranks_in_step(self):
        program = [*self.mpi.launcher(12), self.mpi.build("volume.c"), "apart", "300000"]
        done = self.on_disk(50, f"{tools.POPTRACE} record -o disk/trace -- {' '.join(program)}", RESULT.format(1 << 20))
        self.assertEqual(len(mpi.warnings_in(done)), 1, done.stderr)
        self.assertGreater(sum(file.stat().st_size for file in pathlib.Path("kept/trace").rglob("*.journal")), 40 << 20)
        self.assert_warns(self.analyze("kept/trace"), "recording stopped")


class Status(mpi.Case):
    def test_the_status_outlives_the_process_that_finishes(self):
        """The test holds the folder's lock, so that this process waits and can be killed."""
        program = " ".join([*self.mpi.launcher(1), self.mpi.build("process.c"), "plain"])
        with subprocess.Popen([tools.POPTRACE, "record", "-o", "trace", "--", "sh", "-c",
                               f"POPTRACE_DEFER=1 {program} </dev/null; touch recorded; read go; exit 5"],
                              env=tools.ENVIRONMENT, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as record:
            tools.wait_until(lambda: os.path.exists("recorded"))
            with open("trace/journal/lock", "w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                record.stdin.close()
                tools.wait_until(lambda: tools.run("pkill", "-KILL", "-P", record.pid, "-x", "poptrace-record").returncode == 0)
            self.assertEqual(record.wait(), 5)
            self.assertIn("the archive was not written (Killed)", record.stderr.read())
        self.assertEqual(self.analyze("trace")["messages"], 1)

    def test_a_warning_that_nobody_reads_kills_nothing(self):
        pathlib.Path("file").touch()
        reader, writer = os.pipe()
        os.close(reader)
        for command in ([tools.POPTRACE, "record", "-o", "file/trace", "--"],
                        ["env", f"LD_PRELOAD={mpi.PRELOAD}", "POPTRACE_OUTPUT=file/trace"]):
            self.succeed("bash", "-c", f'exec "$@" 2>&{writer}', "sh", *command, self.mpi.build("process.c"), "plain", pass_fds=[writer])


mpi.for_each_library(globals())
tools.main()
