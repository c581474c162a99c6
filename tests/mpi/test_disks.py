"""A folder or a disk that cannot take the trace costs one warning, and the application keeps its results and a reserve of room."""
import fcntl
import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

from support import require, tools
from support.checks import assert_complete_recording, assert_one_warning, assert_warns
from support.mpi import preload
from support.tools import POPTRACE, analyze, poptrace, succeed, wait_until

# Two journals of this many steps take 1.3 MiB, and their archive 11 more.
STEPS = 100000


def line(*words):
    return shlex.join(map(str, words))


def on_own_disk(options, *lines):
    """Runs the lines of shell with a tmpfs at disk/, whose contents end up in kept/."""
    require.mounts()
    os.mkdir("disk")
    return succeed(*require.OWN_MOUNTS, "sh", "-ec", "\n".join([f"mount -t tmpfs -o {options} none disk", *lines, "cp -a disk kept"]))


def write_result(mib):
    """The application's own use of the disk."""
    return f"head -c {mib << 20} /dev/zero >disk/result"


@pytest.fixture
def busy(mpi):
    return [mpi.build("volume.c"), "busy", STEPS]


def assert_busy_has_its_results(done):
    assert sorted(done.stdout.splitlines()) == [f"rank 0: sum {STEPS}", f"rank 1: sum {STEPS}"]


def test_a_folder_that_cannot_be_made(mpi, busy):
    Path("file").touch()
    done = mpi.record(2, *busy, folder="file/trace")
    assert_busy_has_its_results(done)
    assert_one_warning(done, "Not a directory")


def test_a_read_only_disk(mpi, busy):
    done = on_own_disk("ro", line(*mpi.record_command(2, *busy, folder="disk/trace")))
    assert_busy_has_its_results(done)
    assert_one_warning(done, "Read-only")


def test_journals_that_do_not_fit(mpi, busy):
    done = on_own_disk("size=1m", line(*mpi.record_command(2, *busy, folder="disk/trace")))
    assert_busy_has_its_results(done)
    assert_one_warning(done, "No space")
    metrics = analyze("kept/trace")
    assert not metrics["complete"]
    assert metrics["messages"] > 10000


@pytest.mark.parametrize("place", ["around-the-launcher", "within-the-launcher"])
def test_an_archive_that_does_not_fit_leaves_the_journals(mpi, busy, place):
    record = [POPTRACE, "record", "-o", "disk/trace", "--"]
    command = [*record, *mpi.launcher(2), *busy] if place == "around-the-launcher" else [*mpi.launcher(2), *record, *busy]
    done = on_own_disk("size=9m", line(*command), write_result(6))
    assert_one_warning(done, "No space", "the journals stay")
    assert os.listdir("kept/trace") == ["journal"]
    assert [name for name in os.listdir("kept/trace/journal") if name.endswith((".part", ".done"))] == []
    poptrace("recover", "kept/trace")
    assert_complete_recording("kept/trace", messages=2 * STEPS)


def test_commands_read_journals_whose_archive_does_not_fit(mpi, busy):
    done = on_own_disk("size=9m",
                       line(POPTRACE, "record", "--defer", "-o", "disk/trace", "--", *mpi.launcher(2), *busy) + " >/dev/null",
                       line(POPTRACE, "info", "disk/trace") + " >/dev/null",
                       line(POPTRACE, "convert", "disk/trace", "-o", "run.poppack"),
                       line(POPTRACE, "recover", "disk/trace") + " || echo $? >recover.status",
                       line(POPTRACE, "convert", "disk/trace", "-o", "disk/copy.otf2") + " || echo $? >convert.status",
                       line(POPTRACE, "analyze", "--format", "json", "disk/trace"))
    assert Path("recover.status").read_text() == "1\n"
    assert Path("convert.status").read_text() == "1\n"
    assert done.stderr.count("No space") == 2
    assert os.listdir("kept") == ["trace"]
    assert os.listdir("kept/trace") == ["journal"]
    assert json.loads(done.stdout)["runs"][0]["messages"] == 2 * STEPS


def test_the_reserve_holds_against_many_ranks_in_step(mpi):
    done = on_own_disk("size=50m", line(POPTRACE, "record", "-o", "disk/trace", "--", *mpi.launcher(12), mpi.build("volume.c"), "apart",
                                        900000), write_result(1))
    assert_one_warning(done)
    assert sum(file.stat().st_size for file in Path("kept/trace").rglob("*.journal")) > 40 << 20
    assert_warns(analyze("kept/trace"), "recording stopped")


def test_the_status_outlives_the_process_that_writes_the_archive(mpi, start):
    """The test holds the folder's lock, so that this process waits and can be killed."""
    program = line(*mpi.launcher(1), mpi.build("process.c"), "plain")
    script = f"POPTRACE_DEFER=1 {program} </dev/null; touch recorded; read go; exit 5"
    record = start(POPTRACE, "record", "-o", "trace", "--", "sh", "-c", script, stdin=subprocess.PIPE, stderr=subprocess.PIPE)
    wait_until(Path("recorded").exists, while_running=record)
    with open("trace/journal/lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        record.stdin.close()
        wait_until(lambda: tools.run("pkill", "-KILL", "-P", record.pid, "-x", "poptrace-record").returncode == 0, while_running=record)
    assert record.wait(tools.TIMEOUT_S) == 5
    assert "the archive was not written (Killed)" in record.stderr.read()
    assert analyze("trace")["messages"] == 1


@pytest.mark.parametrize("way", ["record", "preload"])
def test_a_warning_that_nobody_reads_kills_nothing(mpi, way):
    Path("file").touch()
    recorder = {"record": [POPTRACE, "record", "-o", "file/trace", "--"],
                "preload": ["env", f"LD_PRELOAD={preload()}", "POPTRACE_OUTPUT=file/trace"]}[way]
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w"):
        succeed("bash", "-c", f'exec "$@" 2>&{writer}', "sh", *recorder, mpi.build("process.c"), "plain", pass_fds=[writer])
